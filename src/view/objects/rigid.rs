use std::f64::consts::TAU;

use bevy::{
    math::{DQuat, DVec3},
    prelude::*,
};

use crate::{
    scene::{Body, Joint, JointKind, Launcher, Shape, Stack, Surface, library::Library},
    sim::{
        Playback, Point, Shown,
        objects::{body::BodyActor, joint::JointActor, launcher::LauncherActor},
    },
    view::{canvas::Canvas, shapes::MeshShape, solids::Paint},
};

/// A spring is drawn with this many turns, of this many wire radii.
const COILS: u32 = 12;
const COIL_RADIUS: f64 = 7.0;

/// The solids that make up a shape, each with its place in it.
fn forms(shape: &Shape, library: &Library) -> Vec<(MeshShape, Transform)> {
    let mut forms = Vec::new();
    shape.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, position, turn| {
        let place = Transform::from_translation(position.as_vec3()).with_rotation(turn.as_quat());
        let mut add = |form, offset: Vec3, scale: Vec3| {
            forms.push((form, place * Transform::from_translation(offset).with_scale(scale)))
        };
        let rod = |radius: f64, length: f64| DVec3::new(2.0 * radius, length, 2.0 * radius).as_vec3();
        match *part {
            Shape::Sphere { radius } => add(MeshShape::Sphere, Vec3::ZERO, Vec3::splat(2.0 * radius as f32)),
            Shape::Box { size } => add(MeshShape::Box(size.as_vec3()), Vec3::ZERO, Vec3::ONE),
            Shape::Cylinder { radius, length } => add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length)),
            Shape::Capsule { radius, length } => {
                add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length));
                for end in [-0.5, 0.5] {
                    add(
                        MeshShape::Sphere,
                        Vec3::Y * end * length as f32,
                        Vec3::splat(2.0 * radius as f32),
                    );
                }
            }
            Shape::Mesh { ref path, fit, .. } => {
                if let Ok(mesh) = library.mesh(path) {
                    let (centre, scale) = mesh.fitting(fit);
                    add(MeshShape::Model(mesh), -centre * scale, Vec3::splat(scale));
                }
            }
            Shape::Compound { .. } => {}
        }
    });
    forms
}

fn draw_all(shape: &Shape, shown: &Shown, surface: Surface, glow: f64, library: &Library, canvas: &mut Canvas) {
    for (form, part) in forms(shape, library) {
        for point in shown.points {
            let body = Transform::from_translation(point.position.as_vec3()).with_rotation(point.rotation);
            canvas.solids.add(
                form.clone(),
                body * part,
                Paint {
                    color: shown.object.color(point.shade),
                    glow,
                    surface,
                },
            );
        }
    }
}

pub fn draw_body(settings: &Body, shown: &Shown, library: &Library, canvas: &mut Canvas) {
    if settings.visible {
        draw_all(&settings.shape, shown, settings.surface, settings.glow, library, canvas);
    }
    if let Some(actor) = shown.actor.downcast_ref::<BodyActor>() {
        canvas.dashes(&actor.flight.path, settings.color);
    }
}

pub fn draw_stack(settings: &Stack, shown: &Shown, library: &Library, canvas: &mut Canvas) {
    draw_all(&settings.shape, shown, settings.surface, settings.glow, library, canvas);
}

pub fn draw_shots(settings: &Launcher, shown: &Shown, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<LauncherActor>() else {
        return;
    };
    canvas.points(shown, settings.surface, settings.glow);
    for (point, shot) in shown.points.iter().zip(&actor.shots) {
        canvas.dashes(&shot.flight.path, settings.colors.at(point.shade));
    }
}

pub fn draw_joint(settings: &Joint, shown: &Shown, playback: &Playback, canvas: &mut Canvas) {
    let Some(anchors) = shown
        .actor
        .downcast_ref::<JointActor>()
        .and_then(JointActor::anchors)
        .filter(|_| settings.radius > 0.0)
    else {
        return;
    };
    let point = |name: Option<&str>| {
        playback
            .objects()
            .find(|other| Some(other.name) == name)?
            .points
            .first()
            .copied()
    };
    let bodies: [Option<Point>; 2] = [point(settings.to.as_deref()), point(Some(&settings.body))];
    let ends = [0, 1].map(|side| {
        bodies[side].map_or(anchors[side].into(), |body| {
            body.position + DVec3::from(body.rotation * anchors[side])
        })
    });

    let (paint, radius) = (Paint::plain(settings.color, Surface::Metal), settings.radius);
    canvas.ball(ends[0], 2.2 * radius, paint);
    match settings.kind {
        JointKind::Rope { .. } => canvas.rod(ends[0], ends[1], radius, paint),
        JointKind::Spring { .. } => {
            let (across, up) = (ends[1] - ends[0]).normalize_or(DVec3::Y).any_orthonormal_pair();
            let wire = |step: u32| {
                let share = f64::from(step) / f64::from(COILS * 12);
                let (sin, cos) = (share * TAU * f64::from(COILS)).sin_cos();
                ends[0].lerp(ends[1], share)
                    + (across * cos + up * sin) * COIL_RADIUS * radius * (share.min(1.0 - share) * 20.0).min(1.0)
            };
            (0..COILS * 12).for_each(|step| canvas.rod(wire(step), wire(step + 1), radius * 0.6, paint));
        }
        _ => bodies
            .iter()
            .zip(ends)
            .filter_map(|(body, end)| Some((body.as_ref()?, end)))
            .for_each(|(body, end)| canvas.rod(body.position, end, radius, paint)),
    }
}
