//! `scenes/cubes.ron` for three seconds, with the settings that the app gives Rapier for it.

use rapier_bare::prelude::*;

use crate::timed;

/// The seconds, and the mean height of the cubes at the end.
pub fn collapse() -> (f64, f32) {
    let mut world = PhysicsWorld::new();
    let parameters = &mut world.integration_parameters;
    parameters.dt = 1.0 / 120.0;
    parameters.num_solver_iterations = 4;
    parameters.contact_recycling = true;
    (parameters.contact_softness.natural_frequency, parameters.static_contact_softness.natural_frequency) =
        (30.0, 60.0);
    world.insert(RigidBodyBuilder::fixed(), ColliderBuilder::new(SharedShape::halfspace(Vector::Y)).friction(0.5));
    let insert = |number: u16| {
        let cell = Vector::new((number % 10).into(), (number / 50).into(), (number / 10 % 5).into());
        let place = (cell - Vector::new(4.5, -0.5, 2.0)) * Vector::new(0.202, 0.2, 0.202);
        let out = place - Vector::new(0.1, 0.5, -0.45);
        let kick = out.normalize() * 9.0 * (1.0 - out.length() / 1.8).max(0.0);
        let mut body = RigidBodyBuilder::dynamic().translation(place).linvel(kick).build();
        body.activation_mut().normalized_linear_threshold = 0.01;
        world.insert(body, ColliderBuilder::cuboid(0.1, 0.1, 0.1).density(600.0).friction(0.5)).0
    };
    let cubes: Vec<RigidBodyHandle> = (0..1000).map(insert).collect();
    let seconds = timed(|| (0..360).for_each(|_| world.step()));
    (seconds, cubes.iter().map(|&cube| world.bodies[cube].translation().y).sum::<f32>() / 1000.0)
}
