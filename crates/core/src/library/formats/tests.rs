//! Small files of each format, written here as their exporters write them.

use std::{fs, io::Cursor, sync::Arc};

use base64::Engine;
use bevy::math::{Vec2, Vec3, Vec4};
use image::{ImageFormat, RgbaImage};
use kinetarium_solvers::random::Random;
use serde_json::{Value, json};

use crate::{
    library::{material::Wrap, primitive::face_normal, rig::SpringFactors, *},
    settings::FileName,
};

/// Reads the first of these files.
fn read(files: &[(&str, &[u8])]) -> Result<Arc<Rig>, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    Library::in_folder(folder.path()).rig(Some(&FileName(files[0].0.into())))
}

fn read_gltf(json: &Value) -> Arc<Rig> {
    read(&[("a.gltf", json.to_string().as_bytes())]).unwrap()
}

fn material(rig: &Rig) -> &Material {
    rig.skins[0].primitive.material.as_ref().unwrap()
}

/// The area that faces +z.
fn area(rig: &Rig) -> f32 {
    let mesh = Triangles::of(rig).unwrap();
    let facing = |triangle: &[u32; 3]| face_normal(triangle.map(|index| mesh.positions[index as usize])).z / 2.0;
    mesh.indices.iter().map(facing).sum()
}

fn pixel(color: [u8; 4], format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbaImage::from_pixel(1, 1, color.into())
        .write_to(&mut bytes, format)
        .unwrap();
    bytes.into_inner()
}

fn uri(bytes: &[u8]) -> String {
    format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes))
}

/// Adds a buffer and a view of it, and returns their index.
fn add_view(json: &mut Value, bytes: &[u8]) -> usize {
    let number = json["buffers"].as_array().unwrap().len();
    let buffer = json!({"byteLength": bytes.len(), "uri": uri(bytes)});
    json["buffers"].as_array_mut().unwrap().push(buffer);
    let view = json!({"buffer": number, "byteLength": bytes.len()});
    json["bufferViews"].as_array_mut().unwrap().push(view);
    number
}

fn add_floats(json: &mut Value, kind: &str, count: usize, numbers: &[f32]) -> usize {
    let view = add_view(json, bytemuck::cast_slice(numbers));
    let accessors = json["accessors"].as_array_mut().unwrap();
    accessors.push(json!({"bufferView": view, "componentType": 5126, "count": count, "type": kind}));
    accessors.len() - 1
}

/// A triangle of area 3 that faces +z.
fn triangle() -> Value {
    let mut json = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}}]}],
        "buffers": [], "bufferViews": [], "accessors": [],
    });
    add_floats(&mut json, "VEC3", 3, &[0., 0., 0., 3., 0., 0., 0., 2., 0.]);
    add_floats(&mut json, "VEC2", 3, &[0., 0., 1., 0., 0., 1.]);
    json
}

fn with_material(material: Value, picture: &[u8]) -> Value {
    let mut json = triangle();
    json["meshes"][0]["primitives"][0]["material"] = 0.into();
    json["materials"] = json!([material]);
    json["images"] = json!([{"uri": uri(picture)}]);
    json["textures"] = json!([{"source": 0}]);
    json
}

