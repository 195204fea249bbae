//! Fitting the show to its projectors, by dragging on a test grid.

use bevy::prelude::*;
use bevy_egui::{
    EguiContext,
    egui::{self, Align2, Color32, DragValue, FontId, Key, Rect, Stroke},
};

use super::Outputs;
use crate::{
    control::Controls,
    files,
    screens::{MAX_MASK_POINTS, MAX_MASKS, MAX_MESH_SIDE, MAX_OUTPUTS, Output, SQUARE, Screens},
    ui,
};

/// In points. A handle in the screen's very corner can still be caught.
const HANDLE_REACH: f32 = 24.0;
const GRID_ROWS: f32 = 10.0;
const HANDLE_COLOR: Color32 = Color32::from_rgb(0xff, 0xc2, 0x33);

#[derive(Resource)]
pub struct Calibration {
    pub is_open: bool,
    pub shows_grid: bool,
    pub shows_monitor: bool,
    mode: Mode,
    /// The output and the handle that were touched last, which the arrow keys move.
    selected: Option<(usize, Handle)>,
    overlap: f32,
    has_changes: bool,
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Corners,
    Mesh,
    Masks,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Handle {
    Corner(usize),
    /// A row and a column.
    Mesh(usize, usize),
    /// A mask, and one of its points.
    Mask(usize, usize),
}

impl Calibration {
    pub fn new(is_open: bool) -> Self {
        Self {
            is_open,
            shows_grid: true,
            shows_monitor: false,
            mode: Mode::Corners,
            selected: None,
            overlap: 0.15,
            has_changes: false,
            error: None,
        }
    }
}

impl Handle {
    fn all(output: &Output, mode: Mode) -> Vec<(Self, Vec2)> {
        let cells = |rows: &[Vec<Vec2>]| {
            let cells = rows
                .iter()
                .enumerate()
                .flat_map(|(row, own)| (0..own.len()).map(move |column| (row, column)));
            cells.collect::<Vec<_>>().into_iter()
        };
        let mesh = |(row, column): (usize, usize)| {
            let share = mesh_share(row, column, output.mesh.len(), output.mesh[0].len());
            (Self::Mesh(row, column), output.pinned(share) + output.mesh[row][column])
        };
        let mask = |(mask, point): (usize, usize)| (Self::Mask(mask, point), output.masks[mask][point]);
        match mode {
            Mode::Corners => (0..4).map(Self::Corner).zip(output.corners).collect(),
            Mode::Mesh => cells(&output.mesh).map(mesh).collect(),
            Mode::Masks => cells(&output.masks).map(mask).collect(),
        }
    }

