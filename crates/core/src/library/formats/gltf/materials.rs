//! A glTF file's materials and textures.

use std::{
    collections::{HashMap, hash_map},
    sync::Arc,
};

use bevy::math::{Affine2, Vec2, Vec3, Vec4};
use serde_json::Value;

use super::{GltfFile, file, index, missing, mtoon, number, numbers, specular_glossiness};
use crate::library::{
    Alpha, Material, Shading, Texture,
    formats::side_files::SideFiles,
    material::{Sampler, Wrap},
};

/// Maps that are not read, by their extensions and their keys.
const UNREAD_MAPS: [(&str, &[&str]); 6] = [
    (
        "clearcoat",
        &[
            "clearcoatTexture",
            "clearcoatRoughnessTexture",
            "clearcoatNormalTexture",
        ],
    ),
    (
        "diffuse_transmission",
        &["diffuseTransmissionTexture", "diffuseTransmissionColorTexture"],
    ),
    ("sheen", &["sheenColorTexture", "sheenRoughnessTexture"]),
    ("specular", &["specularTexture", "specularColorTexture"]),
    ("transmission", &["transmissionTexture"]),
    ("volume", &["thicknessTexture"]),
];

/// A set of a file's UVs, and the transform that a texture puts on it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Mapping {
    pub set: usize,
    pub transform: Affine2,
}

pub struct Entry {
    pub material: Arc<Material>,
    /// What its primitives' two sets of UVs are made from. With the transforms in those, no renderer or export needs them.
    pub mappings: Vec<Mapping>,
}

#[derive(Default)]
pub struct Materials(HashMap<usize, Entry>);

impl Materials {
    pub fn get(&mut self, file: &GltfFile, number: usize, files: &mut SideFiles) -> Result<&Entry, String> {
        let json = file.json["materials"]
            .get(number)
            .ok_or_else(|| missing("material", number))?;
        Ok(match self.0.entry(number) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => {
                let mut textures = Textures {
                    file,
                    files,
                    mappings: Vec::new(),
                };
                let mut material = read(json, &mut textures);
                let legacy = &file.json["extensions"]["VRM"]["materialProperties"][number];
                mtoon::read(json, legacy, &mut material, &mut textures);
                place.insert(Entry {
                    material: Arc::new(material),
                    mappings: textures.mappings,
                })
            }
        })
    }
}

/// Reads the textures of one material.
pub struct Textures<'a> {
    file: &'a GltfFile,
    pub files: &'a mut SideFiles,
    mappings: Vec<Mapping>,
}

impl Textures<'_> {
    /// The texture of a `textureInfo`.
    pub fn get(&mut self, info: &Value) -> Option<Texture> {
        let mut texture = self.numbered(&info["index"])?;
        let own = &info["extensions"]["KHR_texture_transform"];
        let mapping = Mapping {
            set: index(&own["texCoord"]).or(index(&info["texCoord"])).unwrap_or(0),
            // The rotation is anticlockwise, and v runs down.
            transform: Affine2::from_scale_angle_translation(
                numbers(&own["scale"], Vec2::ONE),
                -number(&own["rotation"], 0.0),
                numbers(&own["offset"], Vec2::ZERO),
            ),
        };
        if !self.mappings.contains(&mapping) {
            self.mappings.push(mapping);
        }
        match self.mappings.iter().position(|known| *known == mapping) {
            Some(channel @ 0..2) => texture.channel = channel,
            _ => self
                .files
                .omit("more than two placements of the textures on one material"),
        }
        Some(texture)
    }

    /// The texture of this index, on the first set of UVs.
    pub fn numbered(&mut self, number: &Value) -> Option<Texture> {
        let json = &self.file.json;
        let texture = &json["textures"][index(number)?];
        let extensions = &texture["extensions"];
        let sources = [
            &extensions["EXT_texture_webp"],
            texture,
            &extensions["KHR_texture_basisu"],
        ];
        let Some(source) = sources.into_iter().find_map(|own| index(&own["source"])) else {
            self.files.omit("textures that have no picture");
            return None;
        };
        let image = &json["images"][source];
        let uri = image["uri"].as_str();
        let file_name = uri.filter(|uri| !uri.starts_with("data:")).map(file::file_name);
        let name = file_name.map_or_else(|| format!("image {source}"), String::from);
        let image = self
            .files
            .picture(&name, |files| match (uri, index(&image["bufferView"])) {
                (Some(uri), _) => file::fetch(uri, files),
                (None, Some(view)) => Ok(self.file.view(view)?.0.into()),
                (None, None) => Err("it has no data".into()),
            })?;
        let sampler = index(&texture["sampler"]).map_or(&Value::Null, |number| &json["samplers"][number]);
        // The numbers are OpenGL's.
        let wrap = |key: &str| match sampler[key].as_u64() {
            Some(33071) => Wrap::Clamp,
            Some(33648) => Wrap::Mirror,
            _ => Wrap::Repeat,
        };
        let sampler = Sampler {
            wrap: ["wrapS", "wrapT"].map(wrap),
            is_nearest: sampler["magFilter"] == 9728,
        };
        Some(Texture {
            image,
            sampler,
            channel: 0,
        })
    }
}

