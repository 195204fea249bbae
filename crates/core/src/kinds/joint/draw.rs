use std::{collections::HashMap, f64::consts::TAU};

use super::{Joint, JointKind, JointState};
use crate::{
    draw::{Canvas, Paint},
    prelude::*,
    track::Shown,
};

const SPRING_TURNS: u32 = 12;
const RODS_PER_TURN: u32 = 12;
/// The radius of a spring's coil, in radii of the joint.
const COIL_RADIUS: f64 = 7.0;

pub fn paint(joints: Populated<(&Active<Joint>, &JointState, &mut Canvas)>, objects: Query<(&ObjectId, &Shown)>) {
    let centres: HashMap<ObjectId, &Point> = objects
        .iter()
        .filter_map(|(&id, shown)| Some((id, shown.points.first()?)))
        .collect();
    for (settings, state, mut canvas) in joints.into_inner() {
        let radius = settings.radius;
        let Some(anchors) = state.anchors().filter(|_| radius > 0.0) else {
            continue;
        };
        let bodies = state.objects.map(|id| centres.get(&id?));
        let ends = [0, 1].map(|side| match bodies[side] {
            Some(body) => body.position + DVec3::from(body.rotation * anchors[side]),
            None => anchors[side].into(),
        });

        let paint = Paint::fitting(settings.color);
        canvas.ball(ends[0], 2.2 * radius, paint);
        match settings.kind {
            JointKind::Rope { .. } => canvas.rod(ends[0], ends[1], radius, paint),
            JointKind::Spring { .. } => paint_spring(ends, radius, paint, &mut canvas),
            _ => {
                for (body, end) in bodies.into_iter().zip(ends) {
                    if let Some(body) = body {
                        canvas.rod(body.position, end, radius, paint);
                    }
                }
            }
        }
    }
}

fn paint_spring([from, to]: [DVec3; 2], radius: f64, paint: Paint, canvas: &mut Canvas) {
    let rods = SPRING_TURNS * RODS_PER_TURN;
    let (across, up) = (to - from).normalize_or(DVec3::Y).any_orthonormal_pair();
    let wire = |step: u32| {
        let share = f64::from(step) / f64::from(rods);
        let (sin, cos) = (share * TAU * f64::from(SPRING_TURNS)).sin_cos();
        // The coil narrows to its anchors.
        let width = (share.min(1.0 - share) * 20.0).min(1.0);
        from.lerp(to, share) + (across * cos + up * sin) * COIL_RADIUS * radius * width
    };
    for step in 0..rods {
        canvas.rod(wire(step), wire(step + 1), radius * 0.6, paint);
    }
}
