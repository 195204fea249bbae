use kinetarium_core::kinds::{deformable::DeformableState, soft_body::SoftSurface};
use kinetarium_solvers::random::Random;

use super::{
    cloth::{assert_calm, scramble},
    *,
};

fn girth(simulation: &Simulation, name: &str) -> f64 {
    let points = positions(simulation, name);
    let centre = centre(simulation, name);
    (points.iter().map(|point| point.distance_squared(centre)).sum::<f64>() / points.len() as f64).sqrt()
}

#[test]
fn a_hung_bar_lengthens_by_its_modulus_at_any_resolution_and_tick_rate() {
    for (modulus, cell_size, tick_rate) in [(1e5, 0.05, 60), (1e5, 0.025, 60), (1e5, 0.05, 240), (1e6, 0.05, 30)] {
        let bar = format!(
            "shape: Box(size: (0.1, 0.5, 0.1)), position: (0, 1.75, 0), cell_size: {cell_size}, young_modulus: {modulus}, poisson_ratio: 0.3"
        );
        let mut simulation = start(
            &format!(r#""bar": SoftBody({bar}, damping: 0.2, pins: [(min: (-1, 1.999, -1), max: (1, 3, 1))])"#),
            &format!("tick_rate: {tick_rate}"),
        );
        run(&mut simulation, 1.5);
        near(
            &format!("lengthening at {modulus} Pa, {cell_size} m and {tick_rate} Hz, m"),
            1.5 - lowest(&simulation, "bar"),
            1000.0 * G * 0.25 / (2.0 * modulus),
            0.1,
        );
    }
}

#[test]
fn a_dropped_cube_keeps_its_volume_and_comes_to_rest() {
    let mut simulation = start(
        r#""ground": Ground, "cube": SoftBody(shape: Box(size: (0.5, 0.5, 0.5)), position: (0, 1.25, 0), cell_size: 0.0625, young_modulus: 1e5, damping: 0.1)"#,
        "",
    );
    at_most(
        "gain of energy in a drop",
        highest(measure_over(&mut simulation, 11.0, |simulation| {
            scene_metric(simulation, "energy_error")
        })),
        0.01,
    );
    at_most(
        "volume error at rest",
        metric(&mut simulation, "cube", "volume_error").abs(),
        0.03,
    );
    at_most("speed at rest, m/s", fastest(&mut simulation, "cube", 0.2), 0.02);
}

#[test]
fn it_recovers_from_being_squashed_flat_or_turned_inside_out() {
    for (what, factor) in [("flat", 0.0), ("inside out", -1.0)] {
        let mut simulation = start(
            r#""cube": SoftBody(cell_size: 0.075, damping: 0.1)"#,
            "gravity: (0, 0, 0)",
        );
        let whole = girth(&simulation, "cube");
        for position in simulation
            .object_mut("cube")
            .get_mut::<DeformableState>()
            .unwrap()
            .body
            .points
            .positions
            .iter_mut()
        {
            position.y *= factor;
        }
        run(&mut simulation, 3.0);
        near(
            &format!("girth after being {what}, m"),
            girth(&simulation, "cube"),
            whole,
            0.01,
        );
        at_most(
            "its volume error",
            metric(&mut simulation, "cube", "volume_error").abs(),
            0.01,
        );
    }
}

#[test]
fn every_shape_gets_about_its_own_mass_and_its_surface_rides_on_it() {
    use std::f64::consts::PI;
    let holed: String = tray()
        .lines()
        .filter(|line| *line != "f 1 2 6 5")
        .map(|line| format!("{line}\n"))
        .collect();
    let shapes = [
        ("Sphere(radius: 0.2)", 4.0 / 3.0 * PI * 0.008),
        ("Cylinder(radius: 0.2, length: 0.3)", PI * 0.04 * 0.3),
        (
            "Capsule(radius: 0.1, length: 0.3)",
            PI * 0.01 * 0.3 + 4.0 / 3.0 * PI * 0.001,
        ),
        (r#"Mesh(path: "tray.obj", fit: 0.4)"#, 0.064 * (0.5 - 0.64 * 0.4)),
        (r#"Mesh(path: "holed.obj", fit: 0.4)"#, 0.064 * (0.5 - 0.64 * 0.4)),
    ];
    for (shape, volume) in shapes {
        let (_folder, source) = with_files(
            &[("tray.obj", &tray()), ("holed.obj", &holed)],
            &format!(r#""it": SoftBody(shape: {shape}, cell_size: 0.04)"#),
        );
        let simulation = Simulation::new(source.unwrap().scene);
        near(
            &format!("mass of a {shape}, kg"),
            state::<DeformableState>(&simulation, "it")
                .body
                .points
                .masses
                .iter()
                .sum::<f32>()
                .into(),
            1000.0 * volume,
            0.08,
        );

        let skin = &state::<SoftSurface>(&simulation, "it").skins[0];
        let misses = skin
            .positions(state::<Points>(&simulation, "it"))
            .into_iter()
            .zip(&skin.surface.positions)
            .map(|(ridden, own)| f64::from(ridden.distance(own + bevy::math::Vec3::Y)));
        at_most("miss of its surface, m", highest(misses), 1e-4);
    }
}

#[test]
fn it_trades_momentum_with_a_rigid_body_and_with_another() {
    for other in [
        "Body(shape: Sphere(radius: 0.15), mass: 27, position: (0.5, 1, 0))",
        "SoftBody(position: (0.5, 1.02, 0.01), cell_size: 0.1)",
    ] {
        let mut simulation = start(
            &format!(r#""cube": SoftBody(velocity: (2, 0, 0), cell_size: 0.075), "other": {other}"#),
            "gravity: (0, 0, 0)",
        );
        let places = watch(&mut simulation, 2.0, |simulation| {
            ["cube", "other"].map(|name| centre(simulation, name).x)
        });
        let speeds = [0, 1].map(|side| places[119][side] - places[59][side]);
        near("sum of two equal masses' speeds, m/s", speeds[0] + speeds[1], 2.0, 0.02);
        assert!(speeds[1] > speeds[0] && speeds[1] < 2.0, "{speeds:?}");
    }
}

#[test]
fn bodies_and_cloth_lie_on_it() {
    let cloth = "Cloth(shape: Rect(corner: (-0.3, 0.5, -0.3), u: (0.6, 0, 0), v: (0, 0, 0.6), resolution: (15, 15)))";
    for (top, height) in [
        ("SoftBody(shape: Box, position: (0.02, 0.5, 0))", 0.3),
        (cloth, 0.3),
        ("Body(shape: Box, position: (0, 0.5, 0), density: 300)", 0.4),
    ] {
        let mut simulation = start(
            &format!(
                r#""ground": Ground, "base": SoftBody(shape: Box(size: (0.7, 0.3, 0.7)), position: (0, 0.15, 0), cell_size: 0.1, young_modulus: 2e5), "top": {top}"#
            ),
            "",
        );
        run(&mut simulation, 3.0);
        near("height of what lies on it, m", lowest(&simulation, "top"), height, 0.05);
    }
}

#[test]
fn no_position_of_any_slider_makes_it_or_a_balloon_explode() {
    let solid = [
        "it.density",
        "it.young_modulus",
        "it.poisson_ratio",
        "it.friction",
        "it.damping",
        "it.substeps",
        "it.iterations",
    ];
    let shell = [
        "it.pressure",
        "it.density",
        "it.stretch_stiffness",
        "it.bend_stiffness",
        "it.gas_density",
        "it.damping",
        "it.substeps",
    ];
    let mut random = Random::new(14);
    for (object, fields) in [
        ("SoftBody(cell_size: 0.1, rotation_deg: (10, 20, 30))", solid),
        ("Cloth(shape: Ball(detail: 3))", shell),
    ]
    .into_iter()
    .cycle()
    .take(60)
    {
        let mut simulation = start(&format!(r#""ground": Ground, "it": {object}"#), "");
        let mut chosen = String::new();
        for _ in 0..2 {
            chosen += &scramble(&mut simulation, &fields, &mut random);
            assert_calm(&mut simulation, "it", 2.0, &chosen);
        }
    }
}
