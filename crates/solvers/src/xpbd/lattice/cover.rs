//! Adds cells to those inside a surface, until the cells hold together as the model does.
//!
//! Each place on the surface has a *host*: the nearest cell that is inside or, on a part too thin to hold a cell's
//! centre, the cell that it lies in. Hosts of neighbouring places are then joined face to face, since cells that share
//! only an edge or a corner would make a hinge.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
};

use glam::{IVec3, Vec3A};

use super::cells::Cells;
use crate::grid::Grid;

/// The farthest that a host's centre may be, in cells. On a thick part there is always one within √1.5.
const HOST_REACH: f32 = 1.35;
/// The longest step between samples of the surface, in cells.
const SAMPLE_STEP: f32 = 0.7;
/// Samples are merged on a grid this much finer than the cells, so that a dense mesh costs little more than a coarse one.
const SAMPLES_PER_CELL: f32 = 4.0;
/// Parts whose samples are nearer than this touch, in cells. It allows for the step between samples.
const TOUCHING_DISTANCE: f32 = 0.9;

/// Places on a surface, in cells from the grid's lowest corner.
#[derive(Default)]
struct Samples {
    positions: Vec<Vec3A>,
    indices: BTreeMap<[i32; 3], usize>,
    /// The pairs that are neighbours on the surface.
    links: BTreeSet<[usize; 2]>,
}

impl Samples {
    fn add(&mut self, position: Vec3A) -> usize {
        let key = (position * SAMPLES_PER_CELL).floor().as_ivec3().to_array();
        *self.indices.entry(key).or_insert_with(|| {
            self.positions.push(position);
            self.positions.len() - 1
        })
    }

    fn add_triangle(&mut self, mut corners: [Vec3A; 3]) {
        let side = |first: usize| corners[first].distance(corners[(first + 1) % 3]);
        let longest = (0..3).max_by(|&a, &b| side(a).total_cmp(&side(b))).unwrap_or(0);
        let is_long = side(longest) > SAMPLE_STEP && side(longest).is_finite();
        corners.rotate_left(longest);
        let [a, b, c] = corners;
        if is_long {
            self.add_triangle([a, a.midpoint(b), c]);
            self.add_triangle([a.midpoint(b), b, c]);
        } else {
            let [a, b, c] = corners.map(|corner| self.add(corner));
            self.links.extend([[a, b], [b, c], [c, a]].map(ascending));
        }
    }
}

fn ascending([a, b]: [usize; 2]) -> [usize; 2] {
    [a.min(b), a.max(b)]
}

/// Which cells become tetrahedra.
pub fn cover(cells: &Cells, is_inside: &[bool], triangles: &[[Vec3A; 3]]) -> Vec<bool> {
    let mut samples = Samples::default();
    for triangle in triangles {
        samples.add_triangle(triangle.map(|corner| (corner - cells.low) / cells.size));
    }
    let mut is_filled = is_inside.to_vec();
    let mut is_on_surface = vec![false; is_inside.len()];
    let mut hosts = Vec::new();
    for &position in &samples.positions {
        let own = cells.containing(position);
        let host = nearest_inside(cells, is_inside, position).unwrap_or(own);
        is_on_surface[own] = true;
        is_filled[host] = true;
        hosts.push(host);
    }

    let neighbours = samples.links.iter().map(|link| link.map(|sample| hosts[sample]));
    for ends in neighbours.map(ascending).collect::<BTreeSet<_>>() {
        join(cells, &is_on_surface, ends, &mut is_filled);
    }

    // Only separate pieces are joined for being near, so that a figure's legs stay apart.
    let pieces = label_pieces(cells, &is_filled);
    let mut grid = Grid::default();
    grid.fill(samples.positions.iter().copied().zip(0..), TOUCHING_DISTANCE);
    let mut touching = BTreeSet::new();
    for (&position, &host) in samples.positions.iter().zip(&hosts) {
        grid.for_each_near(position, |other, _| {
            if pieces[host] < pieces[hosts[other as usize]] {
                touching.insert([host, hosts[other as usize]]);
            }
        });
    }
    for ends in touching {
        join(cells, &is_on_surface, ends, &mut is_filled);
    }
    is_filled
}

fn nearest_inside(cells: &Cells, is_inside: &[bool], position: Vec3A) -> Option<usize> {
    let own = cells.coordinates(cells.containing(position));
    let around = (0..27).map(|offset| own + IVec3::new(offset % 3, offset / 3 % 3, offset / 9) - 1);
    around
        .filter_map(|cell| Some((cells.index(cell)?, position.distance(cell.as_vec3a() + 0.5))))
        .filter(|&(index, distance)| is_inside[index] && distance < HOST_REACH)
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(index, _)| index)
}

/// For each filled cell, the first cell of the piece that it is joined to by faces.
fn label_pieces(cells: &Cells, is_filled: &[bool]) -> Vec<Option<usize>> {
    let mut pieces = vec![None; is_filled.len()];
    let mut waiting = Vec::new();
    for first in 0..is_filled.len() {
        waiting.push(first);
        while let Some(cell) = waiting.pop() {
            if is_filled[cell] && pieces[cell].is_none() {
                pieces[cell] = Some(first);
                waiting.extend(cells.face_neighbours(cell));
            }
        }
    }
    pieces
}

/// Fills the cheapest path of faces between two cells that stays near them, by Dijkstra's algorithm. Filled cells cost
/// nothing, and those on the surface less than the rest.
fn join(cells: &Cells, is_on_surface: &[bool], [start, goal]: [usize; 2], is_filled: &mut [bool]) {
    let low = cells.coordinates(start).min(cells.coordinates(goal)) - 1;
    let high = cells.coordinates(start).max(cells.coordinates(goal)) + 1;
    let is_near = |cell: usize| cells.coordinates(cell).clamp(low, high) == cells.coordinates(cell);
    let mut came_from = BTreeMap::new();
    let mut queue = BinaryHeap::from([Reverse((0, 0, start, start))]);
    while let Some(Reverse((cost, _, cell, previous))) = queue.pop() {
        if came_from.contains_key(&cell) {
            continue;
        }
        came_from.insert(cell, previous);
        if cell == goal {
            break;
        }
        for next in cells.face_neighbours(cell).filter(|&next| is_near(next)) {
            let step_cost = match (is_filled[next], is_on_surface[next]) {
                (true, _) => 0,
                (false, true) => 2,
                (false, false) => 3,
            };
            // Ties go to the cell nearest the goal, which ends the usual search in a few steps.
            let remaining = cells.coordinates(next).manhattan_distance(cells.coordinates(goal));
            queue.push(Reverse((cost + step_cost, remaining, next, cell)));
        }
    }
    let mut cell = goal;
    while cell != start {
        is_filled[cell] = true;
        cell = came_from[&cell];
    }
}
