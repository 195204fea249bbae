//! Ribbons that face the camera: one triangle strip, and one draw call, for the whole scene.

use bevy::{
    asset::RenderAssetUsages,
    mesh::{MeshVertexAttribute, PrimitiveTopology, VertexFormat},
    prelude::*,
};

use super::{Program, canvas::Canvas, layer::Layer, program};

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
pub struct Strip {
    positions: Vec<[f32; 3]>,
    edges: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
}

impl Strip {
    fn vertex(&mut self, knot: Knot, direction: Vec3, side: f32) {
        self.positions.push(knot.position.into());
        self.edges
            .push(direction.extend(side * knot.half_width.max(1e-9)).into());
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
            let sides = [
                (place == 0).then_some(-1.0),
                Some(-1.0),
                Some(1.0),
                (place == last).then_some(1.0),
            ];
            sides
                .into_iter()
                .flatten()
                .for_each(|side| self.vertex(knot, direction, side));
        }
    }
}

impl Layer for Strip {
    const PROGRAM: Program = program!("ribbon.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0003);
    const ALPHA: AlphaMode = AlphaMode::Premultiplied;
    const ATTRIBUTES: &[MeshVertexAttribute] = &[Mesh::ATTRIBUTE_POSITION, EDGE, Mesh::ATTRIBUTE_COLOR];

    fn on(canvas: &mut Canvas) -> &mut Self {
        &mut canvas.strip
    }

    fn into_mesh(mut self) -> Mesh {
        while self.positions.len() < 3 {
            self.vertex(
                Knot {
                    position: Vec3::ZERO,
                    half_width: 0.0,
                    color: Vec4::ZERO,
                },
                Vec3::X,
                1.0,
            );
        }
        Mesh::new(PrimitiveTopology::TriangleStrip, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.positions)
            .with_inserted_attribute(EDGE, self.edges)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colors)
    }
}
