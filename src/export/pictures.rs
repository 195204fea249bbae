//! Textures as files.

use std::io::{self, Cursor};

use image::{ImageFormat, Rgb, codecs::hdr::HdrEncoder};
use kinetarium_core::library::{Bitmap, Panorama};

pub fn encode(bitmap: &Bitmap) -> io::Result<(Vec<u8>, ImageFormat)> {
    if let Some(jpeg) = &bitmap.jpeg {
        return Ok((jpeg.clone(), ImageFormat::Jpeg));
    }
    let mut png = Cursor::new(Vec::new());
    bitmap
        .pixels
        .write_to(&mut png, ImageFormat::Png)
        .map_err(io::Error::other)?;
    Ok((png.into_inner(), ImageFormat::Png))
}

/// As Radiance HDR, turned a quarter round, since USD has the middle of a panorama toward +z.
pub fn encode_panorama(panorama: &Panorama) -> io::Result<Vec<u8>> {
    let [width, height] = panorama.size.to_array().map(|side| side as usize);
    let mut pixels: Vec<Rgb<f32>> = panorama.light.iter().map(|light| Rgb(light.to_array())).collect();
    pixels.chunks_mut(width).for_each(|row| row.rotate_left(width / 4));
    let mut bytes = Vec::new();
    HdrEncoder::new(&mut bytes)
        .encode(&pixels, width, height)
        .map_err(io::Error::other)?;
    Ok(bytes)
}
