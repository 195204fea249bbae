//! What the settings alone say about a liquid: where it will be, and what is amiss.

use super::{Block, Fluid, Spout, SpoutShape, TankPose, block::Volume, settings::particles_in};
use crate::{
    kinds::{Object, flight::Ballistics},
    prelude::*,
    rigid::Geometry,
    shape::{Region, rotation},
};

/// A block is first looked into at this many places, and at its own spacing only if none of those has liquid.
const FEW_SAMPLES: f64 = 4000.0;

pub fn outline(settings: &Fluid, context: Context, points: &mut Vec<DVec3>) {
    if let Some(tank) = TankPose::of(settings, Frame::IDENTITY) {
        let swing = settings.shake.as_ref().map_or(DVec3::ZERO, |shake| shake.amplitude);
        return points.extend(tank.corners().flat_map(|corner| [corner - swing, corner + swing]));
    }
    let home = settings.home(context.library);
    points.extend(home.corners());
    let law = Ballistics {
        gravity: context.gravity,
        drag: 0.0,
    };
    let floor = home.min.y.min(0.0);
    for spout in &settings.emitters {
        for mouth in spout.middle_line() {
            let velocity = match spout.shape {
                SpoutShape::Ring { flare_deg, .. } => {
                    let (sin, cos) = flare_deg.to_radians().sin_cos();
                    let outward = (mouth - spout.position).normalize_or_zero();
                    spout.velocity * cos + outward * spout.velocity.length() * sin
                }
                _ => spout.velocity,
            };
            points.extend(law.path((mouth, velocity), floor, 3.0).into_iter().step_by(4));
        }
    }
    if context.has_ground() {
        points.extend(home.corners().map(|corner| corner.with_y(floor)));
    }
}

pub fn warnings(settings: &Fluid, context: Context, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    if settings.most_particles(settings.spacing, context.library) == 0 {
        let message = "it has no liquid; give it `emitters`, or `blocks` inside its tank";
        return vec![Finding::new(path.clone(), message)];
    }
    for (index, block) in settings.blocks.iter().enumerate() {
        let cause = why_empty(block, settings, context);
        let message = cause.map(|cause| format!("it comes out empty, since {cause}"));
        findings.extend(message.map(|message| Finding::new(path.then("blocks").then(index), message)));
    }
    for (index, spout) in settings.emitters.iter().enumerate() {
        let message = spout_trouble(spout, settings, context);
        findings.extend(message.map(|message| Finding::new(path.then("emitters").then(index), message)));
    }
    let others = context
        .objects
        .iter()
        .filter(|(name, _)| Some(*name) != path.object_name());
    let home = settings.home(context.library);
    let trouble = others
        .filter_map(|(name, object)| trouble_with(name, object, settings, &home, context))
        .next();
    findings.extend(trouble.map(|message| Finding::new(path.clone(), message)));
    findings
}

fn holds(region: &Region, place: DVec3) -> bool {
    place.clamp(region.min, region.max) == place
}

/// The name of a body, or of the ground, that all these places are inside of.
fn solid_round<'a>(places: &[DVec3], settings: &Fluid, context: Context<'a>) -> Option<&'a str> {
    let is_round = |object: &Object| match object {
        // A tank may be sunk in the ground.
        Object::Ground(_) => settings.tank.is_none() && places.iter().all(|place| place.y < 0.0),
        Object::Body(body) => {
            let turn = rotation(body.rotation_deg);
            let bounds = body.shape.bounds(body.position, turn, context.library);
            places.iter().all(|&place| holds(&bounds, place)) && {
                let geometry = Geometry::new(&body.shape, body.is_free(), context.library);
                let local = |place: &DVec3| (turn.inverse() * (place - body.position)).as_vec3();
                places
                    .iter()
                    .all(|place| geometry.obstacle_shape.is_within(local(place), 0.0))
            }
        }
        _ => false,
    };
    let mut objects = context.objects.iter();
    objects.find(|(_, object)| is_round(object)).map(|(name, _)| name)
}

