//! Spray, foam and bubbles, and the marks that a liquid leaves.

use kinetarium_core::kinds::fluid::{Wetness, Whitewater};

use super::*;

fn tank(width: f64, fields: &str) -> Simulation {
    let water = format!(
        r#""water": Fluid(tank: (min: (0, 0, 0), max: (0.8, 0.6, 0.15)), spacing: 0.025,
        blocks: [(min: (0, 0, 0), max: ({width}, {}, 0.15))], {fields})"#,
        0.08 / width
    );
    start(&water, "")
}

#[test]
fn only_rough_water_makes_specks_and_they_do_not_move_it() {
    let [mut still, mut rough, mut plain] = [tank(0.8, "spray: 1"), tank(0.2, "spray: 1"), tank(0.2, "")];
    for simulation in [&mut still, &mut rough, &mut plain] {
        run(simulation, 0.8);
    }
    let specks = |simulation: &Simulation| state::<Whitewater>(simulation, "water").specks.clone();
    assert!(specks(&still).is_empty() && specks(&plain).is_empty() && specks(&rough).len() > 100);
    assert_eq!(positions(&rough, "water"), positions(&plain, "water"));
    for speck in specks(&rough) {
        assert!((-1e-4..0.8001).contains(&speck.position.x) && speck.position.y > -1e-4);
    }
    set(&mut rough, "water.spray", "0");
    run(&mut rough, 6.5);
    assert!(specks(&rough).is_empty());
}

#[test]
fn a_wet_mark_dries_in_its_time() {
    let drop = r#""water": Fluid(spacing: 0.02, blocks: [(min: (0, 1, 0), max: (0.06, 1.06, 0.06))],
        wetting: 1, drying_seconds: 2)"#;
    let mut simulation = start(drop, "");
    let wettest_above = |simulation: &Simulation| {
        let wetness = state::<Wetness>(simulation, "water");
        let cells = wetness.cells.iter();
        let above = cells.filter(|(cell, _)| cell.y as f32 * wetness.cell > 0.95);
        above.map(|(_, &wet)| wet).fold(0.0, f32::max)
    };
    run(&mut simulation, 1.15);
    // The drop has left after about 0.15 s.
    assert!((wettest_above(&simulation) - 0.5).abs() < 0.05);
    run(&mut simulation, 1.1);
    assert_eq!(wettest_above(&simulation), 0.0);
}
