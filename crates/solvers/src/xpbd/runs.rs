//! A grid's distance constraints, laid out so that they need no gathers.
//!
//! A band's positions are copied into one array for each axis, with the even points first and then the odd ones. On a
//! grid, sixteen constraints of one direction then have their first ends side by side, and their second ends too: they are
//! a *run*. Constraints that fall into no such pattern are left to `batches`.

use fearless_simd::{f32x16, prelude::*};
use glam::Vec3A;

use super::{
    cloth_constraints::DistanceConstraint,
    kernels::{Membrane, UNLIMITED, distance_factor},
};
use crate::lanes::{AosVec3, LANES, Soa, SoaVec3};

/// The lanes of a run.
const RUN: usize = 16;
/// Runs are worth their empty lanes if they hold at least this many constraints on average.
const MIN_MEAN_FILL: usize = 5;
/// The even and the odd points of a block.
const PARITIES: [[u32; LANES]; 2] = [[0, 2, 4, 6, 8, 10, 12, 14], [1, 3, 5, 7, 9, 11, 13, 15]];
const BLOCK: usize = 2 * LANES;

type Edge = ([u32; 2], DistanceConstraint);

#[derive(Clone)]
struct Run {
    /// The slots of the first lane's two ends.
    starts: [u32; 2],
    is_diagonal: bool,
    rest_lengths: [f32; RUN],
    /// Zero in an empty lane.
    weights: [f32; RUN],
}

/// The runs of one band.
#[derive(Clone, Default)]
pub struct Runs {
    runs: Vec<Run>,
    /// One for each run, if a substep has more than one iteration.
    multipliers: Vec<[f32; RUN]>,
    /// The number of slots for the points of one parity, with room for a run that starts at the last.
    stride: usize,
    axes: [Vec<f32>; 3],
    inverse_masses: Vec<f32>,
}

/// Edges with equal keys have the same offset between their ends, and share no point.
fn group_key(&([low, high], constraint): &Edge) -> (bool, u32, u32, u32) {
    let span = high - low;
    let colour = if span.is_multiple_of(2) { low / span % 2 } else { 0 };
    (constraint.is_diagonal, span, colour, low % 2)
}

/// Makes the runs of each band, and returns them with the edges that are in none.
pub fn split(edges: &[Edge], point_count: usize, width: usize) -> (Vec<Runs>, Vec<Edge>) {
    let mut bands = vec![Vec::new(); point_count.div_ceil(width)];
    let mut others = Vec::new();
    for &(ends @ [a, b], constraint) in edges {
        let band = a as usize / width;
        if band == b as usize / width {
            bands[band].push(([a.min(b), a.max(b)], constraint));
        } else {
            others.push((ends, constraint));
        }
    }
    let runs = bands
        .iter_mut()
        .enumerate()
        .map(|(band, edges)| Runs::new(edges, band * width, width, &mut others));
    (runs.collect(), others)
}

impl Runs {
    /// Takes the edges of the band of `width` points from `first` on. Those that make no runs are added to `others`.
    fn new(edges: &mut [Edge], first: usize, width: usize, others: &mut Vec<Edge>) -> Self {
        let mut band = Self {
            stride: width.div_ceil(BLOCK) * LANES + RUN,
            ..Self::default()
        };
        let mut irregular = Vec::new();
        edges.sort_by_cached_key(|edge| (group_key(edge), edge.0));
        for group in edges.chunk_by(|a, b| group_key(a) == group_key(b)) {
            let runs = band.pack(group, first);
            let ends_overlap = runs[0].starts[0].abs_diff(runs[0].starts[1]) < RUN as u32;
            if ends_overlap || group.len() < MIN_MEAN_FILL * runs.len() {
                irregular.extend_from_slice(group);
            } else {
                band.runs.extend(runs);
            }
        }
        // A few runs would not repay the copying of the positions.
        if 2 * irregular.len() >= edges.len() {
            others.extend_from_slice(edges);
            return Self::default();
        }
        others.append(&mut irregular);
        band.inverse_masses = vec![0.0; 2 * band.stride];
        band.axes.fill(band.inverse_masses.clone());
        band
    }

