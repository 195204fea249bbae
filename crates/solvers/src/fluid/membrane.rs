//! Cloth and soft bodies as the liquid sees them: triangles that move kinematically through the tick, and record the
//! liquid's impulses on them.

use glam::{Mat3A, Vec3A};

use super::cells::bounds;
use crate::{geometry::closest_barycentric, grid::Grid};

/// How far from a triangle a particle may be and still meet it in a substep, in spacings.
pub const CONTACT_RANGE: f32 = 2.0;

#[derive(Default)]
pub struct Membrane {
    /// The vertices in metres, at the start and at the end of the tick.
    pub path: [Vec<Vec3A>; 2],
    pub triangles: Vec<[u32; 3]>,
    /// Whether it has an inside. Its triangles are then wound anticlockwise.
    pub is_closed: bool,
    /// The liquid's net impulse on each vertex in this tick, in N·s.
    pub impulses: Vec<Vec3A>,
    /// The sum of the magnitudes of the impulses on each vertex, in N·s.
    pub loads: Vec<f32>,
    /// The wet area at each vertex, integrated over the tick, in m²·s.
    pub wet_areas: Vec<f32>,
    /// The vertices in spacings, at the start and at the end of the substep.
    pub(super) now: [Vec<Vec3A>; 2],
    pub(super) bounds: (Vec3A, Vec3A),
    /// The speed of the fastest vertex, in spacings a tick.
    pub(super) max_speed: f32,
    /// The triangles round vertex i are `fans[fan_starts[i]..fan_starts[i + 1]]`.
    fan_starts: Vec<u32>,
    fans: Vec<u32>,
    search_radius: f32,
    grid: Grid,
}

/// A point on a triangle of a membrane, in barycentric weights.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    pub corners: [u32; 3],
    pub weights: [f32; 3],
}

impl Membrane {
    pub(super) fn begin_tick(&mut self, spacing: f32) {
        let [from, to] = &self.path;
        let count = self.path[0].len();
        self.fan_starts.clear();
        self.fan_starts.resize(count + 1, 0);
        for &point in self.triangles.as_flattened() {
            self.fan_starts[point as usize] += 1;
        }
        let mut total = 0;
        for end in &mut self.fan_starts {
            total += *end;
            *end = total;
        }
        self.fans.resize(3 * self.triangles.len(), 0);
        let mut edge_length_sum = 0.0;
        for (triangle, index) in self.triangles.iter().zip(0..) {
            edge_length_sum += to[triangle[0] as usize].distance(to[triangle[1] as usize]);
            for &point in triangle {
                self.fan_starts[point as usize] -= 1;
                self.fans[self.fan_starts[point as usize] as usize] = index;
            }
        }
        // The furthest from a cell's centre to a vertex of a triangle that a particle in the cell may meet.
        self.search_radius =
            (CONTACT_RANGE + 1.75).hypot(edge_length_sum / self.triangles.len().max(1) as f32 / spacing);
        self.max_speed = from
            .iter()
            .zip(to)
            .map(|(from, to)| from.distance(*to))
            .fold(0.0, f32::max)
            / spacing;
        self.impulses.clear();
        self.impulses.resize(count, Vec3A::ZERO);
        for values in [&mut self.loads, &mut self.wet_areas] {
            values.clear();
            values.resize(count, 0.0);
        }
    }

    /// Begins a substep that lies between these fractions of the tick.
    pub(super) fn begin_substep(&mut self, fractions: [f32; 2], spacing: f32) {
        for (now, fraction) in self.now.iter_mut().zip(fractions) {
            now.clear();
            now.extend(
                self.path[0]
                    .iter()
                    .zip(&self.path[1])
                    .map(|(from, to)| from.lerp(*to, fraction) / spacing),
            );
        }
        let (low, high) = bounds(self.now[0].iter().copied());
        self.bounds = (low - CONTACT_RANGE, high + CONTACT_RANGE);
        let on_outside =
            |&(_, point): &(Vec3A, u32)| self.fan_starts[point as usize] < self.fan_starts[point as usize + 1];
        self.grid.fill(
            self.now[0].iter().copied().zip(0..).filter(on_outside),
            self.search_radius,
        );
    }

