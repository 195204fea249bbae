use std::f64::consts::PI;

use kinetarium_solvers::random::Random;

use kinetarium_core::kinds::fluid::FluidSurface;

use super::*;
use crate::Event;

/// Martin and Moyce, Phil. Trans. R. Soc. A 244 (1952), for a column twice as high as its width a:
/// the front x / a at the time t · √(2g / a).
const SURGE_FRONT: [(f64, f64); 14] = [
    (0.84, 1.22),
    (1.19, 1.44),
    (1.43, 1.67),
    (1.63, 1.89),
    (1.83, 2.11),
    (1.98, 2.33),
    (2.20, 2.56),
    (2.32, 2.78),
    (2.51, 3.00),
    (2.65, 3.22),
    (2.83, 3.44),
    (2.98, 3.67),
    (3.11, 3.89),
    (3.33, 4.11),
];
const GATE_DELAY: f64 = 0.175;

fn water(tank: [f64; 3], block: [f64; 3], more: &str) -> String {
    let region = |[x, y, z]: [f64; 3]| format!("(min: (0, 0, 0), max: ({x}, {y}, {z}))");
    format!(
        r#""water": Fluid(tank: {}, blocks: [{}], {more}),"#,
        region(tank),
        region(block)
    )
}

/// The depth of a still pool.
fn level(simulation: &Simulation) -> f64 {
    2.0 * centre(simulation, "water").y
}

#[test]
fn the_surge_front_follows_the_laboratory() {
    let mut simulation = start(&water([2.5, 1.5, 0.32], [0.5, 1.0, 0.32], ""), "");
    let frames = measure_over(&mut simulation, 0.55, |simulation| {
        let mut along: Vec<f64> = positions(simulation, "water").iter().map(|place| place.x).collect();
        along.sort_by(f64::total_cmp);
        let time = simulation.clock().time() * (2.0 * G / 0.5).sqrt() + GATE_DELAY;
        (
            time,
            (along[along.len() - 21] + 0.01) / 0.5,
            metric(simulation, "water", "compression"),
        )
    });
    let errors = SURGE_FRONT.map(|(time, front)| {
        let after = frames.iter().position(|frame| frame.0 > time).unwrap();
        let a = frames[after - 1];
        let b = frames[after];
        let ours = a.1 + (b.1 - a.1) * (time - a.0) / (b.0 - a.0);
        println!("front at {time}: {ours:.3}, measured {front}");
        (ours / front - 1.0).abs()
    });
    at_most("worst error of the front", highest(errors), 0.07);
    at_most(
        "dam break's compression",
        highest(frames.iter().map(|frame| frame.2)),
        0.01,
    );
}

#[test]
fn still_water_comes_to_rest_at_any_scale_and_gravity() {
    for (size, gravity) in [(0.3f64, G), (0.03, G), (6.0, G), (0.3, 100.0), (0.3, 1.6)] {
        let spacing = size / 15.0;
        let unit = (size / gravity).sqrt();
        let objects = water(
            [0.6 * size, 1.5 * size, 0.4 * size],
            [0.6 * size, size, 0.4 * size],
            &format!("spacing: {spacing}"),
        );
        let mut simulation = start(&objects, &format!("gravity: (0, -{gravity}, 0)"));
        let compression = measure_over(&mut simulation, 20.0 * unit, |simulation| {
            metric(simulation, "water", "compression")
        });
        at_most("still water's compression", highest(compression), 0.01);
        near("still water's depth", level(&simulation), size, 0.02);
        let speed = (2.0 * metric(&mut simulation, "water", "kinetic_energy")
            / metric(&mut simulation, "water", "volume")
            / 1000.0)
            .sqrt();
        at_most("still water's speed, in √(g · depth)", speed * unit / size, 0.005);
    }
}

