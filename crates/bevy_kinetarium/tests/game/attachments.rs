//! Objects on a game's moving entities.

use std::f32::consts::FRAC_PI_2;

use bevy_kinetarium::settings::{ChainEnd, ClothShape, JointKind, Pin, Shape};

use super::*;

#[derive(Component)]
struct Glides(Vec3);

fn glide(movers: Query<(&Glides, &mut Transform)>, time: Res<Time>) {
    for (velocity, mut transform) in movers {
        transform.translation += velocity.0 * time.delta_secs();
    }
}

/// A curtain half a metre square that hangs from its top edge, which starts at the origin and runs along x.
pub fn curtain() -> Cloth {
    Cloth {
        shape: ClothShape::Rect {
            corner: DVec3::ZERO,
            u: DVec3::X * 0.5,
            v: DVec3::NEG_Y * 0.5,
            resolution: UVec2::splat(8),
        },
        pins: vec![Pin {
            min: DVec3::splat(-0.01),
            max: DVec3::new(0.51, 0.01, 0.01),
            ..default()
        }],
        damping: 0.1,
        ..default()
    }
}

#[test]
fn an_attached_object_starts_on_a_scaled_and_turned_holder() {
    let mut app = game(TICK_RATE);
    let model = Transform::from_xyz(5.0, 0.0, 0.0)
        .with_rotation(Quat::from_rotation_y(FRAC_PI_2))
        .with_scale(Vec3::splat(0.01));
    let model = spawn(&mut app, model);
    let bone = spawn(&mut app, (Transform::from_xyz(100.0, 200.0, 0.0), ChildOf(model)));
    let offset = Transform::from_xyz(0.1, 0.0, 0.0);
    let chain = spawn(&mut app, (rope(0.5), offset, AttachedTo(bone)));
    let cloth = spawn(&mut app, (curtain(), offset, AttachedTo(bone)));
    app.update();
    let root = DVec3::new(5.0, 2.0, -1.1);
    assert_near(points(&app, chain)[0], root, 1e-5);
    assert_near(tip(&app, chain), root + DVec3::NEG_Y * 0.5, 1e-3);
    assert_near(points(&app, cloth)[7], root + DVec3::NEG_Z * 0.5, 1e-5);
}

/// A rope that feels no air hangs straight under a steady holder, and any unevenness in the ticks would shake it.
#[test]
fn a_steady_holder_is_followed_evenly_at_any_frame_rate() {
    for (frame_rate, is_fixed) in [
        (25.0, false),
        (60.0, false),
        (144.0, false),
        (25.0, true),
        (144.0, true),
    ] {
        let mut app = game(frame_rate);
        if is_fixed {
            app.add_systems(FixedUpdate, glide);
        } else {
            app.add_systems(Update, glide);
        }
        let holder = spawn(&mut app, (Transform::IDENTITY, Glides(Vec3::X * 3.0)));
        let mut settings = rope(0.3);
        settings.dynamics.drag = 0.0;
        let chain = spawn(&mut app, (settings, AttachedTo(holder)));
        run(&mut app, 4.0);
        let ticked = |app: &App| app.world().resource::<Time<Fixed>>().elapsed_secs_f64();
        let delay = ticked(&app) - points(&app, chain)[0].x / 3.0;
        assert!(
            (-1e-4..1.01 / frame_rate).contains(&delay),
            "{delay} s at {frame_rate} Hz"
        );
        run_watching(&mut app, 1.0, |app| {
            let root = DVec3::X * 3.0 * (ticked(app) - delay);
            assert_near(points(app, chain)[0], root, 1e-4);
            assert_near(tip(app, chain), root + DVec3::NEG_Y * 0.3, 2e-3);
        });
    }
}

#[test]
fn a_jump_carries_chains_and_cloth_without_a_whip() {
    for frame_rate in [25.0, 144.0] {
        let mut app = game(frame_rate);
        let holder = spawn(&mut app, Transform::IDENTITY);
        let mut beside_curtain = rope(0.5);
        beside_curtain.dynamics.collide = false;
        let chain = spawn(&mut app, (beside_curtain, AttachedTo(holder)));
        let cloth = spawn(&mut app, (curtain(), AttachedTo(holder)));
        run(&mut app, 1.0);
        let hem = tip(&app, cloth);
        let turn = Quat::from_rotation_y(3.0);
        *edit::<Transform>(&mut app, holder) = Transform::from_xyz(40.0, 0.0, 0.0).with_rotation(turn);
        run(&mut app, 0.05);
        run_watching(&mut app, 0.5, |app| {
            assert_near(tip(app, chain), DVec3::new(40.0, -0.5, 0.0), 2e-3);
            assert_near(tip(app, cloth), DVec3::X * 40.0 + turn.as_dquat() * hem, 2e-3);
        });
    }
}

#[test]
fn a_fast_holder_is_not_taken_to_jump_again_and_again() {
    let mut app = game(60.0);
    app.add_systems(Update, glide);
    let holder = spawn(&mut app, (Transform::IDENTITY, Glides(Vec3::X * 40.0)));
    let chain = spawn(&mut app, (rope(0.5), AttachedTo(holder)));
    let headwind = Wind {
        velocity: DVec3::NEG_X,
        gusts: 0.0,
        ..default()
    };
    spawn(&mut app, headwind);
    run(&mut app, 4.0);
    // It leans to where its weight balances the drag of 41 m/s. A chain that was carried would feel only 1 m/s.
    let lean = DVec3::new(-0.3 * 41.0, -GRAVITY, 0.0).normalize();
    assert_near(tip(&app, chain) - points(&app, chain)[0], lean * 0.5, 0.02);
}