    fn value(self, output: &mut Output) -> &mut Vec2 {
        match self {
            Self::Corner(corner) => &mut output.corners[corner],
            Self::Mesh(row, column) => &mut output.mesh[row][column],
            Self::Mask(mask, point) => &mut output.masks[mask][point],
        }
    }
}

fn mesh_share(row: usize, column: usize, rows: usize, columns: usize) -> Vec2 {
    Vec2::new(column as f32 / (columns - 1) as f32, row as f32 / (rows - 1) as f32)
}

/// Squares from the middle out, a circle, the diagonals, and a word that shows which way is up.
pub(super) fn paint_grid(painter: &egui::Painter, whole: Rect) {
    let cell = whole.size().min_elem() / GRID_ROWS;
    let thin = Stroke::new((cell / 40.0).max(1.0), Color32::WHITE);
    let tinted = |color| Stroke::new(thin.width, color);
    painter.rect_filled(whole, 0.0, Color32::from_gray(90));
    let reach = (whole.size().max_elem() / cell / 2.0) as i32;
    for offset in (-reach..=reach).map(|step| step as f32 * cell) {
        painter.vline(whole.center().x + offset, whole.y_range(), thin);
        painter.hline(whole.x_range(), whole.center().y + offset, thin);
    }
    painter.line_segment([whole.left_top(), whole.right_bottom()], tinted(Color32::LIGHT_BLUE));
    painter.line_segment([whole.right_top(), whole.left_bottom()], tinted(Color32::LIGHT_BLUE));
    painter.circle_stroke(whole.center(), 4.0 * cell, tinted(Color32::LIGHT_GREEN));
    painter.rect_stroke(
        whole,
        0.0,
        Stroke::new(2.0 * thin.width, Color32::WHITE),
        egui::StrokeKind::Inside,
    );
    let font = FontId::proportional((0.7 * cell).min(100.0));
    painter.text(
        whole.center_top() + egui::Vec2::Y * 1.5 * cell,
        Align2::CENTER_CENTER,
        "TOP",
        font,
        Color32::WHITE,
    );
}

pub(super) fn show(
    mut calibration: ResMut<Calibration>,
    mut outputs: ResMut<Outputs>,
    mut controls: ResMut<Controls>,
    mut contexts: Query<&mut EguiContext>,
    buttons: Res<ButtonInput<MouseButton>>,
) {
    let mut screens = outputs.screens.clone();
    for (index, opened) in outputs.open.iter().enumerate() {
        let Ok(mut context) = contexts.get_mut(opened.camera) else {
            continue;
        };
        let context = &*context.get_mut();
        if calibration.shows_monitor && index == 0 {
            ui::monitor::window(context, &mut calibration.shows_monitor, &mut controls, |_| ());
        }
        if calibration.is_open && index < screens.outputs.len() {
            calibration.drag_handles(context, index, &mut screens.outputs[index]);
            let screen = context.viewport_rect();
            // Each size of screen has its own place for it, or it would be left over a corner's handle.
            let window = egui::Window::new(format!("Output {index}"))
                .id(egui::Id::new((index, screen.width() as u32, screen.height() as u32)))
                .resizable(false)
                .pivot(Align2::CENTER_CENTER);
            let window = window.default_pos(screen.center());
            window.show(context, |ui| calibration.panel(ui, index, &mut screens));
        }
    }
    // A corner that would make a dent stays where it was.
    if screens != outputs.screens && screens.outputs.iter().all(|output| output.fault().is_none()) {
        outputs.screens = screens;
        calibration.has_changes = true;
    }
    if !buttons.pressed(MouseButton::Left) && std::mem::take(&mut calibration.has_changes) {
        calibration.error = match &outputs.file {
            Some(file) => files::write_ron(file, &outputs.screens)
                .err()
                .map(|failure| failure.to_string()),
            None => Some("there is no home folder to save this in; pass --screens FILE".into()),
        };
    }
}

impl Calibration {
    fn drag_handles(&mut self, context: &egui::Context, index: usize, output: &mut Output) {
        let screen = context.viewport_rect();
        let layer = egui::LayerId::new(egui::Order::Background, "handles".into());
        let ui = egui::Ui::new(
            context.clone(),
            "handles".into(),
            egui::UiBuilder::new().layer_id(layer).max_rect(screen),
        );
        let size = Vec2::new(screen.width(), screen.height());
        let on_screen = |place: Vec2| egui::Pos2::from((place * size).to_array());
        let painter = context.layer_painter(egui::LayerId::new(egui::Order::Middle, "marks".into()));
        for mask in output.masks.iter().filter(|_| self.mode == Mode::Masks) {
            painter.add(egui::Shape::closed_line(
                mask.iter().copied().map(on_screen).collect(),
                Stroke::new(1.0, HANDLE_COLOR),
            ));
        }
        for (handle, place) in Handle::all(output, self.mode) {
            let area = Rect::from_center_size(on_screen(place), egui::Vec2::splat(2.0 * HANDLE_REACH));
            let response = ui.interact(area, egui::Id::new(handle), egui::Sense::drag());
            if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.dragged()) {
                self.selected = Some((index, handle));
                *handle.value(output) += Vec2::new(pointer.x, pointer.y) / size - place;
            }
            let is_selected = self.selected == Some((index, handle));
            if is_selected && !context.egui_wants_keyboard_input() {
                let presses = |key: Key| context.input(|input| input.num_presses(key)) as f32;
                let step = Vec2::new(
                    presses(Key::ArrowRight) - presses(Key::ArrowLeft),
                    presses(Key::ArrowDown) - presses(Key::ArrowUp),
                );
                *handle.value(output) += step / (size * context.pixels_per_point());
            }
            let width = if is_selected || response.hovered() { 4.0 } else { 2.0 };
            painter.circle_stroke(area.center(), 14.0, Stroke::new(width, HANDLE_COLOR));
        }
    }

    fn panel(&mut self, ui: &mut egui::Ui, index: usize, screens: &mut Screens) {
        let output = &mut screens.outputs[index];
        ui.horizontal(|ui| {
            ui.selectable_value(&mut self.mode, Mode::Corners, "Corners");
            ui.selectable_value(&mut self.mode, Mode::Mesh, "Mesh");
            ui.selectable_value(&mut self.mode, Mode::Masks, "Masks");
            ui.checkbox(&mut self.shows_grid, "Test grid");
        });
        ui.horizontal(|ui| match self.mode {
            Mode::Corners => {
                ui.label("Drag a ring. The arrow keys move it by a pixel.");
                if ui.button("Reset").clicked() {
                    output.corners = SQUARE;
                }
            }
            Mode::Mesh => mesh_controls(ui, output),
            Mode::Masks => self.mask_controls(ui, index, output),
        });
        ui.separator();
        egui::Grid::new("output").show(ui, |ui| output_controls(ui, output));
        ui.separator();
        ui.horizontal(|ui| self.layout_controls(ui, index, screens));
        if let Some(error) = &self.error {
            ui.colored_label(Color32::LIGHT_RED, error);
        }
        ui.horizontal(|ui| {
            self.is_open &= !ui.button("Done").clicked();
            ui.weak("Each change is saved at once.");
        });
    }

