//! A glTF's JSON and its one buffer, as they are built.

use std::{
    collections::{BTreeSet, HashMap},
    fs::File,
    io::{self, Write},
};

use kinetarium_core::{draw::Shared, library::Bitmap};
use serde_json::{Value, json};

/// OpenGL's numbers for what a view is bound as.
pub const VERTICES: Option<u32> = Some(34962);
pub const INDICES: Option<u32> = Some(34963);

pub struct Document {
    pub fps: f64,
    json: Value,
    binary: Vec<u8>,
    extensions: BTreeSet<String>,
    pub roots: Vec<usize>,
    pub lights: Vec<Value>,
    pub samplers: Vec<Value>,
    pub channels: Vec<Value>,
    /// The accessor of each list of frames.
    pub times: HashMap<Vec<u64>, usize>,
    pub images: HashMap<Shared<Bitmap>, usize>,
}

/// A type that an accessor can hold.
pub trait Component: bytemuck::Pod {
    /// OpenGL's number for it.
    const TYPE: u32;
}

impl Component for u16 {
    const TYPE: u32 = 5123;
}

impl Component for u32 {
    const TYPE: u32 = 5125;
}

impl Component for f32 {
    const TYPE: u32 = 5126;
}

impl Document {
    pub fn new(fps: f64) -> Self {
        let generator = concat!("Kinetarium ", env!("CARGO_PKG_VERSION"));
        Self {
            fps,
            json: json!({"asset": {"version": "2.0", "generator": generator}}),
            binary: Vec::new(),
            extensions: BTreeSet::new(),
            roots: Vec::new(),
            lights: Vec::new(),
            samplers: Vec::new(),
            channels: Vec::new(),
            times: HashMap::new(),
            images: HashMap::new(),
        }
    }

    /// Adds an item to one of the lists at the top, and returns its index.
    pub fn push(&mut self, list: &str, item: Value) -> usize {
        append(&mut self.json[list], item)
    }

    pub fn node(&mut self, number: usize) -> &mut Value {
        &mut self.json["nodes"][number]
    }

    pub fn adopt(&mut self, parent: usize, child: usize) {
        append(&mut self.node(parent)["children"], child.into());
    }

    pub fn uses(&mut self, extension: &str) {
        self.extensions.insert(extension.into());
    }

    pub fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({"buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len()});
        if let Some(target) = target {
            view["target"] = target.into();
        }
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    pub fn accessor<T: Component, const N: usize>(&mut self, rows: &[[T; N]], target: Option<u32>) -> usize {
        let view = self.view(bytemuck::cast_slice(rows.as_flattened()), target);
        let shape = match N {
            1 => "SCALAR".into(),
            16 => "MAT4".into(),
            _ => format!("VEC{N}"),
        };
        self.push(
            "accessors",
            json!({"bufferView": view, "componentType": T::TYPE, "count": rows.len(), "type": shape}),
        )
    }

    /// An accessor that states its least and greatest values, as those of positions and times must.
    pub fn bounded_accessor<const N: usize>(&mut self, rows: &[[f32; N]], target: Option<u32>) -> usize {
        let number = self.accessor(rows, target);
        for (key, pick) in [("min", f32::min as fn(f32, f32) -> f32), ("max", f32::max)] {
            let extreme = |column: usize| rows.iter().map(|row| row[column]).reduce(pick);
            self.json["accessors"][number][key] = (0..N).filter_map(extreme).collect();
        }
        number
    }

    pub fn write(mut self, title: &str, mut file: &File) -> io::Result<()> {
        let json = &mut self.json;
        json["scene"] = 0.into();
        json["scenes"] = json!([{"name": title, "nodes": self.roots}]);
        json["buffers"] = json!([{"byteLength": self.binary.len().max(4)}]);
        self.binary.resize(self.binary.len().max(4), 0);
        if !self.channels.is_empty() {
            json["animations"] = json!([{"name": "Motion", "samplers": self.samplers, "channels": self.channels}]);
        }
        if !self.lights.is_empty() {
            json["extensions"] = json!({"KHR_lights_punctual": {"lights": self.lights}});
        }
        if !self.extensions.is_empty() {
            json["extensionsUsed"] = json!(self.extensions);
        }
        let mut text = serde_json::to_vec(json)?;
        text.resize(text.len().next_multiple_of(4), b' ');
        // The file has a head of 12 bytes, and each chunk one of 8.
        let length = u32::try_from(28 + text.len() + self.binary.len());
        let length = length.map_err(|_| io::Error::other("a .glb holds at most 4 GiB; export a .usda"))?;
        file.write_all([*b"glTF", 2u32.to_le_bytes(), length.to_le_bytes()].as_flattened())?;
        for (kind, chunk) in [(b"JSON", &text), (b"BIN\0", &self.binary)] {
            file.write_all([(chunk.len() as u32).to_le_bytes(), *kind].as_flattened())?;
            file.write_all(chunk)?;
        }
        Ok(())
    }
}

fn append(list: &mut Value, item: Value) -> usize {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
    list.as_array().map_or(0, |items| items.len() - 1)
}
