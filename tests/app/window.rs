//! The real window on a virtual display, worked by real input.

use serde_json::Value;

use crate::{
    Bench,
    display::{Display, KillOnDrop, read_json, send_osc, spawn_with_osc, until, until_input_is_read},
};

pub struct Window<'a> {
    bench: &'a Bench,
    pub port: String,
    app: KillOnDrop,
    display: Display,
}

impl<'a> Window<'a> {
    pub fn open(bench: &'a Bench, arguments: &str) -> Self {
        // An earlier window's last frame must not pass for this one's first.
        bench.write("probe.json", "");
        let display = Display::new();
        let mut app = bench.command(arguments);
        app.env("DISPLAY", &display.name)
            .env("KINETARIUM_PROBE", bench.path("probe.json"));
        let (app, port) = spawn_with_osc(bench, app);
        let window = Self {
            bench,
            port,
            app,
            display,
        };
        window.until("the first frames", |state| state["frame"].as_u64() > Some(3));
        window.input("search --name Kinetarium windowsize 1000 640 windowmove 0 0 windowfocus --sync");
        window.until("the new size", |state| {
            state["widgets"]["⏺ Record"][2]
                .as_f64()
                .is_some_and(|right| right < 1000.0)
        });
        window
    }

    pub fn state(&self) -> Value {
        read_json(self.bench, "probe.json")
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        until(what, || self.state(), holds)
    }

    #[track_caller]
    pub fn until_live(&self, text: &str) -> Value {
        self.until(text, |state| {
            state["live"].as_str().is_some_and(|live| live.contains(text))
        })
    }

    /// Runs xdotool, and waits until the app has taken the input in.
    pub fn input(&self, commands: &str) {
        self.display.xdotool(commands);
        until_input_is_read(self.bench, &self.display);
    }

    /// Moves to a place in a widget, given as shares of its width and height.
    pub fn point(&self, widget: &str, [across, down]: [f64; 2]) {
        // A dialog takes a frame or two to find its size and place.
        let is_there = |state: &Value| state["widgets"][widget].is_array();
        self.until(widget, is_there);
        until_input_is_read(self.bench, &self.display);
        let state = self.until(widget, is_there);
        let side = |side: usize| state["widgets"][widget][side].as_f64().unwrap();
        let x = side(0) + (side(2) - side(0)) * across;
        let y = side(1) + (side(3) - side(1)) * down;
        self.input(&format!("mousemove {x:.0} {y:.0}"));
    }

    pub fn click(&self, widget: &str) {
        self.point(widget, [0.5, 0.5]);
        self.input("click 1");
    }

    pub fn drag(&self, from: (&str, [f64; 2]), to: (&str, [f64; 2])) {
        self.point(from.0, from.1);
        self.input("mousedown 1");
        self.point(to.0, to.1);
        self.input("mouseup 1");
    }
}

#[test]
fn a_user_tunes_saves_and_swaps_scenes() {
    let bench = Bench::new();
    bench.run("new harvard piece.ron", 0);
    let original = bench
        .read("piece.ron")
        .replace("fov_deg: 40", "fov_deg: 40, target: (0, 0, 0), distance: 4");
    bench.write("piece.ron", &original);
    let window = Window::open(&bench, "piece.ron");
    let start = window.state();

    // The drag ends over the picture, which must not take it up.
    window.drag(("wave.amplitude_deg", [0.5, 0.5]), ("picture", [0.5, 0.5]));
    let state = window.until_live("amplitude_deg: 0,");
    assert_eq!((&state["eye"], &state["has_changes"]), (&start["eye"], &true.into()));
    assert!(state["time"].as_f64() > start["time"].as_f64());

    window.input("key ctrl+z");
    window.until("the whole drag to be undone", |state| {
        state["has_changes"] == false && state["live"] == start["live"]
    });
    window.input("key ctrl+shift+z");
    window.input("key ctrl+s");
    window.until("the save", |state| {
        state["has_changes"] == false && state["note"].is_string()
    });
    assert_eq!(
        bench.read("piece.ron"),
        original.replace("amplitude_deg: 22", "amplitude_deg: 0")
    );

    window.drag(("picture", [0.5, 0.3]), ("picture", [0.8, 0.3]));
    window.until("the camera to orbit", |state| state["eye"] != start["eye"]);

    bench.write("piece.ron", &original.replace("count: 15", "cuont: 9"));
    window.until("the error", |state| {
        state["error"]
            .as_str()
            .is_some_and(|error| error.contains("did you mean `count`"))
    });
    bench.write("piece.ron", &original.replace("count: 15", "count: 9"));
    assert!(window.until_live("count: 9,")["error"].is_null());

    window.click("Duplicate");
    window.until_live("\"wave-2\"");
    window.click("Presets");
    window.click("spiral");
    window.click("Don't save");
    window.until("the spiral", |state| {
        state["name"] == "spiral" && state["entities"].as_u64() > Some(400)
    });
    assert!(!bench.read("piece.ron").contains("wave-2"));

    window.click("Presets");
    window.click("harvard");
    window.until("the spiral to leave nothing behind", |state| {
        state["entities"].as_u64() < Some(40) && state["meshes"].as_u64() <= start["meshes"].as_u64()
    });
    window.input("key ctrl+s");
    window.input("key Return");
    window.until("a preset to be saved as a file", |_| bench.path("harvard.ron").exists());
}

