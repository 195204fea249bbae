//! What is drawn over the picture while editing: the axes, icons, boxes, and the selection's outline.

use std::f64::consts::TAU;

use bevy::math::{DQuat, DVec3};
use bevy_egui::egui::{self, Align2, Color32, FontId, Pos2, Shape as Drawn, Stroke};
use kinetarium_core::{kinds::stack::StackLayout, outputs::Point, shape::Shape};

use super::parts::{Figure, Part};
use crate::{
    scene::Object,
    ui::{theme, viewport::Projector},
    view::{Exhibit, Viewpoint},
};

/// In points.
pub const ICON_RADIUS: f32 = 11.0;
/// An outline is made from about this many of an object's points.
const MAX_POINTS: usize = 1000;

/// The world's axes through the origin.
pub fn paint_axes(painter: &egui::Painter, projector: Projector) {
    let reach = projector.viewpoint.distance * projector.viewpoint.spread.y * 0.5;
    for (axis, color) in DVec3::AXES.into_iter().zip(theme::AXES) {
        // In pieces, since one end may be behind the camera.
        let steps = if axis == DVec3::Y { 0..1 } else { -8..8 };
        for line in steps.filter_map(|step| projector.line([step, step + 1].map(|end| axis * reach * f64::from(end)))) {
            painter.line_segment(line, Stroke::new(1.0, color.gamma_multiply(0.35)));
        }
    }
}

pub fn paint_part(painter: &egui::Painter, projector: Projector, part: &Part, icon: Pos2, is_selected: bool) {
    let (Figure::Icon(sign, _) | Figure::Box(sign, _)) = part.figure else {
        return;
    };
    let color = if is_selected {
        theme::SELECTED
    } else {
        Color32::from_rgb(150, 160, 180)
    };
    let stroke = Stroke::new(if is_selected { 1.6 } else { 1.0 }, color);
    if let Some(corners) = part.corners() {
        let edges = (0..8)
            .flat_map(|corner| [1, 2, 4].map(|bit| (corner, corner | bit)))
            .filter(|(from, to)| from != to);
        for line in edges.filter_map(|(from, to)| projector.line([corners[from], corners[to]])) {
            painter.line_segment(line, stroke);
        }
    }
    if let Figure::Icon(_, Some(toward)) = part.figure
        && let Some(line) = projector.line([part.place, toward])
    {
        // A line that ends far outside the picture would have too many dashes.
        let end = line[0] + (line[1] - line[0]).clamp(egui::Vec2::splat(-1e4), egui::Vec2::splat(1e4));
        painter.extend(Drawn::dashed_line(&[line[0], end], stroke, 5.0, 4.0));
    }
    painter.circle(icon, ICON_RADIUS, Color32::from_black_alpha(190), stroke);
    painter.text(
        icon,
        Align2::CENTER_CENTER,
        sign,
        FontId::proportional(13.0),
        Color32::WHITE,
    );
}

/// Points round an object as it is now, and as it is seen from `viewpoint`.
pub fn extent(exhibit: &Exhibit, name: &str, viewpoint: &Viewpoint) -> Vec<DVec3> {
    let scene = exhibit.scene();
    let Some(object) = scene.objects.get(name) else {
        return Vec::new();
    };
    let watched = exhibit.playback.watched().iter().find(|own| own.name == name);
    let points = watched.map_or(&[][..], |own| &own.track.points);
    let sampled = points.iter().step_by(points.len().div_ceil(MAX_POINTS).max(1));
    let sides = if points.len() < 50 { 24 } else { 6 };
    let disc = |centre: DVec3, radius: f64| {
        let rim = move |step: u8| DQuat::from_rotation_z(TAU * f64::from(step) / f64::from(sides)) * DVec3::X;
        (0..sides)
            .map(move |step| centre + viewpoint.rotation * rim(step) * radius)
            .collect::<Vec<DVec3>>()
    };
    let solids = |shape: &Shape| {
        let bounds = shape.bounds(DVec3::ZERO, DQuat::IDENTITY, &scene.library);
        let solid = |point: &Point| match *shape {
            Shape::Sphere { radius } => disc(point.position, radius),
            _ => bounds
                .corners()
                .map(|corner| point.position + point.rotation.as_dquat() * corner)
                .collect(),
        };
        sampled.clone().flat_map(solid).collect()
    };
    let mut all = match object {
        Object::Body(body) => solids(&body.shape),
        Object::Stack(stack) => match (&stack.layout, &stack.shape) {
            (StackLayout::Letters { .. }, &Shape::Text { height, .. }) => {
                solids(&Shape::Sphere { radius: 0.6 * height })
            }
            _ => solids(&stack.shape),
        },
        Object::Character(_) => Vec::new(),
        _ => sampled
            .clone()
            .flat_map(|point| disc(point.position, point.radius.into()))
            .collect(),
    };
    if all.is_empty() {
        object.outline(scene.context(), &mut all);
    }
    if let Object::Light(light) = object {
        all = [-1.0, 1.0].map(|side| light.position + 0.3 * side).into();
    }
    all
}

/// The line round some points of the scene.
pub fn paint_outline(painter: &egui::Painter, projector: Projector, points: &[DVec3], color: Color32) {
    let seen = points.iter().filter_map(|&point| projector.to_screen(point)).collect();
    painter.add(Drawn::closed_line(convex_hull(seen), Stroke::new(1.6, color)));
}

/// By Andrew's monotone chain.
fn convex_hull(mut points: Vec<Pos2>) -> Vec<Pos2> {
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let half = |points: &mut dyn Iterator<Item = &Pos2>| {
        let mut chain: Vec<Pos2> = Vec::new();
        for &point in points {
            while let [.., first, second] = chain[..]
                && (second - first).rot90().dot(point - first) <= 0.0
            {
                chain.pop();
            }
            chain.push(point);
        }
        chain.pop();
        chain
    };
    [half(&mut points.iter()), half(&mut points.iter().rev())].concat()
}
