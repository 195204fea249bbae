use bevy::math::DVec3;

use crate::{
    curve::catmull_rom,
    scene::{PendulumWave, Surface, WaveLayout},
    sim::{Shown, objects::wave::WaveActor},
    view::{canvas::Canvas, solids::Paint},
};

/// The beam's radius, in rod radii.
const BEAM_THICKNESS: f64 = 6.0;
/// The cables that hold the beam reach this many metres up, out of most views.
const CABLE_LENGTH: f64 = 40.0;
/// A beam that bends has at least this many lengths.
const BEAM_LENGTHS: usize = 72;

pub fn draw(settings: &PendulumWave, shown: &Shown, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<WaveActor>() else {
        return;
    };
    let metal = Paint::plain(settings.rod_color, Surface::Metal);
    if settings.show_bobs {
        canvas.points(shown, Surface::Gloss, settings.glow);
    }
    for (point, bob) in shown.points.iter().zip(&actor.bobs).filter(|_| settings.show_rods) {
        canvas.rod(bob.pivot, point.position, settings.rod_radius, metal);
    }
    if settings.show_beam {
        draw_beam(
            settings,
            actor.bobs.iter().map(|bob| bob.pivot).collect(),
            metal,
            canvas,
        );
    }
}

fn draw_beam(settings: &PendulumWave, mut path: Vec<DVec3>, metal: Paint, canvas: &mut Canvas) {
    let (first, last, radius) = (path[0], path[path.len() - 1], settings.rod_radius * BEAM_THICKNESS);
    let mut hangers: Vec<DVec3> = (0..3).map(|third| path[path.len() * (2 * third + 1) / 6]).collect();
    match settings.layout {
        WaveLayout::Row => {
            let overhang = (last - first).normalize_or(DVec3::X) * 2.0 * settings.bob_radius;
            hangers = vec![first - overhang, last + overhang];
            path = vec![first - overhang * 1.5, last + overhang * 1.5];
        }
        WaveLayout::Ring => path = rounded(&path, true),
        WaveLayout::Spiral { .. } => path = rounded(&path, false),
    }
    for pair in path.windows(2) {
        // Each length runs a little into the next, so that bends show no gap.
        let overlap = (pair[1] - pair[0]).normalize_or_zero() * radius * 0.2;
        canvas.rod(pair[0] - overlap, pair[1] + overlap, radius, metal);
    }
    for hanger in hangers {
        canvas.rod(
            hanger,
            hanger + DVec3::Y * CABLE_LENGTH,
            settings.rod_radius * 0.7,
            metal,
        );
    }
}

/// A smooth line through the pivots.
fn rounded(pivots: &[DVec3], is_closed: bool) -> Vec<DVec3> {
    let (count, steps) = (pivots.len(), BEAM_LENGTHS.div_ceil(pivots.len()));
    let pivot = |after: usize| {
        pivots[if is_closed {
            (after + count - 1) % count
        } else {
            after.clamp(1, count) - 1
        }]
    };
    let place = |step: usize| {
        let around = [0, 1, 2, 3].map(|offset| (pivot(step / steps + offset) - pivots[0]).as_vec3());
        pivots[0] + catmull_rom(around, (step % steps) as f32 / steps as f32).as_dvec3()
    };
    (0..=steps * (count - usize::from(!is_closed))).map(place).collect()
}