#[test]
fn unsaved_work_outlives_a_crash_and_a_change_on_disk() {
    let bench = Bench::new();
    let original = "// mine\n(title: \"one\", objects: {\"גל כחול\": PendulumWave(count: 3, amplitude_deg: 22)})";
    bench.write("piece.ron", original);
    let copies = || {
        std::fs::read_dir(bench.path("state/kinetarium/recovery"))
            .into_iter()
            .flatten()
            .flatten()
    };
    let window = Window::open(&bench, "piece.ron");
    window.drag(("גל כחול.amplitude_deg", [0.5, 0.5]), ("picture", [0.5, 0.5]));
    let kept = || {
        copies()
            .filter_map(|copy| std::fs::read_to_string(copy.path().join("unsaved.json")).ok())
            .collect()
    };
    until("a copy of the work", kept, |kept: &String| {
        kept.contains("amplitude_deg: 0)")
    });
    drop(window);

    bench.write("piece.ron", &original.replace("one", "two"));
    let window = Window::open(&bench, "harvard");
    window.click("Restore");
    window.click("Keep mine");
    window.input("key ctrl+s");
    window.click("Cancel");
    assert_eq!(bench.read("piece.ron"), original.replace("one", "two"));

    bench.write("piece.ron", &original.replace("one", "three"));
    window.click("Keep both");
    window.input("key ctrl+s");
    window.until("the save", |state| state["has_changes"] == false);
    assert_eq!(
        bench.read("piece.ron"),
        original.replace("one", "three").replace("22", "0")
    );
    assert_eq!(copies().count(), 0);
}

#[test]
fn a_user_selects_grabs_shoots_and_reads_the_instruments() {
    let bench = Bench::new();
    let objects = r#"{"other": Wind, "ball": Body(position: (0, 0, 0), shape: Sphere(radius: 0.3))}"#;
    bench.write("s.ron", &format!("(gravity: (0, 0, 0), look: (show_stage: false), camera: (azimuth_deg: 0, elevation_deg: 0, target: (0, 0, 0), distance: 5), objects: {objects})"));
    let window = Window::open(&bench, "s.ron");
    let eye = window.state()["eye"].clone();
    window.click("picture");
    window.until("the ball's sliders", |state| {
        state["widgets"]["ball.shape.radius"].is_array()
    });
    window.drag(("picture", [0.5, 0.5]), ("picture", [0.8, 0.5]));
    let state = window.until("the ball to follow", |state| {
        state["points"]["ball"][0].as_f64() > Some(0.5)
    });
    assert_eq!((&state["eye"], &state["has_changes"]), (&eye, &false.into()));
    window.input("key f");
    window.until("a shot", |state| state["points"]["/shots"].is_array());
    window.input("key i");
    window.until("the instruments", |state| state["widgets"]["instruments"].is_array());
}

#[test]
fn keys_step_keep_a_view_take_a_screenshot_and_quit() {
    let bench = Bench::new();
    bench.write(
        "s.ron",
        r#"(tick_rate: 50, look: (show_stage: false), objects: {"wave": PendulumWave(count: 3)})"#,
    );
    let mut window = Window::open(&bench, "s.ron");
    let is_at = |state: &Value, time: f64| state["time"].as_f64().is_some_and(|own| (own - time).abs() < 1e-9);

    // These can arrive within one frame, and only their order gives this time.
    window.input("key space r period period period comma");
    window.until("two ticks", |state| is_at(state, 0.04));

    // In a text field, R is a letter and does not restart the scene.
    window.click("name");
    window.input("key End r Return");
    assert!(is_at(&window.until_live("\"waver\""), 0.04));
    window.input("key ctrl+z");
    window.until("the name to be undone", |state| state["has_changes"] == false);

    window.input("key h");
    window.until("the panels to go", |state| state["widgets"]["timeline"].is_null());
    window.input("key h F12");
    window.until("the screenshot", |_| bench.path("s.png").exists());

    window.drag(("picture", [0.1, 0.1]), ("picture", [0.3, 0.1]));
    window.click("Keep this view");
    window.until("the view to be kept", |state| state["has_changes"] == true);
    window.input("key ctrl+q");
    window.point("Save", [0.5, 0.5]);
    window.display.xdotool("click 1");
    let status = until("the end", || window.app.0.try_wait().unwrap(), Option::is_some);
    assert!(status.unwrap().success());
    assert!(bench.read("s.ron").contains("azimuth_deg"));
}

