//! What a tick takes from the heap. The counter sees one thread, so each test runs in a pool of one.

use super::*;

fn alone<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .build()
        .unwrap()
        .install(work)
}

#[test]
fn a_warm_tick_allocates_nothing() {
    // None has a rigid body, since Rapier allocates.
    let scenes = [
        r#""wave": PendulumWave"#,
        r#""hair": Chain(branches: (count: 50), wind_strength: 0.2), "wind": Wind"#,
        r#""runner": Character"#,
        r#""flag": Cloth(pins: [(min: (-9, -9, -9), max: (9, 9, 9))]), "wind": Wind"#,
        r#""flag": Cloth(shape: Rect(corner: (0, 1, 0), u: (1, 0, 0), v: (0, -1, 0), resolution: (50, 50)),
            pins: [(min: (-9, 0.999, -9), max: (9, 9, 9))]), "jelly": SoftBody(position: (0.5, 0.5, 0.3), pins: [(min: (-9, 0.6, -9), max: (9, 9, 9))])"#,
        r#""blob": Fluid(blocks: [(min: (0, 0, 0), max: (0.2, 0.2, 0.2))], viscosity: 500), "hold": Radial(position: (0.1, 0.1, 0.1), strength: -9)"#,
    ];
    for objects in scenes {
        let count = alone(|| {
            let mut simulation = start(
                objects,
                if objects.contains("blob") {
                    "gravity: (0, 0, 0)"
                } else {
                    ""
                },
            );
            run(&mut simulation, 2.0);
            allocation_counter::measure(|| run(&mut simulation, 0.2)).count_total
        });
        assert_eq!(count, 0, "{objects}");
    }
}

#[test]
fn a_liquid_takes_under_a_kilobyte_a_particle() {
    let objects = r#""water": Fluid(tank: (min: (0, 0, 0), max: (2.5, 1.5, 0.32)), blocks: [(min: (0, 0, 0), max: (0.5, 1, 0.32))])"#;
    let most = alone(|| allocation_counter::measure(|| run(&mut start(objects, ""), 0.4)).bytes_max);
    at_most("bytes for each particle", most as f64 / 20_000.0, 1000.0);
}
