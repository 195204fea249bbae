//! Surroundings as an equirectangular picture of linear light, laid out as in Blender: its middle is toward +x.

use std::{
    f32::consts::{PI, TAU},
    io::Cursor,
};

use bevy::math::{UVec2, Vec2, Vec3};
use image::{DynamicImage, ImageDecoder, ImageReader};
use rayon::prelude::*;

use super::material::from_srgb;

/// A wider one is halved until it fits.
const MAX_WIDTH: u32 = 4096;
const MAX_MEGAPIXELS: u64 = 140;
/// Brighter light does not fit a half float.
const MAX_LIGHT: f32 = 60_000.0;

#[derive(Clone, Debug)]
pub struct Panorama {
    pub size: UVec2,
    pub light: Vec<Vec3>,
}

impl Panorama {
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let broken =
            |error: &dyn std::fmt::Display| format!("it is not a whole HDR, EXR, PNG or JPEG picture: {error}");
        let mut reader = ImageReader::new(Cursor::new(bytes))
            .with_guessed_format()
            .map_err(|error| broken(&error))?;
        reader.no_limits();
        let decoder = reader.into_decoder().map_err(|error| broken(&error))?;
        let size = UVec2::from(decoder.dimensions());
        if size.as_u64vec2().element_product() > MAX_MEGAPIXELS * 1_000_000 {
            return Err(format!(
                "it is {}x{} and the limit is {MAX_MEGAPIXELS} megapixels; scale it down",
                size.x, size.y
            ));
        }
        if size.y < 2 || size.x.abs_diff(2 * size.y) > size.y / 8 {
            return Err(format!(
                "it is {}x{}, and a panorama is twice as wide as it is high",
                size.x, size.y
            ));
        }
        let picture = DynamicImage::from_decoder(decoder).map_err(|error| broken(&error))?;
        let is_linear = matches!(picture, DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_));
        let linear = |pixel: &image::Rgb<f32>| {
            let stored = Vec3::from(
                pixel
                    .0
                    .map(|level| if level > 0.0 { level.min(MAX_LIGHT) } else { 0.0 }),
            );
            if is_linear {
                stored
            } else {
                from_srgb(stored.extend(1.0)).truncate()
            }
        };
        let light = picture.into_rgb32f().pixels().map(linear).collect();
        let mut panorama = Self { size, light };
        while panorama.size.x > MAX_WIDTH {
            panorama = panorama.halved();
        }
        Ok(panorama)
    }

    pub fn from_fn(height: u32, light: impl Fn(Vec3) -> Vec3 + Sync) -> Self {
        let size = UVec2::new(2 * height, height);
        let pixel = |index: u32| {
            light(direction(
                (UVec2::new(index % size.x, index / size.x).as_vec2() + 0.5) / size.as_vec2(),
            ))
        };
        let light = (0..size.element_product()).into_par_iter().map(pixel).collect();
        Self { size, light }
    }

    fn pixel(&self, x: i32, y: i32) -> Vec3 {
        let size = self.size.as_ivec2();
        self.light[(y.clamp(0, size.y - 1) * size.x + x.rem_euclid(size.x)) as usize]
    }

    pub fn halved(&self) -> Self {
        let size = (self.size / 2).max(UVec2::ONE);
        let mean = |index: u32| {
            let [x, y] = [index % size.x, index / size.x].map(|place| 2 * place as i32);
            (self.pixel(x, y) + self.pixel(x + 1, y) + self.pixel(x, y + 1) + self.pixel(x + 1, y + 1)) / 4.0
        };
        let light = (0..size.element_product()).map(mean).collect();
        Self { size, light }
    }

    /// The light from a direction of length 1.
    pub fn at(&self, direction: Vec3) -> Vec3 {
        let uv = Vec2::new(
            0.5 + direction.z.atan2(direction.x) / TAU,
            direction.y.clamp(-1.0, 1.0).acos() / PI,
        );
        let place = uv * self.size.as_vec2() - 0.5;
        let [x, y] = place.floor().as_ivec2().to_array();
        let share = place.fract_gl();
        let row = |y: i32| self.pixel(x, y).lerp(self.pixel(x + 1, y), share.x);
        row(y).lerp(row(y + 1), share.y)
    }
}

fn direction(uv: Vec2) -> Vec3 {
    let (out, up) = (uv.y * PI).sin_cos();
    let around = Vec2::from_angle((uv.x - 0.5) * TAU) * out;
    Vec3::new(around.x, up, around.y)
}
