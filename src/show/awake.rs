//! Keeps the screen saver off during opening hours.

use bevy::prelude::*;

use super::Show;

/// On X11 the idle timers are reset now and then, as a key press would.
#[cfg(all(unix, not(target_os = "macos")))]
pub(super) fn keep(show: Res<Show>, real: Res<Time<Real>>, mut next: Local<f64>) {
    use x11rb::protocol::xproto::{ConnectionExt, ScreenSaver};
    /// In seconds.
    const INTERVAL: f64 = 20.0;
    if show.is_open && real.elapsed_secs_f64() >= *next {
        *next = real.elapsed_secs_f64() + INTERVAL;
        // Some Wayland desktops have no X server. The show goes on without the reset.
        if let Ok((server, _)) = x11rb::connect(None)
            && let Ok(request) = server.force_screen_saver(ScreenSaver::RESET)
        {
            let _ = request.check();
        }
    }
}

#[cfg(any(windows, target_os = "macos"))]
pub(super) fn keep(show: Res<Show>, _main_thread: bevy::ecs::system::NonSendMarker) {
    thread_local! {
        static HOLD: std::cell::RefCell<Option<keepawake::KeepAwake>> = const { std::cell::RefCell::new(None) };
    }
    HOLD.with_borrow_mut(|hold| {
        if show.is_open != hold.is_some() {
            *hold = show
                .is_open
                .then(|| keepawake::Builder::default().display(true).idle(true).create().ok())
                .flatten();
        }
    });
}
