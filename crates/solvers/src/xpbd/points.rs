//! A body's points, in flat arrays.

use glam::{Mat3A, Vec3A};
use rayon::prelude::*;

#[derive(Clone, Default)]
pub struct Points {
    pub positions: Vec<Vec3A>,
    pub velocities: Vec<Vec3A>,
    pub masses: Vec<f32>,
    /// Zero where a pin drives the point.
    pub inverse_masses: Vec<f32>,
    /// At the start of the substep.
    pub(super) previous: Vec<Vec3A>,
    /// From the fields, for this tick, and with the air added, for this slice.
    pub(super) field_accelerations: Vec<Vec3A>,
    pub(super) accelerations: Vec<Vec3A>,
}

/// The start of a substep, in which each point flies free.
#[derive(Clone, Copy)]
pub struct Prediction {
    pub dt: f32,
    /// Whether the last substep's corrections have yet to reach the velocities.
    pub has_pending_correction: bool,
}

/// Adding only the correction keeps the velocity exact, where small steps would lose it to rounding.
#[inline]
fn corrected_velocity(velocity: Vec3A, previous: Vec3A, position: Vec3A, dt: f32) -> Vec3A {
    velocity + (position - (previous + velocity * dt)) * dt.recip()
}

impl Points {
    /// The positions in bands. Each makes its `flight` on the thread that takes it, which keeps it in that one's cache.
    pub(super) fn bands(
        &mut self,
        width: usize,
        prediction: Option<Prediction>,
    ) -> impl IndexedParallelIterator<Item = &mut [Vec3A]> {
        let [positions, velocities, previous] =
            [&mut self.positions, &mut self.velocities, &mut self.previous].map(|values| values.par_chunks_mut(width));
        let bands = (positions, velocities, previous, self.accelerations.par_chunks(width)).into_par_iter();
        bands.map(move |(positions, velocities, previous, accelerations)| {
            if let Some(Prediction {
                dt,
                has_pending_correction,
            }) = prediction
            {
                for (((position, velocity), previous), acceleration) in
                    positions.iter_mut().zip(velocities).zip(previous).zip(accelerations)
                {
                    let current = if has_pending_correction {
                        corrected_velocity(*velocity, *previous, *position, dt)
                    } else {
                        *velocity
                    };
                    *velocity = current + acceleration * dt;
                    *previous = *position;
                    *position += *velocity * dt;
                }
            }
            positions
        })
    }

    /// Predicts every position now, for a constraint that spans the bands and must come before theirs.
    pub(super) fn predict(&mut self, prediction: Option<Prediction>) {
        // The bands are lazy: visiting one is what predicts it.
        self.bands(usize::MAX, prediction).for_each(|_band| {});
    }

    /// Makes a point's next flight end at `place`.
    pub(super) fn drive_to(&mut self, point: usize, target: Vec3A, dt: f32) {
        self.velocities[point] = (target - self.positions[point]) / dt;
        self.previous[point] = self.positions[point] - self.velocities[point] * dt;
        self.accelerations[point] = Vec3A::ZERO;
    }

    pub(super) fn correct_velocities(&mut self, dt: f32) {
        for ((velocity, &previous), &position) in self.velocities.iter_mut().zip(&self.previous).zip(&self.positions) {
            *velocity = corrected_velocity(*velocity, previous, position, dt);
        }
    }

    /// The centre of mass, its velocity, and the spin about it.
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
        let mut inertia = Mat3A::ZERO;
        for ((&position, &point_velocity), &mass) in self.positions.iter().zip(&self.velocities).zip(&self.masses) {
            let arm = position - centre;
            let mass_fraction = mass / total as f32;
            momentum += arm.cross(point_velocity - velocity) * mass_fraction;
            let outer_product = Mat3A::from_cols(arm * arm.x, arm * arm.y, arm * arm.z);
            inertia += (Mat3A::IDENTITY * arm.length_squared() - outer_product) * mass_fraction;
        }
        // Scaled and padded, so that it can be inverted for a body of any size, even a thin one.
        let size = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
        let spin = (inertia / size + Mat3A::IDENTITY * 1e-5).inverse() * momentum / size;
        (centre, velocity, if spin.is_finite() { spin } else { Vec3A::ZERO })
    }
}
