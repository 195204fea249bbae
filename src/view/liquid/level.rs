//! How full of liquid each place is, on a grid, and the surface where that crosses one level.

use std::sync::LazyLock;

use bevy::{math::DVec3, prelude::*};
use rayon::prelude::*;

use crate::sim::objects::fluid::Placement;

/// Lower than a half, so that a sheet one particle thick still shows.
pub const SURFACE: f32 = 0.3;
/// Free cells round the liquid, which hold its blur.
const MARGIN: f32 = 3.0;
/// Past this many cells, or this many for each particle if that is more, the cells grow.
const MAX_CELLS: (f32, f32) = (1.5e6, 12.0);
const LONGEST_SIDE: f32 = 2000.0;

/// The values sit in the cells' middles. One layer of empty cells surrounds the box.
#[derive(Default)]
pub struct Level {
    /// From the world to the grid's axes.
    pub centre: DVec3,
    pub turn: Quat,
    /// The box, in those axes.
    pub low: Vec3,
    pub cell: Vec3,
    pub size: UVec3,
    /// How full each is, and that times its foam.
    pub values: Vec<Vec2>,
    spare: Vec<Vec2>,
}

#[derive(Default)]
pub struct Skin {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Each vertex's foam, and 1 on a drop.
    pub traits: Vec<Vec2>,
    pub indices: Vec<u32>,
}

impl Level {
    pub fn to_local(&self, place: DVec3) -> Vec3 {
        self.turn.conjugate() * (place - self.centre).as_vec3()
    }

    fn strides(&self) -> [usize; 3] {
        [1, self.size.x as usize, (self.size.x * self.size.y) as usize]
    }

    /// In cells, so that the middle of the first, empty one is at zero.
    fn to_grid(&self, local: Vec3) -> Vec3 {
        (local - self.low) / self.cell + 0.5
    }

    /// Lays the grid over these places, within `bounds`, and spreads each over it. Where the box ends at a wall, what
    /// would spill is folded back, so that the liquid meets the wall squarely.
    pub fn fill(&mut self, particles: impl Iterator<Item = (DVec3, f32)> + Clone, spacing: f32, bounds: Placement) {
        (self.centre, self.turn) = (bounds.centre, bounds.turn.as_quat());
        let (half, mut count) = (bounds.half.as_vec3(), 0.0);
        let is_within = |place: &Vec3| place.abs().cmple(half + spacing).all();
        let places = particles
            .clone()
            .map(|particle| self.to_local(particle.0))
            .filter(is_within)
            .inspect(|_| count += 1.0);
        let (low, high) = places.fold((half, -half), |(low, high), place| (low.min(place), high.max(place)));
        let extent = (high - low).max(Vec3::ZERO) / spacing + 2.0 * MARGIN;
        let growth = (extent.element_product() / MAX_CELLS.0.max(MAX_CELLS.1 * count)).cbrt();
        // The cells stay put from frame to frame, or a still surface would shimmer.
        let growth = (growth.max(extent.max_element() / LONGEST_SIDE).max(1.0) * 4.0).ceil() / 4.0;
        let whole = (2.0 * half / (spacing * growth)).round().max(Vec3::ONE);
        self.cell = 2.0 * half / whole;
        let first = ((low + half) / self.cell - MARGIN)
            .floor()
            .clamp(Vec3::ZERO, whole - 1.0);
        let last = ((high + half) / self.cell + MARGIN).ceil().clamp(first + 1.0, whole);
        (self.low, self.size) = (first * self.cell - half, (last - first).as_uvec3() + 2);

        self.values.clear();
        self.values.resize(self.size.element_product() as usize, Vec2::ZERO);
        let (strides, top, volume) = (
            self.strides(),
            self.size.as_ivec3() - 2,
            spacing.powi(3) / self.cell.element_product(),
        );
        for (place, foam) in particles {
            let local = self.to_local(place);
            if !is_within(&local) {
                continue;
            }
            // A quadratic spline, whose sum does not depend on where in a cell a particle is.
            let (at, nearest) = (self.to_grid(local), (self.to_grid(local) + 0.5).as_ivec3());
            let off = at - nearest.as_vec3();
            let weights = [
                0.5 * (0.5 - off) * (0.5 - off),
                0.75 - off * off,
                0.5 * (0.5 + off) * (0.5 + off),
            ];
            let cells = [-1, 0, 1].map(|step| (nearest + step).clamp(IVec3::ONE, top).as_usizevec3());
            for (z, y) in (0..9).map(|row| (row / 3, row % 3)) {
                let row = &mut self.values[cells[z].z * strides[2] + cells[y].y * strides[1]..];
                let value = Vec2::new(volume, volume * foam) * weights[z].z * weights[y].y;
                (0..3).for_each(|x| row[cells[x].x] += value * weights[x].x);
            }
        }
        (0..3).for_each(|axis| self.blur(axis));
    }

