//! Objects among a game's own Rapier colliders and bodies.

use bevy_kinetarium::settings::{self, Block, ChainEnd, ClothShape, ParticleSource, Region, Shape};
use bevy_rapier3d::prelude::*;
use kinetarium_core::rigid::RigidWorld;

use super::*;

/// How a game steps Rapier.
#[derive(Clone, Copy, Debug)]
enum Stepping {
    /// In `PostUpdate`, once in each frame of this rate. Under 60 Hz it runs slow.
    EachFrame(f64),
    Interpolated,
    Fixed,
}

const STEPPINGS: [Stepping; 5] = [
    Stepping::EachFrame(60.0),
    Stepping::EachFrame(144.0),
    Stepping::EachFrame(30.0),
    Stepping::Interpolated,
    Stepping::Fixed,
];

fn physics_game(stepping: Stepping) -> App {
    let rapier = RapierPhysicsPlugin::<NoUserData>::default();
    let mut app = bare_game(match stepping {
        Stepping::EachFrame(rate) => rate,
        _ => 50.0,
    });
    app.add_plugins(KinetariumPlugins);
    match stepping {
        Stepping::EachFrame(_) => app.add_plugins(rapier),
        Stepping::Interpolated => app.add_plugins(rapier).insert_resource(TimestepMode::Interpolated {
            dt: 1.0 / 60.0,
            time_scale: 1.0,
            substeps: 1,
        }),
        Stepping::Fixed => app
            .insert_resource(TimestepMode::Fixed {
                dt: 1.0 / TICK_RATE as f32,
                substeps: 1,
            })
            .add_plugins(rapier.in_fixed_schedule()),
    };
    app.update();
    app
}

fn usual_game() -> App {
    physics_game(Stepping::EachFrame(60.0))
}

fn position(app: &App, entity: Entity) -> DVec3 {
    app.world().get::<Transform>(entity).unwrap().translation.as_dvec3()
}

fn lowest(app: &App, object: Entity) -> f64 {
    points(app, object).iter().map(|point| point.y).fold(f64::MAX, f64::min)
}

/// The mean of a figure over some seconds, and how far it strays from that.
fn watch(app: &mut App, seconds: f64, figure: impl Fn(&App) -> f64) -> (f64, f64) {
    let mut values = Vec::new();
    run_watching(app, seconds, |app| values.push(figure(app)));
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (
        mean,
        values.iter().map(|value| (value - mean).abs()).fold(0.0, f64::max),
    )
}

fn ball(position: DVec3, mass: f64) -> Body {
    let mut ball = Body {
        shape: Shape::Sphere { radius: 0.1 },
        position,
        ..default()
    };
    ball.physics.mass = Some(mass);
    ball.physics.restitution = Some(0.0);
    ball
}

fn jelly(position: DVec3) -> SoftBody {
    SoftBody {
        shape: Shape::cuboid(DVec3::splat(0.2)),
        position,
        cell_size: 0.1,
        ..default()
    }
}

const SPACING: f64 = 0.04;

/// Water 0.32 m deep in a tank of 0.8 × 0.48 m.
fn water() -> Fluid {
    let block = Region {
        min: DVec3::new(-0.4, 0.0, -0.24),
        max: DVec3::new(0.4, 0.32, 0.24),
    };
    Fluid {
        tank: Some(Region {
            max: block.max.with_y(1.0),
            ..block
        }),
        blocks: vec![block.into()],
        spacing: SPACING,
        viscosity: 5.0,
        ..default()
    }
}

/// A raft of 0.32 × 0.16 × 0.32 m and half the density of water, just above it.
fn raft() -> impl Bundle {
    (
        RigidBody::Dynamic,
        Collider::cuboid(0.16, 0.08, 0.16),
        ColliderMassProperties::Density(500.0),
        Transform::from_xyz(0.0, 0.43, 0.0),
    )
}

/// Archimedes: half of the raft is under water, whose level it raises.
const RAFT_HEIGHT: f64 = 0.32 + 0.32 * 0.08 * 0.32 / (0.8 * 0.48);

