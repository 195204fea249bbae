//! Making a piece in the window, with real input.

use std::io::Write;

use serde_json::Value;

use crate::{Bench, display::until, installation::pipe, window::Window};

/// Seen from the front, the picture's shorter side spans two metres.
const FRONT: &str = "camera: (azimuth_deg: 0, elevation_deg: 0, target: (0, 1, 0), distance: 3.73205, fov_deg: 30)";

impl Window<'_> {
    fn click_all(&self, widgets: &[&str]) {
        widgets.iter().for_each(|widget| self.click(widget));
    }

    /// Replaces what is in a field.
    fn type_into(&self, widget: &str, keys: &str) {
        self.click(widget);
        self.input("key ctrl+a");
        self.input(&format!("key {keys} Return"));
    }

    fn until_note(&self, words: &str) {
        self.until(words, |state| {
            state["note"].as_str().is_some_and(|note| note.contains(words))
        });
    }
}

fn time(state: &Value) -> f64 {
    state["time"].as_f64().unwrap_or(-1.0)
}

#[test]
fn a_piece_is_made_from_nothing_placed_keyed_and_saved() {
    let bench = Bench::new();
    let window = Window::open(&bench, "harvard");
    window.click_all(&["File", "New"]);
    window.input("key space");
    window.click_all(&["Add", "add Ball"]);

    window.drag(("handle Arrow(0)", [0.5, 0.5]), ("handle Arrow(0)", [7.0, 0.5]));
    let x = |state: &Value| state["points"]["ball"][0].as_f64().unwrap_or(0.0);
    let moved = x(&window.until("the ball to move", |state| x(state) > 0.1));
    window.input("key ctrl+z");
    window.until("one undo to take the whole drag back", |state| {
        state["points"]["ball"][0] == 0.0
    });
    window.input("key ctrl+shift+z");

    window.click("key ball.shape.radius");
    window.point("timeline", [0.3, 0.5]);
    window.input("click 1");
    window.until("the simulation to get there", |state| time(state) > 2.0);
    window.type_into("type ball.shape.radius", "0 period 4");
    window.click("key ball.shape.radius");
    window.drag(("key 1 of ball.shape.radius", [0.5, 0.5]), ("timeline", [0.5, 0.5]));
    window.click_all(&["piece", "piece Portrait"]);
    window.input("key Escape");
    window.input("key ctrl+s");
    window.input("key Return");
    window.until_note("Saved");

    let saved: String = bench.read("untitled.ron").split_whitespace().collect();
    for part in [
        &format!(
            "\"ball\":Body(shape:Sphere(radius:0.15),position:({},1.2,0)",
            moved as f32
        ),
        r#"(path:"ball.shape.radius",to:0.15),(path:"ball.shape.radius",to:0.4,over:5)"#,
        "piece:(seconds:10,size:(1080,1920))",
    ] {
        assert!(saved.contains(part), "{part} is not in {saved}");
    }
    bench.run("check untitled.ron", 0);
    until(
        "the file to be remembered",
        || std::fs::read_to_string(bench.path("state/kinetarium/window.ron")).unwrap_or_default(),
        |text| text.contains("untitled.ron"),
    );
}

