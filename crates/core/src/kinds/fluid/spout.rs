//! The spouts that liquid is poured from.

use std::f64::consts::{PI, TAU};

use kinetarium_solvers::fluid::Mouth;

use crate::{prelude::*, shape::Region};

/// The largest radius of a spout, in spacings. No slit or ring may have a larger area than that gives.
const MAX_RADIUS: f64 = 50.0;

const RADIUS: Limits = range(0.0005, 100.0).log().unit("m");

/// A spout. It pours its area times its speed.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Spout {
    /// The centre of its mouth.
    #[setting(default = DVec3::new(0.0, 0.5, 0.0), limits = POSITION)]
    pub position: DVec3,
    /// The stream's velocity. At zero it is shut.
    #[setting(default = DVec3::new(0.0, -1.0, 0.0), limits = range(-50.0, 50.0).slider(-5.0, 5.0).unit("m/s"))]
    pub velocity: DVec3,
    /// The radius of a round mouth, or half the width of the gap in a slit or a ring.
    #[setting(default = 0.04, limits = RADIUS.slider(0.005, 0.2))]
    pub radius: f64,
    /// The shape of its mouth.
    #[setting(default = SpoutShape::Round)]
    pub shape: SpoutShape,
    /// Dyes what it pours.
    pub color: Option<Color>,
    /// How far light goes through the dye before it has taken on its colour. The most is the liquid's own.
    #[setting(limits = super::dye::CLARITY.example(0.02))]
    pub clarity: Option<f64>,
}

/// The shape of a spout's mouth.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum SpoutShape {
    /// A disc, for a jet.
    Round,
    /// A straight gap, for a curtain.
    Slit {
        /// From one end to the other. Only the part across the stream counts.
        #[setting(default = DVec3::new(0.4, 0.0, 0.0), limits = range(-1000.0, 1000.0).slider(-2.0, 2.0).unit("m"))]
        span: DVec3,
    },
    /// A circular gap, for a tube or a bell.
    Ring {
        /// From its centre to the middle of the gap.
        #[setting(default = 0.15, limits = RADIUS.slider(0.02, 1.0))]
        radius: f64,
        /// How far the stream leans outward, or inward if this is negative.
        #[setting(limits = range(-90.0, 90.0).degrees())]
        flare_deg: f64,
    },
}

impl Spout {
    /// The length of a slit or a ring, and zero for a round mouth.
    pub(super) fn length(&self) -> f64 {
        match self.shape {
            SpoutShape::Round => 0.0,
            SpoutShape::Slit { span } => self.across(span).length(),
            SpoutShape::Ring { radius, .. } => TAU * radius,
        }
    }

    fn across(&self, vector: DVec3) -> DVec3 {
        let axis = self.velocity.normalize_or_zero();
        vector - axis * axis.dot(vector)
    }

    /// Points along the middle of its mouth.
    pub(super) fn middle_line(&self) -> Vec<DVec3> {
        let offsets = match self.shape {
            SpoutShape::Round => vec![DVec3::ZERO],
            SpoutShape::Slit { span } => [-0.5, -0.25, 0.0, 0.25, 0.5]
                .map(|share| self.across(span) * share)
                .into(),
            SpoutShape::Ring { radius, .. } => {
                let axis = self.velocity.normalize_or(DVec3::Y);
                let first = axis.any_orthonormal_vector() * radius;
                let turned = |step: u8| DQuat::from_axis_angle(axis, TAU * f64::from(step) / 8.0) * first;
                (0..8).map(turned).collect()
            }
        };
        offsets.into_iter().map(|offset| self.position + offset).collect()
    }

    /// The box round its mouth, whichever way it points.
    pub(super) fn bounds(&self) -> Region {
        let reach = match self.shape {
            SpoutShape::Round => DVec3::ZERO,
            SpoutShape::Slit { span } => span.abs() / 2.0,
            SpoutShape::Ring { radius, .. } => DVec3::splat(radius),
        };
        Region {
            min: self.position - reach - self.radius,
            max: self.position + reach + self.radius,
        }
    }

    pub(super) fn mouth(&self, frame: Frame) -> Mouth {
        match self.shape {
            SpoutShape::Round => Mouth::Round,
            SpoutShape::Slit { span } => Mouth::Slit(frame.transform_vector(span).as_vec3()),
            SpoutShape::Ring { radius, flare_deg } => Mouth::Ring {
                radius: radius as f32,
                flare: flare_deg.to_radians() as f32,
            },
        }
    }

    pub(super) fn error(&self, path: &Path, spacing: f64) -> Option<Finding> {
        if self.radius > MAX_RADIUS * spacing {
            let message = format!("the limit is {MAX_RADIUS} spacings; lower it, or raise the spacing");
            return Some(Finding::new(path.then("radius"), message));
        }
        let length = match self.shape {
            SpoutShape::Round => 0.0,
            SpoutShape::Slit { span } => span.length(),
            SpoutShape::Ring { radius, .. } => TAU * radius.max(self.radius),
        };
        let area = length * (2.0 * self.radius).max(spacing) / (spacing * spacing);
        let max_area = PI * MAX_RADIUS * MAX_RADIUS;
        (area > max_area).then(|| {
            let message = format!(
                "its mouth is {area:.0} square spacings and the limit is {max_area:.0}; make it smaller, or raise the spacing"
            );
            Finding::new(path.then("shape"), message)
        })
    }
}
