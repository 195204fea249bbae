use bevy::math::UVec2;

use crate::{
    kinds::deformable::{DAMPING, FRICTION, ITERATIONS, Pin, SUBSTEPS},
    prelude::*,
};

const MEMBRANE: Limits = range(0.1, 1e9).slider(1.0, 1e6).log().unit("N/m").example(2000.0);

const FACTOR: Limits = range(0.001, 1000.0).log();

const COEFFICIENT: Limits = range(0.0, 10.0).slider(0.0, 2.0).example(1.0);

/// A sheet, or with a closed shape a shell that can be inflated. Its points are its vertices; a tear adds more.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Cloth {
    /// Its shape at rest.
    #[setting(rebuild)]
    pub shape: ClothShape,
    /// Points that start in one of these are held.
    #[setting(limits = ANY.items(0, 1000))]
    pub pins: Vec<Pin>,
    /// Its velocity at the start.
    #[setting(limits = VELOCITY, rebuild)]
    pub velocity: DVec3,
    /// Gives the density and the stiffnesses that are not set.
    #[setting(default = Fabric::Cotton)]
    pub material: Fabric,
    /// Its mass for each square metre.
    #[setting(limits = range(0.001, 100.0).slider(0.01, 5.0).log().unit("kg/m²").example(0.2))]
    pub density: Option<f64>,
    /// The tension that would double its length, if it stayed linear.
    #[setting(limits = MEMBRANE)]
    pub stretch_stiffness: Option<f64>,
    /// Its resistance to being pulled askew.
    #[setting(limits = MEMBRANE.slider(0.1, 1e4).example(20.0))]
    pub shear_stiffness: Option<f64>,
    /// The moment for each metre of width that curves it by 1/m.
    #[setting(limits = range(0.0, 100.0).slider(1e-7, 0.1).log().unit("N·m").example(1e-5))]
    pub bend_stiffness: Option<f64>,
    /// Parts that are stiffer or softer.
    #[setting(limits = ANY.items(0, 1000))]
    pub regions: Vec<StiffRegion>,
    /// Its thickness, for collisions.
    #[setting(default = 0.008, limits = range(0.0001, 1.0).slider(0.001, 0.05).log().unit("m"))]
    pub thickness: f64,
    /// Coulomb friction.
    #[setting(default = 0.5, limits = FRICTION)]
    pub friction: f64,
    /// The share of its velocity that it loses in 1/60 s, relative to its pins or its own rigid motion.
    #[setting(default = 0.01, limits = DAMPING)]
    pub damping: f64,
    /// The air's push along the flow. A flat plate's is about 1.2.
    #[setting(default = 1.2, limits = COEFFICIENT)]
    pub drag_coefficient: f64,
    /// The air's push across the flow. With none, the same as the drag.
    #[setting(limits = COEFFICIENT)]
    pub lift_coefficient: Option<f64>,
    /// Whether it hits itself. A closed shell does not.
    #[setting(default = true)]
    pub self_collision: bool,
    /// Tears it where it is stretched by more than this share.
    #[setting(limits = range(0.01, 10.0).slider(0.02, 1.0).log().example(0.3))]
    pub tear_strain: Option<f64>,
    /// How far the gas in a closed shell is above the air's pressure, at the shell's volume at rest.
    #[setting(limits = range(0.0, 100_000.0).slider(0.0, 500.0).unit("Pa"))]
    pub pressure: f64,
    /// The density of that gas. Helium's is 0.17. With none, it is air.
    #[setting(limits = range(0.0, 10.0).slider(0.0, 2.0).unit("kg/m³").example(0.17))]
    pub gas_density: Option<f64>,
    /// Substeps in a tick. With none it picks its own.
    #[setting(limits = SUBSTEPS)]
    pub substeps: Option<u32>,
    /// Sweeps in a substep. More substeps do more for the same time.
    #[setting(default = 1, limits = ITERATIONS)]
    pub iterations: u32,
    /// Its colours, along u.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// How they are laid out.
    #[setting(default = Pattern::Gradient)]
    pub pattern: Pattern,
    /// Shows a model's own materials. With none, it does so unless it is given a colour.
    pub own_materials: Option<bool>,
    /// How it takes the light.
    #[setting(flatten, default = Finish::of(Surface::Matte))]
    pub finish: Finish,
    /// Its own light.
    #[setting(default = 0.1, limits = GLOW)]
    pub glow: f64,
    /// Colours it by strain, from blue at none to amber at this.
    #[setting(limits = range(0.0001, 10.0).slider(0.001, 1.0).log().example(0.03))]
    pub show_strain: Option<f64>,
    /// Draws its edges.
    pub wireframe: bool,
}

