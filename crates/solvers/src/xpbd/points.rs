//! A body's points, in flat arrays.

use glam::{Mat3A, Vec3A, Vec3Swizzles};
use rayon::prelude::*;

use crate::lanes::with_simd;

#[derive(Clone, Default)]
pub struct Points {
    pub positions: Vec<Vec3A>,
    pub velocities: Vec<Vec3A>,
    pub masses: Vec<f32>,
    /// Zero where a pin drives the point.
    pub inverse_masses: Vec<f32>,
    /// The positions at the start of the substep.
    pub(super) previous: Vec<Vec3A>,
    /// The accelerations from gravity, force fields and liquids, for this tick.
    pub(super) field_accelerations: Vec<Vec3A>,
    /// `field_accelerations` plus the air's, for this slice.
    pub(super) accelerations: Vec<Vec3A>,
}

/// The start of a substep, in which each point moves by its velocity and the external forces alone.
#[derive(Clone, Copy)]
pub struct Prediction {
    pub dt: f32,
    /// Whether the last substep's corrections have yet to reach the velocities.
    pub has_pending_correction: bool,
}

/// The velocity after the constraints have moved a point. Adding only the correction keeps the precision that (position
/// − previous) / dt would lose to rounding in small steps.
#[inline(always)]
fn corrected_velocity(velocity: f32, previous: f32, position: f32, dt: f32) -> f32 {
    velocity + (position - (previous + velocity * dt)) * dt.recip()
}

impl Prediction {
    /// Takes the vectors' components as plain arrays, which the compiler steps through at the processor's full width.
    #[inline(always)]
    fn apply(self, [positions, velocities, previous]: [&mut [f32]; 3], accelerations: &[f32]) {
        for (((position, velocity), previous), acceleration) in
            positions.iter_mut().zip(velocities).zip(previous).zip(accelerations)
        {
            let current = if self.has_pending_correction {
                corrected_velocity(*velocity, *previous, *position, self.dt)
            } else {
                *velocity
            };
            *velocity = current + acceleration * self.dt;
            *previous = *position;
            *position += *velocity * self.dt;
        }
    }
}

impl Points {
    /// The positions, in bands of `width`. Each band is predicted by the thread that takes it, and so is in its cache.
    pub(super) fn bands(
        &mut self,
        width: usize,
        prediction: Option<Prediction>,
    ) -> impl IndexedParallelIterator<Item = &mut [Vec3A]> {
        let [positions, velocities, previous] =
            [&mut self.positions, &mut self.velocities, &mut self.previous].map(|values| values.par_chunks_mut(width));
        let bands = (positions, velocities, previous, self.accelerations.par_chunks(width)).into_par_iter();
        bands.map(move |(positions, velocities, previous, accelerations)| {
            if let Some(prediction) = prediction {
                let state = [&mut *positions, velocities, previous].map(bytemuck::cast_slice_mut);
                with_simd!(_ => prediction.apply(state, bytemuck::cast_slice(accelerations)));
            }
            positions
        })
    }

    /// Predicts every position now, for a constraint that must act before the bands are solved.
    pub(super) fn predict(&mut self, prediction: Option<Prediction>) {
        // The bands are lazy: visiting one is what predicts it.
        self.bands(usize::MAX, prediction).for_each(|_band| {});
    }

    /// Sets a kinematic point's velocity so that its next prediction ends at `target`.
    pub(super) fn drive_to(&mut self, point: usize, target: Vec3A, dt: f32) {
        self.velocities[point] = (target - self.positions[point]) / dt;
        self.previous[point] = self.positions[point] - self.velocities[point] * dt;
        self.accelerations[point] = Vec3A::ZERO;
    }

    pub(super) fn correct_velocities(&mut self, dt: f32) {
        let velocities: &mut [f32] = bytemuck::cast_slice_mut(&mut self.velocities);
        let previous: &[f32] = bytemuck::cast_slice(&self.previous);
        let positions: &[f32] = bytemuck::cast_slice(&self.positions);
        for ((velocity, &previous), &position) in velocities.iter_mut().zip(previous).zip(positions) {
            *velocity = corrected_velocity(*velocity, previous, position, dt);
        }
    }

    /// The centre of mass, its velocity, and the angular velocity about it.
    pub(super) fn rigid_motion(&self) -> (Vec3A, Vec3A, Vec3A) {
        let total: f64 = self.masses.iter().map(|&mass| f64::from(mass)).sum();
        let mean = |values: &[Vec3A]| {
            let weighted = values
                .iter()
                .zip(&self.masses)
                .map(|(value, &mass)| (*value * mass).as_dvec3());
            (weighted.sum::<glam::DVec3>() / total).as_vec3a()
        };
        let centre = mean(&self.positions);
        let velocity = mean(&self.velocities);
        let mut momentum = Vec3A::ZERO;
        // The second moments of mass: xx, yy and zz, and then xy, yz and zx.
        let mut squares = Vec3A::ZERO;
        let mut products = Vec3A::ZERO;
        let inverse_total = total.recip() as f32;
        for ((&position, &point_velocity), &mass) in self.positions.iter().zip(&self.velocities).zip(&self.masses) {
            let arm = position - centre;
            let moment = arm * (mass * inverse_total);
            momentum += moment.cross(point_velocity - velocity);
            squares += moment * arm;
            products += moment * arm.yzx();
        }
        let diagonal = squares.yzx() + squares.zxy();
        let inertia = Mat3A::from_cols(
            Vec3A::new(diagonal.x, -products.x, -products.z),
            Vec3A::new(-products.x, diagonal.y, -products.y),
            Vec3A::new(-products.z, -products.y, diagonal.z),
        );
        // The inertia is normalised and regularised, so that it can be inverted for any body, even a thin one.
        let size = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
        let spin = (inertia / size + Mat3A::IDENTITY * 1e-5).inverse() * momentum / size;
        (centre, velocity, if spin.is_finite() { spin } else { Vec3A::ZERO })
    }
}
