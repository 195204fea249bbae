//! Sets text, and groups its outlines into letters.

use std::collections::{BTreeMap, BTreeSet};

use i_overlay::{
    core::{fill_rule::FillRule, overlay_rule::OverlayRule},
    i_float::int::angle::Angle,
    mesh::int::{
        outline::offset::IntOutlineOffset,
        style::{IntLineJoin, IntOutlineStyle},
    },
};
use kurbo::{Affine, BezPath, Rect, Shape};
use skrifa::{
    FontRef, MetadataProvider,
    instance::{LocationRef, Size},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    Extrusion, Relief, TextStyle, check_positive,
    extrude::{Face, extrude},
    fonts::{Shaper, glyph_path},
    nothing_to_show,
    outline::{NOISE, Outline, boolean, bounds, fill, fits_grid, flatten, simplify},
};

const MAX_CHARACTERS: usize = 2000;
/// A capital's height, in grid units.
const CAP_HEIGHT: f64 = 65536.0;
/// How far the built-in font's outline is moved outward, in grid units. It takes Ubuntu Light to semi-bold.
const EMBOLDENING: f64 = 2600.0;
/// The top of the built-in font's emboldened x, in grid units.
const X_HEIGHT: f64 = 0.77 * CAP_HEIGHT;
/// The capital's height in ems, for a font that neither has an H nor states one.
const USUAL_CAP_HEIGHT: f64 = 0.7;
/// A corner sharper than 22.5° is cut off when it is emboldened. A turn is 2³².
const MITER_LIMIT: Angle = Angle::from_bits(1 << 28);

/// Makes `text` solid, in pieces that run from left to right along each line.
pub fn text(text: &str, style: &TextStyle, extrusion: &Extrusion) -> Result<Relief, String> {
    extrusion.check()?;
    check_positive("height", style.height)?;
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        return Err(format!(
            "the text has {count} characters, and the limit is {MAX_CHARACTERS}; shorten it"
        ));
    }
    // U+FE0F asks for a colour emoji, which has no outline.
    let is_ignored = |letter: char| letter.is_control() || letter == '\u{fe0f}';
    let printable = |line: &str| line.trim_end().replace('\t', " ").replace(is_ignored, "");
    let lines: Vec<String> = text.lines().map(printable).collect();
    if lines.iter().all(|line| line.trim().is_empty()) {
        return Err("the text is blank; write at least one letter".into());
    }

    let mut typesetter = Typesetter::new(style, &lines)?;
    let mut letters = Vec::new();
    for (row, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        for letter in typesetter.set_line(line, row)? {
            add_letter(&mut letters, letter);
        }
    }
    let regions = letters.iter().map(|(_, outline)| simplify(outline, NOISE));
    let regions = regions.filter(|regions| !regions.is_empty());
    let faces: Vec<Face> = regions.map(|regions| Face { regions, color: None }).collect();
    let list = |(reason, letters)| format!("{reason}: {}", Vec::from_iter(letters).join(" "));
    let omissions: Vec<String> = typesetter.omitted.into_iter().map(list).collect();
    if faces.is_empty() {
        return Err(nothing_to_show("the text has no letter with an outline", &omissions));
    }
    let pieces = extrude(&faces, f64::from(style.height) / CAP_HEIGHT, extrusion)?;
    Ok(Relief { pieces, omissions })
}

/// Lengths are in grid units.
struct Typesetter<'a> {
    style: &'a TextStyle<'a>,
    shaper: Shaper,
    font_size: f64,
    line_height: f64,
    /// Applies to the main font alone.
    emboldening: f64,
    /// The letters that are left out, under each reason.
    omitted: BTreeMap<&'static str, BTreeSet<String>>,
}

impl<'a> Typesetter<'a> {
    fn new(style: &'a TextStyle, lines: &[String]) -> Result<Self, String> {
        let bytes = style.font.unwrap_or(epaint_default_fonts::UBUNTU_LIGHT);
        let font = FontRef::from_index(bytes, 0)
            .ok()
            .filter(|font| font.charmap().has_map());
        let font = font.ok_or("the font is not a TrueType or OpenType file; use a .ttf, .otf or .ttc")?;
        let charmap = font.charmap();
        let metrics = font.metrics(Size::new(1.0), LocationRef::default());
        let measured = charmap
            .map('H')
            .map(|glyph| glyph_path(&font, glyph, &[]).bounding_box().height());
        let mut cap_heights = measured.into_iter().chain(metrics.cap_height.map(f64::from));
        let cap_height = cap_heights.find(|&height| height > 0.0).unwrap_or(USUAL_CAP_HEIGHT);
        let emboldening = if style.font.is_none() { EMBOLDENING } else { 0.0 };
        let font_size = (CAP_HEIGHT - 2.0 * emboldening) / cap_height;
        let line_height = f64::from(metrics.ascent - metrics.descent + metrics.leading) * font_size + 2.0 * emboldening;
        let needs_fallback = lines.concat().contains(|letter| charmap.map(letter).is_none());
        Ok(Self {
            style,
            shaper: Shaper::new(bytes, needs_fallback),
            font_size,
            line_height: line_height * f64::from(style.line_spacing),
            emboldening,
            omitted: BTreeMap::new(),
        })
    }

