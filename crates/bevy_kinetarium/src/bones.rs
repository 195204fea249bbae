//! A chain that swings the bones of a game's skeleton.

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    math::DVec3,
    prelude::*,
};
use kinetarium_core::{
    anchors::Frame,
    kinds::{Object, chain::TargetShape},
    outputs::Point,
    settings::Finding,
};

use crate::{
    accept::Objects,
    attach::{frame_of, parent_of, parent_transform, world_transform},
    validate::finding,
};

/// The shortest bone that has a direction, in metres.
const MIN_BONE: f32 = 1e-4;
const MAX_BONES: usize = 1000;

/// Makes the [`Chain`](crate::settings::Chain) on this entity swing a line of bones, such as a tail's.
///
/// The chain has a point at each bone, hangs from the first one's parent, and takes the animated pose as its target. So
/// its `root`, `direction`, `length`, `segments`, `target`, `branches` and `attach_to` are not used, nor is the entity's
/// transform. The bones are turned in [`KinetariumSystems::Show`](crate::KinetariumSystems::Show), after they are
/// animated. The chain itself is still drawn, unless the entity is `Visibility::Hidden`.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[component(on_remove = forget_pose)]
pub struct DrivenBones {
    /// From root to tip, each the child of the one before. There may be up to 1000.
    #[entities]
    pub bones: Vec<Entity>,
    /// Where the last bone ends, in its own space. With none, it only marks the end of the one before.
    pub tip: Option<Vec3>,
}

/// Tells what an animation has set from what the chain has, so that a swing never becomes the target.
#[derive(Component, Default)]
#[component(on_remove = restore_pose)]
struct BonePose(Vec<BoneRotations>);

#[derive(Clone, Copy)]
struct BoneRotations {
    bone: Entity,
    animated: Quat,
    written: Quat,
}

fn forget_pose(mut world: DeferredWorld, context: HookContext) {
    let mut commands = world.commands();
    commands.entity(context.entity).try_remove::<(BonePose, TargetShape)>();
}

fn restore_pose(mut world: DeferredWorld, context: HookContext) {
    let pose = world.get::<BonePose>(context.entity).map(|pose| pose.0.clone());
    for own in pose.into_iter().flatten() {
        if let Some(mut transform) = world.get_mut::<Transform>(own.bone)
            && transform.rotation == own.written
        {
            transform.rotation = own.animated;
        }
    }
}

/// Gives a chain's bones back to their animation.
pub fn release(entity: &mut EntityWorldMut) {
    entity.remove::<(BonePose, TargetShape)>();
}

impl DrivenBones {
    /// The chain's space: at the first bone, and turned as its parent is.
    pub(crate) fn space(&self, world: &World) -> Option<Frame> {
        let first = *self.bones.first()?;
        frame_of(&Transform {
            rotation: parent_transform(world, first).rotation,
            ..world_transform(world, first)?
        })
    }

    /// The chain's points in its own space, when the bones have these rotations.
    fn shape(&self, world: &World, rotation: impl Fn(usize, &Transform) -> Quat) -> Option<Vec<Vec3>> {
        let mut joint = Transform::from_scale(parent_transform(world, *self.bones.first()?).scale);
        let mut points = Vec::new();
        for (index, &bone) in self.bones.iter().enumerate() {
            let own = world.get::<Transform>(bone)?;
            let translation = if index == 0 { Vec3::ZERO } else { own.translation };
            joint = joint * own.with_translation(translation).with_rotation(rotation(index, own));
            points.push(joint.translation);
        }
        points.extend(self.tip.map(|tip| joint.transform_point(tip)));
        let is_long_enough = |pair: &[Vec3]| (MIN_BONE..f32::MAX).contains(&pair[0].distance(pair[1]));
        points.windows(2).all(is_long_enough).then_some(points)
    }

