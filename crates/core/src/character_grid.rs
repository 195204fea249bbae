//! Finds the characters near a place, so that a crowd's hair need not be tried against the whole crowd.

use bevy::{ecs::prelude::*, math::DVec3};
use kinetarium_solvers::grid::Grid;

use crate::{
    obstacles::{CharacterCollider, CharacterColliders},
    tick::ObjectId,
};

/// A sphere round all that a character's colliders sweep in the tick.
#[derive(Clone, Copy)]
struct Bound {
    id: ObjectId,
    centre: DVec3,
    radius: f32,
}

impl Bound {
    fn of(id: ObjectId, colliders: &[CharacterCollider]) -> Option<Self> {
        let centre = colliders.first()?.path[0].position;
        let reach = |collider: &CharacterCollider| {
            let [from, to] = collider.path.map(|frame| frame.position);
            (centre.distance(from) + from.distance(to)) as f32 + collider.shape.bounding_radius()
        };
        let radius = colliders.iter().map(reach).fold(0.0, f32::max);
        Some(Self { id, centre, radius })
    }
}

#[derive(Resource, Clone, Default)]
pub struct CharacterGrid {
    bounds: Vec<Bound>,
    /// The largest of their radii. The grid serves searches that are no larger.
    max_radius: f32,
    grid: Grid,
}

impl CharacterGrid {
    /// Visits each character that may come within `radius` of `centre` in this tick.
    pub fn for_each_near(&self, centre: DVec3, radius: f32, mut visit: impl FnMut(ObjectId)) {
        let mut try_bound = |bound: &Bound| {
            if bound.centre.distance(centre) < f64::from(bound.radius + radius) {
                visit(bound.id);
            }
        };
        if radius < self.max_radius {
            let try_index = |index: u32, _| try_bound(&self.bounds[index as usize]);
            self.grid.for_each_near(centre.as_vec3a(), try_index);
        } else {
            self.bounds.iter().for_each(try_bound);
        }
    }
}

/// Runs whenever the colliders have moved.
pub fn sort_characters(colliders: Res<CharacterColliders>, grid: ResMut<CharacterGrid>) {
    let CharacterGrid {
        bounds,
        max_radius,
        grid,
    } = grid.into_inner();
    bounds.clear();
    bounds.extend(colliders.0.iter().filter_map(|(&id, own)| Bound::of(id, own)));
    *max_radius = bounds.iter().map(|bound| bound.radius).fold(0.0, f32::max);
    if *max_radius > 0.0 {
        let centres = bounds.iter().map(|bound| bound.centre.as_vec3a());
        grid.fill(centres.zip(0..), 2.0 * *max_radius);
    }
}
