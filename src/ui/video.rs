//! The bar under the picture for a reference video: its frames, its origin, scale and start, and tracking by hand.

use std::collections::BTreeMap;

use bevy::{math::DVec3, prelude::*};
use bevy_egui::egui;
use kinetarium_core::kinds::measured_path::MeasuredPath;

use super::{
    commands::Command,
    dialogs::BrowserMode,
    inspector::Inspector,
    live::LiveScene,
    objects::free_name,
    panels::RootUi,
    probe::Marked,
    theme,
    viewport::{Pointer, Projector},
};
use crate::{
    failure::Failure,
    files,
    scene::{FileName, Object, Reference, file_name_in},
    view::{Viewpoint, reference::Video},
};

pub fn plugin(app: &mut App) {
    app.init_resource::<Tracking>();
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    None,
    Origin,
    /// With the first end, once that is clicked.
    Scale(Option<DVec3>),
    Track,
}

#[derive(Resource)]
pub struct Tracking {
    mode: Mode,
    /// The true length between the two ends, in metres.
    known_length: f64,
    /// By frame: the place from the video's middle, in its widths. So they hold when the scale or the origin is set later.
    marks: BTreeMap<u64, DVec3>,
    /// The video that the marks are of.
    file: FileName,
}

impl Default for Tracking {
    fn default() -> Self {
        Self {
            mode: Mode::None,
            known_length: 1.0,
            marks: BTreeMap::new(),
            file: FileName::default(),
        }
    }
}

fn tidy(number: f64) -> f64 {
    (number * 1e5).round() / 1e5
}

fn change(live: &mut LiveScene, change: impl FnOnce(&mut Reference)) {
    let outcome = live
        .document
        .commit(|scene| change(scene.reference.get_or_insert_default()));
    live.status.replace_error(outcome);
}

pub fn show_bar(
    mut root: ResMut<RootUi>,
    mut live: LiveScene,
    inspector: Res<Inspector>,
    mut tracking: ResMut<Tracking>,
    mut requests: MessageWriter<Command>,
) {
    if !inspector.subject.is_under("reference") {
        tracking.mode = Mode::None;
        return;
    }
    let scene = live.document.scene().without_cues();
    let panel = egui::Panel::bottom("video").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        let Some(video) = Video::of(&scene) else {
            if ui.button("Choose a video…").marked("Choose a video…").clicked() {
                requests.write(Command::Browse(BrowserMode::Add));
            }
            return;
        };
        if tracking.file != video.reference.path {
            *tracking = Tracking {
                file: video.reference.path.clone(),
                ..default()
            };
        }
        ui.horizontal_wrapped(|ui| frame_controls(ui, &video, &mut live, &mut requests));
        ui.horizontal_wrapped(|ui| tracking.controls(ui, &video, &mut live));
    });
}

fn frame_controls(ui: &mut egui::Ui, video: &Video, live: &mut LiveScene, requests: &mut MessageWriter<Command>) {
    let frame = video.frame_at(live.time());
    let last = video.footage.frame_at(f64::MAX);
    let mut wanted = frame;
    wanted -= u64::from(
        ui.add_enabled(frame > 0, egui::Button::new("⏴"))
            .marked("frame before")
            .clicked(),
    );
    ui.add(egui::DragValue::new(&mut wanted).range(0..=last).prefix("Frame "))
        .marked("video frame");
    wanted += u64::from(
        ui.add_enabled(frame < last, egui::Button::new("⏵"))
            .marked("frame after")
            .clicked(),
    );
    let starts_here = ui
        .button("Start here")
        .on_hover_text("Makes this frame the scene's time 0")
        .marked("Start here")
        .clicked();
    // The scene has no time before 0, so an earlier frame moves the start.
    if starts_here || wanted != frame && video.time_of(wanted) < -1e-4 {
        change(live, |reference| {
            reference.start = tidy(wanted as f64 / video.footage.fps)
        });
        requests.write(Command::Seek(0.0));
    } else if wanted != frame {
        requests.write(Command::Seek(video.time_of(wanted)));
    }
    if ui
        .button("Remove")
        .on_hover_text("Takes the video out of the scene")
        .clicked()
    {
        let outcome = live.document.commit(|scene| scene.reference = None);
        live.status.replace_error(outcome);
    }
}

