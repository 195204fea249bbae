//! Paints an SVG drawing's layers over each other, and finds the regions of each colour that stay visible.

use std::collections::BTreeMap;

use i_overlay::core::{fill_rule::FillRule, overlay_rule::OverlayRule};
use kurbo::{Affine, PathEl, Rect, Shape};

use super::{
    Extrusion, Relief, check_positive,
    extrude::{Face, extrude, face_bounds},
    nothing_to_show,
    outline::{NOISE, Outline, TOLERANCE, boolean, bounds, fill, fits_grid, flatten, simplify},
    svg_file::{Area, Drawing, MAX_POINTS, read, too_many_points},
};

/// The drawing's longest side, in grid units.
const SIZE: f64 = 262_144.0;
/// CSS has 96 pixels to the inch.
const METRES_PER_PIXEL: f64 = 0.0254 / 96.0;
/// The most points that may clip or cover layers, summed over the layers. It keeps the booleans to seconds.
const MAX_CUTTING_POINTS: usize = 20_000_000;

/// Makes a drawing solid, with a longest side of `fit` metres, or else at the size that its file states.
pub fn svg(bytes: &[u8], fit: Option<f32>, extrusion: &Extrusion) -> Result<Relief, String> {
    extrusion.check()?;
    check_positive("fit", fit.unwrap_or(1.0))?;
    let drawing = read(bytes)?;
    let omissions: Vec<String> = drawing.omissions.iter().map(ToString::to_string).collect();
    let nothing = || nothing_to_show("nothing on the drawing's page is filled or stroked", &omissions);

    let reaches = drawing.layers.iter().map(|layer| layer.area.path.bounding_box());
    let on_page = reaches
        .map(|reach| reach.intersect(drawing.page))
        .filter(|reach| reach.area() > 0.0);
    let content = on_page.reduce(|a, b| a.union(b)).ok_or_else(nothing)?;
    let units_per_pixel = SIZE / content.size().max_side();
    let to_grid = Affine::FLIP_Y * Affine::scale(units_per_pixel) * Affine::translate(-content.center().to_vec2());
    let mut painter = Painter {
        to_grid,
        points: 0,
        cutting_points: 0,
    };
    let faces = painter.paint(&drawing, content)?;
    if faces.is_empty() {
        return Err(nothing());
    }
    let scale = match fit {
        Some(fit) => f64::from(fit) / face_bounds(&faces).size().max_side(),
        None => METRES_PER_PIXEL / units_per_pixel,
    };
    let pieces = extrude(&faces, scale, extrusion)?;
    Ok(Relief { pieces, omissions })
}

struct Painter {
    to_grid: Affine,
    /// Counts towards `MAX_POINTS`.
    points: usize,
    /// Counts towards `MAX_CUTTING_POINTS`.
    cutting_points: usize,
}

impl Painter {
    /// The visible regions within `content`, which is the part of the page that has paint.
    fn paint(&mut self, drawing: &Drawing, content: Rect) -> Result<Vec<Face>, String> {
        let page = flatten(self.to_grid * content.to_path(0.0));
        let mut clips = Vec::new();
        for clip in &drawing.clips {
            let mut outline = Outline::new();
            for area in clip {
                outline.extend(self.outline(area)?);
            }
            clips.push(outline);
        }
        let mut layers: Vec<([u8; 3], Rect, Outline)> = Vec::new();
        for layer in &drawing.layers {
            let mut outline = self.outline(&layer.area)?;
            for clip in layer.clips.iter().map(|&index| &clips[index]).chain([&page]) {
                outline = self.cut(&outline, clip, OverlayRule::Intersect)?;
            }
            layers.push((layer.color, bounds(&outline), outline));
        }

        // Layers of one colour do not cut each other, since rounding would leave a crack between them.
        let mut visible = BTreeMap::<[u8; 3], Outline>::new();
        for (index, (color, reach, outline)) in layers.iter().enumerate() {
            let above = layers[index + 1..]
                .iter()
                .filter(|other| other.0 != *color && other.1.overlaps(*reach));
            let cover: Outline = above.flat_map(|other| &other.2).cloned().collect();
            let uncovered = self.cut(outline, &cover, OverlayRule::Difference)?;
            visible.entry(*color).or_default().extend(uncovered);
        }
        let mut faces = Vec::new();
        for (color, outline) in visible {
            for region in simplify(&fill(&outline, FillRule::NonZero).concat(), NOISE) {
                faces.push(Face {
                    regions: vec![region],
                    color: Some(color),
                });
            }
        }
        Ok(faces)
    }

    fn outline(&mut self, area: &Area) -> Result<Outline, String> {
        let path = self.to_grid * &area.path;
        if !fits_grid(&path) {
            return Err("a shape reaches far beyond the page; crop it".into());
        }
        // Counted a segment at a time, so that a path with far too many points is never held in memory.
        for segment in path.segments() {
            let count = |element| self.points += usize::from(matches!(element, PathEl::LineTo(_)));
            kurbo::flatten(segment.path_elements(TOLERANCE), TOLERANCE, count);
            if self.points > MAX_POINTS {
                return Err(too_many_points());
            }
        }
        Ok(fill(&flatten(path), area.rule).concat())
    }

    fn cut(&mut self, outline: &Outline, cutter: &Outline, rule: OverlayRule) -> Result<Outline, String> {
        self.cutting_points += cutter.iter().map(Vec::len).sum::<usize>();
        if self.cutting_points > MAX_CUTTING_POINTS {
            return Err("too many of the drawing's shapes overlap; unite them, or use fewer colours".into());
        }
        Ok(boolean(outline, cutter, rule).concat())
    }
}
