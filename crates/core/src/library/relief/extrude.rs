//! Gives flat faces their walls, bevels and caps.

use std::f64::consts::FRAC_PI_2;

use bevy::math::{DVec2, DVec3};
use kurbo::Rect;

use super::{
    Extrusion, Piece,
    bevel::{Inset, insets},
    check_positive,
    outline::{NOISE, Outline, TOLERANCE, area, bounds, cyclic_pairs, simplify, thickness, vector},
    triangulate::{convex_parts, triangulate},
};

/// The chords in a bevel's quarter circle.
const BEVEL_SEGMENTS: usize = 3;
/// The largest bevel, in depths. It leaves a strip of wall between the front and the back.
const MAX_BEVEL: f64 = 0.49;
/// An outline that turns by more than this many radians has a corner.
const CREASE_ANGLE: f64 = 0.7;
/// How far a collider may stray from its region, as shares of the region's longest side and of its thickness.
const COLLIDER_SIZE_ERROR: f64 = 0.02;
const COLLIDER_THICKNESS_ERROR: f64 = 0.25;
/// The share of its region's area, and so of its mass, that a collider may gain or lose.
const COLLIDER_AREA_ERROR: f64 = 0.05;

/// The front of one piece.
pub struct Face {
    /// Connected regions, as `simplify` leaves them.
    pub regions: Vec<Outline>,
    pub color: Option<[u8; 3]>,
}

pub fn face_bounds(faces: &[Face]) -> Rect {
    bounds(faces.iter().flat_map(|face| &face.regions).flatten())
}

impl Extrusion {
    pub(super) fn check(&self) -> Result<(), String> {
        if !(self.bevel.is_finite() && self.bevel >= 0.0) {
            return Err(format!("the bevel must be a number of 0 or more, not {}", self.bevel));
        }
        check_positive("depth", self.depth)
    }
}

/// Extrudes faces whose grid unit is `scale` metres, and centres them as a whole.
pub fn extrude(faces: &[Face], scale: f64, extrusion: &Extrusion) -> Result<Vec<Piece>, String> {
    let center = face_bounds(faces).center();
    let depth = f64::from(extrusion.depth) / scale;
    let extruder = Extruder {
        center: DVec2::new(center.x, center.y),
        scale,
        half_depth: depth / 2.0,
        bevel: (f64::from(extrusion.bevel) / scale).min(depth * MAX_BEVEL),
    };
    let pieces: Option<_> = faces.iter().map(|face| extruder.piece(face)).collect();
    pieces.ok_or_else(|| "an outline is too tangled to make solid; simplify it".into())
}

/// Lengths are in grid units.
struct Extruder {
    center: DVec2,
    /// Metres in a grid unit.
    scale: f64,
    half_depth: f64,
    bevel: f64,
}

impl Extruder {
    fn piece(&self, face: &Face) -> Option<Piece> {
        let mut piece = Piece {
            color: face.color,
            ..Default::default()
        };
        for region in &face.regions {
            self.add_solid(&mut piece, region)?;
            for part in self.collider(region)? {
                let in_metres = part.iter().map(|&point| (point * self.scale).as_vec2());
                piece.convex_parts.push(in_metres.collect());
            }
        }
        // Where a bevel narrows to nothing, its rings meet.
        piece.triangles.retain(|triangle| {
            let [a, b, c] = triangle.map(|index| piece.positions[index as usize]);
            a != b && b != c && c != a
        });
        Some(piece)
    }

    fn centered(&self, region: &Outline) -> Vec<Vec<DVec2>> {
        let center = |point| vector(point) - self.center;
        region
            .iter()
            .map(|contour| contour.iter().map(center).collect())
            .collect()
    }

    fn collider(&self, region: &Outline) -> Option<Vec<Vec<DVec2>>> {
        let size = bounds(region).size().max_side();
        let mut tolerance = (size * COLLIDER_SIZE_ERROR).min(thickness(region) * COLLIDER_THICKNESS_ERROR);
        while tolerance > NOISE {
            let coarse = simplify(region, tolerance).concat();
            if (area(&coarse) / area(region) - 1.0).abs() < COLLIDER_AREA_ERROR {
                return convex_parts(&self.centered(&coarse));
            }
            tolerance /= 2.0;
        }
        convex_parts(&self.centered(region))
    }