    fn slot(&self, point: usize) -> usize {
        point % 2 * self.stride + point / 2
    }

    fn pack(&self, group: &[Edge], first: usize) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for (ends, constraint) in group {
            let starts = ends.map(|point| self.slot(point as usize - first) as u32);
            if runs.last().is_none_or(|run| starts[0] >= run.starts[0] + RUN as u32) {
                runs.push(Run {
                    starts,
                    is_diagonal: constraint.is_diagonal,
                    rest_lengths: [UNLIMITED; RUN],
                    weights: [0.0; RUN],
                });
            }
            if let Some(run) = runs.last_mut() {
                let lane = (starts[0] - run.starts[0]) as usize;
                run.rest_lengths[lane] = constraint.length;
                run.weights[lane] = constraint.weight;
            }
        }
        runs
    }

    /// Takes those of this band's points.
    pub fn set_inverse_masses(&mut self, inverse_masses: &[f32]) {
        if !self.runs.is_empty() {
            for (point, &inverse_mass) in inverse_masses.iter().enumerate() {
                let slot = self.slot(point);
                self.inverse_masses[slot] = inverse_mass;
            }
        }
    }

    /// Does as `kernels::solve_distance`. `keep_lambda` is `None` if the substep has only this iteration.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, positions: &mut [Vec3A], membrane: Membrane, keep_lambda: Option<f32>) {
        if self.runs.is_empty() {
            return;
        }
        let (blocks, tail) = positions.as_chunks_mut::<BLOCK>();
        let mut last = [Vec3A::ZERO; BLOCK];
        last[..tail.len()].copy_from_slice(tail);
        let count = blocks.len() + usize::from(!tail.is_empty());
        for index in 0..count {
            self.load(simd, index, blocks.get(index).unwrap_or(&last));
        }
        if let Some(keep_lambda) = keep_lambda {
            self.multipliers.resize(self.runs.len(), [0.0; RUN]);
            self.project::<S, true>(simd, membrane, keep_lambda);
        } else {
            self.project::<S, false>(simd, membrane, 0.0);
        }
        for index in 0..count {
            self.store(simd, index, blocks.get_mut(index).unwrap_or(&mut last));
        }
        tail.copy_from_slice(&last[..tail.len()]);
    }

    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, index: usize, block: &[Vec3A; BLOCK]) {
        let [x, y, z] = &mut self.axes;
        for (parity, points) in PARITIES.iter().enumerate() {
            let slot = parity * self.stride + index * LANES;
            write(&mut [x, y, z], slot, AosVec3::gather(simd, block, points).to_soa());
        }
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, simd: S, index: usize, block: &mut [Vec3A; BLOCK]) {
        let [x, y, z] = &mut self.axes;
        for (parity, points) in PARITIES.iter().enumerate() {
            let values: SoaVec3<S> = read(simd, &[x, y, z], parity * self.stride + index * LANES);
            values.to_aos().scatter(block, points);
        }
    }

    #[inline(always)]
    fn project<S: Simd, const HAS_MULTIPLIERS: bool>(&mut self, simd: S, membrane: Membrane, keep_lambda: f32) {
        // Slices of one known length share their bounds checks.
        let inverse_masses = &self.inverse_masses[..];
        let slots = inverse_masses.len();
        let [x, y, z] = &mut self.axes;
        let mut axes = [&mut x[..slots], &mut y[..slots], &mut z[..slots]];
        for (index, run) in self.runs.iter().enumerate() {
            let first = run.starts[0] as usize;
            let second = run.starts[1] as usize;
            let a: Soa<f32x16<S>> = read(simd, &axes, first);
            let b = read(simd, &axes, second);
            let inverse_mass_a: f32x16<S> = window(simd, inverse_masses, first);
            let inverse_mass_b: f32x16<S> = window(simd, inverse_masses, second);
            let span = b - a;
            let modulus = if run.is_diagonal {
                membrane.shear
            } else {
                membrane.stretch
            };
            let max_stretch = if run.is_diagonal {
                UNLIMITED
            } else {
                membrane.max_stretch
            };
            let rest_length = f32x16::load_array_ref(simd, &run.rest_lengths);
            let mut lambda = if HAS_MULTIPLIERS {
                f32x16::load_array_ref(simd, &self.multipliers[index]) * keep_lambda
            } else {
                f32x16::splat(simd, -0.0)
            };
            let factor = distance_factor(
                span.length(),
                [rest_length, rest_length * max_stretch],
                f32x16::load_array_ref(simd, &run.weights) * modulus,
                inverse_mass_a + inverse_mass_b,
                &mut lambda,
            );
            if HAS_MULTIPLIERS {
                self.multipliers[index] = lambda.to_array();
            }
            write(&mut axes, first, a.add_scaled(span, factor * inverse_mass_a));
            write(&mut axes, second, b.add_scaled(span, -factor * inverse_mass_b));
        }
    }
}

