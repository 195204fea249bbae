//! What ribbons and dots share: those of all canvases are one unlit mesh, and so one draw call.

use std::marker::PhantomData;

use bevy::{
    camera::visibility::NoFrustumCulling,
    mesh::{MeshVertexAttribute, MeshVertexBufferLayoutRef},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use super::{
    Canvas,
    canvas::DrawOrder,
    liquid::LiquidMaterial,
    ribbons::Ribbons,
    shading::{Refracts, draw_only_where_hidden},
    spawn_part,
};

/// The vertices that one canvas has gathered in this frame.
pub trait Batch: TypePath + Send + Sync {
    const SHADER: Handle<Shader>;
    const ALPHA_MODE: AlphaMode;
    /// In the order of their locations in the shader.
    const ATTRIBUTES: &[MeshVertexAttribute];

    fn load_shader(app: &mut App);
    fn of(canvas: &Canvas) -> &Self;
    fn is_empty(&self) -> bool;
    fn join(batches: &[&Self]) -> Mesh;
}

/// One attribute of all batches, end to end.
pub fn concat<B, T: Copy>(batches: &[&B], attribute: impl Fn(&B) -> &[T]) -> Vec<T> {
    let slices: Vec<&[T]> = batches.iter().map(|batch| attribute(batch)).collect();
    slices.concat()
}

#[derive(Asset, TypePath, AsBindGroup)]
#[bind_group_data(Submerged)]
pub struct BatchMaterial<B: Batch> {
    batch: PhantomData<B>,
    is_submerged: bool,
}

/// Whether it is drawn only where something clear hides it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Submerged(bool);

impl<B: Batch> From<&BatchMaterial<B>> for Submerged {
    fn from(material: &BatchMaterial<B>) -> Self {
        Self(material.is_submerged)
    }
}

impl<B: Batch> Default for BatchMaterial<B> {
    fn default() -> Self {
        Self {
            batch: PhantomData,
            is_submerged: false,
        }
    }
}

impl<B: Batch> Clone for BatchMaterial<B> {
    fn clone(&self) -> Self {
        Self {
            batch: PhantomData,
            ..*self
        }
    }
}

/// Marks an entity that has a batch's material, and a mesh of its own.
#[derive(Component)]
pub struct Unbatched;

impl<B: Batch> Material for BatchMaterial<B> {
    fn vertex_shader() -> ShaderRef {
        B::SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        B::SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        B::ALPHA_MODE
    }

    fn enable_prepass() -> bool {
        false
    }

    fn enable_shadows() -> bool {
        false
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let attributes: Vec<_> = B::ATTRIBUTES
            .iter()
            .zip(0..)
            .map(|(attribute, location)| attribute.at_shader_location(location))
            .collect();
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes)?];
        descriptor.primitive.cull_mode = None;
        if key.bind_group_data.0 {
            draw_only_where_hidden(descriptor);
        }
        Ok(())
    }
}

pub fn plugin<B: Batch>(app: &mut App) {
    B::load_shader(app);
    app.add_plugins(MaterialPlugin::<BatchMaterial<B>>::default());
}

/// The batch's entity exists only while it has something to show, since the renderer takes no empty mesh.
pub fn show<B: Batch>(
    mut commands: Commands,
    order: Res<DrawOrder>,
    canvases: Query<&Canvas>,
    shown: Option<Single<(Entity, &Mesh3d), (With<MeshMaterial3d<BatchMaterial<B>>>, Without<Unbatched>)>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<BatchMaterial<B>>>,
) -> Result {
    let visible = canvases.iter_many(order.iter()).filter(|canvas| !canvas.is_hidden);
    let batches: Vec<&B> = visible.map(B::of).filter(|batch| !batch.is_empty()).collect();
    match (shown.as_deref(), batches.is_empty()) {
        (Some((entity, _)), true) => commands.entity(*entity).try_despawn(),
        (Some((_, mesh)), false) => meshes.insert(&mesh.0, B::join(&batches))?,
        (None, false) => {
            let mesh = Mesh3d(meshes.add(B::join(&batches)));
            let material = MeshMaterial3d(materials.add(BatchMaterial::<B>::default()));
            spawn_part(&mut commands, (mesh, material, NoFrustumCulling));
        }
        (None, true) => {}
    }
    Ok(())
}

/// Draws the ribbons a second time while there is a liquid or glass, so that they show through those.
pub fn show_submerged(
    mut commands: Commands,
    ribbons: Option<Single<&Mesh3d, (With<MeshMaterial3d<BatchMaterial<Ribbons>>>, Without<Unbatched>)>>,
    twin: Option<Single<(Entity, &Mesh3d), (With<MeshMaterial3d<BatchMaterial<Ribbons>>>, With<Unbatched>)>>,
    clear_things: Query<(), Or<(With<MeshMaterial3d<LiquidMaterial>>, With<Refracts>)>>,
    mut materials: ResMut<Assets<BatchMaterial<Ribbons>>>,
) {
    let wanted = ribbons.map(|mesh| *mesh).filter(|_| !clear_things.is_empty());
    if twin.as_ref().map(|twin| twin.1) == wanted {
        return;
    }
    if let Some(twin) = twin {
        commands.entity(twin.0).try_despawn();
    }
    if let Some(mesh) = wanted {
        let material = materials.add(BatchMaterial {
            batch: PhantomData,
            is_submerged: true,
        });
        spawn_part(
            &mut commands,
            (mesh.clone(), MeshMaterial3d(material), NoFrustumCulling, Unbatched),
        );
    }
}
