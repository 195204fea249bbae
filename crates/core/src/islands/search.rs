//! Finds the islands: members join where their boxes overlap, and where they reach the same free body.

use bevy::math::Vec3A;
use kinetarium_solvers::box_tree::{Aabb, BoxTree, sort_spatially};
use rapier3d::prelude::{InteractionGroups, RigidBodyHandle};

use super::members::{Member, NO_ISLAND};
use crate::{
    kinds::{chain::Strands, deformable::DeformableState},
    rigid::{RigidWorld, obstacle_id},
    tick::ObjectId,
};

/// A free body may go this many times as far as its speed would take it, and gain this acceleration in m/s².
const TRAVEL_FACTOR: f32 = 1.5;
const ACCELERATION: f32 = 20.0;

pub struct Island {
    /// The number that its members carry.
    pub number: usize,
    pub bounds: Aabb,
    /// Which of a game's colliders it meets. Its members share their obstacles, so they must agree on that.
    pub groups: InteractionGroups,
}

/// One member. The strands come first, and then the deformables.
struct Node {
    id: ObjectId,
    /// An earlier member of its island, or itself for the first.
    parent: usize,
    bounds: Aabb,
    groups: InteractionGroups,
}

#[derive(Default)]
pub struct Search {
    pub islands: Vec<Island>,
    /// The number of an island, and the id of a free body that it reaches. They are in order.
    loans: Vec<(usize, u64)>,
    nodes: Vec<Node>,
    tree: BoxTree,
    /// The member at each of the tree's leaves.
    leaves: Vec<usize>,
}

fn root_of(nodes: &mut [Node], mut node: usize) -> usize {
    while nodes[node].parent != node {
        nodes[node].parent = nodes[nodes[node].parent].parent;
        node = nodes[node].parent;
    }
    node
}

fn join(nodes: &mut [Node], first: usize, second: usize) {
    if nodes[first].groups == nodes[second].groups {
        let roots = [first, second].map(|node| root_of(nodes, node));
        nodes[roots[0].max(roots[1])].parent = roots[0].min(roots[1]);
    }
}

/// Whether a member may meet what is in a box. Of strands, those that may are marked.
fn reaches(strands: &mut [Member<Strands>], member: usize, bounds: &Aabb) -> bool {
    strands
        .get_mut(member)
        .is_none_or(|member| member.state.join_within(bounds))
}

impl Search {
    /// Gives every member the number of its island.
    pub fn run(
        &mut self,
        strands: &mut [Member<Strands>],
        deformables: &mut [Member<DeformableState>],
        rigid: &RigidWorld,
        seconds: f32,
    ) {
        self.islands.clear();
        self.loans.clear();
        self.nodes.clear();
        let count = strands.len() + deformables.len();
        if count == 0 {
            return;
        }
        let has_company = count > 1 || rigid.free_body_bounds(0.0).next().is_some();
        self.list_nodes(strands, deformables, rigid, has_company, seconds);
        self.join_neighbours(strands);
        self.find_loans(strands, deformables, rigid, seconds);
        self.number_islands(strands, deformables);
    }

    /// The ids of the free bodies that an island reaches, in order.
    pub fn loans_to(&self, island: usize) -> &[(usize, u64)] {
        let first = self.loans.partition_point(|loan| loan.0 < island);
        let end = self.loans.partition_point(|loan| loan.0 <= island);
        &self.loans[first..end]
    }

    /// Each island's number with each of its objects: its members, and the owners of its free bodies.
    pub fn objects<'a>(&'a self, rigid: &'a RigidWorld) -> impl Iterator<Item = (usize, ObjectId)> + 'a {
        let members = self.nodes.iter().map(|node| (node.parent, node.id));
        let owners = self
            .loans
            .iter()
            .filter_map(|&(island, body)| Some((island, rigid.owner_of(body)?)));
        members.chain(owners)
    }

