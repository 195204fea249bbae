use bevy::math::{DQuat, DVec3};

use crate::{
    scene::{Color, Fluid, FluidView, Surface},
    sim::{
        Outline, Shown,
        objects::fluid::{FluidActor, Placement},
    },
    view::{
        canvas::{Canvas, Shades},
        liquid::{Liquid, SURFACE},
        solids::Paint,
    },
};

/// The radius of a lone drop, in spacings.
const DROP_SIZE: f32 = 0.36;
/// The radius of a tank's edges, as a share of its diagonal.
const EDGE_SIZE: f64 = 0.0016;
/// With no tank, the surface is drawn this many of the scene's radii out.
const OPEN_REACH: f64 = 4.0;

pub fn draw(settings: &Fluid, shown: &Shown, outline: &Outline, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<FluidActor>() else {
        return;
    };
    let (tank, spacing) = (actor.tank(shown.lag_share), settings.spacing as f32);
    if let Some(tank) = tank.filter(|_| settings.show_tank) {
        draw_edges(tank, canvas);
    }
    if settings.view == FluidView::Particles {
        let shades = Shades::of(|shade| settings.colors.at(shade));
        for point in shown.points {
            let light = shades.at(point.shade) * (0.75 + settings.glow as f32 * (0.3 + point.shade));
            canvas.dots.add(
                point.position.as_vec3(),
                settings.particle_size as f32 * spacing / 2.0,
                light,
            );
        }
    } else if !shown.points.is_empty() {
        let open = Placement {
            centre: outline.centre(),
            half: DVec3::splat(OPEN_REACH * outline.radius()),
            turn: DQuat::IDENTITY,
        };
        let particles = || shown.points.iter().zip(&actor.foam);
        canvas.level.fill(
            particles().map(|(point, &foam)| (point.position, foam)),
            spacing,
            tank.unwrap_or(open),
        );
        let mut skin = canvas.level.skin();
        for (point, &foam) in particles() {
            // A drop shrinks as the surface takes it in, and no two are alike.
            let bareness = ((1.15 * SURFACE - canvas.level.at(point.position)) / (0.5 * SURFACE)).min(1.0);
            let size = 0.55 + 0.45 * (point.index * 7 % 16) as f32 / 15.0;
            if bareness > 0.0 {
                skin.add_drop(
                    point.position.as_vec3(),
                    DROP_SIZE * spacing * size * bareness.sqrt(),
                    foam,
                );
            }
        }
        canvas
            .liquids
            .extend((!skin.indices.is_empty()).then(|| Liquid::new(&canvas.level, skin, settings)));
    }
}

fn draw_edges(tank: Placement, canvas: &mut Canvas) {
    let (corners, radius) = (
        tank.corners().collect::<Vec<DVec3>>(),
        2.0 * EDGE_SIZE * tank.half.length(),
    );
    let paint = Paint {
        color: Color::hex(0x8a96b4),
        glow: 0.12,
        surface: Surface::Metal,
    };
    for (corner, bit) in (0..24)
        .map(|edge| (edge / 3, 1 << (edge % 3)))
        .filter(|(corner, bit)| corner & bit == 0)
    {
        canvas.rod(corners[corner], corners[corner | bit], radius, paint);
    }
}
