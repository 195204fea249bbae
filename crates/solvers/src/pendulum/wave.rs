use std::f64::consts::TAU;

use glam::{DQuat, DVec3};

use super::{Swing, residual::Residual};

/// How quickly lengths, pivots and the amplitude follow a retuning, in rad/s: 99% of the way in 0.8 s.
const REFIT_RATE: f64 = 8.0;
/// How quickly a phase error decays, per period. The largest error, half a cycle, changes the frequency by 28%.
const REPHASE_RATE: f64 = 1.5;

#[derive(Clone, Debug, PartialEq)]
pub struct Pendulum {
    pub pivot: DVec3,
    /// The direction of release, in radians from +z toward +x.
    pub heading: f64,
    pub length: f64,
    /// Swings a second.
    pub frequency: f64,
    /// The phase at time 0, in cycles.
    pub phase: f64,
    /// The whole number of swings in one loop, for a pendulum that keeps step with the loop.
    pub swings_per_loop: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Apparatus {
    pub pendulums: Vec<Pendulum>,
    /// In radians.
    pub amplitude: f64,
    pub exact: bool,
    /// The unit vector along which a pendulum hangs.
    pub down: DVec3,
    pub loop_seconds: Option<f64>,
}

impl Apparatus {
    fn tilt(&self) -> DQuat {
        DQuat::from_rotation_arc(DVec3::NEG_Y, self.down)
    }
}

/// A pendulum at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Bob {
    pub pivot: DVec3,
    pub position: DVec3,
    pub velocity: DVec3,
    /// The unit axis of the swing. The angle grows by the right-hand rule.
    pub axis: DVec3,
    pub angle: f64,
}

/// What one pendulum carries over from before the latest retuning.
#[derive(Clone, Debug, Default)]
struct Carried {
    cycles: f64,
    phase: Residual<f64>,
    length: Residual<f64>,
    heading: Residual<f64>,
    pivot: Residual<DVec3>,
}

