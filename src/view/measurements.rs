//! Rulers, protractors, arrows and strobe images.

use bevy::{
    math::{DQuat, DVec2, DVec3},
    prelude::*,
};
use kinetarium_core::{
    draw::{Canvas, Paint},
    kinds::stack::StackLayout,
    outputs::Point,
    shape::Shape,
};

use super::{Exhibit, HostCanvas, Viewpoint};
use crate::scene::{Arrow, Color, Measurement, Object, Spot};

const MAX_LABELS: usize = 64;
/// The length of a tick on a scale, and of an arrow's head, as shares of the picture's height.
const TICK: f64 = 0.008;
const HEAD: f64 = 0.022;

/// Words at a place in the picture, from −1 to 1 with y up.
#[derive(Clone, PartialEq)]
pub struct Label {
    pub text: String,
    pub place: DVec2,
    pub color: Color,
    pub backing: Color,
}

/// Those of the latest picture. They are set over it, as its branding is.
#[derive(Resource, Default)]
pub struct Labels(pub Vec<Label>);

struct Pen<'a> {
    canvas: &'a mut Canvas,
    labels: &'a mut Vec<Label>,
    exhibit: &'a Exhibit,
    viewpoint: &'a Viewpoint,
    color: Color,
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
pub fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    steps.into_iter().find(|step| *step >= least).unwrap_or(10.0 * power)
}

fn three_digits(figure: f64) -> String {
    let decimals = (2.0 - figure.abs().max(1e-3).log10().floor()).max(0.0) as usize;
    format!("{figure:.decimals$}")
}

fn find_point<'a>(exhibit: &'a Exhibit, object: &str, index: u64) -> Option<&'a Point> {
    let watched = exhibit.playback.watched().iter().find(|own| own.name == object)?;
    watched.track.points.iter().find(|point| point.index == index)
}

fn locate(spot: &Spot, exhibit: &Exhibit) -> Option<DVec3> {
    match spot.object.as_deref().filter(|name| !name.is_empty()) {
        Some(name) => Some(find_point(exhibit, name, spot.point.into())?.position),
        None => Some(spot.position),
    }
}

pub(super) fn paint(
    exhibit: Res<Exhibit>,
    viewpoint: Res<Viewpoint>,
    mut labels: ResMut<Labels>,
    mut canvas: Single<&mut Canvas, With<HostCanvas>>,
) {
    labels.0.clear();
    let mut pen = Pen {
        canvas: &mut canvas,
        labels: &mut labels.0,
        exhibit: &exhibit,
        viewpoint: &viewpoint,
        color: exhibit.ink(),
    };
    for (index, measurement) in exhibit.scene().measurements.iter().enumerate() {
        pen.measure(index, measurement);
    }
}

