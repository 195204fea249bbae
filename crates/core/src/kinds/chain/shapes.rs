//! The poses in which a chain's strands start.

use std::f32::consts::TAU;

use bevy::math::Vec2;
use kinetarium_solvers::GOLDEN_ANGLE;

use super::{Chain, TargetPose};
use crate::prelude::*;

/// A line of `segments` that sets off from `start` along `direction`, and turns `bend` radians in all about `axis`.
pub fn arc(
    start: Vec3,
    direction: Vec3,
    axis: Vec3,
    bend: f32,
    length: f32,
    segments: u32,
) -> impl Iterator<Item = Vec3> {
    let step = move |segment: u32| {
        Quat::from_axis_angle(axis, bend * (segment as f32 + 0.5) / segments as f32) * direction * length
            / segments as f32
    };
    (0..=segments).scan(start, move |place, segment| {
        Some(std::mem::replace(place, *place + step(segment)))
    })
}

/// Where the tip starts if nothing holds it.
pub fn free_tip(settings: &Chain) -> DVec3 {
    let single = Chain {
        branches: None,
        ..settings.clone()
    };
    settings.root
        + shapes(&single, None)
            .concat()
            .last()
            .map_or(DVec3::ZERO, |tip| tip.as_dvec3())
}

/// Each strand's target pose at time 0, from the root, in the world's axes.
pub fn shapes(settings: &Chain, held_at: Option<DVec3>) -> Vec<Vec<Vec3>> {
    let direction = settings.direction.as_vec3().normalize_or(Vec3::NEG_Y);
    let length = settings.length as f32;
    let axis_between = |from: Vec3, to: Vec3| {
        from.cross(to)
            .try_normalize()
            .unwrap_or_else(|| from.any_orthonormal_vector())
    };
    let strand = |strand: u32| {
        let (start, direction) = branch(settings, strand, direction);
        match (held_at, &settings.target) {
            (Some(tip), _) => {
                let (toward, gap) = ((tip - settings.root).as_vec3() - start).normalize_and_length();
                let axis = axis_between(direction, toward);
                let bend = slack_bend(gap / length, settings.segments);
                arc(
                    start,
                    Quat::from_axis_angle(axis, -bend / 2.0) * toward,
                    axis,
                    bend,
                    length.max(gap),
                    settings.segments,
                )
            }
            (None, TargetPose::Straight) => arc(start, direction, Vec3::X, 0.0, length, settings.segments),
            (None, TargetPose::Curve { bend_deg, toward }) => arc(
                start,
                direction,
                axis_between(direction, toward.as_vec3()),
                bend_deg.to_radians() as f32,
                length,
                settings.segments,
            ),
        }
    };
    (0..settings.strands()).map(strand).map(Iterator::collect).collect()
}

/// Where a strand starts, from the root, and where it points.
fn branch(settings: &Chain, strand: u32, direction: Vec3) -> (Vec3, Vec3) {
    let Some(branches) = settings.branches.as_ref().filter(|branches| branches.count > 1) else {
        return (Vec3::ZERO, direction);
    };
    let share = strand as f32 / (branches.count - 1) as f32;
    // A round bundle is laid out as a sunflower's seeds are.
    let place = if branches.fringe {
        Vec2::X * (2.0 * share - 1.0)
    } else {
        Vec2::from_angle(strand as f32 * GOLDEN_ANGLE) * share.sqrt()
    };
    let side = Vec3::X
        .reject_from_normalized(direction)
        .try_normalize()
        .unwrap_or(Vec3::Z);
    let out = side * place.x + side.cross(direction) * place.y;
    (
        out * branches.width as f32,
        Quat::from_scaled_axis(direction.cross(out) * branches.spread_deg.to_radians() as f32) * direction,
    )
}

/// How far an arc of equal segments turns if its ends are `chord` of its length apart.
fn slack_bend(chord: f32, segments: u32) -> f32 {
    let chord_at = |bend: f32| (bend / 2.0).sin() / (segments as f32 * (bend / 2.0 / segments as f32).sin());
    if chord >= 1.0 {
        0.0
    } else {
        (2..24).fold(TAU / 2.0, |bend, halving| {
            bend + (TAU * 0.5f32.powi(halving)).copysign(chord_at(bend) - chord)
        })
    }
}
