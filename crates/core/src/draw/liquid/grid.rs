//! How full of liquid each place is, on a grid.

use bevy::{
    math::{DVec3, USizeVec3},
    prelude::*,
};
use rayon::prelude::*;

use crate::kinds::fluid::TankPose;

/// Free cells round the liquid, which hold its blur.
const MARGIN: f32 = 3.0;
/// The cells grow when there would be more than both of these.
const MAX_CELLS: f32 = 1.5e6;
const MAX_CELLS_PER_PARTICLE: f32 = 12.0;
/// In cells. Drivers take 3D textures of 2048.
const MAX_SIDE: f32 = 2000.0;

/// The values sit in the cells' middles. One layer of empty cells surrounds the box.
#[derive(Default)]
pub struct DensityGrid {
    /// The grid's frame in the world.
    pub(super) centre: DVec3,
    pub(super) rotation: Quat,
    /// The box's lowest corner, in that frame.
    pub(super) min: Vec3,
    pub(super) cell: Vec3,
    pub(super) size: UVec3,
    /// How full each cell is, and that times its foam.
    pub(super) values: Vec<Vec2>,
    scratch: Vec<Vec2>,
    /// The mean dye of the liquid in each cell, or nothing where all of it has one colour.
    pub(super) tints: Vec<Vec4>,
}

/// The 27 cells round a particle. Their weights are a quadratic B-spline, whose sum does not depend on where it is.
struct Stencil {
    weights: [Vec3; 3],
    offsets: [USizeVec3; 3],
}

impl Stencil {
    #[inline]
    fn for_each(self, mut visit: impl FnMut(usize, f32)) {
        for z in 0..3 {
            for y in 0..3 {
                let row = self.offsets[z].z + self.offsets[y].y;
                let weight = self.weights[z].z * self.weights[y].y;
                for x in 0..3 {
                    visit(row + self.offsets[x].x, weight * self.weights[x].x);
                }
            }
        }
    }
}

impl DensityGrid {
    pub(super) fn to_local(&self, position: DVec3) -> Vec3 {
        self.rotation.conjugate() * (position - self.centre).as_vec3()
    }

    pub(super) fn strides(&self) -> [usize; 3] {
        [1, self.size.x as usize, (self.size.x * self.size.y) as usize]
    }

    /// In cells, so that the middle of the first, empty one is at zero.
    pub(super) fn to_grid(&self, local: Vec3) -> Vec3 {
        (local - self.min) / self.cell + 0.5
    }

    /// Lays the grid over the particles that are within `bounds`, and spreads each over it with its foam. Where the box
    /// ends at a wall, what would spill is folded back, so that the liquid meets the wall squarely.
    pub fn fill(&mut self, particles: impl Iterator<Item = (DVec3, f32)> + Clone, spacing: f32, bounds: TankPose) {
        self.centre = bounds.centre;
        self.rotation = bounds.turn.as_quat();
        let half = bounds.half.as_vec3();
        let is_within = |local: Vec3| local.abs().cmple(half + spacing).all();

        let mut low = half;
        let mut high = -half;
        let mut count = 0.0;
        for (position, _) in particles.clone() {
            let local = self.to_local(position);
            if is_within(local) {
                low = low.min(local);
                high = high.max(local);
                count += 1.0;
            }
        }
        self.lay_out([low, high], half, spacing, count);
        self.values.clear();
        self.values.resize(self.size.element_product() as usize, Vec2::ZERO);

        let volume = spacing.powi(3) / self.cell.element_product();
        for (position, foam) in particles {
            let local = self.to_local(position);
            if is_within(local) {
                let value = Vec2::new(volume, volume * foam);
                let stencil = self.stencil(local);
                stencil.for_each(|cell, weight| self.values[cell] += value * weight);
            }
        }
        self.tints.clear();
        for axis in 0..3 {
            self.blur(axis);
        }
    }

    /// Lays the grid over what a box with these corners has within `bounds`, and leaves it without values.
    #[cfg(feature = "gpu")]
    pub(super) fn cover(
        &mut self,
        corners: impl Iterator<Item = DVec3>,
        particles: usize,
        spacing: f32,
        bounds: TankPose,
    ) {
        self.centre = bounds.centre;
        self.rotation = bounds.turn.as_quat();
        let half = bounds.half.as_vec3();
        let locals = corners.map(|corner| self.to_local(corner).clamp(-half, half));
        let corners = locals.fold([half, -half], |[low, high], local| [low.min(local), high.max(local)]);
        self.lay_out(corners, half, spacing, particles as f32);
    }

