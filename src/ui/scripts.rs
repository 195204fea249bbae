//! Text of any script in the panels.

use std::collections::HashSet;

use bevy_egui::egui::{
    self, FontData, FontFamily, FontId, Shape,
    epaint::text::{FontInsert, FontPriority, InsertFontFamily},
};
use unicode_bidi::BidiInfo;

use crate::view::fonts::font_for;

/// Watches what is drawn, and adds a system font for each letter that the panels' own fonts lack.
#[derive(Default)]
pub struct FontFallback {
    seen: HashSet<char>,
    new: Vec<char>,
    /// The names that egui knows the added fonts by.
    added: HashSet<String>,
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
            let Some(font) = font_for(letter) else { continue };
            let name = format!("fallback {}.{}", font.data.id(), font.index);
            if !self.added.insert(name.clone()) {
                continue;
            }
            let families = [FontFamily::Proportional, FontFamily::Monospace].map(|family| InsertFontFamily {
                family,
                priority: FontPriority::Lowest,
            });
            // egui keeps a font for good. Leaking the handle lets it read the mapped file with no copy.
            let data = FontData {
                index: font.index,
                ..FontData::from_static(Box::leak(Box::new(font.data)).data())
            };
            ui.ctx().add_font(FontInsert::new(&name, data, families.into()));
        }
    }
}

/// Puts a label's words in visual order. egui reverses the letters of a right-to-left word, but not the words.
pub fn arranged(label: &str) -> String {
    if label.is_ascii() {
        return label.into();
    }
    let bidi = BidiInfo::new(label, None);
    let mut visual = String::new();
    for paragraph in &bidi.paragraphs {
        let (levels, runs) = bidi.visual_runs(paragraph, paragraph.range.clone());
        for run in runs {
            if levels[run.start].is_rtl() {
                visual += &label[run].rsplit(' ').collect::<Vec<_>>().join(" ");
            } else {
                visual += &label[run];
            }
        }
    }
    visual
}

#[test]
fn words_that_read_from_the_right_change_places() {
    assert_eq!(
        ["גל כחול", "wave גל כחול", "蛇形 摆"].map(arranged),
        ["כחול גל", "wave כחול גל", "蛇形 摆"]
    );
}
