//! Lets a test find the widgets that it clicks. With `KINETARIUM_PROBE=FILE`, each frame is described there as JSON.

use std::{path::PathBuf, sync::LazyLock};

use bevy::{diagnostic::FrameCount, prelude::*};
use bevy_egui::{EguiContexts, egui};
use serde_json::{Map, Value, json};

use super::Session;
use crate::{
    files,
    scene::{self, Scene, declare::Setting},
    view::{Exhibit, Viewpoint},
};

static FILE: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::var_os("KINETARIUM_PROBE").map(PathBuf::from));

type Widgets = Map<String, Value>;

pub trait Marked {
    /// Names this widget for the probe.
    fn marked(self, name: impl ToString) -> Self;
}

impl Marked for egui::Response {
    fn marked(self, name: impl ToString) -> Self {
        if FILE.is_some() {
            let area = self.rect * self.ctx.pixels_per_point();
            let area = json!([area.left(), area.top(), area.right(), area.bottom()]);
            self.ctx.data_mut(|data| {
                data.get_temp_mut_or_default::<Widgets>(egui::Id::NULL)
                    .insert(name.to_string(), area)
            });
        }
        self
    }
}

pub fn report(
    mut contexts: EguiContexts,
    session: Res<Session>,
    exhibit: Res<Exhibit>,
    viewpoint: Res<Viewpoint>,
    frame: Res<FrameCount>,
    drawn: Query<&Mesh3d>,
    meshes: Res<Assets<Mesh>>,
) -> Result {
    let Some(file) = &*FILE else { return Ok(()) };
    let report = json!({
        "frame": frame.0,
        "widgets": contexts.ctx_mut()?.data_mut(|data| data.remove_temp::<Widgets>(egui::Id::NULL)),
        "name": session.document.stem(),
        "has_changes": session.document.has_changes(),
        "live": scene::write(&exhibit.scene().to_value(), Scene::slot(), ""),
        "time": exhibit.playback.time(),
        "points": exhibit.playback.objects().map(|shown| (shown.name, json!(shown.points.first().map(|point| point.position.to_array())))).collect::<Value>(),
        "eye": viewpoint.eye().to_array(),
        "entities": drawn.count(),
        "meshes": meshes.len(),
        "error": session.error.as_ref().or(session.document.disk_error.as_ref().map(|refusal| &refusal.0)),
        "draft": session.inspector.refusal(),
        "note": session.note(),
    });
    Ok(files::write_whole(file, report.to_string().as_bytes()).map_err(|failure| failure.to_string())?)
}
