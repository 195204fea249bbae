//! Times the liquid's two back ends with no engine round them, and each kernel of the GPU's.
//!
//! `cargo bench --bench liquid -- dam gpu particles=50000 ticks=20` runs less: it takes the names of workloads and of
//! back ends, and those two numbers.

use std::{error::Error, time::Instant};

use glam::{Mat3, Quat, Vec3, Vec3A};
use kinetarium_solvers::{
    field::{Fields, Surroundings},
    fluid::{
        self, Dye, Fluid, Hand, Liquid, Room,
        gpu::{self, Gpu, Profile, Request},
    },
    obstacle::{FreeBody, Obstacle, ObstacleShape, Pose},
};

const SECONDS: f32 = 1.0 / 60.0;
const GRAVITY: Vec3 = Vec3::new(0.0, -9.81, 0.0);
const WATER: Liquid = Liquid {
    density: 1000.0,
    viscosity: 0.001,
    surface_tension: 0.0,
    contact_angle: 1.0,
};
/// The bytes of a particle's own rows and of its 27 links that a kernel reads and writes. Its neighbours' rows are
/// taken to come from the cache.
const TRAFFIC: [(&str, f64); 7] = [
    ("count_cells", 36.0),
    ("scatter", 20.0),
    ("reorder", 144.0),
    ("prepare", 240.0),
    ("push", 256.0),
    ("relax", 272.0),
    ("finish", 352.0),
];

#[derive(Clone)]
struct Workload {
    fluids: [Fluid; 1],
    obstacles: Vec<Obstacle>,
    is_stirred: bool,
}

fn still(shape: ObstacleShape, position: Vec3, rotation: Quat) -> Obstacle {
    let pose = Pose { position, rotation };
    Obstacle::driven(shape, pose, pose, SECONDS, 0.0)
}

/// A tank about the origin, with a block of water in its lowest corner.
fn tank(size: Vec3, block: Vec3, particles: usize) -> Workload {
    let spacing = (block.element_product() / particles as f32).cbrt();
    let side = |inward: Vec3| {
        let rotation = Quat::from_rotation_arc(Vec3::Y, inward);
        still(ObstacleShape::Plane, -inward * size / 2.0, rotation)
    };
    let obstacles: Vec<Obstacle> = Vec3::AXES.iter().flat_map(|&axis| [side(axis), side(-axis)]).collect();
    let mut fluid = Fluid::new(spacing, WATER, particles);
    let corners = (-size / 2.0, block - size / 2.0);
    fluid.fill(
        corners,
        particles,
        Dye::ZERO,
        Some,
        &Room::new(&obstacles, &[], spacing),
    );
    Workload {
        fluids: [fluid],
        obstacles,
        is_stirred: false,
    }
}

/// As `benches/scenes/fluid.ron`.
fn dam(particles: usize) -> Workload {
    tank(Vec3::new(2.5, 1.5, 0.32), Vec3::new(0.5, 1.0, 0.32), particles)
}

/// Ten particles deep, with a raft on each square metre.
fn pool(particles: usize) -> Workload {
    const RAFT: Vec3 = Vec3::new(0.24, 0.08, 0.24);
    let side = 0.02 * (particles as f32 / 10.0).sqrt();
    let mut pool = tank(Vec3::new(side, 0.8, side), Vec3::new(side, 0.2, side), particles);
    let mass = 500.0 * RAFT.element_product();
    let squares = RAFT * RAFT;
    let free = FreeBody {
        inverse_mass: mass.recip(),
        inverse_inertia: Mat3::from_diagonal(12.0 / mass / (squares.element_sum() - squares)),
        acceleration: GRAVITY,
        ..FreeBody::default()
    };
    let rows = side.ceil() as u32;
    for raft in 0..rows * rows {
        let [x, z] = [raft % rows, raft / rows].map(|index| ((index as f32 + 0.5) / rows as f32 - 0.5) * side);
        let shape = ObstacleShape::Box { half: RAFT / 2.0 };
        pool.obstacles.push(Obstacle {
            body: Some(free.clone()),
            ..still(shape, Vec3::new(x, -0.15, z), Quat::IDENTITY)
        });
    }
    pool.is_stirred = true;
    pool
}

#[derive(Default)]
struct Totals {
    seconds: f64,
    substeps: f64,
    sweeps: f64,
    compression: f32,
    dropped_links: u64,
}

