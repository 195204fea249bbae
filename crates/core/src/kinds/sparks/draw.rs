use super::Sparks;
use crate::{
    draw::{Canvas, ColorTable, Knot},
    prelude::*,
};

/// A spark is drawn as the streak that it makes in this many seconds.
const SHUTTER: f32 = 1.0 / 60.0;

/// Shows them as they were `lag` seconds ago.
pub fn paint_sparks(sparks: &Sparks, lag: f64, colors: &PointColors, glow: f32, canvas: &mut Canvas) {
    if sparks.all.is_empty() {
        return;
    }
    let colors = ColorTable::new(|shade| colors.at(shade));
    for spark in sparks.all.iter().filter(|spark| f64::from(spark.age) >= lag) {
        let position = spark.position - spark.velocity * lag as f32;
        let life = 1.0 - spark.shade();
        let streak = spark.velocity * SHUTTER.min(spark.age);
        let along = canvas.view.across(position, streak) * 1.5 * sparks.radius;
        let light = colors.at(spark.shade()) * (1.0 + glow * life);
        if canvas.view.is_capturing {
            canvas.dots.add(position, sparks.radius * (4.0 * life).min(1.0), light);
            continue;
        }
        let knot = |position: Vec3, opacity: f32| Knot {
            position,
            half_width: sparks.radius * (0.6 + 0.9 * opacity),
            color: light.extend(opacity * (4.0 * life).min(1.0)),
        };
        canvas.ribbons.add(&[
            knot(position - streak - along, 0.0),
            knot(position, 1.0),
            knot(position + along, 0.0),
        ]);
    }
}
