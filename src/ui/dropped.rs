//! What a file becomes when it is dropped on the window.

use std::path::PathBuf;

use bevy::prelude::*;

use super::{catalogue, commands::Command, inspector::Inspector, live::LiveScene, scene_file::AfterClose};
use crate::{
    files,
    scene::{FileName, Path, Refusal, Scene, Value, file_name_in},
};

enum Outcome {
    /// New objects.
    Objects(Scene),
    /// The scene with a change, and the page that shows it.
    Changed(Scene, Path),
}

pub fn add(In(file): In<PathBuf>, mut live: LiveScene, mut inspector: ResMut<Inspector>, mut commands: Commands) {
    if files::extension(&file) == "ron" {
        commands.write_message(Command::Close(AfterClose::OpenFile(file)));
        return;
    }
    let outcome = outcome(live.document.scene(), &file).and_then(|outcome| match outcome {
        Outcome::Objects(fragment) => {
            commands.run_system_cached_with(catalogue::place, fragment);
            Ok(())
        }
        Outcome::Changed(scene, page) => live
            .document
            .commit(|own| *own = scene)
            .map(|()| *inspector = Inspector::new(page)),
    });
    live.status.replace_error(outcome);
}

fn outcome(scene: &Scene, file: &std::path::Path) -> Result<Outcome, Refusal> {
    let name = file_name_in(&scene.library, file);
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    // The name is set as a value, and so is never read as RON.
    let object = |settings: &str, field: &str| {
        let mut fragment = catalogue::fragment(&format!("\"new\": {settings}"))?;
        fragment.set(&Path::object("new").then(field), Value::Text(name.clone()))?;
        fragment.objects.rename("new", &stem);
        Ok(Outcome::Objects(fragment))
    };
    let changed = |page: &str, assignments: &[&str], field: &str| {
        let mut scene = scene.clone();
        assignments.iter().try_for_each(|change| scene.assign(change))?;
        scene.set(&Path::default().then(field), Value::Text(name.clone()))?;
        Ok(Outcome::Changed(
            scene,
            Path(page.split_terminator('.').map(String::from).collect()),
        ))
    };
    match files::extension(file).as_str() {
        "vrm" => object("Character(speed: 3, on_the_spot: true)", "model"),
        "glb" | "gltf" | "fbx" | "obj" | "ply" | "stl" => {
            object("Body(shape: Mesh(fit: 0.8), position: (0, 0.8, 0))", "shape.path")
        }
        "svg" => object("Body(shape: Svg, position: (0, 0.8, 0), motion: Fixed)", "shape.path"),
        "ttf" | "otf" => object("Body(shape: Text, position: (0, 0.8, 0), motion: Fixed)", "shape.font"),
        "csv" | "tsv" | "txt" => object("MeasuredPath", "path"),
        "png" | "jpg" | "jpeg" | "webp" => {
            let picture = scene.library.bitmap(&FileName(name.clone())).map_err(Refusal)?;
            object(&banner(picture.pixels.dimensions().into()), "pattern.path")
        }
        "hdr" | "exr" => changed(
            "look",
            &["scene.look.surroundings=(source: Hdri, backdrop: true)"],
            "look.surroundings.source.path",
        ),
        "wav" | "aif" | "aiff" | "caf" | "flac" | "mp2" | "mp3" | "ogg" | "oga" | "m4a" | "aac" | "opus" => {
            changed("", &[], "music.path")
        }
        "mp4" | "mov" | "m4v" | "mkv" | "webm" | "avi" | "mpg" | "mts" | "wmv" | "gif" => {
            changed("reference", &[], "reference.path")
        }
        _ => Err(Refusal(format!(
            "{}: drop a scene, a model, a picture, an SVG drawing, a font, a panorama, a sound, a video or a CSV file",
            file.display()
        ))),
    }
}

/// Cloth of a picture's shape, which swings down from its top edge.
fn banner(pixels: UVec2) -> String {
    let Vec2 { x: width, y: height } = (pixels.as_vec2() * 1.2 / pixels.max_element() as f32).max(Vec2::splat(0.05));
    let [across, down] = [width, height].map(|side| (side * 25.0).ceil() + 1.0);
    let (left, drop, lean) = (-width / 2.0, -0.96 * height, 0.28 * height);
    let shape = format!(
        "Rect(corner: ({left:.3}, 1.5, 0), u: ({width:.3}, 0, 0), v: (0, {drop:.3}, {lean:.3}), resolution: ({across}, {down}))"
    );
    format!("Cloth(shape: {shape}, pattern: Image, pins: [(min: (-0.62, 1.495, -0.005), max: (0.62, 1.505, 0.005))])")
}

#[test]
fn a_picture_a_model_and_a_sound_each_become_a_valid_part_of_the_scene() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str| folder.path().join(name);
    image::RgbImage::new(40, 10).save(file("hall (1), v2.5.png")).unwrap();
    std::fs::write(
        file("do.obj"),
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    )
    .unwrap();
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 8000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut sound = hound::WavWriter::create(file("a.wav"), spec).unwrap();
    (0..8000i16).for_each(|sample| sound.write_sample(sample).unwrap());
    sound.finalize().unwrap();
    let mut scene = Scene::default();
    for name in ["hall (1), v2.5.png", "do.obj", "a.wav"] {
        match outcome(&scene, &file(name)).unwrap() {
            Outcome::Objects(fragment) => drop(super::objects::insert(&mut scene, fragment)),
            Outcome::Changed(changed, _) => scene = changed,
        }
    }
    assert_eq!(crate::scene::validate::errors(&scene), []);
    assert_eq!(scene.objects.names().collect::<Vec<_>>(), ["hall (1), v2-5", "do-2"]);
    assert!(scene.music.is_some() && outcome(&scene, &file("a.docx")).is_err());
}
