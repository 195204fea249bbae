//! The buffer of all that the shaders only read. Meshes come first and stay, and the rest is written in each tick.

use glam::Vec3A;
use wgpu::Buffer;

use super::{
    Error, Gpu,
    layout::{Span, Words, words},
    memory::Growing,
};
use crate::box_tree::{Aabb, BoxTree, sort_spatially};

#[derive(Default)]
pub struct Scene {
    vectors: Vec<Words>,
    /// How many of them stay from tick to tick, and how many of those the buffer has.
    kept: usize,
    uploaded: usize,
    buffer: Growing,
}

impl Scene {
    /// Drops all, or only what was written for the last tick.
    pub fn clear(&mut self, all: bool) {
        if all {
            self.kept = 0;
            self.uploaded = 0;
        }
        self.vectors.truncate(self.kept);
        // The shaders take the address 0 for none.
        self.vectors.resize(self.kept.max(1), Words::default());
    }

    /// Keeps all that it holds by now.
    pub fn keep(&mut self) {
        self.kept = self.vectors.len();
    }

    /// The address of the next vector.
    pub fn end(&self) -> u32 {
        self.vectors.len() as u32
    }

    pub fn list<const N: usize>(&mut self, items: impl IntoIterator<Item = [Words; N]>) -> Span {
        let start = self.end();
        self.vectors.extend(items.into_iter().flatten());
        [start, (self.end() - start) / N as u32]
    }

    /// Sorts items with their boxes into leaves of `width`, and writes their tree. The lower corner of a leaf has the
    /// `tag` of its first item.
    pub fn tree<T>(&mut self, items: &mut [(Aabb, T)], width: usize, tag: impl Fn(&T) -> u32) -> Span {
        sort_spatially(items, width, &|(bounds, _): &(Aabb, T)| -> Vec3A { bounds.centre() });
        let mut tree = BoxTree::default();
        for (leaf, run) in tree
            .reset(items.len().div_ceil(width))
            .iter_mut()
            .zip(items.chunks(width))
        {
            *leaf = run.iter().fold(Aabb::EMPTY, |all, (bounds, _)| all.union(*bounds));
        }
        tree.refit();
        let first_leaf = tree.first_leaf();
        let tag_at = |node: usize| Some(tag(&items.get(node.checked_sub(first_leaf)? * width)?.1));
        let nodes = tree.nodes.iter().enumerate();
        let corners =
            |(node, bounds): (usize, &Aabb)| [words(bounds.low, tag_at(node).unwrap_or(0)), words(bounds.high, 0)];
        [self.list(nodes.map(corners))[0], first_leaf as u32]
    }

    pub fn upload(&mut self, gpu: &Gpu) -> Result<Buffer, Error> {
        let bytes = size_of_val(self.vectors.as_slice()) as u64;
        let (buffer, is_new) = self.buffer.reserve(gpu, "bytes of meshes and cloth", bytes)?;
        let first = if is_new { 0 } else { self.uploaded };
        (gpu.queue).write_buffer(&buffer, 16 * first as u64, bytemuck::cast_slice(&self.vectors[first..]));
        self.uploaded = self.kept;
        Ok(buffer)
    }
}
