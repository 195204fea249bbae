//! What a game sees: the simulation and the drawing in one `World`, with no renderer.

use std::sync::Arc;

use bevy::{
    core_pipeline::prepass::DepthPrepass,
    math::DVec3,
    mesh::{VertexAttributeValues, skinning::SkinnedMeshInverseBindposes},
    prelude::*,
};

use super::*;
use crate::{
    SimulationPlugins, edits,
    kinds::{body::Body, chain::Chain, cloth::Cloth, fluid::Fluid, soft_body::SoftBody, stack::Stack},
    look::Trail,
    outputs::Publish,
    tick,
    track::{Shown, Track},
};

fn game() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, AssetPlugin::default(), TransformPlugin))
        .init_asset::<Mesh>()
        .init_asset::<Image>()
        .init_asset::<Shader>()
        .init_asset::<SkinnedMeshInverseBindposes>()
        .register_required_components::<Mesh3d, Visibility>()
        .add_plugins((SimulationPlugins, DrawPlugin::default(), FollowCameraPlugin::default()));
    app
}

/// Spawns an object, and draws it after a few ticks.
fn spawn(app: &mut App, settings: impl Into<Object>, bundle: impl Bundle) -> Entity {
    let world = app.world_mut();
    let entity = world.spawn(bundle).id();
    edits::set(world, entity, settings.into());
    edits::apply(world);
    let mut track = Track::default();
    for _ in 0..4 {
        let next = world.resource::<tick::Clock>().tick + 1;
        tick::run(world, next);
        track.sample(world.entity(entity), world.resource(), world.resource());
    }
    track.interpolate(0.0);
    world.run_schedule(Publish);
    let clock = *world.resource::<tick::Clock>();
    world.insert_resource(ShownTime::new(clock.time(), &clock));
    world.entity_mut(entity).insert(Shown(Arc::new(track)));
    app.update();
    entity
}

fn drawn(app: &mut App) -> Vec<(Entity, AssetId<Mesh>, Visibility)> {
    let mut query = app.world_mut().query::<(Entity, &Mesh3d, &Visibility)>();
    let row = |(entity, mesh, visibility): (Entity, &Mesh3d, &Visibility)| (entity, mesh.id(), *visibility);
    let mut rows: Vec<_> = query.iter(app.world()).map(row).collect();
    rows.sort_by_key(|row| row.0);
    rows
}

fn mesh(app: &App, id: impl Into<AssetId<Mesh>>) -> &Mesh {
    app.world().resource::<Assets<Mesh>>().get(id).unwrap()
}

fn vectors(mesh: &Mesh, attribute: bevy::mesh::MeshVertexAttribute) -> Vec<Vec3> {
    let values = mesh.attribute(attribute).unwrap().as_float3().unwrap();
    values.iter().map(|&value| value.into()).collect()
}

fn surface_kinds() -> [Object; 4] {
    [
        Chain::default().into(),
        Cloth::default().into(),
        SoftBody::default().into(),
        Fluid::default().example().into(),
    ]
}

#[test]
fn an_object_keeps_its_entities_and_meshes_when_another_goes() {
    for settings in surface_kinds() {
        let mut app = game();
        let first = spawn(&mut app, settings.clone(), ());
        let of_first = drawn(&mut app);
        // Liquids in one tank would have one surface.
        let settings = match settings {
            Object::Fluid(fluid) => Fluid { tank: None, ..fluid }.into(),
            other => other,
        };
        let second = spawn(&mut app, settings, ());
        let mut of_second = drawn(&mut app);
        of_second.retain(|row| !of_first.contains(row));
        assert!(!of_second.is_empty());

        app.world_mut().despawn(first);
        app.update();
        assert_eq!(drawn(&mut app), of_second);

        edits::remove(app.world_mut(), second);
        app.update();
        app.update();
        assert_eq!(drawn(&mut app), []);
        assert_eq!(app.world().resource::<Assets<Mesh>>().len(), 0);
    }
}

