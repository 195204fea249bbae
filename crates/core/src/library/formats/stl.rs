//! STL files, as text or binary.

use std::io::Cursor;

use bevy::math::Vec3;

use super::builder::{Builder, Corner};
use crate::{
    library::{Primitive, Rig, mesh::refuse_excess},
    problem::excerpt,
    text::decode_figures,
};

/// In a binary file: the bytes before the triangles, and those of each.
const HEAD: usize = 84;
const TRIANGLE: usize = 50;

pub fn read(bytes: Vec<u8>) -> Result<Rig, String> {
    let count = bytes.get(HEAD - 4..).and_then(<[u8]>::first_chunk);
    let count = count.map(|count| u32::from_le_bytes(*count) as usize);
    // Many binary files begin with `solid`, as a text one does. Text in the count's place claims more than it has.
    let primitive = match count.filter(|count| HEAD + TRIANGLE * count <= bytes.len()) {
        Some(count) => refuse_excess(count).and_then(|()| binary(bytes)),
        None => text(&decode_figures(&bytes)),
    };
    Ok(Rig::of_one_bone([primitive?]))
}

fn binary(mut bytes: Vec<u8>) -> Result<Primitive, String> {
    bytes[0] = 0;
    let broken = |error: std::io::Error| format!("it is not a whole STL file: {error}");
    let mut cursor = Cursor::new(bytes);
    let mut primitive = Primitive::default();
    for triangle in stl_io::create_stl_reader(&mut cursor).map_err(broken)? {
        let corners = triangle.map_err(broken)?.vertices;
        primitive.positions.extend(corners.map(|vertex| Vec3::from(vertex.0)));
    }
    primitive.indices = (0..primitive.positions.len() as u32).collect();
    Ok(primitive)
}

/// `stl_io` would stop after the first of several solids, and refuse capitals and normals that are no numbers.
fn text(text: &str) -> Result<Primitive, String> {
    let mut builder = Builder::default();
    let mut face = Vec::new();
    let mut triangles = 0;
    let mut is_closed = false;
    for (number, line) in (1..).zip(text.lines()) {
        let damaged = || format!("line {number} is damaged or cut short: `{}`", excerpt(line));
        let mut words = line.split_whitespace();
        match words.next().map(str::to_ascii_lowercase).as_deref() {
            Some("vertex") => {
                let numbers: Option<Vec<f32>> = words.map(|word| word.replace(',', ".").parse().ok()).collect();
                let numbers = numbers.filter(|numbers| numbers.len() == 3).ok_or_else(damaged)?;
                face.push(Corner {
                    vertex: number,
                    position: Vec3::from_slice(&numbers),
                    ..Corner::default()
                });
            }
            Some("endloop") if face.len() < 3 => return Err(damaged()),
            Some("endloop") => {
                triangles += face.len() - 2;
                refuse_excess(triangles)?;
                builder.add_face(&std::mem::take(&mut face));
            }
            Some("solid" | "facet") => is_closed = false,
            Some("endsolid") => is_closed = true,
            _ => {}
        }
    }
    if is_closed {
        Ok(builder.finish())
    } else {
        Err("it is not a whole STL file; is it cut short?".into())
    }
}
