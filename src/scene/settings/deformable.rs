use bevy::math::{DVec3, UVec2};

use super::{ANGLE, BONE, DENSITY, GLOW, OBJECT, POSITION, Palette, Region, SHARE, SIZE, Shape, Surface, VELOCITY};
use crate::scene::{
    Color, Finding, Path,
    declare::{FileName, choice, settings},
    library::Library,
    schema::{ANY, Limits, range},
};

const DAMPING: Limits = SHARE.slider(0.0, 0.2);
const FRICTION: Limits = range(0.0, 10.0).slider(0.0, 1.5);
const SUBSTEPS: Limits = range(1.0, 512.0).slider(1.0, 128.0).log().example(20.0);
const ITERATIONS: Limits = range(1.0, 50.0).slider(1.0, 10.0);
const MEMBRANE: Limits = range(0.1, 1e9).slider(1.0, 1e6).log().unit("N/m").example(2000.0);
const FACTOR: Limits = range(0.001, 1000.0).log();
const COEFFICIENT: Limits = range(0.0, 10.0).slider(0.0, 2.0).example(1.0);

settings! {
    /// A sheet, or with a closed shape a shell that can be inflated. Its points are its vertices; a tear adds more.
    pub struct Cloth {
        /// Its shape at rest.
        shape: ClothShape = ClothShape::default();
        /// Points that start in one of these are held.
        pins: Vec<Pin> = Vec::new(), ANY.items(0, 1000);
        /// Its velocity at the start.
        velocity: DVec3 = DVec3::ZERO, VELOCITY;
        /// Gives the density and the stiffnesses that are not set.
        material: Fabric = Fabric::Cotton;
        /// Its mass for each square metre.
        density: Option<f64> = None, range(0.001, 100.0).slider(0.01, 5.0).log().unit("kg/m²").example(0.2);
        /// The tension that would double its length, if it stayed linear.
        stretch_stiffness: Option<f64> = None, MEMBRANE;
        /// Its resistance to being pulled askew.
        shear_stiffness: Option<f64> = None, MEMBRANE.slider(0.1, 1e4).example(20.0);
        /// The moment for each metre of width that curves it by 1/m.
        bend_stiffness: Option<f64> = None, range(0.0, 100.0).slider(1e-7, 0.1).log().unit("N·m").example(1e-5);
        /// Parts that are stiffer or softer.
        regions: Vec<StiffRegion> = Vec::new(), ANY.items(0, 1000);
        /// Its thickness, for collisions.
        thickness: f64 = 0.008, range(0.0001, 1.0).slider(0.001, 0.05).log().unit("m");
        /// Coulomb friction.
        friction: f64 = 0.5, FRICTION;
        /// The share of its velocity that it loses in 1/60 s, relative to its pins or its own rigid motion.
        damping: f64 = 0.01, DAMPING;
        /// The air's push along the flow. A flat plate's is about 1.2.
        drag_coefficient: f64 = 1.2, COEFFICIENT;
        /// The air's push across the flow. With none, the same as the drag.
        lift_coefficient: Option<f64> = None, COEFFICIENT;
        /// Whether it hits itself. A closed shell does not.
        self_collision: bool = true;
        /// Tears it where it is stretched by more than this share.
        tear_strain: Option<f64> = None, range(0.01, 10.0).slider(0.02, 1.0).log().example(0.3);
        /// How far the gas in a closed shell is above the air's pressure, at the shell's volume at rest.
        pressure: f64 = 0.0, range(0.0, 100_000.0).slider(0.0, 500.0).unit("Pa");
        /// The density of that gas. Helium's is 0.17. With none, it is air.
        gas_density: Option<f64> = None, range(0.0, 10.0).slider(0.0, 2.0).unit("kg/m³").example(0.17);
        /// Substeps in a tick. With none it picks its own.
        substeps: Option<u32> = None, SUBSTEPS;
        /// Sweeps in a substep. More substeps do more for the same time.
        iterations: u32 = 1, ITERATIONS;
        /// Its colours, along u.
        colors: Palette = Palette::ColdToWarm;
        /// How they are laid out.
        pattern: Pattern = Pattern::Gradient;
        /// How it takes the light.
        surface: Surface = Surface::Matte;
        /// Its own light.
        glow: f64 = 0.1, GLOW;
        /// Colours it by strain, from blue at none to amber at this.
        show_strain: Option<f64> = None, range(0.0001, 10.0).slider(0.001, 1.0).log().example(0.03);
        /// Draws its edges.
        wireframe: bool = false;
    }
}

