use super::Particles;
use crate::{
    draw::Canvas,
    kinds::sparks::{Sparks, draw::paint_sparks},
    prelude::*,
    track::ShownTime,
};

pub fn paint(emitters: Query<(&Active<Particles>, &Sparks, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, sparks, mut canvas) in emitters {
        paint_sparks(sparks, time.lag, &settings.colors(), settings.glow as f32, &mut canvas);
    }
}
