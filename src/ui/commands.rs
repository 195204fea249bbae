//! What buttons, menus and keys ask for.

use std::path::{Path, PathBuf};

use bevy::{
    prelude::*,
    render::view::screenshot::{Screenshot, ScreenshotCaptured},
    window::{PrimaryWindow, WindowMode},
};

use super::{Session, dialogs::BrowserMode, document::Document, prompts::Prompt, transport::SPEEDS};
use crate::{
    files,
    osc::{self, Switch},
    record::save_png,
    scene::{
        Edit, Event, Origin, Source,
        presets::{self, PRESETS, Preset},
    },
    view::{Exhibit, Picture, Viewpoint, branding},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Open,
    OpenFile(PathBuf),
    OpenPreset(&'static Preset),
    Save,
    SaveAs,
    SaveTo(PathBuf),
    Quit,
    /// The command inside, with the user's leave to lose unsaved changes.
    Discarding(Box<Command>),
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
    TogglePanels,
    ToggleFullScreen,
    Screenshot,
    Record,
    ListKeys,
}

pub fn run(
    mut commands: Commands,
    mut session: ResMut<Session>,
    mut exhibit: ResMut<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    mut window: Single<&mut Window, With<PrimaryWindow>>,
) {
    let session = &mut *session;
    for command in std::mem::take(&mut session.queue) {
        // A performance is in the document only once it has ended.
        if matches!(
            command,
            Command::Save
                | Command::SaveAs
                | Command::Record
                | Command::Quit
                | Command::OpenFile(_)
                | Command::OpenPreset(_)
        ) && !session.end_performance(&mut exhibit)
        {
            continue;
        }
        let (command, may_discard) = match command {
            Command::Discarding(command) => (*command, true),
            command => (command, !session.document.has_changes()),
        };
        match command {
            Command::OpenFile(_) | Command::OpenPreset(_) | Command::Quit if !may_discard => {
                session.dialogs.prompt = Some(Prompt::SaveBefore(command));
            }
            Command::OpenFile(path) => open(session, &mut exhibit, Source::open(&path)),
            Command::OpenPreset(preset) => open(session, &mut exhibit, Source::of_preset(preset)),
            Command::Quit => {
                session.recovery.close();
                commands.write_message(AppExit::Success);
            }
            Command::Open => session.dialogs.browse(BrowserMode::Open, &session.document),
            Command::Save if session.document.has_changed_on_disk() => session.dialogs.prompt = Some(Prompt::Overwrite),
            Command::Save | Command::SaveAs => {
                match session
                    .document
                    .file()
                    .map(Path::to_owned)
                    .filter(|_| command == Command::Save)
                {
                    Some(path) => save(session, &path),
                    None => session.dialogs.browse(BrowserMode::Save, &session.document),
                }
            }
            Command::SaveTo(path) => save(session, &path),
            Command::Undo | Command::Redo => {
                if command == Command::Undo {
                    session.document.undo()
                } else {
                    session.document.redo()
                }
                session.inspector.discard_draft();
            }
            Command::TogglePause => session.transport.paused ^= true,
            Command::Step => {
                session.transport.paused = true;
                let clock = *exhibit.playback.simulation().clock();
                let time = exhibit.playback.time();
                let between_ticks = time < clock.time() - 1e-6;
                exhibit
                    .playback
                    .advance_to(clock.time() + if between_ticks { 0.0 } else { clock.step() }, None);
            }
            Command::StepBack => {
                session.transport.paused = true;
                let clock = *exhibit.playback.simulation().clock();
                exhibit.playback.scrub_to(clock.time() - clock.step());
            }
            Command::Perform if session.performing.is_some() => _ = session.end_performance(&mut exhibit),
            Command::Perform => session.begin_performance(&mut exhibit),
            Command::AddKeyframe => session.add_keyframe(&exhibit, &viewpoint),
            Command::Restart => {
                // A performance that the scene cannot take is given up only here.
                session.end_performance(&mut exhibit);
                session.restart(&mut exhibit);
            }
            Command::Slower => session.transport.speed = (session.transport.speed / 2.0).max(*SPEEDS.start()),
            Command::Faster => session.transport.speed = (session.transport.speed * 2.0).min(*SPEEDS.end()),
            Command::Reframe => exhibit.free_camera = None,
            Command::KeepView => {
                if let Some(camera) = exhibit.free_camera.take() {
                    let camera = super::viewport::rounded(camera);
                    // A dolly would stand in for the view that is kept, so it goes.
                    session.change(|scene| {
                        scene.camera = crate::scene::Camera {
                            orbit_deg: scene.camera.orbit_deg,
                            ..camera
                        }
                    });
                }
            }
            Command::Act(name) => exhibit.playback.edit(vec![Edit::Do(Event::Action { name })]),
            Command::Shoot => session.tools.shoot(&mut exhibit),
            Command::Blast => session.tools.blast(&mut exhibit),
            Command::ToggleInstruments => session.instruments.is_open ^= true,
            Command::TogglePanels => {
                session.shows_panels ^= true;
                if !session.shows_panels {
                    session.report(Ok::<_, String>("Press H to bring the panels back".into()));
                }
            }
            Command::ToggleFullScreen => {
                // Exclusive full screen can panic in Bevy; borderless does not.
                let full = WindowMode::BorderlessFullscreen(MonitorSelection::Current);
                window.mode = if window.mode == WindowMode::Windowed {
                    full
                } else {
                    WindowMode::Windowed
                };
            }
            Command::Screenshot => {
                commands
                    .spawn(Screenshot::image(picture.image.clone()))
                    .observe(save_screenshot);
            }
            Command::Record => session.recorder.open(&session.document),
            Command::ListKeys => session.dialogs.shows_keys ^= true,
            Command::Discarding(_) => {}
        }
    }
}

fn open(session: &mut Session, exhibit: &mut Exhibit, source: Result<Source, crate::scene::Refusal>) {
    match source {
        Ok(source) => session.open(Document::new(source.clone(), source.scene), exhibit),
        Err(refusal) => session.error = Some(refusal.0),
    }
}

fn save(session: &mut Session, path: &Path) {
    let outcome = session.document.save_to(path);
    session.error = None;
    if outcome.is_ok() {
        session.recovery.clear();
    }
    let next = session.dialogs.after_saving.take();
    session.queue.extend(next.filter(|_| outcome.is_ok()));
    session.report(outcome.map(|()| format!("Saved {}", path.display())));
}

fn save_screenshot(captured: On<ScreenshotCaptured>, mut session: ResMut<Session>, exhibit: Res<Exhibit>) {
    let path = files::free_name(&session.document.sibling("png"));
    let size = captured.image.size();
    let scene = exhibit.scene();
    let Some(mut picture) = image::RgbaImage::from_raw(size.x, size.y, captured.image.data.clone().unwrap_or_default())
    else {
        return;
    };
    branding::press(
        &branding::stamps(&scene.branding, &scene.library, size),
        &mut picture,
        IVec2::ZERO,
    );
    let outcome = save_png(&path, &picture, false);
    session.report(outcome.map(|()| format!("Saved {}", path.display())));
}

/// Answers OSC. It changes scenes among the presets, and never at the cost of unsaved work.
pub fn hear_osc(mut listener: ResMut<osc::Listener>, mut session: ResMut<Session>, mut exhibit: ResMut<Exhibit>) {
    let now = PRESETS
        .iter()
        .position(|preset| *session.document.origin() == Origin::Preset(preset.name));
    let preset = match listener.answer(&mut exhibit.playback) {
        None => return,
        Some(Switch::By(0)) => return session.queue.push(Command::Restart),
        Some(Switch::By(steps)) => PRESETS.get(now.map_or(0, |now| {
            (now as isize + steps).rem_euclid(PRESETS.len() as isize) as usize
        })),
        Some(Switch::To(name)) => presets::find(&name).or_else(|| PRESETS.get(name.parse::<usize>().ok()?)),
    };
    match preset {
        Some(_) if session.document.has_changes() => listener.complain("the scene has unsaved changes"),
        Some(preset) => session.queue.push(Command::OpenPreset(preset)),
        None => listener.complain("there is no such preset"),
    }
}
