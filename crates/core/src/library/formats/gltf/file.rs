//! A glTF file's JSON and its buffers.

use std::borrow::Cow;

use base64::Engine;
use gltf::json::Root;
use serde_json::{Value, json};

use super::{compression, index, list, missing};
use crate::library::{MAX_BYTES, formats::side_files::SideFiles};

/// The parts of a file that are read into the `gltf` crate's types.
const TYPED: [&str; 7] = [
    "accessors",
    "bufferViews",
    "meshes",
    "nodes",
    "scene",
    "scenes",
    "skins",
];

pub struct GltfFile {
    pub json: Value,
    pub root: Root,
    buffers: Vec<Vec<u8>>,
    /// For each view, its bytes if they were compressed.
    decompressed: Vec<Option<Vec<u8>>>,
}

fn broken(error: impl std::fmt::Display) -> String {
    let cause: String = error.to_string().chars().take(200).collect();
    format!("it is not a whole glTF 2 file: {cause}")
}

/// A file's JSON text, and the binary chunk of a GLB.
pub fn chunks(bytes: &[u8]) -> Result<(Cow<'_, [u8]>, Option<Cow<'_, [u8]>>), String> {
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).into(), None));
    }
    if bytes.get(4) == Some(&1) {
        return Err(OLD_VERSION.into());
    }
    let length = bytes.get(8..).and_then(<[u8]>::first_chunk);
    let length = length.map(|length| u32::from_le_bytes(*length) as usize);
    let whole = length
        .filter(|length| *length >= 20)
        .and_then(|length| bytes.get(..length));
    let glb = gltf::Glb::from_slice(whole.ok_or("it is cut short")?).map_err(broken)?;
    Ok((glb.json, glb.bin))
}

const OLD_VERSION: &str = "it is glTF 1, which is not supported; convert it to glTF 2";

/// The bytes that a URI holds, or the file that it names.
pub fn fetch(uri: &str, files: &SideFiles) -> Result<Vec<u8>, String> {
    let Some(data) = uri.strip_prefix("data:") else {
        return files.read(&file_name(uri));
    };
    let encoded = data.split_once(',').unwrap_or_default().1;
    let decoded = base64::prelude::BASE64_STANDARD.decode(encoded);
    decoded.map_err(|error| format!("its embedded data is damaged: {error}"))
}

pub fn file_name(uri: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(uri).decode_utf8_lossy()
}

impl GltfFile {
    pub fn parse(bytes: &[u8], files: &SideFiles) -> Result<Self, String> {
        let (text, mut blob) = chunks(bytes)?;
        let json: Value = serde_json::from_slice(&text).map_err(broken)?;
        if json["nodes"].is_object() {
            return Err(OLD_VERSION.into());
        }
        if !json["asset"].is_object() {
            return Err(broken("it has no `asset`"));
        }
        let mut file = Self {
            root: typed(&json)?,
            json,
            buffers: Vec::new(),
            decompressed: Vec::new(),
        };
        for (number, buffer) in list(&file.json["buffers"]).enumerate() {
            // Such a buffer stands for what meshopt has compressed.
            let is_fallback = compression::meshopt_extension(buffer)["fallback"] == true;
            let data = match buffer["uri"].as_str() {
                _ if is_fallback => Vec::new(),
                Some(uri) if uri.starts_with("data:") => fetch(uri, files)?,
                Some(uri) => fetch(uri, files).map_err(|cause| format!("{}: {cause}", file_name(uri)))?,
                None => blob.take().unwrap_or_default().into(),
            };
            let has_source = !is_fallback && (number == 0 || buffer["uri"].is_string());
            if has_source && data.len() < index(&buffer["byteLength"]).unwrap_or(0) {
                return Err(format!("buffer {number} is cut short"));
            }
            file.buffers.push(data);
        }
        let mut room = MAX_BYTES as usize;
        for (number, view) in list(&file.json["bufferViews"]).enumerate() {
            let extension = compression::meshopt_extension(view);
            let decode = || compression::decode_meshopt(extension, &file.buffers, &mut room);
            let decoded = extension.is_object().then(decode).transpose();
            file.decompressed
                .push(decoded.map_err(|cause| format!("view {number}: {cause}"))?);
        }
        Ok(file)
    }

    /// A view's bytes, and the stride between its items if it states one.
    pub fn view(&self, number: usize) -> Result<(&[u8], Option<usize>), String> {
        let view = self
            .root
            .buffer_views
            .get(number)
            .ok_or_else(|| missing("view", number))?;
        let stored = || {
            let buffer = self.buffers.get(view.buffer.value())?;
            let start = view.byte_offset.map_or(0, |offset| offset.0 as usize);
            buffer.get(start..)?.get(..view.byte_length.0 as usize)
        };
        let bytes = self.decompressed[number].as_deref().or_else(stored);
        let bytes = bytes.ok_or_else(|| format!("view {number} reaches outside its data"))?;
        Ok((
            bytes,
            view.byte_stride.map(|stride| stride.0).filter(|stride| *stride > 0),
        ))
    }
}

fn typed(json: &Value) -> Result<Root, String> {
    let mut parts = json!({"asset": {"version": "2.0"}});
    for key in TYPED.into_iter().filter(|key| !json[key].is_null()) {
        parts[key] = json[key].clone();
    }
    // A scene may leave its nodes out, though the crate's type needs them.
    let scenes = parts.get_mut("scenes").and_then(Value::as_array_mut);
    for scene in scenes.into_iter().flatten().filter_map(Value::as_object_mut) {
        scene.entry("nodes").or_insert(json!([]));
    }
    serde_json::from_value(parts).map_err(broken)
}
