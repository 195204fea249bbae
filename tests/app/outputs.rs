//! What `record` makes for screens, printers and speakers.

use std::process::Command;

use image::{Rgba, RgbaImage, imageops};

use crate::{Bench, end, recording::video_facts};

const WAVE: &str = r#"objects: {"wave": PendulumWave(count: 5, tuning: Loop(seconds: 2, base_cycles: 1))}"#;

fn bench(fields: &str) -> Bench {
    let bench = Bench::new();
    bench.write("s.ron", &format!("({fields})"));
    bench
}

fn picture(bench: &Bench, name: &str) -> RgbaImage {
    image::open(bench.path(name)).unwrap().into_rgba8()
}

fn ffmpeg(bench: &Bench, arguments: &str) {
    end(
        Command::new("ffmpeg")
            .args(["-v", "error", "-y"])
            .args(arguments.split(' '))
            .current_dir(bench.path("")),
        0,
    );
}

fn difference(a: &RgbaImage, b: &RgbaImage) -> f64 {
    a.iter()
        .zip(b.iter())
        .map(|(a, b)| f64::from(a.abs_diff(*b)))
        .sum::<f64>()
        / a.len() as f64
}

#[test]
fn each_kind_of_video_has_its_codec_and_its_alpha() {
    let bench = bench(WAVE);
    for (output, facts) in [
        ("a.mp4 --hevc", "hevc,yuv420p10le,bt709"),
        ("a.gif", "gif"),
        ("a.webm --transparent", "vp9"),
        ("a.mov --transparent", "prores,yuva444"),
    ] {
        bench.run(
            &format!("record s.ron --start 1 --seconds 0.2 --fps 10 --size 160x90 -o {output}"),
            0,
        );
        assert!(
            video_facts(&bench, output.split(' ').next().unwrap()).starts_with(facts),
            "{output}"
        );
    }
    bench.run("record s.ron --start 1 --size 160x90 --transparent -o a.png", 0);
    ffmpeg(&bench, "-i a.mov -frames:v 1 -pix_fmt rgba mov.png");
    ffmpeg(&bench, "-c:v libvpx-vp9 -i a.webm -frames:v 1 -pix_fmt rgba webm.png");
    for name in ["a.png", "mov.png", "webm.png"] {
        let picture = picture(&bench, name);
        assert!(
            picture[(0, 89)][3] < 8 && picture.pixels().any(|pixel| pixel[3] > 245),
            "{name}"
        );
    }
    for (flags, word) in [
        ("b.mp4 --transparent", "--transparent"),
        ("b.gif", "--fps 25"),
        ("b.mp4 --wall 7x1 --tile 0,0", "divide"),
        ("b.svg --blur 2", "trails"),
    ] {
        assert!(
            bench
                .run(&format!("record s.ron --seconds 1 -o {flags}"), 2)
                .messages
                .contains(word),
            "{flags}"
        );
    }
}

#[test]
fn a_brand_s_colours_come_out_of_an_mp4_as_they_went_in() {
    let trail = "(seconds: 100, permanent: true, width: 0.5, taper: 0, glow: 0, opacity: 1)";
    let bench = bench(&format!(
        r##"look: (show_stage: false, background: "#0b5cad"), gravity: (0, 0, 0),
        camera: (azimuth_deg: 0, elevation_deg: 0, target: (0, 0, 0), distance: 5),
        objects: {{"pen": Body(position: (-9, 0, 0), velocity: (18, 0, 0), color: "#e4002b", trail: {trail})}},
        branding: [(content: Logo(path: "logo.png"), anchor: TopLeft, size: 0.25), (content: Text(text: "Museum"), size: 0.15)]"##
    ));
    RgbaImage::from_pixel(8, 8, Rgba([0xff, 0xb8, 0x1c, 255]))
        .save(bench.path("logo.png"))
        .unwrap();
    bench.run(
        "record s.ron --start 1 --seconds 1 --fps 10 --size 320x180 --bitrate 2 -o a.mp4",
        0,
    );
    ffmpeg(
        &bench,
        "-i a.mp4 -frames:v 1 -sws_flags accurate_rnd+full_chroma_int a.png",
    );
    let frame = picture(&bench, "a.png");
    for (place, wanted) in [
        ((160, 20), [0x0b, 0x5c, 0xad]),
        ((160, 90), [0xe4, 0x00, 0x2b]),
        ((30, 30), [0xff, 0xb8, 0x1c]),
    ] {
        assert!(
            frame[place]
                .0
                .iter()
                .zip(wanted)
                .all(|(level, wanted)| level.abs_diff(wanted) <= 2),
            "{:?}",
            frame[place]
        );
    }
    assert!(
        imageops::crop_imm(&frame, 200, 140, 120, 40)
            .to_image()
            .pixels()
            .filter(|pixel| pixel[0] > 150)
            .count()
            > 100
    );
    assert!((150_000..350_000).contains(&std::fs::metadata(bench.path("a.mp4")).unwrap().len()));
}

