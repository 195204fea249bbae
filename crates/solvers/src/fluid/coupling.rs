//! Two-way coupling of the liquid with free bodies and membranes.
//!
//! Free bodies respond to the pressure within each iteration. One that felt it only afterward would be flung, if it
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

/// A free body, in spacings, substeps and particle masses.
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
    /// One for each obstacle.
    bodies: Vec<CoupledBody>,
    /// For each contact with a free body: the index of its block, and its index in that block's contacts.
    contacts: Vec<(usize, usize)>,
}

impl Coupling {
    /// Starts a substep, and applies the drag between the liquid and what it can move. `viscosity` is in spacings
    /// squared a substep.
    pub fn begin(&mut self, blocks: &mut [Block], walls: &mut Walls, viscosity: f32) {
        self.bodies.clear();
        self.bodies.extend(walls.obstacles.iter().map(|obstacle| {
            obstacle
                .body
                .as_ref()
                .map_or(CoupledBody::default(), |body| CoupledBody {
                    centre: Vec3A::from(obstacle.before.to_world(body.centre)) / walls.spacing,
                    inverse_mass: body.inverse_mass * walls.mass,
                    inverse_inertia: Mat3A::from(body.inverse_inertia) * walls.mass * walls.spacing * walls.spacing,
                    ..CoupledBody::default()
                })
        }));
        self.contacts.clear();
        if walls.membranes.is_empty() && walls.obstacles.iter().all(|obstacle| obstacle.body.is_none()) {
            return;
        }
        for (index, block) in blocks.iter_mut().enumerate() {
            for (contact_index, contact) in block.contacts.iter().enumerate() {
                let particle = &mut block.particles[contact.particle as usize];
                let drag_factor = contact.drag_factor(viscosity);
                match contact.wall {
                    Wall::Driven => {}
                    Wall::Free(body) => {
                        let coupled = &mut self.bodies[body as usize];
                        let slip = (contact.velocity + coupled.velocity_at(particle.position) - particle.velocity)
                            .reject_from_normalized(contact.normal);
                        let inverse_mass_sum =
                            1.0 + coupled.inverse_mass_at(particle.position, slip.normalize_or_zero());
                        let drag = slip * drag_factor / (1.0 + drag_factor * inverse_mass_sum);
                        particle.velocity += drag;
                        coupled.settled.accumulate(particle.position - coupled.centre, -drag);
                        coupled.response_sum +=
                            contact.gradient * coupled.inverse_mass_at(particle.position, contact.normal).sqrt();
                        self.contacts.push((index, contact_index));
                    }
                    Wall::Membrane(membrane, surface_point) => {
                        let drag = (contact.velocity - particle.velocity).reject_from_normalized(contact.normal)
                            * drag_factor.min(MAX_MEMBRANE_DRAG);
                        particle.velocity += drag;
                        let impulse = -drag * walls.impulse_unit();
                        walls.membranes[membrane as usize].add_impulse(surface_point, impulse, 0.0);
                    }
                }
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
        for &(block, contact_index) in &self.contacts {
            let Block {
                contacts, particles, ..
            } = &mut blocks[block];
            let contact = &contacts[contact_index];
            if let Wall::Free(body) = contact.wall {
                visit(
                    &mut self.bodies[body as usize],
                    contact,
                    &mut particles[contact.particle as usize],
                );
            }
        }
    }

    /// Moves the free bodies by the lookahead pressures, and records the compression that this gives each particle.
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

    /// Applies the accumulated impulses to the free bodies, and the pressure to the membranes.
    pub fn apply_reactions(&mut self, blocks: &[Block], walls: &mut Walls) {
        self.push_bodies(walls);
        let unit = walls.impulse_unit();
        let area = walls.spacing * walls.spacing * walls.seconds;
        if walls.membranes.is_empty() {
            return;
        }
        for block in blocks {
            for contact in &block.contacts {
                if let Wall::Membrane(membrane, surface_point) = contact.wall {
                    let impulse =
                        -contact.normal * contact.gradient * block.particles[contact.particle as usize].pressure.x;
                    walls.membranes[membrane as usize].add_impulse(
                        surface_point,
                        impulse * unit,
                        area * contact.gradient.min(1.0),
                    );
                }
            }
        }
    }

    /// Exchanges momentum for the particles that hit a free body or a membrane. `velocities` are in spacings a second.
    pub fn apply_impacts(&mut self, blocks: &[Block], walls: &mut Walls, velocities: &mut [Vec3A]) {
        for (block, impact) in blocks
            .iter()
            .flat_map(|block| block.impacts.iter().map(move |impact| (block, impact)))
        {
            match impact.wall {
                Wall::Driven => {}
                Wall::Free(body) => {
                    let coupled = &mut self.bodies[body as usize];
                    let position = block.particles[impact.particle as usize].position;
                    let closing_speed =
                        (impact.closing_speed + coupled.velocity_at(position).dot(impact.normal)).max(0.0);
                    let impulse =
                        impact.normal * closing_speed / (1.0 + coupled.inverse_mass_at(position, impact.normal));
                    velocities[block.first + impact.particle as usize] += impulse / walls.seconds;
                    coupled.settled.accumulate(position - coupled.centre, -impulse);
                }
                Wall::Membrane(membrane, surface_point) => {
                    let impulse = -impact.normal * impact.closing_speed * walls.impulse_unit();
                    walls.membranes[membrane as usize].add_impulse(surface_point, impulse, 0.0);
                }
            }
        }
        self.push_bodies(walls);
    }

    fn push_bodies(&mut self, walls: &mut Walls) {
        let unit = walls.mass * walls.spacing;
        for (coupled, obstacle) in self.bodies.iter_mut().zip(walls.obstacles.iter_mut()) {
            let settled = std::mem::take(&mut coupled.settled);
            let from_pressure = std::mem::take(&mut coupled.from_pressure);
            let impulse = (settled.linear + from_pressure.linear) * unit;
            let moment = (settled.angular + from_pressure.angular) * unit * walls.spacing;
            obstacle.apply_position_impulse(impulse.into(), moment.into(), walls.seconds);
        }
    }
}

impl Walls<'_> {
    /// The impulse in N·s that changes a particle's velocity by one spacing a substep.
    fn impulse_unit(&self) -> f32 {
        self.mass * self.spacing / self.seconds
    }
}
