//! Rigid bodies, in a Rapier world of our own.
//!
//! `bevy_rapier3d`'s plugin would not do for them: it has no hook between substeps, drops the contact pair from its
//! events, and wakes a body whose velocity is restored. Each place where Rapier is corrected has its reason beside it.

mod contacts;
mod coupling;
mod debug;
mod detail;
mod dispatcher;
mod forces;
mod geometry;
mod impacts;
mod limbs;
mod linkages;
mod loans;
mod obstacle_shapes;
mod pairs;
mod picking;
mod proxies;
mod seams;
mod settings;
mod sliders;
mod spinners;
mod sweep;
mod systems;
mod tuning;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bevy::{
    ecs::resource::Resource,
    math::{DQuat, DVec3, Quat, Vec3},
};
pub use coupling::obstacle_id;
pub use debug::DebugView;
pub use geometry::Geometry;
use kinetarium_solvers::{field::Fields, scratch::Scratch};
pub use picking::PickShape;
pub use proxies::{Effect, FreeMotion, ProxyCollider, Push, proxy_groups};
use rapier3d::prelude::*;
pub(crate) use settings::FRICTION;
pub use settings::{BodyLook, BodyMaterial, BodyPhysics, Detail, Material, Physics};
pub use systems::{Bodies, DriveBodies, RigidPlugin, RigidSubstep, StepBodies, Substep};

use crate::{
    outputs::{Energy, Figures, Point, StateHash},
    tick::{Blast, Grip, ObjectId, TickEvent},
};

/// An object, and the index of one of its points.
pub type BodyKey = (ObjectId, u64);

/// Where and when a body was turned by an impact.
#[derive(Clone, Copy)]
pub struct Bounce {
    pub key: BodyKey,
    pub position: Vec3,
    pub time: f64,
}

/// A body slower than this many of its own half-thicknesses a second, or than 1 cm/s, may fall asleep.
const SLEEP_SPEED: f32 = 0.1;

#[derive(Resource)]
pub struct RigidWorld {
    pub physics: PhysicsWorld,
    /// A fixed body at the origin, for joints to the world.
    pub anchor: RigidBodyHandle,
    /// By the index of the body's handle.
    records: Vec<Option<BodyRecord>>,
    handles: BTreeMap<BodyKey, RigidBodyHandle>,
    settings: Physics,
    /// How many bodies the scene's settings allow for.
    capacity: u64,
    /// The heaviest thing that a chain or a pin ties to a free body, over the lightest such body.
    pub tied_mass_ratio: f32,
    /// The bodies that points are pinned to, each with the inertia that it must have, and a spare list.
    ballast: [Vec<(u64, f32)>; 2],
    substeps: u32,
    sweeps: sweep::Sweeps,
    /// Those of this tick, in order, so that trails keep their corners.
    pub bounces: Vec<Bounce>,
    /// How many proxies there are, and how many there have been.
    proxy_count: usize,
    proxies_made: u64,
    /// Which proxies an object meets.
    groups: HashMap<ObjectId, InteractionGroups>,
    limbs: limbs::Limbs,
    scenery: Scratch<Vec<ColliderHandle>>,
    supports: Scratch<seams::Supports>,
    linkages: Scratch<linkages::Linkages>,
    spinners: Scratch<spinners::Spinners>,
    sliders: Scratch<Vec<sliders::Slider>>,
    cascade: Scratch<impacts::Cascade>,
}

