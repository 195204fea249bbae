use bevy::math::Vec3Swizzles;

use super::{DoublePendulum, DoublePendulumState};
use crate::{
    draw::{Canvas, Paint},
    prelude::*,
    track::{Shown, ShownTime},
};

const ROD: Paint = Paint::fitting(Color::hex(0x5b6274));

pub fn paint(fans: Query<(&Active<DoublePendulum>, &DoublePendulumState, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, state, shown, mut canvas) in fans {
        canvas.balls(
            &shown.points,
            &settings.colors(),
            Finish::of(Surface::Gloss),
            settings.glow,
        );
        if !settings.show_rods {
            continue;
        }
        let pivot = settings.position;
        let radius = settings.bob_radius;
        let half_axle = DVec3::Z * (settings.depth / 2.0 + radius);
        canvas.rod(pivot - half_axle, pivot + half_axle, 0.6 * radius, ROD);
        for (tip, arm) in shown.points.iter().zip(state.elbows(time.lag)) {
            let elbow = (pivot.xy() + arm).extend(tip.position.z);
            let paint = Paint::new(settings.colors.at(tip.shade), Surface::Gloss);
            canvas.rod(pivot.with_z(elbow.z), elbow, 0.08 * radius, ROD);
            canvas.rod(elbow, tip.position, 0.08 * radius, ROD);
            canvas.ball(elbow, 0.45 * radius, paint);
        }
    }
}
