//! Crowds of small balls, each drawn as one triangle that faces the eye. All of them are one draw call.

use bevy::{
    asset::RenderAssetUsages,
    mesh::{MeshVertexAttribute, PrimitiveTopology, VertexFormat},
    prelude::*,
};

use super::{Program, canvas::Canvas, layer::Layer, program};

/// The colour times the light on it, and the radius.
const LOOK: MeshVertexAttribute = MeshVertexAttribute::new("Dot_Look", 0x6b69_6e66, VertexFormat::Float32x4);

#[derive(Default, TypePath)]
pub struct Dots {
    centres: Vec<[f32; 3]>,
    looks: Vec<[f32; 4]>,
}

impl Dots {
    pub fn add(&mut self, centre: Vec3, radius: f32, light: Vec3) {
        self.centres.extend([centre.to_array(); 3]);
        self.looks.extend([light.extend(radius).to_array(); 3]);
    }
}

impl Layer for Dots {
    const PROGRAM: Program = program!("dot.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0006);
    const ALPHA: AlphaMode = AlphaMode::AlphaToCoverage;
    const ATTRIBUTES: &[MeshVertexAttribute] = &[Mesh::ATTRIBUTE_POSITION, LOOK];

    fn on(canvas: &mut Canvas) -> &mut Self {
        &mut canvas.dots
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
