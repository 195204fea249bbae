use bevy::ecs::resource::Resource;

/// Counts ticks in integers and works out time from the count, so that no error piles up.
#[derive(Resource, Clone, Copy, Debug)]
pub struct Clock {
    pub tick: u64,
    rate: f64,
    /// The tick and the time at which the rate last changed.
    origin: (u64, f64),
}

impl Default for Clock {
    fn default() -> Self {
        Self::new(60.0)
    }
}

impl Clock {
    /// `rate` is in ticks a second.
    pub fn new(rate: f64) -> Self {
        Self {
            tick: 0,
            rate,
            origin: (0, 0.0),
        }
    }

    pub fn set_rate(&mut self, rate: f64) {
        if rate != self.rate {
            self.origin = (self.tick, self.time());
            self.rate = rate;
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
