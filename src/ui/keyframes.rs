//! Cues as keys. A key's time is when its cue has reached its value, and it glides there from the key before.

use kinetarium_core::settings::Literal;

use crate::scene::{Cue, Path, Refusal, Scene, Value, write};

/// Keys that are closer than this many seconds are at one time.
const SAME_TIME: f64 = 0.004;

pub fn time_of(cue: &Cue) -> f64 {
    cue.at + cue.over
}

fn tidy(time: f64) -> f64 {
    (time * 1e4).round() / 1e4
}

pub fn key_at(scene: &Scene, text: &str, time: f64) -> Option<usize> {
    scene
        .cues
        .iter()
        .position(|cue| cue.path == text && (time_of(cue) - time).abs() < SAME_TIME)
}

/// Whether a cue belongs in a line of keys. Events, pulses, repeats and performed cues stand alone.
pub fn is_plain(cue: &Cue) -> bool {
    !cue.path.is_empty() && cue.hold.is_none() && cue.every.is_none() && cue.gesture.is_none()
}

struct Key {
    cue: Cue,
    time: f64,
    /// Whether it glides all the way from the key before, once it has one.
    is_joined: bool,
}

/// Lets `change` work on the plain keys of a path, and then joins them up again in the order of their times.
fn edit_track(scene: &mut Scene, text: &str, change: impl FnOnce(&mut Vec<Key>)) {
    let is_own = |cue: &Cue| cue.path == text && is_plain(cue);
    let places: Vec<usize> = (0..scene.cues.len())
        .filter(|&index| is_own(&scene.cues[index]))
        .collect();
    let mut cues: Vec<Cue> = places.iter().map(|&index| scene.cues[index].clone()).collect();
    cues.sort_by(|a, b| time_of(a).total_cmp(&time_of(b)));
    let key = |(index, cue): (usize, &Cue)| Key {
        cue: cue.clone(),
        time: time_of(cue),
        is_joined: match index.checked_sub(1) {
            Some(before) => (cue.at - time_of(&cues[before])).abs() < SAME_TIME,
            None => cue.over == 0.0,
        },
    };
    let mut keys: Vec<Key> = cues.iter().enumerate().map(key).collect();
    change(&mut keys);
    keys.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut before = None;
    for Key { cue, time, is_joined } in &mut keys {
        let can_ease = scene
            .assignment(text, &cue.to.0)
            .is_ok_and(|(_, value)| value.can_ease());
        cue.over = match before.replace(*time) {
            Some(before) if *is_joined && can_ease => tidy(*time - before),
            _ if *is_joined => 0.0,
            _ => cue.over.min(*time),
        };
        cue.at = tidy(*time - cue.over).max(0.0);
    }
    // Each takes the place in the file of one that was there, so that comments stay where they are.
    let count = keys.len();
    let mut cues = keys.into_iter().map(|key| key.cue);
    for &place in places.iter().skip(count).rev() {
        scene.cues.remove(place);
    }
    for (&place, cue) in places.iter().zip(&mut cues) {
        scene.cues[place] = cue;
    }
    scene.cues.extend(cues);
}

pub fn set_key(scene: &mut Scene, path: &Path, value: &Value, time: f64) -> Result<(), Refusal> {
    let (resting, slot) = scene.get(path)?;
    let text = scene.path_text(path);
    let cue = Cue {
        path: text.clone(),
        to: Literal(write(value, slot, "")),
        ..Cue::default()
    };
    let mut first = None;
    edit_track(scene, &text, |keys| {
        match keys.iter_mut().find(|key| (key.time - time).abs() < SAME_TIME) {
            Some(key) => key.cue.to = cue.to,
            None => keys.push(Key {
                cue,
                time,
                is_joined: true,
            }),
        }
        first = keys
            .iter()
            .min_by(|a, b| a.time.total_cmp(&b.time))
            .filter(|key| key.is_joined)
            .map(|key| key.cue.to.0.clone());
    });
    // The field was just set for this key's sake. Before the first key it should have that key's value.
    if let Some(first) = first.filter(|_| resting == *value) {
        scene.set(path, scene.assignment(&text, &first)?.1)?;
    }
    Ok(())
}

