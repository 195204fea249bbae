//! Hands what ticks did to a game's bodies over to Rapier, whose steps may be of any length and come at any time.
//!
//! Ticks run ahead of Rapier, and queue their pushes. Each of Rapier's steps takes as many seconds from the queue as
//! have passed. A tick starts from where a body will be once the queue is empty.

use std::collections::{BTreeMap, VecDeque};

use bevy::prelude::*;
use bevy_rapier3d::{
    prelude::{DefaultRapierContext, RapierConfiguration, RapierRigidBodySet, SimulationToRenderTime, TimestepMode},
    rapier::prelude::{RigidBody, RigidBodyHandle},
};
use kinetarium_core::{
    rigid::{Effect, FreeMotion, Push, RigidWorld},
    tick::Clock,
};

use super::mirror::Proxies;

/// The most seconds that are queued. It is Bevy's longest frame; more piles up only while Rapier is switched off.
const MAX_QUEUE: f64 = 0.25;
/// Less than this many seconds is rounding.
const INSTANT: f64 = 1e-6;

/// The part of a tick that Rapier has not been through yet.
#[derive(Default)]
struct Span {
    seconds: f64,
    pushes: BTreeMap<Entity, Push>,
}

#[derive(Resource, Default)]
pub struct PushQueue {
    spans: VecDeque<Span>,
    /// The mean forces of the latest tick, which go on if Rapier gets ahead.
    latest: Span,
    /// The game's own force and torque on each body that is being pushed.
    own_forces: Vec<(RigidBodyHandle, Vec3, Vec3)>,
}

impl PushQueue {
    fn shorten_to(&mut self, seconds: f64) {
        while self.spans.iter().map(|span| span.seconds).sum::<f64>() > seconds + INSTANT {
            self.spans.pop_front();
        }
    }

    fn take(&mut self, seconds: f64) -> BTreeMap<Entity, Effect> {
        let mut effects: BTreeMap<Entity, Effect> = BTreeMap::new();
        let mut left = seconds;
        while left > INSTANT {
            self.latest.seconds = left;
            let span = self.spans.front_mut().unwrap_or(&mut self.latest);
            let taken = span.seconds.min(left);
            for (&body, push) in &mut span.pushes {
                let impulse = std::mem::take(&mut push.impulse);
                let steady = push.force * taken as f32;
                let effect = effects.entry(body).or_default();
                effect.momentum += impulse + steady;
                effect.shift += impulse * left as f32 + steady * (left - taken / 2.0) as f32;
                let angular_impulse = std::mem::take(&mut push.angular_impulse);
                let steady = push.torque * taken as f32;
                effect.angular_momentum += angular_impulse + steady;
                effect.turn += angular_impulse * left as f32 + steady * (left - taken / 2.0) as f32;
            }
            span.seconds -= taken;
            left -= taken;
            self.spans.pop_front_if(|span| span.seconds <= INSTANT);
        }
        effects
    }

    /// Moves `motion` on through the queue. Pushes along the unit vector `supported` do not move the body.
    pub fn look_ahead(&self, entity: Entity, body: &RigidBody, supported: Vec3, motion: &mut FreeMotion) {
        let masses = body.mass_properties();
        let response = |push: Vec3| (push - supported * push.dot(supported)) * masses.effective_inv_mass;
        // An axis that is locked has no inverse mass.
        motion.acceleration *= masses.effective_inv_mass * body.mass();
        for span in &self.spans {
            let push = span.pushes.get(&entity).copied().unwrap_or_default();
            let half = span.seconds as f32 / 2.0;
            let velocity_gain = (motion.acceleration + response(push.force)) * half;
            let spin_gain = masses.effective_world_inv_inertia * push.torque * half;
            motion.velocity += response(push.impulse) + velocity_gain;
            motion.spin += masses.effective_world_inv_inertia * push.angular_impulse + spin_gain;
            motion.pose = motion.coasted(span.seconds as f32);
            motion.velocity += velocity_gain;
            motion.spin += spin_gain;
        }
    }
}

