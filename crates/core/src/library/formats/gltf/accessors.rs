//! The numbers that an accessor stands for, whatever type they are stored in.

use gltf::json::{
    Accessor,
    accessor::ComponentType,
    validation::{Checked, USize64},
};

use super::{GltfFile, missing};

/// The most numbers in one accessor.
const MAX_NUMBERS: usize = 1 << 26;

/// Items of `width` numbers each.
pub struct Rows {
    pub numbers: Vec<f64>,
    pub width: usize,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.numbers.len() / self.width
    }

    pub fn singles(&self) -> Vec<f32> {
        self.numbers.iter().map(|&number| number as f32).collect()
    }

    /// Each item as a vector. One that is narrower is filled up with `padding`.
    pub fn vectors<const N: usize, T: From<[f32; N]>>(&self, padding: f32) -> Vec<T> {
        let vector =
            |row: &[f64]| std::array::from_fn(|place| row.get(place).map_or(padding, |&own| own as f32)).into();
        self.numbers.chunks_exact(self.width).map(vector).collect()
    }

    /// Scales whole numbers to fractions, if the accessor says that they are normalised.
    pub fn normalized(mut self, accessor: &Accessor) -> Self {
        let full = match accessor.component_type {
            Checked::Valid(own) if accessor.normalized => match own.0 {
                ComponentType::I8 => 127.0,
                ComponentType::U8 => 255.0,
                ComponentType::I16 => 32767.0,
                ComponentType::U16 => 65535.0,
                ComponentType::U32 | ComponentType::F32 => return self,
            },
            _ => return self,
        };
        for number in &mut self.numbers {
            *number = (*number / full).max(-1.0);
        }
        self
    }
}

fn component(bytes: &[u8], kind: ComponentType) -> Option<f64> {
    Some(match kind {
        ComponentType::I8 => i8::from_le_bytes(*bytes.first_chunk()?).into(),
        ComponentType::U8 => u8::from_le_bytes(*bytes.first_chunk()?).into(),
        ComponentType::I16 => i16::from_le_bytes(*bytes.first_chunk()?).into(),
        ComponentType::U16 => u16::from_le_bytes(*bytes.first_chunk()?).into(),
        ComponentType::U32 => u32::from_le_bytes(*bytes.first_chunk()?).into(),
        ComponentType::F32 => f32::from_le_bytes(*bytes.first_chunk()?).into(),
    })
}

impl GltfFile {
    pub fn accessor(&self, number: usize) -> Result<&Accessor, String> {
        self.root
            .accessors
            .get(number)
            .ok_or_else(|| missing("accessor", number))
    }

    pub fn rows(&self, number: usize) -> Result<Rows, String> {
        let accessor = self.accessor(number)?;
        let (Checked::Valid(kind), Checked::Valid(shape)) = (accessor.component_type, accessor.type_) else {
            return Err(format!("accessor {number} has a type that does not exist"));
        };
        let width = shape.multiplicity();
        let outside = || format!("accessor {number} reaches outside its data");
        let read = |view: usize, offset: USize64, count: USize64, kind: ComponentType, width: usize| {
            let (bytes, stride) = self.view(view)?;
            let stride = stride.unwrap_or(width * kind.size());
            let rest = bytes.get(offset.0 as usize..).filter(|_| stride >= width * kind.size());
            let items = rest.ok_or_else(outside)?.chunks(stride).take(count.0 as usize);
            let components = items.flat_map(|item| item.chunks(kind.size()).take(width));
            let numbers: Vec<f64> = components.filter_map(|bytes| component(bytes, kind)).collect();
            let is_whole = (count.0 as usize).checked_mul(width) == Some(numbers.len());
            is_whole.then_some(numbers).ok_or_else(outside)
        };

        let length = (accessor.count.0 as usize).checked_mul(width);
        let length = length.filter(|length| *length <= MAX_NUMBERS);
        let length =
            length.ok_or_else(|| format!("accessor {number} has more than {MAX_NUMBERS} numbers; simplify it"))?;
        let offset = accessor.byte_offset.unwrap_or_default();
        let mut numbers = match accessor.buffer_view {
            Some(view) => read(view.value(), offset, accessor.count, kind.0, width)?,
            None => vec![0.0; length],
        };
        if let Some(sparse) = &accessor.sparse {
            let (indices, values) = (&sparse.indices, &sparse.values);
            let Checked::Valid(index_kind) = indices.component_type else {
                return Err(outside());
            };
            let places = read(
                indices.buffer_view.value(),
                indices.byte_offset,
                sparse.count,
                index_kind.0,
                1,
            )?;
            let changes = read(
                values.buffer_view.value(),
                values.byte_offset,
                sparse.count,
                kind.0,
                width,
            )?;
            for (place, change) in places.into_iter().zip(changes.chunks_exact(width)) {
                let row = numbers.chunks_exact_mut(width).nth(place as usize);
                row.ok_or_else(outside)?.copy_from_slice(change);
            }
        }
        Ok(Rows { numbers, width }.normalized(accessor))
    }
}
