//! Eight like chains at once, one in each SIMD lane. It serves the usual crowd: strands with free tips and no angle
//! limits, among spheres, capsules and the ground. `Chain::step` is its plain form, and serves all else.

mod contacts;

use fearless_simd::{f32x8, prelude::*};
use glam::{Mat3, Vec3};

use super::{Chain, MAX_TURN, MIN_RATE, Node, Surroundings, Tuning, lengths};
use crate::{
    field::kept_after,
    lanes::{Columns, LANES, Lanes, with_simd},
    obstacle::{Obstacle, ObstacleShape, Pose},
};

type Stored = [Lanes; 3];

/// The same point of each chain.
#[derive(Clone, Copy, Default)]
struct Rank {
    shape: Stored,
    position: Stored,
    before: Stored,
    target: Stored,
    velocity: Stored,
    given: Stored,
    acceleration: Stored,
    wind: Stored,
    water_drag: Lanes,
    /// Of the segment that ends here: its direction, and its row of the eliminated system of lengths.
    direction: Stored,
    upper: Lanes,
    pull: Lanes,
}

/// Working memory.
#[derive(Default)]
pub struct ChainBatch {
    ranks: Vec<Rank>,
    nodes: Vec<Node>,
    contacts: Vec<contacts::Contact>,
    tension: Lanes,
}

fn put(stored: &mut Stored, lane: usize, value: Vec3) {
    (stored[0].0[lane], stored[1].0[lane], stored[2].0[lane]) = value.into();
}

fn take(stored: &Stored, lane: usize) -> Vec3 {
    Vec3::new(stored[0].0[lane], stored[1].0[lane], stored[2].0[lane])
}

/// `matrix * value + shift`.
#[inline(always)]
fn transform<S: Simd>(simd: S, matrix: &Mat3, value: Columns<S>, shift: Vec3) -> Columns<S> {
    Columns::splat(simd, shift)
        .moved(Columns::splat(simd, matrix.x_axis), value.x)
        .moved(Columns::splat(simd, matrix.y_axis), value.y)
        .moved(Columns::splat(simd, matrix.z_axis), value.z)
}

/// How far each place moves with a frame that goes `from` one pose `to` another, as a matrix and a shift.
fn carrying(from: Pose, to: Pose) -> (Mat3, Vec3) {
    let turn = if from.rotation == to.rotation {
        Mat3::ZERO
    } else {
        Mat3::from_quat(to.rotation * from.rotation.conjugate()) - Mat3::IDENTITY
    };
    (turn, to.position - from.position - turn * from.position)
}

impl ChainBatch {
    pub const SIZE: usize = LANES;

    /// Whether it can step these chains, whose segments must be alike in number and length.
    pub fn serves(chains: &[Chain], tuning: &Tuning, world: &Surroundings, obstacles: &[Obstacle]) -> bool {
        let is_simple = |obstacle: &Obstacle| {
            obstacle.body.is_none() && matches!(obstacle.shape, ObstacleShape::Capsule { .. } | ObstacleShape::Plane)
        };
        let is_held = world.tip.is_some() || world.carrier.is_some() || world.hand.is_some();
        chains.len() > 2
            && !is_held
            && tuning.limits.is_none()
            && chains.iter().all(|chain| chain.is_under_way)
            && obstacles.iter().all(is_simple)
    }

    pub fn step(&mut self, chains: &mut [Chain], tuning: &Tuning, world: &Surroundings, obstacles: &mut [Obstacle]) {
        self.load(chains, tuning, world);
        with_simd!(simd => self.run(simd, tuning, world, obstacles));
        for (lane, chain) in (0..LANES).zip(chains) {
            for (point, rank) in self.ranks.iter().enumerate() {
                chain.positions[point] = take(&rank.position, lane);
                chain.velocities[point] = take(&rank.velocity, lane);
                chain.given[point] = take(&rank.given, lane);
            }
            chain.lengths.tension = self.tension.0[lane];
        }
    }

