//! Finds what each chain may touch within a slice of the tick.

use glam::Vec3A;

use super::{
    Strand,
    chain_contacts::{ChainContact, Owner, Parts},
};
use crate::{
    box_tree::{Aabb, BoxTree},
    xpbd::{Deformable, Matter},
};

/// A part may be knocked this many times as far as it was going, or this share of a segment's length.
const TRAVEL_FACTOR: f32 = 1.5;
const MARGIN: f32 = 0.15;

#[derive(Clone, Copy)]
struct Segment {
    strand: u32,
    /// Its point that is nearer the root.
    point: u32,
    radius: f32,
    friction: f32,
    length: f32,
    velocities: [Vec3A; 2],
}

impl Segment {
    fn ends(&self) -> [(Owner, u32); 2] {
        [self.point, self.point + 1].map(|point| (Owner::Strand(self.strand), point))
    }

    fn margin(&self) -> f32 {
        MARGIN * self.length
    }

    /// Whether a segment of the same strand is so near along it that they overlap in any tight bend.
    fn is_beside(&self, other: &Self) -> bool {
        let between = (self.point.abs_diff(other.point) - 1) as f32 * self.length;
        between <= std::f32::consts::PI * self.radius.max(other.radius)
    }

    /// The highest speed of its ends relative to points with these velocities.
    fn speed_against(&self, velocities: &[Vec3A]) -> f32 {
        let [near, far] = self.velocities;
        let squared = velocities
            .iter()
            .map(|other| near.distance_squared(*other).max(far.distance_squared(*other)));
        squared.fold(0.0, f32::max).sqrt()
    }
}

/// The segments of one group of strands.
#[derive(Default)]
struct Group {
    has_self_collision: bool,
    segments: Vec<Segment>,
    tree: BoxTree,
}

#[derive(Default)]
pub struct ChainSearch {
    groups: Vec<Group>,
}

fn swept_box<const N: usize>(positions: [Vec3A; N], velocities: [Vec3A; N], seconds: f32) -> Aabb {
    let ends = positions
        .into_iter()
        .zip(velocities)
        .map(|(position, velocity)| position + velocity * seconds);
    Aabb::of(positions.into_iter().chain(ends))
}

impl Group {
    fn fill(&mut self, strands: &[Strand], members: std::ops::Range<usize>, seconds: f32) {
        self.has_self_collision = strands[members.start].group.has_self_collision;
        self.segments.clear();
        for strand in members {
            let Strand { chain, tuning, .. } = &strands[strand];
            if tuning.collides && tuning.is_on {
                self.segments.extend((0..chain.shape.len() - 1).map(|point| Segment {
                    strand: strand as u32,
                    point: point as u32,
                    radius: chain.meeting_radius(point),
                    friction: tuning.friction,
                    length: chain.shape[point].distance(chain.shape[point + 1]),
                    velocities: [point, point + 1].map(|point| chain.velocities[point].into()),
                }));
            }
        }
        for (leaf, segment) in self.tree.reset(self.segments.len()).iter_mut().zip(&self.segments) {
            let points = &strands[segment.strand as usize].chain.positions;
            let positions = segment.ends().map(|(_, point)| points[point as usize].into());
            *leaf = swept_box(positions, segment.velocities, seconds).grown(segment.radius + segment.margin());
        }
        self.tree.refit();
    }
}

impl ChainSearch {
    pub fn find(
        &mut self,
        strands: &[Strand],
        bodies: &[&mut Deformable],
        seconds: f32,
        contacts: &mut Vec<ChainContact>,
    ) {
        contacts.clear();
        let groups = || strands.chunk_by(|a, b| a.group == b.group);
        let count = groups().count();
        if count == 0 || count == 1 && bodies.is_empty() && !strands[0].group.has_self_collision {
            return;
        }
        let seconds = TRAVEL_FACTOR * seconds;
        self.groups.resize_with(self.groups.len().max(count), Group::default);
        let mut first = 0;
        for (group, members) in self.groups.iter_mut().zip(groups()) {
            group.fill(strands, first..first + members.len(), seconds);
            first += members.len();
        }
        let mut add_if_near = |mut contact: ChainContact, reach: f32| {
            if contact.begin_substep(strands, bodies, 0.0) < reach {
                contacts.push(contact);
            }
        };
        let groups = &self.groups[..count];
        for (index, group) in groups.iter().enumerate() {
            for other in &groups[..index + usize::from(group.has_self_collision)] {
                group.meet_group(other, seconds, &mut add_if_near);
            }
            for (index, body) in bodies.iter().enumerate() {
                group.meet_body(body, Owner::Body(index as u32), seconds, &mut add_if_near);
            }
        }
    }
}

impl Group {
    fn meet_group(&self, other: &Self, seconds: f32, add: &mut impl FnMut(ChainContact, f32)) {
        self.tree
            .for_each_overlap(&other.tree, [BoxTree::ROOT; 2], &mut |[own, theirs]| {
                if std::ptr::eq(self, other) && own <= theirs {
                    return;
                }
                let own = &self.segments[own];
                let theirs = &other.segments[theirs];
                if own.strand == theirs.strand && own.is_beside(theirs) {
                    return;
                }
                let [a, b] = own.ends();
                let [c, d] = theirs.ends();
                let friction = own.friction.midpoint(theirs.friction);
                let contact = ChainContact::new(Parts::Segments, [a, b, c, d], own.radius + theirs.radius, friction);
                add(
                    contact,
                    own.speed_against(&theirs.velocities) * seconds + own.margin() + theirs.margin(),
                );
            });
    }

    fn meet_body(&self, body: &Deformable, owner: Owner, seconds: f32, add: &mut impl FnMut(ChainContact, f32)) {
        let triangles = match &body.matter {
            Matter::Cloth(cloth) => &cloth.triangles,
            Matter::Solid(solid) => &solid.faces,
        };
        for triangle in triangles {
            let positions = triangle.map(|point| body.points.positions[point as usize]);
            let velocities = triangle.map(|point| body.points.velocities[point as usize]);
            let bounds = swept_box(positions, velocities, seconds).grown(body.radius());
            let meet = |segment: usize| {
                let segment = &self.segments[segment];
                let [near, far] = segment.ends();
                let [a, b, c] = triangle.map(|point| (owner, point));
                let thickness = segment.radius + body.radius();
                let friction = segment.friction.midpoint(body.tuning.friction);
                let reach = segment.speed_against(&velocities) * seconds + segment.margin();
                add(
                    ChainContact::new(Parts::PointAndTriangle, [far, a, b, c], thickness, friction),
                    reach,
                );
                for [from, to] in [[a, b], [b, c], [c, a]] {
                    add(
                        ChainContact::new(Parts::Segments, [near, far, from, to], thickness, friction),
                        reach,
                    );
                }
            };
            self.tree.for_each_leaf(|node| node.overlaps(&bounds), meet);
        }
    }
}
