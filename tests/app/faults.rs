//! A long render is never lost, and nothing is left behind.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::{Command, Stdio},
};

use crate::{Bench, Ended, end, recording::video_facts};

const SCENE: &str = r#"(objects: {"wave": PendulumWave(count: 2)}, notes: [()])"#;

fn bench() -> Bench {
    let bench = Bench::new();
    bench.write("s.ron", SCENE);
    bench
}

fn files(bench: &Bench) -> Vec<String> {
    let names = fs::read_dir(bench.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> = names.filter(|name| name != "bin" && name != "s.ron").collect();
    names.sort();
    names
}

/// Records with an `ffmpeg` that runs this script, and then the real one.
#[track_caller]
fn record_through(bench: &Bench, script: &str, flags: &str, status: i32) -> Ended {
    let path = std::env::var("PATH").unwrap();
    fs::create_dir_all(bench.path("bin")).unwrap();
    bench.write(
        "bin/ffmpeg",
        &format!("#!/bin/sh\n{script}\nPATH=\"$REAL_PATH\" exec ffmpeg \"$@\"\n"),
    );
    fs::set_permissions(bench.path("bin/ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut record = bench.command(&format!("record s.ron --size 32x32 --fps 4 {flags}"));
    end(
        record
            .env("PATH", format!("{}:{path}", bench.path("bin").display()))
            .env("REAL_PATH", path),
        status,
    )
}

#[test]
fn each_signal_keeps_the_video_or_the_trace_so_far() {
    for (signal, command, name) in [
        (
            "-TERM",
            "record s.ron --size 32x32 --seconds 100000 --supervised -o",
            "a.mp4",
        ),
        (
            "-HUP",
            "record s.ron --size 32x32 --seconds 100000 --supervised -o",
            "a.mp4",
        ),
        ("-INT", "sim s.ron --seconds 1000000 --trace", "a.csv"),
    ] {
        let bench = bench();
        let mut command = bench.command(command);
        // Under `nohup` the command would inherit that SIGHUP is ignored, and rightly run on.
        // SAFETY: `signal` is async-signal-safe.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut running = command
            .arg(name)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let _input = running.stdin.take();
        if name == "a.mp4" {
            let progress = std::io::BufRead::lines(std::io::BufReader::new(running.stdout.take().unwrap()));
            assert_eq!(progress.take(4).count(), 4);
        }
        while !files(&bench)
            .iter()
            .any(|file| name == "a.mp4" || fs::metadata(bench.path(file)).unwrap().len() > 0)
        {
            assert!(running.try_wait().unwrap().is_none());
        }
        end(Command::new("kill").args([signal, &running.id().to_string()]), 0);
        assert_eq!(running.wait().unwrap().code(), Some(1));
        assert_eq!(files(&bench), [name]);
        assert!(if name == "a.mp4" {
            video_facts(&bench, name).contains("aac")
        } else {
            bench.read(name).ends_with('\n')
        });
    }
}

#[test]
fn a_warning_loses_nothing_and_a_full_disk_is_no_warning() {
    let bench = bench();
    let messages = record_through(
        &bench,
        "echo set_mempolicy: not permitted >&2",
        "--seconds 1 -o a.mp4",
        0,
    )
    .messages;
    assert!(messages.contains("set_mempolicy") && video_facts(&bench, "a.mp4").starts_with("h264"));
    record_through(&bench, "echo No space left on device >&2", "--seconds 1 -o b.mp4", 1);
    assert_eq!(files(&bench), ["a.mp4"]);
}

#[test]
fn a_missing_encoder_is_replaced_or_named_before_anything_is_rendered() {
    let bench = bench();
    let lacking = |names: &str| format!("case \" $* \" in {names}) echo Unknown encoder >&2; exit 1;; esac");
    let messages = record_through(&bench, &lacking("*libopus*"), "--seconds 1 -o a.webm", 0).messages;
    assert!(messages.contains("libopus") && video_facts(&bench, "a.webm").lines().count() == 2);
    let messages = record_through(&bench, &lacking("*opus*|*vorbis*"), "--seconds 1000000 -o b.webm", 1).messages;
    assert!(messages.contains("libopus or libvorbis"), "{messages}");
    assert_eq!(files(&bench), ["a.webm"]);
}

#[test]
fn if_the_sound_cannot_be_added_the_picture_is_kept_beside_the_older_file() {
    let bench = bench();
    bench.write("a.mp4", "older");
    let messages = record_through(
        &bench,
        "case \"$*\" in *copy*) exit 1;; esac",
        "--seconds 1 --force -o a.mp4",
        1,
    )
    .messages;
    assert!(messages.contains("a-2.mp4 has the picture alone"), "{messages}");
    assert!(bench.read("a.mp4") == "older" && video_facts(&bench, "a-2.mp4").starts_with("h264"));
}