    fn load(&mut self, chains: &mut [Chain], tuning: &Tuning, world: &Surroundings) {
        let fields = world.fields;
        let is_uniform = fields.breezes.is_empty()
            && fields.pushes.is_empty()
            && fields.basins.is_empty()
            && tuning.root.wind_strength.max(tuning.tip.wind_strength) <= 0.0;
        let prepared = if is_uniform { 1 } else { chains.len() };
        chains[..prepared]
            .iter_mut()
            .for_each(|chain| chain.prepare(tuning, world));
        self.nodes.clone_from(&chains[0].nodes);
        self.ranks.resize(self.nodes.len(), Rank::default());
        let (count, last) = (self.nodes.len(), chains.len() - 1);
        let lanes: [&Chain; LANES] = std::array::from_fn(|lane| &chains[lane.min(last)]);
        let nodes: [&[Node]; LANES] = std::array::from_fn(|lane| &chains[lane.min(prepared - 1)].nodes[..count]);
        let [shapes, positions, velocities, given] = [
            lanes.map(|chain| &chain.shape[..count]),
            lanes.map(|chain| &chain.positions[..count]),
            lanes.map(|chain| &chain.velocities[..count]),
            lanes.map(|chain| &chain.given[..count]),
        ];
        for (point, rank) in self.ranks[..count].iter_mut().enumerate() {
            for lane in 0..LANES {
                put(&mut rank.shape, lane, shapes[lane][point]);
                put(&mut rank.position, lane, positions[lane][point]);
                put(&mut rank.velocity, lane, velocities[lane][point]);
                put(&mut rank.given, lane, given[lane][point]);
            }
            let Node {
                acceleration,
                wind,
                water_drag,
                ..
            } = nodes[0][point];
            [rank.acceleration, rank.wind] =
                [acceleration, wind].map(|own| own.to_array().map(|part| Lanes([part; LANES])));
            rank.water_drag = Lanes([water_drag; LANES]);
            for (lane, nodes) in nodes.iter().enumerate().filter(|_| !is_uniform) {
                put(&mut rank.acceleration, lane, nodes[point].acceleration);
                put(&mut rank.wind, lane, nodes[point].wind);
                rank.water_drag.0[lane] = nodes[point].water_drag;
            }
        }
        self.tension = Lanes(lanes.map(|chain| chain.lengths.tension));
    }

    fn rest(&self, point: usize) -> f32 {
        self.nodes[point].arc - self.nodes[point - 1].arc
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, tuning: &Tuning, world: &Surroundings, obstacles: &mut [Obstacle]) {
        let substeps = super::substeps_at(self.rate(simd, world), world.seconds);
        let (step, mut frame) = (world.seconds / substeps as f32, world.frame[0]);
        let mut known = (f32::NAN, 0.0);
        for node in &mut self.nodes {
            if node.feel.damping != known.0 {
                known = (node.feel.damping, kept_after(node.feel.damping.into(), step.into()));
            }
            node.kept = known.1;
        }
        for substep in 1..=substeps {
            obstacles.iter_mut().for_each(|obstacle| obstacle.advance(step));
            let next = world.frame[0].lerp(world.frame[1], substep as f32 / substeps as f32);
            self.predict(
                simd,
                tuning,
                [std::mem::replace(&mut frame, next), next],
                world.airspeed.normalize_or_zero(),
                step,
            );
            self.bend(simd, step);
            self.contacts.clear();
            for obstacle in obstacles.iter().filter(|_| tuning.collides && tuning.is_on) {
                self.find_contacts(simd, obstacle, tuning.friction);
            }
            for iteration in 0..tuning.iterations {
                // With nothing to undo, the lengths are right already.
                if !self.resolve_contacts(simd) && iteration > 0 {
                    break;
                }
                self.keep_lengths(simd, step);
            }
            for rank in &mut self.ranks {
                rank.velocity =
                    ((Columns::load(simd, &rank.position) - Columns::load(simd, &rank.before)) * step.recip()).stored();
            }
        }
    }

