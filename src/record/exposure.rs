//! A long exposure: light adds up wherever trails pass. It is made in strips, so any size fits in memory.

use std::io::{self, BufWriter, Write};

use bevy::{
    color::Srgba,
    math::{IVec2, UVec2, Vec2, Vec3, Vec4},
    prelude::ColorToComponents,
};
use image::{Rgba, Rgba32FImage, RgbaImage, imageops};
use rayon::prelude::*;

use super::{Job, Observer, cancelled, composite::unpremultiply, lines::Drawing};
use crate::{
    failure::Failure,
    files::AtomicFile,
    view::branding::{press, stamps},
};

/// In pixels.
const STRIP_HEIGHT: u32 = 64;
/// The longer side, in pixels, of the small picture from which the gain and the glow are computed.
const PREVIEW_SIZE: f32 = 400.0;
const GLOW_STRENGTH: f32 = 0.3;
/// In pixels of the preview.
const GLOW_RADIUS: f32 = 4.0;

/// Rasterises the lines, scaled by `scale`, into the rows from `top` on. Each pixel holds its summed linear colour,
/// and in `w` its summed coverage.
fn draw(drawing: &Drawing, scale: f32, top: u32, size: UVec2) -> Vec<Vec4> {
    let mut light = vec![Vec4::ZERO; size.element_product() as usize];
    for line in &drawing.lines {
        // A line thinner than a pixel is drawn that wide, and fainter.
        let width = line.width.max(0.5) * scale;
        let half = (line.width * scale).max(1.0) / 2.0;
        let color = line.color.linear().to_vec3().extend(1.0) * width / (2.0 * half);
        for pair in line.strokes.iter().flat_map(|stroke| stroke.windows(2)) {
            let [from, to] = [pair[0], pair[1]].map(|place| place * scale - Vec2::Y * top as f32);
            if from.y.max(to.y) < -half - 1.0 || from.y.min(to.y) > size.y as f32 + half + 1.0 {
                continue;
            }
            let (along, length) = (to - from).normalize_and_length();
            let low = (from.min(to) - half - 1.0).as_uvec2().min(size);
            let high = (from.max(to) + half + 2.0).as_uvec2().min(size);
            for (x, y) in (low.y..high.y).flat_map(|y| (low.x..high.x).map(move |x| (x, y))) {
                let offset = Vec2::new(x as f32, y as f32) + 0.5 - from;
                // Each end fades just as the next piece begins, so a joint is no brighter.
                let lengthwise =
                    (offset.dot(along) + 0.5).clamp(0.0, 1.0) - (offset.dot(along) - length + 0.5).clamp(0.0, 1.0);
                light[(y * size.x + x) as usize] +=
                    color * lengthwise * (half + 0.5 - offset.perp_dot(along).abs()).clamp(0.0, 1.0);
            }
        }
    }
    light
}

pub fn write(job: &Job, drawing: &Drawing, output: &AtomicFile, observer: &mut dyn Observer) -> Result<(), Failure> {
    let size = job.options.size();
    let is_transparent = job.options.transparent;
    let scale = (PREVIEW_SIZE / size.max_element() as f32).min(1.0);
    let small = (size.as_vec2() * scale).ceil().as_uvec2();
    let preview = draw(drawing, scale, 0, small);
    // The exposure is set so that the busiest parts are just short of burning out.
    let mut covers: Vec<f32> = preview
        .iter()
        .map(|light| light.w)
        .filter(|cover| *cover > 0.0)
        .collect();
    covers.sort_by(f32::total_cmp);
    let gain = 2.0 / (1.0 + covers.get(covers.len() * 9 / 10).unwrap_or(&0.0));
    let glow = imageops::blur(
        &Rgba32FImage::from_fn(small.x, small.y, |x, y| {
            Rgba(preview[(y * small.x + x) as usize].into())
        }),
        GLOW_RADIUS,
    );

    let background = drawing.background.linear().to_vec3();
    let stamps = stamps(&job.scene.branding, &job.scene.library, size);
    let strip = |top: u32| {
        let strip_size = size.with_y(STRIP_HEIGHT.min(size.y - top));
        let light = draw(drawing, 1.0, top, strip_size);
        let mut picture = RgbaImage::from_fn(strip_size.x, strip_size.y, |x, y| {
            let place = (UVec2::new(x, top + y).as_vec2() + 0.5) * scale - 0.5;
            let light = (light[(y * strip_size.x + x) as usize]
                + sample_bilinear(&glow, place) * GLOW_STRENGTH * job.scene.look.bloom as f32)
                * gain;
            let cover = 1.0 - (-light.w).exp();
            // A line keeps its hue, and turns white only where it is overexposed.
            let ink =
                (light.truncate() / light.w.max(1e-9)).lerp(Vec3::ONE, 0.6 * (1.0 - (-light.w / 6.0).exp()) * cover);
            let seen = if is_transparent {
                (ink.map(Srgba::gamma_function_inverse) * cover).extend(cover)
            } else {
                background
                    .lerp(ink, cover)
                    .map(Srgba::gamma_function_inverse)
                    .extend(1.0)
            };
            Rgba(seen.to_array().map(|level| (level * 255.0).round() as u8))
        });
        press(&stamps, &mut picture, IVec2::Y * top as i32);
        unpremultiply(&mut picture);
        if is_transparent {
            picture.into_raw()
        } else {
            super::output::opaque(&picture)
        }
    };

    let write_failure = |error: io::Error| Failure::writing(&job.output, error);
    let mut file = BufWriter::new(output.as_file());
    let mut encoder = png::Encoder::new(&mut file, size.x, size.y);
    encoder.set_color(if is_transparent {
        png::ColorType::Rgba
    } else {
        png::ColorType::Rgb
    });
    let mut picture = encoder.write_header().map_err(|error| write_failure(error.into()))?;
    let mut rows = picture.stream_writer().map_err(|error| write_failure(error.into()))?;
    let tops: Vec<u32> = (0..size.y).step_by(STRIP_HEIGHT as usize).collect();
    for tops in tops.chunks(rayon::current_num_threads()) {
        let strips: Vec<Vec<u8>> = tops.par_iter().map(|&top| strip(top)).collect();
        for strip in &strips {
            rows.write_all(strip).map_err(write_failure)?;
        }
        observer.progress(tops[0].into(), size.y.into());
        if observer.is_cancelled() {
            return Err(cancelled());
        }
    }
    rows.finish()
        .and_then(|()| picture.finish())
        .map_err(|error| write_failure(error.into()))?;
    file.flush().map_err(write_failure)
}

/// The `image` crate's bilinear sampling would clamp the value to 1.
fn sample_bilinear(picture: &Rgba32FImage, place: Vec2) -> Vec4 {
    let last = UVec2::from(picture.dimensions()) - 1;
    let cell = place.as_uvec2().min(last);
    let share = place.max(Vec2::ZERO).fract();
    let at = |offset: [u32; 2]| Vec4::from(picture[<(u32, u32)>::from((cell + UVec2::from(offset)).min(last))].0);
    at([0, 0])
        .lerp(at([1, 0]), share.x)
        .lerp(at([0, 1]).lerp(at([1, 1]), share.x), share.y)
}
