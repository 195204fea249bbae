//! Surfaces that change shape, such as cloth and hair. Each keeps an entity and a mesh, whose vertices are replaced.

use std::sync::Arc;

use bevy::{camera::visibility::NoFrustumCulling, mesh::MeshTag, prelude::*};

use super::{
    Canvas, Look, Paint,
    canvas::DrawOrder,
    material::{MaterialKey, Shared},
    shading::Materials,
    shapes::to_mesh,
    spawn_part,
};
use crate::library::{Bitmap, Primitive};

/// A surface in world space. Its normals are worked out if they are left empty.
#[derive(Deref, DerefMut)]
pub struct Sheet {
    #[deref]
    pub primitive: Primitive,
    pub paint: Paint,
    pub pattern: Option<Arc<Bitmap>>,
    /// Whether its inside can be seen, so that even a material with one side must have two.
    pub is_open: bool,
    /// In metres, where it is the skin of a solid.
    pub thickness: f32,
}

impl Sheet {
    pub fn new(primitive: Primitive, paint: Paint) -> Self {
        Self {
            primitive,
            paint,
            pattern: None,
            is_open: false,
            thickness: 0.0,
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

    pub fn look(&self) -> Look {
        let mut look = self.paint.look_on(self).with_thickness(self.thickness);
        look.key.pattern = self.pattern.clone().map(Shared);
        look.key.is_two_sided |= self.is_open;
        look
    }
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
    material: Option<MaterialKey>,
}

impl Sheets {
    pub fn add(&mut self, mut sheet: Sheet) {
        if sheet.indices.is_empty() {
            return;
        }
        if sheet.normals.is_empty() {
            sheet.smooth(&[]);
        }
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
    mut materials: Materials,
    mut tags: Query<&mut MeshTag>,
) -> Result {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let mut painted = if canvas.has_own_material() {
            Vec::new()
        } else {
            std::mem::take(&mut canvas.sheets.painted)
        };
        let outline = |sheet: &Sheet| Some(Sheet::new(sheet.outline()?, sheet.paint));
        painted.extend(painted.iter().filter_map(outline).collect::<Vec<Sheet>>());
        let parts = &mut canvas.sheets.parts;
        for part in parts.drain(painted.len().min(parts.len())..) {
            commands.entity(part.entity).try_despawn();
        }
        for (index, sheet) in painted.into_iter().enumerate() {
            let look = sheet.look();
            if index == parts.len() {
                let mesh = meshes.reserve_handle();
                parts.push(Part {
                    entity: spawn_part(&mut commands, (Mesh3d(mesh.clone()), look.tag(), NoFrustumCulling)),
                    mesh,
                    material: None,
                });
            }
            let part = &mut parts[index];
            if let Ok(mut shown_tag) = tags.get_mut(part.entity) {
                shown_tag.set_if_neq(look.tag());
            }
            if part.material.as_ref() != Some(&look.key) {
                materials.get(&look.key).put_on(commands.entity(part.entity));
                part.material = Some(look.key);
            }
            meshes.insert(&part.mesh, to_mesh(sheet.primitive))?;
        }
    }
    Ok(())
}
