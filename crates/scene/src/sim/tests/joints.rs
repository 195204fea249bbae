use std::f64::consts::TAU;

use kinetarium_solvers::pendulum::period_for;

use super::*;

/// A small ball of 2 kg at `position`, joined to the world at (0, 2, 0).
fn hung(position: &str, joint: &str, fields: &str) -> Simulation {
    let body = format!("Body(shape: Sphere(radius: 0.05), mass: 2, position: {position})");
    start(
        &format!(r#""joint": Joint(body: "ball", anchor: (0, 2, 0), {joint}), "ball": {body}"#),
        fields,
    )
}

fn sways(simulation: &mut Simulation, seconds: f64) -> Vec<f64> {
    watch(simulation, seconds, |simulation| position(simulation, "ball").x)
}

#[test]
fn a_ball_on_a_hinge_a_ball_joint_or_a_rope_is_a_pendulum() {
    for kind in ["Hinge", "Ball", "Rope"] {
        let mut simulation = hung("(0.6, 1.2, 0)", &format!("kind: {kind}"), "");
        near(
            &format!("period on a {kind}, s"),
            period(&sways(&mut simulation, 20.0)),
            period_for(1.0, G, 0.6f64.asin()),
            0.003,
        );
        at_most(
            "its energy error after 20 s",
            scene_metric(&mut simulation, "energy_error").abs(),
            0.01,
        );
    }
}

#[test]
fn a_spring_has_its_period_and_keeps_its_energy() {
    let mut simulation = hung("(0, 1, 0)", "kind: Spring(stiffness: 200)", "");
    let heights = watch(&mut simulation, 20.0, |simulation| {
        position(simulation, "ball").y - (1.0 - 2.0 * G / 200.0)
    });
    near("period on a spring, s", period(&heights), TAU * 0.1, 0.002);
    near(
        "its amplitude after 20 s, m",
        highest(heights[1100..].iter().copied()),
        2.0 * G / 200.0,
        0.05,
    );
    at_most(
        "its energy error",
        scene_metric(&mut simulation, "energy_error").abs(),
        0.01,
    );
}

#[test]
fn a_hinge_obeys_its_limits_and_its_motor() {
    let mut limited = hung("(1, 2, 0)", "kind: Hinge(limits: (min_deg: -30, max_deg: 10))", "");
    run(&mut limited, 3.0);
    near(
        "drop at a limit of 30°, m",
        2.0 - position(&limited, "ball").y,
        0.5,
        0.01,
    );

    let mut driven = hung("(1, 2, 0)", "kind: Hinge(motor: (speed_deg: 45, torque: 500))", "");
    run(&mut driven, 2.0);
    at_most(
        "miss after a motor's quarter turn, m",
        position(&driven, "ball").distance(DVec3::new(0.0, 3.0, 0.0)),
        0.01,
    );

    let mut weak = hung("(0, 1, 0)", "kind: Hinge(motor: (speed_deg: 5, torque: 9.81))", "");
    run(&mut weak, 8.0);
    near(
        "reach of a motor that stalls at 30°, m",
        position(&weak, "ball").x,
        0.5,
        0.08,
    );
}

#[test]
fn a_joint_reports_its_load_and_breaks_past_its_limit() {
    for kind in ["Fixed", "Ball", "Rope", "Spring(stiffness: 2000, resistance: 120)"] {
        let mut simulation = hung("(0, 1, 0)", &format!("kind: {kind}, break_force: 45"), "");
        run(&mut simulation, 1.0);
        near(
            &format!("load on a {kind} joint, N"),
            metric(&mut simulation, "joint", "force"),
            2.0 * G,
            0.02,
        );
        set(&mut simulation, "ball.mass", "5");
        run(&mut simulation, 1.0);
        assert!(
            metric(&mut simulation, "joint", "broken") == 1.0 && position(&simulation, "ball").y < 0.0,
            "{kind}"
        );
    }
}

#[test]
fn a_joint_outlives_the_rebuilding_and_renaming_of_its_body() {
    let mut simulation = hung("(0.6, 1.2, 0)", "", "");
    run(&mut simulation, 1.0);
    set(&mut simulation, "ball.position", "(0, 0, 0)");
    let mut renamed = simulation.scene().clone();
    renamed.rename_object("ball", "bob");
    simulation.edit(simulation.scene().edits_to(&renamed));
    run(&mut simulation, 1.0);
    at_most(
        "movement of a ball hung at rest, m",
        position(&simulation, "bob").length(),
        1e-3,
    );
}

fn twins(jointed: &str) -> Simulation {
    let wave = |motion: &str| format!("PendulumWave(tuning: Loop(seconds: 60, base_cycles: 51), motion: {motion})");
    start(
        &format!(r#""jointed": {}, "exact": {}"#, wave(jointed), wave("Exact")),
        "",
    )
}

fn gap(simulation: &Simulation) -> f64 {
    highest(
        positions(simulation, "jointed")
            .iter()
            .zip(positions(simulation, "exact"))
            .map(|(a, b)| a.distance(b)),
    )
}

#[test]
fn a_jointed_wave_keeps_time_with_the_formula() {
    let mut simulation = twins("Jointed");
    at_most(
        "gap between jointed and exact bobs over a loop, m",
        highest(watch(&mut simulation, 60.0, gap)),
        0.01,
    );
}

#[test]
fn the_drive_restores_the_amplitude_and_can_be_switched_off() {
    for (drive, wanted) in [(true, 35.0), (false, 22.0)] {
        let mut simulation = start(
            &format!(r#""ball": PendulumWave(count: 1, swing: Along, motion: Jointed(drive: {drive}))"#),
            "",
        );
        run(&mut simulation, 1.0);
        set(&mut simulation, "ball.amplitude_deg", "35");
        run(&mut simulation, 20.0);
        let amplitude =
            (highest(sways(&mut simulation, 3.0)) / metric(&mut simulation, "ball", "longest_length")).asin();
        near("amplitude, degrees", amplitude.to_degrees(), wanted, 0.03);
    }
}

#[test]
fn jointed_bobs_collide() {
    let cradle = "count: 2, spacing: 0.071, swing: Along, amplitude_deg: 0, tuning: Lengths(first: 1, last: 1), motion: Jointed(drive: false, restitution: 1)";
    let blast = "cues: [(do: Blast(position: (-0.03, 0.5, 0), radius: 0.06, speed: 2))]";
    let mut simulation = start(&format!(r#""cradle": PendulumWave({cradle})"#), blast);
    run(&mut simulation, 0.5);
    let bobs = positions(&simulation, "cradle");
    at_most("swing of the bob that struck, m", bobs[0].x.abs(), 0.005);
    near(
        "rise of the bob that was struck, m",
        bobs[1].y - 0.5,
        1.0 / (2.0 * G),
        0.03,
    );
}

#[test]
fn double_pendulums_part_and_keep_their_energy() {
    let mut simulation = start(r#""fan": DoublePendulum(count: 2)"#, "");
    let distances = measure_over(&mut simulation, 600.0, |simulation| {
        metric(simulation, "fan", "first_to_last_distance")
    });
    assert!(distances[60] < 0.01 && highest(distances) > 1.0);
    at_most(
        "double pendulum's energy error after ten minutes",
        metric(&mut simulation, "fan", "energy_error").abs(),
        1e-6,
    );
}
