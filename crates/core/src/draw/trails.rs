//! Trails as ribbons that taper and fade.

use bevy::prelude::*;

use super::{Canvas, Knot};
use crate::{
    look::{PointColors, Trail},
    outputs::Appearance,
    track::{Shown, ShownTime, Track},
    trails::{Line, Sample, TRAIL_BUDGET},
};

/// A segment is split until it turns by no more than this many radians.
const SMOOTH_TURN: f32 = 0.08;
/// A turn sharper than this many radians is a real corner, such as a bounce, and stays one.
const CORNER: f32 = 1.0;

pub fn paint(objects: Query<(&Appearance, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    for (appearance, shown, mut canvas) in objects {
        if let Some(trail) = &appearance.trail {
            paint_trails(shown, trail, &appearance.colors, time.time, &mut canvas);
        }
    }
}

fn paint_trails(track: &Track, trail: &Trail, colors: &PointColors, time: f64, canvas: &mut Canvas) {
    let samples: usize = track.trails.0.values().map(|line| line.samples.len()).sum();
    // A crowd's trails get fewer knots, and a few get as many as smoothness needs.
    let stride = samples.div_ceil(TRAIL_BUDGET + TRAIL_BUDGET / 8).max(1);
    let max_splits = (TRAIL_BUDGET / 2 / samples.max(1)).min(8);
    let mut path = Vec::new();
    let mut knots = Vec::new();
    for (index, line) in &track.trails.0 {
        let head = track.points.binary_search_by_key(index, |point| point.index).ok();
        let head = head.map(|place| Sample {
            position: track.points[place].position.as_vec3(),
            time,
        });
        visible_path(line, head, trail, time, stride, &mut path);
        let color = colors.at(line.shade).linear().to_vec3();
        knots.clear();
        smooth(&path, max_splits, |sample| {
            let life = if trail.permanent {
                1.0
            } else {
                (1.0 - (time - sample.time) / trail.seconds).max(0.0)
            };
            knots.push(Knot {
                position: sample.position,
                half_width: (trail.width / 2.0 * (1.0 - trail.taper * (1.0 - life))) as f32,
                color: (color * (1.0 + trail.glow * life * life) as f32).extend((trail.opacity * life * life) as f32),
            });
        });
        if canvas.view.is_capturing {
            canvas.captured.trails.push((*index, knots.clone()));
        } else {
            canvas.ribbons.add(&knots);
        }
    }
}

/// The samples before `time` and then the head, each where the drift has carried it.
fn visible_path(line: &Line, head: Option<Sample>, trail: &Trail, time: f64, stride: usize, path: &mut Vec<Sample>) {
    path.clear();
    for sample in line
        .samples
        .iter()
        .step_by(stride)
        .take_while(|sample| sample.time < time)
        .chain(&head)
    {
        let position = sample.position + (trail.drift * (time - sample.time)).as_vec3();
        // A segment of no length has no direction.
        path.pop_if(|last: &mut Sample| last.position.distance(position) < trail.width as f32 * 1e-3);
        path.push(Sample { position, ..*sample });
    }
}

/// Visits `path` with more samples where it bends, on a cubic through the given ones.
fn smooth(path: &[Sample], max_splits: usize, mut visit: impl FnMut(Sample)) {
    for (place, pair) in path.windows(2).enumerate() {
        let from = pair[0];
        let to = pair[1];
        visit(from);
        if max_splits < 2 {
            continue;
        }
        let (direction, length) = (to.position - from.position).normalize_and_length();
        // The tangent of the circle through three samples leans toward the shorter chord.
        let tangent = |chord: Option<Vec3>| match chord.map(Vec3::normalize_and_length) {
            Some((other, span)) if other.dot(direction) > CORNER.cos() => {
                (other * length + direction * span).normalize()
            }
            _ => direction,
        };
        let start = tangent(place.checked_sub(1).map(|before| from.position - path[before].position));
        let end = tangent(path.get(place + 2).map(|after| after.position - to.position));
        let splits =
            (((start.distance(direction) + end.distance(direction)) / SMOOTH_TURN).ceil() as usize).min(max_splits);
        for share in (1..splits).map(|split| split as f32 / splits as f32) {
            let bulge =
                ((start - direction) * (1.0 - share) - (end - direction) * share) * share * (1.0 - share) * length;
            visit(Sample {
                position: from.position.lerp(to.position, share) + bulge,
                time: from.time + (to.time - from.time) * f64::from(share),
            });
        }
    }
    if let Some(&last) = path.last() {
        visit(last);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coarsely_sampled_circle_is_drawn_round() {
        let sample = |step: u8| Sample {
            position: Vec2::from_angle(f32::from(step) * 0.5).extend(0.0),
            time: step.into(),
        };
        let mut drawn = Vec::new();
        smooth(&(0..12).map(sample).collect::<Vec<_>>(), 8, |sample| drawn.push(sample));
        assert!(drawn.len() > 60);
        let inner = drawn.iter().filter(|sample| (1.0..10.0).contains(&sample.time));
        assert!(
            inner
                .into_iter()
                .all(|sample| (sample.position.length() - 1.0).abs() < 1e-3)
        );
    }
}