#[test]
fn a_gltf_has_its_area_however_its_vertices_are_stored() {
    let corners: [[i16; 4]; 3] = [[0, 0, 0, 0], [3, 0, 0, 0], [0, 2, 0, 0]];
    let mut quantised = triangle();
    let view = add_view(&mut quantised, bytemuck::cast_slice(&corners));
    quantised["bufferViews"][view]["byteStride"] = 8.into();
    quantised["accessors"][0] = json!({"bufferView": view, "componentType": 5122, "count": 3, "type": "VEC3"});

    let mut packed = quantised.clone();
    let encoded = meshopt::encode_vertex_buffer(&corners).unwrap();
    let buffer = add_view(&mut packed, &encoded);
    packed["buffers"][view] = json!({"byteLength": 24, "extensions": {"EXT_meshopt_compression": {"fallback": true}}});
    let extension =
        json!({"buffer": buffer, "byteLength": encoded.len(), "byteStride": 8, "count": 3, "mode": "ATTRIBUTES"});
    packed["bufferViews"][view]["extensions"] = json!({"EXT_meshopt_compression": extension});

    // The same triangle, as Draco's own encoder writes it.
    let encoded = "RFJBQ08CAgEBAAAAAwEAAQAAAQf/AREB/wAAAQAJAwAAAgABAQAMA1UVI60qAwRwgRFAAAEAAAECAAAAAAAABgAAAAAAAAAAAAAAAAAAAeB/QAs=";
    let mut draco = triangle();
    let view = add_view(&mut draco, &base64::prelude::BASE64_STANDARD.decode(encoded).unwrap());
    draco["accessors"][0] = json!({"componentType": 5126, "count": 3, "type": "VEC3"});
    let extension = json!({"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}});
    draco["meshes"][0]["primitives"][0] = json!({"attributes": {"POSITION": 0}, "extensions": extension});

    let mut mirrored = triangle();
    mirrored["nodes"][0]["scale"] = json!([-1, 1, 1]);
    let mut spare_scene = triangle();
    spare_scene["scenes"] = json!([{"name": "Spare"}, {"nodes": [0]}]);
    for (number, json) in [quantised, packed, draco, mirrored, spare_scene].iter().enumerate() {
        let rig = read_gltf(json);
        assert!((area(&rig) - 3.0).abs() < 1e-5 && rig.omissions.is_empty(), "{number}");
    }
}

#[test]
fn a_skinned_shape_stands_where_its_joints_put_it() {
    let mut json = triangle();
    let weights = add_floats(&mut json, "VEC4", 3, &[1., 0., 0., 0.].repeat(3));
    let joints = add_floats(&mut json, "VEC4", 3, &[0.0; 12]);
    json["meshes"][0]["primitives"][0]["attributes"] = json!({"POSITION": 0, "WEIGHTS_0": weights, "JOINTS_0": joints});
    json["nodes"] = json!([{"mesh": 0, "skin": 0, "translation": [50, 0, 0]}, {"rotation": [0, 0, 1, 1]}]);
    json["scenes"] = json!([{"nodes": [0, 1]}]);
    json["skins"] = json!([{"joints": [1]}]);
    let mesh = Triangles::of(&read_gltf(&json)).unwrap();
    assert!(mesh.low.abs_diff_eq(Vec3::NEG_X * 2.0, 1e-5) && mesh.high.abs_diff_eq(Vec3::Y * 3.0, 1e-5));
}

#[test]
fn morph_targets_follow_their_weights_and_an_animation_pointer() {
    let mut json = triangle();
    let offsets = add_floats(&mut json, "VEC3", 3, &[0., 0., 0., 6., 0., 0., 0., 0., 0.]);
    let ramp = add_floats(&mut json, "SCALAR", 2, &[0., 1.]);
    json["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": offsets}]);
    json["meshes"][0]["weights"] = json!([0.5]);
    let pointer = |to: &str| json!({"sampler": 0, "target": {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": to}}}});
    let channels = [pointer("/nodes/0/weights"), pointer("/materials/0/alphaCutoff")];
    json["animations"] = json!([{"samplers": [{"input": ramp, "output": ramp}], "channels": channels}]);
    let rig = read_gltf(&json);
    assert_eq!(area(&rig), 6.0);
    let mut weights = rig.weights.clone();
    rig.clips[0].pose(0.25, &mut [], &mut weights);
    assert!(
        rig.skins[0]
            .morphed(&weights)
            .positions
            .contains(&Vec3::new(4.5, 0.0, 0.0))
    );
    assert_eq!(
        Vec::from_iter(&rig.omissions),
        ["animations of materials, lights and cameras"]
    );
}

#[test]
fn a_textures_transform_sampler_and_webp_picture_are_read() {
    let transform = json!({"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [0.5, 0.5]});
    let info = json!({"index": 0, "extensions": {"KHR_texture_transform": transform}});
    let own = json!({"pbrMetallicRoughness": {"baseColorTexture": info}, "occlusionTexture": {"index": 0}, "alphaMode": "MASK", "alphaCutoff": 0.1});
    let mut json = with_material(own, &pixel([0, 255, 0, 255], ImageFormat::WebP));
    json["textures"] = json!([{"sampler": 0, "extensions": {"EXT_texture_webp": {"source": 0}}}]);
    json["samplers"] = json!([{"wrapS": 33071, "wrapT": 33648, "magFilter": 9728}]);
    let rig = read_gltf(&json);
    let (own, primitive) = (material(&rig), &rig.skins[0].primitive);
    let map = own.base_color_map.as_ref().unwrap();
    assert_eq!(map.texel(Vec2::ZERO), Vec4::new(0.0, 1.0, 0.0, 1.0));
    assert_eq!(
        (map.sampler.wrap, map.sampler.is_nearest),
        ([Wrap::Clamp, Wrap::Mirror], true)
    );
    assert_eq!((own.alpha, own.is_two_sided), (Alpha::Mask(0.1), false));
    // This is the extension's own example, which shows the lower left quarter, turned.
    assert!(primitive.uvs[0][1].abs_diff_eq(Vec2::new(0.0, 0.5), 1e-6));
    assert!(primitive.uvs[0][2].abs_diff_eq(Vec2::new(0.5, 1.0), 1e-6));
    assert_eq!(primitive.uvs[own.occlusion_map.as_ref().unwrap().channel][1], Vec2::X);
}

#[test]
fn a_toon_material_has_an_outline_that_faces_inward() {
    let toon =
        json!({"outlineWidthMode": "worldCoordinates", "outlineWidthFactor": 0.01, "outlineColorFactor": [1, 0, 0]});
    let rig = read_gltf(&with_material(
        json!({"extensions": {"VRMC_materials_mtoon": toon}}),
        &[],
    ));
    let shell = rig.skins[0].primitive.outline().unwrap();
    assert!(shell.positions.iter().all(|position| position.z == 0.01));
    assert!(face_normal(shell.corners(shell.triangles()[0])).z < 0.0);
    assert_eq!(shell.material.unwrap().base_color, Vec4::new(1.0, 0.0, 0.0, 1.0));
}

#[test]
fn all_that_cannot_be_shown_is_named_at_once() {
    let own = json!({"normalTexture": {"index": 0}, "extensions": {"KHR_materials_sheen": {"sheenColorTexture": {"index": 0}}}});
    let mut json = with_material(own, b"\xabKTX 20\xbb");
    json["extensionsUsed"] = json!(["KHR_materials_iridescence", "KHR_materials_sheen"]);
    let lines = json!({"attributes": {"POSITION": 0}, "mode": 3});
    json["meshes"][0]["primitives"].as_array_mut().unwrap().push(lines);
    let omissions = format!("{:?}", read_gltf(&json).omissions);
    for what in ["KTX pictures", "iridescence", "sheen maps", "points and lines"] {
        assert!(omissions.contains(what), "{omissions}");
    }
}

const OBJ: &str = "mtllib my model.mtl\nv 0 0 0\nv 3 0 0\nv 0 2 0\nvt 1 1\nusemtl red wood\nf 1/1 2/1 3/1\n";

#[test]
fn an_obj_brings_its_materials_however_its_picture_is_named() {
    let picture = pixel([9, 8, 7, 255], ImageFormat::Tga);
    for name in ["textures/a b.tga", r"C:\Users\me\A B.TGA", "\"a b.tga\" # the grain"] {
        let mtl =
            format!("\u{feff}newmtl red wood\r\nKd 1 0 0\r\nd 0.5\r\nNs 250\r\nmap_Kd -s 2 3 -clamp on {name}\r\n");
        let rig = read(&[
            ("a.obj", OBJ.as_bytes()),
            ("my model.mtl", mtl.as_bytes()),
            ("textures/a b.tga", &picture),
        ])
        .unwrap();
        let own = material(&rig);
        assert_eq!(
            own.base_color_map.as_ref().unwrap().image.pixels[(0, 0)].0,
            [9, 8, 7, 255],
            "{name}"
        );
        assert_eq!((own.alpha, own.base_color.w, own.roughness), (Alpha::Blend, 0.5, 0.5));
        assert_eq!(rig.skins[0].primitive.uvs[0][0], Vec2::new(2.0, -2.0));
    }
    let alone = read(&[("a.obj", OBJ.as_bytes())]).unwrap();
    assert!(area(&alone) == 3.0 && alone.omissions.first().unwrap().contains("my model.mtl"));
}

#[test]
fn tr_is_clearness_but_for_the_value_that_meshlab_writes() {
    let opacity = |clearness: f32| {
        let model = b"mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
        let materials = format!("newmtl a\nKd 1 1 1\nTr {clearness}\n");
        let rig = read(&[("a.obj", model), ("a.mtl", materials.as_bytes())]).unwrap();
        material(&rig).base_color.w
    };
    assert_eq!([0.0, 0.25, 1.0].map(opacity), [1.0, 0.75, 1.0]);
}

fn ply(format: &str, rows: &[u8]) -> Vec<u8> {
    let vertex = [
        "float x",
        "float y",
        "float z",
        "uchar red",
        "uchar green",
        "uchar blue",
    ]
    .map(|own| format!("property {own}\n"));
    let face = "element face 1\nproperty list uchar int vertex_indices\n";
    let header = format!(
        "ply\nformat {format} 1.0\nelement vertex 3\n{}{face}end_header\n",
        vertex.concat()
    );
    [header.as_bytes(), rows].concat()
}

#[test]
fn a_ply_is_the_same_as_text_and_in_either_byte_order() {
    let binary = |format: &str, float: fn(f32) -> [u8; 4], int: fn(i32) -> [u8; 4]| {
        let vertex = |position: [f32; 3]| [position.map(float).as_flattened(), &[0, 255, 0]].concat();
        let vertices = [[0., 0., 0.], [3., 0., 0.], [0., 2., 0.]].map(vertex).concat();
        ply(
            format,
            &[&vertices, &[3][..], [0, 1, 2].map(int).as_flattened()].concat(),
        )
    };
    let forms = [
        ply("ascii", b"0 0 0 0 255 0\n3 0 0 0 255 0\n0 2 0 0 255 0\n3 0 1 2\n"),
        ply(
            "ascii 1.0\nMade by Blender 2.47, version",
            b"\n0 0 0 0 255 0\n3 0 0 0 255 0\n0 2 0 0 255 0\n\r\n3 0 1 2\n",
        ),
        binary("binary_little_endian", f32::to_le_bytes, i32::to_le_bytes),
        binary("binary_big_endian", f32::to_be_bytes, i32::to_be_bytes),
    ];
    for bytes in forms {
        let rig = read(&[("a.ply", &bytes)]).unwrap();
        assert_eq!(
            (area(&rig), rig.skins[0].primitive.colors[0]),
            (3.0, Vec4::new(0.0, 1.0, 0.0, 1.0))
        );
        assert!(read(&[("a.ply", &bytes[..bytes.len() - 4])]).is_err());
    }
}

/// In centimetres: a green triangle on a bone that rises a metre in a second.
const FBX: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400 }
Objects: {
  Model: 1, "Model::Sail", "Mesh" { }
  Model: 2, "Model::Mast", "LimbNode" { }
  Geometry: 3, "Geometry::", "Mesh" {
    Vertices: *9 { a: 0,0,0,300,0,0,0,200,0 }
    PolygonVertexIndex: *3 { a: 0,1,-3 }
  }
  Material: 4, "Material::Green", "" {
    ShadingModel: "lambert"
    Properties70: { P: "DiffuseColor", "Color", "", "A",0,1,0 }
  }
  Deformer: 5, "Deformer::", "Skin" { }
  Deformer: 6, "SubDeformer::", "Cluster" {
    Indexes: *3 { a: 0,1,2 }
    Weights: *3 { a: 1,1,1 }
    Transform: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }
    TransformLink: *16 { a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }
  }
  AnimationStack: 7, "AnimStack::Rise", "" { }
  AnimationLayer: 8, "AnimLayer::", "" { }
  AnimationCurveNode: 9, "AnimCurveNode::T", "" { }
  AnimationCurve: 10, "AnimCurve::", "" {
    KeyTime: *2 { a: 0,46186158000 }
    KeyValueFloat: *2 { a: 0,100 }
    KeyAttrFlags: *1 { a: 4 }
    KeyAttrDataFloat: *4 { a: 0,0,0,0 }
    KeyAttrRefCount: *1 { a: 2 }
  }
}
Connections: {
  C: "OO",1,0
  C: "OO",2,0
  C: "OO",3,1
  C: "OO",4,1
  C: "OO",5,3
  C: "OO",6,5
  C: "OO",2,6
  C: "OO",8,7
  C: "OO",9,8
  C: "OP",9,2, "Lcl Translation"
  C: "OP",10,9, "d|Y"
}
"#;

#[test]
fn an_fbx_brings_its_material_skin_and_clip_in_metres() {
    let rig = read(&[("a.FBX", FBX.as_bytes())]).unwrap();
    assert!((area(&rig) - 3.0).abs() < 1e-5);
    assert_eq!(material(&rig).base_color, Vec4::new(0.0, 1.0, 0.0, 1.0));
    let mut bones: Vec<_> = rig.bones.iter().map(|bone| bone.rest).collect();
    rig.clips[0].pose(0.5, &mut bones, &mut []);
    let posed = rig.skins[0].posed(&rig.posed(bones.into_iter(), Default::default()), &[]);
    assert!(
        posed.positions[0].abs_diff_eq(Vec3::Y * 0.5, 1e-5),
        "{:?}",
        posed.positions
    );
}

#[test]
fn models_with_damaged_bytes_load_or_are_refused() {
    let mut random = Random::new(17);
    let text = ply("ascii", b"0 0 0 0 255 0\n3 0 0 0 255 0\n0 2 0 0 255 0\n3 0 1 2\n");
    let mut refused = 0;
    for (name, whole) in [("a.fbx", FBX.as_bytes()), ("a.ply", &text)].repeat(300) {
        let mut bytes = whole.to_vec();
        for _ in 0..=random.below(3) {
            bytes[random.below(whole.len())] = b"0-9e, \n{"[random.below(8)];
        }
        if let Err(cause) = read(&[(name, &bytes)]) {
            assert!(cause.contains(name) && cause.len() < 600, "{cause}");
            refused += 1;
        }
    }
    assert!((100..600).contains(&refused), "{refused}");
}

fn glb(text: &str) -> Vec<u8> {
    let text = format!("{text:0$}", text.len().next_multiple_of(4));
    let lengths = [2, 32 + text.len() as u32, text.len() as u32].map(u32::to_le_bytes);
    [
        b"glTF",
        lengths.as_flattened(),
        b"JSON",
        text.as_bytes(),
        b"\x04\0\0\0BIN\0data",
    ]
    .concat()
}

#[test]
fn a_vrm_copy_differs_only_in_its_tuned_numbers() {
    let factors = |group: usize| SpringFactors {
        stiffness: [1.0, 2.0][group],
        drag: [1.0, 4.0][group],
        gravity: 1.0,
        radius: 1.0,
    };
    let forms = [
        (
            r#"{"a": 0.10000000000000001, "extensions": {"VRM": {"secondaryAnimation": {"boneGroups": [{"stiffiness": 1.50}, {"stiffiness": 1.50, "dragForce": 0.4}]}}}}"#,
            r#"{"a": 0.10000000000000001, "extensions": {"VRM": {"secondaryAnimation": {"boneGroups": [{"stiffiness": 1.50}, {"stiffiness": 3, "dragForce": 1}]}}}}"#,
        ),
        (
            r#"{"extensions": {"VRMC_springBone": {"springs": [{"joints": [{"node": 0}]}, {"joints": [{"node": 1, "dragForce": 0.125}]}]}}}"#,
            r#"{"extensions": {"VRMC_springBone": {"springs": [{"joints": [{"node": 0}]}, {"joints": [{"stiffness":2,"node": 1, "dragForce": 0.5}]}]}}}"#,
        ),
    ];
    for (original, tuned) in forms {
        let copy = with_tuned_springs(&glb(original), factors).unwrap();
        let chunks = gltf::Glb::from_slice(&copy).unwrap();
        assert_eq!(String::from_utf8_lossy(&chunks.json).trim_end(), tuned);
        assert_eq!(chunks.bin.as_deref(), Some(&b"data"[..]));
    }
}
