//! A hand on a pendulum wave that runs by formula. It adds an angle to each bob, which dies away once it lets go.

use std::f64::consts::TAU;

use bevy::math::{DQuat, DVec3};
use kinetarium_solvers::pendulum::{Bob, Pendulum};

/// How quickly a bob follows the hand, and how quickly its added swing dies away, in 1/s.
const FOLLOW_RATE: f64 = 18.0;
const DECAY_RATE: f64 = 0.7;
/// About how many neighbours on each side come along.
const REACH: f64 = 1.5;
/// In radians: the furthest that a hand takes a bob, and an added swing too small to see.
const MAX_ANGLE: f64 = 1.4;
const NEGLIGIBLE: f64 = 1e-5;

/// What the hand has added to one bob's swing, in radians and rad/s.
#[derive(Clone, Copy, Default)]
struct Offset {
    angle: f64,
    rate: f64,
}

/// One offset for each bob. It is empty while all are in step.
#[derive(Clone, Default)]
pub struct Touch(Vec<Offset>);

impl Touch {
    pub fn is_over(&self) -> bool {
        self.0.is_empty()
    }

    /// `bobs` are where the formula has them. `hand` is a bob's index, and where it is wanted.
    pub fn step(&mut self, bobs: &mut [Bob], pendulums: &[Pendulum], hand: Option<(usize, DVec3)>, seconds: f64) {
        let hand = hand.and_then(|(index, place)| {
            let bob = bobs.get(index)?;
            let arm = bob.position - bob.pivot;
            let wanted = place - bob.pivot;
            Some((
                index,
                (bob.angle + arm.cross(wanted).dot(bob.axis).atan2(arm.dot(wanted))).clamp(-MAX_ANGLE, MAX_ANGLE),
            ))
        });
        if hand.is_none()
            && self
                .0
                .iter()
                .all(|Offset { angle, rate }| angle.abs() + rate.abs() < NEGLIGIBLE)
        {
            self.0.clear();
            return;
        }
        self.0.resize(bobs.len(), Offset::default());
        for (index, ((bob, pendulum), offset)) in bobs.iter_mut().zip(pendulums).zip(&mut self.0).enumerate() {
            let Offset { angle: added, rate } = offset;
            // The offset is a damped oscillation at the pendulum's own frequency.
            let omega = (TAU * pendulum.frequency).max(1e-3);
            let before = *added;
            let (sin, cos) = (omega * seconds).sin_cos();
            let decay = (-DECAY_RATE * seconds).exp();
            *added = (before * cos + *rate / omega * sin) * decay;
            *rate = (*rate * cos - before * omega * sin) * decay;
            if let Some((held, wanted)) = hand {
                let nearness = (-(index.abs_diff(held) as f64 / REACH).powi(2)).exp();
                *added += (wanted - bob.angle - *added) * (1.0 - (-FOLLOW_RATE * nearness * seconds).exp());
                *rate += ((*added - before) / seconds - *rate) * nearness;
            }
            let turn = DQuat::from_axis_angle(bob.axis, *added);
            let arm = turn * (bob.position - bob.pivot);
            bob.position = bob.pivot + arm;
            bob.velocity = turn * bob.velocity + bob.axis.cross(arm) * *rate;
            bob.angle += *added;
        }
    }
}
