//! Force fields, as every solver samples them.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3};

use crate::random::Random;

/// A smooth, divergence-free random vector field with a mean square of 1.
///
/// It is a sum of a few transverse Fourier modes, after Kraichnan (1970), "Diffusion by a Random Velocity Field". The
/// wave numbers and frequencies here are drawn log-uniformly.
#[derive(Clone, Debug, PartialEq)]
pub struct Turbulence([FourierMode; MODE_COUNT]);

pub(crate) const MODE_COUNT: usize = 6;

#[derive(Clone, Debug, PartialEq)]
struct FourierMode {
    /// In cycles a metre.
    wave_vector: DVec3,
    /// In cycles a second.
    frequency: f64,
    phase: f64,
    amplitude: Vec3,
}

impl Turbulence {
    /// `size` and `seconds` are about half a wavelength and half a period.
    pub fn new(seed: u64, size: f64, seconds: f64) -> Self {
        let mut random = Random::for_item(seed, 0);
        Self(std::array::from_fn(|index| {
            let along = random.in_cone(DVec3::Y, TAU / 2.0);
            let across = along
                .cross(random.in_cone(DVec3::AXES[index % 3], 0.6))
                .cross(along)
                .normalize_or_zero();
            FourierMode {
                wave_vector: along * random.log_between(0.3, 1.0) / size,
                frequency: random.log_between(0.25, 1.0) / seconds,
                phase: random.unit(),
                amplitude: (across * (2.0 / MODE_COUNT as f64).sqrt()).as_vec3(),
            }
        }))
    }

    /// Each mode's wave vector, its phase at a place and a time in cycles, and its amplitude.
    #[cfg(feature = "gpu")]
    pub(crate) fn modes_at(&self, position: Vec3, time: f64) -> impl Iterator<Item = (Vec3, f32, Vec3)> {
        let phase = move |mode: &FourierMode| mode.cycles(position, time).fract() as f32;
        (self.0.iter()).map(move |mode| (mode.wave_vector.as_vec3(), phase(mode), mode.amplitude))
    }

    pub fn at(&self, position: Vec3, time: f64) -> Vec3 {
        let term = |mode: &FourierMode| mode.amplitude * sine_of_cycles(mode.cycles(position, time));
        self.0.iter().map(term).sum()
    }
}

impl FourierMode {
    /// In double precision, so that the field stays smooth after months.
    fn cycles(&self, position: Vec3, time: f64) -> f64 {
        self.wave_vector.dot(position.as_dvec3()) - self.frequency * time + self.phase
    }
}

/// sin(2π · cycles) to about 0.001, from a parabola with one correction.
fn sine_of_cycles(cycles: f64) -> f32 {
    let turn = (cycles - (cycles + 0.5f64.copysign(cycles)) as i64 as f64) as f32;
    let parabola = 8.0 * turn * (1.0 - 2.0 * turn.abs());
    parabola * (0.775 + 0.225 * parabola.abs())
}

#[derive(Clone, Debug, PartialEq)]
pub struct WindField {
    pub velocity: Vec3,
    /// The typical speed of a gust.
    pub gust_speed: f32,
    pub gusts: Turbulence,
}

impl WindField {
    pub fn at(&self, position: Vec3, time: f64) -> Vec3 {
        self.velocity + self.gusts.at(position, time) * self.gust_speed
    }
}

/// An acceleration field, which acts on every mass alike, as gravity does. Strengths are in m/s².
#[derive(Clone, Debug, PartialEq)]
pub enum AccelerationField {
    Vortex {
        centre: Vec3,
        axis: Vec3,
        radius: f32,
        swirl: f32,
        pull: f32,
        lift: f32,
    },
    Radial {
        centre: Vec3,
        radius: f32,
        strength: f32,
    },
    Noise {
        strength: f32,
        swirls: Box<Turbulence>,
    },
}

impl AccelerationField {
    fn at(&self, position: Vec3, time: f64) -> Vec3 {
        match *self {
            Self::Vortex {
                centre,
                axis,
                radius,
                swirl,
                pull,
                lift,
            } => {
                let offset = (position - centre).reject_from_normalized(axis) / radius;
                (axis.cross(offset) * swirl - offset * pull + axis * lift) * 2.0 / (1.0 + offset.length_squared())
            }
            // The field of a uniform planet: linear inside the radius, and inverse-square outside.
            Self::Radial {
                centre,
                radius,
                strength,
            } => {
                let offset = (position - centre) / radius;
                offset * strength / offset.length().max(1.0).powi(3)
            }
            Self::Noise { strength, ref swirls } => swirls.at(position, time) * strength,
        }
    }
}

