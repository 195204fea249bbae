use std::fmt;

use bevy::{
    color::{ColorToComponents, ColorToPacked, LinearRgba, Mix, Oklaba, Srgba},
    reflect::Reflect,
};

/// An sRGB colour, written as hex in a scene.
#[derive(Reflect, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub [u8; 3]);

impl Color {
    /// The colour whose red, green and blue are the three bytes of `0xrrggbb`.
    pub const fn hex(rgb: u32) -> Self {
        Self([(rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8])
    }

    /// Reads `#rrggbb` or `#rgb`, with or without the `#`.
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().trim_start_matches('#');
        let plain = matches!(digits.len(), 3 | 6) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        Srgba::hex(digits).ok().filter(|_| plain).map(Self::from)
    }

    /// The same colour as light.
    pub fn linear(self) -> LinearRgba {
        Srgba::from_u8_array_no_alpha(self.0).into()
    }

    /// Mixes in Oklab, where even steps look even.
    pub fn mix(self, other: Self, share: f32) -> Self {
        Srgba::from(Oklaba::from(self.linear()).mix(&other.linear().into(), share)).into()
    }
}

impl From<Srgba> for Color {
    fn from(color: Srgba) -> Self {
        Self(
            color
                .to_f32_array_no_alpha()
                .map(|channel| (channel * 255.0).round() as u8),
        )
    }
}

impl fmt::Display for Color {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(out, "#{red:02x}{green:02x}{blue:02x}")
    }
}
