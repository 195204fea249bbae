//! How many substeps a second the liquid needs.

use glam::Vec3A;

use super::{Fluid, MIN_GRAVITY, Membrane, block::BlockStats, constants::least_density, extent};
use crate::{
    field::Surroundings,
    obstacle::{Obstacle, ObstacleShape},
};

/// The Courant number of the flow: how many spacings a particle may move in a substep.
const FLOW_CFL: f32 = 1.8;
/// The same where there are membranes, which a particle must not leap through.
const FLOW_CFL_NEAR_MEMBRANES: f32 = 1.0;
/// The Courant number of the pressure: how many spacings the speed √(pressure / density) may cover in a substep.
/// From 0.7 on, a lattice under its own weight buckles faster than the sweeps can follow.
const PRESSURE_CFL: f32 = 0.65;
/// Past this mean compression the substeps shorten, to half at most.
const COMPRESSION_THRESHOLD: f32 = 0.007;
/// The least substeps in the time √(spacing / g).
const GRAVITY_RATE: f32 = 3.0;
/// How quickly the rate may fall, in 1/s.
const RATE_DECAY: f32 = 4.0;
/// The most substeps a second.
pub const MAX_RATE: f32 = 30_000.0;
/// The most substeps a second that a moving body or membrane calls for.
const MAX_RATE_FOR_BODIES: f32 = 2000.0;

/// The rate that gravity, surface tension, obstacles, membranes and emitters call for.
pub fn min_rate(fluids: &[Fluid], obstacles: &[Obstacle], membranes: &[Membrane], world: &Surroundings) -> f32 {
    let spacing = fluids[0].spacing;
    let (low, high, speed) = extent(fluids);
    let gravity_scale = world.fields.gravity.length().max(MIN_GRAVITY) / spacing;
    // With no previous substep to go by, assume the hydrostatic pressure of the liquid's whole height.
    let initial_rate = (speed / spacing).max((gravity_scale * (high.y - low.y) / spacing).sqrt() / PRESSURE_CFL);
    let is_fresh = fluids.iter().any(|fluid| fluid.cfl_rate.is_none());
    let obstacle_rate = |obstacle: &Obstacle| {
        let nearest = Vec3A::from(obstacle.pose.position).clamp(low, high);
        let lever = obstacle
            .shape
            .bounding_radius()
            .min(nearest.distance(obstacle.pose.position.into()) + low.distance(high));
        let speed = (obstacle.velocity.length() + obstacle.spin.length() * lever) / spacing;
        if matches!(obstacle.shape, ObstacleShape::Plane) {
            speed
        } else {
            speed.min(MAX_RATE_FOR_BODIES)
        }
    };
    let membrane_rates = membranes
        .iter()
        .map(|membrane| (membrane.max_speed / world.seconds).min(MAX_RATE_FOR_BODIES));
    let emitters = fluids.iter().flat_map(|fluid| &fluid.emitters);
    let emitter_rates = emitters.map(|emitter| emitter.velocity.length() / spacing);
    let tension = fluids
        .iter()
        .map(|fluid| fluid.liquid.surface_tension)
        .fold(0.0, f32::max);
    let capillary_rate = (tension / (least_density(fluids) * spacing.powi(3))).sqrt();
    [GRAVITY_RATE * gravity_scale.sqrt(), 5.0 * capillary_rate]
        .into_iter()
        .chain(obstacles.iter().map(obstacle_rate))
        .chain(membrane_rates)
        .chain(emitter_rates)
        .chain(is_fresh.then_some(initial_rate))
        .fold(0.0, f32::max)
}

/// The whole number of substeps that a span takes at a rate.
pub fn substeps_in(seconds: f32, rate: f32) -> f32 {
    (seconds * rate - 0.05).ceil().max(1.0)
}

/// The rate that the flow and the pressure call for, after a substep of `seconds` whose mean compression was this.
pub fn cfl_rate(
    before: Option<f32>,
    blocks: impl Iterator<Item = BlockStats>,
    compression: f32,
    has_membranes: bool,
    seconds: f32,
) -> f32 {
    let flow_cfl = if has_membranes {
        FLOW_CFL_NEAR_MEMBRANES
    } else {
        FLOW_CFL
    };
    let courant = |stats: BlockStats| (stats.max_speed / flow_cfl).max(stats.pressure.sqrt() / PRESSURE_CFL);
    let needed = blocks.map(courant).fold(0.0, f32::max) / seconds;
    let caution = (compression / COMPRESSION_THRESHOLD).clamp(1.0, 2.0);
    // The rate falls slowly, since a substep that kept changing would upset the pressure's warm start.
    let least = before.map_or(seconds.recip(), |before| before * (1.0 - RATE_DECAY * seconds));
    (needed * caution).max(least).min(MAX_RATE)
}
