//! The picture, and the camera that frames the scene in it.

use bevy::{
    camera::{Exposure, Hdr, RenderTarget, visibility::RenderLayers},
    core_pipeline::tonemapping::Tonemapping,
    light::cluster::{ClusterConfig, ClusterFarZMode, ClusterZConfig, GlobalClusterSettings},
    math::{DQuat, DVec2, DVec3},
    prelude::*,
    render::render_resource::{TextureFormat, TextureUsages},
};

use kinetarium_core::draw::{DrawCamera, DrawView, Focus};

use super::{Exhibit, finish::Finish, lens::Lens, stage};
use crate::{scene, sim::Ear};

/// The share of the frame's width and height that the scene may fill.
const FILL: f64 = 0.88;

/// The image that the scene is drawn into. Whoever shows it sets its size.
#[derive(Resource)]
pub struct Picture {
    pub image: Handle<Image>,
    pub size: UVec2,
    /// Where it is only a part of a frame: the frame's size, and the place of this part's corner in it.
    pub crop: Option<(UVec2, UVec2)>,
}

impl Picture {
    pub fn new(size: UVec2, world: &mut World) -> Self {
        Self {
            image: world
                .resource_mut::<Assets<Image>>()
                .add(render_target(size, TextureFormat::Rgba8UnormSrgb)),
            size,
            crop: None,
        }
    }

    pub fn frame_size(&self) -> UVec2 {
        self.crop.map_or(self.size, |(whole, _)| whole)
    }

    /// Its corner and its size as shares of the frame, from the top left.
    pub(super) fn window(&self) -> [DVec2; 2] {
        let corner = self.crop.map_or(UVec2::ZERO, |(_, corner)| corner);
        [corner, self.size].map(|pixels| pixels.as_dvec2() / self.frame_size().as_dvec2())
    }
}

/// Where the camera is, with everything that the settings left open worked out.
#[derive(Resource, Clone, Debug, Default)]
pub struct Viewpoint {
    pub target: DVec3,
    pub distance: f64,
    pub rotation: DQuat,
    /// The tangents of half the horizontal and vertical angles of view.
    pub spread: DVec2,
    /// The tangents of the angles from the camera's axis to the middle of the picture.
    pub offset: DVec2,
}

impl Viewpoint {
    pub fn frame(camera: &scene::Camera, points: &[DVec3], size: UVec2) -> Self {
        let rotation = DQuat::from_rotation_y(camera.azimuth_deg.to_radians())
            * DQuat::from_rotation_x(-camera.elevation_deg.to_radians());
        let spread = size.as_dvec2() / f64::from(size.min_element()) * (camera.fov_deg.to_radians() / 2.0).tan();
        let slope = spread * FILL;
        let seen = || points.iter().map(|&point| rotation.inverse() * point);
        // How far each side of the view's pyramid must be pushed out to hold every point.
        let reach = |sign: f64| {
            seen()
                .map(|p| p.truncate() * sign + slope * p.z)
                .fold(DVec2::MIN, DVec2::max)
        };
        let upper = reach(1.0);
        let lower = reach(-1.0);
        let depth = seen().map(|point| point.z).sum::<f64>() / points.len() as f64;
        let aim = camera.target.map_or(((upper - lower) / 2.0).extend(depth), |target| {
            rotation.inverse() * target
        });
        let fitting = ((upper - aim.truncate()).max(lower + aim.truncate()) / slope).max_element() - aim.z;
        let distance = camera.distance.unwrap_or(fitting.max(0.05)) / camera.zoom;
        Self {
            target: rotation * aim,
            distance,
            rotation,
            spread,
            offset: DVec2::ZERO,
        }
    }

    pub fn eye(&self) -> DVec3 {
        self.target + self.rotation * DVec3::Z * self.distance
    }

    pub fn transform(&self) -> Transform {
        Transform::from_translation(self.eye().as_vec3()).with_rotation(self.rotation.as_quat())
    }

    /// The line of sight through a place in the picture, given from −1 to 1 with y up. It is a metre deep.
    pub fn sight(&self, place: DVec2) -> DVec3 {
        self.rotation * (self.offset + place * self.spread).extend(-1.0)
    }

    /// Where a point is in the picture, from −1 to 1 with y up, and its depth. A point behind the camera has neither.
    pub fn project(&self, point: DVec3) -> Option<(DVec2, f64)> {
        let seen = self.rotation.inverse() * (point - self.eye());
        (-seen.z > f64::from(self.near())).then(|| ((seen.truncate() / -seen.z - self.offset) / self.spread, -seen.z))
    }

    pub fn ear(&self) -> Ear {
        Ear {
            middle: self.target,
            right: self.rotation * DVec3::X * self.distance * self.spread.x,
            notes: Vec::new(),
        }
    }

    /// A still camera with this view, to be moved by hand.
    pub fn as_camera(&self, exhibit: &Exhibit) -> scene::Camera {
        scene::Camera {
            target: Some(self.target - exhibit.shift),
            distance: Some(self.distance),
            zoom: 1.0,
            ..exhibit.camera()
        }
    }

    pub(super) fn near(&self) -> f32 {
        self.distance as f32 * 0.01
    }
}

#[derive(Component)]
pub struct MainCamera;

