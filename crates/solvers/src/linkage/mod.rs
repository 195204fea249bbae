//! A few jointed rigid bodies that touch nothing, moved without loss of energy or angular momentum.
//!
//! The method is RATTLE (Andersen 1983) for rigid bodies (Dullweber, Leimkuhler and McLachlan 1997, "Symplectic
//! splitting methods for rigid body molecular dynamics"). It is of second order and symplectic, so its error in energy
//! stays bounded. It knows only smooth motion, and declines a step in which a rope jerks or a hinge meets its limit.

mod joint;
mod link;
mod system;
#[cfg(test)]
mod tests;

use glam::DVec3;
pub use joint::{Joint, JointKind};
pub use link::{Link, Velocity};
use system::{Row, System};

/// The most that a link turns in a substep, and that the fastest vibration advances, in radians.
const MAX_TURN: f64 = 0.3;
const MAX_PHASE: f64 = 0.5;
/// The most substeps times joints that a step may take.
const MAX_WORK: f64 = 128.0;
/// A step that fails is tried again, with this many times the substeps.
const RETRY_SUBSTEPS: f64 = 4.0;
const MAX_ATTEMPTS: usize = 4;
/// A step fails if its energy changes by this share of the kinetic energy and the work of the forces over the size.
const MAX_ENERGY_ERROR: f64 = 2e-4;
const MAX_ITERATIONS: usize = 24;
/// As shares of the linkage's size: the error at which a joint counts as closed, and the most that it may start with.
const TOLERANCE: f64 = 1e-8;
const PLAY: f64 = 1e-2;

#[derive(Default)]
pub struct Linkage {
    pub links: Vec<Link>,
    pub joints: Vec<Joint>,
    /// The half-thickness of its thinnest link.
    pub size: f64,
    /// A bound on its fastest vibration in rad/s. With none, the next step works it out.
    pub frequency: Option<f64>,
    system: System,
    /// For each joint, its first row. Springs and slack ropes have none.
    first_rows: Vec<Option<usize>>,
    /// Each row's impulse since the substep began.
    reactions: Vec<f64>,
    velocities: Vec<Velocity>,
    start: Vec<Link>,
    trial: Vec<Link>,
    trial_rows: Vec<Row>,
}

impl Linkage {
    /// Takes in the links and joints as they are now. It must come before `step` and `response`.
    pub fn prepare(&mut self) {
        self.first_rows.clear();
        self.system.rows.clear();
        for joint in &self.joints {
            let first = self.system.rows.len();
            if !joint.is_slack(&self.links, PLAY * self.size) {
                joint.add_rows(&self.links, self.size, &mut self.system.rows);
            }
            self.first_rows.push((self.system.rows.len() > first).then_some(first));
        }
        self.system.factorise(&self.links);
    }

    /// The change in each link's velocity that an impulse and an angular impulse on one of them would make.
    pub fn response(&mut self, link: usize, impulse: DVec3, angular_impulse: DVec3) -> &[Velocity] {
        self.velocities.clear();
        self.velocities.resize(self.links.len(), Velocity::default());
        self.velocities[link] = Velocity {
            linear: impulse * self.links[link].inverse_mass,
            angular: self.links[link].inverse_inertia() * angular_impulse,
        };
        self.system.project(&mut self.velocities);
        &self.velocities
    }

    /// Moves the links on. If it returns false the motion was not smooth or too fast, and they hold nothing of use.
    #[must_use]
    pub fn step(&mut self, seconds: f64) -> bool {
        if !self.is_smooth() {
            return false;
        }
        self.start.clone_from(&self.links);
        for _ in 0..MAX_ATTEMPTS {
            let frequency = match self.advance(seconds) {
                Some(_) if self.frequency.is_some() => return true,
                Some(substeps) => {
                    let frequency = self.fastest_vibration(seconds / substeps);
                    self.frequency = Some(frequency);
                    if frequency * seconds <= MAX_PHASE * substeps {
                        return true;
                    }
                    frequency
                }
                // A light link that is whipped round outruns the estimate.
                None => RETRY_SUBSTEPS * self.frequency.unwrap_or(0.0).max(MAX_PHASE / seconds),
            };
            self.frequency = Some(frequency);
            self.links.clone_from(&self.start);
            self.prepare();
        }
        false
    }

