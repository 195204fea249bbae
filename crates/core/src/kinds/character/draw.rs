//! A character: the mannequin, turned on a lathe piece by piece, or a model's skins.

use std::sync::Arc;

use bevy::{math::Affine3A, transform::components::Transform};

use super::{Character, Skeleton, TIE, TIE_DIRECTION};
use crate::{
    draw::{Canvas, Figure, MeshShape, Paint},
    kinds::chain::draw::{Look, paint_strands},
    library::rig::MANNEQUIN,
    look::shows_own_materials,
    prelude::*,
    track::{Shown, ShownTime},
};

/// A piece of the mannequin: its bone, its outline as radii and heights from the bottom up, its width and depth as
/// factors on those radii, and its shift along z.
type Piece = (&'static str, &'static [[f32; 2]], [f32; 2], f32);

#[rustfmt::skip]
static PIECES: [Piece; 10] = [
    ("head", &[[0.0, -0.022], [0.03, -0.012], [0.062, 0.035], [0.083, 0.1], [0.072, 0.16], [0.04, 0.192], [0.0, 0.2]], [0.9, 1.1], 0.014),
    ("neck", &[[0.0, -0.04], [0.052, -0.025], [0.037, 0.02], [0.032, 0.07], [0.032, 0.11], [0.0, 0.12]], [1.0, 1.0], 0.0),
    ("chest", &[[0.0, -0.03], [0.085, -0.012], [0.112, 0.05], [0.138, 0.13], [0.145, 0.195], [0.1, 0.25], [0.0, 0.272]], [1.04, 0.7], 0.0),
    ("spine", &[[0.0, -0.04], [0.085, -0.02], [0.094, 0.05], [0.085, 0.13], [0.0, 0.15]], [1.02, 0.78], 0.0),
    ("hips", &[[0.0, -0.125], [0.06, -0.105], [0.132, -0.045], [0.138, 0.01], [0.108, 0.075], [0.0, 0.095]], [1.08, 0.74], -0.004),
    ("arm.", &[[0.0, -0.268], [0.024, -0.255], [0.033, -0.18], [0.041, -0.08], [0.038, -0.03], [0.0, -0.012]], [1.0, 1.05], 0.0),
    ("forearm.", &[[0.0, -0.24], [0.017, -0.23], [0.024, -0.16], [0.033, -0.07], [0.026, -0.02], [0.0, -0.008]], [1.0, 1.0], 0.0),
    ("hand.", &[[0.0, -0.15], [0.018, -0.138], [0.035, -0.085], [0.033, -0.04], [0.018, -0.012], [0.0, -0.005]], [0.48, 1.0], 0.0),
    ("thigh.", &[[0.0, -0.42], [0.037, -0.4], [0.054, -0.29], [0.072, -0.14], [0.066, -0.05], [0.0, -0.02]], [1.0, 1.06], 0.0),
    ("shin.", &[[0.0, -0.405], [0.023, -0.392], [0.03, -0.3], [0.049, -0.13], [0.039, -0.03], [0.0, -0.01]], [1.0, 1.05], 0.0),
];
/// Along z, from the heel.
static FOOT: &[[f32; 2]] = &[
    [0.0, -0.06],
    [0.026, -0.046],
    [0.034, 0.0],
    [0.03, 0.07],
    [0.022, 0.135],
    [0.0, 0.165],
];
/// The ball at each joint, and its radius.
const JOINTS: [(&str, f32); 6] = [
    ("arm.", 0.043),
    ("forearm.", 0.029),
    ("hand.", 0.019),
    ("thigh.", 0.06),
    ("shin.", 0.043),
    ("foot.", 0.026),
];
const JOINT_PAINT: Paint = Paint::fitting(Color::hex(0x3a3f4d));
const BAND_PAINT: Paint = Paint::new(Color::hex(0x19d3c5), Surface::Gloss).with_glow(1.5);

pub fn paint(characters: Query<(&Active<Character>, &Skeleton, &Shown, &mut Canvas)>, time: Res<ShownTime>) {
    let plain_color = Character::default().color;
    for (settings, skeleton, shown, mut canvas) in characters {
        if skeleton.bones[1].len() != skeleton.rig.bones.len() {
            continue;
        }
        let bones = interpolate_bones(skeleton, time.lag_share);
        if Arc::ptr_eq(&skeleton.rig, &MANNEQUIN) {
            paint_mannequin(settings, &bones, &shown.points, &mut canvas);
        } else {
            let has_own_materials = shows_own_materials(settings.own_materials, settings.color != plain_color);
            let paint = Paint::finished(settings.color, settings.finish);
            let weights = skeleton.weights.clone();
            canvas.skins.pose(Figure::of_model(
                &skeleton.rig,
                bones,
                weights,
                paint,
                has_own_materials,
            ));
        }
    }
}