impl Pen<'_> {
    /// Draws nothing where a point that it needs does not exist.
    fn measure(&mut self, index: usize, measurement: &Measurement) -> Option<()> {
        let exhibit = self.exhibit;
        let playback = &exhibit.playback;
        match measurement {
            Measurement::Ruler { from, to, color } => {
                self.color = color.unwrap_or(exhibit.ink());
                self.ruler(locate(from, exhibit)?, locate(to, exhibit)?);
            }
            Measurement::Protractor { apex, from, to, color } => {
                self.color = color.unwrap_or(exhibit.ink());
                self.protractor(locate(apex, exhibit)?, [locate(from, exhibit)?, locate(to, exhibit)?]);
            }
            Measurement::Arrows {
                object,
                show,
                scale,
                labels,
                color,
                ..
            } => {
                let (on_dark, on_light, unit) = match show {
                    Arrow::Velocity => (0x3ee08f, 0x0b7a43, "m/s"),
                    Arrow::Acceleration => (0xffc233, 0xa66300, "m/s²"),
                    Arrow::Force => (0xff5c6c, 0xc81e32, "N"),
                };
                let own = if exhibit.has_light_background() {
                    on_light
                } else {
                    on_dark
                };
                self.color = color.unwrap_or(Color::hex(own));
                for (point, vector) in playback.moments.arrows(index, *show, playback.time()) {
                    let label = labels.then(|| format!("{} {unit}", three_digits(vector.length())));
                    self.arrow(find_point(exhibit, object, point)?.position, vector * scale, label);
                }
            }
            Measurement::Strobe {
                object, count, opacity, ..
            } => {
                let images = playback.moments.images(index, *count as usize, playback.time());
                self.strobe(exhibit.scene().objects.get(object)?, &images, *opacity as f32);
            }
        }
        Some(())
    }

    /// The height of the picture at a place, in metres.
    fn height_at(&self, place: DVec3) -> f64 {
        2.0 * self.viewpoint.spread.y * self.viewpoint.eye().distance(place)
    }

    fn line(&mut self, ends: [DVec3; 2], widths: [f32; 2]) {
        self.canvas
            .wide_overlay(ends.map(|end| end.as_vec3()), widths, self.color.linear().to_vec4());
    }

    fn label(&mut self, place: DVec3, text: String) {
        if let Some((place, _)) = self.viewpoint.project(place).filter(|_| self.labels.len() < MAX_LABELS) {
            self.labels.push(Label {
                text,
                place,
                color: self.color,
                backing: self.exhibit.background(),
            });
        }
    }

    fn ruler(&mut self, from: DVec3, to: DVec3) {
        let (along, length) = (to - from).normalize_and_length();
        let middle = from.midpoint(to);
        let tick = TICK * self.height_at(middle);
        let across = along.cross(middle - self.viewpoint.eye()).normalize_or(DVec3::Y) * tick;
        self.line([from, to], [1.3; 2]);
        let step = round_step((2.0 * tick).max(length / 200.0));
        for number in 1..(length / step).ceil() as u32 {
            let place = from + along * step * f64::from(number);
            let reach = if number % 5 == 0 { 1.8 } else { 1.0 };
            self.line([place, place + across * reach], [1.0; 2]);
        }
        for end in [from, to] {
            self.line([end - across * 2.0, end + across * 2.0], [1.3; 2]);
        }
        self.label(middle - across * 5.0, format!("{length:.3} m"));
    }

    fn protractor(&mut self, apex: DVec3, ends: [DVec3; 2]) {
        let [first, second] = ends.map(|end| (end - apex).normalize_or(DVec3::X));
        let degrees = first.angle_between(second).to_degrees();
        let axis = first.cross(second).normalize_or(DVec3::Z);
        let radius = 0.6 * apex.distance(ends[0]).min(apex.distance(ends[1]));
        let tick = TICK * self.height_at(apex);
        let at = |degrees: f64, radius: f64| apex + DQuat::from_axis_angle(axis, degrees.to_radians()) * first * radius;
        for end in ends {
            self.line([apex, end], [1.3; 2]);
        }
        for step in 0..(degrees / 5.0).ceil() as u32 {
            let from = 5.0 * f64::from(step);
            self.line([at(from, radius), at((from + 5.0).min(degrees), radius)], [1.3; 2]);
            let reach = if step % 2 == 0 { 1.8 } else { 1.0 };
            self.line([at(from, radius), at(from, radius - reach * tick)], [1.0; 2]);
        }
        self.label(at(degrees / 2.0, radius + 5.0 * tick), format!("{degrees:.1}°"));
    }

    fn arrow(&mut self, from: DVec3, vector: DVec3, label: Option<String>) {
        let (along, length) = vector.normalize_and_length();
        let head = HEAD * self.height_at(from);
        // One this short is rounding noise.
        if length < 0.2 * head {
            return;
        }
        let tip = from + vector;
        let neck = tip - along * head.min(length);
        self.line([from, neck], [2.0; 2]);
        self.line([neck, tip], [9.0, 0.3]);
        if let Some(text) = label {
            self.label(tip + along * 2.0 * head, text);
        }
    }

    fn strobe(&mut self, object: &Object, images: &[Point], opacity: f32) {
        let shape = match object {
            Object::Body(body) => body.shape.clone(),
            Object::Stack(stack) if !matches!(stack.layout, StackLayout::Letters { .. }) => stack.shape.clone(),
            _ => Shape::Sphere {
                radius: images.first().map_or(0.0, |image| f64::from(image.radius)).max(0.005),
            },
        };
        let colors = object.colors();
        let library = self.exhibit.scene().library.frozen();
        let paint = |shade: f32| Paint::veil(colors.at(shade), opacity).with_glow(0.5);
        self.canvas.silhouettes(images, &shape, &library, paint);
    }
}
