//! An object's surface as a mesh on its own entity, for a game's material.

use bevy::{asset::RenderAssetUsages, math::Affine3A, prelude::*, transform::helper::TransformHelper};

use super::{Canvas, Sheet, shapes::triangle_mesh};

/// Shows an object's surface with the `MeshMaterial3d` that is on its entity, in place of the built-in look.
///
/// The surface of a chain, cloth, soft body or liquid then is a `Mesh3d` on that entity, in its local space, with
/// normals and UVs. A cloth's UVs span it, a chain's run round it and along it, and those of a liquid or an untextured
/// soft body are box-mapped in metres. Cloth and ribbons need a material with two sides.
///
/// Rigid shapes, beads, skins, sparks and trails keep the built-in look.
#[derive(Component, Reflect, Clone, Copy, Debug, Default)]
#[reflect(Component, Default)]
#[require(Transform)]
pub struct OwnMaterial;

#[derive(Default)]
pub struct OwnMesh {
    /// It is there while the entity has [`OwnMaterial`].
    pub local_from_world: Option<Affine3A>,
    mesh: Option<Handle<Mesh>>,
}

impl OwnMesh {
    pub fn is_shown(&self) -> bool {
        self.mesh.is_some()
    }
}

pub fn locate(canvases: Query<(Entity, &mut Canvas, Has<OwnMaterial>)>, transforms: TransformHelper) {
    for (entity, mut canvas, has_own_material) in canvases {
        canvas.own_mesh.local_from_world = has_own_material.then(|| {
            let transform = transforms.compute_global_transform(entity).unwrap_or_default();
            transform.affine().inverse()
        });
    }
}

pub fn show(
    mut commands: Commands,
    canvases: Query<(Entity, &mut Canvas)>,
    mut meshes: ResMut<Assets<Mesh>>,
) -> Result {
    for (entity, mut canvas) in canvases {
        let sheets = std::mem::take(&mut canvas.sheets.painted);
        let own = &mut canvas.own_mesh;
        // An entity that is scaled to nothing has no local space.
        let frame = own.local_from_world.filter(Affine3A::is_finite);
        let Some(local_from_world) = frame.filter(|_| !sheets.is_empty()) else {
            if own.mesh.take().is_some() {
                commands.entity(entity).try_remove::<Mesh3d>();
            }
            continue;
        };
        let handle = own.mesh.get_or_insert_with(|| {
            let handle = meshes.reserve_handle();
            commands.entity(entity).try_insert(Mesh3d(handle.clone()));
            handle
        });
        meshes.insert(&*handle, merge(&sheets, local_from_world))?;
    }
    Ok(())
}

fn merge(sheets: &[Sheet], local_from_world: Affine3A) -> Mesh {
    let normal_matrix = local_from_world.matrix3.inverse().transpose();
    let local_position = |&position: &Vec3| local_from_world.transform_point3(position);
    let local_normal = |&normal: &Vec3| (normal_matrix * normal).normalize_or(Vec3::Y);
    let mut positions = Vec::new();
    let mut normals = Vec::new();
    let mut uvs: Vec<Vec2> = Vec::new();
    let mut indices = Vec::new();
    for sheet in sheets {
        let first = positions.len() as u32;
        positions.extend(sheet.positions.iter().map(local_position));
        normals.extend(sheet.normals.iter().map(local_normal));
        uvs.extend(&sheet.uvs[0]);
        uvs.resize(positions.len(), Vec2::ZERO);
        indices.extend(sheet.indices.iter().map(|index| first + index));
    }
    let mut mesh = triangle_mesh(positions, normals, indices).with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, uvs);
    // A game may read it, as picking does.
    mesh.asset_usage = RenderAssetUsages::default();
    mesh
}
