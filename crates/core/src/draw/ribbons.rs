//! Ribbons that face the camera, as one triangle strip.

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    mesh::{MeshVertexAttribute, PrimitiveTopology, VertexFormat},
    prelude::*,
};

use super::{
    Canvas,
    batch::{Batch, concat},
};

/// The direction of travel, and the signed distance to this edge.
const EDGE: MeshVertexAttribute = MeshVertexAttribute::new("Ribbon_Edge", 0x6b69_6e65, VertexFormat::Float32x4);

/// A place on a ribbon's centre line.
#[derive(Clone, Copy)]
pub struct Knot {
    pub position: Vec3,
    pub half_width: f32,
    /// Linear, with its opacity last.
    pub color: Vec4,
}

#[derive(Default, TypePath)]
pub struct Ribbons {
    positions: Vec<[f32; 3]>,
    edges: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
}

impl Ribbons {
    pub(super) fn clear(&mut self) {
        self.positions.clear();
        self.edges.clear();
        self.colors.clear();
    }

    fn add_vertex(&mut self, knot: Knot, direction: Vec3, side: f32) {
        let edge = direction.extend(side * knot.half_width.max(1e-9));
        self.positions.push(knot.position.into());
        self.edges.push(edge.into());
        self.colors.push(knot.color.into());
    }

    pub fn add(&mut self, knots: &[Knot]) {
        if knots.len() < 2 {
            return;
        }
        let last = knots.len() - 1;
        let mut direction = Vec3::ZERO;
        for (index, &knot) in knots.iter().enumerate() {
            let chords = [
                knot.position - knots[index.saturating_sub(1)].position,
                knots[last.min(index + 1)].position - knot.position,
            ];
            // Where the path doubles back, the edges keep their sides so that the ribbon folds and does not twist.
            let aligned = chords.map(|chord| chord.normalize_or_zero() * chord.dot(direction).signum());
            direction = (aligned[0] + aligned[1]).normalize_or(Vec3::X);
            // A repeated vertex at each end joins ribbons with degenerate triangles.
            if index == 0 {
                self.add_vertex(knot, direction, -1.0);
            }
            self.add_vertex(knot, direction, -1.0);
            self.add_vertex(knot, direction, 1.0);
            if index == last {
                self.add_vertex(knot, direction, 1.0);
            }
        }
    }
}

impl Batch for Ribbons {
    const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000003");
    const ALPHA_MODE: AlphaMode = AlphaMode::Premultiplied;
    const ATTRIBUTES: &[MeshVertexAttribute] = &[Mesh::ATTRIBUTE_POSITION, EDGE, Mesh::ATTRIBUTE_COLOR];

    fn load_shader(app: &mut App) {
        load_internal_asset!(app, Self::SHADER, "shaders/ribbon.wgsl", Shader::from_wgsl);
    }

    fn of(canvas: &Canvas) -> &Self {
        &canvas.ribbons
    }

    fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    fn join(batches: &[&Self]) -> Mesh {
        Mesh::new(PrimitiveTopology::TriangleStrip, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, concat(batches, |batch| &batch.positions))
            .with_inserted_attribute(EDGE, concat(batches, |batch| &batch.edges))
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, concat(batches, |batch| &batch.colors))
    }
}
