//! Two-way coupling of the liquid with free bodies and membranes.
//!
//! Both respond to the pressure within each iteration. One that felt it only afterward would be flung, if it
//! were lighter than the liquid that it displaces. This is strong coupling in the sense of Gissler, Peer, Band, Bender
//! and Teschner (2019), "Interlinked SPH Pressure Solvers for Strong Fluid-Rigid Coupling", though the bodies here are
//! not sampled with particles.
//!
//! No particle fits between a body and a wall that it lies against, but a real liquid *seeps* in. So the area that is
//! missing from the body's wet surface on that side gets the pressure of the particles round its rim. Without that, ice
//! that had touched the bottom would stay there.

use glam::{Mat3, Vec3, Vec3A};
use rayon::prelude::*;

use super::{
    Particle,
    block::Block,
    constants::StepConstants,
    walls::{Wall, Walls},
};

/// The largest fraction of its slip that a particle loses to a membrane in a substep. More would shake the membrane.
pub const MAX_MEMBRANE_DRAG: f32 = 0.05;
/// The rate at which the liquid next to a body takes on its motion, in √(g / spacing). It stands for the eddies that a
/// body sheds, which are finer than a particle, and lets what floats come to rest. A sheet that hangs from pins has no
/// rigid motion, and slides through the liquid without it.
pub const BODY_DRAG: f32 = 0.06;

/// An impulse on a free body, and its moment about the centre of mass.
#[derive(Clone, Copy, Default)]
struct Impulse {
    linear: Vec3,
    angular: Vec3,
}

impl Impulse {
    /// An impulse that acts at `lever` from the centre of mass.
    fn at(lever: Vec3, impulse: Vec3) -> Self {
        Self {
            linear: impulse,
            angular: lever.cross(impulse),
        }
    }

    fn add(&mut self, other: Self) {
        self.linear += other.linear;
        self.angular += other.angular;
    }
}

/// A free body or a membrane's recoil, in spacings, substeps and particle masses.
#[derive(Clone, Copy, Default)]
struct CoupledBody {
    centre: Vec3,
    inverse_mass: f32,
    inverse_inertia: Mat3,
    /// From drag, adhesion and impacts, which do not change with the pressure iterations.
    settled: Impulse,
    /// From the pressure of the current iteration.
    from_pressure: Impulse,
    /// The change of its velocity and of its spin that both give.
    response: [Vec3; 2],
    load: Load,
}

/// Sums over a body's contacts. The first two bound how strongly the body couples them.
#[derive(Clone, Copy, Default)]
struct Load {
    /// Σ gradient · √(inverse mass), for the pressure.
    pressure: f32,
    /// Σ drag · inverse mass.
    drag: f32,
    /// Σ normal · gradient. It is zero for a body that is wet all round.
    wet_area: Vec3,
    /// The sum of the links' `rim`.
    rim: Vec3,
}

impl Load {
    fn add(&mut self, other: Self) {
        self.pressure += other.pressure;
        self.drag += other.drag;
        self.wet_area += other.wet_area;
        self.rim += other.rim;
    }

    /// The area of the gap that a link with this `rim` stands for, along the wall's normal.
    fn gap_area(&self, rim: Vec3) -> Vec3 {
        let (normal, weight) = rim.normalize_and_length();
        let area = self.wet_area.dot(normal).max(0.0);
        // A gap's rim is at least this long, even if a wall takes half of it. Where less is found, there is no gap.
        let least_rim = 2.0 * area.sqrt();
        normal * area * weight / self.rim.dot(normal).max(least_rim).max(weight).max(f32::MIN_POSITIVE)
    }
}

impl CoupledBody {
    fn inverse_mass_at(&self, lever: Vec3, direction: Vec3) -> f32 {
        let moment = lever.cross(direction);
        self.inverse_mass + moment.dot(self.inverse_inertia * moment)
    }

