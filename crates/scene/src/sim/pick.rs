//! What is under the pointer.

use bevy::math::DVec3;
use kinetarium_core::{outputs::Point, tick::ObjectId};

use super::{Playback, Watched};

/// How to pick.
#[derive(Clone, Copy)]
pub struct Aim {
    /// A small point counts as this large, in radians as seen from the eye, so that it can be hit.
    pub least_angle: f64,
    pub prefers_liquid: bool,
}

pub struct Pick {
    pub object: String,
    pub index: u64,
    /// In lengths of the ray's direction.
    pub depth: f64,
    pub can_be_held: bool,
    pub is_liquid: bool,
}

impl Playback {
    pub fn pick(
        &self,
        eye: DVec3,
        direction: DVec3,
        Aim {
            least_angle,
            prefers_liquid,
        }: Aim,
    ) -> Option<Pick> {
        let (unit, scale) = direction.normalize_and_length();
        let hidden = self.watched().iter().filter(|object| object.picking.hides_bodies);
        let hidden: Vec<ObjectId> = hidden.map(|object| object.id).collect();
        let shapes = self.pick_shapes().iter().filter(|shape| !hidden.contains(&shape.key.0));
        let hits =
            shapes.filter_map(|shape| Some((shape.key, f64::from(shape.distance(eye.as_vec3(), unit.as_vec3())?))));
        let body = hits.min_by(|a, b| a.1.total_cmp(&b.1));

        let distance_to = |point: &Point| {
            let along = (point.position - eye).dot(unit);
            let reach = f64::from(point.radius).max(least_angle * along);
            (along > 0.0 && point.radius > 0.0 && point.position.distance(eye + unit * along) < reach)
                .then_some((point.index, along))
        };
        let pick = |object: &Watched| {
            let own_body = body
                .filter(|(key, _)| key.0 == object.id)
                .map(|(key, distance)| (key.1, distance));
            let hits = object.track.points.iter().filter_map(distance_to).chain(own_body);
            let (index, distance) = hits.min_by(|a, b| a.1.total_cmp(&b.1))?;
            let is_free_body = self
                .pick_shapes()
                .iter()
                .any(|shape| shape.key == (object.id, index) && shape.is_free);
            Some(Pick {
                object: object.name.clone(),
                index,
                depth: distance / scale,
                can_be_held: is_free_body || index < object.picking.held_points,
                is_liquid: object.picking.is_liquid,
            })
        };
        let picks = self
            .watched()
            .iter()
            .filter(|object| !object.picking.is_ignored)
            .filter_map(pick);
        let (liquids, solids): (Vec<Pick>, Vec<Pick>) = picks.partition(|pick| pick.is_liquid);
        let nearest = |picks: Vec<Pick>| picks.into_iter().min_by(|a, b| a.depth.total_cmp(&b.depth));
        // What can be held is picked through a liquid, unless that is preferred.
        match (nearest(liquids), nearest(solids)) {
            (Some(liquid), Some(solid)) if liquid.depth < solid.depth && (prefers_liquid || !solid.can_be_held) => {
                Some(liquid)
            }
            (liquid, solid) => solid.or(liquid),
        }
    }
}
