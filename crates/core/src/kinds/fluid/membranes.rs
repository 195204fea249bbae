//! Copies cloth and soft bodies for a liquid to meet, and applies the liquid's loads to them.

use bevy::math::Vec3A;
use kinetarium_solvers::{fluid::Membrane, xpbd::Matter};

use crate::{kinds::deformable::DeformableState, prelude::*, tick::SolveOrder};

/// The cloth and soft bodies that a liquid may meet.
#[derive(SystemParam)]
pub struct Deformables<'w, 's> {
    states: Query<'w, 's, (Entity, &'static mut DeformableState)>,
    order: Res<'w, SolveOrder>,
}

#[derive(Default)]
pub struct Membranes {
    pub all: Vec<Membrane>,
    owners: Vec<Entity>,
}

impl Membranes {
    /// Copies those that reach into a box, with positions relative to `origin`.
    pub fn gather(&mut self, deformables: &Deformables, seconds: f32, origin: DVec3, (low, high): (DVec3, DVec3)) {
        self.owners.clear();
        for (owner, state) in deformables.states.iter_many(deformables.order.entities()) {
            let (own_low, own_high) = state.swept_bounds(seconds);
            if own_low.cmpgt(high).any() || own_high.cmplt(low).any() {
                continue;
            }
            self.all
                .resize_with(self.all.len().max(self.owners.len() + 1), Membrane::default);
            let membrane = &mut self.all[self.owners.len()];
            let now = &state.body.points.positions;
            let offset = (state.origin - origin).as_vec3a();
            // A point that a tear has just made has no past.
            for (path, known) in membrane.path.iter_mut().zip([&state.before, now]) {
                path.clear();
                path.extend(
                    known
                        .iter()
                        .chain(&now[known.len().min(now.len())..])
                        .map(|&place| place + offset),
                );
            }
            membrane.is_closed = state.body.hull().is_some();
            membrane.triangles.clone_from(match &state.body.matter {
                Matter::Cloth(cloth) => &cloth.triangles,
                Matter::Solid(solid) => &solid.faces,
            });
            if membrane.path.iter().flatten().all(|place| place.is_finite()) {
                self.owners.push(owner);
            }
        }
        self.all.truncate(self.owners.len());
    }

    /// Applies the liquid's forces, and gives each wet point the added mass of the liquid that it must move. Without
    /// that mass, the coupling is unstable.
    pub fn apply_loads(&self, density: f32, spacing: f32, seconds: f32, gravity: DVec3, deformables: &mut Deformables) {
        let gravity = gravity.length().max(1.0) as f32;
        for (membrane, owner) in self.all.iter().zip(&self.owners) {
            let Ok((_, mut state)) = deformables.states.get_mut(*owner) else {
                continue;
            };
            let area = membrane.wet_areas.iter().sum::<f32>() / seconds;
            // As deep as the wet part is wide at most, and two layers of particles at least.
            let min_depth = 2.0 * spacing;
            let max_depth = (0.5 * area.sqrt()).max(min_depth);
            let wetting = |((impulse, load), wet): ((&Vec3A, &f32), &f32)| {
                let per_depth = density * wet / seconds;
                (
                    *impulse / seconds,
                    (load / seconds / gravity).clamp(per_depth * min_depth, per_depth * max_depth),
                )
            };
            if area > 0.0 {
                state.body.add_fluid_loads(
                    membrane
                        .impulses
                        .iter()
                        .zip(&membrane.loads)
                        .zip(&membrane.wet_areas)
                        .map(wetting),
                );
            }
        }
    }
}
