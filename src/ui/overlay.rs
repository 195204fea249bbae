//! The scene's picture in a window, with logos and words over it.

use bevy::math::UVec2;
use bevy_egui::egui::{self, Color32, Rect, TextureHandle};

use crate::{
    scene::{Library, Mark},
    view::{
        Picture,
        branding::{Stamp, label_stamps, stamps},
        measurements::Label,
    },
};

const WHOLE: Rect = Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(1.0, 1.0));

/// A cache of the textures of logos and text, with the marks, size and files that they were made from.
#[derive(Default)]
pub struct Overlay {
    made_for: (Vec<Mark>, UVec2, Library),
    stamps: Vec<(Rect, TextureHandle)>,
    labelled_for: (Vec<Label>, UVec2),
    labels: Vec<(Rect, TextureHandle)>,
}

/// Fills `area` with the picture, and gives the picture that size.
pub fn paint_picture(painter: &egui::Painter, area: Rect, texture: egui::TextureId, picture: &mut Picture) {
    let pixels = (area.size() * painter.pixels_per_point()).round();
    picture.size = UVec2::new(pixels.x as u32, pixels.y as u32).max(UVec2::splat(16));
    painter.image(texture, area, WHOLE, Color32::WHITE);
}

impl Overlay {
    /// `size` is that of `area` in pixels.
    pub fn paint(
        &mut self,
        painter: &egui::Painter,
        area: Rect,
        size: UVec2,
        marks: &[Mark],
        labels: &[Label],
        library: &Library,
    ) {
        let upload = |stamp: Stamp| {
            let sides = [stamp.picture.width() as usize, stamp.picture.height() as usize];
            let picture = egui::ColorImage::from_rgba_premultiplied(sides, &stamp.picture);
            let place = Rect::from_min_size(
                stamp.corner.as_vec2().to_array().into(),
                sides.map(|side| side as f32).into(),
            );
            (
                place,
                painter
                    .ctx()
                    .load_texture("mark", picture, egui::TextureOptions::LINEAR),
            )
        };
        if (&self.made_for.0[..], self.made_for.1) != (marks, size) || !self.made_for.2.is(library) {
            self.made_for = (marks.into(), size, library.clone());
            self.stamps = stamps(marks, library, size).into_iter().map(upload).collect();
        }
        if (&self.labelled_for.0[..], self.labelled_for.1) != (labels, size) {
            self.labelled_for = (labels.into(), size);
            self.labels = label_stamps(labels, size).into_iter().map(upload).collect();
        }
        for (place, texture) in self.labels.iter().chain(&self.stamps) {
            let place = (*place / painter.pixels_per_point()).translate(area.min.to_vec2());
            painter
                .with_clip_rect(area)
                .image(texture.id(), place, WHOLE, Color32::WHITE);
        }
    }
}