    /// Its energy, with the steady forces' counted from the start of the step. There is none if anything else does work.
    fn energy(&self) -> Option<f64> {
        let mut energy = 0.0;
        for (link, start) in self.links.iter().zip(&self.start) {
            if link.torque != DVec3::ZERO || !link.is_free() && link.velocity != Velocity::default() {
                return None;
            }
            energy += link.kinetic_energy() - link.force.dot(link.position - start.position);
        }
        for joint in &self.joints {
            if let JointKind::Spring {
                length,
                stiffness,
                resistance,
            } = joint.kind
            {
                if resistance.abs() > f64::from(f32::EPSILON) * stiffness {
                    return None;
                }
                energy += stiffness * (joint.span(&self.links).length() - length).powi(2) / 2.0;
            }
        }
        Some(energy)
    }

    /// Whether the joints are closed, no hinge is at a limit, and no slack rope has come taut.
    fn is_smooth(&self) -> bool {
        let is_clear = |(joint, first_row): (&Joint, &Option<usize>)| match joint.kind {
            JointKind::Rope { .. } => first_row.is_some() || joint.is_slack(&self.links, 0.0),
            _ => !joint.is_at_limit(&self.links),
        };
        self.system.rows.iter().all(|row| row.error.abs() < PLAY * self.size)
            && self.joints.iter().zip(&self.first_rows).all(is_clear)
    }

    /// Returns the number of substeps taken.
    fn advance(&mut self, seconds: f64) -> Option<f64> {
        self.reactions.clear();
        self.reactions.resize(self.system.rows.len(), 0.0);
        self.project_velocities();
        let turning = self.links.iter().map(Link::turning_rate).fold(0.0, f64::max);
        let rate = (turning / MAX_TURN).max(self.frequency.unwrap_or(0.0) / MAX_PHASE);
        let substeps = (rate * seconds).ceil().max(1.0);
        if substeps * self.joints.len().max(1) as f64 > MAX_WORK {
            return None;
        }
        let before = self.energy();
        let scale: f64 = (self.links.iter())
            .map(|link| link.kinetic_energy() + link.force.length() * self.size)
            .sum();
        let closing_work: f64 = self.links.iter().map(|link| link.force.length()).sum::<f64>()
            * self.system.rows.iter().map(|row| row.error.abs()).sum::<f64>();
        for index in 0..substeps as u32 {
            if index > 0 {
                self.reactions.fill(0.0);
            }
            self.substep(seconds / substeps).then_some(())?;
        }
        let error = before
            .zip(self.energy())
            .map_or(0.0, |(before, after)| (after - before).abs());
        (error <= MAX_ENERGY_ERROR * scale + closing_work).then_some(substeps)
    }

    fn substep(&mut self, seconds: f64) -> bool {
        self.accelerate(seconds / 2.0);
        if !self.drift(seconds) {
            return false;
        }
        std::mem::swap(&mut self.system.rows, &mut self.trial_rows);
        self.system.factorise(&self.links);
        self.accelerate(seconds / 2.0);
        self.project_velocities();
        self.is_smooth() && !self.has_pushing_rope()
    }

    fn has_pushing_rope(&self) -> bool {
        self.joints.iter().zip(&self.first_rows).any(|(joint, first_row)| {
            matches!(joint.kind, JointKind::Rope { .. }) && first_row.is_some_and(|row| self.reactions[row] > 0.0)
        })
    }

    fn load_velocities(&mut self) {
        self.velocities.clear();
        self.velocities.extend(self.links.iter().map(|link| link.velocity));
    }

    fn store_velocities(&mut self) {
        for (link, velocity) in self.links.iter_mut().zip(&self.velocities) {
            link.velocity = *velocity;
        }
    }

