//! From a wave's settings to the solver's apparatus, and what that says about it.

use std::f64::consts::{FRAC_PI_2, TAU};

use kinetarium_solvers::{
    pendulum::{Apparatus, Bob, Pendulum, Wave, length_for, period_for},
    random::Random,
};

use super::{PendulumWave, SwingDirection, Tuning, WaveLayout, WaveMotion, settings::MIN_PERIOD};
use crate::prelude::*;

pub fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), value| {
        (min.min(value), max.max(value))
    })
}

pub fn apparatus(settings: &PendulumWave, gravity: DVec3) -> Apparatus {
    let amplitude = settings.amplitude_deg.to_radians();
    let strength = gravity.length();
    let exact = settings.motion != WaveMotion::SmallAngle;
    let timed_amplitude = if exact { amplitude } else { 0.0 };
    let turn = settings.heading_deg.to_radians();
    let pendulum = |index: u32| {
        let group = settings.group_of(index);
        let with_offset = |period: f64| (period + group.period_offset).max(MIN_PERIOD);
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
            pivot: settings.position + DQuat::from_rotation_y(turn) * offset,
            heading: outward
                + turn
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

/// The apparatus of a wave whose own space is at `frame`. Its pendulums still hang along gravity.
pub fn placed_apparatus(settings: &PendulumWave, gravity: DVec3, frame: Frame) -> Apparatus {
    let mut apparatus = apparatus(settings, gravity);
    if frame != Frame::IDENTITY {
        let heading = frame.heading();
        for pendulum in &mut apparatus.pendulums {
            pendulum.pivot = frame.transform_point(pendulum.pivot);
            pendulum.heading += heading;
        }
    }
    apparatus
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
    let wave = Wave::new(apparatus);
    let reach = 2.0 * radius - 1e-9;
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
