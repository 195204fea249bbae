use bevy::prelude::*;

use crate::{
    scene::{Particles, Pool, Surface},
    sim::{
        Shown,
        objects::{particles::ParticlesActor, pool::PoolActor, sparks::Sparks},
    },
    view::{canvas::Canvas, forms::Form, ribbons::Knot, solids::Paint},
};

/// A particle is drawn as the streak that it makes in this many seconds.
const SHUTTER: f32 = 1.0 / 60.0;
/// Colours are looked up in a table of this many, since mixing one takes longer than drawing a particle.
const SHADES: usize = 64;

pub fn draw_particles(settings: &Particles, shown: &Shown, canvas: &mut Canvas) {
    if let Some(actor) = shown.actor.downcast_ref::<ParticlesActor>() {
        draw(&actor.sparks, shown, settings.glow as f32, canvas);
    }
}

pub fn draw_pool(settings: &Pool, shown: &Shown, canvas: &mut Canvas) {
    let (min, max) = (settings.region.min.as_vec3(), settings.region.max.as_vec3());
    let paint = Paint { color: settings.color, glow: 0.15, surface: Surface::Glass };
    canvas.solids.add(
        Form::Box((max - min).max(Vec3::splat(1e-3))),
        Transform::from_translation(min.midpoint(max)),
        paint,
    );
    if let Some(actor) = shown.actor.downcast_ref::<PoolActor>() {
        draw(&actor.sparks, shown, 0.3, canvas);
    }
}

fn draw(sparks: &Sparks, shown: &Shown, glow: f32, canvas: &mut Canvas) {
    let colors: [Vec3; SHADES] =
        std::array::from_fn(|shade| shown.object.color(shade as f32 / (SHADES - 1) as f32).linear().to_vec3());
    for (point, spark) in shown.points.iter().zip(&sparks.all).filter(|(_, spark)| f64::from(spark.age) >= shown.lag) {
        let (position, life) = (point.position.as_vec3(), 1.0 - point.shade);
        let streak = spark.velocity * SHUTTER.min(spark.age);
        let along = canvas.across_view(position, streak) * 1.5 * point.radius;
        let light = colors[(point.shade * (SHADES - 1) as f32) as usize % SHADES] * (1.0 + glow * life);
        let knot = |position, opacity: f32| Knot {
            position,
            half_width: point.radius * (0.6 + 0.9 * opacity),
            color: light.extend(opacity * (4.0 * life).min(1.0)),
        };
        canvas.strip.add(&[knot(position - streak - along, 0.0), knot(position, 1.0), knot(position + along, 0.0)]);
    }
}
