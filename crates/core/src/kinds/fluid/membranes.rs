//! Copies cloth and soft bodies for a liquid to meet, and applies the liquid's loads to them.

use bevy::math::Vec3A;
use kinetarium_solvers::{
    fluid::{Fluid, Membrane},
    xpbd::Matter,
};

use crate::{kinds::deformable::DeformableState, prelude::*, tick::SolveOrder};

/// The rate at which a wet body's changes of shape are damped, in √(g / spacing).
const SHAPE_DAMPING: f32 = 3.0;

/// The cloth and soft bodies that a liquid may meet.
#[derive(SystemParam)]
pub struct Deformables<'w, 's> {
    states: Query<'w, 's, (Entity, &'static mut DeformableState)>,
    order: Res<'w, SolveOrder>,
}

impl Deformables<'_, '_> {
    pub fn is_empty(&self) -> bool {
        self.states.is_empty()
    }
}

#[derive(Default)]
pub struct Membranes {
    pub all: Vec<Membrane>,
    owners: Vec<Entity>,
}

impl Membranes {
    /// Copies those that reach into a box, with positions relative to `origin`.
    pub fn gather(
        &mut self,
        liquid: ObjectId,
        deformables: &Deformables,
        seconds: f32,
        origin: DVec3,
        (low, high): (DVec3, DVec3),
    ) {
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
            for (place, offset) in membrane.path[0].iter_mut().zip(state.body.fluid_offsets(seconds)) {
                *place += offset;
            }
            let inverse_masses = &state.body.points.inverse_masses;
            membrane.inverse_masses.clone_from(inverse_masses);
            if state.body.is_hanging_sheet() {
                membrane.inverse_masses.fill(0.0);
            }
            // Where several liquids are near, only one may allow for the forces.
            membrane.assumed_forces.clear();
            if state.body.fluid_recoil.liquid == Some(liquid.0) {
                membrane.assumed_forces.extend(state.body.fluid_forces());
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

    /// Applies the liquid's forces and the recoil, and gives each wet point the added mass of the liquid that it must
    /// move. Without that mass, the changes of shape would be unstable.
    pub fn apply_loads(
        &self,
        id: ObjectId,
        liquid: &Fluid,
        seconds: f32,
        gravity: DVec3,
        deformables: &mut Deformables,
    ) {
        let gravity = gravity.length().max(1.0) as f32;
        let mut flow = None;
        for (membrane, owner) in self.all.iter().zip(&self.owners) {
            let Ok((_, mut state)) = deformables.states.get_mut(*owner) else {
                continue;
            };
            let area = membrane.wet_areas.iter().sum::<f32>() / seconds;
            if area > 0.0 || !membrane.assumed_forces.is_empty() {
                state.body.add_fluid_recoil(membrane.recoils());
            }
            if area == 0.0 {
                continue;
            }
            // As deep as the wet part is wide at most, and two layers of particles at least.
            let min_depth = 2.0 * liquid.spacing();
            let max_depth = (0.5 * area.sqrt()).max(min_depth);
            let wetting = |((impulse, load), wet): ((&Vec3A, &f32), &f32)| {
                let per_depth = liquid.liquid.density * wet / seconds;
                (
                    *impulse / seconds,
                    (load / seconds / gravity).clamp(per_depth * min_depth, per_depth * max_depth),
                )
            };
            let loads = membrane.impulses.iter().zip(&membrane.loads).zip(&membrane.wet_areas);
            state.body.add_fluid_loads(loads.map(wetting));
            state.body.fluid_recoil.liquid = Some(id.0);
            state.body.fluid_recoil.damping_rate = SHAPE_DAMPING * (gravity / liquid.spacing()).sqrt();
            state.body.fluid_recoil.flow = *flow.get_or_insert_with(|| liquid.mean_velocity());
        }
    }
}