/// Where a block's particles would be at this spacing, if nothing were in the way.
fn samples(block: &Block, settings: &Fluid, spacing: f64, library: &Library) -> Vec<DVec3> {
    let Some(bounds) = block.bounds(settings.tank.as_ref(), spacing, library) else {
        return Vec::new();
    };
    let volume = Volume::new(block, &bounds, bounds.min, spacing, library);
    let size = bounds.max - bounds.min;
    let counts = (size / spacing).round().max(DVec3::ONE).as_u64vec3();
    let tank = TankPose::of(settings, Frame::IDENTITY);
    let tilted = |place: DVec3| tank.map_or(place, |tank| tank.centre + tank.turn * (place - tank.centre));
    (0..counts.element_product())
        .map(|index| {
            [
                index % counts.x,
                index / counts.x % counts.y,
                index / (counts.x * counts.y),
            ]
        })
        .map(|cell| (DVec3::from(cell.map(|step| step as f64)) + 0.5) * size / counts.as_dvec3())
        .filter(|offset| volume.contains(offset.as_vec3()))
        .map(|offset| tilted(bounds.min + offset))
        .collect()
}

fn why_empty(block: &Block, settings: &Fluid, context: Context) -> Option<String> {
    let Some(bounds) = block.bounds(settings.tank.as_ref(), settings.spacing, context.library) else {
        let is_flat = block.bounds(None, settings.spacing, context.library).is_none();
        return Some(
            if is_flat {
                "it has no volume"
            } else {
                "it is outside the tank"
            }
            .into(),
        );
    };
    let count = particles_in(&bounds, settings.spacing);
    if count == 0 {
        return Some("it is smaller than a particle; lower the spacing".into());
    }
    let cause_at = |spacing: f64| {
        let places = samples(block, settings, spacing, context.library);
        if places.is_empty() {
            return Some("its shape is open, or thinner than the spacing".into());
        }
        solid_round(&places, settings, context).map(|name| format!("it is inside `{name}`"))
    };
    let coarseness = (count as f64 / FEW_SAMPLES).cbrt().max(1.0);
    cause_at(settings.spacing * coarseness).and_then(|_| cause_at(settings.spacing))
}

fn spout_trouble(spout: &Spout, settings: &Fluid, context: Context) -> Option<String> {
    // Particles are made within a spacing in front of the mouth.
    let ahead = spout.velocity.normalize_or_zero() * settings.spacing / 2.0;
    let places: Vec<DVec3> = spout.middle_line().into_iter().map(|place| place + ahead).collect();
    let tank = TankPose::of(settings, Frame::IDENTITY);
    let is_outside = |tank: TankPose, place: &DVec3| {
        (tank.turn.inverse() * (place - tank.centre))
            .abs()
            .cmpgt(tank.half)
            .any()
    };
    let liquids = context.objects.iter().filter_map(|(_, object)| match object {
        Object::Fluid(other) if other.meets(settings) => Some(other),
        _ => None,
    });
    let mut drains = liquids.flat_map(|liquid| &liquid.drains);
    if tank.is_some_and(|tank| places.iter().all(|place| is_outside(tank, place))) {
        Some("it is outside the tank, which is closed, so it pours nothing".into())
    } else if drains.any(|drain| places.iter().all(|&place| holds(drain, place))) {
        Some("it is inside a drain, which takes what it pours".into())
    } else if let Some(name) = solid_round(&places, settings, context) {
        Some(format!("it is inside `{name}`, so it pours nothing"))
    } else if matches!(spout.shape, SpoutShape::Slit { .. }) && spout.length() < 1e-3 * settings.spacing {
        Some("its slit has no length across the stream, so it pours nothing".into())
    } else {
        (spout.radius < settings.spacing / 2.0).then(|| "it is narrower than the spacing, so it only drips".into())
    }
}

fn trouble_with(name: &str, object: &Object, settings: &Fluid, home: &Region, context: Context) -> Option<String> {
    // Whatever is above it may fall in.
    let is_in_reach = |min: DVec3, max: DVec3| min.cmplt(home.max.with_y(f64::MAX)).all() && max.cmpgt(home.min).all();
    match object {
        Object::Fluid(other) if other.meets(settings) => (other.spacing > settings.spacing)
            .then(|| format!("it shares its tank with `{name}`, so it takes that liquid's spacing, which is coarser")),
        Object::Fluid(other) => {
            let theirs = other.home(context.library);
            is_in_reach(theirs.min, theirs.max).then(|| {
                format!("it flows through `{name}`; to meet, both need the same tank, or no tank and the same spacing")
            })
        }
        Object::Body(body) if body.is_free() && is_in_reach(body.position, body.position) => {
            let size = body.shape.bounds(DVec3::ZERO, DQuat::IDENTITY, context.library);
            ((size.max - size.min).max_element() < 2.0 * settings.spacing).then(|| {
                format!("`{name}` is under two spacings wide, so it neither floats nor sinks truly; lower the spacing")
            })
        }
        _ => None,
    }
}