    fn mask_controls(&mut self, ui: &mut egui::Ui, index: usize, output: &mut Output) {
        if ui
            .add_enabled(output.masks.len() < MAX_MASKS, egui::Button::new("Add a mask"))
            .clicked()
        {
            output.masks.push(SQUARE.map(|corner| 0.1 + 0.15 * corner).into());
        }
        let Some((_, Handle::Mask(mask, point))) = self.selected.filter(|(own, _)| *own == index) else {
            return;
        };
        let Some(points) = output.masks.get_mut(mask).filter(|points| point < points.len()) else {
            return;
        };
        if ui
            .add_enabled(points.len() < MAX_MASK_POINTS, egui::Button::new("Add a point"))
            .clicked()
        {
            points.insert(point + 1, points[point].midpoint(points[(point + 1) % points.len()]));
        }
        if ui
            .add_enabled(points.len() > 3, egui::Button::new("Remove the point"))
            .clicked()
        {
            points.remove(point);
        }
        if ui.button("Remove the mask").clicked() {
            output.masks.remove(mask);
        }
    }

    fn layout_controls(&mut self, ui: &mut egui::Ui, index: usize, screens: &mut Screens) {
        let count = screens.outputs.len();
        if ui
            .add_enabled(count < MAX_OUTPUTS, egui::Button::new("Add an output"))
            .clicked()
        {
            let monitor = screens
                .outputs
                .iter()
                .map(|output| output.monitor.saturating_add(1))
                .max()
                .unwrap_or(0);
            screens.outputs.push(Output {
                monitor,
                ..Output::default()
            });
        }
        if count > 1 && ui.button("Remove this one").clicked() {
            screens.outputs.remove(index);
        }
        let overlap = DragValue::new(&mut self.overlap)
            .range(0.0..=0.5)
            .speed(0.001)
            .prefix("Side by side, overlap ");
        let is_changed = ui.add_visible(count > 1, overlap).changed();
        if is_changed || screens.outputs.len() != count {
            screens.spread(self.overlap);
        }
    }
}

fn mesh_controls(ui: &mut egui::Ui, output: &mut Output) {
    let before = [
        output.mesh.first().map_or(3, Vec::len),
        if output.mesh.is_empty() { 3 } else { output.mesh.len() },
    ];
    let [mut columns, mut rows] = before;
    ui.add(
        DragValue::new(&mut columns)
            .range(2..=MAX_MESH_SIDE)
            .speed(0.05)
            .suffix(" across"),
    );
    ui.add(
        DragValue::new(&mut rows)
            .range(2..=MAX_MESH_SIDE)
            .speed(0.05)
            .suffix(" down"),
    );
    if ui.button("Reset").clicked() {
        output.mesh.clear();
    }
    if output.mesh.is_empty() || [columns, rows] != before {
        let row = |row| {
            (0..columns)
                .map(|column| output.mesh_offset(mesh_share(row, column, rows, columns)))
                .collect()
        };
        output.mesh = (0..rows).map(row).collect();
    }
}

fn output_controls(ui: &mut egui::Ui, output: &mut Output) {
    let shares = |ui: &mut egui::Ui, most: f32, fields: [(&str, &mut f32); 4]| {
        for (name, share) in fields {
            ui.add(
                DragValue::new(share)
                    .range(0.0..=most)
                    .speed(0.001)
                    .max_decimals(3)
                    .prefix(name),
            );
        }
    };
    ui::row(ui, "Monitor", |ui| {
        drop(
            ui.add(
                DragValue::new(&mut output.monitor)
                    .range(0..=63)
                    .speed(0.02)
                    .clamp_existing_to_range(false),
            ),
        )
    });
    ui::row(ui, "Turn", |ui| {
        for degrees in [0, 90, 180, 270] {
            ui.selectable_value(&mut output.rotation_deg, degrees, format!("{degrees}°"));
        }
        ui.checkbox(&mut output.flip_x, "Flip across");
        ui.checkbox(&mut output.flip_y, "Flip down");
    });
    let [low, high] = &mut output.region;
    ui::row(ui, "Shows", |ui| {
        shares(
            ui,
            1.0,
            [
                ("left ", &mut low.x),
                ("right ", &mut high.x),
                ("top ", &mut low.y),
                ("bottom ", &mut high.y),
            ],
        );
    });
    let blend = &mut output.blend;
    ui::row(ui, "Blends", |ui| {
        shares(
            ui,
            0.5,
            [
                ("left ", &mut blend.left),
                ("right ", &mut blend.right),
                ("top ", &mut blend.top),
                ("bottom ", &mut blend.bottom),
            ],
        );
        ui.add(
            DragValue::new(&mut blend.gamma)
                .range(1.0..=4.0)
                .speed(0.01)
                .prefix("gamma "),
        );
    });
}