#[test]
fn parts_turns_and_samples_agree_with_the_whole() {
    let bench = bench(&format!(
        "{WAVE}, branding: [(content: Text(text: \"Across the seam\"), anchor: Centre, size: 0.2)]"
    ));
    let record = |flags: &str| bench.run(&format!("record s.ron --size 160x90 --fps 4 --start 1 {flags}"), 0);
    record("--seconds 1 -o whole/%d.png");
    record("--seconds 1 --frames 2..3 --wall 2x2 --tile 1,0 --rotate 90 -o part/%d.png");
    let tile = imageops::rotate90(&imageops::crop_imm(&picture(&bench, "whole/2.png"), 80, 0, 80, 45).to_image());
    assert_eq!(
        (
            picture(&bench, "part/2.png") == tile,
            std::fs::read_dir(bench.path("part")).unwrap().count()
        ),
        (true, 1)
    );
    record("--supersample 2 -o fine.png");
    record("--blur 3 -o blurred.png");
    let [fine, blurred] =
        ["fine.png", "blurred.png"].map(|name| difference(&picture(&bench, name), &picture(&bench, "whole/0.png")));
    assert!(fine > 0.0 && fine < 3.0 && blurred > 0.1, "{fine} {blurred}");
}

#[test]
fn a_cross_fade_closes_a_scene_that_never_repeats() {
    let bench = bench(
        r##"look: (show_stage: false, background: "#000000"), cues: [(path: "look.background", to: "#ffffff", over: 3, ease: Linear)]"##,
    );
    bench.run(
        "record s.ron --size 32x32 --fps 10 --seconds 2 --crossfade 1 -o f/%d.png",
        0,
    );
    let levels: Vec<u8> = (0..=20)
        .map(|frame| picture(&bench, &format!("f/{}.png", frame % 20))[(5, 5)][0])
        .collect();
    assert!(
        levels.windows(2).all(|pair| pair[0].abs_diff(pair[1]) < 32) && levels[19].abs_diff(levels[20]) < 15,
        "{levels:?}"
    );
    assert!(levels[9] > levels[0] + 60);
}

#[test]
fn a_camera_s_orbit_closes_with_the_loop() {
    let bench = bench(&format!("{WAVE}, camera: (orbit_deg: 60)"));
    assert!(
        bench
            .run("record s.ron --size 32x32 --fps 1 --loop -o f/%d.png", 0)
            .messages
            .contains("6 frames")
    );
    let dolly = "camera.dolly=[(at:0),(at:100,distance:9)]";
    assert!(
        bench
            .run(&format!("record s.ron --loop -o a.mp4 --set {dolly}"), 2)
            .messages
            .contains("camera.distance")
    );
}

