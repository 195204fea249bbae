//! Text of any script in the panels.

use std::collections::HashSet;

use bevy_egui::egui::{
    self, FontData, FontFamily, FontId, Shape,
    epaint::text::{FontInsert, FontPriority, InsertFontFamily},
};

use crate::view::{fonts::system_font_with, lettering::stretches};

/// Watches what is drawn, and adds a system font for each letter that the panels' own fonts lack.
#[derive(Default)]
pub struct FontFallback {
    seen: HashSet<char>,
    new: Vec<char>,
}

impl egui::Plugin for FontFallback {
    fn debug_name(&self) -> &'static str {
        "font fallback"
    }

    fn output_hook(&mut self, _: &egui::Context, output: &mut egui::FullOutput) {
        for clipped in &output.shapes {
            if let Shape::Text(text) = &clipped.shape {
                let unusual = text.galley.text().chars().filter(|letter| !letter.is_ascii());
                self.new.extend(unusual.filter(|&letter| self.seen.insert(letter)));
            }
        }
    }

    fn on_begin_pass(&mut self, ui: &mut egui::Ui) {
        for letter in self.new.drain(..) {
            if ui.fonts_mut(|fonts| fonts.has_glyph(&FontId::default(), letter)) {
                continue;
            }
            if let Some(font) = system_font_with(letter) {
                let families = [FontFamily::Proportional, FontFamily::Monospace].map(|family| InsertFontFamily {
                    family,
                    priority: FontPriority::Lowest,
                });
                let data = FontData {
                    index: font.index,
                    ..FontData::from_static(font.bytes)
                };
                ui.ctx().add_font(FontInsert::new(font.name, data, families.into()));
            }
        }
    }
}

/// A label with its words from left to right. egui turns each right-to-left word round, but not their order.
pub fn arranged(label: &str) -> String {
    if label.is_ascii() {
        return label.into();
    }
    let arrange = |(stretch, is_from_right): (std::ops::Range<usize>, bool)| match is_from_right {
        true => label[stretch].rsplit(' ').collect::<Vec<_>>().join(" "),
        false => label[stretch].into(),
    };
    stretches(label).into_iter().map(arrange).collect()
}

#[test]
fn words_that_read_from_the_right_change_places() {
    assert_eq!(
        ["גל כחול", "wave גל כחול", "蛇形 摆"].map(arranged),
        ["כחול גל", "wave כחול גל", "蛇形 摆"]
    );
}
