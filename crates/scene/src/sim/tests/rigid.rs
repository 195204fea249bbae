use kinetarium_core::{kinds::integrators::ERROR_NAMES, rigid::RigidWorld};

use super::*;

#[test]
fn a_projectile_follows_its_parabola_smoothly() {
    let mut simulation = start(
        r#""ball": Body(position: (0, 0, 0), velocity: (15, 13, 0), theory: Vacuum)"#,
        "",
    );
    run(&mut simulation, 2.5);
    let miss = position(&simulation, "ball").distance(DVec3::new(37.5, 32.5 - G * 3.125, 0.0));
    at_most("projectile's miss as a share of its range", miss / 37.5, 0.001);
    assert!((miss * 0.99..0.01).contains(&metric(&mut simulation, "ball", "theory_distance")));
    at_most(
        "its smoothness, rad²",
        metric(&mut simulation, "ball", "trajectory_smoothness"),
        2e-4,
    );
    at_most(
        "its energy error",
        metric(&mut simulation, "ball", "energy_error").abs(),
        0.001,
    );
}

#[test]
fn a_ball_falls_to_its_terminal_speed() {
    let mut simulation = start(
        r#""ball": Body(shape: Sphere(radius: 0.02), mass: 0.0027, drag_coefficient: 0.47)"#,
        "",
    );
    let terminal = (2.0 * 0.0027 * G / (1.2 * 0.47 * std::f64::consts::PI * 0.0004)).sqrt();
    run(&mut simulation, 1.0);
    near(
        "speed after 1 s in air, m/s",
        metric(&mut simulation, "ball", "speed"),
        terminal * (G / terminal).tanh(),
        0.002,
    );
    run(&mut simulation, 5.0);
    near(
        "terminal speed, m/s",
        metric(&mut simulation, "ball", "speed"),
        terminal,
        0.002,
    );
}

