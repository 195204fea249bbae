//! Trails as ribbons that taper and fade.

use bevy::prelude::*;

use super::ribbons::{Knot, Strip};
use crate::{
    scene::{Trail, limits::TRAIL_BUDGET},
    sim::{
        Shown,
        trails::{Line, Sample},
    },
};

/// A segment is split until it turns by no more than this many radians.
const SMOOTH_TURN: f32 = 0.08;
/// A turn sharper than this many radians is a real corner, such as a bounce, and stays one.
const CORNER: f32 = 1.0;

pub fn draw(shown: &Shown, time: f64, strip: &mut Strip) {
    let Some(trail) = shown.object.trail() else { return };
    let samples: usize = shown.trails.0.values().map(|line| line.samples.len()).sum();
    // A crowd's trails get fewer knots, and a few get as many as smoothness needs.
    let (stride, most_splits) = (
        samples.div_ceil(TRAIL_BUDGET + TRAIL_BUDGET / 8).max(1),
        (TRAIL_BUDGET / 2 / samples.max(1)).min(8),
    );
    let (mut path, mut knots) = (Vec::new(), Vec::new());
    for (index, line) in &shown.trails.0 {
        let head = shown.points.binary_search_by_key(index, |point| point.index).ok();
        let head = head.map(|place| Sample {
            position: shown.points[place].position.as_vec3(),
            time,
        });
        visible_path(line, head, trail, time, stride, &mut path);
        let color = shown.object.color(line.shade).linear().to_vec3();
        knots.clear();
        smooth(&path, most_splits, |sample| {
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
        strip.add(&knots);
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
fn smooth(path: &[Sample], most_splits: usize, mut visit: impl FnMut(Sample)) {
    for (place, pair) in path.windows(2).enumerate() {
        let (from, to) = (pair[0], pair[1]);
        visit(from);
        if most_splits < 2 {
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
            (((start.distance(direction) + end.distance(direction)) / SMOOTH_TURN).ceil() as usize).min(most_splits);
        for share in (1..splits).map(|split| split as f32 / splits as f32) {
            let bulge =
                ((start - direction) * (1.0 - share) - (end - direction) * share) * share * (1.0 - share) * length;
            visit(Sample {
                position: from.position.lerp(to.position, share) + bulge,
                time: from.time + (to.time - from.time) * f64::from(share),
            });
        }
    }
    path.last().copied().into_iter().for_each(visit);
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
