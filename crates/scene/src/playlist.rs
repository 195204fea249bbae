//! What `show` plays.

use bevy::reflect::Reflect;
use kinetarium_core::settings::{Settings, ranges::*};

use super::{
    Fields, FileName, Finding, Mapping, Path, Refusal, Scene,
    load::parse_as,
    schema::Record,
    syntax::{self, NodeKind},
};

pub const BUILT_IN: &str = include_str!("../../../scenes/playlists/tour.ron");
pub const BUILT_IN_NAME: &str = "tour";
/// The longest that an entry may play, in seconds.
pub const MAX_TURN: f64 = 1e9;

/// Scenes that play in turn, unattended.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Playlist {
    /// The version of the file format.
    #[setting(default = 1, limits = range(1.0, super::VERSION as f64))]
    pub version: u32,
    /// What plays, in order, over and over.
    #[setting(limits = ANY.items(0, 10_000))]
    pub entries: Vec<Entry>,
    /// How long a scene takes to come out of black, and to go back.
    #[setting(default = 1.0, limits = range(0.0, 60.0).unit("s"))]
    pub fade_seconds: f64,
    /// Whether visitors can touch the scenes.
    #[setting(default = true)]
    pub touch: bool,
    /// A scene that was touched starts again once it has been left alone this long.
    #[setting(default = 45.0, limits = range(1.0, 86_400.0).unit("s"))]
    pub idle_seconds: f64,
    /// Four to twelve digits that end the show, after a long press in a top corner. With none, only keys can.
    pub pin: Option<String>,
    /// When it plays. With none, always.
    pub hours: Option<Hours>,
    /// What knobs, keys and OSC messages do, in each scene that has what they name.
    #[setting(limits = ANY.items(0, 1000))]
    pub mappings: Vec<Mapping>,
}

/// One turn on the screen.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Entry {
    /// A preset, or a scene file. Names start at the playlist's folder.
    pub scene: FileName,
    /// How long it plays.
    #[setting(default = 60.0, limits = range(0.01, MAX_TURN).unit("s"))]
    pub seconds: f64,
    /// Changes to it, each as for `--set`: "wave.count=20".
    #[setting(limits = ANY.items(0, 1000))]
    pub set: Vec<String>,
    /// Words at the top of the screen.
    pub caption: Option<String>,
    /// What visitors can change. With none, the scene's own sliders.
    #[setting(limits = ANY.items(0, 4))]
    pub sliders: Vec<Slider>,
}

/// A large slider for visitors.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Slider {
    /// What it is called on the screen.
    pub label: String,
    /// The number that it sets, such as "wave.amplitude_deg".
    pub path: String,
    /// The value at its left end.
    #[setting(limits = range(-1e12, 1e12))]
    pub left: f64,
    /// The value at its right end.
    #[setting(default = 1.0, limits = range(-1e12, 1e12))]
    pub right: f64,
}

/// Outside these, by the machine's clock, the screen is black and nothing runs.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Hours {
    /// Such as "09:30".
    #[setting(default = "09:00".to_owned())]
    pub open: String,
    /// It may be past midnight.
    #[setting(default = "18:00".to_owned())]
    pub close: String,
    /// The days on which it does not open, from 1 for Monday to 7 for Sunday.
    #[setting(limits = range(1.0, 7.0).items(0, 7))]
    pub closed_days: Vec<u32>,
}

/// Minutes from midnight.
fn minutes(time: &str) -> Option<u32> {
    let (hour, minute) = time.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
    let hour = u32::from(hour.parse::<u8>().ok()?);
    let minute = u32::from(minute.parse::<u8>().ok()?);
    Some(60 * hour + minute).filter(|&total| minute < 60 && total <= 1440)
}

impl Hours {
    /// `day` is 1 on a Monday, and `minute` counts from midnight.
    pub fn hold(&self, day: u32, minute: u32) -> bool {
        let [open, close] = [&self.open, &self.close].map(|time| minutes(time).unwrap_or(0));
        let opens_on = |day: u32| !self.closed_days.contains(&day);
        if open < close {
            opens_on(day) && (open..close).contains(&minute)
        } else {
            minute >= open && opens_on(day) || minute < close && opens_on((day + 5) % 7 + 1)
        }
    }
}

/// Whether the text is more like a playlist than like a scene, mistakes and all.
pub fn is_playlist(text: &str) -> bool {
    let Ok(NodeKind::Fields(name, entries)) = syntax::parse(text).map(|root| root.kind) else {
        return false;
    };
    let known = |record: &Record| {
        entries
            .iter()
            .filter(|entry| record.position(&entry.key).is_some())
            .count()
    };
    let lists_scenes = entries
        .iter()
        .any(|entry| entry.node.child("0").is_some_and(|item| item.child("scene").is_some()));
    match name {
        Some(name) if name == Playlist::record().name || name == Scene::record().name => {
            name == Playlist::record().name
        }
        _ => lists_scenes || known(Playlist::record()) > known(Scene::record()),
    }
}

impl Playlist {
    /// The playlist as it is written in the file `name`, which may not be fit to play.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Refusal> {
        let read = parse_as(text).map_err(|problems| Refusal::in_file(&problems, name, text));
        read.map(|(playlist, _)| playlist)
    }

    pub fn errors(&self) -> Vec<Finding> {
        let is_pin = |pin: &String| (4..=12).contains(&pin.len()) && pin.bytes().all(|digit| digit.is_ascii_digit());
        let is_time = |pick: fn(&Hours) -> &str| self.hours.as_ref().is_none_or(|hours| minutes(pick(hours)).is_some());
        let rules = [
            ("entries", !self.entries.is_empty(), "list at least one scene"),
            (
                "pin",
                self.pin.as_ref().is_none_or(is_pin),
                "expected four to twelve digits",
            ),
            (
                "hours.open",
                is_time(|hours| &hours.open),
                "expected a time such as \"09:30\", in plain digits and colon",
            ),
            (
                "hours.close",
                is_time(|hours| &hours.close),
                "expected a time such as \"17:30\", in plain digits and colon",
            ),
        ];
        let broken = rules.into_iter().filter(|&(_, holds, _)| !holds);
        let mappings = self.mappings.iter().enumerate().filter_map(|(index, own)| {
            Some(Finding::new(
                Path::default().then("mappings").then(index),
                own.own_error()?,
            ))
        });
        broken
            .map(|(field, _, message)| Finding::new(Path::default().then(field), message))
            .chain(mappings)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_night_belongs_to_the_day_that_opened_it() {
        let hours = Hours {
            open: "20:00".into(),
            close: "2:30".into(),
            closed_days: vec![7],
        };
        let open =
            [(6, 1200), (7, 149), (7, 150), (7, 1300), (1, 60), (1, 1199)].map(|(day, minute)| hours.hold(day, minute));
        assert_eq!(open, [true, true, false, false, false, false]);
        assert_eq!(
            ["24:00", "24:01", "9:5", "9.30"].map(minutes),
            [Some(1440), None, None, None]
        );
    }
}
