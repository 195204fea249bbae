use bevy::math::{DVec3, UVec3};

use super::{ANGLE, GLOW, POSITION, Palette, SEED, SHARE, SIZE, Shape, Surface, Trail, VELOCITY};
use crate::scene::{
    Color,
    declare::{choice, settings},
    schema::{Limits, range},
};

pub(super) const DENSITY: Limits = range(0.1, 30_000.0)
    .slider(10.0, 20_000.0)
    .log()
    .unit("kg/m³")
    .example(1000.0);
const FRICTION: Limits = range(0.0, 10.0).slider(0.0, 1.5).example(0.5);
const RATE: Limits = range(0.0, 1000.0).slider(0.0, 5.0).unit("1/s");
const LAYER: Limits = range(0.0, 31.0);
const COUNT: Limits = range(1.0, 100_000.0).slider(1.0, 40.0);

choice! {
    pub enum Material {
        /// 1000 kg/m³, friction 0.5, restitution 0.3.
        Plastic,
        /// 1900 kg/m³, friction 0.6, restitution 0.3.
        Brick,
        /// 600 kg/m³, friction 0.45, restitution 0.4.
        Wood,
        /// 7850 kg/m³, friction 0.4, restitution 0.6.
        Steel,
        /// 1100 kg/m³, friction 1, restitution 0.8.
        Rubber,
        /// 2500 kg/m³, friction 0.3, restitution 0.7.
        Glass,
        /// 917 kg/m³, friction 0.03, restitution 0.15.
        Ice,
    }
}

impl Material {
    /// Typical density, friction and restitution.
    pub fn figures(&self) -> (f64, f64, f64) {
        match self {
            Self::Plastic => (1000.0, 0.5, 0.3),
            Self::Brick => (1900.0, 0.6, 0.3),
            Self::Wood => (600.0, 0.45, 0.4),
            Self::Steel => (7850.0, 0.4, 0.6),
            Self::Rubber => (1100.0, 1.0, 0.8),
            Self::Glass => (2500.0, 0.3, 0.7),
            Self::Ice => (917.0, 0.03, 0.15),
        }
    }
}

/// What a rigid body is made of, with its material's figures filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Matter {
    pub density: f64,
    pub mass: Option<f64>,
    pub friction: f64,
    pub restitution: f64,
    pub linear_damping: f64,
    pub angular_damping: f64,
    pub drag_coefficient: f64,
    /// A bit for its own layer, and one for each layer that it hits.
    pub layers: (u32, u32),
    pub sleeps: bool,
    pub continuous: bool,
}

