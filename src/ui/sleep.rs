//! A window that is paused and untouched, or hidden, draws nothing.

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use bevy::{
    ecs::system::NonSendMarker,
    prelude::*,
    render::{Render, RenderApp, render_resource::PipelineCache},
    window::{PrimaryWindow, RequestRedraw, WindowEvent},
    winit::{EventLoopProxyWrapper, UpdateMode, WINIT_WINDOWS, WinitSettings, WinitUserEvent},
};
use bevy_egui::EguiContext;

use super::{
    document::{Document, Stamp, stamp_of},
    exporter::Exporter,
    recorder::Recorder,
    recovery::BACKUP_INTERVAL,
    status::Status,
    timeline::Seek,
    transport::Transport,
};
use crate::{control::Controls, view::Exhibit};

/// After the last thing that happened it stays awake for this long and for this many frames, in which the picture
/// settles and unsaved work is backed up.
const LINGER: Duration = BACKUP_INTERVAL.saturating_add(Duration::from_secs(1));
const LINGER_FRAMES: u32 = 12;
/// How often a sleeping window's file and messages are looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(40);
/// Asking whether the window is minimised takes a round trip to the desktop.
const MINIMISED_INTERVAL: Duration = Duration::from_secs(1);

pub fn plugin(app: &mut App) {
    let is_compiling = Arc::new(AtomicBool::new(false));
    let shared = Arc::clone(&is_compiling);
    app.sub_app_mut(RenderApp)
        .add_systems(Render, move |pipelines: Res<PipelineCache>| {
            shared.store(pipelines.waiting_pipelines().next().is_some(), Ordering::Relaxed);
        });
    let sleep = Sleep {
        is_asleep: false,
        is_covered: false,
        is_minimised: (false, Instant::now()),
        stirred: (Instant::now(), 0),
        is_compiling,
        watched: Arc::default(),
    };
    app.insert_resource(sleep)
        .add_systems(Startup, start_watch)
        .add_systems(Update, decide.after(super::EditorSystems::Play))
        .add_systems(Last, refuse_repaints);
}

#[derive(Resource)]
pub struct Sleep {
    pub is_asleep: bool,
    is_covered: bool,
    /// With when that was asked.
    is_minimised: (bool, Instant),
    /// When something last happened, and the frames since.
    stirred: (Instant, u32),
    is_compiling: Arc<AtomicBool>,
    /// Set while it sleeps in plain view: the scene's file, as it was last seen.
    watched: Arc<Mutex<Option<(PathBuf, Stamp)>>>,
}

/// Wakes the window when its file changes or a message arrives.
fn start_watch(sleep: Res<Sleep>, controls: Res<Controls>, proxy: Res<EventLoopProxyWrapper>) {
    let watched = Arc::clone(&sleep.watched);
    let inbox = Arc::clone(&controls.inbox);
    let proxy = (**proxy).clone();
    thread::spawn(move || {
        loop {
            thread::sleep(WATCH_INTERVAL);
            let mut watched = watched.lock().unwrap_or_else(PoisonError::into_inner);
            if watched
                .take_if(|(file, stamp)| !inbox.is_empty() || stamp_of(file) != *stamp)
                .is_some()
            {
                let _ = proxy.send_event(WinitUserEvent::WakeUp);
            }
        }
    });
}

/// egui's requests for a frame get through in any update mode, both as messages and by a callback. A window that is
/// awake draws without them.
fn refuse_repaints(
    sleep: Res<Sleep>,
    mut requests: ResMut<Messages<RequestRedraw>>,
    mut contexts: Query<&mut EguiContext>,
) {
    if !sleep.is_asleep {
        return;
    }
    requests.clear();
    for mut context in &mut contexts {
        context.get_mut().set_request_repaint_callback(|_| ());
    }
}

fn decide(
    mut sleep: ResMut<Sleep>,
    mut settings: ResMut<WinitSettings>,
    mut events: MessageReader<WindowEvent>,
    mut transport: ResMut<Transport>,
    window: Single<Entity, With<PrimaryWindow>>,
    (recorder, exporter, seek): (Res<Recorder>, Res<Exporter>, Res<Seek>),
    (controls, exhibit, status, document): (Res<Controls>, Res<Exhibit>, Res<Status>, Res<Document>),
    _main_thread: NonSendMarker,
) {
    let mut is_touched = false;
    for event in events.read() {
        // The mouse's raw motion comes from anywhere on the desktop.
        is_touched |= !matches!(event, WindowEvent::MouseMotion(_) | WindowEvent::RequestRedraw(_));
        if let WindowEvent::WindowOccluded(event) = event {
            sleep.is_covered = event.occluded;
        }
    }
    if sleep.is_asleep || sleep.is_minimised.1.elapsed() > MINIMISED_INTERVAL {
        let is_minimised = WINIT_WINDOWS.with_borrow(|windows| windows.get_window(*window)?.is_minimized());
        sleep.is_minimised = (is_minimised == Some(true), Instant::now());
    }
    let is_hidden = sleep.is_covered || sleep.is_minimised.0;
    let is_working =
        seek.target.is_some() || exhibit.playback.motion.is_filling_in() || sleep.is_compiling.load(Ordering::Relaxed);
    let has_news = recorder.is_busy() || exporter.is_busy() || controls.is_busy() || status.visible_note().is_some();
    let was_woken = sleep.is_asleep && sleep.watched.lock().is_ok_and(|watched| watched.is_none());
    sleep.stirred = match is_touched || !is_hidden && (was_woken || is_working || has_news || !transport.paused) {
        true => (Instant::now(), 0),
        false => (sleep.stirred.0, sleep.stirred.1.saturating_add(1)),
    };
    sleep.is_asleep = sleep.stirred.0.elapsed() > LINGER && sleep.stirred.1 > LINGER_FRAMES;
    transport.has_slept = sleep.is_asleep;
    let watched = (sleep.is_asleep && !is_hidden).then(|| {
        let file = PathBuf::from(document.file().unwrap_or("".as_ref()));
        (file, document.stamp())
    });
    *sleep.watched.lock().unwrap_or_else(PoisonError::into_inner) = watched;
    let mode = match sleep.is_asleep {
        true => UpdateMode::reactive_low_power(Duration::from_secs(86_400)),
        false => UpdateMode::Continuous,
    };
    *settings = WinitSettings {
        focused_mode: mode,
        unfocused_mode: if sleep.is_asleep {
            mode
        } else {
            WinitSettings::game().unfocused_mode
        },
    };
}
