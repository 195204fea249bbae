//! An output as triangles, which a show draws on the GPU and a recording on the CPU.

use bevy::math::{Mat2, Mat3, Vec2, Vec3};
use kinetarium_core::curve::catmull_rom;

use super::Output;
use crate::scene::Ease;

/// The cells along each side, and the cells that are added across a blend.
const CELLS: u32 = 32;
const BLEND_CELLS: u32 = 24;

#[derive(Clone, Copy)]
pub struct Vertex {
    /// On the screen, and in the picture.
    pub place: Vec2,
    pub source: Vec2,
    /// The factor on the picture's levels.
    pub gain: f32,
}

pub struct Warp {
    pub picture: Vec<[Vertex; 3]>,
    /// Black, and drawn over the picture.
    pub masks: Vec<[Vertex; 3]>,
}

impl Warp {
    pub fn of(output: &Output) -> Self {
        let blend = output.blend;
        let columns = knots(blend.left, blend.right);
        let rows = knots(blend.top, blend.bottom);
        let row = |&y: &f32| columns.iter().map(|&x| output.vertex(Vec2::new(x, y))).collect();
        let grid: Vec<Vec<Vertex>> = rows.iter().map(row).collect();
        let cells = grid
            .windows(2)
            .flat_map(|pair| pair[0].windows(2).zip(pair[1].windows(2)));
        let black = |place: Vec2| Vertex {
            place,
            source: Vec2::ZERO,
            gain: 0.0,
        };
        let masks = output.masks.iter().flat_map(|mask| trapezoids(mask));
        Self {
            picture: cells
                .flat_map(|(above, below)| halves([above[0], above[1], below[1], below[0]]))
                .collect(),
            masks: masks.flat_map(|corners| halves(corners.map(black))).collect(),
        }
    }

    /// The place in the picture that is shown at a place on the screen, or else the nearest that is shown.
    pub fn source_at(&self, place: Vec2) -> Vec2 {
        let distance = |vertex: &&Vertex| vertex.place.distance_squared(place).to_bits();
        let inside = self.picture.iter().find_map(|triangle| interpolate(triangle, place));
        let nearest = || self.picture.iter().flatten().min_by_key(distance).copied();
        inside.or_else(nearest).map_or(place, |vertex| vertex.source)
    }
}

/// What a triangle has at a place, if that is in it.
pub(super) fn interpolate([a, b, c]: &[Vertex; 3], place: Vec2) -> Option<Vertex> {
    let shares = Mat2::from_cols(b.place - a.place, c.place - a.place).inverse() * (place - a.place);
    let weights = Vec3::new(1.0 - shares.x - shares.y, shares.x, shares.y);
    weights.cmpge(Vec3::splat(-1e-4)).all().then(|| Vertex {
        place,
        source: a.source * weights.x + b.source * weights.y + c.source * weights.z,
        gain: Vec3::new(a.gain, b.gain, c.gain).dot(weights),
    })
}

fn halves([a, b, c, d]: [Vertex; 4]) -> [[Vertex; 3]; 2] {
    [[a, b, c], [a, c, d]]
}

/// Rising shares from 0 to 1, which are closer within a blend at either end.
fn knots(first: f32, last: f32) -> Vec<f32> {
    let shares = |count: u32| (0..=count).map(move |step| step as f32 / count as f32);
    let blends = shares(BLEND_CELLS).flat_map(|share| [share * first, 1.0 - share * last]);
    let mut knots: Vec<f32> = shares(CELLS).chain(blends).collect();
    knots.sort_by(f32::total_cmp);
    knots.dedup_by(|next, last| *next - *last < 1e-5);
    knots
}

/// A polygon's inside, cut at the height of each of its points.
fn trapezoids(polygon: &[Vec2]) -> Vec<[Vec2; 4]> {
    let mut heights: Vec<f32> = polygon.iter().map(|point| point.y).collect();
    heights.sort_by(f32::total_cmp);
    heights.dedup();
    let mut pieces = Vec::new();
    for band in heights.windows(2) {
        let edges = polygon.iter().zip(polygon.iter().cycle().skip(1));
        let crossing = edges.filter(|(from, to)| from.y.min(to.y) <= band[0] && from.y.max(to.y) >= band[1]);
        let cut =
            |(from, to): (&Vec2, &Vec2)| [band[0], band[1]].map(|y| from.lerp(*to, (y - from.y) / (to.y - from.y)));
        let mut sides: Vec<[Vec2; 2]> = crossing.map(cut).collect();
        sides.sort_by(|a, b| (a[0].x + a[1].x).total_cmp(&(b[0].x + b[1].x)));
        pieces.extend(
            sides
                .as_chunks()
                .0
                .iter()
                .map(|[left, right]| [left[0], right[0], right[1], left[1]]),
        );
    }
    pieces
}

