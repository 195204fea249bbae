use super::{OBJECT, SEED, SHARE, Scene};
use crate::scene::{
    Finding, Path,
    declare::{FileName, choice, settings},
    schema::{Limits, range},
};

const PITCH: Limits = range(10.0, 20_000.0).slider(30.0, 8000.0).log().unit("Hz");
const AMOUNT: Limits = range(-1e12, 1e12).slider(0.0, 40.0);
const PERIOD: Limits = range(0.01, 1e7).slider(1.0, 3600.0).log().unit("s");

settings! {
    /// Notes like a glass bell's, which come from where their cause is in the picture.
    pub struct Notes {
        /// What strikes them.
        trigger: Trigger = Trigger::default();
        /// Only where this object takes part. With none, any.
        object: Option<String> = None, OBJECT;
        /// What picks each one's pitch from the scale.
        pitch_by: PitchBy = PitchBy::Index;
        /// The steps that they keep to.
        scale: Scale = Scale::Pentatonic;
        /// The lowest note.
        root_hz: f64 = 220.0, PITCH;
        /// How far above it the highest is.
        octaves: f64 = 3.0, range(0.0, 8.0);
        /// The speed that gives the loudest note, and by speed the highest.
        full_speed: f64 = 2.0, range(0.001, 2000.0).slider(0.1, 30.0).log().unit("m/s");
        /// The strength of that note.
        volume: f64 = 0.3, SHARE;
        /// How long a note takes to die away.
        seconds: f64 = 1.5, range(0.02, 20.0).slider(0.1, 6.0).log().unit("s");
    }
}

choice! {
    pub enum Trigger {
        /// A pendulum wave's bob passes an angle, either way.
        Bobs {
            /// From the bottom of its swing.
            angle_deg: f64 = 0.0, range(-175.0, 175.0).slider(-45.0, 45.0).unit("°");
        },
        /// Rigid bodies hit.
        Impacts {
            /// Slower impacts make none.
            min_speed: f64 = 0.3, range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s");
        },
    }
}

choice! {
    pub enum PitchBy {
        /// A bob's place in its row. For an impact, its place across the picture.
        Index,
        /// Faster is higher.
        Speed,
    }
}

choice! {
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
}

settings! {
    /// A piece that plays from time 0, over and over.
    pub struct Music {
        /// A WAV, FLAC, MP3, Ogg Vorbis or AAC file.
        path: FileName = FileName::default();
        /// How loud it is heard. Its bands are the same at any volume.
        volume: f64 = 1.0, SHARE;
    }
}

settings! {
    /// Keeps a number moving between two values.
    pub struct Modulation {
        /// The parameter, such as "wave.amplitude_deg".
        path: String = String::new();
        /// Its value when the signal is lowest.
        low: f64 = 0.0, AMOUNT;
        /// Its value when the signal is highest.
        high: f64 = 1.0, AMOUNT;
        /// What it follows.
        signal: Signal = Signal::default();
    }
}

choice! {
    pub enum Signal {
        /// A smooth swing from low to high and back.
        Oscillator {
            /// The time for one.
            seconds: f64 = 20.0, PERIOD;
            /// Where in the swing it starts. At 180 it starts high.
            phase_deg: f64 = 0.0, range(-360.0, 360.0).unit("°");
        },
        /// A smooth wander that never repeats.
        Drift {
            /// About how long it takes from one value to the next.
            seconds: f64 = 60.0, PERIOD;
            /// Picks the wander.
            seed: u32 = 0, SEED;
        },
        /// The loudness of the music between two frequencies, against its loudest there.
        Band {
            /// The lower.
            low_hz: f64 = 30.0, PITCH;
            /// The higher.
            high_hz: f64 = 150.0, PITCH;
            /// How long it takes to fall back.
            release: f64 = 0.25, range(0.005, 60.0).slider(0.02, 3.0).log().unit("s");
        },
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

    pub(in crate::scene) fn sound_errors(&self) -> Vec<Finding> {
        let root = Path::default();
        let music = self
            .music
            .as_ref()
            .and_then(|music| self.library.audio(&music.path).err());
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
                Signal::Band { low_hz, high_hz, .. } if low_hz >= high_hz => "`low_hz` must be below `high_hz`",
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
