//! A character: the mannequin, turned on a lathe piece by piece, or a model's skins.

use std::sync::Arc;

use bevy::{math::Affine3A, prelude::*};

use super::chain;
use crate::{
    scene::{
        self, Character, Surface,
        library::rig::{MANNEQUIN, Rig},
    },
    sim::{
        Shown,
        objects::character::{CharacterActor, TIE, TIE_DIRECTION},
    },
    view::{canvas::Canvas, shapes::MeshShape, sheets::Sheet, solids::Paint},
};

/// A piece of the mannequin: its bone, its outline as radii and heights from the bottom up, its width and depth as
/// factors on those radii, and its shift along z.
type Piece = (&'static str, &'static [[f32; 2]], [f32; 2], f32);

#[rustfmt::skip]
const PIECES: [Piece; 10] = [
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
const FOOT: &[[f32; 2]] = &[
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
const JOINT_PAINT: Paint = Paint {
    color: scene::Color::hex(0x3a3f4d),
    glow: 0.0,
    surface: Surface::Metal,
};
const BAND_PAINT: Paint = Paint {
    color: scene::Color::hex(0x19d3c5),
    glow: 1.5,
    surface: Surface::Gloss,
};

pub fn draw(settings: &Character, shown: &Shown, canvas: &mut Canvas) {
    let Some(actor) = shown.actor.downcast_ref::<CharacterActor>() else {
        return;
    };
    let [before, now] = &actor.stances;
    let place = Affine3A::from_translation(now.place.lerp(before.place, shown.lag_share).as_vec3());
    let between = |(now, before): (&Affine3A, &Affine3A)| {
        let [now, before] = [now, before].map(|bone| Transform::from_matrix((*bone).into()));
        place * Transform::interpolate(&now, &before, shown.lag_share as f32).compute_affine()
    };
    let bones: Vec<Affine3A> = now.bones.iter().zip(&before.bones).map(between).collect();
    if Arc::ptr_eq(&actor.rig, &MANNEQUIN) {
        draw_mannequin(settings, &actor.rig, &bones, shown, canvas);
    }
    for skin in &actor.rig.skins {
        let (positions, normals) = skin.posed(&bones);
        let (colors, uvs, indices, texture) = (
            skin.colors.clone(),
            skin.uvs.clone(),
            skin.indices.clone(),
            skin.texture.clone(),
        );
        canvas.sheets.push(Sheet {
            positions,
            normals,
            colors,
            uvs,
            indices,
            texture,
            surface: Surface::Matte,
            glow: 0.12,
        });
    }
}

fn draw_mannequin(settings: &Character, rig: &Rig, bones: &[Affine3A], shown: &Shown, canvas: &mut Canvas) {
    let mut add = |name: &str, form: MeshShape, part: Transform, paint: Paint| {
        for (_, bone) in rig
            .bones
            .iter()
            .zip(bones)
            .filter(|(bone, _)| bone.name.starts_with(name))
        {
            canvas
                .solids
                .add(form.clone(), Transform::from_matrix((*bone).into()) * part, paint);
        }
    };
    let skin = Paint::plain(settings.color, Surface::Gloss);
    for (bone, outline, [width, depth], shift) in PIECES {
        add(
            bone,
            MeshShape::Lathe(outline),
            Transform::from_xyz(0.0, 0.0, shift).with_scale(Vec3::new(width, 1.0, depth)),
            skin,
        );
    }
    let lying = Transform::from_xyz(0.0, -0.034, 0.0).with_rotation(Quat::from_rotation_x(1.63));
    add(
        "foot.",
        MeshShape::Lathe(FOOT),
        lying.with_scale(Vec3::new(1.2, 1.0, 0.9)),
        skin,
    );
    for (bone, radius) in JOINTS {
        add(
            bone,
            MeshShape::Sphere,
            Transform::from_scale(Vec3::splat(2.0 * radius)),
            JOINT_PAINT,
        );
    }
    let Some(hair) = &settings.hair else { return };
    let cap = Transform::from_xyz(0.0, 0.119, -0.003)
        .with_rotation(Quat::from_rotation_x(-0.6))
        .with_scale(Vec3::new(0.162, 0.17, 0.196));
    add(
        "head",
        MeshShape::Sphere,
        cap,
        Paint {
            color: hair.colors.at(0.0),
            glow: hair.glow,
            surface: Surface::Matte,
        },
    );
    let band = Transform::from_translation(TIE + TIE_DIRECTION * 0.02)
        .with_rotation(Quat::from_rotation_arc(Vec3::Y, TIE_DIRECTION));
    add(
        "head",
        MeshShape::Sphere,
        band.with_scale(Vec3::new(1.9 * hair.radius as f32, 0.024, 1.9 * hair.radius as f32)),
        BAND_PAINT,
    );
    let look = chain::Look {
        style: &hair.style,
        colors: &hair.colors,
        surface: Surface::Matte,
        glow: hair.glow,
    };
    chain::draw(
        shown.points.get(..=hair.segments as usize).unwrap_or_default(),
        hair.segments,
        &look,
        canvas,
    );
}
