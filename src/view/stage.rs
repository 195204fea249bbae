//! The room: background, floor, its mirror image, light and bloom.

use std::f32::consts::PI;

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    camera::visibility::RenderLayers,
    light::{CascadeShadowConfig, CascadeShadowConfigBuilder, NotShadowCaster},
    math::DVec3,
    post_process::bloom::{Bloom, BloomCompositeMode, BloomPrefilter},
    prelude::*,
    render::render_resource::{AsBindGroup, ShaderType, TextureFormat},
    shader::ShaderRef,
};

use kinetarium_core::{
    draw::{Canvas, Lamp, LampShape, MeshShape, Paint},
    look::Surface,
};

use super::{
    Exhibit, Picture, Viewpoint,
    camera::{self, MainCamera},
    studio,
};
use crate::scene::{self, Look, Stage};

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000004");
/// The floor has a render layer of its own, which its mirror camera leaves out.
pub const FLOOR_LAYER: usize = 1;

struct Style {
    background: scene::Color,
    floor: scene::Color,
    reflection: f64,
    /// How much of the floor's light a shadow takes.
    shadow: f32,
    /// The radius of the lit floor, in radii of the scene.
    lit_radius: f64,
    grid: bool,
}

impl Style {
    fn of(look: &Look) -> Self {
        let hex = scene::Color::hex;
        let style = match look.stage {
            Stage::Gallery => Self {
                background: hex(0x05060b),
                floor: hex(0x181b27),
                reflection: 0.16,
                shadow: 0.5,
                lit_radius: 2.6,
                grid: false,
            },
            Stage::Laboratory => Self {
                background: hex(0xdde2e9),
                floor: hex(0xf1f2f4),
                reflection: 0.0,
                shadow: 0.36,
                lit_radius: 6.0,
                grid: true,
            },
        };
        Self {
            background: look.background.unwrap_or(style.background),
            reflection: look.reflection.unwrap_or(style.reflection),
            grid: look.grid.unwrap_or(style.grid),
            ..style
        }
    }
}

#[derive(ShaderType, Clone, Default, PartialEq)]
struct FloorParameters {
    color: Vec3,
    shadow: f32,
    background: Vec3,
    reflection: f32,
    centre: Vec2,
    radius: f32,
    grid: f32,
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct FloorMaterial {
    #[uniform(0)]
    parameters: FloorParameters,
    #[texture(1)]
    #[sampler(2)]
    mirror: Handle<Image>,
}

impl Material for FloorMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }
}

/// The stage's entities and assets, which last as long as the app.
#[derive(Resource)]
pub struct StageParts {
    floor: Entity,
    mirror: Entity,
    light: Entity,
    material: Handle<FloorMaterial>,
    mirror_image: Handle<Image>,
    dark_room: EnvironmentMapLight,
    bright_room: EnvironmentMapLight,
}

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../assets/shaders/floor.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<FloorMaterial>::default())
        .insert_resource(GlobalAmbientLight::NONE);
}

pub fn spawn(
    mut commands: Commands,
    mut images: ResMut<Assets<Image>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<FloorMaterial>>,
) {
    let mirror_image = images.add(camera::render_target(UVec2::ONE, TextureFormat::Rgba16Float));
    let material = materials.add(FloorMaterial {
        parameters: default(),
        mirror: mirror_image.clone(),
    });
    let plane = Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::ONE)));
    let mirror_camera = Camera {
        order: -2,
        clear_color: Color::NONE.into(),
        ..default()
    };
    let parts = StageParts {
        floor: commands
            .spawn((
                plane,
                MeshMaterial3d(material.clone()),
                NotShadowCaster,
                RenderLayers::layer(FLOOR_LAYER),
            ))
            .id(),
        mirror: commands
            .spawn((camera::common_settings(&mirror_image), mirror_camera, Msaa::Off))
            .id(),
        light: commands
            .spawn((
                DirectionalLight::default(),
                RenderLayers::from_layers(&[0, FLOOR_LAYER]),
            ))
            .id(),
        material,
        mirror_image,
        dark_room: studio::environment(0.06, &mut images),
        bright_room: studio::environment(0.75, &mut images),
    };
    commands.insert_resource(parts);
}

pub fn background(look: &Look) -> scene::Color {
    Style::of(look).background
}

