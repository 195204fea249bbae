//! A source of light, whichever program shows it, and the entity that shows it here.

use std::f32::consts::PI;

use bevy::{
    camera::visibility::RenderLayers,
    light::{SunDisk, VolumetricLight},
    prelude::*,
};

use super::{Canvas, DrawView, canvas::DrawOrder};

/// It shines along its −z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lamp {
    pub transform: Transform,
    /// Linear.
    pub color: Vec3,
    /// How bright a white thing that faces it looks, where 1 is the screen's white. Except for a sun, that is at a metre.
    pub strength: f32,
    pub shape: LampShape,
    pub casts_shadows: bool,
}

/// Sizes are in metres, and angles in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LampShape {
    Point {
        radius: f32,
    },
    /// Its light fades between the two angles from its axis.
    Spot {
        radius: f32,
        inner: f32,
        outer: f32,
    },
    Area {
        size: Vec2,
    },
    /// The angle is that across its disc.
    Sun {
        angle: f32,
    },
}

/// Light that would make a white thing darker than this is left out, which bounds a lamp's range.
const FAINTEST: f32 = 2e-4;
/// The half-angle in radians within which an area light casts shadows.
const AREA_SHADOW_ANGLE: f32 = 1.2;

/// The entities that show a canvas's lamps, each with what it shows.
#[derive(Default)]
pub struct Lamps {
    pub(super) painted: Vec<Lamp>,
    shown: Vec<(Entity, Lamp)>,
}

impl Lamps {
    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.shown.iter().map(|(entity, _)| *entity)
    }
}

impl Lamp {
    fn insert(&self, mut entity: EntityCommands, view: &DrawView) {
        let color = LinearRgba::from_vec3(self.color).into();
        let lux = self.strength * PI / view.exposure;
        let range = (self.strength / FAINTEST).sqrt().max(0.1);
        let shadow_maps_enabled = self.casts_shadows;
        let softened = |size: f32| if view.is_draft { 0.0 } else { size };
        let spot = |radius: f32, inner_angle: f32, outer_angle: f32| SpotLight {
            color,
            intensity: 4.0 * PI * lux,
            range,
            radius: softened(radius),
            inner_angle,
            outer_angle,
            shadow_maps_enabled,
            shadow_depth_bias: 0.005,
            shadow_map_near_z: 0.02,
            ..default()
        };
        match self.shape {
            LampShape::Point { radius } => entity.try_insert(PointLight {
                color,
                intensity: 4.0 * PI * lux,
                range,
                radius: softened(radius),
                shadow_maps_enabled,
                shadow_depth_bias: 0.005,
                shadow_map_near_z: 0.02,
                ..default()
            }),
            LampShape::Spot { radius, inner, outer } => entity.try_insert(spot(radius, inner, outer)),
            LampShape::Area { size } => {
                let panel = RectLight {
                    color,
                    intensity: PI * lux,
                    range,
                    width: size.x,
                    height: size.y,
                };
                // See lamps.wgsl.
                let dark = SpotLight {
                    intensity: 0.0,
                    ..spot(size.element_sum() / 4.0, 0.0, AREA_SHADOW_ANGLE)
                };
                entity.try_insert((panel, dark))
            }
            LampShape::Sun { angle } => {
                let sun = DirectionalLight {
                    color,
                    illuminance: lux,
                    shadow_maps_enabled,
                    shadow_depth_bias: view.focus.map_or(0.02, |focus| 0.004 * focus.radius as f32),
                    ..default()
                };
                let disc = SunDisk {
                    angular_size: softened(angle),
                    intensity: 0.0,
                };
                entity.try_insert((sun, disc, view.cascades()))
            }
        };
        // A host may keep its floor on a second layer.
        let layers = RenderLayers::from_layers(&[0, 1]);
        entity.try_insert((
            self.transform,
            GlobalTransform::from(self.transform),
            layers,
            VolumetricLight,
        ));
    }
}

pub fn show(mut commands: Commands, order: Res<DrawOrder>, mut canvases: Query<&mut Canvas>, view: Res<DrawView>) {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let Lamps { painted, shown } = &mut canvas.lamps;
        let kind = |lamp: &Lamp| std::mem::discriminant(&lamp.shape);
        let kept = shown
            .iter()
            .zip(&*painted)
            .take_while(|((_, old), new)| kind(old) == kind(new))
            .count();
        for (entity, _) in shown.drain(kept..) {
            commands.entity(entity).try_despawn();
        }
        shown.extend(painted[kept..].iter().map(|&lamp| (commands.spawn_empty().id(), lamp)));
        for ((entity, _), lamp) in shown.iter().zip(&*painted) {
            lamp.insert(commands.entity(*entity), &view);
        }
    }
}
