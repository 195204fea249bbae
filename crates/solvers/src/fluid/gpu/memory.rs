//! The buffers that a tick works in. They are kept from tick to tick, and no result depends on what they held.

use std::{collections::VecDeque, sync::Arc};

use wgpu::{Buffer, BufferUsages};

use super::{
    Error, Frame, Gpu,
    layout::{AGE_BINS, CHUNK, CONTROL_BYTES, LINK_COLUMNS, MAX_LIQUIDS, STATE_COLUMNS, Tick, WORK_COLUMNS},
    scene::Scene,
    shapes::ShapeCache,
};
use crate::fluid::columns::BLOCK;

/// How many of the latest frames are watched, to use their buffers again when nothing else holds them.
const RECENT_FRAMES: usize = 4;

/// A buffer that is replaced when it is too small.
#[derive(Default)]
pub struct Growing(Option<Buffer>);

impl Growing {
    /// Returns the buffer, and whether it is a new one. It leaves room to grow, so that it seldom is.
    pub fn reserve(&mut self, gpu: &Gpu, what: &'static str, bytes: u64) -> Result<(Buffer, bool), Error> {
        if let Some(buffer) = self.0.as_ref().filter(|buffer| buffer.size() >= bytes) {
            return Ok((buffer.clone(), false));
        }
        let spare = if self.0.take().is_some() { bytes / 4 } else { 0 };
        let buffer = gpu.storage(what, (bytes + spare).min(gpu.max_binding() / 16 * 16).max(bytes))?;
        Ok((self.0.insert(buffer).clone(), true))
    }
}

/// The buffers that have a row for each particle.
pub struct Columns {
    pub capacity: u32,
    pub work: Buffer,
    pub links: Buffer,
    pub control: Buffer,
    pub tick: Buffer,
}

impl Columns {
    fn new(gpu: &Gpu, capacity: u32) -> Result<Self, Error> {
        let bytes = |columns: u32| 16 * u64::from(columns) * u64::from(capacity);
        Ok(Self {
            capacity,
            work: gpu.storage("bytes of working memory", bytes(WORK_COLUMNS))?,
            links: gpu.storage("bytes of neighbours", bytes(LINK_COLUMNS))?,
            control: gpu.storage("bytes of sums", CONTROL_BYTES + bytes(1) / BLOCK as u64)?,
            tick: gpu.buffer("tick", size_of::<Tick>() as u64, BufferUsages::UNIFORM),
        })
    }
}

#[derive(Default)]
pub struct Memory {
    gpu: Option<Arc<Gpu>>,
    columns: Option<Arc<Columns>>,
    pub(super) cells: Growing,
    pub(super) bodies: Growing,
    pub(super) sums: Growing,
    pub(super) scene: Scene,
    pub(super) shapes: ShapeCache,
    recent: VecDeque<Arc<Frame>>,
}

impl Memory {
    /// Itself if it is on this GPU, and else an empty one that is.
    pub(super) fn on(self, gpu: &Arc<Gpu>) -> Self {
        if self.gpu.as_ref().is_some_and(|own| Arc::ptr_eq(own, gpu)) {
            return self;
        }
        Self {
            gpu: Some(gpu.clone()),
            ..Self::default()
        }
    }

    /// Makes room for this many rows, and returns the columns and the buffer for the next frame.
    pub(super) fn reserve(&mut self, gpu: &Gpu, rows: u32) -> Result<(Arc<Columns>, Buffer), Error> {
        let columns = match self.columns.take() {
            Some(columns) if columns.capacity >= rows => columns,
            outgrown => {
                let spare = outgrown.map_or(0, |_| rows / 4);
                self.recent.clear();
                let capacity = (rows + spare).max(1).next_multiple_of(BLOCK as u32);
                Arc::new(Columns::new(gpu, capacity.min(gpu.max_particles() as u32))?)
            }
        };
        self.columns = Some(columns.clone());
        let unused = self.recent.iter().position(|frame| Arc::strong_count(frame) == 1);
        let state = match unused.and_then(|index| self.recent.remove(index)) {
            Some(frame) => frame.state.clone(),
            None => gpu.storage("bytes of particles", 16 * u64::from(STATE_COLUMNS * columns.capacity))?,
        };
        Ok((columns, state))
    }

    pub(super) fn remember(&mut self, frame: Arc<Frame>) {
        self.recent.truncate(RECENT_FRAMES - 1);
        self.recent.push_front(frame);
    }
}

/// The bytes of `cells` that must be zero when a tick begins, and all of its bytes. `sort.wgsl` has the layout.
pub fn cell_bytes(tick: &Tick) -> (u64, u64) {
    let counted = MAX_LIQUIDS as u32 * AGE_BINS + tick.cell_count;
    let all = counted + tick.cell_count + tick.cell_count / CHUNK + tick.capacity;
    (4 * u64::from(counted), 4 * u64::from(all))
}
