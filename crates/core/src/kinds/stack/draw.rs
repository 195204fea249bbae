use super::Stack;
use crate::{
    draw::{Canvas, Paint},
    look::shows_own_materials,
    prelude::*,
    track::Shown,
};

pub fn paint(stacks: Query<(Ref<Active<Stack>>, Ref<Library>, &Shown, &mut Canvas)>) {
    let plain = Stack::default();
    for (settings, library, shown, mut canvas) in stacks {
        if settings.is_changed() || library.is_changed() {
            canvas.forget_body_shape();
        }
        let look = &settings.look;
        let paint = |shade| Paint::finished(settings.colors.at(shade), look.finish).with_glow(look.glow);
        let has_own_materials = shows_own_materials(settings.own_materials, settings.colors != plain.colors);
        if let Some(letters) = settings.letters(&library.frozen()) {
            for (point, (piece, _)) in shown.points.iter().zip(&letters.pieces) {
                canvas.model(point, piece, has_own_materials, paint(point.shade));
            }
            continue;
        }
        canvas.bodies(&shown.points, &settings.shape, has_own_materials, &library, paint);
    }
}
