//! An export as both formats see it: nodes, and samples of each at the frames.

use std::{fs::File, io};

use bevy::prelude::*;
use kinetarium_core::{
    draw::{Dot, Knot, Lamp, LampShape, Look, MeshShape},
    library::{Material, Panorama, Primitive, Shading},
};

use super::{Omissions, armature::Armature};
use crate::failure::Failure;

pub struct Node {
    pub name: String,
    /// The index of the group that it is in. A group is in none.
    pub parent: Option<usize>,
    pub content: Content,
}

pub enum Content {
    /// One of the scene's objects.
    Group,
    Solid(MeshShape, Look),
    /// A mesh whose vertices move. The colour is the mean of theirs.
    Surface(Look, Vec3),
    Liquid(Look),
    Armature(Armature),
    Trails,
    Lines,
    Dots,
    Camera,
    Lamp(LampShape),
    /// The light from all round.
    Dome(Panorama),
}

#[derive(Clone)]
pub enum Sample {
    Placed(Transform),
    Mesh(Primitive),
    /// Each bone in its parent, and the weights of the morph targets.
    Pose(Vec<Transform>, Vec<f32>),
    /// Lines, each with a number that it keeps from frame to frame.
    Ribbons(Vec<(u64, Vec<Knot>)>),
    Dots(Vec<Dot>),
    /// With the tangents of half its angles of view.
    Camera(Transform, Vec2),
    Lamp(Lamp),
}

impl Sample {
    /// The same with nothing to see, for the frames before and after a thing exists.
    pub fn hidden(&self) -> Self {
        let shrunk = |transform: &Transform| transform.with_scale(Vec3::ZERO);
        match self {
            Self::Placed(transform) => Self::Placed(shrunk(transform)),
            Self::Mesh(_) => Self::Mesh(Primitive::default()),
            Self::Pose(bones, weights) => Self::Pose(bones.iter().map(shrunk).collect(), weights.clone()),
            Self::Ribbons(_) => Self::Ribbons(Vec::new()),
            Self::Dots(_) => Self::Dots(Vec::new()),
            Self::Camera(..) => self.clone(),
            Self::Lamp(lamp) => Self::Lamp(Lamp { strength: 0.0, ..*lamp }),
        }
    }
}

pub trait Writer {
    /// Nodes are numbered in the order in which they come.
    fn add(&mut self, node: Node);
    /// A node's frames rise. Its first and its last sample hold before and after.
    fn sample(&mut self, node: usize, frame: u64, sample: Sample) -> Result<(), Failure>;
    fn finish(self: Box<Self>, title: &str, file: &File, omissions: &mut Omissions) -> io::Result<()>;
}

/// The name of the object that a node is part of.
pub fn object_name(nodes: &[Node], node: usize) -> &str {
    &nodes[nodes[node].parent.unwrap_or(node)].name
}

pub fn mean_color(primitive: &Primitive) -> Vec3 {
    match primitive.colors.len() {
        0 => Vec3::ONE,
        count => primitive.colors.iter().sum::<Vec4>().truncate() / count as f32,
    }
}

/// A look as an export's material, with what of it no format here can hold.
pub fn material(look: &Look, vertex_color: Vec3, omissions: &mut Omissions) -> Material {
    let mut material = look.material(vertex_color);
    if let Shading::Toon(_) = material.shading {
        omissions.add("toon shading and outlines, which become matte", "");
        material.shading = Shading::Lit;
        material.roughness = 1.0;
        material.reflectance = 0.0;
    }
    material
}
