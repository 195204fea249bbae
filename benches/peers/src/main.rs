//! Runs one workload in Rapier, and prints its seconds and the quality that it reached.

mod cubes;
mod soft;

use std::{process::ExitCode, time::Instant};

fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (seconds, quality) = match arguments.iter().map(String::as_str).collect::<Vec<&str>>()[..] {
        ["cloth"] => soft::cloth(),
        ["cubes"] => cubes::collapse(),
        ["soft", iterations] if let Ok(iterations) = iterations.parse() => soft::cube(iterations),
        _ => {
            eprintln!("expected `cloth`, `cubes`, or `soft` and a number of iterations");
            return ExitCode::from(2);
        }
    };
    println!("{seconds} {quality}");
    ExitCode::SUCCESS
}