fn run(
    mut workload: Workload,
    ticks: u32,
    mut step: impl FnMut(&mut Workload, &Surroundings) -> Result<(), gpu::Error>,
) -> Result<Totals, gpu::Error> {
    let fields = Fields {
        gravity: GRAVITY,
        ..Fields::default()
    };
    let mut totals = Totals::default();
    for tick in 0..ticks {
        let time = tick as f32 * SECONDS;
        let (sin, cos) = (2.0 * time).sin_cos();
        workload.fluids[0].hand = workload.is_stirred.then_some(Hand {
            position: Vec3A::new(0.4 * cos, -0.25, 0.4 * sin),
            velocity: Vec3A::new(-0.8 * sin, 0.0, 0.8 * cos),
            radius: 0.25,
            pull: 0.0,
        });
        let world = Surroundings {
            seconds: SECONDS,
            time: time.into(),
            origin: Vec3::ZERO,
            fields: &fields,
        };
        let began = Instant::now();
        step(&mut workload, &world)?;
        let report = workload.fluids[0].report;
        totals.seconds += began.elapsed().as_secs_f64();
        totals.substeps += f64::from(report.substeps);
        totals.sweeps += f64::from(report.sweeps);
        totals.compression = totals.compression.max(report.compression);
        totals.dropped_links += u64::from(report.dropped_links);
    }
    Ok(totals)
}

fn print_totals(back_end: &str, totals: &Totals, ticks: u32) {
    println!(
        "{back_end}: {:.2} ms and {:.1} substeps a tick, {:.1} sweeps a substep, compression {:.2}%, {} links dropped",
        1e3 * totals.seconds / f64::from(ticks),
        totals.substeps / f64::from(ticks),
        totals.sweeps / totals.substeps,
        100.0 * totals.compression,
        totals.dropped_links,
    );
}

fn print_kernels(profile: &Profile, totals: &Totals, particles: f64, ticks: f64) {
    println!(
        "\n| Kernel | Dispatches a substep | ms a tick | Bytes a particle and substep | GB/s |\n|---|--:|--:|--:|--:|"
    );
    let mut all_bytes = 0.0;
    for (&kernel, cost) in &profile.kernels {
        let is_sweep = matches!(kernel, "push" | "relax");
        let passes = if is_sweep { totals.sweeps } else { totals.substeps };
        let bytes = TRAFFIC.iter().find(|own| own.0 == kernel).map(|own| own.1 * passes);
        all_bytes += bytes.unwrap_or(0.0);
        let traffic = bytes.map_or(" | ".into(), |bytes| {
            let bandwidth = bytes * particles / cost.seconds / 1e9;
            format!("{:.0} | {bandwidth:.1}", bytes / totals.substeps)
        });
        let dispatches = cost.dispatches as f64 / totals.substeps;
        println!(
            "| {kernel} | {dispatches:.1} | {:.3} | {traffic} |",
            1e3 * cost.seconds / ticks
        );
    }
    println!(
        "\n{:.0} dispatches a substep, {:.0} bytes a particle and substep, {:.2} read-backs of {:.0} kB a tick\n",
        profile.kernels.values().map(|cost| cost.dispatches).sum::<u64>() as f64 / totals.substeps,
        all_bytes / totals.substeps,
        profile.read_backs as f64 / ticks,
        profile.bytes_read_back as f64 / 1e3 / ticks,
    );
}

fn time_gpu(workload: &Workload, ticks: u32) -> Result<(), gpu::Error> {
    let gpu = Gpu::current()?;
    let run_with = |ticks: u32, mut profile: Option<&mut Profile>| {
        run(workload.clone(), ticks, |own, world| {
            let request = Request {
                profile: profile.as_deref_mut(),
                ..Request::default()
            };
            gpu::step(&gpu, &mut own.fluids, &mut own.obstacles, &mut [], world, request)
        })
    };
    // This compiles the shaders.
    run_with(1, None)?;
    print_totals(&gpu.name(), &run_with(ticks, None)?, ticks);
    let mut profile = Profile::default();
    let totals = run_with(ticks, Some(&mut profile))?;
    print_kernels(&profile, &totals, workload.fluids[0].count() as f64, ticks.into());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let number = |name: &str| {
        words
            .iter()
            .find_map(|word| word.strip_prefix(name))
            .map(str::parse::<u32>)
    };
    let is_chosen =
        |name: &str, other: &str| words.iter().any(|word| word == name) || words.iter().all(|word| word != other);
    let ticks = number("ticks=").unwrap_or(Ok(60))?;
    let workloads = [
        ("dam", "pool", dam as fn(usize) -> Workload, 200_000),
        ("pool", "dam", pool, 1_000_000),
    ];
    for (name, other, build, particles) in workloads {
        if !is_chosen(name, other) {
            continue;
        }
        let workload = build(number("particles=").unwrap_or(Ok(particles))? as usize);
        println!("## {name}, {} particles\n", workload.fluids[0].count());
        if is_chosen("cpu", "gpu") {
            let totals = run(workload.clone(), ticks, |own, world| {
                fluid::step(&mut own.fluids, &mut own.obstacles, &mut [], world);
                Ok(())
            })?;
            print_totals(
                &format!("CPU, {} threads", rayon::current_num_threads()),
                &totals,
                ticks,
            );
        }
        if let Some(Err(error)) = is_chosen("gpu", "cpu").then(|| time_gpu(&workload, ticks)) {
            println!("GPU: {error}\n");
        }
    }
    Ok(())
}