impl Tracking {
    fn controls(&mut self, ui: &mut egui::Ui, video: &Video, live: &mut LiveScene) {
        let modes = [
            (
                Mode::Origin,
                "Origin",
                "Click where the scene's origin is in the video.",
            ),
            (
                Mode::Scale(None),
                "Scale",
                "Click both ends of something whose length is",
            ),
            (Mode::Track, "Track", "Click the moving thing. The next frame follows."),
        ];
        let mut hint = "";
        for (mode, name, own) in modes {
            let is_on = std::mem::discriminant(&self.mode) == std::mem::discriminant(&mode);
            if ui
                .selectable_label(is_on, name)
                .on_hover_text(own)
                .marked(format!("video {name}"))
                .clicked()
            {
                self.mode = if is_on { Mode::None } else { mode };
            }
            hint = if is_on { own } else { hint };
        }
        let make = egui::Button::new(format!("Make a path of {} marks", self.marks.len()));
        if ui
            .add_enabled(self.marks.len() > 1, make)
            .marked("Make a path")
            .clicked()
        {
            let outcome = self.make_path(video, live);
            live.status.report(outcome);
        }
        if !self.marks.is_empty() && ui.button("Clear").clicked() {
            self.marks.clear();
        }
        ui.colored_label(theme::WARNING, hint);
        if let Mode::Scale(_) = self.mode {
            ui.add(
                egui::DragValue::new(&mut self.known_length)
                    .range(0.001..=1e4)
                    .speed(0.01)
                    .suffix(" m"),
            )
            .marked("known length");
        }
    }

    fn places<'a>(&'a self, reference: &'a Reference) -> impl Iterator<Item = (u64, DVec3)> + 'a {
        self.marks
            .iter()
            .map(|(frame, mark)| (*frame, reference.position + mark * reference.width))
    }

    /// Writes the marks as a CSV file beside the scene, and adds a `MeasuredPath` of that.
    fn make_path(&mut self, video: &Video, live: &mut LiveScene) -> Result<String, Failure> {
        let row = |(frame, place): (u64, DVec3)| {
            format!(
                "{:.6},{:.5},{:.5},{:.5}\n",
                video.time_of(frame),
                place.x,
                place.y,
                place.z
            )
        };
        let rows: String = self.places(video.reference).map(row).collect();
        let file = files::free_name(&live.document.sibling("csv"));
        files::write_whole(&file, format!("t,x,y,z\n{rows}").as_bytes())?;
        live.document.commit(|scene| {
            let path = FileName(file_name_in(&scene.library, &file));
            scene.objects.insert(
                &free_name(scene, "tracked", |_| false),
                Object::MeasuredPath(MeasuredPath { path, ..default() }),
            );
        })?;
        self.marks.clear();
        self.mode = Mode::None;
        Ok(format!("Saved {}, and added it as a measured path", file.display()))
    }

    /// `place` is what the video shows where it was clicked.
    fn click(&mut self, place: DVec3, video: &Video, live: &mut LiveScene, requests: &mut MessageWriter<Command>) {
        match self.mode {
            Mode::None => {}
            Mode::Origin => {
                change(live, |reference| {
                    reference.position = (reference.position - place.with_z(0.0)).map(tidy)
                });
                self.mode = Mode::None;
            }
            Mode::Scale(None) => self.mode = Mode::Scale(Some(place)),
            Mode::Scale(Some(first)) => {
                let width =
                    (video.reference.width * self.known_length / first.distance(place).max(1e-9)).clamp(0.001, 1e4);
                // About the origin, which thus stays where it is in the video.
                change(live, |reference| {
                    reference.position = (reference.position * width / reference.width)
                        .with_z(reference.position.z)
                        .map(tidy);
                    reference.width = tidy(width);
                });
                self.mode = Mode::None;
            }
            Mode::Track => {
                let frame = video.frame_at(live.time());
                self.marks
                    .insert(frame, (place - video.reference.position) / video.reference.width);
                requests.write(Command::Seek(video.time_of(frame + 1)));
            }
        }
    }
}

pub fn interact(
    In(mut pointer): In<Pointer>,
    mut live: LiveScene,
    mut tracking: ResMut<Tracking>,
    viewpoint: Res<Viewpoint>,
    mut requests: MessageWriter<Command>,
) -> Pointer {
    if tracking.mode == Mode::None {
        return pointer;
    }
    let scene = live.document.scene().without_cues();
    let Some(video) = Video::of(&scene) else { return pointer };
    let picture = &pointer.picture;
    let projector = Projector {
        viewpoint: &viewpoint,
        area: picture.rect,
    };
    let painter = picture.ctx.layer_painter(picture.layer_id).with_clip_rect(picture.rect);
    let seen = |place: DVec3| projector.to_screen(video.apparent_place(place, &viewpoint));
    let first_end = if let Mode::Scale(end) = tracking.mode {
        end
    } else {
        None
    };
    for place in tracking
        .places(video.reference)
        .map(|(_, place)| place)
        .chain(first_end)
        .filter_map(seen)
    {
        painter.circle_stroke(place, 3.5, (1.5, theme::SELECTED));
    }
    if let Some(origin) = seen(DVec3::ZERO) {
        painter.arrow(origin, egui::vec2(30.0, 0.0), (2.0, theme::AXES[0]));
        painter.arrow(origin, egui::vec2(0.0, -30.0), (2.0, theme::AXES[1]));
    }
    if picture.hovered() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Crosshair);
    }
    if let Some(click) = picture.interact_pointer_pos().filter(|_| picture.clicked()) {
        if let Some(place) = video.place_along(projector.sight(click), &viewpoint) {
            tracking.click(place, &video, &mut live, &mut requests);
        }
        pointer.is_taken = true;
    }
    pointer
}