    fn respond(&mut self) {
        let mut impulse = self.settled;
        impulse.add(self.from_pressure);
        self.response = [
            impulse.linear * self.inverse_mass,
            self.inverse_inertia * impulse.angular,
        ];
    }

    fn velocity_at(&self, lever: Vec3) -> Vec3 {
        self.response[0] + self.response[1].cross(lever)
    }
}

/// A contact with something that the liquid can move.
#[derive(Clone, Copy)]
struct Link {
    /// Its index in the block's contacts, and its particle's in the block.
    contact: u32,
    particle: u32,
    /// Its body's index in `Touched::shares`.
    share: u32,
    lever: Vec3,
    /// The normal times the gradient.
    push: Vec3,
    /// Its gradient, times the normals and gradients of the kinematic walls that its particle touches too.
    rim: Vec3,
    /// Of drag and adhesion, on the particle.
    impulse: Vec3,
}

/// A block's part of the sums for one body.
#[derive(Clone, Copy, Default)]
struct Share {
    body: usize,
    impulse: Impulse,
    load: Load,
}

/// What a block's particles touch and can move.
#[derive(Default)]
pub struct Touched {
    links: Vec<Link>,
    shares: Vec<Share>,
}

impl Block {
    fn push_of_kinematic_walls(&self, particle: u32) -> Vec3 {
        let first = self.contacts.partition_point(|contact| contact.particle < particle);
        let own = self.contacts[first..]
            .iter()
            .take_while(|contact| contact.particle == particle);
        let kinematic = own.filter(|contact| contact.wall.is_kinematic());
        kinematic.map(|contact| contact.normal * contact.gradient).sum()
    }

    /// Lists the links, and sums their loads.
    fn link(&mut self, bodies: &[CoupledBody], walls: &Walls, step: &StepConstants) {
        for (contact, index) in self.contacts.iter().zip(0..) {
            let Some(body) = walls.body_of(contact.wall).filter(|_| contact.gradient > 0.0) else {
                continue;
            };
            let particle = contact.particle as usize;
            let material = self.material(particle, step);
            let lever = self.positions.get(particle) - bodies[body].centre;
            let slip = (contact.velocity - self.velocities.get(particle)).reject_from_normalized(contact.normal);
            let (tangent, slip_speed) = slip.normalize_and_length();
            let mut drag = contact.viscous_drag(material) + contact.friction(slip_speed, material, step);
            if bodies[body].inverse_mass > 0.0 {
                drag += BODY_DRAG * step.gravity_scale.sqrt() * contact.gradient / material.inverse_mass;
            }
            drag /= 1.0 + drag * material.inverse_mass;
            if matches!(contact.wall, Wall::Membrane(..)) {
                drag = drag.min(MAX_MEMBRANE_DRAG / material.inverse_mass);
            }
            let rim = match contact.wall {
                Wall::Free(_) => self.push_of_kinematic_walls(contact.particle) * contact.gradient,
                _ => Vec3::ZERO,
            };
            let shares = &mut self.touched.shares;
            let share = shares.iter().rposition(|share| share.body == body).unwrap_or_else(|| {
                shares.push(Share {
                    body,
                    ..Share::default()
                });
                shares.len() - 1
            });
            shares[share].load.add(Load {
                pressure: contact.gradient * bodies[body].inverse_mass_at(lever, contact.normal).sqrt(),
                drag: drag * bodies[body].inverse_mass_at(lever, tangent),
                wet_area: contact.normal * contact.gradient,
                rim,
            });
            self.touched.links.push(Link {
                contact: index,
                particle: contact.particle,
                share: share as u32,
                lever,
                push: contact.normal * contact.gradient,
                rim,
                impulse: slip * drag,
            });
        }
    }

