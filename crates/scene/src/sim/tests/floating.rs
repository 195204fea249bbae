//! Soft bodies, cloth, chains and light bodies in a liquid.

use std::f64::consts::PI;

use kinetarium_solvers::random::Random;

use super::*;

/// A cubic tank of this side, a third full, fifteen particles across.
fn basin(side: f64) -> String {
    format!(
        r#""water": Fluid(tank: (min: (0, 0, 0), max: ({side}, {side}, {side})),
        blocks: [(min: (0, 0, 0), max: ({side}, {}, {side}))], spacing: {}),"#,
        side / 3.0,
        side / 15.0
    )
}

fn mean_height(simulation: &mut Simulation, name: &str, seconds: f64) -> f64 {
    let heights = watch(simulation, seconds, |simulation| centre(simulation, name).y);
    heights.iter().sum::<f64>() / heights.len() as f64
}

#[test]
fn a_slab_of_jelly_floats_as_archimedes_says_at_any_tick_rate() {
    for (rate, density) in [(10, 600.0), (24, 100.0), (60, 600.0), (240, 300.0)] {
        let jelly = format!(
            r#""it": SoftBody(shape: Box(size: (0.3, 0.15, 0.3)), position: (0.3, 0.4, 0.3), density: {density})"#
        );
        let mut simulation = start(&(basin(0.6) + &jelly), &format!("tick_rate: {rate}"));
        // A free fall to the floor would end at 2.5 m/s.
        at_most("a dropped jelly's speed", fastest(&mut simulation, "it", 4.0), 2.5);
        let draught = 0.15 * density / 1000.0;
        let error = mean_height(&mut simulation, "it", 1.0) - (0.2 + draught / 4.0 - draught + 0.075);
        at_most("error in its height, in spacings", error.abs() / 0.04, 0.5);
    }
}

#[test]
fn what_lies_flat_on_the_bottom_rises_if_it_is_lighter() {
    for (density, rises) in [(300, true), (850, true), (1200, false)] {
        let objects = format!(
            r#""water": Fluid(tank: (min: (-0.2, 0, -0.16), max: (0.2, 0.6, 0.16)), spacing: 0.026,
                blocks: [(min: (-0.2, 0, -0.16), max: (0.2, 0.28, 0.16))]),
            "block": Body(shape: Box(size: (0.14, 0.14, 0.14)), position: (0, 0.07, 0), density: {density})"#
        );
        let mut simulation = start(&objects, "");
        run(&mut simulation, 2.5);
        let height = position(&simulation, "block").y;
        assert!(if rises { height > 0.18 } else { height < 0.09 }, "{density}: {height}");
    }
}

#[test]
fn a_beach_ball_comes_to_rest_on_the_water_and_spills_none() {
    for (rate, radius, height) in [(60, 0.12, 0.35), (10, 0.12, 0.35), (60, 0.07, 1.2), (30, 0.07, 0.09)] {
        let ball = format!(
            r#""it": Cloth(shape: Ball(position: (0.3, {height}, 0.3), radius: {radius}, detail: 2), material: Rubber,
            pressure: 500, self_collision: false)"#
        );
        let mut simulation = start(&(basin(0.6) + &ball), &format!("tick_rate: {rate}"));
        let count = positions(&simulation, "water").len();
        run(&mut simulation, 5.0);
        at_most("a beach ball's speed", fastest(&mut simulation, "it", 0.5), 0.1);
        assert_eq!(positions(&simulation, "water").len(), count);
        // The cap that displaces 0.3 kg/m² of skin is about √(4 · 0.0003 m · radius) deep.
        let draught = f64::sqrt(0.0012 * radius);
        let error = lowest(&simulation, "it") - (0.2 - draught);
        at_most("error in its draught, in spacings", error.abs() / 0.04, 0.5);
    }
}

#[test]
fn nothing_that_is_dropped_in_water_gains_energy() {
    let mut random = Random::new(14);
    for case in 0..18 {
        let side = random.log_between(0.1, 4.0);
        let rate = random.log_between(10.0, 120.0).round();
        let density = random.log_between(5.0, 3000.0);
        let size = side * random.between(0.2, 0.4);
        let place = format!("position: ({0}, {1}, {0})", side / 2.0, side * random.between(0.6, 1.2));
        let object = match case % 3 {
            0 => format!(
                "Body(shape: Box(size: ({size}, {}, {size})), {place}, density: {density}, rotation_deg: (20, 0, 30))",
                size / 2.0
            ),
            1 => format!(
                "SoftBody(shape: Box(size: ({size}, {size}, {size})), {place}, density: {density}, cell_size: {},
                young_modulus: {})",
                size / 3.0,
                (300.0 * density * size).max(100.0)
            ),
            _ => format!(
                "Cloth(shape: Ball({place}, radius: {}, detail: 2), material: Rubber, pressure: {}, self_collision: false)",
                size / 2.0,
                60.0 / size
            ),
        };
        let mut simulation = start(
            &format!(r#"{} "it": {object}"#, basin(side)),
            &format!("tick_rate: {rate}"),
        );
        let count = positions(&simulation, "water").len();
        let before = scene_metric(&mut simulation, "total_energy");
        let energies = measure_over(&mut simulation, 2.5 * side.sqrt(), |simulation| {
            scene_metric(simulation, "total_energy")
        });
        at_most(
            &format!("energy over that at the start, at {rate} Hz for {object}"),
            highest(energies) / before,
            1.02,
        );
        assert_eq!(positions(&simulation, "water").len(), count);
    }
}

