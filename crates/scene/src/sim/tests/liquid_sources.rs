//! Where liquid comes from and where it goes: blocks, spouts, drains and the budget.

use std::f64::consts::{PI, TAU};

use super::*;

/// A cup of one sheet of triangles, 0.1 m in radius and 0.4 m high. With a lid it is closed.
fn cup(has_lid: bool) -> String {
    let mut text = String::new();
    for (height, side) in [0.0, 0.4]
        .into_iter()
        .flat_map(|height| (0..24).map(move |side| (height, side)))
    {
        let (sin, cos) = (TAU * f64::from(side) / 24.0).sin_cos();
        text += &format!("v {} {height} {}\n", 0.1 * cos, 0.1 * sin);
    }
    text += "v 0 0 0\nv 0 0.4 0\n";
    for (own, next) in (1..=24).map(|side| (side, side % 24 + 1)) {
        text += &format!("f {own} {} {} {next}\nf 49 {own} {next}\n", own + 24, next + 24);
        if has_lid {
            text += &format!("f 50 {} {}\n", next + 24, own + 24);
        }
    }
    text
}

#[test]
fn an_open_cup_holds_its_water_and_a_closed_one_is_solid() {
    let objects = r#""cup": Body(shape: Mesh(path: "cup.obj"), position: (0, 0.5, 0), motion: Fixed),
        "water": Fluid(blocks: [(min: (-0.06, 0.53, -0.06), max: (0.06, 0.77, 0.06))], spacing: 0.015)"#;
    for (has_lid, wanted) in [(false, 1024), (true, 0)] {
        let (_folder, source) = with_files(&[("cup.obj", &cup(has_lid))], objects);
        let scene = source.unwrap().scene;
        let is_warned_of = warnings(&scene)
            .iter()
            .any(|finding| finding.message.contains("inside `cup`"));
        assert_eq!(is_warned_of, has_lid);
        let mut simulation = Simulation::new(scene);
        run(&mut simulation, 1.5);
        let is_held = |at: &&DVec3| at.y > 0.5 && at.x.hypot(at.z) < 0.1;
        assert_eq!(positions(&simulation, "water").iter().filter(is_held).count(), wanted);
    }
}

