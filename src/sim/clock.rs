/// Counts ticks in integers and works out time from the count, so that no error piles up.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub tick: u64,
    rate: f64,
    /// The tick and the time at which the rate last changed.
    origin: (u64, f64),
}

impl Clock {
    pub fn new(rate: u32) -> Self {
        Self {
            tick: 0,
            rate: rate.into(),
            origin: (0, 0.0),
        }
    }

    pub fn set_rate(&mut self, rate: u32) {
        if f64::from(rate) != self.rate {
            (self.origin, self.rate) = ((self.tick, self.time()), rate.into());
        }
    }

    pub fn time(&self) -> f64 {
        self.origin.1 + (self.tick - self.origin.0) as f64 / self.rate
    }

    /// The length of a tick in seconds.
    pub fn step(&self) -> f64 {
        self.rate.recip()
    }

    pub fn nearest_tick(&self, time: f64) -> u64 {
        self.origin
            .0
            .saturating_add_signed(((time - self.origin.1) * self.rate).round() as i64)
    }
}
