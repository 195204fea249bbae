use std::process::Command;

use image::RgbImage;

use crate::{Bench, end};

const SHORT_LOOP: &str = r#"(objects: {"wave": PendulumWave(count: 5, tuning: Loop(seconds: 2, base_cycles: 1))})"#;

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("s.ron", SHORT_LOOP);
    bench
}

fn picture(bench: &Bench, name: &str) -> RgbImage {
    image::open(bench.path(name)).unwrap().into_rgb8()
}

/// The mean difference, in levels.
fn difference(a: &RgbImage, b: &RgbImage) -> f64 {
    a.iter()
        .zip(b.iter())
        .map(|(a, b)| f64::from(a.abs_diff(*b)))
        .sum::<f64>()
        / a.len() as f64
}

pub fn video_facts(bench: &Bench, name: &str) -> String {
    let facts = "stream=codec_name,pix_fmt,color_space,color_primaries,r_frame_rate,nb_frames";
    end(
        Command::new("ffprobe")
            .args(["-v", "error", "-of", "csv=p=0", "-show_entries", facts])
            .arg(bench.path(name)),
        0,
    )
    .output
}

#[test]
fn a_video_is_tagged_h264_that_starts_fast() {
    let bench = bench();
    bench.run("record s.ron -o -大厅:#1.mp4 --seconds 1 --size 160x90 --fps 10", 0);
    assert_eq!(
        video_facts(&bench, "-大厅:#1.mp4").trim(),
        "h264,yuv420p,bt709,bt709,10/1,10"
    );
    let bytes = std::fs::read(bench.path("-大厅:#1.mp4")).unwrap();
    let place = |name: &[u8]| bytes.windows(4).position(|window| window == name).unwrap();
    assert!(place(b"moov") < place(b"mdat"));
}

#[test]
fn a_loop_starts_with_its_trails_and_closes() {
    let bench = bench();
    bench.run("record s.ron -o loop/%04d.png --loop --size 160x90 --fps 3", 0);
    bench.run("record s.ron -o plain/%d.png --seconds 4.3 --size 160x90 --fps 3", 0);
    assert_eq!(std::fs::read_dir(bench.path("loop")).unwrap().count(), 6);
    let first = picture(&bench, "loop/0000.png");
    assert!(difference(&first, &picture(&bench, "plain/12.png")) < 0.01);
    assert!(difference(&first, &picture(&bench, "plain/0.png")) > 0.1);
}

#[test]
fn a_bare_background_is_exactly_its_hex_colour() {
    let bench = bench();
    let hidden =
        "--set look.show_stage=false --set wave.show_bobs=false --set wave.show_rods=false --set wave.show_beam=false";
    bench.run(
        &format!("record s.ron -o a.png --size 90x160 --set look.background=\"#e20a74\" {hidden}"),
        0,
    );
    assert!(
        picture(&bench, "a.png")
            .pixels()
            .all(|pixel| pixel.0 == [0xe2, 0x0a, 0x74])
    );
}

#[cfg(unix)]
#[test]
fn a_dying_ffmpeg_never_replaces_a_good_file() {
    use std::os::unix::fs::PermissionsExt;
    let bench = bench();
    bench.write("a.mp4", "last night's render");
    bench.write("ffmpeg", "#!/bin/sh\necho No space left on device >&2\nexit 1\n");
    std::fs::set_permissions(bench.path("ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut record = bench.command("record s.ron -o a.mp4 --seconds 1 --size 160x90 --force");
    assert!(
        end(record.env("PATH", bench.path("")), 1)
            .messages
            .contains("No space left")
    );
    assert_eq!(bench.read("a.mp4"), "last night's render");
    assert_eq!(std::fs::read_dir(bench.path("")).unwrap().count(), 3);
}

#[test]
fn a_liquid_looks_the_same_on_both_back_ends_and_its_frames_repeat_on_the_gpu() {
    let bench = Bench::new();
    let scene = r##"(camera: (target: (0, 0.1, 0), distance: 0.8), objects: {"water": Fluid(
        tank: (min: (-0.2, 0, -0.06), max: (0.2, 0.3, 0.06)), tilt_deg: (0, 0, 5),
        blocks: [(min: (-0.2, 0, -0.06), max: (0, 0.2, 0.06)), (min: (0.1, 0.1, 0), max: (0.16, 0.2, 0.06), color: "#ff2020")],
    )})"##;
    bench.write("s.ron", scene);
    for view in ["Surface", "Particles"] {
        let record = |flags: &str| {
            bench.run(
                &format!("record s.ron --size 160x90 --force --set water.view={view} {flags}"),
                0,
            )
        };
        record("-o start.png");
        record("-o cpu.png --start 0.11");
        record("-o gpu/%d.png --start 0.06 --seconds 0.1 --fps 20 --backend gpu");
        record("-o part/%d.png --start 0.06 --seconds 0.1 --fps 20 --backend gpu --frames 1..2");
        let [start, cpu, gpu, part] =
            ["start", "cpu", "gpu/1", "part/1"].map(|name| picture(&bench, &format!("{name}.png")));
        println!("{view}: {} of {}", difference(&cpu, &gpu), difference(&cpu, &start));
        assert!(difference(&cpu, &gpu) < 0.2 * difference(&cpu, &start));
        assert_eq!(difference(&gpu, &part), 0.0);
    }
}