/// The light of the walls that a liquid mirrors.
pub fn wall_light(look: &Look) -> f32 {
    match look.stage {
        Stage::Gallery => 0.05,
        Stage::Laboratory => 0.7,
    }
}

/// The floor is at y = 0, unless the scene reaches below that.
fn floor_height(exhibit: &Exhibit) -> f64 {
    let low = exhibit.outline.low.y;
    if low < -1e-6 && !exhibit.scene().has_ground() {
        low - 0.05 * exhibit.outline.radius()
    } else {
        0.0
    }
}

/// The centre of the laboratory's one-metre cube, which stands on the grid behind the scene.
fn reference_cube(exhibit: &Exhibit) -> Option<DVec3> {
    let look = &exhibit.scene().look;
    let low = exhibit.outline.low - exhibit.shift;
    (look.show_stage && look.stage == Stage::Laboratory).then(|| {
        DVec3::new(
            low.x.round() - 0.5,
            floor_height(exhibit) + 0.5,
            (low.z - 0.05).floor() - 0.5,
        )
    })
}

/// The stage's own points that the camera should keep in view.
pub fn framed_points(exhibit: &Exhibit) -> impl Iterator<Item = DVec3> {
    let corner = |bits: u8| DVec3::from([1, 2, 4].map(|bit| if bits & bit == 0 { -0.5 } else { 0.5 }));
    reference_cube(exhibit)
        .into_iter()
        .map(|centre| centre + exhibit.shift)
        .flat_map(move |centre| (0..8).map(move |bits| centre + corner(bits)))
}

pub fn paint_reference_cube(exhibit: &Exhibit, canvas: &mut Canvas) {
    if let Some(centre) = reference_cube(exhibit).filter(|_| !exhibit.is_transparent) {
        let paint = Paint::new(scene::Color::hex(0xbcc8dc), Surface::Matte);
        canvas.solid(
            &MeshShape::Box(Vec3::ONE),
            Transform::from_translation(centre.as_vec3()),
            paint,
        );
    }
}

/// The floor as a solid, and all the stage's light as suns.
pub fn paint_for_export(exhibit: &Exhibit, canvas: &mut Canvas) {
    /// In radii of the scene.
    const FLOOR_WIDTH: f32 = 40.0;
    let look = &exhibit.scene().look;
    let style = Style::of(look);
    if look.show_stage {
        let width = FLOOR_WIDTH * exhibit.outline.radius() as f32;
        let centre = exhibit.outline.centre().with_y(floor_height(exhibit) - 0.005).as_vec3();
        let slab = Transform::from_translation(centre).with_scale(Vec3::new(width, 0.01, width));
        let surface = if style.reflection > 0.0 {
            Surface::Gloss
        } else {
            Surface::Matte
        };
        canvas.solid(&MeshShape::Cylinder, slab, Paint::new(style.floor, surface));
    }
    let azimuth = Quat::from_rotation_y(look.light_azimuth_deg.to_radians() as f32);
    let main = Lamp {
        transform: Transform::from_rotation(
            azimuth * Quat::from_rotation_x(-look.light_elevation_deg.to_radians() as f32),
        ),
        color: Vec3::ONE,
        strength: 0.5,
        shape: LampShape::Sun { angle: 0.05 },
        casts_shadows: true,
    };
    for mut lamp in studio::lamps(azimuth, 0.6)
        .chain([main])
        .filter(|_| look.brightness > 0.0)
    {
        lamp.strength *= look.brightness as f32;
        canvas.lamp(lamp);
    }
}

