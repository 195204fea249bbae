//! The soft light that surrounds a scene: a cube map of a room with three large lamps, made in code.

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::render_resource::{Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension},
};
use half::f16;
use kinetarium_core::draw::{Lamp, LampShape};

/// Each lamp's direction, its angular radius in radians, and its light. The first stands where the main light does.
const LAMPS: [(Vec3, f32, Vec3); 3] = [
    (Vec3::new(0.0, 0.8, 0.6), 0.36, Vec3::new(7.0, 6.7, 6.2)),
    (Vec3::new(0.95, 0.25, 0.1), 0.3, Vec3::new(2.0, 2.3, 2.9)),
    (Vec3::new(-0.55, 0.4, -0.75), 0.28, Vec3::new(4.0, 4.1, 4.6)),
];

/// `walls` is the light that comes from everywhere else.
pub fn environment(walls: f32, images: &mut Assets<Image>) -> EnvironmentMapLight {
    const SPECULAR_LEVELS: u32 = 7;
    // Bevy picks the level by roughness, whose square is about the angle of the blur.
    let blurs = (0..SPECULAR_LEVELS).map(|level| 0.04 + (level as f32 / (SPECULAR_LEVELS - 1) as f32).powi(2));
    EnvironmentMapLight {
        diffuse_map: images.add(cube_map(16, &[1.0], walls)),
        specular_map: images.add(cube_map(
            1 << (SPECULAR_LEVELS - 1),
            &blurs.collect::<Vec<f32>>(),
            walls,
        )),
        ..default()
    }
}

/// The room's lamps as suns.
pub fn lamps(rotation: Quat, intensity: f32) -> impl Iterator<Item = Lamp> {
    LAMPS.into_iter().map(move |(toward, radius, light)| Lamp {
        transform: Transform::default().looking_to(-(rotation * toward), Vec3::Y),
        color: light / light.max_element(),
        strength: intensity * light.max_element() * radius * radius,
        shape: LampShape::Sun { angle: 2.0 * radius },
        casts_shadows: false,
    })
}

fn light_from(direction: Vec3, blur: f32, walls: f32) -> Vec3 {
    let lamp = |(toward, radius, light): (Vec3, f32, Vec3)| {
        // Blurring spreads a lamp and keeps its power.
        let reach = radius.hypot(blur);
        let edge = ((reach - direction.angle_between(toward)) / (2.0 * blur) + 0.5).clamp(0.0, 1.0);
        light * (radius / reach).powi(2) * edge * edge * (3.0 - 2.0 * edge)
    };
    LAMPS.into_iter().map(lamp).sum::<Vec3>() + walls * (0.8 + 0.2 * direction.y)
}

fn cube_map(size: u32, blurs: &[f32], walls: f32) -> Image {
    let mut data = Vec::new();
    for face in 0..6 {
        for (level, &blur) in blurs.iter().enumerate() {
            let side = size >> level;
            for texel in 0..side * side {
                let [u, v] = [texel % side, texel / side].map(|place| (2 * place + 1) as f32 / side as f32 - 1.0);
                let faces = [
                    [1.0, -v, -u],
                    [-1.0, -v, u],
                    [u, 1.0, v],
                    [u, -1.0, -v],
                    [u, -v, 1.0],
                    [-u, -v, -1.0],
                ];
                // Cube maps are left-handed.
                let direction = (Vec3::from(faces[face]) * Vec3::new(1.0, 1.0, -1.0)).normalize();
                let light = light_from(direction, blur, walls).extend(1.0);
                data.extend(
                    light
                        .to_array()
                        .into_iter()
                        .flat_map(|channel| f16::from_f32(channel).to_le_bytes()),
                );
            }
        }
    }
    let extent = Extent3d {
        width: size,
        height: size,
        depth_or_array_layers: 6,
    };
    let mut image = Image::new_uninit(
        extent,
        TextureDimension::D2,
        TextureFormat::Rgba16Float,
        RenderAssetUsages::RENDER_WORLD,
    );
    image.data = Some(data);
    image.texture_descriptor.mip_level_count = blurs.len() as u32;
    image.texture_view_descriptor = Some(TextureViewDescriptor {
        dimension: Some(TextureViewDimension::Cube),
        ..default()
    });
    image
}