/// Declares an object that is made of rigid bodies: its own fields, then those that all such objects have.
macro_rules! rigid_settings {
    ($(#[doc = $doc:literal])* pub struct $name:ident { $($own:tt)* }) => {
        settings! {
            $(#[doc = $doc])*
            pub struct $name {
                $($own)*
                /// Gives the density, friction and restitution that are not set.
                material: Material = Material::Plastic;
                /// Its density.
                density: Option<f64> = None, DENSITY;
                /// The mass of each body, in place of a density.
                mass: Option<f64> = None, range(1e-6, 1e9).slider(0.001, 1000.0).log().unit("kg").example(1.0);
                /// Coulomb friction. Two surfaces meet with the mean of theirs.
                friction: Option<f64> = None, FRICTION;
                /// The share of its closing speed with which it rebounds. Two surfaces meet with the mean of theirs.
                restitution: Option<f64> = None, SHARE.example(0.5);
                /// Quadratic drag in the air and the wind. A smooth ball's is 0.47.
                drag_coefficient: f64 = 0.0, range(0.0, 10.0).slider(0.0, 2.0);
                /// The rate at which its velocity dies away.
                linear_damping: f64 = 0.0, RATE;
                /// The rate at which its spin dies away. A ball needs some to stop rolling.
                angular_damping: f64 = 0.0, RATE;
                /// Its collision layer.
                layer: u32 = 0, LAYER;
                /// The layers that it passes through.
                ignore_layers: Vec<u32> = Vec::new(), LAYER.items(0, 32);
                /// Stops solving it while it rests.
                sleeps: bool = true;
                /// Sweeps it when it is fast, so that it cannot tunnel.
                continuous: bool = true;
                /// How it takes the light.
                surface: Surface = Surface::Gloss;
                /// Its own light.
                glow: f64 = 0.0, GLOW;
                /// The trail of each body's centre.
                trail: Option<Trail> = None;
            }
        }

        impl $name {
            pub fn matter(&self) -> Matter {
                let (density, friction, restitution) = self.material.figures();
                Matter {
                    density: self.density.unwrap_or(density),
                    mass: self.mass,
                    friction: self.friction.unwrap_or(friction),
                    restitution: self.restitution.unwrap_or(restitution),
                    linear_damping: self.linear_damping,
                    angular_damping: self.angular_damping,
                    drag_coefficient: self.drag_coefficient,
                    layers: (1 << self.layer, self.ignore_layers.iter().fold(!0, |hit, layer| hit & !(1 << layer))),
                    sleeps: self.sleeps,
                    continuous: self.continuous,
                }
            }
        }
    };
}

settings! {
    /// The endless plane y = 0, on layer 0. A scene without one has no floor.
    pub struct Ground {
        /// Gives the friction and restitution that are not set.
        material: Material = Material::Plastic;
        /// Coulomb friction.
        friction: Option<f64> = None, FRICTION;
        /// The share of their closing speed with which things rebound.
        restitution: Option<f64> = None, SHARE.example(0.5);
    }
}

impl Ground {
    pub fn matter(&self) -> Matter {
        let Self {
            material,
            friction,
            restitution,
        } = self.clone();
        Body {
            material,
            friction,
            restitution,
            ..Body::default()
        }
        .matter()
    }
}

rigid_settings! {
    /// One rigid body. Its point is its centre.
    pub struct Body {
        /// Its shape.
        shape: Shape = Shape::default();
        /// What moves it. One that is not free carries what stands on it.
        motion: Motion = Motion::Free;
        /// Where it starts. Changing this moves it.
        position: DVec3 = DVec3::Y, POSITION;
        /// Its turn about x, then y, then z.
        rotation_deg: DVec3 = DVec3::ZERO, ANGLE;
        /// A free body's velocity at the start.
        velocity: DVec3 = DVec3::ZERO, VELOCITY;
        /// Its spin about each axis: at the start if it is free, and otherwise for good.
        spin_deg: DVec3 = DVec3::ZERO, range(-1e6, 1e6).slider(-720.0, 720.0).unit("°/s");
        /// Draws the path that it should take until it first touches something.
        theory: Theory = Theory::Off;
        /// Draws it. A hidden body still collides.
        visible: bool = true;
        /// Its colour.
        color: Color = Color::hex(0xff7a3d);
    }
}

choice! {
    pub enum Motion {
        /// Forces and contacts move it.
        Free,
        /// Only its position, rotation and spin move it.
        Fixed,
        /// Like `Fixed`, with amplitude · sin(2π · frequency · t) added.
        Oscillate {
            /// How far it goes each way.
            amplitude: DVec3 = DVec3::new(0.2, 0.0, 0.0), POSITION.slider(-1.0, 1.0);
            /// Round trips a second.
            frequency: f64 = 0.5, range(0.0, 200.0).slider(0.0, 5.0).unit("Hz");
        },
    }
}

choice! {
    pub enum Theory {
        /// No path.
        Off,
        /// The parabola of flight without air.
        Vacuum,
        /// Flight under gravity and its drag, in still air.
        WithDrag,
    }
}

rigid_settings! {
    /// Many bodies of one shape. Its points are their centres.
    pub struct Stack {
        /// The shape of each.
        shape: Shape = Shape::Box { size: DVec3::splat(0.2) };
        /// How they stand.
        layout: StackLayout = StackLayout::default();
        /// The middle of its base. For dominoes, the foot of the first.
        position: DVec3 = DVec3::ZERO, POSITION;
        /// Its turn about that point: about x, then y, then z.
        rotation_deg: DVec3 = DVec3::ZERO, ANGLE;
        /// The space between neighbours in a layer.
        gap: f64 = 0.0, range(0.0, 100.0).slider(0.0, 0.2).unit("m");
        /// The colours, from the bottom up or along the run.
        colors: Palette = Palette::ColdToWarm;
    }
}

choice! {
    pub enum StackLayout {
        /// A block.
        Grid {
            /// How many along each axis.
            counts: UVec3 = UVec3::splat(4), COUNT;
        },
        /// A wall along x, each course set a third of a body along from the one below, so that its ends stand.
        Wall {
            /// How many in a course.
            columns: u32 = 8, COUNT;
            /// How many courses.
            rows: u32 = 6, COUNT;
        },
        /// Square layers, each one body narrower.
        Pyramid {
            /// How many layers.
            levels: u32 = 6, COUNT;
        },
        /// A run that starts along +x. Give them a shape that is thin in x.
        Dominoes {
            /// How many.
            count: u32 = 30, COUNT.slider(1.0, 300.0);
            /// The distance from each to the next, in their own heights.
            pitch: f64 = 0.55, range(0.05, 10.0).slider(0.1, 1.0);
            /// How much the run turns left at each.
            turn_deg: f64 = 0.0, range(-90.0, 90.0).slider(-15.0, 15.0).unit("°");
            /// Tips the first one over.
            push: bool = true;
        },
    }
}

impl StackLayout {
    pub fn count(&self) -> u64 {
        match *self {
            Self::Grid { counts } => counts.as_u64vec3().element_product(),
            Self::Wall { columns, rows } => u64::from(columns) * u64::from(rows),
            Self::Pyramid { levels } => (1..=u64::from(levels)).map(|side| side * side).sum(),
            Self::Dominoes { count, .. } => count.into(),
        }
    }
}

rigid_settings! {
    /// Fires balls, first at time 0. Its points are the live shots.
    pub struct Launcher {
        /// Where shots start.
        position: DVec3 = DVec3::new(-2.0, 0.5, 0.0), POSITION;
        /// Their velocity.
        velocity: DVec3 = DVec3::new(4.0, 4.0, 0.0), VELOCITY;
        /// Aims by speed and angle, in place of `velocity`.
        aim: Option<Aim> = None;
        /// The radius of a shot.
        radius: f64 = 0.05, SIZE.slider(0.005, 0.5);
        /// The time between firings.
        interval: f64 = 0.5, range(0.001, 1e6).slider(0.02, 10.0).log().unit("s");
        /// How many times it fires. With none it never stops.
        shots: Option<u32> = None, range(0.0, 1e9).slider(0.0, 100.0).example(10.0);
        /// How long a shot lasts.
        lifetime: f64 = 5.0, range(0.01, 1e6).slider(0.2, 60.0).log().unit("s");
        /// The furthest that a shot strays from the aim, at random.
        spread_deg: f64 = 0.0, range(0.0, 180.0).slider(0.0, 45.0).unit("°");
        /// Picks the random spread.
        seed: u32 = 0, SEED;
        /// The balls in one firing, side by side.
        salvo: u32 = 1, range(1.0, 1000.0).slider(1.0, 20.0);
        /// The range of elevations that a salvo covers, centred on the aim.
        fan_deg: f64 = 0.0, range(0.0, 360.0).slider(0.0, 90.0).unit("°");
        /// Draws the path that each shot should take until it first touches something.
        theory: Theory = Theory::Off;
        /// The colours, across a salvo or from shot to shot.
        colors: Palette = Palette::ColdToWarm;
    }
}

settings! {
    /// A velocity as a speed and two angles.
    pub struct Aim {
        /// The speed.
        speed: f64 = 6.0, range(0.0, 2000.0).slider(0.0, 50.0).unit("m/s");
        /// The angle above the horizontal.
        elevation_deg: f64 = 45.0, range(-90.0, 90.0).unit("°");
        /// The direction, from +z toward +x.
        azimuth_deg: f64 = 90.0, ANGLE;
    }
}

impl Launcher {
    pub fn most_shots(&self) -> u64 {
        let firings = (self.lifetime / self.interval) as u64 + 1;
        firings.min(self.shots.map_or(u64::MAX, u64::from)) * u64::from(self.salvo)
    }

    pub fn aimed_velocity(&self) -> DVec3 {
        self.aim.as_ref().map_or(self.velocity, |aim| {
            let ((up, level), (x, z)) = (
                aim.elevation_deg.to_radians().sin_cos(),
                aim.azimuth_deg.to_radians().sin_cos(),
            );
            DVec3::new(x * level, up, z * level) * aim.speed
        })
    }
}
