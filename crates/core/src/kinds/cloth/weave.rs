//! From a cloth's settings to its points and triangles.

use bevy::{
    math::{DVec3, UVec2, Vec2, Vec3},
    mesh::Meshable,
    prelude::Sphere,
};
use kinetarium_solvers::xpbd::Thread;

use super::{Cloth, ClothShape};
use crate::{kinds::deformable::surfaces::TriangleSurface, library::Library, shape::rotation};

fn rect(u: DVec3, v: DVec3, UVec2 { x: across, y: down }: UVec2) -> TriangleSurface {
    let uvs: Vec<Vec2> = (0..across * down)
        .map(|point| UVec2::new(point % across, point / across).as_vec2() / UVec2::new(across - 1, down - 1).as_vec2())
        .collect();
    // The diagonals alternate, so that the sheet leans neither way.
    let square = |(i, j): (u32, u32)| {
        let [a, b, c, d] = [0, 1, across + 1, across].map(|corner| j * across + i + corner);
        if (i + j) % 2 == 0 {
            [[a, c, b], [a, d, c]]
        } else {
            [[a, d, b], [b, d, c]]
        }
    };
    TriangleSurface {
        positions: uvs
            .iter()
            .map(|uv| (u * (f64::from(uv.x) - 0.5) + v * (f64::from(uv.y) - 0.5)).as_vec3())
            .collect(),
        triangles: (0..down - 1)
            .flat_map(|j| (0..across - 1).map(move |i| (i, j)))
            .flat_map(square)
            .collect(),
        uvs,
        ..TriangleSurface::default()
    }
}

/// A cloth's threads, its triangles, and the origin that the threads are relative to.
pub fn weave(settings: &Cloth, library: &Library) -> (Vec<Thread>, Vec<[u32; 3]>, DVec3) {
    let (mut surface, origin) = match settings.shape {
        ClothShape::Rect {
            corner,
            u,
            v,
            resolution,
        } => (rect(u, v, resolution), corner + (u + v) / 2.0),
        ClothShape::Ball {
            position,
            radius,
            detail,
        } => (
            Sphere::new(radius as f32)
                .mesh()
                .ico(detail - 1)
                .map(|mesh| TriangleSurface::of(&mesh))
                .unwrap_or_default(),
            position,
        ),
        ClothShape::Mesh {
            ref path,
            fit,
            position,
            rotation_deg,
        } => {
            let surface = library.mesh(path).map(|mesh| {
                let (centre, scale) = mesh.fitting(fit);
                let turn = rotation(rotation_deg).as_quat();
                let positions = mesh
                    .positions
                    .iter()
                    .map(|&place| turn * (place - centre) * scale)
                    .collect();
                TriangleSurface {
                    positions,
                    triangles: mesh.indices.clone(),
                    ..TriangleSurface::default()
                }
            });
            (
                surface.unwrap_or_else(|_| rect(DVec3::X, DVec3::Z, UVec2::splat(2))),
                position,
            )
        }
    };
    if !matches!(settings.shape, ClothShape::Rect { .. }) {
        sort_along_its_length(&mut surface);
        surface.uvs = projected(&surface.positions);
    }
    let mut threads: Vec<Thread> = surface
        .positions
        .iter()
        .zip(surface.uvs)
        .map(|(&rest, uv)| Thread {
            rest: rest.into(),
            uv,
            stretch: 1.0,
            bend: 1.0,
        })
        .collect();
    stiffen(&mut threads, settings, origin);
    (threads, surface.triangles, origin)
}

/// Numbers the points so that neighbours have near numbers, which lets the solver share a mesh among threads.
fn sort_along_its_length(surface: &mut TriangleSurface) {
    let size = surface.positions.iter().copied().fold(Vec3::MIN, Vec3::max)
        - surface.positions.iter().copied().fold(Vec3::MAX, Vec3::min);
    let mut order: Vec<usize> = (0..surface.positions.len()).collect();
    order.sort_by(|&a, &b| {
        surface.positions[a][size.max_position()].total_cmp(&surface.positions[b][size.max_position()])
    });
    let mut numbers = vec![0; order.len()];
    for (&old, new) in order.iter().zip(0..) {
        numbers[old] = new;
    }
    surface.positions = order.into_iter().map(|old| surface.positions[old]).collect();
    for point in surface.triangles.as_flattened_mut().iter_mut() {
        *point = numbers[*point as usize];
    }
    surface.triangles.sort_by_key(|triangle| triangle.iter().copied().min());
}

/// A picture's coordinates for any shape: as seen from the front, or for one that lies flat, from above or the side.
fn projected(positions: &[Vec3]) -> Vec<Vec2> {
    let (low, high) = positions.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &place| {
        (low.min(place), high.max(place))
    });
    let size = (high - low).max(Vec3::splat(1e-9));
    let thinnest = (size * Vec3::new(1.0, 1.0, 0.9)).min_position();
    let uv = |share: Vec3| {
        [
            Vec2::new(share.z, 1.0 - share.y),
            Vec2::new(share.x, share.z),
            Vec2::new(share.x, 1.0 - share.y),
        ][thinnest]
    };
    positions.iter().map(|&place| uv((place - low) / size)).collect()
}

pub fn stiffen(threads: &mut [Thread], settings: &Cloth, origin: DVec3) {
    for thread in threads {
        let place = origin + thread.rest.as_dvec3();
        let region = settings
            .regions
            .iter()
            .rfind(|region| place.cmpge(region.min).all() && place.cmple(region.max).all());
        thread.stretch = region.map_or(1.0, |region| region.stretch as f32);
        thread.bend = region.map_or(1.0, |region| region.bend as f32);
    }
}
