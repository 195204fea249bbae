//! The GPU's particles against the CPU's, one by one. A driver that runs on the CPU serves.

use std::sync::Arc;

use glam::{Quat, Vec3, Vec3A};

use super::{Error, Gpu, Profile, Request, step};
use crate::{
    box_tree::Aabb,
    field::{Fields, Surroundings},
    fluid::{self, Dye, Emitter, Fluid, Liquid, Particle, Room, kernel},
    obstacle::{Obstacle, ObstacleShape, Pose},
    random::Random,
};

const SPACING: f32 = 0.02;
const WATER: Liquid = Liquid {
    density: 1000.0,
    viscosity: 0.001,
    surface_tension: 0.0,
    contact_angle: 1.0,
};

fn in_world<T>(seconds: f32, work: impl FnOnce(&Surroundings) -> T) -> T {
    let fields = Fields {
        gravity: Vec3::NEG_Y * 9.81,
        ..Fields::default()
    };
    work(&Surroundings {
        seconds,
        time: 0.0,
        origin: Vec3::ZERO,
        fields: &fields,
    })
}

fn tick(gpu: &Arc<Gpu>, fluid: &mut Fluid, walls: &[Obstacle], seconds: f32, request: Request) -> Result<(), Error> {
    let fluids = std::slice::from_mut(fluid);
    in_world(seconds, |world| {
        step(gpu, fluids, &mut walls.to_vec(), &mut [], world, request)
    })
}

/// A jumbled cube of liquid in the corner of three walls, with a ball and a box in it.
fn corner(liquid: Liquid) -> (Fluid, Vec<Obstacle>) {
    let still = |shape, position, rotation| {
        let pose = Pose { position, rotation };
        Obstacle::driven(shape, pose, pose, 1.0, 0.0)
    };
    let wall = |inward| {
        still(
            ObstacleShape::Plane,
            Vec3::ZERO,
            Quat::from_rotation_arc(Vec3::Y, inward),
        )
    };
    let ball = ObstacleShape::Capsule {
        half_length: 0.0,
        radius: 0.04,
    };
    let block = ObstacleShape::Box {
        half: Vec3::splat(0.03),
    };
    let mut walls = Vec3::AXES.map(wall).to_vec();
    walls.push(still(ball, Vec3::new(0.09, 0.12, 0.1), Quat::IDENTITY));
    walls.push(still(block, Vec3::new(0.2, 0.1, 0.18), Quat::from_rotation_y(0.4)));
    let mut fluid = Fluid::new(SPACING, liquid, 2000);
    let room = Room::new(&walls, &[], SPACING);
    fluid.fill((Vec3::ZERO, Vec3::splat(0.24)), 1728, Dye::X, Some, &room);
    let mut random = Random::new(5);
    for particle in &mut fluid.particles {
        let [shift, velocity] = [0.1, 10.0].map(|most| [(); 3].map(|()| random.between(-most, most) as f32));
        particle.position += Vec3A::from(shift);
        particle.velocity = velocity.into();
    }
    (fluid, walls)
}

fn by_age(fluid: &Fluid) -> Vec<Particle> {
    let mut fluid = fluid.clone();
    fluid.fetch().unwrap();
    fluid.particles.sort_by_key(|particle| particle.rank);
    fluid.particles
}

#[test]
fn densities_agree_with_trying_every_pair_however_the_grid_repeats() {
    let gpu = Gpu::current().unwrap();
    let mut random = Random::new(21);
    for (count, side, stray) in [(1, 1.0, 0.0), (300, 3.5, 0.0), (900, 5.0, 2000.0), (400, 60.0, -1000.0)] {
        let mut fluid = Fluid::new(1.0, WATER, count);
        fluid.fill(
            (Vec3::ZERO, Vec3::ONE),
            count,
            Dye::ZERO,
            Some,
            &Room::new(&[], &[], 1.0),
        );
        for particle in &mut fluid.particles {
            particle.position = [(); 3].map(|()| random.between(-side, side) as f32).into();
        }
        fluid.particles[0].position += stray;
        let cloud = fluid.particles.clone();
        tick(&gpu, &mut fluid, &[], 1e-3, Request::default()).unwrap();
        for (found, own) in by_age(&fluid).iter().zip(&cloud) {
            let terms = cloud.iter().map(|other| other.position.distance_squared(own.position));
            assert!((found.density - terms.map(|squared| kernel::plain(squared).0).sum::<f32>()).abs() < 1e-5);
        }
        assert_eq!(fluid.count(), count);
    }
}