    /// Applies drag, adhesion and seepage. All of a body's links act at once, so each is scaled down by the whole load.
    fn drag_bodies(&mut self, bodies: &[CoupledBody], step: &StepConstants) {
        for link in &mut self.touched.links {
            let contact = &self.contacts[link.contact as usize];
            let particle = link.particle as usize;
            let share = &mut self.touched.shares[link.share as usize];
            let body = &bodies[share.body];
            let material = &step.materials[self.identities[particle].1 as usize];
            let inverse_mass = body.inverse_mass_at(link.lever, contact.normal);
            let response = contact.gradient * inverse_mass.sqrt() * body.load.pressure;
            // A body far lighter than the drops on it would be shaken by their pull.
            let pull = contact.adhesion(material) / (1.0 + response);
            link.impulse = link.impulse / (1.0 + body.load.drag) + pull;
            self.velocities.add(particle, link.impulse * material.inverse_mass);
            let seepage = body.load.gap_area(link.rim) * self.flow.pressures[particle].max(0.0);
            share.impulse.add(Impulse::at(link.lever, seepage - link.impulse));
            // Half of the bound on the body's response is enough, since the iterations are under-relaxed.
            self.flow.stiffen(particle, 0.5 * response);
        }
    }

    /// Sums the impulses of the lookahead pressures on each body.
    pub fn sum_pressure_on_bodies(&mut self) {
        for share in &mut self.touched.shares {
            share.impulse = Impulse::default();
        }
        for link in &self.touched.links {
            let impulse = -link.push * self.flow.lookaheads[link.particle as usize];
            self.touched.shares[link.share as usize]
                .impulse
                .add(Impulse::at(link.lever, impulse));
        }
    }

    /// Adds the compression that the bodies give as the pressure moves them.
    pub fn add_compression_by_bodies(&mut self, coupling: &Coupling) {
        for link in &self.touched.links {
            let body = &coupling.bodies[self.touched.shares[link.share as usize].body];
            self.flow.own_compressions[link.particle as usize] += link.push.dot(body.velocity_at(link.lever));
        }
    }
}

#[derive(Default)]
pub struct Coupling {
    /// One for each obstacle, and then one for each membrane.
    bodies: Vec<CoupledBody>,
}

fn shares(blocks: &[Block]) -> impl Iterator<Item = &Share> {
    blocks.iter().flat_map(|block| &block.touched.shares)
}

impl Coupling {
    /// Starts a substep, and applies the drag and adhesion between the liquid and what it can move.
    pub fn begin(&mut self, blocks: &mut [Block], walls: &Walls, step: &StepConstants) {
        let inertia_unit = walls.mass * walls.spacing * walls.spacing;
        self.bodies.clear();
        self.bodies.extend(walls.obstacles.iter().map(|obstacle| {
            obstacle
                .body
                .as_ref()
                .map_or(CoupledBody::default(), |body| CoupledBody {
                    centre: obstacle.before.to_world(body.centre) / walls.spacing,
                    inverse_mass: body.inverse_mass * walls.mass,
                    inverse_inertia: body.inverse_inertia * inertia_unit,
                    ..CoupledBody::default()
                })
        }));
        self.bodies.extend(walls.membranes.iter().map(|membrane| CoupledBody {
            centre: membrane.centre.into(),
            inverse_mass: membrane.recoil.modes.inverse_mass * walls.mass,
            inverse_inertia: Mat3::from(membrane.recoil.modes.inverse_inertia) * inertia_unit,
            ..CoupledBody::default()
        }));
        for block in blocks.iter_mut() {
            block.touched.links.clear();
            block.touched.shares.clear();
        }
        if walls.membranes.is_empty() && walls.obstacles.iter().all(|obstacle| obstacle.body.is_none()) {
            return;
        }
        blocks
            .par_iter_mut()
            .for_each(|block| block.link(&self.bodies, walls, step));
        for share in shares(blocks) {
            self.bodies[share.body].load.add(share.load);
        }
        blocks
            .par_iter_mut()
            .for_each(|block| block.drag_bodies(&self.bodies, step));
        for share in shares(blocks) {
            self.bodies[share.body].settled.add(share.impulse);
        }
    }

