//! From a cloth's settings to its points and triangles.

use bevy::{
    math::{DVec3, UVec2, Vec2, Vec3},
    mesh::Meshable,
    prelude::Sphere,
};
use kinetarium_solvers::xpbd::Thread;

use super::{Cloth, ClothShape, drape::Origin};
use crate::{
    library::{Library, Primitive},
    shape::rotation,
};

#[derive(Default)]
struct TriangleSurface {
    positions: Vec<Vec3>,
    uvs: Vec<Vec2>,
    triangles: Vec<[u32; 3]>,
}

pub struct Weave {
    pub threads: Vec<Thread>,
    pub triangles: Vec<[u32; 3]>,
    /// What the threads are relative to.
    pub origin: DVec3,
    pub model: Option<Origin>,
}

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
    }
}

pub fn weave(settings: &Cloth, library: &Library) -> Weave {
    let mut source = None;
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
                .map(|mesh| Primitive::of(&mesh))
                .map(|ball| TriangleSurface {
                    triangles: ball.triangles().into(),
                    positions: ball.positions,
                    uvs: Vec::new(),
                })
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
                source = Some(mesh.clone());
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
    let mut model = None;
    if !matches!(settings.shape, ClothShape::Rect { .. }) {
        let triangles = sort_along_its_length(&mut surface);
        model = source.map(|model| Origin { model, triangles });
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
    Weave {
        threads,
        triangles: surface.triangles,
        origin,
        model,
    }
}

/// Numbers the points so that neighbours have near numbers, which lets the solver share a mesh among threads.
/// Returns each triangle's new index and corners.
fn sort_along_its_length(surface: &mut TriangleSurface) -> Vec<(usize, [u32; 3])> {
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
    let mut moved: Vec<(usize, [u32; 3])> = surface.triangles.iter().copied().enumerate().collect();
    let mut sorted = moved.clone();
    sorted.sort_by_key(|(_, triangle)| triangle.iter().copied().min());
    for (new, (old, triangle)) in sorted.into_iter().enumerate() {
        surface.triangles[new] = triangle;
        moved[old].0 = new;
    }
    moved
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
