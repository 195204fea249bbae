//! What all objects share.

use std::collections::{BTreeMap, HashMap};

use bevy::math::{DVec3, Vec3};
use kinetarium_solvers::field::{Basin, Breeze, Fields, Push, Turbulence};

use super::{
    anchors::{Anchor, AnchorKey, CharacterCollider},
    clock::Clock,
    deformables::Deformables,
    hash::StateHash,
    rigid::Rigid,
};
use crate::scene::{Object, Scene, library::Library};

#[derive(Clone)]
pub struct World {
    pub clock: Clock,
    pub gravity: DVec3,
    pub fields: Fields,
    pub library: Library,
    pub rigid: Rigid,
    pub deformables: Deformables,
    pub anchors: HashMap<AnchorKey, Anchor>,
    /// The characters' colliders.
    pub guards: BTreeMap<Owner, Vec<CharacterCollider>>,
    pub epochs: u64,
    pub hand: Option<Hand>,
    /// Set off since the last tick. Each solver applies them as it starts the next.
    pub blasts: Vec<Blast>,
    /// Likewise: the apex of each wedge, and a point on each of its rays.
    pub cuts: Vec<[DVec3; 3]>,
    /// What the user should be told about an object.
    pub mishaps: Vec<(Owner, &'static str)>,
    /// What happened in this tick.
    pub events: Vec<TickEvent>,
}

/// Stands for an object's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Owner(pub u64);

impl Owner {
    pub fn named(name: &str) -> Self {
        let mut hash = StateHash::new();
        name.bytes().for_each(|byte| hash.whole(byte.into()));
        Self(hash.0)
    }
}

/// One point of one object.
pub type Tag = (Owner, u64);

#[derive(Clone, Copy, Debug)]
pub struct Hand {
    pub holds: Tag,
    /// Where it holds the point, in the point's own frame.
    pub grip: Vec3,
    pub position: Vec3,
    /// From −1 to 1: how it pushes or pulls a liquid.
    pub liquid_pull: f32,
}

impl Hand {
    /// How quickly what is held follows, in rad/s.
    const RATE: f32 = 22.0;

    /// The acceleration that brings something held to the hand: a critically damped spring, stepped implicitly.
    pub fn pull(&self, position: Vec3, velocity: Vec3, step: f32) -> Vec3 {
        let rate = Self::RATE;
        ((self.position - position - velocity * step) * rate * rate - velocity * 2.0 * rate)
            / (1.0 + rate * step).powi(2)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Blast {
    pub position: Vec3,
    pub radius: f32,
    pub speed: f32,
}

impl Blast {
    /// The velocity that it adds at `position`.
    pub fn kick(&self, position: Vec3) -> Vec3 {
        let out = position - self.position;
        out.normalize_or(Vec3::Y) * self.speed * (1.0 - out.length() / self.radius).max(0.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct TickEvent {
    pub kind: TickEventKind,
    /// Who took part. One that was alone stands twice.
    pub owners: [Owner; 2],
    pub position: Vec3,
    /// A unit vector: out of what was hit, or along the way.
    pub direction: Vec3,
    pub speed: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TickEventKind {
    Impact,
    BobAtBottom,
    /// A body of this radius enters the basin of this index.
    Splash {
        basin: usize,
        radius: f32,
    },
}

impl World {
    pub fn new(scene: &Scene) -> Self {
        Self {
            clock: Clock::new(scene.tick_rate),
            gravity: scene.gravity,
            fields: Fields::default(),
            library: scene.library.clone(),
            rigid: Rigid::default(),
            deformables: Deformables::default(),
            cuts: Vec::new(),
            mishaps: Vec::new(),
            anchors: HashMap::new(),
            guards: BTreeMap::new(),
            epochs: 0,
            hand: None,
            blasts: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn follow(&mut self, scene: &Scene) {
        let fields = fields(scene);
        // Rapier lets a sleeper ignore new forces.
        if fields != self.fields {
            self.rigid.wake_all();
        }
        (self.gravity, self.fields) = (scene.gravity, fields);
        self.rigid.follow(scene);
    }
}

fn fields(scene: &Scene) -> Fields {
    let mut fields = Fields {
        gravity: scene.gravity.as_vec3(),
        air_density: scene.air_density as f32,
        ..Fields::default()
    };
    for (_, object) in scene.objects.iter() {
        match object {
            Object::Wind(wind) => fields.breezes.push(Breeze {
                velocity: wind.velocity.as_vec3(),
                gust_speed: (wind.velocity.length() * wind.gusts) as f32,
                gusts: Turbulence::new(wind.seed.into(), wind.gust_size, wind.gust_seconds),
            }),
            Object::Vortex(vortex) => fields.pushes.push(Push::Vortex {
                centre: vortex.position.as_vec3(),
                axis: vortex.axis.as_vec3().normalize_or(Vec3::Y),
                radius: vortex.radius as f32,
                swirl: vortex.strength as f32,
                pull: vortex.pull as f32,
                lift: vortex.lift as f32,
            }),
            Object::Radial(radial) => fields.pushes.push(Push::Radial {
                centre: radial.position.as_vec3(),
                radius: radial.radius as f32,
                strength: radial.strength as f32,
            }),
            Object::Noise(noise) => fields.pushes.push(Push::Noise {
                strength: noise.strength as f32,
                swirls: Box::new(Turbulence::new(noise.seed.into(), noise.size, noise.seconds)),
            }),
            Object::Pool(pool) => fields.basins.push(basin(pool)),
            _ => {}
        }
    }
    fields
}

pub fn basin(pool: &crate::scene::Pool) -> Basin {
    Basin {
        low: pool.region.min.as_vec3(),
        high: pool.region.max.as_vec3(),
        density: pool.density as f32,
        drag: pool.drag as f32,
    }
}
