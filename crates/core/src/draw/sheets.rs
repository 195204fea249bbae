//! Surfaces that change shape, such as cloth and hair. Each keeps an entity and a mesh, whose vertices are replaced.

use std::sync::Arc;

use bevy::{camera::visibility::NoFrustumCulling, mesh::MeshTag, prelude::*};

use super::{
    Canvas, Paint,
    canvas::DrawOrder,
    material::{self, SolidMaterial},
    shapes::triangle_mesh,
    spawn_part,
};
use crate::{library::Bitmap, look::Surface};

/// A surface in world space, lit from both sides.
pub struct Sheet {
    pub positions: Vec<Vec3>,
    /// Left empty, they are worked out from the triangles.
    pub normals: Vec<Vec3>,
    /// Linear. Where the alpha is 0, the texture's own alpha cuts holes.
    pub colors: Vec<Vec4>,
    pub uvs: Vec<Vec2>,
    pub indices: Vec<u32>,
    pub texture: Option<Arc<Bitmap>>,
    pub paint: Paint,
}

impl Sheet {
    pub fn new(surface: Surface, glow: f64) -> Self {
        Self {
            positions: Vec::new(),
            normals: Vec::new(),
            colors: Vec::new(),
            uvs: Vec::new(),
            indices: Vec::new(),
            texture: None,
            paint: Paint::white(surface).with_glow(glow),
        }
    }

    /// Joins the last `rows` times `columns` vertices into a grid of triangles.
    pub fn triangulate_grid(&mut self, rows: usize, columns: usize) {
        let first = self.positions.len() - rows * columns;
        for row in 0..rows - 1 {
            for column in 0..columns - 1 {
                let cell = first + row * columns + column;
                let corners = [0, columns, 1, 1, columns, columns + 1];
                self.indices.extend(corners.map(|corner| (cell + corner) as u32));
            }
        }
    }

    fn into_mesh(self) -> Mesh {
        triangle_mesh(self.positions, self.normals, self.indices)
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, self.uvs)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colors)
    }
}

/// Vertex normals, weighted by the triangles' areas.
pub fn smooth_normals(positions: &[Vec3], indices: &[u32]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; positions.len()];
    for triangle in indices.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| positions[index as usize]);
        let normal = (b - a).cross(c - a);
        for &index in triangle {
            normals[index as usize] += normal;
        }
    }
    for normal in &mut normals {
        *normal = normal.normalize_or(Vec3::Y);
    }
    normals
}

/// Box mapping: each vertex is projected along the axis that it faces most. A texture repeats every metre.
pub fn box_uvs(positions: &[Vec3], normals: &[Vec3]) -> Vec<Vec2> {
    let project = |(position, normal): (&Vec3, &Vec3)| match normal.abs().max_position() {
        0 => Vec2::new(position.z, -position.y),
        1 => position.xz(),
        _ => Vec2::new(position.x, -position.y),
    };
    positions.iter().zip(normals).map(project).collect()
}

/// The sheets of one canvas.
#[derive(Default)]
pub struct Sheets {
    /// What was painted in this frame.
    pub(super) painted: Vec<Sheet>,
    parts: Vec<Part>,
}

struct Part {
    entity: Entity,
    mesh: Handle<Mesh>,
    surface: Surface,
    texture: Option<Arc<Bitmap>>,
}

impl Sheets {
    pub fn add(&mut self, mut sheet: Sheet) {
        if sheet.indices.is_empty() {
            return;
        }
        if sheet.normals.is_empty() {
            sheet.normals = smooth_normals(&sheet.positions, &sheet.indices);
        }
        sheet.uvs.resize(sheet.positions.len(), Vec2::ZERO);
        self.painted.push(sheet);
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.parts.iter().map(|part| part.entity)
    }
}

pub fn show(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<SolidMaterial>>,
    mut tags: Query<&mut MeshTag>,
) -> Result {
    let mut new_material = |sheet: &Sheet| {
        let texture = sheet.texture.as_deref().map(material::texture);
        let texture = texture.map(|texture| images.add(texture));
        MeshMaterial3d(materials.add(SolidMaterial::new(sheet.paint.surface, texture)))
    };
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let painted = if canvas.has_own_material() {
            Vec::new()
        } else {
            std::mem::take(&mut canvas.sheets.painted)
        };
        let parts = &mut canvas.sheets.parts;
        for part in parts.drain(painted.len().min(parts.len())..) {
            commands.entity(part.entity).try_despawn();
        }
        for (index, sheet) in painted.into_iter().enumerate() {
            let tag = sheet.paint.tag();
            if index == parts.len() {
                let mesh = meshes.reserve_handle();
                let bundle = (
                    Mesh3d(mesh.clone()),
                    new_material(&sheet),
                    tag.clone(),
                    NoFrustumCulling,
                );
                parts.push(Part {
                    entity: spawn_part(&mut commands, bundle),
                    mesh,
                    surface: sheet.paint.surface,
                    texture: sheet.texture.clone(),
                });
            }
            let part = &mut parts[index];
            let is_same_texture = part.texture.as_ref().map(Arc::as_ptr) == sheet.texture.as_ref().map(Arc::as_ptr);
            if part.surface != sheet.paint.surface || !is_same_texture {
                part.surface = sheet.paint.surface;
                part.texture.clone_from(&sheet.texture);
                commands.entity(part.entity).try_insert(new_material(&sheet));
            }
            if let Ok(mut shown_tag) = tags.get_mut(part.entity) {
                shown_tag.set_if_neq(tag);
            }
            meshes.insert(&part.mesh, sheet.into_mesh())?;
        }
    }
    Ok(())
}
