//! What a canvas shows, as plain data for an export.

use bevy::prelude::*;

use super::{Canvas, Figure, Knot, Lamp, Look, MeshShape, Sheet};

pub struct Solid {
    pub shape: MeshShape,
    pub look: Look,
    pub transform: Transform,
    /// The index of the point that it shows, if it shows one.
    pub point: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Dot {
    pub centre: Vec3,
    pub radius: f32,
    /// Linear, and above 1 where it glows.
    pub color: Vec3,
}

/// All in world space. Toon outlines are left out, since other renderers would not cull them.
#[derive(Default)]
pub struct Capture {
    pub solids: Vec<Solid>,
    pub sheets: Vec<Sheet>,
    pub figures: Vec<Figure>,
    pub liquid: Option<Sheet>,
    pub dots: Vec<Dot>,
    pub lamps: Vec<Lamp>,
    /// Each with the index of its point, and with its head last.
    pub trails: Vec<(u64, Vec<Knot>)>,
    /// Guides and wireframes.
    pub lines: Vec<Vec<Knot>>,
}

impl Canvas {
    /// Takes what was painted in this frame. The [`DrawView`](super::DrawView) must be one that captures.
    pub fn capture(&mut self) -> Capture {
        let mut capture = std::mem::take(&mut self.captured);
        for group in self.solids.0.drain(..) {
            let (shape, key) = group.key;
            let instances = group
                .instances
                .into_iter()
                .filter(|_| !matches!(shape, MeshShape::Outline(_)));
            capture.solids.extend(instances.map(|instance| Solid {
                shape: shape.clone(),
                look: Look {
                    key: key.clone(),
                    tint: instance.tint,
                },
                transform: instance.transform,
                point: instance.point,
            }));
        }
        capture.sheets = std::mem::take(&mut self.sheets.painted);
        capture.figures.extend(self.skins.painted.take());
        capture.lamps = std::mem::take(&mut self.lamps.painted);
        capture.dots = self.dots.all().collect();
        capture
    }
}
