//! Lights and effects, read from small stills.

use image::{Rgb, Rgb32FImage, imageops};

use crate::{
    Bench,
    materials::{at, is_mostly, still},
};

/// Its face is the plane z = 0.
const WALL: &str =
    r##""wall": Body(shape: Box(size: (9, 9, 1)), position: (0, 0, -0.5), color: "#ffffff", surface: Matte),"##;
const DARK: &str = r##"brightness: 0, background: "#000000", bloom: 0"##;
const EVERY_EFFECT: &str = r#"(
    look: (stage: Studio, ambient_occlusion: 1, contact_shadows: true, depth_of_field: 0.5, haze: 0.3, vignette: 0.4,
        filmic: true),
    objects: {
        "water": Fluid(tank: (min: (0, 0, 0), max: (0.8, 0.5, 0.2)), blocks: [(min: (0, 0, 0), max: (0.2, 0.4, 0.2))],
            spacing: 0.04, spray: 1, caustics: 1, wetting: 1, glass_tank: true),
        "word": Body(shape: Text(text: "Ab", height: 0.2), position: (0.4, 0.8, 0), surface: Glass),
        "lamp": Light(shape: Spot),
    })"#;

fn linear(level: i32) -> f64 {
    ((f64::from(level) / 255.0 + 0.055) / 1.055).powf(2.4)
}

#[test]
fn a_bulb_lights_a_wall_by_the_cube_of_the_cosine() {
    let bulb = r#""bulb": Light(position: (0, 0, 1), brightness: 0.15)"#;
    let picture = still(&Bench::new(), &[WALL, bulb].concat(), DARK);
    let ratio = linear(at(&picture, 1.0, 0.0)[0]) / linear(at(&picture, 0.0, 0.0)[0]);
    assert!((ratio / 0.5_f64.powf(1.5) - 1.0).abs() < 0.15, "{ratio}");
}

#[test]
fn every_kind_of_light_has_its_colour_and_casts_a_shadow() {
    let bench = Bench::new();
    for shape in ["Point", "Spot(angle_deg: 90)", "Area(width: 0.3, height: 0.3)", "Sun"] {
        let rest = format!(
            r##""ball": Body(shape: Sphere(radius: 0.3), position: (-1, 0, 1)),
            "lamp": Light(shape: {shape}, position: (-2, 0, 2), color: "#00ff00", brightness: 2)"##
        );
        let picture = still(&bench, &[WALL, &rest].concat(), DARK);
        let [lit, shaded] = [1.0, 0.0].map(|y| at(&picture, 0.0, y));
        assert!(is_mostly(1, lit) && shaded[1] < 20, "{shape}: {lit:?} {shaded:?}");
    }
}

#[test]
fn a_larger_lamp_casts_a_softer_shadow() {
    let bench = Bench::new();
    let half_lit_pixels = |radius: f32| {
        let rest = format!(
            r#""blind": Body(shape: Box(size: (1, 6, 0.02)), position: (-1.5, 0, 1)),
            "sun": Light(shape: Sun, position: (-2, 0, 2), radius: {radius})"#
        );
        let picture = still(&bench, &[WALL, &rest].concat(), DARK);
        let full = at(&picture, 1.5, 0.0)[0];
        let levels = (-16..16).map(|pixel| at(&picture, pixel as f32 / 32.0, 0.0)[0]);
        levels.filter(|level| (full / 5..full * 9 / 10).contains(level)).count()
    };
    let [sharp, soft] = [0.0, 0.5].map(half_lit_pixels);
    assert!(soft >= sharp + 5, "{sharp} {soft}");
}

#[test]
fn a_light_rides_on_a_body_and_takes_its_colour() {
    let rest = r##""ball": Body(shape: Sphere(radius: 0.05), position: (1, 0, 0.5), color: "#ff0000"),
        "lamp": Light(ride: (object: "ball"), brightness: 0.1, shadows: false)"##;
    let picture = still(&Bench::new(), &[WALL, rest].concat(), DARK);
    assert!(is_mostly(0, at(&picture, 1.0, 0.4)) && at(&picture, -1.5, 0.4)[0] < 40);
}

#[test]
fn a_metal_ball_mirrors_a_panorama_that_is_also_the_backdrop() {
    let bench = Bench::new();
    let halves = Rgb32FImage::from_fn(64, 32, |_, y| {
        Rgb(if y < 16 { [0.0, 0.0, 1.0] } else { [1.0, 0.0, 0.0] })
    });
    halves.save(bench.path("sky.hdr")).unwrap();
    let ball = r##""ball": Body(shape: Sphere(radius: 1), position: (0, 0, 0), color: "#ffffff", surface: Metal)"##;
    let look = r#"brightness: 0, surroundings: (source: Hdri(path: "sky.hdr"), backdrop: true)"#;
    let picture = still(&bench, ball, look);
    for height in [0.5, 1.7] {
        assert!(is_mostly(2, at(&picture, 0.0, height)) && is_mostly(0, at(&picture, 0.0, -height)));
    }
}

#[test]
fn with_every_effect_a_tile_of_one_frame_matches_the_whole() {
    let bench = Bench::new();
    bench.write("s.ron", EVERY_EFFECT);
    let record = |flags: &str| bench.run(&format!("record s.ron --size 128x72 --fps 4 --seconds 1 {flags}"), 0);
    let open = |name: &str| image::open(bench.path(name)).unwrap().into_rgba8();
    record("-o whole/%d.png");
    record("--frames 2..3 --wall 2x1 --tile 1,0 -o part/%d.png");
    assert!(open("part/2.png") == imageops::crop_imm(&open("whole/2.png"), 64, 0, 64, 72).to_image());
    record("--frames 2..3 --transparent -o clear/%d.png");
    let clear = open("clear/2.png");
    assert!(clear[(0, 0)][3] == 0 && clear.pixels().any(|pixel| pixel[3] > 200));
}

/// Lavapipe 22 leaks megabytes at each draw with a shader that branches on a uniform alone.
#[cfg(target_os = "linux")]
#[test]
fn with_every_effect_memory_stays_level() {
    let bench = Bench::new();
    bench.write("s.ron", EVERY_EFFECT);
    let mut recorder = (bench
        .command("record s.ron --size 32x32 --seconds 1000 -o f/%d.png")
        .spawn())
    .unwrap();
    let mut kilobytes_at = |frame: u32| {
        while !bench.path(&format!("f/{frame}.png")).exists() {
            assert!(recorder.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let status = std::fs::read_to_string(format!("/proc/{}/status", recorder.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "VmRSS:");
        words.nth(1).unwrap().parse::<i64>().unwrap()
    };
    let [early, late] = [10, 50].map(&mut kilobytes_at);
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    assert!(late - early < 60_000, "{early} kB, then {late}");
}
