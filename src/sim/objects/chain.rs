//! The `Chain` object.

use std::f32::consts::TAU;

use bevy::math::{DVec3, Quat, Vec2, Vec3};
use kinetarium_solvers::GOLDEN_ANGLE;

use super::strands::{Mount, Strands, arc};
use crate::{
    scene::{Chain, Finding, Object, Path, Scene, TargetPose},
    sim::{
        actor::{Actor, Metrics, Point},
        energy::Energy,
        hash::StateHash,
        world::{Owner, World},
    },
};

#[derive(Clone)]
pub struct ChainActor {
    settings: Chain,
    owner: Owner,
    /// Made once the objects that hold it exist.
    strands: Option<Strands>,
    points: Vec<Point>,
}

impl ChainActor {
    pub fn new(settings: &Chain, owner: Owner) -> Self {
        Self {
            settings: settings.clone(),
            owner,
            strands: None,
            points: Vec::new(),
        }
    }

    /// What holds the root and the tip, and where the tip is held at time 0.
    fn mounts(&self, world: &World) -> (Mount, Option<(Mount, DVec3)>) {
        let settings = &self.settings;
        let root = world.anchor(settings.attach_to.as_deref(), settings.bone.as_deref(), settings.root);
        let tip = settings.end.as_ref().map(|end| {
            let anchor = world.anchor(
                end.attach_to.as_deref(),
                end.bone.as_deref(),
                end.position.unwrap_or(free_tip(settings)),
            );
            let position = end.position.unwrap_or(anchor.home.position);
            (Mount::at(anchor, position, Quat::IDENTITY), position)
        });
        (Mount::at(root, settings.root, root.home_heading), tip)
    }

    fn list_points(&mut self) {
        match &self.strands {
            Some(strands) if self.points.is_empty() => strands.list_points(&mut self.points),
            Some(strands) => strands.write_points(0, &mut self.points),
            None => {}
        }
    }
}

fn free_tip(settings: &Chain) -> DVec3 {
    let single = Chain {
        branches: None,
        ..settings.clone()
    };
    settings.root
        + shapes(&single, None)
            .concat()
            .last()
            .map_or(DVec3::ZERO, |tip| tip.as_dvec3())
}

/// Each strand's target pose at time 0, from the root, in the world's axes.
fn shapes(settings: &Chain, held_at: Option<DVec3>) -> Vec<Vec<Vec3>> {
    let (direction, length) = (
        settings.direction.as_vec3().normalize_or(Vec3::NEG_Y),
        settings.length as f32,
    );
    let axis_between = |from: Vec3, to: Vec3| {
        from.cross(to)
            .try_normalize()
            .unwrap_or_else(|| from.any_orthonormal_vector())
    };
    let strand = |strand: u32| {
        let (start, direction) = branch(settings, strand, direction);
        match (held_at, &settings.target) {
            (Some(tip), _) => {
                let (toward, gap) = ((tip - settings.root).as_vec3() - start).normalize_and_length();
                let (axis, bend) = (
                    axis_between(direction, toward),
                    slack_bend(gap / length, settings.segments),
                );
                arc(
                    start,
                    Quat::from_axis_angle(axis, -bend / 2.0) * toward,
                    axis,
                    bend,
                    length.max(gap),
                    settings.segments,
                )
            }
            (None, TargetPose::Straight) => arc(start, direction, Vec3::X, 0.0, length, settings.segments),
            (None, TargetPose::Curve { bend_deg, toward }) => arc(
                start,
                direction,
                axis_between(direction, toward.as_vec3()),
                bend_deg.to_radians() as f32,
                length,
                settings.segments,
            ),
        }
    };
    (0..settings.strands()).map(strand).map(Iterator::collect).collect()
}

/// Where a strand starts, from the root, and where it points.
fn branch(settings: &Chain, strand: u32, direction: Vec3) -> (Vec3, Vec3) {
    let Some(branches) = settings.branches.as_ref().filter(|branches| branches.count > 1) else {
        return (Vec3::ZERO, direction);
    };
    let share = strand as f32 / (branches.count - 1) as f32;
    // A round bundle is laid out as a sunflower's seeds are.
    let place = if branches.fringe {
        Vec2::X * (2.0 * share - 1.0)
    } else {
        Vec2::from_angle(strand as f32 * GOLDEN_ANGLE) * share.sqrt()
    };
    let side = Vec3::X
        .reject_from_normalized(direction)
        .try_normalize()
        .unwrap_or(Vec3::Z);
    let out = side * place.x + side.cross(direction) * place.y;
    (
        out * branches.width as f32,
        Quat::from_scaled_axis(direction.cross(out) * branches.spread_deg.to_radians() as f32) * direction,
    )
}

