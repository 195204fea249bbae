//! Objects of different solvers that are tied or pressed together.

use bevy::ecs::prelude::{IntoScheduleConfigs, Query, Res, Schedules};
use kinetarium_core::tick::{Clock, Tick, TickSet};
use kinetarium_solvers::random::Random;

use super::*;

const LOSSLESS: &str = "damping: 0, drag: 0";

fn total_energy(simulation: &mut Simulation) -> f64 {
    scene_metric(simulation, "total_energy")
}

/// The most by which the energy exceeds that at the start, as a share of it.
fn energy_gain(simulation: &mut Simulation, seconds: f64) -> f64 {
    let first = total_energy(simulation);
    let energies = measure_over(simulation, seconds, total_energy);
    assert!(energies.iter().all(|energy| energy.is_finite()));
    assert_eq!(simulation.take_notices(), Vec::<String>::new());
    highest(energies) / first - 1.0
}

/// The angles from the vertical of a double pendulum of equal point masses and arms, let go at rest from `angle`.
fn double_pendulum_angles(length: f64, angle: f64, seconds: f64) -> [f64; 2] {
    const STEPS: u32 = 200_000;
    let dt = seconds / f64::from(STEPS);
    let mut angles = [angle; 2];
    let mut speeds = [0f64; 2];
    for _ in 0..STEPS {
        let (sin, cos) = (angles[0] - angles[1]).sin_cos();
        let upper = -speeds[1].powi(2) * sin - 2.0 * G / length * angles[0].sin();
        let lower = speeds[0].powi(2) * sin - G / length * angles[1].sin();
        speeds[0] += (upper - cos * lower) / (2.0 - cos * cos) * dt;
        speeds[1] += (2.0 * lower - cos * upper) / (2.0 - cos * cos) * dt;
        angles[0] += speeds[0] * dt;
        angles[1] += speeds[1] * dt;
    }
    angles
}

#[test]
fn two_chains_and_two_balls_are_a_double_pendulum() {
    for (length, mass, tick_rate) in [(0.5, 4.0, 60), (0.5, 4.0, 10), (2.0, 50.0, 60), (0.2, 0.5, 240)] {
        let (sin, cos) = 1f64.sin_cos();
        let place = |arms: f64| format!("({}, {}, 0)", arms * length * sin, 5.0 - arms * length * cos);
        let ball = |arms: f64| {
            format!(
                "Body(shape: Sphere(radius: 0.02), mass: {mass}, position: {})",
                place(arms)
            )
        };
        let rope = format!("length: {length}, density: {}, {LOSSLESS}", 0.005 * mass / length);
        let objects = format!(
            r#""upper": Chain(root: (0, 5, 0), end: (attach_to: "middle"), {rope}), "middle": {},
            "lower": Chain(root: {}, attach_to: "middle", end: (attach_to: "last"), {rope}), "last": {}"#,
            ball(1.0),
            place(1.0),
            ball(2.0)
        );
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        run(&mut simulation, 2.0 * length.sqrt());
        let angles = double_pendulum_angles(length, 1.0, simulation.clock().time());
        let arms = angles.map(|angle| DVec3::new(angle.sin(), -angle.cos(), 0.0) * length);
        let miss = position(&simulation, "last").distance(DVec3::Y * 5.0 + arms[0] + arms[1]);
        at_most(
            &format!("miss at {tick_rate} Hz, over the length"),
            miss / (2.0 * length),
            0.02,
        );
    }
}

#[test]
fn a_tassel_on_a_small_ball_lands() {
    for (radius, fields) in [
        (0.03, ""),
        (0.01, ""),
        (0.03, "stiffness: 0.7, target_weight: 0.5, inertia: 0.5"),
        (0.03, "limits: ()"),
    ] {
        let objects = format!(
            r#""ground": Ground, "ball": Body(shape: Sphere(radius: {radius}), position: (0, 1, 0)),
            "tassel": Chain(root: (0, 1, 0), attach_to: "ball", length: 0.8, direction: (1, 0, 0), branches: (count: 8), {fields})"#
        );
        let mut simulation = start(&objects, "");
        at_most("energy gained", energy_gain(&mut simulation, 2.0), 0.01);
        at_most(
            "speed after two seconds, m/s",
            fastest(&mut simulation, "ball", 0.2),
            0.5,
        );
        at_most("height of the ball, m", position(&simulation, "ball").y, 0.2);
    }
}

#[test]
fn a_banner_with_a_rod_in_its_hem_sways() {
    for (radius, tick_rate) in [(0.01, 60), (0.003, 60), (0.03, 15)] {
        let objects = format!(
            r#""rod": Body(shape: Capsule(radius: {radius}, length: 0.8), rotation_deg: (0, 0, 90), position: (0, 1, 0),
                density: 600, velocity: (0, 0, 1)),
            "banner": Cloth(shape: Rect(corner: (-0.4, 1.8, 0), u: (0.8, 0, 0), v: (0, -0.8, 0), resolution: (12, 12)),
                pins: [(min: (-1, 1.799, -1), max: (1, 2, 1)), (min: (-1, 0, -1), max: (1, 1.001, 1), attach_to: "rod")])"#
        );
        let mut simulation = start(&objects, &format!("tick_rate: {tick_rate}"));
        at_most("energy gained", energy_gain(&mut simulation, 2.0), 0.01);
        near("height of the rod, m", position(&simulation, "rod").y, 1.0, 0.05);
    }
}

