//! `KHR_materials_pbrSpecularGlossiness`, turned into metalness and roughness as the extension's appendix describes.

use bevy::math::{Vec3, Vec4};
use serde_json::Value;

use super::{
    materials::{Textures, share},
    numbers,
};
use crate::library::{
    Material, Texture,
    material::{from_srgb, to_srgb},
};

/// The share of the light that a non-metal mirrors head on.
const DIELECTRIC: f32 = 0.04;

/// The luma of ITU-R BT.601, taken over the squares of the channels.
fn brightness(color: Vec3) -> f32 {
    (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt()
}

/// The base colour and the metalness that reflect about as these colours do.
fn convert(diffuse: Vec4, specular: Vec3) -> (Vec4, f32) {
    let scattered = diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);
    // Both colours are linear in the base colour, which leaves a quadratic in the metalness.
    let linear = brightness(scattered) + brightness(specular) - 2.0 * DIELECTRIC;
    let constant = (DIELECTRIC - brightness(specular)).min(0.0);
    let root = (linear * linear - 4.0 * DIELECTRIC * constant).sqrt();
    let metallic = if constant < 0.0 {
        ((root - linear) / (2.0 * DIELECTRIC)).clamp(0.0, 1.0)
    } else {
        0.0
    };
    let from_diffuse = scattered / (1.0 - metallic).max(1e-6);
    let from_specular = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(1e-6);
    let color = from_diffuse.lerp(from_specular, metallic * metallic);
    (color.clamp(Vec3::ZERO, Vec3::ONE).extend(diffuse.w), metallic)
}

pub fn read(json: &Value, material: &mut Material, textures: &mut Textures) {
    let diffuse = numbers(&json["diffuseFactor"], Vec4::ONE);
    let specular = numbers(&json["specularFactor"], Vec3::ONE).extend(share(&json["glossinessFactor"], 1.0));
    let diffuse_map = textures.get(&json["diffuseTexture"]);
    let specular_map = textures.get(&json["specularGlossinessTexture"]);
    let maps = [diffuse_map.as_ref(), specular_map.as_ref()];
    let converted = |[diffuse_texel, specular_texel]: [Vec4; 2]| {
        let specular = specular * from_srgb(specular_texel);
        let (color, metallic) = convert(diffuse * from_srgb(diffuse_texel), specular.truncate());
        (color, Vec4::new(1.0, 1.0 - specular.w, metallic, 1.0))
    };
    material.base_color_map = Texture::bake(maps, |texels| to_srgb(converted(texels).0));
    material.metallic_roughness_map = Texture::bake(maps, |texels| converted(texels).1);
    let (color, packed) = match material.base_color_map {
        Some(_) => (Vec4::ONE, Vec4::ONE),
        None => converted([Vec4::ONE; 2]),
    };
    material.base_color = color;
    material.roughness = packed.y;
    material.metallic = packed.z;
}

#[test]
fn plastic_and_gold_come_out_as_themselves() {
    let red = Vec4::new(0.8, 0.1, 0.1, 1.0);
    let (color, metallic) = convert(red, Vec3::splat(DIELECTRIC));
    assert!(color.abs_diff_eq(red, 1e-3) && metallic < 1e-3);
    let gold = Vec3::new(1.0, 0.766, 0.336);
    let (color, metallic) = convert(Vec4::W, gold);
    assert!(color.truncate().abs_diff_eq(gold, 1e-3) && metallic > 0.999);
}
