use glam::{DQuat, DVec3};

use super::*;
use crate::random::Random;

const GRAVITY: DVec3 = DVec3::new(0.0, -9.81, 0.0);
const STEP: f64 = 1.0 / 960.0;
const HINGE: JointKind = JointKind::Hinge { limits: None };

fn link(position: DVec3, mass: f64, inertia: DVec3) -> Link {
    Link {
        position,
        inverse_mass: mass.recip(),
        inertia: inertia * mass,
        force: GRAVITY * mass,
        ..Link::default()
    }
}

/// The world, as link 0, and these.
fn linkage(links: &[Link]) -> Linkage {
    Linkage {
        links: [&[Link::default()], links].concat(),
        size: 0.01,
        ..Linkage::default()
    }
}

fn join(linkage: &mut Linkage, links: [usize; 2], place: DVec3, axis: DVec3, kind: JointKind) {
    let ends = links.map(|link| linkage.links[link]);
    linkage.joints.push(Joint {
        links,
        anchors: ends.map(|link| link.rotation.inverse() * (place - link.position)),
        frames: ends.map(|link| link.rotation.inverse() * DQuat::from_rotation_arc(DVec3::X, axis)),
        kind,
    });
}

fn step(linkage: &mut Linkage) -> bool {
    linkage.frequency = None;
    linkage.prepare();
    linkage.step(STEP)
}

fn energy(linkage: &Linkage) -> f64 {
    let of_link = |link: &Link| link.kinetic_energy() - link.force.dot(link.position);
    linkage.links.iter().map(of_link).sum()
}

#[test]
fn a_free_disc_wobbles_twice_a_turn() {
    let mut disc = link(DVec3::ZERO, 1.0, DVec3::new(1.0, 2.0, 1.0));
    disc.velocity.angular = DVec3::new(3.0, 100.0, 0.0);
    let momentum = disc.angular_momentum();
    for _ in 0..7 {
        disc.drift(std::f64::consts::PI / momentum.length() / 7.0);
    }
    let mirrored = DQuat::from_axis_angle(momentum.normalize(), std::f64::consts::PI) * DVec3::Y;
    assert!((disc.rotation * DVec3::Y).distance(mirrored) < 1e-12);
    assert!(disc.angular_momentum().distance(momentum) < 1e-10);
}

#[test]
fn random_chains_keep_their_energy() {
    for seed in 0..24 {
        let mut random = Random::new(seed);
        let length = random.log_between(0.1, 2.0);
        let mut chain = linkage(&[]);
        let mut pivot = DVec3::ZERO;
        for index in 0..1 + random.below(3) {
            let arm = random.in_cone(DVec3::NEG_Y, 1.5) * length;
            let moments = DVec3::from([(); 3].map(|()| random.between(1.0, 2.0)));
            let inertia = moments * random.log_between(1e-3, 0.1) * length * length;
            chain.links.push(Link {
                rotation: DQuat::from_scaled_axis(random.in_cone(DVec3::Y, 3.0)),
                ..link(pivot + arm, random.log_between(0.2, 5.0), inertia)
            });
            let kind = [JointKind::Ball, HINGE, JointKind::Fixed][random.below(3)];
            let axis = random.in_cone(DVec3::Z, 1.0);
            join(&mut chain, [index, index + 1], pivot, axis, kind);
            pivot += arm * random.between(1.0, 2.0);
        }
        let before = energy(&chain);
        let scale: f64 = chain.links.iter().map(|link| link.force.length() * length).sum();
        for _ in 0..4800 {
            let links = chain.links.clone();
            if step(&mut chain) {
                continue;
            }
            // It may decline a whip, which shorter steps must then follow.
            chain.links = links;
            for _ in 0..64 {
                chain.frequency = None;
                chain.prepare();
                assert!(chain.step(STEP / 64.0), "seed {seed}");
            }
        }
        let error = (energy(&chain) - before).abs() / scale;
        println!("seed {seed}: {error:.1e}");
        assert!(error < 5e-3, "seed {seed}: {error}");
    }
}

#[test]
fn a_second_hinge_on_the_same_axis_changes_nothing() {
    let [one, two] = [1, 2].map(|hinges| {
        let mut door = linkage(&[link(DVec3::X, 3.0, DVec3::new(0.1, 0.15, 0.2))]);
        for hinge in 0..hinges {
            join(&mut door, [0, 1], DVec3::Z * f64::from(hinge), DVec3::Z, HINGE);
        }
        assert!((0..960).all(|_| step(&mut door)));
        door.links[1].position
    });
    assert!(one.distance(two) < 1e-6 && one.x < 0.0);
}

#[test]
fn a_hinged_body_answers_a_blow_with_its_inertia_about_the_hinge() {
    let mut pendulum = linkage(&[link(DVec3::NEG_Y, 2.0, DVec3::splat(0.25))]);
    join(&mut pendulum, [0, 1], DVec3::ZERO, DVec3::Z, HINGE);
    pendulum.prepare();
    let change = pendulum.response(1, DVec3::ONE, DVec3::ZERO)[1];
    assert!(change.linear.distance(DVec3::X / 2.5) < 1e-12);
}

#[test]
fn a_limit_and_a_rope_that_would_push_are_declined() {
    let mut limited = linkage(&[link(DVec3::X, 1.0, DVec3::splat(0.01))]);
    let limits = Some([-0.5, 0.1]);
    join(&mut limited, [0, 1], DVec3::ZERO, DVec3::Z, JointKind::Hinge { limits });
    assert!((0..960).any(|_| !step(&mut limited)));
    assert!((limited.links[1].position.y + 0.5f64.sin()).abs() < 0.005);

    for (height, is_taken) in [(-1.0, true), (1.0, false)] {
        let mut roped = linkage(&[link(DVec3::Y * height, 1.0, DVec3::splat(0.01))]);
        join(
            &mut roped,
            [0, 1],
            DVec3::ZERO,
            DVec3::Z,
            JointKind::Rope { length: 1.0 },
        );
        roped.joints[0].anchors[1] = DVec3::ZERO;
        assert_eq!(step(&mut roped), is_taken);
    }
}
