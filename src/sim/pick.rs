//! What is under the pointer.

use bevy::math::DVec3;

use super::{Playback, Point, world::Owner};
use crate::scene::{Body, Object};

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
        let (rigid, (unit, scale)) = (self.simulation().rigid(), direction.normalize_and_length());
        // A tank's glass is not in the way.
        let hidden = self.objects().filter(|shown| {
            matches!(
                shown.object,
                Object::Fluid(_) | Object::Body(Body { visible: false, .. })
            )
        });
        let hidden: Vec<Owner> = hidden.map(|shown| Owner::named(shown.name)).collect();
        let body = rigid.cast(eye.as_vec3(), unit.as_vec3(), &hidden);
        let distance_to = |point: &Point| {
            let along = (point.position - eye).dot(unit);
            let reach = f64::from(point.radius).max(least_angle * along);
            (along > 0.0 && point.radius > 0.0 && point.position.distance(eye + unit * along) < reach)
                .then_some((point.index, along))
        };
        let objects = self
            .objects()
            .filter(|shown| !matches!(shown.object, Object::Particles(_) | Object::Pool(_)));
        let picks = objects.filter_map(|shown| {
            let owner = Owner::named(shown.name);
            let own_body = body
                .filter(|(tag, _)| tag.0 == owner)
                .map(|(tag, distance)| (tag.1, f64::from(distance)));
            let (index, distance) = shown
                .points
                .iter()
                .filter_map(distance_to)
                .chain(own_body)
                .min_by(|a, b| a.1.total_cmp(&b.1))?;
            let can_be_held = rigid
                .find((owner, index))
                .is_some_and(|handle| rigid.body(handle).is_dynamic())
                || self.simulation().member(shown.name)?.actor.can_be_held(index);
            Some(Pick {
                object: shown.name.into(),
                index,
                depth: distance / scale,
                can_be_held,
            })
        });
        // What can be held is picked through a liquid, unless that is preferred.
        let is_liquid = |pick: &Pick| {
            matches!(
                self.simulation().scene().objects.get(&pick.object),
                Some(Object::Fluid(_))
            )
        };
        let (liquids, solids): (Vec<Pick>, Vec<Pick>) = picks.partition(is_liquid);
        let nearest = |picks: Vec<Pick>| picks.into_iter().min_by(|a, b| a.depth.total_cmp(&b.depth));
        match (nearest(liquids), nearest(solids)) {
            (Some(liquid), Some(solid)) if liquid.depth < solid.depth && (prefers_liquid || !solid.can_be_held) => {
                Some(liquid)
            }
            (liquid, solid) => solid.or(liquid),
        }
    }
}
