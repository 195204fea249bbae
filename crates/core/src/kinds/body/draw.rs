use super::{Body, BodyState};
use crate::{
    draw::{Canvas, Paint},
    prelude::*,
    track::Shown,
};

pub fn paint(bodies: Query<(Ref<Active<Body>>, Ref<Library>, &BodyState, &Shown, &mut Canvas)>) {
    for (settings, library, state, shown, mut canvas) in bodies {
        if settings.is_changed() || library.is_changed() {
            canvas.forget_body_shape();
        }
        if settings.visible {
            let paint = Paint::new(settings.color, settings.look.surface).with_glow(settings.look.glow);
            canvas.bodies(&shown.points, &settings.shape, &library, |_| paint);
        }
        canvas.dashes(&state.flight.path, settings.color);
    }
}
