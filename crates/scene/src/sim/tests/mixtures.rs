//! Liquids that meet, and dye.

use kinetarium_core::kinds::fluid::FluidSurface;

use super::*;

const TANK: &str = "tank: (min: (0, 0, 0), max: (0.3, 0.6, 0.12))";

/// Two liquids of 12 cm each. The first starts underneath, with a step that upsets it.
fn layers(lower: &str, upper: &str) -> String {
    format!(
        r#""lower": Fluid({TANK}, {lower},
            blocks: [(min: (0, 0, 0), max: (0.3, 0.08, 0.12)), (min: (0, 0.08, 0), max: (0.1, 0.2, 0.12))]),
        "upper": Fluid({TANK}, {upper},
            blocks: [(min: (0.1, 0.08, 0), max: (0.3, 0.2, 0.12)), (min: (0, 0.2, 0), max: (0.3, 0.24, 0.12))]),"#
    )
}

#[test]
fn oil_rises_through_water_and_honey_sinks() {
    for (lower, upper) in [
        ("density: 700", "density: 1000"),
        ("density: 900, viscosity: 0.08", "density: 1000"),
        ("density: 1000", "density: 1400, viscosity: 10"),
        ("density: 1000", "density: 13500"),
    ] {
        let mut simulation = start(&layers(lower, upper), "");
        run(&mut simulation, 10.0);
        let [light, heavy] = ["lower", "upper"].map(|name| centre(&simulation, name).y);
        near("depth of both", light + heavy, 0.24, 0.03);
        near(&format!("rise of {lower} over {upper}"), light - heavy, 0.12, 0.15);
    }
}

#[test]
fn a_body_floats_between_two_liquids() {
    let tank = "tank: (min: (0, 0, 0), max: (0.36, 0.6, 0.36))";
    let objects = format!(
        r#""brine": Fluid({tank}, density: 1600, blocks: [(min: (0, 0, 0), max: (1, 0.14, 1))]),
        "oil": Fluid({tank}, density: 600, blocks: [(min: (0, 0.14, 0), max: (1, 0.28, 1))]),
        "slab": Body(shape: Box(size: (0.2, 0.08, 0.2)), position: (0.18, 0.16, 0.18), density: 1100)"#
    );
    let mut simulation = start(&objects, "");
    run(&mut simulation, 3.0);
    let height = mean(&watch(&mut simulation, 1.5, |simulation| {
        position(simulation, "slab").y
    }));
    // Half of it is in each.
    let interface = (metric(&mut simulation, "brine", "volume") + 0.2 * 0.2 * 0.04) / (0.36 * 0.36);
    at_most(
        "error in its height, in spacings",
        (height - interface).abs() / 0.02,
        0.5,
    );
}

#[test]
fn liquids_share_a_tank_whatever_their_spacings_and_whichever_moves_it() {
    let mut simulation = start(&layers("density: 1200, spacing: 0.01", "tilt_deg: (0, 0, 10)"), "");
    let count = |simulation: &Simulation, name: &str| positions(simulation, name).len();
    assert_eq!([count(&simulation, "lower"), count(&simulation, "upper")], [540, 540]);
    set(&mut simulation, "upper.shake", "(amplitude: (0.02, 0, 0))");
    run(&mut simulation, 1.2);
    let [first, second] = ["lower", "upper"].map(|name| state::<FluidSurface>(&simulation, name).tank(0.0).unwrap());
    assert!(
        first == second && first.turn.z > 0.08 && first.centre.x > 0.16,
        "{first:?} {second:?}"
    );
    assert_warns(&layers("spacing: 0.01", "density: 900"), "takes that liquid's spacing");

    // Each is on its own once the tanks differ, and they start again together when a block changes.
    set(&mut simulation, "upper.tank.max.y", "0.7");
    let spacings = ["lower", "upper"].map(|name| state::<FluidSurface>(&simulation, name).spacing);
    assert_eq!(spacings, [0.01, 0.02]);
    run(&mut simulation, 0.2);
    set(&mut simulation, "upper.tank.max.y", "0.6");
    run(&mut simulation, 0.5);
    set(&mut simulation, "lower.blocks.1.max.y", "0.14");
    assert_eq!([count(&simulation, "lower"), count(&simulation, "upper")], [450, 540]);
    assert!(metric(&mut simulation, "upper", "kinetic_energy") == 0.0);
}

