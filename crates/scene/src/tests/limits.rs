use super::load;

/// A scene with so many copies of one object, in which `#` stands for the copy's number.
fn crowd(copies: usize, object: &str) -> String {
    let entry = |copy: usize| format!("\"o#\": {object},\n").replace('#', &copy.to_string());
    format!("(objects: {{{}}})", (0..copies).map(entry).collect::<String>())
}

#[test]
fn what_people_bring_is_within_the_limits() {
    let cues: String = (0..86_400)
        .map(|at| format!("(at: {at}, path: \"gravity.x\", to: {}),\n", at % 3))
        .collect();
    let scenes = [
        crowd(
            1,
            "Fluid(spacing: 0.01, blocks: [(min: (0, 0, 0), max: (1, 1, 1))], trail: ())",
        ),
        crowd(1, "Cloth(shape: Rect(resolution: (500, 500)))"),
        crowd(1, "Stack(layout: Grid(counts: (50, 20, 50)), trail: ())"),
        crowd(5000, "Body(position: (0, 1, #), trail: (seconds: 20))"),
        format!("(cues: [{cues}])"),
    ];
    for scene in scenes {
        assert_eq!(load(&scene).err(), None);
    }
}

#[test]
fn objects_that_are_too_much_together_are_refused_with_what_to_lower() {
    let parts = format!("Compound(parts: [{}])", "(),".repeat(1000));
    let crowds = [
        (
            51,
            "PendulumWave(count: 10000, tuning: Lengths)",
            "510000 pendulums",
            "count",
        ),
        (
            2,
            "Stack(layout: Grid(counts: (40, 40, 40)))",
            "128000 rigid bodies",
            "counts",
        ),
        (
            2,
            &format!("Stack(layout: Grid(counts: (10, 10, 10)), shape: {parts})"),
            "2000000 shapes",
            "parts",
        ),
        (2, "Particles(budget: 600000)", "1200000 loose particles", "budget"),
        (
            3,
            "Chain(segments: 100, branches: (count: 1000))",
            "300000 chain segments",
            "segments",
        ),
        (
            3,
            "Cloth(shape: Rect(resolution: (500, 500)))",
            "750000 cloth points",
            "resolution",
        ),
        (
            4,
            "SoftBody(shape: Box(size: (1, 1, 1)), cell_size: 0.02)",
            "500000 soft-body cells",
            "cell_size",
        ),
        (
            3,
            "Fluid(spacing: 0.01, blocks: [(min: (0, 0, 0), max: (1, 1, 1))])",
            "3000000 liquid particles",
            "spacing",
        ),
        (
            200,
            "Body(trail: (permanent: true))",
            "52428800 samples of trails",
            "trail",
        ),
    ];
    for (copies, object, total, advice) in crowds {
        assert_eq!(load(&crowd(1, object)).err(), None);
        let message = load(&crowd(copies, object)).unwrap_err().0;
        assert!(
            message.contains(total) && message.rsplit(", so ").next().unwrap().contains(advice),
            "{message}"
        );
    }
}

#[test]
fn crowds_that_start_inside_each_other_are_refused() {
    let crowds = [
        (
            1,
            "Stack(layout: Dominoes(count: 3000, turn_deg: 10))",
            "Stack(layout: Dominoes(count: 300, turn_deg: 15))",
        ),
        (
            1,
            "Launcher(interval: 0.001, salvo: 100, lifetime: 0.5)",
            "Launcher(interval: 0.02, salvo: 100)",
        ),
        (
            1,
            "PendulumWave(count: 5000, spacing: 0, motion: Jointed)",
            "PendulumWave(count: 5000, spacing: 0)",
        ),
        (500, "Body", "Body(position: (#, 1, 0))"),
        (3000, "Body(position: (#e-5, 1, 0))", "Body(position: (#e-1, 1, 0))"),
        (
            1000,
            "Body(shape: Capsule(radius: 0.001, length: 2), position: (0, #e-3, 0))",
            "Body(shape: Capsule(radius: 0.001, length: 9), position: (#e-2, 0, 0), rotation_deg: (0, 0, 45))",
        ),
    ];
    for (copies, heaped, spread) in crowds {
        assert!(
            load(&crowd(copies, heaped))
                .unwrap_err()
                .0
                .contains("inside each other"),
            "{heaped}"
        );
        assert_eq!(load(&crowd(copies, spread)).err(), None);
    }
}

