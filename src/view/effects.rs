//! What the camera and the air add to the picture: bloom, depth of field and haze.

use bevy::{
    light::{FogVolume, VolumetricFog},
    post_process::{
        bloom::{Bloom, BloomCompositeMode, BloomPrefilter},
        dof::{DepthOfField, DepthOfFieldMode},
    },
    prelude::*,
    render::renderer::RenderDevice,
};

use super::{Exhibit, Picture, Viewpoint, camera::MainCamera, lens::Lens};
use crate::scene::Look;

/// At a `depth_of_field` of 1, what is far away is blurred over this share of the picture's height.
const MAX_BLUR: f32 = 0.05;
/// The side of the cube of haze, in radii of the scene.
const HAZE_WIDTH: f32 = 5.0;

pub fn apply(
    mut commands: Commands,
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    camera: Single<Entity, With<MainCamera>>,
    volume: Option<Single<Entity, With<FogVolume>>>,
    device: Res<RenderDevice>,
) {
    let look = &exhibit.scene().look;
    let mut camera = commands.entity(*camera);
    let bloom = bloom(look, &picture, device.limits().max_texture_dimension_2d);
    camera.insert((bloom, if exhibit.is_draft { Msaa::Off } else { Msaa::Sample4 }));
    // Bevy's depth of field makes the whole picture opaque.
    if look.depth_of_field > 0.0 && !exhibit.is_draft && !exhibit.is_transparent {
        camera.insert(depth_of_field(look, &viewpoint, &picture));
    } else {
        camera.remove::<DepthOfField>();
    }
    if look.haze == 0.0 || exhibit.is_draft || exhibit.is_transparent {
        camera.remove::<VolumetricFog>();
        volume.into_iter().for_each(|volume| commands.entity(*volume).despawn());
        return;
    }
    camera.insert(VolumetricFog {
        ambient_intensity: 0.0,
        ..default()
    });
    let radius = exhibit.outline.radius() as f32;
    let haze = FogVolume {
        density_factor: 0.25 * look.haze as f32 / radius,
        absorption: 0.02,
        scattering: 0.6,
        scattering_asymmetry: 0.3,
        ..default()
    };
    let place =
        Transform::from_translation(exhibit.outline.centre().as_vec3()).with_scale(Vec3::splat(HAZE_WIDTH * radius));
    let volume = volume.map_or_else(|| commands.spawn_empty().id(), |volume| *volume);
    commands.entity(volume).insert((haze, place));
}

/// Only light above the screen's white blooms, so backgrounds and plain colours stay exact.
fn bloom(look: &Look, picture: &Picture, largest_side: u32) -> Bloom {
    // Its texture has the picture's shape and this height, which must leave a long strip within the driver's limit.
    let height = Bloom::NATURAL.max_mip_dimension * picture.size.y / picture.frame_size().y;
    Bloom {
        max_mip_dimension: height.min(largest_side * picture.size.y / picture.size.x).max(4),
        intensity: 0.4 * look.bloom as f32,
        low_frequency_boost: 0.15 * look.bloom.min(1.0) as f32,
        prefilter: BloomPrefilter {
            threshold: 1.0,
            threshold_softness: 0.0,
        },
        composite_mode: BloomCompositeMode::Additive,
        ..Bloom::NATURAL
    }
}

/// The thin lens whose circle of confusion at infinity is as the look asks, whatever the scene's size.
fn depth_of_field(look: &Look, viewpoint: &Viewpoint, picture: &Picture) -> DepthOfField {
    let height = picture.size.y;
    let half_height = Lens::of(viewpoint, picture).half_height() as f32;
    let focal_distance = look.focus_distance.unwrap_or(viewpoint.distance) as f32;
    let sensor_height = 0.01 * focal_distance * half_height;
    let focal_length = sensor_height / 2.0 / half_height;
    let blur = MAX_BLUR * look.depth_of_field as f32 / picture.window()[1].y as f32;
    DepthOfField {
        mode: DepthOfFieldMode::Bokeh,
        focal_distance,
        sensor_height,
        aperture_f_stops: focal_length * focal_length / (sensor_height * blur * (focal_distance - focal_length)),
        max_circle_of_confusion_diameter: (blur * height as f32).min(96.0),
        max_depth: 100.0 * focal_distance,
    }
}