#[test]
fn a_block_of_any_shape_has_that_shape_and_its_volume() {
    let two_balls =
        "Compound(parts: [(shape: Sphere(radius: 0.1)), (shape: Sphere(radius: 0.1), position: (0.1, 0, 0))])";
    for (shape, volume) in [
        ("Sphere(radius: 0.1)", 4.0 / 3.0 * PI * 1e-3),
        ("Box(size: (0.3, 0.1, 0.05))", 1.5e-3),
        ("Cylinder(radius: 0.06, length: 0.3)", PI * 0.06 * 0.06 * 0.3),
        (two_balls, (8.0 / 3.0 - 5.0 / 12.0) * PI * 1e-3),
        (r#"Mesh(path: "cup.obj")"#, 12.0 * (TAU / 24.0).sin() * 0.01 * 0.4),
    ] {
        let block = format!("(shape: {shape}, position: (1, 2, 3), rotation_deg: (20, 0, 50))");
        let objects = format!(r#""water": Fluid(blocks: [{block}], spacing: 0.01)"#);
        let (_folder, source) = with_files(&[("cup.obj", &cup(true))], &objects);
        let mut simulation = Simulation::new(source.unwrap().scene);
        near(shape, metric(&mut simulation, "water", "volume"), volume, 0.03);
        if shape.starts_with("Sphere") {
            let radii = positions(&simulation, "water").into_iter();
            at_most(
                "its radius",
                highest(radii.map(|at| at.distance(DVec3::new(1.0, 2.0, 3.0)))),
                0.1001,
            );
        }
    }
}

#[test]
fn a_block_may_be_called_a_region() {
    let [plain, named] = ["", "Region"].map(|name| {
        scene(&format!(
            r#"objects: {{"water": Fluid(blocks: [{name}(min: (0, 0, 0), max: (0.1, 0.1, 0.1))])}}"#
        ))
    });
    assert!(plain == named);
}

#[test]
fn every_spout_pours_its_area_times_its_speed_in_its_own_shape() {
    let shapes: [(&str, f64, fn(DVec3) -> bool); 4] = [
        ("Round", PI * 0.015 * 0.015, |at| at.x.hypot(at.z) < 0.02),
        ("Slit(span: (0.3, 0.2, 0))", 0.3 * 0.03, |at| {
            at.x.abs() < 0.16 && at.z.abs() < 0.02
        }),
        ("Ring(radius: 0.1)", TAU * 0.1 * 0.03, |at| {
            (at.x.hypot(at.z) - 0.1).abs() < 0.02
        }),
        ("Ring(radius: 0.1, flare_deg: 45)", TAU * 0.1 * 0.03, |at| {
            (at.x.hypot(at.z) - 0.1 + at.y).abs() < 0.04
        }),
    ];
    for (shape, area, is_in_stream) in shapes {
        let spout = format!("(position: (0, 0, 0), velocity: (0, -1, 0), radius: 0.015, shape: {shape})");
        let objects = format!(r#""water": Fluid(emitters: [{spout}], spacing: 0.01)"#);
        let mut simulation = start(&objects, "gravity: (0, 0, 0)");
        run(&mut simulation, 0.2);
        near(shape, metric(&mut simulation, "water", "volume"), area * 0.2, 0.02);
        let places = positions(&simulation, "water");
        let strays = places.iter().filter(|&&at| !is_in_stream(at)).count();
        at_most(
            "share that is out of the stream",
            strays as f64 / places.len() as f64,
            0.02,
        );
    }
}

#[test]
fn all_that_was_poured_is_there_or_is_counted() {
    let spout = "emitters: [(position: (0, 0.3, 0), velocity: (0, -1, 0), radius: 0.04)]";
    for (more, gravity, cause) in [
        ("drains: [(min: (-9, -9, -9), max: (9, 0, 9))]", G, "drained"),
        ("budget: 200", G, "over_budget"),
        (
            "tank: (min: (-0.05, 0.1, -0.05), max: (0.05, 0.34, 0.05))",
            G,
            "over_budget",
        ),
        ("budget: 9000", 300.0, "lost"),
    ] {
        let mut simulation = start(
            &format!(r#""water": Fluid({spout}, {more})"#),
            &format!("gravity: (0, -{gravity}, 0)"),
        );
        run(&mut simulation, 1.0);
        let counts = ["particles", cause].map(|name| metric(&mut simulation, "water", name));
        assert!(counts[1] > 100.0, "{cause}: {counts:?}");
        near(cause, (counts[0] + counts[1]) * 0.02f64.powi(3), PI * 0.04 * 0.04, 0.02);
    }
}

#[test]
fn taking_the_spouts_away_keeps_what_they_poured() {
    let objects = r#""water": Fluid(tank: (min: (-0.2, 0, -0.2), max: (0.2, 0.6, 0.2)), emitters: [()])"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 0.5);
    let count = positions(&simulation, "water").len();
    set(&mut simulation, "water.emitters", "[]");
    run(&mut simulation, 0.1);
    assert!(count > 200 && positions(&simulation, "water").len() == count);
}

#[test]
fn a_source_that_gives_nothing_gets_a_warning() {
    let full = "(min: (0, 0, 0), max: (0.2, 0.2, 0.2))";
    let rock = r#""rock": Body(shape: Sphere(radius: 0.3), position: (0, 0.5, 0), motion: Fixed), "ground": Ground"#;
    for (fields, words) in [
        ("emitters: [()]".into(), "inside `rock`, so it pours nothing"),
        ("emitters: [(position: (2, -1, 0))]".into(), "inside `ground`"),
        (
            "emitters: [(position: (2, 1, 0))], drains: [(min: (1, 0, -1), max: (3, 2, 1))]".into(),
            "inside a drain",
        ),
        (
            "emitters: [(position: (2, 1, 0), shape: Slit(span: (0, 1, 0)))]".into(),
            "no length",
        ),
        (
            "blocks: [(shape: Sphere(radius: 0.2), position: (0, 0.5, 0))]".into(),
            "empty, since it is inside `rock`",
        ),
        (
            format!("blocks: [{full}, (min: (1, 1, 1), max: (1.01, 1.01, 1.01))]"),
            "smaller than a particle",
        ),
        (
            format!("blocks: [{full}, (min: (1, 1, 1), max: (2, 1, 2))]"),
            "no volume",
        ),
        (
            format!("tank: {full}, blocks: [{full}, (min: (1, 1, 1), max: (2, 2, 2))]"),
            "outside the tank",
        ),
    ] {
        let fields: String = fields;
        assert_warns(&format!(r#""water": Fluid({fields}), {rock}"#), words);
    }
}