    fn blur(&mut self, axis: usize) {
        let (size, strides, values) = (self.size.as_usizevec3(), self.strides(), &self.values);
        self.spare.clear();
        self.spare.resize(values.len(), Vec2::ZERO);
        let layers = self
            .spare
            .par_chunks_mut(strides[2])
            .enumerate()
            .take(size.z - 1)
            .skip(1);
        layers.for_each(|(z, layer)| {
            for y in 1..size.y - 1 {
                let (start, along) = (z * strides[2] + y * strides[1] + 1, [2, y, z][axis]);
                let back = if along > 1 { strides[axis] } else { 0 };
                let ahead = if axis == 0 || along < size[axis] - 2 {
                    strides[axis]
                } else {
                    0
                };
                let [before, here, after] =
                    [start - back, start, start + ahead].map(|first| &values[first..][..size.x - 2]);
                let row = &mut layer[y * strides[1] + 1..][..size.x - 2];
                for (((slot, before), here), after) in row.iter_mut().zip(before).zip(here).zip(after) {
                    *slot = (before + after) * 0.2 + here * 0.6;
                }
                // Along a row, the empty cells were read in place of the two ends.
                for end in [0, size.x - 3].into_iter().filter(|_| axis == 0) {
                    row[end] += here[end] * 0.2;
                }
            }
        });
        std::mem::swap(&mut self.values, &mut self.spare);
    }

    /// How full the cell at this place is.
    pub fn at(&self, place: DVec3) -> f32 {
        let cell = (self.to_grid(self.to_local(place)) + 0.5)
            .as_uvec3()
            .min(self.size - 1)
            .as_usizevec3();
        self.values[cell.dot(self.strides().into())].x
    }

    /// Surface nets: a vertex in each cube of values that the surface crosses, and a quad across each edge that it does.
    pub fn skin(&self) -> Skin {
        let (size, strides, mut skin) = (self.size.as_usizevec3(), self.strides(), Skin::default());
        let offsets: [usize; 8] =
            std::array::from_fn(|corner| (0..3).map(|axis| (corner >> axis & 1) * strides[axis]).sum());
        // The vertices of this layer of cubes and of the last.
        let (mut vertices, mut quads) = (vec![0u32; 2 * strides[2]], Vec::<[u32; 4]>::new());
        let is_full: Vec<u8> = self.values.iter().map(|value| (value.x > SURFACE).into()).collect();
        let mut masks = vec![0u8; size.x - 1];
        for (z, y) in (0..size.z - 1).flat_map(|z| (0..size.y - 1).map(move |y| (z, y))) {
            let start = z * strides[2] + y * strides[1];
            masks.fill(0);
            for (corner, offset) in offsets.into_iter().enumerate() {
                masks
                    .iter_mut()
                    .zip(&is_full[start + offset..])
                    .for_each(|(mask, full)| *mask |= full << corner);
            }
            for (x, &mask) in masks
                .iter()
                .enumerate()
                .filter(|(_, mask)| **mask != 0 && **mask != 255)
            {
                let (cube, slot) = (start + x, |cube: usize| cube % (2 * strides[2]));
                let (place, foam) = crossing(offsets.map(|offset| self.values[cube + offset]));
                vertices[slot(cube)] = skin.positions.len() as u32;
                skin.positions.push(Vec3::new(x as f32, y as f32, z as f32) + place);
                skin.traits.push(Vec2::new(foam, 0.0));
                // The box is ringed by empty cells, so a crossed edge has all four of its cubes.
                for axis in (0..3).filter(|axis| (mask ^ mask >> (1 << axis)) & 1 == 1) {
                    let (u, v) = (strides[(axis + 1) % 3], strides[(axis + 2) % 3]);
                    let ring = if mask & 1 == 1 {
                        [0, u, u + v, v]
                    } else {
                        [0, v, u + v, u]
                    };
                    quads.push(ring.map(|back| vertices[slot(cube - back)]));
                }
            }
        }
        let high = self.size.as_vec3() - 1.5;
        for place in &mut skin.positions {
            *place = self.centre.as_vec3()
                + self.turn * (self.low + (place.clamp(Vec3::splat(0.5), high) - 0.5) * self.cell);
        }
        skin.shade(&quads);
        skin.indices = quads.iter().flat_map(|&[a, b, c, d]| [a, b, c, a, c, d]).collect();
        skin
    }
}