/// The bones in world space, this share of a tick ago.
fn interpolate_bones(skeleton: &Skeleton, lag_share: f64) -> Vec<Affine3A> {
    let [place_before, place_now] = skeleton.places;
    let place = Affine3A::from_translation(place_now.lerp(place_before, lag_share).as_vec3());
    // A tick turns a bone so little that matrices can be mixed, which keeps any shear that they have.
    let share = lag_share as f32;
    let between = |(now, before): (&Affine3A, &Affine3A)| {
        let bone = Affine3A {
            matrix3: now.matrix3 * (1.0 - share) + before.matrix3 * share,
            translation: now.translation.lerp(before.translation, share),
        };
        place * bone
    };
    let [before, now] = &skeleton.bones;
    now.iter().zip(before).map(between).collect()
}

fn paint_mannequin(settings: &Character, bones: &[Affine3A], points: &[Point], canvas: &mut Canvas) {
    let mut skins = Vec::new();
    for_each_part(settings, |name, shape, part, paint| {
        let named = MANNEQUIN
            .bones
            .iter()
            .zip(0..)
            .filter(|(bone, _)| bone.name.starts_with(name));
        for (_, bone) in named {
            let pose = bones[usize::from(bone)] * part.compute_affine();
            if canvas.view.is_capturing {
                let primitive = shape.primitive(false).transformed(pose);
                let influences = vec![[(bone, 1.0), (bone, 0.0), (bone, 0.0), (bone, 0.0)]; primitive.positions.len()];
                skins.push((primitive, influences, shape.look(paint)));
            } else {
                canvas.solid(&shape, Transform::from_matrix(pose.into()), paint);
            }
        }
    });
    if canvas.view.is_capturing {
        let posed = MANNEQUIN.bones.iter().zip(bones);
        let bones = posed.map(|(bone, &pose)| (bone.name.clone(), bone.parent, pose));
        canvas.captured.figures.push(Figure::bound(bones.collect(), skins));
    }
    if let Some(hair) = &settings.hair {
        let look = Look {
            style: &hair.style,
            colors: &hair.colors,
            finish: hair.finish,
            glow: hair.glow,
        };
        let ponytail = points.get(..=hair.segments as usize).unwrap_or_default();
        paint_strands(ponytail, hair.segments, &look, canvas);
    }
}

/// Visits the mannequin's parts. Each is on every bone whose name starts as given.
fn for_each_part(settings: &Character, mut add: impl FnMut(&str, MeshShape, Transform, Paint)) {
    let skin = Paint::finished(settings.color, settings.finish);
    for (bone, outline, [width, depth], shift) in PIECES {
        let part = Transform::from_xyz(0.0, 0.0, shift).with_scale(Vec3::new(width, 1.0, depth));
        add(bone, MeshShape::Lathe(outline), part, skin);
    }
    let foot = Transform::from_xyz(0.0, -0.034, 0.0)
        .with_rotation(Quat::from_rotation_x(1.63))
        .with_scale(Vec3::new(1.2, 1.0, 0.9));
    add("foot.", MeshShape::Lathe(FOOT), foot, skin);
    for (bone, radius) in JOINTS {
        let ball = Transform::from_scale(Vec3::splat(2.0 * radius));
        add(bone, MeshShape::Sphere, ball, JOINT_PAINT);
    }

    let Some(hair) = &settings.hair else { return };
    let cap = Transform::from_xyz(0.0, 0.119, -0.003)
        .with_rotation(Quat::from_rotation_x(-0.6))
        .with_scale(Vec3::new(0.162, 0.17, 0.196));
    let cap_paint = Paint::new(hair.colors.at(0.0), Surface::Matte).with_glow(hair.glow);
    add("head", MeshShape::Sphere, cap, cap_paint);
    let band_width = 1.9 * hair.dynamics.radius as f32;
    let band = Transform::from_translation(TIE + TIE_DIRECTION * 0.02)
        .with_rotation(Quat::from_rotation_arc(Vec3::Y, TIE_DIRECTION))
        .with_scale(Vec3::new(band_width, 0.024, band_width));
    add("head", MeshShape::Sphere, band, BAND_PAINT);
}