#[test]
fn a_tank_sloshes_at_the_period_of_linear_theory_and_keeps_on() {
    for (length, depth, spacing) in [(0.6, 0.2, 0.02), (3.0, 1.5, 0.1), (0.24, 0.06, 0.006)] {
        let [tank, block] = [2.5 * depth, depth].map(|height| [length, height, 5.0 * spacing]);
        let mut simulation = start(&water(tank, block, &format!("spacing: {spacing}")), "");
        let wave = PI / length;
        let theory = 2.0 * PI / (G * wave * (wave * depth).tanh()).sqrt();
        set(&mut simulation, "gravity", "(0.8, -9.81, 0)");
        run(&mut simulation, theory / 2.0);
        set(&mut simulation, "gravity", "(0, -9.81, 0)");
        let swing = watch(&mut simulation, 3.5 * theory, |simulation| {
            centre(simulation, "water").x - length / 2.0
        });
        near("sloshing period", period(&swing), theory, 0.03);
        let range = |swing: &[f64]| highest(swing.iter().copied()) + highest(swing.iter().map(|x| -x));
        let ranges: Vec<f64> = swing.chunks((60.0 * theory) as usize).map(range).collect();
        at_most("swing lost in a period", 1.0 - (ranges[2] / ranges[0]).sqrt(), 0.25);
    }
}

#[test]
fn a_sharp_hole_passes_what_torricelli_and_its_contraction_allow() {
    let plate = |name: &str, [length, width]: [f64; 2], [x, z]: [f64; 2]| {
        format!(
            r#""{name}": Body(shape: Box(size: ({length}, 0.01, {width})), position: ({x}, 0.195, {z}), motion: Fixed),"#
        )
    };
    // The hole is 8 cm square, which is six spacings, and a ninth of the floor.
    let objects = [
        plate("a", [0.2, 0.5], [-0.14, 0.0]),
        plate("b", [0.2, 0.5], [0.14, 0.0]),
        plate("c", [0.08, 0.2], [0.0, 0.14]),
        plate("d", [0.08, 0.2], [0.0, -0.14]),
        r#""water": Fluid(tank: (min: (-0.12, 0, -0.12), max: (0.12, 0.8, 0.12)), spacing: 0.0133333,
        blocks: [(min: (-1, 0.2, -1), max: (1, 0.7, 1))], drains: [(min: (-1, -1, -1), max: (1, 0.06, 1))])"#
            .into(),
    ];
    let mut simulation = start(&objects.concat(), "");
    let [first, second] = [0.3, 1.6].map(|seconds| {
        run(&mut simulation, seconds);
        let above = positions(&simulation, "water").iter().filter(|at| at.y > 0.2).count();
        above as f64 * 0.0133333f64.powi(3) / (0.24 * 0.24)
    });
    let coefficient = (first.sqrt() - second.sqrt()) / 1.6 * 18.0 / (2.0 * G).sqrt();
    near("discharge coefficient", coefficient, 0.61, 0.12);
}

#[test]
fn a_poured_litre_stays_a_litre() {
    let spout = "emitters: [(position: (0.05, 0.2, 0.05), velocity: (0, -0.5, 0), radius: 0.02)], spacing: 0.008";
    let mut simulation = start(&water([0.1, 0.3, 0.1], [0.0; 3], spout), "");
    run(&mut simulation, 0.001 / (PI * 0.02 * 0.02 * 0.5));
    set(&mut simulation, "water.emitters.0.velocity", "(0, 0, 0)");
    run(&mut simulation, 1.5);
    near("volume poured", metric(&mut simulation, "water", "volume"), 0.001, 0.02);
    near("depth of a litre", level(&simulation), 0.1, 0.03);
}

#[test]
fn drains_and_the_budget_bound_a_fountain() {
    let spout = "emitters: [(position: (0.15, 0.1, 0.15), velocity: (0, 1.5, 0), radius: 0.04)], budget: 500";
    let mut simulation = start(&water([0.3, 0.5, 0.3], [0.0; 3], spout), "");
    assert_eq!(
        highest(measure_over(&mut simulation, 2.0, |simulation| metric(
            simulation,
            "water",
            "particles"
        ))),
        500.0
    );
    assert!(state::<Points>(&simulation, "water").is_sorted_by_key(|point| point.index));
    set(&mut simulation, "water.emitters", "[]");
    set(&mut simulation, "water.drains", "[(min: (0, 0, 0), max: (1, 0.02, 1))]");
    run(&mut simulation, 1.0);
    assert_eq!(metric(&mut simulation, "water", "particles"), 0.0);
}

