//! What stays the same throughout a substep, in the solver's units.

use glam::Vec3;

use super::{Fluid, MIN_GRAVITY};
use crate::field::Surroundings;

/// The least viscosity, in spacing · √(g · spacing). At a spacing of 2 cm it is 44 times water's.
const VISCOSITY_FLOOR: f32 = 0.005;
/// The factor of the Laplacian of the Laplacian of the velocity, in √(g / spacing). It stills the jitter of single
/// particles and spares the waves.
const HYPERVISCOSITY: f32 = 0.07;
/// The most of it that is stable, for each substep.
const MAX_HYPERVISCOSITY: f32 = 0.05;
/// The most viscosity that is stepped explicitly, in spacings squared a substep.
const MAX_EXPLICIT_VISCOSITY: f32 = 0.15;
/// The most suction, as the depth in spacings of liquid that it could hold up.
const SUCTION_DEPTH: f32 = 2.0;
/// No drop is finer than a particle, so one clings to a wall as if its surface tension were at least this, in
/// density · g · spacing².
const FILM_TENSION: f32 = 0.7;

/// One liquid's properties. Masses are in particles of the lightest liquid.
#[derive(Clone, Copy, Default)]
pub struct Material {
    pub inverse_mass: f32,
    /// In kg/m³.
    pub density: f32,
    /// The dynamic viscosity without the floor, since water's true boundary layer is far thinner than a particle.
    pub viscosity: f32,
    pub tension: f32,
    /// The tension by which a thin film clings, beyond `tension`.
    pub film_tension: f32,
    /// The cosine of the contact angle.
    pub contact_cosine: f32,
}

/// In spacings and substeps unless stated.
pub struct StepConstants<'a> {
    pub seconds: f32,
    /// In metres.
    pub spacing: f32,
    pub gravity: Vec3,
    /// The magnitude of gravity, kept above `MIN_GRAVITY`, for use as a scale.
    pub gravity_scale: f32,
    /// The floor alone where the liquids' own viscosities are stepped implicitly.
    pub explicit_viscosity: f32,
    pub is_viscosity_implicit: bool,
    pub hyperviscosity: f32,
    pub suction: f32,
    /// One for each of `fluids`.
    pub materials: &'a [Material],
    pub fluids: &'a [Fluid],
    pub world: &'a Surroundings<'a>,
}

/// The density of the lightest of some liquids, in kg/m³.
pub fn least_density(fluids: &[Fluid]) -> f32 {
    fluids.iter().map(|fluid| fluid.liquid.density).fold(f32::MAX, f32::min)
}

impl<'a> StepConstants<'a> {
    pub fn new(fluids: &'a [Fluid], seconds: f32, world: &'a Surroundings, materials: &'a mut Vec<Material>) -> Self {
        let spacing = fluids[0].spacing;
        let gravity = world.fields.gravity * seconds * seconds / spacing;
        let gravity_scale = world.fields.gravity.length().max(MIN_GRAVITY) * seconds * seconds / spacing;
        let density = least_density(fluids);
        materials.clear();
        materials.extend(fluids.iter().map(|fluid| {
            let liquid = fluid.liquid;
            let tension = liquid.surface_tension / (density * spacing.powi(3)) * seconds * seconds;
            Material {
                inverse_mass: density / liquid.density,
                density: liquid.density,
                viscosity: liquid.viscosity / density * seconds / (spacing * spacing),
                tension,
                film_tension: (FILM_TENSION * gravity.length() * liquid.density / density - tension).max(0.0),
                contact_cosine: liquid.contact_angle.cos(),
            }
        }));
        let floor = VISCOSITY_FLOOR * gravity_scale.sqrt();
        let thickest = materials.iter().map(|own| own.viscosity).fold(floor, f32::max);
        // The explicit step has one viscosity for all. Under a few times the floor, the differences do not show.
        let explicit_limit = match materials.len() {
            1 => MAX_EXPLICIT_VISCOSITY,
            _ => MAX_EXPLICIT_VISCOSITY.min(4.0 * floor),
        };
        let is_viscosity_implicit = thickest > explicit_limit;
        Self {
            seconds,
            spacing,
            gravity,
            gravity_scale,
            explicit_viscosity: if is_viscosity_implicit { floor } else { thickest },
            is_viscosity_implicit,
            hyperviscosity: (HYPERVISCOSITY * gravity_scale.sqrt()).min(MAX_HYPERVISCOSITY),
            suction: SUCTION_DEPTH * gravity_scale,
            materials,
            fluids,
            world,
        }
    }
}
