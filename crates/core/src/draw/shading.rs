//! Materials for the renderer: Bevy's standard one, which is glTF's, with what that lacks.

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    ecs::system::SystemParam,
    image::{ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor},
    light::NotShadowCaster,
    mesh::{MeshVertexBufferLayoutRef, UvChannel},
    pbr::{ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline},
    platform::collections::HashMap,
    prelude::*,
    render::render_resource::{
        AsBindGroup, CompareFunction, Extent3d, Face, RenderPipelineDescriptor, ShaderType,
        SpecializedMeshPipelineError, TextureDimension, TextureFormat,
    },
    shader::{ShaderDefVal, ShaderRef},
};
use image::{RgbaImage, imageops};

use super::{
    Ambience, AmbienceUniform, AmbientMaterial, Features,
    material::{MaterialKey, Shared},
};
use crate::library::{
    self, Alpha, Bitmap, Shading, Texture,
    material::{Sampler, Toon, Wrap},
};

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000002");

pub type SolidMaterial = ExtendedMaterial<StandardMaterial, Extension>;

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "shaders/solid.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<SolidMaterial>::default())
        .init_resource::<Cache>();
}

#[derive(ShaderType, Clone)]
struct Parameters {
    sheen: Vec3,
    normal_scale: f32,
    shade_color: Vec3,
    shift: f32,
    rim: Vec3,
    rim_power: f32,
    matcap: Vec3,
    rim_lift: f32,
    toony: f32,
    occlusion_strength: f32,
    anisotropy: f32,
}

/// Its textures use the sampler of the base colour, since Metal has only sixteen.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Key)]
pub struct Extension {
    #[uniform(100)]
    parameters: Parameters,
    #[texture(101)]
    shade_map: Option<Handle<Image>>,
    #[texture(102)]
    matcap_map: Option<Handle<Image>>,
    #[uniform(110)]
    ambience: AmbienceUniform,
    #[texture(111, dimension = "3d")]
    #[sampler(112)]
    shading_fullness: Option<Handle<Image>>,
    #[texture(113, dimension = "3d")]
    wetness: Option<Handle<Image>>,
    variant: Variant,
}

impl AmbientMaterial for SolidMaterial {
    fn ambience(&self) -> &AmbienceUniform {
        &self.extension.ambience
    }