/// What is known of a body beyond what Rapier keeps.
#[derive(Clone)]
pub struct BodyRecord {
    handle: RigidBodyHandle,
    collider: ColliderHandle,
    key: BodyKey,
    geometry: Arc<Geometry>,
    material: BodyMaterial,
    /// Where its settings put it, which is what joints are laid out by.
    pub home: Pose,
    /// Whether anything touched or held it in this tick.
    pub was_touched: bool,
    /// Where a driven body will be at the end of this tick.
    pub plan: Option<Pose>,
    /// The force and torque of liquids in this tick, and the force in the one before.
    coupling: (Vec3, Vec3),
    last_coupling: Vec3,
    loan: loans::Loan,
    /// Its energy of rotation at the start of the tick.
    spin_energy: f32,
    is_wet: bool,
    /// Whether its rebounds are corrected.
    is_lively: bool,
    /// Whether it stands for a collider of a character, which the other solvers meet by themselves.
    is_limb: bool,
    level: detail::Level,
    proxy: Option<Box<proxies::Proxy>>,
}

impl BodyRecord {
    /// Whether it is not free and has sides, which the ground has not.
    fn is_scenery(&self) -> bool {
        self.geometry.unit_mass.inv_mass == 0.0 && self.geometry.shape.as_halfspace().is_none()
    }
}

pub fn pose(position: DVec3, rotation: DQuat) -> Pose {
    Pose::from_parts(position.as_vec3(), rotation.as_quat().normalize())
}

impl Default for RigidWorld {
    fn default() -> Self {
        let mut physics = PhysicsWorld::new();
        physics.narrow_phase = NarrowPhase::with_query_dispatcher(dispatcher::Dispatcher);
        let anchor = physics.insert_body(RigidBodyBuilder::fixed());
        Self {
            physics,
            anchor,
            records: Vec::new(),
            handles: BTreeMap::new(),
            settings: Physics::default(),
            capacity: 0,
            tied_mass_ratio: 0.0,
            ballast: Default::default(),
            substeps: 1,
            sweeps: sweep::Sweeps::default(),
            bounces: Vec::new(),
            proxy_count: 0,
            proxies_made: 0,
            groups: HashMap::new(),
            limbs: limbs::Limbs::default(),
            scenery: Scratch::default(),
            supports: Scratch::default(),
            linkages: Scratch::default(),
            spinners: Scratch::default(),
            sliders: Scratch::default(),
            cascade: Scratch::default(),
        }
    }
}

/// Rapier's pipeline is only working memory, and cannot be copied.
impl Clone for RigidWorld {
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
            ballast: self.ballast.clone(),
            sweeps: self.sweeps.clone(),
            bounces: self.bounces.clone(),
            groups: self.groups.clone(),
            limbs: self.limbs.clone(),
            scenery: Scratch::default(),
            supports: Scratch::default(),
            linkages: Scratch::default(),
            spinners: Scratch::default(),
            sliders: Scratch::default(),
            cascade: Scratch::default(),
            ..*self
        }
    }
}

impl RigidWorld {
    pub const SOLVER: &str = "rigid";

    pub fn configure(&mut self, gravity: DVec3, settings: &Physics) {
        if self.settings != *settings {
            self.wake_all();
        }
        self.settings = settings.clone();
        self.physics.gravity = gravity.as_vec3();
    }

    pub fn set_capacity(&mut self, bodies: u64) {
        self.capacity = bodies;
    }

    pub fn has_free_bodies(&self) -> bool {
        self.records().any(|record| self.body(record.handle).is_dynamic())
    }

    pub fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    /// About how many bytes a copy takes, erring high.
    pub fn heap_bytes(&self) -> usize {
        self.physics.bodies.len() * 2500 + self.physics.narrow_phase.contact_pairs().count() * 2000
    }

    pub fn wake_all(&mut self) {
        self.physics.wake_up_all(true);
    }

