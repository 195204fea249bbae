use bevy::math::{DVec3, Vec3};

use crate::{
    scene::{Color, DoublePendulum, Integrators, LabSystem, MeasuredPath, Surface},
    sim::{
        Shown,
        objects::{double_pendulum::DoublePendulumActor, integrators::IntegratorsActor, measured::MeasuredActor},
    },
    view::{canvas::Canvas, solids::Paint},
};

const ROD: Paint = Paint {
    color: Color::hex(0x5b6274),
    glow: 0.0,
    surface: Surface::Metal,
};
const SUN: Paint = Paint {
    color: Color::hex(0xffd9a0),
    glow: 8.0,
    surface: Surface::Matte,
};
/// A longer measured path is drawn from this many of its rows.
const MAX_ROWS: usize = 5000;

pub fn draw_double_pendulums(settings: &DoublePendulum, shown: &Shown, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<DoublePendulumActor>() else {
        return;
    };
    canvas.points(shown, Surface::Gloss, settings.glow);
    if settings.show_rods {
        let (radius, half_axle) = (
            settings.bob_radius,
            DVec3::Z * (settings.depth / 2.0 + settings.bob_radius),
        );
        canvas.rod(
            settings.position - half_axle,
            settings.position + half_axle,
            0.6 * radius,
            ROD,
        );
        for (tip, elbow) in shown.points.iter().zip(actor.elbows(shown.lag)) {
            canvas.rod(settings.position.with_z(elbow.z), elbow, 0.08 * radius, ROD);
            canvas.rod(elbow, tip.position, 0.08 * radius, ROD);
            canvas.ball(
                elbow,
                0.45 * radius,
                Paint::plain(settings.colors.at(tip.shade), Surface::Gloss),
            );
        }
    }
}

pub fn draw_integrators(settings: &Integrators, shown: &Shown, canvas: &mut Canvas) {
    canvas.points(shown, Surface::Gloss, settings.glow);
    for (point, origin) in shown.points.iter().zip(IntegratorsActor::origins(settings)) {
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

pub fn draw_measured(settings: &MeasuredPath, shown: &Shown, canvas: &mut Canvas) {
    let Some(track) = shown
        .actor
        .downcast_ref::<MeasuredActor>()
        .and_then(|actor| actor.track.as_ref())
    else {
        return;
    };
    let rows = track.0.iter().step_by(track.0.len().div_ceil(MAX_ROWS));
    canvas.dashes(
        &rows
            .map(|row| (row.1 + settings.position).as_vec3())
            .collect::<Vec<Vec3>>(),
        settings.color,
    );
    canvas.points(shown, Surface::Matte, 1.0);
}
