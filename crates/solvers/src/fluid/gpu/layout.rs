//! What Rust and the shaders agree on. `memory.wgsl` explains the structures' fields.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, UVec3, Vec3, Vec4};

/// The most liquids that meet.
pub const MAX_LIQUIDS: usize = 16;
/// A link has 22 bits for a row.
pub const MAX_ROWS: u32 = 1 << 22;

pub const STATE_COLUMNS: u32 = 5;
pub const WORK_COLUMNS: u32 = 12;
/// Each holds three links. A particle at rest has 26, and one that is hard pressed about 36.
pub const LINK_COLUMNS: u32 = 14;
/// The cells that one thread adds up.
pub const CHUNK: u32 = 32;
pub const AGE_BINS: u32 = 256;
/// The state, the working columns, the links, and three words for the sort.
pub const BYTES_PER_PARTICLE: usize = 16 * (STATE_COLUMNS + WORK_COLUMNS + LINK_COLUMNS) as usize + 12;

/// The tag of a row that holds no particle.
pub const REMOVED: u32 = u32::MAX;
/// What stands for 1 in a fixed-point sum.
pub const FIXED_SCALE: f32 = (1 << 24) as f32;
/// Squared speeds are divided by this, to keep their sum in range.
pub const SPEED_SCALE: f32 = 1024.0;

// `Tick::flags`.
pub const HAS_DYE: u32 = 1;
pub const HAS_TENSION: u32 = 2;
pub const HAS_MOVABLE_BODIES: u32 = 4;
pub const IS_VISCOSITY_IMPLICIT: u32 = 8;
pub const IS_FIRST_PART: u32 = 16;

// `Body::kind`.
pub const PLANE: u32 = 0;
pub const DRIVEN: u32 = 1;
pub const FREE: u32 = 2;
pub const MEMBRANE: u32 = 3;

// The words of `sums`, which is what is read back. The report on the tick comes first.
pub const ROWS: usize = 0;
pub const SWEEPS: usize = 1;
pub const MOST_SWEEPS: usize = 2;
pub const MOST_VISCOUS_ITERATIONS: usize = 3;
pub const COMPRESSION: usize = 4;
pub const MAX_SPEED: usize = 5;
pub const MAX_PRESSURE: usize = 6;
pub const DROPPED_LINKS: usize = 7;
pub const SAMPLE_COUNT: usize = 8;
pub const SUMMARIES: usize = 12;
/// The bodies follow the summaries. Then come the membranes' vertices, and the sample.
pub const BODY_SUMS: usize = SUMMARIES + MAX_LIQUIDS * SUMMARY_WORDS;

// The words of a liquid's summary. A fixed-point number takes two.
pub const COUNT: usize = 0;
pub const CHECKSUM: usize = 1;
pub const OLDEST: usize = 2;
pub const FASTEST: usize = 3;
pub const DRAINED: usize = 4;
pub const LOST: usize = 5;
pub const OVER_BUDGET: usize = 6;
/// How far the lower corner is under `EDGE`, and the upper one over its negative.
pub const BOUNDS: usize = 8;
pub const POSITIONS: usize = 14;
/// With the squared speeds.
pub const VELOCITIES: usize = 20;
/// The positions and squared speeds of the particles that were removed.
pub const TURNOVER: usize = 28;
pub const SUMMARY_WORDS: usize = 36;

/// Where a body's sums end, and its four totals begin.
pub const BODY_TOTALS: usize = 44;
pub const BODY_WORDS: usize = 56;
/// The impulse, the load and the wet area.
pub const VERTEX_WORDS: usize = 10;
/// The first two columns of the state, and then the row, the serial number, a zero and the density.
pub const SAMPLE_WORDS: usize = 12;

/// The start and the length of a list in the scene's buffer, or a tree's start and its first leaf.
pub type Span = [u32; 2];

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Material {
    pub inverse_mass: f32,
    pub density: f32,
    pub viscosity: f32,
    pub tension: f32,
    pub film_tension: f32,
    pub contact_cosine: f32,
    pub diffusion: f32,
    pub max_particles: u32,
    pub born: u32,
    pub sampled_share: u32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Tick {
    pub gravity: Vec3,
    pub gravity_scale: f32,
    pub grid_corner: IVec3,
    pub capacity: u32,
    pub grid_size: UVec3,
    pub cell_count: u32,
    pub seconds: f32,
    pub air_density: f32,
    pub explicit_viscosity: f32,
    pub hyperviscosity: f32,
    pub suction: f32,
    pub substeps: u32,
    pub rows: u32,
    pub age_bits: u32,
    pub liquids: u32,
    pub bodies: u32,
    pub planes: u32,
    pub flags: u32,
    pub winds: Span,
    pub accelerations: Span,
    pub pools: Span,
    pub hands: Span,
    pub nozzles: Span,
    pub drains: Span,
    pub blasts: Span,
    pub nudges: Span,
    pub body_tree: Span,
    pub watched_tree: Span,
    pub emissions: u32,
    pub vertices: u32,
    pub vertex_sums: u32,
    pub samples: u32,
    pub materials: [Material; MAX_LIQUIDS],
}

impl Tick {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Body {
    pub centre: Vec3,
    pub inverse_mass: f32,
    pub rotation: Vec4,
    pub local_centre: Vec3,
    pub kind: u32,
    pub centre_before: Vec3,
    pub radius: f32,
    pub rotation_before: Vec4,
    pub velocity: Vec3,
    pub first_part: u32,
    pub spin: Vec3,
    pub part_count: u32,
    pub acceleration: Vec3,
    pub is_plain: u32,
    pub angular_acceleration: Vec4,
    pub local_velocity: Vec4,
    pub inverse_inertia: [Vec4; 3],
    pub totals: [Vec4; 4],
}

/// The size of `Control` before its partial sums.
pub const CONTROL_BYTES: u64 = 64 + 8 * MAX_LIQUIDS as u64;

/// One vector of a buffer.
pub type Words = [u32; 4];

/// A vector of three floats and a word.
pub fn words(vector: impl Into<Vec3>, word: u32) -> Words {
    let [x, y, z] = vector.into().to_array().map(f32::to_bits);
    [x, y, z, word]
}

/// A vector of four floats.
pub fn floats(vector: impl Into<Vec3>, last: f32) -> Words {
    words(vector, last.to_bits())
}

/// The first three words, as floats.
pub fn vector(words: &[u32]) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| f32::from_bits(words[axis])))
}
