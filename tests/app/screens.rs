//! Recordings for projectors, media servers and walls.

use image::{RgbImage, imageops};

use crate::{Bench, recording::video_facts};

const WAVE: &str = r#"(objects: {"wave": PendulumWave(count: 5)})"#;

fn picture(bench: &Bench, name: &str) -> RgbImage {
    image::open(bench.path(name)).unwrap().into_rgb8()
}

/// The outermost white pixels toward each corner, clockwise from the top left.
pub fn corners_of(bench: &Bench, name: &str) -> [[i64; 2]; 4] {
    let picture = picture(bench, name);
    let white = || {
        let lit = picture
            .enumerate_pixels()
            .filter(|(.., pixel)| pixel.0.iter().all(|level| *level > 200));
        lit.map(|(x, y, _)| [i64::from(x), i64::from(y)])
    };
    [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(|[right, down]| white().max_by_key(|[x, y]| x * right + y * down).unwrap())
}

#[test]
fn a_recording_is_pinned_masked_blended_and_turned_as_its_output_is() {
    let bench = Bench::new();
    bench.write("s.ron", r##"(look: (show_stage: false, background: "#ffffff"))"##);
    let outputs =
        "(corners: ((0.1, 0.2), (0.9, 0.1), (0.8, 0.9), (0.2, 0.7)), masks: [[(0.4, 0.4), (0.6, 0.4), (0.5, 0.6)]]),
        (rotation_deg: 90, blend: (left: 0.5, gamma: 1))";
    bench.write("p.ron", &format!("(outputs: [{outputs}])"));
    bench.run("record s.ron --size 200x100 --screens p.ron -o a.png", 0);
    for (found, wanted) in corners_of(&bench, "a.png")
        .into_iter()
        .zip([[20, 20], [180, 10], [160, 90], [40, 70]])
    {
        assert!(
            found[0].abs_diff(wanted[0]) <= 1 && found[1].abs_diff(wanted[1]) <= 1,
            "{found:?}"
        );
    }
    assert_eq!(
        [(100, 45), (70, 45)].map(|place| picture(&bench, "a.png")[place][0]),
        [0, 255]
    );
    // The picture's left is now at the top.
    bench.run("record s.ron --size 200x102 --screens p.ron --screen 1 -o b.png", 0);
    let levels = [0, 25, 60].map(|y| picture(&bench, "b.png")[(100, y)][0]);
    assert!(
        levels[0] < 2 && levels[1].abs_diff(128) < 2 && levels[2] == 255,
        "{levels:?}"
    );

    for (text, words) in [
        (
            "(outputs: [(corners: ((0, 0), (1920, 0), (1920, 1080), (0, 1080)))])",
            "not pixels",
        ),
        ("(outputs: [(flip: true)])", "p.ron:1:"),
    ] {
        bench.write("p.ron", text);
        assert!(
            bench
                .run("record s.ron --screens p.ron -o c.png", 2)
                .messages
                .contains(words)
        );
    }
}

#[test]
fn hap_is_written_and_hevc_keeps_to_main_tier() {
    let bench = Bench::new();
    bench.write("s.ron", WAVE);
    for (flags, tag) in [
        ("--hap", b"Hap1"),
        ("--hap-q", b"HapY"),
        ("--hap --transparent", b"Hap5"),
    ] {
        bench.run(
            &format!("record s.ron --seconds 0.1 --fps 10 --size 64x36 {flags} --force -o a.mov"),
            0,
        );
        assert!(video_facts(&bench, "a.mov").starts_with("hap"));
        assert!(
            std::fs::read(bench.path("a.mov"))
                .unwrap()
                .windows(4)
                .any(|word| word == tag),
            "{flags}"
        );
    }
    assert!(
        bench
            .run("record s.ron --seconds 1 --size 66x36 --hap -o b.mov", 2)
            .messages
            .contains("68x36")
    );
    bench.run("record s.ron --seconds 0.02 --size 1920x1080 --hevc -o a.mp4", 0);
    // ISO/IEC 14496-15: after the box's name and a version come two bits of profile space, and then the tier.
    let bytes = std::fs::read(bench.path("a.mp4")).unwrap();
    let record = bytes.windows(4).position(|word| word == b"hvcC").unwrap();
    assert_eq!(bytes[record + 5] & 0x20, 0);
}

#[test]
fn a_tile_of_a_wall_too_wide_for_any_driver_is_that_part_of_the_view() {
    let bench = Bench::new();
    bench.write("s.ron", r#"(camera: (target: (0.2, 0.8, 0), distance: 3), look: (bloom: 0), objects: {"wave": PendulumWave(count: 5, glow: 0)})"#);
    bench.run("record s.ron --size 40960x64 --wall 64x1 --tile 32,0 -o tile.png", 0);
    bench.run("record s.ron --size 1280x64 -o middle.png", 0);
    let half = imageops::crop_imm(&picture(&bench, "middle.png"), 640, 0, 640, 64).to_image();
    let tile = picture(&bench, "tile.png");
    let unlike = tile
        .iter()
        .zip(half.iter())
        .filter(|(a, b)| a.abs_diff(**b) > 12)
        .count();
    assert!(
        unlike < 40 && tile.iter().filter(|level| **level > 100).count() > 10,
        "{unlike}"
    );
}
