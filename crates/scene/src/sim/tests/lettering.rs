//! Letters and drawings, wherever a shape serves.

use super::*;

const O: &str = r#"Text(text: "O", height: 0.6, depth: 0.1)"#;
/// A square of 1 m with a square hole of 0.5 m.
const FRAME: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 4">
    <path fill="#08f" fill-rule="evenodd" d="M0 0H4V4H0Z M1 1H3V3H1Z"/></svg>"##;

fn ball(name: &str, x: f64) -> String {
    format!(r#""{name}": Body(shape: Sphere(radius: 0.02), position: ({x}, 0.3, 0), restitution: 0),"#)
}

#[test]
fn a_ball_falls_through_the_hole_of_a_fixed_or_a_free_drawing() {
    for motion in ["Fixed", "Free"] {
        let frame = format!(
            r#""ground": Ground, "frame": Body(shape: Svg(path: "a.svg", depth: 0.1), position: (0, 0.05, 0),
            rotation_deg: (-90, 0, 0), motion: {motion}),"#
        );
        let objects = frame + &ball("through", 0.0) + &ball("onto", 0.375);
        let (_folder, source) = with_files(&[("a.svg", FRAME)], &objects);
        let mut simulation = Simulation::new(source.unwrap().scene);
        run(&mut simulation, 1.0);
        for (name, rest) in [("through", 0.02), ("onto", 0.12)] {
            let error = (position(&simulation, name).y - rest).abs();
            at_most(&format!("error of `{name}` on a {motion} frame, m"), error, 0.003);
        }
    }
}

#[test]
fn a_block_of_water_has_the_volume_of_its_drawing() {
    let water =
        r#""water": Fluid(spacing: 0.025, blocks: [(shape: Svg(path: "a.svg", depth: 0.1), position: (0, 1, 0))])"#;
    let (_folder, source) = with_files(&[("a.svg", FRAME)], water);
    let particles = positions(&Simulation::new(source.unwrap().scene), "water");
    let volume = particles.len() as f64 * 0.025_f64.powi(3);
    at_most("error of the volume", (volume / 0.075 - 1.0).abs(), 0.05);
    assert!(particles.iter().all(|own| own.x.abs().max((own.y - 1.0).abs()) > 0.24));
}

#[test]
fn a_letter_of_jelly_keeps_its_hole() {
    let jelly = format!(r#""o": SoftBody(shape: {O}, position: (0, 1, 0), cell_size: 0.04)"#);
    let points = positions(&start(&jelly, ""), "o");
    let distances = points.iter().map(|point| point.x.hypot(point.y - 1.0));
    assert!(distances.fold(f64::MAX, f64::min) > 0.08);
}

#[test]
fn letters_land_in_turn_and_stand_again_after_a_restart() {
    let objects = r#""ground": Ground, "word": Stack(shape: Text(text: "H IH", height: 0.3, depth: 0.15),
        layout: Letters(stagger: 1), restitution: 0)"#;
    let mut simulation = start(objects, r#"cues: [(at: 2, do: Restart(object: "word"))]"#);
    let first = positions(&simulation, "word");
    assert_eq!(first.len(), 3);
    run(&mut simulation, 0.55);
    let heights: Vec<f64> = positions(&simulation, "word").iter().map(|own| own.y).collect();
    assert!(heights[1] < 0.2 && heights[2] > 0.5, "{heights:?}");
    run(&mut simulation, 1.4);
    for letter in positions(&simulation, "word") {
        at_most("error of a standing letter's middle, m", (letter.y - 0.15).abs(), 0.01);
    }
    run(&mut simulation, 0.05);
    assert_eq!(positions(&simulation, "word"), first);
}