    pub fn insert(
        &mut self,
        key: BodyKey,
        body: RigidBodyBuilder,
        geometry: &Arc<Geometry>,
        material: &BodyMaterial,
    ) -> RigidBodyHandle {
        // Rapier otherwise caps spin at 45° a step, which makes a marble skid.
        let body = body.allow_fast_rotation(true).build();
        let home = *body.position();
        let collider = ColliderBuilder::new(geometry.shape.clone()).active_events(ActiveEvents::COLLISION_EVENTS);
        let (handle, collider) = self.physics.insert(body, collider);
        let geometry = geometry.clone();
        let material = material.clone();
        let level = detail::Level::Full;
        let place = slot(handle);
        self.records.resize_with(self.records.len().max(place + 1), || None);
        self.records[place] = Some(BodyRecord {
            handle,
            collider,
            key,
            geometry,
            material,
            home,
            was_touched: false,
            plan: None,
            coupling: Default::default(),
            last_coupling: Vec3::ZERO,
            loan: loans::Loan::default(),
            spin_energy: 0.0,
            is_wet: false,
            is_lively: false,
            is_limb: false,
            level,
            proxy: None,
        });
        self.handles.insert(key, handle);
        self.sweeps.unindexed.push(collider);
        self.configure_body(handle);
        handle
    }

    /// Gives a body a new shape or matter where it stands.
    pub fn refit(&mut self, handle: RigidBodyHandle, geometry: &Arc<Geometry>, material: &BodyMaterial) {
        let Some(record) = self.record_mut(handle) else { return };
        if !Arc::ptr_eq(&record.geometry, geometry) || record.material != *material {
            record.geometry = geometry.clone();
            record.material = material.clone();
            self.configure_body(handle);
            self.wake_neighbours(handle);
        }
    }

    fn configure_body(&mut self, handle: RigidBodyHandle) {
        let Some(record) = &mut self.records[slot(handle)] else {
            return;
        };
        let is_scenery = record.is_scenery();
        let BodyRecord {
            collider,
            geometry,
            material,
            level,
            is_lively,
            ..
        } = record;
        let collider = &mut self.physics.colliders[*collider];
        let mut mass = geometry.unit_mass;
        if mass.mass() > 0.0 {
            mass.set_mass(
                material.mass.unwrap_or(material.density * f64::from(mass.mass())) as f32,
                true,
            );
        }
        collider.set_shape(level.shape(geometry));
        collider.set_mass_properties(mass);
        collider.set_friction(material.friction as f32);
        collider.set_restitution(material.restitution as f32);
        // The hook costs the reuse of contacts, which a crowd needs more than exact rebounds.
        *is_lively =
            mass.mass() > 0.0 && (self.capacity <= contacts::CROWD || material.restitution >= contacts::LIVELY);
        collider.set_active_hooks(if *is_lively || is_scenery {
            ActiveHooks::MODIFY_SOLVER_CONTACTS
        } else {
            ActiveHooks::empty()
        });
        let own = Group::from_bits_retain(material.layers.0);
        let hit = Group::from_bits_retain(material.layers.1);
        collider.set_collision_groups(InteractionGroups::new(own, hit, InteractionTestMode::And));

        let body = &mut self.physics.bodies[handle];
        body.recompute_mass_properties_from_colliders(&self.physics.colliders);
        body.set_linear_damping(material.linear_damping as f32);
        body.set_angular_damping(material.angular_damping as f32);
        let sleep_speed = if material.sleeps {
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
            self.handles.remove(&record.key);
            self.proxy_count -= usize::from(record.proxy.is_some());
            self.physics.remove_body(handle);
        }
    }

    pub fn remove_all_of(&mut self, object: ObjectId) {
        let keys = (object, 0)..=(object, u64::MAX);
        let mut owned: Vec<RigidBodyHandle> = self.handles.range(keys).map(|(_, &handle)| handle).collect();
        owned.sort_unstable_by_key(|&handle| slot(handle));
        owned.into_iter().for_each(|handle| self.remove(handle));
    }

    pub fn find(&self, key: BodyKey) -> Option<RigidBodyHandle> {
        self.handles.get(&key).copied()
    }

    /// All but characters' limbs.
    fn records(&self) -> impl Iterator<Item = &BodyRecord> {
        self.records.iter().flatten().filter(|record| !record.is_limb)
    }

