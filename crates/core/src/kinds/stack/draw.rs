use super::Stack;
use crate::{
    draw::{Canvas, Paint},
    prelude::*,
    track::Shown,
};

pub fn paint(stacks: Query<(Ref<Active<Stack>>, Ref<Library>, &Shown, &mut Canvas)>) {
    for (settings, library, shown, mut canvas) in stacks {
        if settings.is_changed() || library.is_changed() {
            canvas.forget_body_shape();
        }
        let look = &settings.look;
        let paint = |shade| Paint::new(settings.colors.at(shade), look.surface).with_glow(look.glow);
        canvas.bodies(&shown.points, &settings.shape, &library, paint);
    }
}
