//! A chain that drives a skeleton.

use std::f32::consts::FRAC_PI_2;

use bevy::app::AnimationSystems;

use super::*;

/// A tail of three bones, 20 cm each, that sticks out along x from a model in centimetres.
fn tail(app: &mut App, dynamics: Dynamics) -> (Entity, Vec<Entity>, Entity) {
    let model = spawn(app, Transform::from_xyz(0.0, 1.0, 0.0).with_scale(Vec3::splat(0.01)));
    let mut bones: Vec<Entity> = Vec::new();
    for _ in 0..3 {
        let parent = bones.last().copied().unwrap_or(model);
        bones.push(spawn(app, (Transform::from_xyz(20.0, 0.0, 0.0), ChildOf(parent))));
    }
    let driven = DrivenBones {
        bones: bones.clone(),
        tip: Some(Vec3::X * 20.0),
    };
    let chain = spawn(app, (Chain { dynamics, ..default() }, driven));
    (model, bones, chain)
}

fn tail_end(app: &App, bones: &[Entity]) -> DVec3 {
    let last = app.world().get::<GlobalTransform>(bones[2]).unwrap();
    last.transform_point(Vec3::X * 20.0).as_dvec3()
}

#[test]
fn limp_bones_hang_down_and_are_given_back() {
    let mut app = game(60.0);
    let (_, bones, chain) = tail(&mut app, rope(1.0).dynamics);
    run(&mut app, 5.0);
    assert_near(tail_end(&app, &bones), DVec3::new(0.2, 0.4, 0.0), 5e-3);
    app.world_mut().despawn(chain);
    app.update();
    assert_near(tail_end(&app, &bones), DVec3::new(0.8, 1.0, 0.0), 1e-5);
}

/// If the swing fed back into the target, bones that nothing resets would sag further and further.
#[test]
fn stiff_bones_sag_alike_with_and_without_an_animation() {
    let [free, animated] = [false, true].map(|is_animated| {
        let mut app = game(60.0);
        let (_, bones, _) = tail(&mut app, Dynamics::hair());
        let reset = bones.clone();
        let animate = move |mut transforms: Query<&mut Transform>| {
            for &bone in reset.iter().filter(|_| is_animated) {
                transforms.get_mut(bone).unwrap().rotation = Quat::IDENTITY;
            }
        };
        app.add_systems(PostUpdate, animate.in_set(AnimationSystems));
        run(&mut app, 5.0);
        tail_end(&app, &bones)
    });
    assert!((0.6..0.999).contains(&free.y), "{free}");
    assert_near(free, animated, 1e-4);
}

#[test]
fn the_animated_pose_is_the_target() {
    let mut app = game(60.0);
    let weightless = Dynamics {
        gravity_scale: 0.0,
        ..Dynamics::hair()
    };
    let (_, bones, _) = tail(&mut app, weightless);
    run(&mut app, 0.2);
    let bent = bones[1];
    let animate = move |mut transforms: Query<&mut Transform>| {
        transforms.get_mut(bent).unwrap().rotation = Quat::from_rotation_z(FRAC_PI_2);
    };
    app.add_systems(PostUpdate, animate.in_set(AnimationSystems));
    run(&mut app, 4.0);
    assert_near(tail_end(&app, &bones), DVec3::new(0.4, 1.4, 0.0), 5e-3);
}

#[test]
fn what_is_shown_stays_on_a_moving_holder() {
    for frame_rate in [25.0, 144.0] {
        let mut app = game(frame_rate);
        let (model, bones, chain) = tail(&mut app, Dynamics::hair());
        let sway = move |mut transforms: Query<&mut Transform>, time: Res<Time>| {
            transforms.get_mut(model).unwrap().translation.z = (5.0 * time.elapsed_secs()).sin();
        };
        app.add_systems(Update, sway);
        run(&mut app, 0.1);
        run_watching(&mut app, 1.0, |app| {
            let shown = &app.world().get::<kinetarium_core::track::Shown>(chain).unwrap().points;
            let first = app.world().get::<GlobalTransform>(bones[0]).unwrap();
            assert_near(shown[0].position, first.translation().as_dvec3(), 1e-4);
            // Between two ticks, a segment that turns is a little short.
            assert_near(shown[3].position, tail_end(app, &bones), 5e-3);
        });
    }
}
