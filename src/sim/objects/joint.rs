//! Joints between bodies.

use bevy::math::{DVec3, Quat, Vec3};
use bevy_rapier3d::rapier::prelude::*;

use crate::{
    scene::{Joint, JointKind, Motion, Motor, Object, Scene},
    sim::{
        actor::{Actor, Metrics},
        energy::Energy,
        hash::StateHash,
        rigid::Rigid,
        world::{Owner, World},
    },
};

#[derive(Clone)]
pub struct JointActor {
    settings: Joint,
    link: Option<Link>,
    is_broken: bool,
    /// In newtons, in the latest step.
    force: f32,
    /// The part of the motor's torque that holds its load.
    holding_torque: f32,
}

#[derive(Clone)]
struct Link {
    handle: ImpulseJointHandle,
    /// The other body first.
    bodies: [RigidBodyHandle; 2],
    /// Where each is held, in its own frame.
    anchors: [Vec3; 2],
    /// Of a spring or a rope.
    length: f32,
}

impl Link {
    fn ends(&self, rigid: &Rigid) -> [Vec3; 2] {
        [0, 1].map(|side| rigid.body(self.bodies[side]).position() * self.anchors[side])
    }

    /// A speed controller. Rapier's own motor weighs only a body's inertia about its centre, and runs away on a crank.
    fn turn(&self, motor: &Motor, holding: &mut f32, step: f32, rigid: &mut Rigid) {
        let Some(joint) = rigid.physics.impulse_joints.get(self.handle) else {
            return;
        };
        let [other, own] = self.bodies.map(|body| rigid.body(body));
        let (axis, pivot) = (*other.rotation() * joint.data.local_axis1(), self.ends(rigid)[0]);
        let inertia = |body: &RigidBody| {
            axis.dot(body.mass_properties().effective_angular_inertia() * axis)
                + body.mass() * (body.center_of_mass() - pivot).cross(axis).length_squared()
        };
        let ease: f32 = [other, own]
            .into_iter()
            .filter(|body| body.is_dynamic())
            .map(|body| inertia(body).recip())
            .sum();
        let lack = motor.speed_deg.to_radians() as f32 - (own.angvel() - other.angvel()).dot(axis);
        let (needed, most) = (lack / ease.max(1e-12) / step, motor.torque as f32);
        *holding = (*holding + 0.05 * needed).clamp(-most, most);
        let impulse = axis * (*holding + 0.7 * needed).clamp(-most, most) * step;
        rigid.body_mut(self.bodies[0]).apply_torque_impulse(-impulse, true);
        rigid.body_mut(self.bodies[1]).apply_torque_impulse(impulse, true);
    }

    /// Rapier's implicit spring acts as if it had a resistance of stiffness times step. Where the spring is soft enough
    /// to be stable without, that is taken off again.
    fn undamp(&self, stiffness: f32, resistance: f32, rigid: &mut Rigid) {
        let parameters = &rigid.physics.integration_parameters;
        let pass = parameters.dt / parameters.num_solver_iterations as f32;
        let ease: f32 = self
            .bodies
            .map(|body| rigid.body(body))
            .iter()
            .filter(|body| body.is_dynamic())
            .map(|body| body.mass().recip())
            .sum();
        let damping = resistance
            - if stiffness * ease * pass * pass < 0.01 {
                0.99 * stiffness * pass
            } else {
                0.0
            };
        let joints = &mut rigid.physics.impulse_joints;
        if joints
            .get(self.handle)
            .is_some_and(|joint| joint.data.motors[0].damping != damping)
            && let Some(joint) = joints.get_mut(self.handle, false)
        {
            joint.data.motors[0].damping = damping;
        }
    }
}

impl JointActor {
    pub fn new(settings: &Joint) -> Self {
        Self {
            settings: settings.clone(),
            link: None,
            is_broken: false,
            force: 0.0,
            holding_torque: 0.0,
        }
    }

    fn check_load(&mut self, world: &mut World) {
        let physics = &world.rigid.physics;
        let Some(joint) = self
            .link
            .as_ref()
            .and_then(|link| physics.impulse_joints.get(link.handle))
        else {
            return;
        };
        // Rapier reports the impulse of its last pass alone.
        let pass = physics.integration_parameters.dt / physics.integration_parameters.num_solver_iterations as f32;
        let along_line = joint.data.limits[0].impulse + joint.data.motors[0].impulse;
        self.force = (Vec3::from_slice(&joint.impulses).length() + along_line.abs()) / pass;
        if self
            .settings
            .break_force
            .is_some_and(|limit| f64::from(self.force) > limit)
        {
            self.is_broken = true;
            self.remove(world);
        }
    }

    /// Where the other body and this one are held, each in its own frame.
    pub fn anchors(&self) -> Option<[Vec3; 2]> {
        self.link.as_ref().map(|link| link.anchors)
    }
}