pub fn queue_pushes(proxies: Res<Proxies>, rigid: Res<RigidWorld>, clock: Res<Clock>, mut queue: ResMut<PushQueue>) {
    let pushes = proxies.free.iter().map(|(&body, &proxy)| (body, rigid.push_on(proxy)));
    let is_felt = |push: &Push| *push != Push::default() && (push.impulse + push.force + push.torque).is_finite();
    queue.shorten_to(MAX_QUEUE);
    let pushes: BTreeMap<Entity, Push> = pushes.filter(|(_, push)| is_felt(push)).collect();
    let seconds = clock.step();
    let mean = |push: &Push| Push {
        force: push.force + push.impulse / seconds as f32,
        torque: push.torque + push.angular_impulse / seconds as f32,
        ..default()
    };
    queue.latest.pushes = pushes.iter().map(|(&body, push)| (body, mean(push))).collect();
    queue.spans.push_back(Span { seconds, pushes });
}

/// How many of the game's seconds Rapier's coming step stands for, and how many it simulates.
fn step_seconds(mode: TimestepMode, delta: f64, behind: f32) -> (f64, f32) {
    match mode {
        TimestepMode::Fixed { dt, .. } => (delta, dt),
        TimestepMode::Variable { max_dt, time_scale, .. } => (delta, (delta as f32 * time_scale).min(max_dt)),
        TimestepMode::Interpolated { dt, time_scale, .. } => {
            // Counted as Rapier does, since a division would round differently when a frame ends on a step.
            let mut left = behind + delta as f32;
            let mut covered = 0.0;
            while left > 0.0 {
                left -= dt;
                covered += dt;
            }
            (covered.into(), covered * time_scale)
        }
    }
}

pub fn apply_pushes(
    context: Single<
        (&mut RapierRigidBodySet, &RapierConfiguration, &SimulationToRenderTime),
        With<DefaultRapierContext>,
    >,
    mode: Res<TimestepMode>,
    time: Res<Time>,
    clock: Res<Clock>,
    mut queue: ResMut<PushQueue>,
) {
    let (mut bodies, configuration, behind) = context.into_inner();
    let (passed, simulated) = step_seconds(*mode, time.delta_secs_f64(), behind.diff);
    let effects = queue.take(passed);
    // More than this is left only if Rapier has skipped steps, which it will not make up.
    queue.shorten_to(2.0 * clock.step() + passed);
    if !configuration.physics_pipeline_active || simulated <= 0.0 {
        return;
    }
    // Where Rapier runs slower or faster than the game's time, the mean force is what is kept.
    let pace = simulated / passed as f32;
    for (entity, effect) in effects {
        let Some(&handle) = bodies.entity2body().get(&entity) else {
            continue;
        };
        let Some(body) = bodies.bodies.get_mut(handle) else {
            continue;
        };
        let paced = Effect {
            momentum: effect.momentum * pace,
            angular_momentum: effect.angular_momentum * pace,
            shift: effect.shift * pace * pace,
            turn: effect.turn * pace * pace,
        };
        let push = Push::with_effect(paced, simulated);
        queue.own_forces.push((handle, body.user_force(), body.user_torque()));
        body.apply_impulse(push.impulse, true);
        body.apply_torque_impulse(push.angular_impulse, true);
        body.add_force(push.force, true);
        body.add_torque(push.torque, true);
    }
}

pub fn restore_forces(
    mut bodies: Single<&mut RapierRigidBodySet, With<DefaultRapierContext>>,
    mut queue: ResMut<PushQueue>,
) {
    for (handle, force, torque) in queue.own_forces.drain(..) {
        if let Some(body) = bodies.bodies.get_mut(handle) {
            body.reset_forces(false);
            body.reset_torques(false);
            body.add_force(force, false);
            body.add_torque(torque, false);
        }
    }
}
