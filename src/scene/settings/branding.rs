use bevy::math::Vec2;

use super::{SHARE, Scene};
use crate::scene::{
    Color, Finding, Path,
    declare::{FileName, choice, settings},
    schema::range,
};

settings! {
    /// A logo or words, fixed in the frame. Sizes are shares of the frame's shorter side.
    pub struct Mark {
        /// What it shows.
        content: Content = Content::default();
        /// Where in the frame it is.
        anchor: Place = Place::BottomRight;
        /// The height of a logo, or of one line of text. Words too wide for the frame are made smaller.
        size: f64 = 0.05, range(0.002, 1.0).slider(0.01, 0.3).log();
        /// Its distance from the frame's edges.
        margin: f64 = 0.04, range(0.0, 1.0).slider(0.0, 0.3);
        /// How much it hides what is behind it.
        opacity: f64 = 1.0, SHARE;
    }
}

choice! {
    pub enum Content {
        /// One or more lines.
        Text {
            /// The words.
            text: String = String::new();
            /// A TrueType or OpenType file. Letters that it lacks come from the system's fonts.
            font: Option<FileName> = None;
            /// Their colour.
            color: Color = Color::hex(0xffffff);
        },
        /// A picture, with its transparency.
        Logo {
            /// A PNG or JPEG file.
            path: FileName = FileName::default();
        },
    }
}

choice! {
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
}

impl Place {
    /// As shares of the width and the height, from the top left.
    pub fn shares(&self) -> Vec2 {
        let number = self.clone() as u8;
        Vec2::new((number % 3).into(), (number / 3).into()) / 2.0
    }
}

impl Scene {
    pub(in crate::scene) fn branding_errors(&self) -> impl Iterator<Item = Finding> + '_ {
        self.branding.iter().enumerate().filter_map(|(index, mark)| {
            let message = match &mark.content {
                Content::Text { text, .. } if text.len() > 2000 => "the text is longer than 2000 bytes".into(),
                Content::Text { font, .. } => self.library.font(font.as_ref()?).err()?,
                Content::Logo { path } => self.library.bitmap(path).err()?,
            };
            Some(Finding::new(
                Path::default().then("branding").then(index).then("content"),
                message,
            ))
        })
    }
}