#[test]
fn trails_make_an_svg_and_a_print() {
    let bench = bench(&format!("{WAVE}, title: \"<b> & \\u{{1}}\""));
    bench.run("record s.ron --seconds 2 -o a.svg", 0);
    let svg = bench.read("a.svg");
    assert!(
        svg.matches("<path").count() == 5 && svg.contains("<title>&#60;b&#62; &#38;  </title>"),
        "{svg}"
    );
    let means = ["1600x900", "400x225"].map(|size| {
        bench.run(
            &format!("record s.ron --seconds 2 --exposure --size {size} --force -o a.png"),
            0,
        );
        let print = picture(&bench, "a.png");
        assert!(print.pixels().any(|pixel| pixel[0] > 120) && print[(0, 0)].0 == [5, 6, 11, 255]);
        print.pixels().map(|pixel| f64::from(pixel[0])).sum::<f64>() / f64::from(print.width() * print.height())
    });
    assert!((means[0] / means[1] - 1.0).abs() < 0.25, "{means:?}");
}

/// The left channel of a video's sound.
fn sound(bench: &Bench, name: &str) -> Vec<i16> {
    ffmpeg(bench, &format!("-i {name} sound.wav"));
    hound::WavReader::open(bench.path("sound.wav"))
        .unwrap()
        .samples()
        .step_by(2)
        .map(Result::unwrap)
        .collect()
}

#[test]
fn notes_are_in_sync_and_their_tail_wraps_round_a_loop() {
    let bench = bench(
        r#"objects: {"wave": PendulumWave(count: 1, tuning: Loop(seconds: 2, base_cycles: 1))}, notes: [(seconds: 3)]"#,
    );
    bench.run("record s.ron --size 32x32 --fps 2 --seconds 1 -o a.mp4", 0);
    let onset = sound(&bench, "a.mp4")
        .iter()
        .position(|sample| sample.abs() > 300)
        .unwrap();
    assert!(onset.abs_diff(24_000) < 150, "{onset}");
    bench.run("record s.ron --size 32x32 --fps 2 --loop -o a.mov", 0);
    let round = sound(&bench, "a.mov");
    assert!(round.len() == 96_000 && round[..500].iter().any(|sample| sample.abs() > 300));
    // The two halves of the swing sound alike, so the seam is like the middle.
    assert!((0..96_000).all(|place| round[place].abs_diff(round[(place + 48_000) % 96_000]) < 150));
}

#[test]
fn music_of_any_common_kind_becomes_the_sound_track() {
    let bench = bench(WAVE);
    for kind in ["mp3", "mp2", "flac", "ogg", "m4a", "aiff", "caf"] {
        ffmpeg(&bench, &format!("-f lavfi -i sine=440:d=1,adelay=500 -ac 2 m.{kind}"));
        bench.run(&format!("check s.ron --set music.path=\"m.{kind}\""), 0);
    }
    ffmpeg(&bench, "-f lavfi -i sine=440:d=1 -b:a 384k mono.mp2");
    let refusal = bench.run("check s.ron --set music.path=\"mono.mp2\"", 2).messages;
    assert!(refusal.contains("mono MP2"), "{refusal}");
    bench.run(
        "record s.ron --size 32x32 --fps 2 --start 0.25 --seconds 1 --set music.path=\"m.mp3\" -o a.webm",
        0,
    );
    let onset = sound(&bench, "a.webm")
        .iter()
        .position(|sample| sample.abs() > 1000)
        .unwrap();
    assert!(onset.abs_diff(12_000) < 400, "{onset}");
}

#[cfg(unix)]
#[test]
fn a_full_disk_never_replaces_a_good_file() {
    let bench = bench(WAVE);
    for output in ["a.mp4", "a.svg", "a.png --exposure"] {
        let name = output.split(' ').next().unwrap();
        bench.write(name, "good");
        // No file may grow past one block, and the signal for trying is ignored, so that the write fails.
        let script = format!(
            "trap '' XFSZ; ulimit -f 1; exec \"$0\" record s.ron --seconds 1 --fps 5 --size 160x90 --force -o {output}"
        );
        let mut shell = Command::new("sh");
        end(
            shell
                .args(["-c", &script, env!("CARGO_BIN_EXE_kinetarium")])
                .env("MESA_SHADER_CACHE_DISABLE", "true")
                .current_dir(bench.path("")),
            1,
        );
        assert_eq!(bench.read(name), "good");
    }
    assert_eq!(std::fs::read_dir(bench.path("")).unwrap().count(), 4);
}
