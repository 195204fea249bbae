//! Where a liquid has been, as a texture.

use bevy::{
    asset::RenderAssetUsages,
    image::ImageSampler,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat},
};

use super::{Ambience, Canvas, Liquid};
use crate::kinds::fluid::Wetness;

/// The most cells from the middle of the wet places, along each axis.
const REACH: i32 = 80;

#[derive(Default)]
pub struct WetnessMap {
    painted: Option<Image>,
    image: Option<Handle<Image>>,
    from_world: Mat4,
    strength: f32,
}

impl WetnessMap {
    pub fn add_to(&self, ambience: &mut Ambience) {
        if self.image.is_some() {
            ambience.wetness.clone_from(&self.image);
            ambience.uniform.wetness_from_world = self.from_world;
            ambience.uniform.wetting = self.strength;
        }
    }
}

impl Liquid {
    pub fn wet(&mut self, wetness: &Wetness, strength: f32) {
        let places = || wetness.cells.keys().copied();
        let (Some(low), Some(high)) = (places().reduce(IVec3::min), places().reduce(IVec3::max)) else {
            return;
        };
        let sum: bevy::math::I64Vec3 = places().map(|place| place.as_i64vec3()).sum();
        let middle = (sum / wetness.cells.len() as i64).as_ivec3();
        // A ring of dry cells is round them.
        let low = low.max(middle.saturating_sub(IVec3::splat(REACH))) - 1;
        let size = high.min(middle.saturating_add(IVec3::splat(REACH))) + 2 - low;
        let mut texels = vec![0; size.element_product() as usize];
        for (place, wet) in &wetness.cells {
            let place = place.saturating_sub(low);
            if place.cmpgt(IVec3::ZERO).all() && place.cmplt(size - 1).all() {
                texels[place.dot(IVec3::new(1, size.x, size.x * size.y)) as usize] = (wet * 255.0) as u8;
            }
        }
        let [width, height, depth_or_array_layers] = size.as_uvec3().to_array();
        let extent = Extent3d {
            width,
            height,
            depth_or_array_layers,
        };
        let mut image = Image::new(
            extent,
            TextureDimension::D3,
            texels,
            TextureFormat::R8Unorm,
            RenderAssetUsages::RENDER_WORLD,
        );
        image.sampler = ImageSampler::linear();
        let world_from_map =
            Mat4::from_translation(low.as_vec3() * wetness.cell) * Mat4::from_scale(size.as_vec3() * wetness.cell);
        self.wetness.painted = Some(image);
        self.wetness.from_world = world_from_map.inverse();
        self.wetness.strength = strength;
    }
}

pub fn show_wetness(canvases: Query<&mut Canvas>, mut images: ResMut<Assets<Image>>) -> Result {
    for mut canvas in canvases {
        let map = &mut canvas.liquid.wetness;
        match map.painted.take() {
            Some(image) => {
                let handle = map.image.get_or_insert_with(|| images.reserve_handle());
                images.insert(&*handle, image)?;
            }
            None => map.image = None,
        }
    }
    Ok(())
}