#[test]
#[cfg(feature = "gpu")]
fn a_box_floats_on_water_that_is_on_the_gpu() {
    let mut app = physics_game(STEPPINGS[0]);
    let backend = bevy_kinetarium::settings::Backend::Gpu;
    let liquid = spawn(&mut app, Fluid { backend, ..water() });
    let raft = spawn(&mut app, raft());
    run(&mut app, 3.0);
    let height = app.world().get::<Transform>(raft).unwrap().translation.y;
    assert!((f64::from(height) - RAFT_HEIGHT).abs() < SPACING / 2.0, "{height}");
    assert!((900..1100).contains(&points(&app, liquid).len()));
}

#[test]
fn a_box_floats_at_archimedes_height_however_rapier_is_stepped() {
    for stepping in STEPPINGS {
        let mut app = physics_game(stepping);
        spawn(&mut app, water());
        let raft = spawn(&mut app, raft());
        run(&mut app, 6.0);
        let (height, bobbing) = watch(&mut app, 1.0, |app| position(app, raft).y);
        println!("{stepping:?}: {height} ± {bobbing}, for {RAFT_HEIGHT}");
        assert!((height - RAFT_HEIGHT).abs() < SPACING / 2.0, "{stepping:?}: {height}");
        assert!(bobbing < SPACING / 8.0, "{stepping:?}: {bobbing}");
    }
}

#[test]
fn a_boat_with_thrust_floats_and_is_stopped_by_the_tank() {
    let mut app = usual_game();
    spawn(&mut app, water());
    let boat = spawn(&mut app, (raft(), ExternalForce::default()));
    let steer = |mut thrust: Single<&mut ExternalForce>| thrust.force = Vec3::X * 10.0;
    app.add_systems(Update, steer);
    run(&mut app, 6.0);
    let place = position(&app, boat);
    assert!((place.y - RAFT_HEIGHT).abs() < SPACING / 2.0, "{place}");
    // A thick liquid leaves a layer or two of particles between it and the wall.
    let layers = (0.4 - 0.16 - place.x) / SPACING;
    assert!((0.0..2.0).contains(&layers), "{place}");
}

#[test]
fn a_body_of_several_colliders_floats_in_a_pool() {
    for stepping in STEPPINGS {
        let mut app = physics_game(stepping);
        spawn(&mut app, Pool::default());
        let boat = spawn(&mut app, (RigidBody::Dynamic, Transform::from_xyz(0.0, 0.8, 0.0)));
        for side in [-0.2, 0.2] {
            let hull = (Collider::cuboid(0.1, 0.1, 0.4), ColliderMassProperties::Density(250.0));
            spawn(&mut app, (hull, Transform::from_xyz(side, 0.0, 0.0), ChildOf(boat)));
        }
        run(&mut app, 10.0);
        // A quarter of each hull is under the surface, which is at 0.6 m.
        assert_near(position(&app, boat), DVec3::Y * 0.65, 0.005);
    }
}

#[test]
fn a_body_swings_on_a_chain_with_a_pendulums_period() {
    for stepping in STEPPINGS {
        let mut app = physics_game(stepping);
        let start = Vec3::new(0.2f32.sin(), -0.2f32.cos(), 0.0);
        let weight = (
            RigidBody::Dynamic,
            Collider::ball(0.05),
            ColliderMassProperties::Mass(5.0),
        );
        let weight = spawn(&mut app, (weight, Transform::from_translation(start)));
        let end = ChainEnd {
            attach_to: Some("weight".into()),
            ..default()
        };
        let mut chain = Chain {
            end: Some(end),
            ..rope(1.0)
        };
        chain.dynamics.density = 0.02;
        chain.dynamics.damping = 0.0;
        chain.dynamics.collide = false;
        spawn(&mut app, (chain, NamedEntities::new([("weight", weight)])));
        run(&mut app, 1.0);
        let mut last = position(&app, weight);
        let mut crossings = Vec::new();
        let mut stretch = 0f64;
        run_watching(&mut app, 9.0, |app| {
            let place = position(app, weight);
            stretch = stretch.max((place.length() - 1.0).abs());
            if place.x * last.x < 0.0 {
                crossings.push(now(app));
            }
            last = place;
        });
        let period = 2.0 * (crossings[crossings.len() - 1] - crossings[0]) / (crossings.len() - 1) as f64;
        let pace = if matches!(stepping, Stepping::EachFrame(30.0)) {
            0.5
        } else {
            1.0
        };
        let expected = std::f64::consts::TAU / GRAVITY.sqrt() / pace;
        println!("{stepping:?}: period {period} for {expected}, stretch {stretch}");
        assert!(stretch < 0.02, "{stepping:?}: {stretch}");
        assert!((period / expected - 1.0).abs() < 0.02, "{stepping:?}: {period}");
    }
}