/// The joint between bodies whose homes are these, and its length.
fn design(settings: &Joint, homes: [Pose; 2]) -> (GenericJoint, f32) {
    let default_anchor = homes[usize::from(settings.to.is_none())].translation;
    let anchor = settings.anchor.map_or(default_anchor, |anchor| anchor.as_vec3());
    let held_at = match settings.kind {
        JointKind::Spring { .. } | JointKind::Rope { .. } => settings
            .body_anchor
            .map_or(homes[1].translation, |anchor| anchor.as_vec3()),
        _ => anchor,
    };
    let length = match settings.kind {
        JointKind::Spring {
            length: Some(length), ..
        }
        | JointKind::Rope { length: Some(length) } => length as f32,
        _ => anchor.distance(held_at),
    };
    let mut turn = Quat::IDENTITY;
    let mut joint = match &settings.kind {
        JointKind::Ball => GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
        JointKind::Fixed => GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES),
        JointKind::Rope { .. } => RopeJoint::new(length.max(1e-4)).into(),
        JointKind::Spring {
            stiffness, resistance, ..
        } => SpringJoint::new(length, *stiffness as f32, *resistance as f32).into(),
        JointKind::Hinge { axis, limits, .. } => {
            turn = Quat::from_rotation_arc(Vec3::X, axis.as_vec3().normalize_or(Vec3::Z));
            let mut hinge = GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES);
            if let Some(limits) = limits {
                hinge.set_limits(
                    JointAxis::AngX,
                    [limits.min_deg, limits.max_deg].map(|angle| angle.to_radians() as f32),
                );
            }
            hinge
        }
    };
    joint.set_local_frame1(homes[0].inverse() * Pose::from_parts(anchor, turn));
    joint.set_local_frame2(homes[1].inverse() * Pose::from_parts(held_at, turn));
    joint.set_contacts_enabled(settings.collide);
    (joint, length)
}

impl Actor for JointActor {
    fn solver(&self) -> &'static str {
        Rigid::SOLVER
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        let Object::Joint(new) = object else { return false };
        self.settings = new.clone();
        true
    }

    fn link(&mut self, world: &mut World) {
        let find = |name: &str| world.rigid.find((Owner::named(name), 0));
        let bodies = self
            .settings
            .to
            .as_deref()
            .map_or(Some(world.rigid.anchor), find)
            .zip(find(&self.settings.body));
        let bodies = bodies
            .map(<[RigidBodyHandle; 2]>::from)
            .filter(|bodies| !self.is_broken && bodies[0] != bodies[1]);
        if self.link.as_ref().map(|link| link.bodies) != bodies {
            self.remove(world);
        }
        let Some(bodies) = bodies else { return };
        let (joint, length) = design(
            &self.settings,
            bodies.map(|body| world.rigid.record(body).map_or(Pose::IDENTITY, |record| record.home)),
        );
        let joints = &mut world.rigid.physics.impulse_joints;
        let handle = self
            .link
            .take()
            .map_or_else(|| joints.insert(bodies[0], bodies[1], joint, true), |link| link.handle);
        if let Some(existing) = joints.get_mut(handle, true) {
            existing.data = joint;
        }
        self.link = Some(Link {
            handle,
            bodies,
            anchors: [joint.local_anchor1(), joint.local_anchor2()],
            length,
        });
    }

    fn remove(&mut self, world: &mut World) {
        if let Some(link) = self.link.take() {
            world.rigid.physics.remove_impulse_joint(link.handle);
        }
        self.force = 0.0;
    }

    fn substep(&mut self, world: &mut World, _: f64, step: f64) {
        self.check_load(world);
        match (&self.link, &self.settings.kind) {
            (Some(link), JointKind::Hinge { motor: Some(motor), .. }) => {
                link.turn(motor, &mut self.holding_torque, step as f32, &mut world.rigid)
            }
            (
                Some(link),
                &JointKind::Spring {
                    stiffness, resistance, ..
                },
            ) => link.undamp(stiffness as f32, resistance as f32, &mut world.rigid),
            _ => {}
        }
    }

    fn advance(&mut self, world: &mut World) {
        self.check_load(world);
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        let JointKind::Spring { stiffness, .. } = self.settings.kind else {
            return None;
        };
        let stretch = |link: &Link| link.ends(&world.rigid)[0].distance(link.ends(&world.rigid)[1]) - link.length;
        Some(Energy::new(
            0.0,
            stiffness * f64::from(self.link.as_ref().map_or(0.0, stretch)).powi(2) / 2.0,
        ))
    }

    fn metrics(&self, _: &World) -> Metrics {
        vec![("force", self.force.into()), ("broken", self.is_broken.into())]
    }

    fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.is_broken.into());
        hash.number(self.holding_torque.into());
    }
}

/// The anchor, and the room that a free body needs to swing under it.
pub fn outline(settings: &Joint, scene: &Scene, points: &mut Vec<DVec3>) {
    let Some(anchor) = settings.anchor else { return };
    points.push(anchor);
    if let Some(Object::Body(body)) = scene.objects.get(&settings.body)
        && body.motion == Motion::Free
        && settings.kind != JointKind::Fixed
    {
        let arm = body.position - anchor;
        points.extend([
            anchor - DVec3::Y * arm.length(),
            anchor + arm * DVec3::new(-1.0, 1.0, -1.0),
        ]);
    }
}
