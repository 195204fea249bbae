use kinetarium_solvers::random::Random;

use super::*;
use crate::{
    Event, patched,
    sim::history::{self, History},
};

fn preset(name: &str) -> Scene {
    Source::open(name.as_ref()).unwrap().scene
}

fn remembering(scene: Scene, budget: usize) -> Playback {
    let mut playback = Playback::new(scene);
    playback.history = Some(History::new(playback.simulation(), budget));
    playback
}

fn change(playback: &mut Playback, path: &str, value: &str) {
    let (path, value) = playback.simulation().scene().assignment(path, value).unwrap();
    playback.edit(vec![Edit::Set(path, value)]);
}

#[test]
fn resuming_after_a_rewind_gives_the_same_hash_for_every_preset() {
    for name in crate::presets::names() {
        let mut playback = remembering(preset(name), history::BUDGET);
        playback.advance_to(0.75, None);
        change(&mut playback, "gravity.x", "0.5");
        playback.advance_to(1.0, None);
        let unwound = playback.simulation().state_hash();
        playback.scrub_to(0.6);
        assert_eq!(
            (playback.time(), playback.simulation().scene().gravity.x),
            (0.6, 0.0),
            "{name}"
        );
        playback.advance_to(1.0, None);
        assert_eq!(playback.simulation().state_hash(), unwound, "{name}");

        let mut copy = None;
        let taken =
            allocation_counter::measure(|| copy = Some(playback.simulation().snapshot())).bytes_current as usize;
        assert!(
            taken <= playback.simulation().snapshot_bytes(),
            "{name} takes {taken} of {}",
            playback.simulation().snapshot_bytes()
        );
    }
}

#[test]
fn history_keeps_to_its_budget_and_a_new_edit_ends_the_old_future() {
    let start = preset("harvard");
    let mut playback = remembering(start.clone(), 4 * Simulation::new(start).snapshot_bytes());
    playback.advance_to(9.0, None);
    change(&mut playback, "wave.amplitude_deg", "10");
    playback.advance_to(10.0, None);
    playback.scrub_to(0.0);
    assert_eq!(
        (playback.time(), live(playback.simulation(), "wave.amplitude_deg")),
        (8.5, 22.0)
    );
    change(&mut playback, "wave.glow", "1");
    assert_eq!(
        (
            playback.history.as_ref().unwrap().latest,
            live(playback.simulation(), "wave.amplitude_deg")
        ),
        (8.5, 10.0)
    );
}

#[test]
fn a_saved_performance_replays_to_the_same_hash() {
    let mut random = Random::new(50);
    for (name, object, path) in [
        ("harvard", "wave", "wave.amplitude_deg"),
        ("ponytail", "runner", "runner.speed"),
        ("finale", "water", "water.viscosity"),
    ] {
        let mut playback = remembering(preset(name), history::BUDGET);
        playback.history.as_mut().unwrap().is_performing = true;
        for _ in 0..50 {
            let position = random.in_cone(DVec3::Y, 1.0) * random.unit();
            let event = match random.below(8) {
                0 => Event::Grab {
                    object: object.into(),
                    index: random.below(5) as u32,
                    position,
                    pull: 0.5,
                },
                1 => Event::Drag { position },
                2 => Event::Release,
                3 => Event::Shoot {
                    position: position + DVec3::Y,
                    velocity: -position,
                    radius: 0.05,
                },
                4 if name == "ponytail" => Event::Action {
                    name: "jump back".into(),
                },
                4 => Event::Blast {
                    position,
                    radius: 0.5,
                    speed: 1.0,
                },
                5 => {
                    change(&mut playback, path, &random.between(0.0, 5.0).to_string());
                    continue;
                }
                6 => {
                    playback.scrub_to(playback.time() - 0.03);
                    continue;
                }
                _ => {
                    playback.advance_to(playback.time() + random.between(0.0, 0.3), None);
                    continue;
                }
            };
            playback.edit(vec![Edit::Do(event)]);
        }
        playback.advance_to(playback.time() + 0.2, None);
        let text = patched("", &playback.history.as_ref().unwrap().performance(&preset(name)));
        let mut replay = Simulation::new(Source::from_text(Origin::Preset("take"), text).unwrap().scene);
        replay.run_to(playback.simulation().clock().tick);
        assert_eq!(replay.state_hash(), playback.simulation().state_hash(), "{name}");
    }
}

#[test]
fn a_touched_wave_follows_the_hand_and_eases_back_into_step() {
    let cues = r#"cues: [(do: Grab(object: "wave", index: 7, position: (0.7, 1, 0))), (do: Drag(position: (0.7, 1.5, 9))), (at: 1, do: Release)]"#;
    let mut touched = start(r#""wave": PendulumWave"#, cues);
    let mut alone = start(r#""wave": PendulumWave"#, "");
    let mut gaps = |seconds: f64| {
        for simulation in [&mut touched, &mut alone] {
            run(simulation, seconds);
        }
        positions(&touched, "wave")
            .iter()
            .zip(positions(&alone, "wave"))
            .map(|(a, b)| a.distance(b))
            .collect::<Vec<f64>>()
    };
    let held = gaps(1.0);
    assert!(held[7] > 0.3 && held[8] > 0.1 && held[0] < 1e-4, "{held:?}");
    at_most("gap eight seconds after a touch, m", highest(gaps(8.0)), 0.01);
    assert_eq!(highest(gaps(20.0)), 0.0);
}

#[test]
fn a_hand_on_a_shot_can_be_saved_and_lets_go_when_its_future_ends() {
    let start = scene("gravity: (0, -1, 0)");
    let mut playback = remembering(start.clone(), history::BUDGET);
    playback.history.as_mut().unwrap().is_performing = true;
    let far = Event::Shoot {
        position: DVec3::X * 1e9,
        velocity: DVec3::X * 1e9,
        radius: 0.0,
    }
    .within_limits();
    let near = Event::Shoot {
        position: DVec3::ZERO,
        velocity: DVec3::ZERO,
        radius: 0.1,
    };
    let grab = Event::Grab {
        object: crate::SHOTS.into(),
        index: 0,
        position: DVec3::ZERO,
        pull: 0.0,
    };
    for (time, event) in [(0.0, near), (0.1, grab), (0.2, far), (1.0, Event::Release)] {
        playback.advance_to(time, None);
        playback.edit(vec![Edit::Do(event)]);
    }
    playback.scrub_to(0.5);
    change(&mut playback, "look.bloom", "2");
    playback.advance_to(2.5, None);
    assert!(position(playback.simulation(), crate::SHOTS).y < -1.0);
    let text = patched("", &playback.history.as_ref().unwrap().performance(&start));
    assert_eq!(
        Source::from_text(Origin::Preset("take"), text)
            .unwrap()
            .scene
            .cues
            .len(),
        5
    );
}
