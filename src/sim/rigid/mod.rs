//! Rigid bodies, on the Rapier inside `bevy_rapier3d`.
//!
//! Its ECS plugin is not used: a simulation owns its own Rapier world, so a restart is a fresh one, filled in the
//! same order, and `sim` needs no app.

mod contacts;
mod coupling;
mod debug;
mod detail;
mod forces;
mod geometry;
mod obstacle_shapes;
mod small_shapes;
mod sweep;
mod tuning;

use std::{collections::HashMap, sync::Arc};

use bevy::math::{DQuat, DVec3, Vec3};
use bevy_rapier3d::rapier::prelude::*;
pub use coupling::obstacle_id;
pub use geometry::Geometry;
use kinetarium_solvers::field::Fields;

use super::{
    Point,
    energy::Energy,
    hash::StateHash,
    world::{Blast, Hand, Owner, Tag, TickEvent},
};
use crate::scene::{Matter, Object, Physics, Scene};

/// A body slower than this many of its own half-thicknesses a second, or than 1 cm/s, may fall asleep.
const SLEEP_SPEED: f32 = 0.1;

pub struct Rigid {
    pub physics: PhysicsWorld,
    /// A fixed body at the origin, for joints to the world.
    pub anchor: RigidBodyHandle,
    /// By the index of the body's handle.
    records: Vec<Option<Record>>,
    handles: HashMap<Tag, RigidBodyHandle>,
    settings: Physics,
    /// How many bodies the scene's settings allow for.
    capacity: u64,
    substeps: u32,
    sweeps: sweep::Sweeps,
    /// Where and when bodies were turned in this tick, in order, so that trails keep their corners.
    pub bounces: Vec<(Tag, Vec3, f64)>,
}

/// What is known of a body beyond what Rapier keeps.
#[derive(Clone)]
pub struct Record {
    handle: RigidBodyHandle,
    collider: ColliderHandle,
    tag: Tag,
    geometry: Arc<Geometry>,
    matter: Matter,
    /// Where its settings put it, which is what joints are laid out by.
    pub home: Pose,
    /// Whether anything touched or held it in this tick.
    pub was_touched: bool,
    /// Where a driven body will be at the end of this tick.
    pub plan: Option<Pose>,
    /// The force and torque of the particle solvers in this tick, and the force in the one before.
    coupling: (Vec3, Vec3),
    last_coupling: Vec3,
    /// Its energy of rotation at the start of the tick.
    spin_energy: f32,
    is_wet: bool,
    level: detail::Level,
}

pub fn pose(position: DVec3, rotation: DQuat) -> Pose {
    Pose::from_parts(position.as_vec3(), rotation.as_quat().normalize())
}

impl Default for Rigid {
    fn default() -> Self {
        let mut physics = PhysicsWorld::new();
        physics.narrow_phase = NarrowPhase::with_query_dispatcher(small_shapes::SmallShapeDispatcher);
        let anchor = physics.insert_body(RigidBodyBuilder::fixed());
        let (records, handles, settings, sweeps) = Default::default();
        Self {
            physics,
            anchor,
            records,
            handles,
            settings,
            capacity: 0,
            substeps: 1,
            sweeps,
            bounces: Vec::new(),
        }
    }
}

/// Rapier's pipeline is only working memory, and cannot be copied.
impl Clone for Rigid {
    fn clone(&self) -> Self {
        let own = &self.physics;
        let physics = PhysicsWorld {
            gravity: own.gravity,
            integration_parameters: own.integration_parameters,
            physics_pipeline: PhysicsPipeline::new(),
            islands: own.islands.clone(),
            broad_phase: own.broad_phase.clone(),
            narrow_phase: own.narrow_phase.clone(),
            bodies: own.bodies.clone(),
            colliders: own.colliders.clone(),
            impulse_joints: own.impulse_joints.clone(),
            multibody_joints: own.multibody_joints.clone(),
            ccd_solver: own.ccd_solver.clone(),
        };
        Self {
            physics,
            records: self.records.clone(),
            handles: self.handles.clone(),
            settings: self.settings.clone(),
            sweeps: self.sweeps.clone(),
            bounces: self.bounces.clone(),
            ..*self
        }
    }
}

impl Rigid {
    pub const SOLVER: &str = "rigid";

    pub fn follow(&mut self, scene: &Scene) {
        if self.settings != scene.physics {
            self.wake_all();
        }
        self.settings = scene.physics.clone();
        self.capacity = scene.objects.iter().map(|(_, object)| Object::body_count(object)).sum();
        self.physics.gravity = scene.gravity.as_vec3();
    }

    pub fn wake_all(&mut self) {
        self.physics.wake_up_all(true);
    }

