//! Air, water, fields, blasts and the hand, as they act on rigid bodies.

use bevy::math::Vec3;
use kinetarium_solvers::field::{Fields, StillWater};
use rapier3d::prelude::*;

use super::{BodyRecord, RigidWorld};
use crate::tick::{Blast, Grip, TickEvent, TickEventKind};

/// The rate in 1/s at which the hand stills the spin of what it holds.
const GRIP_DAMPING: f32 = 6.0;
/// A body that enters water slower than this, in m/s, makes no splash.
const MIN_SPLASH_SPEED: f32 = 0.5;

impl RigidWorld {
    pub(super) fn apply_forces(
        &mut self,
        time: f64,
        fields: &Fields,
        hand: Option<&Grip>,
        events: &mut Vec<TickEvent>,
    ) {
        let step = self.physics.integration_parameters.dt;
        for record in self.records.iter_mut().flatten() {
            let body = &self.physics.bodies[record.handle];
            if !body.is_dynamic() {
                continue;
            }
            let centre = body.center_of_mass();
            let mass = body.mass();
            // Sampled halfway through the step, or an orbit would gain energy.
            let push = match &record.proxy {
                Some(proxy) => proxy.own_force,
                None => fields.acceleration(centre + body.linvel() * step / 2.0, time) * mass,
            };
            let mut force = push + air_drag(record, body, fields, time, step) + record.coupling.0 + record.loan.force;
            let mut torque = record.coupling.1 + record.loan.torque;
            let mut is_stirred =
                push != Vec3::ZERO || record.material.drag_coefficient > 0.0 && !fields.winds.is_empty();

            let was_wet = std::mem::take(&mut record.is_wet);
            for (index, basin) in fields.pools.iter().enumerate() {
                let Some((lift, turn)) = immersion(record, body, basin, fields.gravity, step) else {
                    continue;
                };
                force += lift;
                torque += turn;
                record.is_wet = true;
                record.was_touched = true;
                if !was_wet && -body.linvel().y > MIN_SPLASH_SPEED {
                    events.push(TickEvent {
                        kind: TickEventKind::Splash {
                            basin: index,
                            radius: record.geometry.frontal_area.sqrt() / 1.8,
                        },
                        objects: [record.key.0; 2],
                        position: centre.with_y(basin.high.y),
                        direction: Vec3::Y,
                        speed: -body.linvel().y,
                    });
                }
            }
            if let Some(hand) = hand.filter(|hand| hand.holds == record.key) {
                let (pull, turn) = held(record, body, hand, fields.gravity, step);
                force += pull;
                torque += turn;
                is_stirred = true;
                record.was_touched = true;
            }
            if is_stirred || !body.is_sleeping() && (force, torque) != (body.user_force(), body.user_torque()) {
                let body = &mut self.physics.bodies[record.handle];
                body.reset_forces(false);
                body.reset_torques(false);
                body.add_force(force, is_stirred);
                body.add_torque(torque, is_stirred);
            }
        }
    }

    pub(super) fn set_off(&mut self, blast: &Blast) {
        for record in self.records.iter_mut().flatten() {
            let body = &self.physics.bodies[record.handle];
            let kick = blast.kick(body.center_of_mass());
            if body.is_dynamic() && record.proxy.is_none() && kick != Vec3::ZERO {
                let impulse = kick * body.mass();
                self.physics.bodies[record.handle].apply_impulse(impulse, true);
                record.was_touched = true;
            }
        }
    }
}

/// The rate of slowing that removes as much in one step as the true rate does implicitly, so that it cannot overshoot.
fn tempered(rate: f32, step: f32) -> f32 {
    rate / (1.0 + rate * step)
}

fn air_drag(record: &BodyRecord, body: &RigidBody, fields: &Fields, time: f64, step: f32) -> Vec3 {
    if record.material.drag_coefficient == 0.0 {
        return Vec3::ZERO;
    }
    let flow = fields.wind(body.center_of_mass(), time) - body.linvel();
    let resistance = 0.5
        * fields.air_density
        * record.material.drag_coefficient as f32
        * record.geometry.frontal_area
        * flow.length();
    flow * body.mass() * tempered(resistance / body.mass(), step)
}

/// The force and torque of buoyancy and drag, unless the body is dry.
fn immersion(
    record: &BodyRecord,
    body: &RigidBody,
    basin: &StillWater,
    gravity: Vec3,
    step: f32,
) -> Option<(Vec3, Vec3)> {
    let bounds = record.geometry.shape.compute_aabb(body.position());
    if bounds.mins.cmpgt(basin.high).any() || bounds.maxs.cmplt(basin.low).any() {
        return None;
    }
    let (cells, size) = record.geometry.cells();
    let height = (body.rotation().inverse() * Vec3::Y * size).length();
    let mut wet = 0.0;
    let mut moment = Vec3::ZERO;
    for cell in cells.iter().map(|&cell| body.position() * cell) {
        let share = basin.immersion(cell, height) / cells.len() as f32;
        wet += share;
        moment += (cell - body.center_of_mass()) * share;
    }
    let full_mass = basin.density * record.geometry.unit_mass.mass();
    let slowing = tempered(basin.drag * wet * full_mass / body.mass(), step);
    let spin = body.mass_properties().effective_angular_inertia() * body.angvel();
    (wet > 0.0).then(|| {
        (
            -gravity * wet * full_mass - body.linvel() * body.mass() * slowing,
            moment.cross(-gravity) * full_mass - spin * slowing,
        )
    })
}

fn held(record: &BodyRecord, body: &RigidBody, hand: &Grip, gravity: Vec3, step: f32) -> (Vec3, Vec3) {
    let grip = body.position() * hand.offset;
    // A ball is pulled at its centre, so that it does not roll over in the hand.
    let arm = if record.geometry.shape.as_ball().is_some() {
        Vec3::ZERO
    } else {
        grip - body.center_of_mass()
    };
    let acceleration = hand.pull(grip, body.linvel() + body.angvel().cross(arm), step);
    let lever = arm.cross(acceleration.normalize_or_zero());
    let masses = body.mass_properties();
    let force = acceleration / (body.mass().recip() + lever.dot(masses.effective_world_inv_inertia * lever))
        - gravity * body.mass();
    (
        force,
        arm.cross(force) - masses.effective_angular_inertia() * body.angvel() * tempered(GRIP_DAMPING, step),
    )
}
