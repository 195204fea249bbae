//! The pressure solver: two pressures, found together by projected Jacobi iterations with momentum.
//!
//! The velocity solve, whose result is the *flow*, keeps the velocities from compressing the liquid. Its pressure
//! carries the weight, changes slowly, and is warm-started from the last substep. The position solve, whose result is
//! the *shift*, undoes what compression there is by moving positions alone, so that it adds no speed.
//!
//! Each is the relaxed Jacobi solve of Ihmsen, Cornelis, Solenthaler, Horvath and Teschner (2014), "Implicit
//! Incompressible SPH". The split into two follows Cornelis, Bender, Gissler, Ihmsen and Teschner (2019), "An Optimized
//! Source Term Formulation for Incompressible SPH", which solves them in turn. The momentum is after Nesterov (1983),
//! "A Method of Solving a Convex Programming Problem with Convergence Rate O(1/k²)".
//!
//! With the offsets multiplied out, both passes of an iteration are one weighted sum of eight numbers a neighbour:
//!
//! - Acceleration: Σ g (pᵢ + pⱼ)(xᵢ − xⱼ) = pᵢ sᵢ + xᵢ Σ g pⱼ − Σ g pⱼ xⱼ, where sᵢ = Σ g (xᵢ − xⱼ).
//! - Change of density: Σ g (vⱼ − vᵢ)·(xᵢ − xⱼ) = −vᵢ·sᵢ + xᵢ·Σ g vⱼ − Σ g vⱼ·xⱼ.

use fearless_simd::Simd;
use glam::{Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    Workspace,
    block::{BLOCK, Block, Particle},
};
use crate::lanes::{Lanes, with_simd};

/// The relaxation factor of the Jacobi iterations. With momentum, 0.47 is the most that is stable.
pub const RELAXATION: f32 = 0.4;
/// The mean compression that the velocity solve may leave.
const FLOW_TOLERANCE: f32 = 0.001;
/// The mean compression that the position solve may leave.
const SHIFT_TOLERANCE: f32 = 0.004;
/// The velocity solve's tolerance for each spacing a substep of mean speed. Without it a deep pool would bob for ever.
const TOLERANCE_BY_SPEED: f32 = 0.01;
const MIN_ITERATIONS: u32 = 2;
const MAX_ITERATIONS: u32 = 40;
/// In spacings squared. Only liquid that is being crushed reaches this.
const MAX_FLOW_PRESSURE: f32 = 2.0;
/// In spacings squared. A stronger shift would overshoot.
const MAX_SHIFT_PRESSURE: f32 = 0.1;

#[inline(always)]
fn pressure_term(particle: &Particle) -> Lanes {
    let position = particle.position.extend(1.0);
    Lanes::join(position * particle.lookahead.x, position * particle.lookahead.y)
}

impl Block {
    pub fn write_pressure_terms(&self, pressure_terms: &mut [Lanes]) {
        for (slot, particle) in pressure_terms.iter_mut().zip(&self.particles) {
            *slot = pressure_term(particle);
        }
    }

    /// Writes the flow and the shift that the lookahead pressures give.
    #[inline(always)]
    fn apply_pressure<S: Simd>(&self, simd: S, pressure_terms: &[Lanes], displacements: &mut [Lanes]) {
        for (particle, displacement) in self.particles.iter().zip(displacements) {
            let [flow, shift] = self.neighbours.sum(simd, particle, pressure_terms);
            let flow = particle.velocity + particle.neg_gradient * particle.lookahead.x + particle.position * flow.w
                - Vec3A::from_vec4(flow);
            let shift =
                particle.neg_gradient * particle.lookahead.y + particle.position * shift.w - Vec3A::from_vec4(shift);
            *displacement = Lanes::join(
                flow.extend(flow.dot(particle.position)),
                shift.extend(shift.dot(particle.position)),
            );
        }
    }

    /// One Jacobi update: measures the compression that `displacements` would leave, and corrects the pressures.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, displacements: &[Lanes], momentum: f32, pressure_terms: &mut [Lanes]) {
        let mut errors = Vec2::ZERO;
        for ((particle, own), slot) in self
            .particles
            .iter_mut()
            .zip(&displacements[self.first..])
            .zip(pressure_terms)
        {
            let sums = self.neighbours.sum(simd, particle, displacements);
            let own = own.halves();
            let position = particle.position.extend(-1.0);
            let neg_gradient = particle.neg_gradient.extend(0.0);
            let density_change = |lane: usize| Vec4::element_sum(position * sums[lane] - neg_gradient * own[lane]);
            let compression =
                particle.source + Vec2::new(density_change(0) + particle.body_compression, density_change(1));
            let pressure = (particle.lookahead + compression * particle.step_size)
                .max(Vec2::ZERO)
                .min(Vec2::new(MAX_FLOW_PRESSURE, MAX_SHIFT_PRESSURE));
            errors += (pressure - particle.lookahead).abs() / particle.step_size;
            particle.lookahead = (pressure + (pressure - particle.pressure) * momentum).max(Vec2::ZERO);
            particle.pressure = pressure;
            *slot = pressure_term(particle);
        }
        self.stats.sums = errors;
    }
}

impl Workspace {
    pub fn apply_pressure(&mut self) {
        let pressure_terms = &self.pressure_terms[..];
        (self.blocks.par_iter(), self.displacements.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, displacements)| {
                with_simd!(simd => block.apply_pressure(simd, pressure_terms, displacements));
            });
    }

    /// Solves for both pressures, leaves the flow and the shift in `displacements`, and returns the iteration count.
    pub fn solve_pressure(&mut self) -> u32 {
        let count = self.displacements.len() as f32;
        let speed = self.blocks.iter().map(|block| block.stats.speed).sum::<f32>() / count;
        let flow_tolerance = FLOW_TOLERANCE.min(TOLERANCE_BY_SPEED * speed + 1e-5);
        let tolerance = Vec2::new(flow_tolerance, SHIFT_TOLERANCE);
        for iteration in 1..=MAX_ITERATIONS {
            self.apply_pressure();
            self.coupling.respond_to_pressure(&mut self.blocks);
            let displacements = &self.displacements[..];
            let momentum = (iteration + 1) as f32 / (iteration + 4) as f32;
            (self.blocks.par_iter_mut(), self.pressure_terms.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, terms)| {
                    with_simd!(simd => block.relax(simd, displacements, momentum, terms));
                });
            if iteration >= MIN_ITERATIONS && (self.total() / count).cmple(tolerance).all() {
                return iteration;
            }
        }
        MAX_ITERATIONS
    }
}
