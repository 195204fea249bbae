//! The room: its background, its floor with the mirror image in that, and its light.

use std::sync::{Arc, LazyLock};

use bevy::{
    camera::visibility::{NoFrustumCulling, RenderLayers},
    light::NotShadowCaster,
    math::DVec3,
    prelude::*,
    render::render_resource::TextureFormat,
};
use kinetarium_core::{
    draw::{Canvas, MeshShape, Paint, to_mesh},
    library::Primitive,
    look::{Finish, Surface},
};

use super::{
    Exhibit, Picture, Viewpoint,
    camera::{self, MainCamera},
    environment::Environment,
    floor::{self, FloorMaterial, FloorParameters},
    lens::Lens,
    studio,
    style::Style,
};
use crate::scene::{self, Look, Stage};

/// The floor has a render layer of its own, which its mirror camera leaves out.
pub const FLOOR_LAYER: usize = 1;
/// The strength of the room with three lamps, at a brightness of 1.
const ROOM_STRENGTH: f32 = 0.6;

static SWEEP: LazyLock<Arc<Primitive>> = LazyLock::new(|| floor::sweep().into());

/// The stage's entities and assets, which last as long as the app.
#[derive(Resource)]
pub struct StageParts {
    floor: Entity,
    sweep: Entity,
    dome: Entity,
    mirror: Entity,
    material: Handle<FloorMaterial>,
    mirror_image: Handle<Image>,
    /// With the light of its walls.
    room: Option<(f32, EnvironmentMapLight)>,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Environment>()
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
        mirror: mirror_image.clone(),
        ..default()
    });
    let shapes = [
        Plane3d::new(Vec3::Y, Vec2::ONE).into(),
        to_mesh(floor::sweep()),
        to_mesh(floor::dome()),
    ];
    let [floor, sweep, dome] = shapes.map(|mesh| {
        let look = (Mesh3d(meshes.add(mesh)), MeshMaterial3d(material.clone()));
        commands
            .spawn((
                look,
                NotShadowCaster,
                NoFrustumCulling,
                RenderLayers::layer(FLOOR_LAYER),
            ))
            .id()
    });
    let mirror_camera = Camera {
        order: -2,
        clear_color: Color::NONE.into(),
        ..default()
    };
    let mirror = commands
        .spawn((camera::common_settings(&mirror_image), mirror_camera, Msaa::Off))
        .id();
    commands.insert_resource(StageParts {
        floor,
        sweep,
        dome,
        mirror,
        material,
        mirror_image,
        room: None,
    });
}

/// The light of the made-up walls that a liquid mirrors, where the scene has no surroundings of its own.
pub fn wall_light(look: &Look) -> Option<f32> {
    let style = Style::of(look);
    style.surroundings.is_none().then_some(0.9 * style.walls)
}

