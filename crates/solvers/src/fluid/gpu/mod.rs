//! The liquid on a GPU, by compute shaders. The method and its constants are those of the CPU.
//!
//! A tick is encoded whole. Its substeps are counted beforehand, from the tick before. Its loops are encoded a little
//! longer than they were then, and do nothing once a kernel has found them converged. One read-back ends it, with the
//! impulses on bodies, a summary of each liquid and a sample of the particles.
//!
//! The shaders are baseline WGSL. Sums are taken in fixed trees or as integers, so one GPU and driver repeat a run
//! bit for bit.

mod bodies;
mod commands;
mod device;
mod frame;
mod influences;
mod kernels;
mod layout;
mod memory;
mod program;
mod read_back;
mod scene;
mod shapes;
mod surface;
#[cfg(test)]
mod tests;
mod tick;

pub use commands::{KernelCost, Profile};
pub use device::{Error, Gpu};
use frame::Frame;
pub use frame::Portion;
pub(super) use frame::Resident;
pub use layout::{BYTES_PER_PARTICLE, MAX_LIQUIDS};
pub(super) use memory::Memory;
pub use surface::{DotStyle, Grid, Layer, Mesh, Mesher, PALETTE_STEPS, Surface, SurfaceStyle, Texels, View, dots};
pub use tick::{Request, step};
