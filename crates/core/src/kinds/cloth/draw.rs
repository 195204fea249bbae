use super::{Cloth, ClothSurface};
use crate::{
    draw::{Canvas, ColorTable, Paint, Sheet},
    kinds::sparks::{Sparks, draw::paint_sparks},
    library::{Primitive, primitive::pick},
    look::shows_own_materials,
    prelude::*,
    track::{Shown, ShownTime},
};

pub fn paint(cloths: Query<(&Active<Cloth>, &ClothSurface, &Sparks, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    for (settings, surface, torn_threads, shown, mut canvas) in cloths {
        // The points of a new or torn cloth may arrive before its surface, or after it.
        if surface.uvs.len() != shown.points.len() {
            continue;
        }
        let positions: Vec<Vec3> = shown.points.iter().map(|point| point.position.as_vec3()).collect();
        let plain = Cloth::default();
        let is_colored = settings.colors != plain.colors || settings.pattern != plain.pattern;
        let is_dressed = surface.draped.iter().any(|part| part.primitive.has_look());
        if is_dressed && settings.show_strain.is_none() && shows_own_materials(settings.own_materials, is_colored) {
            let paint = Paint::finished(settings.colors.at(0.5), settings.finish);
            paint_model(
                surface,
                &positions,
                paint.with_glow(settings.glow - plain.glow),
                &mut canvas,
            );
        } else {
            canvas.sheets.add(colored(positions, settings, surface));
        }
        if settings.wireframe {
            canvas.wireframe(&surface.triangles, &shown.points, surface.spacing);
        }
        let thread_color = PointColors::Plain(settings.colors.at(1.0));
        paint_sparks(torn_threads, time.lag, &thread_color, 2.0, &mut canvas);
    }
}

fn paint_model(surface: &ClothSurface, positions: &[Vec3], paint: Paint, canvas: &mut Canvas) {
    for part in surface.draped.iter() {
        let mut sheet = Sheet::new(part.primitive.clone(), paint);
        sheet.positions = pick(positions, &part.points);
        sheet.smooth(&part.smoothing_groups);
        sheet.is_open = !surface.is_closed;
        canvas.sheets.add(sheet);
    }
}

fn colored(positions: Vec<Vec3>, settings: &Cloth, surface: &ClothSurface) -> Sheet {
    let points = positions.len();
    let primitive = Primitive {
        positions,
        uvs: [surface.uvs.clone(), Vec::new()],
        indices: surface.triangles.as_flattened().into(),
        ..Primitive::default()
    };
    let mut sheet = Sheet::new(primitive, Paint::white(settings.finish).with_glow(settings.glow));
    if let Some(full_scale) = settings.show_strain.filter(|_| surface.strains.len() == points) {
        let colors = ColorTable::new(|shade| Palette::ColdToWarm.at(shade));
        let color = |strain: &f32| colors.at(strain / full_scale as f32).extend(1.0);
        sheet.colors = surface.strains.iter().map(color).collect();
    } else if surface.texture.is_some() {
        sheet.pattern.clone_from(&surface.texture);
    } else {
        let colors = ColorTable::new(|shade| settings.colors.at(shade));
        sheet.colors = surface.uvs.iter().map(|uv| colors.at(uv.x).extend(1.0)).collect();
    }
    sheet
}
