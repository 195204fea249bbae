//! What was written against a release still works. Nothing in `tests/released` is ever changed, only added to.

use serde_json::Value;

use crate::Bench;

const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/v1");

fn released(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("{VERSION_1}/{name}")).unwrap()).unwrap()
}

fn run(bench: &Bench, command: &str, name: &str) -> String {
    crate::end(bench.command(command).arg(format!("{VERSION_1}/{name}")), 0).output
}

#[test]
fn version_1_playlists_open() {
    for name in ["tour.ron", "museum.ron"] {
        run(&Bench::new(), "check", name);
    }
}

#[test]
fn version_1_screens_open() {
    let bench = Bench::new();
    run(
        &bench,
        "record harvard --size 32x32 --screen 1 -o a.png --screens",
        "screens.ron",
    );
    assert!(bench.path("a.png").exists());
}

/// A better solver may move things a little, but a scene that is read another way moves them a lot.
#[test]
fn version_1_scenes_run_as_they_did_and_report_the_same_fields() {
    for (name, expected) in released("after-half-a-second.json").as_object().unwrap() {
        let bench = Bench::new();
        let report = run(&bench, "sim --start 0.5 --seconds 0 --trace t.csv", name);
        let (report, trace): (Value, _) = (serde_json::from_str(&report).unwrap(), bench.read("t.csv"));
        for field in expected["fields"].as_str().unwrap().split(' ') {
            assert!(report.pointer(field).is_some(), "{name} has no {field}");
        }
        for (object, centre) in expected["centres"].as_object().unwrap() {
            let rows = trace.lines().map(|row| row.split(',').collect::<Vec<_>>());
            let rows: Vec<_> = rows.filter(|row| row[1] == object).collect();
            for axis in 0..3 {
                let mean = rows
                    .iter()
                    .map(|row| row[3 + axis].parse::<f64>().unwrap())
                    .sum::<f64>()
                    / rows.len() as f64;
                assert!(
                    (mean - centre[axis].as_f64().unwrap()).abs() < 0.02,
                    "{name}: {object} is at {mean}"
                );
            }
        }
    }
}

#[test]
fn every_released_command_flag_and_preset_is_there() {
    for (command, words) in released("commands.json").as_object().unwrap() {
        let printed = Bench::new().run(command, 0).output;
        for word in words.as_str().unwrap().split(' ') {
            assert!(
                printed.split([' ', ',', '\n']).any(|own| own == word),
                "`{command}` has no {word}"
            );
        }
    }
}
