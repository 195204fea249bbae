//! Materials and their textures.

use std::io;

use bevy::prelude::Vec3;
use kinetarium_core::{
    draw::Shared,
    library::{Alpha, Material, Shading, Texture, material::Wrap},
};
use serde_json::{Value, json};

use super::Document;
use crate::export::pictures;

fn texture_info(texture: &Texture, document: &mut Document) -> io::Result<Value> {
    let key = Shared(texture.image.clone());
    if !document.images.contains_key(&key) {
        let (bytes, format) = pictures::encode(&texture.image)?;
        let view = document.view(&bytes, None);
        let image = document.push("images", json!({"bufferView": view, "mimeType": format.to_mime_type()}));
        document.images.insert(key.clone(), image);
    }
    // The numbers are OpenGL's.
    let [across, down] = texture.sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => 10497,
        Wrap::Clamp => 33071,
        Wrap::Mirror => 33648,
    });
    let filter = if texture.sampler.is_nearest { 9728 } else { 9729 };
    let sampler = document.push(
        "samplers",
        json!({"wrapS": across, "wrapT": down, "magFilter": filter, "minFilter": 9987}),
    );
    let number = document.push("textures", json!({"source": document.images[&key], "sampler": sampler}));
    Ok(json!({"index": number, "texCoord": texture.channel}))
}

pub fn write(own: &Material, document: &mut Document) -> io::Result<usize> {
    let strength = own.emissive.max_element().max(1.0);
    let mut json = json!({
        "name": own.name,
        "pbrMetallicRoughness": {
            "baseColorFactor": own.base_color.to_array().map(|channel| channel.clamp(0.0, 1.0)),
            "metallicFactor": own.metallic,
            "roughnessFactor": own.roughness,
        },
        "emissiveFactor": (own.emissive / strength).to_array(),
        "doubleSided": own.is_two_sided,
    });
    match own.alpha {
        Alpha::Opaque => {}
        Alpha::Mask(cutoff) => (json["alphaMode"], json["alphaCutoff"]) = ("MASK".into(), cutoff.into()),
        Alpha::Blend => json["alphaMode"] = "BLEND".into(),
    }
    for (key, map) in [
        ("baseColorTexture", &own.base_color_map),
        ("metallicRoughnessTexture", &own.metallic_roughness_map),
    ] {
        if let Some(map) = map {
            json["pbrMetallicRoughness"][key] = texture_info(map, document)?;
        }
    }
    if let Some(map) = &own.emissive_map {
        json["emissiveTexture"] = texture_info(map, document)?;
    }
    if let Some(map) = &own.normal_map {
        json["normalTexture"] = texture_info(map, document)?;
        json["normalTexture"]["scale"] = own.normal_scale.into();
    }
    if let Some(map) = &own.occlusion_map {
        json["occlusionTexture"] = texture_info(map, document)?;
        json["occlusionTexture"]["strength"] = own.occlusion_strength.into();
    }

    // Light is tinted at the surface unless there is a volume, and a volume needs some thickness.
    let mut volume =
        json!({"thicknessFactor": own.thickness.max(0.01), "attenuationColor": own.attenuation_color.to_array()});
    if own.attenuation_distance.is_finite() {
        volume["attenuationDistance"] = own.attenuation_distance.into();
    }
    let coat = json!({"clearcoatFactor": own.clearcoat, "clearcoatRoughnessFactor": own.clearcoat_roughness});
    let sheen = own.sheen * own.base_color.truncate().map(f32::sqrt);
    let extensions = [
        ("unlit", matches!(own.shading, Shading::Unlit), json!({})),
        (
            "emissive_strength",
            strength > 1.0,
            json!({"emissiveStrength": strength}),
        ),
        ("ior", own.ior != 1.5, json!({"ior": own.ior})),
        (
            "specular",
            own.reflectance < 0.49,
            json!({"specularFactor": (own.reflectance / 0.5).powi(2)}),
        ),
        ("clearcoat", own.clearcoat > 0.0, coat),
        (
            "sheen",
            own.sheen != Vec3::ZERO,
            json!({"sheenColorFactor": sheen.to_array(), "sheenRoughnessFactor": own.sheen_roughness}),
        ),
        (
            "transmission",
            own.transmission > 0.0,
            json!({"transmissionFactor": own.transmission}),
        ),
        ("volume", own.transmission > 0.0 && own.thickness > 0.0, volume),
        (
            "diffuse_transmission",
            own.diffuse_transmission > 0.0,
            json!({"diffuseTransmissionFactor": own.diffuse_transmission}),
        ),
    ];
    for (name, _, fields) in extensions.into_iter().filter(|(_, is_used, _)| *is_used) {
        let name = format!("KHR_materials_{name}");
        document.uses(&name);
        json["extensions"][name] = fields;
    }
    Ok(document.push("materials", json))
}
