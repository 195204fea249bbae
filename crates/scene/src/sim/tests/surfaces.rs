//! Cloth and soft bodies against obstacles, each other and themselves.

use bevy::math::DQuat;
use kinetarium_core::kinds::deformable::DeformableState;
use kinetarium_solvers::{random::Random, xpbd::Matter};

use super::{
    cloth::{RIM, level},
    *,
};

fn triangles(simulation: &Simulation, name: &str) -> Vec<[DVec3; 3]> {
    let points = positions(simulation, name);
    let triangles = match &state::<DeformableState>(simulation, name).body.matter {
        Matter::Cloth(cloth) => &cloth.triangles,
        Matter::Solid(solid) => &solid.faces,
    };
    let corners = |triangle: &[u32; 3]| triangle.map(|point| points[point as usize]);
    triangles.iter().map(corners).collect()
}

fn pierces([from, to]: [DVec3; 2], [a, b, c]: [DVec3; 3]) -> bool {
    let normal = (b - a).cross(c - a);
    let sides = DVec3::from([[a, b], [b, c], [c, a]].map(|[p, q]| (p - from).cross(q - from).dot(to - from)));
    normal.dot(from - a) * normal.dot(to - a) < 0.0 && (sides.min_element() > 0.0 || sides.max_element() < 0.0)
}

/// The number of pairs of triangles of which the first pierces the second. Those that share a corner do not count.
fn crossings(first: &[[DVec3; 3]], second: &[[DVec3; 3]]) -> usize {
    let longest = highest(
        first
            .iter()
            .chain(second)
            .map(|[a, b, c]| a.distance(*b).max(a.distance(*c))),
    );
    let crosses = |own: &[DVec3; 3], theirs: &[DVec3; 3]| {
        (own[0].x - theirs[0].x).abs() < 2.0 * longest
            && own[0].distance(theirs[0]) < 2.0 * longest
            && !own.iter().any(|corner| theirs.contains(corner))
            && (0..3).any(|side| pierces([own[side], own[(side + 1) % 3]], *theirs))
    };
    let count = |own| second.iter().filter(|theirs| crosses(own, theirs)).count();
    first.iter().map(count).sum()
}

/// Boxes, by their least and greatest corners, as one OBJ file.
fn boxes_obj(boxes: &[[DVec3; 2]]) -> String {
    let mut text = String::new();
    for [low, high] in boxes {
        for corner in 0..8 {
            let mask = [4, 2, 1].map(|bit| corner & bit != 0);
            let DVec3 { x, y, z } = DVec3::select(mask.into(), *high, *low);
            text += &format!("v {x} {y} {z}\n");
        }
        text += "f -8 -7 -5 -6\nf -4 -2 -1 -3\nf -8 -4 -3 -7\nf -6 -5 -1 -2\nf -8 -6 -2 -4\nf -7 -3 -1 -5\n";
    }
    text
}

/// Places all over some triangles.
fn samples(triangles: &[[DVec3; 3]]) -> impl Iterator<Item = DVec3> {
    let steps = (0..=6).flat_map(|u| (0..=6 - u).map(move |v| [u, v].map(|step| f64::from(step) / 6.0)));
    let over = move |&[a, b, c]: &[DVec3; 3]| steps.clone().map(move |[u, v]| a + (b - a) * u + (c - a) * v);
    triangles.iter().flat_map(over)
}