#[test]
fn one_substep_moves_each_particle_as_the_cpu_does() {
    let gpu = Gpu::current().unwrap();
    let thick = Liquid {
        viscosity: 200.0,
        ..WATER
    };
    let tense = Liquid {
        surface_tension: 3.0,
        ..WATER
    };
    for liquid in [WATER, thick, tense] {
        let (mut on_gpu, mut walls) = corner(liquid);
        let mut on_cpu = [on_gpu.clone()];
        tick(&gpu, &mut on_gpu, &walls, 0.004, Request::default()).unwrap();
        in_world(0.004, |world| fluid::step(&mut on_cpu, &mut walls, &mut [], world));
        assert_eq!([on_gpu.report.substeps, on_cpu[0].report.substeps], [1, 1]);
        assert_eq!(on_gpu.report.sweeps, on_cpu[0].report.sweeps);
        for (ours, theirs) in by_age(&on_gpu).iter().zip(by_age(&on_cpu[0])) {
            assert!(
                ours.position.distance(theirs.position) < 2e-3,
                "{liquid:?} {} {}",
                ours.position,
                theirs.position
            );
            assert!(ours.velocity.distance(theirs.velocity) * 0.004 < 2e-3);
            assert!((ours.density - theirs.density).abs() < 1e-4);
        }
    }
}

#[test]
fn a_run_repeats_from_a_copy_and_on_another_device_with_one_read_back_a_tick() {
    let gpu = Gpu::current().unwrap();
    let (mut first, walls) = corner(WATER);
    let mut profile = Profile::default();
    tick(&gpu, &mut first, &walls, 0.02, Request::default()).unwrap();
    let mut second = first.clone();
    let other = Gpu::open().unwrap();
    for _ in 0..5 {
        let request = Request {
            profile: Some(&mut profile),
            ..Request::default()
        };
        tick(&gpu, &mut first, &walls, 0.02, request).unwrap();
        tick(&other, &mut second, &walls, 0.02, Request::default()).unwrap();
    }
    let positions = |fluid| by_age(fluid).iter().map(|own| own.position).collect::<Vec<_>>();
    assert_eq!(positions(&first), positions(&second));
    assert_eq!(profile.read_backs, 5);
}

#[test]
fn the_oldest_go_when_it_is_over_budget() {
    let gpu = Gpu::current().unwrap();
    let (mut fluid, walls) = corner(WATER);
    fluid.budget = 1000;
    fluid.emitters.push(Emitter {
        position: Vec3::splat(0.5),
        velocity: Vec3::X * 2.0,
        radius: 0.1,
        ..Emitter::default()
    });
    for _ in 0..4 {
        tick(&gpu, &mut fluid, &walls, 0.02, Request::default()).unwrap();
        let mut whole = fluid.clone();
        whole.fetch().unwrap();
        assert_eq!(whole.births, (fluid.born - 1000..fluid.born).collect::<Vec<u64>>());
        assert_eq!(fluid.removed.over_budget, fluid.born - 1000);
    }
}

#[test]
fn the_sample_holds_all_that_is_watched_and_takes_its_changes_back() {
    let gpu = Gpu::current().unwrap();
    let mut fluid = Fluid::new(SPACING, WATER, 8000);
    let room = Room::new(&[], &[], SPACING);
    fluid.fill((Vec3::ZERO, Vec3::splat(0.4)), 8000, Dye::ZERO, Some, &room);
    let watched = Aabb::of([Vec3A::splat(-1.0), Vec3A::new(0.2, 1.0, 1.0)]);
    let request = Request {
        watched: &[watched],
        ..Request::default()
    };
    tick(&gpu, &mut fluid, &[], 0.004, request).unwrap();
    let inside = fluid.particles.iter_mut().filter(|own| own.position.x * SPACING < 0.2);
    assert_eq!(inside.map(|own| own.velocity.z += 1.0 / SPACING).count(), 4000);
    assert!(fluid.particles.len() < 5000);
    tick(&gpu, &mut fluid, &[], 0.004, Request::default()).unwrap();
    assert!((fluid.mean_velocity().z - 0.5).abs() < 1e-3);
}

#[test]
fn a_lost_device_and_too_many_particles_are_errors() {
    let gpu = Gpu::open().unwrap();
    assert!(matches!(
        gpu.check_room(1, 1 << 23),
        Err(Error::TooMany("particles", ..))
    ));
    let (mut fluid, walls) = corner(WATER);
    tick(&gpu, &mut fluid, &walls, 0.004, Request::default()).unwrap();
    gpu.destroy();
    let result = tick(&gpu, &mut fluid, &walls, 0.004, Request::default());
    assert!(matches!(result, Err(Error::Failed(_))) && fluid.fetch().is_err());
}
