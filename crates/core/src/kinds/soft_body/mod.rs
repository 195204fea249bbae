//! Elastic solids.

#[cfg(feature = "render")]
mod draw;
mod lattice;
mod settings;

use std::sync::Arc;

use kinetarium_solvers::xpbd::{Deformable, Matter};
pub use lattice::Skin;
pub use settings::SoftBody;

use super::deformable::{self, DeformableKind, DeformableState, Pin};
use crate::{prelude::*, shape::rotation};

impl ObjectKind for SoftBody {
    const SOLVER: &'static str = deformable::SOLVER;
    const FOLLOWS_PLACEMENT: bool = true;

    fn plugin(app: &mut App) {
        deformable::plugin::<Self>(app);
        app.register_output::<SoftSurface>()
            .add_observer(build)
            .add_observer(retune);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        [
            self.shape.errors(&path.then("shape"), context.library),
            deformable::pin_errors(&self.pins, path, context),
        ]
        .concat()
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        let mut findings = self.shape.warnings(&path.then("shape"), context.library);
        if self.pins.is_empty() {
            return findings;
        }
        let (body, origin) = self.build_body(context.library);
        let places: Vec<DVec3> = body
            .points
            .positions
            .iter()
            .map(|node| origin + node.as_dvec3())
            .collect();
        findings.extend(deformable::idle_pin_warnings(&self.pins, &places, path));
        findings
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let bounds = self
            .shape
            .bounds(self.position, rotation(self.rotation_deg), context.library);
        points.extend(bounds.corners());
        if context.has_ground() && self.pins.is_empty() {
            points.extend(bounds.corners().map(|corner| corner.with_y(0.0)));
        }
    }

    fn usage(&self, library: &Library) -> Usage {
        Usage {
            cells: self.cell_count(library),
            ..self.shape.usage(library)
        }
    }

    fn can_fall(&self) -> bool {
        true
    }
}

impl DeformableKind for SoftBody {
    fn pins(&self) -> &[Pin] {
        &self.pins
    }

    fn build_body(&self, library: &Library) -> (Deformable, DVec3) {
        (lattice::build(self, library).0, self.position)
    }
}

/// What it takes to draw a soft body, besides its points. It never changes.
#[derive(Component, Clone)]
pub struct SoftSurface {
    pub skins: Arc<[Skin]>,
    /// The outer faces of its tetrahedra.
    pub hull: Arc<[[u32; 3]]>,
    /// The usual distance between points, in metres.
    pub spacing: f32,
    /// About how far light goes to cross it, in metres.
    pub thickness: f32,
}

impl State for SoftSurface {}

fn build(build: On<Build<SoftBody>>, mut commands: Commands) {
    let settings = &build.settings;
    let (body, skins) = lattice::build(settings, &build.library);
    let surface = SoftSurface {
        thickness: skins.iter().map(|skin| skin.surface.thickness()).fold(0.0, f32::max),
        skins: skins.into(),
        hull: body.hull().unwrap_or_default().into(),
        spacing: body.spacing(),
    };
    let state = DeformableState::new(body, settings.position, &settings.pins, build.frame);
    commands.entity(build.entity).insert((state, surface));
}

fn retune(retune: On<Retune<SoftBody>>, mut bodies: Query<&mut DeformableState>) -> Result {
    let body = &mut bodies.get_mut(retune.entity)?.into_inner().body;
    body.tuning = lattice::tuning(&retune.new);
    if let Matter::Solid(solid) = &mut body.matter {
        solid.material = lattice::material(&retune.new);
    }
    Ok(())
}
