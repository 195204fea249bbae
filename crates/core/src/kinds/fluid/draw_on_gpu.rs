//! Paints liquids whose particles are on the GPU.

use std::sync::Arc;

use bevy::log::warn_once;
use kinetarium_solvers::fluid::gpu::{self, Gpu};

use super::{
    TankPose,
    draw::{DROP_RADIUS, Layer, dot_light, dot_radius, paint_iso_surface},
};
use crate::{
    draw::{Canvas, liquid::IsoSurface},
    prelude::*,
};

/// The renderer's GPU, and how far the picture is behind the end of the tick.
#[derive(Clone, Copy)]
pub struct Painter<'a> {
    pub gpu: &'a Arc<Gpu>,
    pub lag_share: f32,
}

impl Layer<'_> {
    fn on_gpu(&self, frothiness: f32) -> Option<gpu::Layer<'_>> {
        Some(gpu::Layer {
            portion: self.surface.portion.as_ref()?,
            plain: self.plain(),
            frothiness,
        })
    }
}

fn or_warn<T>(result: Result<T, gpu::Error>) -> Option<T> {
    (result.inspect_err(|error| warn_once!("a liquid cannot be drawn: {error}"))).ok()
}

impl Painter<'_> {
    fn view(self, layer: &Layer) -> gpu::View {
        gpu::View {
            origin: layer.surface.origin.as_vec3(),
            spacing: layer.surface.spacing as f32,
            lag_share: self.lag_share,
        }
    }

    /// Returns whether the liquid is on the GPU.
    pub fn paint_particles(self, layer: &Layer, canvas: &mut Canvas) -> bool {
        let Some(own) = layer.on_gpu(1.0) else { return false };
        let entry = |step: usize| {
            let shade = step as f32 / (gpu::PALETTE_STEPS - 1) as f32;
            let color = layer.settings.colors.at(shade).linear();
            Vec3::new(color.red, color.green, color.blue).extend(dot_light(layer.settings, shade))
        };
        let style = gpu::DotStyle {
            radius: dot_radius(layer),
            shading: layer.surface.shading,
            palette: std::array::from_fn(entry),
        };
        canvas.liquid.on_gpu.dots = or_warn(gpu::dots(self.gpu, own, self.view(layer), &style));
        true
    }

    /// Returns whether the liquids are on the GPU. The surface has the settings of `frothiest`.
    pub fn paint_surface(self, layers: &[&Layer], frothiest: &Layer, bounds: TankPose, canvas: &mut Canvas) -> bool {
        let on_gpu = layers.iter().map(|layer| layer.on_gpu(layer.frothiness(frothiest)));
        let Some(on_gpu) = on_gpu.collect::<Option<Vec<gpu::Layer>>>() else {
            return false;
        };
        let view = self.view(frothiest);
        let place = (frothiest.surface.origin, view);
        let made = (canvas.liquid).mesh_on_gpu(self.gpu, &on_gpu, place, bounds, DROP_RADIUS * view.spacing);
        let Some(surface) = or_warn(made).filter(|surface| surface.mesh.index_count > 0) else {
            return true;
        };
        if !canvas.has_own_material() {
            let parameters = (canvas.liquid).parameters(frothiest.settings, &canvas.view);
            canvas.liquid.on_gpu.surface = Some((surface, parameters));
        } else if let Some(read) = or_warn(IsoSurface::read(&surface.mesh, self.gpu)) {
            paint_iso_surface(read, frothiest.settings, canvas);
        }
        true
    }
}
