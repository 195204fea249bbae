//! Sets words in any script: joined, in the order of their direction, and from whichever font has them.

use std::ops::Range;

use ab_glyph::{Font, FontRef, GlyphId, OutlinedGlyph, ScaleFont, point};
use bevy::math::{UVec2, Vec2};
use harfrust::{Direction, ShapeOptions, ShaperData, UnicodeBuffer};
use image::Rgba32FImage;
use unicode_bidi::BidiInfo;

use super::fonts::{draws, system_font_with};

/// The distance from one line to the next, in the heights of letters.
const LINE_PITCH: f32 = 1.15;

#[derive(Clone)]
struct Face<'a> {
    bytes: &'a [u8],
    index: u32,
    outlines: FontRef<'a>,
}

impl<'a> Face<'a> {
    fn new(bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            bytes,
            index: 0,
            outlines: FontRef::try_from_slice(bytes).ok()?,
        })
    }

    fn is(&self, other: &Face) -> bool {
        std::ptr::eq(self.bytes, other.bytes)
    }
}

/// One line, with its left end at 0 and its baseline at 0.
#[derive(Default)]
struct Line<'a> {
    /// Each with its face, its scale and its place.
    glyphs: Vec<(Face<'a>, GlyphId, f32, Vec2)>,
    width: f32,
}

/// Words that have been set, at a height of 1.
pub struct Lettering<'a> {
    lines: Vec<Line<'a>>,
    ascent: f32,
}

impl<'a> Lettering<'a> {
    /// With no `font`, in the one that is built in.
    pub fn new(text: &str, font: Option<&'a [u8]>) -> Option<Self> {
        let own = Face::new(font.unwrap_or(epaint_default_fonts::UBUNTU_LIGHT))?;
        let lines = text
            .lines()
            .map(|line| set_line(&line.replace(char::is_control, ""), &own))
            .collect();
        Some(Self {
            lines,
            ascent: own.outlines.as_scaled(1.0).ascent(),
        })
    }

    pub fn width(&self) -> f32 {
        self.lines.iter().map(|line| line.width).fold(0.0, f32::max)
    }

    /// Lines are aligned left at 0 and right at 1. What would not fit the frame is cut off. Its colours are
    /// premultiplied.
    pub fn draw(&self, height: f32, alignment: f32, frame: UVec2, [red, green, blue]: [f32; 3]) -> Rgba32FImage {
        let width = self.width();
        let outlines = self.lines.iter().enumerate().flat_map(|(row, line)| {
            let start = Vec2::new((width - line.width) * alignment, row as f32 * LINE_PITCH + self.ascent);
            line.glyphs.iter().filter_map(move |(face, glyph, scale, place)| {
                let place = (start + *place) * height;
                let glyph = glyph.with_scale_and_position(scale * height, point(place.x, place.y));
                place
                    .cmplt(frame.as_vec2() + height)
                    .all()
                    .then(|| face.outlines.outline_glyph(glyph))?
            })
        });
        let outlines: Vec<OutlinedGlyph> = outlines.collect();
        // The marks of some scripts reach above and below a Latin line.
        let room = (
            Vec2::ZERO,
            Vec2::new(width, LINE_PITCH * (self.lines.len() as f32 - 1.0) + 1.0) * height,
        );
        let (low, high) = outlines
            .iter()
            .map(OutlinedGlyph::px_bounds)
            .fold(room, |(low, high), ink| {
                (
                    low.min(Vec2::new(ink.min.x, ink.min.y)),
                    high.max(Vec2::new(ink.max.x, ink.max.y)),
                )
            });
        let size = (high - low).ceil().as_uvec2().clamp(UVec2::ONE, frame);
        let mut picture = Rgba32FImage::new(size.x, size.y);
        for outline in outlines {
            let corner = (Vec2::new(outline.px_bounds().min.x, outline.px_bounds().min.y) - low).as_uvec2();
            outline.draw(|x, y, cover| {
                if let Some(pixel) = picture.get_pixel_mut_checked(x + corner.x, y + corner.y) {
                    pixel.0 = [red, green, blue, 1.0].map(|level| level * (pixel[3] + cover).min(1.0));
                }
            });
        }
        picture
    }
}

