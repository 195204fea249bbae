#[cfg(feature = "media")]
mod files;
mod limits;
mod playlists;
mod released;
mod saving;
mod serde_form;

use kinetarium_solvers::random::Random;

use kinetarium_core::{kinds::pendulum_wave::Tuning, text};

use super::{
    Setting, Value,
    load::parse_scene,
    presets::PRESETS,
    schema::{Kind, Slot},
    *,
};

const CLEAN: &str = r#"// The lobby
Scene(
    title: "蛇形 摆",
    objects: {
        "wave": PendulumWave(
            count: 15, // was 12
            amplitude_deg: 22.0,
            tuning: Periods(first: 1.0, last: 2.2),
        ),
    },
)
"#;

fn load(text: &str) -> Result<Source, Refusal> {
    Source::from_text(Origin::File("s.ron".into()), text.into())
}

fn changed(text: &str, overrides: &[&str]) -> Result<Scene, Refusal> {
    let overrides: Vec<String> = overrides.iter().map(|text| text.to_string()).collect();
    Ok(load(text)?.with_overrides(&overrides)?.scene)
}

#[test]
fn every_default_is_within_its_own_limits() {
    fn visit(slot: Slot, depth: usize) {
        let records = match slot.kind {
            Kind::Record(record) => vec![record],
            Kind::Choice(variants) => variants.to_vec(),
            Kind::Optional(_) | Kind::List(_) | Kind::Map(_) => return visit(slot.inner(), depth),
            Kind::Number { .. } | Kind::Vector { .. } => {
                let limits = slot.limits;
                let (low, high) = slot.limits.slider;
                return assert!(
                    f64::MIN < limits.min && limits.min <= low && low <= high && high <= limits.max,
                    "{slot:?}"
                );
            }
            _ => return,
        };
        for field in records.iter().flat_map(|record| &record.fields).filter(|_| depth < 6) {
            let default = (field.default)();
            let text = write(&(field.default)(), field.slot(), "");
            if !text.is_empty() {
                assert_eq!(
                    read::read_literal(&text, field.slot(), &Path::default()),
                    Ok(default),
                    "{}",
                    field.name()
                );
            }
            visit(field.slot(), depth + 1);
        }
    }
    visit(Scene::slot(), 0);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(unit)
            .collect::<Vec<u8>>()
    };
    let forms = [
        format!("\u{feff}{CLEAN}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        CLEAN.replace('\n', "\r\n").replace("    ", "\t").into_bytes(),
        CLEAN.replace(' ', "\u{a0}").into_bytes(),
        CLEAN.replace("    ", "\u{a0}\u{3000}").into_bytes(),
        CLEAN.replace("Scene(", "(version: 1,").replace(".0", "").into_bytes(),
        CLEAN.replace(".0", ".").replace("2.2", ".22e1").into_bytes(),
        CLEAN.replace("title:", "gravity: (0,-9.81, 0), title:").into_bytes(),
        CLEAN.replace("15,", "15.0 /* a /* nested */ \" note */,").into_bytes(),
        format!("#![enable(implicit_some)]\n{CLEAN}").into_bytes(),
    ];
    for form in forms {
        assert_eq!(
            load(&text::decode("s.ron", &form).unwrap()).unwrap().scene,
            load(CLEAN).unwrap().scene
        );
    }
    assert!(
        text::decode("s.ron", b"(\ntitle: \"caf\xe9\")")
            .unwrap_err()
            .0
            .starts_with("s.ron:2:12: this is not UTF-8")
    );
}

