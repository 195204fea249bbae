//! A liquid's buoyancy and drag on one point of a chain.
//!
//! The drag across and along the chain each go with the square of their own part of the flow, as in Morison, O'Brien,
//! Johnson and Schaaf (1950), "The Force Exerted by Surface Waves on Piles". They are stepped implicitly.

use glam::Vec3;

/// The drag along a rope, as a fraction of the drag across it.
const SKIN_FRICTION: f32 = 0.03;

/// What a liquid does to one point in this tick. The default is a dry point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wetting {
    /// The liquid's velocity.
    pub flow: Vec3,
    /// In newtons.
    pub buoyancy: Vec3,
    /// The force across the chain in a flow of 1 m/s, from the liquid's inertia, in kg/m.
    pub form_drag: f32,
    /// The force across the chain in a flow of 1 m/s, from the liquid's viscosity, in kg/s.
    pub viscous_drag: f32,
    /// The largest drag for each m/s, in kg/s. With more, the liquid round the point would overshoot its speed.
    pub max_drag: f32,
    /// The damping along `buoyancy`, in kg/s, that makes up for the buoyancy being held for a tick.
    pub heave_damping: f32,
    /// The drag's impulse on the point so far, which the liquid takes back.
    pub impulse: Vec3,
}

impl Wetting {
    pub fn is_dry(&self) -> bool {
        self.max_drag == 0.0
    }

    /// The change in `velocity` over a substep, for a point where the chain runs along `tangent`.
    pub(crate) fn accelerate(
        &mut self,
        velocity: Vec3,
        tangent: Vec3,
        inverse_mass: f32,
        gravity_scale: f32,
        dt: f32,
    ) -> Vec3 {
        let slip = self.flow - velocity;
        let along = slip.project_onto_normalized(tangent);
        let across = slip - along;
        let along_drag = SKIN_FRICTION * self.form_drag * along.length() + self.viscous_drag / 2.0;
        let across_drag = self.form_drag * across.length() + self.viscous_drag;

        let mut change = self.buoyancy * gravity_scale * inverse_mass * dt;
        let up = self.buoyancy.normalize_or_zero();
        let damping = self.heave_damping * inverse_mass * dt;
        change += (slip - change).project_onto_normalized(up) * damping / (1.0 + damping);

        let along = (slip - change).project_onto_normalized(tangent);
        let across = slip - change - along;
        let implicit = |drag: f32| {
            let drag = drag.min(self.max_drag) * dt;
            drag / (1.0 + drag * inverse_mass)
        };
        let impulse = along * implicit(along_drag) + across * implicit(across_drag);
        self.impulse += impulse;
        change + impulse * inverse_mass
    }
}
