use super::{SoftBody, SoftSurface};
use crate::{
    draw::{Canvas, Paint, Sheet, box_uvs},
    look::shows_own_materials,
    prelude::*,
    track::Shown,
};

pub fn paint(bodies: Query<(&Active<SoftBody>, &SoftSurface, &Shown, &mut Canvas)>) {
    let plain = SoftBody::default();
    for (settings, soft, shown, mut canvas) in bodies {
        if shown.points.is_empty() {
            continue;
        }
        let has_own_materials = shows_own_materials(settings.own_materials, settings.color != plain.color);
        for skin in soft.skins.iter() {
            let rest = &skin.surface;
            let paint = Paint::finished(settings.color, settings.finish).with_glow(settings.glow);
            let mut sheet = Sheet::new(rest.clone(), paint);
            sheet.thickness = soft.thickness;
            sheet.positions = skin.positions(&shown.points);
            sheet.smooth(&skin.smoothing_groups);
            if has_own_materials && rest.has_look() {
                sheet.paint.glow -= plain.glow;
            } else {
                sheet.material = None;
                sheet.colors.clear();
            }
            if canvas.has_own_material() && rest.uvs[0].is_empty() {
                sheet.uvs[0] = box_uvs(&rest.positions, &rest.normals);
            }
            canvas.sheets.add(sheet);
        }
        if settings.wireframe {
            canvas.wireframe(&soft.hull, &shown.points, soft.spacing);
        }
    }
}
