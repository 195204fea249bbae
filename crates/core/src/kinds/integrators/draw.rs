use super::{Integrators, LabSystem};
use crate::{
    draw::{Canvas, Paint},
    prelude::*,
    track::Shown,
};

const ROD: Paint = Paint::fitting(Color::hex(0x5b6274));
const SUN: Paint = Paint::new(Color::hex(0xffd9a0), Surface::Matte).with_glow(8.0);

pub fn paint(labs: Query<(&Active<Integrators>, &Shown, &mut Canvas)>) {
    for (settings, shown, mut canvas) in labs {
        canvas.balls(
            &shown.points,
            &settings.colors(),
            Finish::of(Surface::Gloss),
            settings.glow,
        );
        for (point, origin) in shown.points.iter().zip(settings.origins()) {
            match settings.system {
                LabSystem::Spring { .. } => {
                    canvas.ball(origin, 0.5 * settings.bob_radius, ROD);
                    canvas.rod(origin, point.position, 0.08 * settings.bob_radius, ROD);
                }
                LabSystem::Orbit { .. } => canvas.ball(origin, 1.4 * settings.bob_radius, SUN),
                LabSystem::Projectile { .. } => {}
            }
        }
    }
}
