//! Stiff sheets, sheets behind fast pins, and soft bodies made of parts.

use super::*;

#[test]
fn a_plate_held_at_three_corners_twists_by_its_bend_stiffness() {
    // A quarter of the weight bears on the free corner, which sinks by that force times the area over twice the stiffness.
    for (points, stiffness) in [(9, 0.2), (25, 0.2)] {
        let pins = [(0.0, 0.0), (0.4, 0.0), (0.0, 0.4)]
            .map(|(x, z)| {
                format!(
                    "(min: ({}, 0, {}), max: ({}, 2, {}))",
                    x - 1e-3,
                    z - 1e-3,
                    x + 1e-3,
                    z + 1e-3
                )
            })
            .join(", ");
        let shape =
            format!("Rect(corner: (0, 1, 0), u: (0.4, 0, 0), v: (0, 0, 0.4), resolution: ({points}, {points}))");
        let fields = format!("density: 0.2, bend_stiffness: {stiffness}, damping: 0.2, self_collision: false");
        let mut simulation = start(
            &format!(r#""plate": Cloth(shape: {shape}, pins: [{pins}], {fields})"#),
            "",
        );
        run(&mut simulation, 1.5);
        near(
            &format!("sinking of a corner of {stiffness} N·m at {points} points, m"),
            1.0 - positions(&simulation, "plate")[points * points - 1].y,
            0.2 * G * 0.16 / 4.0 * 0.16 / (2.0 * stiffness),
            0.1,
        );
    }
}

#[test]
fn pins_at_19_metres_a_second_stretch_no_edge_far() {
    for (points, amplitude, tick_rate) in [(21, "(0, 0, 3)", 60), (21, "(3, 0, 0)", 30), (32, "(0, 0, 3)", 60)] {
        let shape = format!("Rect(corner: (0, 2, 0), u: (1, 0, 0), v: (0, -1, 0), resolution: ({points}, {points}))");
        let pins = r#"[(min: (-1, 1.999, -1), max: (2, 3, 1), attach_to: "rod")]"#;
        let rod = format!("Body(position: (0, 3, 0), motion: Oscillate(amplitude: {amplitude}, frequency: 1))");
        let mut simulation = start(
            &format!(r#""sheet": Cloth(shape: {shape}, pins: {pins}, self_collision: false), "rod": {rod}"#),
            &format!("tick_rate: {tick_rate}"),
        );
        let strains = measure_over(&mut simulation, 2.0, |simulation| {
            metric(simulation, "sheet", "stretch")
        });
        // Cotton's edges turn rigid at 3%, and the air alone pulls at 260 N/m, which would strain them by 6.5%.
        at_most(
            &format!("strain of an edge at {points} points, along {amplitude}"),
            highest(strains),
            0.065,
        );
    }
}

#[test]
fn a_soft_body_of_thin_and_thick_parts_stays_whole() {
    let parts = "(shape: Sphere(radius: 0.15)),
        (shape: Capsule(radius: 0.012, length: 0.3), position: (0.2, 0.1, 0.02), rotation_deg: (10, 0, -55)),
        (shape: Sphere(radius: 0.03), position: (0, 0.17, 0))";
    for cell_size in [0.035, 0.05, 0.08] {
        let jelly = format!(
            "SoftBody(shape: Compound(parts: [{parts}]), position: (0, 1, 0), cell_size: {cell_size}, young_modulus: 5e5)"
        );
        let mut simulation = start(&format!(r#""ground": Ground, "jelly": {jelly}"#), "");
        let reach = |simulation: &Simulation| {
            let middle = centre(simulation, "jelly");
            highest(
                positions(simulation, "jelly")
                    .iter()
                    .map(|point| point.distance(middle)),
            )
        };
        let before = reach(&simulation);
        run(&mut simulation, 2.0);
        // A thin part may droop toward the middle, but only a loose one gets farther from it.
        at_most(
            &format!("growth of its reach in cells of {cell_size} m"),
            reach(&simulation) / before - 1.0,
            0.05,
        );
    }
}
