//! The objects as they are seen in a frame: between two ticks, and on their holders.

use std::sync::Arc;

use bevy::{app::AnimationSystems, prelude::*};
use kinetarium_core::{
    anchors::{Anchor, Frame, Placement},
    edits::Generation,
    kinds::Object,
    outputs::{Point, Publish},
    tick::Clock,
    track::{Shown, ShownTime},
};

use crate::{
    DrivenBones, KinetariumSystems,
    accept::{Accepted, Objects},
    attach::{is_own_holder, locate, space},
    bones,
    follow::between,
    placement::stand_in_anchor,
    settings::Pin,
};

/// Says that objects are drawn. Otherwise only a chain that drives bones needs to be shown.
#[derive(Resource)]
pub struct AreDrawn;

/// Whether a tick or an edit has come since the objects were last published.
#[derive(Resource, Default)]
struct NeedsPublishing(bool);

pub fn plugin(app: &mut App) {
    let order = KinetariumSystems::Show
        .after(AnimationSystems)
        .before(TransformSystems::Propagate);
    app.init_resource::<ShownTime>()
        .init_resource::<NeedsPublishing>()
        .configure_sets(PostUpdate, order)
        .add_systems(PostUpdate, show.in_set(KinetariumSystems::Show));
}

/// Takes in the objects' points, after a tick or an edit.
pub fn sample(world: &mut World, is_new_tick: bool) {
    world.resource_mut::<NeedsPublishing>().0 = true;
    let are_drawn = world.contains_resource::<AreDrawn>();
    for object in world.resource::<Objects>().0.clone() {
        let Ok(mut entity) = world.get_entity_mut(object) else {
            continue;
        };
        if !entity.contains::<Generation>() || !are_drawn && !entity.contains::<DrivenBones>() {
            continue;
        }
        entity.insert_if_new(Shown::default());
        edit_track(world, object, |world, track| {
            if is_new_tick {
                track.begin_tick();
            }
            track.sample(world.entity(object), world.resource(), world.resource());
        });
    }
}

/// Lends out an object's track, if it has one, along with the rest of the world.
fn edit_track(world: &mut World, object: Entity, edit: impl FnOnce(&mut World, &mut kinetarium_core::track::Track)) {
    let Some(mut shown) = world.get_mut::<Shown>(object) else {
        return;
    };
    let mut track = std::mem::take(Arc::make_mut(&mut shown.0));
    edit(world, &mut track);
    if let Some(mut shown) = world.get_mut::<Shown>(object) {
        *Arc::make_mut(&mut shown.0) = track;
    }
}

fn show(world: &mut World) {
    let clock = *world.resource::<Clock>();
    let lag = clock.step() * (1.0 - world.resource::<Time<Fixed>>().overstep_fraction_f64()).max(0.0);
    let time = ShownTime::new(clock.time() - lag, &clock);
    world.insert_resource(time);
    if std::mem::take(&mut world.resource_mut::<NeedsPublishing>().0) && world.contains_resource::<AreDrawn>() {
        world.run_schedule(Publish);
    }
    bones::read_poses(world);
    let mut objects = world.resource::<Objects>().0.clone();
    // Other objects may hang from the bones that these turn.
    objects.sort_by_key(|&object| world.get::<DrivenBones>(object).is_none());
    for object in objects {
        edit_track(world, object, |world, track| {
            track.interpolate(time.lag_share);
            catch_up(world, object, time.lag_share, &mut track.points);
            bones::turn(world, object, &track.points);
        });
    }
}

/// Moves points from where their holder was in the simulation to where it is in this frame.
fn catch_up(world: &World, object: Entity, lag_share: f64, points: &mut [Point]) -> Option<()> {
    let (accepted, placement) = world.entity(object).get_components::<(&Accepted, &Placement)>().ok()?;
    let correction = |name: Option<&str>| {
        let (holder, anchor): (Entity, &Anchor) = match name.filter(|name| !name.is_empty()) {
            Some(name) => {
                let holder = accepted.names.iter().find(|own| own.name == name)?.entity;
                (holder, stand_in_anchor(world, holder)?)
            }
            None => (object, &placement.carrier),
        };
        // Our own bodies are shown at the same moment as what hangs from them.
        if locate(world, holder)?
            .base
            .is_some_and(|base| is_own_holder(world, base))
        {
            return None;
        }
        let simulated = between(anchor.path[1], anchor.path[0], lag_share) * anchor.home.inverse();
        let actual = space(world, holder)?;
        (actual != simulated).then(|| actual * simulated.inverse())
    };
    let carry = |correction: Frame, points: &mut [Point]| {
        for point in points {
            point.position = correction.transform_point(point.position);
        }
    };
    let pins: &[Pin] = match &accepted.settings {
        Object::Cloth(cloth) => &cloth.pins,
        Object::SoftBody(soft_body) => &soft_body.pins,
        Object::Chain(chain) => {
            // Only the ends are moved to their holders: turning the whole would swing a long rope about.
            let shift = |name: Option<&str>, point: &Point| {
                correction(name).map_or_else(default, |own| own.transform_point(point.position) - point.position)
            };
            let root = shift(chain.attach_to.as_deref(), points.first()?);
            let tip = match &chain.end {
                None => root,
                Some(end) if end.attach_to.is_none() && placement.is_attached => default(),
                Some(end) => shift(end.attach_to.as_deref(), points.last()?),
            };
            for point in points {
                point.position += root.lerp(tip, point.shade.into());
            }
            return Some(());
        }
        _ => return None,
    };
    let holder = pins.first()?.attach_to.as_deref();
    if pins.iter().all(|pin| pin.attach_to.as_deref() == holder) {
        carry(correction(holder)?, points);
    }
    Some(())
}
