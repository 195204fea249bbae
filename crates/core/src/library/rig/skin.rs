//! A model's surfaces, bound to its bones.

use bevy::math::{Affine3A, Mat3A, Vec3, Vec3A};

use crate::library::{Primitive, primitive::pick};

/// Four entries of a skin's `joints`, with weights that add up to 1.
pub type Influences = [(u16, f32); 4];

const FIRST_JOINT_ALONE: Influences = [(0, 1.0), (0, 0.0), (0, 0.0), (0, 0.0)];

#[derive(Clone, Debug)]
pub struct Skin {
    pub primitive: Primitive,
    /// For each vertex. It is empty where all ride on the first joint.
    pub influences: Vec<Influences>,
    /// Bones, each with its inverse bind transform.
    pub joints: Vec<(usize, Affine3A)>,
    pub morphs: Vec<Morph>,
}

/// A morph target: what is added to each vertex at a weight of 1.
#[derive(Clone, Debug)]
pub struct Morph {
    /// Which of the rig's weights it follows.
    pub weight: usize,
    pub positions: Vec<Vec3>,
    /// It may be empty.
    pub normals: Vec<Vec3>,
}

/// The four largest of a vertex's weights.
pub fn strongest(mut weights: Vec<(u16, f32)>) -> Influences {
    weights.retain(|(_, weight)| weight.is_finite() && *weight > 0.0);
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights.truncate(4);
    let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
    let Some(&(first, _)) = weights.first() else {
        return FIRST_JOINT_ALONE;
    };
    weights.resize(4, (first, 0.0));
    std::array::from_fn(|entry| (weights[entry].0, weights[entry].1 / total))
}

impl Skin {
    /// One that rides on a single bone.
    pub fn rigid(primitive: Primitive, bone: usize) -> Self {
        Self {
            primitive,
            influences: Vec::new(),
            joints: vec![(bone, Affine3A::IDENTITY)],
            morphs: Vec::new(),
        }
    }

    pub fn influences_on(&self, vertex: usize) -> Influences {
        self.influences.get(vertex).copied().unwrap_or(FIRST_JOINT_ALONE)
    }

    /// Gives it normals where it has none or some are no directions, and faces that are outward in this pose.
    pub(super) fn mend(&mut self, bones: &[Affine3A]) {
        let normals = &mut self.primitive.normals;
        for normal in normals.iter_mut() {
            *normal = normal.normalize_or_zero();
        }
        if normals.is_empty() || normals.contains(&Vec3::ZERO) {
            let sources = self.primitive.crease();
            self.influences = pick(&self.influences, &sources);
            for morph in &mut self.morphs {
                morph.positions = pick(&morph.positions, &sources);
                morph.normals = pick(&morph.normals, &sources);
            }
        }
        let (bone, inverse_bind) = self.joints[usize::from(self.influences_on(0)[0].0)];
        if (bones[bone] * inverse_bind).matrix3.determinant() < 0.0 {
            self.primitive.reverse_winding();
        }
    }

    /// Its primitive with these weights on the morph targets.
    pub fn morphed(&self, weights: &[f32]) -> Primitive {
        let mut primitive = self.primitive.clone();
        for morph in self.morphs.iter().filter(|morph| weights[morph.weight] != 0.0) {
            let positions = primitive.positions.iter_mut().zip(&morph.positions);
            let normals = primitive.normals.iter_mut().zip(&morph.normals);
            for (value, offset) in positions.chain(normals) {
                *value += offset * weights[morph.weight];
            }
        }
        primitive
    }

    /// The same, with the bones at these transforms.
    pub fn posed(&self, bones: &[Affine3A], weights: &[f32]) -> Primitive {
        let joints: Vec<Affine3A> = self.joints.iter().map(|(bone, bind)| bones[*bone] * *bind).collect();
        let mut primitive = self.morphed(weights);
        for (vertex, (position, normal)) in primitive.positions.iter_mut().zip(&mut primitive.normals).enumerate() {
            let mut matrix = Mat3A::ZERO;
            let mut shift = Vec3A::ZERO;
            for (joint, weight) in self.influences_on(vertex) {
                matrix += joints[usize::from(joint)].matrix3 * weight;
                shift += joints[usize::from(joint)].translation * weight;
            }
            *position = matrix * *position + Vec3::from(shift);
            *normal = (matrix.inverse().transpose() * *normal).normalize_or(Vec3::Y);
        }
        primitive
    }
}
