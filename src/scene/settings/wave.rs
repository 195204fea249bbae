use bevy::math::DVec3;

use super::{ANGLE, DENSITY, GLOW, POSITION, Palette, SEED, SHARE, Trail};
use crate::scene::{
    Color, Finding, Path,
    declare::{choice, settings},
    schema::{ANY, Limits, range},
};

/// In seconds.
pub const SHORTEST_PERIOD: f64 = 0.001;
const PERIOD: Limits = range(0.05, 600.0).slider(0.5, 4.0).unit("s");
const LENGTH: Limits = range(0.001, 1000.0).slider(0.05, 3.0).unit("m");

settings! {
    /// Pendulums on a beam, each a little faster than the last. Its points are the bobs.
    pub struct PendulumWave {
        /// The number of pendulums.
        count: u32 = 15, range(1.0, 10_000.0).slider(1.0, 500.0).log();
        /// How the periods run along the row. A wave reads best with none under 0.7 s and the slowest at 1.6 s or more.
        tuning: Tuning = Tuning::default();
        /// The widest angle of the swing. A wave reads best from 15° to 30°.
        amplitude_deg: f64 = 22.0, range(0.0, 175.0).slider(0.0, 90.0).unit("°");
        /// The law of the swing.
        motion: WaveMotion = WaveMotion::SmallAngle;
        /// The direction of the swing.
        swing: SwingDirection = SwingDirection::Across;
        /// The shape of the beam.
        layout: WaveLayout = WaveLayout::Row;
        /// The distance between pivots along the beam.
        spacing: f64 = 0.1, range(0.0, 100.0).slider(0.01, 0.5).unit("m");
        /// The first pivot of a row, or the centre of a ring or spiral.
        position: DVec3 = DVec3::new(0.0, 1.5, 0.0), POSITION;
        /// A head start for every pendulum. 360° is one swing there and back.
        phase_deg: f64 = 0.0, ANGLE;
        /// Each pendulum's head start over the one before it.
        phase_step_deg: f64 = 0.0, ANGLE;
        /// The spread of a random head start for each pendulum.
        random_phase_deg: f64 = 0.0, range(0.0, 360.0).unit("°");
        /// Picks the random head starts.
        seed: u32 = 0, SEED;
        /// With n groups, pendulum i belongs to group i mod n.
        groups: Vec<Group> = Vec::new(), ANY.items(0, 64);
        /// The colours of the bobs and their trails.
        colors: Palette = Palette::ColdToWarm;
        /// Spreads the colours over the groups and not along the row.
        color_by_group: bool = false;
        /// The radius of a bob.
        bob_radius: f64 = 0.035, range(0.0005, 10.0).slider(0.005, 0.2).log().unit("m");
        /// The density of a bob. The default is steel's.
        bob_density: f64 = 7850.0, DENSITY;
        /// The bobs' own light.
        glow: f64 = 2.5, GLOW;
        /// The radius of a rod.
        rod_radius: f64 = 0.0018, range(0.0001, 1.0).slider(0.0005, 0.02).log().unit("m");
        /// The colour of the rods and the beam.
        rod_color: Color = Color::hex(0x4a4f5c);
        /// Draws the bobs.
        show_bobs: bool = true;
        /// Draws the rods.
        show_rods: bool = true;
        /// Draws the beam.
        show_beam: bool = true;
        /// The bobs' trails.
        trail: Option<Trail> = Some(Trail::default());
    }
}

choice! {
    pub enum Tuning {
        /// Pendulum i makes `base_cycles + i` swings in `seconds`, so that all meet again.
        Loop {
            /// The time until all meet again.
            seconds: f64 = 60.0, range(0.1, 1e6).slider(5.0, 240.0).log().unit("s");
            /// The first pendulum's swings in that time.
            base_cycles: u32 = 30, range(1.0, 1e6).slider(10.0, 120.0);
        },
        /// Evenly spaced periods.
        Periods {
            /// The first pendulum's period.
            first: f64 = 1.0, PERIOD;
            /// The last pendulum's period.
            last: f64 = 2.2, PERIOD;
        },
        /// Evenly spaced lengths.
        Lengths {
            /// The first pendulum's length.
            first: f64 = 0.25, LENGTH;
            /// The last pendulum's length.
            last: f64 = 1.2, LENGTH;
        },
    }
}

choice! {
    pub enum WaveMotion {
        /// A cosine, as in the textbook.
        SmallAngle,
        /// The large-angle solution. Where periods are given, lengths are corrected to keep them.
        Exact,
        /// Rigid bodies on hinges, with the lengths of `Exact`. The bobs collide and can be pushed.
        Jointed {
            /// Tops up, or takes off, whatever each swing needs to keep its amplitude.
            drive: bool = true;
            /// The share of their closing speed with which bobs part.
            restitution: f64 = 0.9, SHARE;
        },
    }
}

choice! {
    pub enum SwingDirection {
        /// Across the beam: toward +z in a row, outward in a ring or spiral.
        Across,
        /// Along the beam: toward +x in a row.
        Along,
    }
}

choice! {
    pub enum WaveLayout {
        /// A straight beam along +x.
        Row,
        /// A circle, as large as the count and the spacing make it.
        Ring,
        /// A spiral that winds outward.
        Spiral {
            /// The radius at the first pendulum.
            inner_radius: f64 = 0.3, range(0.01, 1000.0).slider(0.05, 3.0).unit("m");
            /// How much the radius grows in a turn.
            gap: f64 = 0.3, range(0.0, 100.0).slider(0.0, 1.0).unit("m");
            /// How much the beam climbs in a turn.
            rise: f64 = 0.0, range(-100.0, 100.0).slider(-1.0, 1.0).unit("m");
        },
    }
}

settings! {
    /// What sets one group of pendulums apart.
    pub struct Group {
        /// The group's head start. Three groups look good 60° apart.
        phase_deg: f64 = 0.0, ANGLE;
        /// Added to the group's periods. Any but 0 takes the group out of a loop.
        period_offset: f64 = 0.0, range(-600.0, 600.0).slider(-0.5, 0.5).unit("s");
    }
}

impl PendulumWave {
    pub fn group_of(&self, index: u32) -> Group {
        self.groups
            .get(index as usize % self.groups.len().max(1))
            .cloned()
            .unwrap_or_default()
    }

    /// How far along the row pendulum `index` is, from 0 to 1.
    pub fn share(&self, index: u32) -> f64 {
        f64::from(index) / f64::from(self.count.max(2) - 1)
    }

    /// The period that the tuning gives pendulum `index`, if it gives periods.
    pub fn tuned_period(&self, index: u32) -> Option<f64> {
        match self.tuning {
            Tuning::Loop { seconds, base_cycles } => Some(seconds / f64::from(base_cycles + index)),
            Tuning::Periods { first, last } => Some(first + (last - first) * self.share(index)),
            Tuning::Lengths { .. } => None,
        }
    }

    pub(in crate::scene) fn errors(&self, path: &Path) -> Vec<Finding> {
        let too_short = |index: u32| {
            let offset = self.group_of(index).period_offset;
            let period = self.tuned_period(index)? + offset;
            (period < SHORTEST_PERIOD).then(|| {
                let group = || format!("groups.{}.period_offset", index as usize % self.groups.len());
                let message =
                    format!("pendulum {index} would have a period of {period:.4} s; the least is {SHORTEST_PERIOD} s");
                Finding::new(path.then(if offset < 0.0 { group() } else { "tuning".into() }), message)
            })
        };
        (0..self.count).find_map(too_short).into_iter().collect()
    }
}
