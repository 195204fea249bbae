//! The six rigid motions of a set of point masses.

use glam::{DMat3, DVec3, Mat3A, Vec3A};

/// A driven point counts as this many times as heavy as all the free ones, which leaves only the turns about it.
const DRIVEN_MASS_RATIO: f64 = 1e4;

/// A small rigid motion, or its rate.
#[derive(Clone, Copy, Default)]
pub struct Twist {
    pub linear: Vec3A,
    pub angular: Vec3A,
}

impl Twist {
    /// The motion of the point at `lever` from the centre of mass.
    pub fn at(self, lever: Vec3A) -> Vec3A {
        self.linear + self.angular.cross(lever)
    }

    pub fn add_scaled(&mut self, other: Self, factor: f32) {
        self.linear += other.linear * factor;
        self.angular += other.angular * factor;
    }
}

/// The points as one rigid body. The default cannot be moved.
#[derive(Clone, Copy)]
pub struct RigidModes {
    pub centre: Vec3A,
    pub inverse_mass: f32,
    pub inverse_inertia: Mat3A,
    driven_mass: f64,
}

impl Default for RigidModes {
    fn default() -> Self {
        Self {
            centre: Vec3A::ZERO,
            inverse_mass: 0.0,
            inverse_inertia: Mat3A::ZERO,
            driven_mass: 0.0,
        }
    }
}

impl RigidModes {
    /// `inverse_masses` are zero at driven points.
    pub fn new(positions: &[Vec3A], inverse_masses: &[f32]) -> Self {
        let free = inverse_masses.iter().filter(|inverse| **inverse > 0.0);
        let free_mass: f64 = free.map(|&inverse| f64::from(inverse).recip()).sum();
        let mut modes = Self {
            driven_mass: DRIVEN_MASS_RATIO * free_mass,
            ..Self::default()
        };
        modes.centre = modes.mean(positions, inverse_masses);
        let mut inertia = DMat3::ZERO;
        let mut free_inertia = 0.0;
        for (position, mass) in positions.iter().zip(modes.masses(inverse_masses)) {
            let lever = (position - modes.centre).as_dvec3();
            let outer_product = DMat3::from_cols(lever * lever.x, lever * lever.y, lever * lever.z);
            inertia += (DMat3::IDENTITY * lever.length_squared() - outer_product) * mass;
            free_inertia += lever.length_squared() * mass.min(free_mass);
        }
        // The addition keeps points that are all on one line from turning about it without limit.
        modes.inverse_inertia = (inertia + DMat3::IDENTITY * 1e-4 * free_inertia)
            .inverse()
            .as_mat3()
            .into();
        modes.inverse_mass = modes.masses(inverse_masses).sum::<f64>().recip() as f32;
        if modes.inverse_inertia.is_finite() {
            modes
        } else {
            Self::default()
        }
    }

    fn masses<'a>(&self, inverse_masses: &'a [f32]) -> impl Iterator<Item = f64> + use<'a> {
        let driven_mass = self.driven_mass;
        (inverse_masses.iter()).map(move |&inverse| f64::from(inverse).recip().min(driven_mass))
    }

    /// The mean of a value at each point, weighted by mass.
    pub fn mean(&self, values: &[Vec3A], inverse_masses: &[f32]) -> Vec3A {
        let weighted = values.iter().zip(self.masses(inverse_masses));
        let sum: DVec3 = weighted.map(|(value, mass)| value.as_dvec3() * mass).sum();
        (sum / self.masses(inverse_masses).sum::<f64>().max(f64::MIN_POSITIVE)).as_vec3a()
    }

    /// The rigid motion that is nearest to these velocities.
    pub fn fit(&self, positions: &[Vec3A], velocities: &[Vec3A], inverse_masses: &[f32]) -> Twist {
        let linear = self.mean(velocities, inverse_masses);
        let momenta = velocities.iter().zip(self.masses(inverse_masses));
        let relative = momenta.map(|(velocity, mass)| (velocity - linear) * mass as f32);
        let angular = self.response_to(positions, relative).angular;
        Twist { linear, angular }
    }

    /// The change of velocity from an impulse and its moment about the centre.
    pub fn response(&self, impulse: Vec3A, moment: Vec3A) -> Twist {
        Twist {
            linear: impulse * self.inverse_mass,
            angular: self.inverse_inertia * moment,
        }
    }

    /// The change of velocity from an impulse on each point.
    pub fn response_to(&self, positions: &[Vec3A], impulses: impl Iterator<Item = Vec3A>) -> Twist {
        let mut total = Vec3A::ZERO;
        let mut moment = Vec3A::ZERO;
        for (position, impulse) in positions.iter().zip(impulses) {
            total += impulse;
            moment += (position - self.centre).cross(impulse);
        }
        self.response(total, moment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn a_rigid_motion_fits_itself_and_a_driven_point_stays_still() {
        let mut random = Random::new(3);
        let mut vector = || Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32));
        let positions: Vec<Vec3A> = (0..20).map(|_| vector()).collect();
        let mut inverse_masses: Vec<f32> = positions.iter().map(|at| 2.0 + at.x).collect();
        let spin = vector();
        let velocities: Vec<Vec3A> = positions.iter().map(|&at| Vec3A::X + spin.cross(at)).collect();
        let modes = RigidModes::new(&positions, &inverse_masses);
        let fit = modes.fit(&positions, &velocities, &inverse_masses);
        assert!(fit.at(positions[7] - modes.centre).distance(velocities[7]) < 1e-3);

        inverse_masses[7] = 0.0;
        let modes = RigidModes::new(&positions, &inverse_masses);
        let change = modes.response_to(&positions, std::iter::once(vector()));
        let speed = |point: usize| change.at(positions[point] - modes.centre).length();
        assert!(speed(7) < 0.01 * speed(0));
    }
}
