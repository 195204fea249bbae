//! The solver's shaders, and the order in which a tick runs them.

use wgpu::BufferBindingType;

use super::{
    Error, Gpu,
    commands::Commands,
    influences,
    layout::{self, CHUNK, HAS_MOVABLE_BODIES, IS_VISCOSITY_IMPLICIT, Tick},
    program::{Program, READ_ONLY, WRITABLE, constants},
    shapes,
};
use crate::{
    field,
    fluid::{
        self, block, cells, collisions, columns, coupling, emitter, forces, kernel, membrane, mirror, pressure,
        sources, tension, viscosity, walls, wetting,
    },
};

/// The most threads that sum up a liquid.
const MAX_SUMMING_THREADS: u32 = 1 << 14;

fn source() -> String {
    let constants = constants!(
        block::{EDGE, FOAM_LIFE, FOAMING_DENSITY, FOAMING_RATE, FOAMING_SPEED, MAX_MOVE, MAX_SHIFT, SPRAY_DENSITY},
        cells::{CELL},
        collisions::{CLEARANCE, MAX_STRIDES},
        columns::{BLOCK},
        coupling::{BODY_DRAG, MAX_MEMBRANE_DRAG},
        emitter::{NOZZLE_LENGTH},
        field::{MODE_COUNT},
        fluid::{GOLDEN_MULTIPLIER, RANGE},
        forces::{DROP_BUOYANCY, FULL_CONTRAST, HAND_PULL, HAND_RATE, REPULSION},
        influences::{FIELD_VECTORS, NOISE, RADIAL, RING, SLIT},
        kernel::{REACH},
        layout::{AGE_BINS, CHUNK, FIXED_SCALE, LINK_COLUMNS, MAX_LIQUIDS, REMOVED, SPEED_SCALE, STATE_COLUMNS},
        layout::{HAS_DYE, HAS_MOVABLE_BODIES, HAS_TENSION, IS_FIRST_PART, IS_VISCOSITY_IMPLICIT},
        layout::{DRIVEN, FREE, MEMBRANE, BODY_SUMS, BODY_TOTALS, BODY_WORDS, SAMPLE_WORDS, VERTEX_WORDS},
        layout::{COMPRESSION, DROPPED_LINKS, MAX_PRESSURE, MAX_SPEED, MOST_SWEEPS, MOST_VISCOUS_ITERATIONS},
        layout::{ROWS, SAMPLE_COUNT, SUMMARIES, SUMMARY_WORDS, SWEEPS},
        layout::{BOUNDS, CHECKSUM, COUNT, DRAINED, FASTEST, LOST, OLDEST, OVER_BUDGET, POSITIONS, TURNOVER, VELOCITIES},
        membrane::{CONTACT_RANGE},
        mirror::{COVERED, FADE_HEIGHT, FILM_HEIGHT, MAX_MIRRORS},
        pressure::{DENSITY_SLACK, FLOW_TOLERANCE, MAX_CORRECTION, MAX_FLOW_PRESSURE, MAX_SHIFT_PRESSURE, MIN_DIAGONAL},
        pressure::{MIN_ITERATIONS, MOMENTUM_LAG, MOMENTUM_LEAD, RELAXATION, SHIFT_TOLERANCE, THIN_DENSITY},
        pressure::{TOLERANCE_BY_SPEED},
        shapes::{BOX, CAPSULE, CYLINDER, HALF_SPACE, LEAF_TRIANGLES, OPEN_MESH, SOLID_MESH},
        sources::{CRUSHED_DENSITY},
        tension::{FORCE_PER_TENSION, NEUTRAL_DISTANCE},
        viscosity::{EMITTER_DRAG, LAPLACIAN_FACTOR, VISCOUS_TOLERANCE},
        walls::{EDGE_FACTOR, MIRROR_RANGE, PROBE_OFFSET},
        wetting::{FILM_DRAG, PULL_PER_ADHESION, SKIN_FRICTION},
    );
    let coefficients = kernel::VALUE.iter().zip(kernel::WEIGHT).enumerate();
    let polynomial: String = coefficients
        .map(|(power, (value, weight))| format!("const KERNEL_{power} = vec2({value:?}f, {weight:?}f);\n"))
        .collect();
    [
        &constants,
        &polynomial,
        include_str!("shaders/particles.wgsl"),
        include_str!("shaders/memory.wgsl"),
        include_str!("shaders/sort.wgsl"),
        include_str!("shaders/shapes.wgsl"),
        include_str!("shaders/bodies.wgsl"),
        include_str!("shaders/walls.wgsl"),
        include_str!("shaders/forces.wgsl"),
        include_str!("shaders/prepare.wgsl"),
        include_str!("shaders/pressure.wgsl"),
        include_str!("shaders/viscosity.wgsl"),
        include_str!("shaders/finish.wgsl"),
        include_str!("shaders/census.wgsl"),
    ]
    .concat()
}

