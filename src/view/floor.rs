//! The floor, the studio's wall that curves up from it, and the dome that shows a backdrop. One material draws all three.

use std::f32::consts::FRAC_PI_2;

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, ShaderType, SpecializedMeshPipelineError},
    shader::ShaderRef,
};
use kinetarium_core::{
    draw::{Ambience, AmbienceUniform, AmbientMaterial, Features},
    library::Primitive,
};

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000004");
/// In metres. floor.wgsl knows the dome by this distance.
pub const DOME_RADIUS: f32 = 1e6;

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../assets/shaders/floor.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<FloorMaterial>::default());
}

#[derive(ShaderType, Clone, Default, PartialEq)]
pub struct FloorParameters {
    pub color: Vec3,
    /// The factor on that colour where it is painted on. It is negative for a floor that is lit.
    pub paint: f32,
    pub background: Vec3,
    pub reflection: f32,
    pub toward_main_light: Vec3,
    /// How much of the paint the main light's shadow takes.
    pub shadow: f32,
    pub centre: Vec2,
    pub radius: f32,
    pub grid: f32,
    pub roughness: f32,
    /// The strength of the backdrop, or 0 with none.
    pub backdrop: f32,
    /// In turns.
    pub backdrop_rotation: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone, Default)]
#[bind_group_data(Key)]
pub struct FloorMaterial {
    #[uniform(0)]
    pub parameters: FloorParameters,
    #[texture(1)]
    #[sampler(2)]
    pub mirror: Handle<Image>,
    #[texture(3)]
    #[sampler(4)]
    pub backdrop: Option<Handle<Image>>,
    #[uniform(110)]
    pub ambience: AmbienceUniform,
    #[texture(111, dimension = "3d")]
    #[sampler(112)]
    pub fullness: Option<Handle<Image>>,
    #[texture(113, dimension = "3d")]
    pub wetness: Option<Handle<Image>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    features: Features,
    is_painted: bool,
    has_mirror: bool,
    has_backdrop: bool,
}

impl From<&FloorMaterial> for Key {
    fn from(material: &FloorMaterial) -> Self {
        Self {
            features: material.ambience.features(),
            is_painted: material.parameters.paint >= 0.0,
            has_mirror: material.parameters.reflection > 0.0,
            has_backdrop: material.backdrop.is_some(),
        }
    }
}

impl Material for FloorMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let key = key.bind_group_data;
        key.features.define(descriptor);
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.shader_defs.extend(key.is_painted.then(|| "PAINTED".into()));
            fragment.shader_defs.extend(key.has_mirror.then(|| "MIRROR".into()));
            fragment.shader_defs.extend(key.has_backdrop.then(|| "BACKDROP".into()));
        }
        Ok(())
    }
}

impl AmbientMaterial for FloorMaterial {
    fn ambience(&self) -> &AmbienceUniform {
        &self.ambience
    }

    fn set_ambience(&mut self, ambience: &Ambience) {
        Ambience {
            uniform: self.ambience,
            fullness: self.fullness,
            wetness: self.wetness,
        } = ambience.clone();
    }
}

/// A floor that curves up into a wall toward −z, in radii of the scene.
pub fn sweep() -> Primitive {
    const STEPS: u32 = 24;
    const REACH: f32 = 60.0;
    /// Where the curve begins, and its radius.
    const START: f32 = 1.6;
    const RADIUS: f32 = 2.2;
    let bend = |step: u32| {
        let (sin, cos) = (FRAC_PI_2 * step as f32 / STEPS as f32).sin_cos();
        (
            Vec3::new(0.0, RADIUS * (1.0 - cos), -START - RADIUS * sin),
            Vec3::new(0.0, cos, sin),
        )
    };
    let front = (Vec3::Z * REACH, Vec3::Y);
    let top = (Vec3::new(0.0, REACH, -START - RADIUS), Vec3::Z);
    let mut own = Primitive::default();
    for (position, normal) in [front].into_iter().chain((0..=STEPS).map(bend)).chain([top]) {
        own.positions.extend([-REACH, REACH].map(|x| position.with_x(x)));
        own.normals.extend([normal; 2]);
    }
    own.indices = (0..STEPS + 2)
        .flat_map(|row| [0, 1, 3, 0, 3, 2].map(|corner| 2 * row + corner))
        .collect();
    own
}

/// A unit ball that is seen from inside.
pub fn dome() -> Primitive {
    let mut own = Primitive::of(&Sphere::new(1.0).mesh().uv(16, 8));
    own.reverse_winding();
    own
}
