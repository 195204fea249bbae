use std::ops::{Add, Mul};

/// How far a quantity is from its setting. It returns to zero as a critically damped spring does, so the quantity
/// and its rate stay continuous however often the setting moves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Residual<T> {
    pub offset: T,
    pub rate: T,
}

/// After this many time constants a residual is below the rounding of an `f64`.
const SETTLED: f64 = 42.0;

impl<T: Copy + Default + Add<Output = T> + Mul<f64, Output = T>> Residual<T> {
    /// The residual `seconds` later, on a spring of angular frequency `omega`.
    pub fn after(self, seconds: f64, omega: f64) -> Self {
        if omega * seconds > SETTLED {
            return Self::default();
        }
        let decay = (-omega * seconds).exp();
        let push = (self.rate + self.offset * omega) * seconds;
        Self {
            offset: (self.offset + push) * decay,
            rate: (self.rate + push * -omega) * decay,
        }
    }

    pub fn shifted(self, by: T) -> Self {
        Self {
            offset: self.offset + by,
            ..self
        }
    }
}