#[test]
fn solids_of_one_shape_share_a_mesh_and_a_material() {
    let mut app = game();
    let stack = Stack::default();
    let body = Body {
        shape: stack.shape.clone(),
        look: stack.look.clone(),
        ..default()
    };
    spawn(&mut app, stack, ());
    spawn(&mut app, body, ());
    assert!(drawn(&mut app).len() > 2);
    assert_eq!(app.world().resource::<Assets<Mesh>>().len(), 1);
    assert_eq!(app.world().resource::<Assets<shading::SolidMaterial>>().len(), 1);
}

#[test]
fn solids_stay_in_world_space_and_hide_with_their_parent() {
    let mut app = game();
    let parent = (Transform::from_xyz(5.0, 0.0, 0.0), Visibility::Inherited);
    let parent = app.world_mut().spawn(parent).id();
    let mut body = Body {
        velocity: DVec3::X,
        ..default()
    };
    body.look.trail = Some(Trail::default());
    let body = spawn(&mut app, body, (Transform::from_xyz(0.0, 3.0, 0.0), ChildOf(parent)));
    app.update();
    let shown = drawn(&mut app);
    assert_eq!(shown.len(), 2, "the body and its trail");

    app.world_mut().entity_mut(parent).insert(Visibility::Hidden);
    app.update();
    let [(solid, _, Visibility::Hidden)] = drawn(&mut app)[..] else {
        panic!("only the hidden solid should be left");
    };
    let centre = app.world().get::<Shown>(body).unwrap().points[0].position;
    let transform = app.world().get::<GlobalTransform>(solid).unwrap();
    assert_eq!(transform.translation(), centre.as_vec3());

    app.world_mut().entity_mut(parent).insert(Visibility::Inherited);
    app.update();
    let again = drawn(&mut app);
    assert_eq!(again.len(), 2);
    assert!(again.iter().all(|row| row.2 == Visibility::Inherited));
}

#[test]
fn with_its_own_material_a_surface_is_on_the_object_in_local_space() {
    let transform = Transform::from_xyz(1.0, 2.0, 3.0)
        .with_rotation(Quat::from_rotation_y(1.0))
        .with_scale(Vec3::splat(2.0));
    for settings in surface_kinds() {
        let mut app = game();
        let object = spawn(&mut app, settings, transform);
        let meshes = drawn(&mut app).into_iter().map(|row| mesh(&app, row.1));
        let built_in = meshes.max_by_key(|mesh| mesh.count_vertices()).unwrap().clone();

        app.world_mut().entity_mut(object).insert(OwnMaterial);
        app.update();
        let own = mesh(&app, app.world().get::<Mesh3d>(object).unwrap());
        assert_eq!(own.count_vertices(), built_in.count_vertices());
        let both = |attribute| std::iter::zip(vectors(own, attribute), vectors(&built_in, attribute));
        assert!(both(Mesh::ATTRIBUTE_POSITION).all(|(local, world)| (transform * local).distance(world) < 1e-5));
        assert!(both(Mesh::ATTRIBUTE_NORMAL).all(|(local, world)| (transform.rotation * local).distance(world) < 1e-4));
        let Some(VertexAttributeValues::Float32x2(uvs)) = own.attribute(Mesh::ATTRIBUTE_UV_0) else {
            panic!("it has no UVs");
        };
        assert!(uvs.iter().any(|uv| uv[0] != uvs[0][0] && uv[1] != uvs[0][1]));

        edits::remove(app.world_mut(), object);
        app.update();
        assert_eq!(drawn(&mut app), []);
    }
}

#[test]
fn the_camera_is_followed_at_once_and_has_a_prepass_only_for_a_liquid() {
    let mut app = game();
    let camera = (Camera3d::default(), Transform::from_xyz(1.0, 2.0, 3.0));
    let camera = app.world_mut().spawn(camera).id();
    let other = (Camera3d::default(), Camera { order: -1, ..default() }, DepthPrepass);
    let other = app.world_mut().spawn(other).id();
    let liquid = spawn(&mut app, Fluid::default().example(), ());
    assert_eq!(app.world().resource::<DrawView>().eye, DVec3::new(1.0, 2.0, 3.0));
    assert!(app.world().entity(camera).contains::<DepthPrepass>());

    app.world_mut().despawn(liquid);
    app.update();
    assert!(!app.world().entity(camera).contains::<DepthPrepass>());
    assert!(app.world().entity(other).contains::<DepthPrepass>());
}