impl Carried {
    #[inline]
    fn after(&self, seconds: f64, frequency: f64) -> Self {
        Self {
            cycles: self.cycles + seconds * frequency,
            phase: self.phase.after(seconds, REPHASE_RATE * frequency.max(0.1)),
            length: self.length.after(seconds, REFIT_RATE),
            heading: self.heading.after(seconds, REFIT_RATE),
            pivot: self.pivot.after(seconds, REFIT_RATE),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Wave {
    apparatus: Apparatus,
    /// The time of the latest retuning. The fields below hold at that time.
    since: f64,
    loop_progress: f64,
    carried: Vec<Carried>,
    amplitude: Residual<f64>,
    exactness: Residual<f64>,
    tilt: Residual<DVec3>,
}

impl Wave {
    /// The wave released at time 0.
    pub fn new(apparatus: Apparatus) -> Self {
        Self {
            carried: vec![Carried::default(); apparatus.pendulums.len()],
            apparatus,
            since: 0.0,
            loop_progress: 0.0,
            amplitude: Residual::default(),
            exactness: Residual::default(),
            tilt: Residual::default(),
        }
    }

    pub fn apparatus(&self) -> &Apparatus {
        &self.apparatus
    }

    /// Changes to `new` at `time` with no jump. With another number of pendulums it starts afresh.
    pub fn retune(&mut self, time: f64, new: Apparatus) {
        if new.pendulums.len() != self.carried.len() {
            *self = Self::new(new);
            return;
        }
        if new == self.apparatus {
            return;
        }
        let old = &self.apparatus;
        let elapsed = time - self.since;
        // A loop keeps its place when its length changes, so the pattern speeds up and does not scramble.
        self.loop_progress = match (old.loop_seconds, new.loop_seconds) {
            (Some(seconds), _) => (self.loop_progress + elapsed / seconds).fract(),
            (None, Some(seconds)) => (time / seconds).fract(),
            (None, None) => 0.0,
        };
        for ((carried, was), now) in self.carried.iter_mut().zip(&old.pendulums).zip(&new.pendulums) {
            let before = carried.after(elapsed, was.frequency);
            let cycles = now
                .swings_per_loop
                .map_or(before.cycles, |n| f64::from(n) * self.loop_progress)
                .fract();
            *carried = Carried {
                cycles,
                phase: shortest_way(
                    before.phase.shifted(before.cycles + was.phase - cycles - now.phase),
                    1.0,
                ),
                length: before.length.shifted(was.length - now.length),
                heading: shortest_way(before.heading.shifted(was.heading - now.heading), TAU),
                pivot: before.pivot.shifted(was.pivot - now.pivot),
            };
        }
        self.amplitude = self
            .amplitude
            .after(elapsed, REFIT_RATE)
            .shifted(old.amplitude - new.amplitude);
        self.exactness = self
            .exactness
            .after(elapsed, REFIT_RATE)
            .shifted(f64::from(old.exact) - f64::from(new.exact));
        self.tilt = self.tilt.after(elapsed, REFIT_RATE);
        let turn = DQuat::from_scaled_axis(self.tilt.offset) * old.tilt() * new.tilt().inverse();
        self.tilt.offset = if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis();
        self.apparatus = new;
        self.since = time;
    }

    /// Every pendulum at `time`, which is not before the latest retuning.
    pub fn bobs(&self, time: f64) -> impl Iterator<Item = Bob> + '_ {
        let apparatus = &self.apparatus;
        let elapsed = time - self.since;
        let swing = Swing::new(
            apparatus.amplitude + self.amplitude.after(elapsed, REFIT_RATE).offset,
            f64::from(apparatus.exact) + self.exactness.after(elapsed, REFIT_RATE).offset,
        );
        let tilt = DQuat::from_scaled_axis(self.tilt.after(elapsed, REFIT_RATE).offset) * apparatus.tilt();
        let down = tilt * DVec3::NEG_Y;
        // Neighbours in a row swing the same way, so the last direction is kept.
        let mut heading = f64::NAN;
        let mut side = DVec3::ZERO;
        apparatus
            .pendulums
            .iter()
            .zip(&self.carried)
            .map(move |(pendulum, carried)| {
                let now = carried.after(elapsed, pendulum.frequency);
                let (angle, rate) = swing.at(now.cycles + pendulum.phase + now.phase.offset);
                if heading != pendulum.heading + now.heading.offset {
                    heading = pendulum.heading + now.heading.offset;
                    let (x, z) = heading.sin_cos();
                    side = tilt * DVec3::new(x, 0.0, z);
                }
                let pivot = pendulum.pivot + now.pivot.offset;
                let length = pendulum.length + now.length.offset;
                let (sin, cos) = angle.sin_cos();
                Bob {
                    pivot,
                    position: pivot + (down * cos + side * sin) * length,
                    velocity: (side * cos - down * sin) * length * rate * (pendulum.frequency + now.phase.rate),
                    axis: down.cross(side),
                    angle,
                }
            })
    }
}

/// Drops the whole turns from an angle's residual.
fn shortest_way(residual: Residual<f64>, turn: f64) -> Residual<f64> {
    residual.shifted(-(residual.offset / turn).round() * turn)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{pendulum::length_for, random::Random};

    fn looped(seconds: f64, base: u32, amplitude: f64) -> Apparatus {
        let pendulum = |i: u32| Pendulum {
            pivot: DVec3::X * f64::from(i),
            heading: 0.0,
            length: length_for(seconds / f64::from(base + i), 9.81, 0.0),
            frequency: f64::from(base + i) / seconds,
            phase: 0.0,
            swings_per_loop: Some(base + i),
        };
        let pendulums = (0..8).map(pendulum).collect();
        Apparatus {
            pendulums,
            amplitude,
            exact: false,
            down: DVec3::NEG_Y,
            loop_seconds: Some(seconds),
        }
    }

    #[test]
    fn no_retuning_moves_a_bob() {
        let mut random = Random::new(3);
        let mut wave = Wave::new(looped(60.0, 51, 0.3));
        let mut time = 0.0;
        for _ in 0..500 {
            time += random.log_between(0.01, 1e5);
            let mut new = looped(
                random.between(10.0, 90.0),
                10 + random.below(50) as u32,
                random.between(0.0, 3.0),
            );
            new.exact = random.unit() < 0.5;
            new.down = random.in_cone(DVec3::Y, 3.1);
            for pendulum in &mut new.pendulums {
                pendulum.phase = random.between(-3.0, 3.0);
                pendulum.heading = random.between(-9.0, 9.0);
                pendulum.pivot.y = random.unit();
                pendulum.swings_per_loop.take_if(|_| random.unit() < 0.3);
            }
            let before: Vec<Bob> = wave.bobs(time).collect();
            wave.retune(time, new);
            assert!(
                wave.bobs(time)
                    .zip(before)
                    .all(|(a, b)| a.position.distance(b.position) < 1e-6)
            );
        }
    }

    #[test]
    fn a_retuned_loop_meets_again() {
        let mut wave = Wave::new(looped(60.0, 51, 0.3));
        wave.retune(15.0, looped(40.0, 30, 0.4));
        // Three quarters of the loop are left, and now take 30 s.
        for meeting in [45.0, 85.0, 45.0 + 40.0 * 64_800.0] {
            assert!(wave.bobs(meeting).all(|bob| (bob.angle - 0.4).abs() < 1e-9));
        }
    }

    #[test]
    fn a_month_on_it_moves_as_in_the_first_second() {
        let wave = Wave::new(looped(60.0, 51, 0.3));
        for time in (0..60).map(|tick| f64::from(tick) / 60.0) {
            let mut pairs = wave.bobs(time).zip(wave.bobs(time + 30.0 * 86_400.0));
            assert!(pairs.all(|(a, b)| a.position.distance(b.position) < 1e-8));
        }
    }

    #[test]
    fn velocity_is_the_rate_of_position() {
        let wave = Wave::new(Apparatus {
            exact: true,
            ..looped(60.0, 51, 1.2)
        });
        for (a, b) in wave.bobs(0.4).zip(wave.bobs(0.4 + 1e-7)) {
            assert!(((b.position - a.position) / 1e-7).distance(a.velocity) < 1e-4);
        }
    }
}
