//! Where a character goes, and how the mannequin holds itself on the way.

use std::f32::consts::{PI, TAU};

use bevy::{
    math::{Affine3A, DQuat, DVec3, EulerRot, Quat, Vec3},
    transform::components::Transform,
};

use super::{Character, Move};
use crate::{kinds::body::Motion, library::Rig};

/// In m/s: the speeds of a full jog and a full sprint.
const JOG_SPEED: f32 = 3.0;
const SPRINT_SPEED: f32 = 7.0;
/// The rates in 1/s at which the speed and the heading follow their settings.
const PACE_RATE: f64 = 5.0;
const HEADING_RATE: f64 = 14.0;
/// The share of a jump back that is spent in the air.
const AIRBORNE_SHARE: f32 = 0.62;

#[derive(Clone, Debug, Default)]
pub struct Gait {
    /// Its size at a scale of 1, where the mannequin's is 1.
    stature: f64,
    /// How far it has come from its position.
    travel: DVec3,
    /// In radians: the heading that follows the setting, and all that it has turned since.
    heading: f64,
    turned: f64,
    speed: f64,
    /// In cycles.
    stride: f64,
    breath: f64,
    shake: f64,
    /// A move under way, and how far through it is.
    doing: Option<(Move, f32)>,
}

fn smoothstep(share: f32) -> f32 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// How far a move has come.
#[derive(Default)]
struct Progress {
    /// In radians.
    turn: f32,
    /// In metres, for the mannequin's size.
    forward: f32,
    height: f32,
}

/// In seconds.
fn duration(doing: &Move) -> f32 {
    match doing {
        Move::Turn => 0.2,
        Move::JumpBack => 0.85,
        Move::Roll => 0.95,
        Move::Flick => 0.55,
    }
}

/// A move's progress after `share` of its duration.
fn progress(doing: &Move, share: f32) -> Progress {
    let flown = (share / AIRBORNE_SHARE).min(1.0);
    match doing {
        Move::Turn => Progress {
            turn: PI * smoothstep(share),
            ..Progress::default()
        },
        Move::JumpBack => Progress {
            turn: 0.0,
            forward: -1.1 * smoothstep(flown),
            height: 0.34 * (PI * flown).sin().powi(2),
        },
        Move::Roll => Progress {
            forward: 1.9 * smoothstep(share),
            ..Progress::default()
        },
        Move::Flick => Progress::default(),
    }
}

impl Gait {
    pub fn new(settings: &Character, stature: f64) -> Self {
        Self {
            stature,
            heading: settings.heading_deg.to_radians(),
            speed: settings.speed,
            ..Self::default()
        }
    }

    /// One move must end before the next begins.
    pub fn begin(&mut self, doing: Move) {
        self.doing.get_or_insert((doing, 0.0));
    }

    pub fn speed(&self) -> f64 {
        self.speed
    }

    pub fn advance(&mut self, settings: &Character, seconds: f64) {
        let speed_before = self.speed;
        let heading_before = self.facing();
        self.speed = settings.speed + (self.speed - settings.speed) * (-PACE_RATE * seconds).exp();
        self.heading += (settings.heading_deg.to_radians() - self.heading) * (1.0 - (-HEADING_RATE * seconds).exp());
        self.turned = (self.turned + settings.turning_deg.to_radians() * seconds) % std::f64::consts::TAU;
        let mut forward = self.speed.midpoint(speed_before) * seconds;
        if let Some((doing, share)) = self.doing.take() {
            let before = progress(&doing, share);
            let share = (share + seconds as f32 / duration(&doing)).min(1.0);
            let after = progress(&doing, share);
            self.turned += f64::from(after.turn - before.turn);
            forward += f64::from(after.forward - before.forward) * self.size(settings);
            self.doing = (share < 1.0).then_some((doing, share));
        }
        if !settings.on_the_spot {
            self.travel += heading_before.slerp(self.facing(), 0.5) * DVec3::Z * forward;
        }
        // A larger body strides more slowly, as a longer pendulum swings.
        let strides_per_second = (1.15 + 0.1 * f64::from(self.pace(settings).min(10.0))) / self.size(settings).sqrt();
        self.stride = (self.stride + strides_per_second * seconds).fract();
        self.breath = (self.breath + 0.22 * seconds).fract();
        if let Motion::Oscillate { frequency, .. } = settings.motion {
            self.shake = (self.shake + frequency * seconds).fract();
        }
    }

    fn size(&self, settings: &Character) -> f64 {
        settings.scale * self.stature
    }

    /// The speed at which a person of usual size would move alike.
    fn pace(&self, settings: &Character) -> f32 {
        (self.speed / self.size(settings).sqrt()) as f32
    }

    pub fn facing(&self) -> DQuat {
        DQuat::from_rotation_y(self.heading + self.turned)
    }

    /// Where its feet are. `size` is its height as a share of the mannequin's.
    pub fn place(&self, settings: &Character, size: f64) -> DVec3 {
        let amplitude = if let Motion::Oscillate { amplitude, .. } = settings.motion {
            amplitude
        } else {
            DVec3::ZERO
        };
        let lift = self
            .doing
            .as_ref()
            .map_or(0.0, |(doing, share)| progress(doing, *share).height);
        settings.position
            + self.travel
            + amplitude * (std::f64::consts::TAU * self.shake).sin()
            + DVec3::Y * f64::from(lift) * size
    }