    /// Gives a chain's settings the layout of these bones.
    pub(crate) fn fit(&self, world: &World, settings: &mut Object) -> Result<(), Finding> {
        let Object::Chain(chain) = settings else {
            return Err(finding("DrivenBones", "only a Chain can drive bones"));
        };
        let points = self.bones.len() + usize::from(self.tip.is_some());
        if points < 2 || self.bones.len() > MAX_BONES {
            let message = format!("expected 2 to {MAX_BONES} bones, or one and a `tip`");
            return Err(finding("DrivenBones.bones", message));
        }
        for (index, &bone) in self.bones.iter().enumerate() {
            let field = format!("DrivenBones.bones.{index}");
            if world.get::<Transform>(bone).is_none() {
                return Err(finding(&field, format!("{bone} is no entity with a `Transform`")));
            }
            if index > 0 && parent_of(world, bone) != Some(self.bones[index - 1]) {
                return Err(finding(&field, "each bone must be the child of the one before"));
            }
        }
        let Some(shape) = self.shape(world, |_, own| own.rotation) else {
            let message = format!("each bone, and the `tip`, must be at least {MIN_BONE} m from the one before");
            return Err(finding("DrivenBones.bones", message));
        };
        chain.root = DVec3::ZERO;
        chain.segments = points as u32 - 1;
        chain.length = shape.windows(2).map(|pair| f64::from(pair[0].distance(pair[1]))).sum();
        chain.branches = None;
        chain.attach_to = None;
        chain.bone = None;
        Ok(())
    }
}

/// Takes in whatever has turned the bones since they were written, and makes that each chain's target.
pub fn read_poses(world: &mut World) {
    for object in world.resource::<Objects>().0.clone() {
        read_pose(world, object);
    }
}

fn read_pose(world: &mut World, object: Entity) -> Option<()> {
    let driven = world.get::<DrivenBones>(object)?;
    let old = world.get::<BonePose>(object).map_or(&[][..], |pose| &pose.0);
    if !old.is_empty() && !old.iter().map(|own| &own.bone).eq(&driven.bones) {
        release(&mut world.entity_mut(object));
        return read_pose(world, object);
    }
    let read = |(index, &bone): (usize, &Entity)| {
        let rotation = world.get::<Transform>(bone)?.rotation;
        let untouched = old.get(index).filter(|own| own.written == rotation);
        Some(untouched.copied().unwrap_or(BoneRotations {
            bone,
            animated: rotation,
            written: rotation,
        }))
    };
    let pose: Vec<BoneRotations> = driven.bones.iter().enumerate().map(read).collect::<Option<_>>()?;
    let shape = driven.shape(world, |index, _| pose[index].animated)?;
    world.entity_mut(object).insert((BonePose(pose), TargetShape(shape)));
    Some(())
}

/// Turns each of an object's bones from its animated pose to point along the chain.
pub fn turn(world: &mut World, object: Entity, points: &[Point]) -> Option<()> {
    let driven = world.get::<DrivenBones>(object)?;
    let mut pose = world.get::<BonePose>(object)?.0.clone();
    if points.len() != pose.len() + usize::from(driven.tip.is_some()) {
        return None;
    }
    let mut parent = parent_transform(world, pose.first()?.bone);
    for (index, segment) in points.windows(2).enumerate() {
        let end = match pose.get(index + 1) {
            Some(next) => world.get::<Transform>(next.bone)?.translation,
            None => driven.tip?,
        };
        let own = &mut pose[index];
        let local = world.get::<Transform>(own.bone)?.with_rotation(own.animated);
        let animated = parent * local;
        let from = (animated.rotation * (animated.scale * end)).try_normalize()?;
        let to = (segment[1].position - segment[0].position).as_vec3().try_normalize()?;
        let swung = Quat::from_rotation_arc(from, to) * animated.rotation;
        own.written = (parent.rotation.inverse() * swung).normalize();
        parent = parent * local.with_rotation(own.written);
    }
    for own in &pose {
        world.get_mut::<Transform>(own.bone)?.rotation = own.written;
    }
    world.get_mut::<BonePose>(object)?.0 = pose;
    Some(())
}
