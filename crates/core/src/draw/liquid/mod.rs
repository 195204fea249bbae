//! A liquid's surface: one mesh, which bends the picture behind it and tints it by the depth that light has crossed.

mod grid;
#[cfg(feature = "gpu")]
mod on_gpu;
mod surface;

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    camera::visibility::NoFrustumCulling,
    core_pipeline::prepass::DepthPrepass,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{AsBindGroup, Extent3d, ShaderType, TextureDimension, TextureFormat},
    shader::ShaderRef,
};
pub use grid::DensityGrid;
use half::f16;
#[cfg(feature = "gpu")]
pub(super) use on_gpu::{show_dots, show_surfaces};
pub use surface::{ISO_LEVEL, IsoSurface};

use super::{Canvas, DrawCamera, DrawView, canvas::DrawOrder, shapes::triangle_mesh, spawn_part};
use crate::kinds::fluid::Fluid;

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000005");

#[derive(ShaderType, Clone)]
pub struct Parameters {
    /// To the coordinates of the texture of fullness.
    grid_from_world: Mat4,
    color: Vec3,
    clarity: f32,
    foam: f32,
    glow: f32,
    cell: f32,
    brightness: f32,
    wall_light: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct LiquidMaterial {
    #[uniform(0)]
    parameters: Parameters,
    #[texture(1, dimension = "3d")]
    #[sampler(2)]
    fullness: Handle<Image>,
    /// It stands in for `color` and `clarity`.
    #[texture(3, dimension = "3d")]
    tints: Option<Handle<Image>>,
}

impl Material for LiquidMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn reads_view_transmission_texture(&self) -> bool {
        true
    }

    fn enable_prepass() -> bool {
        false
    }

    fn enable_shadows() -> bool {
        false
    }
}

pub(super) fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../shaders/liquid.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<LiquidMaterial>::default());
}

/// The liquid of one canvas.
#[derive(Default)]
pub struct Liquid {
    /// Kept so that its memory is reused.
    pub grid: DensityGrid,
    /// What was painted in this frame.
    painted: Option<(IsoSurface, Parameters)>,
    part: Option<Part>,
    #[cfg(feature = "gpu")]
    pub on_gpu: on_gpu::OnGpu,
}

struct Part {
    entity: Entity,
    mesh: Handle<Mesh>,
    fullness: Handle<Image>,
    tints: Handle<Image>,
    material: Handle<LiquidMaterial>,
}

impl Part {
    fn spawn(
        commands: &mut Commands,
        meshes: &Assets<Mesh>,
        images: &Assets<Image>,
        materials: &Assets<LiquidMaterial>,
    ) -> Self {
        let mesh = meshes.reserve_handle();
        let material = materials.reserve_handle();
        let bundle = (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), NoFrustumCulling);
        Self {
            entity: spawn_part(commands, bundle),
            mesh,
            fullness: images.reserve_handle(),
            tints: images.reserve_handle(),
            material,
        }
    }

    fn material(&self, parameters: Parameters, is_tinted: bool) -> LiquidMaterial {
        LiquidMaterial {
            fullness: self.fullness.clone(),
            tints: is_tinted.then(|| self.tints.clone()),
            parameters,
        }
    }
}

impl Liquid {
    /// Shows a surface that was made from its grid.
    pub fn paint(&mut self, surface: IsoSurface, settings: &Fluid, view: &DrawView) {
        let parameters = self.parameters(settings, view);
        self.painted = (!surface.indices.is_empty()).then_some((surface, parameters));
    }

    pub fn parameters(&self, settings: &Fluid, view: &DrawView) -> Parameters {
        let grid = &self.grid;
        let world_from_grid = Mat4::from_rotation_translation(grid.rotation, grid.centre.as_vec3())
            * Mat4::from_translation(grid.min - grid.cell)
            * Mat4::from_scale(grid.cell * grid.size.as_vec3());
        Parameters {
            grid_from_world: world_from_grid.inverse(),
            color: settings.color.linear().to_vec3(),
            clarity: settings.clarity as f32,
            foam: settings.foam as f32,
            glow: settings.glow as f32,
            cell: grid.cell.max_element(),
            brightness: view.brightness,
            wall_light: view.wall_light,
        }
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        let surface = self.part.iter().map(|part| part.entity);
        #[cfg(feature = "gpu")]
        let surface = surface.chain(self.on_gpu.dots_part.iter().map(|part| part.0));
        surface
    }
}

fn extent(grid: &DensityGrid) -> Extent3d {
    Extent3d {
        width: grid.size.x,
        height: grid.size.y,
        depth_or_array_layers: grid.size.z,
    }
}

fn texture(grid: &DensityGrid, texels: Vec<u8>, format: TextureFormat) -> Image {
    let mut image = Image::new(
        extent(grid),
        TextureDimension::D3,
        texels,
        format,
        RenderAssetUsages::RENDER_WORLD,
    );
    image.sampler = ImageSampler::linear();
    image
}

fn fullness_texture(grid: &DensityGrid) -> Image {
    let texels = grid.values.iter().map(|value| (value.x * 255.0) as u8).collect();
    texture(grid, texels, TextureFormat::R8Unorm)
}

/// The optical depths of one cell, which keeps them in a half float's range at any scale.
fn tint_texture(grid: &DensityGrid) -> Image {
    const OPAQUE: f32 = 1000.0;
    let cell = grid.cell.max_element();
    let depths = grid.tints.iter().map(|tint| tint * cell.min(OPAQUE / tint.w));
    let texels = depths
        .flat_map(|depth| depth.to_array())
        .flat_map(|depth| f16::from_f32(depth).to_le_bytes());
    texture(grid, texels.collect(), TextureFormat::Rgba16Float)
}

pub(super) fn show(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<LiquidMaterial>>,
) -> Result {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let liquid = &mut canvas.liquid;
        #[cfg(feature = "gpu")]
        if liquid.on_gpu.surface.is_some() {
            continue;
        }
        let Some((surface, parameters)) = liquid.painted.take() else {
            if let Some(part) = liquid.part.take() {
                commands.entity(part.entity).try_despawn();
            }
            continue;
        };
        let part = (liquid.part).get_or_insert_with(|| Part::spawn(&mut commands, &meshes, &images, &materials));
        let mesh = triangle_mesh(surface.positions, surface.normals, surface.indices)
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, surface.foam_and_drop);
        let material = part.material(parameters, !liquid.grid.tints.is_empty());
        if material.tints.is_some() {
            images.insert(&part.tints, tint_texture(&liquid.grid))?;
        }
        meshes.insert(&part.mesh, mesh)?;
        images.insert(&part.fullness, fullness_texture(&liquid.grid))?;
        materials.insert(&part.material, material)?;
    }
    Ok(())
}

/// Marks a camera whose depth prepass is there only for liquids.
#[derive(Component)]
pub(super) struct LiquidPrepass;

/// The prepass costs time, so a camera has it only while there is a liquid or glass.
pub(super) fn toggle_depth_prepass(
    mut commands: Commands,
    cameras: Query<(Entity, Has<DepthPrepass>, Has<LiquidPrepass>), With<DrawCamera>>,
    liquids: Query<(), Or<(With<MeshMaterial3d<LiquidMaterial>>, With<super::shading::Refracts>)>>,
) {
    for (camera, has_prepass, is_for_liquids) in cameras {
        if !liquids.is_empty() && !has_prepass {
            commands.entity(camera).try_insert((DepthPrepass, LiquidPrepass));
        } else if liquids.is_empty() && is_for_liquids {
            commands.entity(camera).try_remove::<(DepthPrepass, LiquidPrepass)>();
        }
    }
}
