//! What the liquid does to the things that it can push.
//!
//! Free bodies answer the pressure within each sweep. One that only felt it afterward would be flung, if it were lighter
//! than the liquid that it moves.

use glam::{Mat3A, Vec3A};

use super::{
    block::Block,
    pressure::RELAXATION,
    walls::{BoundaryContact, Wall, Walls},
};

/// The most of its slip that a particle loses to a membrane in a substep. More would shake the membrane.
const MAX_MEMBRANE_DRAG: f32 = 0.05;

/// A free body, in spacings, substeps and particle masses.
#[derive(Clone, Copy, Default)]
struct CoupledBody {
    centre: Vec3A,
    inverse_mass: f32,
    inverse_inertia: Mat3A,
    /// Pushes and their moments: those that are settled, and the pressure's in this sweep.
    settled: [Vec3A; 2],
    from_pressure: [Vec3A; 2],
    /// How much all that touch it can move it, which each must allow for.
    response_sum: f32,
}

impl CoupledBody {
    fn inverse_mass_at(&self, position: Vec3A, direction: Vec3A) -> f32 {
        let lever = (position - self.centre).cross(direction);
        self.inverse_mass + lever.dot(self.inverse_inertia * lever)
    }

    fn with_impulse(&self, [impulses, moments]: [Vec3A; 2], position: Vec3A, impulse: Vec3A) -> [Vec3A; 2] {
        [impulses + impulse, moments + (position - self.centre).cross(impulse)]
    }

    /// How far the pushes so far move it at `place`.
    fn velocity_at(&self, position: Vec3A) -> Vec3A {
        (self.settled[0] + self.from_pressure[0]) * self.inverse_mass
            + (self.inverse_inertia * (self.settled[1] + self.from_pressure[1])).cross(position - self.centre)
    }
}

#[derive(Default)]
pub struct Coupling {
    /// One for each obstacle.
    bodies: Vec<CoupledBody>,
    /// The block and the place in it of each touch on a free body.
    contacts: Vec<(usize, usize)>,
}

impl Coupling {
    /// Lets the liquid drag what it can move. `viscosity` is in spacings squared a substep.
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
                let (particle, drag_factor) = (
                    &mut block.particles[contact.particle as usize],
                    contact.drag_factor(viscosity),
                );
                match contact.wall {
                    Wall::Driven => {}
                    Wall::Free(body) => {
                        let coupled = &mut self.bodies[body as usize];
                        let slip = (contact.velocity + coupled.velocity_at(particle.position) - particle.velocity)
                            .reject_from_normalized(contact.normal);
                        let drag = slip * drag_factor
                            / (1.0
                                + drag_factor
                                    * (1.0 + coupled.inverse_mass_at(particle.position, slip.normalize_or_zero())));
                        particle.velocity += drag;
                        coupled.settled = coupled.with_impulse(coupled.settled, particle.position, -drag);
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
            // Half of the bound on the body's share is enough, since the sweeps are under-relaxed.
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
        mut visit: impl FnMut(&mut CoupledBody, &BoundaryContact, &mut super::block::Particle),
    ) {
        for &(block, contact_index) in &self.contacts {
            let Block {
                contacts, particles, ..
            } = &mut blocks[block];
            if let contact @ &BoundaryContact {
                wall: Wall::Free(body),
                particle,
                ..
            } = &contacts[contact_index]
            {
                visit(
                    &mut self.bodies[body as usize],
                    contact,
                    &mut particles[particle as usize],
                );
            }
        }
    }

    /// Moves the free bodies by the trial pressures, and tells each particle what that does to its density.
    pub fn respond_to_pressure(&mut self, blocks: &mut [Block]) {
        self.bodies
            .iter_mut()
            .for_each(|coupled| coupled.from_pressure = Default::default());
        self.for_each_contact(blocks, |coupled, contact, particle| {
            coupled.from_pressure = coupled.with_impulse(
                coupled.from_pressure,
                particle.position,
                -contact.normal * contact.gradient * particle.lookahead.x,
            );
            particle.body_compression = 0.0;
        });
        self.for_each_contact(blocks, |coupled, contact, particle| {
            particle.body_compression += contact.gradient * contact.normal.dot(coupled.velocity_at(particle.position));
        });
    }

    /// Hands the pushes so far to the bodies, and the pressure to the membranes.
    pub fn apply_reactions(&mut self, blocks: &[Block], walls: &mut Walls) {
        self.push_bodies(walls);
        let (unit, area) = (walls.impulse_unit(), walls.spacing * walls.spacing * walls.seconds);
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

    /// Shares out the particles' blows. `velocities` are in spacings a second.
    pub fn apply_impacts(&mut self, blocks: &[Block], walls: &mut Walls, velocities: &mut [Vec3A]) {
        for (block, impact) in blocks
            .iter()
            .flat_map(|block| block.impacts.iter().map(move |impact| (block, impact)))
        {
            match impact.wall {
                Wall::Driven => {}
                Wall::Free(body) => {
                    let (coupled, position) = (
                        &mut self.bodies[body as usize],
                        block.particles[impact.particle as usize].position,
                    );
                    let closing_speed =
                        (impact.closing_speed + coupled.velocity_at(position).dot(impact.normal)).max(0.0);
                    let impulse =
                        impact.normal * closing_speed / (1.0 + coupled.inverse_mass_at(position, impact.normal));
                    velocities[block.first + impact.particle as usize] += impulse / walls.seconds;
                    coupled.settled = coupled.with_impulse(coupled.settled, position, -impulse);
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
            let ([impulse, moment], from_pressure) = (
                std::mem::take(&mut coupled.settled),
                std::mem::take(&mut coupled.from_pressure),
            );
            let (impulse, moment) = (
                (impulse + from_pressure[0]) * unit,
                (moment + from_pressure[1]) * unit * walls.spacing,
            );
            obstacle.apply_position_impulse(impulse.into(), moment.into(), walls.seconds);
        }
    }
}

impl Walls<'_> {
    /// In N·s: what changes a particle's motion by a spacing a substep.
    fn impulse_unit(&self) -> f32 {
        self.mass * self.spacing / self.seconds
    }
}
