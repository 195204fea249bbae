//! Seams, impacts in a row, tops, jointed bodies and characters, against mechanics.

use std::f64::consts::{FRAC_PI_6, TAU};

use kinetarium_solvers::random::Random;

use super::*;

const SLIPPERY: &str = "motion: Fixed, friction: 0";
const ELASTIC: &str = "restitution: 1, friction: 0";

/// A sheet of triangles from x = -1 to 6, whose height depends on x.
fn sheet(cell: f64, is_face_up: bool, height: impl Fn(f64) -> f64) -> String {
    let columns = (7.0 / cell) as usize + 1;
    let rows = (1.2 / cell) as usize + 2;
    let mut text = String::new();
    for index in 0..columns * rows {
        let x = (index % columns) as f64 * cell - 1.0;
        text += &format!("v {x} {} {}\n", height(x), (index / columns) as f64 * cell - 0.6);
    }
    for a in (1..columns * (rows - 1)).filter(|a| a % columns != 0) {
        let mut corners = [a, a + columns, a + columns + 1, a + 1];
        if !is_face_up {
            corners.reverse();
        }
        text += &format!("f {}\n", corners.map(|corner| corner.to_string()).join(" "));
    }
    text
}

/// Slides a body of each shape over a floor at y = 0 with no friction, and holds it to its speed, line and height.
fn slide_over(floor: &str, mesh: &str, side: f64, speed: f64) {
    let radius = side / 2.0;
    let shapes = [
        format!("Sphere(radius: {radius})"),
        format!("Box(size: ({side}, {side}, {side}))"),
        format!("Cylinder(radius: {radius}, length: {side})"),
    ];
    for shape in shapes {
        slide(&shape, floor, mesh, side, speed);
    }
}

