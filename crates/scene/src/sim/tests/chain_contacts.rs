//! Chains against poles, each other, cloth and soft bodies.

use std::f64::consts::PI;

use super::*;

/// The acceleration of `load` kilograms against one, on a rope over half a turn of a pole, and the load's speed.
fn over_a_pole(load: f64, friction: f64, tick_rate: u32) -> (f64, f64) {
    let weight = |x: f64| {
        format!(
            "Body(shape: Sphere(radius: 0.04), position: ({x}, 1.5, 0), mass: 1, linear_damping: 15, sleeps: false)"
        )
    };
    let objects = format!(
        r#""pole": Body(shape: Cylinder(radius: 0.1, length: 1), rotation_deg: (90, 0, 0), position: (0, 2.1, 0),
            motion: Fixed, friction: {friction}),
        "heavy": {}, "light": {},
        "rope": Chain(attach_to: "heavy", root: (-0.11, 1.5, 0), end: (attach_to: "light"), direction: (0, 1, 0),
            length: 2.1, segments: 70, density: 0.02, damping: 0, drag: 0, friction: {friction})"#,
        weight(-0.11),
        weight(0.11)
    );
    let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
    run(&mut simulation, 2.0);
    set(&mut simulation, "heavy.mass", &load.to_string());
    set(&mut simulation, "heavy.linear_damping", "0");
    set(&mut simulation, "light.linear_damping", "0");
    let [first, second, third] = [0.1, 0.2, 0.2].map(|seconds| {
        run(&mut simulation, seconds);
        -position(&simulation, "heavy").y
    });
    ((third - 2.0 * second + first) / 0.04, (third - second) / 0.2)
}

#[test]
fn a_rope_on_a_pole_holds_and_slips_by_the_capstan_equation() {
    for (load, friction, tick_rate) in [(2.0, 0.3, 60), (1.2, 0.3, 20), (4.0, 0.6, 60)] {
        let (_, speed) = over_a_pole(load, friction, tick_rate);
        at_most(&format!("creep of {load} kg, m/s"), speed.abs(), 0.002);
    }
    let ratio = (0.3 * PI).exp();
    let (acceleration, _) = over_a_pole(5.0, 0.3, 60);
    near(
        "fall of 5 kg, m/s²",
        acceleration,
        G * (5.0 - ratio) / (5.0 + ratio),
        0.1,
    );
}

/// A slack line between two posts, along z.
const LINE: &str =
    r#""line": Chain(root: (0, 1, -0.5), end: (position: (0, 1, 0.5)), length: 1.02, segments: 20, settled: true)"#;

#[test]
fn a_chain_that_falls_across_another_stays_on_it() {
    for (height, radius, tick_rate) in [(1.1, 0.01, 60), (1.6, 0.002, 60), (1.4, 0.01, 10)] {
        let objects = format!(
            r#"{LINE}, "rope": Chain(root: (-0.5, {height}, 0.02), direction: (1, 0, 0), length: 1.6, segments: 24, radius: {radius})"#
        );
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        let unloaded = centre(&simulation, "line");
        run(&mut simulation, 3.0);
        let rope = positions(&simulation, "rope");
        let is_on_the_line = |point: &DVec3| point.x.abs() < 0.07 && point.y > 0.85;
        assert!(rope.iter().any(is_on_the_line), "{rope:?}");
        assert!(
            centre(&simulation, "line").distance(unloaded) > 0.005,
            "the line gives way"
        );
    }
}

#[test]
fn two_slings_hold_a_weight_where_they_cross() {
    let objects = format!(
        r#"{LINE}, "weight": Body(shape: Sphere(radius: 0.05), position: (0, 0.7, 0.01), mass: 10, linear_damping: 3),
        "sling": Chain(attach_to: "weight", root: (-0.05, 0.7, 0.01), end: (attach_to: "weight", position: (0.05, 0.7, 0.01)),
            direction: (0, 1, 0), length: 0.7, segments: 16)"#
    );
    let mut simulation = start(&objects, "");
    run(&mut simulation, 3.0);
    near(
        "height of the weight, m",
        position(&simulation, "weight").y,
        0.9 + 0.02 - 0.335,
        0.06,
    );
}

#[test]
fn a_chain_lies_on_cloth_and_on_jelly() {
    let net = r#"Cloth(shape: Rect(corner: (-0.5, 1, -0.5), u: (1, 0, 0), v: (0, 0, 1), resolution: (7, 7)),
        pins: [(min: (-1, 0, -1), max: (-0.499, 2, 1)), (min: (0.499, 0, -1), max: (1, 2, 1))])"#;
    let jelly = "SoftBody(shape: Box(size: (1, 0.2, 1)), position: (0, 0.9, 0), cell_size: 0.2,
        pins: [(min: (-1, 0, -1), max: (1, 0.81, 1))])";
    for (bed, tick_rate) in [(net, 60), (net, 10), (jelly, 60)] {
        let objects = format!(
            r#""bed": {bed}, "rope": Chain(root: (-0.2, 1.3, 0), direction: (1, 0, 0.3), length: 0.6, segments: 24, radius: 0.003)"#
        );
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        let depths = watch(&mut simulation, 2.0, |simulation| 1.0 - lowest(simulation, "rope"));
        at_most("depth of the rope, m", highest(depths), 0.08);
    }
}

#[test]
fn a_chain_pushes_a_curtain_aside() {
    let objects = r#""curtain": Cloth(shape: Rect(corner: (0, 2, -0.3), u: (0, 0, 0.6), v: (0, -1, 0), resolution: (8, 12)),
            pins: [(min: (-1, 1.999, -1), max: (1, 3, 1))]),
        "rope": Chain(root: (-0.1, 1.95, 0.01), direction: (-1, 0, 0), length: 0.8, density: 2)"#;
    let mut simulation = start(objects, "");
    let swings = watch(&mut simulation, 1.0, |simulation| centre(simulation, "curtain").x);
    assert!(highest(swings) > 0.1);
}

#[test]
fn the_strands_of_one_chain_meet_only_when_asked() {
    for (self_collision, wanted) in [(false, 0.0), (true, 0.04)] {
        let objects = format!(
            r#""hair": Chain(branches: (count: 2, width: 0, spread_deg: 60, fringe: true), radius: 0.02, damping: 0.1,
                self_collision: {self_collision})"#
        );
        let mut simulation = start(&objects, "");
        run(&mut simulation, 4.0);
        let points = positions(&simulation, "hair");
        at_most(
            "error in the gap between the tips, m",
            (points[12].distance(points[25]) - wanted).abs(),
            0.005,
        );
    }
}