#[test]
fn the_bars_fit_the_smallest_window() {
    let bench = Bench::new();
    let window = Window::open(&bench, "dam-break");
    window.input("search --name Kinetarium windowsize 950 480");
    let state = window.until("the new size", |state| {
        state["widgets"]["⏺ Record"][2].as_f64() < Some(950.0)
    });
    // Only a machine that cannot keep up shows the shortfall.
    for bar in [
        ["Instruments", "shortfall", "⏺ Record"],
        ["Step", "timeline", "Keyframe"],
    ] {
        let sides = bar
            .iter()
            .flat_map(|widget| [0, 2].map(|side| state["widgets"][widget][side].as_f64()));
        let sides: Vec<f64> = sides.flatten().collect();
        assert!(sides.len() >= 4 && sides.is_sorted(), "{bar:?} overlap: {sides:?}");
    }
}

#[test]
fn a_cancelled_recording_leaves_a_playable_video() {
    let bench = Bench::new();
    let window = Window::open(&bench, "harvard");
    for widget in ["⏺ Record", "Draft", "Start recording", "Cancel recording"] {
        window.click(widget);
    }
    window.until("the recording to stop", |state| {
        state["note"].as_str().is_some_and(|note| note.starts_with("stopped;"))
    });
    assert!(crate::recording::video_facts(&bench, "harvard.mp4").starts_with("h264"));
}

#[test]
fn the_file_menu_exports_and_a_cancelled_export_leaves_nothing() {
    let bench = Bench::new();
    let window = Window::open(&bench, "dam-break");
    let note_starts = |words: &'static str| {
        move |state: &serde_json::Value| state["note"].as_str().is_some_and(|note| note.starts_with(words))
    };
    for widget in ["File", "Export…", "Start export", "Cancel export"] {
        window.click(widget);
    }
    window.until("the export to stop", note_starts("stopped"));
    assert!(!bench.path("dam-break.usda").exists());
    drop(window);

    let window = Window::open(&bench, "harvard");
    for widget in ["File", "Export…", "Start export"] {
        window.click(widget);
    }
    window.until("the export to end", note_starts("wrote"));
    assert!(std::fs::read(bench.path("harvard.glb")).unwrap().starts_with(b"glTF"));
}

#[test]
fn a_performance_by_hand_and_by_osc_replays_to_the_same_hash() {
    let bench = Bench::new();
    let objects = r#"{"ball": Body(position: (0, 0, 0), shape: Sphere(radius: 0.3)), "hair": Chain(attach_to: "ball", root: (0, -0.3, 0))}"#;
    let camera = "(azimuth_deg: 0, elevation_deg: 0, target: (0, 0, 0), distance: 5)";
    let actions = r#"{"gust": (key: "1", cues: [(path: "hair.wind_strength", to: 3, hold: 0.3)])}"#;
    bench.write(
        "s.ron",
        &format!(
            "(gravity: (0, 0, 0), look: (show_stage: false), camera: {camera}, objects: {objects}, actions: {actions})"
        ),
    );
    let window = Window::open(&bench, "s.ron");
    window.click("Perform");
    window.drag(("picture", [0.5, 0.5]), ("picture", [0.6, 0.45]));
    window.input("key f 1");
    window.drag(("ball.shape.radius", [0.2, 0.5]), ("ball.shape.radius", [0.3, 0.5]));
    window.drag(("picture", [0.1, 0.1]), ("picture", [0.3, 0.2]));
    let flood = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    for number in 0..5000 {
        let packet = &b"/hair/damping\0\0\0,f\0\0"[..number % 20];
        flood.send_to(packet, format!("127.0.0.1:{}", window.port)).unwrap();
    }
    window.input("key comma");
    window.input("key space");
    send_osc(&window.port, "/hair/damping f 0.25");
    window.until_live("damping: 0.25");
    window.click("End performance");
    let state = window.until("the note", |state| {
        state["note"].as_str().is_some_and(|note| note.contains("hash"))
    });
    window.input("key ctrl+s");
    window.until("the save", |state| state["has_changes"] == false);

    let saved = bench.read("s.ron");
    for part in [
        "Grab(",
        "Drag(",
        "Release",
        "Shoot(",
        "\"gust\")",
        "\"ball.shape.radius\"",
        "\"camera.azimuth_deg\"",
        "\"hair.damping\"",
        objects,
    ] {
        assert!(saved.contains(part), "{part} is not in {saved}");
    }
    let (seconds, hash) = state["note"]
        .as_str()
        .unwrap()
        .split_once("At ")
        .unwrap()
        .1
        .split_once(" s its hash is ")
        .unwrap();
    assert!(
        bench
            .run(&format!("sim s.ron --seconds {seconds}"), 0)
            .output
            .contains(hash)
    );

    window.input("key ctrl+k");
    window.until_live("dolly: [");
    window.input("key ctrl+z");
    window.drag(("timeline", [0.9, 0.5]), ("timeline", [0.0, 0.5]));
    window.until("the start", |state| state["time"] == 0.0);
    send_osc(&window.port, "/do/scene s harvard");
    window.until("the preset", |state| state["name"] == "harvard");
}
