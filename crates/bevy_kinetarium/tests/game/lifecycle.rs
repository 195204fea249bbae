//! Spawning, retuning, refusing and despawning.

use std::f32::consts::FRAC_PI_2;

use bevy_kinetarium::settings::{Pin, Region};
use kinetarium_core::{
    kinds::{self, KindVisitor, Object},
    object::ObjectKind,
    rigid::RigidWorld,
    settings::Setting,
};

use super::*;

fn error(app: &App, entity: Entity) -> SettingsError {
    app.world().get::<SettingsError>(entity).expect("it is refused").clone()
}

/// Every kind, with its default settings.
fn every_kind() -> Vec<Object> {
    struct Defaults(Vec<Object>);
    impl KindVisitor for Defaults {
        fn visit<K: ObjectKind + Into<Object> + bevy::reflect::GetTypeRegistration>(&mut self) {
            let settings = <K as Setting>::from_value(&K::record().default_value());
            self.0.push(settings.unwrap().into());
        }
    }
    let mut defaults = Defaults(Vec::new());
    kinds::visit_all(&mut defaults);
    defaults.0
}

fn tank() -> Fluid {
    let water = Region {
        min: DVec3::new(-0.15, 0.0, -0.15),
        max: DVec3::new(0.15, 0.2, 0.15),
    };
    Fluid {
        tank: Some(Region {
            max: water.max.with_y(0.5),
            ..water
        }),
        blocks: vec![water.into()],
        spacing: 0.05,
        ..default()
    }
}

#[test]
fn every_kind_runs_and_leaves_nothing_behind() {
    let mut app = game(60.0);
    run(&mut app, 0.1);
    let before = entity_count(&mut app);
    for despawns in [true, false] {
        let mut objects = Vec::new();
        for (place, settings) in every_kind().into_iter().chain([tank().into()]).enumerate() {
            let mut entity = app
                .world_mut()
                .spawn(Transform::from_xyz(10.0 * place as f32, 0.0, 0.0));
            settings.insert_into(&mut entity);
            objects.push(entity.id());
        }
        run(&mut app, 0.2);
        for &object in &objects {
            // A measured path has no file by default.
            if app.world().get::<MeasuredPath>(object).is_none() {
                assert!(points(&app, object).iter().all(|point| point.is_finite()));
            }
        }
        assert!(app.world().resource::<RigidWorld>().physics.bodies.len() > 6);
        if !despawns {
            for &object in &objects {
                app.world_mut()
                    .entity_mut(object)
                    .remove::<(Chain, Cloth, SoftBody, Fluid, Body, Stack)>();
            }
            run(&mut app, 0.1);
            let chain = app.world().entity(objects[6]);
            let names = chain.archetype().components().iter();
            let names = names.map(|&id| app.world().components().get_name(id).unwrap().to_string());
            assert_eq!(
                names.filter(|name| name.contains("kinetarium")).collect::<Vec<_>>(),
                [""; 0]
            );
        }
        for object in objects {
            app.world_mut().despawn(object);
        }
        run(&mut app, 0.1);
        assert_eq!(entity_count(&mut app), before);
        let physics = &app.world().resource::<RigidWorld>().physics;
        // One body stands for the world, for joints to hold on to.
        assert_eq!((physics.bodies.len(), physics.colliders.len()), (1, 0));
    }
}

#[test]
fn every_kind_stands_where_its_transform_puts_it() {
    let shift = DVec3::new(30.0, 2.0, -10.0);
    let turn = Quat::from_rotation_y(FRAC_PI_2);
    let placed = Transform::from_translation(shift.as_vec3()).with_rotation(turn);
    for settings in every_kind()
        .into_iter()
        .filter(|own| !matches!(own, Object::MeasuredPath(_)))
    {
        let [plain, moved] = [Transform::IDENTITY, placed].map(|transform| {
            let mut app = game(TICK_RATE);
            let parent = spawn(&mut app, transform);
            let mut entity = app.world_mut().spawn(ChildOf(parent));
            settings.clone().insert_into(&mut entity);
            let object = entity.id();
            app.update();
            points(&app, object)
        });
        assert_eq!(plain.len(), moved.len(), "{}", settings.kind_name());
        // Sparks are thrown at random, and the other two move in a plane of the world's.
        let is_alike = !matches!(
            settings,
            Object::Particles(_) | Object::DoublePendulum(_) | Object::Integrators(_)
        );
        let tolerance = if is_alike { 0.005 } else { 3.0 };
        for (plain, moved) in plain.iter().zip(moved) {
            let miss = moved.distance(shift + turn.as_dquat() * plain);
            assert!(miss < tolerance, "a {} is off by {miss} m", settings.kind_name());
        }
    }
}

#[test]
fn a_body_falls_by_the_fixed_clock_and_the_environment() {
    for rate in [30.0, 64.0, 120.0] {
        let mut app = game(60.0);
        app.insert_resource(Time::<Fixed>::from_hz(rate));
        app.world_mut().resource_mut::<Environment>().gravity.y = -1.62;
        let body = spawn(&mut app, Body::default());
        run(&mut app, 1.0);
        let time = app.world().resource::<Time<Fixed>>().elapsed_secs_f64();
        let fall = DVec3::NEG_Y * 1.62 * time * time / 2.0;
        assert_near(centre(&app, body), Body::default().position + fall, 1e-3);
    }
}

