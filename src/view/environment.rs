//! Surroundings as the renderer takes them: blurred for each roughness, after Karis (2013), "Real Shading in Unreal
//! Engine 4". That is done once, and on the CPU, so that every frame has the same light.

use std::{f32::consts::TAU, sync::Arc};

use bevy::{
    asset::RenderAssetUsages,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension},
};
use half::f16;
use kinetarium_core::library::{Library, Panorama};
use rayon::prelude::*;

use super::scenery;
use crate::scene::{Scenery, Surroundings};

const SPECULAR_LEVELS: u32 = 8;
const SAMPLES: u32 = 64;
/// The angle in radians over which a backdrop is blurred at the most.
const MAX_BLUR: f32 = 0.3;

/// The latest surroundings that were asked for.
#[derive(Resource, Default)]
pub struct Environment {
    source: Option<(Scenery, Arc<Panorama>)>,
    light: Option<EnvironmentMapLight>,
    /// With its blur.
    backdrop: Option<(f64, Handle<Image>)>,
}

impl Environment {
    pub fn panorama(&mut self, scenery: &Scenery, library: &Library) -> Option<Arc<Panorama>> {
        let is_current = |(known, panorama): &(Scenery, Arc<Panorama>)| match scenery {
            Scenery::Hdri { path } => library
                .frozen()
                .panorama(path)
                .is_ok_and(|own| Arc::ptr_eq(&own, panorama)),
            _ => known == scenery,
        };
        if !self.source.as_ref().is_some_and(is_current) {
            *self = Self {
                source: Some((scenery.clone(), scenery::panorama(scenery, library)?)),
                ..default()
            };
        }
        self.source.as_ref().map(|(_, panorama)| panorama.clone())
    }

    pub fn light(
        &mut self,
        own: &Surroundings,
        library: &Library,
        images: &mut Assets<Image>,
    ) -> Option<EnvironmentMapLight> {
        let panorama = self.panorama(&own.source, library)?;
        let light = self.light.get_or_insert_with(|| {
            let pyramid = Pyramid::of(&panorama);
            let roughness = |level: u32| (level as f32 / (SPECULAR_LEVELS - 1) as f32).powi(2);
            let specular = |direction, level| pyramid.glossy(direction, roughness(level));
            EnvironmentMapLight {
                diffuse_map: images.add(cube_map(16, 1, |direction, _| pyramid.diffuse(direction))),
                specular_map: images.add(cube_map(1 << (SPECULAR_LEVELS - 1), SPECULAR_LEVELS, specular)),
                ..default()
            }
        });
        Some(EnvironmentMapLight {
            intensity: own.strength as f32,
            rotation: Quat::from_rotation_y(own.rotation_deg.to_radians() as f32),
            ..light.clone()
        })
    }

    pub fn backdrop(
        &mut self,
        own: &Surroundings,
        library: &Library,
        images: &mut Assets<Image>,
    ) -> Option<Handle<Image>> {
        let panorama = self.panorama(&own.source, library).filter(|_| own.backdrop)?;
        if self.backdrop.as_ref().is_none_or(|(blur, _)| *blur != own.blur) {
            let blurred = (own.blur > 0.0).then(|| {
                let pyramid = Pyramid::of(&panorama);
                Panorama::from_fn(192, |direction| {
                    pyramid.glossy(direction, MAX_BLUR * (own.blur as f32).powi(2))
                })
            });
            self.backdrop = Some((own.blur, images.add(flat_map(blurred.as_ref().unwrap_or(&panorama)))));
        }
        self.backdrop.as_ref().map(|(_, image)| image.clone())
    }
}

/// A panorama at sizes that halve.
struct Pyramid(Vec<Panorama>);

impl Pyramid {
    fn of(panorama: &Panorama) -> Self {
        let halve = |level: &Panorama| (level.size.y > 8).then(|| level.halved());
        Self(std::iter::successors(Some(panorama.clone()), halve).collect())
    }

    /// The light from a patch about this many radians across.
    fn at(&self, direction: Vec3, angle: f32) -> Vec3 {
        let level = (angle * self.0[0].size.x as f32 / TAU).max(1.0).log2();
        self.0[(level.round() as usize).min(self.0.len() - 1)].at(direction)
    }

