//! Rasterises logos and captions, and blends them over a frame.

use bevy::math::{DVec2, IVec2, UVec2};
use image::{
    Rgba, Rgba32FImage, RgbaImage,
    imageops::{self, FilterType},
};

use super::{lettering::Lettering, measurements::Label};
use crate::scene::{Content, Library, Mark};

/// A rasterised logo or caption with premultiplied alpha, and the place of its top left corner in the frame.
pub struct Stamp {
    pub corner: IVec2,
    pub picture: RgbaImage,
}

pub fn stamps(marks: &[Mark], library: &Library, frame: UVec2) -> Vec<Stamp> {
    let unit = frame.min_element() as f32;
    let stamp = |mark: &Mark| {
        let height = (mark.size as f32 * unit).max(1.0);
        let opacity = mark.opacity as f32;
        let anchor = mark.anchor.shares();
        let picture = match &mark.content {
            Content::Logo { path } => logo(&library.bitmap(path).ok()?.pixels, height, frame.x),
            Content::Text { text, font, color } => {
                let font = font
                    .as_ref()
                    .and_then(|font| crate::scene::media::font(library, font).ok());
                let words = Lettering::new(text, font)?;
                // Long words are made smaller, to stay inside the margins.
                let room = frame.x as f32 - 2.0 * mark.margin as f32 * unit;
                let height = height.min(room / words.width()).max(1.0);
                words.draw(height, anchor.x, frame, color.0.map(|level| f32::from(level) / 255.0))
            }
        };
        let picture = RgbaImage::from_fn(picture.width(), picture.height(), |x, y| {
            Rgba(picture[(x, y)].0.map(|level| (level * opacity * 255.0).round() as u8))
        });
        let margin = mark.margin as f32 * unit;
        let room = frame.as_vec2() - 2.0 * margin - UVec2::from(picture.dimensions()).as_vec2();
        Some(Stamp {
            corner: (margin + room * anchor).round().as_ivec2(),
            picture,
        })
    };
    marks.iter().filter_map(stamp).collect()
}

/// The labels of measurements, each on a patch of the background's colour.
pub fn label_stamps(labels: &[Label], frame: UVec2) -> Vec<Stamp> {
    /// As a share of the frame's shorter side.
    const HEIGHT: f32 = 0.032;
    const BACKING_OPACITY: f32 = 0.7;
    let height = (HEIGHT * frame.min_element() as f32).max(12.0);
    let margin = (0.2 * height) as u32;
    let stamp = |label: &Label| {
        let words = Lettering::new(&label.text, None)?.draw(height, 0.5, frame, [1.0; 3]);
        let picture = RgbaImage::from_fn(words.width() + 2 * margin, words.height(), |x, y| {
            let cover = words
                .get_pixel_checked(x.wrapping_sub(margin), y)
                .map_or(0.0, |pixel| pixel[3].sqrt());
            let mix = |ink: u8, backing: u8| {
                (f32::from(ink) * cover + f32::from(backing) * BACKING_OPACITY * (1.0 - cover)) as u8
            };
            let [red, green, blue] = [0, 1, 2].map(|channel| mix(label.color.0[channel], label.backing.0[channel]));
            Rgba([red, green, blue, mix(255, 255)])
        });
        let middle = (label.place.clamp_length_max(9.0) * DVec2::new(0.5, -0.5) + 0.5) * frame.as_dvec2();
        Some(Stamp {
            corner: middle.as_ivec2() - UVec2::from(picture.dimensions()).as_ivec2() / 2,
            picture,
        })
    };
    labels.iter().filter_map(stamp).collect()
}

/// Scales a logo to `height`, or less if it would be wider than `max_width`.
fn logo(picture: &RgbaImage, height: f32, max_width: u32) -> Rgba32FImage {
    // Without premultiplying, the colour of transparent pixels would bleed into the edges.
    let premultiplied = Rgba32FImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture[(x, y)].0.map(|level| f32::from(level) / 255.0);
        Rgba([red * alpha, green * alpha, blue * alpha, alpha])
    });
    let size = UVec2::from(picture.dimensions()).as_vec2();
    let size = (size * (height / size.y).min(max_width as f32 / size.x))
        .round()
        .as_uvec2()
        .max(UVec2::ONE);
    imageops::resize(&premultiplied, size.x, size.y, FilterType::Triangle)
}

/// Blends `stamps` over a premultiplied picture whose top left is at `corner` in the frame.
pub fn press(stamps: &[Stamp], picture: &mut RgbaImage, corner: IVec2) {
    for stamp in stamps {
        let offset = stamp.corner - corner;
        let rows = stamp.picture.enumerate_rows();
        let height = picture.height();
        for (y, row) in rows.filter(|(y, _)| y.wrapping_add_signed(offset.y) < height) {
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
