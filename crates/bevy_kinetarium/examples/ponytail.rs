//! A ponytail on an animated skeleton. With a glTF model, attach it to the bone of that name in the same way.

use std::f32::consts::TAU;

use bevy::{
    animation::{AnimatedBy, AnimationTargetId, animated_field},
    prelude::*,
};
use bevy_kinetarium::{
    prelude::*,
    settings::{ChainStyle, Dynamics, Palette, Surface, TargetPose},
};
use bevy_rapier3d::prelude::*;

fn main() {
    App::new()
        .add_plugins((
            DefaultPlugins,
            RapierPhysicsPlugin::<NoUserData>::default(),
            KinetariumPlugins,
        ))
        .insert_resource(ClearColor(Color::srgb(0.05, 0.11, 0.14)))
        .add_systems(Startup, (spawn_stage, spawn_dancer.pipe(spawn_ponytail)))
        .run();
}

fn spawn_ponytail(In(head): In<Entity>, mut commands: Commands) {
    let ponytail = Chain {
        root: DVec3::new(0.0, 0.2, -0.09),
        direction: DVec3::new(0.0, 0.9, -1.0),
        target: TargetPose::Curve {
            bend_deg: 140.0,
            toward: DVec3::NEG_Y,
        },
        length: 0.6,
        dynamics: Dynamics {
            stiffness: 0.6,
            target_weight: 0.25,
            damping: 0.05,
            radius: 0.04,
            ..Dynamics::hair()
        },
        style: ChainStyle::Lock { strands: 200 },
        colors: Palette::Stops {
            colors: [0xa82810, 0xf0661e, 0xffc04d].map(settings::Color::hex).into(),
        },
        finish: settings::Finish::of(Surface::Satin),
        ..default()
    };
    commands.spawn((ponytail, AttachedTo(head)));
}

/// Spawns a skeleton with a looping clip, and returns its head. The hair slides over the bones' colliders.
fn spawn_dancer(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut clips: ResMut<Assets<AnimationClip>>,
    mut graphs: ResMut<Assets<AnimationGraph>>,
) -> Entity {
    let porcelain = materials.add(StandardMaterial {
        base_color: Color::srgb(0.9, 0.86, 0.8),
        perceptual_roughness: 0.35,
        ..default()
    });
    let dancer = commands.spawn((Transform::default(), Visibility::default())).id();
    let mut clip = AnimationClip::default();
    let mut bone = |name: &'static str, parent, joint: Vec3, radius: f32, length: f32, pose: fn(f32) -> Vec3| {
        let id = AnimationTargetId::from_name(&Name::new(name));
        let keys = (0..=32).map(|key| key as f32 / 32.0);
        let keys = keys.map(|share| (1.2 * share, Quat::from_scaled_axis(pose(TAU * share))));
        let curve = AnimatableKeyframeCurve::new(keys).expect("the keys are in order");
        clip.add_curve_to_target(id, AnimatableCurve::new(animated_field!(Transform::rotation), curve));
        let flesh = (
            Mesh3d(meshes.add(Capsule3d::new(radius, length))),
            MeshMaterial3d(porcelain.clone()),
            Collider::capsule_y(length / 2.0, radius),
            Transform::from_xyz(0.0, length / 2.0 + radius, 0.0),
        );
        let bone = (
            Transform::from_translation(joint),
            Visibility::default(),
            id,
            AnimatedBy(dancer),
        );
        commands.spawn((bone, ChildOf(parent), children![flesh])).id()
    };
    let waist = bone("waist", dancer, Vec3::Y * 0.85, 0.11, 0.08, |t| {
        Vec3::new(0.0, 0.3, 0.12) * t.sin()
    });
    let chest = bone("chest", waist, Vec3::Y * 0.2, 0.135, 0.1, |t| {
        Vec3::new(0.05, 0.3, 0.12) * t.sin()
    });
    let neck = bone("neck", chest, Vec3::Y * 0.33, 0.04, 0.05, |t| {
        Vec3::X * 0.15 * (2.0 * t).sin()
    });
    let head = bone("head", neck, Vec3::Y * 0.08, 0.105, 0.035, |t| Vec3::Y * 0.5 * t.sin());
    let left = bone("left arm", chest, Vec3::new(0.12, 0.3, 0.0), 0.04, 0.22, |t| {
        Vec3::Z * (0.3 * t.sin() - 2.3)
    });
    let right = bone("right arm", chest, Vec3::new(-0.12, 0.3, 0.0), 0.04, 0.22, |t| {
        Vec3::Z * (0.3 * t.sin() + 2.3)
    });
    for (name, arm) in [("left forearm", left), ("right forearm", right)] {
        bone(name, arm, Vec3::Y * 0.28, 0.033, 0.22, |t| {
            Vec3::X * (1.3 + 0.4 * t.cos())
        });
    }

    let (graph, dance) = AnimationGraph::from_clip(clips.add(clip));
    let mut player = AnimationPlayer::default();
    player.play(dance).repeat();
    commands
        .entity(dancer)
        .insert((player, AnimationGraphHandle(graphs.add(graph))));
    head
}

fn spawn_stage(mut commands: Commands) {
    let view = Transform::from_xyz(1.35, 1.6, -0.75).looking_at(Vec3::new(0.0, 1.43, -0.12), Vec3::Y);
    commands.spawn((Camera3d::default(), view));
    let lights = [
        (Vec3::new(2.0, 3.0, 1.5), 3500.0, Color::srgb(1.0, 0.93, 0.85)),
        (Vec3::new(-1.0, 0.7, -2.0), 2500.0, Color::srgb(0.6, 0.85, 1.0)),
    ];
    for (from, illuminance, color) in lights {
        let light = DirectionalLight {
            illuminance,
            color,
            ..default()
        };
        commands.spawn((light, Transform::from_translation(from).looking_at(Vec3::ZERO, Vec3::Y)));
    }
}
