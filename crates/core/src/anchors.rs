//! Something to hang from: bodies, bones, and a game's own entities.

use std::{collections::HashMap, ops::Mul, sync::Arc};

use bevy::{
    app::{App, Plugin},
    ecs::{prelude::*, system::SystemParam},
    math::{DVec3, EulerRot, Quat, Vec3},
};
use kinetarium_solvers::obstacle::Pose;
use rapier3d::prelude::RigidBodyHandle;

use crate::{
    library::Rig,
    registry::{RegisterState, State},
    shape::rotation,
    tick::ObjectId,
};

/// A pose whose position is in double precision, so that it stays smooth far from the origin.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    pub position: DVec3,
    pub rotation: Quat,
}

impl Frame {
    pub const IDENTITY: Self = Self {
        position: DVec3::ZERO,
        rotation: Quat::IDENTITY,
    };

    pub fn relative_to(self, origin: DVec3) -> Pose {
        Pose {
            position: (self.position - origin).as_vec3(),
            rotation: self.rotation,
        }
    }

    pub fn to_world(self, local: Vec3) -> DVec3 {
        self.position + DVec3::from(self.rotation * local)
    }

    pub fn to_local(self, world: DVec3) -> Vec3 {
        self.rotation.inverse() * (world - self.position).as_vec3()
    }

    pub fn inverse(self) -> Self {
        let rotation = self.rotation.inverse();
        Self {
            position: -(rotation.as_dquat() * self.position),
            rotation,
        }
    }

    pub fn transform_point(self, point: DVec3) -> DVec3 {
        self.position + self.transform_vector(point)
    }

    pub fn transform_vector(self, vector: DVec3) -> DVec3 {
        self.rotation.as_dquat() * vector
    }

    /// Turns a rotation that is given as a `rotation_deg` field.
    pub fn transform_degrees(self, degrees: DVec3) -> DVec3 {
        let turned = self.rotation.as_dquat().normalize() * rotation(degrees);
        DVec3::from(turned.to_euler(EulerRot::XYZEx)).map(f64::to_degrees)
    }

    /// Its turn about the vertical, in radians from +z toward +x.
    pub fn heading(self) -> f64 {
        self.rotation.as_dquat().to_euler(EulerRot::YXZ).0
    }
}

impl Mul for Frame {
    type Output = Self;

    fn mul(self, local: Self) -> Self {
        Self {
            position: self.transform_point(local.position),
            rotation: (self.rotation * local.rotation).normalize(),
        }
    }
}

/// A moving frame. Its owner sets it before chains move, for the tick that is beginning.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Anchor {
    /// At the start and the end of the tick.
    pub path: [Frame; 2],
    /// Where it was at time 0. What is attached to it is placed by this.
    pub home: Frame,
    /// Which way its owner faces, now and at time 0.
    pub heading: Quat,
    pub home_heading: Quat,
    /// Changes when it is teleported.
    pub epoch: u64,
    /// Set where it is a free body, which can be pulled.
    pub body: Option<RigidBodyHandle>,
}

impl Anchor {
    pub fn still(frame: Frame) -> Self {
        Self {
            path: [frame; 2],
            home: frame,
            ..Self::default()
        }
    }
}

impl State for Anchor {}

/// One anchor for each bone of a rig.
#[derive(Component, Clone)]
pub struct BoneAnchors {
    pub rig: Arc<Rig>,
    pub anchors: Vec<Anchor>,
}

impl State for BoneAnchors {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.anchors.as_slice())
    }
}

/// Puts an object's own space somewhere in a game's world. Without it, settings are in the world's coordinates.
#[derive(Component, Clone, Copy, Debug)]
pub struct Placement {
    /// What carries the object. Its `home` is in the object's own space.
    pub carrier: Anchor,
    /// Whether the carrier is another entity, and not the object's own transform.
    pub is_attached: bool,
}

impl Placement {
    /// The object's own space at the end of the tick.
    pub fn frame(&self) -> Frame {
        self.carrier.path[1] * self.carrier.home.inverse()
    }
}

/// The object's own space when it was built.
#[derive(Component, Clone, Copy)]
pub struct BuiltAt(pub Frame);

impl State for BuiltAt {}

/// The entities that the names in an object's settings stand for. The objects of one scene share one table.
#[derive(Component, Clone, Default)]
pub struct Links(pub Arc<HashMap<String, Link>>);

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub entity: Entity,
    /// Where that entity was when it was bound, in the object's own space. With none, its anchor's home serves.
    pub home: Option<Frame>,
}

/// Finds what an object names.
#[derive(SystemParam)]
pub struct Holders<'w, 's> {
    objects: Query<'w, 's, (&'static Links, &'static BuiltAt, Option<&'static Placement>)>,
    anchors: Query<'w, 's, (&'static Anchor, Option<&'static BoneAnchors>)>,
    ids: Query<'w, 's, &'static ObjectId>,
}

impl Holders<'_, '_> {
    pub fn entity(&self, object: Entity, name: &str) -> Option<Entity> {
        let (links, ..) = self.objects.get(object).ok()?;
        links.0.get(name).map(|link| link.entity)
    }

    pub fn id(&self, object: Entity, name: &str) -> Option<ObjectId> {
        self.ids.get(self.entity(object, name)?).ok().copied()
    }

    /// The anchor that `object` means by a name and a bone, with its home in the object's own space.
    pub fn named(&self, object: Entity, name: Option<&str>, bone: Option<&str>) -> Option<Anchor> {
        let name = name?;
        let (links, built_at, _) = self.objects.get(object).ok()?;
        let link = links.0.get(name)?;
        let (own, bones) = self.anchors.get(link.entity).ok()?;
        let mut anchor = match bone.filter(|bone| !bone.is_empty()) {
            Some(bone) => *bones?.anchors.get(bones?.rig.position(bone)?)?,
            None => *own,
        };
        if let Some(home) = link.home {
            anchor.home = home;
            anchor.home_heading = home.rotation;
        } else if built_at.0 != Frame::IDENTITY {
            let to_own_space = built_at.0.inverse();
            anchor.home = to_own_space * anchor.home;
            anchor.home_heading = to_own_space.rotation * anchor.home_heading;
        }
        Some(anchor)
    }

    /// Whether the object is a game's, with a space of its own.
    pub fn is_placed(&self, object: Entity) -> bool {
        matches!(self.objects.get(object), Ok((_, _, Some(_))))
    }

    /// What holds a root or a pin that names nothing: the object's carrier, or else the world at `position`.
    pub fn carrier(&self, object: Entity, position: DVec3) -> Anchor {
        match self.objects.get(object) {
            Ok((_, _, Some(placement))) => placement.carrier,
            _ => Anchor::still(Frame {
                position,
                rotation: Quat::IDENTITY,
            }),
        }
    }

    /// What holds a far end that names nothing. Where the object hangs from another entity, that is the world.
    pub fn far_end(&self, object: Entity, position: DVec3) -> Anchor {
        match self.objects.get(object) {
            Ok((_, built_at, Some(placement))) if placement.is_attached => Anchor {
                home: Frame::IDENTITY,
                ..Anchor::still(built_at.0)
            },
            _ => self.carrier(object, position),
        }
    }
}

pub struct AnchorsPlugin;

impl Plugin for AnchorsPlugin {
    fn build(&self, app: &mut App) {
        app.register_state::<Anchor>()
            .register_state::<BoneAnchors>()
            .register_state::<BuiltAt>();
        app.init_state_resource::<crate::obstacles::CharacterColliders>()
            .init_state_resource::<crate::character_grid::CharacterGrid>();
    }
}