impl Output {
    /// `share` is a place in its region.
    fn vertex(&self, share: Vec2) -> Vertex {
        let ramp = |distance: f32, width: f32| match distance < width {
            true => Ease::Smooth.at(f64::from(distance / width)) as f32,
            false => 1.0,
        };
        let blend = self.blend;
        let across = ramp(share.x, blend.left) * ramp(1.0 - share.x, blend.right);
        let down = ramp(share.y, blend.top) * ramp(1.0 - share.y, blend.bottom);
        let turned = (0..self.rotation_deg / 90).fold(share, |place, _| Vec2::new(1.0 - place.y, place.x));
        let flipped = Vec2::select([self.flip_x, self.flip_y].into(), 1.0 - turned, turned);
        Vertex {
            place: self.pinned(flipped) + self.mesh_offset(flipped),
            source: self.region[0] + share * (self.region[1] - self.region[0]),
            // Two ramps add up to 1 as light, and not as levels.
            gain: (across * down).powf(blend.gamma.recip()),
        }
    }

    /// Where the corner pin puts a place of the unit square. It is the projective mapping of Heckbert (1989),
    /// "Fundamentals of Texture Mapping and Image Warping", section 2.2.3, under which straight lines stay straight.
    pub fn pinned(&self, share: Vec2) -> Vec2 {
        let [a, b, c, d] = self.corners;
        let tilt = Mat2::from_cols(b - c, d - c).inverse() * (a - b + c - d);
        let across = (b - a + b * tilt.x).extend(tilt.x);
        let down = (d - a + d * tilt.y).extend(tilt.y);
        let mapped = Mat3::from_cols(across, down, a.extend(1.0)) * share.extend(1.0);
        mapped.truncate() / mapped.z
    }

    pub fn mesh_offset(&self, share: Vec2) -> Vec2 {
        if self.mesh.is_empty() {
            return Vec2::ZERO;
        }
        let column: Vec<Vec2> = self.mesh.iter().map(|row| spline(row, share.x)).collect();
        spline(&column, share.y)
    }
}

/// A smooth curve through at least two evenly spaced points, which goes straight on at its ends.
fn spline(points: &[Vec2], share: f32) -> Vec2 {
    let along = share * (points.len() - 1) as f32;
    let span = (along as usize).min(points.len() - 2);
    let [from, to] = [points[span], points[span + 1]];
    let before = span.checked_sub(1).map_or(2.0 * from - to, |index| points[index]);
    let after = points.get(span + 2).copied().unwrap_or(2.0 * to - from);
    catmull_rom([before, from, to, after], along - span as f32)
}

#[cfg(test)]
mod tests {
    use kinetarium_solvers::random::Random;

    use super::*;
    use crate::screens::{SQUARE, Screens};

    #[test]
    fn corners_land_where_they_are_put_and_a_touch_finds_its_way_back() {
        let mut random = Random::new(20);
        for _ in 0..20 {
            let mut shift = |reach: f64| Vec2::from([(); 2].map(|()| random.between(-reach, reach) as f32));
            let mut output = Output {
                corners: SQUARE.map(|corner| corner + shift(0.2)),
                ..Output::default()
            };
            for (corner, place) in SQUARE.into_iter().zip(output.corners) {
                assert!(output.vertex(corner).place.distance(place) < 1e-5);
            }
            // In perspective the middle is where the diagonals cross.
            let middle = output.pinned(Vec2::splat(0.5));
            let [a, b, c, d] = output.corners;
            assert!((middle - a).perp_dot(c - a).abs() + (middle - b).perp_dot(d - b).abs() < 1e-5);

            output.mesh = vec![vec![Vec2::ZERO; 3]; 3];
            output.mesh[1][1] = shift(0.05);
            assert!(
                output
                    .vertex(Vec2::splat(0.5))
                    .place
                    .distance(middle + output.mesh[1][1])
                    < 1e-5
            );
            output.rotation_deg = 90;
            output.flip_x = true;
            let source = 0.5 + shift(0.5);
            assert!(
                Warp::of(&output)
                    .source_at(output.vertex(source).place)
                    .distance(source)
                    < 2e-3
            );
        }
    }

    #[test]
    fn the_light_of_two_blended_outputs_adds_up_to_one() {
        let mut screens = Screens {
            outputs: vec![Output::default(); 2],
        };
        screens.spread(0.2);
        for step in 0..=100 {
            let x = step as f32 / 100.0;
            let light = |output: &Output| {
                let place = Vec2::new(
                    (x - output.region[0].x) / (output.region[1].x - output.region[0].x),
                    0.4,
                );
                let warp = Warp::of(output);
                let vertex = warp.picture.iter().find_map(|triangle| interpolate(triangle, place));
                vertex.map_or(0.0, |vertex| vertex.gain.powf(2.2))
            };
            let sum: f32 = screens.outputs.iter().map(light).sum();
            assert!((sum - 1.0).abs() < 0.005, "{x}: {sum}");
        }
    }

    #[test]
    fn a_mask_with_a_notch_covers_its_own_area() {
        let polygon = [(0.0, 0.0), (2.0, 0.0), (2.0, 2.0), (1.0, 1.0), (0.0, 2.0)].map(Vec2::from);
        let area = |[a, b, c, d]: [Vec2; 4]| (c - a).perp_dot(d - b) / 2.0;
        assert_eq!(trapezoids(&polygon).into_iter().map(area).sum::<f32>(), 3.0);
    }
}