#[test]
fn a_change_retunes_and_a_wrong_value_keeps_the_last_good_one() {
    let mut app = game(60.0);
    let chain = spawn(&mut app, rope(0.5));
    run(&mut app, 0.2);
    edit::<Chain>(&mut app, chain).length = 1.0;
    run(&mut app, 0.2);
    assert_near(tip(&app, chain), DVec3::NEG_Y, 0.005);

    edit::<Chain>(&mut app, chain).dynamics.stiffness = f64::NAN;
    edit::<Chain>(&mut app, chain).length = 2.0;
    run(&mut app, 0.2);
    assert_eq!(error(&app, chain).field, "stiffness");
    let kept = app.world().get::<Points>(chain).unwrap();
    assert_near(kept[12].position, DVec3::NEG_Y, 0.005);

    edit::<Chain>(&mut app, chain).dynamics.stiffness = 0.0;
    run(&mut app, 0.2);
    assert_near(tip(&app, chain), DVec3::NEG_Y * 2.0, 0.01);
}

#[test]
fn each_refusal_names_its_field() {
    let mut app = game(60.0);
    let inside_out = Pin {
        min: DVec3::ONE,
        max: DVec3::ZERO,
        ..default()
    };
    let named = Chain {
        attach_to: Some("hed".into()),
        ..default()
    };
    let holder = spawn(&mut app, Transform::IDENTITY);
    let names = NamedEntities::new([("head", holder)]);
    let joint = Joint {
        body: "head".into(),
        ..default()
    };
    let cases = [
        (
            spawn(
                &mut app,
                Chain {
                    segments: 0,
                    ..default()
                },
            ),
            "segments",
        ),
        (
            spawn(
                &mut app,
                Cloth {
                    pins: vec![inside_out],
                    ..default()
                },
            ),
            "pins.0",
        ),
        (
            spawn(
                &mut app,
                SoftBody {
                    cell_size: 0.001,
                    ..default()
                },
            ),
            "SoftBody: the scene would have",
        ),
        (
            spawn(&mut app, (named, names.clone())),
            "attach_to: `hed` is not in this entity's `NamedEntities`; did you mean `head`?",
        ),
        (
            spawn(&mut app, (joint, names)),
            "body: `head` must be an entity with a Kinetarium Body",
        ),
        (
            spawn(&mut app, (Chain::default(), Wind::default())),
            "Wind: an entity holds one object",
        ),
        (
            spawn(&mut app, (Chain::default(), Transform::from_xyz(f32::NAN, 0.0, 0.0))),
            "Transform",
        ),
        (
            spawn(&mut app, (Chain::default(), DrivenBones::default())),
            "DrivenBones.bones",
        ),
    ];
    let first = spawn(&mut app, Chain::default());
    let second = spawn(&mut app, (Transform::IDENTITY, AttachedTo(first)));
    app.world_mut().entity_mut(first).insert(AttachedTo(second));
    run(&mut app, 0.1);
    for (entity, start) in cases.into_iter().chain([(first, "AttachedTo")]) {
        let error = error(&app, entity);
        assert!(error.message.starts_with(start), "{error}");
        assert!(app.world().get::<Points>(entity).is_none());
    }

    app.world_mut().resource_mut::<Environment>().air_density = -1.0;
    run(&mut app, 0.1);
    let mut errors = app.world_mut().query_filtered::<&SettingsError, With<Environment>>();
    assert_eq!(errors.single(app.world()).unwrap().field, "air_density");
}

#[test]
fn settings_are_read_from_ron() {
    let chain: Chain = ron::from_str("(root: (0, 0, 0), length: 0.7, stiffness: 0.5)").unwrap();
    let mut app = game(60.0);
    let chain = spawn(&mut app, chain);
    run(&mut app, 0.1);
    assert_near(tip(&app, chain), DVec3::NEG_Y * 0.7, 0.005);
}

#[test]
fn a_liquid_goes_with_its_entity() {
    let mut app = game(60.0);
    let water = spawn(&mut app, tank());
    run(&mut app, 0.2);
    edit::<Transform>(&mut app, water).translation.x = 0.2;
    run(&mut app, 3.0);
    assert_near(centre(&app, water), DVec3::new(0.2, 0.1, 0.0), 0.02);
    edit::<Transform>(&mut app, water).translation.x = 20.0;
    run(&mut app, 0.1);
    assert_near(centre(&app, water), DVec3::new(20.0, 0.1, 0.0), 0.02);
}

#[test]
fn a_launcher_that_comes_late_fires_all_its_shots() {
    let mut app = game(60.0);
    run(&mut app, 5.0);
    let launcher = Launcher {
        shots: Some(3),
        interval: 0.5,
        ..default()
    };
    let launcher = spawn(&mut app, launcher);
    run(&mut app, 0.25);
    assert_eq!(points(&app, launcher).len(), 1);
    run(&mut app, 1.0);
    assert_eq!(points(&app, launcher).len(), 3);
}
