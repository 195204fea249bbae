use std::{iter::Sum, ops::Add};

/// In joules. Potential energy is −m g·r, so its zero is at the origin: y = 0 under the usual gravity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Energy {
    pub kinetic: f64,
    pub potential: f64,
    /// What the total would be if nothing were lost: the total at the start, with whatever edits and shots have added.
    pub initial: f64,
}

impl Energy {
    pub fn new(kinetic: f64, potential: f64) -> Self {
        Self {
            kinetic,
            potential,
            initial: 0.0,
        }
    }

    pub fn total(&self) -> f64 {
        self.kinetic + self.potential
    }

    /// (E − E₀) / |E₀|. It is not a number where E₀ is zero.
    pub fn error(&self) -> f64 {
        if self.initial.abs() < 1e-12 {
            f64::NAN
        } else {
            (self.total() - self.initial) / self.initial.abs()
        }
    }

    pub fn metrics(&self) -> [(&'static str, f64); 4] {
        [
            ("kinetic_energy", self.kinetic),
            ("potential_energy", self.potential),
            ("total_energy", self.total()),
            ("energy_error", self.error()),
        ]
    }
}

impl Add for Energy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            kinetic: self.kinetic + other.kinetic,
            potential: self.potential + other.potential,
            initial: self.initial + other.initial,
        }
    }
}

impl Sum for Energy {
    fn sum<I: Iterator<Item = Self>>(energies: I) -> Self {
        energies.fold(Self::default(), Add::add)
    }
}
