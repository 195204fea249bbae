//! The search for the parts of a surface that may touch an obstacle.

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};

use super::{
    Candidates,
    forecast::{ObstaclePath, Path, STRAY},
    obstacles::{FeatureContact, Meeting, PointContact, arrange},
    pair_search::Searched,
    planes::PlaneCache,
    proximity::{MIN_DISTANCE, Pairing},
    surface::PATCH_WIDTH,
};
use crate::{
    box_tree::Aabb,
    features::Feature,
    obstacle::{Obstacle, ObstacleShape},
};

/// A triangle or an edge keeps only this many features, the nearest, however fine the obstacle's mesh is.
const MAX_FEATURES: usize = 6;
/// A round feature is left to the points if it can bulge between them by no more than this fraction of the skin.
const MAX_BULGE: f32 = 0.3;

/// The features that are nearest to one triangle or edge, with their distances.
type Shortlist = ArrayVec<(f32, FeatureContact), MAX_FEATURES>;

/// A search between one body and one obstacle.
#[derive(Clone, Copy)]
pub struct ObstacleSearch<'a> {
    pub searched: Searched<'a>,
    pub index: u32,
    pub obstacle: &'a Obstacle,
    pub path: &'a ObstaclePath,
}

/// Whether an obstacle may enter a box. This never asks a shape whose distance is slow to evaluate.
pub fn may_enter(obstacle: &Obstacle, path: &ObstaclePath, bounds: &Aabb) -> bool {
    let centre = Vec3A::from(path.start.position);
    let reach = path.reach();
    if centre.distance(centre.max(bounds.low).min(bounds.high)) > obstacle.shape.bounding_radius() + reach {
        return false;
    }
    if let ObstacleShape::Other(..) = obstacle.shape {
        return true;
    }
    let (distance, normal) = obstacle.shape.distance(path.start.to_local(bounds.centre().into()));
    // The shape is convex, so it lies behind the plane that touches it.
    let normal = Vec3A::from(path.start.rotation * normal);
    distance < reach + normal.abs().dot(bounds.high - bounds.low) / 2.0
}

