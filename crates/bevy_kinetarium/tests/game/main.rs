//! The plugin as a game uses it, with no window.

mod attachments;
mod bones;
mod lifecycle;
#[cfg(feature = "rapier")]
mod rapier;
mod scenes;

use std::time::Duration;

use bevy::{prelude::*, time::TimeUpdateStrategy};
use bevy_kinetarium::{prelude::*, settings::Dynamics};

const GRAVITY: f64 = 9.81;
/// Bevy's own rate for `Time<Fixed>`.
const TICK_RATE: f64 = 64.0;

/// A game that has not started yet, whose frames come at this rate.
fn bare_game(frame_rate: f64) -> App {
    let mut app = App::new();
    let frame = Duration::from_secs_f64(frame_rate.recip());
    app.add_plugins((MinimalPlugins, TransformPlugin))
        .insert_resource(TimeUpdateStrategy::ManualDuration(frame));
    app
}

/// A game after its first frame, in which no time passes.
fn game(frame_rate: f64) -> App {
    let mut app = bare_game(frame_rate);
    app.add_plugins(KinetariumPlugins);
    app.update();
    app
}

fn now(app: &App) -> f64 {
    app.world().resource::<Time<Virtual>>().elapsed_secs_f64()
}

/// Runs for this long, and calls `watch` after each frame.
fn run_watching(app: &mut App, seconds: f64, mut watch: impl FnMut(&mut App)) {
    let end = now(app) + seconds - 1e-6;
    while now(app) < end {
        app.update();
        watch(app);
    }
}

fn run(app: &mut App, seconds: f64) {
    run_watching(app, seconds, |_| {});
}

fn spawn(app: &mut App, bundle: impl Bundle) -> Entity {
    app.world_mut().spawn(bundle).id()
}

fn edit<T: Component<Mutability = bevy::ecs::component::Mutable>>(app: &mut App, entity: Entity) -> Mut<'_, T> {
    app.world_mut().get_mut(entity).unwrap()
}

fn points(app: &App, object: Entity) -> Vec<DVec3> {
    assert_eq!(app.world().get::<SettingsError>(object), None);
    let points = app.world().get::<Points>(object).expect("the object is built");
    points.iter().map(|point| point.position).collect()
}

fn tip(app: &App, chain: Entity) -> DVec3 {
    *points(app, chain).last().unwrap()
}

fn centre(app: &App, object: Entity) -> DVec3 {
    let points = points(app, object);
    points.iter().sum::<DVec3>() / points.len() as f64
}

fn entity_count(app: &mut App) -> usize {
    let mut entities = app.world_mut().query::<Entity>();
    entities.iter(app.world()).count()
}

/// A rope that hangs straight down from its origin.
fn rope(length: f64) -> Chain {
    Chain {
        root: DVec3::ZERO,
        length,
        dynamics: Dynamics {
            damping: 0.1,
            ..default()
        },
        ..default()
    }
}

#[track_caller]
fn assert_near(actual: DVec3, expected: DVec3, tolerance: f64) {
    assert!(
        actual.distance(expected) <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}
