//! The surface and the dots of a liquid that is on the GPU. They are made there, and look as the CPU's do.

use std::sync::Arc;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    image::ImageSampler,
    math::{Affine3A, DVec3},
    prelude::*,
    render::render_resource::{TextureDimension, TextureFormat},
};
use kinetarium_solvers::fluid::gpu::{self, Gpu};

use super::{
    DensityGrid, ISO_LEVEL, IsoSurface, Liquid, LiquidMaterial, Parameters, Part, extent, surface::ICOSAHEDRON,
};
use crate::{
    draw::{
        Canvas,
        batch::{BatchMaterial, Unbatched},
        canvas::DrawOrder,
        dots::{self, Dots},
        gpu_meshes::{Capacity, Copies},
        spawn_part,
    },
    kinds::fluid::TankPose,
};

/// What one canvas keeps for it.
#[derive(Default)]
pub struct OnGpu {
    mesher: gpu::Mesher,
    /// What was painted in this frame.
    pub surface: Option<(gpu::Surface, Parameters)>,
    pub dots: Option<gpu::Mesh>,
    pub(super) surface_capacity: Capacity,
    pub(super) dots_part: Option<(Entity, Handle<Mesh>, Capacity)>,
}

impl Liquid {
    /// Lays its grid over the layers' particles within `bounds`, and makes their surface. `origin` is that of `view`.
    pub fn mesh_on_gpu(
        &mut self,
        gpu: &Arc<Gpu>,
        layers: &[gpu::Layer],
        (origin, view): (DVec3, gpu::View),
        bounds: TankPose,
        drop_radius: f32,
    ) -> Result<gpu::Surface, gpu::Error> {
        let corners = layers.iter().flat_map(|layer| layer.portion.corners(view.lag_share));
        let corners = corners.map(|corner| origin + (corner * view.spacing).as_dvec3());
        let particles = layers.iter().map(|layer| layer.portion.summary.count).sum();
        self.grid.cover(corners, particles, view.spacing, bounds);
        let style = gpu::SurfaceStyle {
            iso_level: ISO_LEVEL,
            drop_radius,
            drop: (&ICOSAHEDRON.0, &ICOSAHEDRON.1),
        };
        let grid = self.grid.for_gpu(origin, view.spacing, bounds);
        self.on_gpu.mesher.surface(gpu, layers, view, &grid, &style)
    }
}

impl DensityGrid {
    fn for_gpu(&self, origin: DVec3, spacing: f32, bounds: TankPose) -> gpu::Grid {
        let local_from_grid = Affine3A::from_translation(self.min - 0.5 * self.cell) * Affine3A::from_scale(self.cell);
        let local_from_particle = Affine3A::from_scale_rotation_translation(
            Vec3::splat(spacing),
            self.rotation.conjugate(),
            self.to_local(origin),
        );
        let reach = bounds.half.as_vec3() + spacing;
        gpu::Grid {
            grid_from_particle: local_from_grid.inverse() * local_from_particle,
            world_from_grid: Affine3A::from_rotation_translation(self.rotation, self.centre.as_vec3())
                * local_from_grid,
            corners: [self.to_grid(-reach), self.to_grid(reach)],
            size: self.size,
            cell: self.cell,
        }
    }
}

impl IsoSurface {
    /// Reads a surface back, for a game's own material.
    pub fn read(mesh: &gpu::Mesh, gpu: &Gpu) -> Result<Self, gpu::Error> {
        let (floats, indices) = mesh.read(gpu)?;
        let vertices = floats.as_chunks::<8>().0.iter().take(mesh.vertex_count as usize);
        Ok(Self {
            positions: vertices.clone().map(|vertex| Vec3::from_slice(vertex)).collect(),
            normals: vertices.clone().map(|vertex| Vec3::from_slice(&vertex[3..])).collect(),
            foam_and_drop: vertices.map(|vertex| Vec2::from_slice(&vertex[6..])).collect(),
            indices,
        })
    }
}

fn with_surface_attributes(mesh: Mesh, vertices: usize) -> Mesh {
    mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, vec![Vec3::ZERO; vertices])
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![Vec3::ZERO; vertices])
        .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, vec![Vec2::ZERO; vertices])
}

pub fn show_surfaces(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<LiquidMaterial>>,
    mut copies: ResMut<Copies>,
) -> Result {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let liquid = &mut canvas.liquid;
        let Some((surface, parameters)) = liquid.on_gpu.surface.take() else {
            liquid.on_gpu.surface_capacity = Capacity::default();
            continue;
        };
        let part = (liquid.part).get_or_insert_with(|| Part::spawn(&mut commands, &meshes, &images, &materials));
        let capacity = &mut liquid.on_gpu.surface_capacity;
        capacity.show(
            surface.mesh,
            &part.mesh,
            with_surface_attributes,
            &mut meshes,
            &mut copies,
        )?;
        let material = part.material(parameters, surface.tints.is_some());
        materials.insert(&part.material, material)?;
        let fullness = (&part.fullness, surface.fullness, TextureFormat::R8Unorm);
        let tints = (surface.tints).map(|texels| (&part.tints, texels, TextureFormat::Rgba16Float));
        for (handle, texels, format) in [fullness].into_iter().chain(tints) {
            let usage = RenderAssetUsages::RENDER_WORLD;
            let mut image = Image::new_uninit(extent(&liquid.grid), TextureDimension::D3, format, usage);
            image.sampler = ImageSampler::linear();
            images.insert(handle, image)?;
            copies.images.push((handle.id(), texels));
        }
    }
    Ok(())
}

pub fn show_dots(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<BatchMaterial<Dots>>>,
    mut copies: ResMut<Copies>,
) -> Result {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let own = &mut canvas.liquid.on_gpu;
        let Some(made) = own.dots.take() else {
            if let Some((entity, ..)) = own.dots_part.take() {
                commands.entity(entity).try_despawn();
            }
            continue;
        };
        let (_, mesh, capacity) = own.dots_part.get_or_insert_with(|| {
            let mesh = meshes.reserve_handle();
            let material = MeshMaterial3d(materials.add(BatchMaterial::<Dots>::default()));
            let entity = spawn_part(
                &mut commands,
                (Mesh3d(mesh.clone()), material, NoFrustumCulling, Unbatched),
            );
            (entity, mesh, Capacity::default())
        });
        capacity.show(made, mesh, dots::with_blank_attributes, &mut meshes, &mut copies)?;
    }
    Ok(())
}
