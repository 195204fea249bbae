//! The keyboard.

use bevy::{
    input::keyboard::{self, KeyboardFocusLost, KeyboardInput},
    prelude::*,
};
use bevy_egui::{
    EguiInputSet,
    egui::{self, Key, KeyboardShortcut, Modifiers},
    helpers::{bevy_to_egui_key, bevy_to_egui_physical_key},
    input::{EguiWantsInput, ModifierKeysState},
};

use super::{
    EditorSystems, commands::Command, dialogs::Dialogs, document::Document, scene_file::AfterClose, tools::Tool,
    views::Side,
};
use crate::scene::Action;

const SHIFTED: Modifiers = Modifiers::COMMAND.plus(Modifiers::SHIFT);

pub static KEYS: &[(Command, &str, Modifiers, Key)] = &[
    (Command::TogglePause, "Play or pause", Modifiers::NONE, Key::Space),
    (Command::Step, "Step one tick", Modifiers::NONE, Key::Period),
    (Command::StepBack, "Step back one tick", Modifiers::NONE, Key::Comma),
    (
        Command::Perform,
        "Begin or end a performance, kept as cues",
        Modifiers::COMMAND,
        Key::P,
    ),
    (
        Command::AddKeyframe,
        "Add this view to the camera's dolly",
        Modifiers::COMMAND,
        Key::K,
    ),
    (Command::Restart, "Restart", Modifiers::NONE, Key::R),
    (Command::Slower, "Slower", Modifiers::NONE, Key::OpenBracket),
    (Command::Faster, "Faster", Modifiers::NONE, Key::CloseBracket),
    (Command::Reframe, "Back to the scene's view", Modifiers::NONE, Key::Home),
    (
        Command::KeepView,
        "Keep this view in the scene",
        Modifiers::NONE,
        Key::K,
    ),
    (
        Command::UseTool(Tool::Grab),
        "Grab and throw things",
        Modifiers::NONE,
        Key::Q,
    ),
    (
        Command::UseTool(Tool::Move),
        "Move with handles",
        Modifiers::NONE,
        Key::G,
    ),
    (
        Command::UseTool(Tool::Turn),
        "Turn with handles",
        Modifiers::NONE,
        Key::T,
    ),
    (
        Command::UseTool(Tool::Scale),
        "Scale with handles",
        Modifiers::NONE,
        Key::E,
    ),
    (Command::Look(Side::Front), "Front view", Modifiers::NONE, Key::Num1),
    (Command::Look(Side::Right), "Side view", Modifiers::NONE, Key::Num3),
    (Command::Look(Side::Top), "Top view", Modifiers::NONE, Key::Num7),
    (Command::FrameSelected, "Frame selected", Modifiers::NONE, Key::V),
    (Command::Copy, "Copy", Modifiers::COMMAND, Key::C),
    (Command::Paste, "Paste", Modifiers::COMMAND, Key::V),
    (Command::Duplicate, "Duplicate", Modifiers::COMMAND, Key::D),
    (Command::Remove, "Remove", Modifiers::NONE, Key::Delete),
    (Command::SelectAll, "Select all", Modifiers::COMMAND, Key::A),
    (Command::Shoot, "Shoot at the pointer", Modifiers::NONE, Key::F),
    (
        Command::Blast,
        "Set off a blast at the pointer",
        Modifiers::NONE,
        Key::B,
    ),
    (Command::ToggleInstruments, "Instruments", Modifiers::NONE, Key::I),
    (
        Command::TogglePanels,
        "Hide or show the panels",
        Modifiers::NONE,
        Key::H,
    ),
    (Command::ToggleDraft, "Draft or full picture", Modifiers::NONE, Key::F9),
    (Command::ToggleFullScreen, "Full screen", Modifiers::NONE, Key::F11),
    (Command::Screenshot, "Take a screenshot", Modifiers::NONE, Key::F12),
    (Command::ListKeys, "List the keys", Modifiers::NONE, Key::F1),
    (Command::Export, "Export…", SHIFTED, Key::E),
    (Command::Record, "Record…", Modifiers::COMMAND, Key::E),
    (Command::Close(AfterClose::New), "New", Modifiers::COMMAND, Key::N),
    (Command::BrowsePresets, "Presets…", SHIFTED, Key::O),
    (Command::NewPlaylist, "New playlist…", SHIFTED, Key::N),
    (Command::ToggleMonitor, "Live control", SHIFTED, Key::M),
    (Command::Open, "Open…", Modifiers::COMMAND, Key::O),
    (Command::SaveAs, "Save as…", SHIFTED, Key::S),
    (Command::Save, "Save", Modifiers::COMMAND, Key::S),
    (Command::Redo, "Redo", SHIFTED, Key::Z),
    (Command::Undo, "Undo", Modifiers::COMMAND, Key::Z),
    (Command::Close(AfterClose::Quit), "Quit", Modifiers::COMMAND, Key::Q),
];

pub fn plugin(app: &mut App) {
    let rewind = rewind_modifiers
        .after(EguiInputSet::FocusContext)
        .before(EguiInputSet::ReadBevyMessages);
    let restore = restore_modifiers
        .after(EguiInputSet::ReadBevyMessages)
        .before(EguiInputSet::WriteEguiEvents);
    app.init_resource::<FinalModifiers>()
        .add_systems(PreUpdate, (rewind, restore))
        .add_systems(Update, read_keys.in_set(EditorSystems::Input));
}

