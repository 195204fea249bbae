//! Cloth and soft bodies.

use bevy::prelude::*;
use kinetarium_solvers::xpbd::{Deformable, Matter};

use crate::{
    scene::{Cloth, Palette, Pattern, SoftBody},
    sim::{Shown, objects::deformable::DeformableActor},
    view::{
        canvas::{Canvas, Shades},
        sheets::Sheet,
    },
};

/// The width of a wireframe's lines, as a share of the spacing of its points.
const WIRE_WIDTH: f32 = 0.07;

pub fn draw_cloth(settings: &Cloth, shown: &Shown, body: &Deformable, canvas: &mut Canvas) {
    let (Some(actor), Matter::Cloth(cloth)) = (shown.actor.downcast_ref::<DeformableActor>(), &body.matter) else {
        return;
    };
    let mut sheet = Sheet::new(settings.surface, settings.glow);
    sheet.positions = shown.points.iter().map(|point| point.position.as_vec3()).collect();
    sheet.indices = cloth.triangles.as_flattened().into();
    if let Some(full_scale) = settings.show_strain {
        let mut strains = vec![0f32; sheet.positions.len()];
        for (ends, strain) in cloth.strains(&body.points.positions) {
            ends.into_iter()
                .for_each(|point| strains[point] = strains[point].max(strain));
        }
        let shades = Shades::of(|shade| Palette::ColdToWarm.at(shade));
        sheet.colors = strains
            .into_iter()
            .map(|strain| shades.at(strain / full_scale as f32).extend(1.0))
            .collect();
    } else if actor.texture.is_some() {
        let is_solid = !matches!(settings.pattern, Pattern::Image { .. });
        sheet.colors = vec![Vec3::ONE.extend(is_solid.into()); sheet.positions.len()];
        // Just inside the edge, since a texture repeats.
        sheet.uvs = cloth.threads.iter().map(|thread| thread.uv * 0.994 + 0.003).collect();
        sheet.texture = actor.texture.clone();
    } else {
        let shades = Shades::of(|shade| settings.colors.at(shade));
        sheet.colors = cloth
            .threads
            .iter()
            .map(|thread| shades.at(thread.uv.x).extend(1.0))
            .collect();
    }
    if settings.wireframe {
        draw_wires(&cloth.triangles, shown, body.spacing(), canvas);
    }
    canvas.sheets.push(sheet);
    super::sparks::draw(
        &actor.sparks,
        shown.lag,
        &Shades::of(|_| settings.colors.at(1.0)),
        2.0,
        canvas,
    );
}

pub fn draw_soft(settings: &SoftBody, shown: &Shown, body: &Deformable, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<DeformableActor>() else {
        return;
    };
    for skin in &actor.skins {
        let (surface, positions) = (&skin.surface, skin.positions(shown.points));
        let color = if surface.tint == Vec4::ZERO {
            settings.color.linear().to_vec4()
        } else {
            surface.tint
        };
        let (colors, uvs, indices) = (
            vec![color; positions.len()],
            surface.uvs.clone(),
            surface.triangles.as_flattened().into(),
        );
        canvas.sheets.push(Sheet {
            positions,
            colors,
            uvs,
            indices,
            texture: surface.texture.clone(),
            ..Sheet::new(settings.surface, settings.glow)
        });
    }
    if let Some(faces) = body.hull().filter(|_| settings.wireframe) {
        draw_wires(faces, shown, body.spacing(), canvas);
    }
}

fn draw_wires(triangles: &[[u32; 3]], shown: &Shown, spacing: f32, canvas: &mut Canvas) {
    for triangle in triangles {
        let [a, b, c] =
            triangle.map(|point| canvas.toward_eye(shown.points[point as usize].position.as_vec3(), 0.3 * spacing));
        for side in [[a, b], [b, c], [c, a]] {
            canvas.line(side, WIRE_WIDTH * spacing, Vec4::new(0.9, 0.9, 0.9, 0.5));
        }
    }
}