    /// The substeps a second that the liveliest chain needs.
    #[inline(always)]
    fn rate<S: Simd>(&self, simd: S, world: &Surroundings) -> f32 {
        let (root, end) = (&self.ranks[0], world.frame[1]);
        let going = transform(
            simd,
            &Mat3::from_quat(end.rotation),
            Columns::load(simd, &root.shape),
            end.position,
        );
        let mut last = (going - Columns::load(simd, &root.position)) * world.seconds.recip();
        let (tension, mut rate) = (self.tension.load(simd).reduce_max(), MIN_RATE);
        for point in 1..self.ranks.len() {
            let (velocity, length) = (Columns::load(simd, &self.ranks[point].velocity), self.rest(point));
            let shear = (velocity - std::mem::replace(&mut last, velocity))
                .length()
                .reduce_max();
            rate = rate
                .max(shear / length / MAX_TURN)
                .max(self.nodes[point].rate(tension, length));
        }
        rate
    }

    #[inline(always)]
    fn predict<S: Simd>(&mut self, simd: S, tuning: &Tuning, [from, to]: [Pose; 2], heading: Vec3, step: f32) {
        let ((turn, shift), rotation) = (carrying(from, to), Mat3::from_quat(to.rotation));
        for rank in &mut self.ranks {
            rank.before = rank.position;
            rank.target = transform(simd, &rotation, Columns::load(simd, &rank.shape), to.position).stored();
        }
        let root = &mut self.ranks[0];
        let was = transform(
            simd,
            &Mat3::from_quat(from.rotation),
            Columns::load(simd, &root.shape),
            from.position,
        );
        let (root_velocity, heading) = (
            (Columns::load(simd, &root.target) - was) * step.recip(),
            Columns::splat(simd, heading),
        );
        let (running, mut last) = (heading * root_velocity.dot(heading), Columns::load(simd, &root.before));
        root.position = root.target;
        for (rank, node) in self.ranks.iter_mut().zip(&self.nodes).skip(1) {
            let (position, inertia) = (Columns::load(simd, &rank.before), node.feel.inertia);
            let given = transform(simd, &turn, position, shift) * ((1.0 - inertia) / step);
            let own = Columns::load(simd, &rank.velocity)
                - Columns::load(simd, &std::mem::replace(&mut rank.given, given.stored()));
            let (calm, along) = (
                root_velocity * inertia,
                position - std::mem::replace(&mut last, position),
            );
            let mut velocity = calm
                .moved(own - calm, node.kept)
                .moved(Columns::load(simd, &rank.acceleration), step);
            if rank.wind != Stored::default() {
                let wind = Columns::load(simd, &rank.wind);
                let (gripped, flow) = (
                    wind.length() * (tuning.drag * step),
                    wind.moved(running, inertia) - velocity,
                );
                velocity = velocity.moved(
                    flow.moved(along, -flow.dot(along) / along.dot(along).max(1e-30)),
                    gripped / (gripped + 1.0),
                );
            }
            let moved = position.moved(
                given.moved(velocity, rank.water_drag.load(simd).mul_add(step, 1.0).recip()),
                step,
            );
            let pull = node.pull * step * step;
            rank.position = moved
                .moved(Columns::load(simd, &rank.target) - moved, pull / (1.0 + pull))
                .stored();
        }
    }

    #[inline(always)]
    fn shift<S: Simd>(&mut self, simd: S, point: usize, way: Columns<S>, factor: impl SimdInto<f32x8<S>, S>) {
        self.ranks[point].position = Columns::load(simd, &self.ranks[point].position)
            .moved(way, factor)
            .stored();
    }

