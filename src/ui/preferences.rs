//! What the window remembers from one start to the next.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use bevy::{
    prelude::*,
    time::common_conditions::on_real_timer,
    window::{Monitor, PrimaryMonitor, PrimaryWindow, WindowMode},
};
use serde::{Deserialize, Serialize};

use super::{document::Document, panels::MIN_WINDOW_SIZE};
use crate::files;

pub const TEXT_SCALES: [f32; 5] = [0.85, 1.0, 1.25, 1.5, 2.0];
const MAX_RECENT: usize = 10;
/// The most of a monitor that the window takes at its start, which leaves room for a title and a task bar.
const MONITOR_SHARE: Vec2 = Vec2::new(0.96, 0.88);

pub fn plugin(app: &mut App) {
    // Nothing that a person made is in this file, so one that cannot be read is begun anew.
    let text = file().and_then(|file| std::fs::read_to_string(file).ok());
    let saved: Option<Preferences> = text.and_then(|text| ron::from_str(&text).ok());
    let is_due = on_real_timer(Duration::from_secs(1)).or_else(on_message::<AppExit>);
    app.insert_resource(saved.unwrap_or_default())
        .add_systems(Update, fit_window.run_if(run_once))
        .add_systems(Last, save.run_if(is_due));
}

/// Sizes are in points.
#[derive(Resource, Serialize, Deserialize, Clone, PartialEq)]
#[serde(default)]
pub struct Preferences {
    pub window: Vec2,
    pub text_scale: f32,
    pub outliner_width: f32,
    pub inspector_width: f32,
    pub instruments_height: f32,
    pub shows_instruments: bool,
    /// The latest first.
    pub recent: Vec<PathBuf>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            window: Vec2::new(1600.0, 940.0),
            text_scale: 1.0,
            outliner_width: 190.0,
            inspector_width: 370.0,
            instruments_height: 220.0,
            shows_instruments: false,
            recent: Vec::new(),
        }
    }
}

impl Preferences {
    fn add_recent(&mut self, file: &Path) {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.into());
        self.recent.retain(|own| *own != file);
        self.recent.insert(0, file);
        self.recent.truncate(MAX_RECENT);
    }
}

fn file() -> Option<PathBuf> {
    Some(files::state_folder()?.join("window.ron"))
}

fn fit_window(
    preferences: Res<Preferences>,
    monitors: Query<(&Monitor, Has<PrimaryMonitor>)>,
    mut window: Single<&mut Window, With<PrimaryWindow>>,
) {
    let monitor = monitors.iter().max_by_key(|(_, is_primary)| *is_primary);
    let room = monitor.map_or(Vec2::new(1280.0, 720.0), |(monitor, _)| {
        monitor.physical_size().as_vec2() / monitor.scale_factor as f32
    });
    let room = room * MONITOR_SHARE;
    let least = MIN_WINDOW_SIZE.min(room);
    let size = preferences.window.max(least).min(room);
    window.resize_constraints.min_width = least.x;
    window.resize_constraints.min_height = least.y;
    window.resolution.set(size.x, size.y);
    window.position = WindowPosition::Centered(MonitorSelection::Primary);
    window.visible = true;
}

fn save(
    mut preferences: ResMut<Preferences>,
    document: Res<Document>,
    window: Single<&Window, With<PrimaryWindow>>,
    mut saved: Local<Option<Preferences>>,
) {
    if window.mode == WindowMode::Windowed && window.size().min_element() > 100.0 {
        preferences.window = window.size();
    }
    if let Some(file) = document.file() {
        preferences.add_recent(file);
    }
    if saved.replace(preferences.clone()) != *saved
        && let Some(file) = file()
    {
        // The window works without it.
        let _ = files::write_ron(&file, &*preferences);
    }
}