pub fn program(gpu: &Gpu) -> &Program {
    let mut bindings = [WRITABLE; 9];
    bindings[0] = BufferBindingType::Uniform;
    bindings[5] = READ_ONLY;
    gpu.solver.get_or_init(|| Program::new(gpu, source(), &bindings))
}

/// How many iterations of each solve are encoded for a substep.
#[derive(Clone, Copy)]
pub struct Iterations {
    pub pressure: u32,
    pub viscosity: u32,
}

impl Iterations {
    pub const MOST: Self = Self {
        pressure: pressure::MAX_ITERATIONS,
        viscosity: viscosity::MAX_ITERATIONS,
    };

    /// For the tick after one whose worst substeps took these.
    pub fn after(taken: Self) -> Self {
        let spared = |taken: u32| taken + taken / 4 + 2;
        Self {
            pressure: spared(taken.pressure).min(Self::MOST.pressure),
            viscosity: spared(taken.viscosity).min(Self::MOST.viscosity),
        }
    }
}

/// `rows` is the most that any substep may have.
pub fn encode_tick(commands: &mut Commands, tick: &Tick, rows: u32, iterations: Iterations) -> Result<(), Error> {
    if tick.nudges[1] > 0 {
        commands.run("nudge", tick.nudges[1])?;
    }
    commands.run("begin_tick", tick.rows)?;
    for _ in 0..tick.substeps {
        encode_substep(commands, tick, rows, iterations)?;
    }
    commands.run("push_bodies", tick.bodies)?;
    commands.run("drain", rows)?;
    for _ in 0..tick.age_bits / 8 {
        commands.run("count_ages", rows)?;
        commands.run("choose_digit", 1)?;
    }
    if tick.age_bits > 0 {
        commands.run("cull", rows)?;
    }
    commands.run_layers("summarise", (rows / 16).min(MAX_SUMMING_THREADS), tick.liquids)?;
    commands.run("take_samples", rows)
}

fn encode_substep(commands: &mut Commands, tick: &Tick, rows: u32, iterations: Iterations) -> Result<(), Error> {
    commands.run("begin_substep", tick.bodies)?;
    commands.run("count_cells", rows)?;
    commands.run("sum_chunks", tick.cell_count / CHUNK)?;
    commands.run("scan_chunks", 1)?;
    commands.run("scan_cells", tick.cell_count / CHUNK)?;
    commands.run("scatter", rows)?;
    commands.run("reorder", rows)?;
    commands.run("prepare", rows)?;
    if tick.has(HAS_MOVABLE_BODIES) {
        commands.run("drag_bodies", rows)?;
    }
    if tick.has(IS_VISCOSITY_IMPLICIT) {
        encode_viscosity(commands, rows, iterations.viscosity)?;
    }
    for remaining in (0..iterations.pressure).rev() {
        commands.run("push", rows)?;
        commands.run("relax", rows)?;
        commands.run(if remaining == 0 { "judge_last" } else { "judge" }, 1)?;
    }
    if !tick.has(HAS_MOVABLE_BODIES) {
        return commands.run("finish", rows);
    }
    commands.run("push_bodies", tick.bodies)?;
    commands.run("finish", rows)?;
    commands.run("share_impacts", rows)
}

fn encode_viscosity(commands: &mut Commands, rows: u32, iterations: u32) -> Result<(), Error> {
    commands.run("predict", rows)?;
    commands.run("begin_viscosity", rows)?;
    commands.run("choose_tolerance", 1)?;
    for _ in 0..iterations {
        commands.run("update_direction", rows)?;
        commands.run("multiply", rows)?;
        commands.run("choose_alpha", 1)?;
        commands.run("descend", rows)?;
        commands.run("choose_beta", 1)?;
    }
    commands.run("end_viscosity", rows)
}
