//! The trails of a whole run as lines on the picture, for a long exposure or a plotter.

use std::{collections::BTreeMap, fmt::Write};

use bevy::math::{DVec2, DVec3, UVec2, Vec2};

use super::{Job, Observer, Timing, cancelled};
use kinetarium_core::curve::catmull_rom;

use crate::{
    failure::Failure,
    scene::Color,
    view::{Exhibit, Viewpoint},
};

/// The limit on the points of all lines, both before and after smoothing.
const MAX_POINTS: usize = 20_000_000;
/// How far a line may stray from the curve, in pixels.
const TOLERANCE: f32 = 0.08;
/// A line is this share of its trail's width at the head.
const WIDTH_SHARE: f64 = 0.2;

/// A trail, in pixels from the top left. It breaks into strokes where it passes behind the camera.
pub struct Line {
    pub strokes: Vec<Vec<Vec2>>,
    pub color: Color,
    pub width: f32,
}

pub struct Drawing {
    pub lines: Vec<Line>,
    pub background: Color,
}

/// Runs the scene, and projects every trail with the camera as it is at the start.
pub fn trace(job: &Job, timing: &Timing, observer: &mut dyn Observer) -> Result<Drawing, Failure> {
    if job.scene.objects.iter().all(|(_, object)| object.trail().is_none()) {
        return Err(Failure::Input(
            "nothing in this scene leaves a trail; give an object one with --set NAME.trail=()".into(),
        ));
    }
    let mut exhibit = Exhibit::new(job.scene.clone());
    let size = job.options.size();
    if !exhibit.playback.run_to(timing.start, &|| observer.is_cancelled()) {
        return Err(cancelled());
    }
    let viewpoint = exhibit.viewpoint(size);
    let step = exhibit.playback.clock().step();
    let end = timing.time(timing.frames.end);
    let ticks = ((end - timing.start) / step).round().max(1.0) as u64;
    let mut count = 0;
    let mut lines: BTreeMap<(usize, u64), Line> = BTreeMap::new();
    for tick in 0..=ticks {
        let time = timing.start + tick as f64 * step;
        exhibit.playback.advance_to(time, None);
        for (number, object) in exhibit.playback.watched().iter().enumerate() {
            let Some(trail) = &object.appearance.trail else {
                continue;
            };
            for point in object.track.points.iter().filter(|point| point.has_trail) {
                let line = lines.entry((number, point.index)).or_insert_with(|| {
                    let depth = viewpoint
                        .project(point.position)
                        .map_or(viewpoint.distance, |seen| seen.1);
                    let width = WIDTH_SHARE * trail.width / depth / viewpoint.spread.y * f64::from(size.y) / 2.0;
                    Line {
                        strokes: vec![Vec::new()],
                        color: object.appearance.colors.at(point.shade),
                        width: width.min(200.0) as f32,
                    }
                });
                let pixel = to_pixels(&viewpoint, point.position + trail.drift * (end - time), size);
                match (pixel, line.strokes.last_mut()) {
                    (Some(place), Some(stroke)) => stroke.push(place),
                    (None, Some(stroke)) if !stroke.is_empty() => line.strokes.push(Vec::new()),
                    _ => {}
                }
                count += 1;
            }
        }
        observer.progress(tick, ticks);
        if count > MAX_POINTS {
            return Err(Failure::Input(format!(
                "the trails pass {MAX_POINTS} places after {:.0} s; record less, or fewer trails",
                time - timing.start
            )));
        }
        if observer.is_cancelled() {
            return Err(cancelled());
        }
    }
    let mut lines: Vec<Line> = lines.into_values().collect();
    for line in &mut lines {
        line.strokes = line
            .strokes
            .iter()
            .filter(|stroke| stroke.len() > 1)
            .map(|stroke| smoothed(stroke, MAX_POINTS / count.max(1)))
            .collect();
    }
    lines.retain(|line| !line.strokes.is_empty());
    Ok(Drawing {
        lines,
        background: exhibit.background(),
    })
}

/// Projects a point, unless it is behind the camera or far outside the picture.
fn to_pixels(viewpoint: &Viewpoint, point: DVec3, size: UVec2) -> Option<Vec2> {
    let (place, _) = viewpoint
        .project(point)
        .filter(|seen| seen.0.abs().max_element() < 4.0)?;
    Some(((place * DVec2::new(0.5, -0.5) + 0.5) * size.as_dvec2()).as_vec2())
}

/// A Catmull-Rom curve through `points`. Each span is split as finely as its bend needs, up to `max_pieces`.
fn smoothed(points: &[Vec2], max_pieces: usize) -> Vec<Vec2> {
    let mut curve = vec![points[0]];
    let last = points.len() - 1;
    for start in 0..last {
        let [a, b, c, d] =
            [start.saturating_sub(1), start, start + 1, (start + 2).min(last)].map(|index| points[index]);
        let bend = (a - 2.0 * b + c).length().max((b - 2.0 * c + d).length());
        let pieces = ((bend / 8.0 / TOLERANCE).sqrt().ceil() as usize).clamp(1, max_pieces.clamp(1, 16));
        curve.extend((1..=pieces).map(|piece| catmull_rom([a, b, c, d], piece as f32 / pieces as f32)));
    }
    curve.dedup_by(|next, last| next.distance(*last) < TOLERANCE);
    curve
}

impl Drawing {
    /// One path for each trail. The background is a style and not a shape, so that a plotter does not draw it.
    pub fn to_svg(&self, title: &str, size: UVec2, is_transparent: bool) -> String {
        let escape = |letter: char| match letter {
            '<' | '>' | '&' => format!("&#{};", letter as u32),
            '\u{fffe}' | '\u{ffff}' => " ".into(),
            _ if letter.is_control() => " ".into(),
            _ => letter.into(),
        };
        let style = if is_transparent {
            String::new()
        } else {
            format!(" style=\"background:{}\"", self.background)
        };
        let UVec2 { x, y } = size;
        let title: String = title.chars().map(escape).collect();
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{x}\" height=\"{y}\" viewBox=\"0 0 {x} {y}\"{style}>\n<title>{title}</title>\n\
             <g fill=\"none\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n"
        );
        // Writing to a string cannot fail.
        for Line { strokes, color, width } in &self.lines {
            let _ = write!(
                svg,
                "<path stroke=\"{color}\" stroke-width=\"{:.2}\" d=\"",
                width.max(0.25)
            );
            for (number, place) in strokes.iter().flat_map(|stroke| stroke.iter().enumerate()) {
                let _ = write!(
                    svg,
                    "{}{:.2},{:.2}",
                    if number == 0 { 'M' } else { ' ' },
                    place.x,
                    place.y
                );
            }
            svg += "\"/>\n";
        }
        svg + "</g>\n</svg>\n"
    }
}
