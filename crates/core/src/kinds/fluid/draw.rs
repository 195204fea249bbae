use std::sync::{Arc, LazyLock};

use bevy::{math::Vec2, transform::components::Transform};
use kinetarium_solvers::fluid::Dye;

#[cfg(feature = "gpu")]
use super::draw_on_gpu::Painter;
use super::{Fluid, FluidSurface, FluidView, TankPose, Wetness, Whitewater, draw_whitewater, dye};
use crate::{
    draw::{
        Canvas, ColorTable, DrawView, MeshShape, Paint, Sheet, box_uvs,
        liquid::{ISO_LEVEL, IsoSurface},
    },
    library::{Material, Primitive},
    prelude::*,
    track::{Shown, ShownTime},
};

/// The radius of a lone drop, in spacings.
pub(super) const DROP_RADIUS: f32 = 0.36;
/// The radius of a tank's edges, as a share of its diagonal.
const EDGE_RADIUS: f64 = 0.0016;
const EDGE_PAINT: Paint = Paint::fitting(Color::hex(0x8a96b4)).with_glow(0.12);
const PANE_PAINT: Paint = Paint::veil(Color::hex(0xcfeee6), 0.012);
const RIM_PAINT: Paint = Paint::veil(Color::hex(0x8fd4c4), 0.4);
/// With no tank, the surface is drawn this many radii of the camera's focus out.
const FOCUS_REACH: f64 = 4.0;
/// With no focus either, it is drawn this many spacings out from the liquid's middle.
const OPEN_REACH: f64 = 256.0;

/// An export tints a liquid as this many metres of it would.
const EXPORTED_DEPTH: f32 = 0.4;

static EXPORTED_WATER: LazyLock<Arc<Material>> = LazyLock::new(|| {
    Arc::new(Material {
        name: "Liquid".into(),
        roughness: 0.03,
        transmission: 1.0,
        ior: 1.33,
        ..Material::default()
    })
});

/// One liquid, as it is shown.
pub(super) struct Layer<'a> {
    id: ObjectId,
    pub settings: &'a Fluid,
    pub surface: &'a FluidSurface,
    points: &'a [Point],
    #[cfg(feature = "gpu")]
    painter: Option<Painter<'a>>,
}

impl Layer<'_> {
    /// Its own colour, as a dye.
    pub fn plain(&self) -> Dye {
        dye::of_color(self.settings.color, self.settings.clarity)
    }

    /// The factor on its foam, in a surface that has the settings of `frothiest`.
    pub fn frothiness(&self, frothiest: &Self) -> f32 {
        (self.settings.foam / frothiest.settings.foam.max(f64::MIN_POSITIVE)) as f32
    }

    fn dyes(&self) -> impl Iterator<Item = Dye> + Clone {
        self.surface.dyes.iter().copied().chain(std::iter::repeat(Dye::ZERO))
    }
}

