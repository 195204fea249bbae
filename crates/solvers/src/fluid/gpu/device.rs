//! The GPU that the process computes on.

use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc},
    time::Duration,
};

use futures_lite::future::block_on;
use wgpu::{Buffer, BufferUsages};

use super::{
    layout::{LINK_COLUMNS, MAX_LIQUIDS, MAX_ROWS},
    program::Program,
};

/// No other thread can submit work while one waits for the GPU, so a wait is taken in slices of this length.
const WAIT_SLICE: Duration = Duration::from_millis(1);

/// Why a liquid cannot run on the GPU.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    NoAdapter,
    /// What there is too much of, how much, and the limit.
    TooMany(&'static str, usize, usize),
    OutOfMemory,
    /// The driver's words.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoAdapter => write!(out, "there is no GPU with a Vulkan, Metal or DirectX 12 driver"),
            Self::TooMany(what, count, limit) => write!(out, "it has {count} {what}, and this GPU takes {limit}"),
            Self::OutOfMemory => write!(out, "the GPU has too little free memory"),
            Self::Failed(cause) => write!(out, "the GPU has failed ({cause})"),
        }
    }
}

impl std::error::Error for Error {}

fn failed(cause: impl fmt::Display) -> Error {
    Error::Failed(cause.to_string())
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) solver: OnceLock<Program>,
    pub(super) mesher: OnceLock<Program>,
}

static CURRENT: Mutex<Option<Result<Arc<Gpu>, Error>>> = Mutex::new(None);

impl Gpu {
    fn new(device: wgpu::Device, queue: wgpu::Queue) -> Arc<Self> {
        Arc::new(Self {
            device,
            queue,
            solver: OnceLock::new(),
            mesher: OnceLock::new(),
        })
    }

    /// Opens a device of its own, on the fastest adapter. wgpu's environment variables can choose another.
    pub fn open() -> Result<Arc<Self>, Error> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        let adapter = block_on(instance.request_adapter(&options)).map_err(|_| Error::NoAdapter)?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).map_err(failed)?;
        Ok(Self::new(device, queue))
    }

    /// The renderer's device, or until there is one, a device that the first call opens.
    pub fn current() -> Result<Arc<Self>, Error> {
        lock(&CURRENT).get_or_insert_with(Self::open).clone()
    }

    /// Makes a renderer's device the current one, so that it can draw from the solver's buffers.
    pub fn share(device: wgpu::Device, queue: wgpu::Queue) -> Arc<Self> {
        let gpu = Self::new(device, queue);
        *lock(&CURRENT) = Some(Ok(gpu.clone()));
        gpu
    }

    pub fn name(&self) -> String {
        self.device.adapter_info().name
    }

    /// Whether it is no driver that runs on the CPU.
    pub fn is_hardware(&self) -> bool {
        self.device.adapter_info().device_type != wgpu::DeviceType::Cpu
    }

    /// The most bytes in one buffer that a shader can use.
    pub(super) fn max_binding(&self) -> u64 {
        let limits = self.device.limits();
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
    }

    /// The most particles in liquids that meet. The list of neighbours is the largest buffer.
    pub fn max_particles(&self) -> usize {
        let rows = (self.max_binding() / (16 * u64::from(LINK_COLUMNS))).min(MAX_ROWS.into());
        rows as usize / 1024 * 1024
    }

    /// Whether it can take this many liquids that meet, with this many particles in all.
    pub fn check_room(&self, liquids: usize, particles: usize) -> Result<(), Error> {
        if liquids > MAX_LIQUIDS {
            return Err(Error::TooMany("liquids that meet", liquids, MAX_LIQUIDS));
        }
        if particles > self.max_particles() {
            return Err(Error::TooMany("particles", particles, self.max_particles()));
        }
        Ok(())
    }

    /// Gives the device up, as a driver does that resets. All later work fails.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub(super) fn submit(&self, encoder: wgpu::CommandEncoder) -> wgpu::SubmissionIndex {
        self.queue.submit([encoder.finish()])
    }

    /// Runs `work`, and turns what wgpu reports meanwhile on this thread into its error.
    pub(super) fn guarded<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let reports: Vec<wgpu::Error> = scopes
            .into_iter()
            .rev()
            .filter_map(|scope| block_on(scope.pop()))
            .collect();
        match reports.first() {
            None => result,
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory),
            Some(report) => Err(failed(report)),
        }
    }

    /// A buffer of zeros, which can be copied to and from.
    pub(super) fn buffer(&self, label: &str, bytes: u64, usage: BufferUsages) -> Buffer {
        let copies = if usage == BufferUsages::MAP_READ {
            BufferUsages::COPY_DST
        } else {
            BufferUsages::COPY_DST | BufferUsages::COPY_SRC
        };
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes.max(16).next_multiple_of(16),
            usage: usage | copies,
            mapped_at_creation: false,
        })
    }

    /// A buffer for shaders. `what` names its contents, for the error if it is past the adapter's limit.
    pub(super) fn storage(&self, what: &'static str, bytes: u64) -> Result<Buffer, Error> {
        if bytes > self.max_binding() {
            return Err(Error::TooMany(what, bytes as usize, self.max_binding() as usize));
        }
        Ok(self.buffer(what, bytes, BufferUsages::STORAGE))
    }

    /// Submits `encoder`, waits for it, and returns the first words of a buffer.
    pub(super) fn read(
        &self,
        mut encoder: wgpu::CommandEncoder,
        source: &Buffer,
        words: usize,
    ) -> Result<Vec<u32>, Error> {
        let bytes = 4 * words as u64;
        let staging = self.buffer("read-back", bytes, BufferUsages::MAP_READ);
        encoder.copy_buffer_to_buffer(source, 0, &staging, 0, bytes);
        let submission = self.submit(encoder);
        let (sender, receiver) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        let wait = || {
            let slice = wgpu::PollType::Wait {
                submission_index: Some(submission),
                timeout: Some(WAIT_SLICE),
            };
            while matches!(self.device.poll(slice.clone()), Err(wgpu::PollError::Timeout)) {
                std::thread::yield_now();
            }
            receiver.recv().map_err(failed)?.map_err(failed)?;
            let mapped = staging.get_mapped_range(..);
            Ok(bytemuck::pod_collect_to_vec(&mapped[..bytes as usize]))
        };
        // wgpu panics if the device is lost meanwhile.
        catch_unwind(AssertUnwindSafe(wait)).unwrap_or_else(|_| Err(failed("the device was lost")))
    }

    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }
}
