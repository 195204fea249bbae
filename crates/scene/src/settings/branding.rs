use bevy::{math::Vec2, reflect::Reflect};
use kinetarium_core::settings::{Settings, ranges::*};

use crate::{Color, FileName, Finding, Path, Scene};

/// A logo or words, fixed in the frame. Sizes are shares of the frame's shorter side.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Mark {
    /// What it shows.
    pub content: Content,
    /// Where in the frame it is.
    #[setting(default = Place::BottomRight)]
    pub anchor: Place,
    /// The height of a logo, or of one line of text. Words too wide for the frame are made smaller.
    #[setting(default = 0.05, limits = range(0.002, 1.0).slider(0.01, 0.3).log())]
    pub size: f64,
    /// Its distance from the frame's edges.
    #[setting(default = 0.04, limits = range(0.0, 1.0).slider(0.0, 0.3))]
    pub margin: f64,
    /// How much it hides what is behind it.
    #[setting(default = 1.0, limits = SHARE)]
    pub opacity: f64,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Content {
    /// One or more lines.
    Text {
        /// The words.
        text: String,
        /// A TrueType or OpenType file. Letters that it lacks come from the system's fonts.
        font: Option<FileName>,
        /// Their colour.
        #[setting(default = Color::hex(0xffffff))]
        color: Color,
    },
    /// A picture, with its transparency.
    Logo {
        /// A PNG or JPEG file.
        path: FileName,
    },
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Place {
    /// The top left corner.
    TopLeft,
    /// The middle of the top.
    Top,
    /// The top right corner.
    TopRight,
    /// The middle of the left side.
    Left,
    /// The middle of the frame.
    Centre,
    /// The middle of the right side.
    Right,
    /// The bottom left corner.
    BottomLeft,
    /// The middle of the bottom.
    Bottom,
    /// The bottom right corner.
    BottomRight,
}

impl Place {
    /// As shares of the width and the height, from the top left.
    pub fn shares(&self) -> Vec2 {
        let number = self.clone() as u8;
        Vec2::new((number % 3).into(), (number / 3).into()) / 2.0
    }
}

impl Scene {
    pub(crate) fn branding_errors(&self) -> impl Iterator<Item = Finding> + '_ {
        self.branding.iter().enumerate().filter_map(|(index, mark)| {
            let message = match &mark.content {
                Content::Text { text, .. } if text.len() > 2000 => "the text is longer than 2000 bytes".into(),
                #[cfg(feature = "media")]
                Content::Text { font: Some(font), .. } => crate::media::font(&self.library, font).err()?,
                Content::Text { .. } => return None,
                Content::Logo { path } => self.library.bitmap(path).err()?,
            };
            Some(Finding::new(
                Path::default().then("branding").then(index).then("content"),
                message,
            ))
        })
    }
}
