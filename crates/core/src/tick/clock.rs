use bevy::ecs::resource::Resource;

/// Counts ticks in integers and works out time from the count, so that no error piles up.
#[derive(Resource, Clone, Copy, Debug)]
pub struct Clock {
    pub tick: u64,
    rate: f64,
    /// The tick and the time at which the rate last changed.
    origin: (u64, f64),
    /// How many equal parts the running tick has, and how many of those are still to come after this one.
    parts: u32,
    parts_left: u32,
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
            parts: 1,
            parts_left: 0,
        }
    }

    pub fn set_rate(&mut self, rate: f64) {
        if rate != self.rate {
            self.origin = (self.tick, self.time());
            self.rate = rate;
        }
    }

    pub fn time(&self) -> f64 {
        let ticks = (self.tick - self.origin.0) as f64 - f64::from(self.parts_left) / f64::from(self.parts);
        self.origin.1 + ticks / self.rate
    }

    /// The length in seconds of a tick, or of the part of it that is running.
    pub fn step(&self) -> f64 {
        (self.rate * f64::from(self.parts)).recip()
    }

    /// Whether the tick began with the part that is running.
    pub fn is_first_part(&self) -> bool {
        self.parts_left + 1 == self.parts
    }

    pub(super) fn begin_part(&mut self, part: u32, parts: u32) {
        self.parts = parts;
        self.parts_left = parts - 1 - part;
    }

    pub fn nearest_tick(&self, time: f64) -> u64 {
        self.origin
            .0
            .saturating_add_signed(((time - self.origin.1) * self.rate).round() as i64)
    }
}
