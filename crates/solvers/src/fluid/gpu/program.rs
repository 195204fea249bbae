//! Compute shaders that share their bindings, and the Rust constants that they are given.

use std::{collections::HashMap, sync::Mutex};

use wgpu::{BindGroup, Buffer, BufferBindingType, ComputePipeline};

use super::device::{Gpu, lock};

/// A Rust value that WGSL can spell.
pub trait Literal {
    fn literal(&self) -> String;
}

impl Literal for f32 {
    fn literal(&self) -> String {
        format!("{self:?}f")
    }
}

impl Literal for u32 {
    fn literal(&self) -> String {
        format!("{self}u")
    }
}

impl Literal for usize {
    fn literal(&self) -> String {
        format!("{self}u")
    }
}

/// WGSL that declares these constants of these modules, by the same names.
macro_rules! constants {
    ($($module:ident::{$($name:ident),+ $(,)?}),+ $(,)?) => {
        [$($(format!(
            "const {} = {};\n",
            stringify!($name),
            $crate::fluid::gpu::program::Literal::literal(&$module::$name),
        )),+),+].concat()
    };
}
pub(super) use constants;

pub const WRITABLE: BufferBindingType = BufferBindingType::Storage { read_only: false };
pub const READ_ONLY: BufferBindingType = BufferBindingType::Storage { read_only: true };

pub struct Program {
    module: wgpu::ShaderModule,
    bindings: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    /// Each is compiled when it is first used.
    pipelines: Mutex<HashMap<&'static str, ComputePipeline>>,
}

impl Program {
    pub fn new(gpu: &Gpu, source: String, bindings: &[BufferBindingType]) -> Self {
        let entry = |(&ty, binding): (&BufferBindingType, u32)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: false,
                min_binding_size: None,
            },
            count: None,
        };
        let entries: Vec<_> = bindings.iter().zip(0..).map(entry).collect();
        let bindings = gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        });
        Self {
            module: gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: Some("liquid"),
                source: wgpu::ShaderSource::Wgsl(source.into()),
            }),
            layout: gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&bindings)],
                ..Default::default()
            }),
            bindings,
            pipelines: Mutex::default(),
        }
    }

    /// Binds whole buffers, in the order of their bindings.
    pub fn bind(&self, gpu: &Gpu, buffers: &[&Buffer]) -> BindGroup {
        let entries = buffers.iter().zip(0..).map(|(buffer, binding)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.bindings,
            entries: &entries.collect::<Vec<_>>(),
        })
    }

    pub fn pipeline(&self, gpu: &Gpu, kernel: &'static str) -> ComputePipeline {
        let compile = || {
            gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(kernel),
                layout: Some(&self.layout),
                module: &self.module,
                entry_point: Some(kernel),
                compilation_options: wgpu::PipelineCompilationOptions {
                    // Each kernel writes its shared memory before it reads it.
                    zero_initialize_workgroup_memory: false,
                    ..Default::default()
                },
                cache: None,
            })
        };
        lock(&self.pipelines).entry(kernel).or_insert_with(compile).clone()
    }
}
