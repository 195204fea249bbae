use bevy::{color::ColorToComponents, math::Vec4};

use super::{SoftBody, SoftSurface};
use crate::{
    draw::{Canvas, Sheet, box_uvs, smooth_normals},
    prelude::*,
    track::Shown,
};

pub fn paint(bodies: Query<(&Active<SoftBody>, &SoftSurface, &Shown, &mut Canvas)>) {
    for (settings, soft, shown, mut canvas) in bodies {
        if shown.points.is_empty() {
            continue;
        }
        for skin in soft.skins.iter() {
            let rest = &skin.surface;
            let color = if rest.tint == Vec4::ZERO {
                settings.color.linear().to_vec4()
            } else {
                rest.tint
            };
            let mut sheet = Sheet::new(settings.surface, settings.glow);
            sheet.positions = skin.positions(&shown.points);
            sheet.colors = vec![color; sheet.positions.len()];
            sheet.indices = rest.triangles.as_flattened().into();
            sheet.texture.clone_from(&rest.texture);
            sheet.uvs = if canvas.has_own_material() && rest.texture.is_none() {
                box_uvs(&rest.positions, &smooth_normals(&rest.positions, &sheet.indices))
            } else {
                rest.uvs.clone()
            };
            canvas.sheets.add(sheet);
        }
        if settings.wireframe {
            canvas.wireframe(&soft.hull, &shown.points, soft.spacing);
        }
    }
}