    /// The mean over directions that lie at `angle(share)` from `axis`, weighted by `weight` of that angle.
    fn mean(&self, axis: Vec3, angle: impl Fn(f32) -> f32, weight: impl Fn(f32) -> f32) -> Vec3 {
        const GOLDEN_ANGLE: f32 = 2.399_963;
        let (across, up) = axis.any_orthonormal_pair();
        let sample = |number: u32| {
            let share = (number as f32 + 0.5) / SAMPLES as f32;
            let [inner, own, outer] = [-0.4, 0.0, 0.4].map(|step| angle(share + step / SAMPLES as f32));
            // Each sample stands for a ring's worth of solid angle, and is read from a level that is as coarse.
            let patch = (TAU * (inner.cos() - outer.cos()).abs()).sqrt();
            let around = Vec2::from_angle(GOLDEN_ANGLE * number as f32) * own.sin();
            let direction = axis * own.cos() + across * around.x + up * around.y;
            self.at(direction, 1.3 * patch).extend(1.0) * weight(own)
        };
        let sum: Vec4 = (0..SAMPLES).map(sample).sum();
        sum.truncate() / sum.w
    }

    /// Through a GGX lobe of this width.
    fn glossy(&self, direction: Vec3, alpha: f32) -> Vec3 {
        if alpha < 0.005 {
            return self.at(direction, 0.012);
        }
        self.mean(
            direction,
            |share| 2.0 * (alpha * (share / (1.0 - share)).sqrt()).atan(),
            |angle| angle.cos().max(0.0),
        )
    }

    fn diffuse(&self, normal: Vec3) -> Vec3 {
        self.mean(normal, |share| share.sqrt().asin(), |_| 1.0)
    }
}

fn half_floats(light: Vec3) -> [u8; 8] {
    let halves = light
        .extend(1.0)
        .to_array()
        .map(|channel| f16::from_f32(channel).to_le_bytes());
    bytemuck::cast(halves)
}

fn flat_map(panorama: &Panorama) -> Image {
    let size = Extent3d {
        width: panorama.size.x,
        height: panorama.size.y,
        depth_or_array_layers: 1,
    };
    let data = panorama.light.iter().copied().flat_map(half_floats).collect();
    let mut image = Image::new(
        size,
        TextureDimension::D2,
        data,
        TextureFormat::Rgba16Float,
        RenderAssetUsages::RENDER_WORLD,
    );
    image.sampler = ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u: ImageAddressMode::Repeat,
        ..ImageSamplerDescriptor::linear()
    });
    image
}

/// `light` takes a direction and a mip level.
pub fn cube_map(size: u32, levels: u32, light: impl Fn(Vec3, u32) -> Vec3 + Sync) -> Image {
    let mut data = Vec::new();
    for (face, level) in (0..6).flat_map(|face| (0..levels).map(move |level| (face, level))) {
        let side = size >> level;
        let texel = |index: u32| {
            let [u, v] = [index % side, index / side].map(|place| (2 * place + 1) as f32 / side as f32 - 1.0);
            let faces = [
                [1.0, -v, -u],
                [-1.0, -v, u],
                [u, 1.0, v],
                [u, -1.0, -v],
                [u, -v, 1.0],
                [-u, -v, -1.0],
            ];
            // Cube maps are left-handed.
            half_floats(light(
                (Vec3::from(faces[face]) * Vec3::new(1.0, 1.0, -1.0)).normalize(),
                level,
            ))
        };
        data.extend(
            (0..side * side)
                .into_par_iter()
                .map(texel)
                .collect::<Vec<[u8; 8]>>()
                .as_flattened(),
        );
    }
    let extent = Extent3d {
        width: size,
        height: size,
        depth_or_array_layers: 6,
    };
    let mut image = Image::new_uninit(
        extent,
        TextureDimension::D2,
        TextureFormat::Rgba16Float,
        RenderAssetUsages::RENDER_WORLD,
    );
    image.data = Some(data);
    image.texture_descriptor.mip_level_count = levels;
    image.texture_view_descriptor = Some(TextureViewDescriptor {
        dimension: Some(TextureViewDimension::Cube),
        ..default()
    });
    image
}

#[test]
fn blurring_keeps_even_light_and_gives_a_cap_of_sky_its_irradiance() {
    let even = Pyramid::of(&Panorama::from_fn(32, |_| Vec3::splat(2.0)));
    assert!(even.glossy(Vec3::X, 0.3).abs_diff_eq(Vec3::splat(2.0), 1e-4));
    // Under a cap of half-angle θ, the irradiance over π is sin²θ.
    let cap = Pyramid::of(&Panorama::from_fn(128, |direction| {
        Vec3::splat(f32::from(direction.y > 0.5))
    }));
    assert!((cap.diffuse(Vec3::Y).x - 0.75).abs() < 0.03);
}
