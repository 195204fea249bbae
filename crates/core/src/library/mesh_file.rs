//! OBJ, STL and glTF files as plain triangles.

use std::{io::Cursor, path::Path};

use bevy::math::{Mat4, Vec3};

use super::{Triangles, gltf_file::GltfFile, mesh::refuse_excess, read_bytes};
use crate::{library, problem::excerpt, text::decode_figures};

/// In a binary STL file: the bytes before the triangles, and those of each.
const STL_HEAD: usize = 84;
const STL_TRIANGLE: usize = 50;

type Corners = Vec<[Vec3; 3]>;

pub fn read(path: &Path) -> Result<Triangles, String> {
    Triangles::weld(&match library::extension(path).as_str() {
        "obj" => obj(&read_bytes(path)?)?,
        "stl" => stl(read_bytes(path)?)?,
        "gltf" | "glb" | "vrm" => gltf(&GltfFile::open(path)?)?,
        _ => return Err("a mesh must be an .obj, .stl, .gltf or .glb file".into()),
    })
}

fn obj(bytes: &[u8]) -> Result<Corners, String> {
    fn words_of(line: &str) -> impl Iterator<Item = &str> {
        line.split('#').next().unwrap_or_default().split_whitespace()
    }
    let text = decode_figures(bytes);
    let mut lines = (1..).zip(text.lines());
    let mut geometry = String::new();
    let mut triangles = 0;
    // Only places and faces go to the parser, so that missing normals, textures and materials do not matter.
    while let Some((number, mut line)) = lines.next() {
        let mut words: Vec<&str> = words_of(line).collect();
        // A backslash carries a line on. After a name or in a comment it is more likely the end of a folder.
        while let ["v" | "f", .., last] = words[..]
            && let Some(last) = last.strip_suffix('\\')
        {
            (_, line) = lines.next().ok_or_else(|| format!("line {number} is cut short"))?;
            words.pop();
            words.extend(words_of(last).chain(words_of(line)));
        }
        let damaged = || format!("line {number} is damaged or cut short: `{}`", excerpt(line));
        match words[..] {
            ["v", x, y, z, ..] => {
                if [x, y, z].iter().any(|word| word.parse::<f32>().is_err()) {
                    return Err(damaged());
                }
                geometry.extend(["v ", x, " ", y, " ", z, "\n"]);
            }
            ["f", ref corners @ ..] if corners.len() >= 3 => {
                let slashes = |corner: &&str| corner.trim_end_matches('/').matches('/').count();
                if corners.last().map(slashes) < corners.first().map(slashes) && text.ends_with(line) {
                    return Err(damaged());
                }
                triangles += corners.len() - 2;
                refuse_excess(triangles)?;
                geometry.push('f');
                geometry.extend(
                    corners
                        .iter()
                        .flat_map(|corner| [" ", corner.split('/').next().unwrap_or_default()]),
                );
                geometry.push('\n');
            }
            // Some exporters write a loose edge as a face of two corners.
            ["f", _, _] if !text.ends_with(line) => {}
            ["v" | "f", ..] => return Err(damaged()),
            _ => {}
        }
    }
    let (models, _) = tobj::load_obj_buf(
        &mut geometry.as_bytes(),
        &Default::default(),
        |_| Ok(Default::default()),
    )
    .map_err(|error| format!("it is not a whole OBJ file: {error}"))?;

    let mut all = Vec::with_capacity(triangles);
    for tobj::Model { mesh, .. } in &models {
        let positions = mesh.positions.as_chunks::<3>().0;
        let mut corners = mesh.indices.iter().map(|&index| positions[index as usize]);
        // There are no arities where every face is a triangle.
        for arity in mesh.face_arities.iter().copied().chain(std::iter::repeat(3)) {
            let face: Vec<[f32; 3]> = corners.by_ref().take(arity as usize).collect();
            if face.len() < 3 {
                break;
            }
            triangulate(&face, &mut all);
        }
    }
    Ok(all)
}

