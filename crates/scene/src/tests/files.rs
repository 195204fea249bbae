use std::{fs, io::Cursor};

use base64::Engine;
use bevy::math::Vec3;
use image::{ImageFormat, RgbImage};
use kinetarium_solvers::random::Random;
use serde_json::{Value, json};

use kinetarium_core::library::*;

use crate::{FileName, media};

/// Writes a file, and reads it as `read` does.
fn through<T>(
    name: &str,
    bytes: impl AsRef<[u8]>,
    read: fn(&Library, &FileName) -> Result<T, String>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read(&Library::in_folder(folder.path()), &FileName(name.into()))
}

/// The area that faces +z, and all the area.
fn areas(mesh: &Triangles) -> (f32, f32) {
    let facing = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|index| mesh.positions[index as usize]);
        (b - a).cross(c - a) / 2.0
    };
    (
        mesh.indices.iter().map(facing).sum::<Vec3>().z,
        mesh.indices.iter().map(|part| facing(part).length()).sum(),
    )
}

/// An L of area 3, from a corner that does not see all of it.
const ELL: &str = "v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1/1/1 2/1/1 3/1/1 4/1/1 5/1/1 6/1/1\n";

fn text_stl(left: u32) -> String {
    let corners = format!("vertex {left} 0 0\nvertex {} 0 0\nvertex {left} 1.5e0 0", left + 2);
    format!("solid\nfacet normal nan nan nan\nouter loop\n{corners}\nendloop\nendfacet\nendsolid\n")
}

fn binary_stl() -> Vec<u8> {
    let mut bytes = format!("{:80}", "solid from a CAD program").into_bytes();
    bytes.extend(1u32.to_le_bytes());
    bytes.extend(
        [0f32, 0., 0., 0., 0., 0., 3., 0., 0., 0., 2., 0.]
            .into_iter()
            .flat_map(f32::to_le_bytes),
    );
    [bytes, vec![0; 2]].concat()
}

/// A triangle of area 1/2 that a skin and an animation move, and two nodes that scale and mirror it.
fn gltf() -> Value {
    let floats = [
        0f32, 0., 0., 1., 0., 0., 0., 1., 0., 0., 0.5, 1., 1., 0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 0.,
    ];
    let bytes = [
        floats.into_iter().flat_map(f32::to_le_bytes).collect(),
        vec![0; 12],
        vec![0, 1, 2],
    ]
    .concat();
    let uri = format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(&bytes));
    let data = |offset: u32, kind: &str, component: u32| json!({"bufferView": 0, "byteOffset": offset, "count": 3, "type": kind, "componentType": component});
    let mut positions = data(0, "VEC3", 5126);
    positions["min"] = json!([0, 0, 0]);
    positions["max"] = json!([1, 1, 0]);
    positions["sparse"] =
        json!({"count": 1, "indices": {"bufferView": 0, "componentType": 5121}, "values": {"bufferView": 0}});
    json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1, 2]}, {"mesh": 0, "skin": 0}, {"mesh": 0, "scale": [-5, 1, 1], "translation": [9, 0, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 2, "JOINTS_0": 3}, "indices": 4}]}],
        "skins": [{"joints": [0]}],
        "animations": [{
            "samplers": [{"input": 1, "output": 0}],
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
        }],
        "accessors": [positions, data(36, "SCALAR", 5126), data(48, "VEC4", 5126), data(96, "VEC4", 5121), data(108, "SCALAR", 5121)],
        "bufferViews": [{"buffer": 0, "byteOffset": 0, "byteLength": bytes.len()}],
        "buffers": [{"uri": uri, "byteLength": bytes.len()}],
    })
}

fn picture(format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::from_fn(48, 32, |x, y| [(x * y) as u8, 5 * x as u8, 99].into())
        .write_to(&mut bytes, format)
        .unwrap();
    bytes.into_inner()
}

fn wav() -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 8000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::new(&mut bytes, spec).unwrap();
    for sample in 0..16_000i16 {
        writer.write_sample(sample).unwrap();
    }
    writer.finalize().unwrap();
    bytes.into_inner()
}

