//! The pendulum wave: from its settings to the solver's apparatus.

use std::f64::consts::{FRAC_PI_2, TAU};

use bevy::math::{DQuat, DVec3};
use kinetarium_solvers::{
    pendulum::{Apparatus, Bob, Pendulum, Wave, length_for, period_for},
    random::Random,
};

use super::{jointed::Jointed, touch::Touch};
use crate::scene::{
    Finding, Object, Path, PendulumWave, SHORTEST_PERIOD, SwingDirection, Tuning, WaveLayout, WaveMotion,
};
use crate::sim::{
    actor::{Actor, Metrics, Point},
    energy::Energy,
    hash::StateHash,
    world::{Owner, TickEvent, TickEventKind, World},
};

#[derive(Clone)]
pub struct WaveActor {
    settings: PendulumWave,
    owner: Owner,
    wave: Wave,
    jointed: Option<Jointed>,
    pub bobs: Vec<Bob>,
    /// The bobs of the tick before.
    pub earlier: Vec<Bob>,
    touch: Touch,
    points: Vec<Point>,
}

impl WaveActor {
    pub fn new(settings: &PendulumWave, owner: Owner, world: &mut World) -> Self {
        let wave = Wave::new(apparatus(settings, world.gravity));
        let bobs: Vec<Bob> = wave.bobs(world.clock.time()).collect();
        let points = (0..)
            .zip(&bobs)
            .map(|(index, bob)| Point::new(index, bob.position, 0.0, 0.0))
            .collect();
        let mut actor = Self {
            settings: settings.clone(),
            owner,
            wave,
            jointed: None,
            bobs,
            earlier: Vec::new(),
            touch: Touch::default(),
            points,
        };
        actor.dress(world);
        actor
    }

    /// Follows the settings that are no part of the formula.
    fn dress(&mut self, world: &mut World) {
        let (settings, groups) = (&self.settings, self.settings.groups.len() as u32);
        for (index, point) in (0..).zip(&mut self.points) {
            let by_group = settings.color_by_group && groups > 1;
            point.shade = if by_group {
                (index % groups) as f32 / (groups - 1) as f32
            } else {
                settings.share(index) as f32
            };
            point.radius = settings.bob_radius as f32;
        }
        match (&mut self.jointed, &settings.motion) {
            (Some(jointed), &WaveMotion::Jointed { restitution, .. }) => jointed.refit(settings, restitution, world),
            (None, &WaveMotion::Jointed { restitution, .. }) => {
                self.jointed = Some(Jointed::new(settings, restitution, &self.bobs, self.owner, world));
            }
            (Some(_), _) => {
                self.jointed = None;
                world.rigid.remove_all_of(self.owner);
            }
            (None, _) => {}
        }
    }
}

