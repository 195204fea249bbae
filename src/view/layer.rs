//! What ribbons and dots share: each is one unlit mesh for the whole scene, made anew at each frame.

use std::marker::PhantomData;

use bevy::{
    camera::visibility::NoFrustumCulling,
    mesh::{MeshVertexAttribute, MeshVertexBufferLayoutRef},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use super::{Program, canvas::Canvas};

/// The vertices that one frame has gathered.
pub(super) trait Layer: Default + TypePath + Send + Sync {
    const PROGRAM: Program;
    const ALPHA: AlphaMode;
    /// In the order of their locations in the shader.
    const ATTRIBUTES: &[MeshVertexAttribute];

    fn on(canvas: &mut Canvas) -> &mut Self;
    /// It is never empty, since the renderer cannot take that.
    fn into_mesh(self) -> Mesh;
}

#[derive(Asset, TypePath, AsBindGroup)]
struct LayerMaterial<L: Layer> {
    layer: PhantomData<L>,
}

impl<L: Layer> Clone for LayerMaterial<L> {
    fn clone(&self) -> Self {
        Self { layer: PhantomData }
    }
}

impl<L: Layer> Material for LayerMaterial<L> {
    fn vertex_shader() -> ShaderRef {
        L::PROGRAM.handle().into()
    }

    fn fragment_shader() -> ShaderRef {
        L::PROGRAM.handle().into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        L::ALPHA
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
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let attributes: Vec<_> = L::ATTRIBUTES
            .iter()
            .zip(0..)
            .map(|(own, at)| own.at_shader_location(at))
            .collect();
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes)?];
        descriptor.primitive.cull_mode = None;
        Ok(())
    }
}

#[derive(Resource)]
pub(super) struct LayerMesh<L: Layer>(Handle<Mesh>, PhantomData<L>);

pub(super) fn plugin<L: Layer>(app: &mut App) {
    L::PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<LayerMaterial<L>>::default())
        .add_systems(Startup, spawn::<L>);
}

fn spawn<L: Layer>(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<LayerMaterial<L>>>,
) {
    let (mesh, material) = (
        meshes.add(L::default().into_mesh()),
        materials.add(LayerMaterial { layer: PhantomData }),
    );
    commands.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(material), NoFrustumCulling));
    commands.insert_resource(LayerMesh::<L>(mesh, PhantomData));
}

pub(super) fn show<L: Layer>(
    mut canvas: ResMut<Canvas>,
    mesh: Res<LayerMesh<L>>,
    mut meshes: ResMut<Assets<Mesh>>,
) -> Result {
    Ok(meshes.insert(&mesh.0, std::mem::take(L::on(&mut canvas)).into_mesh())?)
}
