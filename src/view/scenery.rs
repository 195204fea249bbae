//! The built-in surroundings, made in code. In each, the main light stands toward +z.

use bevy::prelude::*;
use kinetarium_core::library::{Library, Panorama};

use crate::scene::Scenery;

const HEIGHT: u32 = 256;

/// A glowing rectangle: its direction, the tangents of half its width and height, and its light.
type Panel = (Vec3, Vec2, Vec3);

const SOFTBOXES: [Panel; 4] = [
    (
        Vec3::new(0.0, 0.7, 0.7),
        Vec2::new(0.42, 0.3),
        Vec3::new(4.2, 4.05, 3.8),
    ),
    (
        Vec3::new(0.95, 0.2, 0.2),
        Vec2::new(0.2, 0.45),
        Vec3::new(1.7, 1.85, 2.1),
    ),
    (
        Vec3::new(-0.75, 0.3, -0.6),
        Vec2::new(0.12, 0.5),
        Vec3::new(3.6, 3.6, 3.7),
    ),
    (
        Vec3::new(-0.8, 0.1, 0.6),
        Vec2::new(0.3, 0.3),
        Vec3::new(0.7, 0.68, 0.62),
    ),
];
const STRIPS: [Panel; 6] = [
    (
        Vec3::new(0.0, 0.85, 0.5),
        Vec2::new(1.3, 0.13),
        Vec3::new(5.0, 4.8, 4.5),
    ),
    (
        Vec3::new(0.0, 0.55, -0.83),
        Vec2::new(1.0, 0.1),
        Vec3::new(3.4, 3.6, 4.0),
    ),
    (
        Vec3::new(0.92, 0.15, -0.35),
        Vec2::new(0.07, 0.8),
        Vec3::new(6.0, 6.4, 7.0),
    ),
    (
        Vec3::new(-0.92, 0.15, -0.35),
        Vec2::new(0.07, 0.8),
        Vec3::new(7.0, 6.4, 5.6),
    ),
    (
        Vec3::new(0.6, 0.1, 0.8),
        Vec2::new(0.16, 0.6),
        Vec3::new(0.9, 0.9, 0.95),
    ),
    (
        Vec3::new(-0.5, 0.1, 0.86),
        Vec2::new(0.24, 0.6),
        Vec3::new(0.6, 0.58, 0.55),
    ),
];

fn smoothstep(from: f32, to: f32, value: f32) -> f32 {
    let share = ((value - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

fn panels(all: &[Panel], direction: Vec3) -> Vec3 {
    let one = |&(toward, half, light): &Panel| {
        let seen = Transform::default().looking_to(toward, Vec3::Y).rotation.inverse() * direction;
        let place = seen.truncate().abs() / (-seen.z).max(1e-6) / half;
        // It is brightest in the middle, as a lamp behind cloth is.
        light
            * smoothstep(1.0, 0.85, place.x)
            * smoothstep(1.0, 0.85, place.y)
            * (1.2 - 0.3 * place.length_squared().min(2.0))
    };
    all.iter().map(one).sum()
}

fn softbox(direction: Vec3) -> Vec3 {
    let floor = (0.36 + 0.2 * direction.z) * smoothstep(0.1, -0.25, direction.y);
    panels(&SOFTBOXES, direction) + 0.13 + floor + 0.08 * direction.y.max(0.0)
}

fn strips(direction: Vec3) -> Vec3 {
    panels(&STRIPS, direction) + 0.015 + 0.09 * smoothstep(-0.2, 1.0, direction.y)
}

/// A sky from its colours at the zenith and the horizon, with a glow round the sun and ground below.
fn outdoors(direction: Vec3, [zenith, horizon, glow, ground]: [Vec3; 4], sun: Vec3) -> Vec3 {
    let nearness = direction.dot(sun.normalize()).midpoint(1.0);
    let haze = (-5.0 * direction.y.abs()).exp();
    let sky = zenith.lerp(horizon, haze) + glow * (nearness.powi(40) + 0.35 * haze * nearness.powi(3));
    sky.lerp(ground, smoothstep(0.0, -0.45, direction.y))
}

fn sky(direction: Vec3) -> Vec3 {
    let colors = [
        [0.16, 0.33, 0.72],
        [0.74, 0.82, 0.9],
        [0.9, 0.8, 0.6],
        [0.42, 0.39, 0.34],
    ];
    outdoors(direction, colors.map(Vec3::from), Vec3::new(0.0, 0.7, 0.7))
}

fn sunset(direction: Vec3) -> Vec3 {
    let colors = [
        [0.035, 0.06, 0.19],
        [0.5, 0.24, 0.24],
        [3.2, 1.2, 0.25],
        [0.04, 0.03, 0.045],
    ];
    outdoors(direction, colors.map(Vec3::from), Vec3::new(0.0, 0.08, 1.0))
}

pub fn panorama(scenery: &Scenery, library: &Library) -> Option<std::sync::Arc<Panorama>> {
    let light = match scenery {
        Scenery::Softbox => softbox,
        Scenery::Strips => strips,
        Scenery::Sky => sky,
        Scenery::Sunset => sunset,
        Scenery::Hdri { path } => return library.panorama(path).ok(),
    };
    Some(Panorama::from_fn(HEIGHT, light).into())
}