#[test]
fn a_thick_liquid_creeps_between_walls_as_poiseuille_found() {
    // The first is stepped explicitly, and the others implicitly.
    for viscosity in [0.6, 4.0, 400.0] {
        let slab = format!(
            r#""water": Fluid(tank: (min: (0, -3, 0), max: (0.08, 0.5, 0.08)), blocks: [(min: (0, 0, 0), max: (0.08, 0.4, 0.08))],
            spacing: 0.01, viscosity: {viscosity})"#
        );
        let mut simulation = start(&slab, "");
        let pull = 0.01 * viscosity;
        set(&mut simulation, "gravity", &format!("(0, -{pull}, 0)"));
        run(&mut simulation, 2.0);
        let before = centre(&simulation, "water").y;
        run(&mut simulation, 0.2);
        // The mean speed in a square duct of side a is 0.0351 · ρ g a² / μ.
        near(
            "creep in a duct",
            (before - centre(&simulation, "water").y) / 0.2,
            0.0351 * 1000.0 * pull * 0.0064 / viscosity,
            0.11,
        );
    }
}

#[test]
fn surface_tension_holds_a_puddle_at_its_capillary_depth() {
    for tension in [1.5, 4.0] {
        let objects = water(
            [0.8, 0.3, 0.3],
            [0.2, 0.06, 0.3],
            &format!("spacing: 0.01, surface_tension: {tension}, contact_angle_deg: 180"),
        );
        let mut simulation = start(&objects, "");
        run(&mut simulation, 2.5);
        let middle = centre(&simulation, "water");
        let inner = positions(&simulation, "water")
            .into_iter()
            .filter(|at| (at - middle).with_y(0.0).length() < 0.06);
        // On a floor that it does not wet, the depth is twice the capillary length.
        let depth = 2.0 * mean(&inner.map(|at| at.y).collect::<Vec<f64>>());
        near(
            &format!("depth of a puddle at {tension} N/m"),
            depth,
            2.0 * (tension / 1000.0 / G).sqrt(),
            0.15,
        );
    }
}

#[test]
fn bodies_float_at_the_depth_of_archimedes_and_dense_ones_sink() {
    for density in [30.0, 400.0, 750.0, 2500.0] {
        let raft = format!(
            r#""raft": Body(shape: Box(size: (0.24, 0.1, 0.24)), position: (0.2, 0.27, 0.2), density: {density})"#
        );
        let mut simulation = start(&(water([0.4, 0.6, 0.4], [0.4, 0.2, 0.4], "") + &raft), "");
        run(&mut simulation, 3.0);
        let height = mean(&watch(&mut simulation, 1.0, |simulation| {
            position(simulation, "raft").y
        }));
        let draught = 0.1 * density / 1000.0;
        let wanted = if density < 1000.0 {
            0.2 + draught * 0.36 - draught + 0.05
        } else {
            0.06
        };
        at_most(
            &format!("error in the height of a raft of {density} kg/m³"),
            (height - wanted).abs(),
            0.012,
        );
    }
}

#[test]
fn a_stream_turns_a_wheel() {
    let objects = r#"
        "water": Fluid(emitters: [(position: (0.14, 0.4, 0), velocity: (0, -1.5, 0), radius: 0.035)], budget: 600),
        "wheel": Body(position: (0, 0, 0), density: 500, shape: Compound(parts: [
            (shape: Box(size: (0.4, 0.02, 0.14))), (shape: Box(size: (0.02, 0.4, 0.14)))])),
        "axle": Joint(body: "wheel", kind: Hinge(axis: (0, 0, 1)))"#;
    let mut simulation = start(objects, "");
    let turn = |simulation: &Simulation| state::<Points>(simulation, "wheel")[0].rotation;
    run(&mut simulation, 1.5);
    let turns = watch(&mut simulation, 1.0, turn);
    let spin: f32 = turns
        .windows(2)
        .map(|pair| (pair[1] * pair[0].inverse()).to_scaled_axis().z)
        .sum();
    // No faster than the stream where it meets the paddles.
    assert!((-3.2 / 0.14..-4.0).contains(&spin), "{spin}");
}