#[test]
fn a_net_stops_whatever_is_dropped_on_it_and_gives_back_no_more_than_it_got() {
    for (kind, fields, points, tick_rate) in [
        ("Body", "shape: Sphere(radius: 0.1), density: 7850", 16, 60),
        ("Body", "shape: Sphere(radius: 0.02), density: 7850", 8, 20),
        ("Body", "shape: Box, rotation_deg: (35, 0, 45), density: 7850", 16, 240),
        (
            "Body",
            "shape: Cylinder(radius: 0.01, length: 0.3), density: 7850",
            12,
            60,
        ),
        ("SoftBody", "shape: Sphere(radius: 0.12)", 21, 60),
    ] {
        let net = level("net", 1.0, 1.0, points, RIM);
        let mut simulation = start(
            &format!(r#"{net}, "load": {kind}({fields}, position: (0.013, 1.6, 0.02))"#),
            &format!("tick_rate: {tick_rate}"),
        );
        let heights = watch(&mut simulation, 0.9, |simulation| centre(simulation, "load").y);
        let depth = highest(heights.iter().map(|height| 1.0 - height));
        at_most(&format!("depth under the rim of {fields}, m"), depth, 0.35);
        at_most("its greatest height, m", highest(heights), 1.6);
    }
}

#[test]
fn soft_cubes_stand_on_each_other() {
    for (side, gap, offset) in [(0.2, 0.02, 0.012), (0.1, 0.0, 0.0)] {
        let cube = |index: u8| {
            let number = f64::from(index);
            let x = number * offset;
            let y = side / 2.0 + number * (side + gap);
            format!(
                r#""cube{index}": SoftBody(shape: Box(size: ({side}, {side}, {side})), young_modulus: 1e6, position: ({x}, {y}, 0)),"#
            )
        };
        let mut simulation = start(&format!(r#"{} "ground": Ground"#, [0, 1, 2].map(cube).concat()), "");
        let before = centre(&simulation, "cube2");
        run(&mut simulation, 3.0);
        let after = centre(&simulation, "cube2");
        at_most(
            "sway of the top soft cube, m",
            (after - before).with_y(0.0).length(),
            0.1 * side,
        );
        near("its height, m", after.y, 2.5 * side, 0.03);
    }
}

#[test]
fn a_soft_body_rests_on_itself() {
    let parts = "(shape: Box(size: (0.6, 0.1, 0.1)), position: (0, 0.05, 0)),
        (shape: Box(size: (0.1, 0.3, 0.1)), position: (-0.25, 0.15, 0)),
        (shape: Box(size: (0.6, 0.1, 0.1)), position: (0, 0.25, 0))";
    let mut simulation = start(
        &format!(
            r#""ground": Ground, "jaws": SoftBody(shape: Compound(parts: [{parts}]), position: (0, 0, 0), young_modulus: 3e4, damping: 0.1)"#
        ),
        "",
    );
    let before = positions(&simulation, "jaws");
    run(&mut simulation, 2.0);
    let moves = before.into_iter().zip(positions(&simulation, "jaws"));
    let upper = moves.filter(|(before, _)| before.y > 0.19).map(|(_, after)| -after.y);
    near("height of the upper jaw on the lower, m", -highest(upper), 0.1, 0.1);
}

#[test]
fn a_table_s_edges_stay_under_a_cloth() {
    for (points, turn) in [(24, 20f64), (9, 33.0)] {
        let table = format!(
            r#""table": Body(shape: Box(size: (0.45, 0.6, 0.45)), position: (0, 0.3, 0), rotation_deg: (0, {turn}, 0), motion: Fixed)"#
        );
        let mut simulation = start(&format!("{table}, {}", level("cloth", 0.75, 1.0, points, "")), "");
        run(&mut simulation, 1.5);
        let cloth = triangles(&simulation, "cloth");
        let depth = |place: DVec3| {
            let local = DQuat::from_rotation_y(-turn.to_radians()) * (place - DVec3::Y * 0.3);
            (DVec3::new(0.225, 0.3, 0.225) - local.abs()).min_element()
        };
        // It keeps half its thickness away, less what the tension over a corner presses out.
        let gap = -highest(samples(&cloth).map(depth));
        assert!((0.002..0.0041).contains(&gap), "{gap}");
    }
}

#[test]
fn the_tops_of_thin_letters_stay_under_a_cloth() {
    for (width, points) in [(0.015, 24), (0.004, 12)] {
        let stroke =
            |x: f64, y: f64, length: f64, top: f64| [DVec3::new(x, y, 0.0), DVec3::new(x + length, top, width)];
        let mut strokes = [-0.25, -0.12, 0.02, 0.2].map(|x| stroke(x, 0.0, width, 0.3)).to_vec();
        strokes.extend([stroke(-0.25, 0.15, 0.13, 0.16), stroke(0.12, 0.29, 0.17, 0.3)]);
        let (_folder, source) = with_files(
            &[("hit.obj", &boxes_obj(&strokes))],
            &format!(
                r#""ground": Ground, "word": Body(shape: Mesh(path: "hit.obj"), position: (0, 0, 0), motion: Fixed), {}"#,
                level("cloth", 0.8, 1.0, points, "")
            ),
        );
        let mut simulation = Simulation::new(source.unwrap().scene);
        run(&mut simulation, 1.5);
        let cloth = triangles(&simulation, "cloth");
        for [low, high] in strokes.into_iter().filter(|[_, high]| high.y == 0.3) {
            let is_pierced = |triangle: &[DVec3; 3]| pierces([high.with_y(low.y.max(0.2)), high], *triangle);
            assert!(!cloth.iter().any(is_pierced));
            assert!(
                cloth
                    .iter()
                    .any(|triangle| pierces([high, high + DVec3::Y * 0.03], *triangle))
            );
        }
    }
}

/// A chain of length L that hangs over an edge by x₀ slides so that x = x₀ cosh(t √(g / L)).
#[test]
fn frictionless_cloth_slides_off_a_table_as_a_chain_does() {
    // Each row loses a little speed as it climbs over the sharp edge, so a coarse cloth is slower.
    for (points, tolerance) in [(11, 1.0), (81, 0.15)] {
        let table = r#""table": Body(shape: Box(size: (2, 1, 2)), position: (-1, 0.5, 0), motion: Fixed, friction: 1)"#;
        let shape = format!("Rect(corner: (-0.8, 1.004, 0), u: (1, 0, 0), v: (0, 0, 0.2), resolution: ({points}, 4))");
        let mut simulation = start(
            &format!(r#"{table}, "cloth": Cloth(shape: {shape}, friction: 1, damping: 0.2, drag_coefficient: 0)"#),
            "",
        );
        run(&mut simulation, 2.0);
        let overhang = 1.0 + position(&simulation, "cloth").x;
        for path in ["table.friction", "cloth.friction", "cloth.damping"] {
            set(&mut simulation, path, "0");
        }
        let tails = watch(&mut simulation, 1.5, |simulation| position(simulation, "cloth").x);
        let ticks = tails.iter().take_while(|&&tail| tail < -0.4).count();
        near(
            "time to slide off a table, s",
            ticks as f64 / 60.0,
            (0.6 / overhang).acosh() / G.sqrt(),
            tolerance,
        );
    }
}

#[test]
fn cloth_on_the_floor_bears_a_heavy_body() {
    for (load, half_height) in [("Body(shape: Box, density: 7850", 0.1), ("SoftBody(shape: Box", 0.0)] {
        let cloth = level("cloth", 0.004, 0.6, 13, "");
        let mut simulation = start(
            &format!(r#""ground": Ground, {cloth}, "load": {load}, position: (0.01, 0.15, 0.02))"#),
            "",
        );
        run(&mut simulation, 1.5);
        assert!(lowest(&simulation, "cloth") > 0.0);
        near(
            "height of the load, m",
            lowest(&simulation, "load") - half_height,
            0.008,
            0.15,
        );
    }
}

#[test]
fn what_slides_along_the_floor_of_a_mesh_is_stopped_by_its_wall() {
    let room = boxes_obj(&[[DVec3::new(-2.0, 0.0, -1.0), DVec3::new(0.5, 1.0, 1.0)]]);
    let jelly = r#""it": SoftBody(shape: Box, position: (0, 0.102, 0), friction: 0, velocity: (3, 0, 0))"#;
    let sheet = |fields: &str| level("it", 0.005, 0.6, 13, &format!("friction: 0, {fields}"));
    for object in [
        jelly.into(),
        sheet("velocity: (15, 0, 0)"),
        sheet("velocity: (3, 0, 0), thickness: 0.001"),
    ] {
        let (_folder, source) = with_files(
            &[("room.obj", &room)],
            &format!(
                r#""room": Body(shape: Mesh(path: "room.obj"), position: (0, 0, 0), motion: Fixed, friction: 0), {object}"#
            ),
        );
        let mut simulation = Simulation::new(source.unwrap().scene);
        let frames = watch(&mut simulation, 0.5, |simulation| positions(simulation, "it"));
        let beyond = highest(frames.concat().iter().map(|point| (point.x - 0.5).max(-point.y)));
        at_most("distance beyond a mesh's wall or floor, m", beyond, 0.0);
    }
}

#[test]
fn wrung_cloth_does_not_cross_itself() {
    let bar = "shape: Box(size: (0.5, 0.01, 0.01)), motion: Fixed";
    let objects = format!(
        r#""top": Body({bar}, position: (0, 2.03, 0), spin_deg: (0, 360, 0)), "bottom": Body({bar}, position: (0, 0.97, 0)),
        "cloth": Cloth(shape: Rect(corner: (-0.2, 2, 0), u: (0.4, 0, 0), v: (0, -1, 0), resolution: (11, 26)), pins: [
            (min: (-1, 1.99, -1), max: (1, 2.01, 1), attach_to: "top"), (min: (-1, 0.99, -1), max: (1, 1.01, 1), attach_to: "bottom")])"#
    );
    let mut simulation = start(&objects, r#"cues: [(path: "bottom.position.y", to: 1.1, over: 1.5)]"#);
    run(&mut simulation, 2.0);
    let cloth = triangles(&simulation, "cloth");
    assert_eq!(crossings(&cloth, &cloth), 0);
}

#[test]
fn sheets_that_are_thrown_together_do_not_cross() {
    let mut random = Random::new(23);
    for _ in 0..8 {
        let size = random.log_between(0.1, 3.0);
        let thickness = size * random.log_between(0.001, 0.03);
        let speed = random.log_between(1.0, 10.0);
        let mut sheet = |name: &str, side: f64| {
            let u = random.in_cone(DVec3::Z, 0.4) * size;
            let v = random.in_cone(DVec3::Y, 0.4) * size;
            let corner = DVec3::new(side * size, size, 0.0) - (u + v) / 2.0;
            let [corner, u, v] = [corner, u, v].map(|DVec3 { x, y, z }| format!("({x}, {y}, {z})"));
            let points = 6 + random.below(8);
            let density = random.log_between(0.05, 2.0);
            format!(
                r#""{name}": Cloth(shape: Rect(corner: {corner}, u: {u}, v: {v}, resolution: ({points}, {points})),
                thickness: {thickness}, density: {density}, drag_coefficient: 0, velocity: ({}, 0, 0))"#,
                -side * speed
            )
        };
        let objects = format!(r#""ground": Ground, {}, {}"#, sheet("left", -0.5), sheet("right", 0.5));
        let mut simulation = start(&objects, "");
        run(&mut simulation, 1.5);
        let both = ["left", "right"].map(|name| triangles(&simulation, name)).concat();
        assert_eq!(crossings(&both, &both), 0, "{objects}");
    }
}

#[test]
fn contacts_give_the_same_result_on_any_number_of_threads() {
    let objects = format!(
        r#""ground": Ground, "stool": Body(shape: Box, position: (0, 0.1, 0), motion: Fixed), "ball": Body(position: (0.3, 0.5, 0)),
        "jelly": SoftBody(shape: Box, position: (-0.2, 0.5, 0.2)), {}, {}"#,
        level("below", 0.22, 1.0, 48, ""),
        level("above", 0.25, 0.8, 30, "")
    );
    let [first, others @ ..] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let mut simulation = start(&objects, "");
            run(&mut simulation, 0.4);
            simulation.state_hash()
        })
    });
    assert!(others.iter().all(|hash| *hash == first));
}
