//! A chain's contacts with obstacles: at each point, and where each segment comes nearest.

use glam::Vec3;

use super::{Chain, Hold, MIN_RESPONSE, TAPER};
use crate::{
    box_tree::Aabb,
    obstacle::{ContactPlane, Obstacle},
};

#[derive(Clone, Copy)]
pub struct Contact {
    /// The index of the segment's far point.
    point: usize,
    /// Where the contact is: 0 at the segment's near point, and 1 at its far one.
    fraction: f32,
    radius: f32,
    obstacle: usize,
    plane: ContactPlane,
    /// How far it had slipped before this substep.
    slip: Vec3,
    /// The most that friction could have moved it in this substep.
    max_slip: f32,
}

/// How far a place on a chain has slipped on an obstacle, up to what friction can take back in a substep.
///
/// The distance constraints undo much of friction's work in each substep, so a loaded rope would creep without this
/// memory. It is the tangential spring of Cundall and Strack (1979), "A discrete numerical model for granular
/// assemblies".
#[derive(Clone, Copy, Default)]
pub struct Slip {
    obstacle: u64,
    displacement: Vec3,
}

impl Chain {
    pub(super) fn find_contacts(&mut self, obstacles: &[Obstacle], is_tip_held: bool) {
        let last = self.nodes.len() - 1;
        let bounds = Aabb::of(self.previous.iter().chain(&self.positions).map(|&point| point.into()));
        let max_radius = self.nodes[0].params.radius.max(self.nodes[last].params.radius);
        let reach = 1.2 * bounds.radius() + max_radius;
        for (index, obstacle) in obstacles.iter().enumerate() {
            let travel = obstacle.pose.position.distance(obstacle.before.position);
            let distance = obstacle.pose.position.distance(bounds.centre().into());
            if distance > reach + obstacle.shape.bounding_radius() + travel {
                continue;
            }
            let distance = |position: Vec3| obstacle.shape.distance(obstacle.before.to_local(position));
            // An end may be held inside a body, as hair is in a head, so the collision radius tapers toward such an
            // end.
            let root_distance = distance(self.previous[0]).0;
            let tip_distance = if is_tip_held {
                distance(self.previous[last]).0
            } else {
                f32::MAX
            };
            let is_carrier = self.holds.carrier.is_some_and(|carrier| carrier.0 == index);
            let holds_tip = matches!(self.holds.tip, Some(Hold::Body(holder, _)) if holder == index);
            // The target pose may lead through the body that carries it, and that stretch is left there.
            let buried = if is_carrier {
                let is_inside = |target: &&Vec3| obstacle.shape.distance(obstacle.pose.to_local(**target)).0 < 0.0;
                self.targets.iter().take_while(is_inside).count()
            } else {
                0
            };
            for point in buried.max(1)..=last {
                let near = self.previous[point - 1];
                let far = self.previous[point];
                let node = &self.nodes[point];
                let length = node.arc_length - self.nodes[point - 1].arc_length;
                let mut add_contact = |fraction: f32| {
                    // Inside a segment the radius is that of its thinner end, or a contact would begin already too
                    // deep.
                    let from_root = if fraction < 1.0 {
                        node.arc_length - length
                    } else {
                        node.arc_length
                    };
                    let radius = node
                        .params
                        .radius
                        .min(root_distance + TAPER * from_root)
                        .min(tip_distance + TAPER * (self.nodes[last].arc_length - node.arc_length));
                    let from = near.lerp(far, fraction);
                    let to = self.positions[point - 1].lerp(self.positions[point], fraction);
                    if let Some(plane) = obstacle.sweep(from, to, radius, 0.2 * length) {
                        let slip = self.slips[point - 1][fraction as usize];
                        let is_same = slip.obstacle == obstacle.id;
                        self.contacts.push(Contact {
                            point,
                            fraction,
                            radius,
                            obstacle: index,
                            plane,
                            slip: if is_same { slip.displacement } else { Vec3::ZERO },
                            max_slip: 0.0,
                        });
                    }
                };
                let travel = obstacle
                    .pose
                    .to_local(self.positions[point])
                    .distance(obstacle.before.to_local(far));
                if distance(far).0 > 1.2 * length + node.params.radius + 2.0 * travel {
                    continue;
                }
                if node.inverse_mass > 0.0 {
                    add_contact(1.0);
                }
                // Distance from a convex shape is convex along a line, so bisection on its derivative finds the
                // minimum.
                let derivative =
                    |fraction: f32| (obstacle.before.rotation * distance(near.lerp(far, fraction)).1).dot(far - near);
                let is_tied_here = point == 1 && is_carrier || point == last && holds_tip;
                if point > buried && !is_tied_here && derivative(0.0) < 0.0 && derivative(1.0) > 0.0 {
                    let mut fraction = 0.5;
                    for halving in 2..10 {
                        fraction -= 0.5f32.powi(halving).copysign(derivative(fraction));
                    }
                    add_contact(fraction);
                }
            }
        }
    }

    pub(super) fn solve_contacts(&mut self, obstacles: &mut [Obstacle], friction: f32, dt: f32) {
        for index in 0..self.contacts.len() {
            let contact = self.contacts[index];
            let Contact {
                point, fraction, plane, ..
            } = contact;
            let normal = obstacles[contact.obstacle].pose.rotation * plane.normal;
            let [near, far] = [point - 1, point].map(|point| self.inverse_mass_along(point, normal, obstacles));
            let inverse_mass = near * (1.0 - fraction).powi(2) + far * fraction * fraction;
            let lightest = self.nodes[point - 1].inverse_mass.max(self.nodes[point].inverse_mass);
            if lightest == 0.0 {
                continue;
            }
            let inverse_mass = inverse_mass.max(MIN_RESPONSE * lightest);
            let from = self.previous[point - 1].lerp(self.previous[point], fraction) - contact.slip;
            let to = self.positions[point - 1].lerp(self.positions[point], fraction);
            let obstacle = &mut obstacles[contact.obstacle];
            let shift = obstacle.solve_contact(plane, (from, to), inverse_mass, contact.radius, friction, dt) - to;
            let max_slip = shift.dot(normal) * friction.midpoint(obstacle.friction);
            self.contacts[index].max_slip = contact.max_slip.max(max_slip);
            self.push(point - 1, shift * ((1.0 - fraction) / inverse_mass));
            self.push(point, shift * (fraction / inverse_mass));
        }
    }

    /// Ends the contacts of a substep, and keeps their slips for the next.
    pub(super) fn end_contacts(&mut self, obstacles: &[Obstacle]) {
        self.slips.fill_with(Default::default);
        for contact in self.contacts.drain(..).filter(|contact| contact.max_slip > 0.0) {
            let Contact { point, fraction, .. } = contact;
            let obstacle = &obstacles[contact.obstacle];
            let from = self.previous[point - 1].lerp(self.previous[point], fraction);
            let to = self.positions[point - 1].lerp(self.positions[point], fraction);
            let normal = obstacle.pose.rotation * contact.plane.normal;
            let slip = contact.slip + (to - from) - obstacle.motion_at(to - normal * contact.radius);
            self.slips[point - 1][fraction as usize] = Slip {
                obstacle: obstacle.id,
                displacement: slip.reject_from_normalized(normal).clamp_length_max(contact.max_slip),
            };
        }
    }
}