/// A kick outward, which fades to nothing at its radius.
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

/// Still liquid in a box.
#[derive(Clone, Debug, PartialEq)]
pub struct StillWater {
    pub low: Vec3,
    pub high: Vec3,
    pub density: f32,
    /// The drag rate in 1/s, for a body of the liquid's own density.
    pub drag: f32,
}

impl StillWater {
    /// The submerged fraction of a cell of this height.
    pub fn immersion(&self, centre: Vec3, height: f32) -> f32 {
        let is_within = centre.cmpge(self.low).all() && centre.x <= self.high.x && centre.z <= self.high.z;
        if is_within {
            ((self.high.y - centre.y) / height + 0.5).clamp(0.0, 1.0)
        } else {
            0.0
        }
    }
}

/// Gravity, the air, and all the force fields of a scene.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    pub gravity: Vec3,
    pub air_density: f32,
    pub winds: Vec<WindField>,
    pub accelerations: Vec<AccelerationField>,
    pub pools: Vec<StillWater>,
}

impl Fields {
    pub fn wind(&self, position: Vec3, time: f64) -> Vec3 {
        self.winds.iter().map(|breeze| breeze.at(position, time)).sum()
    }

    /// The sum of the acceleration fields, without gravity.
    pub fn acceleration(&self, position: Vec3, time: f64) -> Vec3 {
        self.accelerations.iter().map(|field| field.at(position, time)).sum()
    }

    /// For a small body of this height and density: its buoyancy as an acceleration, and its drag rate in 1/s.
    pub fn immersed(&self, position: Vec3, height: f32, density: f32) -> (Vec3, f32) {
        let mut lift = Vec3::ZERO;
        let mut drag = 0.0;
        for basin in &self.pools {
            let displaced = basin.immersion(position, height) * basin.density / density;
            lift -= self.gravity * displaced;
            drag += basin.drag * displaced;
        }
        (lift, drag)
    }
}

/// The world in one tick. All positions are relative to `origin`.
pub struct Surroundings<'a> {
    pub seconds: f32,
    pub time: f64,
    pub origin: Vec3,
    pub fields: &'a Fields,
}

/// The fraction of a velocity that is left after `seconds`, where `damping` is the fraction lost in 1/60 s.
pub fn retention_after(damping: f64, seconds: f64) -> f32 {
    (1.0 - damping).powf(60.0 * seconds) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turbulence_has_unit_strength_and_no_sources_even_after_a_year() {
        let field = Turbulence::new(7, 1.0, 2.0);
        let mut random = Random::new(8);
        let mut power = 0.0;
        for _ in 0..4000 {
            let position = random.in_cone(DVec3::Y, 3.0).as_vec3() * 5.0;
            let time = 3e7 + random.between(0.0, 1e3);
            power += field.at(position, time).length_squared() / 4000.0;
            let derivative = |axis: Vec3| {
                (field.at(position + axis * 0.01, time) - field.at(position - axis * 0.01, time)).dot(axis) / 0.02
            };
            assert!(Vec3::AXES.map(derivative).iter().sum::<f32>().abs() < 0.01);
            assert!(field.at(position, time).distance(field.at(position, time + 0.001)) < 0.01);
        }
        assert!((power - 1.0).abs() < 0.06, "{power}");
    }

    #[test]
    fn pushes_have_their_strength_at_their_radius() {
        let radial = AccelerationField::Radial {
            centre: Vec3::ZERO,
            radius: 2.0,
            strength: -8.0,
        };
        assert_eq!(
            [0.0, 2.0, 4.0].map(|x| radial.at(Vec3::X * x, 0.0).x),
            [0.0, -8.0, -2.0]
        );
        let vortex = AccelerationField::Vortex {
            centre: Vec3::ZERO,
            axis: Vec3::Y,
            radius: 2.0,
            swirl: 3.0,
            pull: 1.0,
            lift: 0.5,
        };
        assert_eq!(vortex.at(Vec3::new(2.0, 9.0, 0.0), 0.0), Vec3::new(-1.0, 0.5, -3.0));
    }
}
