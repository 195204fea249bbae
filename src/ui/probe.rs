//! Lets a test find the widgets that it clicks. With `KINETARIUM_PROBE=FILE`, each frame is described there as JSON.

use std::{path::PathBuf, sync::LazyLock};

use bevy::{diagnostic::FrameCount, ecs::system::SystemParam, prelude::*};
use bevy_egui::egui;
use serde_json::{Map, Value, json};

use super::{document::Document, inspector::Inspector, panels::RootUi, sleep::Sleep, status::Status};
use crate::{
    files,
    scene::{self, Scene, Setting},
    view::{Exhibit, Viewpoint},
};

static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("KINETARIUM_PROBE").map(PathBuf::from));

type Widgets = Map<String, Value>;

pub fn is_enabled() -> bool {
    FILE.is_some()
}

/// Replaces the probe's file, if there is one.
pub fn write(report: &Value) -> Result {
    if let Some(file) = &*FILE {
        files::write_whole(file, report.to_string().as_bytes()).map_err(|failure| failure.to_string())?;
    }
    Ok(())
}

pub trait Marked {
    /// Names this widget for the probe.
    fn marked(self, name: impl ToString) -> Self;
}

impl Marked for egui::Response {
    fn marked(self, name: impl ToString) -> Self {
        mark(&self.ctx, name, self.rect);
        self
    }
}

/// Names an area for the probe.
pub fn mark(context: &egui::Context, name: impl ToString, area: egui::Rect) {
    if is_enabled() {
        let area = area * context.pixels_per_point();
        let area = json!([area.left(), area.top(), area.right(), area.bottom()]);
        context.data_mut(|data| {
            data.get_temp_mut_or_default::<Widgets>(egui::Id::NULL)
                .insert(name.to_string(), area)
        });
    }
}

/// The running scene as text.
pub fn live(exhibit: &Exhibit) -> String {
    scene::write(&exhibit.scene().to_value(), Scene::slot(), "")
}

/// What the renderer has in this frame.
#[derive(SystemParam)]
pub(super) struct Rendered<'w, 's> {
    frame: Res<'w, FrameCount>,
    viewpoint: Res<'w, Viewpoint>,
    entities: Query<'w, 's, (), With<Mesh3d>>,
    meshes: Res<'w, Assets<Mesh>>,
}

pub(super) fn report(
    root: Res<RootUi>,
    document: Res<Document>,
    status: Res<Status>,
    inspector: Res<Inspector>,
    exhibit: Res<Exhibit>,
    rendered: Rendered,
    sleep: Res<Sleep>,
) -> Result {
    let report = json!({
        "frame": rendered.frame.0,
        "is_asleep": sleep.is_asleep,
        "widgets": root.data_mut(|data| data.remove_temp::<Widgets>(egui::Id::NULL)),
        "name": document.stem(),
        "has_changes": document.has_changes(),
        "live": live(&exhibit),
        "time": exhibit.playback.time(),
        "points": exhibit.playback.watched().iter().map(|object| (object.name.as_str(), json!(object.track.points.first().map(|point| point.position.to_array())))).collect::<Value>(),
        "eye": rendered.viewpoint.eye().to_array(),
        "entities": rendered.entities.count(),
        "meshes": rendered.meshes.len(),
        "error": status.error.as_ref().or(document.disk_error.as_ref().map(|refusal| &refusal.0)),
        "draft": inspector.refusal(),
        "note": status.latest_note(),
    });
    write(&report)
}
