//! The Record window's fields. Only those that suit the output are shown.

use std::path::Path;

use bevy::math::UVec2;
use bevy_egui::egui::{self, DragValue};

use super::{probe::Marked, theme};
use crate::{
    record::{Container, Format, Options},
    scene::{Looping, Piece},
    screens::Screens,
};

/// Each with its shorter side.
const SIZES: [(&str, u32); 3] = [("Draft", 360), ("1080p", 1080), ("4K", 2160)];
pub const SHAPES: [(&str, [u32; 2]); 3] = [
    ("Landscape", [1920, 1080]),
    ("Portrait", [1080, 1920]),
    ("Square", [1080, 1080]),
];
const KINDS: [(&str, &str); 6] = [
    ("MP4", "mp4"),
    ("WebM", "webm"),
    ("GIF", "gif"),
    ("MOV", "mov"),
    ("PNG", "png"),
    ("SVG", "svg"),
];

pub struct RecordForm {
    pub output: String,
    pub options: Options,
    /// Whether to warp it as the show on this machine does.
    is_warped: bool,
}

impl Default for RecordForm {
    fn default() -> Self {
        Self {
            output: String::new(),
            options: Options {
                seconds: Some(10.0),
                ..Options::default()
            },
            is_warped: false,
        }
    }
}

/// Which groups of fields the output has.
struct VisibleFields {
    container: Option<Container>,
    is_still: bool,
    has_length: bool,
    has_frames: bool,
    has_alpha: bool,
    has_bitrate: bool,
}

impl RecordForm {
    fn visible_fields(&self) -> VisibleFields {
        let format = Format::of(Path::new(&self.output), false).unwrap_or(Format::Video(Container::Mp4));
        let container = if let Format::Video(own) = format {
            Some(own)
        } else {
            None
        };
        let is_still = format == Format::Still;
        VisibleFields {
            container,
            is_still,
            has_length: !is_still || self.options.exposure,
            has_frames: format != Format::Svg && !(is_still && self.options.exposure),
            has_alpha: match container {
                Some(Container::Mp4 | Container::Gif) => false,
                Some(Container::Mov) => !self.options.hap_q,
                _ => true,
            },
            has_bitrate: matches!(container, Some(Container::Mp4 | Container::WebM)),
        }
    }

    /// The options, less those whose fields are hidden.
    pub fn effective_options(&self) -> Options {
        let own = &self.options;
        let visible = self.visible_fields();
        let plain = Options::default();
        let framed = if visible.has_frames { own } else { &plain };
        let crossfade = framed.crossfade.filter(|_| visible.has_length && !own.one_loop);
        let is_mov = visible.container == Some(Container::Mov);
        let screens = Screens::own_file().filter(|_| self.is_warped && visible.has_frames && own.wall.is_none());
        Options {
            seconds: own.seconds.filter(|_| visible.has_length && !own.one_loop),
            one_loop: own.one_loop && visible.has_length,
            crossfade,
            start: own.start,
            size: own.size,
            fps: if visible.container == Some(Container::Gif) {
                own.fps.min(50.0)
            } else {
                own.fps
            },
            frames: framed
                .frames
                .clone()
                .filter(|_| visible.has_length && crossfade.is_none()),
            hap: own.hap && is_mov,
            hap_q: own.hap_q && is_mov,
            screen: screens.is_some().then(|| own.screen.unwrap_or(0)),
            screens,
            tile: framed.wall.map(|wall| own.tile.unwrap_or_default().min(wall - 1)),
            transparent: own.transparent && visible.has_alpha,
            hevc: own.hevc && visible.container == Some(Container::Mp4),
            bitrate: own.bitrate.filter(|_| visible.has_bitrate),
            exposure: own.exposure && visible.is_still,
            force: own.force,
            ..*framed
        }
    }

