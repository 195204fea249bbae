//! Constraints laid out for SIMD and threads.
//!
//! Points are partitioned by index into ranges called *bands*. Constraints that lie within one band touch no other, so
//! bands are solved in parallel. Most constraints that cross a border fit into a *seam*, which is a band shifted by
//! half its width, and the remainder are solved serially. Within each, graph colouring packs eight constraints that
//! share no point into a *bundle*. The partition depends on the mesh alone, so the result is the same on any number of
//! threads.

use glam::Vec3A;
use rayon::prelude::*;

use crate::lanes::{LANES, Lanes};

/// Seams whose bundles have fewer values than this, as a measure of their work, are not worth handing to other threads.
const MIN_PARALLEL: usize = 5000;

/// Eight constraints, each with `N` points and `V` values. A bundle that is not full repeats its last constraint.
#[derive(Clone)]
pub struct Bundle<const N: usize, const V: usize> {
    /// Point indices, counted from the start of the band or seam.
    pub points: [[u32; LANES]; N],
    /// A copy of those points' inverse masses.
    pub inverse_masses: [Lanes; N],
    pub values: [Lanes; V],
}

#[derive(Clone, Default)]
pub struct Batches<const N: usize, const V: usize> {
    width: usize,
    pub bands: Vec<Vec<Bundle<N, V>>>,
    seams: Vec<Vec<Bundle<N, V>>>,
    remainder: Vec<Bundle<N, V>>,
}

/// The number of points in a band: at least `min_width`, and at least twice the usual index span of a constraint.
pub fn band_width<const N: usize>(
    constraints: impl Iterator<Item = [u32; N]>,
    point_count: usize,
    min_width: usize,
) -> usize {
    let mut spans: Vec<u32> = constraints
        .map(|points| index_range(points).1 - index_range(points).0)
        .collect();
    let percentile = spans.len() * 9 / 10;
    let usual = if spans.is_empty() {
        0
    } else {
        *spans.select_nth_unstable(percentile).1 as usize
    };
    let max_bands = (point_count / min_width.max(2 * usual)).max(1);
    // A power of two of bands divides evenly among the usual numbers of threads.
    point_count.div_ceil(1 << max_bands.ilog2()).max(1)
}

fn index_range<const N: usize>(points: [u32; N]) -> (u32, u32) {
    points
        .into_iter()
        .fold((u32::MAX, 0), |(low, high), point| (low.min(point), high.max(point)))
}

impl<const N: usize, const V: usize> Batches<N, V> {
    pub fn new(constraints: impl Iterator<Item = ([u32; N], [f32; V])>, point_count: usize, width: usize) -> Self {
        let count = point_count.div_ceil(width);
        let mut bands = vec![Vec::new(); count];
        let mut seams = vec![Vec::new(); count - 1];
        let mut remainder = Vec::new();
        for (points, values) in constraints {
            let (low, high) = index_range(points);
            let width = width as u32;
            let half = width / 2;
            let band = low / width;
            let seam = low.saturating_sub(half) / width;
            let (list, start) = if high < (band + 1) * width {
                (&mut bands[band as usize], band * width)
            } else if low >= half && high < (seam + 1) * width + half {
                (&mut seams[seam as usize], seam * width + half)
            } else {
                (&mut remainder, 0)
            };
            list.push((points.map(|point| point - start), values));
        }
        let bands = bands.par_iter().map(|list| bundle(list, width)).collect();
        let seams = seams.par_iter().map(|list| bundle(list, width)).collect();
        Self {
            width,
            bands,
            seams,
            remainder: bundle(&remainder, if remainder.is_empty() { 0 } else { point_count }),
        }
    }

    pub fn set_inverse_masses(&mut self, inverse_masses: &[f32]) {
        let bands = self.bands.iter_mut().zip((0..).step_by(self.width));
        let seams = self.seams.iter_mut().zip((self.width / 2..).step_by(self.width));
        for (bundles, start) in bands.chain(seams).chain([(&mut self.remainder, 0)]) {
            for bundle in bundles {
                bundle.inverse_masses = bundle
                    .points
                    .map(|corner| Lanes(corner.map(|point| inverse_masses[start + point as usize])));
            }
        }
    }