impl Actor for WaveActor {
    fn solver(&self) -> &'static str {
        "pendulums"
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        match object {
            Object::PendulumWave(settings) if settings.count == self.settings.count => {
                self.wave.retune(world.clock.time(), apparatus(settings, world.gravity));
                self.settings = settings.clone();
                self.dress(world);
                true
            }
            _ => false,
        }
    }

    fn prepare(&mut self, world: &mut World) {
        std::mem::swap(&mut self.bobs, &mut self.earlier);
        self.bobs.clear();
        self.bobs.extend(self.wave.bobs(world.clock.time()));
        if let (Some(jointed), WaveMotion::Jointed { drive, .. }) = (&self.jointed, &self.settings.motion) {
            jointed.steer(
                &self.bobs,
                drive.then_some(self.wave.apparatus().amplitude as f32),
                world,
            );
        } else {
            let hand = world.hand.filter(|hand| hand.holds.0 == self.owner);
            let hand = hand.map(|hand| (hand.holds.1 as usize, DVec3::from(hand.position - hand.grip)));
            self.touch.step(
                &mut self.bobs,
                &self.wave.apparatus().pendulums,
                hand,
                world.clock.step(),
            );
        }
    }

    fn advance(&mut self, world: &mut World) {
        if let Some(jointed) = &self.jointed {
            jointed.read(&mut self.bobs, world);
        }
        for ((point, bob), earlier) in self.points.iter_mut().zip(&self.bobs).zip(&self.earlier) {
            point.position = bob.position;
            // Over the top the sign changes too, but by a whole turn.
            if (bob.angle < 0.0) != (earlier.angle < 0.0) && (bob.angle - earlier.angle).abs() < FRAC_PI_2 {
                let (direction, speed) = bob.velocity.as_vec3().normalize_and_length();
                let (owners, position) = ([self.owner; 2], bob.position.as_vec3());
                world.events.push(TickEvent {
                    kind: TickEventKind::BobAtBottom,
                    owners,
                    position,
                    direction,
                    speed,
                });
            }
        }
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        let mass = self.settings.bob_density * 2.0 / 3.0 * TAU * self.settings.bob_radius.powi(3);
        let energy = |bob: &Bob| {
            Energy::new(
                mass * bob.velocity.length_squared() / 2.0,
                -mass * world.gravity.dot(bob.position),
            )
        };
        Some(self.bobs.iter().map(energy).sum())
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn can_be_held(&self, _: u64) -> bool {
        true
    }

    fn metrics(&self, _: &World) -> Metrics {
        let pendulums = &self.wave.apparatus().pendulums;
        let (shortest, longest) = extremes(pendulums.iter().map(|pendulum| pendulum.length));
        let (fastest, slowest) = extremes(pendulums.iter().map(|pendulum| pendulum.frequency.recip()));
        vec![
            ("shortest_length", shortest),
            ("longest_length", longest),
            ("shortest_period", fastest),
            ("longest_period", slowest),
        ]
    }

    fn hash(&self, hash: &mut StateHash) {
        self.bobs.iter().for_each(|bob| hash.vector(bob.velocity));
    }

    fn is_closed_form(&self) -> bool {
        self.jointed.is_none() && self.touch.is_over()
    }
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), value| {
        (least.min(value), most.max(value))
    })
}

pub fn apparatus(settings: &PendulumWave, gravity: DVec3) -> Apparatus {
    let (amplitude, strength) = (settings.amplitude_deg.to_radians(), gravity.length());
    let exact = settings.motion != WaveMotion::SmallAngle;
    let timed_amplitude = if exact { amplitude } else { 0.0 };
    let pendulum = |index: u32| {
        let group = settings.group_of(index);
        let with_offset = |period: f64| (period + group.period_offset).max(SHORTEST_PERIOD);
        let (period, length) = match settings.tuning {
            Tuning::Lengths { first, last } => {
                let length = first + (last - first) * settings.share(index);
                let natural = period_for(length, strength, timed_amplitude);
                let stretch = if natural.is_finite() {
                    with_offset(natural) / natural
                } else {
                    1.0
                };
                (natural * stretch, length * stretch * stretch)
            }
            _ => {
                let period = with_offset(settings.tuned_period(index).unwrap_or_default());
                (period, length_for(period, strength, timed_amplitude))
            }
        };
        let (offset, outward) = place(settings, index);
        let random = Random::for_item(settings.seed.into(), index.into()).unit() * settings.random_phase_deg;
        Pendulum {
            pivot: settings.position + offset,
            heading: outward
                + if settings.swing == SwingDirection::Along {
                    FRAC_PI_2
                } else {
                    0.0
                },
            length,
            frequency: period.recip(),
            phase: (settings.phase_deg + settings.phase_step_deg * f64::from(index) + group.phase_deg + random) / 360.0,
            swings_per_loop: match settings.tuning {
                Tuning::Loop { base_cycles, .. } if group.period_offset == 0.0 => Some(base_cycles + index),
                _ => None,
            },
        }
    };
    Apparatus {
        pendulums: (0..settings.count).map(pendulum).collect(),
        amplitude,
        exact,
        down: gravity.normalize_or(DVec3::NEG_Y),
        loop_seconds: if let Tuning::Loop { seconds, .. } = settings.tuning {
            Some(seconds)
        } else {
            None
        },
    }
}