    /// Poses the mannequin. A positive turn about x leans a trunk forward and swings a limb back.
    /// `posed` is scratch space.
    pub fn pose(&self, settings: &Character, rig: &Rig, bones: &mut [Transform], posed: &mut Vec<Affine3A>) {
        let pace = self.pace(settings);
        let jog = smoothstep(pace / JOG_SPEED).max((pace / JOG_SPEED).min(1.0).sqrt());
        let sprint = ((pace - JOG_SPEED) / (SPRINT_SPEED - JOG_SPEED)).clamp(0.0, 1.0);
        let phase = TAU * self.stride as f32;
        let breath = (TAU * self.breath as f32).sin();
        let arch = |share: f32| (PI * share.clamp(0.0, 1.0)).sin().powi(2);
        let mut tuck = 0.0;
        let mut crouch = 0.0;
        let mut tumble = 0.0;
        let mut flick = 0.0;
        let mut leap = 0.0;
        match self.doing {
            Some((Move::Roll, share)) => {
                tuck = smoothstep(share / 0.22) * smoothstep((1.0 - share) / 0.3);
                tumble = TAU * smoothstep(share);
            }
            Some((Move::JumpBack, share)) => {
                leap = arch(share / AIRBORNE_SHARE);
                crouch = arch((share - 0.45) / 0.55);
            }
            Some((Move::Flick, share)) => flick = -(TAU * share).sin() * arch(share),
            _ => {}
        }
        let run = jog * (1.0 - tuck);
        let sway = phase.sin();
        let mut turn = |name: &str, x: f32, y: f32, z: f32| {
            if let Some(bone) = rig.position(name) {
                bones[bone].rotation = Quat::from_euler(EulerRot::YXZ, y, x, z);
            }
        };
        let lean = run * (0.09 + 0.2 * sprint) + 0.45 * crouch + 0.2 * leap;
        turn(
            "hips",
            0.5 * lean + tumble,
            -0.13 * run * sway,
            0.035 * run * phase.cos() + 0.012 * (1.0 - jog) * breath,
        );
        turn("spine", 0.4 * lean + 0.6 * tuck, 0.14 * run * sway, 0.0);
        turn(
            "chest",
            0.2 * lean + 0.55 * tuck - 0.012 * breath,
            0.17 * run * sway,
            -0.02 * run * phase.cos(),
        );
        turn(
            "neck",
            -0.3 * lean + 0.45 * tuck,
            -0.09 * run * sway + 0.5 * flick,
            -0.2 * flick,
        );
        turn(
            "head",
            -0.4 * lean + 0.4 * tuck - 0.25 * flick.abs(),
            -0.03 * run * sway + 0.6 * flick,
            -0.25 * flick,
        );
        for (side, outward, phase) in [(0, 1.0, phase), (1, -1.0, phase + PI)] {
            let swing = (0.52 + 0.36 * sprint) * phase.sin();
            let recovery = ((1.0 + (phase + 0.65).cos()) / 2.0).powi(2);
            let fold = 2.0 * tuck + 0.95 * crouch + 0.55 * leap;
            let knee = 0.04 + run * (0.3 + (1.3 + 0.55 * sprint) * recovery) + 1.15 * fold + 0.25 * crouch;
            turn(
                ["thigh.L", "thigh.R"][side],
                -0.02 - run * (0.27 + 0.2 * sprint + swing) - fold,
                0.0,
                0.03 * outward * (1.0 - 2.0 * run),
            );
            turn(["shin.L", "shin.R"][side], knee, 0.0, 0.0);
            turn(
                ["foot.L", "foot.R"][side],
                -0.02 + run * (0.12 - 0.3 * phase.sin()) - 0.62 * crouch + 0.4 * leap,
                0.1 * outward,
                0.0,
            );
            turn(
                ["arm.L", "arm.R"][side],
                0.04 + run * (0.2 + 1.05 * swing) - 0.5 * fold,
                -0.25 * outward * run,
                outward * (0.11 + 0.01 * breath + 0.06 * run),
            );
            turn(
                ["forearm.L", "forearm.R"][side],
                -0.2 - run * (1.3 - 0.3 * swing) - 0.55 * fold,
                0.0,
                0.0,
            );
        }
        bones[0].translation += Vec3::new(
            0.012 * run * phase.cos(),
            -run * (0.028 + 0.035 * (2.0 * phase + 0.5).cos()),
            0.0,
        );

        // It stands on whatever part is lowest, apart from the bounce of a run.
        rig.pose(bones.iter().copied(), Affine3A::IDENTITY, posed);
        let soles = rig.colliders.iter().flat_map(|part| {
            part.ends
                .map(|end| posed[part.bone].transform_point3(end).y - part.radius)
        });
        let lowest = soles.fold(f32::MAX, f32::min);
        bones[0].translation.y -= lowest * (1.0 - run);
    }
}