#[test]
fn a_cue_cannot_take_a_scene_past_a_limit() {
    let scene = r#"(objects: {"s": SoftBody}, cues: [(at: 9, path: "s.cell_size", to: 0.001)])"#;
    assert!(
        load(scene)
            .unwrap_err()
            .0
            .contains("cues.0: after it, s: the scene would have 27000000 soft-body cells")
    );
}

#[test]
fn cues_are_held_to_the_limits_together() {
    let scene = |first: u32| {
        format!(
            r#"(objects: {{"a": Particles, "b": Particles}}, cues: [(at: 1, path: "a.budget", to: 600000),
            (at: 2, path: "a.budget", to: {first}), (at: 3, path: "b.budget", to: 600000)])"#
        )
    };
    assert_eq!(load(&scene(400_000)).err(), None);
    let message = load(&scene(400_001)).unwrap_err().0;
    assert!(
        message.contains("cues.2: after it, b: the scene would have 1000001 loose"),
        "{message}"
    );
}

fn many_cues(count: usize) -> String {
    let cue = |at: usize| format!("(at: {at}, path: \"gravity.x\", to: {}), // ねこ\n", at % 3);
    format!("(cues: [\n{}])", (0..count).map(cue).collect::<String>())
}

#[test]
fn a_long_list_is_read_in_order_and_its_mistakes_are_placed() {
    for count in [255, 256, 257, 700] {
        let cues = load(&many_cues(count)).unwrap().scene.cues;
        assert!(cues.iter().map(|cue| cue.at as usize).eq(0..count));
    }
    for at in [0, 255, 256, 511, 699] {
        for (wrong, column) in [("(at = #,", 5), ("(when: #,", 2), ("(at: -1#,", 6)] {
            let text = many_cues(700).replace(&format!("(at: {at},"), &wrong.replace('#', &at.to_string()));
            let message = load(&text).unwrap_err().0;
            assert!(message.starts_with(&format!("s.ron:{}:{column}:", at + 2)), "{message}");
        }
    }
    let cut_short = load(many_cues(700).trim_end_matches("])")).unwrap_err().0;
    assert!(cut_short.contains("never closed"), "{cut_short}");
}

#[test]
fn reading_takes_under_two_kilobytes_a_cue() {
    let text = many_cues(20_000);
    let bytes = allocation_counter::measure(|| drop(load(&text).unwrap())).bytes_max;
    assert!(bytes < 2000 * 20_000, "{bytes}");
}

#[test]
fn a_file_that_is_vast_or_wrong_throughout_gets_a_short_answer() {
    assert!(
        load(&format!("(cues: [{}])", "(),".repeat(200_001)))
            .unwrap_err()
            .0
            .starts_with("s.ron:1:8: no list")
    );
    let vast = format!("(cues: [{}])", format!("({}),", "0,".repeat(30)).repeat(100_000));
    assert!(load(&vast).unwrap_err().0.contains("3000000 values"));
    assert!(
        crate::encode(Default::default(), "s.ron", &vast).is_err(),
        "it could be saved and not opened"
    );
    for cue in ["(when: 1),", r#"(path: "nowhere", to: 1),"#] {
        let message = load(&format!("(cues: [{}])", cue.repeat(5000))).unwrap_err().0;
        assert!(
            message.lines().count() == 11 && message.ends_with("and at least 190 more"),
            "{message}"
        );
    }
}