/// A force that bears the body alone leaves the chain's weight to speed up both.
#[test]
fn an_attached_chain_pulls_its_body_with_its_weight() {
    for stepping in [Stepping::EachFrame(60.0), Stepping::EachFrame(144.0), Stepping::Fixed] {
        let mut app = physics_game(stepping);
        let body = (
            RigidBody::Dynamic,
            Collider::ball(0.05),
            ColliderMassProperties::Mass(9.0),
        );
        let body = spawn(
            &mut app,
            (body, Transform::IDENTITY, GravityScale(0.0), Velocity::zero()),
        );
        let mut chain = rope(1.0);
        chain.dynamics.density = 1.0;
        chain.dynamics.drag = 0.0;
        chain.dynamics.damping = 0.0;
        chain.dynamics.collide = false;
        chain.segments = 50;
        spawn(&mut app, (chain, AttachedTo(body)));
        let speed = |app: &App| -f64::from(app.world().get::<Velocity>(body).unwrap().linear.y);
        run(&mut app, 1.0);
        let before = speed(&app);
        run(&mut app, 2.0);
        let acceleration = (speed(&app) - before) / 2.0;
        assert!(
            (acceleration / (GRAVITY / 10.0) - 1.0).abs() < 0.03,
            "{stepping:?}: {acceleration}"
        );
    }
}

#[test]
fn a_hit_keeps_momentum() {
    for is_soft in [false, true] {
        let mut app = usual_game();
        app.world_mut().resource_mut::<Environment>().gravity = DVec3::ZERO;
        let target = (
            RigidBody::Dynamic,
            Collider::cuboid(0.2, 0.4, 0.4),
            ColliderMassProperties::Mass(16.0),
        );
        let target = spawn(&mut app, (target, GravityScale(0.0), Velocity::zero()));
        let start = DVec3::NEG_X * 2.0;
        let velocity = DVec3::X * 3.0;
        // Each has 8 kg.
        let shot = if is_soft {
            spawn(
                &mut app,
                SoftBody {
                    velocity,
                    ..jelly(start)
                },
            )
        } else {
            spawn(
                &mut app,
                Body {
                    velocity,
                    ..ball(start, 8.0)
                },
            )
        };
        run(&mut app, 2.0);
        let before = centre(&app, shot);
        run(&mut app, 1.0);
        let own_speed = centre(&app, shot).x - before.x;
        let speed = f64::from(app.world().get::<Velocity>(target).unwrap().linear.x);
        assert!(speed > 0.99, "{speed}");
        let momentum = 8.0 * own_speed + 16.0 * speed;
        assert!((momentum / 24.0 - 1.0).abs() < 0.02, "soft: {is_soft}, {momentum}");
    }
}

