//! Two-way coupling of the liquid with free bodies and membranes.
//!
//! Both respond to the pressure within each iteration. One that felt it only afterward would be flung, if it
//! were lighter than the liquid that it displaces. This is strong coupling in the sense of Gissler, Peer, Band, Bender
//! and Teschner (2019), "Interlinked SPH Pressure Solvers for Strong Fluid-Rigid Coupling", though the bodies here are
//! not sampled with particles.

use glam::{Mat3A, Vec3A};

use super::{
    block::{Block, Particle},
    pressure::RELAXATION,
    walls::{BoundaryContact, Wall, Walls},
};

/// The largest fraction of its slip that a particle loses to a membrane in a substep. More would shake the membrane.
const MAX_MEMBRANE_DRAG: f32 = 0.05;

/// An impulse on a free body, and its moment about the centre of mass.
#[derive(Clone, Copy, Default)]
struct Impulse {
    linear: Vec3A,
    angular: Vec3A,
}

impl Impulse {
    /// Adds an impulse that acts at `lever` from the centre of mass.
    fn accumulate(&mut self, lever: Vec3A, impulse: Vec3A) {
        self.linear += impulse;
        self.angular += lever.cross(impulse);
    }
}

/// A free body or a membrane's recoil, in spacings, substeps and particle masses.
#[derive(Clone, Copy, Default)]
struct CoupledBody {
    centre: Vec3A,
    inverse_mass: f32,
    inverse_inertia: Mat3A,
    /// From drag and impacts, which do not change with the pressure iterations.
    settled: Impulse,
    /// From the pressure of the current iteration.
    from_pressure: Impulse,
    /// Σ gradient · √(inverse mass) over the body's contacts. It bounds how strongly the body couples their pressures.
    response_sum: f32,
}

impl CoupledBody {
    fn inverse_mass_at(&self, position: Vec3A, direction: Vec3A) -> f32 {
        let lever = (position - self.centre).cross(direction);
        self.inverse_mass + lever.dot(self.inverse_inertia * lever)
    }

    /// The change of velocity at `position` that the impulses so far give.
    fn velocity_at(&self, position: Vec3A) -> Vec3A {
        let linear = (self.settled.linear + self.from_pressure.linear) * self.inverse_mass;
        let angular = self.inverse_inertia * (self.settled.angular + self.from_pressure.angular);
        linear + angular.cross(position - self.centre)
    }
}

#[derive(Default)]
pub struct Coupling {
    /// One for each obstacle, and then one for each membrane.
    bodies: Vec<CoupledBody>,
    /// For each contact with a free body or a membrane: the index of its block, its index in that block's contacts, and
    /// the index in `bodies`.
    contacts: Vec<(usize, usize, usize)>,
}

impl Coupling {
    /// Starts a substep, and applies the drag between the liquid and what it can move. `viscosity` is in spacings
    /// squared a substep.
    pub fn begin(&mut self, blocks: &mut [Block], walls: &mut Walls, viscosity: f32) {
        let inertia_unit = walls.mass * walls.spacing * walls.spacing;
        self.bodies.clear();
        self.bodies.extend(walls.obstacles.iter().map(|obstacle| {
            obstacle
                .body
                .as_ref()
                .map_or(CoupledBody::default(), |body| CoupledBody {
                    centre: Vec3A::from(obstacle.before.to_world(body.centre)) / walls.spacing,
                    inverse_mass: body.inverse_mass * walls.mass,
                    inverse_inertia: Mat3A::from(body.inverse_inertia) * inertia_unit,
                    ..CoupledBody::default()
                })
        }));
        self.bodies.extend(walls.membranes.iter().map(|membrane| CoupledBody {
            centre: membrane.centre,
            inverse_mass: membrane.recoil.modes.inverse_mass * walls.mass,
            inverse_inertia: membrane.recoil.modes.inverse_inertia * inertia_unit,
            ..CoupledBody::default()
        }));
        self.contacts.clear();
        if walls.membranes.is_empty() && walls.obstacles.iter().all(|obstacle| obstacle.body.is_none()) {
            return;
        }
        for (index, block) in blocks.iter_mut().enumerate() {
            for (contact_index, contact) in block.contacts.iter().enumerate() {
                let Some(body) = walls.body_of(contact.wall).filter(|_| contact.gradient > 0.0) else {
                    continue;
                };
                let particle = &mut block.particles[contact.particle as usize];
                let coupled = &mut self.bodies[body];
                let mut drag_factor = contact.drag_factor(viscosity);
                if matches!(contact.wall, Wall::Membrane(..)) {
                    drag_factor = drag_factor.min(MAX_MEMBRANE_DRAG);
                }
                let slip = (contact.velocity + coupled.velocity_at(particle.position) - particle.velocity)
                    .reject_from_normalized(contact.normal);
                let inverse_mass_sum = 1.0 + coupled.inverse_mass_at(particle.position, slip.normalize_or_zero());
                let drag = slip * drag_factor / (1.0 + drag_factor * inverse_mass_sum);
                particle.velocity += drag;
                coupled.settled.accumulate(particle.position - coupled.centre, -drag);
                coupled.response_sum +=
                    contact.gradient * coupled.inverse_mass_at(particle.position, contact.normal).sqrt();
                walls.record_impulse(contact.wall, -drag, 0.0);
                self.contacts.push((index, contact_index, body));
            }
        }
        self.for_each_contact(blocks, |coupled, contact, particle| {
            // Half of the bound on the body's response is enough, since the iterations are under-relaxed.
            particle.diagonal += 0.5
                * contact.gradient
                * coupled.inverse_mass_at(particle.position, contact.normal).sqrt()
                * coupled.response_sum;
            particle.step_size.x = RELAXATION / particle.diagonal;
        });
    }

