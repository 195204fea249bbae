use super::{PendulumWave, Pivots, WaveLayout};
use crate::{
    curve::catmull_rom,
    draw::{Canvas, Paint},
    prelude::*,
    track::Shown,
};

/// The beam's radius, in rod radii.
const BEAM_THICKNESS: f64 = 6.0;
/// The cables that hold the beam reach this many metres up, out of most views.
const CABLE_LENGTH: f64 = 40.0;
/// A beam that bends has at least this many segments.
const BEAM_SEGMENTS: usize = 72;

pub fn paint(waves: Query<(&Active<PendulumWave>, &Pivots, &Shown, &mut Canvas)>) {
    for (settings, Pivots(pivots), shown, mut canvas) in waves {
        let metal = Paint::fitting(settings.rod_color);
        if settings.show_bobs {
            canvas.balls(&shown.points, &settings.colors(), settings.finish, settings.glow);
        }
        if settings.show_rods {
            for (bob, &pivot) in shown.points.iter().zip(pivots) {
                canvas.rod(pivot, bob.position, settings.rod_radius, metal);
            }
        }
        if settings.show_beam {
            paint_beam(settings, pivots, metal, &mut canvas);
        }
    }
}

fn paint_beam(settings: &PendulumWave, pivots: &[DVec3], metal: Paint, canvas: &mut Canvas) {
    let (Some(&first), Some(&last)) = (pivots.first(), pivots.last()) else {
        return;
    };
    let radius = settings.rod_radius * BEAM_THICKNESS;
    let mut hangers: Vec<DVec3> = (0..3).map(|third| pivots[pivots.len() * (2 * third + 1) / 6]).collect();
    let path = match settings.layout {
        WaveLayout::Row => {
            let overhang = (last - first).normalize_or(DVec3::X) * 2.0 * settings.bob_radius;
            hangers = vec![first - overhang, last + overhang];
            vec![first - overhang * 1.5, last + overhang * 1.5]
        }
        WaveLayout::Ring => rounded(pivots, true),
        WaveLayout::Spiral { .. } => rounded(pivots, false),
    };
    for pair in path.windows(2) {
        // Each segment runs a little into the next, so that bends show no gap.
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
    let count = pivots.len();
    let steps = BEAM_SEGMENTS.div_ceil(count);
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
