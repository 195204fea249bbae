//! Encodes kernels, submits them in short runs, and times them for the benchmark.

use std::collections::BTreeMap;

use wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder, ComputePass};

use super::{Error, Gpu, program::Program};
use crate::fluid::columns::BLOCK;

/// The most threads in one submission, on hardware. A slow GPU runs them in a few tenths of a second, and a desktop's
/// watchdog allows two.
const MAX_THREADS: u64 = 1 << 24;
/// The most dispatches in one submission, so that the GPU starts while the rest is being encoded.
const MAX_DISPATCHES: usize = 128;

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelCost {
    pub dispatches: u64,
    /// Zero on a GPU that has no timestamps.
    pub seconds: f64,
}

/// What ticks have cost. Timing a kernel makes the CPU wait for it, so this slows them down.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub kernels: BTreeMap<&'static str, KernelCost>,
    pub read_backs: u64,
    pub bytes_read_back: u64,
}

pub struct Commands<'a> {
    gpu: &'a Gpu,
    program: &'a Program,
    bindings: BindGroup,
    /// It is declared first, so that it ends before its encoder.
    pass: Option<ComputePass<'static>>,
    encoder: CommandEncoder,
    /// What has not been submitted yet.
    kernels: Vec<&'static str>,
    threads: u64,
    profile: Option<&'a mut Profile>,
    timestamps: Option<wgpu::QuerySet>,
}

impl<'a> Commands<'a> {
    pub fn new(gpu: &'a Gpu, program: &'a Program, buffers: &[&Buffer], profile: Option<&'a mut Profile>) -> Self {
        let is_timed = profile.is_some() && gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let timestamps = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: 2 * MAX_DISPATCHES as u32,
        };
        Self {
            gpu,
            program,
            bindings: program.bind(gpu, buffers),
            pass: None,
            encoder: gpu.encoder(),
            kernels: Vec::new(),
            threads: 0,
            profile,
            timestamps: is_timed.then(|| gpu.device.create_query_set(&timestamps)),
        }
    }

    /// Binds other buffers for the kernels that follow.
    pub fn bind(&mut self, buffers: &[&Buffer]) {
        self.pass = None;
        self.bindings = self.program.bind(self.gpu, buffers);
    }

    /// For copies between kernels.
    pub fn encoder(&mut self) -> &mut CommandEncoder {
        self.pass = None;
        &mut self.encoder
    }

    /// Runs a kernel on at least this many threads.
    pub fn run(&mut self, kernel: &'static str, threads: u32) -> Result<(), Error> {
        self.run_layers(kernel, threads, 1)
    }

    /// The same, once for each y up to `layers`.
    pub fn run_layers(&mut self, kernel: &'static str, threads: u32, layers: u32) -> Result<(), Error> {
        if self.threads > MAX_THREADS || self.kernels.len() == MAX_DISPATCHES {
            self.flush()?;
        }
        if self.timestamps.is_some() {
            self.pass = None;
        }
        let pass = self.pass.get_or_insert_with(|| {
            let first = 2 * self.kernels.len() as u32;
            let timestamp_writes = (self.timestamps.as_ref()).map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(first),
                end_of_pass_write_index: Some(first + 1),
            });
            let descriptor = wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes,
            };
            let mut pass = self.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            pass.set_bind_group(0, &self.bindings, &[]);
            pass
        });
        pass.set_pipeline(&self.program.pipeline(self.gpu, kernel));
        pass.dispatch_workgroups(threads.div_ceil(BLOCK as u32).max(1), layers, 1);
        self.kernels.push(kernel);
        self.threads += u64::from(threads) * u64::from(layers);
        Ok(())
    }

    fn take_encoder(&mut self) -> CommandEncoder {
        self.pass = None;
        self.threads = 0;
        std::mem::replace(&mut self.encoder, self.gpu.encoder())
    }

    /// Submits what has been encoded.
    pub fn flush(&mut self) -> Result<(), Error> {
        let mut encoder = self.take_encoder();
        let mut times = vec![0u64; 2 * self.kernels.len()];
        if let Some(timestamps) = self.timestamps.as_ref().filter(|_| !times.is_empty()) {
            let resolved = (self.gpu).buffer("timestamps", 8 * times.len() as u64, BufferUsages::QUERY_RESOLVE);
            encoder.resolve_query_set(timestamps, 0..times.len() as u32, &resolved, 0);
            times = bytemuck::pod_collect_to_vec(&self.gpu.read(encoder, &resolved, 2 * times.len())?);
        } else {
            self.gpu.submit(encoder);
        }
        let period = f64::from(self.gpu.queue.get_timestamp_period()) * 1e-9;
        for (kernel, &[start, end]) in self.kernels.drain(..).zip(times.as_chunks().0) {
            if let Some(profile) = &mut self.profile {
                let cost = profile.kernels.entry(kernel).or_default();
                cost.dispatches += 1;
                cost.seconds += end.saturating_sub(start) as f64 * period;
            }
        }
        Ok(())
    }

    /// Waits for all that has been encoded, and returns the first words of a buffer.
    pub fn read(&mut self, source: &Buffer, words: usize) -> Result<Vec<u32>, Error> {
        self.flush()?;
        if let Some(profile) = &mut self.profile {
            profile.read_backs += 1;
            profile.bytes_read_back += 4 * words as u64;
        }
        self.gpu.read(self.take_encoder(), source, words)
    }
}
