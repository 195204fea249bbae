//! How each kind of object is drawn.

mod chain;
mod character;
mod deformable;
mod fluid;
mod lessons;
mod rigid;
mod sparks;
mod wave;

use bevy::prelude::*;

use super::{Exhibit, canvas::Canvas, trails};
use crate::scene::Object;

pub fn draw(exhibit: Res<Exhibit>, mut canvas: ResMut<Canvas>) {
    let (canvas, library) = (&mut *canvas, &exhibit.scene().library);
    for shown in exhibit.playback.objects() {
        let (shown, body) = (&shown, || exhibit.playback.simulation().deformable(shown.name));
        match shown.object {
            Object::PendulumWave(settings) => wave::draw(settings, shown, canvas),
            Object::Body(settings) => rigid::draw_body(settings, shown, library, canvas),
            Object::Stack(settings) => rigid::draw_stack(settings, shown, library, canvas),
            Object::Launcher(settings) => rigid::draw_shots(settings, shown, canvas),
            Object::Joint(settings) => rigid::draw_joint(settings, shown, &exhibit.playback, canvas),
            Object::Chain(settings) => {
                let look = chain::Look {
                    style: &settings.style,
                    colors: &settings.colors,
                    surface: settings.surface,
                    glow: settings.glow,
                };
                chain::draw(shown.points, settings.segments, &look, canvas);
            }
            Object::Character(settings) => character::draw(settings, shown, canvas),
            Object::Cloth(settings) => body()
                .into_iter()
                .for_each(|body| deformable::draw_cloth(settings, shown, body, canvas)),
            Object::SoftBody(settings) => body()
                .into_iter()
                .for_each(|body| deformable::draw_soft(settings, shown, body, canvas)),
            Object::Fluid(settings) => fluid::draw(settings, shown, &exhibit.outline, canvas),
            Object::Particles(settings) => sparks::draw_particles(settings, shown, canvas),
            Object::Pool(settings) => sparks::draw_pool(settings, shown, canvas),
            Object::DoublePendulum(settings) => lessons::draw_double_pendulums(settings, shown, canvas),
            Object::Integrators(settings) => lessons::draw_integrators(settings, shown, canvas),
            Object::MeasuredPath(settings) => lessons::draw_measured(settings, shown, canvas),
            // The stage's floor stands for the ground.
            Object::Ground(_) | Object::Wind(_) | Object::Vortex(_) | Object::Radial(_) | Object::Noise(_) => {}
        }
        trails::draw(shown, exhibit.playback.time(), &mut canvas.strip);
    }
    if let Some(view) = &exhibit.scene().look.debug {
        exhibit
            .playback
            .simulation()
            .debug_lines(view, exhibit.outline.radius() as f32, |ends, color| {
                canvas.overlay(ends, color.to_vec4())
            });
    }
}
