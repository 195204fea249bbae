use bevy::prelude::*;

use crate::{
    scene::{Particles, Pool, Surface},
    sim::{
        Shown,
        objects::{particles::ParticlesActor, pool::PoolActor, sparks::Sparks},
    },
    view::{
        canvas::{Canvas, Shades},
        ribbons::Knot,
        shapes::MeshShape,
        solids::Paint,
    },
};

/// A particle is drawn as the streak that it makes in this many seconds.
const SHUTTER: f32 = 1.0 / 60.0;

pub fn draw_particles(settings: &Particles, shown: &Shown, canvas: &mut Canvas) {
    if let Some(actor) = shown.actor.downcast_ref::<ParticlesActor>() {
        draw(
            &actor.sparks,
            shown.lag,
            &Shades::of(|shade| shown.object.color(shade)),
            settings.glow as f32,
            canvas,
        );
    }
}

pub fn draw_pool(settings: &Pool, shown: &Shown, canvas: &mut Canvas) {
    let (min, max) = (settings.region.min.as_vec3(), settings.region.max.as_vec3());
    let paint = Paint {
        color: settings.color,
        glow: 0.15,
        surface: Surface::Glass,
    };
    canvas.solids.add(
        MeshShape::Box((max - min).max(Vec3::splat(1e-3))),
        Transform::from_translation(min.midpoint(max)),
        paint,
    );
    if let Some(actor) = shown.actor.downcast_ref::<PoolActor>() {
        draw(
            &actor.sparks,
            shown.lag,
            &Shades::of(|shade| shown.object.color(shade)),
            0.3,
            canvas,
        );
    }
}

/// They are shown as they were `lag` seconds ago.
pub fn draw(sparks: &Sparks, lag: f64, shades: &Shades, glow: f32, canvas: &mut Canvas) {
    for (point, spark) in sparks
        .points
        .iter()
        .zip(&sparks.all)
        .filter(|(_, spark)| f64::from(spark.age) >= lag)
    {
        let (position, life) = (spark.position - spark.velocity * lag as f32, 1.0 - point.shade);
        let streak = spark.velocity * SHUTTER.min(spark.age);
        let along = canvas.across_view(position, streak) * 1.5 * point.radius;
        let light = shades.at(point.shade) * (1.0 + glow * life);
        let knot = |position, opacity: f32| Knot {
            position,
            half_width: point.radius * (0.6 + 0.9 * opacity),
            color: light.extend(opacity * (4.0 * life).min(1.0)),
        };
        canvas.strip.add(&[
            knot(position - streak - along, 0.0),
            knot(position, 1.0),
            knot(position + along, 0.0),
        ]);
    }
}
