//! The surface where a grid's fullness crosses one level.

use std::sync::LazyLock;

use bevy::prelude::*;

use super::DensityGrid;

/// Lower than a half, so that a sheet one particle thick still shows.
pub const ISO_LEVEL: f32 = 0.3;

#[derive(Default)]
pub struct IsoSurface {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Each vertex's foam, and 1 on a drop.
    pub foam_and_drop: Vec<Vec2>,
    pub indices: Vec<u32>,
}

impl IsoSurface {
    /// Surface nets (Gibson 1998, "Constrained Elastic Surface Nets"), without the relaxation: a vertex in each cube of
    /// values that the surface crosses, and a quad across each edge that it crosses.
    pub fn of(grid: &DensityGrid) -> Self {
        let size = grid.size.as_usizevec3();
        let strides = grid.strides();
        let corner_offsets: [usize; 8] =
            std::array::from_fn(|corner| (0..3).map(|axis| (corner >> axis & 1) * strides[axis]).sum());
        let is_full: Vec<u8> = grid.values.iter().map(|value| (value.x > ISO_LEVEL).into()).collect();

        let mut surface = Self::default();
        let mut quads: Vec<[u32; 4]> = Vec::new();
        // The vertices of this layer of cubes and of the previous one.
        let mut vertices = vec![0u32; 2 * strides[2]];
        let slot = |cube: usize| cube % (2 * strides[2]);
        // For each cube of a row, a bit for each corner that is full.
        let mut masks = vec![0u8; size.x - 1];
        for (z, y) in (0..size.z - 1).flat_map(|z| (0..size.y - 1).map(move |y| (z, y))) {
            let start = z * strides[2] + y * strides[1];
            masks.fill(0);
            for (corner, offset) in corner_offsets.into_iter().enumerate() {
                for (mask, full) in masks.iter_mut().zip(&is_full[start + offset..]) {
                    *mask |= full << corner;
                }
            }
            for (x, &mask) in masks.iter().enumerate() {
                if mask == 0 || mask == u8::MAX {
                    continue;
                }
                let cube = start + x;
                let (position, foam) = crossing(corner_offsets.map(|offset| grid.values[cube + offset]));
                vertices[slot(cube)] = surface.positions.len() as u32;
                surface
                    .positions
                    .push(Vec3::new(x as f32, y as f32, z as f32) + position);
                surface.foam_and_drop.push(Vec2::new(foam, 0.0));
                // The box is ringed by empty cells, so a crossed edge has all four of its cubes.
                for axis in (0..3).filter(|axis| (mask ^ mask >> (1 << axis)) & 1 == 1) {
                    let u = strides[(axis + 1) % 3];
                    let v = strides[(axis + 2) % 3];
                    let ring = if mask & 1 == 1 {
                        [0, u, u + v, v]
                    } else {
                        [0, v, u + v, u]
                    };
                    quads.push(ring.map(|back| vertices[slot(cube - back)]));
                }
            }
        }

        let high = grid.size.as_vec3() - 1.5;
        for position in &mut surface.positions {
            let local = grid.min + (position.clamp(Vec3::splat(0.5), high) - 0.5) * grid.cell;
            *position = grid.centre.as_vec3() + grid.rotation * local;
        }
        surface.normals = smoothed_normals(&surface.positions, &quads);
        surface.indices = quads.iter().flat_map(|&[a, b, c, d]| [a, b, c, a, c, d]).collect();
        surface
    }

    pub fn add_drop(&mut self, centre: Vec3, radius: f32, foam: f32) {
        let first = self.positions.len() as u32;
        let (corners, indices) = &*ICOSAHEDRON;
        self.positions
            .extend(corners.iter().map(|&corner| centre + corner * radius));
        self.normals.extend(corners);
        self.foam_and_drop.resize(self.positions.len(), Vec2::new(foam, 1.0));
        self.indices.extend(indices.iter().map(|corner| first + corner));
    }
}

/// The mean of the places where the surface crosses a cube's edges, and the cube's foam.
fn crossing(corners: [Vec2; 8]) -> (Vec3, f32) {
    let mut sum = Vec4::ZERO;
    for corner in 0..8 {
        for axis in (0..3).filter(|axis| corner >> axis & 1 == 0) {
            let from = corners[corner].x - ISO_LEVEL;
            let to = corners[corner | 1 << axis].x - ISO_LEVEL;
            if (from > 0.0) != (to > 0.0) {
                let start = Vec3::from([0, 1, 2].map(|bit| (corner >> bit & 1) as f32));
                sum += (start + Vec3::AXES[axis] * from / (from - to)).extend(1.0);
            }
        }
    }
    let total: Vec2 = corners.iter().sum();
    (sum.truncate() / sum.w, total.y / total.x)
}

/// Normals, smoothed over neighbours that face about the same way. Single particles would otherwise dimple each highlight.
fn smoothed_normals(positions: &[Vec3], quads: &[[u32; 4]]) -> Vec<Vec3> {
    let mut normals = vec![Vec3A::ZERO; positions.len()];
    for quad in quads {
        let [a, b, c, d] = quad.map(|vertex| Vec3A::from(positions[vertex as usize]));
        for &vertex in quad {
            normals[vertex as usize] += (c - a).cross(d - b);
        }
    }
    for _ in 0..3 {
        for normal in &mut normals {
            *normal = normal.normalize_or(Vec3A::Y);
        }
        let before = normals.clone();
        for (from, to) in quads.iter().flat_map(|&[a, b, c, d]| [(a, b), (b, c), (c, d), (d, a)]) {
            let own = before[from as usize];
            let other = before[to as usize];
            normals[from as usize] += other * (5.0 * (own.dot(other) - 0.8)).max(0.0);
        }
    }
    let unit = |normal: Vec3A| Vec3::from(normal.normalize_or(Vec3A::Y));
    normals.into_iter().map(unit).collect()
}

/// Its corners and triangles.
pub(super) static ICOSAHEDRON: LazyLock<(Vec<Vec3>, Vec<u32>)> = LazyLock::new(|| {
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
    use bevy::math::{DQuat, DVec3};

    use super::*;
    use crate::kinds::fluid::TankPose;

    #[test]
    fn a_full_block_gets_a_closed_surface_flush_with_its_tank() {
        let tank = TankPose {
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
        let mut grid = DensityGrid::default();
        grid.fill(particles, 1.0, tank);
        let surface = IsoSurface::of(&grid);
        let corners = surface
            .indices
            .as_chunks::<3>()
            .0
            .iter()
            .map(|face| face.map(|vertex| surface.positions[vertex as usize]));
        let volume = corners.map(|[a, b, c]| a.cross(b).dot(c)).sum::<f32>() / 6.0;
        assert!((480.0..1.07 * 480.0).contains(&volume), "{volume}");
        assert!(
            surface
                .positions
                .iter()
                .all(|place| place.min_element() > -1e-4 && place.x < 10.0001 && place.z < 6.0001)
        );
    }
}
