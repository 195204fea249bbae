//! Plays a playlist, unattended. A supervisor process watches a player process, which has the window.

mod awake;
mod calibration;
mod fingers;
mod outputs;
mod screen;
mod sequencer;
pub mod supervisor;
mod visitor;

use std::{
    io::Write,
    time::{Duration, Instant},
};

use bevy::{diagnostic::FrameCount, prelude::*};
use bevy_egui::{EguiPreUpdateSet, EguiPrimaryContextPass};
use calibration::Calibration;
pub use outputs::Outputs;
use sequencer::Turns;
use visitor::Visitor;

use crate::{
    control::{Controls, Switch},
    failure::{Failure, tell},
    scene::{Programme, Scene, playlist::Entry},
    sound::speakers::Speakers,
    ui::{self, probe, transport::Transport},
    view::{self, Exhibit},
};

/// How often the player says that it is alive.
const REPORT_INTERVAL: Duration = Duration::from_secs(1);
/// The pause between frames while there is nothing to show.
const IDLE_SLEEP: Duration = Duration::from_millis(200);
/// The player's last line when someone has asked to leave.
const FAREWELL: &str = "leave";

#[derive(Resource)]
struct Show {
    programme: Programme,
    turns: Turns,
    visitor: Visitor,
    transport: Transport,
    is_open: bool,
    /// What was last logged about each entry, so that it is not logged at every round.
    logged: Vec<Option<String>>,
    swaps: u64,
    reported: Option<Instant>,
}

/// Plays from the entry at `first` until it is asked to leave.
pub fn play(
    programme: Programme,
    first: usize,
    outputs: Outputs,
    calibrates: bool,
    controls: Controls,
) -> Result<(), Failure> {
    let count = programme.playlist.entries.len();

    let turns = Turns::new(first % count);
    let show = Show {
        programme,
        turns,
        visitor: Visitor::default(),
        transport: Transport::default(),
        is_open: true,
        logged: vec![None; count],
        swaps: 0,
        reported: None,
    };
    let mut app = ui::windowed_app(outputs.window(), false, controls);
    app.insert_resource(outputs)
        .insert_resource(Calibration::new(calibrates));
    app.insert_resource(show)
        .insert_resource(Exhibit::new(Scene::default()))
        .insert_resource(bevy::winit::WinitSettings::continuous())
        .add_systems(
            Update,
            (
                report,
                visitor::read_keys,
                visitor::read_touches.run_if(|calibration: Res<Calibration>| !calibration.is_open),
                read_controls,
                run,
                awake::keep,
                write_probe.run_if(probe::is_enabled),
            )
                .chain()
                .before(view::Draw),
        )
        .add_systems(Startup, outputs::spawn_canvas)
        // A new window's egui context must begin its first pass before it ends one.
        .add_systems(PreUpdate, outputs::arrange.before(EguiPreUpdateSet::InitContexts))
        .add_systems(Update, (calibration::show, outputs::paint).chain().before(report))
        .add_systems(EguiPrimaryContextPass, screen::paint);
    ui::run(app)
}

impl Show {
    fn entry(&self) -> &Entry {
        &self.programme.playlist.entries[self.turns.index]
    }

    fn log(&mut self, message: String) {
        if self.logged[self.turns.index].as_ref() != Some(&message) {
            tell(format_args!("warning: entry {}: {message}", self.turns.index));
            self.logged[self.turns.index] = Some(message);
        }
    }

    /// Loads the current entry. It is read anew each time, so a file can be mended while the show runs.
    fn load(&mut self, exhibit: &mut Exhibit) {
        self.visitor.reset();
        match self.programme.load(self.turns.index) {
            Ok(scene) => {
                *exhibit = Exhibit::new(scene);
                self.swaps += 1;
                self.turns.begin();
            }
            Err(refusal) => {
                self.log(format!("skipped: {refusal}"));
                self.turns.skip(self.programme.playlist.entries.len());
            }
        }
    }
}

