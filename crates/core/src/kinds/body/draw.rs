use super::{Body, BodyState};
use crate::{
    draw::{Canvas, Paint},
    look::shows_own_materials,
    prelude::*,
    track::Shown,
};

pub fn paint(bodies: Query<(Ref<Active<Body>>, Ref<Library>, &BodyState, &Shown, &mut Canvas)>) {
    let plain = Body::default();
    for (settings, library, state, shown, mut canvas) in bodies {
        if settings.is_changed() || library.is_changed() {
            canvas.forget_body_shape();
        }
        if settings.visible {
            let paint = Paint::finished(settings.color, settings.look.finish).with_glow(settings.look.glow);
            let has_own_materials = shows_own_materials(settings.own_materials, settings.color != plain.color);
            canvas.bodies(&shown.points, &settings.shape, has_own_materials, &library, |_| paint);
        }
        canvas.dashes(&state.flight.path, settings.color);
    }
}
