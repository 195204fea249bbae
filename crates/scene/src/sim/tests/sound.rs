use std::f64::consts::TAU;

use super::*;

fn heard(fields: &str, seconds: f64) -> Vec<notes::Note> {
    let mut playback = Playback::new(scene(fields));
    playback.ear = Some(Ear {
        middle: DVec3::ZERO,
        right: DVec3::X,
        notes: Vec::new(),
    });
    playback.advance_to(seconds, None);
    playback.ear.unwrap().notes
}

#[test]
fn a_bob_strikes_its_note_at_the_very_moment_that_it_passes() {
    let wave = r#"objects: {"wave": PendulumWave(count: 2, tuning: Periods(first: 1.3, last: 2.1), amplitude_deg: 20, position: (-0.5, 2, 0), spacing: 1)}"#;
    let notes = heard(&format!("{wave}, notes: [(root_hz: 200, octaves: 1)]"), 1.0);
    assert_eq!(
        notes.iter().map(|note| (note.hz, note.pan)).collect::<Vec<_>>(),
        [(200.0, -0.5), (400.0, 0.5), (200.0, -0.5)]
    );
    for (note, time) in notes.iter().zip([0.325, 0.525, 0.975]) {
        near("time of a note", note.time, time, 1e-3);
    }
    let at_half = heard(&format!("{wave}, notes: [(trigger: Bobs(angle_deg: 10))]"), 0.3);
    near("time at half the amplitude", at_half[0].time, 1.3 / 6.0, 2e-3);
    near(
        "its volume against that at the bottom",
        f64::from(at_half[0].volume / notes[0].volume),
        0.75f64.sqrt(),
        0.05,
    );
}

#[test]
fn a_ball_s_bounces_get_softer_and_lower() {
    let objects = r#"objects: {"ground": Ground(restitution: 0.7), "ball": Body(shape: Sphere(radius: 0.1), position: (0, 1.1, 0), restitution: 0.7)}"#;
    let notes = heard(
        &format!("{objects}, notes: [(trigger: Impacts, pitch_by: Speed, full_speed: 5)]"),
        1.3,
    );
    near("time of the first bounce", notes[0].time, (2.0 / G).sqrt(), 0.025);
    near(
        "the second's volume against the first's",
        f64::from(notes[1].volume / notes[0].volume),
        0.7,
        0.03,
    );
    assert!(notes.len() == 2 && notes[1].hz < notes[0].hz);
}

#[test]
fn parameters_follow_a_band_an_oscillator_and_a_drift() {
    let folder = tempfile::tempdir().unwrap();
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 44_100,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut file = hound::WavWriter::create(folder.path().join("m.wav"), spec).unwrap();
    for time in (0..88_200).map(|sample| f64::from(sample) / 44_100.0) {
        file.write_sample((20_000.0 * (TAU * time * if time < 1.0 { 70.0 } else { 3000.0 }).sin()) as i16)
            .unwrap();
    }
    file.finalize().unwrap();
    let text = r#"(objects: {"wave": PendulumWave}, music: (path: "m.wav"), modulations: [
        (path: "wave.amplitude_deg", low: 10, high: 30, signal: Band(release: 0.05)),
        (path: "wave.glow", low: 0, high: 4, signal: Band(low_hz: 2000, high_hz: 5000, release: 0.05)),
        (path: "look.bloom", low: 1, high: 3, signal: Oscillator(seconds: 2)),
        (path: "camera.zoom", low: 1, high: 2, signal: Drift(seconds: 0.2))])"#;
    let open = |text: &str| Source::from_text(Origin::File(folder.path().join("s.ron")), text.into());
    let mut simulation = Simulation::new(open(text).unwrap().scene);
    let paths = ["wave.amplitude_deg", "wave.glow", "look.bloom", "camera.zoom"];
    let values = watch(&mut simulation, 2.5, |simulation| {
        paths.map(|path| live(simulation, path))
    });
    for (tick, wanted) in [(29, [30.0, 0.0, 2.0]), (89, [10.0, 4.0, 2.0]), (149, [30.0, 0.0, 2.0])] {
        assert!(
            values[tick]
                .iter()
                .zip(wanted)
                .all(|(value, wanted)| (value - wanted).abs() < 0.06 * wanted.max(1.0)),
            "{:?}",
            values[tick]
        );
    }
    assert!(
        values
            .windows(2)
            .all(|pair| (1.0..=2.0).contains(&pair[0][3]) && (pair[1][3] - pair[0][3]).abs() < 0.13)
    );
    assert!(values[29][3] != values[149][3]);

    for (from, to, word) in [
        ("high: 30", "high: 300", "175"),
        ("wave.glow", "wave.rod_color", "no number"),
        ("m.wav", "s.ron", "cannot read"),
    ] {
        assert!(open(&text.replace(from, to)).unwrap_err().0.contains(word), "{word}");
    }
    let whole = std::fs::read(folder.path().join("m.wav")).unwrap();
    std::fs::write(folder.path().join("cut.wav"), &whole[..whole.len() / 2]).unwrap();
    assert!(
        open(&text.replace("m.wav", "cut.wav"))
            .unwrap_err()
            .0
            .contains("not whole")
    );
}
