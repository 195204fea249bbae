//! An output's warp on the CPU, for recordings.

use bevy::math::{UVec2, Vec2};
use image::{RgbaImage, imageops};
use rayon::prelude::*;

use super::{Output, Warp, warp::interpolate};

/// For each pixel of a screen, the place in the picture that it shows, and its gain.
pub struct Lookup {
    size: UVec2,
    pixels: Vec<(Vec2, f32)>,
}

impl Lookup {
    pub fn new(output: &Output, size: UVec2) -> Self {
        let warp = Warp::of(output);
        let mut pixels = vec![(Vec2::ZERO, 0.0); size.x as usize * size.y as usize];
        for triangle in warp.picture.iter().chain(&warp.masks) {
            let [a, b, c] = triangle.map(|vertex| vertex.place * size.as_vec2());
            let low = a.min(b).min(c).as_uvec2();
            let high = a.max(b).max(c).ceil().as_uvec2().min(size);
            for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
                if let Some(vertex) = interpolate(triangle, (UVec2::new(x, y).as_vec2() + 0.5) / size.as_vec2()) {
                    pixels[y as usize * size.x as usize + x as usize] =
                        (vertex.source.clamp(Vec2::ZERO, Vec2::ONE), vertex.gain);
                }
            }
        }
        Self { size, pixels }
    }

    /// Both pictures have premultiplied alpha.
    pub fn apply(&self, picture: &RgbaImage, is_transparent: bool) -> RgbaImage {
        let mut warped = RgbaImage::new(self.size.x, self.size.y);
        warped
            .par_chunks_mut(4)
            .zip(&self.pixels)
            .for_each(|(pixel, &(source, gain))| {
                let levels = imageops::sample_bilinear(picture, source.x, source.y).map_or([0; 4], |sample| sample.0);
                pixel.copy_from_slice(&levels.map(|level| (f32::from(level) * gain).round() as u8));
                if !is_transparent {
                    pixel[3] = 255;
                }
            });
        warped
    }
}
