use crate::prelude::*;

/// In seconds.
pub const MIN_PERIOD: f64 = 0.001;

const PERIOD: Limits = range(0.05, 600.0).slider(0.5, 4.0).unit("s");

const LENGTH: Limits = range(0.001, 1000.0).slider(0.05, 3.0).unit("m");

/// Pendulums on a beam, each a little faster than the last. Its points are the bobs.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct PendulumWave {
    /// The number of pendulums.
    #[setting(default = 15, limits = range(1.0, 10_000.0).slider(1.0, 500.0).log(), rebuild)]
    pub count: u32,
    /// How the periods run along the row. A wave reads best with none under 0.7 s and the slowest at 1.6 s or more.
    pub tuning: Tuning,
    /// The widest angle of the swing. A wave reads best from 15° to 30°.
    #[setting(default = 22.0, limits = range(0.0, 175.0).slider(0.0, 90.0).degrees())]
    pub amplitude_deg: f64,
    /// The law of the swing.
    #[setting(default = WaveMotion::SmallAngle)]
    pub motion: WaveMotion,
    /// The direction of the swing.
    #[setting(default = SwingDirection::Across)]
    pub swing: SwingDirection,
    /// The shape of the beam.
    #[setting(default = WaveLayout::Row)]
    pub layout: WaveLayout,
    /// The distance between pivots along the beam.
    #[setting(default = 0.1, limits = range(0.0, 100.0).slider(0.01, 0.5).unit("m"))]
    pub spacing: f64,
    /// The first pivot of a row, or the centre of a ring or spiral.
    #[setting(default = DVec3::new(0.0, 1.5, 0.0), limits = POSITION)]
    pub position: DVec3,
    /// Turns the beam about that point, from +z toward +x.
    #[setting(limits = ANGLE)]
    pub heading_deg: f64,
    /// A head start for every pendulum. 360° is one swing there and back.
    #[setting(limits = ANGLE)]
    pub phase_deg: f64,
    /// Each pendulum's head start over the one before it.
    #[setting(limits = ANGLE)]
    pub phase_step_deg: f64,
    /// The spread of a random head start for each pendulum.
    #[setting(limits = range(0.0, 360.0).degrees())]
    pub random_phase_deg: f64,
    /// Picks the random head starts.
    #[setting(limits = SEED)]
    pub seed: u32,
    /// With n groups, pendulum i belongs to group i mod n.
    #[setting(limits = ANY.items(0, 64))]
    pub groups: Vec<Group>,
    /// The colours of the bobs and their trails.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// Spreads the colours over the groups and not along the row.
    pub color_by_group: bool,
    /// The radius of a bob.
    #[setting(default = 0.035, limits = range(0.0005, 10.0).slider(0.005, 0.2).log().unit("m"))]
    pub bob_radius: f64,
    /// The density of a bob. The default is steel's.
    #[setting(default = 7850.0, limits = DENSITY)]
    pub bob_density: f64,
    /// How the bobs take the light.
    #[setting(flatten, default = Finish::of(Surface::Gloss))]
    pub finish: Finish,
    /// The bobs' own light.
    #[setting(default = 2.5, limits = GLOW)]
    pub glow: f64,
    /// The radius of a rod.
    #[setting(default = 0.0018, limits = range(0.0001, 1.0).slider(0.0005, 0.02).log().unit("m"))]
    pub rod_radius: f64,
    /// The colour of the rods and the beam.
    #[setting(default = Color::hex(0x4a4f5c))]
    pub rod_color: Color,
    /// Draws the bobs.
    #[setting(default = true)]
    pub show_bobs: bool,
    /// Draws the rods.
    #[setting(default = true)]
    pub show_rods: bool,
    /// Draws the beam.
    #[setting(default = true)]
    pub show_beam: bool,
    /// The bobs' trails.
    #[setting(default = Some(Trail::default()))]
    pub trail: Option<Trail>,
}