pub fn share(value: &Value, default: f32) -> f32 {
    number(value, default).clamp(0.0, 1.0)
}

fn read(json: &Value, textures: &mut Textures) -> Material {
    let extension = |name: &str| &json["extensions"][format!("KHR_materials_{name}")];
    let pbr = &json["pbrMetallicRoughness"];
    let mut material = Material {
        name: json["name"].as_str().unwrap_or_default().into(),
        base_color: numbers(&pbr["baseColorFactor"], Vec4::ONE),
        metallic: share(&pbr["metallicFactor"], 1.0),
        roughness: share(&pbr["roughnessFactor"], 1.0),
        is_two_sided: json["doubleSided"] == true,
        alpha: match json["alphaMode"].as_str() {
            Some("MASK") => Alpha::Mask(number(&json["alphaCutoff"], 0.5)),
            Some("BLEND") => Alpha::Blend,
            _ => Alpha::Opaque,
        },
        ..Material::default()
    };
    if extension("pbrSpecularGlossiness").is_object() {
        specular_glossiness::read(extension("pbrSpecularGlossiness"), &mut material, textures);
    } else {
        material.base_color_map = textures.get(&pbr["baseColorTexture"]);
        material.metallic_roughness_map = textures.get(&pbr["metallicRoughnessTexture"]);
    }
    material.normal_map = textures.get(&json["normalTexture"]);
    material.normal_scale = number(&json["normalTexture"]["scale"], 1.0);
    material.emissive_map = textures.get(&json["emissiveTexture"]);
    let multiplier = &json["extensions"]["VRMC_materials_hdr_emissiveMultiplier"]["emissiveMultiplier"];
    let strength = number(
        &extension("emissive_strength")["emissiveStrength"],
        number(multiplier, 1.0),
    );
    material.emissive = numbers(&json["emissiveFactor"], Vec3::ZERO) * strength;
    material.occlusion_map = textures.get(&json["occlusionTexture"]);
    material.occlusion_strength = share(&json["occlusionTexture"]["strength"], 1.0);
    if extension("unlit").is_object() {
        material.shading = Shading::Unlit;
    }

    material.ior = number(&extension("ior")["ior"], 1.5).max(1.0);
    // The share that is mirrored head on is 0.16 times the square of the reflectance.
    let mirrored = ((material.ior - 1.0) / (material.ior + 1.0)).powi(2);
    material.reflectance = (mirrored * share(&extension("specular")["specularFactor"], 1.0) / 0.16).sqrt();
    material.clearcoat = share(&extension("clearcoat")["clearcoatFactor"], 0.0);
    material.clearcoat_roughness = share(&extension("clearcoat")["clearcoatRoughnessFactor"], 0.0);
    material.sheen = numbers(&extension("sheen")["sheenColorFactor"], Vec3::ZERO);
    material.sheen_roughness = share(&extension("sheen")["sheenRoughnessFactor"], 0.0);
    material.transmission = share(&extension("transmission")["transmissionFactor"], 0.0);
    material.diffuse_transmission = share(&extension("diffuse_transmission")["diffuseTransmissionFactor"], 0.0);
    material.thickness = number(&extension("volume")["thicknessFactor"], 0.0).max(0.0);
    material.attenuation_color = numbers(&extension("volume")["attenuationColor"], Vec3::ONE);
    material.attenuation_distance = number(&extension("volume")["attenuationDistance"], f32::INFINITY).max(1e-6);
    for (name, keys) in UNREAD_MAPS {
        if keys.iter().any(|key| extension(name)[key].is_object()) {
            textures.files.omit(format!("{} maps", name.replace('_', " ")));
        }
    }
    material
}
