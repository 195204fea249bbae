//! Glass and jelly under a liquid's surface. The surface hides them, since it bends only the picture of what is opaque.
//! So each has a twin, which is drawn as a veil wherever it is hidden by nothing but things that are clear.

use bevy::{
    camera::visibility::NoFrustumCulling,
    ecs::entity::EntityHashMap,
    light::NotShadowCaster,
    mesh::{MeshTag, skinning::SkinnedMesh},
    prelude::*,
};

use super::{liquid::LiquidMaterial, shading::Refracts, spawn_part};

pub fn show(
    mut commands: Commands,
    liquids: Query<(), With<MeshMaterial3d<LiquidMaterial>>>,
    solids: Query<(Entity, &Refracts, &Mesh3d, &MeshTag, &GlobalTransform, &Visibility), Without<SkinnedMesh>>,
    mut twins: Local<EntityHashMap<Entity>>,
) {
    twins.retain(|&solid, &mut twin| {
        let is_needed = !liquids.is_empty() && solids.contains(solid);
        if !is_needed {
            commands.entity(twin).try_despawn();
        }
        is_needed
    });
    for (solid, refracts, mesh, tag, &transform, &visibility) in solids.iter().filter(|_| !liquids.is_empty()) {
        let spawn = || spawn_part(&mut commands, (mesh.clone(), NotShadowCaster, NoFrustumCulling));
        let twin = *twins.entry(solid).or_insert_with(spawn);
        let material = MeshMaterial3d(refracts.veil.clone());
        commands
            .entity(twin)
            .try_insert((material, tag.clone(), transform, visibility));
    }
}