    /// The outline of each grapheme cluster. Each line is shaped alone, so that each has its own direction.
    fn set_line(&mut self, line: &str, row: usize) -> Result<Vec<Outline>, String> {
        let (glyphs, width) = self.place_glyphs(line);
        let origin = (-width * f64::from(self.style.align), -self.line_height * row as f64);
        let mut letters = Vec::new();
        for glyphs in glyphs.chunk_by(|a, b| a.grapheme == b.grapheme) {
            let mut letter = Outline::new();
            for glyph in glyphs {
                let path = Affine::translate(origin) * &glyph.path;
                if !fits_grid(&path) {
                    return Err("the text spreads over more than 8000 heights; reduce its spacing".into());
                }
                let regions = fill(&flatten(path), FillRule::NonZero);
                letter.extend(embolden(regions, glyph.emboldening, origin.1));
            }
            letters.push(letter);
        }
        Ok(letters)
    }

    /// The glyphs from left to right, and the line's width.
    fn place_glyphs(&mut self, line: &str) -> (Vec<Glyph>, f64) {
        let layout = self.shaper.shape(line, self.font_size as f32, self.emboldening > 0.0);
        let graphemes: Vec<(usize, &str)> = line.grapheme_indices(true).collect();
        let mut glyphs = Vec::new();
        let mut pen = 0.0;
        let mut previous: Option<usize> = None;
        for run in layout.lines().flat_map(|line| line.runs()) {
            let Ok(font) = FontRef::from_index(run.font().data.data(), run.font().index) else {
                continue;
            };
            let is_main = run.font().data.id() == self.shaper.main_id;
            let emboldening = if is_main { self.emboldening } else { 0.0 };
            for cluster in run.visual_clusters() {
                let grapheme = graphemes.partition_point(|&(start, _)| start <= cluster.text_range().start) - 1;
                let letter = graphemes[grapheme].1;
                for glyph in cluster.glyphs() {
                    if let Some(previous) = previous.replace(grapheme)
                        && previous != grapheme
                        && !(is_cursive(letter) && is_cursive(graphemes[previous].1))
                    {
                        pen += f64::from(self.style.letter_spacing) * CAP_HEIGHT;
                    }
                    let position = (pen + f64::from(glyph.x) + emboldening, emboldening - f64::from(glyph.y));
                    if glyph.advance > 0.0 {
                        pen += f64::from(glyph.advance) + 2.0 * emboldening;
                    }
                    let path = glyph_path(&font, glyph.id.into(), run.normalized_coords());
                    if glyph.id != 0 && !path.is_empty() {
                        let path = Affine::scale(self.font_size).then_translate(position.into()) * path;
                        glyphs.push(Glyph {
                            path,
                            emboldening,
                            grapheme,
                        });
                    } else if glyph.id == 0 {
                        self.omit("characters that no font has", letter);
                    } else if glyph.advance > 0.0 {
                        self.omit("colour emoji and other characters with no outline", letter);
                    }
                }
            }
        }
        (glyphs, pen)
    }

    fn omit(&mut self, reason: &'static str, letter: &str) {
        if !letter.starts_with(char::is_whitespace) {
            self.omitted.entry(reason).or_default().insert(letter.into());
        }
    }
}

struct Glyph {
    /// Placed from the left end of the baseline.
    path: BezPath,
    emboldening: f64,
    /// The index of its grapheme cluster in the line.
    grapheme: usize,
}

/// Spacing would tear these scripts apart: Arabic, Syriac, N'Ko, Devanagari, Bengali, Gurmukhi and Mongolian.
fn is_cursive(letter: &str) -> bool {
    letter.starts_with(|first| matches!(u32::from(first), 0x600..0x780 | 0x7c0..0x800 | 0x840..0xa80 | 0x1800..0x18b0))
}

fn embolden(mut regions: Vec<Outline>, distance: f64, baseline: f64) -> Outline {
    if distance == 0.0 {
        return regions.concat();
    }
    // Accents are raised, or they would grow into their letters.
    let accents = regions
        .iter_mut()
        .filter(|region| bounds(region.iter()).y0 > baseline + X_HEIGHT);
    for point in accents.flatten().flatten() {
        point.y += 2 * distance as i32;
    }
    let style = IntOutlineStyle::new(distance as i32).line_join(IntLineJoin::Miter(MITER_LIMIT));
    regions.outline(&style).unwrap_or(regions).concat()
}

/// Adds a letter to `pieces`, united with all those that it touches.
fn add_letter(pieces: &mut Vec<(Rect, Outline)>, letter: Outline) {
    let mut regions = fill(&letter, FillRule::NonZero);
    let reach = bounds(&letter);
    pieces.retain(|(other_reach, other)| {
        if !reach.overlaps(*other_reach) {
            return true;
        }
        let union = boolean(&regions.concat(), other, OverlayRule::Union);
        let is_apart = union.len() == regions.len() + fill(other, FillRule::NonZero).len();
        if !is_apart {
            regions = union;
        }
        is_apart
    });
    let outline = regions.concat();
    pieces.push((bounds(&outline), outline));
}