    #[inline(always)]
    fn bend<S: Simd>(&mut self, simd: S, step: f32) {
        for joint in 0..self.ranks.len() - 1 {
            let bending = self.nodes[joint].bending * step * step;
            if bending > 0.0 {
                let (back, ahead) = (
                    if joint > 0 { self.rest(joint).recip() } else { 0.0 },
                    self.rest(joint + 1).recip(),
                );
                let slopes = [
                    (joint.saturating_sub(1), back),
                    (joint, -back - ahead),
                    (joint + 1, ahead),
                ];
                let (mut give, mut error) = (bending.recip(), Columns::splat(simd, Vec3::ZERO));
                for (point, slope) in slopes {
                    let rank = &self.ranks[point];
                    error = error.moved(
                        Columns::load(simd, &rank.position) - Columns::load(simd, &rank.target),
                        slope,
                    );
                    give += self.nodes[point].inverse_mass * slope * slope;
                }
                let over = -give.recip();
                for (point, slope) in slopes {
                    self.shift(simd, point, error, self.nodes[point].inverse_mass * slope * over);
                }
            }
        }
    }

    #[inline(always)]
    fn keep_lengths<S: Simd>(&mut self, simd: S, step: f32) {
        let (zero, mut pulled) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
        for pass in 0..lengths::MAX_PASSES {
            if pass > 0 && self.has_its_lengths(simd) {
                break;
            }
            let (mut over_pivot, mut last_pull, mut last_direction) = (zero, zero, Columns::splat(simd, Vec3::ZERO));
            for point in 1..self.ranks.len() {
                let (direction, length) = self.segment(simd, point).direction_and_length();
                let gives = [self.nodes[point - 1].inverse_mass, self.nodes[point].inverse_mass];
                let shared = last_direction.dot(direction) * -gives[0];
                let upper = shared * over_pivot;
                over_pivot = (-shared)
                    .mul_add(upper, (gives[0] + gives[1]) * (1.0 + lengths::SLACK))
                    .max(1e-6 * gives[1])
                    .recip();
                (last_pull, last_direction) = (
                    (-shared).mul_add(last_pull, length - self.rest(point)) * over_pivot,
                    direction,
                );
                self.ranks[point - 1].upper = Lanes::of(upper);
                (self.ranks[point].direction, self.ranks[point].pull) = (direction.stored(), Lanes::of(last_pull));
            }
            let (mut next_pull, mut next_push) = (zero, Columns::splat(simd, Vec3::ZERO));
            for point in (1..self.ranks.len()).rev() {
                let rank = &self.ranks[point];
                next_pull = rank.pull.load(simd) - rank.upper.load(simd) * next_pull;
                let push = Columns::load(simd, &rank.direction) * next_pull;
                self.shift(
                    simd,
                    point,
                    std::mem::replace(&mut next_push, push) - push,
                    self.nodes[point].inverse_mass,
                );
            }
            pulled += next_pull;
            if pass + 1 == lengths::MAX_PASSES {
                self.follow_the_leader(simd);
            }
        }
        self.tension = Lanes::of((self.tension.load(simd) * (1.0 - 2.0 * step)).max(pulled / (step * step)));
    }

    #[inline(always)]
    fn segment<S: Simd>(&self, simd: S, point: usize) -> Columns<S> {
        Columns::load(simd, &self.ranks[point].position) - Columns::load(simd, &self.ranks[point - 1].position)
    }

    #[inline(always)]
    fn has_its_lengths<S: Simd>(&self, simd: S) -> bool {
        let mut worst = f32x8::splat(simd, 0.0);
        for point in 1..self.ranks.len() {
            let segment = self.segment(simd, point);
            worst = worst.max(segment.dot(segment).mul_add(self.rest(point).powi(-2), -1.0).abs());
        }
        worst.simd_lt(2.0 * lengths::TOLERANCE).all_true()
    }

