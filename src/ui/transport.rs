//! Playing in real time.

use std::{
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use bevy::prelude::*;

use super::{EditorSystems, instruments::Instruments, live::LiveScene, timeline::Seek};
use crate::{scene::Looping, sim::Playback, sound::speakers::Speakers};

pub const SPEEDS: RangeInclusive<f64> = 0.1..=4.0;
/// A frame begins no tick after this long, and a tick that takes longer runs on another thread. A heavy scene then slows
/// itself and not the panels.
const TICK_BUDGET: Duration = Duration::from_millis(20);
/// A longer gap between frames, in seconds, is a stall and is not made up for.
const MAX_FRAME_SECONDS: f64 = 0.5;
/// The stats are averaged over this many seconds.
const STATS_SECONDS: f64 = 0.5;

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Transport>()
        .init_resource::<Seek>()
        .add_systems(Update, play.in_set(EditorSystems::Play));
}

#[derive(Resource)]
pub struct Transport {
    pub paused: bool,
    pub speed: f64,
    /// Whether a piece starts again at its end.
    pub repeats: bool,
    /// Set while a handle is dragged.
    pub is_held: bool,
    /// Whether no frames were drawn before this one.
    pub has_slept: bool,
    pub stats: FrameStats,
    totals: Totals,
}

impl Default for Transport {
    fn default() -> Self {
        Self {
            paused: false,
            speed: 1.0,
            repeats: true,
            is_held: false,
            has_slept: false,
            stats: FrameStats::default(),
            totals: Totals::default(),
        }
    }
}

#[derive(Default)]
pub struct FrameStats {
    pub frames_per_second: f64,
    pub tick_seconds: f64,
    /// The share of the chosen speed that the machine fails to reach.
    pub shortfall: f64,
}

/// Sums since the statistics were last updated, in seconds where they are not counts.
#[derive(Default)]
struct Totals {
    frames: u32,
    ticks: u64,
    elapsed: f64,
    ticking: f64,
    wanted: f64,
    simulated: f64,
}

pub(super) fn toggle_pause(mut transport: ResMut<Transport>) {
    transport.paused = !transport.paused;
}

pub(super) fn scale_speed(In(factor): In<f64>, mut transport: ResMut<Transport>) {
    transport.speed = (transport.speed * factor).clamp(*SPEEDS.start(), *SPEEDS.end());
}

pub(super) fn play(
    mut transport: ResMut<Transport>,
    mut live: LiveScene,
    mut speakers: ResMut<Speakers>,
    mut instruments: ResMut<Instruments>,
    real: Res<Time<Real>>,
) {
    let is_waiting = live.seek.target.is_some() || transport.is_held || transport.has_slept;
    speakers.is_in_time = transport.is_in_time() && !is_waiting;
    live.seek.advance(&mut live.exhibit.playback, real.delta(), |playback| {
        instruments.observe(playback)
    });
    if is_waiting {
        return;
    }
    let piece = &live.document.scene().piece;
    let is_over = piece.looping != Looping::Exact && piece.seconds.is_some_and(|seconds| live.time() >= seconds);
    if is_over && transport.repeats && !transport.paused && !live.performance.is_active() {
        live.restart();
    }
    transport.play(&mut live.exhibit.playback, real.delta_secs_f64());
}

impl Transport {
    /// Whether the scene keeps up with the clock.
    pub fn is_in_time(&self) -> bool {
        !self.paused && self.speed == 1.0 && self.stats.shortfall < 0.2
    }

    /// Runs a frame that comes `elapsed` seconds after the last.
    pub fn play(&mut self, playback: &mut Playback, elapsed: f64) {
        let Self {
            paused,
            speed,
            stats,
            totals,
            ..
        } = self;
        if !*paused {
            let time = playback.time();
            let tick = playback.clock().tick;
            let wanted = time + elapsed.min(MAX_FRAME_SECONDS) * *speed;
            if playback.tick_time > TICK_BUDGET {
                playback.advance_aside(wanted, TICK_BUDGET / 2);
            } else {
                playback.advance_to(wanted, Some(Instant::now() + TICK_BUDGET));
            }
            let ticks = playback.clock().tick - tick;
            totals.ticking += playback.tick_time.as_secs_f64() * ticks as f64;
            totals.ticks += ticks;
            totals.wanted += elapsed * *speed;
            totals.simulated += playback.time() - time;
        }
        totals.frames += 1;
        totals.elapsed += elapsed;
        if totals.elapsed >= STATS_SECONDS {
            let totals = std::mem::take(totals);
            *stats = FrameStats {
                frames_per_second: f64::from(totals.frames) / totals.elapsed,
                tick_seconds: if totals.ticks > 0 {
                    totals.ticking / totals.ticks as f64
                } else {
                    stats.tick_seconds
                },
                shortfall: if totals.wanted > 0.0 {
                    1.0 - totals.simulated / totals.wanted
                } else {
                    0.0
                },
            };
        }
    }
}
