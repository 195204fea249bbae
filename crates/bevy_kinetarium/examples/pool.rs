//! Water in a basin of a game's own Rapier colliders. Its light bodies float, and its heavy one sinks.

use bevy::{light::CascadeShadowConfigBuilder, prelude::*};
use bevy_kinetarium::{prelude::*, settings::Block};
use bevy_rapier3d::prelude::*;

fn main() {
    App::new()
        .add_plugins((
            DefaultPlugins,
            RapierPhysicsPlugin::<NoUserData>::default(),
            KinetariumPlugins,
        ))
        .insert_resource(ClearColor(Color::srgb(0.93, 0.72, 0.6)))
        .add_systems(Startup, (spawn_water, spawn_level))
        .run();
}

fn spawn_water(mut commands: Commands) {
    commands.spawn(Fluid {
        blocks: vec![Block {
            min: DVec3::new(-0.8, 0.0, -0.5),
            max: DVec3::new(0.8, 0.28, 0.5),
            ..default()
        }],
        spacing: 0.035,
        color: settings::Color::hex(0x14b4d8),
        ..default()
    });
}

fn spawn_level(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mut solid = |collider: Collider, mesh: Mesh, centre: Vec3, color: Color| {
        let look = (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(color)));
        (collider, look, Transform::from_translation(centre))
    };
    let tile = Color::srgb(0.95, 0.94, 0.9);
    let sand = Color::srgb(0.9, 0.6, 0.47);
    let blocks = [
        (Vec3::new(30.0, 0.5, 30.0), Vec3::NEG_Y * 0.55, sand),
        (Vec3::new(0.9, 0.1, 0.6), Vec3::NEG_Y * 0.1, tile),
        (Vec3::new(0.05, 0.19, 0.5), Vec3::new(-0.85, 0.19, 0.0), tile),
        (Vec3::new(0.05, 0.19, 0.5), Vec3::new(0.85, 0.19, 0.0), tile),
        (Vec3::new(0.9, 0.19, 0.05), Vec3::new(0.0, 0.19, -0.55), tile),
        (Vec3::new(0.9, 0.19, 0.05), Vec3::new(0.0, 0.19, 0.55), tile),
    ];
    for (half, centre, color) in blocks {
        let collider = Collider::cuboid(half.x, half.y, half.z);
        commands.spawn(solid(collider, Cuboid::from_size(2.0 * half).into(), centre, color));
    }

    let raft = Cuboid::new(0.4, 0.12, 0.28).into();
    let raft = solid(
        Collider::cuboid(0.2, 0.06, 0.14),
        raft,
        Vec3::new(-0.4, 0.45, 0.1),
        Color::srgb(1.0, 0.75, 0.1),
    );
    commands.spawn((raft, RigidBody::Dynamic, ColliderMassProperties::Density(400.0)));
    let balls = [
        (0.13, 250.0, Vec3::new(0.45, 0.6, 0.15), Color::srgb(0.95, 0.2, 0.2)),
        (0.11, 2500.0, Vec3::new(0.1, 2.0, -0.15), Color::srgb(0.1, 0.15, 0.4)),
    ];
    for (radius, density, centre, color) in balls {
        let ball = solid(Collider::ball(radius), Sphere::new(radius).into(), centre, color);
        commands.spawn((ball, RigidBody::Dynamic, ColliderMassProperties::Density(density)));
    }

    let view = Transform::from_xyz(0.8, 1.55, 1.65).looking_at(Vec3::new(0.05, 0.12, 0.0), Vec3::Y);
    commands.spawn((Camera3d::default(), view));
    let sun = DirectionalLight {
        illuminance: 4000.0,
        shadow_maps_enabled: true,
        ..default()
    };
    let shadows = CascadeShadowConfigBuilder {
        num_cascades: 1,
        maximum_distance: 6.0,
        ..default()
    };
    let from = Transform::from_xyz(-2.0, 3.0, 0.8).looking_at(Vec3::ZERO, Vec3::Y);
    commands.spawn((sun, shadows.build(), from));
    commands.insert_resource(GlobalAmbientLight {
        brightness: 400.0,
        ..default()
    });
}