#[test]
fn a_mesh_holds_water_and_none_is_made_inside_it() {
    let objects = r#"
        "tray": Body(shape: Mesh(path: "tray.obj", fit: 0.5), position: (0, 0.125, 0), motion: Fixed),
        "water": Fluid(blocks: [(min: (-0.24, 0.005, -0.24), max: (0.24, 0.165, 0.24))])"#;
    let (_folder, source) = with_files(&[("tray.obj", &tray())], objects);
    let mut simulation = Simulation::new(source.unwrap().scene);
    let count = metric(&mut simulation, "water", "particles");
    simulation.edit(vec![Edit::Do(Event::Blast {
        position: DVec3::Y * 0.1,
        radius: 0.5,
        speed: 0.6,
    })]);
    for _ in 0..2 {
        assert_eq!(
            positions(&simulation, "water")
                .into_iter()
                .find(|at| at.x.abs() > 0.2 || at.z.abs() > 0.2 || at.y < 0.05),
            None
        );
        run(&mut simulation, 1.0);
    }
    assert!(
        count > 1900.0 && metric(&mut simulation, "water", "particles") == count,
        "{count}"
    );
}

#[test]
fn a_sheet_holds_water_and_sags_under_it() {
    let objects = r#"
        "sheet": Cloth(shape: Rect(corner: (-0.3, 1, -0.3), u: (0.6, 0, 0), v: (0, 0, 0.6), resolution: (21, 21)), material: Rubber,
            self_collision: false, pins: [(min: (-1, 0, -1), max: (-0.299, 2, 1)), (min: (0.299, 0, -1), max: (1, 2, 1)),
            (min: (-1, 0, -1), max: (1, 2, -0.299)), (min: (-1, 0, 0.299), max: (1, 2, 1))]),
        "water": Fluid(emitters: [(position: (0, 1.1, 0), velocity: (0, -0.6, 0), radius: 0.04)], spacing: 0.016)"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 1.5);
    set(&mut simulation, "water.emitters.0.velocity", "(0, 0, 0)");
    let count = metric(&mut simulation, "water", "particles");
    run(&mut simulation, 3.0);
    let bottom = lowest(&simulation, "sheet");
    let held = positions(&simulation, "water");
    at_most(
        "share lost from a sheet",
        1.0 - held.iter().filter(|at| at.y > bottom).count() as f64 / count,
        0.02,
    );
    assert!((0.8..0.95).contains(&bottom), "{bottom}");
    at_most("the wet sheet's speed", fastest(&mut simulation, "sheet", 0.3), 0.15);
}

#[test]
fn a_light_soft_body_floats_and_a_dense_one_sinks() {
    for (density, wanted) in [(400.0, 0.218), (1800.0, 0.06)] {
        let jelly = format!(
            r#""jelly": SoftBody(shape: Box(size: (0.2, 0.1, 0.2)), position: (0.2, 0.2, 0.2), density: {density}, young_modulus: 30000)"#
        );
        let mut simulation = start(&(water([0.4, 0.6, 0.4], [0.4, 0.22, 0.4], "") + &jelly), "");
        near(
            "water round a soft body",
            metric(&mut simulation, "water", "volume"),
            0.16 * 0.22 - 0.04 * 0.07,
            0.02,
        );
        run(&mut simulation, 3.0);
        let height = mean(&watch(&mut simulation, 1.0, |simulation| centre(simulation, "jelly").y));
        at_most(
            &format!("error in the height of a soft body of {density} kg/m³"),
            (height - wanted).abs(),
            0.02,
        );
    }
}

