//! What a class reads off a scene, against the textbook.

use std::{
    f64::consts::TAU,
    time::{Duration, Instant},
};

use bevy::math::DVec3;

use crate::{
    Arrow, Edit, Origin, Source,
    sim::{
        Playback, PointName, Simulation,
        history::{BUDGET, History},
    },
};

const G: f64 = 9.81;

fn playback(text: &str) -> Playback {
    let source = Source::from_text(Origin::Preset("test"), text.into()).unwrap();
    Playback::new(source.scene)
}

fn point(object: &str, index: u64) -> PointName {
    let object = object.into();
    PointName { object, index }
}

fn projectiles() -> Simulation {
    let mut simulation = Simulation::new(Source::open("projectiles".as_ref()).unwrap().scene);
    simulation.run_to(150);
    simulation
}

#[test]
fn shots_that_start_beside_the_ground_are_compared_with_theory() {
    let readings = projectiles().measure();
    for launcher in ["vacuum", "air"] {
        let figures = readings.of(launcher).unwrap();
        let (_, distance) = figures.iter().find(|(name, _)| *name == "theory_distance").unwrap();
        assert!(*distance < 0.01, "{launcher}: {distance}");
    }
}

#[test]
fn a_shot_gives_its_range_height_and_time_of_flight() {
    let simulation = projectiles();
    for shot in 0..9 {
        let (up, level) = (13.0 + 8.0 * shot as f64).to_radians().sin_cos();
        // It starts 5 mm above where it lands.
        let seconds = (9.0 * up + (81.0 * up * up + 2.0 * G * 0.005).sqrt()) / G;
        let theory = [9.0 * level * seconds, 81.0 * up * up / (2.0 * G), seconds];
        let figures = simulation.point_figures(&point("vacuum", shot)).unwrap();
        for ((name, figure), wanted) in figures.into_iter().zip(theory) {
            assert!(
                (figure / wanted - 1.0).abs() < 0.005,
                "{shot}: {name} {figure} {wanted}"
            );
        }
    }
}

#[test]
fn a_bob_gives_its_length_and_period_on_a_beam_that_is_turned() {
    let mut playback = playback(
        r#"(objects: {"wave": PendulumWave(count: 2, heading_deg: 90, tuning: Lengths(first: 1, last: 0.5))})"#,
    );
    let simulation = playback.simulation();
    let figures = simulation.point_figures(&point("wave", 1)).unwrap();
    assert!((figures[0].1 - 0.5).abs() < 1e-9 && (figures[1].1 - TAU * (0.5 / G).sqrt()).abs() < 1e-9);
    let (across, down) = 22f64.to_radians().sin_cos();
    let wanted = DVec3::new(0.5 * across, 1.5 - 0.5 * down, -0.1);
    assert!(simulation.point(&point("wave", 1)).unwrap().position.distance(wanted) < 1e-9);
}

#[test]
fn a_plot_that_is_chosen_late_has_the_whole_run_with_its_edits() {
    let mut playback = playback(r#"(objects: {"ball": Body(position: (0, 0, 0), spin_deg: (0, 0, 400))})"#);
    playback.history = Some(History::new(playback.simulation(), BUDGET));
    playback.advance_to(0.5, None);
    let (path, value) = playback.scene().assignment("gravity.y", "-2").unwrap();
    playback.edit(vec![Edit::Set(path, value)]);
    playback.advance_to(1.0, None);
    let ball = point("ball", 0);
    playback.follow_points(std::slice::from_ref(&ball), None);
    playback.advance_to(1.5, None);
    playback.motion.fill_in(Instant::now() + Duration::from_secs(3600));
    let samples = playback.motion.samples(&ball);
    assert_eq!(
        samples.iter().map(|own| own.tick).collect::<Vec<_>>(),
        Vec::from_iter(0..90)
    );
    for sample in samples.iter().filter(|own| own.tick != 30) {
        let gravity = if sample.time < 0.5 { G } else { 2.0 };
        let speed = G * sample.time.min(0.5) + 2.0 * (sample.time - 0.5).max(0.0);
        assert!((sample.acceleration.y + gravity).abs() < 0.02, "{sample:?}");
        assert!((sample.velocity.y + speed).abs() < 0.002, "{sample:?}");
        assert!(
            (sample.angle.to_degrees() - 400.0 * sample.time).abs() < 2.0,
            "{sample:?}"
        );
    }
}

#[test]
fn arrows_and_strobe_images_follow_a_throw() {
    let mut playback = playback(
        r#"(objects: {"ball": Body(position: (0, 0, 0), velocity: (2, 5, 0), mass: 3)},
        measurements: [Arrows(object: "ball"), Strobe(object: "ball", interval: 0.11, count: 3)])"#,
    );
    playback.advance_to(0.71, None);
    let arrow = |show| playback.moments.arrows(0, show, 0.71)[0].1;
    assert!(arrow(Arrow::Velocity).distance(DVec3::new(2.0, 5.0 - G * 0.71, 0.0)) < 0.001);
    assert!(arrow(Arrow::Force).distance(DVec3::NEG_Y * 3.0 * G) < 0.03);
    let images = playback.moments.images(1, 3, 0.71);
    assert_eq!(images.len(), 3);
    for (image, time) in images.iter().zip([0.66, 0.55, 0.44]) {
        let wanted = DVec3::new(2.0 * time, 5.0 * time - G * time * time / 2.0, 0.0);
        assert!(image.position.distance(wanted) < 0.001, "{time}");
    }
}

#[test]
fn what_drag_takes_is_reported_as_lost() {
    let mut playback =
        playback(r#"(gravity: (0, 0, 0), objects: {"ball": Body(velocity: (4, 0, 0), mass: 1, linear_damping: 1)})"#);
    playback.advance_to(1.0, None);
    let readings = playback.simulation().measure();
    let (_, lost) = readings.scene.iter().find(|(name, _)| *name == "lost_energy").unwrap();
    assert!((lost - 8.0 * (1.0 - (-2f64).exp())).abs() < 0.03, "{lost}");
}

#[test]
fn what_names_an_object_is_renamed_and_removed_with_it() {
    let text = r#"(objects: {"a": Body}, measurements: [Ruler(to: (object: "a"))],
        mappings: [(path: "a.glow")], sliders: [(path: "a.glow")])"#;
    let mut scene = playback(text).scene().clone();
    scene.rename_object("a", "b");
    assert_eq!(scene, *playback(&text.replace("\"a", "\"b")).scene());
    scene.remove_object("b");
    assert_eq!(scene, *playback("(objects: {})").scene());
}