fn run(mut show: ResMut<Show>, mut exhibit: ResMut<Exhibit>, mut speakers: ResMut<Speakers>, real: Res<Time<Real>>) {
    let show = &mut *show;
    show.is_open = show.programme.playlist.hours.as_ref().is_none_or(|hours| {
        let now = jiff::Zoned::now();
        hours.hold(
            now.weekday().to_monday_one_offset() as u32,
            60 * now.hour() as u32 + now.minute() as u32,
        )
    });
    let untouched = show.visitor.untouched_for(real.elapsed_secs_f64());
    if show
        .turns
        .run(&show.programme.playlist, real.delta_secs_f64(), untouched, show.is_open)
    {
        show.load(&mut exhibit);
    }
    if show.turns.is_playing() {
        show.transport.play(&mut exhibit.playback, real.delta_secs_f64());
        if let Some(notice) = exhibit.playback.take_notices().into_iter().next() {
            show.log(notice);
        }
    } else {
        if !exhibit.scene().objects.is_empty() {
            *exhibit = Exhibit::new(Scene::default());
        }
        std::thread::sleep(IDLE_SLEEP);
    }
    speakers.volume = show.turns.light as f32;
    speakers.is_in_time = show.turns.is_playing() && show.transport.is_in_time();
}

fn read_controls(
    mut controls: ResMut<Controls>,
    mut show: ResMut<Show>,
    mut exhibit: ResMut<Exhibit>,
    real: Res<Time<Real>>,
) {
    // What follows a change of scene is meant for the new one.
    if show.turns.wanted.is_some() && show.is_open {
        return;
    }
    let entries = &show.programme.playlist.entries;
    let now = show.turns.index;
    let index = match controls.answer(&mut exhibit.playback, real.delta_secs_f64(), true) {
        None => return,
        Some(Switch::By(steps)) => Some((now as isize + steps).rem_euclid(entries.len() as isize) as usize),
        Some(Switch::To(name)) => {
            let is_named = |entry: &Entry| {
                entry.scene.0 == name || std::path::Path::new(&entry.scene.0).file_stem() == Some(name.as_ref())
            };
            entries
                .iter()
                .position(is_named)
                .or(name.parse().ok().filter(|&index| index < entries.len()))
        }
    };
    match index {
        Some(index) => show.turns.wanted = Some(index),
        None => controls.complain("the playlist has no such scene"),
    }
}

/// Prints the player's state for the supervisor, as a line of JSON. The first report precedes the first load, so the
/// supervisor can skip an entry that crashes the player.
fn report(
    mut show: ResMut<Show>,
    entities: Query<()>,
    meshes: Res<Assets<Mesh>>,
    images: Res<Assets<Image>>,
    outputs: Res<Outputs>,
    controls: Res<Controls>,
) {
    if show.reported.is_some_and(|then| then.elapsed() < REPORT_INTERVAL) {
        return;
    }
    show.reported = Some(Instant::now());
    print_line(serde_json::json!({
        "state": if show.turns.is_playing() { "playing" } else if show.is_open { "waiting" } else { "closed" },
        "scene": show.entry().scene.0,
        "entry": show.turns.index,
        "swaps": show.swaps,
        "frames_per_second": show.transport.stats.frames_per_second,
        "memory_bytes": memory_stats::memory_stats().map(|memory| memory.physical_mem),
        "entities": entities.count(),
        "assets": meshes.len() + images.len(),
        "missing_monitors": outputs.missing_monitors,
        "midi": controls.midi.as_ref().map(|state| state.get()),
        "audio_input": controls.microphone.as_ref().map(|own| own.state.get()),
    }));
}

/// Lets a test wait until the player has taken its input in.
fn write_probe(show: Res<Show>, exhibit: Res<Exhibit>, frame: Res<FrameCount>) -> Result {
    probe::write(&serde_json::json!({
        "frame": frame.0,
        "live": probe::live(&exhibit),
        "keypad_digits": show.visitor.keypad.as_ref().map(|keypad| keypad.entered.len()),
    }))
}

fn print_line(line: impl std::fmt::Display) {
    // This fails only if the supervisor is gone, and then the player is about to exit.
    let _ = writeln!(std::io::stdout(), "{line}");
}
