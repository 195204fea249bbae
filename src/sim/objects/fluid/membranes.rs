//! Lends cloth and soft bodies to a liquid, and takes back its push.

use bevy::math::{DVec3, Vec3A};
use kinetarium_solvers::{fluid::Membrane, xpbd::Matter};

use crate::sim::world::{Owner, World};

#[derive(Default)]
pub struct Membranes {
    pub all: Vec<Membrane>,
    owners: Vec<Owner>,
}

impl Membranes {
    /// Copies those that reach into a box, with positions relative to `origin`.
    pub fn borrow(&mut self, world: &World, origin: DVec3, (low, high): (DVec3, DVec3)) {
        self.owners.clear();
        for (&owner, placed) in &world.deformables.all {
            let (own_low, own_high) = placed.reach(world.clock.step() as f32);
            if own_low.cmpgt(high).any() || own_high.cmplt(low).any() {
                continue;
            }
            self.all
                .resize_with(self.all.len().max(self.owners.len() + 1), Membrane::default);
            let (membrane, now) = (&mut self.all[self.owners.len()], &placed.body.points.positions);
            let offset = (placed.origin - origin).as_vec3a();
            // A point that a tear has just made has no past.
            for (path, known) in membrane.path.iter_mut().zip([&placed.before, now]) {
                path.clear();
                path.extend(
                    known
                        .iter()
                        .chain(&now[known.len().min(now.len())..])
                        .map(|&place| place + offset),
                );
            }
            membrane.is_closed = placed.body.hull().is_some();
            membrane.triangles.clone_from(match &placed.body.matter {
                Matter::Cloth(cloth) => &cloth.triangles,
                Matter::Solid(solid) => &solid.faces,
            });
            if membrane.path.iter().flatten().all(|place| place.is_finite()) {
                self.owners.push(owner);
            }
        }
        self.all.truncate(self.owners.len());
    }

    /// A wet point is made heavier by the liquid that it must move. Without that, its answer to a push would come back
    /// as a larger one.
    pub fn give_back(&self, density: f32, spacing: f32, world: &mut World) {
        let (seconds, gravity) = (world.clock.step() as f32, world.gravity.length().max(1.0) as f32);
        for (membrane, owner) in self.all.iter().zip(&self.owners) {
            let Some(placed) = world.deformables.all.get_mut(owner) else {
                continue;
            };
            let area = membrane.wet_areas.iter().sum::<f32>() / seconds;
            // As deep as the wet part is wide at most, and two layers of particles at least.
            let depths = (2.0 * spacing, (0.5 * area.sqrt()).max(2.0 * spacing));
            let wetting = |((impulse, load), wet): ((&Vec3A, &f32), &f32)| {
                let per_depth = density * wet / seconds;
                (
                    *impulse / seconds,
                    (load / seconds / gravity).clamp(per_depth * depths.0, per_depth * depths.1),
                )
            };
            if area > 0.0 {
                placed.body.soak(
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