#[test]
fn streams_with_no_tank_meet_and_keep_their_momentum() {
    let objects = r#"
        "left": Fluid(blocks: [(min: (-0.2, -0.05, -0.05), max: (-0.1, 0.05, 0.05))], density: 3000, viscosity: 30),
        "right": Fluid(blocks: [(min: (0.1, -0.05, -0.05), max: (0.2, 0.05, 0.05))], viscosity: 30)"#;
    let blast = "cues: [(do: Blast(position: (-0.5, 0, 0), radius: 0.55, speed: 2))]";
    let mut simulation = start(objects, &format!("gravity: (0, 0, 0), {blast}"));
    let mut velocities = |seconds: f64| {
        run(&mut simulation, seconds);
        let before = ["left", "right"].map(|name| centre(&simulation, name).x);
        run(&mut simulation, 0.05);
        [0, 1].map(|index| (centre(&simulation, ["left", "right"][index]).x - before[index]) / 0.05)
    };
    let [before, after] = [0.05, 1.5].map(&mut velocities);
    assert!(
        before[1].abs() < 1e-3 && after[1] > 0.4 * before[0],
        "{before:?} {after:?}"
    );
    near("momentum", 3.0 * after[0] + after[1], 3.0 * before[0], 0.01);
}

#[test]
fn dye_diffuses_at_its_set_rate_and_none_is_lost() {
    for (spacing, mixing) in [(0.02, 0.002), (0.004, 0.00002)] {
        let corner = |x: f64| format!("({}, {1}, {1})", x * spacing, 5.0 * spacing);
        let objects = format!(
            r##""water": Fluid(tank: (min: (0, 0, 0), max: {0}), spacing: {spacing}, mixing: {mixing},
            blocks: [(min: (0, 0, 0), max: {0}), (min: ({1}, 0, 0), max: {2}, color: "#ff0000")])"##,
            corner(40.0),
            18.0 * spacing,
            corner(22.0),
        );
        let mut simulation = start(&objects, "gravity: (0, 0, 0)");
        let moments = |simulation: &Simulation| {
            let dyes = &state::<FluidSurface>(simulation, "water").dyes;
            let places = positions(simulation, "water");
            let moment = |power: i32| {
                let terms = places.iter().zip(dyes);
                terms
                    .map(|(at, dye)| (at.x - 20.0 * spacing).powi(power) * f64::from(dye.w))
                    .sum::<f64>()
            };
            (moment(0), moment(2) / moment(0))
        };
        assert_eq!(positions(&simulation, "water").len(), 1000);
        let before = moments(&simulation);
        run(&mut simulation, 2.0);
        let after = moments(&simulation);
        near("amount of dye", after.0, before.0, 1e-4);
        near(
            "growth of the dye's variance",
            after.1 - before.1,
            2.0 * mixing * 2.0,
            0.05,
        );
    }
}

#[test]
fn dye_stays_with_its_particles_as_others_are_drained() {
    let objects = r##""water": Fluid(mixing: 0, drains: [(min: (-9, -9, -9), max: (9, 0, 9))], emitters: [
        (position: (-0.2, 0.3, 0), radius: 0.03), (position: (0.2, 0.5, 0), radius: 0.03, color: "#00ff00")])"##;
    let mut simulation = start(objects, "");
    run(&mut simulation, 1.0);
    let dyes = &state::<FluidSurface>(&simulation, "water").dyes;
    let places = positions(&simulation, "water");
    assert!(places.len() > 100 && dyes.len() == places.len());
    assert!(places.iter().zip(dyes).all(|(at, dye)| (at.x > 0.0) == (dye.x > dye.y)));
}

#[test]
fn a_mixture_is_the_same_on_any_number_of_threads_and_from_a_copy() {
    let objects = layers(
        r##"density: 800, emitters: [(position: (0.15, 0.4, 0.06), radius: 0.02, color: "#ff0000")]"##,
        "viscosity: 5",
    );
    let results = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            let mut simulation = start(&objects, "");
            run(&mut simulation, 0.3);
            if threads > 1 {
                simulation = simulation.snapshot().restore();
            }
            run(&mut simulation, 0.3);
            (
                simulation.state_hash(),
                state::<FluidSurface>(&simulation, "lower").dyes.clone(),
            )
        })
    });
    assert!(results[0] == results[1]);
}
