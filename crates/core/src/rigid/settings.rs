//! The settings that all rigid bodies share.

use crate::{
    prelude::*,
    shape::{MeshCollider, Shape},
};

use super::Geometry;

pub(crate) const FRICTION: Limits = range(0.0, 10.0).slider(0.0, 1.5).example(0.5);

const RATE: Limits = range(0.0, 1000.0).slider(0.0, 5.0).unit("1/s");

const LAYER: Limits = range(0.0, 31.0);

/// How rigid bodies are solved.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Physics {
    /// Steps in a tick. With none: 16 at 60 Hz for a few bodies, fewer for many, more for small ones.
    #[setting(limits = range(1.0, 256.0).slider(1.0, 64.0).log().example(8.0))]
    pub substeps: Option<u32>,
    /// Passes of the solver in each step. Tall stacks and heavy loads need more.
    #[setting(default = 4, limits = range(1.0, 50.0))]
    pub iterations: u32,
    /// The gap at which a contact begins to be watched. With none, a tenth of the thinnest body, up to 2 cm.
    #[setting(limits = range(0.0, 1.0).slider(0.0, 0.05).unit("m").example(0.002))]
    pub contact_margin: Option<f64>,
    /// Saves work on bodies far from a point.
    pub detail: Option<Detail>,
}

/// Level of detail. It depends on a point in the scene and not on the camera, so every view shows the same motion.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Detail {
    /// The point that matters.
    #[setting(limits = POSITION)]
    pub focus: DVec3,
    /// Past this distance, any shape but a sphere collides as its bounding box.
    #[setting(default = 10.0, limits = range(0.0, 1e6).slider(0.0, 50.0).unit("m"))]
    pub simple_beyond: f64,
    /// Past this distance a body freezes, until the focus comes near again.
    #[setting(default = 30.0, limits = range(0.0, 1e6).slider(0.0, 100.0).unit("m"))]
    pub frozen_beyond: f64,
}

/// Typical figures for a rigid body.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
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

impl Material {
    /// Typical density, friction and restitution.
    #[doc(hidden)]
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

/// What a rigid body is made of, and how it is solved. In scene files these fields stand in the object itself.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct BodyPhysics {
    /// Gives the density, friction and restitution that are not set.
    #[setting(default = Material::Plastic)]
    pub material: Material,
    /// Its density.
    #[setting(limits = DENSITY)]
    pub density: Option<f64>,
    /// The mass of each body, in place of a density.
    #[setting(limits = range(1e-6, 1e9).slider(0.001, 1000.0).log().unit("kg").example(1.0))]
    pub mass: Option<f64>,
    /// Coulomb friction. Two surfaces meet with the mean of theirs.
    #[setting(limits = FRICTION)]
    pub friction: Option<f64>,
    /// The share of its closing speed with which it rebounds. Two surfaces meet with the mean of theirs.
    #[setting(limits = SHARE.example(0.5))]
    pub restitution: Option<f64>,
    /// Quadratic drag in the air and the wind. A smooth ball's is 0.47.
    #[setting(limits = range(0.0, 10.0).slider(0.0, 2.0))]
    pub drag_coefficient: f64,
    /// The rate at which its velocity dies away.
    #[setting(limits = RATE)]
    pub linear_damping: f64,
    /// The rate at which its spin dies away. A ball needs some to stop rolling.
    #[setting(limits = RATE)]
    pub angular_damping: f64,
    /// Its collision layer.
    #[setting(limits = LAYER)]
    pub layer: u32,
    /// The layers that it passes through.
    #[setting(limits = LAYER.items(0, 32))]
    pub ignore_layers: Vec<u32>,
    /// Stops solving it while it rests.
    #[setting(default = true)]
    pub sleeps: bool,
    /// Sweeps it when it is fast, so that it cannot tunnel.
    #[setting(default = true)]
    pub continuous: bool,
}

/// How a rigid body is drawn. In scene files these fields stand in the object itself.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct BodyLook {
    /// How it takes the light.
    #[setting(flatten, default = Finish::of(Surface::Gloss))]
    pub finish: Finish,
    /// Its own light.
    #[setting(limits = GLOW)]
    pub glow: f64,
    /// The trail of each body's centre.
    pub trail: Option<Trail>,
}

/// What a rigid body is made of, with its material's figures filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct BodyMaterial {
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

impl BodyPhysics {
    pub(crate) fn resolved(&self) -> BodyMaterial {
        let (density, friction, restitution) = self.material.figures();
        BodyMaterial {
            density: self.density.unwrap_or(density),
            mass: self.mass,
            friction: self.friction.unwrap_or(friction),
            restitution: self.restitution.unwrap_or(restitution),
            linear_damping: self.linear_damping,
            angular_damping: self.angular_damping,
            drag_coefficient: self.drag_coefficient,
            layers: (
                1 << self.layer,
                self.ignore_layers.iter().fold(!0, |hit, layer| hit & !(1 << layer)),
            ),
            sleeps: self.sleeps,
            continuous: self.continuous,
        }
    }

    /// The mass of a body of this shape. A mesh counts as its hull, which is quick to find.
    pub(crate) fn rough_mass(&self, shape: &Shape, library: &Library) -> f64 {
        self.mass.unwrap_or_else(|| {
            let mut shape = shape.clone();
            if let Shape::Mesh { collider, .. } = &mut shape {
                *collider = MeshCollider::Hull;
            }
            self.resolved().density * f64::from(Geometry::new(&shape, true, library).unit_mass.mass())
        })
    }
}

impl Default for BodyMaterial {
    fn default() -> Self {
        BodyPhysics::default().resolved()
    }
}
