//! A show with knobs, a microphone and a projector.

use std::{fs::File, io::Write, process::Command};

use serde_json::Value;

use crate::{
    Bench,
    display::{Display, KillOnDrop, read_json, spawn_with_osc, until, until_input_is_read},
    end,
    screens::corners_of,
};

/// A named pipe, which stands in for a device. It is opened both ways, so that opening it waits for nobody.
pub fn pipe(bench: &Bench, name: &str) -> File {
    end(Command::new("mkfifo").arg(bench.path(name)), 0);
    File::options().read(true).write(true).open(bench.path(name)).unwrap()
}

fn show(bench: &Bench, display: &Display, arguments: &str) -> KillOnDrop {
    let mut command = bench.command(&format!("show s.ron --heartbeat beat.json {arguments}"));
    command
        .env("DISPLAY", &display.name)
        .env("KINETARIUM_PROBE", bench.path("probe.json"));
    command.env("ALSA_CONFIG_PATH", bench.path("alsa.conf"));
    spawn_with_osc(bench, command).0
}

#[track_caller]
fn until_live(bench: &Bench, what: &str, holds: impl Fn(&str) -> bool) {
    until(
        what,
        || read_json(bench, "probe.json"),
        |probe| probe["live"].as_str().is_some_and(&holds),
    );
}

#[track_caller]
fn until_heartbeat(bench: &Bench, what: &str, holds: impl Fn(&Value) -> bool) {
    until(what, || read_json(bench, "beat.json"), holds);
}

#[test]
fn a_midi_device_may_come_late_and_return_and_notes_go_out() {
    let bench = Bench::new();
    bench.write(
        "s.ron",
        r#"(objects: {"wave": PendulumWave(count: 1)}, notes: [(root_hz: 440, seconds: 0.1)],
        mappings: [(source: Knob(number: 7), path: "wave.amplitude_deg", low: 5, high: 45)])"#,
    );
    let display = Display::new();
    let mut output = pipe(&bench, "out");
    let [input_name, output_name] = ["in", "out"].map(|name| bench.path(name).display().to_string());
    let _show = show(
        &bench,
        &display,
        &format!("--window 64x36 --midi {input_name} --midi-out {output_name}"),
    );
    for (level, amplitude) in [(127, "amplitude_deg: 45"), (0, "amplitude_deg: 5)")] {
        until_heartbeat(&bench, "the wait for a device", |beat| {
            beat["midi"].as_str().is_some_and(|state| state.starts_with("waiting"))
        });
        let mut device = pipe(&bench, "in");
        device.write_all(&[0xb0, 7, level]).unwrap();
        until_live(&bench, amplitude, |live| live.contains(amplitude));
        until_heartbeat(&bench, "the device", |beat| beat["midi"] == input_name);
        std::fs::remove_file(bench.path("in")).unwrap();
    }
    let mut bytes = [0; 6];
    std::io::Read::read_exact(&mut output, &mut bytes).unwrap();
    assert!(matches!(bytes, [0x90, 69, 1..=127, 0x80, 69, 0]), "{bytes:?}");
}

#[test]
fn a_parameter_follows_the_sound_in_the_audio_input() {
    let bench = Bench::new();
    bench.write(
        "s.ron",
        r#"(objects: {"wave": PendulumWave(count: 1)},
        modulations: [(path: "wave.glow", low: 1, high: 7, signal: InputBand(low_hz: 100, high_hz: 20000, gain: 8, release: 0.01))])"#,
    );
    // ALSA's file plugin reads the input from a pipe, which is written at about the pace of sound.
    let mut microphone = pipe(&bench, "sound");
    let input = bench.path("sound").display().to_string();
    bench.write(
        "alsa.conf",
        &format!(r#"pcm.default {{ type file slave.pcm {{ type null }} file "/dev/null" infile "{input}" }}"#),
    );
    let display = Display::new();
    let _show = show(&bench, &display, "--window 64x36");
    until_heartbeat(&bench, "the input", |beat| beat["audio_input"].is_string());
    for (amplitude, glow) in [(0.5, "glow: 7"), (0.0, "glow: 1)")] {
        let tone = (0..2000u16).map(|sample| amplitude * (f32::from(sample) * std::f32::consts::TAU / 100.0).sin());
        let tone: Vec<u8> = tone.flat_map(f32::to_le_bytes).collect();
        let play = || {
            microphone
                .write_all(&tone)
                .map(|()| read_json(&bench, "probe.json"))
                .unwrap()
        };
        until(glow, play, |probe| {
            probe["live"].as_str().is_some_and(|live| live.contains(glow))
        });
    }
}

#[test]
fn a_test_grid_s_corners_are_where_they_were_dragged_and_are_saved() {
    let bench = Bench::new();
    bench.write("s.ron", "()");
    let display = Display::new();
    let _show = show(&bench, &display, "--window 1000x600 --calibrate");
    until_heartbeat(&bench, "the show", |beat| beat["state"] == "playing");
    let input = |commands: String| {
        display.xdotool(&commands);
        until_input_is_read(&bench, &display);
    };
    input("search --name Kinetarium windowmove 0 0".into());
    let wanted = [[100, 60], [900, 30], [960, 570], [50, 540]];
    for ([x, y], [to_x, to_y]) in [[3, 3], [996, 3], [996, 596], [3, 596]].into_iter().zip(wanted) {
        for step in [
            format!("mousemove {x} {y}"),
            "mousedown 1".into(),
            format!("mousemove {to_x} {to_y}"),
            "mouseup 1".into(),
        ] {
            input(step);
        }
    }
    let saved = "config/kinetarium/screens.ron";
    let text: String = until(
        "the file",
        || std::fs::read_to_string(bench.path(saved)).ok(),
        Option::is_some,
    )
    .unwrap()
    .split_whitespace()
    .collect();
    assert!(text.contains("corners:((0.1"), "{text}");
    let mut grab = Command::new("ffmpeg");
    grab.args("-v error -f x11grab -draw_mouse 0 -video_size 1000x600 -i".split(' '))
        .arg(&display.name);
    end(grab.args(["-frames:v", "1"]).arg(bench.path("screen.png")), 0);
    bench.run(&format!("record s.ron --size 1000x600 --set look.show_stage=false --set look.background=\"#fff\" --screens {saved} -o film.png"), 0);
    for name in ["screen.png", "film.png"] {
        for (found, wanted) in corners_of(&bench, name).into_iter().zip(wanted) {
            assert!(
                found[0].abs_diff(wanted[0]) <= 2 && found[1].abs_diff(wanted[1]) <= 2,
                "{name}: {found:?} {wanted:?}"
            );
        }
    }
}

#[test]
fn a_missing_monitor_is_in_the_log_and_the_heartbeat() {
    let bench = Bench::new();
    bench.write("s.ron", "()");
    bench.write(
        "two.ron",
        "(outputs: [(region: ((0, 0), (0.5, 1))), (monitor: 5, region: ((0.5, 0), (1, 1)))])",
    );
    let display = Display::new();
    let _show = show(&bench, &display, "--monitor 3 --screens two.ron");
    until_heartbeat(&bench, "the monitors", |beat| {
        beat["state"] == "playing" && beat["missing_monitors"] == serde_json::json!([3, 5])
    });
    assert!(bench.read("log").contains("monitor 3 is missing"));
}
