//! MToon materials, of VRM 1.0 (`VRMC_materials_mtoon`) and of 0.x (`VRM.materialProperties`).

use std::sync::Arc;

use bevy::math::{Vec3, Vec4};
use serde_json::Value;

use super::{
    materials::{Textures, share},
    number, numbers,
};
use crate::library::{
    Alpha, Material, Shading, Texture,
    material::{Outline, Toon, from_srgb},
};

/// An outline whose width is a share of the screen gets that share of this many metres, which frames a person.
const SCREEN_HEIGHT: f32 = 1.0;

pub fn read(json: &Value, legacy: &Value, material: &mut Material, textures: &mut Textures) {
    let current = &json["extensions"]["VRMC_materials_mtoon"];
    let toon = if current.is_object() {
        read_current(current, material, textures)
    } else if legacy["shader"] == "VRM/MToon" {
        read_legacy(legacy, material, textures)
    } else {
        return;
    };
    material.shading = Shading::Toon(Box::new(toon));
    material.metallic = 0.0;
}

fn outline(width: f32, width_map: Option<Texture>, color: Vec3, of: &Material) -> Option<Outline> {
    let is_opaque = of.alpha == Alpha::Opaque;
    let material = Material {
        base_color: color.extend(of.base_color.w),
        // Holes in the surface are holes in its outline.
        base_color_map: of.base_color_map.clone().filter(|_| !is_opaque),
        alpha: if of.alpha == Alpha::Blend {
            Alpha::Mask(0.5)
        } else {
            of.alpha
        },
        is_two_sided: false,
        shading: Shading::Unlit,
        ..Material::default()
    };
    (width > 0.0).then(|| Outline {
        width,
        width_map,
        material: Arc::new(material),
    })
}

fn read_current(json: &Value, material: &Material, textures: &mut Textures) -> Toon {
    let scrolls = ["ScrollX", "ScrollY", "Rotation"].map(|part| &json[format!("uvAnimation{part}SpeedFactor")]);
    if scrolls.into_iter().any(|speed| number(speed, 0.0) != 0.0) {
        textures.files.omit("moving textures");
    }
    let unit = match json["outlineWidthMode"].as_str() {
        Some("worldCoordinates") => 1.0,
        Some("screenCoordinates") => SCREEN_HEIGHT,
        _ => 0.0,
    };
    let width = unit * number(&json["outlineWidthFactor"], 0.0);
    let width_map = textures.get(&json["outlineWidthMultiplyTexture"]);
    let outline_color = numbers(&json["outlineColorFactor"], Vec3::ZERO);
    Toon {
        shade: numbers(&json["shadeColorFactor"], Vec3::ZERO),
        shade_map: textures.numbered(&json["shadeMultiplyTexture"]["index"]),
        shift: number(&json["shadingShiftFactor"], 0.0),
        toony: share(&json["shadingToonyFactor"], 0.9),
        rim: numbers(&json["parametricRimColorFactor"], Vec3::ZERO),
        rim_power: number(&json["parametricRimFresnelPowerFactor"], 5.0),
        rim_lift: number(&json["parametricRimLiftFactor"], 0.0),
        matcap: numbers(&json["matcapFactor"], Vec3::ONE),
        matcap_map: textures.numbered(&json["matcapTexture"]["index"]),
        outline: outline(width, width_map, outline_color, material),
    }
}

fn read_legacy(json: &Value, material: &mut Material, textures: &mut Textures) -> Toon {
    let float = |name: &str, default: f32| number(&json["floatProperties"][name], default);
    // Unity keeps colours in sRGB, except those that emit.
    let color = |name: &str, default: Vec4| from_srgb(numbers(&json["vectorProperties"][name], default));
    let maps = &json["textureProperties"];
    material.base_color = color("_Color", Vec4::ONE);
    material.emissive = numbers(&json["vectorProperties"]["_EmissionColor"], Vec3::ZERO);
    material.emissive_map = textures.numbered(&maps["_EmissionMap"]);
    if ["_UvAnimScrollX", "_UvAnimScrollY", "_UvAnimRotation"]
        .iter()
        .any(|name| float(name, 0.0) != 0.0)
    {
        textures.files.omit("moving textures");
    }
    // The light rises between these two values of N·L. Version 1.0 gives their middle and their distance.
    let low = float("_ShadeShift", 0.0);
    let high = 1.0 + (low - 1.0) * float("_ShadeToony", 0.9);
    let unit = match float("_OutlineWidthMode", 0.0) as u32 {
        1 => 0.01,
        2 => 0.005 * SCREEN_HEIGHT,
        _ => 0.0,
    };
    let width = unit * float("_OutlineWidth", 0.0);
    let width_map = textures.numbered(&maps["_OutlineWidthTexture"]);
    Toon {
        shade: color("_ShadeColor", Vec4::new(0.97, 0.81, 0.86, 1.0)).truncate(),
        shade_map: textures.numbered(&maps["_ShadeTexture"]),
        shift: -low.midpoint(high),
        toony: (1.0 - (high - low) / 2.0).clamp(0.0, 1.0),
        rim: color("_RimColor", Vec4::W).truncate(),
        rim_power: float("_RimFresnelPower", 1.0),
        rim_lift: float("_RimLift", 0.0),
        matcap: Vec3::ONE,
        matcap_map: textures.numbered(&maps["_SphereAdd"]),
        outline: outline(width, width_map, color("_OutlineColor", Vec4::W).truncate(), material),
    }
}
