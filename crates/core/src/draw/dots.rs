//! Crowds of small balls, each drawn as one triangle that faces the eye.

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    mesh::{MeshVertexAttribute, PrimitiveTopology, VertexFormat},
    prelude::*,
};

use super::{
    Canvas, Dot,
    batch::{Batch, concat},
};

/// The colour times the light on it, and the radius.
const LOOK: MeshVertexAttribute = MeshVertexAttribute::new("Dot_Look", 0x6b69_6e66, VertexFormat::Float32x4);

#[derive(Default, TypePath)]
pub struct Dots {
    centres: Vec<[f32; 3]>,
    looks: Vec<[f32; 4]>,
}

impl Dots {
    pub(super) fn clear(&mut self) {
        self.centres.clear();
        self.looks.clear();
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Dot> {
        let dot = |(&centre, &look): (&[f32; 3], &[f32; 4])| Dot {
            centre: centre.into(),
            radius: look[3],
            color: Vec3::from_slice(&look),
        };
        self.centres.iter().zip(&self.looks).step_by(3).map(dot)
    }

    pub fn add(&mut self, centre: Vec3, radius: f32, light: Vec3) {
        self.centres.extend([centre.to_array(); 3]);
        self.looks.extend([light.extend(radius).to_array(); 3]);
    }
}

#[cfg(feature = "gpu")]
pub fn with_blank_attributes(mesh: Mesh, vertices: usize) -> Mesh {
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO; vertices])
        .with_inserted_attribute(LOOK, vec![Vec4::ZERO; vertices])
}

impl Batch for Dots {
    const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000006");
    const ALPHA_MODE: AlphaMode = AlphaMode::AlphaToCoverage;
    const ATTRIBUTES: &[MeshVertexAttribute] = &[Mesh::ATTRIBUTE_POSITION, LOOK];

    fn load_shader(app: &mut App) {
        load_internal_asset!(app, Self::SHADER, "shaders/dot.wgsl", Shader::from_wgsl);
    }

    fn of(canvas: &Canvas) -> &Self {
        &canvas.dots
    }

    fn is_empty(&self) -> bool {
        self.centres.is_empty()
    }

    fn join(batches: &[&Self]) -> Mesh {
        Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, concat(batches, |batch| &batch.centres))
            .with_inserted_attribute(LOOK, concat(batches, |batch| &batch.looks))
    }
}