/// What the main camera and the floor's mirror have in common. Light is in units where 1 is the screen's white.
pub fn common_settings(target: &Handle<Image>) -> impl Bundle {
    (
        Camera3d::default(),
        RenderTarget::from(target.clone()),
        Hdr,
        Tonemapping::None,
        Exposure { ev100: -1.2f32.log2() },
        // One cluster, which does not depend on the frame before.
        ClusterConfig::XYZ {
            dimensions: UVec3::ONE,
            z_config: ClusterZConfig {
                first_slice_depth: 0.0,
                far_z_mode: ClusterFarZMode::Constant(1e4),
            },
            dynamic_resizing: false,
        },
    )
}

/// On the GPU, Bevy lists lights in no fixed order, and loses spot lights where there is one cluster.
pub fn list_lights_on_cpu(mut settings: ResMut<GlobalClusterSettings>) {
    settings.gpu_clustering = None;
}

pub fn render_target(size: UVec2, format: TextureFormat) -> Image {
    let mut image = Image::new_target_texture(size.x, size.y, format, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    Image {
        data: None,
        copy_on_resize: false,
        ..image
    }
}

/// Gives the render target behind `handle` this size, and returns whether that changed it.
pub fn resize(images: &mut Assets<Image>, handle: &Handle<Image>, size: UVec2) -> bool {
    let format = images
        .get(handle)
        .filter(|image| image.size() != size)
        .map(|image| image.texture_descriptor.format);
    format.is_some_and(|format| images.insert(handle, render_target(size, format)).is_ok())
}

pub fn spawn(mut commands: Commands, picture: Res<Picture>) {
    commands.init_resource::<Viewpoint>();
    commands.spawn((
        MainCamera,
        DrawCamera,
        common_settings(&picture.image),
        Camera { order: -1, ..default() },
        RenderLayers::from_layers(&[0, stage::FLOOR_LAYER]),
        Finish::default(),
    ));
}

pub fn aim(
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    mut images: ResMut<Assets<Image>>,
    mut viewpoint: ResMut<Viewpoint>,
    camera: Single<(&mut Transform, &mut Projection, &mut Camera, &mut Finish), With<MainCamera>>,
) {
    resize(&mut images, &picture.image, picture.size);
    *viewpoint = exhibit.viewpoint(picture.frame_size());

    let (mut transform, mut projection, mut camera, mut finish) = camera.into_inner();
    finish.transparency = exhibit.is_transparent.into();
    finish.vignette = exhibit.scene().look.vignette as f32;
    finish.filmic = exhibit.scene().look.filmic.into();
    *transform = viewpoint.transform();
    (*projection, camera.sub_camera_view) = Lens::of(&viewpoint, &picture).projection();
    let [corner, size] = picture.window();
    finish.window = corner.extend(size.x).extend(size.y).as_vec4();
}

pub fn write_draw_view(
    exhibit: Res<Exhibit>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
    mut view: ResMut<DrawView>,
) {
    *view = draw_view(&exhibit, &viewpoint, picture.frame_size());
}

pub fn draw_view(exhibit: &Exhibit, viewpoint: &Viewpoint, size: UVec2) -> DrawView {
    let look = &exhibit.scene().look;
    let picture_height = 2.0 * viewpoint.spread.y;
    DrawView {
        eye: viewpoint.eye(),
        picture_height: picture_height as f32,
        pixel_size: picture_height / f64::from(size.y),
        brightness: look.brightness as f32,
        wall_light: stage::wall_light(look),
        exposure: 1.0,
        occlusion: if exhibit.is_draft {
            0.0
        } else {
            look.ambient_occlusion as f32
        },
        contact_shadows: f32::from(look.contact_shadows && !exhibit.is_draft),
        occlusion_reach: 0.12 * exhibit.outline.radius() as f32,
        is_draft: exhibit.is_draft,
        is_light_stage: exhibit.has_light_background(),
        focus: Some(Focus {
            distance: viewpoint.distance,
            centre: exhibit.outline.centre(),
            radius: exhibit.outline.radius(),
            height: exhibit.outline.centre().y - stage::floor_height(exhibit),
        }),
        is_capturing: false,
    }
}

#[cfg(test)]
mod tests {
    use kinetarium_solvers::random::Random;

    use super::*;

    #[test]
    fn any_scene_fills_any_frame_without_leaving_it() {
        let mut random = Random::new(4);
        for _ in 0..200 {
            let points: Vec<DVec3> = (0..20)
                .map(|_| random.in_cone(DVec3::X, 2.0) * random.between(1.0, 9.0))
                .collect();
            let size = UVec2::new(100 + random.below(4000) as u32, 100 + random.below(4000) as u32);
            let camera = scene::Camera {
                azimuth_deg: random.between(-180.0, 180.0),
                elevation_deg: random.between(-90.0, 90.0),
                target: (random.unit() < 0.5).then_some(DVec3::ONE),
                ..default()
            };
            let view = Viewpoint::frame(&camera, &points, size);
            let seen = points
                .iter()
                .map(|&point| view.rotation.inverse() * (point - view.eye()));
            let filled = seen
                .map(|p| (p.truncate().abs() / -p.z / view.spread).max_element())
                .fold(0.0, f64::max);
            assert!((filled - FILL).abs() < 1e-9, "{filled}");
        }
    }
}
