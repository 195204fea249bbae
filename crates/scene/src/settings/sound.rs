use bevy::reflect::Reflect;
use kinetarium_core::settings::{Settings, ranges::*};

use crate::{FileName, Finding, Path, Scene};

const PITCH: Limits = range(10.0, 20_000.0).slider(30.0, 8000.0).log().unit("Hz");

const RELEASE: Limits = range(0.005, 60.0).slider(0.02, 3.0).log().unit("s");
const GAIN: Limits = range(0.01, 1000.0).slider(0.5, 50.0).log();
const AMOUNT: Limits = range(-1e12, 1e12).slider(0.0, 40.0);

const PERIOD: Limits = range(0.01, 1e7).slider(1.0, 3600.0).log().unit("s");

/// Notes like a glass bell's, which come from where their cause is in the picture.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Notes {
    /// What strikes them.
    pub trigger: Trigger,
    /// Only where this object takes part. With none, any.
    #[setting(limits = OBJECT)]
    pub object: Option<String>,
    /// What picks each one's pitch from the scale.
    #[setting(default = PitchBy::Index)]
    pub pitch_by: PitchBy,
    /// The steps that they keep to.
    #[setting(default = Scale::Pentatonic)]
    pub scale: Scale,
    /// The lowest note.
    #[setting(default = 220.0, limits = PITCH)]
    pub root_hz: f64,
    /// How far above it the highest is.
    #[setting(default = 3.0, limits = range(0.0, 8.0))]
    pub octaves: f64,
    /// The speed that gives the loudest note, and by speed the highest.
    #[setting(default = 2.0, limits = range(0.001, 2000.0).slider(0.1, 30.0).log().unit("m/s"))]
    pub full_speed: f64,
    /// The strength of that note.
    #[setting(default = 0.3, limits = SHARE)]
    pub volume: f64,
    /// How long a note takes to die away.
    #[setting(default = 1.5, limits = range(0.02, 20.0).slider(0.1, 6.0).log().unit("s"))]
    pub seconds: f64,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Trigger {
    /// A pendulum wave's bob passes an angle, either way.
    Bobs {
        /// From the bottom of its swing.
        #[setting(limits = range(-175.0, 175.0).slider(-45.0, 45.0).degrees())]
        angle_deg: f64,
    },
    /// Rigid bodies hit.
    Impacts {
        /// Slower impacts make none.
        #[setting(default = 0.3, limits = range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s"))]
        min_speed: f64,
    },
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum PitchBy {
    /// A bob's place in its row. For an impact, its place across the picture.
    Index,
    /// Faster is higher.
    Speed,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Scale {
    /// Five notes to the octave, which never clash.
    Pentatonic,
    /// Do, re, mi.
    Major,
    /// The natural minor.
    Minor,
    /// All twelve.
    Chromatic,
    /// Any pitch.
    Free,
}

/// A piece that plays from time 0, over and over.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Music {
    /// A WAV, AIFF, CAF, FLAC, ALAC, MP3, Ogg Vorbis or AAC file. Surround sound is mixed down to stereo.
    pub path: FileName,
    /// How loud it is heard. Its bands are the same at any volume.
    #[setting(default = 1.0, limits = SHARE)]
    pub volume: f64,
}

/// Keeps a number moving between two values.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Modulation {
    /// The parameter, such as "wave.amplitude_deg".
    pub path: String,
    /// Its value when the signal is lowest.
    #[setting(limits = AMOUNT)]
    pub low: f64,
    /// Its value when the signal is highest.
    #[setting(default = 1.0, limits = AMOUNT)]
    pub high: f64,
    /// What it follows.
    pub signal: Signal,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Signal {
    /// A smooth swing from low to high and back.
    Oscillator {
        /// The time for one.
        #[setting(default = 20.0, limits = PERIOD)]
        seconds: f64,
        /// Where in the swing it starts. At 180 it starts high.
        #[setting(limits = range(-360.0, 360.0).degrees())]
        phase_deg: f64,
    },
    /// A smooth wander that never repeats.
    Drift {
        /// About how long it takes from one value to the next.
        #[setting(default = 60.0, limits = PERIOD)]
        seconds: f64,
        /// Picks the wander.
        #[setting(limits = SEED)]
        seed: u32,
    },
    /// The loudness of the music between two frequencies, against its loudest there.
    Band {
        /// The lower.
        #[setting(default = 30.0, limits = PITCH)]
        low_hz: f64,
        /// The higher.
        #[setting(default = 150.0, limits = PITCH)]
        high_hz: f64,
        /// How long it takes to fall back.
        #[setting(default = 0.25, limits = RELEASE)]
        release: f64,
    },
    /// The loudness of the microphone or the line input.
    InputLevel {
        /// At 1 the loudest sound that the input takes gives `high`. At 10, a tenth of that does.
        #[setting(default = 4.0, limits = GAIN)]
        gain: f64,
        /// How long it takes to fall back.
        #[setting(default = 0.25, limits = RELEASE)]
        release: f64,
    },
    /// The input's loudness between two frequencies.
    InputBand {
        /// The lower.
        #[setting(default = 30.0, limits = PITCH)]
        low_hz: f64,
        /// The higher.
        #[setting(default = 150.0, limits = PITCH)]
        high_hz: f64,
        /// At 1 the loudest sound that the input takes gives `high`. At 10, a tenth of that does.
        #[setting(default = 4.0, limits = GAIN)]
        gain: f64,
        /// How long it takes to fall back.
        #[setting(default = 0.25, limits = RELEASE)]
        release: f64,
    },
    /// Jumps to `high` at each clap, beat or other sudden sound in the input.
    InputOnset {
        /// How many times as loud as the moments before it a sound must be.
        #[setting(default = 2.5, limits = range(1.1, 100.0).slider(1.2, 10.0).log())]
        threshold: f64,
        /// How long it takes to fall back.
        #[setting(default = 0.25, limits = RELEASE)]
        release: f64,
    },
}

impl Signal {
    /// Whether it follows the audio input. Its values then arrive as edits, and a recording has them only from a
    /// performance.
    pub fn is_live(&self) -> bool {
        matches!(
            self,
            Self::InputLevel { .. } | Self::InputBand { .. } | Self::InputOnset { .. }
        )
    }
}

impl Scale {
    /// The nearest of its steps to a number of semitones above the root.
    pub fn nearest(&self, semitones: f64) -> f64 {
        let steps: &[u8] = match self {
            Self::Pentatonic => &[0, 2, 4, 7, 9, 12],
            Self::Major => &[0, 2, 4, 5, 7, 9, 11, 12],
            Self::Minor => &[0, 2, 3, 5, 7, 8, 10, 12],
            Self::Chromatic => return semitones.round(),
            Self::Free => return semitones,
        };
        let steps = steps
            .iter()
            .map(|&step| f64::from(step) + (semitones / 12.0).floor() * 12.0);
        steps
            .min_by(|a, b| (a - semitones).abs().total_cmp(&(b - semitones).abs()))
            .unwrap_or(semitones)
    }
}

impl Scene {
    pub fn has_sound(&self) -> bool {
        self.music.is_some() || !self.notes.is_empty()
    }

    pub(crate) fn sound_errors(&self) -> Vec<Finding> {
        let root = Path::default();
        #[cfg(feature = "media")]
        let music = self
            .music
            .as_ref()
            .and_then(|music| crate::media::audio(&self.library, &music.path).err());
        #[cfg(not(feature = "media"))]
        let music: Option<String> = None;
        let music = music.map(|message| Finding::new(root.then("music.path"), message));
        let notes = self.notes.iter().enumerate().filter_map(|(index, notes)| {
            let refusal = self
                .get(&Path::object(notes.object.as_deref().filter(|name| !name.is_empty())?))
                .err()?;
            Some(Finding::new(root.then("notes").then(index).then("object"), refusal.0))
        });
        let bands = self.modulations.iter().enumerate().filter_map(|(index, modulation)| {
            let message = match modulation.signal {
                Signal::Band { .. } if self.music.is_none() => "a Band follows the scene's `music`, and it has none",
                Signal::Band { low_hz, high_hz, .. } | Signal::InputBand { low_hz, high_hz, .. }
                    if low_hz >= high_hz =>
                {
                    "`low_hz` must be below `high_hz`"
                }
                _ => return None,
            };
            Some(Finding::new(
                root.then("modulations").then(index).then("signal"),
                message,
            ))
        });
        music.into_iter().chain(notes).chain(bands).collect()
    }
}
