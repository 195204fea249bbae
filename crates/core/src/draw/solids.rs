//! Rigid shapes. All those of one shape and surface are one instanced draw call, whatever their objects.

use bevy::{light::NotShadowCaster, mesh::MeshTag, platform::collections::HashMap, prelude::*};

use super::{Canvas, MeshShape, Paint, canvas::DrawOrder, material::SolidMaterial, spawn_part};
use crate::look::Surface;

/// Past this many of one shape and surface, each is small on the screen and gets a coarser mesh.
const MAX_FINE_INSTANCES: usize = 1500;

type Key = (MeshShape, Surface);

/// The solids of one canvas.
#[derive(Default)]
pub struct Solids(Vec<Group>);

struct Group {
    key: Key,
    /// What was painted in this frame.
    instances: Vec<(GlobalTransform, MeshTag)>,
    entities: Vec<Entity>,
}

impl Solids {
    pub fn add(&mut self, shape: &MeshShape, transform: Transform, paint: Paint) {
        if !transform.is_finite() || transform.scale.min_element() <= 0.0 {
            return;
        }
        let instance = (transform.into(), paint.tag());
        let fits = |group: &&mut Group| group.key.1 == paint.surface && group.key.0 == *shape;
        match self.0.iter_mut().find(fits) {
            Some(group) => group.instances.push(instance),
            None => self.0.push(Group {
                key: (shape.clone(), paint.surface),
                instances: vec![instance],
                entities: Vec::new(),
            }),
        }
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().flat_map(|group| &group.entities).copied()
    }
}

/// The mesh and the material of each shape and surface that is in use.
#[derive(Resource, Default)]
pub struct SharedAssets(HashMap<Key, Shared>);

struct Shared {
    mesh: Handle<Mesh>,
    material: Handle<SolidMaterial>,
    is_coarse: bool,
}

pub fn show(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut shared: ResMut<SharedAssets>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<SolidMaterial>>,
    mut instances: Query<(&mut GlobalTransform, &mut MeshTag)>,
) -> Result {
    let mut counts: HashMap<Key, usize> = HashMap::new();
    let groups = canvases.iter().flat_map(|canvas| &canvas.solids.0);
    for group in groups.filter(|group| !group.instances.is_empty()) {
        *counts.entry(group.key.clone()).or_default() += group.instances.len();
    }
    shared.0.retain(|key, _| counts.contains_key(key));

    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        for group in &mut canvas.solids.0 {
            let kept = group.instances.len().min(group.entities.len());
            for entity in group.entities.drain(kept..) {
                commands.entity(entity).try_despawn();
            }
            if group.instances.is_empty() {
                continue;
            }
            let (shape, surface) = &group.key;
            let is_coarse = counts[&group.key] > MAX_FINE_INSTANCES;
            let assets = shared.0.entry(group.key.clone()).or_insert_with(|| Shared {
                mesh: meshes.add(shape.mesh(is_coarse)),
                material: materials.add(SolidMaterial::new(*surface, None)),
                is_coarse,
            });
            if assets.is_coarse != is_coarse {
                assets.is_coarse = is_coarse;
                meshes.insert(&assets.mesh, shape.mesh(is_coarse))?;
            }
            group.show(assets, &mut commands, &mut instances);
        }
        canvas.solids.0.retain(|group| !group.entities.is_empty());
    }
    Ok(())
}

impl Group {
    fn show(
        &mut self,
        assets: &Shared,
        commands: &mut Commands,
        instances: &mut Query<(&mut GlobalTransform, &mut MeshTag)>,
    ) {
        for (index, (transform, tag)) in self.instances.drain(..).enumerate() {
            if let Some(&entity) = self.entities.get(index) {
                if let Ok((mut shown_transform, mut shown_tag)) = instances.get_mut(entity) {
                    shown_transform.set_if_neq(transform);
                    shown_tag.set_if_neq(tag);
                }
                continue;
            }
            let mesh = Mesh3d(assets.mesh.clone());
            let material = MeshMaterial3d(assets.material.clone());
            let entity = spawn_part(commands, (mesh, material, transform, tag));
            if self.key.1 == Surface::Glass {
                commands.entity(entity).insert(NotShadowCaster);
            }
            self.entities.push(entity);
        }
    }
}