/// Floors whose top is at y = 0 round the origin, each with the transform that puts it there.
fn floors() -> Vec<(&'static str, Collider, Transform)> {
    let corners = [[-4.0, -4.0], [4.0, -4.0], [4.0, 4.0], [-4.0, 4.0]].map(|[x, z]| Vec3::new(x, 0.0, z));
    let mesh = Collider::trimesh(corners.into(), vec![[0, 2, 1], [0, 3, 2]]).unwrap();
    let terrain = Collider::heightfield(vec![1.0; 81], 9, 9, Vec3::new(8.0, 2.0, 8.0));
    let compound = Collider::compound(vec![(Vec3::Y, Quat::IDENTITY, Collider::cuboid(4.0, 0.5, 4.0))]);
    let on_its_side = Transform::from_rotation(Quat::from_rotation_z(std::f32::consts::FRAC_PI_2));
    let scaled = Transform::from_xyz(0.0, -1.0, 0.0).with_scale(Vec3::new(8.0, 2.0, 8.0));
    vec![
        ("scaled box", Collider::cuboid(0.5, 0.5, 0.5), scaled),
        ("mesh", mesh, Transform::IDENTITY),
        ("height field", terrain, Transform::from_xyz(0.0, -2.0, 0.0)),
        ("compound", compound, Transform::from_xyz(0.0, -1.5, 0.0)),
        ("half-space", Collider::halfspace(Vec3::X).unwrap(), on_its_side),
        (
            "capsule",
            Collider::capsule_x(3.0, 100.0),
            Transform::from_xyz(0.0, -100.0, 0.0),
        ),
    ]
}

/// One object of each solver, in a row along x, a little above y = 0.
fn drop_everything(app: &mut App, extras: impl Bundle + Clone) -> Vec<(&'static str, Entity)> {
    let sheet = Cloth {
        shape: ClothShape::Rect {
            corner: DVec3::new(-1.2, 0.2, -0.1),
            u: DVec3::X * 0.2,
            v: DVec3::Z * 0.2,
            resolution: UVec2::splat(4),
        },
        drag_coefficient: 0.0,
        ..default()
    };
    let puddle = Fluid {
        blocks: vec![Block {
            min: DVec3::new(0.9, 0.05, -0.1),
            max: DVec3::new(1.1, 0.25, 0.1),
            ..default()
        }],
        spacing: 0.05,
        viscosity: 50.0,
        ..default()
    };
    let sparks = Particles {
        source: ParticleSource::Emitter {
            position: DVec3::new(2.0, 0.3, 0.0),
            radius: 0.0,
            rate: 100.0,
        },
        velocity: DVec3::NEG_Y * 0.1,
        ..default()
    };
    let chain = Chain {
        root: DVec3::new(-2.0, 0.2, 0.0),
        direction: DVec3::X,
        ..rope(0.6)
    };
    vec![
        ("chain", spawn(app, (chain, extras.clone()))),
        ("cloth", spawn(app, (sheet, extras.clone()))),
        (
            "soft body",
            spawn(app, (jelly(DVec3::new(-0.5, 0.2, 0.0)), extras.clone())),
        ),
        (
            "body",
            spawn(app, (ball(DVec3::new(0.2, 0.3, 0.0), 1.0), extras.clone())),
        ),
        ("liquid", spawn(app, (puddle, extras.clone()))),
        ("sparks", spawn(app, (sparks, extras))),
    ]
}

#[test]
fn everything_lands_on_every_shape() {
    for (floor, collider, transform) in floors() {
        let mut app = usual_game();
        spawn(&mut app, (collider, transform));
        let objects = drop_everything(&mut app, ());
        run(&mut app, 1.5);
        for (name, object) in objects {
            let height = lowest(&app, object) - if name == "body" { 0.1 } else { 0.0 };
            assert!((-0.005..0.035).contains(&height), "{name} on {floor}: {height}");
        }
    }
}

#[test]
fn sensors_and_other_groups_are_passed_through() {
    let floor = || (Collider::cuboid(4.0, 0.5, 4.0), Transform::from_xyz(0.0, -0.5, 0.0));
    let mut app = usual_game();
    spawn(&mut app, (floor(), Sensor));
    spawn(&mut app, (floor(), CollisionGroups::new(Group::GROUP_2, Group::ALL)));
    let ghosts = drop_everything(&mut app, CollisionGroups::new(Group::ALL, Group::GROUP_1));
    // These make the floor near, and meet it.
    let solids = drop_everything(&mut app, Transform::from_xyz(0.0, 0.0, 0.3));
    run(&mut app, 1.0);
    for ((name, ghost), (_, solid)) in ghosts.into_iter().zip(solids) {
        assert!(lowest(&app, ghost) < -0.2, "{name}");
        assert!(lowest(&app, solid) > -0.005, "{name}");
    }
}