#[test]
fn fields_are_searched_filtered_keyed_and_learnt_and_a_paused_window_sleeps() {
    let bench = Bench::new();
    let scene =
        r##"(objects: {"wave": PendulumWave(count: 3)}, cues: [(at: 2, path: "wave.rod_color", to: "#ffffff")])"##;
    bench.write("s.ron", scene);
    let mut midi = pipe(&bench, "midi");
    let window = Window::open(&bench, &format!("s.ron --midi {}", bench.path("midi").display()));
    window.input("key space r period");
    // As a shortcut, R would restart.
    window.click("wave.layout");
    window.input("key r i n Return");
    assert!(time(&window.until_live("layout: Ring")) > 0.0);

    window.type_into("search", "g l o w");
    let state = window.until("the search", |state| state["widgets"]["wave.count"].is_null());
    assert!(state["widgets"]["wave.glow"].is_array());
    window.click_all(&["menu wave.glow", "Learn a knob for it"]);
    window.until("the wait for a knob", |state| state["widgets"]["learning"].is_array());
    midi.write_all(&[0xb0, 21, 1]).unwrap();
    window.until_live("Knob(number: 21, channel: 1)");
    midi.write_all(&[21, 127]).unwrap();
    window.until_live("glow: 8");

    window.type_into("search", "BackSpace");
    window.click("key 0 of wave.rod_color");
    window.type_into("cues.0.to", "numbersign 0 0 a 3 a d");
    window.input("key ctrl+s");
    window.until_note("Saved");
    assert!(bench.read("s.ron").contains(r##"to: "#00a3ad""##));

    let asleep = window.until("it to sleep", |state| state["is_asleep"] == true);
    // Two frames may be queued already: one by egui, and one by the change of mode. The runs leave time for many more.
    let last = asleep["frame"].as_u64().unwrap() + 2;
    for _ in 0..20 {
        bench.run("sim harvard --seconds 600", 0);
        let frame = window.state()["frame"].as_u64().unwrap();
        assert!(frame <= last, "it drew frame {frame}, after {last}");
    }
    bench.write("s.ron", &scene.replace("count: 3", "count: 4"));
    window.until_live("count: 4");
}

#[test]
fn a_class_plots_a_fall_and_tracks_it_in_a_video() {
    let bench = Bench::new();
    let scene = format!(r#"({FRONT}, gravity: (0, -0.1, 0), objects: {{"ball": Body(shape: Sphere(radius: 0.3))}})"#);
    bench.write("s.ron", &scene);
    bench.run("record s.ron --seconds 1 --fps 5 --size 64x64 -o film.mp4", 0);
    let window = Window::open(&bench, "s.ron");
    window.input("key space r period period period period");
    window.click_all(&["picture", "Plot", "Add the selected point", "Save as CSV"]);
    window.until_note("Saved");
    let plot = bench.read("s.csv");
    assert!(
        plot.starts_with("t (s),ball 0 y (m),ball 0 velocity y (m/s)\n0.0,1.0,"),
        "{plot}"
    );
    let row: Vec<f64> = plot
        .lines()
        .nth(4)
        .unwrap()
        .split(',')
        .map(|cell| cell.parse().unwrap())
        .collect();
    assert!((row[0] - 0.05).abs() < 1e-9 && (row[2] + 0.005).abs() < 1e-4, "{plot}");
    window.input("key i r");

    let reference = r#"reference: (path: "film.mp4", placement: Over, position: (0, 1, 0), width: 2), gravity"#;
    bench.write("s.ron", &scene.replace("gravity", reference));
    window.until_live("film.mp4");
    window.click_all(&["select Reference", "video Track", "picture", "picture", "Make a path"]);
    window.until_live("MeasuredPath");
    let track = bench.read("s-2.csv");
    for (row, time) in track.lines().skip(1).zip([0.0, 0.2]) {
        let row: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
        assert!(
            row[0] == time && row[1].abs() < 0.01 && (row[2] - 1.0).abs() < 0.01,
            "{track}"
        );
    }
    assert_eq!(track.lines().count(), 3);
}

#[test]
fn a_playlist_is_made_in_a_small_window_where_everything_fits() {
    let bench = Bench::new();
    let window = Window::open(&bench, "harvard");
    window.input("search --name Kinetarium windowsize 960 600");
    window.input("key i F1");
    let state = window.until("the list of keys", |state| state["widgets"]["keys"].is_array());
    let side = |widget: &str, side: usize| state["widgets"][widget][side].as_f64().unwrap();
    assert!(side("plot", 2) - side("plot", 0) > 500.0 && side("keys", 3) - side("keys", 1) < 560.0);
    window.input("key Escape");
    window.input("key space r");
    window.click_all(&["timeline", "Save as CSV"]);
    window.until_note("Saved");
    let plot = bench.read("harvard.csv");
    let times = plot
        .lines()
        .skip(1)
        .map(|row| row.split(',').next().unwrap().parse::<f64>().unwrap());
    let ticks: Vec<u32> = times.map(|time| (time * 60.0).round() as u32).collect();
    assert!(
        ticks.len() > 1 && ticks.iter().copied().eq(0..ticks.len() as u32),
        "the plot skips ticks: {ticks:?}"
    );
    window.click_all(&["File", "New playlist…"]);
    window.input("key Return");
    window.click_all(&["Add a preset", "pick spiral"]);
    until(
        "the playlist",
        || bench.read("playlist.ron"),
        |text| text.contains("\"harvard\"") && text.contains("\"spiral\""),
    );
    bench.run("check playlist.ron", 0);
}
