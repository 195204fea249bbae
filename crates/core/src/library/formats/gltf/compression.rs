//! Draco and meshopt data.

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};
use serde_json::Value;

use super::{accessors::Rows, index};
use crate::library::MAX_BYTES;

/// A primitive that Draco has compressed.
pub struct Draco(Mesh);

impl Draco {
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let mut limits = DecodeLimits::default();
        limits.max_points = 16_000_000;
        limits.max_faces = 4_000_000;
        limits.max_decoded_bytes = MAX_BYTES;
        let mut mesh = Mesh::new();
        let outcome = MeshDecoder::new().decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh);
        outcome.map_err(|error| format!("its Draco data cannot be read: {error}"))?;
        Ok(Self(mesh))
    }

    pub fn indices(&self) -> Vec<u32> {
        self.0.faces().iter().flatten().map(|point| point.0).collect()
    }

    pub fn attribute(&self, id: usize) -> Result<Rows, String> {
        let attribute = self.0.attribute_by_unique_id(id as u32);
        let attribute = attribute.filter(|attribute| attribute.num_components() > 0);
        let attribute = attribute.ok_or("its Draco data lacks an attribute")?;
        let width = attribute.num_components().into();
        let numbers = attribute.read_f32s(self.0.num_points(), width);
        Ok(Rows {
            numbers: numbers.into_iter().map(f64::from).collect(),
            width,
        })
    }
}

/// The meshopt extension of a view or a buffer, under either of its names.
pub fn meshopt_extension(item: &Value) -> &Value {
    let extensions = &item["extensions"];
    (extensions.get("KHR_meshopt_compression")).unwrap_or(&extensions["EXT_meshopt_compression"])
}

/// The bytes of a compressed view. `room` is how many more may be made.
pub fn decode_meshopt(extension: &Value, buffers: &[Vec<u8>], room: &mut usize) -> Result<Vec<u8>, String> {
    let field = |name: &str| index(&extension[name]).unwrap_or(0);
    let (count, stride) = (field("count"), field("byteStride"));
    let left = count.checked_mul(stride).and_then(|length| room.checked_sub(length));
    *room = left.ok_or_else(|| format!("it unpacks to more than {} MiB; simplify it", MAX_BYTES >> 20))?;
    let decode = || {
        let source = buffers.get(field("buffer"))?.get(field("byteOffset")..)?;
        let source = source.get(..field("byteLength"))?;
        let bytes = match (extension["mode"].as_str()?, stride) {
            ("ATTRIBUTES", _) if stride.is_multiple_of(4) => vertices(source, count, stride / 4)?,
            ("TRIANGLES", _) if !count.is_multiple_of(3) => return None,
            ("TRIANGLES", 2) => cast_slice(&meshopt::decode_index_buffer::<u16>(source, count).ok()?).into(),
            ("TRIANGLES", 4) => cast_slice(&meshopt::decode_index_buffer::<u32>(source, count).ok()?).into(),
            ("INDICES", 2) => cast_slice(&meshopt::decode_index_sequence::<u16>(source, count).ok()?).into(),
            ("INDICES", 4) => cast_slice(&meshopt::decode_index_sequence::<u32>(source, count).ok()?).into(),
            _ => return None,
        };
        Some(match (extension["filter"].as_str().unwrap_or("NONE"), stride) {
            ("NONE", _) => bytes,
            ("OCTAHEDRAL", 4) => filtered(&bytes, meshopt::decode_filter_oct::<i8>),
            ("OCTAHEDRAL", 8) => filtered(&bytes, meshopt::decode_filter_oct::<i16>),
            ("QUATERNION", 8) => filtered(&bytes, meshopt::decode_filter_quat),
            ("EXPONENTIAL", _) => filtered(&bytes, meshopt::decode_filter_exp::<1>),
            ("COLOR", 4) => filtered(&bytes, meshopt::decode_filter_color::<u8>),
            ("COLOR", 8) => filtered(&bytes, meshopt::decode_filter_color::<u16>),
            _ => return None,
        })
    };
    decode().ok_or_else(|| "its meshopt data cannot be read".into())
}

/// The decoder takes the size of a vertex from a type.
fn vertices(source: &[u8], count: usize, words: usize) -> Option<Vec<u8>> {
    macro_rules! by_size {
        ($($size:literal)+) => {
            match words {
                $($size => cast_slice(meshopt::decode_vertex_buffer::<[u32; $size]>(source, count).ok()?.as_flattened()).into(),)+
                _ => return None,
            }
        };
    }
    Some(by_size!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32))
}

fn filtered<T: Pod>(bytes: &[u8], filter: fn(&mut [T])) -> Vec<u8> {
    let mut items: Vec<T> = pod_collect_to_vec(bytes);
    filter(&mut items);
    cast_slice(&items).into()
}
