use super::{Fluid, FluidSurface, FluidView, TankPose};
use crate::{
    draw::{
        Canvas, ColorTable, DrawView, Paint, Sheet, box_uvs,
        liquid::{ISO_LEVEL, IsoSurface},
    },
    prelude::*,
    track::{Shown, ShownTime},
};

/// The radius of a lone drop, in spacings.
const DROP_RADIUS: f32 = 0.36;
/// The radius of a tank's edges, as a share of its diagonal.
const EDGE_RADIUS: f64 = 0.0016;
const EDGE_PAINT: Paint = Paint::new(Color::hex(0x8a96b4), Surface::Metal).with_glow(0.12);
/// With no tank, the surface is drawn this many radii of the camera's focus out.
const FOCUS_REACH: f64 = 4.0;
/// With no focus either, it is drawn this many spacings out from the liquid's middle.
const OPEN_REACH: f64 = 256.0;

pub fn paint(fluids: Query<(&Active<Fluid>, &FluidSurface, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, surface, shown, mut canvas) in fluids {
        let points = &shown.points;
        let tank = surface.tank(time.lag_share);
        if let Some(tank) = tank.filter(|_| settings.show_tank) {
            paint_tank(tank, &mut canvas);
        }
        if settings.view == FluidView::Particles {
            paint_particles(settings, points, &mut canvas);
        } else if !points.is_empty() {
            let bounds = tank.unwrap_or_else(|| open_bounds(points, settings.spacing, &canvas.view));
            paint_surface(settings, points, &surface.foam, bounds, &mut canvas);
        }
    }
}

fn paint_tank(tank: TankPose, canvas: &mut Canvas) {
    let corners: Vec<DVec3> = tank.corners().collect();
    let radius = 2.0 * EDGE_RADIUS * tank.half.length();
    for corner in 0..8 {
        for bit in [1, 2, 4].into_iter().filter(|bit| corner & bit == 0) {
            canvas.rod(corners[corner], corners[corner | bit], radius, EDGE_PAINT);
        }
    }
}

fn paint_particles(settings: &Fluid, points: &[Point], canvas: &mut Canvas) {
    let colors = ColorTable::new(|shade| settings.colors.at(shade));
    let radius = settings.particle_size as f32 * settings.spacing as f32 / 2.0;
    for point in points {
        let light = colors.at(point.shade) * (0.75 + settings.glow as f32 * (0.3 + point.shade));
        canvas.dots.add(point.position.as_vec3(), radius, light);
    }
}

/// Where a liquid with no tank has a surface. Particles beyond are drops, so that strays do not coarsen the grid.
fn open_bounds(points: &[Point], spacing: f64, view: &DrawView) -> TankPose {
    let (centre, reach) = match view.focus {
        Some(focus) => (focus.centre, FOCUS_REACH * focus.radius),
        None => {
            let reach = OPEN_REACH * spacing;
            // It moves in whole steps, so that the grid's cells stay put.
            let step = reach / 4.0;
            ((median_position(points) / step).round() * step, reach)
        }
    };
    TankPose {
        centre,
        half: DVec3::splat(reach),
        turn: DQuat::IDENTITY,
    }
}

/// The median along each axis, of a sample of the points.
fn median_position(points: &[Point]) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| {
        let sample = points.iter().step_by(points.len().div_ceil(256));
        let mut values: Vec<f64> = sample.map(|point| point.position[axis]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    }))
}

fn paint_surface(settings: &Fluid, points: &[Point], foam: &[f32], bounds: TankPose, canvas: &mut Canvas) {
    let spacing = settings.spacing as f32;
    let grid = &mut canvas.liquid.grid;
    let particles = points.iter().zip(foam);
    grid.fill(
        particles.clone().map(|(point, &foam)| (point.position, foam)),
        spacing,
        bounds,
    );
    let mut surface = IsoSurface::of(grid);
    for (point, &foam) in particles {
        // A drop shrinks as the surface takes it in, and neighbours differ in size.
        let exposure = ((1.15 * ISO_LEVEL - grid.fullness(point.position)) / (0.5 * ISO_LEVEL)).min(1.0);
        let size = 0.55 + 0.45 * (point.index * 7 % 16) as f32 / 15.0;
        if exposure > 0.0 {
            let radius = DROP_RADIUS * spacing * size * exposure.sqrt();
            surface.add_drop(point.position.as_vec3(), radius, foam);
        }
    }
    if canvas.has_own_material() {
        canvas.sheets.add(Sheet {
            uvs: box_uvs(&surface.positions, &surface.normals),
            positions: surface.positions,
            normals: surface.normals,
            indices: surface.indices,
            ..Sheet::new(Surface::Gloss, settings.glow)
        });
    } else {
        canvas.liquid.paint(surface, settings, &canvas.view);
    }
}
