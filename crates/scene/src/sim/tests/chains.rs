use kinetarium_solvers::{pendulum::period_for, random::Random};

use super::*;

const HAIR: &str = "length: 0.4, segments: 10, stiffness: 0.7, damping: 0.1, target_weight: 0.5";

/// A chain from (0, 2, 0) on a small body above it.
fn on_head(chain: &str, motion: &str, fields: &str) -> Simulation {
    let head = format!("Body(shape: Sphere(radius: 0.01), position: (0, 2.1, 0), motion: {motion})");
    start(
        &format!(r#""hair": Chain(root: (0, 2, 0), attach_to: "head", {chain}), "head": {head}"#),
        fields,
    )
}

/// The tip, from the root.
fn tip(simulation: &Simulation) -> DVec3 {
    let points = positions(simulation, "hair");
    points[points.len() - 1] - points[0]
}

fn first_mode_period(length: f64) -> f64 {
    std::f64::consts::TAU / (2.404_826 / 2.0 * (G / length).sqrt())
}

#[test]
fn a_hanging_chain_sways_at_bessel_s_frequency() {
    for (length, segments) in [(0.05, 10), (0.5, 30), (5.0, 100)] {
        let mut simulation = on_head(
            &format!("length: {length}, segments: {segments}, direction: (0.03, -1, 0), damping: 0"),
            "Fixed",
            "",
        );
        let sway = watch(&mut simulation, 10.0 * first_mode_period(length), |simulation| {
            positions(simulation, "hair").iter().map(|point| point.x).sum()
        });
        near(
            &format!("period of a {length} m chain, s"),
            period(&sway),
            first_mode_period(length),
            0.01,
        );
    }
}

#[test]
fn bobbing_at_twice_the_sway_frequency_sets_it_swinging() {
    let growth = |ratio: f64| {
        let motion = format!(
            "Oscillate(amplitude: (0, 0.015, 0), frequency: {})",
            ratio / first_mode_period(0.25)
        );
        let mut simulation = on_head(
            "length: 0.25, segments: 15, direction: (0.03, -1, 0), damping: 0.003",
            &motion,
            "",
        );
        highest(watch(&mut simulation, 10.0, |simulation| tip(simulation).x.abs())) / 0.0075
    };
    println!(
        "growth of the sway: {:.1} at twice its frequency, {:.1} at 1.4 times",
        growth(2.0),
        growth(1.4)
    );
    assert!(growth(2.0) > 5.0 && growth(1.4) < 2.5);
}

#[test]
fn a_rope_between_two_points_hangs_as_a_catenary() {
    // y = a cosh(x / a) with a = 0.5, from x = -0.5 to 0.5.
    let rope = format!(
        "end: (position: (1, 2, 0)), length: {}, segments: 40, damping: 0.1",
        1f64.sinh()
    );
    let mut simulation = on_head(&rope, "Fixed", "");
    run(&mut simulation, 5.0);
    near(
        "sag of a catenary, m",
        2.0 - positions(&simulation, "hair")[20].y,
        0.5 * (1f64.cosh() - 1.0),
        0.003,
    );
}

#[test]
fn a_body_on_a_rope_is_a_pendulum_that_does_not_stretch_it() {
    for mass in [1.0, 100.0] {
        let rope = r#"Chain(root: (0, 2, 0), end: (attach_to: "ball"), length: 1, density: 0.02, damping: 0)"#;
        let mut simulation = start(
            &format!(r#""rope": {rope}, "ball": Body(position: (0.28, 1.04, 0), mass: {mass})"#),
            "",
        );
        let samples = measure_over(&mut simulation, 10.0, |simulation| {
            (position(simulation, "ball"), metric(simulation, "rope", "stretch"))
        });
        let sway: Vec<f64> = samples.iter().map(|sample| sample.0.x).collect();
        near(
            &format!("period of {mass} kg on a rope, s"),
            period(&sway),
            period_for(1.0, G, 0.28f64.asin()),
            0.01,
        );
        near("its last swing, m", highest(sway[470..].iter().copied()), 0.28, 0.1);
        at_most(
            "the rope's stretch",
            highest(
                samples
                    .iter()
                    .map(|sample| sample.1.max(sample.0.distance(DVec3::Y * 2.0) - 1.0)),
            ),
            0.01,
        );
    }
}

#[test]
fn it_moves_alike_at_any_tick_rate_and_far_from_the_origin() {
    let tips = |rate: usize, x: f64| {
        let head =
            format!("Body(shape: Sphere(radius: 0.01), position: ({x}, 2.1, 0), motion: Oscillate(frequency: 1.2))");
        let mut simulation = start(
            &format!(r#""head": {head}, "hair": Chain(root: ({x}, 2, 0), attach_to: "head", {HAIR})"#),
            &format!("tick_rate: {rate}"),
        );
        watch(&mut simulation, 4.0, tip)
            .into_iter()
            .skip(rate / 30 - 1)
            .step_by(rate / 30)
            .collect::<Vec<DVec3>>()
    };
    let gap = |other: Vec<DVec3>| highest(tips(240, 0.0).iter().zip(other).map(|(a, b)| a.distance(b))) / 0.4;
    assert!(highest(tips(240, 0.0).iter().map(|tip| tip.x)) > 0.08);
    at_most("tip at 30 Hz against 240 Hz, in lengths", gap(tips(30, 0.0)), 0.03);
    at_most(
        "tip 50 km out against at the origin, in lengths",
        gap(tips(240, 50_000.0)),
        1e-3,
    );
}

#[test]
fn no_setting_and_no_speed_stretches_it() {
    let mut random = Random::new(11);
    let mut worst = 0.0;
    for _ in 0..60 {
        let [stiffness, weight, inertia] = [(); 3].map(|()| random.unit());
        let length = random.log_between(0.04, 4.0);
        let segments = 1 + random.below(40);
        let limits = ["None", "()"][random.below(2)];
        let chain = format!(
            "length: {length}, segments: {segments}, stiffness: {stiffness}, target_weight: {weight}, inertia: {inertia}, limits: {limits},
            damping: {}, wind_strength: {}, gravity_scale: {}, iterations: {}",
            random.unit().powi(4), random.between(0.0, 20.0), random.between(-3.0, 3.0), 1 + random.below(4)
        );
        let motion = format!(
            "Oscillate(amplitude: ({}, 0.1, 0), frequency: {})",
            random.log_between(0.05, 3.0),
            random.log_between(0.5, 8.0)
        );
        let mut simulation = on_head(&chain, &motion, "");
        let stretches = measure_over(&mut simulation, 1.0, |simulation| {
            (metric(simulation, "hair", "stretch"), tip(simulation))
        });
        assert!(
            stretches
                .iter()
                .all(|(stretch, tip)| *stretch < 0.01 && tip.is_finite()),
            "{chain} {motion}"
        );
        worst = highest(stretches.iter().map(|sample| sample.0).chain([worst]));
    }
    at_most("stretch over random settings, shaken at up to 150 m/s", worst, 0.01);
}

#[test]
fn it_comes_to_rest_on_a_ball_and_a_thin_bar_stops_a_segment() {
    let shoulder = r#""ball": Body(shape: Sphere(radius: 0.12), position: (0.1, 1.8, 0), motion: Fixed)"#;
    let mut simulation = start(
        &format!(r#"{shoulder}, "hair": Chain(root: (0, 2, 0), direction: (1, 0, 0), stiffness: 0.1, damping: 0.1)"#),
        "",
    );
    let depth = |simulation: &Simulation| {
        highest(
            positions(simulation, "hair")
                .iter()
                .map(|point| 0.13 - point.distance(DVec3::new(0.1, 1.8, 0.0))),
        )
    };
    at_most(
        "depth in a ball, m",
        highest(watch(&mut simulation, 10.0, depth)),
        0.002,
    );
    let tips = watch(&mut simulation, 1.0, tip);
    at_most(
        "speed at rest, m/s",
        highest(tips.windows(2).map(|pair| pair[0].distance(pair[1]) * 60.0)),
        0.001,
    );

    let bar = r#""bar": Body(shape: Capsule(radius: 0.003, length: 1), rotation_deg: (90, 0, 0), position: (0.37, 1.9, 0), motion: Fixed)"#;
    let mut simulation = start(
        &format!(
            r#"{bar}, "hair": Chain(root: (0, 2, 0), direction: (1, 0, 0), length: 1, segments: 4, radius: 0.003, damping: 0.05)"#
        ),
        "",
    );
    run(&mut simulation, 4.0);
    assert!(tip(&simulation).x > 0.3, "{}", tip(&simulation));
}

#[test]
fn limits_differ_by_direction() {
    for (gravity, degrees) in [("(9, 1, 0)", 45.0), ("(0, 9, -2)", 120.0), ("(0, 1, 9)", 30.0)] {
        let mut simulation = on_head(
            "segments: 1, limits: (), damping: 0.1",
            "Fixed",
            &format!("gravity: {gravity}"),
        );
        run(&mut simulation, 3.0);
        near(
            "angle at a limit, degrees",
            tip(&simulation).angle_between(DVec3::NEG_Y).to_degrees(),
            degrees,
            0.01,
        );
    }
}

#[test]
fn it_does_not_lurch_at_the_start_on_a_teleport_or_when_switched() {
    let mut moving = on_head(HAIR, "Oscillate(amplitude: (500, 0, 0), frequency: 0.001)", "");
    at_most(
        "sway on setting off at 3 m/s, m",
        highest(watch(&mut moving, 1.0, |simulation| tip(simulation).x.abs())),
        0.003,
    );

    let mut simulation = on_head(&format!("{HAIR}, direction: (1, 0, 0), settled: true"), "Fixed", "");
    let rest = tip(&simulation);
    set(&mut simulation, "head.position", "(40, 5, 0)");
    at_most(
        "sway after a teleport, m",
        highest(watch(&mut simulation, 1.0, |simulation| tip(simulation).distance(rest))),
        0.002,
    );
    assert!(position(&simulation, "hair").distance(DVec3::new(40.0, 4.9, 0.0)) < 1e-6);
    for (enabled, wanted) in [("false", DVec3::X * 0.4), ("true", rest)] {
        set(&mut simulation, "hair.enabled", enabled);
        let tips = watch(&mut simulation, 3.0, tip);
        assert!(
            tips.windows(2).all(|pair| pair[0].distance(pair[1]) < 0.06) && tip(&simulation).distance(wanted) < 0.002
        );
    }
}

#[test]
fn inertia_sets_the_lag_and_values_run_to_the_tip() {
    let lag = |more: &str| {
        highest(watch(
            &mut on_head(&format!("{HAIR}, {more}"), "Oscillate(frequency: 1.2)", ""),
            3.0,
            |simulation| tip(simulation).x,
        ))
    };
    let lags = ["inertia: 0", "inertia: 0, at_tip: (inertia: 1)", "inertia: 1"].map(lag);
    assert!(
        lags[0] < 1e-3 && lags[1] > 0.3 * lags[2] && lags[1] < lags[2],
        "{lags:?}"
    );
}

#[test]
fn a_breeze_of_one_gravity_blows_it_out_to_about_45_degrees() {
    let mut simulation = on_head("wind_strength: 1, wind_direction: (1, 0, 0), damping: 0.2", "Fixed", "");
    let mean: DVec3 = watch(&mut simulation, 30.0, tip).into_iter().sum();
    near(
        "mean angle in a breeze, degrees",
        mean.angle_between(DVec3::NEG_Y).to_degrees(),
        45.0,
        0.1,
    );
}

#[test]
fn a_hand_holds_one_strand_of_a_bundle() {
    let cues = r#"cues: [(do: Grab(object: "hair", index: 25)), (do: Drag(position: (3, 2, 0)))]"#;
    let mut simulation = on_head("branches: (count: 3, width: 0), damping: 0.1", "Fixed", cues);
    run(&mut simulation, 3.0);
    let points = positions(&simulation, "hair");
    assert!(points.len() == 39 && points[25].distance(DVec3::new(0.5, 2.0, 0.0)) < 0.01 && points[38].y < 1.51);
    at_most("stretch in the hand", metric(&mut simulation, "hair", "stretch"), 0.01);
}

#[test]
fn ends_pulled_too_far_apart_stretch_it_calmly() {
    let objects = r#""hook": Body(motion: Fixed, position: (0.8, 2, 0), shape: Sphere(radius: 0.01)),
        "rope": Chain(root: (0, 2, 0), length: 1, end: (attach_to: "hook"))"#;
    let mut simulation = start(
        objects,
        r#"cues: [(at: 0.1, path: "hook.position.x", to: 1.2, over: 1)]"#,
    );
    run(&mut simulation, 4.0);
    near(
        "stretch between ends 1.2 lengths apart",
        metric(&mut simulation, "rope", "stretch"),
        0.2,
        0.02,
    );
    at_most("speed of a taut rope, m/s", fastest(&mut simulation, "rope", 0.5), 0.05);
}

#[test]
fn hair_that_grows_close_over_a_head_is_not_flung() {
    let objects = r#""head": Body(shape: Sphere(radius: 0.1), position: (0, 1.6, 0), motion: Oscillate(amplitude: (0.1, 0, 0), frequency: 0.5)),
        "hair": Chain(attach_to: "head", root: (0, 1.66, -0.1), direction: (0, -1, -0.3), length: 0.45, segments: 10,
            branches: (count: 40, width: 0.03, spread_deg: 15), MORE)"#;
    // Limits make the strands go one by one.
    for more in ["", "limits: (side_deg: 180, back_deg: 180, forward_deg: 180)"] {
        let mut simulation = start(&objects.replace("MORE", more), "");
        run(&mut simulation, 1.0);
        at_most(
            "speed of hair on a swaying head, m/s",
            fastest(&mut simulation, "hair", 1.0),
            1.5,
        );
    }
}
