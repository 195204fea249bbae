use super::*;
use kinetarium_core::trails::TRAIL_BUDGET;

fn wave(fields: &str, cues: &str) -> Scene {
    scene(&format!(
        r#"objects: {{"wave": PendulumWave({fields})}}, cues: [{cues}]"#
    ))
}

#[test]
fn evenly_spaced_periods_give_the_textbook_lengths() {
    let mut simulation = Simulation::new(wave("tuning: Periods(first: 1.0, last: 2.2)", ""));
    assert!((metric(&mut simulation, "wave", "shortest_length") - 0.2485).abs() < 5e-5);
    assert!((metric(&mut simulation, "wave", "longest_length") - 1.2027).abs() < 5e-5);
}

#[test]
fn phases_add_up_and_groups_take_turns() {
    let fields = "count: 6, tuning: Lengths(first: 1, last: 1), swing: Along, phase_deg: 10, phase_step_deg: 20,
        groups: [(), (phase_deg: 60), (phase_deg: 120)]";
    for (index, bob) in positions(&Simulation::new(wave(fields, "")), "wave")
        .into_iter()
        .enumerate()
    {
        let phase = 10.0 + 20.0 * index as f64 + 60.0 * (index % 3) as f64;
        let angle = 22f64.to_radians() * phase.to_radians().cos();
        assert!(bob.distance(DVec3::new(0.1 * index as f64 + angle.sin(), 1.5 - angle.cos(), 0.0)) < 1e-12);
    }
}

#[test]
fn every_layout_keeps_its_spacing() {
    for layout in ["Row", "Ring", "Spiral(gap: 0.2, inner_radius: 0.5)"] {
        let fields = format!("count: 200, amplitude_deg: 0, tuning: Lengths(first: 1, last: 1), layout: {layout}");
        let bobs = positions(&Simulation::new(wave(&fields, "")), "wave");
        assert!(
            bobs.windows(2)
                .all(|pair| (pair[0].distance(pair[1]) - 0.1).abs() < 1e-3),
            "{layout}"
        );
    }
}

#[test]
fn clashes_and_equal_periods_get_warnings() {
    let warning = |fields: &str| {
        warnings(&wave(fields, ""))
            .iter()
            .map(|finding| finding.message.clone())
            .collect::<String>()
    };
    assert!(warning("spacing: 0.03").contains("would hit each other"));
    assert!(warning("swing: Along").contains("would hit each other"));
    assert!(warning("tuning: Periods(first: 2, last: 2)").contains("all periods are equal"));
    assert_eq!(warning(""), "");
}

#[test]
fn live_changes_make_no_jump_and_the_row_still_meets() {
    let changes = [
        ("wave.amplitude_deg", "40"),
        ("gravity", "(1, -5, 0)"),
        ("wave.tuning.base_cycles", "37"),
        ("wave.motion", "Exact"),
    ];
    for (path, value) in changes {
        let mut simulation = Simulation::new(wave("", ""));
        run(&mut simulation, 20.3);
        set(&mut simulation, path, value);
        for _ in 0..180 {
            let before = positions(&simulation, "wave");
            simulation.tick();
            assert!(
                before
                    .iter()
                    .zip(positions(&simulation, "wave"))
                    .all(|(a, b)| a.distance(b) < 0.045),
                "{path}"
            );
        }
        run(&mut simulation, 60.0 - 23.3);
        let released = positions(&Simulation::new(simulation.scene().clone()), "wave");
        assert!(
            released
                .iter()
                .zip(positions(&simulation, "wave"))
                .all(|(a, b)| a.distance(b) < 1e-6),
            "{path}"
        );
    }
}

