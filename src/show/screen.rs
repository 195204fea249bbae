//! What visitors see: the picture, its words and sliders, the fade, and the keypad.

use bevy::prelude::*;
use bevy_egui::{
    EguiContexts, EguiTextureHandle,
    egui::{self, Align2, Color32, FontId},
};

use super::{Calibration, Show, calibration, visitor::Layout};
use crate::{
    scene::{Content, Ease, Mark, Place, Value},
    ui::{
        overlay::{Overlay, paint_picture},
        scripts::arranged,
    },
    view::{Exhibit, Picture, measurements::Labels},
};

/// The height of a caption's letters, as a share of the screen's shorter side.
const CAPTION_SIZE: f64 = 0.04;

pub(super) fn paint(
    mut contexts: EguiContexts,
    show: Res<Show>,
    exhibit: Res<Exhibit>,
    mut picture: ResMut<Picture>,
    labels: Res<Labels>,
    calibration: Res<Calibration>,
    mut overlay: Local<Overlay>,
) -> Result {
    let texture = contexts.add_image(EguiTextureHandle::Weak(picture.image.id()));
    let context = &*contexts.ctx_mut()?;
    let painter = context.layer_painter(egui::LayerId::background());
    let whole = context.viewport_rect();
    let scene = exhibit.scene();
    let layout = Layout(whole.aspect_ratio());
    let entry = show.entry();
    let unit = layout.unit() * whole.height();
    let at = |place: Vec2| egui::pos2(place.x, place.y) * whole.height();
    paint_picture(&painter, whole, texture, &mut picture);
    if calibration.is_open && calibration.shows_grid {
        calibration::paint_grid(&painter, whole);
        return Ok(());
    }

    let ink = exhibit.ink();
    let caption = entry
        .caption
        .as_ref()
        .filter(|_| show.turns.is_playing())
        .map(|text| Mark {
            content: Content::Text {
                text: text.clone(),
                font: None,
                color: ink,
            },
            anchor: Place::Top,
            size: CAPTION_SIZE,
            ..Mark::default()
        });
    let marks: Vec<Mark> = scene.branding.iter().cloned().chain(caption).collect();
    overlay.paint(&painter, whole, picture.size, &marks, &labels.0, &scene.library);

    let ink = Color32::from_rgb(ink.0[0], ink.0[1], ink.0[2]);
    for (index, slider) in scene
        .sliders
        .iter()
        .enumerate()
        .filter(|_| show.programme.playlist.touch)
    {
        let track = layout.slider(index, scene.sliders.len());
        let value = scene.path(&slider.path).and_then(|path| scene.get(&path)).ok();
        let share = if let Some((Value::Number(value), _)) = value {
            (value - slider.left) / (slider.right - slider.left)
        } else {
            0.0
        };
        let knob = at(track
            .min
            .lerp(track.max, if share > 0.0 { share.min(1.0) as f32 } else { 0.0 }));
        for (end, strength) in [(at(track.max), 0.25), (knob, 0.8)] {
            painter.rect_filled(
                egui::Rect::from_min_max(at(track.min), end).expand(0.005 * unit),
                0.005 * unit,
                ink.gamma_multiply(strength),
            );
        }
        painter.circle_filled(knob, 0.024 * unit, ink);
        painter.text(
            at(track.center()) - egui::Vec2::Y * 0.035 * unit,
            Align2::CENTER_BOTTOM,
            arranged(&slider.label),
            FontId::proportional(0.03 * unit),
            ink,
        );
    }

    painter.rect_filled(
        whole,
        0.0,
        Color32::BLACK.gamma_multiply(1.0 - Ease::Smooth.at(show.turns.light) as f32),
    );
    if let Some(keypad) = &show.visitor.keypad {
        let font = FontId::proportional(0.07 * unit);
        painter.rect_filled(whole, 0.0, Color32::BLACK.gamma_multiply(0.8));
        painter.text(
            whole.center() - egui::Vec2::Y * 0.35 * unit,
            Align2::CENTER_CENTER,
            "• ".repeat(keypad.entered.len()),
            font.clone(),
            Color32::WHITE,
        );
        for (digit, key) in layout.keys() {
            painter.rect_filled(
                egui::Rect::from_min_max(at(key.min), at(key.max)),
                0.02 * unit,
                Color32::from_gray(50),
            );
            painter.text(
                at(key.center()),
                Align2::CENTER_CENTER,
                digit,
                font.clone(),
                Color32::WHITE,
            );
        }
    }
    Ok(())
}
