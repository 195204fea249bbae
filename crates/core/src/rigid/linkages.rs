//! Jointed bodies between their contacts.
//!
//! In each pass Rapier cuts a velocity down to what the joints now allow, so a pendulum loses a tenth of its height in
//! a minute. After a step in which a group of jointed bodies touched nothing, the step is taken again for them by a
//! method that loses nothing. Rapier's result stands wherever that method declines.

use bevy::math::{DQuat, DVec3, Vec3};
use kinetarium_solvers::linkage::{Joint, JointKind, Link, Linkage, Velocity};
use rapier3d::prelude::*;

use super::{RigidWorld, slot};

/// The most joints in a group, and in a scene, for which this is done.
const MAX_GROUP_JOINTS: usize = 32;
const MAX_SCENE_JOINTS: usize = 400;

/// Free bodies that are jointed to each other, with the driven bodies that they hang from.
#[derive(Default)]
struct Group {
    bodies: Vec<RigidBodyHandle>,
    joints: Vec<ImpulseJointHandle>,
    linkage: Linkage,
    /// Whether the linkage holds the bodies as they are at the start of this step.
    is_loaded: bool,
}

#[derive(Default)]
pub struct Linkages {
    /// Those past `count` are spare.
    groups: Vec<Group>,
    count: usize,
    /// By a free body's slot, its group and its place in that.
    places: Vec<Option<(usize, usize)>>,
}

impl Linkages {
    pub fn contains(&self, body: RigidBodyHandle) -> bool {
        self.place(body).is_some()
    }

    fn place(&self, body: RigidBodyHandle) -> Option<(usize, usize)> {
        let place = *self.places.get(slot(body))?;
        place.filter(|&(group, link)| self.groups[group].is_loaded && self.groups[group].bodies[link] == body)
    }

    /// How an impulse and an angular impulse on a jointed body would change the velocities of its group.
    pub fn response(
        &mut self,
        body: RigidBodyHandle,
        impulse: Vec3,
        angular_impulse: Vec3,
    ) -> Option<impl Iterator<Item = (RigidBodyHandle, Velocity)>> {
        let (group, link) = self.place(body)?;
        let Group { bodies, linkage, .. } = &mut self.groups[group];
        let changes = linkage.response(link, impulse.into(), angular_impulse.into());
        Some(bodies.iter().copied().zip(changes.iter().copied()))
    }
}

/// The frame of a body's centre of mass and principal axes, in its own.
fn principal_frame(body: &RigidBody) -> (DVec3, DQuat) {
    let masses = &body.mass_properties().local_mprops;
    (
        masses.local_com.into(),
        masses.principal_inertia_local_frame.as_dquat().normalize(),
    )
}

pub(super) fn link_of(body: &RigidBody, gravity: Vec3) -> Link {
    let (centre, axes) = principal_frame(body);
    let rotation = body.rotation().as_dquat().normalize();
    let mass = f64::from(body.mass());
    Link {
        position: DVec3::from(body.translation()) + rotation * centre,
        rotation: rotation * axes,
        velocity: Velocity {
            linear: body.linvel().into(),
            angular: body.angvel().into(),
        },
        inverse_mass: if body.is_dynamic() { mass.recip() } else { 0.0 },
        inertia: body.mass_properties().local_mprops.principal_inertia().into(),
        force: DVec3::from(gravity) * mass + DVec3::from(body.user_force()),
        torque: body.user_torque().into(),
    }
}

/// Puts a body where its link is, and gives it the link's spin, damped as Rapier does at the end of a step.
pub(super) fn place_and_spin(body: &mut RigidBody, link: &Link, step: f32) {
    let (centre, axes) = principal_frame(body);
    let rotation = link.rotation * axes.inverse();
    body.set_position(super::pose(link.position - rotation * centre, rotation), false);
    let spin = link.velocity.angular.as_vec3() / (1.0 + step * body.angular_damping());
    body.set_angvel(spin, false);
}

impl RigidWorld {
    /// Rapier's implicit spring acts as if it had a resistance of stiffness times step. This is as much of that as can
    /// be taken off again with the spring still stable.
    pub fn numerical_resistance(&self, stiffness: f32, bodies: [RigidBodyHandle; 2]) -> f32 {
        let parameters = &self.physics.integration_parameters;
        let solver_step = parameters.dt / parameters.num_solver_iterations as f32;
        let free = bodies
            .iter()
            .map(|&body| self.body(body))
            .filter(|body| body.is_dynamic());
        let inverse_mass: f32 = free.map(|body| body.mass().recip()).sum();
        if stiffness * inverse_mass * solver_step * solver_step < 0.01 {
            0.99 * stiffness * solver_step
        } else {
            0.0
        }
    }

