//! How a liquid clings to solids, and holds together.

use std::f64::consts::{PI, TAU};

use super::*;

/// The height of the centre of a spherical cap of unit volume that meets its floor at this angle.
fn cap_centre(angle: f64) -> f64 {
    let height = 1.0 - angle.cos();
    let volume = PI * height * height * (3.0 - height) / 3.0;
    height * (4.0 - height) / (4.0 * (3.0 - height)) / volume.cbrt()
}

/// The angle in degrees at which a weightless drop that starts as `block` comes to rest on a floor.
fn resting_angle(block: &str, contact_angle: f64) -> f64 {
    let objects = format!(
        r#""ground": Ground, "drop": Fluid(blocks: [({block})], spacing: 0.001,
        surface_tension: 0.072, viscosity: 0.02, contact_angle_deg: {contact_angle})"#
    );
    let mut simulation = start(&objects, "gravity: (0, 0, 0)");
    run(&mut simulation, 1.0);
    let height = centre(&simulation, "drop").y / metric(&mut simulation, "drop", "volume").cbrt();
    let mut angles = (1..180).map(f64::from);
    angles
        .find(|degrees| cap_centre(degrees.to_radians()) > height)
        .unwrap()
        - 0.5
}

#[test]
fn a_sessile_drop_meets_its_floor_at_the_contact_angle() {
    // Where an edge sticks is a matter of chance, so this takes the mean of several drops. With no run-up it sticks
    // early, so those that must spread start as cubes.
    let cubes = [8, 9, 10, 11, 12].map(|side| format!("min: (0, 0, 0), max: ({side}e-3, {side}e-3, {side}e-3)"));
    let half_balls = [6, 7, 8].map(|radius| format!("shape: Sphere(radius: {radius}e-3)"));
    for (wanted, blocks) in [(30.0, &cubes[..]), (60.0, &cubes), (90.0, &half_balls)] {
        let angles: Vec<f64> = blocks.iter().map(|block| resting_angle(block, wanted)).collect();
        println!("contact angles: {angles:?}, set {wanted}");
        at_most("error in their mean, degrees", (mean(&angles) - wanted).abs(), 5.0);
    }
}

#[test]
fn a_stream_runs_round_a_ball_that_it_wets_and_drips_from_underneath() {
    let [wetting, beading] = [40, 180].map(|angle| {
        let objects = format!(
            r#""ball": Body(shape: Sphere(radius: 0.08), position: (0, 0.3, 0), motion: Fixed),
            "water": Fluid(emitters: [(position: (0, 0.42, 0), velocity: (0, -0.3, 0), radius: 0.012)], spacing: 0.008,
            contact_angle_deg: {angle}, drains: [(min: (-9, -9, -9), max: (9, 0, 9))])"#
        );
        let mut simulation = start(&objects, "");
        run(&mut simulation, 2.5);
        let frames = watch(&mut simulation, 1.0, |simulation| positions(simulation, "water"));
        let falling = frames.concat().into_iter().filter(|at| at.y < 0.18);
        mean(&falling.map(|at| at.x.hypot(at.z)).collect::<Vec<f64>>())
    });
    // One falls within the spout's radius of the axis, and the other outside half of the ball's.
    println!("distance of the drops from the axis, m: {wetting:.3} and {beading:.3}");
    assert!(wetting < 0.012 && beading > 0.04);
}

#[test]
fn a_falling_jet_thins_as_it_speeds_up_and_stays_whole() {
    let objects = r#""water": Fluid(emitters: [(position: (0, 0, 0), velocity: (0, -1, 0), radius: 0.03)], spacing: 0.01,
        drains: [(min: (-9, -9, -9), max: (9, -0.6, 9))])"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 1.0);
    let places = positions(&simulation, "water");
    let mut heights: Vec<f64> = places.iter().map(|at| at.y).collect();
    heights.sort_by(f64::total_cmp);
    at_most(
        "longest gap, in spacings",
        highest(heights.windows(2).map(|pair| pair[1] - pair[0])) / 0.01,
        1.0,
    );
    let low = places.iter().filter(|at| (-0.45..-0.35).contains(&at.y));
    let radius = (2.0 * mean(&low.map(|at| at.x * at.x + at.z * at.z).collect::<Vec<f64>>())).sqrt();
    near(
        "radius after 0.4 m",
        radius,
        0.03 / (1.0 + 2.0 * G * 0.4).powf(0.25),
        0.2,
    );
}

#[test]
fn a_thread_of_honey_coils() {
    let objects = r#""ground": Ground, "honey": Fluid(spacing: 0.004, density: 1400, viscosity: 200,
        emitters: [(position: (0, 0.3, 0), velocity: (0, -0.3, 0), radius: 0.01)])"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 1.2);
    let bearings = watch(&mut simulation, 1.0, |simulation| {
        let places = positions(simulation, "honey").into_iter();
        let thread: DVec3 = places.filter(|at| (0.07..0.1).contains(&at.y)).sum();
        thread.z.atan2(thread.x)
    });
    let steps = bearings
        .windows(2)
        .map(|pair| (pair[1] - pair[0] + PI).rem_euclid(TAU) - PI);
    let turns = steps.sum::<f64>().abs() / TAU;
    println!("turns a second: {turns:.2}");
    assert!(turns > 1.0);
}
