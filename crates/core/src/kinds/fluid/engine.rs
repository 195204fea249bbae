//! What steps a group of liquids: the CPU or the GPU. All that depends on the `gpu` feature to run a liquid is here.

#[cfg(feature = "gpu")]
use kinetarium_solvers::fluid::gpu::{self, Gpu};
use kinetarium_solvers::{
    box_tree::Aabb,
    field::{Blast, Surroundings},
    fluid::{self, Membrane},
    obstacle::Obstacle,
};

use super::Backend;
use crate::prelude::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Engine {
    #[default]
    Cpu,
    /// With the adapter's name.
    Gpu(String),
    /// It must run on the GPU, and for this reason it cannot.
    Halted(String),
}

/// What a tick takes besides the liquids.
pub struct TickInputs<'a> {
    pub obstacles: &'a mut [Obstacle],
    pub membranes: &'a mut [Membrane],
    pub world: &'a Surroundings<'a>,
    pub blasts: &'a [Blast],
    /// The boxes round the chains that are near.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub watched: &'a [Aabb],
    #[cfg_attr(not(feature = "gpu"), expect(dead_code))]
    pub is_first_part: bool,
}

impl Engine {
    /// For this many liquids that meet, with this many particles at most. `failure` is how the GPU has failed them.
    pub fn choose(backend: Backend, liquids: usize, particles: u64, failure: Option<&str>) -> Self {
        if backend == Backend::Cpu {
            return Self::Cpu;
        }
        let adapter = failure.map_or_else(|| adapter_for(liquids, particles), |cause| Err(cause.into()));
        match (adapter, backend) {
            (Ok((name, is_hardware)), _) if is_hardware || backend == Backend::Gpu => Self::Gpu(name),
            (Err(cause), Backend::Gpu) => Self::Halted(cause),
            _ => Self::Cpu,
        }
    }

    pub fn step(&self, fluids: &mut [fluid::Fluid], inputs: TickInputs) -> Result<(), String> {
        match self {
            Self::Cpu => {
                let origin = inputs.world.origin;
                for blast in inputs.blasts {
                    for fluid in fluids.iter_mut() {
                        fluid.kick(|place| blast.kick(origin + Vec3::from(place)).into());
                    }
                }
                fluid::step(fluids, inputs.obstacles, inputs.membranes, inputs.world);
                Ok(())
            }
            #[cfg(feature = "gpu")]
            Self::Gpu(_) => {
                let request = gpu::Request {
                    blasts: inputs.blasts,
                    watched: inputs.watched,
                    is_later_part: !inputs.is_first_part,
                    profile: None,
                };
                let step = |gpu| gpu::step(&gpu, fluids, inputs.obstacles, inputs.membranes, inputs.world, request);
                Gpu::current().and_then(step).map_err(|error| error.to_string())
            }
            _ => Ok(()),
        }
    }
}

/// The name of the adapter that can take these liquids, and whether it is hardware.
#[cfg(feature = "gpu")]
fn adapter_for(liquids: usize, particles: u64) -> Result<(String, bool), String> {
    let describe = |gpu: std::sync::Arc<Gpu>| {
        gpu.check_room(liquids, particles as usize)?;
        Ok((gpu.name(), gpu.is_hardware()))
    };
    Gpu::current().and_then(describe).map_err(|error| error.to_string())
}

#[cfg(not(feature = "gpu"))]
fn adapter_for(_liquids: usize, _particles: u64) -> Result<(String, bool), String> {
    Err("this build lacks the `gpu` feature".into())
}

/// Whether liquids' particles are all on the CPU, or all in one frame on the GPU.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
pub fn are_together<'a>(solvers: impl Iterator<Item = &'a fluid::Fluid> + Clone) -> bool {
    #[cfg(feature = "gpu")]
    if let Some(first) = solvers.clone().find_map(fluid::Fluid::portion) {
        let mut portions = solvers.map(fluid::Fluid::portion);
        return portions.all(|portion| portion.is_some_and(|own| own.shares_frame_with(first)));
    }
    true
}

/// Brings all of a liquid's particles to the CPU. It fails if they went down with their GPU.
#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
pub fn fetch(solver: &mut fluid::Fluid) -> Result<(), String> {
    #[cfg(feature = "gpu")]
    solver.fetch().map_err(|error| error.to_string())?;
    Ok(())
}
