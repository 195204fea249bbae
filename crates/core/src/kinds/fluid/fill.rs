//! Fills the blocks of a group of liquids, so that no place is filled twice.

use std::collections::HashSet;

use bevy::math::{IVec3, Vec3A};
use kinetarium_solvers::{
    fluid::{Dye, Room},
    obstacle::Pose,
};

use super::{block::Volume, dye, group::Group, membranes::Deformables, state::centre};
use crate::{obstacles::Obstacles, prelude::*};

/// A block that is about to be filled.
struct Pending {
    member: usize,
    /// About the middle of its liquid's home.
    volume: Volume,
    /// Where that middle is, relative to the group's origin.
    pose: Pose,
    dye: Dye,
}

impl Group<'_, '_> {
    fn pending_blocks(&self) -> Vec<Pending> {
        let mut pending = Vec::new();
        for (index, member) in self.members.iter().enumerate() {
            let state = &*member.state;
            if state.filled.is_some() {
                continue;
            }
            let middle = centre(&state.home);
            let frame = match &self.leader().tank {
                Some(tank) => Frame {
                    position: tank.path[1].centre,
                    rotation: tank.path[1].turn.as_quat(),
                },
                None => Frame {
                    position: state.frame.transform_point(middle),
                    ..state.frame
                },
            };
            for (block, bounds) in member.settings.filled(state.spacing, member.library) {
                let block = &member.settings.blocks[block];
                pending.push(Pending {
                    member: index,
                    volume: Volume::new(block, &bounds, middle, state.spacing, member.library),
                    pose: frame.relative_to(state.origin),
                    dye: dye::of_source(block.color, block.clarity, member.settings),
                });
            }
        }
        pending
    }

    /// Fills the blocks of those members that are still empty.
    pub fn fill(&mut self, seconds: f32, solids: &Obstacles, deformables: &Deformables) {
        if self.members.iter().all(|member| member.state.filled.is_some()) || self.leader().halt().is_some() {
            return;
        }
        for member in self.members.iter_mut() {
            member.state.fetch();
        }
        let pending = self.pending_blocks();
        let spacing = self.leader().solver.spacing();
        let particles = self.members.iter().flat_map(|member| &member.state.solver.particles);
        let occupied: HashSet<IVec3> = particles.map(|particle| particle.position.floor().as_ivec3()).collect();
        self.with_workspace(|group, work| {
            for (index, block) in pending.iter().enumerate() {
                let (low, high) = block.volume.corners;
                let middle = Vec3A::from(block.pose.to_world(low.midpoint(high)));
                let reach = low.distance(high) / 2.0;
                work.gather_walls(
                    group.leader(),
                    (middle - reach, middle + reach),
                    seconds,
                    solids,
                    deformables,
                );
                let room = Room::new(&work.obstacles, &work.membranes.all, spacing);
                let others = pending.iter().enumerate();
                let smaller: Vec<&Pending> = others
                    .filter(|(other, own)| (own.volume.count, *other) < (block.volume.count, index))
                    .map(|(_, own)| own)
                    .collect();
                let place = |local: Vec3| {
                    let position = block.pose.to_world(local);
                    let is_taken = smaller
                        .iter()
                        .any(|other| other.volume.contains(other.pose.to_local(position)))
                        || occupied.contains(&(position / spacing).floor().as_ivec3());
                    (block.volume.contains(local) && !is_taken).then_some(position)
                };
                let solver = &mut group.members[block.member].state.solver;
                solver.fill(block.volume.corners, block.volume.count, block.dye, place, &room);
            }
        });
        for member in self.members.iter_mut() {
            let state = &mut *member.state;
            state.filled.get_or_insert(state.solver.particles.len());
        }
    }
}
