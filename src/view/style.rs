//! What a scene's look comes to, with its stage's own values filled in.

use bevy::prelude::*;
use kinetarium_core::draw::{Lamp, LampShape};

use crate::scene::{Color, Look, Scenery, Stage, Surroundings};

pub struct Style {
    pub background: Color,
    pub floor: Color,
    pub floor_roughness: f32,
    pub reflection: f64,
    /// For a floor that is painted with its colour: how much of that the main light's shadow takes. Any other is lit.
    pub painted_shadow: Option<f32>,
    /// The radius of the floor, in radii of the scene.
    pub floor_radius: f64,
    pub grid: bool,
    /// With none, it is in a room with three lamps, whose walls give this light.
    pub surroundings: Option<Surroundings>,
    pub walls: f32,
    pub main_light: Lamp,
}

impl Style {
    pub fn of(look: &Look) -> Self {
        let hex = Color::hex;
        let surroundings = |source: Scenery, strength: f64, backdrop: bool| Surroundings {
            source,
            strength: strength * look.brightness,
            rotation_deg: look.light_azimuth_deg,
            backdrop: backdrop && look.background.is_none(),
            blur: 0.0,
        };
        let rotation = Quat::from_rotation_y(look.light_azimuth_deg.to_radians() as f32)
            * Quat::from_rotation_x(-look.light_elevation_deg.to_radians() as f32);
        let sun = |strength: f32, degrees: f64| Lamp {
            transform: Transform::from_rotation(rotation),
            color: look.light_color.linear().to_vec3(),
            strength: strength * look.brightness as f32,
            shape: LampShape::Sun {
                angle: look.light_size_deg.unwrap_or(degrees).to_radians() as f32,
            },
            casts_shadows: look.shadows,
        };
        let gallery = Self {
            background: hex(0x05060b),
            floor: hex(0x181b27),
            floor_roughness: 0.3,
            reflection: 0.16,
            painted_shadow: Some(0.5),
            floor_radius: 2.6,
            grid: false,
            surroundings: None,
            walls: 0.06,
            main_light: sun(0.5, 0.0),
        };
        let own = match look.stage {
            Stage::Gallery => gallery,
            Stage::Laboratory => Self {
                background: hex(0xdde2e9),
                floor: hex(0xf1f2f4),
                floor_roughness: 0.7,
                reflection: 0.0,
                painted_shadow: Some(0.36),
                floor_radius: 6.0,
                grid: true,
                walls: 0.75,
                ..gallery
            },
            Stage::Studio => Self {
                background: look.floor_color.unwrap_or(hex(0xcfcbc4)),
                floor: hex(0xcfcbc4),
                floor_roughness: 0.8,
                reflection: 0.0,
                painted_shadow: None,
                floor_radius: 80.0,
                surroundings: Some(surroundings(Scenery::Softbox, 0.7, false)),
                main_light: sun(0.65, 14.0),
                ..gallery
            },
            Stage::Daylight => Self {
                background: hex(0xdfe9f3),
                floor: hex(0xcdc3b2),
                floor_roughness: 0.85,
                reflection: 0.0,
                painted_shadow: None,
                floor_radius: 60.0,
                surroundings: Some(surroundings(Scenery::Sky, 0.85, true)),
                main_light: sun(0.95, 2.0),
                ..gallery
            },
        };
        Self {
            background: look.background.unwrap_or(own.background),
            floor: look.floor_color.unwrap_or(own.floor),
            floor_roughness: look
                .floor_roughness
                .map_or(own.floor_roughness, |roughness| roughness as f32),
            reflection: look.reflection.unwrap_or(own.reflection),
            grid: look.grid.unwrap_or(own.grid),
            surroundings: look.surroundings.clone().or(own.surroundings),
            ..own
        }
    }
}
