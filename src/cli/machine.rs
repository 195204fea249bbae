//! The flags that fit a scene to the machine that runs it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kinetarium_core::kinds::fluid::Backend;
use kinetarium_solvers::fluid::gpu::Gpu;

use crate::{failure::Failure, scene::QUALITIES};

#[derive(clap::Args)]
pub struct MachineOptions {
    /// What computes every liquid; `auto` takes a graphics card if there is one
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(["cpu", "gpu", "auto"]).map(backend))]
    pub backend: Option<Backend>,
    /// The detail of liquids and cloth, in place of the scene's; 2 halves a liquid's spacing
    #[arg(long, value_name = "Q", value_parser = quality, allow_negative_numbers = true)]
    pub quality: Option<f64>,
    /// The number of threads that simulate [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

fn backend(name: String) -> Backend {
    match name.to_lowercase().as_str() {
        "cpu" => Backend::Cpu,
        "gpu" => Backend::Gpu,
        _ => Backend::Auto,
    }
}

fn quality(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| QUALITIES.contains(number));
    number.ok_or_else(|| format!("give a number from {} to {}", QUALITIES.start(), QUALITIES.end()))
}

impl MachineOptions {
    pub fn set_thread_count(&self) {
        if let Some(count) = self.threads {
            // This fails only when an earlier scene of the same command has set it.
            let _ = rayon::ThreadPoolBuilder::new().num_threads(count.into()).build_global();
        }
    }

    /// Fails if a GPU is asked for and there is none.
    pub fn check_adapter(&self) -> Result<(), Failure> {
        let adapter = (self.backend == Some(Backend::Gpu)).then(Gpu::current);
        refuse_gpu_error(adapter.and_then(Result::err).map(|error| error.to_string()))
    }
}

pub fn refuse_gpu_error(error: Option<String>) -> Result<(), Failure> {
    let advice = "pass --backend auto or --backend cpu, or a lower --quality if it is too large";
    error.map_or(Ok(()), |error| Err(Failure::System(format!("{error}; {advice}"))))
}
