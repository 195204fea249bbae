//! PNG, JPEG, WebP, BMP and TGA pictures.

use std::{io::Cursor, path::Path};

use image::{
    DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage, imageops::FilterType, metadata::Orientation,
};

use super::extension;

/// A longer side than this is scaled down, since not every driver takes it.
const MAX_SIDE: u32 = 4096;
const MAX_MEGAPIXELS: u64 = 128;

#[derive(Debug)]
pub struct Bitmap {
    pub pixels: RgbaImage,
    /// The JPEG file that holds just these pixels, which an export can pass on as it is.
    pub jpeg: Option<Vec<u8>>,
}

impl From<RgbaImage> for Bitmap {
    fn from(pixels: RgbaImage) -> Self {
        Self { pixels, jpeg: None }
    }
}

impl Bitmap {
    pub fn has_alpha(&self) -> bool {
        self.pixels.pixels().any(|pixel| pixel[3] < u8::MAX)
    }

    /// `name` matters only for a TGA file, which has no signature.
    pub fn decode(bytes: Vec<u8>, name: &Path) -> Result<Self, String> {
        let unsupported = |name: &str| format!("{name} pictures are not supported; save it as PNG or JPEG");
        let format = match image::guess_format(&bytes) {
            Ok(ImageFormat::Jpeg) if !has_jpeg_end(&bytes) => return Err("it is cut short".into()),
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP | ImageFormat::Bmp)) => format,
            _ if extension(name) == "tga" => ImageFormat::Tga,
            Ok(other) => return Err(unsupported(&format!("{other:?}").to_uppercase())),
            Err(_) if bytes.starts_with(b"\xabKTX") => return Err(unsupported("KTX")),
            Err(_) => return Err("it is not a PNG, JPEG, WebP, BMP or TGA picture; save it as one".into()),
        };
        let broken = |error| format!("it is not a whole picture: {error}");
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format)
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
        if picture.width() == 0 || picture.height() == 0 {
            return Err("it has no pixels".into());
        }
        let is_unchanged = width.max(height) <= MAX_SIDE && orientation == Orientation::NoTransforms;
        Ok(Self {
            pixels: picture.into_rgba8(),
            jpeg: (format == ImageFormat::Jpeg && is_unchanged).then_some(bytes),
        })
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
