//! Particles that live on the GPU, and their way there and back. `particles.wgsl` has the layout.

use std::sync::Arc;

use glam::{BVec3, Vec3, Vec3A, Vec4};
use wgpu::Buffer;

use super::{
    Error, Gpu, Memory,
    kernels::Iterations,
    layout::{STATE_COLUMNS, Words, floats, vector, words},
};
use crate::fluid::{Dye, Fluid, Particle, Summary};

const FOAM_SCALE: f32 = ((1 << 24) - 1) as f32;

/// The particles of liquids that meet, at the end of a tick. It never changes, so snapshots and drawing share it.
#[derive(Clone)]
pub struct Frame {
    pub(super) gpu: Arc<Gpu>,
    pub(super) state: Buffer,
    /// The length of a column.
    pub(super) capacity: u32,
    /// Those that are in use. Some may hold no particle.
    pub(super) rows: u32,
    pub(super) liquids: usize,
    pub(super) has_dye: bool,
    /// The time that has passed since the particles were at their `PAST`, in seconds.
    pub(super) span: f32,
    /// For the next tick.
    pub(super) iterations: Iterations,
}

impl Frame {
    fn read(&self) -> Result<Vec<u32>, Error> {
        let words = 4 * (STATE_COLUMNS * self.capacity) as usize;
        self.gpu
            .guarded(|| self.gpu.read(self.gpu.encoder(), &self.state, words))
    }

    /// The same frame on this GPU. A liquid may have run before the renderer shared its device.
    pub(super) fn on(self: &Arc<Self>, gpu: &Arc<Gpu>) -> Result<Arc<Self>, Error> {
        if Arc::ptr_eq(&self.gpu, gpu) {
            return Ok(self.clone());
        }
        let state = gpu.storage("bytes of particles", self.state.size())?;
        gpu.queue.write_buffer(&state, 0, bytemuck::cast_slice(&self.read()?));
        Ok(Arc::new(Self {
            gpu: gpu.clone(),
            state,
            ..Self::clone(self)
        }))
    }

    /// Copies liquids that are on the CPU.
    pub(super) fn upload(gpu: &Arc<Gpu>, fluids: &[Fluid]) -> Result<Arc<Self>, Error> {
        let rows: usize = fluids.iter().map(Fluid::count).sum();
        let mut columns = vec![Words::default(); STATE_COLUMNS as usize * rows];
        let all = (fluids.iter().zip(0..)).flat_map(|(fluid, liquid)| {
            (fluid.particles.iter()).map(move |particle| pack(&Particle { liquid, ..*particle }, fluid))
        });
        for (row, vectors) in all.enumerate() {
            for (column, vector) in vectors.into_iter().enumerate() {
                columns[column * rows + row] = vector;
            }
        }
        let state = gpu.storage("bytes of particles", size_of_val(columns.as_slice()) as u64)?;
        gpu.queue.write_buffer(&state, 0, bytemuck::cast_slice(&columns));
        Ok(Arc::new(Self {
            gpu: gpu.clone(),
            state,
            capacity: rows as u32,
            rows: rows as u32,
            liquids: fluids.len(),
            has_dye: fluids.iter().any(|fluid| !fluid.dyes.is_empty()),
            span: 0.0,
            iterations: Iterations::MOST,
        }))
    }
}

/// A particle's vector in each column.
pub fn pack(particle: &Particle, fluid: &Fluid) -> [Words; STATE_COLUMNS as usize] {
    let rank = particle.rank as usize;
    let tag = ((particle.foam * FOAM_SCALE) as u32) << 8 | particle.liquid;
    [
        words(particle.position, tag),
        floats(particle.velocity, particle.pressure),
        floats(particle.roughness, particle.density),
        words(particle.position, fluid.births[rank] as u32),
        bytemuck::cast(fluid.dyes.get(rank).copied().unwrap_or_default()),
    ]
}

/// A particle that has been read back.
pub struct Fetched {
    pub row: u32,
    pub particle: Particle,
    /// The lower half of its serial number.
    pub birth: u32,
    pub dye: Dye,
}