    /// Moves the bodies by the impulses that the blocks have summed.
    pub fn respond_to_pressure(&mut self, blocks: &[Block]) {
        for body in &mut self.bodies {
            body.from_pressure = Impulse::default();
        }
        for share in shares(blocks) {
            self.bodies[share.body].from_pressure.add(share.impulse);
        }
        self.bodies.iter_mut().for_each(CoupledBody::respond);
    }

    /// Applies the accumulated impulses, and records where on the membranes they act.
    pub fn apply_reactions(&mut self, blocks: &[Block], walls: &mut Walls) {
        self.push_bodies(walls);
        if walls.membranes.is_empty() {
            return;
        }
        for block in blocks {
            for link in &block.touched.links {
                let contact = &block.contacts[link.contact as usize];
                let impulse = link.impulse + link.push * block.flow.pressures[link.particle as usize];
                walls.record_impulse(contact.wall, -impulse, contact.gradient.min(1.0));
            }
        }
    }

    /// Exchanges momentum for the particles that hit a free body or a membrane.
    pub fn apply_impacts(&mut self, blocks: &[Block], walls: &mut Walls, particles: &mut [Particle]) {
        for block in blocks {
            for impact in &block.impacts {
                let Some(body) = walls.body_of(impact.wall) else {
                    continue;
                };
                let body = &mut self.bodies[body];
                let particle = impact.particle as usize;
                let inverse_mass = block.inverse_masses[particle];
                let lever = block.positions.get(particle) - body.centre;
                let closing_speed = (impact.closing_speed + body.velocity_at(lever).dot(impact.normal)).max(0.0);
                let impulse =
                    impact.normal * closing_speed / (inverse_mass + body.inverse_mass_at(lever, impact.normal));
                particles[block.first + particle].velocity += Vec3A::from(impulse) * inverse_mass / walls.seconds;
                body.settled.add(Impulse::at(lever, -impulse));
                body.respond();
                walls.record_impulse(impact.wall, -impulse, 0.0);
            }
        }
        self.push_bodies(walls);
    }

    fn push_bodies(&mut self, walls: &mut Walls) {
        let unit = walls.mass * walls.spacing;
        let seconds = walls.seconds;
        for (index, body) in self.bodies.iter_mut().enumerate() {
            let mut total = std::mem::take(&mut body.settled);
            total.add(std::mem::take(&mut body.from_pressure));
            body.respond();
            let impulse = total.linear * unit;
            let moment = total.angular * unit * walls.spacing;
            match index.checked_sub(walls.obstacles.len()) {
                None => walls.obstacles[index].apply_position_impulse(impulse, moment, seconds),
                Some(index) => {
                    let [impulse, moment] = [impulse, moment].map(|value| Vec3A::from(value) / seconds);
                    walls.membranes[index].push(impulse, moment, seconds, walls.spacing);
                }
            }
        }
    }
}

impl Walls<'_> {
    /// The index in `Coupling::bodies` of a wall that the liquid can move.
    fn body_of(&self, wall: Wall) -> Option<usize> {
        match wall {
            Wall::Plane | Wall::Driven => None,
            Wall::Free(index) => Some(index as usize),
            Wall::Membrane(index, _) => Some(self.obstacles.len() + index as usize),
        }
    }

    /// Notes where on a membrane an impulse acts, and the area in spacings squared that the particle wets.
    fn record_impulse(&mut self, wall: Wall, impulse: Vec3, wet_area: f32) {
        if let Wall::Membrane(index, surface_point) = wall {
            let impulse = impulse * self.mass * self.spacing / self.seconds;
            let wet_area = wet_area * self.spacing * self.spacing * self.seconds;
            self.membranes[index as usize].add_impulse(surface_point, impulse.into(), wet_area);
        }
    }
}
