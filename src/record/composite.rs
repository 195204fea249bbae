//! Turns rendered pictures into output frames: crops the tile, averages samples and rotates.

use std::sync::LazyLock;

use bevy::{color::Srgba, math::UVec2};
use image::{RgbaImage, imageops};
use rayon::prelude::*;

use super::Options;

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|level| Srgba::gamma_function(level as f32 / 255.0)));

/// A weighted sum of pictures. It is kept in linear light, so that thin bright things keep their brightness.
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

    /// Adds the part of `picture` that starts at `corner`, averaging each block of `scale` by `scale` pixels into one.
    pub fn add(&mut self, picture: &RgbaImage, corner: UVec2, scale: u32, weight: f32) {
        let to_linear = &*SRGB_TO_LINEAR;
        let weight = weight / (scale * scale) as f32;
        let rows = self.sums.par_chunks_mut(self.size.x as usize);
        rows.enumerate().for_each(|(y, row)| {
            let top = (corner.y + y as u32) * scale;
            for (sum, x) in row.iter_mut().zip(corner.x..) {
                for sample in 0..scale * scale {
                    let [red, green, blue, alpha] = picture[(x * scale + sample % scale, top + sample / scale)].0;
                    let linear = [
                        to_linear[red as usize],
                        to_linear[green as usize],
                        to_linear[blue as usize],
                        f32::from(alpha) / 255.0,
                    ];
                    *sum = std::array::from_fn(|channel| sum[channel] + linear[channel] * weight);
                }
            }
        });
    }

    /// The sum in sRGB, with premultiplied alpha.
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

/// Rotates a tile. A transparent one ends with straight alpha.
pub fn finish(mut picture: RgbaImage, options: &Options) -> RgbaImage {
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
        for level in &mut pixel.0[..3] {
            *level = ((u32::from(*level) * 255 + alpha / 2) / alpha).min(255) as u8;
        }
    }
}
