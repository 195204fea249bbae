//! What every object reports: its points, its energy and its figures.

use std::{iter::Sum, ops::Add};

use bevy::{
    app::{App, Plugin},
    ecs::{prelude::*, schedule::ScheduleLabel},
    math::{DVec3, Quat},
    prelude::{Deref, DerefMut},
};

use crate::{
    look::{PointColors, Trail},
    registry::{RegisterState, State},
    tick::AddInOrder,
};

/// One of an object's moving parts, such as a bob, a joint of a chain, a vertex of a cloth or a particle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Point {
    /// Its number, which it keeps for as long as it exists.
    pub index: u64,
    /// Where it is in the world, in metres.
    pub position: DVec3,
    /// How it is turned, if it is a rigid body.
    pub rotation: Quat,
    /// Its radius in metres, where it is drawn as a ball.
    pub radius: f32,
    /// Its place in the object's palette, from 0 to 1.
    pub shade: f32,
    /// Whether it leaves a trail, where its object has one.
    pub has_trail: bool,
}

#[doc(hidden)]
impl Point {
    pub fn new(index: u64, position: DVec3, radius: f64, shade: f32) -> Self {
        Self {
            index,
            position,
            rotation: Quat::IDENTITY,
            radius: radius as f32,
            shade,
            has_trail: true,
        }
    }
}

/// An object's points at the end of the latest tick, by rising index.
///
/// A liquid that runs on the GPU has only a sample of its particles here.
#[derive(Component, Clone, Debug, Default, Deref)]
pub struct Points(#[doc(hidden)] pub Vec<Point>);

impl Points {
    /// The point of this index, if it exists now.
    pub fn with_index(&self, index: u64) -> Option<&Point> {
        let place = self.binary_search_by_key(&index, |point| point.index).ok()?;
        Some(&self[place])
    }
}

impl State for Points {
    fn hash(&self, hash: &mut StateHash) {
        for point in self.iter() {
            hash.whole(point.index);
            hash.vector(point.position);
            for part in point.rotation.to_array() {
                hash.number(part.into());
            }
        }
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(self.as_slice())
    }
}

/// How an object's points and their trails look, whatever its kind.
#[derive(Component, Clone, PartialEq)]
pub struct Appearance {
    pub colors: PointColors,
    pub trail: Option<Trail>,
}

impl State for Appearance {}

/// Marks an object whose points are the vertices of one surface.
#[derive(Component, Clone)]
pub struct ConnectedPoints;

impl State for ConnectedPoints {}

/// How the pointer meets an object.
#[derive(Component, Clone, Copy, Default, PartialEq)]
pub struct Picking {
    pub is_ignored: bool,
    pub is_liquid: bool,
    /// Whether the pointer passes through its rigid bodies, as through a tank's glass.
    pub hides_bodies: bool,
    /// Points with a lower index can be held. So can any free rigid body.
    pub held_points: u64,
}

impl Picking {
    pub const IGNORED: Self = Self {
        is_ignored: true,
        is_liquid: false,
        hides_bodies: false,
        held_points: 0,
    };
    pub const HOLDS_ALL: Self = Self {
        is_ignored: false,
        held_points: u64::MAX,
        ..Self::IGNORED
    };
}

impl State for Picking {}

/// Whether one tick can take the object over any span of time.
#[derive(Component, Clone, Copy, Default)]
pub struct ClosedForm(pub bool);

impl State for ClosedForm {}

/// The schedule that writes each object's [`MeasuredEnergy`].
#[derive(ScheduleLabel, SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct MeasureEnergy;

/// The schedule that writes each object's [`Metrics`].
#[derive(ScheduleLabel, SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Measure;

/// The schedule that writes what only drawing needs.
#[derive(ScheduleLabel, SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Publish;

/// The schedule that puts all of each object's points in its [`Points`], where a tick leaves only a sample there.
#[derive(ScheduleLabel, SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReadBack;

pub type Figures = Vec<(&'static str, f64)>;

/// Figures for `sim` and the panels, by the names that `sim` prints.
#[derive(Component, Clone, Default, Deref, DerefMut)]
pub struct Metrics(pub Figures);

impl State for Metrics {}

/// An object's energy, if it has any. Its `initial` counts only what has come and gone since the object was built.
#[derive(Component, Clone, Default)]
pub struct MeasuredEnergy(pub Option<Energy>);

impl State for MeasuredEnergy {}

/// The energy that an object was built with, and that edits have added, in joules.
#[derive(Component, Clone, Default)]
pub struct GivenEnergy(pub f64);

impl State for GivenEnergy {}

/// In joules. Potential energy is −m g·r, so its zero is at the origin: y = 0 under the usual gravity.
#[derive(Clone, Copy, Debug, Default)]
pub struct Energy {
    pub kinetic: f64,
    pub potential: f64,
    /// What the total would be if nothing were lost: the total at the start, with whatever edits and shots have added.
    pub initial: f64,
}

impl Energy {
    pub fn new(kinetic: f64, potential: f64) -> Self {
        Self {
            kinetic,
            potential,
            initial: 0.0,
        }
    }

    pub fn total(&self) -> f64 {
        self.kinetic + self.potential
    }

    /// (E − E₀) / |E₀|. It is not a number where E₀ is zero.
    pub fn error(&self) -> f64 {
        if self.initial.abs() < 1e-12 {
            f64::NAN
        } else {
            (self.total() - self.initial) / self.initial.abs()
        }
    }

    pub fn metrics(&self) -> [(&'static str, f64); 5] {
        [
            ("kinetic_energy", self.kinetic),
            ("potential_energy", self.potential),
            ("total_energy", self.total()),
            ("lost_energy", self.initial - self.total()),
            ("energy_error", self.error()),
        ]
    }
}

impl Add for Energy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            kinetic: self.kinetic + other.kinetic,
            potential: self.potential + other.potential,
            initial: self.initial + other.initial,
        }
    }
}

