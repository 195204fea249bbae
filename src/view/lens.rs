//! The projection of a picture, which may lie to one side of the camera's axis.

use bevy::{camera::SubCameraView, math::DVec2, prelude::*};

use super::{Picture, Viewpoint};

#[derive(Clone, Copy)]
pub struct Lens {
    /// Tangents, as in a [`Viewpoint`].
    spread: DVec2,
    offset: DVec2,
    size: UVec2,
    near: f32,
}

impl Lens {
    pub fn of(viewpoint: &Viewpoint, picture: &Picture) -> Self {
        let [corner, size] = picture.window();
        let middle = (2.0 * corner + size - 1.0) * DVec2::new(1.0, -1.0);
        Self {
            spread: viewpoint.spread * size,
            offset: viewpoint.offset + viewpoint.spread * middle,
            size: picture.size,
            near: viewpoint.near(),
        }
    }

    /// For the floor's mirror, whose picture is back to front.
    pub fn mirrored(mut self) -> Self {
        self.offset.x *= -1.0;
        self
    }

    /// The size in pixels of a centred picture of the same shape that holds this one. Bevy culls, and fits its shadow
    /// maps, by that.
    fn enclosing_size(self) -> DVec2 {
        let factor = (1.0 + self.offset.abs() / self.spread).max_element();
        (self.size.as_dvec2() * factor).ceil()
    }

    /// The tangent of half the projection's vertical angle.
    pub fn half_height(self) -> f64 {
        self.spread.y * (self.enclosing_size().y / f64::from(self.size.y))
    }

    pub fn projection(self) -> (Projection, Option<SubCameraView>) {
        let perspective = PerspectiveProjection {
            fov: 2.0 * self.half_height().atan() as f32,
            aspect_ratio: (self.spread.x / self.spread.y) as f32,
            near: self.near,
            near_clip_plane: Vec4::new(0.0, 0.0, -1.0, -self.near),
            far: 1e7,
        };
        let size = self.size.as_dvec2();
        let shift = self.offset / self.spread * DVec2::new(0.5, -0.5) * size;
        let part = SubCameraView {
            full_size: self.enclosing_size().as_uvec2(),
            offset: ((self.enclosing_size() - size) / 2.0 + shift).as_vec2(),
            size: self.size,
        };
        (
            Projection::Perspective(perspective),
            (self.offset != DVec2::ZERO).then_some(part),
        )
    }
}
