//! The pins that tie points to free bodies.
//!
//! All of a body's pins are solved at once, as if its points stuck to it in one inelastic collision. Solved one after
//! another, heavy points would pass a light body round in a circle, which feeds a flutter.

use glam::{Mat3, Vec3};

use super::{Deformable, Hold};
use crate::obstacle::Obstacle;

/// Sums over the points that are pinned to one body, with their arms from its centre of mass.
#[derive(Clone, Copy)]
pub struct Cluster {
    mass: f32,
    first_moment: Vec3,
    inertia: Mat3,
    /// Of mass times the gap from each point to its place, and of the moment of that.
    gap: Vec3,
    gap_moment: Vec3,
}

/// The inertia tensor of a unit mass at `arm`.
fn point_inertia(arm: Vec3) -> Mat3 {
    Mat3::IDENTITY * arm.length_squared() - Mat3::from_cols(arm * arm.x, arm * arm.y, arm * arm.z)
}

impl Cluster {
    const EMPTY: Self = Self {
        mass: 0.0,
        first_moment: Vec3::ZERO,
        inertia: Mat3::ZERO,
        gap: Vec3::ZERO,
        gap_moment: Vec3::ZERO,
    };

    fn add(&mut self, mass: f32, arm: Vec3, gap: Vec3) {
        self.mass += mass;
        self.first_moment += arm * mass;
        self.inertia += point_inertia(arm) * mass;
        self.gap += gap * mass;
        self.gap_moment += arm.cross(gap) * mass;
    }

    /// Moves the body to where the mass-weighted squares of its own and the points' corrections are least.
    fn correct(&self, obstacle: &mut Obstacle, dt: f32) {
        let Some(body) = obstacle.body.as_ref().filter(|_| self.mass > 0.0) else {
            return;
        };
        // The shift is eliminated first, which leaves three equations for the rotation.
        let body_share = (1.0 + body.inverse_mass * self.mass).recip();
        let inverse_total_mass = body.inverse_mass * body_share;
        let inertia = self.inertia - point_inertia(self.first_moment) * inverse_total_mass;
        let gap_moment = self.gap_moment - self.first_moment.cross(self.gap) * inverse_total_mass;
        let moment = (Mat3::IDENTITY + inertia * body.inverse_inertia).inverse() * -gap_moment;
        let rotation = body.inverse_inertia * moment;
        let impulse = (self.gap + rotation.cross(self.first_moment)) * -body_share;
        if (impulse + moment).is_finite() {
            obstacle.apply_position_impulse(impulse, moment, dt);
        }
    }
}

/// Visits each tied point with its mass, its obstacle with the index of that, and its place in that obstacle's frame.
fn for_each_tie(
    bodies: &mut [&mut Deformable],
    obstacles: &mut [Obstacle],
    mut visit: impl FnMut(&mut glam::Vec3A, f32, usize, &mut Obstacle, Vec3),
) {
    let mut latest = None;
    for body in bodies {
        for pin in &body.pins {
            let Hold::Body(id, place) = pin.hold else { continue };
            latest = latest.filter(|&index: &usize| obstacles[index].id == id);
            latest = latest.or_else(|| obstacles.iter().position(|obstacle| obstacle.id == id));
            if let Some(index) = latest {
                let point = pin.point as usize;
                let mass = body.points.inverse_masses[point].recip();
                visit(
                    &mut body.points.positions[point],
                    mass,
                    index,
                    &mut obstacles[index],
                    place,
                );
            }
        }
    }
}

/// Moves both the points and the bodies. `clusters` is working memory.
pub fn solve(bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], clusters: &mut Vec<Cluster>, dt: f32) {
    clusters.clear();
    for_each_tie(bodies, obstacles, |position, mass, index, obstacle, place| {
        clusters.resize(clusters.len().max(index + 1), Cluster::EMPTY);
        let anchor = obstacle.pose.to_world(place);
        clusters[index].add(mass, anchor - obstacle.centre(), anchor - Vec3::from(*position));
    });
    if clusters.is_empty() {
        return;
    }
    for (cluster, obstacle) in clusters.iter().zip(obstacles.iter_mut()) {
        cluster.correct(obstacle, dt);
    }
    for_each_tie(bodies, obstacles, |position, _, _, obstacle, place| {
        *position = obstacle.pose.to_world(place).into();
    });
}