pub fn arrange(
    mut commands: Commands,
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    parts: Res<StageParts>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<FloorMaterial>>,
    mut cameras: Query<&mut Camera>,
    main_camera: Single<Entity, With<MainCamera>>,
) -> Result {
    let look = &exhibit.scene().look;
    let outline = &exhibit.outline;
    let height = floor_height(&exhibit);
    let style = Style::of(look);
    let shows_stage = look.show_stage && !exhibit.is_transparent;
    let has_mirror = shows_stage && style.reflection > 0.0;
    let radius = (outline.radius().max(outline.centre().y - height) * style.lit_radius) as f32;
    let centre = outline.centre().with_y(height).as_vec3();

    let floor = FloorMaterial {
        parameters: FloorParameters {
            color: style.floor.linear().to_vec3() * look.brightness as f32,
            shadow: if look.shadows { style.shadow } else { 0.0 },
            background: style.background.linear().to_vec3(),
            reflection: if has_mirror { style.reflection as f32 } else { 0.0 },
            centre: centre.xz(),
            radius,
            grid: f32::from(style.grid),
        },
        mirror: parts.mirror_image.clone(),
    };
    let mirror_size = if has_mirror { picture.size / 2 } else { UVec2::ONE };
    let was_resized = camera::resize(&mut images, &parts.mirror_image, mirror_size.max(UVec2::ONE));
    let shown_parameters = materials.get(&parts.material).map(|shown| &shown.parameters);
    if was_resized || shown_parameters != Some(&floor.parameters) {
        materials.insert(&parts.material, floor)?;
    }
    let visibility = if shows_stage {
        Visibility::Visible
    } else {
        Visibility::Hidden
    };
    let floor_transform = Transform::from_translation(centre).with_scale(Vec3::splat(radius));
    commands.entity(parts.floor).insert((floor_transform, visibility));

    let azimuth = Quat::from_rotation_y(look.light_azimuth_deg.to_radians() as f32);
    let mut environment = match look.stage {
        Stage::Gallery => parts.dark_room.clone(),
        Stage::Laboratory => parts.bright_room.clone(),
    };
    environment.intensity = 0.6 * look.brightness as f32;
    environment.rotation = azimuth;
    let light = main_light(look, azimuth, &viewpoint, &exhibit);
    commands.entity(parts.light).insert(light);

    let clear_color = if exhibit.is_transparent {
        Color::NONE
    } else {
        style.background.linear().into()
    };
    cameras.get_mut(*main_camera)?.clear_color = clear_color.into();
    commands.entity(*main_camera).insert((environment.clone(), bloom(look)));

    cameras.get_mut(parts.mirror)?.is_active = has_mirror;
    let mirror = (mirrored(&viewpoint, height), viewpoint.projection(), environment);
    commands.entity(parts.mirror).insert(mirror);
    Ok(())
}

/// The camera's mirror image in a floor at this height.
fn mirrored(viewpoint: &Viewpoint, height: f64) -> Transform {
    let flip = DVec3::new(1.0, -1.0, 1.0);
    let eye = (viewpoint.eye() * flip + DVec3::Y * 2.0 * height).as_vec3();
    let [forward, up] = [DVec3::NEG_Z, DVec3::Y].map(|axis| (viewpoint.rotation * axis * flip).as_vec3());
    Transform::from_translation(eye).looking_to(forward, up)
}

fn main_light(look: &Look, azimuth: Quat, viewpoint: &Viewpoint, exhibit: &Exhibit) -> impl Bundle {
    let light = DirectionalLight {
        illuminance: 0.5 * PI * look.brightness as f32,
        shadow_maps_enabled: look.shadows,
        shadow_depth_bias: 0.004 * exhibit.outline.radius() as f32,
        ..default()
    };
    // One shadow map, spent on the depths where the scene and its shadow are.
    let reach = (2.0 * exhibit.outline.radius() + exhibit.outline.centre().y - floor_height(exhibit)) as f32;
    let depth = viewpoint.eye().distance(exhibit.outline.centre()) as f32;
    let cascades: CascadeShadowConfig = CascadeShadowConfigBuilder {
        num_cascades: 1,
        minimum_distance: (depth * 0.9 - reach).max(0.0),
        maximum_distance: depth + reach,
        ..default()
    }
    .into();
    (
        light,
        cascades,
        Transform::from_rotation(azimuth * Quat::from_rotation_x(-look.light_elevation_deg.to_radians() as f32)),
    )
}

/// Only light above the screen's white blooms, so backgrounds and plain colours stay exact.
fn bloom(look: &Look) -> Bloom {
    Bloom {
        intensity: 0.4 * look.bloom as f32,
        low_frequency_boost: 0.15 * look.bloom.min(1.0) as f32,
        prefilter: BloomPrefilter {
            threshold: 1.0,
            threshold_softness: 0.0,
        },
        composite_mode: BloomCompositeMode::Additive,
        ..Bloom::NATURAL
    }
}