    /// Sorts the jointed bodies into groups, for a tick.
    pub(super) fn find_linkages(&mut self) {
        let Linkages { groups, count, places } = &mut *self.linkages;
        let joints = &self.physics.impulse_joints;
        let is_free = |body: RigidBodyHandle| self.physics.bodies[body].is_dynamic();
        *count = 0;
        places.clear();
        if joints.is_empty() || joints.len() > MAX_SCENE_JOINTS {
            return;
        }
        places.resize(self.records.len(), None);
        for root in joints.iter().flat_map(|(_, joint)| [joint.body1(), joint.body2()]) {
            if !is_free(root) || places[slot(root)].is_some() {
                continue;
            }
            groups.resize_with(groups.len().max(*count + 1), Group::default);
            let group = &mut groups[*count];
            group.linkage.frequency = None;
            group.joints.clear();
            group.bodies.clear();
            group.bodies.push(root);
            let mut next = 0;
            while let Some(&body) = group.bodies.get(next) {
                if is_free(body) {
                    places[slot(body)] = Some((*count, next));
                    for (first, second, joint, _) in joints.attached_joints(body) {
                        push_new(&mut group.joints, joint);
                        push_new(&mut group.bodies, if first == body { second } else { first });
                    }
                }
                next += 1;
            }
            *count += 1;
        }
    }

    /// Copies the groups as a step begins.
    pub(super) fn load_linkages(&mut self) {
        let mut linkages = std::mem::take(&mut *self.linkages);
        for group in &mut linkages.groups[..linkages.count] {
            group.is_loaded = group.joints.len() <= MAX_GROUP_JOINTS && self.load_group(group).is_some();
        }
        *self.linkages = linkages;
    }

    fn load_group(&self, group: &mut Group) -> Option<()> {
        let linkage = &mut group.linkage;
        linkage.links.clear();
        linkage.size = f64::MAX;
        for &handle in &group.bodies {
            let body = self.physics.bodies.get(handle)?;
            linkage.links.push(link_of(body, self.physics.gravity));
            if body.is_dynamic() {
                let record = self.record(handle).filter(|record| record.proxy.is_none())?;
                linkage.size = linkage.size.min(record.geometry.thickness.into());
            }
        }
        linkage.joints.clear();
        // A joint may have broken since the tick began.
        for joint in group
            .joints
            .iter()
            .filter_map(|&joint| self.physics.impulse_joints.get(joint))
        {
            let bodies = [joint.body1(), joint.body2()];
            let place = |side: usize| group.bodies.iter().position(|&body| body == bodies[side]);
            let frames = [joint.data.local_frame1, joint.data.local_frame2];
            let principal = bodies.map(|body| principal_frame(self.body(body)));
            linkage.joints.push(Joint {
                links: [place(0)?, place(1)?],
                anchors: [0, 1].map(|side| {
                    let (centre, axes) = principal[side];
                    axes.inverse() * (DVec3::from(frames[side].translation) - centre)
                }),
                frames: [0, 1].map(|side| principal[side].1.inverse() * frames[side].rotation.as_dquat().normalize()),
                kind: self.kind_of(&joint.data, bodies),
            });
        }
        linkage.prepare();
        Some(())
    }

    fn kind_of(&self, joint: &GenericJoint, bodies: [RigidBodyHandle; 2]) -> JointKind {
        let motor = &joint.motors[0];
        let limits = joint.limits(JointAxis::AngX);
        match joint.locked_axes {
            JointAxesMask::LOCKED_FIXED_AXES => JointKind::Fixed,
            JointAxesMask::LOCKED_SPHERICAL_AXES => JointKind::Ball,
            JointAxesMask::LOCKED_REVOLUTE_AXES => JointKind::Hinge {
                limits: limits.map(|limits| [limits.min, limits.max].map(f64::from)),
            },
            _ if joint.motor_axes.is_empty() => JointKind::Rope {
                length: joint.limits[0].max.into(),
            },
            _ => JointKind::Spring {
                length: motor.target_pos.into(),
                stiffness: motor.stiffness.into(),
                resistance: (motor.damping + self.numerical_resistance(motor.stiffness, bodies)).into(),
            },
        }
    }

    /// Takes the step again for each group that touched nothing in it.
    pub(super) fn redo_linkages(&mut self) {
        let mut linkages = std::mem::take(&mut *self.linkages);
        let step = self.physics.integration_parameters.dt;
        for group in linkages.groups[..linkages.count].iter_mut() {
            if !group.is_loaded || !self.redo_group(group) {
                continue;
            }
            let links = group.bodies.iter().zip(&group.linkage.links);
            for (&handle, link) in links.filter(|(_, link)| link.is_free()) {
                let body = self.body_mut(handle);
                place_and_spin(body, link, step);
                let velocity = link.velocity.linear.as_vec3() / (1.0 + step * body.linear_damping());
                body.set_linvel(velocity, false);
            }
        }
        *self.linkages = linkages;
    }

    fn redo_group(&self, group: &mut Group) -> bool {
        let parameters = &self.physics.integration_parameters;
        for (&handle, link) in group.bodies.iter().zip(&mut group.linkage.links) {
            let body = self.body(handle);
            if !link.is_free() {
                // Rapier has only now worked out how fast a driven body goes in this step.
                link.velocity = link_of(body, Vec3::ZERO).velocity;
            } else if body.is_sleeping() || self.was_pushed(handle) {
                return false;
            }
        }
        // The two results differ by more only if Rapier's own sweep stopped a body.
        let agrees = |(&handle, link): (&RigidBodyHandle, &Link)| {
            let miss = self.body(handle).center_of_mass().distance(link.position.as_vec3());
            !link.is_free() || miss <= parameters.allowed_linear_error()
        };
        group.linkage.step(parameters.dt.into()) && group.bodies.iter().zip(&group.linkage.links).all(agrees)
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