fn slide(shape: &str, floor: &str, mesh: &str, side: f64, speed: f64) {
    let radius = side / 2.0;
    let slider = format!("Body(shape: {shape}, position: (0, {radius}, 0.03), velocity: ({speed}, 0, 0), friction: 0)");
    let (_folder, source) = with_files(&[("floor.obj", mesh)], &format!(r#"{floor} "it": {slider}"#));
    let mut simulation = Simulation::new(source.unwrap().scene);
    let seconds = (4.5 / speed).min(1.0);
    let path = watch(&mut simulation, seconds, |simulation| position(simulation, "it"));
    let end = path[path.len() - 1];
    let time = simulation.clock().time();
    near(
        &format!("slide of a {shape} at {speed} m/s, m"),
        end.x,
        speed * time,
        0.002,
    );
    at_most("its swerve, m", (end.z - 0.03).abs(), 0.002);
    let hop = highest(path.iter().map(|point| (point.y - radius).abs()));
    at_most("its hop, in its size", hop / side, 0.005);
}

#[test]
fn a_flat_mesh_has_no_bumps_on_either_side() {
    let floor = format!(r#""floor": Body(shape: Mesh(path: "floor.obj"), position: (0, 0, 0), {SLIPPERY}),"#);
    for (cell, is_face_up, side, speed) in [(0.2, true, 0.1, 3.0), (0.05, false, 0.2, 12.0), (0.1, true, 0.02, 0.5)] {
        slide_over(&floor, &sheet(cell, is_face_up, |_| 0.0), side, speed);
    }
}

fn slide_over_tiles(tile: f64, side: f64, speed: f64) {
    let describe = |index: u32| {
        format!(
            "shape: Box(size: ({tile}, 0.2, 1)), position: ({}, -0.1, 0)",
            f64::from(index) * tile
        )
    };
    let tiles = || (0..(6.0 / tile) as u32).map(describe);
    let body = |(index, tile)| format!(r#""tile{index}": Body({tile}, {SLIPPERY}),"#);
    slide_over(&tiles().enumerate().map(body).collect::<String>(), "", side, speed);
    let parts: String = tiles().map(|tile| format!("({tile}),")).collect();
    let floor = format!(r#""floor": Body(shape: Compound(parts: [{parts}]), position: (0, 0, 0), {SLIPPERY}),"#);
    slide_over(&floor, "", side, speed);
}

#[test]
fn flush_tiles_have_no_bumps_as_bodies_or_as_parts() {
    slide_over_tiles(1.0, 0.1, 3.0);
    slide_over_tiles(0.1, 0.1, 0.4);
}

#[test]
fn flush_tiles_have_no_bumps_for_a_small_fast_body() {
    slide_over_tiles(0.5, 0.02, 10.0);
}

#[test]
fn flush_tiles_have_no_bumps_in_a_crowd() {
    slide_over_tiles(0.012, 0.3, 2.0);
}

#[test]
fn a_flat_mesh_has_no_bumps_for_a_small_fast_box() {
    let floor = format!(r#""floor": Body(shape: Mesh(path: "floor.obj"), position: (0, 0, 0), {SLIPPERY}),"#);
    slide(
        "Box(size: (0.02, 0.02, 0.02))",
        &floor,
        &sheet(0.05, true, |_| 0.0),
        0.02,
        10.0,
    );
}

#[test]
fn a_lip_of_a_millimetre_is_no_seam() {
    let objects = format!(
        r#""low": Body(shape: Box(size: (1, 0.2, 1)), position: (0, -0.1, 0), {SLIPPERY}),
        "high": Body(shape: Box(size: (1, 0.2, 1)), position: (1, -0.099, 0), {SLIPPERY}),
        "it": Body(shape: Box(size: (0.1, 0.1, 0.1)), position: (0.3, 0.05, 0), velocity: (0.2, 0, 0), friction: 0)"#
    );
    let mut simulation = start(&objects, "");
    let reach = highest(watch(&mut simulation, 1.5, |simulation| position(simulation, "it").x));
    near("reach of a box that meets a lip, m", reach, 0.45, 0.02);
}

#[test]
fn a_box_slides_up_a_curved_mesh_as_high_as_it_began() {
    let ramp = sheet(0.05, true, |x| 0.05 * (x - 2.5).powi(2));
    let objects = format!(
        r#""ramp": Body(shape: Mesh(path: "ramp.obj"), position: (0, 0, 0), {SLIPPERY}),
        "it": Body(shape: Box(size: (0.1, 0.04, 0.1)), position: (0, 0.3335, 0), rotation_deg: (0, 0, -14), friction: 0)"#
    );
    let (_folder, source) = with_files(&[("ramp.obj", &ramp)], &objects);
    let mut simulation = Simulation::new(source.unwrap().scene);
    run(&mut simulation, 2.0);
    let top = highest(watch(&mut simulation, 2.0, |simulation| position(simulation, "it").y));
    near("height on the far side of a half-pipe, m", top, 0.3335, 0.01);
}

#[test]
fn as_many_balls_leave_a_cradle_as_came() {
    for (balls, lifted, radius, length, gap, kind, tick_rate) in [
        (5, 1, 0.025, 0.3, 0.0, "Hinge", 60),
        (5, 3, 0.05, 0.2, 0.0, "Hinge", 30),
        (7, 2, 0.008, 0.1, 1e-5, "Ball", 240),
        (3, 1, 0.2, 2.0, 1e-3, "Rope", 60),
    ] {
        let pitch = 2.0 * radius + gap;
        let hang = |index: u32| {
            let lean = if index < lifted { -FRAC_PI_6 } else { 0.0 };
            let x = f64::from(index) * pitch;
            format!(
                r#""{index}": Body(shape: Sphere(radius: {radius}), position: ({}, {}, 0), {ELASTIC}),
                "joint{index}": Joint(body: "{index}", kind: {kind}, anchor: ({x}, 0, 0)),"#,
                x + length * lean.sin(),
                -length * lean.cos()
            )
        };
        let objects: String = (0..balls).map(hang).collect();
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        let inertia = if kind == "Rope" { 0.0 } else { 0.4 * radius * radius };
        let period = kinetarium_solvers::pendulum::period_for(length + inertia / length, G, FRAC_PI_6);
        run(&mut simulation, 4.4 * period);
        let frames = watch(&mut simulation, 0.2 * period, |simulation| {
            Vec::from_iter(
                (0..balls).map(|index| position(simulation, &index.to_string()).x - f64::from(index) * pitch),
            )
        });
        let miss = |index: u32| {
            let widest = highest(frames.iter().map(|frame| frame[index as usize].abs()));
            let wanted = if index >= balls - lifted { 30.0 } else { 0.0 };
            ((widest / length).asin().to_degrees() - wanted).abs()
        };
        let what = format!("miss on the ninth swing of {lifted} of {balls} balls on a {kind}, degrees");
        at_most(&what, highest((0..balls).map(miss)), 0.5);
    }
}

#[test]
fn a_blow_passes_through_a_loose_row_of_any_shape() {
    for (shape, speed, restitution) in [
        ("Sphere(radius: 0.05)", 1.0, 1.0),
        ("Sphere(radius: 0.05)", 60.0, 0.9),
        ("Box(size: (0.1, 0.1, 0.1))", 2.0, 1.0),
        ("Cylinder(radius: 0.05, length: 0.04)", 2.0, 0.95),
    ] {
        let body = |name: &str, x: f64, speed: f64| {
            format!(
                r#""{name}": Body(shape: {shape}, position: ({x}, 0, 0), velocity: ({speed}, 0, 0), restitution: {restitution}),"#
            )
        };
        let row = [
            body("a", -0.3, speed),
            body("b", 0.0, 0.0),
            body("c", 0.1, 0.0),
            body("d", 0.2, 0.0),
        ];
        let mut simulation = start(&row.concat(), "gravity: (0, 0, 0)");
        run(&mut simulation, 0.5);
        let wanted = speed * f64::midpoint(1.0, restitution).powi(3);
        near(
            &format!("speed of the last {shape}, m/s"),
            metric(&mut simulation, "d", "speed"),
            wanted,
            0.01,
        );
    }
}

#[test]
fn random_clusters_keep_their_momentum_and_gain_no_energy() {
    for seed in 0..12 {
        let mut random = Random::new(seed);
        let mut objects = String::new();
        let mut masses = Vec::new();
        let mut centre = DVec3::ZERO;
        for index in 0..6 {
            let speed = if index == 0 { 3.0 } else { 0.0 };
            masses.push(random.log_between(0.2, 5.0));
            objects += &format!(
                r#""{index}": Body(shape: Sphere(radius: 0.05), position: ({}, {}, {}), velocity: ({speed}, 0, 0), mass: {}, restitution: {}),"#,
                centre.x,
                centre.y,
                centre.z,
                masses[index],
                random.between(0.6, 1.0)
            );
            centre += random.in_cone(DVec3::X, 0.7) * 0.1001;
        }
        let mut simulation = start(&objects, "gravity: (0, 0, 0)");
        let moment = |simulation: &Simulation| -> DVec3 {
            (0..6)
                .map(|index| position(simulation, &index.to_string()) * masses[index])
                .sum()
        };
        let before = moment(&simulation);
        let gains = measure_over(&mut simulation, 0.25, |simulation| {
            scene_metric(simulation, "energy_error")
        });
        at_most("gain in energy", highest(gains), 1e-4);
        let momentum = (moment(&simulation) - before) / 0.25;
        at_most(
            "change of momentum",
            momentum.distance(DVec3::X * 3.0 * masses[0]) / (3.0 * masses[0]),
            1e-3,
        );
    }
}

#[test]
fn a_gyroscope_precesses_at_its_rate_and_stays_level() {
    for (turns, radius, arm, tick_rate) in [(50.0, 0.1, 0.1, 60), (200.0, 0.04, 0.03, 30), (20.0, 0.5, 0.4, 120)] {
        let objects = format!(
            r#""disc": Body(shape: Cylinder(radius: {radius}, length: 0.02), rotation_deg: (0, 0, 90), position: ({arm}, 0, 0),
            spin_deg: ({}, 0, 0)), "pivot": Joint(body: "disc", anchor: (0, 0, 0))"#,
            360.0 * turns
        );
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        let path = watch(&mut simulation, 20.0, |simulation| position(simulation, "disc"));
        let turned: f64 = path
            .windows(2)
            .map(|pair| pair[0].with_y(0.0).angle_between(pair[1].with_y(0.0)))
            .sum();
        let rate = G * arm / (radius * radius / 2.0 * TAU * turns);
        near("its precession, rad/s", turned / 20.0, rate, 0.01);
        // Let go from rest, it nods by twice the ratio of its precession to its nutation.
        let nod = 2.0 * rate * (radius * radius / 4.0 + arm * arm) / (radius * radius / 2.0 * TAU * turns);
        near(
            "its lowest nod in 20 s, rad",
            highest(path.iter().map(|point| -point.y / arm)),
            nod,
            0.05,
        );
    }
}

/// The angle between a body's y axis and the world's, in degrees.
fn tilt(simulation: &Simulation, name: &str) -> f64 {
    let axis = state::<Points>(simulation, name)[0].rotation * bevy::math::Vec3::Y;
    f64::from(axis.angle_between(bevy::math::Vec3::Y).to_degrees())
}

#[test]
fn a_thrown_disc_keeps_its_wobble_and_a_top_its_lean() {
    let mut thrown = start(
        r#""disc": Body(shape: Cylinder(radius: 0.12, length: 0.002), spin_deg: (360, 7200, 0))"#,
        "gravity: (0, 0, 0)",
    );
    run(&mut thrown, 20.0);
    let widest = highest(watch(&mut thrown, 2.0, |simulation| tilt(simulation, "disc")));
    near(
        "wobble of a disc after 20 s, degrees",
        widest,
        2.0 * 0.025f64.atan().to_degrees(),
        0.02,
    );

    let (sin, cos) = 20f64.to_radians().sin_cos();
    let objects = format!(
        r#""ground": Ground(friction: 0, restitution: 0), "top": Body(shape: Compound(parts: [(shape: Sphere(radius: 0.005)),
        (shape: Cylinder(radius: 0.05, length: 0.01), position: (0, 0.04, 0))]), position: (0, 0.005, 0), rotation_deg: (20, 0, 0),
        spin_deg: (0, {}, {}), friction: 0, restitution: 0)"#,
        10800.0 * cos,
        10800.0 * sin
    );
    let mut spun = start(&objects, "");
    let leans = watch(&mut spun, 20.0, |simulation| tilt(simulation, "top"));
    let mean = |leans: &[f64]| leans.iter().sum::<f64>() / leans.len() as f64;
    let sinking = mean(&leans[1140..]) - mean(&leans[..60]);
    at_most("sinking of a top on ice in 20 s, degrees", sinking.abs(), 2.5);
}

#[test]
fn jointed_bodies_keep_their_energy_for_a_minute() {
    let bob = |name: &str, x: f64| format!(r#""{name}": Body(shape: Sphere(radius: 0.02), position: ({x}, 0, 0)),"#);
    let hung = |kind: &str| format!(r#""joint": Joint(body: "a", kind: {kind}, anchor: (0, 0, 0)),"#);
    let skewed = r#""a": Body(shape: Box(size: (0.1, 0.3, 0.6)), position: (0.5, 0, 0), rotation_deg: (20, 30, 40)),"#;
    let second = |kind: &str| bob("b", 1.0) + &format!(r#""second": Joint(body: "b", to: "a", kind: {kind}),"#);
    for (what, objects, length, tick_rate) in [
        ("a pendulum of 1 m", bob("a", 1.0) + &hung("Hinge"), 1.0, 60),
        ("a pendulum of 10 cm", bob("a", 0.1) + &hung("Hinge"), 0.1, 10),
        ("a ball on a rope", bob("a", 0.5) + &hung("Rope"), 0.5, 60),
        ("a skewed box on a hinge", hung("Hinge") + skewed, 0.5, 60),
        ("a skewed box on a ball joint", hung("Ball") + skewed, 0.5, 60),
        (
            "a double pendulum",
            bob("a", 0.5) + &hung("Hinge") + &second("Hinge"),
            1.0,
            60,
        ),
        (
            "a spring on a pendulum",
            bob("a", 0.5) + &hung("Hinge") + &second("Spring(stiffness: 5)"),
            1.0,
            60,
        ),
    ] {
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        run(&mut simulation, 60.0);
        let weight = metric(&mut simulation, "a", "mass") * G;
        let change = scene_metric(&mut simulation, "total_energy").abs();
        at_most(
            &format!("height lost or gained by {what}, in its length"),
            change / weight / length,
            0.005,
        );
    }
}

#[test]
fn an_elastic_pendulum_rebounds_from_a_wall_to_its_height() {
    let objects = format!(
        r#""bob": Body(shape: Sphere(radius: 0.1), position: (0.3, 0, 0), {ELASTIC}), "hinge": Joint(body: "bob", kind: Hinge, anchor: (0, 0, 0)),
        "wall": Body(shape: Box(size: (0.2, 2, 1)), position: (-0.2, 0, 0), motion: Fixed, {ELASTIC})"#
    );
    let mut simulation = start(&objects, "tick_rate: 240");
    run(&mut simulation, 9.0);
    let top = highest(watch(&mut simulation, 1.0, |simulation| position(simulation, "bob").y));
    at_most(
        "height lost or gained in 15 rebounds, in its length",
        top.abs() / 0.3,
        0.005,
    );
}

#[test]
fn bodies_meet_a_character() {
    let thrown = |speed: f64, fields: &str| {
        let objects = format!(
            r#""her": Character(hair: None), "ball": Body(shape: Sphere(radius: 0.04), position: (0, 1.29, 3), velocity: (0, 0, -{speed}), {fields})"#
        );
        let mut simulation = start(&objects, "gravity: (0, 0, 0)");
        run(&mut simulation, 1.5);
        position(&simulation, "ball").z
    };
    assert!(thrown(4.0, "") > 0.3 && thrown(300.0, "") > 3.0);
    near(
        "flight of a ball that ignores her layer, m",
        thrown(4.0, "ignore_layers: [0]"),
        -3.0,
        1e-3,
    );

    let objects = r#""ground": Ground, "her": Character(speed: 1.5, hair: None), "box": Body(shape: Box(size: (1, 1, 0.5)), position: (0, 0.5, 3), density: 50)"#;
    let mut walking = start(objects, "");
    run(&mut walking, 1.5);
    assert_eq!(scene_metric(&mut walking, "sleeping_bodies"), 1.0);
    let mut copy = walking.snapshot().restore();
    run(&mut walking, 1.5);
    run(&mut copy, 1.5);
    assert!(position(&walking, "box").z > 3.5);
    assert_eq!(walking.state_hash(), copy.state_hash());
}

#[test]
fn a_character_that_is_put_elsewhere_strikes_nothing_on_the_way() {
    let objects = r#""her": Character(hair: None), "ball": Body(shape: Sphere(radius: 0.1), position: (0, 1.2, 0.5))"#;
    let mut simulation = start(objects, "gravity: (0, 0, 0)");
    run(&mut simulation, 0.1);
    set(&mut simulation, "her.position", "(0, 0, 1)");
    run(&mut simulation, 0.1);
    assert_eq!(metric(&mut simulation, "ball", "speed"), 0.0);
}
