//! Ribbons that face the camera: one triangle strip, and one draw call, for the whole scene.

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

const PROGRAM: Program = program!("ribbon.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0003);
/// The direction of travel, and the signed distance to this edge.
const EDGE: MeshVertexAttribute = MeshVertexAttribute::new("Ribbon_Edge", 0x6b69_6e65, VertexFormat::Float32x4);

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct RibbonMaterial {}

impl Material for RibbonMaterial {
    fn vertex_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Premultiplied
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
        let attributes = [(Mesh::ATTRIBUTE_POSITION, 0), (EDGE, 1), (Mesh::ATTRIBUTE_COLOR, 2)];
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes.map(|(a, at)| a.at_shader_location(at)))?];
        descriptor.primitive.cull_mode = None;
        Ok(())
    }
}

#[derive(Resource)]
pub struct RibbonMesh(Handle<Mesh>);

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<RibbonMaterial>::default()).add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<RibbonMaterial>>) {
    let mesh = meshes.add(Strip::default().into_mesh());
    commands.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(materials.add(RibbonMaterial {})), NoFrustumCulling));
    commands.insert_resource(RibbonMesh(mesh));
}

pub fn show(mut canvas: ResMut<Canvas>, ribbons: Res<RibbonMesh>, mut meshes: ResMut<Assets<Mesh>>) -> Result {
    Ok(meshes.insert(&ribbons.0, std::mem::take(&mut canvas.strip).into_mesh())?)
}

/// A place on a ribbon's centre line.
#[derive(Clone, Copy)]
pub struct Knot {
    pub position: Vec3,
    pub half_width: f32,
    /// Linear, with its opacity last.
    pub color: Vec4,
}

#[derive(Default)]
pub struct Strip {
    positions: Vec<[f32; 3]>,
    edges: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
}

impl Strip {
    fn vertex(&mut self, knot: Knot, direction: Vec3, side: f32) {
        self.positions.push(knot.position.into());
        self.edges.push(direction.extend(side * knot.half_width.max(1e-9)).into());
        self.colors.push(knot.color.into());
    }

    pub fn add(&mut self, knots: &[Knot]) {
        if knots.len() < 2 {
            return;
        }
        let (last, mut direction) = (knots.len() - 1, Vec3::ZERO);
        for (place, &knot) in knots.iter().enumerate() {
            let chords = [
                knot.position - knots[place.saturating_sub(1)].position,
                knots[last.min(place + 1)].position - knot.position,
            ];
            // Where the path doubles back, the edges keep their sides so that the ribbon folds and does not twist.
            let aligned = chords.map(|chord| chord.normalize_or_zero() * chord.dot(direction).signum());
            direction = (aligned[0] + aligned[1]).normalize_or(Vec3::X);
            // A repeated vertex at each end joins ribbons with triangles of no area.
            let sides = [(place == 0).then_some(-1.0), Some(-1.0), Some(1.0), (place == last).then_some(1.0)];
            sides.into_iter().flatten().for_each(|side| self.vertex(knot, direction, side));
        }
    }

    fn into_mesh(mut self) -> Mesh {
        while self.positions.len() < 3 {
            self.vertex(Knot { position: Vec3::ZERO, half_width: 0.0, color: Vec4::ZERO }, Vec3::X, 1.0);
        }
        Mesh::new(PrimitiveTopology::TriangleStrip, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.positions)
            .with_inserted_attribute(EDGE, self.edges)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colors)
    }
}
