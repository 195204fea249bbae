//! Wavefront OBJ files. A normal, a UV or a material that is missing does not matter.

use std::{collections::HashMap, path::Path};

use bevy::math::{Vec2, Vec3, Vec4};

use super::{
    builder::{Builder, Corner},
    mtl,
    side_files::SideFiles,
};
use crate::{
    library::{Rig, material::from_srgb, mesh::refuse_excess},
    problem::excerpt,
    text::decode_figures,
};

#[derive(Default)]
struct Lists {
    positions: Vec<(Vec3, Option<Vec4>)>,
    uvs: Vec<Option<Vec2>>,
    normals: Vec<Option<Vec3>>,
}

/// A corner's position, UV and normal, each counted from 0.
type Indices = [Option<usize>; 3];

fn words_of(line: &str) -> impl Iterator<Item = &str> {
    line.split('#').next().unwrap_or_default().split_whitespace()
}

pub fn numbers<const N: usize>(words: &[&str]) -> Option<[f32; N]> {
    let mut numbers = [0.0; N];
    for (number, word) in numbers.iter_mut().zip(words.get(..N)?) {
        *number = word.parse().ok()?;
    }
    Some(numbers)
}

impl Lists {
    /// A negative index counts back from the end of its list so far.
    fn indices(&self, corner: &str) -> Indices {
        let mut words = corner.split('/');
        [self.positions.len(), self.uvs.len(), self.normals.len()].map(|length| match words.next()?.parse().ok()? {
            index @ ..0isize => length.checked_add_signed(index),
            index => (index as usize).checked_sub(1),
        })
    }

    fn corner(&self, [vertex, uv, normal]: Indices) -> Option<Corner> {
        let &(position, color) = self.positions.get(vertex?)?;
        Some(Corner {
            vertex: vertex? as u32,
            position,
            normal: normal.and_then(|index| *self.normals.get(index)?),
            uv: uv.and_then(|index| *self.uvs.get(index)?),
            color,
        })
    }
}

/// The colour that scanners append to a position, from 0 to 1 or to 255.
fn vertex_color(words: &[&str]) -> Option<Vec4> {
    let color = Vec3::from(numbers(words)?);
    let full = if color.max_element() > 1.5 { 255.0 } else { 1.0 };
    Some(from_srgb((color / full).extend(1.0)))
}

/// The faces that use one material.
#[derive(Default)]
struct Group<'a> {
    material: Option<&'a str>,
    corners: Vec<Indices>,
    /// The line and the number of corners of each.
    faces: Vec<(usize, usize)>,
}

pub fn read(bytes: &[u8], path: &Path) -> Result<Rig, String> {
    let text = decode_figures(bytes);
    let mut files = SideFiles::of(path);
    let mut lists = Lists::default();
    let mut libraries = Vec::new();
    let mut groups = vec![Group::default()];
    let mut group_numbers = HashMap::new();
    let mut group = 0;
    let mut triangles = 0;
    let mut lines = (1..).zip(text.lines());
    while let Some((number, mut line)) = lines.next() {
        let mut words: Vec<&str> = words_of(line).collect();
        // A backslash carries a line on. After a name or in a comment it is more likely the end of a folder.
        while let ["v" | "vt" | "vn" | "f", .., last] = words[..]
            && let Some(last) = last.strip_suffix('\\')
        {
            (_, line) = lines.next().ok_or_else(|| format!("line {number} is cut short"))?;
            words.pop();
            words.extend(words_of(last).chain(words_of(line)));
        }
        let damaged = || format!("line {number} is damaged or cut short: `{}`", excerpt(line));
        match words[..] {
            ["v", ref rest @ ..] => {
                let position = numbers(rest).ok_or_else(damaged)?;
                lists.positions.push((position.into(), vertex_color(&rest[3..])));
            }
            ["vt", u] => lists.uvs.push(numbers(&[u, "0"]).map(Vec2::from)),
            ["vt", ref rest @ ..] => lists.uvs.push(numbers(rest).map(Vec2::from)),
            ["vn", ref rest @ ..] => lists.normals.push(numbers(rest).map(Vec3::from)),
            ["f", ref corners @ ..] if corners.len() >= 3 => {
                let slashes = |corner: &&str| corner.trim_end_matches('/').matches('/').count();
                if corners.last().map(slashes) < corners.first().map(slashes) && text.ends_with(line) {
                    return Err(damaged());
                }
                triangles += corners.len() - 2;
                refuse_excess(triangles)?;
                let group = &mut groups[group];
                group.corners.extend(corners.iter().map(|corner| lists.indices(corner)));
                group.faces.push((number, corners.len()));
            }
            // Some exporters write a loose edge as a face of two corners.
            ["f", _, _] if !text.ends_with(line) => files.omit("points and lines"),
            ["f", ..] => return Err(damaged()),
            ["l" | "p", ..] => files.omit("points and lines"),
            ["curv" | "surf", ..] => files.omit("curves and curved surfaces"),
            ["mtllib", ..] => libraries.push(mtl::argument(line)),
            ["usemtl", ..] => {
                let name = mtl::argument(line);
                group = *group_numbers.entry(name).or_insert_with(|| {
                    groups.push(Group {
                        material: Some(name),
                        ..Group::default()
                    });
                    groups.len() - 1
                });
            }
            _ => {}
        }
    }

    let used: Vec<&str> = groups.iter().filter_map(|group| group.material).collect();
    let materials = mtl::read(&libraries, &used, &mut files);
    let mut primitives = Vec::new();
    for group in &groups {
        let mut builder = Builder::default();
        let mut corners = group.corners.iter().map(|&indices| lists.corner(indices));
        for &(line, count) in &group.faces {
            let face: Option<Vec<Corner>> = corners.by_ref().take(count).collect();
            builder.add_face(&face.ok_or_else(|| format!("line {line} names a vertex that does not exist"))?);
        }
        let mut primitive = builder.finish();
        if let Some(entry) = group.material.and_then(|name| materials.get(name)) {
            entry.dress(&mut primitive);
        }
        primitives.push(primitive);
    }
    Ok(Rig {
        omissions: files.omissions,
        ..Rig::of_one_bone(primitives)
    })
}
