//! A glTF, GLB or VRM file with its buffers, checked so that reading from it cannot go out of bounds.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use base64::Engine;
use bevy::math::{Mat4, Vec3};
use gltf::{
    Document, Node, Primitive,
    accessor::{DataType, Dimensions},
    mesh::Mode,
};

use super::{mesh::refuse_excess, read_bytes};

/// Extensions that a file cannot be read without, where it requires them.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("KHR_draco_mesh_compression", "Draco compression"),
    ("EXT_meshopt_compression", "meshopt compression"),
    ("KHR_meshopt_compression", "meshopt compression"),
    ("KHR_mesh_quantization", "quantised vertices"),
    ("KHR_texture_basisu", "KTX2 textures"),
    ("EXT_texture_webp", "WebP textures"),
];

pub struct GltfFile {
    pub document: Document,
    buffers: Vec<Vec<u8>>,
    folder: PathBuf,
}

impl GltfFile {
    pub fn open(path: &Path) -> Result<Self, String> {
        let broken = |error: gltf::Error| {
            format!(
                "it is not a whole glTF 2 file: {}",
                error.to_string().chars().take(200).collect::<String>()
            )
        };
        let bytes = read_bytes(path)?;
        let stated_length = bytes
            .get(8..)
            .and_then(<[u8]>::first_chunk)
            .map(|length| u32::from_le_bytes(*length) as usize);
        if bytes.starts_with(b"glTF") && stated_length.is_none_or(|length| !(20..=bytes.len()).contains(&length)) {
            return Err("it is cut short".into());
        }
        let gltf::Gltf { document, mut blob } =
            gltf::Gltf::from_slice_without_validation(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
                .map_err(broken)?;
        let mut json = document.into_json();
        // Some exporters only say that they use Draco, and leave out the plain data all the same.
        let lacks_data = json
            .accessors
            .iter()
            .any(|data| data.buffer_view.is_none() && data.sparse.is_none());
        let mut needed = json
            .extensions_required
            .iter()
            .chain(json.extensions_used.iter().filter(|_| lacks_data));
        if let Some((_, what)) = needed.find_map(|needed| UNSUPPORTED.iter().find(|(name, _)| name == needed)) {
            return Err(format!("it uses {what}, which is not supported; export it without"));
        }
        // The others only change how materials look.
        json.extensions_required.clear();
        let mut attributes = json
            .meshes
            .iter()
            .flat_map(|mesh| &mesh.primitives)
            .flat_map(|primitive| primitive.attributes.values());
        if attributes.any(|accessor| accessor.value() >= json.accessors.len()) {
            return Err("a mesh names data that does not exist".into());
        }
        let document = Document::from_json(json).map_err(broken)?;
        let mut file = Self {
            document,
            buffers: Vec::new(),
            folder: path.parent().unwrap_or(path).into(),
        };
        for buffer in file.document.buffers() {
            let data = match buffer.source() {
                gltf::buffer::Source::Bin => blob.take().unwrap_or_default(),
                gltf::buffer::Source::Uri(uri) => file.fetch(uri)?,
            };
            if data.len() < buffer.length() {
                return Err(format!("buffer {} is cut short", buffer.index()));
            }
            file.buffers.push(data);
        }
        if let Some(accessor) = file.document.accessors().find(|accessor| !file.holds(accessor)) {
            return Err(format!("accessor {} reaches outside its data", accessor.index()));
        }
        refuse_excess(file.triangle_count()).map(|()| file)
    }

    /// A mesh counts once for each node that shows it.
    fn triangle_count(&self) -> usize {
        let count = |primitive: Primitive| {
            let vertices = primitive
                .get(&gltf::Semantic::Positions)
                .map_or(0, |positions| positions.count());
            let corners = primitive.indices().map_or(vertices, |indices| indices.count());
            (if primitive.mode() == Mode::Triangles {
                corners / 3
            } else {
                corners
            })
            .max(vertices / 3)
        };
        let counts: Vec<usize> = self
            .document
            .meshes()
            .map(|mesh| mesh.primitives().map(count).sum())
            .collect();
        self.placed_nodes()
            .iter()
            .filter_map(|(node, _)| Some(counts[node.mesh()?.index()]))
            .sum()
    }

    fn holds(&self, accessor: &gltf::Accessor) -> bool {
        let fits = |view: gltf::buffer::View, offset: usize, count: usize, size: usize| {
            let stride = view.stride().unwrap_or(size);
            let end = count
                .checked_sub(1)
                .and_then(|last| last.checked_mul(stride)?.checked_add(size)?.checked_add(offset));
            stride >= size && self.view(&view).zip(end).is_some_and(|(data, end)| end <= data.len())
        };
        let count = accessor.count();
        let size = accessor.size();
        let changes_fit = accessor.sparse().is_none_or(|sparse| {
            let places = sparse.indices();
            let values = sparse.values();
            fits(
                places.view(),
                places.offset(),
                sparse.count(),
                places.index_type().size(),
            ) && fits(values.view(), values.offset(), sparse.count(), size)
        });
        changes_fit
            && accessor
                .view()
                .map_or(count < 1 << 24, |view| fits(view, accessor.offset(), count, size))
    }

    fn view(&self, view: &gltf::buffer::View) -> Option<&[u8]> {
        self.buffer(view.buffer())?.get(view.offset()..)?.get(..view.length())
    }

    pub fn buffer(&self, buffer: gltf::Buffer) -> Option<&[u8]> {
        self.buffers.get(buffer.index()).map(Vec::as_slice)
    }

    /// The bytes that a URI holds, or the file beside this one that it names.
    fn fetch(&self, uri: &str) -> Result<Vec<u8>, String> {
        if let Some(data) = uri.strip_prefix("data:") {
            let encoded = data.split_once(',').unwrap_or_default().1;
            return base64::prelude::BASE64_STANDARD
                .decode(encoded)
                .map_err(|error| format!("its embedded data is damaged: {error}"));
        }
        let name = percent_encoding::percent_decode_str(uri)
            .decode_utf8_lossy()
            .replace('\\', "/");
        read_bytes(&self.folder.join(&name)).map_err(|cause| format!("{name}: {cause}"))
    }

    /// The bytes of the image of this index.
    pub fn image(&self, index: usize) -> Result<Vec<u8>, String> {
        let image = &self.document.as_json().images[index];
        let view = image
            .buffer_view
            .and_then(|view| self.view(&self.document.views().nth(view.value())?));
        image
            .uri
            .as_deref()
            .map(|uri| self.fetch(uri))
            .or(view.map(|bytes| Ok(bytes.into())))
            .unwrap_or(Err("it has no data".into()))
    }

    /// The nodes of its scene, parents first, each with its transform into the model's space.
    pub fn placed_nodes(&self) -> Vec<(Node<'_>, Mat4)> {
        let document = &self.document;
        let roots: Vec<Node> = match document.default_scene().or_else(|| document.scenes().next()) {
            Some(scene) => scene.nodes().collect(),
            None => {
                let children: HashSet<usize> = document.nodes().flat_map(|n| n.children()).map(|n| n.index()).collect();
                document
                    .nodes()
                    .filter(|node| !children.contains(&node.index()))
                    .collect()
            }
        };
        let mut waiting: Vec<(Node, Mat4)> = roots.into_iter().rev().map(|node| (node, Mat4::IDENTITY)).collect();
        let mut placed = Vec::new();
        let mut seen = vec![false; document.nodes().len()];
        while let Some((node, parent)) = waiting.pop() {
            if !std::mem::replace(&mut seen[node.index()], true) {
                let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix());
                waiting.extend(
                    node.children()
                        .collect::<Vec<_>>()
                        .into_iter()
                        .rev()
                        .map(|child| (child, transform)),
                );
                placed.push((node, transform));
            }
        }
        placed
    }