/// The modifiers that are down at the end of this frame's input.
#[derive(Resource, Default)]
struct FinalModifiers(ModifierKeysState);

/// Has egui read this frame's keys with the modifiers of the last press, so that a quick Ctrl+A does not type an A.
fn rewind_modifiers(
    mut presses: MessageReader<KeyboardInput>,
    mut modifiers: ResMut<ModifierKeysState>,
    mut last: ResMut<FinalModifiers>,
) {
    last.0 = *modifiers;
    let mut earlier = *modifiers;
    let presses: Vec<_> = presses.read().collect();
    for press in presses.into_iter().rev() {
        let was_down = press.repeat || !press.state.is_pressed();
        match press.logical_key {
            keyboard::Key::Shift => earlier.shift = was_down,
            keyboard::Key::Control => earlier.ctrl = was_down,
            keyboard::Key::Alt => earlier.alt = was_down,
            keyboard::Key::Super | keyboard::Key::Meta => earlier.win = was_down,
            _ if press.state.is_pressed() => {
                *modifiers = earlier;
                return;
            }
            _ => {}
        }
    }
}

fn restore_modifiers(mut modifiers: ResMut<ModifierKeysState>, last: Res<FinalModifiers>) {
    *modifiers = last.0;
}

impl Command {
    /// Whether holding its key does it again and again.
    fn repeats(&self) -> bool {
        matches!(
            self,
            Self::Step | Self::StepBack | Self::Undo | Self::Redo | Self::Shoot
        )
    }

    /// Its name, and its key as this system writes it.
    pub fn describe(&self, context: &egui::Context) -> (&'static str, String) {
        let entry = KEYS.iter().find(|(command, ..)| command == self);
        entry.map_or(("", String::new()), |&(_, name, modifiers, key)| {
            (
                name,
                if modifiers.any() || key == Key::Space {
                    context.format_shortcut(&KeyboardShortcut::new(modifiers, key))
                } else {
                    key.symbol_or_name().into()
                },
            )
        })
    }
}

/// Follows the keys one by one. egui knows only which modifiers are down at the end of a frame, so on a slow machine
/// it would take a quick Ctrl+S for a plain S.
fn read_keys(
    document: Res<Document>,
    dialogs: Res<Dialogs>,
    egui_input: Res<EguiWantsInput>,
    mut requests: MessageWriter<Command>,
    mut presses: MessageReader<KeyboardInput>,
    mut focus_losses: MessageReader<KeyboardFocusLost>,
    mut held: Local<Modifiers>,
) {
    for press in presses.read() {
        let is_down = press.state.is_pressed();
        match press.key_code {
            KeyCode::ShiftLeft | KeyCode::ShiftRight => held.shift = is_down,
            KeyCode::ControlLeft | KeyCode::ControlRight if !cfg!(target_os = "macos") => held.command = is_down,
            KeyCode::SuperLeft | KeyCode::SuperRight if cfg!(target_os = "macos") => held.command = is_down,
            _ => {}
        }
        // The place on the keyboard stands in where the layout has no Latin letters.
        let key = bevy_to_egui_key(&press.logical_key).or_else(|| bevy_to_egui_physical_key(&press.key_code));
        if let Some(key) = key.filter(|_| is_down && !dialogs.is_open()) {
            let is_text = if held.command {
                matches!(key, Key::Z | Key::A | Key::C | Key::V | Key::D)
            } else {
                !matches!(key, Key::F1 | Key::F9 | Key::F11 | Key::F12)
            };
            let is_its_key = |action: &Action| {
                !held.command
                    && action
                        .key
                        .as_ref()
                        .is_some_and(|own| own.eq_ignore_ascii_case(key.name()))
            };
            let action = document.scene().actions.iter().find(|(_, action)| is_its_key(action));
            // A scene's own key wins.
            let command = action
                .map(|(name, _)| Command::Act(name.into()))
                .or(command_for(key, *held))
                .filter(|command| !press.repeat || command.repeats());
            let is_taken = is_text && (egui_input.wants_keyboard_input() || egui_input.is_popup_open());
            if let Some(command) = command
                && !is_taken
            {
                requests.write(command);
            }
        }
    }
    if focus_losses.read().count() > 0 {
        *held = Modifiers::NONE;
    }
}

fn command_for(pressed: Key, held: Modifiers) -> Option<Command> {
    // Some layouts need Shift to reach a plain key.
    let held = if held.command { held } else { Modifiers::NONE };
    KEYS.iter()
        .find(|&&(_, _, modifiers, key)| key == pressed && modifiers == held)
        .map(|(command, ..)| command.clone())
}

#[test]
fn actions_cannot_take_the_window_s_letters() {
    let letters = KEYS
        .iter()
        // Those that have a button in view give way to an action.
        .filter(|key| !matches!(key.0, Command::UseTool(_) | Command::Look(_) | Command::FrameSelected))
        .filter(|key| key.2.is_none() && key.3.name().len() == 1)
        .map(|key| key.3.name());
    assert!(
        letters
            .chain(["W", "A", "S", "D"])
            .all(|letter| crate::scene::TAKEN_KEYS.contains(letter))
    );
}