impl Sum for Energy {
    fn sum<I: Iterator<Item = Self>>(energies: I) -> Self {
        energies.fold(Self::default(), Add::add)
    }
}

/// Counts the substeps of a solver and its ticks.
#[derive(Clone, Copy, Default)]
pub struct MeanSubsteps {
    substeps: u64,
    ticks: u64,
}

impl MeanSubsteps {
    pub fn add(&mut self, substeps: u32) {
        self.substeps += u64::from(substeps);
        self.ticks += 1;
    }

    pub fn metric(self) -> (&'static str, f64) {
        ("mean_substeps", self.substeps as f64 / self.ticks.max(1) as f64)
    }
}

/// FNV-1a over the bits of numbers. The standard library's hashers may change between Rust versions.
pub struct StateHash(pub u64);

impl Default for StateHash {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl StateHash {
    /// One step of the hash, on a value of any width.
    pub fn mix(&mut self, value: u64) {
        self.0 = (self.0 ^ value).wrapping_mul(0x100_0000_01b3);
    }

    pub fn whole(&mut self, number: u64) {
        for byte in number.to_le_bytes() {
            self.mix(byte.into());
        }
    }

    pub fn number(&mut self, number: f64) {
        self.whole(number.to_bits());
    }

    pub fn vector(&mut self, vector: DVec3) {
        vector.to_array().into_iter().for_each(|number| self.number(number));
    }
}

pub struct OutputsPlugin;

impl Plugin for OutputsPlugin {
    fn build(&self, app: &mut App) {
        app.register_state::<Points>()
            .register_output::<Appearance>()
            .register_state::<ConnectedPoints>()
            .register_state::<Picking>()
            .register_state::<ClosedForm>()
            .register_state::<Metrics>()
            .register_state::<MeasuredEnergy>()
            .register_state::<GivenEnergy>()
            .add_serial_schedule(MeasureEnergy)
            .add_serial_schedule(Measure)
            .add_serial_schedule(ReadBack)
            .add_serial_schedule(Publish);
    }
}
