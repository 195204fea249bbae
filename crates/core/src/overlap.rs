//! Finds bodies that start inside each other, from their settings alone.

use bevy::math::{DMat3, DQuat, DVec3};
use rapier3d::parry::{
    bounding_volume::{Aabb, BoundingVolume},
    partitioning::{Bvh, BvhBuildStrategy},
};

use crate::{library::Library, shape::Shape};

/// A box that is well inside a body. Two bodies whose cores meet do more than touch.
#[derive(Clone, Copy, PartialEq)]
pub struct Core {
    centre: DVec3,
    half: DVec3,
    turn: DQuat,
}

impl Core {
    /// That of the largest part of a shape that stands at `position`, turned by `turn`.
    pub fn of(shape: &Shape, position: DVec3, turn: DQuat, library: &Library) -> Self {
        let mut largest = Self {
            centre: position,
            half: DVec3::ZERO,
            turn,
        };
        shape.for_each_part(position, turn, &mut |part, position, turn| {
            let bounds = part.bounds(DVec3::ZERO, DQuat::IDENTITY, library);
            // The cube in a sphere is 0.577 as wide.
            let fraction = if matches!(part, Shape::Box { .. }) { 0.9 } else { 0.57 };
            let half = (bounds.max - bounds.min) / 2.0 * fraction;
            if half.element_product() >= largest.half.element_product() {
                let centre = position + turn * bounds.min.midpoint(bounds.max);
                largest = Self { centre, half, turn };
            }
        });
        largest
    }

    fn bounds(&self) -> Aabb {
        let reach = DMat3::from_quat(self.turn).abs() * self.half;
        Aabb::new((self.centre - reach).as_vec3(), (self.centre + reach).as_vec3())
    }

    /// The separating axis test of Gottschalk, Lin and Manocha (1996), "OBBTree".
    fn meets(&self, other: &Self) -> bool {
        let [own_axes, other_axes] = [self, other].map(|core| DVec3::AXES.map(|axis| core.turn * axis));
        let separates = |axis: DVec3| {
            let reach = |core: &Self| (core.turn.inverse() * axis).abs().dot(core.half);
            axis.dot(other.centre - self.centre).abs() > reach(self) + reach(other)
        };
        let across_edges = own_axes
            .into_iter()
            .flat_map(|own| other_axes.map(|other| own.cross(other)));
        !own_axes
            .into_iter()
            .chain(other_axes)
            .chain(across_edges)
            .any(separates)
    }
}

/// Cores, arranged so that those which meet are quick to find.
pub struct Crowd {
    cores: Vec<Core>,
    tree: Bvh,
}

impl Crowd {
    pub fn new(cores: Vec<Core>) -> Self {
        let tree = Bvh::from_iter(BvhBuildStrategy::Binned, cores.iter().map(Core::bounds).enumerate());
        Self { cores, tree }
    }

    /// The indices of the earlier cores that this one meets.
    pub fn met_by(&self, index: usize) -> impl Iterator<Item = usize> {
        let core = self.cores[index];
        let bounds = core.bounds();
        let near = self.tree.leaves(move |node| node.aabb().intersects(&bounds));
        near.map(|other| other as usize)
            .filter(move |&other| other < index && core.meets(&self.cores[other]))
    }
}
