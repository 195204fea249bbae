//! Dye, which the particles carry and which diffuses from each to its neighbours.

use glam::Vec4;
use rayon::prelude::*;

use super::{Fluid, Particle, columns::BLOCK, step::Workspace};

/// The concentrations of four dyes. What they look like is up to the caller.
pub type Dye = Vec4;

/// The most diffusion that is stable in one pass, in spacings squared.
const MAX_DIFFUSION: f32 = 0.1;
/// The most passes in a tick. Faster mixing than these give looks no different.
const MAX_PASSES: f32 = 4.0;

impl Fluid {
    /// How far its dye diffuses in a tick of `seconds`, in spacings squared.
    fn diffusion(&self, seconds: f32) -> f32 {
        (self.mixing * seconds / self.spacing.powi(2)).min(MAX_PASSES * MAX_DIFFUSION)
    }

    /// The same for each substep of that tick.
    #[cfg(feature = "gpu")]
    pub(super) fn diffusion_in_substeps(&self, seconds: f32, substeps: u32) -> f32 {
        (self.diffusion(seconds) / substeps as f32).min(MAX_DIFFUSION)
    }
}

impl Workspace {
    /// Lets the dye diffuse for `seconds`, between the neighbours of the last substep. It stays in its own liquid.
    pub fn mix_dyes(&mut self, fluids: &mut [Fluid], particles: &[Particle], seconds: f32) {
        let diffusion = |fluid: &Fluid| match fluid.dyes.len() {
            0 => 0.0,
            _ => fluid.diffusion(seconds),
        };
        let passes = (fluids.iter().map(diffusion).fold(0.0, f32::max) / MAX_DIFFUSION).ceil();
        if passes == 0.0 || particles.is_empty() {
            return;
        }
        let [before, after] = &mut self.dyes;
        let dye = |particle: &Particle| {
            fluids[particle.liquid as usize]
                .dyes
                .get(particle.rank as usize)
                .copied()
        };
        before.clear();
        before.extend(particles.iter().map(|particle| dye(particle).unwrap_or_default()));
        after.resize(particles.len(), Dye::ZERO);
        for _ in 0..passes as u32 {
            let blocks = (self.blocks.par_iter(), after.par_chunks_mut(BLOCK)).into_par_iter();
            blocks.for_each(|(block, mixed)| {
                for (index, slot) in mixed.iter_mut().enumerate() {
                    let own = before[block.first + index];
                    let liquid = particles[block.first + index].liquid;
                    let is_alike = |&(other, _): &(usize, f32)| fluids.len() == 1 || particles[other].liquid == liquid;
                    let alike = block.neighbours.of(index).filter(is_alike);
                    let half_laplacian: Dye = alike.map(|(other, weight)| (before[other] - own) * weight).sum();
                    // Crowded particles have more weight round them, and must not overshoot.
                    let crowding = block.densities[index].max(1.5) / 1.5;
                    *slot = own + half_laplacian * (2.0 * diffusion(&fluids[liquid as usize]) / passes / crowding);
                }
            });
            std::mem::swap(before, after);
        }
        for (particle, &mixed) in particles.iter().zip(before.iter()) {
            if let Some(dye) = fluids[particle.liquid as usize].dyes.get_mut(particle.rank as usize) {
                // Traces would dwindle to subnormal numbers, which are slow.
                *dye = Dye::select(mixed.abs().cmplt(Dye::splat(1e-12)), Dye::ZERO, mixed);
            }
        }
    }
}
