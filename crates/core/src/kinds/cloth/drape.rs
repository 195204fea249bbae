//! A model's own parts, laid on the cloth that is made from it.

use std::{collections::HashMap, sync::Arc};

use kinetarium_solvers::xpbd;

use crate::library::{Primitive, Triangles};

/// One part of a model. A vertex that a tear has parted is there twice.
pub struct Draped {
    pub primitive: Primitive,
    /// For each vertex, the cloth's point that it rides on.
    pub points: Vec<u32>,
    pub smoothing_groups: Vec<u32>,
}

/// How a cloth was made from a model.
pub struct Origin {
    pub model: Arc<Triangles>,
    /// For each of the model's triangles: its index in the cloth, and its corners there before any tear.
    pub triangles: Vec<(usize, [u32; 3])>,
}

impl Origin {
    pub fn drape(&self, cloth: &xpbd::Cloth) -> Vec<Draped> {
        let rest = |point: u32| cloth.threads[point as usize].rest;
        let mut triangles = self.triangles.iter();
        let drape = |part: &Arc<Primitive>| {
            let mut numbers: HashMap<(u32, u32), u32> = HashMap::new();
            let mut sources = Vec::new();
            let mut points = Vec::new();
            let mut indices = Vec::new();
            for (vertices, &(triangle, woven)) in part.triangles().iter().zip(triangles.by_ref()) {
                for (&vertex, original) in vertices.iter().zip(woven) {
                    // The solver may have turned the triangle over, or given it a copy of the point.
                    let mut corners = cloth.triangles[triangle].into_iter();
                    let point = corners
                        .find(|&corner| rest(corner) == rest(original))
                        .unwrap_or(original);
                    indices.push(*numbers.entry((vertex, point)).or_insert_with(|| {
                        sources.push(vertex);
                        points.push(point);
                        points.len() as u32 - 1
                    }));
                }
            }
            let primitive = part.with_vertices(&sources, indices);
            Draped {
                smoothing_groups: primitive.smoothing_groups(|vertex| points[vertex]),
                primitive,
                points,
            }
        };
        self.model.parts.iter().map(drape).collect()
    }
}
