//! What buttons, menus, keys and OSC ask for, and the system that carries out each request.

use std::path::PathBuf;

use bevy::{prelude::*, window::WindowCloseRequested};

use super::{
    EditorSystems, catalogue, dialogs,
    document::Document,
    dropped, exporter,
    fields::{self, FieldAction},
    inspector::Inspector,
    instruments, live, objects, panels, performance, playlist, presets, recorder, remote,
    scene_file::{self, AfterClose},
    screenshot, timeline, tools, transport, viewport, views,
};

use crate::scene::Path;

pub fn plugin(app: &mut App) {
    app.add_message::<Command>().add_systems(
        Update,
        (
            read_window_events.in_set(EditorSystems::Input),
            dispatch.in_set(EditorSystems::Commands),
        ),
    );
}

#[derive(Message, Clone, Debug, PartialEq)]
pub enum Command {
    /// Adds the entry of the Add menu that has this name.
    Add(&'static str),
    /// Makes this file a part of the scene.
    AddFile(PathBuf),
    /// Opens the file browser.
    Browse(dialogs::BrowserMode),
    BrowsePresets,
    Copy,
    Paste,
    Duplicate,
    Remove,
    SelectAll,
    Field(FieldAction, Path),
    UseTool(tools::Tool),
    Look(views::Side),
    FrameSelected,
    /// Pauses, and goes to this time.
    Seek(f64),
    PlotSelected,
    NewPlaylist,
    SavePlaylistAs(PathBuf),
    ToggleMonitor,
    Open,
    Save,
    SaveAs,
    SaveTo(PathBuf),
    /// Closes the document, after asking about unsaved changes.
    Close(AfterClose),
    /// Closes the document without asking.
    Discard(AfterClose),
    Undo,
    Redo,
    TogglePause,
    Step,
    StepBack,
    Perform,
    AddKeyframe,
    Restart,
    Slower,
    Faster,
    Reframe,
    KeepView,
    /// Sets off the scene's action of this name.
    Act(String),
    Shoot,
    Blast,
    ToggleInstruments,
    ToggleDraft,
    TogglePanels,
    ToggleFullScreen,
    Screenshot,
    Record,
    Export,
    ListKeys,
}

/// Runs a one-shot system for each command. One reader keeps the commands of a slow frame in order, so that an undo
/// and then a save are not carried out the other way round.
fn dispatch(mut requests: MessageReader<Command>, mut commands: Commands) {
    for request in requests.read().cloned() {
        match request {
            Command::Add(name) => commands.run_system_cached_with(catalogue::add, name),
            Command::AddFile(file) => commands.run_system_cached_with(dropped::add, file),
            Command::Browse(mode) => commands.run_system_cached_with(dialogs::browse, mode),
            Command::BrowsePresets => commands.run_system_cached(presets::toggle),
            Command::Copy => commands.run_system_cached(objects::copy),
            Command::Paste => commands.run_system_cached(objects::paste),
            Command::Duplicate => commands.run_system_cached(objects::duplicate),
            Command::Remove => commands.run_system_cached(objects::remove),
            Command::SelectAll => commands.run_system_cached(objects::select_all),
            Command::Field(action, path) => commands.run_system_cached_with(fields::act, (action, path)),
            Command::UseTool(tool) => commands.run_system_cached_with(tools::select, tool),
            Command::Look(side) => commands.run_system_cached_with(views::look_from, side),
            Command::FrameSelected => commands.run_system_cached(views::frame_selected),
            Command::Seek(time) => commands.run_system_cached_with(timeline::seek, time),
            Command::PlotSelected => commands.run_system_cached(instruments::plot_selected),
            Command::NewPlaylist => {
                commands.run_system_cached_with(dialogs::browse, dialogs::BrowserMode::SavePlaylist)
            }
            Command::SavePlaylistAs(file) => commands.run_system_cached_with(playlist::create, file),
            Command::ToggleMonitor => commands.run_system_cached(remote::toggle_monitor),
            Command::Open => commands.run_system_cached_with(dialogs::browse, dialogs::BrowserMode::Open),
            Command::Save => commands.run_system_cached(scene_file::save),
            Command::SaveAs => commands.run_system_cached(scene_file::save_as),
            Command::SaveTo(path) => commands.run_system_cached_with(scene_file::save_to, path),
            Command::Close(next) => commands.run_system_cached_with(scene_file::close, next),
            Command::Discard(next) => commands.run_system_cached_with(scene_file::discard, next),
            Command::Undo => commands.run_system_cached(undo),
            Command::Redo => commands.run_system_cached(redo),
            Command::TogglePause => commands.run_system_cached(transport::toggle_pause),
            Command::Step => commands.run_system_cached(timeline::step),
            Command::StepBack => commands.run_system_cached(timeline::step_back),
            Command::Perform => commands.run_system_cached(performance::toggle),
            Command::AddKeyframe => commands.run_system_cached(timeline::add_keyframe),
            Command::Restart => commands.run_system_cached(live::restart),
            Command::Slower => commands.run_system_cached_with(transport::scale_speed, 0.5),
            Command::Faster => commands.run_system_cached_with(transport::scale_speed, 2.0),
            Command::Reframe => commands.run_system_cached(viewport::reset_view),
            Command::KeepView => commands.run_system_cached(viewport::keep_view),
            Command::Act(name) => commands.run_system_cached_with(tools::trigger_action, name),
            Command::Shoot => commands.run_system_cached(tools::shoot),
            Command::Blast => commands.run_system_cached(tools::blast),
            Command::ToggleInstruments => commands.run_system_cached(instruments::toggle),
            Command::ToggleDraft => commands.run_system_cached(viewport::toggle_draft),
            Command::TogglePanels => commands.run_system_cached(panels::toggle),
            Command::ToggleFullScreen => commands.run_system_cached(panels::toggle_full_screen),
            Command::Screenshot => commands.run_system_cached(screenshot::capture),
            Command::Record => commands.run_system_cached(recorder::open),
            Command::Export => commands.run_system_cached(exporter::open),
            Command::ListKeys => commands.run_system_cached(dialogs::toggle_key_list),
        }
    }
}

fn read_window_events(
    mut closes: MessageReader<WindowCloseRequested>,
    mut drops: MessageReader<FileDragAndDrop>,
    mut requests: MessageWriter<Command>,
) {
    for _ in closes.read() {
        requests.write(Command::Close(AfterClose::Quit));
    }
    for event in drops.read() {
        if let FileDragAndDrop::DroppedFile { path_buf, .. } = event {
            requests.write(Command::AddFile(path_buf.clone()));
        }
    }
}

fn undo(mut document: ResMut<Document>, mut inspector: ResMut<Inspector>) {
    document.undo();
    inspector.discard_draft();
}

fn redo(mut document: ResMut<Document>, mut inspector: ResMut<Inspector>) {
    document.redo();
    inspector.discard_draft();
}
