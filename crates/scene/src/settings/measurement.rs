use bevy::{math::DVec3, reflect::Reflect};
use kinetarium_core::settings::{Reference, Settings, ranges::*, references};

use crate::{Color, Finding, Object, Path, Scene, Setting, schema::Slot};

/// Arrows and strobe images follow at most this many of an object's points.
pub const MAX_MARKED_POINTS: usize = 64;

/// A measuring aid in the picture.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Measurement {
    /// The distance between two places.
    Ruler {
        /// One end.
        from: Spot,
        /// The other.
        #[setting(default = Spot::at(DVec3::Y))]
        to: Spot,
        /// Its colour. With none, black or white to suit the background.
        color: Option<Color>,
    },
    /// The angle between two lines.
    Protractor {
        /// Where they meet.
        apex: Spot,
        /// The end of one.
        #[setting(default = Spot::at(DVec3::X))]
        from: Spot,
        /// The end of the other.
        #[setting(default = Spot::at(DVec3::Y))]
        to: Spot,
        /// Its colour. With none, black or white to suit the background.
        color: Option<Color>,
    },
    /// An arrow on each of an object's points.
    Arrows {
        /// The object.
        #[setting(limits = OBJECT)]
        object: String,
        /// Only this point. With none, the first 64.
        #[setting(limits = INDEX)]
        point: Option<u32>,
        /// What they show.
        show: Arrow,
        /// The length in metres for 1 m/s, 1 m/s² or 1 N.
        #[setting(default = 0.1, limits = range(1e-9, 1e9).slider(0.001, 10.0).log())]
        scale: f64,
        /// Writes each one's size at its tip.
        #[setting(default = true)]
        labels: bool,
        /// Their colour. With none, green for velocity, amber for acceleration and red for force.
        color: Option<Color>,
    },
    /// Images of an object at even times, as under a flashing lamp.
    Strobe {
        /// The object.
        #[setting(limits = OBJECT)]
        object: String,
        /// Only this point. With none, the first 64.
        #[setting(limits = INDEX)]
        point: Option<u32>,
        /// The time between flashes.
        #[setting(default = 0.1, limits = range(0.001, 60.0).slider(0.02, 1.0).log().unit("s"))]
        interval: f64,
        /// How many images are kept.
        #[setting(default = 20, limits = range(1.0, 200.0).slider(1.0, 60.0))]
        count: u32,
        /// How much an image hides.
        #[setting(default = 0.6, limits = SHARE)]
        opacity: f64,
    },
}

/// A fixed place, or one that goes with an object.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Spot {
    /// Where it is, unless it goes with an object.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// The object that it goes with.
    #[setting(limits = OBJECT)]
    pub object: Option<String>,
    /// Which of that object's points.
    #[setting(limits = INDEX)]
    pub point: u32,
}

#[derive(Settings, Reflect, Clone, Copy, Debug, PartialEq)]
pub enum Arrow {
    /// In m/s.
    Velocity,
    /// In m/s².
    Acceleration,
    /// The sum of the forces, in newtons: mass times acceleration.
    Force,
}

impl Spot {
    pub fn at(position: DVec3) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }
}

impl Arrow {
    /// Whether the mass of each of an object's points is known, which a force needs.
    pub fn has_force(object: &Object) -> bool {
        use Object::*;
        matches!(
            object,
            Body(_) | Stack(_) | Launcher(_) | PendulumWave(_) | DoublePendulum(_) | Integrators(_)
        )
    }
}

impl Measurement {
    /// Its fields that name objects, where it has this index in the scene.
    pub(crate) fn references(&self, index: usize) -> Vec<Reference> {
        let path = Path::default().then("measurements").then(index);
        references(&self.to_value(), Slot::of::<Self>(), &path)
    }
}

impl Scene {
    pub(crate) fn measurement_errors(&self) -> impl Iterator<Item = Finding> + '_ {
        self.measurements.iter().enumerate().flat_map(move |(index, own)| {
            own.references(index).into_iter().filter_map(move |reference| {
                let is_force = matches!(own, Measurement::Arrows { show: Arrow::Force, .. });
                let message = match self.objects.get(&reference.name) {
                    None => self.get(&Path::object(&reference.name)).err()?.0,
                    Some(object) if is_force && !Arrow::has_force(object) => {
                        "only rigid bodies and pendulums have a force to show; show its Acceleration".into()
                    }
                    Some(_) => return None,
                };
                Some(Finding::new(reference.path, message))
            })
        })
    }
}