pub fn paint(
    mut fluids: Query<(
        &ObjectId,
        &Active<Fluid>,
        &FluidSurface,
        &Whitewater,
        &Wetness,
        &Shown,
        &mut Canvas,
    )>,
    time: Res<ShownTime>,
    #[cfg(feature = "gpu")] gpu: Option<Res<crate::draw::SharedGpu>>,
) {
    let mut all = Vec::new();
    for (&id, settings, surface, whitewater, wetness, shown, mut canvas) in &mut fluids {
        draw_whitewater::paint(whitewater, surface.spacing as f32, time.lag as f32, &mut canvas);
        canvas.liquid.wet(wetness, settings.wetting as f32);
        let points = &shown.points[..];
        all.push((
            Layer {
                id,
                settings,
                surface,
                points,
                #[cfg(feature = "gpu")]
                painter: gpu.as_ref().map(|gpu| Painter {
                    gpu,
                    lag_share: time.lag_share as f32,
                }),
            },
            canvas.into_inner(),
        ));
    }
    all.sort_by_key(|(layer, _)| (layer.surface.leader, layer.id));
    for group in all.chunk_by_mut(|a, b| a.0.surface.leader == b.0.surface.leader) {
        let tank = group[0].0.surface.tank(time.lag_share);
        if let Some(tank) = tank.filter(|_| group.iter().all(|(layer, _)| layer.settings.show_tank)) {
            if group.iter().any(|(layer, _)| layer.settings.glass_tank) {
                paint_panes(tank, group[0].1);
            } else {
                paint_tank(tank, group[0].1);
            }
        }
        // Liquids that meet have one surface, or each would hide the other.
        let mut shared: Vec<&Layer> = Vec::new();
        let mut shared_canvas = None;
        for (layer, canvas) in group.iter_mut().filter(|(layer, _)| !layer.points.is_empty()) {
            if layer.settings.view == FluidView::Particles {
                paint_particles(layer, canvas);
            } else if canvas.has_own_material() {
                paint_surface(&[layer], tank, canvas);
            } else if !canvas.is_hidden() {
                shared.push(layer);
                shared_canvas.get_or_insert(canvas);
            }
        }
        if let Some(canvas) = shared_canvas {
            paint_surface(&shared, tank, canvas);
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

/// Four walls and a floor. Glass is green where it is seen edge on, so the rims and corners are strips of their own.
fn paint_panes(tank: TankPose, canvas: &mut Canvas) {
    let thickness = 6.0 * EDGE_RADIUS * tank.half.length();
    let outer = tank.half + thickness / 2.0;
    let mut add = |centre: DVec3, size: DVec3, paint: Paint| {
        let place = Transform::from_translation((tank.centre + tank.turn * centre).as_vec3());
        canvas.solid(
            &MeshShape::Box(size.as_vec3(), None),
            place.with_rotation(tank.turn.as_quat()),
            paint,
        );
    };
    for side in [DVec3::NEG_Y, DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z] {
        add(
            side * outer,
            2.0 * outer * (1.0 - side.abs()) + thickness * side.abs(),
            PANE_PAINT,
        );
    }
    for (axis, corner) in (0..3).flat_map(|axis| (0..4).map(move |corner| (axis, corner))) {
        let sign = |bit: usize| if corner >> bit & 1 == 0 { -1.0 } else { 1.0 };
        let side = DVec3::AXES[(axis + 1) % 3] * sign(0) + DVec3::AXES[(axis + 2) % 3] * sign(1);
        add(
            side * outer,
            2.0 * outer * DVec3::AXES[axis] + thickness * 1.05,
            RIM_PAINT,
        );
    }
}

pub(super) fn dot_radius(layer: &Layer) -> f32 {
    layer.settings.particle_size as f32 * layer.surface.spacing as f32 / 2.0
}

/// The factor on the colour of a dot of this shade.
pub(super) fn dot_light(settings: &Fluid, shade: f32) -> f32 {
    0.75 + settings.glow as f32 * (0.3 + shade)
}

fn paint_particles(layer: &Layer, canvas: &mut Canvas) {
    #[cfg(feature = "gpu")]
    if layer
        .painter
        .is_some_and(|painter| painter.paint_particles(layer, canvas))
    {
        return;
    }
    let settings = layer.settings;
    let colors = ColorTable::new(|shade| settings.colors.at(shade));
    let radius = dot_radius(layer);
    let plain = layer.plain();
    for (point, dye) in layer.points.iter().zip(layer.dyes()) {
        let mut color = colors.at(point.shade);
        if dye.w > 0.0 {
            color = color.lerp(dye::color(dye), dye::cover(dye, plain));
        }
        let light = color * dot_light(settings, point.shade);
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

fn paint_surface(layers: &[&Layer], tank: Option<TankPose>, canvas: &mut Canvas) {
    let Some(frothiest) = layers.iter().max_by(|a, b| a.settings.foam.total_cmp(&b.settings.foam)) else {
        return;
    };
    let bounds = tank.unwrap_or_else(|| open_bounds(layers[0].points, layers[0].surface.spacing, &canvas.view));
    #[cfg(feature = "gpu")]
    if (frothiest.painter).is_some_and(|painter| painter.paint_surface(layers, frothiest, bounds, canvas)) {
        return;
    }
    let spacing = layers[0].surface.spacing as f32;
    let particles = layers.iter().flat_map(|layer| {
        let frothiness = layer.frothiness(frothiest);
        let foam = layer.surface.foam.iter().map(move |foam| foam * frothiness);
        layer.points.iter().zip(foam)
    });
    let grid = &mut canvas.liquid.grid;
    grid.fill(
        particles.clone().map(|(point, foam)| (point.position, foam)),
        spacing,
        bounds,
    );
    if layers.len() > 1 || !layers[0].surface.dyes.is_empty() {
        grid.tint(layers.iter().flat_map(|layer| {
            let plain = layer.plain();
            let tints = layer
                .dyes()
                .map(move |dye| dye + plain * (1.0 - dye::cover(dye, plain)));
            layer.points.iter().map(|point| point.position).zip(tints)
        }));
    }
    let mut surface = IsoSurface::of(grid);
    for (point, foam) in particles {
        // A drop shrinks as the surface takes it in, and neighbours differ in size.
        let exposure = ((1.15 * ISO_LEVEL - grid.fullness(point.position)) / (0.5 * ISO_LEVEL)).min(1.0);
        let size = 0.55 + 0.45 * (point.index * 7 % 16) as f32 / 15.0;
        if exposure > 0.0 {
            let radius = DROP_RADIUS * spacing * size * exposure.sqrt();
            surface.add_drop(point.position.as_vec3(), radius, foam);
        }
    }
    paint_iso_surface(surface, frothiest.settings, canvas);
}

pub(super) fn paint_iso_surface(surface: IsoSurface, settings: &Fluid, canvas: &mut Canvas) {
    if !canvas.has_own_material() && !canvas.view.is_capturing {
        return canvas.liquid.paint(surface, settings, &canvas.view);
    }
    let primitive = Primitive {
        positions: surface.positions,
        normals: surface.normals,
        indices: surface.indices,
        ..Primitive::default()
    };
    let mut sheet = Sheet::new(primitive, Paint::new(settings.color, Surface::Gloss));
    if canvas.has_own_material() {
        sheet.uvs[0] = box_uvs(&sheet.positions, &sheet.normals);
        return canvas.sheets.add(sheet);
    }
    // Other renderers tint light at the surface, on its way in and again on its way out.
    let passed = |dye: Dye| {
        (-dye.truncate() * EXPORTED_DEPTH / 2.0)
            .exp()
            .max(0.9 * dye::color(dye))
    };
    let plain = dye::of_color(settings.color, settings.clarity);
    let color = |(&position, foam_and_drop): (&Vec3, &Vec2)| {
        let dye = canvas.liquid.grid.dye(position.into()).unwrap_or(plain);
        passed(dye)
            .lerp(Vec3::ONE, (foam_and_drop.x * settings.foam as f32).min(1.0))
            .extend(1.0)
    };
    sheet.colors = sheet.positions.iter().zip(&surface.foam_and_drop).map(color).collect();
    sheet.material = Some(EXPORTED_WATER.clone());
    canvas.captured.liquid = Some(sheet);
}