    fn add_solid(&self, piece: &mut Piece, region: &Outline) -> Option<()> {
        let contours = self.centered(region);
        let insets = if self.bevel > 0.0 {
            insets(&contours, self.bevel)
        } else {
            vec![Inset::default(); contours.iter().map(Vec::len).sum()]
        };
        let mut caps = Vec::new();
        let mut remaining = insets.as_slice();
        for contour in &contours {
            let insets = remaining.split_off(..contour.len())?;
            self.add_wall(piece, contour, insets);
            caps.push(Vec::from_iter(
                contour.iter().zip(insets).map(|(point, inset)| point + inset.offset),
            ));
        }
        let triangles = triangulate(&caps)?;
        for (side, order) in [(1.0, [0, 1, 2]), (-1.0, [0, 2, 1])] {
            let first = piece.positions.len();
            for point in caps.iter().flatten() {
                self.add_vertex(piece, point.extend(self.half_depth * side), DVec3::Z * side);
            }
            let wound = |triangle: &[usize; 3]| order.map(|corner| (first + triangle[corner]) as u32);
            piece.triangles.extend(triangles.iter().map(wound));
        }
        Some(())
    }

    /// Adds a column of vertices at each point, or two at a corner, and joins them.
    fn add_wall(&self, piece: &mut Piece, contour: &[DVec2], insets: &[Inset]) {
        let profile = self.profile();
        let mut columns = Vec::new();
        for (index, (&point, inset)) in contour.iter().zip(insets).enumerate() {
            let before = point - contour[(index + contour.len() - 1) % contour.len()];
            let after = contour[(index + 1) % contour.len()] - point;
            let mut add_column = |tangent: DVec2| {
                let first = piece.positions.len() as u32;
                let outward = -tangent.perp().normalize();
                for &(side, slope) in &profile {
                    let z = self.half_depth - inset.radius * (1.0 - slope.y);
                    let position = point + inset.offset * (1.0 - slope.x);
                    self.add_vertex(
                        piece,
                        position.extend(z * side),
                        (outward * slope.x).extend(slope.y * side),
                    );
                }
                first
            };
            // The longer chord counts for more, so that a straight wall stays flat up to a curve.
            columns.push(if is_smooth(before, after) {
                [add_column(before + after); 2]
            } else {
                [add_column(before), add_column(after)]
            });
        }
        for ([_, from], [to, _]) in cyclic_pairs(&columns) {
            for ring in 0..profile.len() as u32 - 1 {
                let [a, b] = [from + ring, to + ring];
                piece.triangles.extend([[a, b, b + 1], [a, b + 1, a + 1]]);
            }
        }
    }

    /// The wall's rings from back to front: the sign of z, and the normal's parts outward and towards that side.
    fn profile(&self) -> Vec<(f64, DVec2)> {
        let mut arc = vec![DVec2::X];
        if self.bevel > 0.0 {
            let step = FRAC_PI_2 / BEVEL_SEGMENTS as f64;
            arc.extend((1..BEVEL_SEGMENTS).map(|ring| DVec2::from_angle(step * ring as f64)));
            // Exact, so that the last ring welds to the cap.
            arc.push(DVec2::Y);
        }
        let back = arc.iter().rev().map(|&slope| (-1.0, slope));
        back.chain(arc.iter().map(|&slope| (1.0, slope))).collect()
    }

    fn add_vertex(&self, piece: &mut Piece, position: DVec3, normal: DVec3) {
        piece.positions.push((position * self.scale).as_vec3());
        piece.normals.push(normal.as_vec3());
    }
}

/// Whether two chords could come from flattening one curve. An arc strays from its chord by length × angle / 8.
fn is_smooth(before: DVec2, after: DVec2) -> bool {
    let angle = before.angle_to(after).abs();
    let sagitta = before.length().min(after.length()) * angle / 8.0;
    angle < CREASE_ANGLE && sagitta < 2.0 * TOLERANCE
}
