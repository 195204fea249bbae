//! Materials, read from small stills that are seen from the front.

use image::{Rgb, RgbImage};
use serde_json::{Value, json};

use crate::Bench;

/// The picture is 4 m wide where the objects are, with 32 pixels to the metre.
pub fn still(bench: &Bench, objects: &str, look: &str) -> RgbImage {
    let camera = "(azimuth_deg: 0, elevation_deg: 0, target: (0, 0, 0), distance: 7.464, fov_deg: 30)";
    bench.write(
        "s.ron",
        &format!("(camera: {camera}, look: (show_stage: false, {look}), objects: {{{objects}}})"),
    );
    bench.run("record s.ron -o s.png --size 128x128 --force", 0);
    image::open(bench.path("s.png")).unwrap().into_rgb8()
}

pub fn at(picture: &RgbImage, x: f32, y: f32) -> [i32; 3] {
    picture[((64.0 + 32.0 * x) as u32, (64.0 - 32.0 * y) as u32)]
        .0
        .map(i32::from)
}

/// Whether one channel is bright, and far above the others.
pub fn is_mostly(channel: usize, color: [i32; 3]) -> bool {
    color[channel] > 60 && (1..3).all(|step| 3 * color[(channel + step) % 3] < 2 * color[channel])
}

/// Writes `a.png`, which is blue on the left and green on the right.
fn write_texture(bench: &Bench) {
    let halves = RgbImage::from_fn(8, 1, |x, _| if x < 4 { Rgb([0, 0, 255]) } else { Rgb([0, 255, 0]) });
    halves.save(bench.path("a.png")).unwrap();
}

