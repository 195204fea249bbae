//! A flag in the wind, and a jelly that knocks over a game's own Rapier crates. The jelly has the game's material.

use bevy::{light::CascadeShadowConfigBuilder, prelude::*};
use bevy_kinetarium::{
    prelude::*,
    settings::{ClothShape, Palette, Pin, Shape, Surface},
};
use bevy_rapier3d::prelude::*;

fn main() {
    App::new()
        .add_plugins((
            DefaultPlugins,
            RapierPhysicsPlugin::<NoUserData>::default(),
            KinetariumPlugins,
        ))
        .insert_resource(ClearColor(Color::srgb(0.55, 0.74, 0.86)))
        .add_systems(Startup, (spawn_level, spawn_flag, spawn_jelly))
        .run();
}

fn spawn_flag(mut commands: Commands) {
    let flag = Cloth {
        shape: ClothShape::Rect {
            corner: DVec3::ZERO,
            u: DVec3::X * 1.1,
            v: DVec3::NEG_Y * 0.65,
            resolution: UVec2::new(34, 20),
        },
        // The edge along the pole.
        pins: vec![Pin {
            min: DVec3::new(-0.01, -0.7, -0.01),
            max: DVec3::splat(0.01),
            ..default()
        }],
        colors: Palette::Stops {
            colors: [0xd6203c, 0xff7a2e, 0xffd04a].map(settings::Color::hex).into(),
        },
        finish: settings::Finish::of(Surface::Satin),
        ..default()
    };
    commands.spawn((flag, Transform::from_xyz(-1.27, 1.68, -0.6)));
    commands.spawn(Wind {
        velocity: DVec3::new(7.0, 0.0, 1.0),
        gust_size: 0.8,
        gust_seconds: 0.6,
        gusts: 0.5,
        ..default()
    });
}

fn spawn_jelly(mut commands: Commands, mut materials: ResMut<Assets<StandardMaterial>>) {
    let jelly = SoftBody {
        shape: Shape::Sphere { radius: 0.26 },
        position: DVec3::ZERO,
        velocity: DVec3::new(3.6, 2.0, 0.0),
        cell_size: 0.075,
        young_modulus: 12_000.0,
        ..default()
    };
    let lime = materials.add(StandardMaterial {
        base_color: Color::srgb(0.25, 0.8, 0.2),
        perceptual_roughness: 0.15,
        ..default()
    });
    commands.spawn((
        jelly,
        Transform::from_xyz(-1.7, 0.9, 0.2),
        OwnMaterial,
        MeshMaterial3d(lime),
    ));
}

fn spawn_level(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mut block = |size: Vec3, centre: Vec3, color: Color| {
        (
            Collider::cuboid(size.x / 2.0, size.y / 2.0, size.z / 2.0),
            Mesh3d(meshes.add(Cuboid::from_size(size))),
            MeshMaterial3d(materials.add(color)),
            Transform::from_translation(centre),
        )
    };
    commands.spawn(block(
        Vec3::new(200.0, 1.0, 200.0),
        Vec3::NEG_Y * 0.5,
        Color::srgb(0.86, 0.78, 0.64),
    ));
    commands.spawn(block(
        Vec3::new(0.035, 1.75, 0.035),
        Vec3::new(-1.3, 0.875, -0.6),
        Color::WHITE,
    ));
    for row in 0..4 {
        for column in 0..4 - row {
            let across = column as f32 + row as f32 / 2.0 - 1.5;
            let centre = Vec3::new(0.6 + 0.13 * across, 0.12 + 0.24 * row as f32, 0.2 + 0.27 * across);
            let color = Color::hsl(215.0 - 12.0 * row as f32, 0.7, 0.36 + 0.08 * column as f32);
            let body = (RigidBody::Dynamic, ColliderMassProperties::Density(300.0));
            commands.spawn((body, block(Vec3::splat(0.24), centre, color)));
        }
    }

    let view = Transform::from_xyz(-0.5, 1.15, 3.0).looking_at(Vec3::new(0.0, 0.8, 0.0), Vec3::Y);
    commands.spawn((Camera3d::default(), view));
    let sun = DirectionalLight {
        illuminance: 4500.0,
        shadow_maps_enabled: true,
        ..default()
    };
    let shadows = CascadeShadowConfigBuilder {
        num_cascades: 1,
        maximum_distance: 8.0,
        ..default()
    };
    let from = Transform::from_xyz(-2.0, 3.0, 1.6).looking_at(Vec3::ZERO, Vec3::Y);
    commands.spawn((sun, shadows.build(), from));
    commands.insert_resource(GlobalAmbientLight {
        brightness: 350.0,
        ..default()
    });
}