    /// Lists the vertices that may matter to the particles of a cell with this centre.
    pub(super) fn points_near(&self, centre: Vec3A, points: &mut Vec<(Vec3A, u32)>) {
        points.clear();
        self.grid
            .for_each_near(centre, |point, _| points.push((self.now[0][point as usize], point)));
    }

    /// The closest point on the triangles round the nearest of `points`, its signed distance, and the outward normal.
    pub(super) fn nearest(&self, position: Vec3A, points: &[(Vec3A, u32)]) -> Option<(SurfacePoint, f32, Vec3A)> {
        // Non-negative floats sort as their bit patterns do.
        let &(_, point) = points
            .iter()
            .min_by_key(|(vertex, _)| vertex.distance_squared(position).to_bits())?;
        let point = point as usize;
        let fan = &self.fans[self.fan_starts[point] as usize..self.fan_starts[point + 1] as usize];
        let mut best = None::<(SurfacePoint, Vec3A)>;
        let mut outward = Vec3A::ZERO;
        for corners in fan.iter().map(|&triangle| self.triangles[triangle as usize]) {
            let vertices @ [a, b, c] = corners.map(|corner| self.now[0][corner as usize]);
            let weights = closest_barycentric(position, vertices);
            let away = position - Mat3A::from_cols(a, b, c) * weights;
            outward += (b - a).cross(c - a);
            if best.is_none_or(|best| away.length_squared() < best.1.length_squared()) {
                best = Some((
                    SurfacePoint {
                        corners,
                        weights: weights.into(),
                    },
                    away,
                ));
            }
        }
        let (surface_point, away) = best?;
        let side = if self.is_closed && away.dot(outward) < 0.0 {
            -1.0
        } else {
            1.0
        };
        let normal = away
            .try_normalize()
            .map(|normal| normal * side)
            .or(outward.try_normalize())?;
        Some((surface_point, away.length() * side, normal))
    }

    /// The position of `surface_point` at the start (0) or the end (1) of the substep.
    pub(super) fn position_at(&self, surface_point: SurfacePoint, when: usize) -> Vec3A {
        (0..3)
            .map(|corner| self.now[when][surface_point.corners[corner] as usize] * surface_point.weights[corner])
            .sum()
    }

    pub(super) fn add_impulse(&mut self, surface_point: SurfacePoint, impulse: Vec3A, wet_area: f32) {
        for (point, weight) in surface_point
            .corners
            .map(|point| point as usize)
            .into_iter()
            .zip(surface_point.weights)
        {
            self.impulses[point] += impulse * weight;
            self.loads[point] += impulse.length() * weight;
            self.wet_areas[point] += wet_area * weight;
        }
    }

    /// Whether `position`, in metres, is inside the membrane at the end of the tick.
    pub(super) fn contains(&self, position: Vec3A) -> bool {
        // A ray along x from inside crosses an odd number of triangles. The nudge keeps it off a lattice's edges.
        let position = position + Vec3A::new(0.0, 1.37e-6, 2.91e-6) * (1.0 + position.length());
        let is_crossed = |triangle: &&[u32; 3]| {
            let [a, b, c] = triangle.map(|point| self.path[1][point as usize] - position);
            let areas = Vec3A::new(b.cross(c).x, c.cross(a).x, a.cross(b).x);
            (areas.min_element() > 0.0 || areas.max_element() < 0.0) && areas.abs().dot(Vec3A::new(a.x, b.x, c.x)) > 0.0
        };
        self.is_closed && self.triangles.iter().filter(is_crossed).count() % 2 == 1
    }
}
