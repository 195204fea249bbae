//! Cloth and soft bodies as the liquid sees them: triangles that follow a path through the tick, recoil from it as a
//! rigid body, and record the liquid's impulses on them.

use glam::{Mat3A, Vec3A};

use super::{cells::bounds, recoil::Recoil};
use crate::{geometry::closest_barycentric, grid::Grid};

/// How far from a triangle a particle may be and still meet it in a substep, in spacings.
pub const CONTACT_RANGE: f32 = 2.0;
/// The radius over which a particle's load is spread, in spacings.
const FOOTPRINT: f32 = 1.5;

#[derive(Default)]
pub struct Membrane {
    /// The vertices in metres, at the start and at the end of the tick.
    pub path: [Vec<Vec3A>; 2],
    pub triangles: Vec<[u32; 3]>,
    /// Whether it has an inside. Its triangles are then wound anticlockwise.
    pub is_closed: bool,
    /// Each vertex's, with its added mass. Zero where it is driven.
    pub inverse_masses: Vec<f32>,
    /// The liquid's force on each vertex that went into the path, or none.
    pub assumed_forces: Vec<Vec3A>,
    /// The liquid's net impulse on each vertex in this tick, in N·s.
    pub impulses: Vec<Vec3A>,
    /// The sum of the magnitudes of the impulses on each vertex, in N·s.
    pub loads: Vec<f32>,
    /// The wet area at each vertex, integrated over the tick, in m²·s.
    pub wet_areas: Vec<f32>,
    /// The vertices in spacings, at the start and at the end of the substep.
    pub(super) now: [Vec<Vec3A>; 2],
    pub(super) recoil: Recoil,
    /// The centre of mass in spacings, at the start of the substep.
    pub(super) centre: Vec3A,
    pub(super) bounds: (Vec3A, Vec3A),
    /// The speed of the fastest vertex, in spacings a tick.
    pub(super) max_speed: f32,
    /// The triangles round vertex i are `fans[fan_starts[i]..fan_starts[i + 1]]`.
    fan_starts: Vec<u32>,
    fans: Vec<u32>,
    search_radius: f32,
    grid: Grid,
    /// The vertices with a load, and their impulse, load and wet area, while those are being spread.
    loaded: Vec<(usize, Vec3A, f32, f32)>,
}

/// A point on a triangle of a membrane, in barycentric weights.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    pub corners: [u32; 3],
    pub weights: [f32; 3],
}

impl Membrane {
    pub(super) fn begin_tick(&mut self, spacing: f32) {
        self.recoil = Recoil::new(&self.path, &self.inverse_masses, &self.assumed_forces);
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
    pub(super) fn begin_substep(&mut self, fractions: [f32; 2], seconds: f32, spacing: f32) {
        let before = self.recoil.displacement;
        self.recoil.advance(seconds);
        let centres = fractions.map(|fraction| self.recoil.centre(fraction));
        for (when, displacement) in [before, self.recoil.displacement].into_iter().enumerate() {
            let on_path = (self.path[0].iter().zip(&self.path[1])).map(|(from, to)| from.lerp(*to, fractions[when]));
            self.now[when].clear();
            self.now[when].extend(on_path.map(|at| (at + displacement.at(at - centres[when])) / spacing));
        }
        self.centre = (centres[0] + before.linear) / spacing;
        let (low, high) = bounds(self.now[0].iter().copied());
        self.bounds = (low - CONTACT_RANGE, high + CONTACT_RANGE);
        self.sort_surface(self.search_radius);
    }

    fn sort_surface(&mut self, search_radius: f32) {
        let on_outside =
            |&(_, point): &(Vec3A, u32)| self.fan_starts[point as usize] < self.fan_starts[point as usize + 1];
        self.grid
            .fill(self.now[0].iter().copied().zip(0..).filter(on_outside), search_radius);
    }

    /// Makes it recoil in this substep from an impulse in N·s, and from its moment about `centre`.
    pub(super) fn push(&mut self, impulse: Vec3A, moment: Vec3A, seconds: f32, spacing: f32) {
        let change = self.recoil.push(impulse, moment, seconds);
        for position in &mut self.now[1] {
            *position += change.at((*position - self.centre) * spacing) * (seconds / spacing);
        }
    }

    /// Puts the vertices at the end of their path, for a tick whose substeps were taken elsewhere.
    #[cfg(feature = "gpu")]
    pub(super) fn end_at_path(&mut self, spacing: f32) {
        self.now[0].clear();
        self.now[0].extend(self.path[1].iter().map(|at| at / spacing));
    }

    /// How far each vertex has recoiled from the end of its path, and the velocity of that recoil.
    pub fn recoils(&self) -> impl Iterator<Item = (Vec3A, Vec3A)> {
        let levers = self.path[1].iter().map(|at| at - self.recoil.modes.centre);
        levers.map(|lever| (self.recoil.displacement.at(lever), self.recoil.velocity.at(lever)))
    }

    /// Shares each vertex's load with those under the same particle, which would otherwise prick a fine mesh.
    pub(super) fn spread_loads(&mut self) {
        self.loaded.clear();
        for point in 0..self.loads.len() {
            if self.loads[point] > 0.0 || self.wet_areas[point] > 0.0 {
                let impulse = std::mem::take(&mut self.impulses[point]);
                let load = std::mem::take(&mut self.loads[point]);
                let wet_area = std::mem::take(&mut self.wet_areas[point]);
                self.loaded.push((point, impulse, load, wet_area));
            }
        }
        if self.loaded.is_empty() {
            return;
        }
        self.sort_surface(FOOTPRINT);
        let weight = |squared: f32| (1.0 - squared / (FOOTPRINT * FOOTPRINT)).max(0.0);
        for &(point, impulse, load, wet_area) in &self.loaded {
            let mut total = 0.0;
            self.grid
                .for_each_near(self.now[0][point], |_, squared| total += weight(squared));
            self.grid.for_each_near(self.now[0][point], |other, squared| {
                let fraction = weight(squared) / total;
                self.impulses[other as usize] += impulse * fraction;
                self.loads[other as usize] += load * fraction;
                self.wet_areas[other as usize] += wet_area * fraction;
            });
        }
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
