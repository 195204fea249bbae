//! What a surface is made of, in the terms of glTF's metallic-roughness model. Colours are linear.

use std::sync::Arc;

use bevy::{
    color::{ColorToComponents, ColorToPacked, LinearRgba, Srgba},
    math::{UVec2, Vec2, Vec3, Vec4},
};
use image::RgbaImage;
use rayon::prelude::*;

use super::Bitmap;

#[derive(Clone, Debug)]
pub struct Material {
    pub name: String,
    pub base_color: Vec4,
    pub base_color_map: Option<Texture>,
    pub metallic: f32,
    pub roughness: f32,
    /// Roughness is in its green, and metalness in its blue.
    pub metallic_roughness_map: Option<Texture>,
    /// At 0.5 a non-metal mirrors 4% head on.
    pub reflectance: f32,
    pub normal_map: Option<Texture>,
    pub normal_scale: f32,
    pub occlusion_map: Option<Texture>,
    pub occlusion_strength: f32,
    pub emissive: Vec3,
    pub emissive_map: Option<Texture>,
    pub alpha: Alpha,
    pub is_two_sided: bool,
    pub shading: Shading,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    /// How far highlights are drawn out along u, from 0 to 1.
    pub anisotropy: f32,
    pub sheen: Vec3,
    pub sheen_roughness: f32,
    /// The share of the light that passes through as through glass.
    pub transmission: f32,
    /// The share that passes through as through paper.
    pub diffuse_transmission: f32,
    pub ior: f32,
    /// In the mesh's own units. At 0 it is a thin wall.
    pub thickness: f32,
    /// What is left of white light after `attenuation_distance` metres inside.
    pub attenuation_color: Vec3,
    pub attenuation_distance: f32,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::ONE,
            base_color_map: None,
            metallic: 0.0,
            roughness: 0.5,
            metallic_roughness_map: None,
            reflectance: 0.5,
            normal_map: None,
            normal_scale: 1.0,
            occlusion_map: None,
            occlusion_strength: 1.0,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: Alpha::Opaque,
            is_two_sided: true,
            shading: Shading::Lit,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            anisotropy: 0.0,
            sheen: Vec3::ZERO,
            sheen_roughness: 0.5,
            transmission: 0.0,
            diffuse_transmission: 0.0,
            ior: 1.5,
            thickness: 0.0,
            attenuation_color: Vec3::ONE,
            attenuation_distance: f32::INFINITY,
        }
    }
}

impl Material {
    pub fn textures(&self) -> impl Iterator<Item = &Texture> {
        let maps = [
            &self.base_color_map,
            &self.metallic_roughness_map,
            &self.normal_map,
            &self.occlusion_map,
            &self.emissive_map,
        ];
        maps.into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alpha {
    Opaque,
    /// There is a hole wherever the alpha is below this.
    Mask(f32),
    Blend,
}

#[derive(Clone, Debug)]
pub enum Shading {
    Lit,
    Unlit,
    Toon(Box<Toon>),
}

/// The figures of `VRMC_materials_mtoon` 1.0.
#[derive(Clone, Debug, Default)]
pub struct Toon {
    pub shade: Vec3,
    pub shade_map: Option<Texture>,
    /// Moves the edge between light and shade.
    pub shift: f32,
    /// At 1 that edge is sharp.
    pub toony: f32,
    pub rim: Vec3,
    pub rim_power: f32,
    pub rim_lift: f32,
    pub matcap: Vec3,
    pub matcap_map: Option<Texture>,
    pub outline: Option<Outline>,
}

#[derive(Clone, Debug)]
pub struct Outline {
    /// In the mesh's own units.
    pub width: f32,
    /// A factor on the width, in its green.
    pub width_map: Option<Texture>,
    pub material: Arc<Material>,
}

#[derive(Clone, Debug)]
pub struct Texture {
    pub image: Arc<Bitmap>,
    pub sampler: Sampler,
    /// Which of a primitive's two sets of UVs it uses.
    pub channel: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub wrap: [Wrap; 2],
    /// Whether its pixels stay sharp squares when it is magnified.
    pub is_nearest: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
    Mirror,
}

impl From<Arc<Bitmap>> for Texture {
    fn from(image: Arc<Bitmap>) -> Self {
        Self {
            image,
            sampler: Sampler::default(),
            channel: 0,
        }
    }
}

impl Texture {
    fn size(&self) -> UVec2 {
        self.image.pixels.dimensions().into()
    }

    /// The nearest pixel's channels as they are stored, from 0 to 1. The picture repeats.
    pub fn texel(&self, uv: Vec2) -> Vec4 {
        let place = (uv.fract_gl() * self.size().as_vec2()).as_uvec2().min(self.size() - 1);
        Vec4::from(self.image.pixels.get_pixel(place.x, place.y).0.map(f32::from)) / 255.0
    }

    /// A texture that is worked out from others, pixel by pixel, if there are any. A missing one counts as white.
    pub fn bake(maps: [Option<&Self>; 2], texel: impl Fn([Vec4; 2]) -> Vec4 + Sync) -> Option<Self> {
        let largest = maps
            .into_iter()
            .flatten()
            .max_by_key(|map| map.size().element_product())?;
        let size = largest.size();
        let mut pixels = RgbaImage::new(size.x, size.y);
        pixels.par_chunks_mut(4).enumerate().for_each(|(index, pixel)| {
            let place = UVec2::new(index as u32 % size.x, index as u32 / size.x);
            let uv = (place.as_vec2() + 0.5) / size.as_vec2();
            let value = texel(maps.map(|map| map.map_or(Vec4::ONE, |map| map.texel(uv))));
            pixel.copy_from_slice(&LinearRgba::from_vec4(value).to_u8_array());
        });
        Some(Self {
            image: Arc::new(pixels.into()),
            ..largest.clone()
        })
    }
}

pub fn from_srgb(color: Vec4) -> Vec4 {
    LinearRgba::from(Srgba::from_vec4(color)).to_vec4()
}

pub fn to_srgb(color: Vec4) -> Vec4 {
    Srgba::from(LinearRgba::from_vec4(color)).to_vec4()
}
