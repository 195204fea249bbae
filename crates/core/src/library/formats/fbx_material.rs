//! An FBX material, whichever program's shader it was made for.

use bevy::math::{Vec3, Vec4};

use super::{fbx::color, mtl::SeparateMaps, side_files::SideFiles};
use crate::library::{Material, Texture, material::Wrap};

fn texture(map: &ufbx::MaterialMap, files: &mut SideFiles) -> Option<Texture> {
    let own = map
        .texture
        .as_ref()
        .filter(|_| map.texture_enabled)?
        .file_textures
        .first()?;
    let names = [&own.relative_filename, &own.filename, &own.element.name];
    // A texture without a file has the folder as its path.
    let name = names
        .into_iter()
        .find(|name| !name.is_empty())
        .filter(|name| &***name != ".")?;
    let image = match &*own.content {
        [] => files.picture_file(name),
        embedded => files.picture(name, |_| Ok(embedded.into())),
    };
    let mut texture = Texture::from(image?);
    texture.sampler.wrap = [own.wrap_u, own.wrap_v].map(|mode| match mode {
        ufbx::WrapMode::Repeat => Wrap::Repeat,
        ufbx::WrapMode::Clamp => Wrap::Clamp,
    });
    Some(texture)
}

fn value(map: &ufbx::MaterialMap) -> Option<Vec4> {
    map.has_value
        .then(|| color(map.value_vec4))
        .filter(|value| value.is_finite())
}

fn share(map: &ufbx::MaterialMap, default: f32) -> f32 {
    value(map).map_or(default, |value| value.x.clamp(0.0, 1.0))
}

pub fn read(own: &ufbx::Material, files: &mut SideFiles) -> Material {
    let pbr = &own.pbr;
    let tint = |map: &ufbx::MaterialMap, default: f32| value(map).map_or(Vec3::splat(default), Vec4::truncate);
    // Exporters disagree on what the transparency factor means, but those that write this property agree on it.
    let stated_opacity = own
        .element
        .props
        .find_prop("Opacity")
        .map(|prop| prop.value_vec4.x as f32);
    let opacity = stated_opacity.filter(|opacity| *opacity > 0.0 && *opacity <= 1.0);
    let mut material = Material {
        name: own.element.name.to_string(),
        base_color: tint(&pbr.base_color, 0.8).extend(opacity.unwrap_or(share(&pbr.opacity, 1.0))),
        roughness: share(&pbr.roughness, 0.7),
        metallic: share(&pbr.metalness, 0.0),
        emissive: tint(&pbr.emission_color, 0.0) * value(&pbr.emission_factor).map_or(1.0, |factor| factor.x),
        clearcoat: share(&pbr.coat_factor, 0.0),
        clearcoat_roughness: share(&pbr.coat_roughness, 0.0),
        occlusion_map: texture(&pbr.ambient_occlusion, files),
        ..Material::default()
    };
    let glossiness = texture(&pbr.glossiness, files);
    let inverted = || Texture::bake([glossiness.as_ref(), None], |[glossiness, _]| 1.0 - glossiness);
    let maps = SeparateMaps {
        color: texture(&pbr.base_color, files),
        opacity: texture(&pbr.opacity, files).or_else(|| texture(&own.fbx.transparency_color, files)),
        roughness: texture(&pbr.roughness, files).or_else(inverted),
        metallic: texture(&pbr.metalness, files),
        emissive: texture(&pbr.emission_color, files),
        normal: texture(&pbr.normal_map, files).or_else(|| texture(&own.fbx.bump, files)),
    };
    maps.put_on(&mut material, files);
    for (map, what) in [
        (&pbr.specular_color, "specular maps"),
        (&pbr.displacement_map, "displacement maps"),
    ] {
        if map.texture.is_some() {
            files.omit(what);
        }
    }
    material
}
