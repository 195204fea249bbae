//! The reference video, as a sheet in the picture.

use std::sync::Arc;

use bevy::{
    asset::{RenderAssetUsages, load_internal_asset, uuid_handle},
    camera::visibility::{NoFrustumCulling, RenderLayers},
    light::NotShadowCaster,
    math::{DQuat, DVec2, DVec3},
    prelude::*,
    render::render_resource::{AsBindGroup, Extent3d, TextureDimension, TextureFormat},
    shader::ShaderRef,
};

use super::{Exhibit, Viewpoint, decoder::Decoder, stage::FLOOR_LAYER};
use crate::scene::{
    Placement, Reference, Scene,
    media::{self, Footage},
};

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-0000000000f1");
/// A sheet that is in front stands at this share of the way from the eye.
const FRONT: f64 = 0.1;

pub(super) fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../assets/shaders/video.wgsl", Shader::from_wgsl);
    app.add_plugins(MaterialPlugin::<VideoMaterial>::default());
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub(super) struct VideoMaterial {
    #[uniform(0)]
    tint: Vec4,
    #[texture(1)]
    #[sampler(2)]
    frame: Handle<Image>,
}

impl Material for VideoMaterial {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        if self.tint.w < 1.0 {
            AlphaMode::Blend
        } else {
            AlphaMode::Opaque
        }
    }
}

/// A scene's reference video, if it has one that can be read.
pub struct Video<'a> {
    pub reference: &'a Reference,
    pub footage: Arc<Footage>,
}

/// A rectangle that faces +z before it is turned.
struct Sheet {
    centre: DVec3,
    rotation: DQuat,
    size: DVec2,
}

impl<'a> Video<'a> {
    pub fn of(scene: &'a Scene) -> Option<Self> {
        let reference = scene.reference.as_ref()?;
        let footage = media::video(&scene.library, &reference.path).ok()?;
        Some(Self { reference, footage })
    }

    /// The size of what it shows, in metres.
    fn size(&self) -> DVec2 {
        self.footage.size.as_dvec2() * self.reference.width / f64::from(self.footage.size.x)
    }

    pub fn frame_at(&self, time: f64) -> u64 {
        self.footage.frame_at(self.reference.video_time(time))
    }

    /// The scene's time at a frame.
    pub fn time_of(&self, frame: u64) -> f64 {
        self.reference.scene_time(frame as f64 / self.footage.fps)
    }

    /// Where it appears to be.
    fn sheet(&self, viewpoint: &Viewpoint) -> Sheet {
        if self.reference.placement != Placement::Beside {
            return Sheet {
                centre: self.reference.position,
                rotation: DQuat::IDENTITY,
                size: self.size(),
            };
        }
        let room = viewpoint.spread * DVec2::new(1.0, 2.0) * viewpoint.distance;
        Sheet {
            centre: viewpoint.eye() + viewpoint.sight(DVec2::new(-0.5, 0.0)) * viewpoint.distance,
            rotation: viewpoint.rotation,
            size: self.size() * (room / self.size()).min_element(),
        }
    }

    /// The place in the scene that the video shows along a line of sight.
    pub fn place_along(&self, sight: DVec3, viewpoint: &Viewpoint) -> Option<DVec3> {
        let sheet = self.sheet(viewpoint);
        let eye = sheet.rotation.inverse() * (viewpoint.eye() - sheet.centre);
        let sight = sheet.rotation.inverse() * sight;
        let share = (eye - sight * eye.z / sight.z).truncate() / sheet.size;
        (share.abs().max_element() <= 0.5).then(|| self.reference.position + (share * self.size()).extend(0.0))
    }

    /// Where the video appears to show a place of the scene.
    pub fn apparent_place(&self, place: DVec3, viewpoint: &Viewpoint) -> DVec3 {
        let sheet = self.sheet(viewpoint);
        let share = (place - self.reference.position).truncate() / self.size();
        sheet.centre + sheet.rotation * (share * sheet.size).extend(0.0)
    }

