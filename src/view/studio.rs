//! The soft light that surrounds a scene: a cube map of a room with three large lamps, made in code.

use bevy::prelude::*;
use kinetarium_core::draw::{Lamp, LampShape};

use super::environment::cube_map;

/// Each lamp's direction, its angular radius in radians, and its light. The first stands where the main light does.
const LAMPS: [(Vec3, f32, Vec3); 3] = [
    (Vec3::new(0.0, 0.8, 0.6), 0.36, Vec3::new(7.0, 6.7, 6.2)),
    (Vec3::new(0.95, 0.25, 0.1), 0.3, Vec3::new(2.0, 2.3, 2.9)),
    (Vec3::new(-0.55, 0.4, -0.75), 0.28, Vec3::new(4.0, 4.1, 4.6)),
];

/// `walls` is the light that comes from everywhere else.
pub fn environment(walls: f32, images: &mut Assets<Image>) -> EnvironmentMapLight {
    const SPECULAR_LEVELS: u32 = 7;
    // Bevy picks the level by roughness, whose square is about the angle of the blur.
    let blur = |level: u32| 0.04 + (level as f32 / (SPECULAR_LEVELS - 1) as f32).powi(2);
    let mirrored =
        |direction: Vec3, level: u32| light_from(direction, blur(level), walls) + sheen(direction, blur(level));
    EnvironmentMapLight {
        diffuse_map: images.add(cube_map(16, 1, |direction, _| light_from(direction, 1.0, walls))),
        specular_map: images.add(cube_map(1 << (SPECULAR_LEVELS - 1), SPECULAR_LEVELS, mirrored)),
        ..default()
    }
}

/// A pale ceiling and a band of wall, which only smooth things mirror. Without them, metal would be black between the lamps.
fn sheen(direction: Vec3, blur: f32) -> Vec3 {
    let above = |height: f32| ((direction.y - height) / (0.15 + blur) + 0.5).clamp(0.0, 1.0);
    let panes = 0.6 + 0.4 * (3.0 * direction.x.atan2(direction.z)).cos();
    let light = 0.12 + 0.5 * above(0.5) + 0.55 * panes * (above(-0.25) - above(0.25));
    Vec3::splat(light * (1.0 - 5.0 * blur).clamp(0.0, 1.0).sqrt())
}

/// The room's lamps as suns.
pub fn lamps(rotation: Quat, intensity: f32) -> impl Iterator<Item = Lamp> {
    LAMPS.into_iter().map(move |(toward, radius, light)| Lamp {
        transform: Transform::default().looking_to(-(rotation * toward), Vec3::Y),
        color: light / light.max_element(),
        strength: intensity * light.max_element() * radius * radius,
        shape: LampShape::Sun { angle: 2.0 * radius },
        casts_shadows: false,
    })
}

fn light_from(direction: Vec3, blur: f32, walls: f32) -> Vec3 {
    let lamp = |(toward, radius, light): (Vec3, f32, Vec3)| {
        // Blurring spreads a lamp and keeps its power.
        let reach = radius.hypot(blur);
        let edge = ((reach - direction.angle_between(toward)) / (2.0 * blur) + 0.5).clamp(0.0, 1.0);
        light * (radius / reach).powi(2) * edge * edge * (3.0 - 2.0 * edge)
    };
    LAMPS.into_iter().map(lamp).sum::<Vec3>() + walls * (0.8 + 0.2 * direction.y)
}
