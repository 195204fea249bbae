//! A VRM's spring bones, on top of its animation.

use bevy::math::{Affine3A, Quat, Vec3};
use kinetarium_solvers::{
    obstacle::{Obstacle, ObstacleShape, Pose},
    spring_bone::{Spring, Tail, separate},
};

use super::Springs;
use crate::{
    library::rig::{ColliderKind, Rig, RigCollider, SpringFactors, SpringJoint},
    tick::Forces,
};

/// Substeps a second.
const SUBSTEP_RATE: f64 = 240.0;
/// The acceleration in a wind of 1 m/s.
const WIND_DRAG: f32 = 1.0;

/// The turn about `head` that takes `rest` to `tail`.
pub fn swing(head: Vec3, rest: Vec3, tail: Vec3) -> Affine3A {
    let turn = kinetarium_solvers::chain::align(Quat::IDENTITY, rest - head, tail - head);
    Affine3A::from_rotation_translation(turn, head - turn * head)
}

/// A collider as a shape with a pose, on a bone with this transform.
pub fn placed(collider: &RigCollider, bone: &Affine3A) -> (ObstacleShape, Pose) {
    let [from, to] = collider.ends;
    let (scale, turn, _) = bone.to_scale_rotation_translation();
    let rotation = (turn * Quat::from_rotation_arc(Vec3::Y, (to - from).normalize_or(Vec3::Y))).normalize();
    let scale = scale.abs().max_element();
    match collider.kind {
        ColliderKind::Plane => (
            ObstacleShape::Plane,
            Pose {
                position: bone.transform_point3(from),
                rotation,
            },
        ),
        _ => (
            ObstacleShape::Capsule {
                half_length: from.distance(to) / 2.0 * scale,
                radius: collider.radius * scale,
            },
            Pose {
                position: bone.transform_point3(from.midpoint(to)),
                rotation,
            },
        ),
    }
}

/// One tick of the animation, in the space in which the tails are kept.
pub struct AnimationStep<'a> {
    pub rig: &'a Rig,
    pub bones: [&'a [Affine3A]; 2],
    /// Where that space is in the forces.
    pub origin: Vec3,
    pub scale: f32,
}

pub fn at_rest(rig: &Rig, bones: &[Affine3A]) -> Vec<Tail> {
    rig.springs
        .iter()
        .map(|joint| Tail {
            position: bones[joint.tail.0].transform_point3(joint.tail.1),
            velocity: Vec3::ZERO,
        })
        .collect()
}

/// Moves the tails on. `swings` ends with the movement that each bone gets on top of its animation.
pub fn step(
    tails: &mut [Tail],
    settings: &Springs,
    animation: &AnimationStep,
    obstacles: &mut [Obstacle],
    (swings, colliders, factors): (
        &mut [Affine3A],
        &mut Vec<(ObstacleShape, Pose)>,
        &mut Vec<SpringFactors>,
    ),
    forces: &Forces,
) {
    let AnimationStep {
        rig,
        bones: [before, after],
        origin,
        scale,
    } = *animation;
    let substeps = (SUBSTEP_RATE * forces.clock.step() - 1e-3).ceil() as u32;
    let seconds = forces.clock.step() as f32 / substeps as f32;
    let time = forces.clock.time();
    let fields = &forces.fields;
    factors.clear();
    factors.extend(rig.spring_groups.iter().map(|group| settings.factors(group)));
    for tail in tails.iter_mut() {
        tail.velocity += forces
            .pending
            .blasts
            .iter()
            .map(|blast| blast.kick(origin + tail.position))
            .sum::<Vec3>();
    }
    for substep in 1..=substeps {
        let share = substep as f32 / substeps as f32;
        for obstacle in obstacles.iter_mut() {
            obstacle.advance(seconds);
        }
        colliders.clear();
        colliders.extend(rig.colliders.iter().map(|collider| {
            let [from, to] = [before, after].map(|bones| placed(collider, &bones[collider.bone]));
            (to.0, from.1.lerp(to.1, share))
        }));
        let animated = |bone: usize, point: Vec3| {
            before[bone]
                .transform_point3(point)
                .lerp(after[bone].transform_point3(point), share)
        };
        let mut joints = rig.springs.iter().zip(tails.iter_mut()).peekable();
        for bone in 0..rig.bones.len() {
            swings[bone] = rig.bones[bone]
                .parent
                .map_or(Affine3A::IDENTITY, |parent| swings[parent]);
            let Some((joint, tail)) = joints.next_if(|(joint, _)| joint.bone == bone) else {
                continue;
            };
            let [head, rest] = [animated(bone, Vec3::ZERO), animated(joint.tail.0, joint.tail.1)]
                .map(|point| swings[bone].transform_point3(point));
            if let Some(centre) = joint.centre {
                tail.position += (after[centre] * before[centre].inverse()).transform_point3(tail.position)
                    / substeps as f32
                    - tail.position / substeps as f32;
            }
            let spring = spring(joint, factors[joint.group], scale);
            let place = origin + tail.position;
            let wind = fields.wind(place, time);
            let acceleration = fields.gravity * settings.gravity_scale as f32
                + fields.acceleration(place, time)
                + wind * wind.length() * WIND_DRAG;
            let own = joint.colliders.iter().map(|&index| {
                (
                    &colliders[index].0,
                    colliders[index].1,
                    rig.colliders[index].kind == ColliderKind::Inside,
                )
            });
            let all = own
                .chain(obstacles.iter().map(|obstacle| (&obstacle.shape, obstacle.pose, false)))
                .filter(|_| settings.collide);
            let collide = |position| {
                all.clone().fold(position, |at, (shape, pose, inside)| {
                    pose.to_world(separate(shape, pose.to_local(at), spring.radius, inside))
                })
            };
            tail.step(&spring, head, rest - head, acceleration, seconds, collide);
            swings[bone] = swing(head, rest, tail.position) * swings[bone];
        }
    }
}

/// The format's values do not follow a model's scale, so they are scaled here to make it move alike at any size.
fn spring(joint: &SpringJoint, factors: SpringFactors, scale: f32) -> Spring {
    Spring {
        stiffness: joint.stiffness * factors.stiffness * scale,
        drag: (joint.drag * factors.drag).min(1.0),
        gravity: joint.gravity * factors.gravity * scale,
        radius: joint.radius * factors.radius * scale,
    }
}

/// Working memory for `step`.
#[derive(Default)]
pub struct Work {
    pub earlier: Vec<Affine3A>,
    pub obstacles: Vec<Obstacle>,
    pub swings: Vec<Affine3A>,
    pub poses: Vec<(ObstacleShape, Pose)>,
    /// For each group.
    pub factors: Vec<SpringFactors>,
}
