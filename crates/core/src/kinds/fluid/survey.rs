//! What the settings alone say about a liquid: where it will be, and what is amiss.

use super::{Fluid, TankPose};
use crate::{
    kinds::{Object, flight::Ballistics},
    prelude::*,
};

pub fn outline(settings: &Fluid, context: Context, points: &mut Vec<DVec3>) {
    if let Some(tank) = TankPose::of(settings, Frame::IDENTITY) {
        let swing = settings.shake.as_ref().map_or(DVec3::ZERO, |shake| shake.amplitude);
        return points.extend(tank.corners().flat_map(|corner| [corner - swing, corner + swing]));
    }
    let home = settings.home();
    points.extend(home.corners());
    let law = Ballistics {
        gravity: context.gravity,
        drag: 0.0,
    };
    let floor = home.min.y.min(0.0);
    for spout in &settings.emitters {
        points.extend(
            law.path((spout.position, spout.velocity), floor, 3.0)
                .into_iter()
                .step_by(4),
        );
    }
    if context.has_ground() {
        points.extend(home.corners().map(|corner| corner.with_y(floor)));
    }
}

pub fn warnings(settings: &Fluid, context: Context, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    if settings.most_particles() == 0 {
        findings.push(Finding::new(
            path.clone(),
            "it has no liquid; give it `emitters`, or `blocks` inside its tank",
        ));
    }
    let is_outside = |place: DVec3| {
        TankPose::of(settings, Frame::IDENTITY).is_some_and(|tank| {
            (tank.turn.inverse() * (place - tank.centre))
                .abs()
                .cmpgt(tank.half)
                .any()
        })
    };
    let outside = settings
        .emitters
        .iter()
        .enumerate()
        .filter(|(_, spout)| is_outside(spout.position));
    findings.extend(outside.map(|(index, _)| {
        Finding::new(
            path.then("emitters").then(index),
            "it is outside the tank, which is closed, so it pours nothing",
        )
    }));
    let thin = settings
        .emitters
        .iter()
        .enumerate()
        .filter(|(_, spout)| spout.radius < settings.spacing / 2.0);
    findings.extend(thin.map(|(index, _)| {
        Finding::new(
            path.then("emitters").then(index),
            "it is narrower than the spacing, so it only drips",
        )
    }));
    let home = settings.home();
    // Whatever is above it may fall in.
    let is_in_reach = |min: DVec3, max: DVec3| min.cmplt(home.max.with_y(f64::MAX)).all() && max.cmpgt(home.min).all();
    let trouble = context
        .objects
        .iter()
        .filter(|(name, _)| Some(*name) != path.object_name())
        .find_map(|(name, object)| match object {
            Object::Fluid(other) if is_in_reach(other.home().min, other.home().max) => {
                Some(format!("two liquids do not meet, so it flows through `{name}`"))
            }
            Object::Body(body) if body.is_free() && is_in_reach(body.position, body.position) => {
                let size = body.shape.bounds(DVec3::ZERO, DQuat::IDENTITY, context.library);
                ((size.max - size.min).max_element() < 2.0 * settings.spacing).then(|| {
                    format!(
                        "`{name}` is under two spacings wide, so it neither floats nor sinks truly; lower the spacing"
                    )
                })
            }
            _ => None,
        });
    findings.extend(trouble.map(|message| Finding::new(path.clone(), message)));
    findings
}