/// The floor is at y = 0, unless the scene reaches below that.
pub fn floor_height(exhibit: &Exhibit) -> f64 {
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
    (exhibit.has_stage() && look.stage == Stage::Laboratory).then(|| {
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

/// The main light, and the laboratory's cube.
pub fn paint(exhibit: &Exhibit, canvas: &mut Canvas) {
    canvas.lamp(Style::of(&exhibit.scene().look).main_light);
    if let Some(centre) = reference_cube(exhibit).filter(|_| !exhibit.is_transparent) {
        let paint = Paint::new(scene::Color::hex(0xbcc8dc), Surface::Matte);
        canvas.solid(
            &MeshShape::Box(Vec3::ONE, None),
            Transform::from_translation(centre.as_vec3()),
            paint,
        );
    }
}

fn floor_centre(exhibit: &Exhibit) -> Vec3 {
    exhibit.outline.centre().with_y(floor_height(exhibit)).as_vec3()
}

/// The size that the stage is laid out by.
fn scene_radius(exhibit: &Exhibit) -> f32 {
    exhibit
        .outline
        .radius()
        .max(exhibit.outline.centre().y - floor_height(exhibit)) as f32
}

/// The studio's wall stays behind the scene, from wherever that is seen.
fn sweep_transform(exhibit: &Exhibit) -> Transform {
    Transform {
        translation: floor_centre(exhibit),
        rotation: Quat::from_rotation_y(exhibit.camera().azimuth_deg.to_radians() as f32),
        scale: Vec3::splat(scene_radius(exhibit)),
    }
}

/// What an export has in place of the floor's material and the room's cube map: a solid, and suns.
pub fn paint_for_export(exhibit: &Exhibit, canvas: &mut Canvas) {
    /// In radii of the scene.
    const FLOOR_WIDTH: f32 = 120.0;
    let look = &exhibit.scene().look;
    let style = Style::of(look);
    let finish = Finish {
        roughness: Some(style.floor_roughness.into()),
        ..Finish::of(Surface::Matte)
    };
    let paint = Paint::finished(style.floor, finish);
    if look.show_stage && look.stage == Stage::Studio {
        canvas.solid(&MeshShape::Painted(SWEEP.clone(), 0.0), sweep_transform(exhibit), paint);
    } else if look.show_stage {
        let width = FLOOR_WIDTH * scene_radius(exhibit);
        let slab = Transform::from_translation(floor_centre(exhibit) - Vec3::Y * 0.005);
        canvas.solid(
            &MeshShape::Cylinder,
            slab.with_scale(Vec3::new(width, 0.01, width)),
            paint,
        );
    }
    if style.surroundings.is_none() {
        studio::lamps(azimuth(look), ROOM_STRENGTH * look.brightness as f32).for_each(|lamp| canvas.lamp(lamp));
    }
}

fn azimuth(look: &Look) -> Quat {
    Quat::from_rotation_y(look.light_azimuth_deg.to_radians() as f32)
}

pub fn arrange(
    mut commands: Commands,
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    mut parts: ResMut<StageParts>,
    mut environment: ResMut<Environment>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<FloorMaterial>>,
    mut cameras: Query<&mut Camera>,
    main_camera: Single<Entity, With<MainCamera>>,
) -> Result {
    let scene::Scene { look, library, .. } = exhibit.scene();
    let style = Style::of(look);
    let shows_stage = exhibit.has_stage() && !exhibit.is_transparent;
    let has_mirror = shows_stage && style.reflection > 0.0 && !exhibit.is_draft;
    let radius = scene_radius(&exhibit) * style.floor_radius as f32;
    let centre = floor_centre(&exhibit);
    let surroundings = style.surroundings.as_ref();
    let backdrop = surroundings.and_then(|own| environment.backdrop(own, library, &mut images));
    let shown_surroundings = surroundings.filter(|_| backdrop.is_some());

    let parameters = FloorParameters {
        color: style.floor.linear().to_vec3(),
        paint: style.painted_shadow.map_or(-1.0, |_| look.brightness as f32),
        background: style.background.linear().to_vec3(),
        reflection: if has_mirror { style.reflection as f32 } else { 0.0 },
        toward_main_light: *style.main_light.transform.back(),
        shadow: style.painted_shadow.unwrap_or_default(),
        centre: centre.xz(),
        radius,
        grid: f32::from(style.grid),
        roughness: style.floor_roughness,
        backdrop: shown_surroundings.map_or(0.0, |own| own.strength as f32),
        backdrop_rotation: shown_surroundings.map_or(0.0, |own| own.rotation_deg as f32 / 360.0),
    };
    let mirror_size = if has_mirror { picture.size / 2 } else { UVec2::ONE };
    let was_resized = camera::resize(&mut images, &parts.mirror_image, mirror_size.max(UVec2::ONE));
    let is_current = |shown: &FloorMaterial| shown.parameters == parameters && shown.backdrop == backdrop;
    if was_resized || !materials.get(&parts.material).is_some_and(is_current) {
        let material = FloorMaterial {
            parameters,
            mirror: parts.mirror_image.clone(),
            backdrop: backdrop.clone(),
            ..default()
        };
        materials.insert(&parts.material, material)?;
    }
    let is_studio = look.stage == Stage::Studio;
    let dome = Transform::from_translation(viewpoint.eye().as_vec3()).with_scale(Vec3::splat(floor::DOME_RADIUS));
    let pieces = [
        (
            parts.floor,
            shows_stage && !is_studio,
            Transform::from_translation(centre).with_scale(Vec3::splat(radius)),
        ),
        (parts.sweep, shows_stage && is_studio, sweep_transform(&exhibit)),
        (parts.dome, backdrop.is_some() && !exhibit.is_transparent, dome),
    ];
    for (entity, is_shown, transform) in pieces {
        let visibility = if is_shown {
            Visibility::Visible
        } else {
            Visibility::Hidden
        };
        commands.entity(entity).insert((transform, visibility));
    }

    let light = surroundings.and_then(|own| environment.light(own, library, &mut images));
    let light = light.unwrap_or_else(|| {
        parts.room.take_if(|(walls, _)| *walls != style.walls);
        let (_, room) = parts
            .room
            .get_or_insert_with(|| (style.walls, studio::environment(style.walls, &mut images)));
        EnvironmentMapLight {
            intensity: ROOM_STRENGTH * look.brightness as f32,
            rotation: azimuth(look),
            ..room.clone()
        }
    });
    let clear_color = if exhibit.is_transparent {
        Color::NONE
    } else {
        style.background.linear().into()
    };
    cameras.get_mut(*main_camera)?.clear_color = clear_color.into();
    commands.entity(*main_camera).insert(light.clone());

    let (projection, part) = Lens::of(&viewpoint, &picture).mirrored().projection();
    let mut mirror_camera = cameras.get_mut(parts.mirror)?;
    mirror_camera.is_active = has_mirror;
    mirror_camera.sub_camera_view = part;
    let mirror = (mirrored(&viewpoint, floor_height(&exhibit)), projection, light);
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
