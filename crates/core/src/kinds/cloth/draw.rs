use super::{Cloth, ClothSurface, Pattern};
use crate::{
    draw::{Canvas, ColorTable, Sheet},
    kinds::sparks::{Sparks, draw::paint_sparks},
    prelude::*,
    track::{Shown, ShownTime},
};

pub fn paint(cloths: Query<(&Active<Cloth>, &ClothSurface, &Sparks, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, surface, torn_threads, shown, mut canvas) in cloths {
        // The points of a new or torn cloth may arrive before its surface, or after it.
        if surface.uvs.len() != shown.points.len() {
            continue;
        }
        let mut sheet = Sheet::new(settings.surface, settings.glow);
        sheet.positions = shown.points.iter().map(|point| point.position.as_vec3()).collect();
        sheet.indices = surface.triangles.as_flattened().into();
        if canvas.has_own_material() {
            sheet.uvs.clone_from(&surface.uvs);
        } else {
            color(&mut sheet, settings, surface);
        }
        canvas.sheets.add(sheet);
        if settings.wireframe {
            canvas.wireframe(&surface.triangles, &shown.points, surface.spacing);
        }
        let thread_color = PointColors::Plain(settings.colors.at(1.0));
        paint_sparks(torn_threads, time.lag, &thread_color, 2.0, &mut canvas);
    }
}

fn color(sheet: &mut Sheet, settings: &Cloth, surface: &ClothSurface) {
    let points = sheet.positions.len();
    if let Some(full_scale) = settings.show_strain.filter(|_| surface.strains.len() == points) {
        let colors = ColorTable::new(|shade| Palette::ColdToWarm.at(shade));
        let color = |strain: &f32| colors.at(strain / full_scale as f32).extend(1.0);
        sheet.colors = surface.strains.iter().map(color).collect();
    } else if surface.texture.is_some() {
        let is_solid = !matches!(settings.pattern, Pattern::Image { .. });
        sheet.colors = vec![Vec3::ONE.extend(is_solid.into()); points];
        // Just inside the edge, since a texture repeats.
        sheet.uvs = surface.uvs.iter().map(|uv| uv * 0.994 + 0.003).collect();
        sheet.texture.clone_from(&surface.texture);
    } else {
        let colors = ColorTable::new(|shade| settings.colors.at(shade));
        sheet.colors = surface.uvs.iter().map(|uv| colors.at(uv.x).extend(1.0)).collect();
    }
}
