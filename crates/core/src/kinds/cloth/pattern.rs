//! A cloth's pattern as a picture.

use std::sync::Arc;

use image::RgbaImage;

use super::{Cloth, Pattern};
use crate::library::{Bitmap, Library};

/// The side of a pattern's picture is about this many pixels.
const PATTERN_SIZE: u32 = 512;

pub fn texture(settings: &Cloth, library: &Library) -> Option<Arc<Bitmap>> {
    let paint = |count: u32, shade: &dyn Fn(u32, u32) -> f32| {
        let cell = PATTERN_SIZE.div_ceil(count);
        let colors: Vec<[u8; 3]> = (0..count * count)
            .map(|place| settings.colors.at(shade(place % count, place / count)).0)
            .collect();
        Some(Arc::new(Bitmap::from(RgbaImage::from_fn(
            cell * count,
            cell * count,
            |x, y| {
                let [red, green, blue] = colors[(y / cell * count + x / cell) as usize];
                [red, green, blue, 255].into()
            },
        ))))
    };
    match settings.pattern {
        Pattern::Gradient => None,
        Pattern::Stripes { count } => paint(count, &|_, row| row as f32 / (count.max(2) - 1) as f32),
        Pattern::Checks { count } => paint(count, &|column, row| ((column + row) % 2) as f32),
        Pattern::Image { ref path } => library.bitmap(path).ok(),
    }
}