#[test]
fn cues_ease_repeat_and_keep_file_order() {
    let cues = r#"(at: 1.004, path: "wave.glow", to: 5), (at: 0.996, path: "wave.glow", to: 6),
        (at: 2, every: 4, times: 2, path: "wave.amplitude_deg", to: 42, over: 2, ease: Linear),
        (at: 5, every: 4, path: "wave.amplitude_deg", to: 2)"#;
    let mut simulation = Simulation::new(wave("", cues));
    let amplitudes: Vec<f64> = (0..11)
        .map(|_| {
            run(&mut simulation, 1.0);
            live(&simulation, "wave.amplitude_deg").round()
        })
        .collect();
    assert_eq!(
        amplitudes,
        [22.0, 22.0, 32.0, 42.0, 2.0, 2.0, 22.0, 42.0, 2.0, 2.0, 2.0]
    );
    assert_eq!(live(&simulation, "wave.glow"), 6.0);
}

#[test]
fn a_slider_takes_over_from_an_easing_and_a_new_rate_keeps_the_time() {
    let mut simulation = Simulation::new(wave(
        "",
        r#"(path: "wave.glow", to: 9, over: 5), (at: 3, path: "wave.seed", to: 1)"#,
    ));
    run(&mut simulation, 1.0);
    set(&mut simulation, "wave.glow", "0");
    set(&mut simulation, "tick_rate", "100");
    simulation.run_to(60 + 199);
    assert_eq!(
        (live(&simulation, "wave.glow"), live(&simulation, "wave.seed")),
        (0.0, 0.0)
    );
    simulation.tick();
    assert_eq!((simulation.clock().time(), live(&simulation, "wave.seed")), (3.0, 1.0));
}

#[test]
fn leaping_and_any_frame_rate_give_the_same_state_and_trails() {
    let scene = wave("", r#"(at: 3, path: "wave.tuning.seconds", to: 50, over: 1)"#);
    let mut stepped = Playback::new(scene.clone());
    let mut leapt = Playback::new(scene);
    for frame in 1..=1110 {
        stepped.advance_to(f64::from(frame) / 37.0, None);
    }
    leapt.advance_to(30.0, None);
    assert_eq!(stepped.simulation().state_hash(), leapt.simulation().state_hash());
    let trail = |playback: &Playback| {
        playback.watched()[0].track.trails.0[&3]
            .samples
            .iter()
            .map(|s| s.position)
            .collect::<Vec<_>>()
    };
    assert_eq!(trail(&stepped), trail(&leapt));
    assert!(trail(&leapt).len() >= 72);
}

#[test]
fn a_permanent_trail_stays_within_its_memory() {
    let mut playback = Playback::new(wave("count: 2000, trail: (permanent: true)", ""));
    playback.advance_to(20.0, None);
    let lines = &playback.watched()[0].track.trails.0;
    assert!((TRAIL_BUDGET / 2..=TRAIL_BUDGET).contains(&lines.values().map(|line| line.samples.len()).sum()));
}

#[test]
fn a_loop_is_found_or_what_breaks_it_is_named() {
    let short = "tuning: Loop(seconds: 4, base_cycles: 2), count: 3";
    let found = |fields: &str, cues: &str| {
        looping::find(&wave(fields, cues), 0.0, &|| false).map(|found| (found.start, found.seconds))
    };
    assert_eq!(found(short, ""), Ok((4.0, 4.0)));
    assert_eq!(found(&format!("{short}, trail: (seconds: 9)"), ""), Ok((12.0, 4.0)));
    assert_eq!(
        found("count: 2, tuning: Periods(first: 1, last: 1.5)", ""),
        Ok((3.0, 3.0))
    );
    assert_eq!(
        found(
            short,
            r#"(every: 6, path: "wave.glow", to: 1), (at: 3, every: 6, path: "wave.glow", to: 2)"#
        ),
        Ok((12.0, 12.0))
    );

    assert!(found("tuning: Lengths", "").unwrap_err()[0].contains("pendulum 0 of wave"));
    assert!(found(short, r#"(at: 6, path: "wave.glow", to: 1)"#).unwrap_err()[0].contains("wave.glow"));
    assert!(found(&format!("{short}, trail: (permanent: true)"), "").unwrap_err()[0].contains("permanent"));
}
