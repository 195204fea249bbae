use std::fs;

use crate::{Programme, Refusal, Source, playlist::BUILT_IN_NAME};

/// The first refusal of a playlist that stands in a folder beside `sub/摆.RON`.
fn refusal(playlist: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("sub")).unwrap();
    fs::write(folder.path().join("sub/摆.RON"), "(objects: {\"摆\": PendulumWave})").unwrap();
    fs::write(folder.path().join("p.ron"), playlist).unwrap();
    let loaded = Programme::open(&folder.path().join("p.ron")).and_then(|programme| programme.load(0));
    loaded.err().map(|Refusal(message)| message)
}

#[test]
fn every_entry_of_the_built_in_playlist_loads() {
    let programme = Programme::open(BUILT_IN_NAME.as_ref()).unwrap();
    for index in 0..programme.playlist.entries.len() {
        assert_eq!(programme.load(index).err(), None);
    }
}

#[test]
fn a_mistake_in_a_playlist_is_located_and_named() {
    let clean =
        "(entries: [(\n  scene: \"sub\\摆.RON\",\n  set: [\"摆.count = 3\"],\n  sliders: [(path: \"摆.glow\")],\n)])";
    assert_eq!(refusal(clean), None);
    let mistakes = [
        (
            "sub\\摆.RON",
            "harvrd",
            "p.ron:2:10: entries.0.scene: there is no file or preset `harvrd`; did you mean `harvard`?",
        ),
        ("sub\\", "subs\\", "did you mean `sub`?"),
        (
            "count",
            "cuont",
            "p.ron:3:9: entries.0.set.0: 摆: PendulumWave has no field `cuont`; did you mean `count`?",
        ),
        (
            "glow\"",
            "glow\", right: 99",
            "p.ron:4:13: entries.0.sliders.0: 摆.glow: expected a number from 0 to 15",
        ),
        ("glow", "trail", "is no number that can change"),
        (
            "(entries",
            "(touch: false, entires",
            "Playlist has no field `entires`; did you mean `entries`?",
        ),
        (
            "(entries",
            "(entrys",
            "Playlist has no field `entrys`; did you mean `entries`?",
        ),
        (
            "(entries",
            "PlayList(entries",
            "write `Playlist` in place of `PlayList`",
        ),
        (
            "摆.count = 3",
            r#"music.path = \"music\new.wav\""#,
            "separate folders with /",
        ),
        ("(entries", "(version: 2, entries", "format version 2"),
    ];
    for (old, new, wanted) in mistakes {
        let message = refusal(&clean.replace(old, new)).unwrap();
        assert!(message.contains(wanted), "{new}: {message}");
    }
    assert!(super::load(clean).unwrap_err().0.contains("`kinetarium show` plays it"));
}

#[test]
fn a_scene_plays_as_a_playlist_of_its_own() {
    for name in [
        "harvard",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../scenes/harvard.ron"),
    ] {
        assert_eq!(
            Programme::open(name.as_ref()).unwrap().load(0).unwrap(),
            Source::open(name.as_ref()).unwrap().scene
        );
    }
}
