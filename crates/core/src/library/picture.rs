//! PNG and JPEG pictures.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage, imageops::FilterType};

/// A longer side than this is scaled down, since not every driver takes it.
const MAX_SIDE: u32 = 4096;
const MAX_MEGAPIXELS: u64 = 128;

#[derive(Debug)]
pub struct Bitmap(pub RgbaImage);

impl Bitmap {
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let format = match image::guess_format(bytes) {
            Ok(ImageFormat::Jpeg) if !has_jpeg_end(bytes) => return Err("it is cut short".into()),
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            Ok(other) => {
                let name = format!("{other:?}").to_uppercase();
                return Err(format!("{name} pictures are not supported; save it as PNG or JPEG"));
            }
            Err(_) => return Err("it is not a PNG or JPEG picture; save it as one".into()),
        };
        let broken = |error| format!("it is not a whole PNG or JPEG picture: {error}");
        let mut decoder = ImageReader::with_format(Cursor::new(bytes), format)
            .into_decoder()
            .map_err(broken)?;
        let (width, height) = decoder.dimensions();
        if u64::from(width) * u64::from(height) > MAX_MEGAPIXELS * 1_000_000 {
            return Err(format!(
                "it is {width}x{height} and the limit is {MAX_MEGAPIXELS} megapixels; scale it down"
            ));
        }
        // A camera that is held upright notes that, and stores the picture on its side.
        let orientation = decoder.orientation().map_err(broken)?;
        let mut picture = DynamicImage::from_decoder(decoder).map_err(broken)?;
        if width.max(height) > MAX_SIDE {
            picture = picture.resize(MAX_SIDE, MAX_SIDE, FilterType::Triangle);
        }
        picture.apply_orientation(orientation);
        Ok(Self(picture.into_rgba8()))
    }
}

/// Whether the end marker follows the first scan. The decoder would fill what is missing with grey.
fn has_jpeg_end(bytes: &[u8]) -> bool {
    // Segments are skipped by their lengths, since a thumbnail in one has an end marker of its own.
    let mut rest = &bytes[2..];
    while let &[0xff, marker, high, low, ..] = rest
        && marker != 0xda
    {
        let length = if marker == 0xff {
            1
        } else {
            2 + usize::from(u16::from_be_bytes([high, low]))
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.windows(2).any(|marker| marker == [0xff, 0xd9])
}