#[test]
fn every_kind_wears_its_models_texture_unless_it_is_given_a_colour() {
    let bench = Bench::new();
    let corners = "v -.3 -.3 0\nv .3 -.3 0\nv .3 .3 0\nv -.3 .3 0\nvt .75 .5";
    bench.write(
        "a.obj",
        &format!("mtllib a.mtl\nusemtl a\n{corners}\nf 1/1 2/1 3/1 4/1\n"),
    );
    bench.write("a.mtl", "newmtl a\nmap_Kd a.png\n");
    write_texture(&bench);
    let row = |y: f32, color: &str, colors: &str| {
        format!(
            r#""body{y}": Body(shape: Mesh(path: "a.obj"), position: (-1.5, {y}, 0), {color}),
            "soft{y}": SoftBody(shape: Mesh(path: "a.obj"), position: (-0.5, {y}, 0), cell_size: 0.2, {color}),
            "cloth{y}": Cloth(shape: Mesh(path: "a.obj", position: (0.5, {y}, 0)), {colors}),
            "actor{y}": Character(model: "a.obj", position: (1.5, {y}, 0), {color}),"#
        )
    };
    // This is the default colour, and it counts once a file states it.
    let stated = r##""stated": Body(shape: Mesh(path: "a.obj"), position: (0, 0, 0), color: "#ff7a3d")"##;
    let red = row(-1.0, r##"color: "#ff0000""##, r##"colors: Stops(colors: ["#ff0000"])"##);
    let picture = still(&bench, &[&row(1.0, "", ""), &red, stated].concat(), "");
    for x in [-1.5, -0.5, 0.5, 1.5] {
        assert!(
            is_mostly(1, at(&picture, x, 1.0)) && is_mostly(0, at(&picture, x, -1.0)),
            "at {x}"
        );
    }
    assert!(is_mostly(0, at(&picture, 0.0, 0.0)));
}

#[test]
fn a_glass_ball_turns_the_view_over_and_unlit_colours_are_exact() {
    let wall = |x: f32, color: &str| {
        format!(
            r#""{color}": Body(shape: Box(size: (8, 16, 0.1)), position: ({x}, 0, -6), surface: Unlit, color: "{color}"),"#
        )
    };
    let ball = r##""ball": Body(shape: Sphere(radius: 1), position: (0, 0, 0), color: "#ffffff", surface: Glass)"##;
    let picture = still(
        &Bench::new(),
        &[&wall(-4.0, "#c81432"), &wall(4.0, "#1432c8"), ball].concat(),
        "",
    );
    assert_eq!(at(&picture, -1.8, 0.0), [0xc8, 0x14, 0x32]);
    assert!(is_mostly(2, at(&picture, -0.5, -0.2)) && is_mostly(0, at(&picture, 0.5, -0.2)));
}

/// Each of these is a shader of its own, which is compiled only when a model asks for it.
#[test]
fn every_kind_of_gltf_material_is_drawn() {
    let bench = Bench::new();
    let corners = [-0.3, -0.3, 0.0, 0.3, -0.3, 0.0, 0.0, 0.4, 0.0];
    let uvs = [[0.25; 6], [0.75; 6]].concat();
    let greens = [0.0, 1.0, 0.0].repeat(3);
    let numbers = [&corners[..], &uvs, &greens].concat();
    let bytes: Vec<u8> = numbers.into_iter().flat_map(f32::to_le_bytes).collect();
    std::fs::write(bench.path("a.bin"), &bytes).unwrap();
    write_texture(&bench);

    let [blue, green] = [0, 1].map(|set| json!({"index": 0, "texCoord": set}));
    let painted = |map: &Value, alpha: f32| json!({"baseColorTexture": map, "baseColorFactor": [1, 1, 1, alpha], "metallicFactor": 0});
    let toon = json!({"VRMC_materials_mtoon": {"specVersion": "1.0", "shadeColorFactor": [0, 0.5, 0]}});
    let glass = json!({"KHR_materials_transmission": {"transmissionFactor": 0.3}, "KHR_materials_clearcoat": {"clearcoatFactor": 1}});
    // With the channel that each shows most of. The red background shows where there is a cut.
    let materials = [
        (
            2,
            json!({"pbrMetallicRoughness": painted(&blue, 1.0), "normalTexture": blue}),
        ),
        (
            1,
            json!({"pbrMetallicRoughness": painted(&green, 1.0), "extensions": toon}),
        ),
        (
            1,
            json!({"pbrMetallicRoughness": painted(&green, 1.0), "extensions": {"KHR_materials_unlit": {}}}),
        ),
        (
            1,
            json!({"pbrMetallicRoughness": painted(&green, 1.0), "extensions": glass}),
        ),
        (
            1,
            json!({"pbrMetallicRoughness": painted(&green, 0.95), "alphaMode": "BLEND"}),
        ),
        (
            0,
            json!({"pbrMetallicRoughness": painted(&green, 0.2), "alphaMode": "MASK"}),
        ),
        (
            1,
            json!({"pbrMetallicRoughness": painted(&green, 0.8), "alphaMode": "MASK", "extensions": toon}),
        ),
        (
            1,
            json!({
                "pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1], "metallicRoughnessTexture": green},
                "emissiveFactor": [1, 1, 1], "emissiveTexture": green, "normalTexture": green, "occlusionTexture": green,
            }),
        ),
        (1, json!({"pbrMetallicRoughness": {"metallicFactor": 0}})),
    ];
    let place = |index: usize| [(index % 3) as f32 - 1.0, (index / 3) as f32 - 1.0, 0.0];
    let mesh = |index: usize| {
        let mut attributes = json!({"POSITION": 0, "TEXCOORD_0": 1, "TEXCOORD_1": 2});
        if index + 1 == materials.len() {
            attributes["COLOR_0"] = 3.into();
        }
        json!({"primitives": [{"attributes": attributes, "material": index}]})
    };
    let mut accessors = [(0, "VEC3"), (36, "VEC2"), (60, "VEC2"), (84, "VEC3")]
        .map(|(offset, kind)| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 3, "type": kind}));
    accessors[0]["min"] = json!([-0.3, -0.3, 0]);
    accessors[0]["max"] = json!([0.3, 0.4, 0]);
    let each = |make: &dyn Fn(usize) -> Value| (0..materials.len()).map(make).collect::<Value>();
    let model = json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": each(&Value::from)}],
        "nodes": each(&|index| json!({"mesh": index, "translation": place(index)})),
        "meshes": each(&mesh),
        "materials": each(&|index| materials[index].1.clone()),
        "textures": [{"source": 0}],
        "images": [{"uri": "a.png"}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"uri": "a.bin", "byteLength": bytes.len()}],
    });
    bench.write("a.gltf", &model.to_string());

    let body = r#""a": Body(shape: Mesh(path: "a.gltf"), position: (0, 0, 0), motion: Fixed)"#;
    for effects in [
        "",
        "ambient_occlusion: 0.2, contact_shadows: true, filmic: true, surroundings: ()",
    ] {
        let picture = still(
            &bench,
            body,
            &format!(r##"stage: Studio, background: "#c00000", {effects}"##),
        );
        for (index, (channel, material)) in materials.iter().enumerate() {
            let [x, y, _] = place(index);
            let color = at(&picture, x, y);
            assert!(is_mostly(*channel, color), "{color:?} for {material} with {effects}");
        }
    }
}