#[test]
fn a_mesh_has_its_area_however_it_was_exported() {
    let parts = format!("mtllib gone.mtl\no a\nusemtl x\n{ELL}o b\nv 5 0 0 1 1 1\nf -1 -1 -1 # empty\nf 1 2\nl 1 2\n");
    let forms: [(&str, Vec<u8>); 10] = [
        ("a.obj", ELL.into()),
        ("A.OBJ", parts.replace('\n', "\r\n").into()),
        ("b.obj", [b"# caf\xe9\r", ELL.replace('\n', "\r").as_bytes()].concat()),
        ("c.obj", ELL.replace(" 4/", " \\\n4/").trim_end().into()),
        (
            "d.obj",
            format!("# from C:\\models\\\n{}", ELL.replace("f ", "g part\\\nf ")).into(),
        ),
        ("a.stl", (text_stl(0) + &text_stl(4)).into()),
        (
            "B.STL",
            format!("\u{feff}{}{}", text_stl(0), text_stl(4))
                .to_uppercase()
                .replace('.', ",")
                .into(),
        ),
        ("c.stl", binary_stl()),
        ("d.stl", [binary_stl(), vec![0; 7]].concat()),
        ("a.GLTF", gltf().to_string().into()),
    ];
    for (name, bytes) in forms {
        assert_eq!(
            through(name, bytes, Library::mesh).map(|mesh| areas(&mesh)),
            Ok((3.0, 3.0)),
            "{name}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    fn is_refused<T>(name: &str, bytes: &[u8], read: fn(&Library, &FileName) -> Result<T, String>) {
        assert!(through(name, bytes, read).is_ok(), "{name}");
        for tenths in 0..=6 {
            assert!(
                through(name, &bytes[..bytes.len() * tenths / 10], read).is_err(),
                "{name} at {tenths} tenths"
            );
        }
    }
    is_refused("a.obj", ELL.as_bytes(), Library::mesh);
    is_refused("a.stl", text_stl(0).as_bytes(), Library::mesh);
    is_refused("b.stl", &binary_stl(), Library::mesh);
    is_refused("a.gltf", gltf().to_string().as_bytes(), |library, name| {
        library.rig(Some(name))
    });
    is_refused("a.png", &picture(ImageFormat::Png), Library::bitmap);
    is_refused("a.wav", &wav(), media::audio);
    let jpeg = picture(ImageFormat::Jpeg);
    is_refused("a.jpg", &jpeg, Library::bitmap);
    assert!(through("a.jpg", &jpeg[..jpeg.len() - 40], Library::bitmap).is_err());
    let font = epaint_default_fonts::UBUNTU_LIGHT;
    is_refused("a.ttf", font, media::font);
    assert!(through("a.ttf", &font[..font.len() - 40], media::font).is_err());
    assert!(
        through("a.obj", &ELL[..ELL.len() - 5], Library::mesh)
            .unwrap_err()
            .contains("line 7")
    );
    assert!(through("a.stl", text_stl(0) + &text_stl(4)[..90], Library::mesh).is_err());
}

#[test]
fn an_mp3_file_need_only_be_as_long_as_it_says() {
    // Silent mono frames of 1,152 samples at 48 kHz, at 32 or 320 kbit/s (ISO/IEC 11172-3, section 2.4.2.3).
    let frame = |rate: u8, length: usize| [vec![0xff, 0xfb, rate << 4 | 4, 0xc0], vec![0; length - 4]].concat();
    let varying = [frame(1, 96).repeat(40), frame(14, 960).repeat(40)].concat();
    assert!(through("a.mp3", &varying, media::audio).is_ok());

    let mut stating = frame(14, 960);
    stating[21..33].copy_from_slice(b"Xing\0\0\0\x01\0\0\0\x50");
    let whole = [b"ID3\x04\0\0\0\0\x02\0", &[0; 256][..], &stating, &varying].concat();
    assert!(through("a.mp3", &whole, media::audio).is_ok());
    assert!(through("a.mp3", &whole[..whole.len() - 9600], media::audio).is_err());
}

#[test]
fn what_is_unsupported_or_too_large_is_named() {
    assert!(through("a.png", b"GIF89a", Library::bitmap).is_err_and(|cause| cause.contains("GIF pictures")));
    assert!(through("a.blend", b"BLENDER", Library::mesh).is_err_and(|cause| cause.contains("must be a glTF")));
    assert!(through("a.mid", b"MThd\0\0\0\x06", media::audio).is_err_and(|cause| cause.contains("it is MIDI")));

    let mut crowd = gltf();
    crowd["meshes"][0]["primitives"] = json!(vec![&gltf()["meshes"][0]["primitives"][0]; 2001]);
    crowd["nodes"] = json!(vec![json!({"mesh": 0}); 2000]);
    crowd["scenes"] = json!([]);
    assert!(
        through("a.gltf", crowd.to_string(), Library::mesh)
            .unwrap_err()
            .contains("simplify")
    );

    let mut vast = picture(ImageFormat::Jpeg);
    let frame = vast.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    vast[frame + 5..frame + 9].fill(0x30);
    assert!(
        through("a.jpg", vast, Library::bitmap)
            .unwrap_err()
            .contains("12336x12336")
    );
}

#[test]
fn a_name_is_found_as_it_was_typed_or_else_the_nearest_is_suggested() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("模型")).unwrap();
    fs::write(folder.path().join("模型/an ell.obj"), ELL).unwrap();
    let find = |name: &str| Library::in_folder(folder.path()).mesh(&FileName(name.into()));
    assert!(find("模型\\an\u{a0}ell.obj").is_ok());
    assert!(
        find("模型/an elk.obj")
            .unwrap_err()
            .ends_with("did you mean `an ell.obj`?")
    );
    assert!(find("模型/teapot.stl").unwrap_err().ends_with("there is no such file"));
}

