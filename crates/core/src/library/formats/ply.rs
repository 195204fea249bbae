//! Stanford PLY files, with the colours, UVs and picture that scanners and MeshLab give them.

use std::{path::Path, sync::Arc};

use bevy::math::{Vec2, Vec3, Vec4};
use ply_rs_bw::{
    parser::{Parser, Reader},
    ply::{Property, PropertyAccess, PropertyAccessResult},
};

use super::{
    builder::{Builder, Corner},
    side_files::SideFiles,
};
use crate::library::{Material, Rig, material::from_srgb, mesh::refuse_excess};

/// One row of any element.
#[derive(Default)]
struct Row {
    position: [Option<f32>; 3],
    normal: [Option<f32>; 3],
    uv: [Option<f32>; 2],
    color: [Option<f32>; 3],
    vertices: Option<Vec<u32>>,
    /// Two for each of a face's corners.
    uvs: Vec<f32>,
}

impl PropertyAccess for Row {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, value: Property) -> PropertyAccessResult {
        let number = value.to_f32_lossy();
        let share = number.map(|number| match value {
            Property::UShort(_) => number / 65535.0,
            Property::Float(_) | Property::Double(_) if number <= 1.0 => number,
            _ => number / 255.0,
        });
        match (name.trim_start_matches("diffuse_"), value) {
            ("x", _) => self.position[0] = number,
            ("y", _) => self.position[1] = number,
            ("z", _) => self.position[2] = number,
            ("nx", _) => self.normal[0] = number,
            ("ny", _) => self.normal[1] = number,
            ("nz", _) => self.normal[2] = number,
            ("s" | "u" | "texture_u", _) => self.uv[0] = number,
            ("t" | "v" | "texture_v", _) => self.uv[1] = number,
            ("red" | "r", _) => self.color[0] = share,
            ("green" | "g", _) => self.color[1] = share,
            ("blue" | "b", _) => self.color[2] = share,
            ("vertex_indices" | "vertex_index", list) => self.vertices = list.to_u32_list(),
            ("texcoord", Property::ListFloat(uvs)) => self.uvs = uvs,
            _ => return PropertyAccessResult::Ignored,
        }
        PropertyAccessResult::Set
    }
}

fn whole<const N: usize>(parts: [Option<f32>; N]) -> Option<[f32; N]> {
    parts
        .iter()
        .all(Option::is_some)
        .then(|| parts.map(Option::unwrap_or_default))
}

impl Row {
    fn color(&self) -> Option<Vec4> {
        whole(self.color).map(|color| from_srgb(Vec3::from(color).extend(1.0)))
    }

    fn corners(&self, vertices: &[Self]) -> Option<Vec<Corner>> {
        let corner = |(place, &index): (usize, &u32)| {
            let vertex = vertices.get(index as usize)?;
            let own_uv = self.uvs.as_chunks().0.get(place).copied();
            Some(Corner {
                vertex: index,
                position: whole(vertex.position)?.into(),
                normal: whole(vertex.normal).map(Vec3::from),
                uv: own_uv.or(whole(vertex.uv)).map(Vec2::from),
                color: vertex.color().or(self.color()),
            })
        };
        self.vertices.as_ref()?.iter().enumerate().map(corner).collect()
    }
}

/// Leaves out what exporters add and the format lacks: a byte order mark, unmarked comments and blank rows.
fn tidied(bytes: &[u8]) -> Vec<u8> {
    const KEYWORDS: [&str; 6] = ["ply", "format", "comment", "element", "property", "end_header"];
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let mut tidy = Vec::with_capacity(bytes.len());
    let mut is_text = false;
    for line in lines.by_ref() {
        if KEYWORDS.iter().any(|keyword| line.starts_with(keyword.as_bytes())) {
            tidy.extend(line);
        }
        is_text |= line.starts_with(b"format ascii");
        if line.starts_with(b"end_header") {
            break;
        }
    }
    tidy.extend(lines.filter(|line| !is_text || !line.trim_ascii().is_empty()).flatten());
    tidy
}

pub fn read(bytes: &[u8], path: &Path) -> Result<Rig, String> {
    let broken = |error| {
        let cause: String = format!("{error}").chars().take(160).collect();
        format!(
            "it is not a whole PLY file: {}",
            cause.lines().next().unwrap_or_default()
        )
    };
    let parser = Parser::<Row>::new();
    let bytes = tidied(bytes);
    let mut reader = Reader::new(&bytes[..]);
    let header = parser.read_header(&mut reader).map_err(broken)?;
    let count = |name: &str| header.elements.get(name).map_or(0, |element| element.count);
    if count("face") == 0 {
        return Err("it has points but no faces; make a surface of them, for example in MeshLab".into());
    }
    refuse_excess(count("face").max(count("vertex") / 3))?;
    let mut vertices = Vec::new();
    let mut faces = Vec::new();
    for element in header
        .elements
        .values()
        .filter(|element| !element.properties.is_empty())
    {
        if !vertices.is_empty() && !faces.is_empty() {
            break;
        }
        refuse_excess(element.count / 3)?;
        let rows = parser.read_payload_for_element(&mut reader, element, &header);
        match element.name.as_str() {
            "vertex" => vertices = rows.map_err(broken)?,
            "face" => faces = rows.map_err(broken)?,
            _ => drop(rows.map_err(broken)?),
        }
    }

    let mut builder = Builder::default();
    let mut triangles = 0;
    for (number, face) in faces.iter().enumerate() {
        let corners = face.corners(&vertices);
        let corners = corners.ok_or_else(|| format!("face {number} names a vertex that does not exist"))?;
        triangles += corners.len().saturating_sub(2);
        refuse_excess(triangles)?;
        builder.add_face(&corners);
    }
    let mut primitive = builder.finish();
    let mut files = SideFiles::of(path);
    let mut names = header
        .comments
        .iter()
        .filter_map(|comment| comment.strip_prefix("TextureFile"));
    let picture = names.next().and_then(|name| files.picture_file(name.trim()));
    if names.next().is_some() {
        files.omit("pictures after the first");
    }
    if let Some(picture) = picture.filter(|_| !primitive.uvs[0].is_empty()) {
        primitive.colors.clear();
        primitive.material = Some(Arc::new(Material {
            base_color_map: Some(picture.into()),
            ..Material::default()
        }));
    }
    Ok(Rig {
        omissions: files.omissions,
        ..Rig::of_one_bone([primitive])
    })
}