#[test]
fn an_object_waits_for_its_holder_and_stays_when_that_goes() {
    let mut app = game(60.0);
    let holder = spawn(&mut app, ());
    let chain = spawn(&mut app, (rope(0.5), AttachedTo(holder)));
    run(&mut app, 0.1);
    assert!(app.world().get::<Points>(chain).is_none());
    app.world_mut()
        .entity_mut(holder)
        .insert(Transform::from_xyz(1.0, 2.0, 3.0));
    run(&mut app, 0.1);
    assert_near(tip(&app, chain), DVec3::new(1.0, 1.5, 3.0), 2e-3);
    app.world_mut().despawn(holder);
    run(&mut app, 0.5);
    assert_near(tip(&app, chain), DVec3::new(1.0, 1.5, 3.0), 2e-3);
}

#[test]
fn named_entities_hold_a_chains_end_and_a_pin() {
    let mut app = game(60.0);
    run(&mut app, 0.1);
    let before = entity_count(&mut app);
    app.add_systems(Update, glide);
    let hook = spawn(&mut app, Transform::from_xyz(2.5, 1.0, 0.0));
    let names = NamedEntities::new([("hook", hook)]);
    let end = ChainEnd {
        attach_to: Some("hook".into()),
        ..default()
    };
    let line = Chain {
        end: Some(end),
        ..rope(1.5)
    };
    let mut curtain = curtain();
    curtain.pins[0].attach_to = Some("hook".into());
    let place = Transform::from_xyz(2.0, 1.0, 0.0);
    let chain = spawn(&mut app, (line, place, names.clone()));
    let cloth = spawn(&mut app, (curtain, place, names));
    run(&mut app, 0.1);
    app.world_mut().entity_mut(hook).insert(Glides(Vec3::Z * 0.5));
    run(&mut app, 1.0);
    app.world_mut().entity_mut(hook).remove::<Glides>();
    run(&mut app, 0.5);
    let check = |app: &App| {
        assert_near(points(app, chain)[0], DVec3::new(2.0, 1.0, 0.0), 1e-5);
        assert_near(tip(app, chain), DVec3::new(2.5, 1.0, 0.5), 1e-3);
        assert_near(points(app, cloth)[0], DVec3::new(2.0, 1.0, 0.5), 1e-3);
    };
    check(&app);
    app.world_mut().despawn(hook);
    edit::<Chain>(&mut app, chain).dynamics.damping = 0.2;
    run(&mut app, 0.5);
    check(&app);
    app.world_mut().despawn(chain);
    app.world_mut().despawn(cloth);
    run(&mut app, 0.1);
    assert_eq!(entity_count(&mut app), before);
}

#[test]
fn objects_hang_from_our_own_body_on_a_joint() {
    let mut app = game(60.0);
    let place = Transform::from_xyz(3.0, 0.0, 0.0);
    let bob = Body {
        shape: Shape::Sphere { radius: 0.05 },
        position: DVec3::new(1.0, 2.0, 0.0),
        ..default()
    };
    let bob = spawn(&mut app, (bob, place));
    let joint = Joint {
        body: "bob".into(),
        kind: JointKind::Ball,
        anchor: Some(DVec3::Y * 2.0),
        ..default()
    };
    spawn(&mut app, (joint, place, NamedEntities::new([("bob", bob)])));
    let mut tassel = rope(0.2);
    tassel.dynamics.collide = false;
    let chain = spawn(&mut app, (tassel, Transform::from_xyz(0.1, 0.0, 0.0), AttachedTo(bob)));
    run(&mut app, 0.1);
    run_watching(&mut app, 0.5, |app| {
        let pivot = DVec3::new(3.0, 2.0, 0.0);
        let arm = centre(app, bob) - pivot;
        assert!((arm.length() - 1.0).abs() < 2e-3, "{arm}");
        assert_near(points(app, chain)[0], pivot + arm * 1.1, 0.01);
    });
    assert!(centre(&app, bob).y < 1.1);
}

#[test]
fn a_pinned_cloth_follows_its_own_transform_on_a_free_body() {
    let mut app = game(60.0);
    app.world_mut().resource_mut::<Environment>().gravity = DVec3::ZERO;
    let mut body = Body::default();
    body.physics.mass = Some(1e6);
    let start = body.position;
    let body = spawn(&mut app, body);
    let cloth = spawn(
        &mut app,
        (curtain(), Transform::from_xyz(2.0, 0.0, 0.0), AttachedTo(body)),
    );
    run(&mut app, 0.2);
    edit::<Transform>(&mut app, cloth).translation.x = 5.0;
    run(&mut app, 0.2);
    assert_near(points(&app, cloth)[0], start + DVec3::X * 5.0, 1e-3);
    assert_near(tip(&app, cloth), start + DVec3::new(5.5, -0.5, 0.0), 1e-3);
}
