//! `show` on a virtual display.

use std::{process::Command, thread::sleep, time::Duration};

use serde_json::Value;

use crate::{
    Bench,
    display::{Display, read_json, send_osc, spawn_with_osc, until},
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

    display.xdotool("mousemove 160 184 mousedown 1 sleep 1 mouseup 1");
    until_heartbeat(&bench, "a reset after the touch", |beat| {
        beat["swaps"] == 2 && beat["scene"] == "harvard"
    });
    send_osc(&port, "/do/next");
    until_heartbeat(&bench, "the next scene", |beat| beat["scene"] == "interleaved");

    // As when a monitor goes, or a driver takes the player down.
    let player = display.xdotool("search --name Kinetarium getwindowpid");
    end(Command::new("kill").args(["-9", player.trim()]), 0);
    until_heartbeat(&bench, "a new player", |beat| {
        beat["restarts"] == 1 && beat["scene"] == "harvard"
    });
    display.xdotool("search --name Kinetarium windowfocus sleep 1 key Escape key ctrl+q sleep 1 key ctrl+shift+q");
    assert!(
        until("the end", || show.0.try_wait().unwrap(), Option::is_some)
            .unwrap()
            .success()
    );
}

#[test]
fn a_long_press_and_the_pin_end_a_show() {
    let bench = bench();
    let display = Display::new();
    let (mut show, _) = spawn_with_osc(&bench, command(&bench, &display));
    until_heartbeat(&bench, "a scene", |beat| beat["frames_per_second"].as_f64() > Some(0.0));
    let enter = |digits: [(u32, u32); 4]| {
        display.xdotool("mousemove 5 5 mousedown 1 sleep 5 mouseup 1 sleep 1");
        for (column, row) in digits {
            display.xdotool(&format!(
                "mousemove {} {} mousedown 1 sleep 0.6 mouseup 1 sleep 0.6",
                128 + 32 * column,
                62 + 32 * row
            ));
        }
    };
    enter([(0, 0); 4]);
    sleep(Duration::from_secs(1));
    assert!(show.0.try_wait().unwrap().is_none());
    // A busy machine may miss a press, as it would a person's.
    let try_again = || {
        show.0.try_wait().unwrap().or_else(|| {
            enter([(0, 0), (1, 1), (2, 2), (1, 3)]);
            None
        })
    };
    assert!(until("the end", try_again, Option::is_some).unwrap().success());
}