    #[inline(always)]
    fn follow_the_leader<S: Simd>(&mut self, simd: S) {
        for point in 1..self.ranks.len() {
            let (segment, rest) = (self.segment(simd, point), self.rest(point));
            let (length, margin) = (segment.length(), 3.0 * lengths::TOLERANCE * rest);
            let growth = length.max(rest - margin).min(rest + margin) / length - 1.0;
            self.shift(simd, point, segment, growth);
            self.ranks[point].before = Columns::load(simd, &self.ranks[point].before)
                .moved(segment, growth)
                .stored();
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;
    use crate::{
        chain::PointTuning,
        field::{Breeze, Fields, Turbulence},
    };

    #[test]
    fn it_moves_as_chains_stepped_one_by_one_do() {
        let feel = PointTuning {
            stiffness: 0.5,
            damping: 0.05,
            gravity_scale: 1.0,
            wind_strength: 0.2,
            inertia: 0.8,
            target_weight: 0.2,
            radius: 0.01,
        };
        let tip = PointTuning { damping: 0.1, ..feel };
        let tuning = Tuning {
            root: feel,
            tip,
            density: 0.1,
            drag: 0.3,
            friction: 0.2,
            iterations: 3,
            limits: None,
            is_on: true,
            collides: true,
        };
        let breeze = Breeze {
            velocity: Vec3::X,
            gust_speed: 0.5,
            gusts: Turbulence::new(1, 0.5, 0.5),
        };
        let fields = Fields {
            gravity: Vec3::NEG_Y * 9.81,
            breezes: vec![breeze.clone()],
            ..Fields::default()
        };
        let strand = |strand: u8| {
            (0..11u8)
                .map(|point| Vec3::new(0.01 * f32::from(strand), 0.0, -0.04 * f32::from(point)))
                .collect::<Vec<Vec3>>()
        };
        let pose = |tick: u16| Pose {
            position: Vec3::X * 0.1 * (f32::from(tick) / 10.0).sin(),
            rotation: Quat::from_rotation_y(f32::from(tick) / 200.0),
        };
        let mut plain: Vec<Chain> = (0..7)
            .map(|number| Chain::new(strand(number), strand(number)))
            .collect();
        let (mut tuned, mut flock, seconds) = (plain.clone(), ChainBatch::default(), 1.0 / 60.0);
        for tick in 0..60 {
            let frame = [pose(tick), pose(tick + 1)];
            let world = Surroundings {
                seconds,
                time: f64::from(tick) / 60.0,
                origin: Vec3::ZERO,
                frame,
                carrier: None,
                tip: None,
                hand: None,
                fields: &fields,
                airspeed: Vec3::ZERO,
                breeze: &breeze,
            };
            let [from, to] = frame.map(|own| Pose {
                position: own.to_world(Vec3::new(0.0, -0.12, -0.08)),
                rotation: own.rotation * Quat::from_rotation_z(1.57),
            });
            let floor = Pose {
                position: Vec3::NEG_Y * 0.26,
                ..Pose::default()
            };
            let obstacles = [
                Obstacle::driven(
                    ObstacleShape::Capsule {
                        half_length: 0.3,
                        radius: 0.06,
                    },
                    from,
                    to,
                    seconds,
                    0.3,
                ),
                Obstacle::driven(ObstacleShape::Plane, floor, floor, seconds, 0.3),
            ];
            plain
                .iter_mut()
                .for_each(|chain| chain.step(&tuning, &world, &mut obstacles.clone()));
            if tick == 0 {
                tuned.clone_from(&plain);
            } else {
                assert!(ChainBatch::serves(&tuned, &tuning, &world, &obstacles));
                flock.step(&mut tuned, &tuning, &world, &mut obstacles.clone());
            }
            let pairs = plain
                .iter()
                .zip(&tuned)
                .flat_map(|(plain, tuned)| plain.positions.iter().zip(&tuned.positions));
            let apart = pairs.map(|(plain, tuned)| plain.distance(*tuned)).fold(0.0, f32::max);
            assert!(apart < 0.01, "{apart} at tick {tick}");
        }
        assert!(
            tuned
                .iter()
                .all(|chain| chain.positions[10].y < -0.2 && chain.stretch().abs() < 0.005)
        );
    }
}