#[test]
fn a_tick_in_parts_is_those_ticks_at_the_higher_rate() {
    let objects = basin(0.6) + r#""it": SoftBody(shape: Box(size: (0.15, 0.15, 0.15)), position: (0.3, 0.4, 0.3))"#;
    let [slow, quick] = [10, 30].map(|rate| {
        let mut simulation = start(&objects, &format!("tick_rate: {rate}"));
        run(&mut simulation, 0.5);
        let mut simulation = simulation.snapshot().restore();
        run(&mut simulation, 0.5);
        positions(&simulation, "it")
    });
    assert_eq!(slow, quick);
}

/// A rope of 1 cm radius and of this density in kg/m³, which starts level and half way down in a basin of 0.6 m.
fn rope(density: f64) -> String {
    format!(
        r#""it": Chain(root: (0.05, 0.1, 0.3), direction: (1, 0, 0), length: 0.45, density: {})"#,
        density * PI * 1e-4
    )
}

#[test]
fn a_light_rope_floats_and_a_heavy_one_sinks() {
    for rate in [10, 60] {
        for (density, wanted) in [(20.0, 0.21), (500.0, 0.2), (1300.0, 0.01), (7800.0, 0.01)] {
            let mut simulation = start(&(basin(0.6) + &rope(density)), &format!("tick_rate: {rate}"));
            run(&mut simulation, 5.0);
            let error = positions(&simulation, "it")[12].y - wanted;
            at_most(
                &format!("error in the height of a rope of {density} kg/m³, in spacings"),
                error.abs() / 0.04,
                0.5,
            );
            at_most("its speed", fastest(&mut simulation, "it", 0.5), 0.05);
        }
    }
}

#[test]
fn a_stream_carries_a_rope_and_is_slowed_by_it() {
    let stream = r#""water": Fluid(emitters: [(position: (-0.15, 0, 0), velocity: (1, 0, 0), radius: 0.14)], spacing: 0.04,
        drains: [(min: (0.5, -9, -9), max: (9, 9, 9))]),"#;
    let [alone, with_rope] = ["false", "true"].map(|collide| {
        let rope = format!(r#""it": Chain(root: (0, 0.1, 0), length: 0.2, density: 0.3, collide: {collide})"#);
        let mut simulation = start(&(stream.to_owned() + &rope), "gravity: (0, 0, 0)");
        run(&mut simulation, 0.6);
        let energy = metric(&mut simulation, "water", "kinetic_energy");
        run(&mut simulation, 3.0);
        (energy, positions(&simulation, "it")[12].x)
    });
    assert!(alone.1.abs() < 1e-3 && with_rope.1 > 0.18, "{alone:?} {with_rope:?}");
    assert!(with_rope.0 < alone.0, "{alone:?} {with_rope:?}");
}

#[test]
fn a_sheet_lies_still_on_water_and_a_moored_balloon_stands_still_in_it() {
    let sheet = "Cloth(shape: Rect(corner: (0.15, 0.3, 0.15), u: (0.3, 0, 0), v: (0, 0, 0.3), resolution: (12, 12)))";
    let balloon =
        "Cloth(shape: Ball(position: (0.3, 0.09, 0.3), radius: 0.07, detail: 2), material: Rubber, pressure: 500,
        self_collision: false, pins: [(min: (0, 0, 0), max: (1, 0.035, 1))])";
    for (object, rate) in [(sheet, 10), (sheet, 60), (balloon, 60)] {
        let mut simulation = start(
            &format!(r#"{} "it": {object}"#, basin(0.6)),
            &format!("tick_rate: {rate}"),
        );
        let count = positions(&simulation, "water").len();
        run(&mut simulation, 4.0);
        at_most("its speed", fastest(&mut simulation, "it", 0.5), 0.1);
        assert_eq!(positions(&simulation, "water").len(), count);
    }
}

#[test]
fn a_jelly_a_ball_and_its_rope_float_together() {
    let objects = r#"
        "jelly": SoftBody(shape: Box(size: (0.2, 0.1, 0.2)), position: (0.17, 0.3, 0.3), density: 300),
        "ball": Body(shape: Sphere(radius: 0.08), position: (0.37, 0.3, 0.3), density: 200),
        "rope": Chain(root: (0.45, 0.3, 0.3), attach_to: "ball", direction: (0.3, 0, 1), length: 0.25, density: 0.1)"#;
    for rate in [10, 60] {
        let mut simulation = start(&(basin(0.6) + objects), &format!("tick_rate: {rate}"));
        let before = scene_metric(&mut simulation, "total_energy");
        let energies = measure_over(&mut simulation, 5.0, |simulation| {
            scene_metric(simulation, "total_energy")
        });
        at_most("energy over that at the start", highest(energies) / before, 1.02);
        for name in ["jelly", "ball", "rope"] {
            at_most("its speed", fastest(&mut simulation, name, 0.3), 0.1);
        }
        assert!(lowest(&simulation, "jelly") > 0.14 && positions(&simulation, "rope")[12].y > 0.18);
    }
}

#[test]
fn a_characters_hair_floats() {
    let height = |more: &str| {
        let objects = format!(
            r#""it": Character(scale: 0.5, hair: (target_weight: 0, stiffness: 0, limits: None, density: 0.05)), {more}"#
        );
        let mut simulation = start(&objects, "");
        run(&mut simulation, 1.5);
        let points = positions(&simulation, "it");
        points[points.len() - 1].y - points[0].y
    };
    let tank = "(min: (-0.3, 0.5, -0.4), max: (0.3, 1.3, 0.2))";
    let water = format!(r#""water": Fluid(tank: {tank}, blocks: [{tank}], spacing: 0.05)"#);
    assert!(height("") < -0.05 && height(&water) > 0.05);
}
