//! Long-range attachments: a limit on each point's distance from its nearest pin. See Kim, Chentanez and Müller (2012),
//! "Long Range Attachments - A Method to Simulate Inextensible Clothing in Computer Games".

use std::{cmp::Reverse, collections::BinaryHeap};

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::cloth_constraints::DistanceConstraint;
use crate::lanes::{AosVec3, LANES};

const IN_ORDER: [u32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7];

#[derive(Clone, Default)]
pub struct Tethers {
    /// The indices of the pinned points.
    pub pins: Vec<u32>,
    /// Where those are at the end of the substep.
    pub pin_positions: Vec<Vec3A>,
    /// For each point, an index into `pins`. This and `lengths` are padded for a last load, or empty with no pins.
    nearest_pins: Vec<u32>,
    /// The rest length of each point's shortest path of edges to a pin. Infinite for a pin, and where there is no path.
    lengths: Vec<f32>,
}

impl Tethers {
    /// Finds the paths by Dijkstra's algorithm.
    pub fn new(pins: Vec<u32>, edges: &[([u32; 2], DistanceConstraint)], point_count: usize) -> Self {
        if pins.is_empty() {
            return Self::default();
        }
        let mut neighbours: Vec<Vec<(usize, f32)>> = vec![Vec::new(); point_count];
        for (ends, constraint) in edges {
            let [a, b] = ends.map(|point| point as usize);
            neighbours[a].push((b, constraint.length));
            neighbours[b].push((a, constraint.length));
        }
        let mut nearest_pins = vec![0; point_count + LANES];
        let mut lengths = vec![f32::INFINITY; point_count + LANES];
        // Non-negative floats sort as their bit patterns do.
        let mut queue: BinaryHeap<Reverse<(u32, u32, usize)>> = pins
            .iter()
            .zip(0..)
            .map(|(&point, pin)| Reverse((0, pin, point as usize)))
            .collect();
        while let Some(Reverse((path_length, pin, point))) = queue.pop() {
            if lengths[point].is_infinite() {
                nearest_pins[point] = pin;
                lengths[point] = f32::from_bits(path_length);
                for &(next, length) in &neighbours[point] {
                    if lengths[next].is_infinite() {
                        queue.push(Reverse(((lengths[point] + length).to_bits(), pin, next)));
                    }
                }
            }
        }
        for &pin in &pins {
            lengths[pin as usize] = f32::INFINITY;
        }
        Self {
            pins,
            pin_positions: Vec::new(),
            nearest_pins,
            lengths,
        }
    }

    /// Keeps the points from `first` on within `max_stretch` times their paths' lengths.
    #[inline(always)]
    pub fn solve<S: Simd>(&self, simd: S, first: usize, positions: &mut [Vec3A], max_stretch: f32) {
        if self.pins.is_empty() {
            return;
        }
        let (blocks, tail) = positions.as_chunks_mut::<LANES>();
        let mut last = [Vec3A::ZERO; LANES];
        last[..tail.len()].copy_from_slice(tail);
        let pins = self.nearest_pins[first..].as_chunks::<LANES>().0;
        let lengths = self.lengths[first..].as_chunks::<LANES>().0;
        for index in 0..=blocks.len() {
            let block = blocks.get_mut(index).unwrap_or(&mut last);
            let positions = AosVec3::gather(simd, block, &IN_ORDER);
            let offsets = positions - AosVec3::gather(simd, &self.pin_positions, &pins[index]);
            let axes = offsets.to_soa();
            let max_distance = f32x8::load_array_ref(simd, &lengths[index]) * max_stretch;
            if axes.dot(axes).simd_gt(max_distance * max_distance).any_true() {
                let shrinkage = (max_distance / axes.length() - 1.0).min(0.0);
                positions.add_scaled(offsets, shrinkage).scatter(block, &IN_ORDER);
            }
        }
        tail.copy_from_slice(&last[..tail.len()]);
    }
}
