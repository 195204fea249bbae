//! The room: background, floor, its mirror image, light and bloom.

use std::f32::consts::PI;

use bevy::{
    camera::visibility::RenderLayers,
    light::{CascadeShadowConfig, CascadeShadowConfigBuilder, NotShadowCaster},
    math::DVec3,
    post_process::bloom::{Bloom, BloomCompositeMode, BloomPrefilter},
    prelude::*,
    render::render_resource::{AsBindGroup, ShaderType, TextureFormat},
    shader::ShaderRef,
};

use super::{
    Exhibit, Picture, Program, Viewpoint,
    camera::{self, MainCamera},
    canvas::Canvas,
    program,
    shapes::MeshShape,
    solids::Paint,
    studio,
};
use crate::scene::{self, Look, Stage};
use kinetarium_core::look::Surface;

const PROGRAM: Program = program!("floor.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0004);
/// The floor has a render layer of its own, which its mirror camera leaves out.
pub const FLOOR_LAYER: usize = 1;

struct Style {
    background: scene::Color,
    floor: scene::Color,
    reflection: f64,
    /// How much of the floor's light a shadow takes.
    shadow: f32,
    /// The radius of the lit floor, in radii of the scene.
    pool: f64,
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
                pool: 2.6,
                grid: false,
            },
            Stage::Laboratory => Self {
                background: hex(0xdde2e9),
                floor: hex(0xf1f2f4),
                reflection: 0.0,
                shadow: 0.36,
                pool: 6.0,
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
        PROGRAM.handle().into()
    }
}

/// The stage's entities and assets, which last as long as the app.
#[derive(Resource)]
pub struct Set {
    floor: Entity,
    mirror: Entity,
    light: Entity,
    material: Handle<FloorMaterial>,
    mirror_image: Handle<Image>,
    dark_room: EnvironmentMapLight,
    bright_room: EnvironmentMapLight,
}

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<FloorMaterial>::default())
        .insert_resource(GlobalAmbientLight::NONE);
}

pub fn spawn(
    mut commands: Commands,
    mut images: ResMut<Assets<Image>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<FloorMaterial>>,
) {
    let mirror_image = images.add(camera::target(UVec2::ONE, TextureFormat::Rgba16Float));
    let material = materials.add(FloorMaterial {
        parameters: default(),
        mirror: mirror_image.clone(),
    });
    let plane = Mesh3d(meshes.add(Plane3d::new(Vec3::Y, Vec2::ONE)));
    let set = Set {
        floor: commands
            .spawn((
                plane,
                MeshMaterial3d(material.clone()),
                NotShadowCaster,
                RenderLayers::layer(FLOOR_LAYER),
            ))
            .id(),
        mirror: commands.spawn((camera::lens(&mirror_image), Msaa::Off)).id(),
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
    commands.insert_resource(set);
}

pub fn background(look: &Look) -> scene::Color {
    Style::of(look).background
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
    let (look, low) = (&exhibit.scene().look, exhibit.outline.low - exhibit.shift);
    (look.show_stage && look.stage == Stage::Laboratory).then(|| {
        DVec3::new(
            low.x.round() - 0.5,
            floor_height(exhibit) + 0.5,
            (low.z - 0.05).floor() - 0.5,
        )
    })
}

/// The stage's own points that the camera should keep in view.
pub fn fittings(exhibit: &Exhibit) -> impl Iterator<Item = DVec3> {
    let corner = |bits: u8| DVec3::from([1, 2, 4].map(|bit| if bits & bit == 0 { -0.5 } else { 0.5 }));
    reference_cube(exhibit)
        .into_iter()
        .map(|centre| centre + exhibit.shift)
        .flat_map(move |centre| (0..8).map(move |bits| centre + corner(bits)))
}

pub fn arrange(
    mut commands: Commands,
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    set: Res<Set>,
    mut canvas: ResMut<Canvas>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<FloorMaterial>>,
    mut cameras: Query<&mut Camera>,
    main_camera: Single<Entity, With<MainCamera>>,
) -> Result {
    let (look, outline, height) = (&exhibit.scene().look, &exhibit.outline, floor_height(&exhibit));
    let style = Style::of(look);
    let shows_stage = look.show_stage && !exhibit.is_transparent;
    let mirrors = shows_stage && style.reflection > 0.0;
    let radius = (outline.radius().max(outline.centre().y - height) * style.pool) as f32;
    let centre = outline.centre().with_y(height).as_vec3();

    let parameters = FloorParameters {
        color: style.floor.linear().to_vec3() * look.brightness as f32,
        shadow: if look.shadows { style.shadow } else { 0.0 },
        background: style.background.linear().to_vec3(),
        reflection: if mirrors { style.reflection as f32 } else { 0.0 },
        centre: centre.xz(),
        radius,
        grid: f32::from(style.grid),
    };
    let mirror_size = if mirrors {
        (picture.size / 2).max(UVec2::ONE)
    } else {
        UVec2::ONE
    };
    let resized = camera::resize(&mut images, &set.mirror_image, mirror_size);
    if resized
        || materials
            .get(&set.material)
            .is_none_or(|material| material.parameters != parameters)
    {
        materials.insert(
            &set.material,
            FloorMaterial {
                parameters,
                mirror: set.mirror_image.clone(),
            },
        )?;
    }
    let visibility = if shows_stage {
        Visibility::Visible
    } else {
        Visibility::Hidden
    };
    commands.entity(set.floor).insert((
        Transform::from_translation(centre).with_scale(Vec3::splat(radius)),
        visibility,
    ));
    if let Some(centre) = reference_cube(&exhibit).filter(|_| shows_stage) {
        let paint = Paint::plain(scene::Color::hex(0xbcc8dc), Surface::Matte);
        canvas.solids.add(
            MeshShape::Box(Vec3::ONE),
            Transform::from_translation(centre.as_vec3()),
            paint,
        );
    }

    let turn = Quat::from_rotation_y(look.light_azimuth_deg.to_radians() as f32);
    let room = if look.stage == Stage::Gallery {
        &set.dark_room
    } else {
        &set.bright_room
    };
    let room = EnvironmentMapLight {
        intensity: 0.6 * look.brightness as f32,
        rotation: turn,
        ..room.clone()
    };
    commands
        .entity(set.light)
        .insert(main_light(look, turn, &viewpoint, &exhibit));

    cameras.get_mut(*main_camera)?.clear_color = if exhibit.is_transparent {
        Color::NONE
    } else {
        style.background.linear().into()
    }
    .into();
    commands.entity(*main_camera).insert((room.clone(), bloom(look)));

    let mut mirror = cameras.get_mut(set.mirror)?;
    (mirror.is_active, mirror.order, mirror.clear_color) = (mirrors, -2, Color::NONE.into());
    let flip = DVec3::new(1.0, -1.0, 1.0);
    let eye = (viewpoint.eye() * flip + DVec3::Y * 2.0 * height).as_vec3();
    let [forward, up] = [DVec3::NEG_Z, DVec3::Y].map(|axis| (viewpoint.rotation * axis * flip).as_vec3());
    commands.entity(set.mirror).insert((
        Transform::from_translation(eye).looking_to(forward, up),
        viewpoint.projection(),
        room,
    ));
    Ok(())
}

fn main_light(look: &Look, turn: Quat, viewpoint: &Viewpoint, exhibit: &Exhibit) -> impl Bundle {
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
        Transform::from_rotation(turn * Quat::from_rotation_x(-look.light_elevation_deg.to_radians() as f32)),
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