    pub fn insert(
        &mut self,
        tag: Tag,
        body: RigidBodyBuilder,
        geometry: &Arc<Geometry>,
        matter: &Matter,
    ) -> RigidBodyHandle {
        // Rapier otherwise caps spin at 45° a step, which makes a marble skid.
        let body = body.allow_fast_rotation(true).build();
        let home = *body.position();
        let collider = ColliderBuilder::new(geometry.shape.clone()).active_events(ActiveEvents::COLLISION_EVENTS);
        let (handle, collider) = self.physics.insert(body, collider);
        let (geometry, matter, level) = (geometry.clone(), matter.clone(), detail::Level::Full);
        let place = slot(handle);
        self.records.resize_with(self.records.len().max(place + 1), || None);
        self.records[place] = Some(Record {
            handle,
            collider,
            tag,
            geometry,
            matter,
            home,
            was_touched: false,
            plan: None,
            coupling: Default::default(),
            last_coupling: Vec3::ZERO,
            spin_energy: 0.0,
            is_wet: false,
            level,
        });
        self.handles.insert(tag, handle);
        self.sweeps.unindexed.push(collider);
        self.dress(handle);
        handle
    }

    /// Gives a body a new shape or matter where it stands.
    pub fn refit(&mut self, handle: RigidBodyHandle, geometry: &Arc<Geometry>, matter: &Matter) {
        let Some(record) = self.record_mut(handle) else { return };
        if !Arc::ptr_eq(&record.geometry, geometry) || record.matter != *matter {
            (record.geometry, record.matter) = (geometry.clone(), matter.clone());
            self.dress(handle);
            self.wake_neighbours(handle);
        }
    }

    fn dress(&mut self, handle: RigidBodyHandle) {
        let Some(Record {
            collider,
            geometry,
            matter,
            level,
            ..
        }) = &self.records[slot(handle)]
        else {
            return;
        };
        let collider = &mut self.physics.colliders[*collider];
        let mut mass = geometry.unit_mass;
        if mass.mass() > 0.0 {
            mass.set_mass(
                matter.mass.unwrap_or(matter.density * f64::from(mass.mass())) as f32,
                true,
            );
        }
        collider.set_shape(level.shape(geometry));
        collider.set_mass_properties(mass);
        collider.set_friction(matter.friction as f32);
        collider.set_restitution(matter.restitution as f32);
        // The hook costs the reuse of contacts, which a crowd needs more than exact rebounds.
        let is_lively =
            mass.mass() > 0.0 && (self.capacity <= contacts::CROWD || matter.restitution >= contacts::LIVELY);
        collider.set_active_hooks(if is_lively {
            ActiveHooks::MODIFY_SOLVER_CONTACTS
        } else {
            ActiveHooks::empty()
        });
        let (own, hit) = (
            Group::from_bits_retain(matter.layers.0),
            Group::from_bits_retain(matter.layers.1),
        );
        collider.set_collision_groups(InteractionGroups::new(own, hit, InteractionTestMode::And));

        let body = &mut self.physics.bodies[handle];
        body.recompute_mass_properties_from_colliders(&self.physics.colliders);
        body.set_linear_damping(matter.linear_damping as f32);
        body.set_angular_damping(matter.angular_damping as f32);
        let sleep_speed = if matter.sleeps {
            (SLEEP_SPEED * geometry.thickness).min(0.01)
        } else {
            -1.0
        };
        body.activation_mut().normalized_linear_threshold = sleep_speed;
        body.wake_up(true);
    }

    pub fn wake_neighbours(&mut self, handle: RigidBodyHandle) {
        let Some(record) = self.record(handle) else { return };
        let colliders = self
            .physics
            .contact_pairs_with(record.collider)
            .flat_map(|pair| [pair.collider1, pair.collider2]);
        let bodies: Vec<RigidBodyHandle> = colliders
            .filter_map(|collider| self.physics.colliders.get(collider)?.parent())
            .collect();
        bodies.into_iter().for_each(|body| self.physics.wake_up(body, true));
    }

    pub fn remove(&mut self, handle: RigidBodyHandle) {
        if let Some(record) = self
            .records
            .get_mut(slot(handle))
            .and_then(|record| record.take_if(|record| record.handle == handle))
        {
            self.handles.remove(&record.tag);
            self.physics.remove_body(handle);
        }
    }

    pub fn remove_all_of(&mut self, owner: Owner) {
        let owned: Vec<RigidBodyHandle> = self
            .records()
            .filter(|record| record.tag.0 == owner)
            .map(|record| record.handle)
            .collect();
        owned.into_iter().for_each(|handle| self.remove(handle));
    }

    pub fn find(&self, tag: Tag) -> Option<RigidBodyHandle> {
        self.handles.get(&tag).copied()
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().flatten()
    }

    pub fn record(&self, handle: RigidBodyHandle) -> Option<&Record> {
        self.records
            .get(slot(handle))?
            .as_ref()
            .filter(|record| record.handle == handle)
    }

    pub fn record_mut(&mut self, handle: RigidBodyHandle) -> Option<&mut Record> {
        self.records
            .get_mut(slot(handle))?
            .as_mut()
            .filter(|record| record.handle == handle)
    }