    /// Returns whether the user asked to start.
    pub fn show(&mut self, ui: &mut egui::Ui) -> bool {
        egui::Grid::new("record")
            .num_columns(2)
            .spacing([12.0, 7.0])
            .show(ui, |ui| {
                self.show_output(ui);
                let visible = self.visible_fields();
                let options = &mut self.options;
                show_time(ui, options, &visible);
                show_picture(ui, options, &visible);
                if visible.has_frames && options.wall.is_none() && Screens::own_file().is_some_and(|file| file.exists())
                {
                    row(ui, "Projector", |ui| {
                        ui.checkbox(&mut self.is_warped, "Warp as the show does, for output");
                        ui.add(
                            DragValue::new(options.screen.get_or_insert(0))
                                .range(0..=15)
                                .speed(0.02),
                        );
                    });
                }
            });
        let exists = Path::new(&self.output).exists();

        ui.checkbox(&mut self.options.force, "Replace what is there");
        if exists && !self.options.force {
            ui.colored_label(theme::WARNING, "That file exists.");
        }
        ui.add_enabled(!exists || self.options.force, egui::Button::new("Start recording"))
            .marked("Start recording")
            .clicked()
    }

    fn show_output(&mut self, ui: &mut egui::Ui) {
        row(ui, "Output", |ui| {
            let field = egui::TextEdit::singleline(&mut self.output).desired_width(290.0);
            ui.add(field)
                .on_hover_text("For numbered frames, write FOLDER/%04d.png")
                .marked("output");
        });
        row(ui, "", |ui| {
            for (name, extension) in KINDS {
                if ui
                    .selectable_label(crate::files::extension(Path::new(&self.output)) == extension, name)
                    .marked(name)
                    .clicked()
                {
                    self.output = Path::new(&self.output).with_extension(extension).display().to_string();
                }
            }
        });
        let mut size = self.options.size();
        row(ui, "Shape", |ui| {
            for (name, shape) in SHAPES {
                let own = with_shorter_side(shape.into(), size.min_element());
                ui.selectable_value(&mut size, own, name).marked(name);
            }
        });
        row(ui, "Size", |ui| {
            for (name, side) in SIZES {
                let own = with_shorter_side(size, side);
                ui.selectable_value(&mut size, own, name).marked(name);
            }
            pair(ui, &mut size, 16..=65_536, " px");
        });
        self.options.size = Some(size);
    }

    /// Starts from what the piece says, where it says anything.
    pub fn take_piece(&mut self, piece: &Piece) {
        let options = &mut self.options;
        options.size = piece.size.or(options.size);
        options.seconds = piece.seconds.or(options.seconds);
        if *piece != Piece::default() {
            options.one_loop = piece.looping == Looping::Exact;
            options.crossfade = if let Looping::Crossfade { seconds } = piece.looping {
                Some(seconds)
            } else {
                None
            };
        }
    }

    pub fn piece(&self) -> Piece {
        let options = &self.options;
        Piece {
            seconds: options.seconds,
            size: options.size,
            looping: match options.crossfade {
                _ if options.one_loop => Looping::Exact,
                Some(seconds) => Looping::Crossfade { seconds },
                None => Looping::Once,
            },
        }
    }
}

/// The same shape at another size, in even numbers of pixels.
fn with_shorter_side(shape: UVec2, side: u32) -> UVec2 {
    (shape.as_dvec2() * f64::from(side) / f64::from(shape.min_element()) / 2.0)
        .round()
        .as_uvec2()
        * 2
}

pub fn row(ui: &mut egui::Ui, label: &str, fields: impl FnOnce(&mut egui::Ui)) {
    ui.label(label);
    ui.horizontal(fields);
    ui.end_row();
}

fn pair(ui: &mut egui::Ui, value: &mut UVec2, range: std::ops::RangeInclusive<u32>, unit: &str) {
    for side in [&mut value.x, &mut value.y] {
        ui.add(DragValue::new(side).range(range.clone()).suffix(unit));
    }
}

/// A box that switches a value on, starting at `first`.
fn optional<'a, T>(ui: &mut egui::Ui, label: &str, value: &'a mut Option<T>, first: T) -> Option<&'a mut T> {
    if ui.checkbox(&mut value.is_some(), label).changed() {
        *value = value.is_none().then_some(first);
    }
    value.as_mut()
}