#[test]
fn hands_and_fields_move_it() {
    let pool = water([0.4, 0.8, 0.3], [0.4, 0.12, 0.3], "");
    let after = |objects: &str, cues: &str| {
        let mut simulation = start(&(pool.clone() + objects), &format!("cues: [{cues}]"));
        run(&mut simulation, 1.0);
        simulation
    };
    let near_hand = |simulation: &Simulation, hand: DVec3| {
        positions(simulation, "water")
            .iter()
            .filter(|at| at.distance(hand) < 0.05)
            .count()
    };
    let grab = |pull: i32| format!(r#"(do: Grab(object: "water", position: (0.2, 0.08, 0.15), pull: {pull})),"#);
    let lift: String = (1..20)
        .map(|step| {
            format!(
                "(at: {}, do: Drag(position: (0.2, {}, 0.15))),",
                0.03 * step as f64,
                0.08 + 0.012 * step as f64
            )
        })
        .collect();
    assert!(near_hand(&after("", &(grab(1) + &lift)), DVec3::new(0.2, 0.308, 0.15)) > 40);
    assert!(near_hand(&after("", &grab(-1)), DVec3::new(0.2, 0.08, 0.15)) < 10);
    let energy = |mut simulation: Simulation| metric(&mut simulation, "water", "kinetic_energy");
    let still = energy(after("", ""));
    assert!(
        energy(after(
            "",
            &(grab(0) + "(at: 0.8, do: Drag(position: (0.35, 0.08, 0.15)))")
        )) > 20.0 * still
    );
    assert!(
        energy(after(
            r#""stir": Vortex(position: (0.2, 0, 0.15), radius: 0.1, strength: 1, pull: 0)"#,
            ""
        )) > 20.0 * still
    );
    assert!(energy(after(r#""gale": Wind(velocity: (20, 0, 0))"#, "")) > 5.0 * still);
}

#[test]
fn a_tilted_tank_keeps_its_water_level_and_carries_a_body() {
    let stone = r#""stone": Body(shape: Sphere(radius: 0.04), position: (0.2, 0.04, 0.06), density: 3000)"#;
    let mut simulation = start(&(water([0.4, 0.4, 0.12], [0.4, 0.16, 0.12], "") + stone), "");
    set(&mut simulation, "water.tilt_deg", "(0, 0, 20)");
    run(&mut simulation, 4.0);
    let top = |side: f64| {
        highest(
            positions(&simulation, "water")
                .iter()
                .filter(|at| (at.x - 0.2) * side > 0.08)
                .map(|at| at.y),
        )
    };
    at_most("step in a tilted tank's level", (top(1.0) - top(-1.0)).abs(), 0.02);
    // In the low corner.
    let corner = DVec3::new(0.2, 0.2, 0.06)
        + bevy::math::DQuat::from_rotation_z(20f64.to_radians()) * DVec3::new(-0.16, -0.16, 0.0);
    assert!(
        position(&simulation, "stone").with_z(0.06).distance(corner) < 0.03,
        "{}",
        position(&simulation, "stone")
    );
}

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let ball = r#""ball": Body(shape: Sphere(radius: 0.06), position: (0.4, 0.07, 0.1), density: 300)"#;
    for viscosity in ["viscosity: 0.001", "viscosity: 200"] {
        let hashes = [1, 2, 5].map(|threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| {
                    let mut simulation = start(&(water([0.6, 0.5, 0.2], [0.3, 0.3, 0.2], viscosity) + ball), "");
                    run(&mut simulation, 0.5);
                    simulation.state_hash()
                })
        });
        assert!(hashes.iter().all(|hash| *hash == hashes[0]));
    }
}

#[test]
fn no_setting_makes_it_explode_or_leak() {
    let mut random = Random::new(31);
    for _ in 0..40 {
        let spacing = random.log_between(0.001, 10.0);
        let tank = [(); 3].map(|()| spacing * random.between(2.0, 14.0));
        let block = tank.map(|side| side * random.between(0.5, 1.0));
        let draw = |random: &mut Random| {
            [
                ("water.density", random.log_between(10.0, 25_000.0).to_string()),
                ("water.viscosity", random.log_between(1e-5, 10_000.0).to_string()),
                (
                    "water.surface_tension",
                    (random.log_between(1e-3, 100.0) * random.below(2) as f64).to_string(),
                ),
                (
                    "water.tilt_deg",
                    format!(
                        "{:?}",
                        <(f64, f64, f64)>::from([(); 3].map(|()| random.between(-90.0, 90.0)))
                    ),
                ),
                ("water.contact_angle_deg", random.between(0.0, 180.0).to_string()),
                ("gravity", format!("(0, {}, 0)", -random.log_between(0.1, 1000.0))),
            ]
        };
        let mut simulation = start(&water(tank, block, &format!("spacing: {spacing}")), "");
        let count = metric(&mut simulation, "water", "particles");
        let centre = DVec3::from(tank) / 2.0;
        let mut bound = 0.0;
        for _ in 0..2 {
            let settings = draw(&mut random);
            for (path, value) in settings.iter() {
                set(&mut simulation, path, value);
            }
            let gravity = simulation.scene().gravity.length().max(1.0);
            let tension = live(&simulation, "water.surface_tension");
            bound += 4.0 * (gravity * centre.length()).sqrt()
                + 8.0 * (tension / live(&simulation, "water.density") / spacing).sqrt();
            let speed = fastest(
                &mut simulation,
                "water",
                (4.0 * (centre.length() / gravity).sqrt()).clamp(0.05, 0.5),
            );
            assert!(
                speed < bound,
                "{speed} over {bound} for {spacing}, {tank:?}, {settings:?}"
            );

            let tank = state::<FluidSurface>(&simulation, "water").tank(0.0).unwrap();
            let is_inside = |at: &DVec3| (tank.turn.inverse() * (at - tank.centre)).abs().cmplt(tank.half).all();
            assert_eq!(
                positions(&simulation, "water")
                    .iter()
                    .filter(|at| is_inside(at))
                    .count() as f64,
                count,
                "{spacing}, {settings:?}"
            );
        }
    }
}

#[test]
fn a_narrowing_tank_keeps_its_water_and_raises_it() {
    let mut simulation = start(&water([0.4, 0.5, 0.1], [0.4, 0.16, 0.1], ""), "");
    set(&mut simulation, "water.tank.max.x", "0.2");
    run(&mut simulation, 2.0);
    near("depth in a tank half as long", level(&simulation), 0.32, 0.03);
}

#[test]
fn a_spill_on_the_ground_stops_spreading() {
    let mut simulation = start(
        r#""ground": Ground, "water": Fluid(blocks: [(min: (-0.1, 0, -0.1), max: (0.1, 0.2, 0.1))])"#,
        "",
    );
    run(&mut simulation, 2.0);
    // One layer of particles would reach 0.36 m.
    at_most(
        "radius of a spill, m",
        highest(positions(&simulation, "water").iter().map(|at| at.length())),
        0.8,
    );
    at_most("its speed, m/s", fastest(&mut simulation, "water", 0.1), 0.05);
}

#[test]
fn what_it_cannot_do_truly_gets_a_warning() {
    let pool = water([0.4, 0.5, 0.4], [0.4, 0.2, 0.4], "");
    for (more, word) in [
        (
            r#""oil": Fluid(blocks: [(min: (0.1, 0.3, 0.1), max: (0.2, 0.4, 0.2))])"#,
            "flows through",
        ),
        (
            r#""pea": Body(shape: Sphere(radius: 0.005), position: (0.2, 0.6, 0.2))"#,
            "two spacings",
        ),
        (
            r#""tap": Fluid(emitters: [(position: (5, 1, 0), radius: 0.002)])"#,
            "drips",
        ),
    ] {
        assert_warns(&format!("{pool} {more}"), word);
    }
}
