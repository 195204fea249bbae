//! Every kind of object, and every type that their settings contain.
//!
//! They are named as in scene files, and `docs/scene-reference.md` in the repository gives each field's range. Lengths
//! are in metres, angles in degrees, and positions in the entity's own space. Each type's `Default` is what a scene file
//! gets for the fields that it leaves out.
//!
//! Some names here are also in Bevy's or Rapier's prelude, so import them one by one, or write `settings::Color`.

pub use kinetarium_core::{
    kinds::{
        body::{Body, Motion},
        chain::{AtTip, BendLimits, Branches, Chain, ChainEnd, ChainStyle, Dynamics, TargetPose},
        character::{BoneChain, BoneCollider, Character, Move, Ponytail, SpringGroup, Springs},
        cloth::{Cloth, ClothShape, Fabric, Pattern, StiffRegion},
        deformable::Pin,
        double_pendulum::DoublePendulum,
        field::{Noise, Radial, Vortex, Wind},
        flight::Theory,
        fluid::{Backend, Block, Fluid, FluidView, Quantity, Shake, Spout, SpoutShape},
        ground::Ground,
        integrators::{Integrators, LabSystem},
        joint::{HingeLimits, Joint, JointKind, Motor},
        launcher::{Aim, Launcher},
        light::{Light, LightShape, Ride},
        measured_path::MeasuredPath,
        particles::{ParticleSource, Particles},
        pendulum_wave::{Group, PendulumWave, SwingDirection, Tuning, WaveLayout, WaveMotion},
        pool::Pool,
        soft_body::SoftBody,
        stack::{Stack, StackLayout},
    },
    look::{Finish, Palette, Surface, Trail},
    rigid::{BodyLook, BodyPhysics, Detail, Material, Physics},
    settings::{Color, FileName},
    shape::{Alignment, MeshCollider, Part, Region, Shape},
};