/// Cuts a face into triangles that keep its winding and, where it is concave, stay inside it.
fn triangulate(face: &[[f32; 3]], triangles: &mut Corners) {
    let corner = |index: usize| Vec3::from(face[index]);
    let fan = (2..face.len()).map(|last| [0, last - 1, last].map(corner));
    let facing = |[a, b, c]: [Vec3; 3]| (b - a).cross(c - a);
    let normal: Vec3 = fan.clone().map(facing).sum();
    let Some(normal) = normal
        .try_normalize()
        .filter(|&normal| fan.clone().any(|part| facing(part).dot(normal) < 0.0))
    else {
        return triangles.extend(fan);
    };
    let (across, up) = normal.any_orthonormal_pair();
    let mut order = Vec::<u32>::new();
    let flat = (0..face.len()).map(|index| [across, up].map(|axis| f64::from((corner(index) - corner(0)).dot(axis))));
    earcut::Earcut::new().earcut(flat, &[], &mut order);
    triangles.extend(order.as_chunks::<3>().0.iter().map(|part| {
        let [a, b, c] = part.map(|index| corner(index as usize));
        if facing([a, b, c]).dot(normal) < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        }
    }));
}

fn stl(mut bytes: Vec<u8>) -> Result<Corners, String> {
    let count = bytes
        .get(STL_HEAD - 4..)
        .and_then(<[u8]>::first_chunk)
        .map(|count| u32::from_le_bytes(*count));
    let count = count
        .map(|count| count as usize)
        .filter(|count| STL_HEAD + STL_TRIANGLE * count <= bytes.len());
    // Many binary files begin with `solid`, as a text one does. Text in the count's place claims more than it has.
    let Some(count) = count else {
        return text_stl(&decode_figures(&bytes));
    };
    refuse_excess(count)?;
    bytes[0] = 0;
    let broken = |error: std::io::Error| format!("it is not a whole STL file: {error}");
    let mut cursor = Cursor::new(bytes);
    let triangles = stl_io::create_stl_reader(&mut cursor).map_err(broken)?;
    triangles
        .map(|triangle| Ok(triangle.map_err(broken)?.vertices.map(|vertex| vertex.0.into())))
        .collect()
}

/// `stl_io` would stop after the first of several solids, and refuse capitals and normals that are no numbers.
fn text_stl(text: &str) -> Result<Corners, String> {
    let mut all = Vec::new();
    let mut face = Vec::new();
    let mut is_closed = false;
    for (number, line) in (1..).zip(text.lines()) {
        let damaged = || format!("line {number} is damaged or cut short: `{}`", excerpt(line));
        let mut words = line.split_whitespace();
        match words.next().map(str::to_ascii_lowercase).as_deref() {
            Some("vertex") => {
                let numbers: Option<Vec<f32>> = words.map(|word| word.replace(',', ".").parse().ok()).collect();
                face.push(
                    numbers
                        .and_then(|numbers| numbers.try_into().ok())
                        .ok_or_else(damaged)?,
                );
            }
            Some("endloop") if face.len() < 3 => return Err(damaged()),
            Some("endloop") => triangulate(&std::mem::take(&mut face), &mut all),
            Some("solid" | "facet") => is_closed = false,
            Some("endsolid") => is_closed = true,
            _ => {}
        }
        refuse_excess(all.len())?;
    }
    if is_closed {
        Ok(all)
    } else {
        Err("it is not a whole STL file; is it cut short?".into())
    }
}

fn gltf(file: &GltfFile) -> Result<Corners, String> {
    let mut all = Vec::new();
    for (node, placed) in file.placed_nodes() {
        // A skinned mesh ignores its node's place.
        let placed = if node.skin().is_some() { Mat4::IDENTITY } else { placed };
        let is_mirrored = placed.determinant() < 0.0;
        for primitive in node.mesh().iter().flat_map(|mesh| mesh.primitives()) {
            let (positions, indices) = file.triangles(&primitive)?;
            all.extend(indices.as_chunks::<3>().0.iter().map(|&[a, b, c]| {
                (if is_mirrored { [a, c, b] } else { [a, b, c] })
                    .map(|at| placed.transform_point3(positions[at as usize]))
            }));
        }
    }
    Ok(all)
}
