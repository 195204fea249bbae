//! What can be said of one point of an object, besides its place.

use bevy::math::EulerRot;
use kinetarium_core::{
    kinds::{body::BodyState, launcher::LauncherState, pendulum_wave::WaveState},
    outputs::{Figures, Point, Points},
    rigid::RigidWorld,
    tick::ObjectId,
};

use super::Simulation;
use crate::Object;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PointName {
    pub object: String,
    pub index: u64,
}

impl Simulation {
    pub fn point(&self, name: &PointName) -> Option<&Point> {
        self.object(&name.object)?.get::<Points>()?.with_index(name.index)
    }

    /// In kg.
    pub fn mass(&self, object: &str, index: u64) -> Option<f64> {
        match self.scene().objects.get(object)? {
            Object::PendulumWave(wave) => Some(wave.bob_mass()),
            Object::DoublePendulum(pendulum) => Some(pendulum.tip_mass),
            Object::Integrators(_) => Some(1.0),
            _ => {
                let rigid = self.world().resource::<RigidWorld>();
                let handle = rigid.find((*self.object(object)?.get::<ObjectId>()?, index))?;
                Some(rigid.body(handle).mass().into())
            }
        }
    }

    /// In radians: a pendulum's angle from straight down, or else the point's own turn about z.
    pub fn angle(&self, name: &PointName) -> Option<f64> {
        if let Some(wave) = self.object(&name.object)?.get::<WaveState>() {
            return Some(wave.bobs.get(name.index as usize)?.angle);
        }
        let point = self.point(name)?;
        if let Some(Object::DoublePendulum(pendulum)) = self.scene().objects.get(&name.object) {
            let arm = point.position - pendulum.position;
            return Some(arm.x.atan2(-arm.y));
        }
        Some(point.rotation.to_euler(EulerRot::ZYX).0.into())
    }

    /// A bob's length and period, or the range, height and time of flight of a shot or a free body.
    pub fn point_figures(&self, name: &PointName) -> Option<Figures> {
        let object = self.object(&name.object)?;
        if let Some(wave) = object.get::<WaveState>() {
            return wave.figures(name.index as usize);
        }
        if let Some(launcher) = object.get::<LauncherState>() {
            let place = object
                .get::<Points>()?
                .iter()
                .position(|point| point.index == name.index)?;
            return Some(launcher.shots.get(place)?.flight.figures());
        }
        let is_thrown =
            matches!(self.scene().objects.get(&name.object)?, Object::Body(body) if body.velocity.length() > 0.0);
        Some(object.get::<BodyState>().filter(|_| is_thrown)?.flight.figures())
    }
}
