//! A liquid's surface: one mesh, which bends the picture behind it and tints it by the depth that light has crossed.

mod grid;
#[cfg(feature = "gpu")]
mod on_gpu;
mod surface;
mod wetness;

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    camera::visibility::NoFrustumCulling,
    core_pipeline::prepass::DepthPrepass,
    image::ImageSampler,
    mesh::MeshVertexBufferLayoutRef,
    pbr::{MaterialPipeline, MaterialPipelineKey, ScreenSpaceTransmission},
    prelude::*,
    render::render_resource::{
        AsBindGroup, Extent3d, RenderPipelineDescriptor, ShaderType, SpecializedMeshPipelineError, TextureDimension,
        TextureFormat,
    },
    shader::ShaderRef,
};
pub use grid::DensityGrid;
use half::f16;
#[cfg(feature = "gpu")]
pub(super) use on_gpu::{show_dots, show_surfaces};
pub use surface::{ISO_LEVEL, IsoSurface};
pub use wetness::show_wetness;

use super::{
    Ambience, AmbienceUniform, AmbientMaterial, Canvas, DrawCamera, DrawView, Features, canvas::DrawOrder,
    shapes::triangle_mesh, spawn_part,
};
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
    /// It is negative where there are no made-up walls.
    wall_light: f32,
    cloudiness: f32,
    caustics: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
#[bind_group_data(Features)]
pub struct LiquidMaterial {
    #[uniform(0)]
    parameters: Parameters,
    #[texture(1, dimension = "3d")]
    #[sampler(2)]
    fullness: Handle<Image>,
    /// It stands in for `color` and `clarity`.
    #[texture(3, dimension = "3d")]
    tints: Option<Handle<Image>>,
    #[uniform(110)]
    ambience: AmbienceUniform,
    #[texture(111, dimension = "3d")]
    #[sampler(112)]
    shading_fullness: Option<Handle<Image>>,
    #[texture(113, dimension = "3d")]
    wetness: Option<Handle<Image>>,
}

impl AmbientMaterial for LiquidMaterial {
    fn ambience(&self) -> &AmbienceUniform {
        &self.ambience
    }

    fn set_ambience(&mut self, ambience: &Ambience) {
        Ambience {
            uniform: self.ambience,
            fullness: self.shading_fullness,
            wetness: self.wetness,
        } = ambience.clone();
    }
}

impl From<&LiquidMaterial> for Features {
    fn from(material: &LiquidMaterial) -> Self {
        material.ambience.features()
    }
}

impl Material for LiquidMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        key.bind_group_data.define(descriptor);
        Ok(())
    }

    fn reads_view_transmission_texture(&self) -> bool {
        true
    }

    /// It is drawn before all glass, so that it shows through a bowl.
    fn depth_bias(&self) -> f32 {
        -1e6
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
    wetness: wetness::WetnessMap,
    #[cfg(feature = "gpu")]
    pub on_gpu: on_gpu::OnGpu,
}

struct Part {
    entity: Entity,
    mesh: Handle<Mesh>,
    fullness: Handle<Image>,
    tints: Handle<Image>,
    material: Handle<LiquidMaterial>,
    /// Those of its latest material.
    parameters: Option<Parameters>,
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
            parameters: None,
        }
    }

    fn material(&mut self, parameters: Parameters, is_tinted: bool) -> LiquidMaterial {
        self.parameters = Some(parameters.clone());
        LiquidMaterial {
            fullness: self.fullness.clone(),
            tints: is_tinted.then(|| self.tints.clone()),
            parameters,
            ambience: default(),
            shading_fullness: None,
            wetness: None,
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
            wall_light: view.wall_light.unwrap_or(-1.0),
            cloudiness: settings.cloudiness as f32,
            caustics: settings.caustics as f32,
        }
    }

    /// Has it shade and wet the other things in the picture, if it does so.
    pub(super) fn add_to(&self, ambience: &mut Ambience, is_draft: bool) {
        self.wetness.add_to(ambience);
        let Some(part) = self.part.as_ref().filter(|_| !is_draft) else {
            return;
        };
        if let Some(own) = part.parameters.as_ref().filter(|own| own.caustics > 0.0) {
            ambience.fullness = Some(part.fullness.clone());
            ambience.uniform.grid_from_world = own.grid_from_world;
            // Half, since the eye's way through the liquid tints the same light again.
            ambience.uniform.absorption = -own.color.max(Vec3::splat(0.002)).map(f32::ln) / own.clarity / 2.0;
            ambience.uniform.caustics = own.caustics;
            ambience.uniform.cell = own.cell;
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

/// Marks a camera whose depth prepass was added here.
#[derive(Component)]
pub(super) struct LiquidPrepass;

/// The prepass costs time, so a camera has it only while something needs it.
pub(super) fn toggle_depth_prepass(
    mut commands: Commands,
    cameras: Query<(Entity, Has<DepthPrepass>, Has<LiquidPrepass>), With<DrawCamera>>,
    clear_things: Query<(), Or<(With<MeshMaterial3d<LiquidMaterial>>, With<super::shading::Refracts>)>>,
    view: Res<DrawView>,
) {
    /// Each step copies the picture, so that what it draws shows the clear things of the steps before.
    const MAX_STEPS: usize = 4;
    let is_needed = !clear_things.is_empty() || view.occlusion > 0.0 || view.contact_shadows > 0.0;
    for (camera, has_prepass, is_ours) in cameras {
        let mut camera = commands.entity(camera);
        if is_needed && (is_ours || !has_prepass) {
            let steps = clear_things.count().clamp(1, MAX_STEPS);
            camera.try_insert((
                DepthPrepass,
                LiquidPrepass,
                ScreenSpaceTransmission { steps, ..default() },
            ));
        } else if is_ours {
            camera.try_remove::<(DepthPrepass, LiquidPrepass)>();
        }
    }
}
