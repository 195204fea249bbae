//! A model at rest, as a shape.

use std::{collections::HashMap, sync::Arc};

use bevy::math::Vec3;

use super::{
    Alpha, Primitive, Rig,
    primitive::{face_normal, position_key},
};

const MAX_TRIANGLES: usize = 4_000_000;

/// All parts of a model as one surface. Corners at the same place are one vertex, and no triangle is empty.
#[derive(Debug, Default)]
pub struct Triangles {
    pub positions: Vec<Vec3>,
    pub indices: Vec<[u32; 3]>,
    pub low: Vec3,
    pub high: Vec3,
    /// The same triangles in the same order, as they are drawn.
    pub parts: Vec<Arc<Primitive>>,
    /// The corners of convex pieces that make it up, where those are known.
    pub convex_parts: Vec<Vec<Vec3>>,
}

impl Triangles {
    pub fn of(rig: &Rig) -> Result<Self, String> {
        let rest = rig.rest_pose();
        let mut parts = Vec::<Primitive>::new();
        for skin in &rig.skins {
            let part = skin.posed(&rest, &rig.weights);
            // Parts that are blended must be sorted one by one.
            let is_blended = part.material.as_ref().is_some_and(|own| own.alpha == Alpha::Blend);
            match parts.iter_mut().find(|other| !is_blended && other.is_like(&part)) {
                Some(other) => other.append(&part),
                None => parts.push(part),
            }
        }
        Self::weld(parts)
    }

    /// The point to subtract, and then the scale, that give it this longest side.
    pub fn fitting(&self, fit: Option<f64>) -> (Vec3, f32) {
        fit.map_or((Vec3::ZERO, 1.0), |fit| {
            (
                self.low.midpoint(self.high),
                fit as f32 / (self.high - self.low).max_element(),
            )
        })
    }

    pub fn weld(parts: Vec<Primitive>) -> Result<Self, String> {
        let mut mesh = Self {
            low: Vec3::MAX,
            high: Vec3::MIN,
            ..Self::default()
        };
        let mut known: HashMap<[u32; 3], u32> = HashMap::new();
        for mut part in parts {
            let mut kept = Vec::with_capacity(part.indices.len());
            for &triangle in part.triangles() {
                let corners = part.corners(triangle);
                if face_normal(corners) == Vec3::ZERO {
                    continue;
                }
                kept.extend(triangle);
                mesh.indices.push(corners.map(|corner| {
                    *known.entry(position_key(corner)).or_insert_with(|| {
                        mesh.low = mesh.low.min(corner);
                        mesh.high = mesh.high.max(corner);
                        mesh.positions.push(corner);
                        mesh.positions.len() as u32 - 1
                    })
                }));
            }
            if !kept.is_empty() {
                part.indices = kept;
                mesh.parts.push(Arc::new(part));
            }
        }
        if mesh.indices.is_empty() {
            Err("it has no triangles; points and lines make no shape".into())
        } else {
            Ok(mesh)
        }
    }
}

pub fn refuse_excess(triangles: usize) -> Result<(), String> {
    if triangles > MAX_TRIANGLES {
        return Err(format!(
            "it has more than {MAX_TRIANGLES} triangles, which is the limit; simplify it"
        ));
    }
    Ok(())
}
