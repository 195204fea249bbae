//! A hand on a pendulum wave that runs by formula. It adds an angle to each bob, which dies away once it lets go.

use std::f64::consts::TAU;

use bevy::math::{DQuat, DVec3};
use kinetarium_solvers::pendulum::{Bob, Pendulum};

/// How quickly a bob follows the hand, and how quickly its added swing dies away, in 1/s.
const FOLLOWING: f64 = 18.0;
const CALMING: f64 = 0.7;
/// About how many neighbours on each side come along.
const REACH: f64 = 1.5;
/// In radians: the furthest that a hand takes a bob, and an added swing too small to see.
const WIDEST: f64 = 1.4;
const UNSEEN: f64 = 1e-5;

/// Each bob's added angle and its rate. It is empty while all are in step.
#[derive(Clone, Default)]
pub struct Touch(Vec<(f64, f64)>);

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
                (bob.angle + arm.cross(wanted).dot(bob.axis).atan2(arm.dot(wanted))).clamp(-WIDEST, WIDEST),
            ))
        });
        if hand.is_none() && self.0.iter().all(|(angle, rate)| angle.abs() + rate.abs() < UNSEEN) {
            return self.0.clear();
        }
        self.0.resize(bobs.len(), (0.0, 0.0));
        for (index, ((bob, pendulum), (added, rate))) in bobs.iter_mut().zip(pendulums).zip(&mut self.0).enumerate() {
            // It rings at the pendulum's own pace.
            let pace = (TAU * pendulum.frequency).max(1e-3);
            let before = *added;
            let (sin, cos) = (pace * seconds).sin_cos();
            let kept = (-CALMING * seconds).exp();
            *added = (before * cos + *rate / pace * sin) * kept;
            *rate = (*rate * cos - before * pace * sin) * kept;
            if let Some((held, wanted)) = hand {
                let nearness = (-(index.abs_diff(held) as f64 / REACH).powi(2)).exp();
                *added += (wanted - bob.angle - *added) * (1.0 - (-FOLLOWING * nearness * seconds).exp());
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
