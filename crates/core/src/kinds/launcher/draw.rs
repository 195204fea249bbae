use super::{Launcher, LauncherState};
use crate::{draw::Canvas, prelude::*, track::Shown};

pub fn paint(launchers: Query<(&Active<Launcher>, &LauncherState, &Shown, &mut Canvas)>) {
    for (settings, state, shown, mut canvas) in launchers {
        let look = &settings.look;
        canvas.balls(&shown.points, &settings.colors(), look.finish, look.glow);
        for (point, shot) in shown.points.iter().zip(&state.shots) {
            canvas.dashes(&shot.flight.path, settings.colors.at(point.shade));
        }
    }
}