#[test]
fn a_file_with_damaged_bytes_loads_or_is_refused() {
    let mut random = Random::new(7);
    let mut refused = 0;
    let samples: [(&str, Vec<u8>, fn(&Library, &FileName) -> Result<(), String>); 7] = [
        ("a.obj", ELL.into(), |library, name| library.mesh(name).map(drop)),
        ("a.stl", text_stl(0).into(), |library, name| {
            library.mesh(name).map(drop)
        }),
        ("b.stl", binary_stl(), |library, name| library.mesh(name).map(drop)),
        ("a.png", picture(ImageFormat::Png), |library, name| {
            library.bitmap(name).map(drop)
        }),
        ("a.jpg", picture(ImageFormat::Jpeg), |library, name| {
            library.bitmap(name).map(drop)
        }),
        ("a.wav", wav(), |library, name| media::audio(library, name).map(drop)),
        ("a.csv", "t;x;y\n0;1,5;2\n0,5;3;4\n".into(), |library, name| {
            library.track(name).map(drop)
        }),
    ];
    for (name, bytes, read) in samples.iter().cycle().take(1400) {
        let mut bytes = bytes.clone();
        for _ in 0..=random.below(3) {
            let at = random.below(bytes.len().min(if *name == "a.wav" { 44 } else { usize::MAX }));
            bytes[at] = if random.unit() < 0.5 {
                b"0-9e/ \n."[random.below(8)]
            } else {
                random.bits() as u8
            };
        }
        if let Err(cause) = through(name, bytes, *read) {
            assert!(cause.contains(name) && cause.len() < 600, "{cause}");
            refused += 1;
        }
    }
    assert!((300..1400).contains(&refused), "{refused}");
}

#[test]
fn a_model_with_damaged_numbers_loads_or_is_refused() {
    fn numbers(value: &mut Value) -> Vec<&mut Value> {
        match value {
            Value::Array(items) => items.iter_mut().flat_map(numbers).collect(),
            Value::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
            Value::Number(_) => vec![value],
            _ => Vec::new(),
        }
    }
    let mut random = Random::new(8);
    let mut refused = 0;
    let odd = [
        0,
        1,
        2,
        3,
        4,
        7,
        100,
        5120,
        5123,
        5125,
        5126,
        u64::from(u32::MAX),
        u64::MAX,
    ];
    for _ in 0..1500 {
        let mut model = gltf();
        let mut places = numbers(&mut model);
        for _ in 0..=random.below(2) {
            let place = random.below(places.len());
            *places[place] = json!(odd[random.below(odd.len())]);
        }
        let read = |library: &Library, name: &FileName| library.rig(Some(name)).and(library.mesh(name));
        refused += usize::from(through("a.gltf", model.to_string(), read).is_err());
    }
    assert!((300..1500).contains(&refused), "{refused}");
}
