//! Where a liquid has been. The marks stay in space, so a thing that moves does not carry them along.

use bevy::{math::IVec3, platform::collections::HashMap};

use super::{Fluid, FluidState};
use crate::prelude::*;

/// The side of a cell, in spacings.
const CELL: f64 = 1.5;
/// Past this many, no more cells get wet.
const MAX_CELLS: usize = 300_000;

#[derive(Component, Clone, Default)]
pub struct Wetness {
    /// In metres.
    pub cell: f32,
    /// From 1 when just wetted, down to 0.
    pub cells: HashMap<IVec3, f32>,
}

impl State for Wetness {
    fn heap_bytes(&self) -> usize {
        self.cells.allocation_size()
    }
}

pub fn step(
    mut fluids: InOrder<(&Active<Fluid>, &FluidState, &mut Wetness)>,
    clock: Res<Clock>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Fluid::SOLVER);
    fluids.for_each(|(settings, state, mut wetness)| {
        if settings.wetting == 0.0 {
            if !wetness.cells.is_empty() {
                wetness.cells.clear();
            }
            return;
        }
        let dried = (clock.step() / settings.drying_seconds) as f32;
        wetness.cells.retain(|_, wet| {
            *wet -= dried;
            *wet > 0.0
        });
        let cell = (CELL * state.spacing) as f32;
        wetness.cell = cell;
        for (position, _) in state.sample().0 {
            // A particle's middle is half a spacing from what it touches, so it wets the cells on both sides of that.
            let below = position - Vec3::Y * cell / 2.0;
            for place in [position, below].map(|place| (place / cell).floor().as_ivec3()) {
                if wetness.cells.len() < MAX_CELLS {
                    wetness.cells.insert(place, 1.0);
                }
            }
        }
    });
}
