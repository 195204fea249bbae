//! Polygons with holes. They lie on an integer grid, so that the results of booleans fit each other exactly.

use bevy::math::DVec2;
use i_overlay::{
    core::{
        fill_rule::FillRule,
        overlay::{IntOverlayOptions, Overlay},
        overlay_rule::OverlayRule,
    },
    i_float::int::point::IntPoint,
};
use kurbo::{BezPath, PathEl, Rect};

/// How far a flattened curve may stray, in grid units.
pub const TOLERANCE: f64 = 100.0;
/// Details smaller than this many grid units come from rounding.
pub const NOISE: f64 = 8.0;
/// Half of the range in which i_overlay's products fit 64 bits.
const MAX_COORDINATE: f64 = (1 << 29) as f64;
const MAX_PINCH_PASSES: i32 = 16;

pub type Contour = Vec<IntPoint>;
/// Contours with the solid on their left, so that holes run clockwise.
pub type Outline = Vec<Contour>;

pub fn vector(point: &IntPoint) -> DVec2 {
    DVec2::new(point.x.into(), point.y.into())
}

/// Each item with the one after it, round a closed loop.
pub fn cyclic_pairs<T: Copy>(items: &[T]) -> impl Iterator<Item = (T, T)> {
    items.iter().copied().zip(items.iter().copied().cycle().skip(1))
}

pub fn fits_grid(path: &BezPath) -> bool {
    let grid = Rect::new(-MAX_COORDINATE, -MAX_COORDINATE, MAX_COORDINATE, MAX_COORDINATE);
    path.is_finite() && grid.contains_rect(path.control_box())
}

/// Replaces curves with chords, and closes every subpath. The path must fit the grid.
pub fn flatten(path: impl IntoIterator<Item = PathEl>) -> Vec<Contour> {
    let snap = |value: f64| value.round() as i32;
    let mut contours: Vec<Contour> = Vec::new();
    kurbo::flatten(path, TOLERANCE, |element| {
        if let PathEl::MoveTo(_) = element {
            contours.push(Vec::new());
        }
        if let (Some(point), Some(contour)) = (element.end_point(), contours.last_mut()) {
            contour.push(IntPoint::new(snap(point.x), snap(point.y)));
        }
    });
    contours
}

/// The connected regions that `contours` enclose.
pub fn fill(contours: &[Contour], rule: FillRule) -> Vec<Outline> {
    Overlay::from_subj(contours).overlay(OverlayRule::Subject, rule)
}

/// The connected regions of a union, an intersection or a difference.
pub fn boolean(subject: &[Contour], clip: &[Contour], rule: OverlayRule) -> Vec<Outline> {
    Overlay::from_subj_and_clip(subject, clip).overlay(rule, FillRule::NonZero)
}

/// The bounding box. That of an empty outline overlaps nothing.
pub fn bounds<'a>(contours: impl IntoIterator<Item = &'a Contour>) -> Rect {
    let empty = Rect::new(f64::MAX, f64::MAX, f64::MIN, f64::MIN);
    let points = contours.into_iter().flatten().map(vector);
    points.fold(empty, |rect, point| rect.union_pt((point.x, point.y)))
}

fn edges(contours: &[Contour]) -> impl Iterator<Item = (DVec2, DVec2)> {
    let pairs = contours.iter().flat_map(|contour| cyclic_pairs(contour));
    pairs.map(|(from, to)| (vector(&from), vector(&to)))
}

/// Negative for a hole.
pub fn area(contours: &[Contour]) -> f64 {
    edges(contours).map(|(from, to)| from.perp_dot(to) / 2.0).sum()
}

/// Twice the area over the perimeter, which is the width of a long stroke. It is negative for a hole.
pub fn thickness(contours: &[Contour]) -> f64 {
    let perimeter: f64 = edges(contours).map(|(from, to)| from.distance(to)).sum();
    2.0 * area(contours) / perimeter
}

/// The connected regions of `outline`, less slivers and details below `tolerance`. No contour touches another.
pub fn simplify(outline: &[Contour], tolerance: f64) -> Vec<Outline> {
    let decimated: Outline = outline.iter().map(|contour| decimate(contour, tolerance)).collect();
    let mut regions = open_pinches(decimated);
    regions.retain(|region| thickness(region) > NOISE);
    for region in &mut regions {
        region.retain(|contour| thickness(std::slice::from_ref(contour)).abs() > NOISE);
    }
    regions
}

/// The connected regions, with a speck cut out wherever contours touch, since four walls would share an edge there.
fn open_pinches(mut outline: Outline) -> Vec<Outline> {
    // A corner that touches an edge then shows as a repeated point.
    let options = IntOverlayOptions {
        preserve_output_collinear: true,
        ..Default::default()
    };
    let mut regions = Vec::new();
    let mut specks = Outline::new();
    // Rounding may close a narrow crack at a speck's side, which the next and larger speck opens.
    for half in (1..=MAX_PINCH_PASSES).map(|pass| pass * NOISE as i32) {
        let mut overlay = Overlay::from_subj_and_clip_custom(&outline, &specks, options, Default::default());
        regions = overlay.overlay(OverlayRule::Difference, FillRule::Positive);
        outline = regions.concat();
        let mut points = outline.concat();
        points.sort_unstable();
        let corners = [(-half, -half), (half, -half), (half, half), (-half, half)];
        let speck = |at: IntPoint| corners.map(|(x, y)| IntPoint::new(at.x + x, at.y + y)).to_vec();
        let pinches = points.windows(2).filter(|pair| pair[0] == pair[1]);
        specks = pinches.map(|pair| speck(pair[0])).collect();
        if specks.is_empty() {
            break;
        }
    }
    regions
}

/// The Douglas–Peucker algorithm, from the lowest leftmost point, which is a corner.
fn decimate(contour: &Contour, tolerance: f64) -> Contour {
    let Some(start) = (0..contour.len()).min_by_key(|&index| contour[index]) else {
        return Vec::new();
    };
    let point = |index: usize| contour[index % contour.len()];
    let mut kept = Vec::new();
    let mut spans = vec![(start, start + contour.len())];
    while let Some((first, last)) = spans.pop() {
        let origin = vector(&point(first));
        let chord = vector(&point(last)) - origin;
        let distance = |index| {
            let offset = vector(&point(index)) - origin;
            let along = offset.dot(chord) / chord.length_squared().max(1.0);
            offset.distance(chord * along.clamp(0.0, 1.0))
        };
        let distances = (first + 1..last).map(|index| (distance(index), index));
        match distances.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance, index)) if distance > tolerance => spans.extend([(index, last), (first, index)]),
            _ => kept.push(point(first)),
        }
    }
    kept
}