/// Adds a copy of `cue` as a key at `time`, and returns its index.
pub fn add_copy(scene: &mut Scene, cue: &Cue, time: f64) -> Option<usize> {
    if !is_plain(cue) {
        scene.cues.push(Cue {
            at: tidy(time - cue.over).max(0.0),
            ..cue.clone()
        });
        return Some(scene.cues.len() - 1);
    }
    edit_track(scene, &cue.path, |keys| {
        keys.retain(|key| (key.time - time).abs() >= SAME_TIME);
        keys.push(Key {
            cue: cue.clone(),
            time,
            is_joined: true,
        });
    });
    key_at(scene, &cue.path, time)
}

/// Changes the key of the cue at `index` among those of its track.
fn edit_key(scene: &mut Scene, index: usize, change: impl FnOnce(&mut Vec<Key>, usize)) {
    let cue = scene.cues[index].clone();
    edit_track(scene, &cue.path, |keys| {
        if let Some(place) = keys.iter().position(|key| key.cue == cue) {
            change(keys, place);
        }
    });
}

/// Returns its new index.
pub fn move_key(scene: &mut Scene, index: usize, time: f64) -> Option<usize> {
    let cue = &mut scene.cues[index];
    if !is_plain(cue) {
        cue.at = tidy(time - cue.over).max(0.0);
        return Some(index);
    }
    let text = cue.path.clone();
    edit_key(scene, index, |keys, place| keys[place].time = time);
    key_at(scene, &text, time)
}

pub fn remove_key(scene: &mut Scene, index: usize) {
    if is_plain(&scene.cues[index]) {
        edit_key(scene, index, |keys, place| drop(keys.remove(place)));
    } else {
        scene.cues.remove(index);
    }
}

/// With no ease, the key jumps to its value.
pub fn set_ease(scene: &mut Scene, index: usize, ease: Option<crate::scene::Ease>) {
    edit_key(scene, index, |keys, place| {
        let key = &mut keys[place];
        match ease {
            Some(ease) => {
                key.is_joined |= key.cue.over == 0.0;
                key.cue.ease = ease;
            }
            None => (key.is_joined, key.cue.over) = (false, 0.0),
        }
    });
}

#[cfg(test)]
mod tests {
    use kinetarium_solvers::random::Random;

    use super::*;
    use crate::{scene::validate, sim::Simulation};

    fn path() -> Path {
        Path::default().then("air_density")
    }

    fn value_at(scene: &Scene, time: f64) -> f64 {
        let mut simulation = Simulation::new(scene.clone());
        simulation.run_to((time * 60.0).round() as u64);
        simulation.scene().air_density
    }

    #[test]
    fn a_value_rests_at_its_first_key_and_glides_to_the_next() {
        let mut scene = Scene::default();
        for (time, value) in [(1.0, 2.0), (3.0, 6.0)] {
            scene.air_density = value;
            set_key(&mut scene, &path(), &Value::Number(value), time).unwrap();
        }
        let values = [0.0, 1.0, 2.0, 3.0, 4.0].map(|time| (value_at(&scene, time) * 1e6).round() / 1e6);
        assert_eq!(values, [2.0, 2.0, 4.0, 6.0, 6.0]);
        set_ease(&mut scene, 1, None);
        assert_eq!([2.9, 3.0].map(|time| value_at(&scene, time)), [2.0, 6.0]);
    }

    #[test]
    fn after_any_edits_each_key_has_its_value_at_its_time() {
        let mut random = Random::new(19);
        let mut scene = Scene::default();
        for step in 0..60 {
            let time = random.below(40) as f64 / 4.0;
            let index = random.below(scene.cues.len().max(1));
            match random.below(4) {
                _ if scene.cues.len() < 2 => set_key(&mut scene, &path(), &Value::Number(step.into()), time).unwrap(),
                0 => remove_key(&mut scene, index),
                1 if key_at(&scene, "air_density", time).is_none() => drop(move_key(&mut scene, index, time)),
                2 => {
                    let cue = scene.cues[index].clone();
                    add_copy(&mut scene, &cue, time);
                }
                _ => set_key(&mut scene, &path(), &Value::Number(step.into()), time).unwrap(),
            }
            assert_eq!(validate::errors(&scene), []);
            for cue in &scene.cues {
                assert_eq!(value_at(&scene, time_of(cue)).to_string(), cue.to.0, "{:?}", scene.cues);
            }
        }
    }
}