#[test]
fn jelly_that_is_pinned_to_a_small_ball_lands() {
    for radius in [0.01, 0.03] {
        let objects = format!(
            r#""ground": Ground, "ball": Body(shape: Sphere(radius: {radius}), position: (0, 1, 0)),
            "jelly": SoftBody(shape: Box(size: (0.2, 0.2, 0.2)), position: (0, 0.9, 0),
                pins: [(min: (-1, 0.99, -1), max: (1, 2, 1), attach_to: "ball")])"#
        );
        let mut simulation = start(&objects, "");
        at_most("energy gained", energy_gain(&mut simulation, 3.0), 0.01);
        at_most("height of the jelly, m", centre(&simulation, "jelly").y, 0.15);
    }
}

#[test]
fn a_joint_bears_what_hangs_from_its_body_on_a_chain() {
    let objects = r#""hook": Body(shape: Sphere(radius: 0.03), mass: 0.2, position: (0, 2, 0)),
        "pivot": Joint(body: "hook", anchor: (0, 2.1, 0)),
        "rope": Chain(attach_to: "hook", root: (0, 2, 0), end: (attach_to: "weight"), length: 1, density: 0.3),
        "weight": Body(shape: Sphere(radius: 0.05), mass: 10, position: (0, 1, 0), linear_damping: 5)"#;
    let mut simulation = start(objects, "");
    run(&mut simulation, 2.0);
    near(
        "load on the joint, N",
        metric(&mut simulation, "pivot", "force"),
        10.5 * G,
        0.01,
    );
    near("height of the weight, m", position(&simulation, "weight").y, 1.0, 0.005);
}

#[test]
fn a_crate_on_a_rope_stays_until_the_pull_beats_friction() {
    // Gravity is slanted, so that a weight on a smooth floor pulls along it.
    for (weight, slides) in [(1.0, false), (4.0, true)] {
        let objects = format!(
            r#""rough": Body(shape: Box(size: (3, 0.2, 1)), position: (-1.7, 1.9, 0), motion: Fixed, friction: 0.6),
            "crate": Body(shape: Box(size: (0.4, 0.1, 0.4)), position: (-1.5, 2.05, 0), mass: 5, friction: 0.6, sleeps: false),
            "weight": Body(shape: Sphere(radius: 0.04), position: (1, 2.04, 0), mass: {weight}, friction: 0),
            "smooth": Body(shape: Box(size: (4, 0.2, 1)), position: (2, 1.9, 0), motion: Fixed, friction: 0),
            "rope": Chain(attach_to: "crate", root: (-1.3, 2.04, 0), end: (attach_to: "weight"), length: 2.3,
                gravity_scale: 0, density: 0.02, {LOSSLESS})"#
        );
        let mut simulation = start(&objects, "gravity: (4, -10, 0)");
        run(&mut simulation, 0.5);
        let [first, second, third] = [0.0, 0.4, 0.4].map(|seconds| {
            run(&mut simulation, seconds);
            position(&simulation, "crate").x
        });
        if slides {
            let acceleration = (third - 2.0 * second + first) / 0.16;
            let mass = 5.0 + weight + 0.046;
            near(
                "acceleration, m/s²",
                acceleration,
                (4.0 * (5.0 + weight) - 30.0) / mass,
                0.02,
            );
        } else {
            at_most("creep, m/s", (third - first).abs() / 0.8, 2e-4);
        }
    }
}

