//! How a membrane gives way to the liquid within a tick.
//!
//! Its own solver has already moved it through the tick, under the liquid's forces of the ticks before. What the liquid
//! does beyond those forces moves it on from that path as a rigid body, inside the pressure solve. Without this a light
//! body would plough through the liquid for a tick, and then be flung out. It is the incremental splitting of Fernández
//! (2013), "Incremental Displacement-Correction Schemes for Incompressible Fluid-Structure Interaction", on the six
//! rigid modes.

use glam::Vec3A;

use crate::rigid_modes::{RigidModes, Twist};

/// A membrane's rigid motion relative to its path, in SI units.
#[derive(Clone, Copy, Default)]
pub struct Recoil {
    /// At the end of the path.
    pub modes: RigidModes,
    /// The centre of mass at the start of the path.
    first_centre: Vec3A,
    pub velocity: Twist,
    pub displacement: Twist,
    /// What the forces that are in the path already would give.
    pub assumed_acceleration: Twist,
}

impl Recoil {
    /// `inverse_masses` are zero at driven vertices, and `assumed_forces` may be empty.
    pub fn new([from, to]: &[Vec<Vec3A>; 2], inverse_masses: &[f32], assumed_forces: &[Vec3A]) -> Self {
        let modes = RigidModes::new(to, inverse_masses);
        Self {
            modes,
            first_centre: modes.mean(from, inverse_masses),
            assumed_acceleration: modes.response_to(to, assumed_forces.iter().copied()),
            ..Self::default()
        }
    }

    /// The centre of mass at this fraction of the path.
    pub fn centre(&self, fraction: f32) -> Vec3A {
        self.first_centre.lerp(self.modes.centre, fraction)
    }

    /// Moves on through a substep.
    pub fn advance(&mut self, seconds: f32) {
        self.velocity.add_scaled(self.assumed_acceleration, -seconds);
        self.displacement.add_scaled(self.velocity, seconds);
    }

    /// Applies an impulse and its moment as if at the start of the substep, and returns the change of velocity.
    pub fn push(&mut self, impulse: Vec3A, moment: Vec3A, seconds: f32) -> Twist {
        let change = self.modes.response(impulse, moment);
        self.velocity.add_scaled(change, 1.0);
        self.displacement.add_scaled(change, seconds);
        change
    }
}
