//! Shows meshes and textures that were made on the GPU.
//!
//! Each has a blank asset that is large enough. The renderer allocates that as usual, and it is then overwritten.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderSystems,
        mesh::allocator::MeshAllocator,
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};
use kinetarium_solvers::fluid::gpu::{self, Gpu};

/// The renderer's device, on which liquids run too.
#[derive(Resource, Deref)]
pub struct SharedGpu(Arc<Gpu>);

/// What is to be overwritten in this frame.
#[derive(Resource, Clone, Default)]
pub struct Copies {
    /// With the bytes of a vertex.
    meshes: Vec<(AssetId<Mesh>, gpu::Mesh, u64)>,
    pub images: Vec<(AssetId<Image>, gpu::Texels)>,
}

/// Call this once the renderer has its device.
pub fn finish(app: &mut App) {
    let world = app.world();
    let renderer = world
        .get_resource::<RenderDevice>()
        .zip(world.get_resource::<RenderQueue>());
    if let Some((device, queue)) = renderer {
        let gpu = Gpu::share(device.wgpu_device().clone(), (**queue.0).clone());
        app.insert_resource(SharedGpu(gpu));
    }
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        render_app
            .init_resource::<Copies>()
            .add_systems(ExtractSchedule, extract)
            .add_systems(Render, overwrite.in_set(RenderSystems::PrepareResources));
    }
}

pub fn clear(mut copies: ResMut<Copies>) {
    copies.meshes.clear();
    copies.images.clear();
}

fn extract(mut copies: ResMut<Copies>, wanted: Extract<Res<Copies>>) {
    copies.clone_from(&wanted);
}

/// How many vertices and indices a blank mesh has room for.
#[derive(Clone, Copy, Default)]
pub struct Capacity([u32; 2]);

impl Capacity {
    /// Has `made` shown as `handle`. `with_attributes` gives a blank mesh those of `made`, for a number of vertices.
    pub fn show(
        &mut self,
        made: gpu::Mesh,
        handle: &Handle<Mesh>,
        with_attributes: fn(Mesh, usize) -> Mesh,
        meshes: &mut Assets<Mesh>,
        copies: &mut Copies,
    ) -> Result {
        let blank = || Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD);
        let counts = [made.vertex_count, made.index_count];
        let fits = |(count, room): (u32, u32)| count <= room && room <= 2 * count;
        if !counts.into_iter().zip(self.0).all(fits) {
            self.0 = counts.map(|count| (count + count / 4).next_multiple_of(3));
            let mut mesh = with_attributes(blank(), self.0[0] as usize);
            if made.index_count > 0 {
                mesh.insert_indices(Indices::U32(vec![0; self.0[1] as usize]));
            }
            meshes.insert(handle, mesh)?;
        }
        let vertex_bytes = with_attributes(blank(), 0).get_vertex_size();
        copies.meshes.push((handle.id(), made, vertex_bytes));
        Ok(())
    }
}

fn overwrite(
    copies: Res<Copies>,
    allocator: Res<MeshAllocator>,
    images: Res<RenderAssets<GpuImage>>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    if copies.meshes.is_empty() {
        return;
    }
    let mut encoder = device.create_command_encoder(&default());
    for (id, made, vertex_bytes) in &copies.meshes {
        let vertices = (
            allocator.mesh_vertex_slice(id),
            &made.vertices,
            made.vertex_count,
            *vertex_bytes,
        );
        let indices = (allocator.mesh_index_slice(id), &made.indices, made.index_count, 4);
        for (slice, source, count, bytes) in [vertices, indices] {
            let Some(slice) = slice else { continue };
            let [start, end] = [slice.range.start, slice.range.end].map(|element| u64::from(element) * bytes);
            let length = (u64::from(count) * bytes).min(end - start);
            encoder.copy_buffer_to_buffer(source, 0, slice.buffer, start, length);
            // Triangles of zeros have no area.
            encoder.clear_buffer(slice.buffer, start + length, Some(end - start - length));
        }
    }
    for (id, texels) in &copies.images {
        if let Some(image) = images.get(*id) {
            encoder.copy_buffer_to_texture(texels.source(), image.texture.as_image_copy(), image.texture.size());
        }
    }
    queue.submit([encoder.finish()]);
}
