//! Textures as files.

use std::io::{self, Cursor};

use image::ImageFormat;
use kinetarium_core::library::Bitmap;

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
