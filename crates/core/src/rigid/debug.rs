//! The lines of the debug view.

use bevy::{
    color::{Hsla, LinearRgba},
    math::Vec3,
    reflect::Reflect,
};
use rapier3d::prelude::*;

use super::RigidWorld;
use crate::settings::Settings;

/// Lines drawn over the picture.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct DebugView {
    /// The shapes that collide.
    #[setting(default = true)]
    pub colliders: bool,
    /// The box round each collider.
    pub bounds: bool,
    /// Contact points with their normals.
    #[setting(default = true)]
    pub contacts: bool,
    /// Each joint's anchors, and the gap between them.
    #[setting(default = true)]
    pub joints: bool,
    /// Turns the colliders of sleeping bodies blue.
    #[setting(default = true)]
    pub sleeping: bool,
}

/// Hue, saturation, lightness and opacity.
const AWAKE: [f32; 4] = [130.0, 0.9, 0.55, 1.0];
const ASLEEP: [f32; 4] = [215.0, 0.9, 0.55, 1.0];

struct Pen<'a, F> {
    draw: F,
    /// Set where sleepers have their own colour.
    bodies: Option<&'a RigidBodySet>,
}

impl<F: FnMut([Vec3; 2], LinearRgba)> DebugRenderBackend for Pen<'_, F> {
    fn filter_object(&self, object: DebugRenderObject) -> bool {
        let is_endless = |collider: &Collider| collider.shape().as_halfspace().is_some();
        !matches!(object, DebugRenderObject::Collider(_, collider) | DebugRenderObject::ColliderAabb(_, collider, _) if is_endless(collider))
    }

    fn draw_line(&mut self, object: DebugRenderObject, from: Vec3, to: Vec3, color: DebugColor) {
        let sleeps = |collider: &Collider| {
            Some(
                self.bodies?
                    .get(collider.parent()?)
                    .is_some_and(|body| body.is_dynamic() && body.is_sleeping()),
            )
        };
        let [hue, saturation, lightness, opacity] = match object {
            DebugRenderObject::Collider(_, collider) if sleeps(collider) == Some(true) => ASLEEP,
            _ => color,
        };
        (self.draw)([from, to], Hsla::new(hue, saturation, lightness, opacity).into());
    }
}

impl RigidWorld {
    /// `size` is that of the scene, which sets the length of the normals.
    pub fn debug_lines(&self, view: &DebugView, size: f32, draw: impl FnMut([Vec3; 2], LinearRgba)) {
        let mut mode = DebugRenderMode::empty();
        mode.set(DebugRenderMode::COLLIDER_SHAPES, view.colliders);
        mode.set(DebugRenderMode::COLLIDER_AABBS, view.bounds);
        mode.set(DebugRenderMode::SOLVER_CONTACTS, view.contacts);
        mode.set(DebugRenderMode::JOINTS, view.joints);
        let style = DebugRenderStyle {
            collider_dynamic_color: AWAKE,
            collider_fixed_color: [0.0, 0.0, 0.7, 1.0],
            collider_kinematic_color: [30.0, 1.0, 0.55, 1.0],
            collider_aabb_color: [290.0, 0.8, 0.65, 0.6],
            contact_normal_color: [0.0, 1.0, 0.55, 1.0],
            contact_normal_length: 0.04 * size,
            impulse_joint_anchor_color: [55.0, 1.0, 0.55, 1.0],
            sleep_color_multiplier: [1.0; 4],
            sleep_eligible_color_multiplier: [1.0; 4],
            ..Default::default()
        };
        let mut pen = Pen {
            draw,
            bodies: view.sleeping.then_some(&self.physics.bodies),
        };
        self.physics
            .debug_render(&mut DebugRenderPipeline::new(style, mode), &mut pen);
    }
}
