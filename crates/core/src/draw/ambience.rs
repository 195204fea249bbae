//! What every lit material must know of the rest of the picture: the liquid that shades and wets it, and how hollows
//! are darkened.

use bevy::{
    asset::{load_internal_asset, uuid_handle},
    light::SunDisk,
    prelude::*,
    render::render_resource::{RenderPipelineDescriptor, ShaderType},
};

use super::{Canvas, DrawView, canvas::DrawOrder};

const LAMPS: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000008");
const SHADOWS: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000009");
const LIGHTING: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-00000000000a");
const REFRACTION: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000007");

pub(super) fn plugin(app: &mut App) {
    load_internal_asset!(app, LAMPS, "shaders/lamps.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, SHADOWS, "shaders/shadows.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, LIGHTING, "shaders/lighting.wgsl", Shader::from_wgsl);
    load_internal_asset!(app, REFRACTION, "shaders/refraction.wgsl", Shader::from_wgsl);
    app.init_resource::<Ambience>();
}

#[derive(ShaderType, Clone, Default, PartialEq)]
pub struct AmbienceUniform {
    /// To the coordinates of the two textures.
    pub(super) grid_from_world: Mat4,
    pub(super) wetness_from_world: Mat4,
    /// The liquid's optical depth in a metre.
    pub(super) absorption: Vec3,
    pub(super) caustics: f32,
    /// The side of a cell of its grid, in metres.
    pub(super) cell: f32,
    pub(super) wetting: f32,
    occlusion: f32,
    contact_shadows: f32,
    /// How far those two look, in metres.
    reach: f32,
    /// A bit for each of `FEATURES`.
    features: u32,
}

/// The definitions that turn on parts of lighting.wgsl, so that a scene pays only for those that it uses.
const FEATURES: [&str; 9] = [
    "BULBS",
    "BULB_SHADOWS",
    "PANELS",
    "SOFT_SHADOWS",
    "OCCLUSION",
    "CONTACT_SHADOWS",
    "CAUSTICS",
    "WETTING",
    "SOFT_BULB_SHADOWS",
];

/// The part of a pipeline's key that the ambience decides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Features(u32);

impl AmbienceUniform {
    pub fn features(&self) -> Features {
        Features(self.features)
    }
}

impl Features {
    pub fn define(self, descriptor: &mut RenderPipelineDescriptor) {
        let used = (0..).zip(FEATURES).filter(|(bit, _)| self.0 >> bit & 1 == 1);
        if let Some(fragment) = &mut descriptor.fragment {
            fragment.shader_defs.extend(used.map(|(_, name)| name.into()));
        }
    }
}

/// A material that uses lighting.wgsl binds these at 110 to 113.
#[derive(Resource, Clone, Default, PartialEq)]
pub struct Ambience {
    pub uniform: AmbienceUniform,
    pub fullness: Option<Handle<Image>>,
    pub wetness: Option<Handle<Image>>,
}

pub trait AmbientMaterial: Asset {
    fn ambience(&self) -> &AmbienceUniform;
    fn set_ambience(&mut self, ambience: &Ambience);
}

/// Only the first liquid that asks for it casts a shadow, and only the first wets things.
pub(super) fn gather(
    order: Res<DrawOrder>,
    canvases: Query<&Canvas>,
    view: Res<DrawView>,
    (points, spots, panels): (Query<&PointLight>, Query<&SpotLight>, Query<&RectLight>),
    suns: Query<(&DirectionalLight, &SunDisk)>,
    mut ambience: ResMut<Ambience>,
) {
    *ambience = Ambience::default();
    if view.occlusion > 0.0 || view.contact_shadows > 0.0 {
        ambience.uniform.occlusion = view.occlusion;
        ambience.uniform.contact_shadows = view.contact_shadows;
        ambience.uniform.reach = view.occlusion_reach;
    }
    for canvas in canvases
        .iter_many(order.iter().rev())
        .filter(|canvas| !canvas.is_hidden)
    {
        canvas.liquid.add_to(&mut ambience, view.is_draft);
    }
    let points = points.iter().map(|own| (own.shadow_maps_enabled, own.radius));
    let spots = spots.iter().map(|own| (own.shadow_maps_enabled, own.radius));
    let bulbs: Vec<(bool, f32)> = points.chain(spots).collect();
    let has_soft_bulb = bulbs.iter().any(|&(has_shadow, radius)| has_shadow && radius > 0.0);
    let has_soft_sun = suns
        .iter()
        .any(|(sun, disc)| sun.shadow_maps_enabled && disc.angular_size > 0.0);
    let used: [bool; FEATURES.len()] = [
        !bulbs.is_empty(),
        bulbs.iter().any(|&(has_shadow, _)| has_shadow),
        !panels.is_empty(),
        has_soft_bulb || has_soft_sun,
        view.occlusion > 0.0,
        view.contact_shadows > 0.0,
        ambience.fullness.is_some(),
        ambience.wetness.is_some(),
        has_soft_bulb,
    ];
    ambience.uniform.features = (0..).zip(used).map(|(bit, is_used)| u32::from(is_used) << bit).sum();
}

/// Hands the ambience to each material. A liquid's textures are new in every frame, and so must be bound again.
pub fn spread_ambience<M: AmbientMaterial>(ambience: Res<Ambience>, mut materials: ResMut<Assets<M>>) {
    let has_textures = ambience.fullness.is_some() || ambience.wetness.is_some();
    let stale = materials
        .iter()
        .filter(|(_, own)| has_textures || *own.ambience() != ambience.uniform);
    for id in stale.map(|(id, _)| id).collect::<Vec<AssetId<M>>>() {
        if let Some(mut material) = materials.get_mut(id) {
            material.set_ambience(&ambience);
        }
    }
}
