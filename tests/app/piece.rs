//! What a scene says of its own recording: its length and shape, its measurements and its reference video.

use image::RgbImage;

use crate::{Bench, recording::video_facts};

/// Seen from the front, the picture's shorter side spans two metres.
const STAGE: &str = r##"camera: (azimuth_deg: 0, elevation_deg: 0, target: (0, 1, 0), distance: 3.73205, fov_deg: 30),
    look: (show_stage: false, background: "#000000", bloom: 0), gravity: (0, 0, 0)"##;
const BALL: &str = r##"objects: {"ball": Body(position: (-0.8, 1, 0), velocity: (1.6, 0, 0), shape: Sphere(radius: 0.07), color: "#ffffff", surface: Unlit)}"##;

fn picture(bench: &Bench, name: &str) -> RgbImage {
    image::open(bench.path(name)).unwrap().into_rgb8()
}

/// The runs of bright pixels along a row, each by its middle.
fn spots(picture: &RgbImage, y: u32) -> Vec<f64> {
    let bright: Vec<u32> = (0..picture.width())
        .filter(|&x| picture[(x, y)].0.iter().any(|level| *level > 90))
        .collect();
    bright
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| f64::from(run[0] + run[run.len() - 1] + 1) / 2.0)
        .collect()
}

#[test]
fn a_recording_takes_its_length_shape_and_loop_from_the_piece_unless_flags_give_them() {
    let bench = Bench::new();
    bench.write(
        "s.ron",
        "(piece: (seconds: 2, size: (36, 64), looping: Crossfade(seconds: 1)))",
    );
    bench.run("record s.ron --fps 3 -o a.mp4", 0);
    assert!(video_facts(&bench, "a.mp4").trim().ends_with(",6"));
    assert!(
        bench
            .run("record s.ron --frames 0..1 -o b.mp4", 2)
            .messages
            .contains("cross-fade")
    );
    assert!(
        bench
            .run("record s.ron --fps 3 --seconds 1 --frames 0..9 -o b.mp4", 0)
            .messages
            .contains("3 frames")
    );
    bench.run("record s.ron -o 100%done.png", 0);
    assert_eq!(picture(&bench, "100%done.png").dimensions(), (36, 64));
}

#[test]
fn a_video_made_by_record_is_in_step_with_its_own_scene() {
    let bench = Bench::new();
    bench.write("s.ron", &format!("({STAGE}, {BALL})"));
    bench.run("record s.ron --seconds 1 --fps 10 --size 200x200 -o film.mp4", 0);
    let record = |reference: &str, flags: &str| {
        bench.write(
            "r.ron",
            &format!(r#"({STAGE}, {BALL}, reference: (path: "film.mp4", position: (0, 1, 0), width: 2, {reference}))"#),
        );
        bench.run(&format!("record r.ron --force {flags}"), 0);
    };
    let is_at = |name: &str, wanted: &[f64]| {
        let found = spots(&picture(&bench, name), 100);
        assert!(
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 1.0),
            "{name}: {found:?}"
        );
    };
    record("placement: Over", "--seconds 1 --fps 10 --size 200x200 -o over/%d.png");
    for frame in 0..10 {
        is_at(&format!("over/{frame}.png"), &[20.0 + 16.0 * f64::from(frame)]);
    }
    // One frame out of step, the two balls part.
    record(
        "placement: Behind, start: 0.1",
        "--start 0.5 --size 200x200 -o late.png",
    );
    is_at("late.png", &[100.0, 116.0]);
    record(
        "placement: Beside, slow_motion: 2",
        "--start 0.3 --size 400x200 -o beside.png",
    );
    is_at("beside.png", &[116.0, 268.0]);

    bench.write("film.mp4", "no film");
    assert!(bench.run("check r.ron", 2).messages.contains("reference.path"));
}

#[test]
fn strobe_images_arrows_and_a_ruler_are_in_a_recording() {
    let bench = Bench::new();
    let measurements = r##"measurements: [Strobe(object: "ball", interval: 0.2, count: 3, opacity: 1),
        Arrows(object: "ball", scale: 0.25, labels: false), Ruler(from: (position: (-0.5, 0.5, 0)), to: (position: (0.5, 0.5, 0)), color: "#ff0000")]"##;
    bench.write("s.ron", &format!("({STAGE}, {BALL}, {measurements})"));
    bench.run("record s.ron --start 0.75 --size 400x400 -o a.png", 0);
    let still = picture(&bench, "a.png");
    let found = spots(&still, 192);
    assert!(
        found.len() == 4
            && found
                .iter()
                .zip([104.0, 168.0, 232.0, 280.0])
                .all(|(a, b)| (a - b).abs() < 3.0),
        "{found:?}"
    );
    let reach = |channel: usize, rows: std::ops::Range<u32>| {
        let tinted = still
            .enumerate_pixels()
            .filter(|(_, y, pixel)| rows.contains(y) && pixel[channel] > pixel[2].saturating_add(40));
        tinted
            .map(|(x, ..)| x)
            .fold((u32::MAX, 0), |(low, high), x| (low.min(x), high.max(x)))
    };
    assert!(reach(1, 190..210).1.abs_diff(360) <= 3, "{:?}", reach(1, 190..210));
    let (left, right) = reach(0, 298..302);
    assert!(left.abs_diff(100) <= 2 && right.abs_diff(300) <= 2, "{left} {right}");
    // Its label, on one side or the other.
    assert!(
        [reach(0, 276..290), reach(0, 310..324)]
            .iter()
            .any(|(left, right)| right.saturating_sub(*left) > 20)
    );
}
