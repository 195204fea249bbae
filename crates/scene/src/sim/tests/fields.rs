//! Force fields, water and loose particles.

use super::*;

#[test]
fn wind_carries_a_ball_by_its_drag() {
    let objects = r#""wind": Wind(velocity: (10, 0, 0), gusts: 0), "ball": Body(mass: 0.1, drag_coefficient: 0.5)"#;
    let mut simulation = start(objects, "gravity: (0, 0, 0)");
    run(&mut simulation, 2.0);
    let drag = 0.5 * 1.2 * 0.5 * std::f64::consts::PI * 0.01 / 0.1;
    near(
        "speed in a wind, m/s",
        metric(&mut simulation, "ball", "speed"),
        10.0 - 10.0 / (1.0 + drag * 20.0),
        0.003,
    );
}

#[test]
fn a_radial_pull_holds_a_circular_orbit() {
    let objects = r#""sun": Radial(position: (0, 0, 0), radius: 1, strength: -8), "ball": Body(position: (2, 0, 0), velocity: (0, 0, 2))"#;
    let mut simulation = start(objects, "gravity: (0, 0, 0)");
    let path = watch(&mut simulation, 20.0, |simulation| position(simulation, "ball"));
    at_most(
        "change of an orbit's radius, m",
        highest(path.iter().map(|place| (place.length() - 2.0).abs())),
        0.02,
    );
    near(
        "its period, s",
        period(&path.iter().map(|place| place.z).collect::<Vec<f64>>()),
        std::f64::consts::TAU,
        0.01,
    );
}

#[test]
fn bodies_float_at_their_density_sink_or_splash() {
    let objects = r#""ground": Ground, "pool": Pool(region: (min: (-3, 0, -1), max: (3, 1, 1)), drag: 8),
        "raft": Body(shape: Box(size: (0.8, 0.2, 0.8)), density: 300, position: (-2, 1.3, 0), rotation_deg: (20, 0, 0)),
        "ball": Body(density: 500, position: (0, 1.5, 0)), "stone": Body(density: 2500, position: (2, 1.5, 0))"#;
    let mut simulation = start(objects, "");
    assert!(
        watch(&mut simulation, 1.0, |simulation| positions(simulation, "pool").len())
            .into_iter()
            .max()
            > Some(100)
    );
    run(&mut simulation, 9.0);
    near(
        "draught of a raft of 300 kg/m³, m",
        1.1 - position(&simulation, "raft").y,
        0.06,
        0.03,
    );
    near(
        "height of a ball of 500 kg/m³, m",
        position(&simulation, "ball").y,
        1.0,
        0.003,
    );
    near("height of a stone, m", position(&simulation, "stone").y, 0.1, 0.01);
    assert!(positions(&simulation, "pool").is_empty());
}

#[test]
fn an_emitter_keeps_its_rate_and_its_parabola_at_any_tick_rate() {
    for tick_rate in [30, 240] {
        let emitter = "Particles(source: Emitter(position: (0, 0, 0), radius: 0, rate: 500), spread_deg: 0, variation: 0, damping: 0)";
        let mut simulation = start(&format!(r#""jet": {emitter}"#), &format!("tick_rate: {tick_rate}"));
        run(&mut simulation, 5.0);
        near(
            "live particles",
            positions(&simulation, "jet").len() as f64,
            1000.0,
            0.002,
        );
        near(
            "height of a jet, m",
            highest(positions(&simulation, "jet").iter().map(|place| place.y)),
            16.0 / (2.0 * G),
            0.001,
        );
    }
}

#[test]
fn no_particle_crosses_a_thin_wall_or_the_ground() {
    let objects = r#""ground": Ground, "wall": Body(shape: Box(size: (0.002, 400, 400)), position: (1, 0, 0), motion: Fixed),
        "jet": Particles(source: Emitter(rate: 5000), velocity: (80, -10, 0), spread_deg: 40, budget: 4000)"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 2.0);
    let sparks = positions(&simulation, "jet");
    assert!(sparks.len() == 4000 && sparks.iter().all(|spark| spark.x < 1.0 && spark.y > 0.0));
}

#[test]
fn bursts_come_with_impacts_and_with_bobs_at_the_bottom() {
    let objects = r#""ground": Ground(restitution: 0), "ball": Body(restitution: 0), "other": Body(position: (3, 1, 0)),
        "wave": PendulumWave(count: 1, tuning: Periods(first: 2)),
        "dust": Particles(source: Impacts(object: "ball", count: 7), lifetime: 99),
        "chimes": Particles(source: BobsAtBottom(object: "wave", count: 5), lifetime: 99)"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 3.0);
    assert_eq!(
        [
            positions(&simulation, "dust").len(),
            positions(&simulation, "chimes").len()
        ],
        [7, 15]
    );
}