#[test]
fn a_ball_of_any_size_rebounds_to_e_squared_of_its_height() {
    for (radius, height, restitution) in [
        (0.005, 0.1, 0.85),
        (0.005, 2.0, 0.85),
        (0.1, 2.0, 0.85),
        (0.1, 0.5, 0.5),
        (0.5, 5.0, 0.85),
    ] {
        let ball = format!(
            "Body(shape: Sphere(radius: {radius}), position: (0, {}, 0), restitution: {restitution})",
            height + radius
        );
        let mut simulation = start(
            &format!(r#""ground": Ground(restitution: {restitution}), "ball": {ball}"#),
            "tick_rate: 240",
        );
        let fall = (2.0 * height / G).sqrt();
        run(&mut simulation, fall * 1.1);
        let apex = highest(watch(&mut simulation, fall * 1.2, |simulation| {
            position(simulation, "ball").y - radius
        }));
        near(
            &format!("rebound of r = {radius} from {height} m, m"),
            apex,
            height * restitution * restitution,
            0.02,
        );
    }
}

#[test]
fn an_elastic_scene_keeps_its_energy() {
    let lively = "restitution: 1, friction: 0";
    let walls = [
        ("(1, 0, 0)", "(0.1, 9, 3)"),
        ("(-1, 0, 0)", "(0.1, 9, 3)"),
        ("(0, 0, 1)", "(3, 9, 0.1)"),
        ("(0, 0, -1)", "(3, 9, 0.1)"),
    ];
    let walls = walls
        .map(|(position, size)| format!("(position: {position}, shape: Box(size: {size}))"))
        .join(",");
    let objects = format!(
        r#""ground": Ground({lively}), "walls": Body(shape: Compound(parts: [{walls}]), motion: Fixed, {lively}),
        "balls": Launcher(position: (0, 1, 0), velocity: (0, 3, 0), spread_deg: 80, radius: 0.1, shots: 10, interval: 0.2, lifetime: 99, {lively})"#
    );
    let mut simulation = start(&objects, "");
    let worst = highest(measure_over(&mut simulation, 60.0, |simulation| {
        scene_metric(simulation, "energy_error").abs()
    }));
    at_most("energy error of ten elastic balls over 60 s", worst, 0.05);
}

#[test]
fn a_tumbling_body_keeps_its_energy_and_a_flat_one_lands_where_it_fell() {
    for shape in ["Box", "Cylinder", "Capsule"] {
        let body = format!("Body(shape: {shape}, restitution: 1, friction: 0, rotation_deg: (10, 20, 30))");
        let mut simulation = start(
            &format!(r#""ground": Ground(restitution: 1, friction: 0), "it": {body}"#),
            "",
        );
        at_most(
            &format!("energy error of an elastic {shape} over 30 s"),
            highest(measure_over(&mut simulation, 30.0, |simulation| {
                scene_metric(simulation, "energy_error").abs()
            })),
            0.05,
        );
    }
    let mut simulation = start(
        r#""it": Body(shape: Box(size: (0.1, 0.3, 0.6)), spin_deg: (1, 720, 1))"#,
        "gravity: (0, 0, 0)",
    );
    run(&mut simulation, 120.0);
    at_most(
        "energy error of a free tumble after 120 s",
        scene_metric(&mut simulation, "energy_error").abs(),
        0.005,
    );
    for material in ["Plastic", "Rubber"] {
        let mut simulation = start(
            &format!(r#""ground": Ground(material: {material}), "it": Body(shape: Box, material: {material})"#),
            "",
        );
        run(&mut simulation, 1.5);
        at_most(
            &format!("sideways skip of a {material} box, m"),
            position(&simulation, "it").with_y(0.0).length(),
            0.005,
        );
    }
}

#[test]
fn a_marble_rolls_and_a_crate_slides_as_theory_says() {
    let along = G * 0.5;
    let down = G * 0.75f64.sqrt();
    let distance = |shape: String, height: f64, friction: f64| {
        let objects = format!(
            r#""ground": Ground(friction: {friction}), "it": Body(shape: {shape}, position: (0, {height}, 0), friction: {friction})"#
        );
        let mut simulation = start(&objects, &format!("gravity: ({along}, -{down}, 0)"));
        run(&mut simulation, 1.0);
        position(&simulation, "it").x
    };
    for size in [0.01, 1.0] {
        let ball = format!("Sphere(radius: {})", size / 2.0);
        let cube = format!("Box(size: ({size}, {size}, {size}))");
        near(
            &format!("roll of a {size} m ball, m"),
            distance(ball, size / 2.0, 0.8),
            5.0 / 14.0 * along,
            0.02,
        );
        near(
            &format!("slide of a {size} m cube, m"),
            distance(cube.clone(), size / 2.0, 0.3),
            (along - 0.3 * down) / 2.0,
            0.02,
        );
        at_most(
            "creep of a cube that friction holds, in its size",
            distance(cube, size / 2.0, 0.7) / size,
            0.02,
        );
    }
}

fn volley(gun: &str, wall: &str, fields: &str) -> (usize, f64) {
    let objects = format!(
        r#""wall": Body(shape: Box(size: (0.01, 40, 40)), position: (7, 0, 0), {wall}),
        "gun": Launcher(position: (0, 0, 0), radius: 0.01, interval: 0.05, shots: 60, spread_deg: 25, lifetime: 60, {gun})"#
    );
    let mut simulation = start(&objects, &format!("gravity: (0, 0, 0), {fields}"));
    run(&mut simulation, 3.5);
    let through = positions(&simulation, "gun")
        .iter()
        .filter(|shot| shot.x > position(&simulation, "wall").x)
        .count();
    (through, scene_metric(&mut simulation, "collision_consistency"))
}

#[test]
fn no_shot_tunnels_unless_asked_to() {
    let walls = [
        "motion: Fixed",
        "motion: Oscillate(amplitude: (0.5, 0, 0), frequency: 3)",
        "motion: Free",
    ];
    for (speed, wall, fields) in [
        (300, walls[0], ""),
        (1500, walls[0], "physics: (substeps: 1)"),
        (300, walls[1], ""),
        (300, walls[2], ""),
    ] {
        let (through, consistency) = volley(&format!("velocity: ({speed}, 0, 0)"), wall, fields);
        println!("{speed} m/s, {wall}: {through} through, consistency {consistency}");
        assert!(through == 0 && consistency > 0.98);
    }
    let (through, consistency) = volley("velocity: (300, 0, 0), continuous: false", walls[0], "");
    println!("with no sweep: {through} through, consistency {consistency}");
    assert!(through > 30 && consistency < 0.5);
}

#[test]
fn fast_balls_hit_each_other_and_near_misses_do_not() {
    for (speed, offset, wanted) in [(100.0, 0.0, -50.0), (900.0, 0.0, -450.0), (300.0, 0.105, 300.0)] {
        let ball = |side: f64, y: f64| {
            format!(
                "Body(shape: Sphere(radius: 0.05), position: ({}, {y}, 0), velocity: ({}, 0, 0), restitution: 0.5)",
                side * 3.65,
                -side * speed
            )
        };
        let mut simulation = start(
            &format!(r#""a": {}, "b": {}"#, ball(-1.0, 0.0), ball(1.0, offset)),
            "gravity: (0, 0, 0)",
        );
        let path = watch(&mut simulation, 0.2, |simulation| position(simulation, "a").x);
        near(
            "velocity after meeting, m/s",
            (path[11] - path[10]) * 60.0,
            wanted,
            0.01,
        );
    }
}

#[test]
fn every_layout_stands_and_falls_asleep() {
    let layouts = [
        "Grid(counts: (10, 10, 10))",
        "Wall(columns: 6, rows: 9)",
        "Pyramid(levels: 5)",
        "Dominoes(turn_deg: 9, pitch: 2, push: false)",
    ];
    for (layout, size) in layouts
        .into_iter()
        .map(|layout| (layout, 0.2))
        .chain([("Grid(counts: (3, 6, 3))", 0.01)])
    {
        let mut simulation = start(
            &format!(
                r#""ground": Ground, "stack": Stack(layout: {layout}, shape: Box(size: ({size}, {size}, {size})))"#
            ),
            "",
        );
        let before = positions(&simulation, "stack");
        assert_eq!(
            before.len() as u64,
            simulation.scene().objects.get("stack").unwrap().body_count()
        );
        run(&mut simulation, 5.0);
        let drift = highest(
            before
                .iter()
                .zip(positions(&simulation, "stack"))
                .map(|(a, b)| a.distance(b)),
        );
        at_most(&format!("drift of {layout} of {size} m, in cubes"), drift / size, 0.1);
        assert_eq!(scene_metric(&mut simulation, "sleeping_bodies"), before.len() as f64);
    }
}

#[test]
fn dominoes_fall_to_the_last() {
    let run_of = r#""run": Stack(layout: Dominoes(count: 20, turn_deg: 8), shape: Box(size: (0.008, 0.048, 0.024)))"#;
    let mut simulation = start(&format!(r#""ground": Ground, {run_of}"#), "");
    run(&mut simulation, 3.0);
    assert!(positions(&simulation, "run").iter().all(|domino| domino.y < 0.02));
}

#[test]
fn a_driven_body_carries_what_stands_on_it() {
    let carried = |drive: &str, cues: &str, seconds: f64| {
        let table =
            format!(r#""table": Body(shape: Box(size: (2, 0.2, 2)), position: (0, 0, 0), friction: 1, {drive})"#);
        let mut simulation = start(
            &format!(r#"{table}, "box": Body(shape: Box, position: (0.5, 0.2, 0), friction: 1)"#),
            &format!("cues: [{cues}]"),
        );
        run(&mut simulation, seconds);
        position(&simulation, "box")
    };
    let moved = carried(
        "motion: Fixed",
        r#"(at: 3, path: "table.position", to: (1, 0.5, 0), over: 2)"#,
        6.0,
    );
    at_most(
        "slip on a table moved by a cue, m",
        moved.distance(DVec3::new(1.5, 0.7, 0.0)),
        0.01,
    );
    let turned = carried("motion: Fixed, spin_deg: (0, 30, 0)", "", 3.0);
    at_most(
        "slip on a turntable, m",
        turned.distance(DVec3::new(0.0, 0.2, -0.5)),
        0.01,
    );
    let shaken = carried("motion: Oscillate(amplitude: (0, 0, 0.2), frequency: 0.25)", "", 5.0);
    at_most("slip on a shaker, m", shaken.distance(DVec3::new(0.5, 0.2, 0.2)), 0.01);
}

#[test]
fn sleepers_feel_a_change_and_drifters_never_sleep() {
    let objects = r#""still": Body(position: (0, 0, 0)), "slow": Body(position: (0, 0, 1), velocity: (0.002, 0, 0))"#;
    let mut simulation = start(objects, "gravity: (0, 0, 0)");
    run(&mut simulation, 5.0);
    near("drift, m", position(&simulation, "slow").x, 0.01, 0.01);
    set(&mut simulation, "gravity", "(0, -9.81, 0)");
    run(&mut simulation, 1.0);
    near(
        "fall of a sleeper, m",
        position(&simulation, "still").y,
        -G / 2.0,
        0.005,
    );
}

#[test]
fn layers_pass_through_and_far_bodies_freeze() {
    let objects = r#""ground": Ground, "ghost": Body(layer: 1, ignore_layers: [0]), "far": Body(position: (50, 9, 0), velocity: (1, 0, 0)),
        "rod": Body(shape: Capsule(radius: 0.1, length: 0.1), position: (20, 0.15, 0), velocity: (2, 0, 0), friction: 0.2)"#;
    let mut simulation = start(objects, "physics: (detail: ())");
    run(&mut simulation, 2.0);
    assert!(position(&simulation, "ghost").y < -10.0);
    assert_eq!(position(&simulation, "far"), DVec3::new(50.0, 9.0, 0.0));
    // As a box it slides to a stop, where a capsule would roll on.
    near(
        "slide of a capsule as its box, m",
        position(&simulation, "rod").x - 20.0,
        4.0 / (2.0 * 0.35 * G),
        0.05,
    );
    set(&mut simulation, "physics.detail.focus", "(50, 0, 0)");
    run(&mut simulation, 0.5);
    near(
        "flight after thawing, m",
        position(&simulation, "far").x - 50.0,
        0.5,
        0.01,
    );
}

#[test]
fn firing_for_ever_keeps_a_bounded_world() {
    let mut simulation = start(
        r#""ground": Ground, "gun": Launcher(interval: 0.05, lifetime: 1, spread_deg: 20)"#,
        "physics: (substeps: 2)",
    );
    run(&mut simulation, 60.0);
    assert_eq!(
        (
            positions(&simulation, "gun").len(),
            metric(&mut simulation, "gun", "fired")
        ),
        (20, 1201.0)
    );
    assert_eq!(
        (
            simulation.world().resource::<RigidWorld>().physics.bodies.len(),
            simulation.world().resource::<RigidWorld>().physics.colliders.len()
        ),
        (22, 21)
    );
}

#[test]
fn hands_grab_throw_blast_and_shoot() {
    let cues = r#"cues: [(at: 0.5, do: Grab(object: "box", position: (0.1, 0.2, 0))), (at: 0.5, do: Drag(position: (1, 1, 0))),
        (at: 3, do: Drag(position: (3, 1, 0))), (at: 3.1, do: Release), (at: 4, do: Blast(position: (0, 0, 5), radius: 0.2, speed: 8)),
        (at: 4, do: Shoot(position: (0, 9, 0), velocity: (0, 0, -4)))]"#;
    let mut simulation = start(
        r#""ground": Ground, "box": Body(shape: Box, position: (0, 0.1, 0)), "ball": Body(position: (0, 0.1, 5))"#,
        cues,
    );
    run(&mut simulation, 3.0);
    near(
        "distance of a held box from the hand, m",
        position(&simulation, "box").distance(DVec3::new(1.0, 1.0, 0.0)),
        0.02f64.sqrt(),
        0.05,
    );
    run(&mut simulation, 1.0);
    assert!(position(&simulation, "box").x > 5.0);
    near(
        "rise after a blast, m",
        highest(watch(&mut simulation, 0.5, |simulation| {
            position(simulation, "ball").y - 0.1
        })),
        16.0 / (2.0 * G),
        0.02,
    );
    near("a shot's way, m", position(&simulation, "/shots").z, -2.0, 0.001);
}

#[test]
fn a_large_mass_ratio_gets_a_warning() {
    let warned = |mass: f64| {
        warnings(&scene(&format!(
            r#"objects: {{"a": Body(mass: 1), "b": Stack(mass: {mass})}}"#
        )))
    };
    assert!(
        warned(100.0).is_empty()
            && warned(150.0)[0]
                .to_string()
                .starts_with("b: it is 150 times as heavy as `a`")
    );
}

#[test]
fn a_mesh_keeps_its_hollow_unless_it_is_a_hull() {
    for (collider, motion, floor) in [
        ("Hull", "Fixed", 0.1),
        ("Decomposed", "Free", 0.1),
        ("Hull", "Free", 0.5),
    ] {
        let objects = format!(
            r#""ground": Ground, "ball": Body(restitution: 0),
            "tray": Body(shape: Mesh(path: ".\tray.OBJ", fit: 1, collider: {collider}), position: (0, 0.27, 0), motion: {motion}, restitution: 0)"#
        );
        let (_folder, source) = with_files(&[("tray.OBJ", &tray())], &objects);
        let mut simulation = Simulation::new(source.unwrap().scene);
        run(&mut simulation, 1.5);
        let rest = position(&simulation, "ball").y - 0.1 - (position(&simulation, "tray").y - 0.25);
        at_most(
            &format!("error of the floor of a {motion} {collider} tray, m"),
            (rest - floor).abs(),
            0.02,
        );
    }
}

#[test]
fn a_bad_mesh_is_named_with_its_cause() {
    let draco = r#"{"asset": {"version": "2.0"}, "extensionsRequired": ["KHR_draco_mesh_compression"]}"#;
    let files = [
        ("a.obj", "v 0 0 0\nf 1 2 3"),
        ("b.stl", "solid b\nfacet normal 0 0 1\nouter"),
        ("c.glb", "glTF\x02\0\0\0\x7f\0\0\0"),
        ("d.gltf", draco),
        ("e.obj", ""),
    ];
    let causes = [
        ("a.obj", "line 2 names a vertex that does not exist"),
        ("b.stl", "not a whole STL"),
        ("c.glb", "cut short"),
        ("d.gltf", "nothing to show"),
        ("e.obj", "no triangles"),
        ("gone.obj", "cannot read"),
    ];
    for (name, cause) in causes {
        let message = with_files(&files, &format!(r#""it": Body(shape: Mesh(path: "{name}"))"#))
            .1
            .unwrap_err()
            .0;
        assert!(
            message.contains("s.ron:1:41: it.shape.path") && message.contains(name) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn a_scene_saved_elsewhere_finds_its_files() {
    let (folder, source) = with_files(&[("tray.obj", &tray())], r#""it": Body(shape: Mesh(path: "tray.obj"))"#);
    let source = source.unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let moved = source.scene.moved_to(elsewhere.path());
    assert!(
        Source::from_text(
            Origin::File(elsewhere.path().join("t.ron")),
            crate::patched(&source.text, &moved)
        )
        .is_ok()
    );
    assert_eq!(source.scene.moved_to(folder.path()), source.scene);
}

#[test]
fn a_measured_path_reports_its_distance() {
    let rows: String = (0..=100)
        .map(|row| f64::from(row) / 100.0)
        .map(|t| format!("{t},{},{},0.03\n", 2.0 * t, 1.0 - G * t * t / 2.0))
        .collect();
    let objects = r#""ball": Body(velocity: (2, 0, 0)), "video": MeasuredPath(path: "throw.csv", compare_to: "ball")"#;
    let (_folder, source) = with_files(&[("throw.csv", &rows)], objects);
    let mut simulation = Simulation::new(source.unwrap().scene);
    run(&mut simulation, 2.0);
    near(
        "distance from a path 3 cm aside, m",
        metric(&mut simulation, "video", "rms_distance"),
        0.03,
        0.01,
    );
}

#[test]
fn a_gap_in_a_measured_path_is_not_compared() {
    let row = |t: f64| {
        if (0.3..0.7).contains(&t) {
            format!("{t},,\n")
        } else {
            format!("{t},{},0.03\n", 1.0 - G * t * t / 2.0)
        }
    };
    let rows: String = (0..=100).map(|step| row(f64::from(step) / 100.0)).collect();
    let table = format!("t,y,z\n{rows}");
    let objects = r#""ball": Body(), "video": MeasuredPath(path: "drop.csv", compare_to: "ball")"#;
    let (_folder, source) = with_files(&[("drop.csv", &table)], objects);
    let mut simulation = Simulation::new(source.unwrap().scene);
    run(&mut simulation, 0.5);
    assert!(metric(&mut simulation, "video", "distance").is_nan());
    run(&mut simulation, 1.5);
    // A straight line across the gap would be 20 cm from the ball.
    near(
        "distance from a path 3 cm aside that has a gap, m",
        metric(&mut simulation, "video", "rms_distance"),
        0.03,
        0.01,
    );
}

#[test]
fn the_laboratory_ranks_its_integrators() {
    let mut simulation = start(r#""lab": Integrators(system: Orbit, step: 0.02)"#, "");
    let errors = measure_over(&mut simulation, 8.0, |simulation| {
        ERROR_NAMES.map(|name| metric(simulation, "lab", name).abs())
    });
    let worst = [0, 1, 2, 3].map(|method| highest(errors.iter().map(|errors| errors[method])));
    assert!(worst.windows(2).all(|pair| pair[0] > 5.0 * pair[1]), "{worst:?}");
}