impl ObstacleSearch<'_> {
    fn meeting(self) -> Meeting {
        let Searched { body, forecast } = self.searched;
        // A plane has no edges to catch on and one inside, so a solid needs no skin against it.
        let is_plane = matches!(self.obstacle.shape, ObstacleShape::Plane);
        Meeting {
            obstacle: self.index,
            radius: if is_plane { body.radius() } else { forecast.skin },
            skin: forecast.skin,
            spacing: body.spacing(),
            friction: body.tuning.friction.midpoint(self.obstacle.friction),
        }
    }

    fn local_start(self, point: u32) -> Vec3 {
        let start = self.searched.forecast.paths.starts[point as usize];
        self.path.start.to_local(start.into())
    }

    /// Whether a pin holds the point in or against the obstacle, where a contact could only fight it.
    fn is_pinned_to_it(self, point: u32) -> bool {
        let forecast = self.searched.forecast;
        forecast.is_pinned[point as usize]
            && self
                .obstacle
                .shape
                .is_within(self.local_start(point), 1.1 * forecast.skin)
    }

    pub fn search_patch(self, patch: usize, found: &mut Candidates) {
        let Searched { body, forecast } = self.searched;
        let meeting = self.meeting();
        let bounds = forecast.tree.leaf(patch);
        let centre = self.path.start.to_local(bounds.centre().into());
        let reach = bounds.radius() + self.path.reach();
        // A height field gives no finite distance beyond its rim.
        if (reach..f32::MAX).contains(&self.obstacle.shape.distance(centre).0) {
            return;
        }
        for &[point] in body.surface.points_of(patch) {
            if (body.points.inverse_masses[point as usize] > 0.0 || self.obstacle.body.is_some())
                && self.may_reach(point, meeting.radius)
                && !self.is_pinned_to_it(point)
            {
                found.points.push(PointContact {
                    point: forecast.first_id + point,
                    meeting,
                    planes: PlaneCache::default(),
                });
            }
        }
        self.search_features(patch, centre, reach, found);
    }

    fn may_reach(self, point: u32, radius: f32) -> bool {
        let path = self.searched.forecast.paths.get(point);
        let travel = path.end - path.start;
        let (distance, normal) = self.obstacle.shape.distance(self.local_start(point));
        let approach = match self.obstacle.shape {
            ObstacleShape::Other(..) => travel.length(),
            _ => -travel.dot((self.path.start.rotation * normal).into()).min(0.0),
        };
        distance < radius + approach + STRAY * path.tolerance + self.path.reach()
    }

    /// `centre` and `reach` give a sphere in the obstacle's frame that holds all that the patch may meet.
    fn search_features(self, patch: usize, centre: Vec3, reach: f32, found: &mut Candidates) {
        let Searched { body, forecast } = self.searched;
        let patch_bounds = forecast.tree.leaf(patch);
        let mut parts = None;
        let mut visit = |feature: Feature| {
            // A sphere of radius R stands at most l² / 6R above a triangle whose sides are at most l.
            if feature.radius > 0.0
                && self.longest_side_squared(patch) < 6.0 * feature.radius * MAX_BULGE * forecast.skin
            {
                return;
            }
            let paths = feature.ends.map(|end| self.path.of_point(end));
            let bounds = paths[0].bounds().union(paths[1].bounds()).grown(feature.radius);
            if !bounds.overlaps(&patch_bounds) {
                return;
            }
            let (triangles, edges) = parts.get_or_insert_with(|| {
                let triangles = Listed::new(self, body.surface.triangles_of(patch), &patch_bounds);
                (
                    triangles,
                    Listed::new(self, body.surface.edges_of(patch), &patch_bounds),
                )
            });
            if feature.is_corner() {
                triangles.offer(&bounds, |points| self.consider(feature, &paths, points));
            } else if feature.radius > 0.0 || feature.ends[0].distance(feature.ends[1]) > forecast.skin {
                edges.offer(&bounds, |[a, b]| self.consider(feature, &paths, [a, a, b]));
            }
        };
        self.obstacle.shape.for_each_feature(centre, reach, &mut visit);
        if let Some((triangles, edges)) = &parts {
            let kept = triangles.shortlists.iter().chain(&edges.shortlists).flatten();
            found.features.extend(kept.map(|entry| entry.1));
        }
    }

    fn longest_side_squared(self, patch: usize) -> f32 {
        let Searched { body, forecast } = self.searched;
        let longest = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|point| forecast.paths.ends[point as usize]);
            a.distance_squared(b)
                .max(b.distance_squared(c))
                .max(c.distance_squared(a))
        };
        body.surface.triangles_of(patch).iter().map(longest).fold(0.0, f32::max)
    }

    /// The contact of a feature with a triangle or an edge and their distance, if they may touch.
    fn consider(self, feature: Feature, ends: &[Path; 2], points: [u32; 3]) -> Option<(f32, FeatureContact)> {
        let forecast = self.searched.forecast;
        let meeting = self.meeting();
        let pairing = if feature.is_corner() {
            Pairing::PointTriangle
        } else {
            Pairing::EdgeEdge
        };
        let thickness = feature.radius + meeting.radius;
        let paths = arrange(pairing, *ends, points.map(|point| forecast.paths.get(point)));
        let nearest = pairing.may_meet(paths, thickness)?;
        let outward = Vec3A::from(self.path.start.rotation * feature.outward);
        let mut side = if nearest.distance > MIN_DISTANCE * thickness {
            nearest.offset / nearest.distance
        } else {
            -outward.try_normalize()?
        };
        let mut distance = nearest.distance - feature.radius;
        if side.dot(outward) > 0.3 {
            let on_feature = ends[0].start.lerp(ends[1].start, nearest.weights.y.max(0.0));
            let on_surface = self.path.start.to_local((on_feature - nearest.offset).into());
            // A surface that cuts under the feature is lifted over it, and must not be held there.
            if self.obstacle.shape.is_within(on_surface, 0.0) {
                if !nearest.is_interior() {
                    return None;
                }
                side = -side;
                distance = -distance;
            }
        }
        let contact = FeatureContact {
            points: points.map(|point| forecast.first_id + point),
            pairing,
            ends: feature.ends,
            radius: feature.radius,
            side,
            meeting,
        };
        Some((distance, contact))
    }
}

/// A patch's triangles or its edges, each with its nearest features.
struct Listed<const N: usize> {
    /// Each with the box round its path.
    parts: ArrayVec<(Aabb, [u32; N]), { 3 * PATCH_WIDTH }>,
    shortlists: ArrayVec<Shortlist, { 3 * PATCH_WIDTH }>,
}

impl<const N: usize> Listed<N> {
    fn new(search: ObstacleSearch, parts: &[[u32; N]], region: &Aabb) -> Self {
        let bounded = parts
            .iter()
            .map(|&points| (search.searched.forecast.bounds(points), points));
        let is_free = |points: &[u32; N]| !points.iter().any(|&point| search.is_pinned_to_it(point));
        let near = bounded.filter(|(bounds, points)| bounds.overlaps(region) && is_free(points));
        let parts: ArrayVec<_, { 3 * PATCH_WIDTH }> = near.collect();
        let shortlists = parts.iter().map(|_| Shortlist::new()).collect();
        Self { parts, shortlists }
    }

    fn offer(&mut self, bounds: &Aabb, consider: impl Fn([u32; N]) -> Option<(f32, FeatureContact)>) {
        for ((part_bounds, points), shortlist) in self.parts.iter().zip(&mut self.shortlists) {
            let Some(entry) = part_bounds.overlaps(bounds).then(|| consider(*points)).flatten() else {
                continue;
            };
            if shortlist.try_push(entry).is_err()
                && let Some(farthest) = shortlist.iter_mut().max_by(|a, b| a.0.total_cmp(&b.0))
                && entry.0 < farthest.0
            {
                *farthest = entry;
            }
        }
    }
}
