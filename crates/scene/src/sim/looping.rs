//! Finds the stretch of a scene that can be played end to end with no seam.

use kinetarium_core::outputs::Point;

use super::Playback;
use crate::{Scene, Signal};

/// The longest loop that is looked for, in seconds, unless one part alone takes longer.
const MAX_LOOP_SECONDS: f64 = 3600.0;
/// How far a point may end from where it began, in metres. Interpolating between ticks takes some of it.
const TOLERANCE: f64 = 0.002;

#[derive(Debug, PartialEq)]
pub struct Loop {
    pub start: f64,
    pub seconds: f64,
}

/// The second repetition after `start`, or a later one where trails are longer than the loop.
/// The error lists what would not close.
pub fn find(scene: &Scene, start: f64, wants_to_stop: &dyn Fn() -> bool) -> Result<Loop, Vec<String>> {
    let mut playback = Playback::new(scene.clone());
    playback.run_to(start, wants_to_stop);
    let seconds = common_period(&periods(playback.scene()))?;
    let mut reasons: Vec<String> = (scene.objects.iter())
        .filter(|(_, object)| object.trail().is_some_and(|trail| trail.permanent))
        .map(|(name, _)| format!("{name}: a permanent trail keeps growing"))
        .collect();
    // The first round must be long enough for every trail and every shot to have run its course.
    let transient = scene
        .objects
        .iter()
        .map(|(_, object)| object.transient_seconds())
        .fold(0.0, f64::max);
    let settling = playback.recall() + transient.min(MAX_LOOP_SECONDS);
    let start = start + seconds * (settling / seconds).ceil().max(1.0);
    if reasons.is_empty() {
        reasons = differences(&mut playback, start, seconds, wants_to_stop);
    }
    if reasons.is_empty() && !wants_to_stop() {
        Ok(Loop { start, seconds })
    } else {
        Err(reasons)
    }
}

/// What repeats in the scene, each with its period.
fn periods(scene: &Scene) -> Vec<(String, f64)> {
    let mut periods = Vec::new();
    for (name, object) in scene.objects.iter() {
        periods.extend(object.periods(name, scene.context()));
    }
    periods.extend(scene.camera.periods().map(|period| ("the camera".to_owned(), period)));
    periods.extend(scene.modulations.iter().filter_map(|own| match own.signal {
        Signal::Oscillator { seconds, .. } => Some((format!("the modulation of {}", own.path), seconds)),
        _ => None,
    }));
    let endless = scene.cues.iter().enumerate().filter(|(_, cue)| cue.times.is_none());
    periods.extend(endless.filter_map(|(index, cue)| Some((format!("cue {index}"), cue.every?))));
    periods
}

fn common_period(periods: &[(String, f64)]) -> Result<f64, Vec<String>> {
    let Some((slowest, longest)) = periods.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Err(vec!["nothing in it repeats".into()]);
    };
    let fits = |period: f64, seconds: f64| (seconds / period - (seconds / period).round()).abs() < 1e-6;
    let mut multiples = (1..=(MAX_LOOP_SECONDS / longest).max(1.0) as u32).map(|times| longest * f64::from(times));
    multiples.find(|&seconds| periods.iter().all(|(_, period)| fits(*period, seconds))).ok_or_else(|| {
        let misfits = periods.iter().filter(|(_, period)| !fits(*period, *longest));
        let reason = |(what, period): &(String, f64)| {
            format!("{what} repeats every {period:.4} s and {slowest} every {longest:.4} s; a Loop tuning makes pendulums meet")
        };
        misfits.map(reason).take(3).collect()
    })
}

/// Runs the loop and compares its two ends, at two moments so that speeds count as well.
fn differences(playback: &mut Playback, start: f64, seconds: f64, wants_to_stop: &dyn Fn() -> bool) -> Vec<String> {
    let mut observe = |time: f64| {
        playback.run_to(time, wants_to_stop);
        let scene = playback.scene().without_cues();
        let scene = Scene {
            camera: scene.camera.at(time),
            ..scene
        };
        let mut points: Vec<Vec<Point>> = playback
            .watched()
            .iter()
            .map(|object| object.track.points.clone())
            .collect();
        playback.run_to(time + seconds.min(0.5) / 5.0, wants_to_stop);
        for (points, object) in points.iter_mut().zip(playback.watched().iter()) {
            points.extend(&object.track.points);
        }
        (scene, points)
    };
    let (first_scene, first) = observe(start);
    let (last_scene, last) = observe(start + seconds);

    let mut reasons: Vec<String> = (first_scene.edits_to(&last_scene).into_iter())
        .filter(|edit| !first_scene.holds_nearly(edit))
        .map(|edit| format!("{}: it is left changed at the end of the loop", edit.path()))
        .collect();
    for (name, (first, last)) in playback
        .watched()
        .iter()
        .map(|object| &object.name)
        .zip(first.iter().zip(&last))
    {
        let gap = first
            .iter()
            .zip(last)
            .map(|(a, b)| a.position.distance(b.position))
            .fold(0.0, f64::max);
        if first.len() != last.len() || gap > TOLERANCE {
            reasons.push(format!(
                "{name}: after {seconds} s it is {gap:.3} m from where it began"
            ));
        }
    }
    reasons
}
