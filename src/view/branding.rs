//! Logos and words as small pictures, for laying over a frame.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use ab_glyph::{Font, FontVec, ScaleFont, point};
use bevy::math::{IVec2, UVec2, Vec2};
use image::{
    Rgba, Rgba32FImage, RgbaImage,
    imageops::{self, FilterType},
};

use crate::scene::{Content, Mark, library::Library};

static PLAIN: LazyLock<Option<Arc<FontVec>>> =
    LazyLock::new(|| FontVec::try_from_vec(epaint_default_fonts::UBUNTU_LIGHT.into()).ok().map(Arc::new));

/// Its colours are premultiplied.
pub struct Stamp {
    pub corner: IVec2,
    pub picture: RgbaImage,
}

pub fn stamps(marks: &[Mark], library: &Library, frame: UVec2) -> Vec<Stamp> {
    let unit = frame.min_element() as f32;
    let stamp = |mark: &Mark| {
        let (height, opacity, anchor) = ((mark.size as f32 * unit).max(1.0), mark.opacity as f32, mark.anchor.shares());
        let picture = match &mark.content {
            Content::Logo { path } => logo(&library.bitmap(path).ok()?.0, height, frame.x),
            Content::Text { text, font, color } => {
                let font = font.as_ref().and_then(|font| library.font(font).ok()).or(PLAIN.clone())?;
                words(text, &font, height, (anchor.x, frame), color.0.map(|level| f32::from(level) / 255.0))
            }
        };
        let picture = RgbaImage::from_fn(picture.width(), picture.height(), |x, y| {
            Rgba(picture[(x, y)].0.map(|level| (level * opacity * 255.0).round() as u8))
        });
        let margin = mark.margin as f32 * unit;
        let room = frame.as_vec2() - 2.0 * margin - UVec2::from(picture.dimensions()).as_vec2();
        Some(Stamp { corner: (margin + room * anchor).round().as_ivec2(), picture })
    };
    marks.iter().filter_map(stamp).collect()
}

/// No wider than `widest`.
fn logo(picture: &RgbaImage, height: f32, widest: u32) -> Rgba32FImage {
    // Premultiplied first, or the colour of what is clear would fringe it.
    let premultiplied = Rgba32FImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture[(x, y)].0.map(|level| f32::from(level) / 255.0);
        Rgba([red * alpha, green * alpha, blue * alpha, alpha])
    });
    let size = UVec2::from(picture.dimensions()).as_vec2();
    let size = (size * (height / size.y).min(widest as f32 / size.x)).round().as_uvec2().max(UVec2::ONE);
    imageops::resize(&premultiplied, size.x, size.y, FilterType::Triangle)
}

/// Lines are aligned left at 0 and right at 1. What would not fit the frame is cut off.
fn words(
    text: &str,
    font: &Arc<FontVec>,
    height: f32,
    (alignment, frame): (f32, UVec2),
    [red, green, blue]: [f32; 3],
) -> Rgba32FImage {
    let set = |line: &str| {
        let (mut pen, mut last, mut glyphs) = (0.0, None, Vec::new());
        for letter in line.chars().filter(|letter| !letter.is_control()) {
            let own = Some(font.clone()).filter(|font| font.glyph_id(letter).0 != 0);
            let face = own.or_else(|| system_font_with(letter)).unwrap_or_else(|| font.clone());
            let (scaled, glyph) = (face.as_scaled(height), face.glyph_id(letter));
            pen +=
                last.replace(glyph).filter(|_| Arc::ptr_eq(&face, font)).map_or(0.0, |last| scaled.kern(last, glyph));
            glyphs.push((face.clone(), glyph, pen));
            pen += scaled.h_advance(glyph);
        }
        (glyphs, pen)
    };
    let lines: Vec<_> = text.lines().map(set).collect();
    let (width, pitch) = (lines.iter().map(|line| line.1).fold(0.0, f32::max), 1.15 * height);
    let size =
        Vec2::new(width + 1.0, pitch * lines.len() as f32 - 0.15 * height).ceil().as_uvec2().clamp(UVec2::ONE, frame);
    let mut picture = Rgba32FImage::new(size.x, size.y);
    for (row, (glyphs, own_width)) in lines.into_iter().enumerate() {
        let start = point((width - own_width) * alignment, row as f32 * pitch + font.as_scaled(height).ascent());
        for (face, glyph, pen) in glyphs {
            let Some(outline) = face.outline_glyph(glyph.with_scale_and_position(height, start + point(pen, 0.0)))
            else {
                continue;
            };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, cover| {
                let [x, y] = [(x, corner.x), (y, corner.y)].map(|(own, start)| own.wrapping_add_signed(start as i32));
                if let Some(pixel) = picture.get_pixel_mut_checked(x, y) {
                    pixel.0 = [red, green, blue, 1.0].map(|level| level * (pixel[3] + cover).min(1.0));
                }
            });
        }
    }
    picture
}

/// A font of the system's that has this letter. They are looked through once for each, and only when one is missing.
fn system_font_with(letter: char) -> Option<Arc<FontVec>> {
    static KNOWN: Mutex<(Vec<Arc<FontVec>>, Vec<char>)> = Mutex::new((Vec::new(), Vec::new()));
    static INSTALLED: LazyLock<fontdb::Database> = LazyLock::new(|| {
        let mut fonts = fontdb::Database::new();
        fonts.load_system_fonts();
        fonts
    });
    let (found, lacking) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let known = found.iter().find(|font| font.glyph_id(letter).0 != 0);
    if known.is_some() || lacking.contains(&letter) {
        return known.cloned();
    }
    let try_face = |bytes: &[u8], index: u32| {
        ab_glyph::FontRef::try_from_slice_and_index(bytes, index).ok().filter(|font| font.glyph_id(letter).0 != 0)?;
        FontVec::try_from_vec_and_index(bytes.into(), index).ok().map(Arc::new)
    };
    let mut faces: Vec<&fontdb::FaceInfo> = INSTALLED.faces().collect();
    faces
        .sort_by_key(|face| (face.style != fontdb::Style::Normal, face.weight.0.abs_diff(400), &face.post_script_name));
    let font = faces.into_iter().find_map(|face| INSTALLED.with_face_data(face.id, try_face)?);
    found.extend(font.clone());
    lacking.extend(font.is_none().then_some(letter));
    font
}

/// Lays stamps over a picture whose colours are premultiplied, and whose top left is at `corner` in the frame.
pub fn press(stamps: &[Stamp], picture: &mut RgbaImage, corner: IVec2) {
    for stamp in stamps {
        let offset = stamp.corner - corner;
        for (y, row) in stamp
            .picture
            .enumerate_rows()
            .filter(|(y, _)| y.wrapping_add_signed(offset.y) < picture.height())
            .collect::<Vec<_>>()
        {
            for (x, _, ink) in row {
                if let Some(pixel) =
                    picture.get_pixel_mut_checked(x.wrapping_add_signed(offset.x), y.wrapping_add_signed(offset.y))
                {
                    let behind = |level: u8| ((u32::from(level) * u32::from(255 - ink[3]) + 127) / 255) as u8;
                    pixel.0 = std::array::from_fn(|channel| ink[channel].saturating_add(behind(pixel[channel])));
                }
            }
        }
    }
}
