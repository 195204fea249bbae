//! What objects draw on. It is filled anew for each frame, so nothing of a removed object can be left behind.

use bevy::{math::DVec3, prelude::*};

use super::{
    Picture, Viewpoint,
    ribbons::{Knot, Strip},
    solids::{Form, Paint, Solids},
};

/// A rod whose radius is under this many pixels would break up into dots, so it is drawn as a soft line.
const THINNEST_ROD: f64 = 0.9;
/// The share of its colour that such a line shows, which is about what light leaves on a rod.
const WIRE_SHADE: f32 = 0.5;

#[derive(Resource, Default)]
pub struct Canvas {
    pub solids: Solids,
    pub strip: Strip,
    eye: DVec3,
    /// The width of a pixel a metre from the eye.
    pixel: f64,
}

pub fn begin(mut canvas: ResMut<Canvas>, viewpoint: Res<Viewpoint>, picture: Res<Picture>) {
    (canvas.eye, canvas.pixel) = (viewpoint.eye(), 2.0 * viewpoint.spread.y / f64::from(picture.size.y));
}

impl Canvas {
    pub fn ball(&mut self, centre: DVec3, radius: f64, paint: Paint) {
        let transform = Transform::from_translation(centre.as_vec3()).with_scale(Vec3::splat(2.0 * radius as f32));
        self.solids.add(Form::Sphere, transform, paint);
    }

    pub fn rod(&mut self, from: DVec3, to: DVec3, radius: f64, paint: Paint) {
        let nearest = from.distance(self.eye).min(to.distance(self.eye));
        if radius < THINNEST_ROD * self.pixel * nearest {
            let color = paint.color.linear().to_vec3() * (WIRE_SHADE + paint.glow as f32);
            // A ribbon's soft edges take a third of its width.
            return self.line([from, to].map(|end| end.as_vec3()), 3.0 * radius as f32, color.extend(1.0));
        }
        let (direction, length) = (to - from).as_vec3().normalize_and_length();
        let transform = Transform {
            translation: from.midpoint(to).as_vec3(),
            rotation: Quat::from_rotation_arc(Vec3::Y, direction),
            scale: Vec3::new(2.0 * radius as f32, length, 2.0 * radius as f32),
        };
        self.solids.add(Form::Cylinder, transform, paint);
    }

    /// An unlit line. `color` is linear, with its opacity last.
    pub fn line<const POINTS: usize>(&mut self, points: [Vec3; POINTS], width: f32, color: Vec4) {
        self.strip.add(&points.map(|position| Knot { position, half_width: width / 2.0, color }));
    }
}
