//! Lays out text in any script, and rasterises it.

use std::sync::Arc;

use ab_glyph::{Font, FontVec, GlyphId, OutlinedGlyph, ScaleFont, VariableFont, point};
use bevy::math::{UVec2, Vec2};
use fontique::{Blob, Synthesis};
use image::Rgba32FImage;
use parley::FontData;

use super::fonts::{Fallback, built_in_font, is_color_only, outlines, shape};

/// The distance between baselines, in text heights.
const LINE_HEIGHT: f32 = 1.15;

/// Text laid out at a height of 1, from the main font's ascender to its descender.
pub struct Lettering {
    lines: Vec<Line>,
    ascent: f32,
    /// The em, which all fonts share.
    font_size: f32,
}

#[derive(Default)]
struct Line {
    runs: Vec<GlyphRun>,
    width: f32,
}

/// Glyphs of one font, positioned from the left end of the line's baseline.
struct GlyphRun {
    font: FontData,
    /// Holds the axis values of a variable font.
    synthesis: Synthesis,
    glyphs: Vec<(GlyphId, Vec2)>,
}

/// Lets parley share a loaded font's bytes.
struct SharedFont(Arc<FontVec>);

impl AsRef<[u8]> for SharedFont {
    fn as_ref(&self) -> &[u8] {
        self.0.as_slice()
    }
}

impl Lettering {
    /// Lays out `text` in `font`, or else in the built-in font.
    pub fn new(text: &str, font: Option<Arc<FontVec>>) -> Option<Self> {
        let main = font.map_or_else(built_in_font, |font| {
            FontData::new(Blob::new(Arc::new(SharedFont(font))), 0)
        });
        let metrics = outlines(&main)?;
        let font_size = metrics.units_per_em()? / metrics.height_unscaled();
        // U+FE0F asks for a colour emoji. The built-in emoji font lacks it, and would be passed over for that.
        let is_ignored = |letter: char| letter.is_control() || letter == '\u{fe0f}';
        // Each line is shaped alone, so that each has its own direction.
        let mut lines = Vec::new();
        for text in text.lines() {
            let mut line = Line::default();
            line.append(&text.replace(is_ignored, ""), &main, font_size, Fallback::System);
            lines.push(line);
        }
        Some(Self {
            lines,
            ascent: metrics.as_scaled(1.0).ascent(),
            font_size,
        })
    }

    pub fn width(&self) -> f32 {
        self.lines.iter().map(|line| line.width).fold(0.0, f32::max)
    }

    /// Rasterises the text `height` pixels high, with premultiplied alpha, cropped to the size of `frame`.
    /// An `alignment` of 0 aligns lines left, and 1 right.
    pub fn draw(&self, height: f32, alignment: f32, frame: UVec2, [red, green, blue]: [f32; 3]) -> Rgba32FImage {
        let glyphs = self.outline_glyphs(height, alignment, frame);
        let top_left = |glyph: &OutlinedGlyph| Vec2::new(glyph.px_bounds().min.x, glyph.px_bounds().min.y);
        let bottom_right = |glyph: &OutlinedGlyph| Vec2::new(glyph.px_bounds().max.x, glyph.px_bounds().max.y);
        // The marks of some scripts reach above and below a Latin line.
        let text_box = Vec2::new(self.width(), LINE_HEIGHT * (self.lines.len() as f32 - 1.0) + 1.0) * height;
        let min = glyphs.iter().map(top_left).fold(Vec2::ZERO, Vec2::min);
        let max = glyphs.iter().map(bottom_right).fold(text_box, Vec2::max);
        let size = (max - min).ceil().as_uvec2().clamp(UVec2::ONE, frame);
        let mut image = Rgba32FImage::new(size.x, size.y);
        for glyph in &glyphs {
            let corner = (top_left(glyph) - min).as_uvec2();
            glyph.draw(|x, y, coverage| {
                if let Some(pixel) = image.get_pixel_mut_checked(x + corner.x, y + corner.y) {
                    pixel.0 = [red, green, blue, 1.0].map(|level| level * (pixel[3] + coverage).min(1.0));
                }
            });
        }
        image
    }

    /// The outlines in pixels, less those that start beyond `frame`.
    fn outline_glyphs(&self, height: f32, alignment: f32, frame: UVec2) -> Vec<OutlinedGlyph> {
        let width = self.width();
        let mut outlined = Vec::new();
        for (row, line) in self.lines.iter().enumerate() {
            let origin = Vec2::new((width - line.width) * alignment, row as f32 * LINE_HEIGHT + self.ascent);
            for run in &line.runs {
                let Some(mut font) = outlines(&run.font) else { continue };
                for (axis, value) in run.synthesis.variation_settings() {
                    font.set_variation(&axis.to_be_bytes(), *value);
                }
                // ab_glyph's scale is the distance from ascender to descender, not the em.
                let scale = height * self.font_size * font.height_unscaled() / font.units_per_em().unwrap_or(1000.0);
                for (id, offset) in &run.glyphs {
                    let position = (origin + *offset) * height;
                    if position.cmplt(frame.as_vec2() + height).all() {
                        let glyph = id.with_scale_and_position(scale, point(position.x, position.y));
                        outlined.extend(font.outline_glyph(glyph));
                    }
                }
            }
        }
        outlined
    }
}

