//! Rigid shapes. All those of one shape and material are one instanced draw call, whatever their objects.

use bevy::{mesh::MeshTag, platform::collections::HashMap, prelude::*};

use super::{
    Canvas, MeshShape, Paint,
    canvas::DrawOrder,
    material::MaterialKey,
    shading::{Coat, Materials},
    shapes::to_mesh,
    spawn_part,
};

/// Past this many of one shape and material, each is small on the screen and gets a coarser mesh.
const MAX_FINE_INSTANCES: usize = 1500;

type Key = (MeshShape, MaterialKey);

/// The solids of one canvas.
#[derive(Default)]
pub struct Solids(pub(super) Vec<Group>);

pub struct Group {
    pub key: Key,
    /// What was painted in this frame.
    pub instances: Vec<Instance>,
    entities: Vec<Entity>,
}

pub struct Instance {
    pub transform: Transform,
    pub tint: [u8; 4],
    /// The index of the point that it shows, if it shows one.
    pub point: Option<u64>,
}

impl Solids {
    pub fn add(&mut self, shape: &MeshShape, transform: Transform, paint: Paint, point: Option<u64>) {
        if !transform.is_finite() || transform.scale.min_element() <= 0.0 {
            return;
        }
        let look = shape.look(paint);
        let instance = Instance {
            transform,
            tint: look.tint,
            point,
        };
        let fits = |group: &&mut Group| group.key.0 == *shape && group.key.1 == look.key;
        match self.0.iter_mut().find(fits) {
            Some(group) => group.instances.push(instance),
            None => self.0.push(Group {
                key: (shape.clone(), look.key),
                instances: vec![instance],
                entities: Vec::new(),
            }),
        }
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().flat_map(|group| &group.entities).copied()
    }
}

/// The mesh of each shape that is in use, and whether it is the coarse one.
#[derive(Resource, Default)]
pub struct SharedMeshes(HashMap<MeshShape, (Handle<Mesh>, bool)>);

pub fn show(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut shared: ResMut<SharedMeshes>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: Materials,
    mut instances: Query<(&mut GlobalTransform, &mut MeshTag)>,
) -> Result {
    let mut counts: HashMap<MeshShape, usize> = HashMap::new();
    let groups = canvases.iter().flat_map(|canvas| &canvas.solids.0);
    for group in groups.filter(|group| !group.instances.is_empty()) {
        *counts.entry(group.key.0.clone()).or_default() += group.instances.len();
    }
    shared.0.retain(|shape, _| counts.contains_key(shape));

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
            let (shape, material) = &group.key;
            let wants_coarse = counts[shape] > MAX_FINE_INSTANCES;
            let make = || to_mesh(shape.primitive(wants_coarse));
            let (mesh, is_coarse) =
                (shared.0.entry(shape.clone())).or_insert_with(|| (meshes.add(make()), wants_coarse));
            if *is_coarse != wants_coarse {
                *is_coarse = wants_coarse;
                meshes.insert(&*mesh, make())?;
            }
            let coat = materials.get(material);
            group.show(mesh, &coat, &mut commands, &mut instances);
        }
        canvas.solids.0.retain(|group| !group.entities.is_empty());
    }
    Ok(())
}

impl Group {
    fn show(
        &mut self,
        mesh: &Handle<Mesh>,
        coat: &Coat,
        commands: &mut Commands,
        instances: &mut Query<(&mut GlobalTransform, &mut MeshTag)>,
    ) {
        for (index, instance) in self.instances.drain(..).enumerate() {
            let transform = GlobalTransform::from(instance.transform);
            let tag = MeshTag(u32::from_le_bytes(instance.tint));
            if let Some(&entity) = self.entities.get(index) {
                if let Ok((mut shown_transform, mut shown_tag)) = instances.get_mut(entity) {
                    shown_transform.set_if_neq(transform);
                    shown_tag.set_if_neq(tag);
                }
                continue;
            }
            let entity = spawn_part(commands, (Mesh3d(mesh.clone()), transform, tag));
            coat.put_on(commands.entity(entity));
            self.entities.push(entity);
        }
    }
}