    fn for_each_contact(
        &mut self,
        blocks: &mut [Block],
        mut visit: impl FnMut(&mut CoupledBody, &BoundaryContact, &mut Particle),
    ) {
        for &(block, contact_index, body) in &self.contacts {
            let Block {
                contacts, particles, ..
            } = &mut blocks[block];
            let contact = &contacts[contact_index];
            visit(
                &mut self.bodies[body],
                contact,
                &mut particles[contact.particle as usize],
            );
        }
    }

    /// Moves the bodies by the lookahead pressures, and records the compression that this gives each particle.
    pub fn respond_to_pressure(&mut self, blocks: &mut [Block]) {
        for coupled in &mut self.bodies {
            coupled.from_pressure = Default::default();
        }
        self.for_each_contact(blocks, |coupled, contact, particle| {
            let impulse = -contact.normal * contact.gradient * particle.lookahead.x;
            coupled
                .from_pressure
                .accumulate(particle.position - coupled.centre, impulse);
            particle.body_compression = 0.0;
        });
        self.for_each_contact(blocks, |coupled, contact, particle| {
            particle.body_compression += contact.gradient * contact.normal.dot(coupled.velocity_at(particle.position));
        });
    }

    /// Applies the accumulated impulses, and records the pressure on the membranes.
    pub fn apply_reactions(&mut self, blocks: &[Block], walls: &mut Walls) {
        self.push_bodies(walls);
        for &(block, contact_index, _) in &self.contacts {
            let contact = &blocks[block].contacts[contact_index];
            let pressure = blocks[block].particles[contact.particle as usize].pressure.x;
            let impulse = -contact.normal * contact.gradient * pressure;
            walls.record_impulse(contact.wall, impulse, contact.gradient.min(1.0));
        }
    }

    /// Exchanges momentum for the particles that hit a free body or a membrane. `velocities` are in spacings a second.
    pub fn apply_impacts(&mut self, blocks: &[Block], walls: &mut Walls, velocities: &mut [Vec3A]) {
        for (block, impact) in blocks
            .iter()
            .flat_map(|block| block.impacts.iter().map(move |impact| (block, impact)))
        {
            let Some(body) = walls.body_of(impact.wall) else {
                continue;
            };
            let coupled = &mut self.bodies[body];
            let position = block.particles[impact.particle as usize].position;
            let closing_speed = (impact.closing_speed + coupled.velocity_at(position).dot(impact.normal)).max(0.0);
            let impulse = impact.normal * closing_speed / (1.0 + coupled.inverse_mass_at(position, impact.normal));
            velocities[block.first + impact.particle as usize] += impulse / walls.seconds;
            coupled.settled.accumulate(position - coupled.centre, -impulse);
            walls.record_impulse(impact.wall, -impulse, 0.0);
        }
        self.push_bodies(walls);
    }

    fn push_bodies(&mut self, walls: &mut Walls) {
        let unit = walls.mass * walls.spacing;
        let seconds = walls.seconds;
        for (index, coupled) in self.bodies.iter_mut().enumerate() {
            let settled = std::mem::take(&mut coupled.settled);
            let from_pressure = std::mem::take(&mut coupled.from_pressure);
            let impulse = (settled.linear + from_pressure.linear) * unit;
            let moment = (settled.angular + from_pressure.angular) * unit * walls.spacing;
            match index.checked_sub(walls.obstacles.len()) {
                None => walls.obstacles[index].apply_position_impulse(impulse.into(), moment.into(), seconds),
                Some(index) => walls.membranes[index].push(impulse / seconds, moment / seconds, seconds, walls.spacing),
            }
        }
    }
}

impl Walls<'_> {
    /// The index in `Coupling::bodies` of a wall that the liquid can move.
    fn body_of(&self, wall: Wall) -> Option<usize> {
        match wall {
            Wall::Driven => None,
            Wall::Free(index) => Some(index as usize),
            Wall::Membrane(index, _) => Some(self.obstacles.len() + index as usize),
        }
    }

    /// Notes where on a membrane an impulse acts, and the area in spacings squared that the particle wets.
    fn record_impulse(&mut self, wall: Wall, impulse: Vec3A, wet_area: f32) {
        if let Wall::Membrane(index, surface_point) = wall {
            let impulse = impulse * self.mass * self.spacing / self.seconds;
            let wet_area = wet_area * self.spacing * self.spacing * self.seconds;
            self.membranes[index as usize].add_impulse(surface_point, impulse, wet_area);
        }
    }
}
