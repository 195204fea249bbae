use kinetarium_solvers::random::Random;

use kinetarium_core::kinds::deformable::DeformableState;

use super::*;

/// One square metre, hung from its top edge at y = 2.
fn hanging(points: u32, fields: &str) -> String {
    let shape = format!("Rect(corner: (0, 2, 0), u: (1, 0, 0), v: (0, -1, 0), resolution: ({points}, {points}))");
    format!(r#""sheet": Cloth(shape: {shape}, pins: [(min: (-1, 1.999, -1), max: (2, 3, 1))], {fields})"#)
}

pub fn level(name: &str, height: f64, side: f64, points: u32, fields: &str) -> String {
    let half = side / 2.0;
    format!(
        r#""{name}": Cloth(shape: Rect(corner: (-{half}, {height}, -{half}), u: ({side}, 0, 0), v: (0, 0, {side}), resolution: ({points}, {points})), {fields})"#
    )
}

pub const RIM: &str = "pins: [(min: (-1, 0, -1), max: (-0.499, 2, 1)), (min: (0.499, 0, -1), max: (1, 2, 1)),
    (min: (-1, 0, -1), max: (1, 2, -0.499)), (min: (-1, 0, 0.499), max: (1, 2, 1))]";

#[test]
fn a_hanging_sheet_sags_by_its_stiffness_at_any_resolution_and_tick_rate() {
    for (points, tick_rate, regions, stiffness) in [
        (11, 60, "", 25.0),
        (41, 60, "", 25.0),
        (21, 30, "", 25.0),
        (21, 240, "", 25.0),
        (21, 60, "(stretch: 2)", 50.0),
    ] {
        let sheet = hanging(
            points,
            &format!("density: 0.2, stretch_stiffness: 25, damping: 0.1, regions: [{regions}]"),
        );
        let mut simulation = start(&sheet, &format!("tick_rate: {tick_rate}"));
        run(&mut simulation, 4.0);
        near(
            &format!("sag of {stiffness} N/m at {points} points and {tick_rate} Hz, m"),
            1.0 - lowest(&simulation, "sheet"),
            0.2 * G / (2.0 * stiffness),
            0.08,
        );
    }
}

#[test]
fn a_cantilever_droops_by_its_bend_stiffness() {
    // The clamp is effectively halfway between the last two rows that it holds.
    for (rows, cell_aspect, length, stiffness, tick_rate) in [
        (11, 1.0, 0.2, 0.01, 60),
        (21, 1.0, 0.2, 0.01, 60),
        (21, 1.0, 0.2, 0.005, 30),
        (81, 1.0, 0.2, 0.1, 60),
        (41, 8.0, 0.2, 0.01, 240),
        (21, 0.3, 2.0, 10.0, 60),
        (12, 1.0, 0.02, 1e-5, 60),
    ] {
        let spacing = length / f64::from(rows - 2);
        let shape = format!(
            "Rect(corner: (0, 1, 0), u: (0, 0, {}), v: ({}, 0, 0), resolution: (5, {rows}))",
            4.0 * cell_aspect * spacing,
            length + spacing
        );
        let pins = format!("[(min: (-1, 0, -1), max: ({}, 2, 1))]", 1.1 * spacing);
        let mut simulation = start(
            &format!(
                r#""strip": Cloth(shape: {shape}, pins: {pins}, density: 0.2, bend_stiffness: {stiffness}, damping: 0.2, self_collision: false)"#
            ),
            &format!("tick_rate: {tick_rate}"),
        );
        run(&mut simulation, 2.0);
        let free_length = length + spacing / 2.0;
        let slope = 0.2 * G * free_length.powi(3) / (8.0 * stiffness);
        near(
            &format!("droop of {stiffness} N·m at {rows} rows, m"),
            1.0 - lowest(&simulation, "strip"),
            // The elastica droops a little less than the linear beam.
            free_length * slope * (1.0 - 0.74 * slope * slope),
            0.03,
        );
    }
}