    fn list_nodes(
        &mut self,
        strands: &mut [Member<Strands>],
        deformables: &[Member<DeformableState>],
        rigid: &RigidWorld,
        has_company: bool,
        seconds: f32,
    ) {
        let strands = strands
            .iter_mut()
            .map(|member| (member.id, member.state.begin_search(has_company, seconds)));
        let deformables = deformables.iter().map(|member| {
            let (low, high) = member.state.swept_bounds(seconds);
            (member.id, Aabb::of([low.as_vec3a(), high.as_vec3a()]))
        });
        self.nodes.extend(
            strands
                .chain(deformables)
                .enumerate()
                .map(|(parent, (id, bounds))| Node {
                    id,
                    parent,
                    bounds,
                    groups: rigid.groups_of(id),
                }),
        );
        self.leaves.clear();
        self.leaves.extend(0..self.nodes.len());
        sort_spatially(&mut self.leaves, 1, &|&node| self.nodes[node].bounds.centre());
        for (leaf, &node) in self.tree.reset(self.leaves.len()).iter_mut().zip(&self.leaves) {
            *leaf = self.nodes[node].bounds;
        }
        self.tree.refit();
    }

    fn join_neighbours(&mut self, strands: &mut [Member<Strands>]) {
        let nodes = &mut self.nodes;
        self.tree
            .for_each_overlap(&self.tree, [BoxTree::ROOT; 2], &mut |leaves| {
                let [first, second] = leaves.map(|leaf| self.leaves[leaf]);
                if first < second
                    && nodes[first].groups == nodes[second].groups
                    && reaches(strands, first, &nodes[second].bounds)
                    && reaches(strands, second, &nodes[first].bounds)
                {
                    join(nodes, first, second);
                }
            });
    }

    fn find_loans(
        &mut self,
        strands: &mut [Member<Strands>],
        deformables: &[Member<DeformableState>],
        rigid: &RigidWorld,
        seconds: f32,
    ) {
        let mut add = |member: usize, body: RigidBodyHandle| self.loans.push((member, obstacle_id(body)));
        for (index, member) in strands.iter().enumerate() {
            member
                .state
                .carriers()
                .into_iter()
                .flatten()
                .for_each(|body| add(index, body));
        }
        for (index, member) in (strands.len()..).zip(deformables) {
            member.state.carriers().flatten().for_each(|body| add(index, body));
        }
        for (body, corners) in rigid.free_body_bounds(TRAVEL_FACTOR * seconds) {
            let bounds = Aabb::of(corners.map(Vec3A::from)).grown(ACCELERATION * seconds * seconds);
            let meet = |leaf: usize| {
                if reaches(strands, self.leaves[leaf], &bounds) {
                    add(self.leaves[leaf], body);
                }
            };
            self.tree.for_each_leaf(|node| node.overlaps(&bounds), meet);
        }
        self.loans.sort_unstable_by_key(|&(member, body)| (body, member));
        for pair in self.loans.windows(2).filter(|pair| pair[0].1 == pair[1].1) {
            join(&mut self.nodes, pair[0].0, pair[1].0);
        }
        for (member, _) in &mut self.loans {
            *member = root_of(&mut self.nodes, *member);
        }
        self.loans.sort_unstable();
        self.loans.dedup();
    }

    fn number_islands(&mut self, strands: &mut [Member<Strands>], deformables: &mut [Member<DeformableState>]) {
        for index in 0..self.nodes.len() {
            let number = root_of(&mut self.nodes, index);
            self.nodes[index].parent = number;
            let Node { bounds, groups, .. } = self.nodes[index];
            match strands.get_mut(index) {
                Some(member) if !member.state.has_joined() => {
                    member.state.island = NO_ISLAND;
                    continue;
                }
                Some(member) => member.state.island = number,
                None => {
                    let state = &mut deformables[index - strands.len()].state;
                    state.island = number;
                    state.is_coupled = !self.loans_to(number).is_empty();
                }
            }
            match self.islands.binary_search_by_key(&number, |island| island.number) {
                Ok(place) => self.islands[place].bounds = self.islands[place].bounds.union(bounds),
                Err(_) => self.islands.push(Island { number, bounds, groups }),
            }
        }
    }
}