    pub fn body(&self, handle: RigidBodyHandle) -> &RigidBody {
        &self.physics.bodies[handle]
    }

    pub fn body_mut(&mut self, handle: RigidBodyHandle) -> &mut RigidBody {
        &mut self.physics.bodies[handle]
    }

    /// Puts `point` where the body is.
    pub fn place(&self, handle: RigidBodyHandle, point: &mut Point) {
        let pose = self.body(handle).position();
        (point.position, point.rotation) = (pose.translation.as_dvec3(), pose.rotation);
    }

    pub fn energy(&self, handle: RigidBodyHandle) -> Energy {
        let body = self.body(handle);
        let potential = -f64::from(body.mass()) * self.physics.gravity.as_dvec3().dot(body.center_of_mass().as_dvec3());
        Energy::new(body.kinetic_energy().into(), potential)
    }

    /// The first body that a ray meets, and how far along the unit `direction`.
    pub fn cast(&self, origin: Vec3, direction: Vec3, ignored: &[Owner]) -> Option<(Tag, f32)> {
        // Each is tried in turn, since the index lags a step behind and the scene may be paused.
        let hit = |record: &Record| {
            let pose = self.body(record.handle).position();
            Some((
                record.tag,
                record
                    .geometry
                    .shape
                    .cast_ray(pose, &Ray::new(origin, direction), f32::MAX, true)?,
            ))
        };
        self.records()
            .filter(|record| !ignored.contains(&record.tag.0))
            .filter_map(hit)
            .filter(|hit| hit.1 > 0.0)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Gets ready for a tick of `seconds`, and returns its number of steps unless there are no bodies.
    pub fn begin_tick(&mut self, seconds: f64, blasts: &[Blast]) -> Option<u32> {
        self.bounces.clear();
        if self.handles.is_empty() {
            return None;
        }
        self.choose_detail();
        self.tune(seconds);
        self.note_touches();
        for blast in blasts {
            self.set_off(blast);
        }
        Some(self.substeps)
    }

    pub fn step(&mut self, time: f64, fields: &Fields, hand: Option<&Hand>, events: &mut Vec<TickEvent>) {
        self.apply_forces(time, fields, hand, events);
        self.sweep();
        let listener = contacts::Listener::default();
        self.physics.step_with_events(
            &contacts::Rebound {
                gravity: self.physics.gravity,
                step: self.physics.integration_parameters.dt,
                passes: self.settings.iterations as f32,
            },
            &listener,
        );
        self.hear(listener, time, events);
        self.audit_sweeps();
    }

    /// Corrects free flight. Rapier's semi-implicit Euler lets a body fall half a pass too far, which drains its energy,
    /// and its gyroscopic term feeds a tumble.
    pub fn end_tick(&mut self) {
        let parameters = &self.physics.integration_parameters;
        let lag = parameters.dt / parameters.num_solver_iterations as f32 / 2.0 * parameters.dt * self.substeps as f32;
        for record in self.records.iter_mut().flatten() {
            record.last_coupling = std::mem::take(&mut record.coupling).0;
            let body = &self.physics.bodies[record.handle];
            if body.is_dynamic() && !body.is_sleeping() && !record.was_touched {
                let position = body.translation() - (self.physics.gravity + body.user_force() / body.mass()) * lag;
                let spin = body.angvel() * (record.spin_energy / spin_energy(body)).sqrt().min(1.0);
                let body = &mut self.physics.bodies[record.handle];
                body.set_translation(position, false);
                body.set_angvel(spin, false);
            }
        }
    }

    /// Figures on all bodies together. There are none without bodies.
    pub fn metrics(&self) -> super::actor::Metrics {
        if self.handles.is_empty() {
            return Vec::new();
        }
        let free = || {
            self.records()
                .map(|record| self.body(record.handle))
                .filter(|body| body.is_dynamic())
        };
        vec![
            ("free_bodies", free().count() as f64),
            (
                "sleeping_bodies",
                free().filter(|body| body.is_sleeping()).count() as f64,
            ),
            ("substeps", self.substeps.into()),
            ("predicted_crossings", self.sweeps.predicted as f64),
            (
                "collision_consistency",
                self.sweeps.met as f64 / self.sweeps.predicted as f64,
            ),
        ]
    }

    pub fn hash(&self, hash: &mut StateHash) {
        for body in self.records().map(|record| self.body(record.handle)) {
            hash.vector(body.linvel().as_dvec3());
            hash.vector(body.angvel().as_dvec3());
        }
    }
}

fn slot(handle: RigidBodyHandle) -> usize {
    handle.into_raw_parts().0 as usize
}

fn spin_energy(body: &RigidBody) -> f32 {
    let masses = &body.mass_properties().local_mprops;
    let spin = (*body.rotation() * masses.principal_inertia_local_frame).inverse() * body.angvel();
    (spin * spin).dot(masses.principal_inertia()) / 2.0
}