#[inline(always)]
fn window<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, values: &[f32], slot: usize) -> V {
    V::from_slice(simd, &values[slot..slot + V::LEN])
}

#[inline(always)]
fn read<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, [x, y, z]: &[&mut [f32]; 3], slot: usize) -> Soa<V> {
    Soa {
        x: window(simd, x, slot),
        y: window(simd, y, slot),
        z: window(simd, z, slot),
    }
}

#[inline(always)]
fn write<S: Simd, V: SimdFloat<S, Element = f32>>([x, y, z]: &mut [&mut [f32]; 3], slot: usize, value: Soa<V>) {
    value.x.store_slice(&mut x[slot..slot + V::LEN]);
    value.y.store_slice(&mut y[slot..slot + V::LEN]);
    value.z.store_slice(&mut z[slot..slot + V::LEN]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{lanes::with_simd, random::Random};

    #[test]
    fn runs_move_a_grid_as_their_edges_do_one_by_one() {
        let mut random = Random::new(44);
        for (across, down, width) in [(40, 9, 360), (33, 20, 331), (100, 7, 350), (21, 21, 441), (4, 50, 200)] {
            let count = across * down;
            let mut edges = Vec::new();
            for (point, span) in (0..count).flat_map(|point| [1, across, across + 1].map(|span| (point, span))) {
                let wraps = span != across && point % across == across - 1;
                if point + span < count && !wraps && random.unit() < 0.95 {
                    let constraint = DistanceConstraint {
                        length: random.between(0.5, 1.0) as f32,
                        weight: random.between(0.5, 1.0) as f32,
                        is_diagonal: span > across,
                    };
                    edges.push(([point as u32, (point + span) as u32], constraint));
                }
            }
            let inverse_masses: Vec<f32> = (0..count).map(|_| random.below(3) as f32).collect();
            let mut tuned: Vec<Vec3A> = (0..count)
                .map(|_| Vec3A::from([(); 3].map(|()| random.unit() as f32)))
                .collect();
            let mut plain = tuned.clone();
            let (mut bands, others) = split(&edges, count, width);
            assert!(across < 32 || 4 * others.len() < edges.len());

            let membrane = Membrane {
                stretch: 0.3,
                shear: 0.1,
                max_stretch: UNLIMITED,
            };
            for ((band, positions), inverse_masses) in bands
                .iter_mut()
                .zip(tuned.chunks_mut(width))
                .zip(inverse_masses.chunks(width))
            {
                band.set_inverse_masses(inverse_masses);
                with_simd!(simd => band.solve(simd, positions, membrane, None));
            }
            edges.retain(|edge| others.iter().all(|other| other.0 != edge.0));
            edges.sort_by_key(group_key);
            for (ends, constraint) in edges {
                let [a, b] = ends.map(|point| point as usize);
                let modulus = if constraint.is_diagonal {
                    membrane.shear
                } else {
                    membrane.stretch
                };
                let (direction, length) = (plain[b] - plain[a]).normalize_and_length();
                let softness = inverse_masses[a] + inverse_masses[b] + (modulus * constraint.weight).recip();
                let impulse = direction * (length - constraint.length) / softness;
                plain[a] += impulse * inverse_masses[a];
                plain[b] -= impulse * inverse_masses[b];
            }
            assert!(
                plain
                    .iter()
                    .zip(&tuned)
                    .all(|(plain, tuned)| plain.abs_diff_eq(*tuned, 1e-4))
            );
        }
    }
}