/// A pivot's offset from the wave's position, and the heading across the beam there.
fn place(settings: &PendulumWave, index: u32) -> (DVec3, f64) {
    let along = settings.spacing * f64::from(index);
    let (radius, angle, height) = match settings.layout {
        WaveLayout::Row => return (DVec3::X * along, 0.0),
        WaveLayout::Ring => {
            let count = f64::from(settings.count);
            (settings.spacing * count / TAU, TAU * f64::from(index) / count, 0.0)
        }
        WaveLayout::Spiral {
            inner_radius,
            gap,
            rise,
        } => {
            // The length round an Archimedean spiral is its angle times its mean radius.
            let radius = (inner_radius * inner_radius + along * gap / TAU * 2.0).sqrt();
            let angle = along * 2.0 / (inner_radius + radius);
            (radius, angle, rise * angle / TAU)
        }
    };
    (DVec3::new(radius * angle.sin(), height, radius * angle.cos()), angle)
}

pub fn outline(settings: &PendulumWave, gravity: DVec3, points: &mut Vec<DVec3>) {
    /// This many pendulums show the shape of any wave.
    const MAX_SAMPLED: usize = 200;
    let apparatus = apparatus(settings, gravity);
    let drift = settings
        .trail
        .as_ref()
        .map_or(DVec3::ZERO, |trail| trail.drift * trail.seconds * 0.6);
    let stride = apparatus.pendulums.len().div_ceil(MAX_SAMPLED);
    let rest = Wave::new(Apparatus {
        amplitude: 0.0,
        ..apparatus.clone()
    });
    let rest: Vec<Bob> = rest.bobs(0.0).collect();
    for bob in rest.iter().step_by(stride).chain(rest.last()) {
        if settings.show_beam || settings.show_rods {
            points.push(bob.pivot);
        }
        for share in [-1.0, -0.5, 0.0, 0.5, 1.0] {
            let centre =
                bob.pivot + DQuat::from_axis_angle(bob.axis, apparatus.amplitude * share) * (bob.position - bob.pivot);
            let corner = DVec3::splat(settings.bob_radius);
            points.extend([centre - corner, centre + corner, centre + drift]);
        }
    }
}

pub fn warnings(settings: &PendulumWave, gravity: DVec3, path: &Path) -> Vec<Finding> {
    if gravity == DVec3::ZERO {
        return vec![Finding::new(path.clone(), "a pendulum cannot swing with no gravity")];
    }
    let apparatus = apparatus(settings, gravity);
    let mut findings = Vec::new();
    let (lowest, highest) = extremes(apparatus.pendulums.iter().map(|pendulum| pendulum.frequency));
    if settings.count > 1 && highest - lowest < 1e-12 {
        findings.push(Finding::new(
            path.then("tuning"),
            "all periods are equal, so the pattern will never change",
        ));
    }
    // Jointed bobs may be meant to hit.
    if settings.show_bobs
        && !matches!(settings.motion, WaveMotion::Jointed { .. })
        && let Some((first, second)) = first_clash(apparatus, settings.bob_radius)
    {
        let message = format!("bobs {first} and {second} would hit each other; raise `spacing` or lower `bob_radius`");
        findings.push(Finding::new(path.then("spacing"), message));
    }
    findings
}

/// Two bobs that overlap at one of many moments, spread evenly over a loop or else over a hundred swings.
fn first_clash(apparatus: Apparatus, radius: f64) -> Option<(usize, usize)> {
    /// How many bob positions are tried in all.
    const SAMPLES: usize = 60_000;
    const GOLDEN_SHARE: f64 = 0.618_033_988_749_895;
    let moments = (SAMPLES / apparatus.pendulums.len()).min(2000);
    let span = apparatus
        .loop_seconds
        .unwrap_or(100.0 / apparatus.pendulums[0].frequency);
    let (wave, reach) = (Wave::new(apparatus), 2.0 * radius - 1e-9);
    (0..moments).find_map(|moment| {
        let time = (moment as f64 * GOLDEN_SHARE).fract() * span;
        let mut bobs: Vec<(usize, DVec3)> = wave.bobs(time).map(|bob| bob.position).enumerate().collect();
        bobs.sort_by(|a, b| a.1.x.total_cmp(&b.1.x));
        bobs.iter().enumerate().find_map(|(place, &(index, position))| {
            let mut near = bobs[place + 1..]
                .iter()
                .take_while(|other| other.1.x - position.x < reach);
            near.find(|other| other.1.distance(position) < reach)
                .map(|other| (index.min(other.0), index.max(other.0)))
        })
    })
}
