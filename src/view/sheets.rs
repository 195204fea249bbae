//! Surfaces that change shape, such as hair and skin. Each is one mesh, made anew for each frame.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};
use image::imageops::{self, FilterType};

use super::{
    canvas::Canvas,
    shapes::triangle_mesh,
    solids::{Paint, SolidMaterial},
};
use crate::scene::{self, Surface, library::Bitmap};

/// It is lit from both sides.
pub struct Sheet {
    pub positions: Vec<Vec3>,
    /// Left empty, they are worked out from the triangles.
    pub normals: Vec<Vec3>,
    /// Linear. Where the alpha is 0, the texture's own alpha cuts holes.
    pub colors: Vec<Vec4>,
    /// Needed only with a texture.
    pub uvs: Vec<Vec2>,
    pub indices: Vec<u32>,
    pub texture: Option<Arc<Bitmap>>,
    pub surface: Surface,
    pub glow: f64,
}

impl Sheet {
    pub fn new(surface: Surface, glow: f64) -> Self {
        let (positions, normals, colors, uvs, indices) = Default::default();
        Self {
            positions,
            normals,
            colors,
            uvs,
            indices,
            texture: None,
            surface,
            glow,
        }
    }

    /// Joins the last `rows` times `columns` vertices into a grid.
    pub fn stitch(&mut self, rows: usize, columns: usize) {
        let first = self.positions.len() - rows * columns;
        let cells = (0..rows - 1).flat_map(|row| (0..columns - 1).map(move |column| first + row * columns + column));
        self.indices.extend(
            cells.flat_map(|cell| [0, columns, 1, 1, columns, columns + 1].map(|corner| (cell + corner) as u32)),
        );
    }

    fn into_mesh(mut self) -> Mesh {
        if self.normals.is_empty() {
            self.normals = vec![Vec3::ZERO; self.positions.len()];
            for triangle in self.indices.as_chunks::<3>().0 {
                let [a, b, c] = triangle.map(|index| self.positions[index as usize]);
                triangle
                    .iter()
                    .for_each(|&index| self.normals[index as usize] += (b - a).cross(c - a));
            }
            self.normals
                .iter_mut()
                .for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
        }
        self.uvs.resize(self.positions.len(), Vec2::ZERO);
        triangle_mesh(self.positions, self.normals, self.indices)
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, self.uvs)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colors)
    }
}

/// What draws the sheet at one place in the frame's list.
pub struct Slot {
    entity: Entity,
    mesh: Handle<Mesh>,
    surface: Surface,
    texture: Option<Arc<Bitmap>>,
}

pub fn show(
    mut commands: Commands,
    mut canvas: ResMut<Canvas>,
    mut slots: Local<Vec<Slot>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<SolidMaterial>>,
) -> Result {
    let mut sheets = std::mem::take(&mut canvas.sheets);
    sheets.retain(|sheet| !sheet.indices.is_empty());
    let serves = |(slot, sheet): (&Slot, &Sheet)| {
        slot.surface == sheet.surface
            && slot.texture.as_ref().map(Arc::as_ptr) == sheet.texture.as_ref().map(Arc::as_ptr)
    };
    let kept = slots.iter().zip(&sheets).take_while(|&pair| serves(pair)).count();
    slots
        .drain(kept..)
        .for_each(|slot| commands.entity(slot.entity).despawn());
    for (place, sheet) in sheets.into_iter().enumerate() {
        if place >= kept {
            let material = materials.add(SolidMaterial::new(
                sheet.surface,
                sheet.texture.as_deref().map(|bitmap| images.add(texture(bitmap))),
            ));
            let mesh = meshes.reserve_handle();
            let entity = commands
                .spawn((Mesh3d(mesh.clone()), MeshMaterial3d(material), NoFrustumCulling))
                .id();
            slots.push(Slot {
                entity,
                mesh,
                surface: sheet.surface,
                texture: sheet.texture.clone(),
            });
        }
        commands.entity(slots[place].entity).insert(
            Paint {
                color: scene::Color::hex(0xffffff),
                glow: sheet.glow,
                surface: sheet.surface,
            }
            .tag(),
        );
        meshes.insert(&slots[place].mesh, sheet.into_mesh())?;
    }
    Ok(())
}

/// With all its smaller versions, so that it does not sparkle from afar.
fn texture(Bitmap(picture): &Bitmap) -> Image {
    let halved = |level: &image::RgbaImage| {
        (level.width().max(level.height()) > 1).then(|| {
            imageops::resize(
                level,
                (level.width() / 2).max(1),
                (level.height() / 2).max(1),
                FilterType::Triangle,
            )
        })
    };
    let levels: Vec<image::RgbaImage> = std::iter::successors(Some(picture.clone()), halved).collect();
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
    image.data = Some(levels.into_iter().flat_map(image::RgbaImage::into_raw).collect());
    let mut sampler = ImageSamplerDescriptor::linear();
    sampler.set_address_mode(ImageAddressMode::Repeat);
    Image {
        sampler: ImageSampler::Descriptor(sampler),
        ..image
    }
}