    pub fn record(&self, handle: RigidBodyHandle) -> Option<&BodyRecord> {
        self.records
            .get(slot(handle))?
            .as_ref()
            .filter(|record| record.handle == handle)
    }

    pub fn record_mut(&mut self, handle: RigidBodyHandle) -> Option<&mut BodyRecord> {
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
        point.position = pose.translation.as_dvec3();
        point.rotation = pose.rotation;
    }

    pub fn energy(&self, handle: RigidBodyHandle) -> Energy {
        let body = self.body(handle);
        let potential = -f64::from(body.mass()) * self.physics.gravity.as_dvec3().dot(body.center_of_mass().as_dvec3());
        Energy::new(body.kinetic_energy().into(), potential)
    }

    /// Gets ready for a tick of `seconds`, and returns its number of steps.
    fn begin_tick(&mut self, seconds: f64, blasts: &[Blast]) -> u32 {
        self.bounces.clear();
        self.choose_detail();
        self.tune(seconds);
        self.note_touches();
        for blast in blasts {
            self.set_off(blast);
        }
        self.find_scenery();
        self.find_linkages();
        self.find_spinners();
        self.substeps
    }

    fn step(&mut self, time: f64, fields: &Fields, hand: Option<&Grip>, events: &mut Vec<TickEvent>) {
        self.apply_forces(time, fields, hand, events);
        self.find_supports();
        self.sweep();
        let collector = contacts::ImpactCollector::default();
        self.load_linkages();
        if self.pass_on_impacts(&collector) {
            self.load_linkages();
        }
        self.load_spinners();
        self.find_sliders();
        self.physics.step_with_events(
            &contacts::Hooks {
                supports: &self.supports,
                gravity: self.physics.gravity,
                step: self.physics.integration_parameters.dt,
                passes: self.settings.iterations as f32,
                filter: proxies::PairFilter {
                    records: &self.records,
                    groups: &self.groups,
                },
            },
            &collector,
        );
        self.release_sliders();
        self.correct_spinners();
        self.redo_linkages();
        self.record_impacts(collector, time, events);
        self.audit_sweeps();
        self.note_pressed_proxies();
    }

    /// Corrects free flight. Rapier's semi-implicit Euler lets a body fall half a pass too far, which drains its energy,
    /// and its gyroscopic term feeds a tumble.
    fn end_tick(&mut self) {
        self.total_pushes(self.physics.integration_parameters.dt * self.substeps as f32);
        let parameters = &self.physics.integration_parameters;
        let lag = parameters.dt / parameters.num_solver_iterations as f32 / 2.0 * parameters.dt * self.substeps as f32;
        for record in self.records.iter_mut().flatten() {
            record.last_coupling = std::mem::take(&mut record.coupling).0;
            record.loan.end_tick();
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
    pub fn metrics(&self) -> Figures {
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

    pub fn hash_into(&self, hash: &mut StateHash) {
        for body in self.records().map(|record| self.body(record.handle)) {
            hash.vector(body.linvel().as_dvec3());
            hash.vector(body.angvel().as_dvec3());
        }
    }
}

fn slot(handle: RigidBodyHandle) -> usize {
    handle.into_raw_parts().0 as usize
}

/// Shifts a body's centre of mass, and turns it about that.
fn displace(body: &mut RigidBody, shift: Vec3, turn: Vec3) {
    let rotation = (Quat::from_scaled_axis(turn) * *body.rotation()).normalize();
    let origin = body.center_of_mass() + shift - rotation * body.local_center_of_mass();
    body.set_position(Pose::from_parts(origin, rotation), true);
}

fn spin_energy(body: &RigidBody) -> f32 {
    let masses = &body.mass_properties().local_mprops;
    let spin = (*body.rotation() * masses.principal_inertia_local_frame).inverse() * body.angvel();
    (spin * spin).dot(masses.principal_inertia()) / 2.0
}