impl Fetched {
    pub fn unpack(row: u32, [place, motion, texture, past, dye]: [Words; STATE_COLUMNS as usize]) -> Self {
        let particle = Particle {
            position: vector(&place).into(),
            velocity: vector(&motion).into(),
            roughness: vector(&texture),
            pressure: f32::from_bits(motion[3]),
            density: f32::from_bits(texture[3]),
            foam: (place[3] >> 8) as f32 / FOAM_SCALE,
            rank: 0,
            liquid: place[3] & 255,
        };
        Self {
            row,
            particle,
            birth: past[3],
            dye: bytemuck::cast::<Words, Vec4>(dye),
        }
    }
}

/// One liquid's part of a frame.
#[derive(Clone)]
pub struct Portion {
    pub(super) frame: Arc<Frame>,
    pub(super) liquid: u32,
    pub summary: Summary,
}

impl Portion {
    pub fn shares_frame_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.frame, &other.frame)
    }

    /// The corners of a box in spacings that held it this share of a tick ago.
    pub fn corners(&self, lag_share: f32) -> impl Iterator<Item = Vec3> + Clone + use<> {
        let travel = self.summary.max_speed * self.frame.span * lag_share;
        let [low, high] = [self.summary.bounds.0 - travel, self.summary.bounds.1 + travel].map(Vec3::from);
        (0..8).map(move |corner| Vec3::select(BVec3::from([1, 2, 4].map(|bit| corner & bit == 0)), low, high))
    }

    /// Its share of the frame's memory.
    pub fn bytes(&self) -> usize {
        self.frame.state.size() as usize / self.frame.liquids
    }
}

/// What the CPU knows of a liquid on the GPU, besides the sample in `Fluid::particles`.
#[derive(Clone)]
pub struct Resident {
    pub portion: Portion,
    pub checksum: u32,
    /// How many have been born since the oldest particle.
    pub oldest: u32,
    /// The row of each sampled particle, and its velocity as it was read.
    pub sample: Vec<(u32, Vec3A)>,
}

impl Fluid {
    /// Its particles, while they are on the GPU.
    pub fn portion(&self) -> Option<&Portion> {
        Some(&self.resident.as_ref()?.portion)
    }

    /// The rows of the sampled particles whose velocities the CPU has changed, with those.
    pub(super) fn nudges(&self) -> impl Iterator<Item = (u32, Vec3A)> {
        let sample = self.resident.iter().flat_map(|resident| &resident.sample);
        let changed = sample.zip(&self.particles).filter(|(read, now)| read.1 != now.velocity);
        changed.map(|(read, now)| (read.0, now.velocity))
    }

    /// Makes these its particles on the CPU, and ranks them by age.
    pub(super) fn take_in(&mut self, fetched: &[Fetched], has_dye: bool) {
        let age = |index: usize| (self.born as u32).wrapping_sub(fetched[index].birth);
        let mut by_age: Vec<usize> = (0..fetched.len()).collect();
        by_age.sort_by_key(|&index| std::cmp::Reverse(age(index)));
        self.births = by_age.iter().map(|&index| self.born - u64::from(age(index))).collect();
        let dyed = by_age.iter().filter(|_| has_dye);
        self.dyes = dyed.map(|&index| fetched[index].dye).collect();
        self.particles = (fetched.iter().map(|own| Particle {
            liquid: 0,
            ..own.particle
        }))
        .collect();
        for (&index, rank) in by_age.iter().zip(0..) {
            self.particles[index].rank = rank;
        }
    }

    pub(in crate::fluid) fn leave_gpu(&mut self) {
        self.resident = None;
        *self.gpu_memory = Memory::default();
    }

    /// Brings all its particles back to the CPU, if they are on the GPU.
    pub fn fetch(&mut self) -> Result<(), Error> {
        let Some(Portion { frame, liquid, .. }) = self.portion().cloned() else {
            return Ok(());
        };
        let words = frame.read()?;
        let columns: &[Words] = words.as_chunks().0;
        let vectors = |row: u32| std::array::from_fn(|column| columns[column * frame.capacity as usize + row as usize]);
        let all = (0..frame.rows).map(|row| Fetched::unpack(row, vectors(row)));
        let mut own: Vec<Fetched> = all.filter(|fetched| fetched.particle.liquid == liquid).collect();
        for (row, velocity) in self.nudges() {
            let index = own.partition_point(|fetched| fetched.row < row);
            own[index].particle.velocity = velocity;
        }
        self.leave_gpu();
        self.take_in(&own, frame.has_dye);
        Ok(())
    }
}
