use serde_json::Value;

use crate::Bench;

fn report(bench: &Bench, arguments: &str) -> Value {
    serde_json::from_str(&bench.run(&format!("sim {arguments}"), 0).output).unwrap()
}

#[test]
fn every_preset_becomes_a_file_that_runs_the_same_on_any_number_of_threads() {
    let bench = Bench::new();
    let list = bench.run("list", 0).output;
    assert!(list.starts_with("pendulum-wave "));
    for name in list.lines().map(|line| line.split(' ').next().unwrap()) {
        bench.run(&format!("new {name} {name}.ron"), 0);
        assert!(bench.read(&format!("{name}.ron")).starts_with("//"));
        let from_file = report(&bench, &format!("{name}.ron --seconds 2 --threads 1"));
        assert_eq!(
            from_file["state_hash"],
            report(&bench, &format!("{name} --seconds 2 --threads 3"))["state_hash"],
            "{name}"
        );
    }
}

#[test]
fn wrong_input_ends_with_2_and_names_the_cause() {
    let bench = Bench::new();
    bench.write("bad.ron", "(\n  gravty: (0, 0, 0))");
    let cases = [
        (
            "check harvard bad.ron",
            "bad.ron:2:3: Scene has no field `gravty`; did you mean `gravity`?",
        ),
        ("check harvrd", "did you mean `harvard`?"),
        ("recrod harvard", "did you mean `record`?"),
        ("recrod -o a.mp4 harvard", "did you mean `record`?"),
        (
            "run bad.ron",
            "there is no command, file or preset `run`; there are: list, new",
        ),
        ("harvard record", "as in `kinetarium record ...`"),
        ("--threads 2 sim harvard", "as in `kinetarium sim ...`"),
        ("harvard spiral", "one scene at a time"),
        ("harvard --threads 0", "--threads"),
        ("check gone.ron", "gone.ron: cannot read it"),
        (
            "check harvard --set wave.count=0",
            "wave.count: expected a whole number from 1 to 10000",
        ),
        ("new harvard bad.ron", "--force"),
        ("sim harvard --seconds -1", "--seconds"),
        (
            "sim harvard --seconds 1 --trace nowhere/t.csv",
            "there is no folder nowhere",
        ),
        ("record harvard -o a.avi --seconds 1", "NAME.mp4"),
        ("record harvard -o a.mp4", "--seconds or --loop"),
        ("record harvard -o a.mp4 --seconds 1 --size 321x180", "even"),
        (
            "record harvard -o a.mp4 --loop --set wave.tuning=Lengths",
            "would not loop",
        ),
    ];
    for (arguments, cause) in cases {
        let messages = bench.run(arguments, 2).messages;
        assert!(messages.contains(cause), "{arguments}: {messages}");
    }
    assert_eq!(std::fs::read_dir(bench.path("")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_presets() {
    let bench = Bench::new();
    bench.write("script", &bench.run("completions bash", 0).output);
    let cases = [
        ("rec", "record"),
        ("record pendulum-", "pendulum-wave"),
        ("record a --su", "--supersample"),
    ];
    for (typed, wanted) in cases {
        let ask = r#". ./script; COMP_WORDS=(kinetarium $0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _kinetarium kinetarium "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"; echo "${COMPREPLY[@]}""#;
        let mut bash = std::process::Command::new("bash");
        assert_eq!(
            crate::end(bash.args(["-c", ask, typed]).current_dir(bench.path("")), 0)
                .output
                .trim(),
            wanted
        );
    }
}

#[test]
fn a_trace_has_the_start_every_nth_tick_and_the_end() {
    let bench = Bench::new();
    bench.write("s.ron", r#"(objects: {"=a,\"b\"": PendulumWave(count: 1)})"#);
    let report = report(&bench, "s.ron --start 2592000 --seconds 1 --every 45 --trace t.csv");
    assert_eq!(
        (&report["ticks"], &report["objects"]["=a,\"b\""]["points"]),
        (&60.into(), &1.into())
    );
    let trace = bench.read("t.csv");
    let rows: Vec<&str> = trace.lines().collect();
    assert_eq!((rows[0], rows.len()), ("t,object,index,x,y,z", 4));
    for (row, time) in rows[1..].iter().zip(["2592000.0", "2592000.75", "2592001.0"]) {
        assert!(row.starts_with(&format!("{time},\"'=a,\"\"b\"\"\",0,")), "{row}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn whatever_the_machine_lacks_is_named() {
    let bench = Bench::new();
    assert!(bench.run("", 1).messages.contains("no display"));
    let without =
        |variable: &str, arguments: &str| crate::end(bench.command(arguments).env(variable, "/nowhere"), 1).messages;
    assert!(without("PATH", "record harvard -o a.mp4 --seconds 1").contains("install ffmpeg"));
    assert!(without("VK_ICD_FILENAMES", "record harvard -o a.png").contains("mesa-vulkan-drivers"));
    assert_eq!(std::fs::read_dir(bench.path("")).unwrap().count(), 0);
}

#[test]
fn a_back_end_is_named_or_refused_with_its_cause() {
    let bench = Bench::new();
    bench.write(
        "s.ron",
        r#"(objects: {"water": Fluid(blocks: [(min: (0, 0, 0), max: (0.3, 0.3, 0.3))])})"#,
    );
    let report = |ended: crate::Ended| serde_json::from_str::<serde_json::Value>(&ended.output).unwrap();
    let on_gpu = report(bench.run("sim s.ron --seconds 0.05 --backend gpu --trace t.csv --every 9", 0));
    assert!(on_gpu["gpu"].is_string() && on_gpu["objects"]["water"]["points"] == 3375);
    assert_eq!(bench.read("t.csv").lines().count(), 1 + 2 * 3375);
    let untraced = report(bench.run("sim s.ron --seconds 0.05 --backend gpu", 0));
    assert_eq!(untraced["state_hash"], on_gpu["state_hash"]);

    let without_gpu = |flags: &str, status: i32| {
        let mut command = bench.command(&format!("sim s.ron --seconds 0.05 {flags}"));
        crate::end(command.env("WGPU_BACKEND", "noop"), status)
    };
    assert!(
        without_gpu("--backend gpu", 1)
            .messages
            .contains("water: there is no GPU")
    );
    let coarse = report(without_gpu("--backend auto --quality 0.2", 0));
    assert!(coarse["gpu"].is_null() && coarse["objects"]["water"]["points"] == 27);
    assert!(without_gpu("--quality 0", 2).messages.contains("from 0.05 to 20"));
}