/// The stretches of one line from left to right, each with whether it reads from the right.
pub fn stretches(line: &str) -> Vec<(Range<usize>, bool)> {
    let directions = BidiInfo::new(line, None);
    let of_paragraph = |paragraph| {
        let paragraph: &unicode_bidi::ParagraphInfo = paragraph;
        let (levels, runs) = directions.visual_runs(paragraph, paragraph.range.clone());
        runs.into_iter()
            .map(move |run| (run.clone(), levels[run.start].is_rtl()))
    };
    directions.paragraphs.iter().flat_map(of_paragraph).collect()
}

fn set_line<'a>(text: &str, own: &Face<'a>) -> Line<'a> {
    let mut line = Line::default();
    for (stretch, is_from_right) in stretches(text) {
        let mut runs: Vec<(String, Face)> = Vec::new();
        for letter in text[stretch].chars() {
            let face = face_for(letter, runs.last().map(|(_, face)| face), own);
            match runs.last_mut().filter(|(_, last)| last.is(&face)) {
                Some((run, _)) => run.push(letter),
                None => runs.push((letter.into(), face)),
            }
        }
        if is_from_right {
            runs.reverse();
        }
        runs.iter()
            .for_each(|(run, face)| shape(run, is_from_right, face, own, &mut line));
    }
    line
}

fn face_for<'a>(letter: char, last: Option<&Face<'a>>, own: &Face<'a>) -> Face<'a> {
    // A joiner or a variation selector shapes its neighbours, and draws nothing.
    let is_invisible = matches!(letter, '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}');
    let candidates = [last.filter(|_| is_invisible), Some(own), last];
    let near = candidates
        .into_iter()
        .flatten()
        .find(|face| is_invisible || draws(&face.outlines, letter));
    let installed = || {
        system_font_with(letter).map(|font| Face {
            bytes: font.bytes,
            index: font.index,
            outlines: font.outlines,
        })
    };
    let emoji = || Face::new(epaint_default_fonts::NOTO_EMOJI_REGULAR).filter(|face| draws(&face.outlines, letter));
    near.cloned()
        .or_else(emoji)
        .or_else(installed)
        .unwrap_or_else(|| own.clone())
}

/// Adds a run of one face and one direction to the right of `line`, with the same em as the `own` face has.
fn shape<'a>(run: &str, is_from_right: bool, face: &Face<'a>, own: &Face, line: &mut Line<'a>) {
    let Ok(font) = harfrust::FontRef::from_index(face.bytes, face.index) else {
        return;
    };
    let mut buffer = UnicodeBuffer::new();
    buffer.push_str(run);
    buffer.set_direction(if is_from_right {
        Direction::RightToLeft
    } else {
        Direction::LeftToRight
    });
    buffer.guess_segment_properties();
    let shaped = ShaperData::new(&font)
        .shaper(&font)
        .build()
        .shape(buffer, ShapeOptions::new());

    let em = |face: &Face| face.outlines.units_per_em().unwrap_or(1000.0);
    let unit = em(own) / own.outlines.height_unscaled() / em(face);
    for (glyph, place) in shaped.glyph_infos().iter().zip(shaped.glyph_positions()) {
        let offset = Vec2::new(place.x_offset as f32, -place.y_offset as f32) * unit;
        let scale = unit * face.outlines.height_unscaled();
        line.glyphs.push((
            face.clone(),
            GlyphId(glyph.glyph_id as u16),
            scale,
            Vec2::X * line.width + offset,
        ));
        line.width += place.x_advance as f32 * unit;
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// These need a font with Arabic and Hebrew, which `scripts/test` installs.
    fn glyphs(text: &str) -> Vec<GlyphId> {
        let glyphs: Vec<GlyphId> = Lettering::new(text, None).unwrap().lines[0]
            .glyphs
            .iter()
            .map(|g| g.1)
            .collect();
        assert!(!glyphs.contains(&GlyphId(0)), "no font has {text}");
        glyphs
    }

    #[test]
    fn hebrew_runs_from_the_right_and_numbers_in_it_from_the_left() {
        assert_eq!(
            glyphs("אב 12"),
            ["1", "2", " ", "ב", "א"].map(|letter| glyphs(letter)[0])
        );
    }

    #[test]
    fn arabic_letters_join() {
        let (alone, joined) = (glyphs("ع"), glyphs("ععع"));
        assert!(joined.iter().all(|glyph| !alone.contains(glyph)) && joined[0] != joined[2]);
    }
}