impl Line {
    /// Shapes `text`, and adds it at the right.
    fn append(&mut self, text: &str, main: &FontData, font_size: f32, fallback: Fallback) {
        // Parley shapes a space in place of empty text.
        if text.is_empty() {
            return;
        }
        let layout = shape(text, main, font_size, fallback);
        for run in layout.lines().flat_map(|line| line.runs()) {
            let shaped = run.visual_clusters().flat_map(|cluster| cluster.glyphs());
            // A system's colour font would leave a blank. The built-in emoji or the box for a missing glyph is better.
            let is_blank = shaped
                .clone()
                .all(|glyph| is_color_only(run.font(), GlyphId(glyph.id as u16)));
            if is_blank
                && fallback == Fallback::System
                && let Some(text) = text.get(run.text_range())
            {
                self.append(text, main, font_size, Fallback::BuiltIn);
                continue;
            }
            let mut glyphs = Vec::new();
            for glyph in shaped {
                glyphs.push((GlyphId(glyph.id as u16), Vec2::new(self.width + glyph.x, glyph.y)));
                self.width += glyph.advance;
            }
            self.runs.push(GlyphRun {
                font: run.font().clone(),
                synthesis: run.synthesis(),
                glyphs,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Hebrew, Arabic and symbols need DejaVu Sans, which `scripts/setup --tests` installs.
    fn glyphs(text: &str) -> Vec<GlyphId> {
        let lettering = Lettering::new(text, None).unwrap();
        let runs = lettering.lines.iter().flat_map(|line| &line.runs);
        let glyphs: Vec<GlyphId> = runs.flat_map(|run| &run.glyphs).map(|(id, _)| *id).collect();
        assert!(!glyphs.contains(&GlyphId(0)), "no font has {text}");
        glyphs
    }

    fn font(bytes: &[u8]) -> Option<Arc<FontVec>> {
        Some(Arc::new(FontVec::try_from_vec(bytes.into()).unwrap()))
    }

    #[test]
    fn a_line_is_as_wide_as_its_font_s_advances() {
        let hack = font(epaint_default_fonts::HACK_REGULAR);
        let metrics = hack.as_ref().unwrap().as_scaled(1.0);
        let advance = metrics.h_advance(metrics.glyph_id('m'));
        let lettering = Lettering::new("Hall 3 \n\nab", hack.clone()).unwrap();
        for (line, letters) in lettering.lines.iter().zip([7.0, 0.0, 2.0]) {
            assert!((line.width - letters * advance).abs() < 1e-5, "{}", line.width);
        }
    }

    #[test]
    fn a_line_too_long_for_parley_s_offsets_is_still_set() {
        assert_eq!(glyphs(&"é".repeat(40_000)).len(), 40_000);
    }

    #[test]
    fn emoji_come_from_the_built_in_font() {
        let emoji = font(epaint_default_fonts::NOTO_EMOJI_REGULAR).unwrap();
        assert_eq!(
            glyphs("😀🌊❤\u{fe0f}"),
            ['😀', '🌊', '❤'].map(|letter| emoji.glyph_id(letter))
        );
    }

    #[test]
    fn a_color_glyph_of_the_main_font_gives_way_to_an_outline() {
        // Renaming its outline table makes Hack a font whose letters exist only in colour.
        let mut bytes = epaint_default_fonts::HACK_REGULAR.to_vec();
        let table = bytes.windows(4).position(|tag| tag == b"glyf").unwrap();
        bytes[table..table + 4].copy_from_slice(b"sbix");
        let count = usize::from(bytes[5]);
        bytes[12..12 + 16 * count].as_chunks_mut::<16>().0.sort();
        let image = Lettering::new("H", font(&bytes))
            .unwrap()
            .draw(40.0, 0.0, UVec2::splat(100), [1.0; 3]);
        assert!(image.pixels().any(|pixel| pixel[3] == 1.0));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn symbols_of_no_script_come_from_the_system() {
        assert_eq!(glyphs("a⇌∮♞").len(), 4);
        assert!(crate::view::fonts::font_for('א').is_some());
        assert!(crate::view::fonts::font_for('\u{10fffe}').is_none());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn hebrew_runs_from_the_right_and_numbers_in_it_from_the_left() {
        assert_eq!(
            glyphs("אב 12"),
            ["1", "2", " ", "ב", "א"].map(|letter| glyphs(letter)[0])
        );
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn each_line_has_its_own_direction() {
        assert_eq!(glyphs("a!\nא!"), ["a", "!", "!", "א"].map(|letter| glyphs(letter)[0]));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn arabic_letters_join() {
        let isolated = glyphs("ع");
        let joined = glyphs("ععع");
        assert!(joined.iter().all(|glyph| !isolated.contains(glyph)) && joined[0] != joined[2]);
    }
}