/// A cloth's shape at rest.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum ClothShape {
    /// A parallelogram. Point j · nu + i is the i-th along u in the j-th row.
    Rect {
        /// One corner.
        #[setting(default = DVec3::new(-0.5, 1.5, -0.5), limits = POSITION)]
        corner: DVec3,
        /// The edge from that corner along which a picture's rows run.
        #[setting(default = DVec3::X, limits = POSITION)]
        u: DVec3,
        /// The other edge, down the picture.
        #[setting(default = DVec3::Z, limits = POSITION)]
        v: DVec3,
        /// The number of points along u and along v.
        #[setting(default = UVec2::splat(32), limits = range(2.0, 5000.0).slider(2.0, 120.0))]
        resolution: UVec2,
    },
    /// A closed ball.
    Ball {
        /// Its centre.
        #[setting(default = DVec3::Y, limits = POSITION)]
        position: DVec3,
        /// Its radius.
        #[setting(default = 0.2, limits = SIZE)]
        radius: f64,
        /// It has 10 · detail² + 2 points.
        #[setting(default = 6, limits = range(1.0, 79.0).slider(2.0, 20.0))]
        detail: u32,
    },
    /// Any triangle mesh. Corners at one place are welded.
    Mesh {
        /// A glTF, GLB, VRM, FBX, OBJ, PLY or STL file.
        path: FileName,
        /// Scales it until its longest side is this long, and centres it. With none, the file's units are metres.
        #[setting(limits = SIZE.example(1.0))]
        fit: Option<f64>,
        /// Where it is.
        #[setting(default = DVec3::Y, limits = POSITION)]
        position: DVec3,
        /// Its turn about x, then y, then z.
        #[setting(limits = ANGLE)]
        rotation_deg: DVec3,
    },
}

/// Typical figures for a cloth.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Fabric {
    /// 0.15 kg/m²; stretch 4000 N/m, shear 30 N/m, bending 1e-5 N·m.
    Cotton,
    /// 0.05 kg/m²; stretch 2000 N/m, shear 5 N/m, bending 1e-6 N·m.
    Silk,
    /// 0.45 kg/m²; stretch 20,000 N/m, shear 200 N/m, bending 3e-4 N·m.
    Canvas,
    /// 0.3 kg/m²; stretch 300 N/m, shear 100 N/m, bending 3e-6 N·m.
    Rubber,
}

/// How a cloth's colours are laid out.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Pattern {
    /// The colours run into each other.
    Gradient,
    /// Bands along u.
    Stripes {
        /// How many.
        #[setting(default = 7, limits = range(1.0, 256.0).slider(2.0, 30.0))]
        count: u32,
    },
    /// Squares of the first colour and the last.
    Checks {
        /// How many along each side.
        #[setting(default = 8, limits = range(1.0, 256.0).slider(2.0, 30.0))]
        count: u32,
    },
    /// A picture, with its top left at the corner. Where it is transparent there is a hole to see through.
    Image {
        /// A PNG, JPEG or WebP file.
        path: FileName,
    },
}

/// Factors on the stiffness of the points that start in a box.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct StiffRegion {
    /// Its lowest corner.
    #[setting(default = DVec3::splat(-1.0), limits = POSITION)]
    pub min: DVec3,
    /// Its highest corner.
    #[setting(default = DVec3::splat(2.0), limits = POSITION)]
    pub max: DVec3,
    /// On stretch and shear.
    #[setting(default = 1.0, limits = FACTOR)]
    pub stretch: f64,
    /// On bending.
    #[setting(default = 1.0, limits = FACTOR)]
    pub bend: f64,
}

impl Cloth {
    /// Its density, and its stiffnesses to stretch, shear and bending.
    #[doc(hidden)]
    pub fn figures(&self) -> [f64; 4] {
        let [density, stretch, shear, bend] = match self.material {
            Fabric::Cotton => [0.15, 4000.0, 30.0, 1e-5],
            Fabric::Silk => [0.05, 2000.0, 5.0, 1e-6],
            Fabric::Canvas => [0.45, 20_000.0, 200.0, 3e-4],
            Fabric::Rubber => [0.3, 300.0, 100.0, 3e-6],
        };
        let own_stretch = self.stretch_stiffness.unwrap_or(stretch);
        // A softer weave is softer in shear too. A stiffer one still drapes.
        let shear = self.shear_stiffness.unwrap_or(shear * (own_stretch / stretch).min(1.0));
        [
            self.density.unwrap_or(density),
            own_stretch,
            shear,
            self.bend_stiffness.unwrap_or(bend),
        ]
    }

    pub(super) fn point_count(&self, library: &Library) -> u64 {
        match &self.shape {
            ClothShape::Rect { resolution, .. } => resolution.as_u64vec2().element_product(),
            ClothShape::Ball { detail, .. } => u64::from(10 * detail * detail + 2),
            ClothShape::Mesh { path, .. } => library.mesh(path).map_or(0, |mesh| mesh.positions.len() as u64),
        }
    }

    pub(super) fn shape_errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        let shape = match &self.shape {
            ClothShape::Rect { u, v, .. } if u.cross(*v).length() < 1e-6 => {
                Some(("shape", "`u` and `v` must span an area".into()))
            }
            ClothShape::Mesh { path, .. } => library.mesh(path).err().map(|cause| ("shape.path", cause)),
            _ => None,
        };
        let image = if let Pattern::Image { path } = &self.pattern {
            library.bitmap(path).err().map(|cause| ("pattern.path", cause))
        } else {
            None
        };
        shape
            .into_iter()
            .chain(image)
            .map(|(field, message)| Finding::new(path.then(field), message))
            .collect()
    }
}
