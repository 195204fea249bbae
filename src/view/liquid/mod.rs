//! A liquid's surface: one mesh, which bends the picture behind it and tints it by the depth that light has crossed.

mod level;

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    core_pipeline::prepass::DepthPrepass,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{AsBindGroup, Extent3d, ShaderType, TextureDimension, TextureFormat},
    shader::ShaderRef,
};
pub use level::{Level, SURFACE, Skin};

use super::{Exhibit, Program, camera::MainCamera, canvas::Canvas, program, shapes::triangle_mesh};
use crate::scene::{Fluid, Stage};

const PROGRAM: Program = program!("liquid.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0005);

#[derive(ShaderType, Clone)]
struct Parameters {
    /// To the coordinates of the texture of fullness.
    grid_from_world: Mat4,
    color: Vec3,
    clarity: f32,
    foam: f32,
    glow: f32,
    cell: f32,
    brightness: f32,
    /// The light of the room's walls.
    room: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct LiquidMaterial {
    #[uniform(0)]
    parameters: Parameters,
    #[texture(1, dimension = "3d")]
    #[sampler(2)]
    fullness: Handle<Image>,
}

impl Material for LiquidMaterial {
    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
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

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<LiquidMaterial>::default());
}

/// One liquid in one frame.
pub struct Liquid {
    mesh: Mesh,
    fullness: Image,
    parameters: Parameters,
}

impl Liquid {
    pub fn new(level: &Level, skin: Skin, settings: &Fluid) -> Self {
        let size = Extent3d {
            width: level.size.x,
            height: level.size.y,
            depth_or_array_layers: level.size.z,
        };
        let texels = level.values.iter().map(|value| (value.x * 255.0) as u8).collect();
        let fullness = Image::new(
            size,
            TextureDimension::D3,
            texels,
            TextureFormat::R8Unorm,
            RenderAssetUsages::RENDER_WORLD,
        );
        let world_from_grid = Mat4::from_rotation_translation(level.turn, level.centre.as_vec3())
            * Mat4::from_translation(level.low - level.cell)
            * Mat4::from_scale(level.cell * level.size.as_vec3());
        Self {
            mesh: triangle_mesh(skin.positions, skin.normals, skin.indices)
                .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, skin.traits),
            fullness: Image {
                sampler: ImageSampler::linear(),
                ..fullness
            },
            parameters: Parameters {
                grid_from_world: world_from_grid.inverse(),
                color: settings.color.linear().to_vec3(),
                clarity: settings.clarity as f32,
                foam: settings.foam as f32,
                glow: settings.glow as f32,
                cell: level.cell.max_element(),
                brightness: 1.0,
                room: 0.0,
            },
        }
    }
}

pub struct Slot {
    entity: Entity,
    mesh: Handle<Mesh>,
    fullness: Handle<Image>,
    material: Handle<LiquidMaterial>,
}

pub fn show(
    mut commands: Commands,
    mut canvas: ResMut<Canvas>,
    exhibit: Res<Exhibit>,
    mut slots: Local<Vec<Slot>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<LiquidMaterial>>,
    camera: Single<(Entity, Has<DepthPrepass>), With<MainCamera>>,
) -> Result {
    let (look, count) = (&exhibit.scene().look, canvas.liquids.len());
    // The depth of what is behind it costs a pass, which only a scene with a liquid pays.
    match (count > 0, camera.1) {
        (true, false) => _ = commands.entity(camera.0).insert(DepthPrepass),
        (false, true) => _ = commands.entity(camera.0).remove::<DepthPrepass>(),
        _ => {}
    }
    let kept = count.min(slots.len());
    slots
        .drain(kept..)
        .for_each(|slot| commands.entity(slot.entity).despawn());
    for (
        place,
        Liquid {
            mesh,
            fullness,
            parameters,
        },
    ) in canvas.liquids.drain(..).enumerate()
    {
        if place >= kept {
            let (mesh, material) = (meshes.reserve_handle(), materials.reserve_handle());
            let entity = commands
                .spawn((Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), NoFrustumCulling))
                .id();
            slots.push(Slot {
                entity,
                mesh,
                fullness: images.reserve_handle(),
                material,
            });
        }
        let (slot, room) = (&slots[place], if look.stage == Stage::Gallery { 0.05 } else { 0.7 });
        let parameters = Parameters {
            brightness: look.brightness as f32,
            room,
            ..parameters
        };
        meshes.insert(&slot.mesh, mesh)?;
        images.insert(&slot.fullness, fullness)?;
        materials.insert(
            &slot.material,
            LiquidMaterial {
                parameters,
                fullness: slot.fullness.clone(),
            },
        )?;
    }
    Ok(())
}