    /// A primitive's positions, and three indices for each triangle. Points and lines have none.
    pub fn triangles(&self, primitive: &Primitive) -> Result<(Vec<Vec3>, Vec<u32>), String> {
        let are_positions = |data| is_of(&data, &[DataType::F32], Dimensions::Vec3);
        let are_indices = |data| is_of(&data, &[DataType::U8, DataType::U16, DataType::U32], Dimensions::Scalar);
        if !primitive.get(&gltf::Semantic::Positions).is_some_and(are_positions)
            || !primitive.indices().is_none_or(are_indices)
        {
            return Err("a mesh's positions or indices have the wrong type".into());
        }
        let reader = primitive.reader(|buffer| self.buffer(buffer));
        let positions: Vec<Vec3> = reader.read_positions().into_iter().flatten().map(Vec3::from).collect();
        let order: Vec<u32> = reader.read_indices().map_or_else(
            || (0..positions.len() as u32).collect(),
            |indices| indices.into_u32().collect(),
        );
        if order.iter().any(|&index| index as usize >= positions.len()) {
            return Err("a face names a vertex that does not exist".into());
        }
        let indices = match primitive.mode() {
            Mode::Triangles => order,
            Mode::TriangleStrip => order
                .windows(3)
                .enumerate()
                .flat_map(|(n, w)| [w[n % 2], w[1 - n % 2], w[2]])
                .collect(),
            Mode::TriangleFan => order
                .windows(2)
                .skip(1)
                .flat_map(|pair| [order[0], pair[0], pair[1]])
                .collect(),
            _ => Vec::new(),
        };
        Ok((positions, indices))
    }
}

pub fn is_of(data: &gltf::Accessor, types: &[DataType], dimensions: Dimensions) -> bool {
    types.contains(&data.data_type()) && data.dimensions() == dimensions
}