/// How far an arc of equal segments turns if its ends are `chord` of its length apart.
fn slack_bend(chord: f32, segments: u32) -> f32 {
    let chord_at = |bend: f32| (bend / 2.0).sin() / (segments as f32 * (bend / 2.0 / segments as f32).sin());
    if chord >= 1.0 {
        0.0
    } else {
        (2..24).fold(TAU / 2.0, |bend, halving| {
            bend + (TAU * 0.5f32.powi(halving)).copysign(chord_at(bend) - chord)
        })
    }
}

impl Actor for ChainActor {
    fn solver(&self) -> &'static str {
        "chains"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        let structure = |chain: &Chain| {
            (
                chain.segments,
                chain.strands(),
                chain.attach_to.clone(),
                chain.bone.clone(),
                chain.end.clone(),
            )
        };
        match object {
            // With both ends held, a new place or length needs a new curve between them.
            Object::Chain(new)
                if structure(new) == structure(&self.settings)
                    && (new.end.is_none() || new.root == self.settings.root) =>
            {
                self.settings = new.clone();
                true
            }
            _ => false,
        }
    }

    fn link(&mut self, world: &mut World) {
        let ((root, tip), dynamics) = (self.mounts(world), self.settings.dynamics());
        let mut shapes = shapes(&self.settings, tip.map(|tip| tip.1));
        shapes
            .iter_mut()
            .flatten()
            .for_each(|point| *point = root.anchor.home_heading.inverse() * *point);
        if let Some(strands) = &mut self.strands {
            strands.put_on(&root);
            strands.reshape(&shapes);
            strands.retune(&dynamics, 1.0);
        } else {
            let strands = self.strands.insert(Strands::new(shapes, &root, &dynamics, 1.0));
            if self.settings.settled {
                strands.settle(&root, tip.map(|tip| tip.0).as_ref(), world);
            }
        }
        self.list_points();
    }

    fn solve(&mut self, world: &mut World) {
        let (root, tip) = self.mounts(world);
        let hand = world
            .hand
            .filter(|hand| hand.holds.0 == self.owner)
            .map(|hand| (hand.holds.1 as usize, hand.position));
        self.strands
            .iter_mut()
            .for_each(|strands| strands.step(&root, tip.map(|tip| tip.0).as_ref(), hand, world));
    }

    fn advance(&mut self, _: &mut World) {
        self.list_points();
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn can_be_held(&self, _: u64) -> bool {
        true
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        self.strands.as_ref().map(|strands| strands.energy(world.gravity))
    }

    fn metrics(&self, _: &World) -> Metrics {
        self.strands
            .iter()
            .map(|strands| ("stretch", strands.stretch()))
            .collect()
    }

    fn hash(&self, hash: &mut StateHash) {
        self.strands.iter().for_each(|strands| strands.hash(hash));
    }
}

/// Where the settings alone say that the tip is held.
fn held_at(settings: &Chain, scene: &Scene) -> Option<DVec3> {
    let end = settings.end.as_ref()?;
    end.position.or_else(|| {
        if let Object::Body(body) = scene.objects.get(end.attach_to.as_deref()?)? {
            Some(body.position)
        } else {
            None
        }
    })
}

pub fn outline(settings: &Chain, scene: &Scene, points: &mut Vec<DVec3>) {
    let shapes = shapes(settings, held_at(settings, scene));
    points.extend(
        shapes
            .iter()
            .step_by(shapes.len().div_ceil(40))
            .flatten()
            .map(|&point| settings.root + DVec3::from(point)),
    );
    if settings.end.is_none() {
        let fall = (scene.gravity * settings.gravity_scale).normalize_or_zero()
            * settings.length
            * (1.0 - settings.target_weight);
        points.extend([-0.3, 0.3].map(|side| settings.root + fall + DVec3::X * side * settings.length));
    }
}

pub fn warnings(settings: &Chain, scene: &Scene, path: &Path) -> Vec<Finding> {
    let gap = held_at(settings, scene)
        .map(|tip| tip.distance(settings.root))
        .filter(|gap| *gap > 1.001 * settings.length);
    gap.map(|gap| {
        Finding::new(
            path.then("length"),
            format!("its ends are {gap:.3} m apart, so it is made that long"),
        )
    })
    .into_iter()
    .collect()
}
