use super::{MeasuredPath, MeasuredPathState};
use crate::{draw::Canvas, prelude::*, track::Shown};

/// A longer path is drawn from this many of its rows.
const MAX_ROWS: usize = 5000;

pub fn paint(paths: Query<(&Active<MeasuredPath>, &MeasuredPathState, &Shown, &mut Canvas)>) {
    for (settings, state, shown, mut canvas) in paths {
        let Some(track) = &state.track else { continue };
        for polyline in track.polylines(MAX_ROWS) {
            let path: Vec<Vec3> = polyline
                .into_iter()
                .map(|position| (position + settings.position).as_vec3())
                .collect();
            canvas.dashes(&path, settings.color);
        }
        canvas.balls(&shown.points, &settings.colors(), Finish::of(Surface::Matte), 1.0);
    }
}
