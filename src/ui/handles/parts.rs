//! What has a place that handles can change.

use bevy::math::{DQuat, DVec3};
use kinetarium_core::{
    kinds::{cloth::ClothShape, deformable::Pin, fluid::Fluid, light::LightShape, particles::ParticleSource},
    shape::{Region, Shape, rotation},
};

use crate::scene::{Measurement, Object, Path, Scene, Spot};

#[derive(Clone)]
pub struct Part {
    pub path: Path,
    pub place: DVec3,
    /// Its own axes, along which it is stretched.
    pub axes: DQuat,
    pub figure: Figure,
    pub freedom: Freedom,
}

/// How it is drawn while editing.
#[derive(Clone)]
pub enum Figure {
    /// It has a picture of its own.
    None,
    /// A sign, perhaps with a line to another place.
    Icon(&'static str, Option<DVec3>),
    /// A sign in a box with these half lengths.
    Box(&'static str, DVec3),
}

#[derive(Clone, Copy)]
pub struct Freedom {
    pub moves: bool,
    /// About which of the world's axes.
    pub turns: [bool; 3],
    pub scales: bool,
    /// Whether it scales along one axis too.
    pub stretches: bool,
}

const FREE: Freedom = Freedom {
    moves: true,
    turns: [true; 3],
    scales: true,
    stretches: false,
};
const UPRIGHT: Freedom = Freedom {
    turns: [false, true, false],
    ..FREE
};
const UNTURNED: Freedom = Freedom {
    turns: [false; 3],
    ..FREE
};
const BOX: Freedom = Freedom {
    stretches: true,
    ..UNTURNED
};
const POINT: Freedom = Freedom {
    scales: false,
    ..UNTURNED
};
const FIXED: Freedom = Freedom { moves: false, ..POINT };

impl Part {
    fn new(path: Path, place: DVec3, freedom: Freedom) -> Self {
        Self {
            path,
            place,
            axes: DQuat::IDENTITY,
            figure: Figure::None,
            freedom,
        }
    }

    fn shaped(path: Path, place: DVec3, degrees: DVec3, shape: &Shape) -> Self {
        let stretches = !matches!(
            shape,
            Shape::Sphere { .. } | Shape::Mesh { .. } | Shape::Compound { .. }
        );
        Self {
            axes: rotation(degrees),
            ..Self::new(path, place, Freedom { stretches, ..FREE })
        }
    }

    fn boxed(path: Path, sign: &'static str, min: DVec3, max: DVec3) -> Self {
        Self {
            figure: Figure::Box(sign, (max - min) / 2.0),
            ..Self::new(path, min.midpoint(max), BOX)
        }
    }

    fn point(path: Path, place: DVec3) -> Self {
        Self::new(path, place, POINT).with_icon("⊕", None)
    }

    fn with_icon(self, sign: &'static str, toward: Option<DVec3>) -> Self {
        Self {
            figure: Figure::Icon(sign, toward),
            ..self
        }
    }

    /// The corners of its box, in the order of `Region::corners`.
    pub fn corners(&self) -> Option<Vec<DVec3>> {
        let Figure::Box(_, half) = self.figure else { return None };
        Some(
            Region { min: -half, max: half }
                .corners()
                .map(|corner| self.place + self.axes * corner)
                .collect(),
        )
    }
}

/// The whole object first, and then its parts. What has no place, as the wind has none, is put near `overhead`. `reach` is
/// the length of a line that shows a direction.
pub fn of_object(scene: &Scene, name: &str, overhead: DVec3, reach: f64) -> Vec<Part> {
    let path = Path::object(name);
    let whole = |place: DVec3, freedom: Freedom| Part::new(path.clone(), place, freedom);
    let along = |place: DVec3, direction: DVec3| Some(place + direction.normalize_or_zero() * reach);
    let point = |field: &str, place: Option<DVec3>| place.map(|place| Part::point(path.then(field), place));
    let pins = |pins: &[Pin]| {
        let pin = |(index, pin): (usize, &Pin)| Part::boxed(path.then("pins").then(index), "📌", pin.min, pin.max);
        pins.iter().enumerate().map(pin).collect::<Vec<Part>>()
    };
    let Some(object) = scene.objects.get(name) else {
        return Vec::new();
    };
    let (whole, parts) = match object {
        Object::Ground(_) => return Vec::new(),
        Object::Body(own) => {
            let part = Part::shaped(path.clone(), own.position, own.rotation_deg, &own.shape);
            (if own.visible { part } else { part.with_icon("⬜", None) }, Vec::new())
        }
        Object::Stack(own) => (
            Part::shaped(path.clone(), own.position, own.rotation_deg, &own.shape),
            Vec::new(),
        ),
        Object::SoftBody(own) => (
            Part::shaped(path.clone(), own.position, own.rotation_deg, &own.shape),
            pins(&own.pins),
        ),
        Object::Cloth(own) => {
            let part = match own.shape {
                ClothShape::Rect { corner, u, v, .. } => whole(
                    corner + (u + v) / 2.0,
                    Freedom {
                        stretches: true,
                        ..FREE
                    },
                ),
                ClothShape::Ball { position, .. } | ClothShape::Mesh { position, .. } => whole(position, FREE),
            };
            let regions = own.regions.iter().enumerate();
            let regions = regions
                .map(|(index, region)| Part::boxed(path.then("regions").then(index), "▣", region.min, region.max));
            (part, pins(&own.pins).into_iter().chain(regions).collect())
        }
        Object::Chain(own) => {
            let end = own.end.as_ref().map(|end| {
                end.position
                    .unwrap_or(own.root + own.direction.normalize_or_zero() * own.length)
            });
            (whole(own.root, FREE), Vec::from_iter(point("end.position", end)))
        }
        Object::PendulumWave(own) => (whole(own.position, UPRIGHT), Vec::new()),
        Object::DoublePendulum(own) => (whole(own.position, UNTURNED), Vec::new()),
        Object::Integrators(own) => (whole(own.position, UNTURNED), Vec::new()),
        Object::Character(own) => (whole(own.position, UPRIGHT).with_icon("🏃", None), Vec::new()),
        Object::MeasuredPath(own) => (whole(own.position, POINT).with_icon("📈", None), Vec::new()),
        Object::Launcher(own) => (
            whole(own.position, FREE).with_icon("🚀", along(own.position, own.aimed_velocity())),
            Vec::new(),
        ),
        Object::Vortex(own) => (
            whole(own.position, FREE).with_icon("🌀", along(own.position, own.axis)),
            Vec::new(),
        ),
        Object::Radial(own) => (whole(own.position, UNTURNED).with_icon("💥", None), Vec::new()),
        Object::Wind(own) => (
            whole(
                overhead,
                Freedom {
                    turns: [true; 3],
                    ..FIXED
                },
            )
            .with_icon("💨", along(overhead, own.velocity)),
            Vec::new(),
        ),
        Object::Noise(_) => (
            whole(overhead - DVec3::X * reach / 2.0, FIXED).with_icon("🌊", None),
            Vec::new(),
        ),
        Object::Pool(own) => (
            Part::boxed(path.clone(), "💧", own.region.min, own.region.max),
            Vec::new(),
        ),
        Object::Particles(own) => match own.source {
            ParticleSource::Emitter { position, .. } => (
                whole(position, FREE).with_icon("✨", along(position, own.velocity)),
                Vec::new(),
            ),
            _ => (
                whole(overhead + DVec3::X * reach / 2.0, FIXED).with_icon("✨", None),
                Vec::new(),
            ),
        },
        Object::Light(own) if own.ride.is_some() => (
            whole(overhead + DVec3::Y * reach / 2.0, FIXED).with_icon("💡", None),
            Vec::new(),
        ),
        Object::Light(own) => {
            let target = Some(own.target).filter(|_| own.shape != LightShape::Point);
            let part = whole(own.position, if target.is_some() { FREE } else { UNTURNED });
            (part.with_icon("💡", target), Vec::from_iter(point("target", target)))
        }
        Object::Joint(own) => {
            let centre = |name: &str| {
                if let Some(Object::Body(body)) = scene.objects.get(name) {
                    Some(body.position)
                } else {
                    None
                }
            };
            let place = own
                .anchor
                .or(own.to.as_deref().and_then(centre))
                .or(centre(&own.body))
                .unwrap_or(overhead);
            (
                whole(place, FREE).with_icon("🔗", centre(&own.body)),
                Vec::from_iter(point("body_anchor", own.body_anchor)),
            )
        }
        Object::Fluid(own) => {
            let parts = liquid_parts(own, &path, reach);
            let place = parts.first().map_or(overhead, |part| part.place);
            (
                whole(
                    place,
                    Freedom {
                        stretches: true,
                        ..FREE
                    },
                ),
                parts,
            )
        }
    };
    [vec![whole], parts].concat()
}

fn liquid_parts(fluid: &Fluid, path: &Path, reach: f64) -> Vec<Part> {
    let tank = fluid.tank.iter().map(|tank| Part {
        axes: rotation(fluid.tilt_deg),
        ..Part::boxed(path.then("tank"), "⬜", tank.min, tank.max)
    });
    let blocks = fluid.blocks.iter().enumerate().map(|(index, block)| {
        let path = path.then("blocks").then(index);
        match &block.shape {
            Some(shape) => Part::shaped(path, block.position, block.rotation_deg, shape).with_icon("💧", None),
            None => Part::boxed(path, "💧", block.min, block.max),
        }
    });
    let spouts = fluid.emitters.iter().enumerate().map(|(index, spout)| {
        let part = Part::new(
            path.then("emitters").then(index),
            spout.position,
            Freedom {
                stretches: true,
                ..FREE
            },
        );
        part.with_icon("🚿", Some(spout.position + spout.velocity.normalize_or_zero() * reach))
    });
    let drains = fluid
        .drains
        .iter()
        .enumerate()
        .map(|(index, drain)| Part::boxed(path.then("drains").then(index), "⏬", drain.min, drain.max));
    tank.chain(blocks).chain(spouts).chain(drains).collect()
}

/// The free ends of rulers and protractors.
pub fn of_measurements(scene: &Scene) -> Vec<Part> {
    let mut parts = Vec::new();
    for (index, measurement) in scene.measurements.iter().enumerate() {
        let spots: &[(&str, &Spot)] = match measurement {
            Measurement::Ruler { from, to, .. } => &[("from", from), ("to", to)],
            Measurement::Protractor { apex, from, to, .. } => &[("apex", apex), ("from", from), ("to", to)],
            _ => &[],
        };
        let free = spots.iter().filter(|(_, spot)| spot.object.is_none());
        let path = Path::default().then("measurements").then(index);
        parts.extend(free.map(|(field, spot)| Part::point(path.then(field).then("position"), spot.position)));
    }
    parts
}