/// A line of bodies that hang from each other by chains and cloth, beside loose things, over the ground or a pool.
fn random_assembly(random: &mut Random) -> String {
    let mut objects = vec![r#""ground": Ground"#.to_string()];
    let text = |place: DVec3| format!("({}, {}, {})", place.x, place.y, place.z);
    let mut top = DVec3::new(0.0, 1.8, 0.0);
    let mut holder = None;
    let links = 1 + random.below(3);
    for link in 0..links {
        let length = random.between(0.3, 0.5);
        let way = random.in_cone(DVec3::new(1.0, -0.7, 0.0).normalize(), 0.5);
        let place = top + way * length;
        let size = random.log_between(0.01, 0.06);
        let shape = match random.below(3) {
            0 => format!("Sphere(radius: {size})"),
            1 => format!("Box(size: ({size}, {}, {size}))", 1.5 * size),
            _ => format!("Capsule(radius: {}, length: {})", size / 4.0, 2.0 * size),
        };
        let mass = random.log_between(0.02, 3.0);
        let body = format!("body{link}");
        objects.push(format!(
            r#""{body}": Body(shape: {shape}, position: {}, mass: {mass})"#,
            text(place)
        ));
        let attach_to = holder
            .as_ref()
            .map_or(String::new(), |holder| format!(r#"attach_to: "{holder}","#));
        let pin = |place: DVec3| format!("min: {}, max: {}", text(place - 0.005), text(place + 0.005));
        match random.below(4) {
            // The first body may also be loose.
            0 if link == 0 => {}
            0 => {
                let other = holder.as_deref().unwrap_or_default();
                objects.push(format!(
                    r#""link{link}": Joint(body: "{body}", to: "{other}", anchor: {})"#,
                    text(top)
                ));
            }
            1 => objects.push(format!(
                r#""link{link}": Cloth(shape: Rect(corner: {}, u: {}, v: {}, resolution: (8, 4)),
                    pins: [({attach_to} {}), (attach_to: "{body}", {})])"#,
                text(top),
                text(way * length),
                text(way.cross(DVec3::Y).normalize() * 0.15),
                pin(top),
                pin(place)
            )),
            _ => objects.push(format!(
                r#""link{link}": Chain({attach_to} root: {}, end: (attach_to: "{body}"), length: {length},
                    density: {}, stiffness: {}, radius: 0.005)"#,
                text(top),
                random.log_between(0.03, 1.0),
                random.between(-0.5, 0.8).max(0.0)
            )),
        }
        holder = Some(body);
        top = place;
    }
    let last = holder.unwrap_or_default();
    match random.below(3) {
        0 => objects.push(format!(
            r#""jelly": SoftBody(shape: Box(size: (0.12, 0.12, 0.12)), cell_size: 0.06, position: {},
                pins: [(attach_to: "{last}", min: {}, max: {})])"#,
            text(top - DVec3::Y * 0.14),
            text(top - DVec3::new(1.0, 0.085, 1.0)),
            text(top + 1.0)
        )),
        1 => objects.push(format!(
            r#""tassel": Chain(attach_to: "{last}", root: {}, direction: (1, -1, 0), length: 0.3, branches: (count: 4),
                stiffness: {}, target_weight: {}, inertia: {})"#,
            text(top),
            random.unit(),
            random.unit(),
            random.unit()
        )),
        _ => {}
    }
    match random.below(3) {
        0 => objects.push(r#""stack": Stack(layout: Grid(counts: (1, 3, 1)), position: (-0.3, 0, 0))"#.into()),
        1 => objects.push(
            r#""water": Fluid(tank: (min: (-0.3, 0, -0.2), max: (0.3, 0.4, 0.2)),
                blocks: [(min: (-0.3, 0, -0.2), max: (0.3, 0.15, 0.2))], spacing: 0.05)"#
                .into(),
        ),
        _ => {}
    }
    objects.join(",\n")
}

#[test]
fn no_undriven_assembly_gains_energy() {
    for seed in 0..24 {
        let mut random = Random::new(seed);
        let objects = random_assembly(&mut random);
        let tick_rate = [15, 60, 60, 144][random.below(4)];
        let gain = energy_gain(&mut start(&objects, &format!("tick_rate: {tick_rate}")), 2.0);
        println!("assembly {seed} at {tick_rate} Hz gained {gain:.4}");
        assert!(
            gain <= 0.01,
            "assembly {seed} gained {gain} at {tick_rate} Hz: {objects}"
        );
    }
}

#[test]
fn an_object_of_any_kind_that_blows_up_starts_again_and_is_reported() {
    let objects = r#""rope": Chain(direction: (1, 0, 0)), "ball": Body(position: (3, 5, 0)),
        "jelly": SoftBody(position: (-3, 5, 0))"#;
    for (name, value) in [("rope", f64::NAN), ("ball", 1e19), ("jelly", f64::INFINITY)] {
        let mut simulation = start(objects, "");
        let at_start = centre(&simulation, name);
        run(&mut simulation, 0.2);
        let entity = simulation.object(name).unwrap().id();
        let spoil = move |mut points: Query<&mut Points>, clock: Res<Clock>| {
            if clock.tick == 13 {
                points.get_mut(entity).unwrap().0[0].position.x = value;
            }
        };
        let spoil = spoil.after(TickSet::WriteBack).before(TickSet::React);
        let mut object = simulation.object_mut(name);
        object.world_scope(|world| _ = world.resource_mut::<Schedules>().add_systems(Tick, spoil));
        simulation.tick();
        let notice = format!("{name}: its motion blew up, so it has started again");
        assert_eq!(simulation.take_notices(), [notice]);
        at_most(
            "distance from the start, m",
            centre(&simulation, name).distance(at_start),
            1e-6,
        );
        run(&mut simulation, 0.2);
        assert_eq!(simulation.take_notices(), Vec::<String>::new());
        assert!(centre(&simulation, name).y < at_start.y - 0.05);
    }
}