/// How the periods run along a pendulum wave.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Tuning {
    /// Pendulum i makes `base_cycles + i` swings in `seconds`, so that all meet again.
    Loop {
        /// The time until all meet again.
        #[setting(default = 60.0, limits = range(0.1, 1e6).slider(5.0, 240.0).log().unit("s"))]
        seconds: f64,
        /// The first pendulum's swings in that time.
        #[setting(default = 30, limits = range(1.0, 1e6).slider(10.0, 120.0))]
        base_cycles: u32,
    },
    /// Evenly spaced periods.
    Periods {
        /// The first pendulum's period.
        #[setting(default = 1.0, limits = PERIOD)]
        first: f64,
        /// The last pendulum's period.
        #[setting(default = 2.2, limits = PERIOD)]
        last: f64,
    },
    /// Evenly spaced lengths.
    Lengths {
        /// The first pendulum's length.
        #[setting(default = 0.25, limits = LENGTH)]
        first: f64,
        /// The last pendulum's length.
        #[setting(default = 1.2, limits = LENGTH)]
        last: f64,
    },
}

/// The law by which a wave's pendulums swing.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum WaveMotion {
    /// A cosine, as in the textbook.
    SmallAngle,
    /// The large-angle solution. Where periods are given, lengths are corrected to keep them.
    Exact,
    /// Rigid bodies on hinges, with the lengths of `Exact`. The bobs collide and can be pushed.
    Jointed {
        /// Tops up, or takes off, whatever each swing needs to keep its amplitude.
        #[setting(default = true)]
        drive: bool,
        /// The share of their closing speed with which bobs part.
        #[setting(default = 0.9, limits = SHARE)]
        restitution: f64,
    },
}

/// Which way a wave's pendulums swing.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum SwingDirection {
    /// Across the beam: toward +z in a row, outward in a ring or spiral.
    Across,
    /// Along the beam: toward +x in a row.
    Along,
}

/// The shape of a wave's beam.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum WaveLayout {
    /// A straight beam along +x.
    Row,
    /// A circle, as large as the count and the spacing make it.
    Ring,
    /// A spiral that winds outward.
    Spiral {
        /// The radius at the first pendulum.
        #[setting(default = 0.3, limits = range(0.01, 1000.0).slider(0.05, 3.0).unit("m"))]
        inner_radius: f64,
        /// How much the radius grows in a turn.
        #[setting(default = 0.3, limits = range(0.0, 100.0).slider(0.0, 1.0).unit("m"))]
        gap: f64,
        /// How much the beam climbs in a turn.
        #[setting(limits = range(-100.0, 100.0).slider(-1.0, 1.0).unit("m"))]
        rise: f64,
    },
}

/// What sets one group of pendulums apart.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Group {
    /// The group's head start. Three groups look good 60° apart.
    #[setting(limits = ANGLE)]
    pub phase_deg: f64,
    /// Added to the group's periods. Any but 0 takes the group out of a loop.
    #[setting(limits = range(-600.0, 600.0).slider(-0.5, 0.5).unit("s"))]
    pub period_offset: f64,
}

impl PendulumWave {
    /// In kg.
    #[doc(hidden)]
    pub fn bob_mass(&self) -> f64 {
        self.bob_density * 2.0 / 3.0 * std::f64::consts::TAU * self.bob_radius.powi(3)
    }

    pub(super) fn group_of(&self, index: u32) -> Group {
        self.groups
            .get(index as usize % self.groups.len().max(1))
            .cloned()
            .unwrap_or_default()
    }

    /// How far along the row pendulum `index` is, from 0 to 1.
    pub(super) fn share(&self, index: u32) -> f64 {
        f64::from(index) / f64::from(self.count.max(2) - 1)
    }

    /// The period that the tuning gives pendulum `index`, if it gives periods.
    pub(super) fn tuned_period(&self, index: u32) -> Option<f64> {
        match self.tuning {
            Tuning::Loop { seconds, base_cycles } => Some(seconds / f64::from(base_cycles + index)),
            Tuning::Periods { first, last } => Some(first + (last - first) * self.share(index)),
            Tuning::Lengths { .. } => None,
        }
    }

    pub(super) fn period_errors(&self, path: &Path) -> Vec<Finding> {
        let too_short = |index: u32| {
            let offset = self.group_of(index).period_offset;
            let period = self.tuned_period(index)? + offset;
            (period < MIN_PERIOD).then(|| {
                let group = || format!("groups.{}.period_offset", index as usize % self.groups.len());
                let message =
                    format!("pendulum {index} would have a period of {period:.4} s; the least is {MIN_PERIOD} s");
                Finding::new(path.then(if offset < 0.0 { group() } else { "tuning".into() }), message)
            })
        };
        (0..self.count).find_map(too_short).into_iter().collect()
    }
}
