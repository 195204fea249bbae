//! Times every solver at three sizes, through the `sim` command, so that what is timed is what the app runs.
//!
//! `cargo bench -- cloth` runs only the workloads whose names hold that word.

use std::{error::Error, process::Command};

use serde_json::Value;

/// A scene in `benches/scenes`, the seconds that it runs, and what makes it small, middling and large.
type Workload = (&'static str, f64, [&'static [&'static str]; 3]);

const WORKLOADS: [Workload; 9] = [
    (
        "fluid",
        1.0,
        [&["subject.spacing=0.043"], &[], &["subject.spacing=0.00928"]],
    ),
    (
        "floating",
        1.0,
        [
            &[
                "subject.tank.min.x=-0.08",
                "subject.tank.max.x=0.08",
                "rafts.layout.counts=(1,1,3)",
            ],
            &[],
            &[
                "subject.tank.min.x=-8",
                "subject.tank.max.x=8",
                "rafts.layout.counts=(100,1,3)",
            ],
        ],
    ),
    (
        "cloth",
        2.0,
        [
            &["subject.shape.resolution=(32,32)"],
            &[],
            &["subject.shape.resolution=(316,316)"],
        ],
    ),
    (
        "drape",
        1.0,
        [
            &["subject.shape.resolution=(32,32)"],
            &[],
            &["subject.shape.resolution=(316,316)"],
        ],
    ),
    (
        "soft",
        2.0,
        [&["subject.cell_size=0.1"], &[], &["subject.cell_size=0.01852"]],
    ),
    (
        "chains",
        4.0,
        [&["subject.branches.count=100"], &[], &["subject.branches.count=10000"]],
    ),
    (
        "cubes",
        3.0,
        [
            &["subject.layout.counts=(4,10,3)"],
            &[],
            &["subject.layout.counts=(25,20,20)"],
        ],
    ),
    ("wave", 4.0, [&["subject.count=100"], &[], &["subject.count=10000"]]),
    (
        "sparks",
        3.0,
        [&["subject.source.rate=2000"], &[], &["subject.source.rate=200000"]],
    ),
];

/// The least time of a few runs, or of one if it is long, with that run's report.
fn time(scene: &str, seconds: f64, overrides: &[&str], threads: Option<&str>) -> Result<(f64, Value), Box<dyn Error>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kinetarium"));
    command.args([
        "sim",
        &format!("{}/benches/scenes/{scene}.ron", env!("CARGO_MANIFEST_DIR")),
    ]);
    command
        .args(["--seconds", &seconds.to_string()])
        .args(overrides.iter().flat_map(|change| ["--set", change]));
    command.args(threads.into_iter().flat_map(|count| ["--threads", count]));
    let mut runs: Vec<(f64, Value)> = Vec::new();
    while runs.len() < 5 && runs.iter().map(|run| run.0).sum::<f64>() < 3.0 {
        let output = command.output()?;
        let report: Value =
            serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
        runs.push((report["step_seconds"].as_f64().ok_or("the report has no time")?, report));
    }
    Ok(runs
        .into_iter()
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .ok_or("nothing ran")?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Workload | Points | Substeps a tick | ms a tick | ns a point and substep | Gain over one thread |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (scene, seconds, sizes) in WORKLOADS {
        for (size, overrides) in sizes.into_iter().enumerate() {
            if !words.is_empty() && !words.iter().any(|word| scene.contains(word.as_str())) {
                continue;
            }
            let (spent, report) = time(scene, seconds, overrides, None)?;
            let subject = &report["objects"]["subject"];
            let ticks = report["ticks"].as_f64().unwrap_or(1.0);
            let points = subject["points"].as_f64().unwrap_or(1.0);
            let substeps = subject["mean_substeps"].as_f64();
            let each = substeps.map(|substeps| format!("{:.0}", 1e9 * spent / ticks / points / substeps));
            let gain = if size == 1 {
                format!("{:.2}", time(scene, seconds, overrides, Some("1"))?.0 / spent)
            } else {
                String::new()
            };
            let substeps = substeps.map(|substeps| format!("{substeps:.1}")).unwrap_or_default();
            println!(
                "| {scene} | {points} | {substeps} | {:.2} | {} | {gain} |",
                1e3 * spent / ticks,
                each.unwrap_or_default()
            );
        }
    }
    Ok(())
}
