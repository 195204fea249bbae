//! From what is drawn to what is written: the tile, the mean of samples and moments, the branding and the turn.

use std::sync::LazyLock;

use bevy::{color::Srgba, math::UVec2};
use image::{RgbaImage, imageops};
use rayon::prelude::*;

use super::Options;
use crate::view::branding::{Stamp, press};

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| Srgba::gamma_function(level as f32 / 255.0)));

/// A weighted sum of pictures, in light and not in levels, so that thin bright things keep their brightness.
pub struct Accumulator {
    size: UVec2,
    sums: Vec<[f32; 4]>,
}

impl Accumulator {
    pub fn new(size: UVec2) -> Self {
        Self {
            size,
            sums: vec![[0.0; 4]; size.x as usize * size.y as usize],
        }
    }

    /// Adds the part of `picture` from `corner` on. It has `scale` pixels each way for each of the accumulator's.
    pub fn add(&mut self, picture: &RgbaImage, corner: UVec2, scale: u32, weight: f32) {
        let (light, weight) = (&*SRGB_TO_LINEAR, weight / (scale * scale) as f32);
        self.sums
            .par_chunks_mut(self.size.x as usize)
            .enumerate()
            .for_each(|(y, row)| {
                for (sum, x) in row.iter_mut().zip(corner.x..) {
                    for part in 0..scale * scale {
                        let [red, green, blue, alpha] =
                            picture[(x * scale + part % scale, (corner.y + y as u32) * scale + part / scale)].0;
                        let own = [
                            light[red as usize],
                            light[green as usize],
                            light[blue as usize],
                            f32::from(alpha) / 255.0,
                        ];
                        *sum = std::array::from_fn(|channel| sum[channel] + own[channel] * weight);
                    }
                }
            });
    }

    pub fn resolve(&self) -> RgbaImage {
        let mut picture = RgbaImage::new(self.size.x, self.size.y);
        picture
            .par_chunks_mut(4)
            .zip(&self.sums)
            .for_each(|(pixel, &[red, green, blue, alpha])| {
                let [red, green, blue] = [red, green, blue].map(Srgba::gamma_function_inverse);
                pixel.copy_from_slice(
                    &[red, green, blue, alpha.max(red).max(green).max(blue)].map(|level| (level * 255.0).round() as u8),
                );
            });
        picture
    }
}

/// Brands and turns a tile whose top left is at `corner`, and undoes the premultiplying of its colours.
pub fn finish(mut picture: RgbaImage, corner: UVec2, stamps: &[Stamp], options: &Options) -> RgbaImage {
    press(stamps, &mut picture, corner.as_ivec2());
    if options.transparent {
        unpremultiply(&mut picture);
    }
    match options.rotate {
        90 => imageops::rotate90(&picture),
        180 => imageops::rotate180(&picture),
        270 => imageops::rotate270(&picture),
        _ => picture,
    }
}

pub fn unpremultiply(picture: &mut RgbaImage) {
    for pixel in picture.pixels_mut().filter(|pixel| (1..255).contains(&pixel[3])) {
        let alpha = u32::from(pixel[3]);
        pixel.0[..3]
            .iter_mut()
            .for_each(|level| *level = ((u32::from(*level) * 255 + alpha / 2) / alpha).min(255) as u8);
    }
}
