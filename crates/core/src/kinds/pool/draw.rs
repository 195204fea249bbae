use bevy::transform::components::Transform;

use super::Pool;
use crate::{
    draw::{Canvas, MeshShape, Paint},
    kinds::sparks::{Sparks, draw::paint_sparks},
    prelude::*,
    track::ShownTime,
};

pub fn paint(pools: Query<(&Active<Pool>, &Sparks, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, drops, mut canvas) in pools {
        let min = settings.region.min.as_vec3();
        let max = settings.region.max.as_vec3();
        let shape = MeshShape::Box((max - min).max(Vec3::splat(1e-3)), None);
        let paint = Paint::veil(settings.color, 0.28).with_glow(0.15);
        canvas.solid(&shape, Transform::from_translation(min.midpoint(max)), paint);
        paint_sparks(drops, time.lag, &settings.colors(), 0.3, &mut canvas);
    }
}
