use glam::Quat;

use super::*;
use crate::{
    chain::{Limits, PointTuning},
    field::{Fields, Turbulence, WindField},
};

#[test]
fn it_moves_as_chains_stepped_one_by_one_do() {
    let tips = compare_with_scalar(None);
    assert!(tips.iter().all(|tip| tip.y < -0.2));
}

#[test]
fn it_keeps_to_angle_limits_as_chains_stepped_one_by_one_do() {
    let free_tips = compare_with_scalar(None);
    for (side, back, forward) in [(0.05, 0.5, 0.03), (0.3, 0.02, 0.05), (0.0, 2.0, 0.04)] {
        let tips = compare_with_scalar(Some(Limits { side, back, forward }));
        // The limits must matter by more than the two forms may differ.
        assert!(
            tips.iter()
                .zip(&free_tips)
                .all(|(tip, free)| tip.distance(*free) > 0.03),
            "{tips:?}"
        );
    }
}

/// Steps seven chains both ways, and returns where their tips end.
fn compare_with_scalar(limits: Option<Limits>) -> Vec<Vec3> {
    let params = PointTuning {
        stiffness: 0.5,
        damping: 0.05,
        gravity_scale: 1.0,
        wind_strength: 0.2,
        inertia: 0.8,
        target_weight: 0.2,
        radius: 0.01,
    };
    let tip = PointTuning { damping: 0.1, ..params };
    let tuning = Tuning {
        root: params,
        tip,
        density: 0.1,
        drag: 0.3,
        friction: 0.2,
        iterations: 3,
        limits,
        is_on: true,
        collides: true,
    };
    let breeze = WindField {
        velocity: Vec3::X,
        gust_speed: 0.5,
        gusts: Turbulence::new(1, 0.5, 0.5),
    };
    let fields = Fields {
        gravity: Vec3::NEG_Y * 9.81,
        winds: vec![breeze.clone()],
        ..Fields::default()
    };
    let strand = |strand: u8| {
        (0..11u8)
            .map(|index| Vec3::new(0.01 * f32::from(strand), 0.0, -0.04 * f32::from(index)))
            .collect::<Vec<Vec3>>()
    };
    let pose = |tick: u16| Pose {
        position: Vec3::X * 0.1 * (f32::from(tick) / 10.0).sin(),
        rotation: Quat::from_rotation_y(f32::from(tick) / 200.0),
    };
    let mut plain: Vec<Chain> = (0..7)
        .map(|number| Chain::new(strand(number), strand(number)))
        .collect();
    let mut batched = plain.clone();
    let mut batch = ChainBatch::default();
    let seconds = 1.0 / 60.0;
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
        let [from, to] = frame.map(|value| Pose {
            position: value.to_world(Vec3::new(0.0, -0.12, -0.08)),
            rotation: value.rotation * Quat::from_rotation_z(1.57),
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
        for chain in plain.iter_mut() {
            chain.step(&tuning, &world, &mut obstacles.clone());
        }
        if tick == 0 {
            batched.clone_from(&plain);
        } else {
            assert!(ChainBatch::serves(&batched, &world, &obstacles));
            batch.step(&mut batched, &tuning, &world, &mut obstacles.clone());
        }
        let pairs = plain
            .iter()
            .zip(&batched)
            .flat_map(|(plain, batched)| plain.positions.iter().zip(&batched.positions));
        let max_distance = pairs
            .map(|(plain, batched)| plain.distance(*batched))
            .fold(0.0, f32::max);
        assert!(max_distance < 0.01, "{max_distance} at tick {tick}");
    }
    assert!(batched.iter().all(|chain| chain.stretch().abs() < 0.005));
    batched.iter().map(|chain| chain.positions[10]).collect()
}
