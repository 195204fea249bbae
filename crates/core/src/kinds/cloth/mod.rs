//! Sheets, and shells that can be inflated.

mod drape;
#[cfg(feature = "render")]
mod draw;
mod pattern;
mod settings;
mod weave;

use std::sync::Arc;

use bevy::math::Vec2;
use drape::{Draped, Origin};
use kinetarium_solvers::xpbd::{self, ClothMaterial, Deformable, Matter, Tuning};
pub use settings::{Cloth, ClothShape, Fabric, Pattern, StiffRegion};
use weave::{Weave, weave};

use super::deformable::{self, DeformableKind, DeformableState, Pin, surfaces::is_closed};
use crate::{
    library::Bitmap,
    outputs::{ConnectedPoints, Publish},
    prelude::*,
    shape::Region,
};

impl ObjectKind for Cloth {
    const SOLVER: &'static str = deformable::SOLVER;
    const FOLLOWS_PLACEMENT: bool = true;

    fn at_quality(&self, quality: f64) -> Option<Self> {
        let scaled = |cells: u32| (f64::from(cells) * quality).round().max(1.0) as u32;
        let mut settings = self.clone();
        match &mut settings.shape {
            ClothShape::Rect { resolution, .. } => *resolution = resolution.map(|points| scaled(points - 1) + 1),
            ClothShape::Ball { detail, .. } => *detail = scaled(*detail),
            ClothShape::Mesh { .. } => return None,
        }
        Some(settings)
    }

    fn plugin(app: &mut App) {
        deformable::plugin::<Self>(app);
        app.register_output::<ClothSurface>()
            .add_observer(build)
            .add_observer(retune)
            .add_in_order(Publish, Publish, publish_surfaces);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        [
            self.shape_errors(path, context.library),
            deformable::pin_errors(&self.pins, path, context),
        ]
        .concat()
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        let Weave {
            threads,
            triangles,
            origin,
            ..
        } = weave(self, context.library);
        let mut findings = Vec::new();
        if let ClothShape::Mesh { path: file, .. } = &self.shape {
            let warning = context.library.model_warning(file);
            findings.extend(warning.map(|message| Finding::new(path.then("shape"), message)));
        }
        if self.pressure > 0.0 && !is_closed(&triangles) {
            findings.push(Finding::new(
                path.then("pressure"),
                "only a closed shape holds pressure",
            ));
        }
        let places: Vec<DVec3> = threads.iter().map(|thread| origin + thread.rest.as_dvec3()).collect();
        findings.extend(deformable::idle_pin_warnings(&self.pins, &places, path));
        findings
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let Weave { threads, origin, .. } = weave(self, context.library);
        let places = || threads.iter().map(|thread| thread.rest.as_dvec3());
        let low = places().fold(DVec3::MAX, DVec3::min);
        let high = places().fold(DVec3::MIN, DVec3::max);
        points.extend(
            Region {
                min: origin + low,
                max: origin + high,
            }
            .corners(),
        );
        // With room to hang, or to land.
        let drop = if self.pins.is_empty() {
            f64::from(context.has_ground()) * (origin + low).y
        } else {
            (high - low).max_element() * 0.8 - (high - low).y
        };
        let lowest = origin + low.midpoint(high).with_y(low.y - drop.max(0.0));
        points.push(if context.has_ground() {
            lowest.with_y(lowest.y.max(0.0))
        } else {
            lowest
        });
    }

    fn usage(&self, library: &Library) -> Usage {
        Usage {
            cloth_points: self.point_count(library),
            ..Usage::default()
        }
    }

    fn can_fall(&self) -> bool {
        true
    }
}

impl DeformableKind for Cloth {
    fn pins(&self) -> &[Pin] {
        &self.pins
    }

    fn build_body(&self, library: &Library) -> (Deformable, DVec3) {
        let Weave {
            threads,
            triangles,
            origin,
            ..
        } = weave(self, library);
        let positions = threads.iter().map(|thread| thread.rest).collect();
        let cloth = xpbd::Cloth::new(threads, triangles, material(self));
        let mut body = Deformable::new(positions, Matter::Cloth(Box::new(cloth)), tuning(self));
        body.points.velocities.fill(self.velocity.as_vec3a());
        (body, origin)
    }
}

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
        self_collision: settings.self_collision,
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

/// What it takes to draw a cloth, besides its points. It changes when the cloth tears or shows its strain.
#[derive(Component, Clone, Default)]
pub struct ClothSurface {
    pub triangles: Vec<[u32; 3]>,
    /// For each point.
    pub uvs: Vec<Vec2>,
    /// The most at each point. It is empty unless the settings show it.
    pub strains: Vec<f32>,
    /// The usual distance between points, in metres.
    pub spacing: f32,
    /// Its picture or pattern.
    pub texture: Option<Arc<Bitmap>>,
    pub is_closed: bool,
    /// The parts of the model that it is made from, if it is made from one.
    pub draped: Arc<[Draped]>,
    model: Option<Arc<Origin>>,
}

impl State for ClothSurface {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.triangles.as_slice()) + size_of_val(self.uvs.as_slice()) + size_of_val(self.strains.as_slice())
    }
}

fn build(build: On<Build<Cloth>>, mut commands: Commands) {
    let settings = &build.settings;
    let (body, origin) = settings.build_body(&build.library);
    let state = DeformableState::new(body, origin, &settings.pins, build.frame);
    let surface = ClothSurface {
        texture: pattern::texture(settings, &build.library),
        model: weave(settings, &build.library).model.map(Arc::new),
        ..ClothSurface::default()
    };
    commands.entity(build.entity).insert((state, surface, ConnectedPoints));
}

fn retune(retune: On<Retune<Cloth>>, mut cloths: Query<(&mut DeformableState, &mut ClothSurface)>) -> Result {
    let Retune {
        entity,
        old,
        new,
        library,
        ..
    } = retune.event();
    let (mut state, mut surface) = cloths.get_mut(*entity)?;
    if old.pattern != new.pattern || old.colors != new.colors {
        surface.texture = pattern::texture(new, library);
    }
    let origin = state.rest_origin();
    let body = &mut state.body;
    body.tuning = tuning(new);
    if let Matter::Cloth(cloth) = &mut body.matter {
        cloth.material = material(new);
        if old.regions != new.regions {
            weave::stiffen(&mut cloth.threads, new, origin);
            body.rebuild();
        }
    }
    Ok(())
}

fn publish_surfaces(cloths: Query<(&Active<Cloth>, &DeformableState, &mut ClothSurface)>) {
    for (settings, state, mut surface) in cloths {
        let Matter::Cloth(cloth) = &state.body.matter else {
            continue;
        };
        if surface.triangles != cloth.triangles || surface.uvs.len() != cloth.threads.len() {
            surface.triangles.clone_from(&cloth.triangles);
            surface.uvs = cloth.threads.iter().map(|thread| thread.uv).collect();
            surface.spacing = state.body.spacing();
            if let Some(model) = surface.model.clone() {
                surface.draped = model.drape(cloth).into();
                surface.is_closed = is_closed(&cloth.triangles);
            }
        }
        if settings.show_strain.is_some() {
            let mut strains = vec![0f32; cloth.threads.len()];
            for (ends, strain) in cloth.strains(&state.body.points.positions) {
                for point in ends {
                    strains[point] = strains[point].max(strain);
                }
            }
            surface.strains = strains;
        } else if !surface.strains.is_empty() {
            surface.strains = Vec::new();
        }
    }
}