    /// The sheet is scaled about the eye, where it looks the same, until it is behind or in front of the objects.
    fn transform(&self, viewpoint: &Viewpoint, radius: f64) -> Transform {
        let sheet = self.sheet(viewpoint);
        let eye = viewpoint.eye();
        let scale = match self.reference.placement {
            Placement::Behind => 1.0 + (3.0 * radius / (eye.z - sheet.centre.z).abs()).min(50.0),
            Placement::Beside | Placement::Over { .. } => FRONT,
        };
        Transform {
            translation: eye.lerp(sheet.centre, scale).as_vec3(),
            rotation: sheet.rotation.as_quat(),
            scale: (sheet.size * scale).extend(1.0).as_vec3(),
        }
    }
}

/// The corners of a video that lies in the scene, which the camera should keep in view.
pub(super) fn framed_points(scene: &Scene) -> Vec<DVec3> {
    let video = Video::of(scene).filter(|video| video.reference.placement != Placement::Beside);
    let corners = |video: Video| [-0.5, 0.5].map(|side| video.reference.position + (video.size() * side).extend(0.0));
    video.into_iter().flat_map(corners).collect()
}

pub(super) struct Shown {
    entity: Entity,
    decoder: Decoder,
    image: Handle<Image>,
    material: Handle<VideoMaterial>,
    /// The frame's number, and its opacity.
    current: Option<(u64, f64)>,
}

pub(super) fn show(
    mut commands: Commands,
    mut exhibit: ResMut<Exhibit>,
    viewpoint: Res<Viewpoint>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<VideoMaterial>>,
    mut shown: Local<Option<Shown>>,
) -> Result {
    let video = Video::of(exhibit.scene());
    let is_current = |shown: &Shown| {
        video
            .as_ref()
            .is_some_and(|video| video.footage == shown.decoder.footage)
    };
    if let Some(old) = shown.take_if(|shown| !is_current(shown)) {
        commands.entity(old.entity).despawn();
    }
    let Some(video) = video else { return Ok(()) };
    let shown = shown.get_or_insert_with(|| {
        let material = materials.reserve_handle();
        let look = (
            Mesh3d(meshes.add(Rectangle::new(1.0, 1.0))),
            MeshMaterial3d(material.clone()),
        );
        let flags = (NotShadowCaster, NoFrustumCulling, RenderLayers::layer(FLOOR_LAYER));
        Shown {
            entity: commands.spawn((look, flags)).id(),
            decoder: Decoder::new(video.footage.clone()),
            image: images.reserve_handle(),
            material,
            current: None,
        }
    });
    commands
        .entity(shown.entity)
        .insert(video.transform(&viewpoint, exhibit.outline.radius()));
    let number = video.frame_at(exhibit.playback.time());
    let opacity = match video.reference.placement {
        Placement::Over { opacity } => opacity,
        Placement::Beside | Placement::Behind => 1.0,
    };
    if shown.current.replace((number, opacity)) == shown.current {
        return Ok(());
    }
    let size = Extent3d {
        width: shown.decoder.size.x,
        height: shown.decoder.size.y,
        depth_or_array_layers: 1,
    };
    let pixels = match shown.decoder.frame(number) {
        Ok(pixels) => pixels.to_vec(),
        Err(error) => {
            exhibit.video_error = Some(format!("{}: {error}", video.footage.file.display()));
            return Ok(());
        }
    };
    let format = TextureFormat::Rgba8UnormSrgb;
    let image = Image::new(
        size,
        TextureDimension::D2,
        pixels,
        format,
        RenderAssetUsages::RENDER_WORLD,
    );
    images.insert(&shown.image, image)?;
    let material = VideoMaterial {
        tint: Vec3::ONE.extend(opacity as f32),
        frame: shown.image.clone(),
    };
    materials.insert(&shown.material, material)?;
    Ok(())
}
