//! The preset browser. It closes when one is chosen.

use std::sync::LazyLock;

use bevy::prelude::*;
use bevy_egui::egui::{self, Rect, TextureHandle};

use super::{commands::Command, dropdown, panels::RootUi, probe::Marked, scene_file::AfterClose, theme};
use crate::scene::presets::{PRESETS, Preset};

/// A picture of each preset, in their order and in rows of `COLUMNS`. `scripts/gallery` draws it.
const PICTURES: &[u8] = include_bytes!("../../assets/presets.jpg");
const COLUMNS: usize = 6;
/// In points.
const TILE: egui::Vec2 = egui::vec2(176.0, 99.0);

static DESCRIPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| PRESETS.iter().map(Preset::description).collect());

pub fn plugin(app: &mut App) {
    app.init_resource::<Browser>();
}

#[derive(Resource, Default)]
pub struct Browser {
    is_open: bool,
    search: String,
    pictures: Option<TextureHandle>,
}

pub fn toggle(mut browser: ResMut<Browser>) {
    browser.is_open ^= true;
    browser.search.clear();
}

pub fn show(root: Res<RootUi>, mut browser: ResMut<Browser>, mut requests: MessageWriter<Command>) -> Result {
    if !browser.is_open {
        return Ok(());
    }
    let context = root.ctx();
    let pictures = match &browser.pictures {
        Some(pictures) => pictures.id(),
        None => {
            let all = image::load_from_memory(PICTURES)?.into_rgb8();
            let all = egui::ColorImage::from_rgb([all.width() as usize, all.height() as usize], &all);
            browser
                .pictures
                .insert(context.load_texture("presets", all, default()))
                .id()
        }
    };
    let room = context.content_rect().size() - egui::vec2(70.0, 130.0);
    let columns = ((room.x / (TILE.x + 8.0)) as usize).clamp(1, COLUMNS);
    let modal = egui::Modal::new("presets".into()).show(context, |ui| {
        let search = egui::TextEdit::singleline(&mut browser.search).hint_text("🔍 Search the presets");
        let search = ui.add(search.desired_width(columns as f32 * (TILE.x + 8.0)));
        if !search.has_focus() {
            search.request_focus();
        }
        let is_found = |index: &usize| {
            dropdown::matches(
                &format!("{} {}", PRESETS[*index].name, DESCRIPTIONS[*index]),
                &browser.search,
            )
        };
        let found: Vec<usize> = (0..PRESETS.len()).filter(is_found).collect();
        let mut chosen = found
            .first()
            .copied()
            .filter(|_| ui.input(|input| input.key_pressed(egui::Key::Enter)));
        egui::ScrollArea::vertical()
            .min_scrolled_height(room.y)
            .max_height(room.y)
            .auto_shrink([true, false])
            .show(ui, |ui| {
                for row in found.chunks(columns) {
                    ui.horizontal(|ui| {
                        chosen = row
                            .iter()
                            .copied()
                            .filter(|&index| tile(ui, index, pictures).clicked())
                            .reduce(usize::max)
                            .or(chosen)
                    });
                }
            });
        chosen
    });
    if let Some(index) = modal.inner {
        requests.write(Command::Close(AfterClose::OpenPreset(&PRESETS[index])));
    }
    browser.is_open = modal.inner.is_none() && !modal.should_close();
    Ok(())
}

fn tile(ui: &mut egui::Ui, index: usize, pictures: egui::TextureId) -> egui::Response {
    let response = ui.allocate_response(TILE + egui::vec2(0.0, 22.0), egui::Sense::click());
    let area = Rect::from_min_size(response.rect.min, TILE);
    let cell = egui::vec2(1.0 / COLUMNS as f32, 1.0 / PRESETS.len().div_ceil(COLUMNS) as f32);
    let corner = egui::vec2((index % COLUMNS) as f32, (index / COLUMNS) as f32) * cell;
    let part = Rect::from_min_size(corner.to_pos2(), cell).shrink2(cell * 0.01);
    egui::Image::new((pictures, TILE))
        .uv(part)
        .corner_radius(4)
        .paint_at(ui, area);
    if response.hovered() {
        ui.painter()
            .rect_stroke(area, 4.0, (2.0, theme::ACCENT), egui::StrokeKind::Inside);
    }
    let name = PRESETS[index].name;
    let place = area.left_bottom() + egui::vec2(2.0, 2.0);
    ui.painter().text(
        place,
        egui::Align2::LEFT_TOP,
        name,
        egui::FontId::proportional(13.0),
        ui.visuals().text_color(),
    );
    response.on_hover_text(&DESCRIPTIONS[index]).marked(name)
}

#[test]
fn there_is_room_for_a_picture_of_each_preset() {
    let all = image::load_from_memory(PICTURES).unwrap();
    assert_eq!(
        all.height() * COLUMNS as u32 * 16,
        all.width() * PRESETS.len().div_ceil(COLUMNS) as u32 * 9
    );
}