choice! {
    pub enum ClothShape {
        /// A parallelogram. Point j · nu + i is the i-th along u in the j-th row.
        Rect {
            /// One corner.
            corner: DVec3 = DVec3::new(-0.5, 1.5, -0.5), POSITION;
            /// The edge from that corner along which a picture's rows run.
            u: DVec3 = DVec3::X, POSITION;
            /// The other edge, down the picture.
            v: DVec3 = DVec3::Z, POSITION;
            /// The number of points along u and along v.
            resolution: UVec2 = UVec2::splat(32), range(2.0, 5000.0).slider(2.0, 120.0);
        },
        /// A closed ball.
        Ball {
            /// Its centre.
            position: DVec3 = DVec3::Y, POSITION;
            /// Its radius.
            radius: f64 = 0.2, SIZE;
            /// It has 10 · detail² + 2 points.
            detail: u32 = 6, range(1.0, 79.0).slider(2.0, 20.0);
        },
        /// Any triangle mesh. Corners at one place are welded.
        Mesh {
            /// An OBJ, STL, glTF or GLB file.
            path: FileName = FileName::default();
            /// Scales it until its longest side is this long, and centres it. With none, the file's units are metres.
            fit: Option<f64> = None, SIZE.example(1.0);
            /// Where it is.
            position: DVec3 = DVec3::Y, POSITION;
            /// Its turn about x, then y, then z.
            rotation_deg: DVec3 = DVec3::ZERO, ANGLE;
        },
    }
}

choice! {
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
}

choice! {
    pub enum Pattern {
        /// The colours run into each other.
        Gradient,
        /// Bands along u.
        Stripes {
            /// How many.
            count: u32 = 7, range(1.0, 256.0).slider(2.0, 30.0);
        },
        /// Squares of the first colour and the last.
        Checks {
            /// How many along each side.
            count: u32 = 8, range(1.0, 256.0).slider(2.0, 30.0);
        },
        /// A picture, with its top left at the corner. Where it is transparent there is a hole to see through.
        Image {
            /// A PNG or JPEG file.
            path: FileName = FileName::default();
        },
    }
}

settings! {
    /// A box in which points are held.
    pub struct Pin {
        /// Its lowest corner.
        min: DVec3 = DVec3::new(-1.0, 1.49, -0.51), POSITION;
        /// Its highest corner.
        max: DVec3 = DVec3::new(1.0, 1.51, -0.49), POSITION;
        /// The `Body` or `Character` that holds them. A free body is pulled. With none, the world.
        attach_to: Option<String> = None, OBJECT;
        /// That character's bone.
        bone: Option<String> = None, BONE;
    }
}

settings! {
    /// Factors on the stiffness of the points that start in a box.
    pub struct StiffRegion {
        /// Its lowest corner.
        min: DVec3 = DVec3::splat(-1.0), POSITION;
        /// Its highest corner.
        max: DVec3 = DVec3::splat(2.0), POSITION;
        /// On stretch and shear.
        stretch: f64 = 1.0, FACTOR;
        /// On bending.
        bend: f64 = 1.0, FACTOR;
    }
}

settings! {
    /// An elastic solid, cut into tetrahedra. Its points are their corners.
    pub struct SoftBody {
        /// Its shape at rest.
        shape: Shape = Shape::Box { size: DVec3::splat(0.3) };
        /// Where it starts.
        position: DVec3 = DVec3::Y, POSITION;
        /// Its turn about x, then y, then z.
        rotation_deg: DVec3 = DVec3::ZERO, ANGLE;
        /// Its velocity at the start.
        velocity: DVec3 = DVec3::ZERO, VELOCITY;
        /// The size of the cubes that it is cut into.
        cell_size: f64 = 0.05, SIZE.slider(0.01, 0.3);
        /// Points that start in one of these are held.
        pins: Vec<Pin> = Vec::new(), ANY.items(0, 1000);
        /// Its density.
        density: f64 = 1000.0, DENSITY;
        /// Its stiffness. Jelly's is about 10,000 Pa and soft rubber's 1,000,000.
        young_modulus: f64 = 50_000.0, range(100.0, 1e9).slider(1000.0, 1e7).log().unit("Pa");
        /// How much it bulges when squeezed. Near 0.5 it keeps its volume.
        poisson_ratio: f64 = 0.45, range(0.0, 0.499);
        /// Coulomb friction.
        friction: f64 = 0.5, FRICTION;
        /// The share of its velocity that it loses in 1/60 s, relative to its pins or its own rigid motion.
        damping: f64 = 0.02, DAMPING;
        /// Substeps in a tick. With none it picks its own.
        substeps: Option<u32> = None, SUBSTEPS;
        /// Sweeps in a substep. More substeps do more for the same time.
        iterations: u32 = 1, ITERATIONS;
        /// Its colour, unless it is a glTF model with a texture.
        color: Color = Color::hex(0xff2e88);
        /// How it takes the light.
        surface: Surface = Surface::Gloss;
        /// Its own light.
        glow: f64 = 0.25, GLOW;
        /// Draws the outside of its tetrahedra.
        wireframe: bool = false;
    }
}

impl Cloth {
    /// Its density, and its stiffnesses to stretch, shear and bending.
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

    pub fn point_count(&self, library: &Library) -> u64 {
        match &self.shape {
            ClothShape::Rect { resolution, .. } => resolution.as_u64vec2().element_product(),
            ClothShape::Ball { detail, .. } => u64::from(10 * detail * detail + 2),
            ClothShape::Mesh { path, .. } => library.mesh(path).map_or(0, |mesh| mesh.positions.len() as u64),
        }
    }

    pub(in crate::scene) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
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

impl SoftBody {
    /// The cells in the grid that it is cut from.
    pub fn cell_count(&self, library: &Library) -> u64 {
        let Region { min, max } = self.shape.bounds(DVec3::ZERO, Default::default(), library);
        ((max - min) / self.cell_size).round().max(DVec3::ONE).element_product() as u64
    }
}
