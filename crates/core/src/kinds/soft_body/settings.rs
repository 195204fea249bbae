use crate::{
    kinds::deformable::{DAMPING, FRICTION, ITERATIONS, Pin, SUBSTEPS},
    prelude::*,
    shape::{Region, Shape},
};

/// An elastic solid, cut into tetrahedra. Its points are their corners.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct SoftBody {
    /// Its shape at rest.
    #[setting(default = Shape::cuboid(DVec3::splat(0.3)), rebuild)]
    pub shape: Shape,
    /// Where it starts.
    #[setting(default = DVec3::Y, limits = POSITION, rebuild)]
    pub position: DVec3,
    /// Its turn about x, then y, then z.
    #[setting(limits = ANGLE, rebuild)]
    pub rotation_deg: DVec3,
    /// Its velocity at the start.
    #[setting(limits = VELOCITY, rebuild)]
    pub velocity: DVec3,
    /// The size of the cubes that it is cut into.
    #[setting(default = 0.05, limits = SIZE.slider(0.01, 0.3), rebuild)]
    pub cell_size: f64,
    /// Points that start in one of these are held.
    #[setting(limits = ANY.items(0, 1000))]
    pub pins: Vec<Pin>,
    /// Its density.
    #[setting(default = 1000.0, limits = DENSITY)]
    pub density: f64,
    /// Its stiffness. Jelly's is about 10,000 Pa and soft rubber's 1,000,000.
    #[setting(default = 50_000.0, limits = range(100.0, 1e9).slider(1000.0, 1e7).log().unit("Pa"))]
    pub young_modulus: f64,
    /// How much it bulges when squeezed. Near 0.5 it keeps its volume.
    #[setting(default = 0.45, limits = range(0.0, 0.499))]
    pub poisson_ratio: f64,
    /// Coulomb friction.
    #[setting(default = 0.5, limits = FRICTION)]
    pub friction: f64,
    /// The share of its velocity that it loses in 1/60 s, relative to its pins or its own rigid motion.
    #[setting(default = 0.02, limits = DAMPING)]
    pub damping: f64,
    /// Substeps in a tick. With none it picks its own.
    #[setting(limits = SUBSTEPS)]
    pub substeps: Option<u32>,
    /// Sweeps in a substep. More substeps do more for the same time.
    #[setting(default = 1, limits = ITERATIONS)]
    pub iterations: u32,
    /// Its colour.
    #[setting(default = Color::hex(0xff2e88))]
    pub color: Color,
    /// Shows a model's own materials. With none, it does so unless it is given a colour.
    pub own_materials: Option<bool>,
    /// How it takes the light.
    #[setting(flatten, default = Finish::of(Surface::Gloss))]
    pub finish: Finish,
    /// Its own light.
    #[setting(default = 0.25, limits = GLOW)]
    pub glow: f64,
    /// Draws the outside of its tetrahedra.
    pub wireframe: bool,
}

impl SoftBody {
    /// The cells in the grid that it is cut from.
    pub(super) fn cell_count(&self, library: &Library) -> u64 {
        let Region { min, max } = self.shape.bounds(DVec3::ZERO, Default::default(), library);
        ((max - min) / self.cell_size).round().max(DVec3::ONE).element_product() as u64
    }
}
