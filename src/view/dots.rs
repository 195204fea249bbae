//! Crowds of small balls, each drawn as one triangle that faces the eye. All of them are one draw call.

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    mesh::{MeshVertexAttribute, MeshVertexBufferLayoutRef, PrimitiveTopology, VertexFormat},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use super::{Program, canvas::Canvas, program};

const PROGRAM: Program = program!("dot.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0006);
/// The colour times the light on it, and the radius.
const LOOK: MeshVertexAttribute = MeshVertexAttribute::new("Dot_Look", 0x6b69_6e66, VertexFormat::Float32x4);

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct DotMaterial {}

impl Material for DotMaterial {
    fn vertex_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::AlphaToCoverage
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
        let attributes = [Mesh::ATTRIBUTE_POSITION.at_shader_location(0), LOOK.at_shader_location(1)];
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes)?];
        descriptor.primitive.cull_mode = None;
        Ok(())
    }
}

#[derive(Resource)]
pub struct DotMesh(Handle<Mesh>);

#[derive(Default)]
pub struct Dots {
    centres: Vec<[f32; 3]>,
    looks: Vec<[f32; 4]>,
}

impl Dots {
    pub fn add(&mut self, centre: Vec3, radius: f32, light: Vec3) {
        self.centres.extend([centre.to_array(); 3]);
        self.looks.extend([light.extend(radius).to_array(); 3]);
    }

    fn into_mesh(mut self) -> Mesh {
        if self.centres.is_empty() {
            self.add(Vec3::ZERO, 0.0, Vec3::ZERO);
        }
        Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.centres)
            .with_inserted_attribute(LOOK, self.looks)
    }
}

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<DotMaterial>::default()).add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<DotMaterial>>) {
    let mesh = meshes.add(Dots::default().into_mesh());
    commands.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(materials.add(DotMaterial {})), NoFrustumCulling));
    commands.insert_resource(DotMesh(mesh));
}

pub fn show(mut canvas: ResMut<Canvas>, dots: Res<DotMesh>, mut meshes: ResMut<Assets<Mesh>>) -> Result {
    Ok(meshes.insert(&dots.0, std::mem::take(&mut canvas.dots).into_mesh())?)
}
