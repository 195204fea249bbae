//! The material of everything that is lit, except liquids.

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    mesh::{MeshTag, MeshVertexBufferLayoutRef},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{
        AsBindGroup, Extent3d, RenderPipelineDescriptor, SpecializedMeshPipelineError, TextureDimension, TextureFormat,
    },
    shader::ShaderRef,
};
use image::{RgbaImage, imageops};

use crate::{library::Bitmap, look::Surface, settings::Color};

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000002");
/// The glow that the top of an instance's tag stands for. solid.wgsl has the same number.
const MAX_GLOW: f64 = 16.0;

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "shaders/solid.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<SolidMaterial>::default());
}

#[derive(Clone, Copy)]
pub struct Paint {
    pub color: Color,
    pub glow: f64,
    pub surface: Surface,
}

impl Paint {
    pub const fn new(color: Color, surface: Surface) -> Self {
        Self {
            color,
            glow: 0.0,
            surface,
        }
    }

    /// Leaves the colour to the vertices.
    pub(crate) const fn white(surface: Surface) -> Self {
        Self::new(Color::hex(0xffffff), surface)
    }

    pub const fn with_glow(self, glow: f64) -> Self {
        Self { glow, ..self }
    }

    /// The colour and the glow travel with each instance, so that one material serves all.
    pub(super) fn tag(self) -> MeshTag {
        let [red, green, blue] = self.color.0;
        let glow = ((self.glow / MAX_GLOW).sqrt() * 255.0).round() as u8;
        MeshTag(u32::from_le_bytes([red, green, blue, glow]))
    }
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct SolidMaterial {
    /// Roughness, metalness, reflectance and opacity.
    #[uniform(0)]
    surface: Vec4,
    #[texture(1)]
    #[sampler(2)]
    texture: Option<Handle<Image>>,
}

impl SolidMaterial {
    pub fn new(surface: Surface, texture: Option<Handle<Image>>) -> Self {
        let surface = match surface {
            Surface::Gloss => Vec4::new(0.22, 0.0, 0.5, 1.0),
            Surface::Satin => Vec4::new(0.48, 0.25, 0.5, 1.0),
            Surface::Matte => Vec4::new(0.7, 0.0, 0.35, 1.0),
            Surface::Glass => Vec4::new(0.12, 0.0, 0.5, 0.28),
            Surface::Metal => Vec4::new(0.5, 0.7, 0.4, 1.0),
        };
        Self { surface, texture }
    }
}

impl Material for SolidMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        // Only sheets and skins have vertex colours, and they have two sides.
        if layout.0.contains(Mesh::ATTRIBUTE_COLOR) {
            descriptor.primitive.cull_mode = None;
        }
        Ok(())
    }

    fn alpha_mode(&self) -> AlphaMode {
        if self.surface.w < 1.0 {
            AlphaMode::Premultiplied
        } else {
            AlphaMode::Opaque
        }
    }
}

/// A repeating texture with mipmaps.
pub fn texture(Bitmap(picture): &Bitmap) -> Image {
    let halve = |level: &RgbaImage| {
        let size = UVec2::from(level.dimensions());
        let half = (size / 2).max(UVec2::ONE);
        (half != size).then(|| imageops::resize(level, half.x, half.y, imageops::FilterType::Triangle))
    };
    let levels: Vec<RgbaImage> = std::iter::successors(Some(picture.clone()), halve).collect();
    let size = Extent3d {
        width: picture.width(),
        height: picture.height(),
        depth_or_array_layers: 1,
    };
    let mut image = Image::new_uninit(
        size,
        TextureDimension::D2,
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::RENDER_WORLD,
    );
    image.texture_descriptor.mip_level_count = levels.len() as u32;
    image.data = Some(levels.into_iter().flat_map(RgbaImage::into_raw).collect());
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    image.sampler = ImageSampler::Descriptor(sampler);
    image
}
