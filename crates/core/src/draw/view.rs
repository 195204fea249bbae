//! What drawing knows of the camera and the light.

use std::f32::consts::PI;

use bevy::{
    camera::Exposure,
    ecs::schedule::{InternedScheduleLabel, ScheduleLabel},
    light::{CascadeShadowConfig, CascadeShadowConfigBuilder},
    math::DVec3,
    prelude::*,
    transform::helper::TransformHelper,
};

use super::DrawStep;

/// The camera and the light of this frame. The app writes it, and in a game [`FollowCameraPlugin`] does.
#[derive(Resource, Clone, Copy, Debug)]
pub struct DrawView {
    pub eye: DVec3,
    /// The height of the picture a metre from the eye, in metres.
    pub picture_height: f32,
    /// The width of a pixel a metre from the eye, in metres.
    pub pixel_size: f64,
    /// How strongly a liquid is lit, where 1 is usual.
    pub brightness: f32,
    /// The light of made-up walls for a liquid to mirror, where 1 is the screen's white.
    pub wall_light: Option<f32>,
    /// The screen's level for a unit of Bevy's light.
    pub exposure: f32,
    /// The strengths of ambient occlusion and of contact shadows, and how far they look in metres.
    pub occlusion: f32,
    pub contact_shadows: f32,
    pub occlusion_reach: f32,
    /// Leaves out soft shadows and caustics.
    pub is_draft: bool,
    /// Whether guide lines must be dark to be seen.
    pub is_light_stage: bool,
    pub focus: Option<Focus>,
    /// Whether what is painted goes to an export, and not to the renderer.
    pub is_capturing: bool,
}

/// The part of the world that the camera frames.
#[derive(Clone, Copy, Debug)]
pub struct Focus {
    /// From the eye to what it looks at.
    pub distance: f64,
    pub centre: DVec3,
    pub radius: f64,
    /// From the floor up to the centre.
    pub height: f64,
}

impl Default for DrawView {
    fn default() -> Self {
        Self {
            eye: DVec3::ZERO,
            picture_height: 1.0,
            pixel_size: 0.0,
            brightness: 1.0,
            wall_light: Some(0.3),
            exposure: 1.0,
            occlusion: 0.0,
            contact_shadows: 0.0,
            occlusion_reach: 0.0,
            is_draft: false,
            is_light_stage: false,
            focus: None,
            is_capturing: false,
        }
    }
}

impl DrawView {
    /// With a focus, a sun has one shadow map, which is spent on the depths where the scene and its shadow are.
    pub(super) fn cascades(&self) -> CascadeShadowConfig {
        let fitted = |focus: Focus| {
            let reach = (2.0 * focus.radius + focus.height) as f32;
            let depth = self.eye.distance(focus.centre) as f32;
            CascadeShadowConfigBuilder {
                num_cascades: 1,
                minimum_distance: (depth * 0.9 - reach).max(0.0),
                // A studio's wall is nearly four radii behind the scene.
                maximum_distance: depth + reach.max(4.2 * focus.radius as f32),
                ..default()
            }
        };
        self.focus.map(fitted).unwrap_or_default().into()
    }

    /// The height of the picture in metres at the focus, or without one at `position`.
    pub(super) fn picture_height_near(&self, position: Vec3) -> f32 {
        let distance = match self.focus {
            Some(focus) => focus.distance,
            None => self.eye.distance(position.into()),
        };
        self.picture_height * distance as f32
    }

    /// The unit vector across the line of sight to `position` that is nearest to `direction`.
    pub(crate) fn across(&self, position: Vec3, direction: Vec3) -> Vec3 {
        let sight = (position - self.eye.as_vec3()).normalize_or(Vec3::Z);
        direction
            .reject_from_normalized(sight)
            .try_normalize()
            .unwrap_or_else(|| sight.any_orthonormal_vector())
    }
}

/// Marks a camera that gets a depth prepass while a liquid is shown, which needs the depth of what is behind it.
#[derive(Component, Default)]
pub struct DrawCamera;

/// Fills the [`DrawView`] from the active 3D camera of the highest order, and from the lights.
pub struct FollowCameraPlugin {
    schedule: InternedScheduleLabel,
}

impl FollowCameraPlugin {
    /// The schedule is that of the `DrawPlugin`.
    pub fn new(schedule: impl ScheduleLabel) -> Self {
        Self {
            schedule: schedule.intern(),
        }
    }
}

impl Default for FollowCameraPlugin {
    fn default() -> Self {
        Self::new(PostUpdate)
    }
}

impl Plugin for FollowCameraPlugin {
    fn build(&self, app: &mut App) {
        let systems = (mark_cameras, follow_camera);
        app.add_systems(self.schedule, systems.in_set(DrawStep::View));
    }
}

fn mark_cameras(mut commands: Commands, cameras: Query<Entity, (With<Camera3d>, Without<DrawCamera>)>) {
    for camera in cameras {
        commands.entity(camera).try_insert(DrawCamera);
    }
}

fn follow_camera(
    cameras: Query<(Entity, &Camera, &Projection, Option<&Exposure>), With<Camera3d>>,
    suns: Query<&DirectionalLight>,
    transforms: TransformHelper,
    mut view: ResMut<DrawView>,
) {
    let active = cameras.iter().filter(|(_, camera, ..)| camera.is_active);
    let Some((entity, camera, projection, exposure)) =
        active.max_by_key(|(entity, camera, ..)| (camera.order, *entity))
    else {
        return;
    };
    if let Ok(transform) = transforms.compute_global_transform(entity) {
        view.eye = transform.translation().into();
    }
    view.pixel_size = 0.0;
    if let (Projection::Perspective(lens), Some(size)) = (projection, camera.physical_viewport_size()) {
        view.picture_height = 2.0 * (lens.fov / 2.0).tan();
        view.pixel_size = f64::from(view.picture_height) / f64::from(size.y.max(1));
    }
    // How bright a white surface that faces the sun looks. The floor stands in for lamps, which are not counted.
    let illuminance = suns.iter().map(|sun| sun.illuminance).fold(0.0, f32::max);
    view.exposure = exposure.copied().unwrap_or_default().exposure();
    let white = illuminance / PI * view.exposure;
    view.brightness = white.clamp(0.5, 1.5);
}
