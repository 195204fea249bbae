//! PNG and JPEG pictures.

use std::io::Cursor;

use image::{ImageReader, RgbaImage, imageops::FilterType};

/// A longer side than this is scaled down, since not every driver takes it.
const LONGEST_SIDE: u32 = 4096;

#[derive(Debug)]
pub struct Bitmap(pub RgbaImage);

impl Bitmap {
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|error| error.to_string())?;
        let picture = reader.decode().map_err(|error| format!("it is not a whole PNG or JPEG picture: {error}"))?;
        let is_large = picture.width().max(picture.height()) > LONGEST_SIDE;
        Ok(Self(
            if is_large { picture.resize(LONGEST_SIDE, LONGEST_SIDE, FilterType::Triangle) } else { picture }
                .into_rgba8(),
        ))
    }
}
