//! A fan of double pendulums.

use bevy::math::{DVec2, DVec3, Vec3Swizzles};
use kinetarium_solvers::double_pendulum::{Arms, State};

use crate::{
    scene::{DoublePendulum, Object},
    sim::{
        actor::{Actor, Metrics, Point},
        energy::Energy,
        hash::StateHash,
        world::World,
    },
};

#[derive(Clone)]
pub struct DoublePendulumActor {
    settings: DoublePendulum,
    arms: Arms,
    /// Each one's state, and the energy that it keeps.
    swings: Vec<(State, f64)>,
    points: Vec<Point>,
    released_at: f64,
    /// Each release has points of its own, so that no trail joins it to the last.
    releases: u64,
}

fn arms(settings: &DoublePendulum, world: &World) -> Arms {
    Arms {
        upper: settings.upper_length,
        lower: settings.lower_length,
        tip_mass: settings.tip_mass,
        gravity: world.gravity.xy(),
    }
}

fn share(settings: &DoublePendulum, index: usize) -> f64 {
    index as f64 / f64::from(settings.count.max(2) - 1)
}

impl DoublePendulumActor {
    pub fn new(settings: &DoublePendulum, world: &World) -> Self {
        let (swings, points) = Default::default();
        let mut actor = Self {
            settings: settings.clone(),
            arms: arms(settings, world),
            swings,
            points,
            released_at: 0.0,
            releases: 0,
        };
        actor.release(world.clock.time());
        actor
    }

    fn release(&mut self, time: f64) {
        let settings = &self.settings;
        let angles = |index| {
            DVec2::new(
                settings.upper_deg,
                settings.lower_deg + settings.spread_deg * share(settings, index),
            )
            .map(f64::to_radians)
        };
        self.swings = (0..settings.count as usize)
            .map(|index| ((angles(index), DVec2::ZERO), 0.0))
            .collect();
        self.released_at = time;
        self.keep_present_energy();
        self.place();
    }

    fn keep_present_energy(&mut self) {
        for (state, kept) in &mut self.swings {
            let (kinetic, potential) = self.arms.energy(*state);
            *kept = kinetic + potential;
        }
    }

    /// Where the elbows were `lag` seconds ago.
    pub fn elbows(&self, lag: f64) -> impl Iterator<Item = DVec3> {
        self.swings
            .iter()
            .zip(&self.points)
            .map(move |(((angles, rates), _), tip)| {
                (self.settings.position.xy() + self.arms.joints((*angles - *rates * lag, *rates))[0])
                    .extend(tip.position.z)
            })
    }

    fn place(&mut self) {
        let settings = &self.settings;
        self.points.clear();
        for (index, (state, _)) in self.swings.iter().enumerate() {
            let share = share(settings, index);
            let tip = settings.position + self.arms.joints(*state)[1].extend(settings.depth * (0.5 - share));
            self.points.push(Point::new(
                self.releases * u64::from(settings.count) + index as u64,
                tip,
                settings.bob_radius,
                share as f32,
            ));
        }
    }
}

impl Actor for DoublePendulumActor {
    fn solver(&self) -> &'static str {
        "pendulums"
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let start = |fan: &DoublePendulum| (fan.count, fan.upper_deg, fan.lower_deg, fan.spread_deg);
        match object {
            Object::DoublePendulum(new) if start(new) == start(&self.settings) => {
                self.settings = new.clone();
                if std::mem::replace(&mut self.arms, arms(new, world)) != self.arms {
                    self.keep_present_energy();
                }
                self.place();
                true
            }
            _ => false,
        }
    }

    fn advance(&mut self, world: &mut World) {
        let (time, step) = (world.clock.time(), world.clock.step());
        if self
            .settings
            .restart_every
            .is_some_and(|every| time - self.released_at > every - step / 2.0)
        {
            self.releases += 1;
            return self.release(time);
        }
        for (state, kept) in &mut self.swings {
            *state = self.arms.with_energy(self.arms.advance(*state, step), *kept);
        }
        self.place();
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        let at_pivot = -(1.0 + self.arms.tip_mass) * world.gravity.dot(self.settings.position);
        Some(
            self.swings
                .iter()
                .map(|(state, _)| self.arms.energy(*state))
                .map(|(kinetic, potential)| Energy::new(kinetic, potential + at_pivot))
                .sum(),
        )
    }

    fn metrics(&self, _: &World) -> Metrics {
        let tips = [0, self.points.len() - 1].map(|index| self.points[index].position.xy());
        vec![("first_to_last_distance", tips[0].distance(tips[1]))]
    }

    fn hash(&self, hash: &mut StateHash) {
        self.swings
            .iter()
            .for_each(|(state, kept)| hash.vector(state.1.extend(*kept)));
    }
}

pub fn outline(settings: &DoublePendulum, points: &mut Vec<DVec3>) {
    let reach = settings.upper_length + settings.lower_length + settings.bob_radius;
    let rim = |step: u8| DVec2::from_angle(f64::from(step) * 15f64.to_radians()) * reach;
    points.extend(
        (0..24).flat_map(|step| [-0.5, 0.5].map(|side| settings.position + rim(step).extend(side * settings.depth))),
    );
}
