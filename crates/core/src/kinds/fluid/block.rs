//! The blocks of liquid that a scene starts with.

use bevy::math::Vec3A;
use kinetarium_solvers::xpbd::lattice::Interior;

use super::settings::particles_in;
use crate::{
    kinds::deformable::surfaces,
    prelude::*,
    shape::{Region, Shape, rotation},
};

/// A box or a shape that is full of liquid at the start. Where blocks overlap, the smaller one gets the place.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Block {
    /// The box's lowest corner.
    #[setting(default = Region::default().min, limits = POSITION)]
    pub min: DVec3,
    /// The box's highest corner.
    #[setting(default = Region::default().max, limits = POSITION)]
    pub max: DVec3,
    /// A shape to fill in place of the box.
    pub shape: Option<Shape>,
    /// Where the shape is.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// The shape's turn about x, then y, then z.
    #[setting(limits = ANGLE)]
    pub rotation_deg: DVec3,
    /// Dyes it.
    pub color: Option<Color>,
    /// How far light goes through the dye before it has taken on its colour. The most is the liquid's own.
    #[setting(limits = super::dye::CLARITY.example(0.02))]
    pub clarity: Option<f64>,
}

impl From<Region> for Block {
    fn from(Region { min, max }: Region) -> Self {
        Self {
            min,
            max,
            ..Self::default()
        }
    }
}

impl Block {
    fn region(&self) -> Region {
        Region {
            min: self.min,
            max: self.max,
        }
    }

    /// The box that its particles are laid out in, unless none of it is in the tank.
    pub(super) fn bounds(&self, tank: Option<&Region>, spacing: f64, library: &Library) -> Option<Region> {
        let of_shape = |shape: &Shape| shape.bounds(self.position, rotation(self.rotation_deg), library);
        let Region { mut min, mut max } = self.shape.as_ref().map_or(self.region(), of_shape);
        if let Some(tank) = tank {
            min = min.max(tank.min);
            max = max.min(tank.max);
        }
        if !min.cmplt(max).all() {
            return None;
        }
        if self.shape.is_some() {
            // Whole spacings give a cubic lattice. It starts at the bottom, so that a figure stands where it is put.
            let size = ((max - min) / spacing).round().max(DVec3::ONE) * spacing;
            min = (min.midpoint(max) - size / 2.0).with_y(min.y);
            max = min + size;
        }
        Some(Region { min, max })
    }

    pub(super) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        match &self.shape {
            Some(shape) => shape.errors(&path.then("shape"), library),
            None => self.region().errors(path),
        }
    }
}

/// The space that a block takes up, in metres from a point of the caller's choice.
pub struct Volume {
    pub corners: (Vec3, Vec3),
    /// The number of particles that its whole box would hold.
    pub count: usize,
    interior: Option<Interior>,
}

impl Volume {
    pub fn new(block: &Block, bounds: &Region, origin: DVec3, spacing: f64, library: &Library) -> Self {
        let corners = ((bounds.min - origin).as_vec3(), (bounds.max - origin).as_vec3());
        let interior = block.shape.as_ref().map(|shape| {
            let turn = rotation(block.rotation_deg).as_quat();
            let offset = (block.position - origin).as_vec3();
            let surfaces = surfaces::of_shape(shape, library);
            let triangles: Vec<[Vec3A; 3]> = surfaces::corners(&surfaces)
                .map(|corners| corners.map(|corner| (offset + turn * corner).into()))
                .collect();
            let counts = ((bounds.max - bounds.min) / spacing).round().as_ivec3();
            Interior::new(&triangles, corners.0.into(), spacing as f32, counts)
        });
        Self {
            corners,
            count: particles_in(bounds, spacing) as usize,
            interior,
        }
    }

    pub fn contains(&self, place: Vec3) -> bool {
        match &self.interior {
            Some(interior) => interior.contains(place.into()),
            None => place.clamp(self.corners.0, self.corners.1) == place,
        }
    }
}
