//! `show` on a virtual display.

use std::process::Command;

use serde_json::Value;

use crate::{
    Bench,
    display::{Display, KillOnDrop, read_json, send_osc, spawn_with_osc, until, until_input_is_read},
    end,
};

const PLAYLIST: &str = r#"Playlist(fade_seconds: 0.1, idle_seconds: 2, pin: "1590", entries: [
    (scene: "broken.ron"),
    (scene: "harvard", seconds: 1000, caption: "Fifteen", sliders: [(label: "Swing", path: "wave.amplitude_deg", left: 5, right: 40)]),
    (scene: "interleaved", seconds: 1000, set: ["look.reflection=0"]),
])"#;

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("broken.ron", "(objects: {");
    bench.write("list.ron", PLAYLIST);
    bench
}

fn command(bench: &Bench, display: &Display) -> Command {
    let mut command = bench.command("show list.ron --window 320x200 --heartbeat beat.json");
    command.env("DISPLAY", &display.name);
    command.env("KINETARIUM_PROBE", bench.path("probe.json"));
    command
}

#[track_caller]
fn until_heartbeat(bench: &Bench, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    until(
        what,
        || read_json(bench, "beat.json"),
        |beat| beat["state"] == "playing" && holds(beat),
    )
}

#[track_caller]
fn until_keypad(bench: &Bench, digits: Option<u64>) {
    let probe = || read_json(bench, "probe.json");
    until("the keypad", probe, |probe| probe["keypad_digits"].as_u64() == digits);
}

#[track_caller]
fn until_it_ends_well(show: &mut KillOnDrop) {
    let status = until("the end", || show.0.try_wait().unwrap(), Option::is_some);
    assert!(status.unwrap().success());
}

fn player_id(display: &Display) -> String {
    display.xdotool("search --name Kinetarium getwindowpid").trim().into()
}

fn signal(process_id: &str, signal: &str) {
    end(Command::new("kill").args([signal, process_id]), 0);
}

#[test]
fn a_playlist_s_mistakes_are_named() {
    let bench = bench();
    assert!(
        bench
            .run("check list.ron", 2)
            .messages
            .contains("list.ron:2:13: entries.0.scene: broken.ron:1")
    );
    for (from, to, message) in [
        ("\"1590\"", "\"12\"", "list.ron:1:51: pin"),
        ("right: 40", "right: 400", "entries.1.sliders.0: wave.amplitude_deg"),
    ] {
        bench.write("list.ron", &PLAYLIST.replace(from, to));
        let messages = bench.run("check list.ron", 2).messages;
        assert!(messages.contains(message), "{messages}");
    }
    bench.run("new tour mine.ron", 0);
    bench.run("check mine.ron", 0);
    assert!(bench.run("show mine.ron", 1).messages.contains("no display"));
}

#[test]
fn a_show_skips_resets_outlives_its_window_and_leaves_by_its_keys() {
    let bench = bench();
    let display = Display::new();
    let (mut show, port) = spawn_with_osc(&bench, command(&bench, &display));
    let first = until_heartbeat(&bench, "the first good scene", |beat| beat["scene"] == "harvard");
    assert!(
        first["memory_bytes"].as_u64() > Some(1 << 20)
            && bench.read("log").contains("skipped: list.ron:2:13: entries.0.scene")
    );

    display.xdotool("mousemove 160 184 click 1");
    until_heartbeat(&bench, "a reset after the touch", |beat| {
        beat["swaps"] == 2 && beat["scene"] == "harvard"
    });
    send_osc(&port, "/do/next");
    until_heartbeat(&bench, "the next scene", |beat| beat["scene"] == "interleaved");

    // As when a monitor goes, or a driver takes the player down.
    signal(&player_id(&display), "-KILL");
    until_heartbeat(&bench, "a new player", |beat| {
        beat["restarts"] == 1 && beat["scene"] == "harvard"
    });
    display.xdotool("search --name Kinetarium windowfocus --sync");
    display.xdotool("key Escape ctrl+q");
    until_input_is_read(&bench, &display);
    assert!(show.0.try_wait().unwrap().is_none());
    display.xdotool("key ctrl+shift+q");
    until_it_ends_well(&mut show);
}

#[test]
fn a_long_press_and_the_pin_end_a_show() {
    let bench = bench();
    let display = Display::new();
    let (mut show, _) = spawn_with_osc(&bench, command(&bench, &display));
    until_heartbeat(&bench, "a scene", |beat| beat["frames_per_second"].as_f64() > Some(0.0));
    let open_keypad = || {
        display.xdotool("mousemove 5 5 mousedown 1");
        until_keypad(&bench, Some(0));
        display.xdotool("mouseup 1");
    };
    let tap = |(column, row): (u32, u32)| {
        display.xdotool(&format!("mousemove {} {} click 1", 128 + 32 * column, 62 + 32 * row));
    };

    open_keypad();
    for digits in [Some(1), Some(2), Some(3), None] {
        tap((0, 0));
        until_keypad(&bench, digits);
    }
    until_input_is_read(&bench, &display);
    assert!(show.0.try_wait().unwrap().is_none());

    // The player is stopped meanwhile, so the whole PIN arrives within one frame, as it can on a busy machine.
    let player = player_id(&display);
    open_keypad();
    signal(&player, "-STOP");
    for key in [(0, 0), (1, 1), (2, 2), (1, 3)] {
        tap(key);
    }
    signal(&player, "-CONT");
    until_it_ends_well(&mut show);
}
