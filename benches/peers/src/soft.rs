//! `scenes/cloth.ron` and `scenes/soft.ron`, two seconds of each.

use rapier3d::prelude::*;

use crate::timed;

const TICKS: usize = 120;

/// The seconds, and the peak stretch along the middle.
pub fn cloth() -> (f64, f32) {
    const SIDE: usize = 100;
    let mut world = PhysicsWorld::new();
    let spacing = 2.0 / (SIDE - 1) as f32;
    world.integration_parameters.num_solver_iterations = 22;
    let material = SoftBodyMaterial {
        edge_softness: SpringCoefficients::new(10_000.0, 1.0),
        bend_softness: SpringCoefficients::new(1.0, 1.0),
        ..Default::default()
    };
    let sheet = SoftBodyBuilder::cloth(Vector::Y * 3.0, Vector::Z * spacing, Vector::X * spacing, SIDE, SIDE)
        .mass(0.8)
        .material(material)
        .pinned_particles(0..SIDE as u32)
        .no_surface_collider()
        .can_sleep(false);
    let handle = world.insert_soft_body(sheet);
    let mut seconds = 0.0;
    let mut stretch = 0f32;
    for _ in 0..TICKS {
        seconds += timed(|| world.step());
        let middle: Vec<Vector> = world.soft_bodies[handle].particle_positions().skip(SIDE / 2).step_by(SIDE).collect();
        stretch = stretch.max(middle.windows(2).map(|pair| pair[0].distance(pair[1])).sum::<f32>() / 2.0 - 1.0);
    }
    (seconds, stretch)
}

/// The seconds, and the error in its volume at the end.
pub fn cube(iterations: usize) -> (f64, f32) {
    let mut world = PhysicsWorld::new();
    world.integration_parameters.num_solver_iterations = iterations;
    world.insert(RigidBodyBuilder::fixed().translation(Vector::NEG_Y), ColliderBuilder::cuboid(10.0, 1.0, 10.0));
    let cube = SoftBodyBuilder::cuboid(Vector::Y * 1.25, Vector::splat(0.25), 13, 13, 13)
        .mass(125.0)
        .cell_model(SoftBodyCellModel::Corotational)
        .material(SoftBodyMaterial { young_modulus: 1e5, poisson_ratio: 0.45, ..Default::default() })
        .can_sleep(false);
    let handle = world.insert_soft_body(cube);
    let seconds = timed(|| (0..TICKS).for_each(|_| world.step()));
    let body = &world.soft_bodies[handle];
    (seconds, (body.volume() / body.rest_volume() - 1.0).abs())
}
