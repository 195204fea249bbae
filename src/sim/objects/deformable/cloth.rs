//! A cloth: from its settings to threads and triangles, and its pattern.

use std::sync::Arc;

use bevy::{
    math::{DVec3, UVec2, Vec2, Vec3},
    mesh::Meshable,
    prelude::Sphere,
};
use image::RgbaImage;
use kinetarium_solvers::xpbd::{self, ClothMaterial, Deformable, Matter, Thread, Tuning};

use super::surfaces::Surface;
use crate::scene::{
    Cloth, ClothShape, Pattern, Scene,
    library::{Bitmap, Library},
    rotation,
};

/// The side of a pattern's picture is about this many pixels.
const PATTERN_SIZE: u32 = 512;

fn material(settings: &Cloth) -> ClothMaterial {
    let [density, stretch, shear, bend] = settings.figures().map(|figure| figure as f32);
    ClothMaterial {
        density,
        stretch,
        shear,
        bend,
        thickness: settings.thickness as f32,
        drag: settings.drag_coefficient as f32,
        lift: settings.lift_coefficient.unwrap_or(settings.drag_coefficient) as f32,
        pressure: settings.pressure as f32,
        gas_density: settings.gas_density.map(|density| density as f32),
        tear_strain: settings.tear_strain.map(|strain| strain as f32),
        hits_itself: settings.self_collision,
    }
}

fn tuning(settings: &Cloth) -> Tuning {
    Tuning {
        damping: settings.damping,
        friction: settings.friction as f32,
        substeps: settings.substeps,
        iterations: settings.iterations,
    }
}

fn rect(u: DVec3, v: DVec3, UVec2 { x: across, y: down }: UVec2) -> Surface {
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
    Surface {
        positions: uvs
            .iter()
            .map(|uv| (u * (f64::from(uv.x) - 0.5) + v * (f64::from(uv.y) - 0.5)).as_vec3())
            .collect(),
        triangles: (0..down - 1)
            .flat_map(|j| (0..across - 1).map(move |i| (i, j)))
            .flat_map(square)
            .collect(),
        uvs,
        ..Surface::default()
    }
}

/// Its threads, which are relative to the place that comes last, and its triangles.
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
                .map(|mesh| Surface::of(&mesh))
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
                let ((centre, scale), turn) = (mesh.fitting(fit), rotation(rotation_deg).as_quat());
                let positions = mesh
                    .positions
                    .iter()
                    .map(|&place| turn * (place - centre) * scale)
                    .collect();
                Surface {
                    positions,
                    triangles: mesh.indices.clone(),
                    ..Surface::default()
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
fn sort_along_its_length(surface: &mut Surface) {
    let size = surface.positions.iter().copied().fold(Vec3::MIN, Vec3::max)
        - surface.positions.iter().copied().fold(Vec3::MAX, Vec3::min);
    let mut order: Vec<usize> = (0..surface.positions.len()).collect();
    order.sort_by(|&a, &b| {
        surface.positions[a][size.max_position()].total_cmp(&surface.positions[b][size.max_position()])
    });
    let mut numbers = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&old, new)| numbers[old] = new);
    surface.positions = order.into_iter().map(|old| surface.positions[old]).collect();
    surface
        .triangles
        .as_flattened_mut()
        .iter_mut()
        .for_each(|point| *point = numbers[*point as usize]);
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

fn stiffen(threads: &mut [Thread], settings: &Cloth, origin: DVec3) {
    for thread in threads {
        let place = origin + thread.rest.as_dvec3();
        let region = settings
            .regions
            .iter()
            .rfind(|region| place.cmpge(region.min).all() && place.cmple(region.max).all());
        (thread.stretch, thread.bend) = region.map_or((1.0, 1.0), |region| (region.stretch as f32, region.bend as f32));
    }
}

/// Its points are relative to the place that comes with it.
pub fn build(settings: &Cloth, library: &Library) -> (Deformable, DVec3) {
    let (threads, triangles, origin) = weave(settings, library);
    let positions = threads.iter().map(|thread| thread.rest).collect();
    (
        Deformable::new(
            positions,
            Matter::Cloth(Box::new(xpbd::Cloth::new(threads, triangles, material(settings)))),
            tuning(settings),
        ),
        origin,
    )
}

/// Returns whether the change could be made in place. `origin` is the one that it was built with.
pub fn retune(old: &Cloth, new: &Cloth, body: &mut Deformable, origin: DVec3) -> bool {
    body.tuning = tuning(new);
    if let Matter::Cloth(cloth) = &mut body.matter {
        cloth.material = material(new);
        if old.regions != new.regions {
            stiffen(&mut cloth.threads, new, origin);
            body.reweave();
        }
    }
    (&old.shape, old.velocity) == (&new.shape, new.velocity)
}

pub fn texture(settings: &Cloth, library: &Library) -> Option<Arc<Bitmap>> {
    let paint = |count: u32, shade: &dyn Fn(u32, u32) -> f32| {
        let cell = PATTERN_SIZE.div_ceil(count);
        let colors: Vec<[u8; 3]> = (0..count * count)
            .map(|place| settings.colors.at(shade(place % count, place / count)).0)
            .collect();
        Some(Arc::new(Bitmap(RgbaImage::from_fn(
            cell * count,
            cell * count,
            |x, y| {
                let [red, green, blue] = colors[(y / cell * count + x / cell) as usize];
                [red, green, blue, 255].into()
            },
        ))))
    };
    match settings.pattern {
        Pattern::Gradient => None,
        Pattern::Stripes { count } => paint(count, &|_, row| row as f32 / (count.max(2) - 1) as f32),
        Pattern::Checks { count } => paint(count, &|column, row| ((column + row) % 2) as f32),
        Pattern::Image { ref path } => library.bitmap(path).ok(),
    }
}

pub fn outline(settings: &Cloth, scene: &Scene, points: &mut Vec<DVec3>) {
    let (threads, _, origin) = weave(settings, &scene.library);
    let (low, high) = threads.iter().fold((DVec3::MAX, DVec3::MIN), |(low, high), thread| {
        (low.min(thread.rest.as_dvec3()), high.max(thread.rest.as_dvec3()))
    });
    let corners = || {
        crate::scene::Region {
            min: origin + low,
            max: origin + high,
        }
        .corners()
    };
    points.extend(corners());
    // With room to hang, or to land.
    let drop = if settings.pins.is_empty() {
        f64::from(scene.has_ground()) * (origin + low).y
    } else {
        (high - low).max_element() * 0.8 - (high - low).y
    };
    points.push(
        (origin + low.midpoint(high).with_y(low.y - drop.max(0.0))).max(DVec3::MIN.with_y(if scene.has_ground() {
            0.0
        } else {
            f64::MIN
        })),
    );
}