    fn set_ambience(&mut self, ambience: &Ambience) {
        Ambience {
            uniform: self.extension.ambience,
            fullness: self.extension.shading_fullness,
            wetness: self.extension.wetness,
        } = ambience.clone();
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Variant {
    Lit,
    Unlit,
    Toon,
    /// Thin and clear.
    Veil,
    /// A veil that is drawn only where something clear hides it.
    Submerged,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(Variant, Features);

impl From<&Extension> for Key {
    fn from(extension: &Extension) -> Self {
        Self(extension.variant, extension.ambience.features())
    }
}

impl MaterialExtension for Extension {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn specialize(
        _: &MaterialExtensionPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let Key(variant, features) = key.bind_group_data;
        features.define(descriptor);
        let Some(fragment) = &mut descriptor.fragment else {
            return Ok(());
        };
        // Bevy bends a ray once, which makes no lens.
        let refraction = ShaderDefVal::from("STANDARD_MATERIAL_SPECULAR_TRANSMISSION");
        for definition in fragment.shader_defs.iter_mut().filter(|own| **own == refraction) {
            *definition = "REFRACTION".into();
        }
        match variant {
            Variant::Lit => {}
            Variant::Unlit => fragment.shader_defs.push("UNLIT".into()),
            Variant::Toon => fragment.shader_defs.push("TOON".into()),
            Variant::Veil | Variant::Submerged => fragment.shader_defs.push("VEIL".into()),
        }
        if variant == Variant::Submerged {
            draw_only_where_hidden(descriptor);
        }
        Ok(())
    }
}

/// Turns the depth test round. The shader must then leave out what is behind something opaque.
pub fn draw_only_where_hidden(descriptor: &mut RenderPipelineDescriptor) {
    if let (Some(depth), Some(fragment)) = (&mut descriptor.depth_stencil, &mut descriptor.fragment) {
        depth.depth_compare = Some(CompareFunction::Less);
        fragment.shader_defs.push("SUBMERGED".into());
    }
}

/// Marks an entity through which the picture behind it is bent.
#[derive(Component, Clone)]
pub struct Refracts {
    /// What shows it under a liquid.
    pub veil: Handle<SolidMaterial>,
}

#[derive(Clone)]
pub struct Coat {
    handle: Handle<SolidMaterial>,
    casts_shadow: bool,
    refracts: Option<Refracts>,
}

impl Coat {
    pub fn put_on(&self, mut entity: EntityCommands) {
        entity.try_insert(MeshMaterial3d(self.handle.clone()));
        entity.try_remove::<(NotShadowCaster, Refracts)>();
        entity.try_insert_if(NotShadowCaster, || !self.casts_shadow);
        if let Some(refracts) = &self.refracts {
            entity.try_insert(refracts.clone());
        }
    }
}

/// The materials and textures that are in use.
#[derive(Resource, Default)]
pub struct Cache {
    coats: HashMap<MaterialKey, Coat>,
    /// The flag says whether it holds colours, in sRGB.
    textures: HashMap<(Shared<Bitmap>, Sampler, bool), Handle<Image>>,
}

pub fn forget_unused(mut cache: ResMut<Cache>) {
    fn is_used<A: Asset>(handle: &Handle<A>) -> bool {
        matches!(handle, Handle::Strong(strong) if std::sync::Arc::strong_count(strong) > 1)
    }
    cache.coats.retain(|_, coat| is_used(&coat.handle));
    cache.textures.retain(|_, handle| is_used(handle));
}

#[derive(SystemParam)]
pub struct Materials<'w> {
    cache: ResMut<'w, Cache>,
    materials: ResMut<'w, Assets<SolidMaterial>>,
    images: ResMut<'w, Assets<Image>>,
}

impl Materials<'_> {
    pub fn get(&mut self, key: &MaterialKey) -> Coat {
        if let Some(known) = self.cache.coats.get(key) {
            return known.clone();
        }
        let own = key.material();
        let veil = library::Material {
            base_color: own.base_color.with_w(1.0 - 0.85 * own.transmission),
            alpha: Alpha::Blend,
            transmission: 0.0,
            ..own.clone()
        };
        let is_faint = own.alpha == Alpha::Blend && own.base_color.w < 0.5;
        let coat = Coat {
            handle: self.add(&own, key.opacity.map(|_| Variant::Veil)),
            casts_shadow: !is_faint && own.transmission < 0.7,
            refracts: (own.transmission > 0.0).then(|| Refracts {
                veil: self.add(&veil, Some(Variant::Submerged)),
            }),
        };
        self.cache.coats.insert(key.clone(), coat.clone());
        coat
    }

    fn add(&mut self, own: &library::Material, variant: Option<Variant>) -> Handle<SolidMaterial> {
        let mut extension = self.extension(own);
        extension.variant = variant.unwrap_or(extension.variant);
        let base = self.standard(own);
        self.materials.add(SolidMaterial { base, extension })
    }

    fn image(&mut self, texture: &Option<Texture>, is_color: bool) -> Option<Handle<Image>> {
        let texture = texture.as_ref()?;
        let key = (Shared(texture.image.clone()), texture.sampler, is_color);
        let upload = || self.images.add(mipmapped(texture, is_color));
        Some(self.cache.textures.entry(key).or_insert_with(upload).clone())
    }

    fn standard(&mut self, own: &library::Material) -> StandardMaterial {
        let channel = |texture: &Option<Texture>| match texture {
            Some(Texture { channel: 1, .. }) => UvChannel::Uv1,
            _ => UvChannel::Uv0,
        };
        StandardMaterial {
            base_color: LinearRgba::from_vec4(own.base_color).into(),
            base_color_texture: self.image(&own.base_color_map, true),
            base_color_channel: channel(&own.base_color_map),
            metallic: own.metallic,
            perceptual_roughness: own.roughness,
            metallic_roughness_texture: self.image(&own.metallic_roughness_map, false),
            metallic_roughness_channel: channel(&own.metallic_roughness_map),
            reflectance: own.reflectance,
            normal_map_texture: self.image(&own.normal_map, false),
            normal_map_channel: channel(&own.normal_map),
            occlusion_texture: self.image(&own.occlusion_map, false),
            occlusion_channel: channel(&own.occlusion_map),
            emissive: LinearRgba::from_vec3(own.emissive),
            emissive_texture: self.image(&own.emissive_map, true),
            emissive_channel: channel(&own.emissive_map),
            alpha_mode: match own.alpha {
                Alpha::Opaque => AlphaMode::Opaque,
                Alpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
                Alpha::Blend => AlphaMode::Blend,
            },
            double_sided: own.is_two_sided,
            cull_mode: (!own.is_two_sided).then_some(Face::Back),
            clearcoat: own.clearcoat,
            clearcoat_perceptual_roughness: own.clearcoat_roughness,
            anisotropy_strength: own.anisotropy,
            specular_transmission: own.transmission,
            diffuse_transmission: own.diffuse_transmission,
            ior: own.ior,
            thickness: own.thickness,
            attenuation_color: LinearRgba::from_vec3(own.attenuation_color).into(),
            attenuation_distance: own.attenuation_distance.min(1e9),
            ..default()
        }
    }

    fn extension(&mut self, own: &library::Material) -> Extension {
        let (variant, toon) = match &own.shading {
            Shading::Lit => (Variant::Lit, &Toon::default()),
            Shading::Unlit => (Variant::Unlit, &Toon::default()),
            Shading::Toon(toon) => (Variant::Toon, &**toon),
        };
        Extension {
            parameters: Parameters {
                sheen: own.sheen,
                normal_scale: own.normal_scale,
                shade_color: toon.shade,
                shift: toon.shift,
                rim: toon.rim,
                rim_power: toon.rim_power,
                matcap: toon.matcap * f32::from(toon.matcap_map.is_some()),
                rim_lift: toon.rim_lift,
                toony: toon.toony,
                occlusion_strength: own.occlusion_strength,
                anisotropy: own.anisotropy,
            },
            shade_map: self.image(&toon.shade_map, true),
            matcap_map: self.image(&toon.matcap_map, true),
            ambience: default(),
            shading_fullness: None,
            wetness: None,
            variant,
        }
    }
}

fn mipmapped(texture: &Texture, is_color: bool) -> Image {
    let picture = &texture.image.pixels;
    let halve = |level: &RgbaImage| {
        let size = UVec2::from(level.dimensions());
        let half = (size / 2).max(UVec2::ONE);
        (half != size).then(|| imageops::thumbnail(level, half.x, half.y))
    };
    let levels: Vec<RgbaImage> = std::iter::successors(Some(picture.clone()), halve).collect();
    let size = Extent3d {
        width: picture.width(),
        height: picture.height(),
        depth_or_array_layers: 1,
    };
    let format = if is_color {
        TextureFormat::Rgba8UnormSrgb
    } else {
        TextureFormat::Rgba8Unorm
    };
    let mut image = Image::new_uninit(size, TextureDimension::D2, format, RenderAssetUsages::RENDER_WORLD);
    image.texture_descriptor.mip_level_count = levels.len() as u32;
    image.data = Some(levels.into_iter().flat_map(RgbaImage::into_raw).collect());
    let mut sampler = ImageSamplerDescriptor::linear();
    [sampler.address_mode_u, sampler.address_mode_v] = texture.sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => ImageAddressMode::Repeat,
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
    });
    if texture.sampler.is_nearest {
        sampler.mag_filter = ImageFilterMode::Nearest;
    }
    image.sampler = ImageSampler::Descriptor(sampler);
    image
}
