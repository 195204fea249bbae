use rapier3d::prelude::{Pose, RigidBodyHandle};

use super::{
    Joint, JointKind,
    constraint::{Constraint, describe},
};
use crate::{
    anchors::Holders,
    edits::ApplyEdits,
    prelude::*,
    rigid::{DriveBodies, RigidSubstep, RigidWorld, Substep},
    tick::Tick,
};

pub fn plugin(app: &mut App) {
    app.register_output::<JointState>()
        .add_observer(build)
        .add_observer(remove_constraint)
        .add_in_order(ApplyEdits, EditSet::Link, link)
        .add_in_order(RigidSubstep, DriveBodies, drive_joints)
        .add_in_order(Tick, TickSet::WriteBack, break_joints)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure);
}

#[derive(Component, Clone, Default)]
pub struct JointState {
    constraint: Option<Constraint>,
    /// The other body and its own. The world is none.
    pub objects: [Option<ObjectId>; 2],
    is_broken: bool,
    /// In newtons, in the latest step.
    force: f32,
    /// The part of the motor's torque that holds its load.
    holding_torque: f32,
}

impl State for JointState {
    fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.is_broken.into());
        hash.number(self.holding_torque.into());
    }
}

impl JointState {
    /// Where the other body and this one are held, each in its own frame.
    pub fn anchors(&self) -> Option<[Vec3; 2]> {
        self.constraint.as_ref().map(|constraint| constraint.anchors)
    }

    fn check_load(&mut self, settings: &Joint, rigid: &mut RigidWorld) {
        let physics = &rigid.physics;
        let Some(joint) = self
            .constraint
            .as_ref()
            .and_then(|own| physics.impulse_joints.get(own.handle))
        else {
            return;
        };
        // Rapier reports the impulse of its last pass alone.
        let solver_step =
            physics.integration_parameters.dt / physics.integration_parameters.num_solver_iterations as f32;
        let along_line = joint.data.limits[0].impulse + joint.data.motors[0].impulse;
        self.force = (Vec3::from_slice(&joint.impulses).length() + along_line.abs()) / solver_step;
        if settings.break_force.is_some_and(|limit| f64::from(self.force) > limit) {
            self.is_broken = true;
            self.detach(rigid);
        }
    }

    fn detach(&mut self, rigid: &mut RigidWorld) {
        if let Some(constraint) = self.constraint.take() {
            rigid.physics.remove_impulse_joint(constraint.handle);
        }
        self.force = 0.0;
    }

    fn attach(&mut self, settings: &Joint, bodies: [RigidBodyHandle; 2], rigid: &mut RigidWorld) {
        let homes = bodies.map(|body| rigid.record(body).map_or(Pose::IDENTITY, |record| record.home));
        let (joint, length) = describe(settings, homes);
        let joints = &mut rigid.physics.impulse_joints;
        let handle = match &self.constraint {
            Some(constraint) => constraint.handle,
            None => joints.insert(bodies[0], bodies[1], joint, true),
        };
        if let Some(existing) = joints.get_mut(handle, true) {
            existing.data = joint;
        }
        self.constraint = Some(Constraint {
            handle,
            bodies,
            anchors: [joint.local_anchor1(), joint.local_anchor2()],
            length,
        });
    }
}

fn build(build: On<Build<Joint>>, mut commands: Commands) {
    commands.entity(build.entity).insert(JointState::default());
}

fn remove_constraint(
    removal: On<Remove, JointState>,
    mut joints: Query<&mut JointState>,
    mut rigid: ResMut<RigidWorld>,
) -> Result {
    joints.get_mut(removal.entity)?.detach(&mut rigid);
    Ok(())
}

fn link(
    mut joints: InOrder<(Entity, &Active<Joint>, &mut JointState)>,
    holders: Holders,
    mut rigid: ResMut<RigidWorld>,
) {
    joints.for_each(|(entity, settings, mut state)| {
        state.objects = [settings.to.as_deref(), Some(&settings.body)].map(|name| holders.id(entity, name?));
        let [other, own] = state.objects.map(|id| rigid.find((id?, 0)));
        let other = if settings.to.is_some() {
            other
        } else {
            Some(rigid.anchor)
        };
        let bodies = other.zip(own).map(<[RigidBodyHandle; 2]>::from);
        let bodies = bodies.filter(|bodies| !state.is_broken && bodies[0] != bodies[1]);
        if state.constraint.as_ref().map(|constraint| constraint.bodies) != bodies {
            state.detach(&mut rigid);
        }
        if let Some(bodies) = bodies {
            state.attach(settings, bodies, &mut rigid);
        }
    });
}

fn drive_joints(
    mut joints: InOrder<(&Active<Joint>, &mut JointState)>,
    substep: Res<Substep>,
    mut rigid: ResMut<RigidWorld>,
) {
    joints.for_each(|(settings, state)| {
        let state = state.into_inner();
        state.check_load(settings, &mut rigid);
        let Some(constraint) = &state.constraint else { return };
        match &settings.kind {
            JointKind::Hinge { motor: Some(motor), .. } => {
                constraint.drive_motor(motor, &mut state.holding_torque, substep.seconds as f32, &mut rigid);
            }
            &JointKind::Spring {
                stiffness, resistance, ..
            } => {
                constraint.cancel_numerical_damping(stiffness as f32, resistance as f32, &mut rigid);
            }
            _ => {}
        }
    });
}

fn break_joints(mut joints: InOrder<(&Active<Joint>, &mut JointState)>, mut rigid: ResMut<RigidWorld>) {
    joints.for_each(|(settings, mut state)| state.check_load(settings, &mut rigid));
}

fn measure_energy(joints: Query<(&Active<Joint>, &JointState, &mut MeasuredEnergy)>, rigid: Res<RigidWorld>) {
    for (settings, state, mut energy) in joints {
        let JointKind::Spring { stiffness, .. } = settings.kind else {
            energy.0 = None;
            continue;
        };
        // A body that was despawned takes its joints along, before they are linked again.
        let is_whole = |constraint: &&Constraint| rigid.physics.impulse_joints.contains(constraint.handle);
        let stretch = state.constraint.as_ref().filter(is_whole).map_or(0.0, |constraint| {
            let [from, to] = constraint.ends(&rigid);
            from.distance(to) - constraint.length
        });
        energy.0 = Some(Energy::new(0.0, stiffness * f64::from(stretch).powi(2) / 2.0));
    }
}

fn measure(joints: Query<(&JointState, &mut Metrics)>) {
    for (state, mut metrics) in joints {
        metrics.0 = vec![("force", state.force.into()), ("broken", state.is_broken.into())];
    }
}