#[test]
fn things_rest_on_a_dynamic_box_by_its_offset_collider() {
    let mut app = usual_game();
    spawn(
        &mut app,
        (Collider::cuboid(4.0, 0.5, 4.0), Transform::from_xyz(0.0, -0.5, 0.0)),
    );
    let table = spawn(&mut app, (RigidBody::Dynamic, Transform::from_xyz(0.0, 0.1, 0.0)));
    for height in [0.0, 0.2] {
        let slab = (Collider::cuboid(0.6, 0.1, 0.6), ColliderMassProperties::Mass(5.0));
        spawn(&mut app, (slab, Transform::from_xyz(0.0, height, 0.0), ChildOf(table)));
    }
    let jelly = spawn(&mut app, jelly(DVec3::new(-0.3, 0.55, 0.0)));
    let ball = spawn(&mut app, ball(DVec3::new(0.3, 0.55, 0.0), 8.0));
    run(&mut app, 3.0);
    run_watching(&mut app, 1.0, |app| {
        assert_near(position(app, table), DVec3::Y * 0.1, 0.005);
        assert!((lowest(app, jelly) - 0.4).abs() < 0.01, "{}", lowest(app, jelly));
        assert!((lowest(app, ball) - 0.5).abs() < 0.005, "{}", lowest(app, ball));
    });
}

#[test]
fn a_kinematic_lift_raises_what_is_on_it() {
    let mut app = usual_game();
    let lift = (
        RigidBody::KinematicVelocityBased,
        Collider::cuboid(4.0, 0.5, 4.0),
        Velocity::zero(),
    );
    let lift = spawn(&mut app, (lift, Transform::from_xyz(0.0, -0.5, 0.0)));
    let objects = drop_everything(&mut app, ());
    run(&mut app, 1.0);
    edit::<Velocity>(&mut app, lift).linear.y = 0.1;
    run(&mut app, 1.0);
    for (name, object) in objects {
        let height = lowest(&app, object) - if name == "body" { 0.1 } else { 0.0 };
        assert!((0.09..0.135).contains(&height), "{name}: {height}");
    }
}

#[test]
fn only_near_colliders_are_mirrored_and_none_is_left_behind() {
    let mut app = usual_game();
    let colliders = |app: &App| app.world().resource::<RigidWorld>().physics.colliders.len();
    let level = spawn(&mut app, RigidBody::Fixed);
    for place in 0..100 {
        let post = (
            Collider::ball(0.1),
            Transform::from_xyz(3.0 * place as f32 + 0.3, 0.0, 0.0),
        );
        spawn(&mut app, (post, ChildOf(level)));
    }
    let holder = spawn(&mut app, (RigidBody::Dynamic, Collider::ball(0.1), GravityScale(0.0)));
    let chain = spawn(&mut app, rope(0.5));
    let cloth = spawn(&mut app, (attachments::curtain(), AttachedTo(holder)));
    run(&mut app, 0.2);
    assert_eq!(colliders(&app), 2);
    app.world_mut().despawn(holder);
    run(&mut app, 0.2);
    assert_eq!(colliders(&app), 1);
    app.world_mut().despawn(chain);
    app.world_mut().despawn(cloth);
    run(&mut app, 0.2);
    assert_eq!(colliders(&app), 0);
}

/// It compiles only while no two preludes have a name in common.
#[test]
fn settings_can_be_written_beside_both_preludes() {
    let chain = Chain {
        colors: settings::Palette::Stops {
            colors: vec![Color::WHITE.to_srgba().into()],
        },
        ..default()
    };
    assert_eq!(chain.colors.at(0.0), settings::Color::hex(0xffffff));
}
