use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::{Map, Value, json};

use super::{SceneOptions, machine::refuse_gpu_error, tell};
use crate::{failure::Failure, files, record::options::seconds, signals, sim::Simulation};

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene file or a preset
    scene: PathBuf,
    /// How long to simulate
    #[arg(long, value_name = "S", value_parser = seconds, allow_negative_numbers = true)]
    seconds: f64,
    /// The time to start from
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_negative_numbers = true)]
    start: f64,
    /// Write every point's path to this CSV file
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<PathBuf>,
    /// Trace every Nth tick
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    every: u32,
    /// Replace the trace if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let source = arguments.options.open(&arguments.scene)?;
    signals::catch();
    let open = |path: &Path| files::check_overwrite(path, arguments.force).and_then(|()| files::AtomicFile::new(path));
    let file = arguments.trace.as_deref().map(open).transpose()?;
    let write_failure =
        |error: csv::Error| Failure::writing(arguments.trace.as_deref().unwrap_or(Path::new("")), error.into());
    let mut trace = file
        .as_ref()
        .map(|file| Trace::new(file.as_file()))
        .transpose()
        .map_err(write_failure)?;

    let mut simulation = Simulation::new(source.scene);
    refuse_gpu_error(simulation.gpu_error())?;
    let first = simulation.clock().nearest_tick(arguments.start);
    let last = first + simulation.clock().nearest_tick(arguments.seconds);
    while simulation.clock().tick < first {
        if signals::is_stop_requested() {
            return Err(Failure::System("stopped before --start".into()));
        }
        simulation.run_to(simulation.farthest_leap().min(first));
    }
    let mut stepping = Duration::ZERO;
    loop {
        refuse_gpu_error(simulation.gpu_error())?;
        let tick = simulation.clock().tick;
        if let Some(trace) = trace
            .as_mut()
            .filter(|_| tick == last || (tick - first).is_multiple_of(arguments.every.into()))
        {
            simulation.read_back();
            trace.add(&simulation).map_err(write_failure)?;
        }
        for notice in simulation.take_notices() {
            tell(format_args!("warning: {notice}"));
        }
        if tick == last || signals::is_stop_requested() {
            break;
        }
        let began = Instant::now();
        simulation.tick();
        stepping += began.elapsed();
    }
    if let Some(trace) = &mut trace {
        trace.0.flush().map_err(|error| write_failure(error.into()))?;
    }
    drop(trace);
    let is_whole = simulation.clock().tick == last;
    let kept = file
        .zip(arguments.trace.as_deref())
        .map(|(file, path)| files::keep(file, path, is_whole))
        .transpose()?;
    if !is_whole {
        let kept = kept.map(|name| format!("; {} has the trace so far", name.display()));
        let time = simulation.clock().time();
        return Err(Failure::System(format!(
            "stopped at {time:.2} s{}",
            kept.unwrap_or_default()
        )));
    }
    super::print(&format!("{:#}", report(&mut simulation, last - first, stepping)))
}

fn report(simulation: &mut Simulation, ticks: u64, stepping: Duration) -> Value {
    simulation.read_back();
    let readings = simulation.measure();
    let objects: Map<String, Value> = (readings.objects.iter().zip(simulation.points()))
        .map(|((name, metrics), (_, points))| {
            let metrics = metrics.iter().map(|&(name, figure)| (name, json!(figure)));
            let points = ("points", json!(points.len()));
            (name.clone(), [points].into_iter().chain(metrics).collect())
        })
        .collect();
    let figures = |metrics: &[(&str, f64)]| {
        metrics
            .iter()
            .map(|&(name, figure)| (name, json!(figure)))
            .collect::<Value>()
    };
    let solver_seconds: Vec<(&str, f64)> = simulation
        .time_spent()
        .iter()
        .map(|(name, spent)| (*name, spent.as_secs_f64()))
        .collect();
    json!({
        "ticks": ticks,
        "time": simulation.clock().time(),
        "state_hash": simulation.state_hash(),
        "gpu": simulation.adapter(),
        "step_seconds": stepping.as_secs_f64(),
        "solver_seconds": figures(&solver_seconds),
        "scene": figures(&readings.scene),
        "objects": objects,
    })
}

struct Trace<'a>(csv::Writer<&'a File>);

impl<'a> Trace<'a> {
    fn new(file: &'a File) -> csv::Result<Self> {
        let mut writer = csv::Writer::from_writer(file);
        writer.write_record(["t", "object", "index", "x", "y", "z"])?;
        Ok(Self(writer))
    }

    fn add(&mut self, simulation: &Simulation) -> csv::Result<()> {
        let time = simulation.clock().time();
        for (name, points) in simulation.points() {
            let name = files::inert_cell(name);
            for point in points {
                self.0.serialize((
                    time,
                    &name,
                    point.index,
                    point.position.x,
                    point.position.y,
                    point.position.z,
                ))?;
            }
        }
        Ok(())
    }
}