#[test]
fn a_mistake_is_located_and_named() {
    let mistakes = [
        (
            "amplitude_deg",
            "amplitude",
            "s.ron:7:13: wave: PendulumWave has no field `amplitude`; did you mean `amplitude_deg`?",
        ),
        (
            "PendulumWave",
            "pendulumwave",
            "s.ron:5:17: wave: there is no kind `pendulumwave`; did you mean `PendulumWave`?",
        ),
        ("15,", "15，", "s.ron:6:22: `，` is full-width"),
        (
            "22.0",
            "NaN",
            "s.ron:7:28: wave.amplitude_deg: expected a number from 0 to 175°",
        ),
        ("22.0", "22,5", "a decimal number takes a point"),
        (
            "title:",
            "gravity: (0, -9,81, 0), title:",
            "a decimal number takes a point",
        ),
        (
            "title:",
            "gravity: (0, -9,81), title:",
            "gravity: `0, -9,81` can be read two ways",
        ),
        ("摆\",", "摆”,", "s.ron:3:17: `”` is a curly quote"),
        ("\"wave\"", "\"wave”", "s.ron:5:14: `”` is a curly quote"),
        ("22.0", "22°", "without units"),
        ("22.0,", "22.0;", "not a semicolon"),
        ("// was", "# was", "a comment starts with //"),
        ("15,", "15, rod_color: #ff8800,", "a colour goes in double quotes"),
        ("Scene(", "scene(", "write `Scene` in place of `scene`"),
        (
            "title:",
            "cues: [(path: \"wave。count\", to: 3)], title:",
            "`。` is full-width",
        ),
        ("22.0", "\"22\"", "leave the quotes out"),
        ("\"wave\"", "「wave」", "full-width quote"),
        (
            "\"wave\":",
            r#""a": Chain(attach_to: "b"), "b": Chain(attach_to: "a"), "wave":"#,
            "s.ron:5:31: a.attach_to: objects are attached in a circle, a → b → a; attach this to a Body or Character",
        ),
        ("22.0,", "22.0", "is a comma missing"),
        (
            "1.0",
            "-1.0",
            "wave.tuning.first: expected a number from 0.05 to 600 s, not `-1.0`",
        ),
        ("15,", "1.5,", "wave.count: expected a whole number from 1 to 10000"),
        ("15,", "15, count: 3,", "`count` is given twice"),
        ("Scene(", "Scene(version: 99, novelty: 1,", "format version 99"),
        ("\"wave\":", "\"wave\": PendulumWave, \"wave\":", "used twice"),
        ("\"wave\"", "\"a.b\"", "a name has no `.`"),
        ("\"wave\"", "“wave”", "curly quote"),
        ("first: 1.0, last: 2.2", "1.0, 2.2", "fields are named"),
        ("    },\n)\n", "", "s.ron:4:14: this `{` is never closed"),
        (
            "15,",
            "15, groups: [(period_offset: -2)],",
            "wave.groups.0.period_offset: pendulum 0 would have a period",
        ),
        (
            "title:",
            "cues: [(path: \"wvae.count\", to: 3)], title:",
            "s.ron:3:12: cues.0: there is no object or scene field `wvae`; did you mean `wave`?",
        ),
        (
            "title:",
            "cues: [(path: \"wave.count\", to: 0)], title:",
            "wave.count: expected a whole number",
        ),
        (
            "title:",
            "cues: [(path: \"wave.swing\", to: Along, over: 1)], title:",
            "only numbers and colours can be eased",
        ),
        (
            "title:",
            "cues: [(path: \"tick_rate\", to: 30)], title:",
            "a cue cannot set",
        ),
    ];
    for (old, new, wanted) in mistakes {
        let message = load(&CLEAN.replace(old, new)).unwrap_err().0;
        assert!(message.contains(wanted), "{new}: {message}");
    }
    assert_eq!(
        load(&CLEAN.replace("15,", "0,").replace("22.0", "999"))
            .unwrap_err()
            .0
            .lines()
            .count(),
        2
    );
    assert!(
        load(&CLEAN.replace("22.0", "x").replace('\n', "\r"))
            .unwrap_err()
            .0
            .starts_with("s.ron:7:28")
    );
    let flags = changed(CLEAN, &["wave.count=0", "wave.glow=1", "wave.amplitude_deg=2,5"])
        .unwrap_err()
        .0;
    assert!(flags.lines().count() == 2 && flags.contains("takes a point"), "{flags}");
    assert!(
        changed(CLEAN, &["wave.count＝3"])
            .unwrap_err()
            .0
            .contains("`＝` is full-width")
    );
    assert!(load(&"[".repeat(100_000)).unwrap_err().0.contains("nested"));
}

#[test]
fn paths_reach_into_variants_vectors_lists_and_options() {
    let overrides = [
        "wave.tuning.last=3",
        "gravity.y=-1.62",
        "wave.groups=[(), ()]",
        "wave.groups.1.phase_deg=60",
        "camera.target.x=2",
    ];
    let scene = changed(CLEAN, &overrides).unwrap();
    let Some(Object::PendulumWave(wave)) = scene.objects.get("wave") else {
        panic!()
    };
    assert_eq!(
        (&wave.tuning, wave.groups[1].phase_deg),
        (&Tuning::Periods { first: 1.0, last: 3.0 }, 60.0)
    );
    assert_eq!(
        (scene.gravity.y, scene.camera.target.unwrap().to_array()),
        (-1.62, [2.0, 0.0, 0.0])
    );
    assert!(
        changed(CLEAN, &["wave.tuning.seconds=3"])
            .unwrap_err()
            .0
            .contains("Periods has no field `seconds`")
    );
}

#[test]
fn an_object_wins_over_a_scene_field() {
    let scene = changed(
        &CLEAN.replace("\"wave\"", "\"gravity\""),
        &["gravity.count=2", "scene.gravity.x=1"],
    )
    .unwrap();
    assert_eq!(
        (
            scene.get(&Path::object("gravity").then("count")).unwrap().0,
            scene.gravity.x
        ),
        (Value::Number(2.0), 1.0)
    );
}

#[test]
fn a_damaged_file_loads_or_is_refused_with_a_place() {
    let mut random = Random::new(6);
    let marks: Vec<char> = "()[]{},:\"\\/*#r-.e0é，\n".chars().collect();
    for preset in PRESETS.iter().cycle().take(2000) {
        let mut text: Vec<char> = preset.text.chars().collect();
        for _ in 0..=random.below(3) {
            let at = random.below(text.len());
            let end = (at + random.below(6)).min(text.len());
            text.splice(at..end, [marks[random.below(marks.len())]]);
        }
        if let Err(refusal) = load(&text.into_iter().collect::<String>()) {
            assert!(refusal.0.starts_with("s.ron:") && refusal.0.len() < 4000, "{refusal}");
        }
    }
}