    fn lay_out(&mut self, [low, high]: [Vec3; 2], half: Vec3, spacing: f32, particles: f32) {
        let extent = (high - low).max(Vec3::ZERO) / spacing + 2.0 * MARGIN;
        let growth = (extent.element_product() / MAX_CELLS.max(MAX_CELLS_PER_PARTICLE * particles)).cbrt();
        // The cells stay put from frame to frame, or a still surface would shimmer.
        let growth = (growth.max(extent.max_element() / MAX_SIDE).max(1.0) * 4.0).ceil() / 4.0;
        let cells = (2.0 * half / (spacing * growth)).round().max(Vec3::ONE);
        self.cell = 2.0 * half / cells;
        let first = ((low + half) / self.cell - MARGIN)
            .floor()
            .clamp(Vec3::ZERO, cells - 1.0);
        let last = ((high + half) / self.cell + MARGIN).ceil().clamp(first + 1.0, cells);
        self.min = first * self.cell - half;
        self.size = (last - first).as_uvec3() + 2;
    }

    /// Gives the cells the dyes of the particles that it was filled with. They are not blurred, so that wisps show.
    pub fn tint(&mut self, particles: impl Iterator<Item = (DVec3, Vec4)>) {
        self.tints.resize(self.values.len(), Vec4::ZERO);
        self.scratch.fill(Vec2::ZERO);
        let high = self.min + self.cell * self.size.as_vec3();
        for (position, dye) in particles {
            let local = self.to_local(position);
            if local.clamp(self.min - self.cell, high) == local {
                self.stencil(local).for_each(|cell, weight| {
                    self.tints[cell] += dye * weight;
                    self.scratch[cell].x += weight;
                });
            }
        }
        for (tint, weight) in self.tints.iter_mut().zip(&self.scratch) {
            *tint /= weight.x.max(1e-6);
        }
    }

    #[inline]
    fn stencil(&self, local: Vec3) -> Stencil {
        let strides = USizeVec3::from(self.strides());
        let top = self.size.as_ivec3() - 2;
        let position = self.to_grid(local);
        let nearest = (position + 0.5).as_ivec3();
        let offset = position - nearest.as_vec3();
        Stencil {
            weights: [
                0.5 * (0.5 - offset) * (0.5 - offset),
                0.75 - offset * offset,
                0.5 * (0.5 + offset) * (0.5 + offset),
            ],
            offsets: [-1, 0, 1].map(|step| (nearest + step).clamp(IVec3::ONE, top).as_usizevec3() * strides),
        }
    }

    fn blur(&mut self, axis: usize) {
        let size = self.size.as_usizevec3();
        let strides = self.strides();
        let values = &self.values;
        self.scratch.clear();
        self.scratch.resize(values.len(), Vec2::ZERO);
        let layers = self.scratch.par_chunks_mut(strides[2]).enumerate();
        layers.take(size.z - 1).skip(1).for_each(|(z, layer)| {
            for y in 1..size.y - 1 {
                let start = z * strides[2] + y * strides[1] + 1;
                // A cell at the box's end stands in for its own empty neighbour.
                let along = [2, y, z][axis];
                let has_next = axis == 0 || along < size[axis] - 2;
                let back = if along > 1 { strides[axis] } else { 0 };
                let ahead = if has_next { strides[axis] } else { 0 };
                let [before, here, after] =
                    [start - back, start, start + ahead].map(|first| &values[first..][..size.x - 2]);
                let row = &mut layer[y * strides[1] + 1..][..size.x - 2];
                for (((slot, before), here), after) in row.iter_mut().zip(before).zip(here).zip(after) {
                    *slot = (before + after) * 0.2 + here * 0.6;
                }
                // Along a row, the empty cells were read in place of the two ends.
                if axis == 0 {
                    for end in [0, size.x - 3] {
                        row[end] += here[end] * 0.2;
                    }
                }
            }
        });
        std::mem::swap(&mut self.values, &mut self.scratch);
    }

    /// How full the cell at this position is.
    pub fn fullness(&self, position: DVec3) -> f32 {
        self.values[self.cell_at(position)].x
    }

    /// The dye in the cell at this position, if the liquid has several and some is there.
    pub fn dye(&self, position: DVec3) -> Option<Vec4> {
        self.tints
            .get(self.cell_at(position))
            .copied()
            .filter(|dye| dye.w > 0.0)
    }

    fn cell_at(&self, position: DVec3) -> usize {
        let cell = (self.to_grid(self.to_local(position)) + 0.5).as_uvec3();
        let cell = cell.min(self.size - 1).as_usizevec3();
        cell.dot(self.strides().into())
    }
}