    /// Solves the constraints that cross between bands: the seams, and then the remainder.
    pub fn solve_across(&mut self, positions: &mut [Vec3A], solve: impl Fn(&mut [Bundle<N, V>], &mut [Vec3A]) + Sync) {
        let shifted = &mut positions[self.width / 2..];
        let is_parallel = self.seams.iter().map(Vec::len).sum::<usize>() * V > MIN_PARALLEL;
        if is_parallel {
            self.seams
                .par_iter_mut()
                .zip(shifted.par_chunks_mut(self.width))
                .for_each(|(seam, window)| solve(seam, window));
        } else {
            for (seam, window) in self.seams.iter_mut().zip(shifted.chunks_mut(self.width)) {
                solve(seam, window);
            }
        }
        solve(&mut self.remainder, positions);
    }
}

/// Colours the constraints greedily, and cuts each colour into bundles. Bundles of one colour are independent, so the
/// processor can overlap one with the next.
fn bundle<const N: usize, const V: usize>(
    constraints: &[([u32; N], [f32; V])],
    point_count: usize,
) -> Vec<Bundle<N, V>> {
    let mut used_colours = vec![0u128; point_count];
    let mut colours = Vec::<Vec<usize>>::new();
    for (index, (points, _)) in constraints.iter().enumerate() {
        let free = points
            .iter()
            .fold(0, |all, &point| all | used_colours[point as usize])
            .trailing_ones();
        for &point in points {
            used_colours[point as usize] |= 1u128.unbounded_shl(free);
        }
        // At a point that has used all 128 colours, each further constraint gets a colour of its own.
        let colour = if free < u128::BITS {
            free as usize
        } else {
            colours.len().max(free as usize)
        };
        colours.resize_with(colours.len().max(colour + 1), Vec::new);
        colours[colour].push(index);
    }
    let pack = |members: &[usize]| {
        let members: [_; LANES] = std::array::from_fn(|lane| &constraints[members[lane.min(members.len() - 1)]]);
        Bundle {
            points: std::array::from_fn(|corner| members.map(|member| member.0[corner])),
            inverse_masses: [Lanes::default(); N],
            values: std::array::from_fn(|value| Lanes(members.map(|member| member.1[value]))),
        }
    };
    colours
        .iter()
        .flat_map(|colour| colour.chunks(LANES))
        .map(pack)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::random::Random;

    #[test]
    fn each_constraint_is_solved_once_and_never_beside_one_that_shares_a_point() {
        let mut random = Random::new(40);
        for (count, width, hub) in [(300, 300, 0), (300, 64, 0), (301, 37, 200)] {
            let mut wanted: Vec<[u32; 2]> = (0..900)
                .map(|_| random.below(count - 40) as u32)
                .zip((1..40).cycle())
                .map(|(a, span)| [a, a + span])
                .collect();
            wanted.extend((1..=hub).map(|spoke| [0, spoke]));
            let mut batches = Batches::new(
                wanted.iter().zip(0..).map(|(&ends, index)| (ends, [index as f32])),
                count,
                width,
            );
            let mut positions = (0..count).map(|point| Vec3A::splat(point as f32)).collect::<Vec<_>>();
            let found = Mutex::new(Vec::new());
            let note = |bundles: &mut [Bundle<2, 1>], window: &mut [Vec3A]| {
                for bundle in bundles {
                    let mut lanes: Vec<(usize, [u32; 2])> = (0..LANES)
                        .map(|lane| {
                            (
                                bundle.values[0].0[lane] as usize,
                                bundle.points.map(|end| window[end[lane] as usize].x as u32),
                            )
                        })
                        .collect();
                    lanes.dedup();
                    let points: std::collections::BTreeSet<u32> = lanes.iter().flat_map(|lane| lane.1).collect();
                    assert_eq!(points.len(), 2 * lanes.len());
                    found.lock().unwrap().extend(lanes);
                }
            };
            for (band, window) in batches.bands.iter_mut().zip(positions.chunks_mut(width)) {
                note(band, window);
            }
            batches.solve_across(&mut positions, note);
            let mut found = found.into_inner().unwrap();
            found.sort_unstable();
            assert_eq!(found, wanted.into_iter().enumerate().collect::<Vec<_>>());
        }
    }
}
