//! What objects draw on. It is filled anew for each frame, so nothing of a removed object can be left behind.

use std::time::Instant;

use bevy::{math::DVec3, prelude::*};

use super::{
    Exhibit, Picture, Viewpoint,
    dots::Dots,
    ribbons::{Knot, Strip},
    shapes::MeshShape,
    solids::{Paint, Solids},
};
use crate::scene::Color;

/// A rod whose radius is under this many pixels would break up into dots, so it is drawn as a soft line.
const THINNEST_ROD: f64 = 0.9;
/// The share of its colour that such a line shows, which is about what light leaves on a rod.
const WIRE_SHADE: f32 = 0.5;

/// The width of a line that is no object, and the length of its dashes, as shares of the picture's height.
const GUIDE_WIDTH: f32 = 0.0028;
const DASH_LENGTH: f32 = 0.012;
const MAX_DASHES: f32 = 2000.0;

#[derive(Resource, Default)]
pub struct Canvas {
    pub solids: Solids,

    pub strip: Strip,
    pub dots: Dots,

    eye: DVec3,
    /// The width of a pixel a metre from the eye.
    pixel: f64,
    /// The height of the picture a metre from the eye.
    height: f32,
    /// The distance to what the camera looks at.
    depth: f32,
    began: Option<Instant>,
}

pub fn begin(mut canvas: ResMut<Canvas>, viewpoint: Res<Viewpoint>, picture: Res<Picture>) {
    canvas.began = Some(Instant::now());
    (canvas.eye, canvas.depth) = (viewpoint.eye(), viewpoint.distance as f32);
    (canvas.height, canvas.pixel) = (
        2.0 * viewpoint.spread.y as f32,
        2.0 * viewpoint.spread.y / f64::from(picture.size.y),
    );
}

pub fn end(canvas: Res<Canvas>, mut exhibit: ResMut<Exhibit>) {
    exhibit.preparing += canvas.began.map(|began| began.elapsed()).unwrap_or_default();
}

impl Canvas {
    /// A thin dashed line along `path`.
    pub fn dashes(&mut self, path: &[Vec3], color: Color) {
        let (scale, color) = (
            self.height * self.depth,
            color.linear().to_vec3().lerp(Vec3::ONE, 0.35).extend(0.8),
        );
        let whole: f32 = path.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
        let (dash, mut travelled) = ((DASH_LENGTH * scale).max(whole / MAX_DASHES), 0.0);
        for pair in path.windows(2) {
            let (start, end) = (travelled, travelled + pair[0].distance(pair[1]) / dash);
            for number in (start as u32..=end as u32).filter(|number| number % 2 == 0 && end > start) {
                let place = |along: f32| pair[0].lerp(pair[1], (along.clamp(start, end) - start) / (end - start));
                self.line(
                    [place(number as f32), place(number as f32 + 1.0)],
                    GUIDE_WIDTH * scale,
                    color,
                );
            }
            travelled = end;
        }
    }

    /// A thin line in front of everything: it is shrunk toward the eye, where it looks the same.
    pub fn overlay(&mut self, ends: [Vec3; 2], color: Vec4) {
        const SHRINK: f32 = 0.08;
        let eye = self.eye.as_vec3();
        self.line(
            ends.map(|end| eye.lerp(end, SHRINK)),
            GUIDE_WIDTH * self.height * self.depth * SHRINK,
            color,
        );
    }

    pub fn toward_eye(&self, position: Vec3, distance: f32) -> Vec3 {
        position.move_towards(self.eye.as_vec3(), distance)
    }

    /// The unit vector across the line of sight to `position` that is nearest to `direction`.
    pub fn across_view(&self, position: Vec3, direction: Vec3) -> Vec3 {
        let sight = (position - self.eye.as_vec3()).normalize_or(Vec3::Z);
        direction
            .reject_from_normalized(sight)
            .try_normalize()
            .unwrap_or_else(|| sight.any_orthonormal_vector())
    }

    pub fn ball(&mut self, centre: DVec3, radius: f64, paint: Paint) {
        let transform = Transform::from_translation(centre.as_vec3()).with_scale(Vec3::splat(2.0 * radius as f32));
        self.solids.add(MeshShape::Sphere, transform, paint);
    }

    pub fn rod(&mut self, from: DVec3, to: DVec3, radius: f64, paint: Paint) {
        let nearest = from.distance(self.eye).min(to.distance(self.eye));
        if radius < THINNEST_ROD * self.pixel * nearest {
            let color = paint.color.linear().to_vec3() * (WIRE_SHADE + paint.glow as f32);
            // A ribbon's soft edges take a third of its width.
            return self.line(
                [from, to].map(|end| end.as_vec3()),
                3.0 * radius as f32,
                color.extend(1.0),
            );
        }
        let (direction, length) = (to - from).as_vec3().normalize_and_length();
        let transform = Transform {
            translation: from.midpoint(to).as_vec3(),
            rotation: Quat::from_rotation_arc(Vec3::Y, direction),
            scale: Vec3::new(2.0 * radius as f32, length, 2.0 * radius as f32),
        };
        self.solids.add(MeshShape::Cylinder, transform, paint);
    }

    /// An unlit line. `color` is linear, with its opacity last.
    pub fn line<const POINTS: usize>(&mut self, points: [Vec3; POINTS], width: f32, color: Vec4) {
        self.strip.add(&points.map(|position| Knot {
            position,
            half_width: width / 2.0,
            color,
        }));
    }
}

/// A palette as a table of linear colours, since mixing one takes longer than drawing a particle.
pub struct Shades([Vec3; 65]);

impl Shades {
    pub fn of(color: impl Fn(f32) -> Color) -> Self {
        Self(std::array::from_fn(|step| color(step as f32 / 64.0).linear().to_vec3()))
    }

    pub fn at(&self, shade: f32) -> Vec3 {
        let place = shade.clamp(0.0, 1.0) * 64.0;
        self.0[place as usize].lerp(self.0[place.ceil() as usize], place.fract())
    }
}
