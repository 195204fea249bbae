//! The joints' equations at one pose, solved together for their impulses.

use glam::{DMat3, DVec3};

use super::{Link, Velocity};

/// A row whose pivot is a smaller share of its diagonal repeats earlier ones, as a door's second hinge does.
const MIN_PIVOT: f64 = 1e-10;

/// One equation, with its gradient for each of two links.
#[derive(Clone, Copy)]
pub struct Row {
    pub links: [usize; 2],
    pub linear: [DVec3; 2],
    pub angular: [DVec3; 2],
    pub error: f64,
}

impl Row {
    /// How fast its error grows.
    pub fn rate(&self, velocities: &[Velocity]) -> f64 {
        let of_side = |side: usize| {
            let velocity = &velocities[self.links[side]];
            self.linear[side].dot(velocity.linear) + self.angular[side].dot(velocity.angular)
        };
        of_side(0) + of_side(1)
    }
}

/// J M⁻¹ Jᵀ, factorised as L D Lᵀ within its envelope, so that a chain costs in proportion to its length.
#[derive(Default)]
pub struct System {
    pub rows: Vec<Row>,
    /// The right-hand side before `solve`, and the impulses after.
    pub impulses: Vec<f64>,
    inverse_masses: Vec<(f64, DMat3)>,
    /// L, square and by rows.
    lower: Vec<f64>,
    /// The first column of each row that is not zero.
    starts: Vec<usize>,
    /// D, with 0 for a redundant row.
    pivots: Vec<f64>,
}

impl System {
    pub fn factorise(&mut self, links: &[Link]) {
        let count = self.rows.len();
        self.inverse_masses.clear();
        self.inverse_masses
            .extend(links.iter().map(|link| (link.inverse_mass, link.inverse_inertia())));
        self.lower.resize(count * count, 0.0);
        self.starts.clear();
        self.pivots.clear();
        for i in 0..count {
            let row = self.rows[i];
            let is_coupled = |other: &Row| {
                let mut free = row.links.iter().filter(|&&link| links[link].is_free());
                free.any(|link| other.links.contains(link))
            };
            let start = self.rows[..i].iter().position(is_coupled).unwrap_or(i);
            let diagonal = self.coupling(&row, &row);
            let mut pivot = diagonal;
            for j in start..i {
                let earlier: f64 = (start.max(self.starts[j])..j)
                    .map(|k| self.lower[i * count + k] * self.lower[j * count + k] * self.pivots[k])
                    .sum();
                let entry = divide(self.coupling(&row, &self.rows[j]) - earlier, self.pivots[j]);
                self.lower[i * count + j] = entry;
                pivot -= entry * entry * self.pivots[j];
            }
            self.starts.push(start);
            self.pivots.push(if pivot > MIN_PIVOT * diagonal { pivot } else { 0.0 });
        }
    }

    /// The rate that a unit impulse along one row gives another.
    pub fn coupling(&self, first: &Row, second: &Row) -> f64 {
        let mut sum = 0.0;
        for a in 0..2 {
            for b in (0..2).filter(|&b| first.links[a] == second.links[b]) {
                let (linear, angular) = &self.inverse_masses[first.links[a]];
                sum += linear * first.linear[a].dot(second.linear[b]);
                sum += first.angular[a].dot(*angular * second.angular[b]);
            }
        }
        sum
    }

    pub fn is_redundant(&self, row: usize) -> bool {
        self.pivots[row] == 0.0
    }

    /// Finds the impulses that change the rows' rates by what `impulses` holds, and applies them.
    pub fn solve(&mut self, velocities: &mut [Velocity]) {
        let count = self.rows.len();
        for i in 0..count {
            for j in self.starts[i]..i {
                self.impulses[i] -= self.lower[i * count + j] * self.impulses[j];
            }
        }
        for (impulse, &pivot) in self.impulses.iter_mut().zip(&self.pivots) {
            *impulse = divide(*impulse, pivot);
        }
        for i in (0..count).rev() {
            for j in self.starts[i]..i {
                self.impulses[j] -= self.lower[i * count + j] * self.impulses[i];
            }
            self.apply(&self.rows[i], self.impulses[i], velocities);
        }
    }

    pub fn apply(&self, row: &Row, impulse: f64, velocities: &mut [Velocity]) {
        for side in 0..2 {
            let (linear, angular) = &self.inverse_masses[row.links[side]];
            let velocity = &mut velocities[row.links[side]];
            velocity.linear += row.linear[side] * (linear * impulse);
            velocity.angular += *angular * row.angular[side] * impulse;
        }
    }

    /// Takes from the velocities all that would part the joints.
    pub fn project(&mut self, velocities: &mut [Velocity]) {
        self.impulses.clear();
        self.impulses.extend(self.rows.iter().map(|row| -row.rate(velocities)));
        self.solve(velocities);
    }
}

fn divide(value: f64, pivot: f64) -> f64 {
    if pivot == 0.0 { 0.0 } else { value / pivot }
}