#[test]
fn a_pin_at_20_metres_a_second_does_not_stretch_it() {
    let sheet = hanging(21, "").replace("max: (2, 3, 1)", r#"max: (2, 3, 1), attach_to: "rod""#);
    let rod = r#""rod": Body(position: (0, 3, 0), motion: Oscillate(amplitude: (0, 0, 3.2), frequency: 1))"#;
    let mut simulation = start(&format!("{sheet}, {rod}"), "");
    let length = |simulation: &Simulation| {
        positions(simulation, "sheet")
            .iter()
            .skip(10)
            .step_by(21)
            .collect::<Vec<_>>()
            .windows(2)
            .map(|pair| pair[0].distance(*pair[1]))
            .sum::<f64>()
    };
    at_most(
        "stretch behind a pin at 20 m/s",
        highest(watch(&mut simulation, 3.0, length)) - 1.0,
        0.03,
    );
}

#[test]
fn air_slows_a_fall_and_damping_does_not() {
    let mut simulation = start(&level("sheet", 0.0, 1.0, 8, "drag_coefficient: 0, damping: 0.5"), "");
    run(&mut simulation, 1.0);
    near(
        "fall with damping and no air, m",
        -centre(&simulation, "sheet").y,
        G / 2.0,
        0.003,
    );

    let mut simulation = start(&level("sheet", 0.0, 1.0, 8, "density: 0.2, bend_stiffness: 0.1"), "");
    let heights = watch(&mut simulation, 1.0, |simulation| centre(simulation, "sheet").y);
    near(
        "terminal speed of a flat sheet, m/s",
        (heights[58] - heights[59]) * 60.0,
        (2.0 * 0.2 * G / (1.2 * 1.2)).sqrt(),
        0.05,
    );
}

#[test]
fn it_rests_on_every_shape_without_entering_it() {
    let shapes = [
        "Sphere(radius: 0.2)",
        "Box(size: (0.4, 0.4, 0.4))",
        "Cylinder(radius: 0.2, length: 0.4)",
        "Capsule(radius: 0.1, length: 0.2)",
        "Compound(parts: [(shape: Box(size: (0.4, 0.2, 0.4)), position: (0, 0.1, 0))])",
    ];
    for shape in shapes {
        let body = format!(r#""body": Body(shape: {shape}, motion: Fixed, friction: 1)"#);
        let mut simulation = start(
            &format!("{body}, {}", level("sheet", 1.4, 0.8, 21, "friction: 1, damping: 0.05")),
            "",
        );
        run(&mut simulation, 3.0);
        near(
            &format!("height of cloth on a {shape}, m"),
            positions(&simulation, "sheet")[220].y,
            1.204,
            0.005,
        );
        assert!(lowest(&simulation, "sheet") < 1.1);
    }
}

#[test]
fn a_hammock_bears_a_ball_and_stops_a_fast_pellet() {
    let sheet = level(
        "sheet",
        1.0,
        1.0,
        21,
        &format!("{RIM}, stretch_stiffness: 2000, damping: 0.02"),
    );
    let mut simulation = start(
        &format!(r#"{sheet}, "ball": Body(position: (0, 1.11, 0), density: 500)"#),
        "",
    );
    let heights = watch(&mut simulation, 4.0, |simulation| position(simulation, "ball").y);
    assert!(
        heights.iter().all(|height| (0.9..=1.11).contains(height)) && heights[239] < 1.07,
        "{heights:?}"
    );

    let pellet = r#""pellet": Body(shape: Sphere(radius: 0.005), position: (0.02, 2, 0.03), velocity: (0, -40, 0))"#;
    let mut simulation = start(&format!("{sheet}, {pellet}"), "");
    // It may bounce out over the rim.
    let path = watch(&mut simulation, 1.0, |simulation| position(simulation, "pellet"));
    let mut over_the_sheet = path.iter().take_while(|place| place.x.abs().max(place.z.abs()) < 0.5);
    assert!(path[10].y > 1.0 && over_the_sheet.all(|place| place.y > 0.9));
}

#[test]
fn a_pinned_body_hangs_from_it() {
    let sheet = hanging(11, "stretch_stiffness: 100, density: 0.2, damping: 0.1").replace(
        ")], ",
        r#"), (min: (-1, 0, -1), max: (2, 1.001, 1), attach_to: "bar")], "#,
    );
    let mut simulation = start(
        &format!(
            r#"{sheet}, "bar": Body(shape: Box(size: (1, 0.02, 0.02)), position: (0.5, 0.95, 0), mass: 1, linear_damping: 4)"#
        ),
        "",
    );
    run(&mut simulation, 4.0);
    near(
        "drop of a bar on a sheet, m",
        0.95 - position(&simulation, "bar").y,
        (1.0 + 0.1) * G / 100.0,
        0.1,
    );
}

#[test]
fn sheets_do_not_pass_through_themselves_or_each_other() {
    let strip = "Rect(corner: (0, 0.1, 0), u: (0.1, 0, 0), v: (0, 0.6, 0.02), resolution: (6, 31))";
    let mut simulation = start(
        &format!(
            r#""ground": Ground(friction: 0.8), "strip": Cloth(shape: {strip}, thickness: 0.02, bend_stiffness: 1e-6)"#
        ),
        "",
    );
    run(&mut simulation, 3.0);
    let points = positions(&simulation, "strip");
    let gaps = points
        .iter()
        .enumerate()
        .flat_map(|(i, a)| points.iter().skip(i + 24).map(|b| -a.distance(*b)));
    assert!(-highest(gaps) > 0.017 && highest(points.iter().map(|point| point.y)) < 0.3);

    let mut simulation = start(
        &format!(
            "{}, {}",
            level("below", 1.0, 1.0, 21, RIM),
            level("above", 1.5, 0.5, 11, "drag_coefficient: 0")
        ),
        "",
    );
    run(&mut simulation, 2.0);
    let gap = lowest(&simulation, "above") - lowest(&simulation, "below");
    near("gap between two sheets, m", gap, 0.008, 0.1);
}

#[test]
fn a_shot_tears_it_and_a_cut_parts_it() {
    let sheet = level("sheet", 1.0, 1.0, 21, &format!("{RIM}, tear_strain: 0.2"));
    let mut simulation = start(&sheet, "");
    run(&mut simulation, 1.0);
    assert_eq!(positions(&simulation, "sheet").len(), 441);
    let mut simulation = start(
        &format!(r#"{sheet}, "ball": Body(position: (0, 1.5, 0), velocity: (0, -10, 0))"#),
        "",
    );
    run(&mut simulation, 1.0);
    assert!(positions(&simulation, "sheet").len() > 450 && position(&simulation, "ball").y < -3.0);

    let mut simulation = start(
        &hanging(11, ""),
        "cues: [(at: 0.5, do: Cut(apex: (0.5, 1.5, 5), from: (-1, 1.52, 0), to: (2, 1.52, 0)))]",
    );
    run(&mut simulation, 1.5);
    let points = positions(&simulation, "sheet");
    assert_eq!(
        (points.len(), points.iter().filter(|point| point.y < 1.4).count()),
        (132, 66)
    );
}

#[test]
fn a_balloon_swells_by_laplace_s_law_and_helium_lifts_it() {
    let balloon = "shape: Ball(radius: 0.2), stretch_stiffness: 100, density: 0.5, damping: 0.2";
    let mut simulation = start(
        &format!(r#""balloon": Cloth({balloon}, pressure: 30)"#),
        "gravity: (0, 0, 0)",
    );
    run(&mut simulation, 2.0);
    let growth = 1.0 + metric(&mut simulation, "balloon", "volume_error");
    // A mesh of triangles has a Poisson's ratio of a third, so it stretches both ways by two thirds of tension over stiffness.
    let tension = 30.0 / (growth * growth) * 0.2 * growth.cbrt().powi(2) / 2.0;
    near(
        "strain of a balloon",
        growth.cbrt() - 1.0,
        tension / 100.0 * 2.0 / 3.0,
        0.12,
    );

    let mut simulation = start(
        r#""balloon": Cloth(shape: Ball(radius: 0.3), density: 0.03, pressure: 5, gas_density: 0.17)"#,
        "",
    );
    run(&mut simulation, 1.0);
    assert!(centre(&simulation, "balloon").y > 2.0);
}

#[test]
fn a_slider_lifts_a_loaded_sheet_and_does_not_throw_it() {
    let mut simulation = start(&hanging(21, "density: 0.2, stretch_stiffness: 25, damping: 0.05"), "");
    run(&mut simulation, 4.0);
    set(&mut simulation, "sheet.stretch_stiffness", "2500");
    at_most(
        "speed after stiffening 100-fold, m/s",
        fastest(&mut simulation, "sheet", 2.0),
        1.0,
    );
    assert!(lowest(&simulation, "sheet") > 0.99);
}

#[test]
fn a_hand_lifts_it_and_a_teleport_carries_it() {
    let cues = r#"cues: [(do: Grab(object: "sheet", index: 0, position: (-0.5, 0.01, -0.5))), (do: Drag(position: (0, 2, 0)))]"#;
    let mut simulation = start(
        &format!(r#""ground": Ground, {}"#, level("sheet", 0.01, 1.0, 11, "")),
        cues,
    );
    run(&mut simulation, 3.0);
    assert!(position(&simulation, "sheet").distance(DVec3::Y * 2.0) < 0.05 && lowest(&simulation, "sheet") > 0.2);

    let sheet =
        hanging(11, "damping: 0.1").replace("max: (2, 3, 1)", r#"max: (2, 3, 1), attach_to: "her", bone: "head""#);
    let mut simulation = start(&format!(r#"{sheet}, "her": Character(position: (0, 0, 1))"#), "");
    run(&mut simulation, 1.0);
    set(&mut simulation, "her.position", "(500, 0, 1)");
    at_most(
        "speed after a teleport, m/s",
        fastest(&mut simulation, "sheet", 1.0),
        0.1,
    );
    assert!(position(&simulation, "sheet").x > 499.0);
}

#[test]
fn a_state_that_is_no_number_is_reset_and_reported() {
    let mut simulation = start(
        &format!(r#"{}, "ball": Body(position: (0.5, 1.5, 0.12))"#, hanging(11, "")),
        "",
    );
    run(&mut simulation, 0.1);
    simulation
        .object_mut("sheet")
        .get_mut::<DeformableState>()
        .unwrap()
        .body
        .points
        .velocities[60]
        .x = f32::NAN;
    run(&mut simulation, 0.1);
    assert!(simulation.take_notices()[0].starts_with("sheet: its state was no longer a number"));
    assert!(metric(&mut simulation, "sheet", "resets") == 1.0 && centre(&simulation, "sheet").is_finite());
    near(
        "fall of the ball beside it, m",
        1.5 - position(&simulation, "ball").y,
        G * 0.02,
        0.01,
    );
}

/// Sets each of these fields to an end of its declared range, or anywhere between.
pub fn scramble(simulation: &mut Simulation, fields: &[&str], random: &mut Random) -> String {
    let mut chosen = String::new();
    for path in fields {
        let slot = simulation
            .scene()
            .get(&simulation.scene().path(path).unwrap())
            .unwrap()
            .1
            .required();
        let min = slot.limits.min;
        let max = slot.limits.max;
        let value = [
            min,
            max,
            random.log_between(min.max(1e-6 * max), max),
            random.between(slot.limits.slider.0, slot.limits.slider.1),
        ][random.below(4)];
        let value = if matches!(slot.kind, crate::schema::Kind::Number { whole: true }) {
            value.round().min(6.0)
        } else {
            value
        };
        if random.unit() < 0.7 {
            set(simulation, path, &value.to_string());
            chosen += &format!("{path}={value} ");
        }
    }
    chosen
}

/// Whether it has stayed a number, and gone no faster than a fall, a blast or a gale could send it.
pub fn assert_calm(simulation: &mut Simulation, name: &str, seconds: f64, chosen: &str) {
    let speed = fastest(simulation, name, seconds);
    assert!(
        speed < 60.0 && metric(simulation, name, "resets") == 0.0,
        "{speed} m/s with {chosen}"
    );
}

#[test]
fn no_position_of_any_slider_makes_it_explode() {
    let fields = [
        "sheet.density",
        "sheet.stretch_stiffness",
        "sheet.shear_stiffness",
        "sheet.bend_stiffness",
        "sheet.thickness",
        "sheet.friction",
        "sheet.damping",
        "sheet.drag_coefficient",
        "sheet.lift_coefficient",
        "sheet.tear_strain",
        "sheet.substeps",
        "sheet.iterations",
    ];
    let mut random = Random::new(13);
    for round in 0..40 {
        let sheet = if round % 2 == 0 {
            hanging(8, "")
        } else {
            level("sheet", 1.0, 1.0, 8, "")
        };
        let mut simulation = start(
            &format!(
                r#"{sheet}, "wind": Wind(velocity: (3, 0, 6)), "ground": Ground, "ball": Body(position: (0.2, 0.5, 0.2), motion: Fixed)"#
            ),
            "",
        );
        let mut chosen = String::new();
        for _ in 0..2 {
            chosen += &scramble(&mut simulation, &fields, &mut random);
            assert_calm(&mut simulation, "sheet", 2.0, &chosen);
        }
    }
}