/// The mean of the places where the surface crosses a cube's edges, and the cube's foam.
fn crossing(corners: [Vec2; 8]) -> (Vec3, f32) {
    let mut sum = Vec4::ZERO;
    for (corner, axis) in (0..24)
        .map(|edge| (edge / 3, edge % 3))
        .filter(|(corner, axis)| corner >> axis & 1 == 0)
    {
        let (from, to) = (corners[corner].x - SURFACE, corners[corner | 1 << axis].x - SURFACE);
        if (from > 0.0) != (to > 0.0) {
            let start = Vec3::from([0, 1, 2].map(|bit| (corner >> bit & 1) as f32));
            sum += (start + Vec3::AXES[axis] * from / (from - to)).extend(1.0);
        }
    }
    let total: Vec2 = corners.iter().sum();
    (sum.truncate() / sum.w, total.y / total.x)
}

impl Skin {
    /// Normals, smoothed over neighbours that face about the same way. Single particles would otherwise dimple each highlight.
    fn shade(&mut self, quads: &[[u32; 4]]) {
        let mut normals = vec![Vec3A::ZERO; self.positions.len()];
        for quad in quads {
            let [a, b, c, d] = quad.map(|vertex| Vec3A::from(self.positions[vertex as usize]));
            quad.iter()
                .for_each(|&vertex| normals[vertex as usize] += (c - a).cross(d - b));
        }
        for _ in 0..3 {
            normals
                .iter_mut()
                .for_each(|normal| *normal = normal.normalize_or(Vec3A::Y));
            let before = normals.clone();
            for (from, to) in quads.iter().flat_map(|&[a, b, c, d]| [(a, b), (b, c), (c, d), (d, a)]) {
                let (own, other) = (before[from as usize], before[to as usize]);
                normals[from as usize] += other * (5.0 * (own.dot(other) - 0.8)).max(0.0);
            }
        }
        self.normals = normals
            .into_iter()
            .map(|normal| normal.normalize_or(Vec3A::Y).into())
            .collect();
    }

    pub fn add_drop(&mut self, centre: Vec3, radius: f32, foam: f32) {
        let (first, (normals, indices)) = (self.positions.len() as u32, &*DROP);
        self.positions
            .extend(normals.iter().map(|&normal| centre + normal * radius));
        self.normals.extend(normals);
        self.traits.resize(self.positions.len(), Vec2::new(foam, 1.0));
        self.indices.extend(indices.iter().map(|corner| first + corner));
    }
}

/// An icosahedron's corners and triangles.
static DROP: LazyLock<(Vec<Vec3>, Vec<u32>)> = LazyLock::new(|| {
    let mesh = Sphere::new(1.0).mesh().ico(0).ok();
    let corners = mesh
        .iter()
        .filter_map(|mesh| mesh.attribute(Mesh::ATTRIBUTE_POSITION)?.as_float3())
        .flatten();
    let indices = mesh.iter().filter_map(Mesh::indices).flat_map(|indices| indices.iter());
    (
        corners.map(|&corner| corner.into()).collect(),
        indices.map(|index| index as u32).collect(),
    )
});

#[cfg(test)]
mod tests {
    use bevy::math::DQuat;

    use super::*;

    #[test]
    fn a_full_block_gets_a_closed_skin_flush_with_its_tank() {
        let tank = Placement {
            centre: DVec3::new(5.0, 10.0, 3.0),
            half: DVec3::new(5.0, 10.0, 3.0),
            turn: DQuat::IDENTITY,
        };
        let particles = (0..480).map(|n| {
            (
                DVec3::new((n % 10).into(), (n / 60).into(), (n / 10 % 6).into()) + 0.5,
                0.0,
            )
        });
        let mut level = Level::default();
        level.fill(particles, 1.0, tank);
        let skin = level.skin();
        let corners = skin
            .indices
            .as_chunks::<3>()
            .0
            .iter()
            .map(|face| face.map(|vertex| skin.positions[vertex as usize]));
        let volume = corners.map(|[a, b, c]| a.cross(b).dot(c)).sum::<f32>() / 6.0;
        assert!((480.0..1.07 * 480.0).contains(&volume), "{volume}");
        assert!(
            skin.positions
                .iter()
                .all(|place| place.min_element() > -1e-4 && place.x < 10.0001 && place.z < 6.0001)
        );
    }
}