    fn add_reactions(&mut self) {
        for (reaction, impulse) in self.reactions.iter_mut().zip(&self.system.impulses) {
            *reaction += impulse;
        }
    }

    fn project_velocities(&mut self) {
        self.load_velocities();
        self.system.project(&mut self.velocities);
        self.store_velocities();
        self.add_reactions();
    }

    /// Lets the forces and springs act.
    fn accelerate(&mut self, seconds: f64) {
        self.load_velocities();
        for joint in &self.joints {
            if let JointKind::Spring {
                length,
                stiffness,
                resistance,
            } = joint.kind
            {
                let row = joint.row_along(joint.span(&self.links).normalize_or_zero(), length, &self.links);
                let tension = stiffness * row.error + resistance * row.rate(&self.velocities);
                self.system.apply(&row, -tension * seconds, &mut self.velocities);
            }
        }
        self.store_velocities();
        for link in &mut self.links {
            link.accelerate(seconds);
        }
    }

    /// Finds, by Newton's method with the Jacobian of the start, the impulses after which a drift ends with the joints
    /// closed. It leaves the equations at the new pose in `trial_rows`.
    fn drift(&mut self, seconds: f64) -> bool {
        self.load_velocities();
        for _ in 0..MAX_ITERATIONS {
            self.trial.clone_from(&self.links);
            for (link, velocity) in self.trial.iter_mut().zip(&self.velocities) {
                link.velocity = *velocity;
                link.drift(seconds);
            }
            self.trial_rows.clear();
            for (joint, first_row) in self.joints.iter().zip(&self.first_rows) {
                if first_row.is_some() {
                    joint.add_rows(&self.trial, self.size, &mut self.trial_rows);
                }
            }
            let is_closed = |(index, row): (usize, &Row)| {
                self.system.is_redundant(index) || row.error.abs() < TOLERANCE * self.size
            };
            if self.trial_rows.iter().enumerate().all(is_closed) {
                std::mem::swap(&mut self.links, &mut self.trial);
                return true;
            }
            self.system.impulses.clear();
            self.system
                .impulses
                .extend(self.trial_rows.iter().map(|row| -row.error / seconds));
            self.system.solve(&mut self.velocities);
            self.add_reactions();
        }
        false
    }

    /// A loaded joint resists turning, as a taut string does (Tournier et al. 2015, "Stable constrained dynamics").
    /// Each stiffness times its mobility adds to a trace, which bounds the square of every frequency.
    fn fastest_vibration(&mut self, substep: f64) -> f64 {
        let mut trace = 0.0;
        let mut damping_rate = 0.0;
        for index in 0..self.joints.len() {
            let joint = self.joints[index];
            let span = joint.span(&self.links);
            let along = joint.row_along(span.normalize_or(DVec3::Y), 0.0, &self.links);
            let force = match (joint.kind, self.first_rows[index]) {
                (
                    JointKind::Spring {
                        length,
                        stiffness,
                        resistance,
                    },
                    _,
                ) => {
                    let mobility = self.system.coupling(&along, &along);
                    trace += stiffness * mobility;
                    damping_rate += resistance * mobility;
                    stiffness * (span.length() - length).abs()
                }
                (_, None) => continue,
                (JointKind::Rope { .. }, Some(row)) => self.reactions[row].abs() / substep,
                (_, Some(row)) => DVec3::from_slice(&self.reactions[row..]).length() / substep,
            };
            let has_length = matches!(joint.kind, JointKind::Rope { .. } | JointKind::Spring { .. });
            for (link, arm) in joint.links.into_iter().zip(joint.arms(&self.links)) {
                if has_length {
                    trace += force / span.length().max(self.size) * self.links[link].inverse_mass;
                }
                let (first, second) = arm.normalize_or(DVec3::Y).any_orthonormal_pair();
                for axis in [first, second] {
                    let mobility = self.response(link, DVec3::ZERO, axis)[link].angular.dot(axis);
                    trace += force * arm.length() * mobility.max(0.0);
                }
            }
        }
        trace.sqrt() + damping_rate
    }
}