fn show_time(ui: &mut egui::Ui, options: &mut Options, visible: &VisibleFields) {
    row(ui, "Start at", |ui| {
        ui.add(
            DragValue::new(&mut options.start)
                .range(0.0..=1e9)
                .speed(0.1)
                .suffix(" s"),
        );
        if visible.is_still {
            ui.checkbox(&mut options.exposure, "Long exposure of the trails");
        } else if visible.has_frames {
            ui.add(DragValue::new(&mut options.fps).range(1.0..=240.0).suffix(" frames/s"));
        }
    });
    if visible.has_length {
        row(ui, "Length", |ui| {
            ui.radio_value(&mut options.one_loop, true, "One loop");
            ui.radio_value(&mut options.one_loop, false, "Timed");
            if let Some(seconds) = options.seconds.as_mut().filter(|_| !options.one_loop) {
                ui.add(DragValue::new(seconds).range(0.1..=1e6).speed(0.1).suffix(" s"));
            }
        });
    }
    if visible.has_length && visible.has_frames && !options.one_loop {
        row(ui, "", |ui| {
            if let Some(seconds) = optional(ui, "Loop by a cross-fade", &mut options.crossfade, 2.0) {
                ui.add(DragValue::new(seconds).range(0.1..=600.0).speed(0.1).suffix(" s"));
            }
        });
    }
    if visible.has_length && visible.has_frames && (options.one_loop || options.crossfade.is_none()) {
        row(ui, "", |ui| {
            if let Some(frames) = optional(ui, "Only the frames", &mut options.frames, 0..60) {
                ui.add(
                    DragValue::new(&mut frames.start)
                        .range(0..=1_000_000_000)
                        .prefix("from "),
                );
                ui.add(
                    DragValue::new(&mut frames.end)
                        .range(frames.start + 1..=1_000_000_001)
                        .prefix("before "),
                );
            }
        });
    }
}

fn show_picture(ui: &mut egui::Ui, options: &mut Options, visible: &VisibleFields) {
    row(ui, "Encoding", |ui| {
        if visible.has_alpha {
            ui.checkbox(&mut options.transparent, "Transparent");
        }
        if visible.container == Some(Container::Mov) {
            let mut codec = (options.hap, options.hap_q);
            for (own, name) in [
                ((false, false), "ProRes"),
                ((true, false), "HAP"),
                ((false, true), "HAP Q"),
            ] {
                ui.selectable_value(&mut codec, own, name);
            }
            (options.hap, options.hap_q) = codec;
        }
        if visible.container == Some(Container::Mp4) {
            ui.checkbox(&mut options.hevc, "HEVC");
        }
        if visible.has_bitrate
            && let Some(rate) = optional(ui, "Constant rate", &mut options.bitrate, 16.0)
        {
            ui.add(DragValue::new(rate).range(0.05..=200.0).speed(0.2).suffix(" Mbit/s"));
        }
    });
    if !visible.has_frames {
        return;
    }
    row(ui, "Quality", |ui| {
        ui.add(
            DragValue::new(&mut options.supersample)
                .range(1..=4)
                .speed(0.05)
                .prefix("Supersample ")
                .suffix("×"),
        );
        ui.add(
            DragValue::new(&mut options.blur)
                .range(1..=64)
                .speed(0.1)
                .prefix("Motion blur ")
                .suffix("×"),
        );
    });
    row(ui, "Turn", |ui| {
        for degrees in [0, 90, 180, 270] {
            ui.selectable_value(&mut options.rotate, degrees, format!("{degrees}°"));
        }
    });
    row(ui, "Wall", |ui| {
        if let Some(wall) = optional(ui, "", &mut options.wall, UVec2::new(2, 1)) {
            pair(ui, wall, 1..=64, "");
            ui.label("screen");
            pair(ui, options.tile.get_or_insert_default(), 0..=63, "");
        }
    });
}

#[test]
fn a_draft_keeps_its_shape() {
    assert_eq!(
        SHAPES.map(|(_, shape)| with_shorter_side(shape.into(), 360).to_array()),
        [[640, 360], [360, 640], [360, 360]]
    );
}
