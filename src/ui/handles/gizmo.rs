//! The arrows, rings and squares on the selection, and what dragging each one does.

use std::f64::consts::TAU;

use bevy::math::{DQuat, DVec3};
use bevy_egui::egui::{self, Color32, Pos2, Rect, Shape, Stroke};

use super::{parts::Freedom, transform::Transform};
use crate::{
    ui::{probe, theme, tools::Tool, viewport::Projector},
    view::measurements::round_step,
};

/// In points: the length of an arrow, and how near the pointer must be.
const SIZE: f32 = 80.0;
const REACH: f32 = 9.0;
/// The steps of snapping. A move's is a round length of at least this many points.
const MOVE_STEP: f64 = 2.5;
const TURN_STEP_DEG: f64 = 5.0;
const SCALE_STEP: f64 = 0.05;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Handle {
    Arrow(usize),
    /// Moves across the line of sight.
    Dot,
    Ring(usize),
    Square(usize),
    /// Scales evenly.
    Rim,
}

#[derive(Clone, Copy)]
pub struct Gizmo {
    pub pivot: DVec3,
    pub axes: DQuat,
    pub freedom: Freedom,
}

impl Gizmo {
    /// Each handle as a line on the screen. The nearer to the front of the list, the sooner it is caught.
    fn outlines(&self, tool: Tool, projector: Projector) -> Vec<(Handle, Vec<Pos2>)> {
        let Some(centre) = projector.to_screen(self.pivot) else {
            return Vec::new();
        };
        let length = f64::from(SIZE) * projector.point_size(self.pivot);
        let arm = |direction: DVec3| {
            let line = projector.line([0.22, 1.0].map(|share| self.pivot + direction * length * share))?;
            // One that points at the eye could not be dragged.
            (line[0].distance(line[1]) > 0.2 * SIZE).then_some(line.to_vec())
        };
        let circle = |across: DVec3, up: DVec3, radius: f64| {
            let at = |step: u8| (TAU * f64::from(step) / 48.0).sin_cos();
            (0..=48)
                .map(at)
                .filter_map(|(sin, cos)| projector.to_screen(self.pivot + (across * cos + up * sin) * radius))
                .collect()
        };
        let [right, up] = [DVec3::X, DVec3::Y].map(|axis| projector.viewpoint.rotation * axis);
        let mut all = Vec::new();
        match tool {
            Tool::Move if self.freedom.moves => {
                all.push((Handle::Dot, vec![centre; 2]));
                all.extend((0..3).filter_map(|axis| Some((Handle::Arrow(axis), arm(DVec3::AXES[axis])?))));
            }
            Tool::Turn => {
                let ring = |axis: usize| {
                    (
                        Handle::Ring(axis),
                        circle(DVec3::AXES[(axis + 1) % 3], DVec3::AXES[(axis + 2) % 3], length),
                    )
                };
                all.extend((0..3).filter(|&axis| self.freedom.turns[axis]).map(ring));
            }
            Tool::Scale if self.freedom.scales => {
                let axes = (0..3).filter(|_| self.freedom.stretches);
                all.extend(
                    axes.filter_map(|axis| Some((Handle::Square(axis), arm(self.axes * DVec3::AXES[axis] * 0.8)?))),
                );
                all.push((Handle::Rim, circle(right, up, 1.1 * length)));
            }
            _ => {}
        }
        all
    }

    pub fn handle_at(&self, tool: Tool, projector: Projector, pointer: Pos2) -> Option<Handle> {
        let distance = |line: &[Pos2]| {
            let to_piece = |ends: &[Pos2]| {
                let along = ends[1] - ends[0];
                let share = ((pointer - ends[0]).dot(along) / along.length_sq().max(1e-6)).clamp(0.0, 1.0);
                pointer.distance(ends[0] + along * share)
            };
            line.windows(2).map(to_piece).fold(f32::MAX, f32::min)
        };
        let near = self
            .outlines(tool, projector)
            .into_iter()
            .map(|(handle, line)| (handle, distance(&line)));
        near.filter(|(_, distance)| *distance < REACH)
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(handle, _)| handle)
    }

    pub fn paint(&self, painter: &egui::Painter, tool: Tool, projector: Projector, active: Option<Handle>) {
        for (handle, line) in self.outlines(tool, projector) {
            let (Some(&start), Some(&tip)) = (line.first(), line.last()) else {
                continue;
            };
            let color = match handle {
                _ if active == Some(handle) => Color32::YELLOW,
                Handle::Arrow(axis) | Handle::Ring(axis) | Handle::Square(axis) => theme::AXES[axis],
                Handle::Dot | Handle::Rim => Color32::WHITE,
            };
            let grip = line[line.len() / 8].lerp(tip, f32::from(line.len() == 2));
            probe::mark(
                painter.ctx(),
                format!("handle {handle:?}"),
                Rect::from_center_size(grip, egui::Vec2::splat(REACH)),
            );
            painter.add(Shape::line(
                line.clone(),
                Stroke::new(4.5, Color32::from_black_alpha(110)),
            ));
            painter.add(Shape::line(line, Stroke::new(2.5, color)));
            let along = (tip - start).normalized();
            let head = vec![
                tip + along * 10.0,
                tip - along * 4.0 + along.rot90() * 5.5,
                tip - along * 4.0 - along.rot90() * 5.5,
            ];
            painter.add(match handle {
                Handle::Arrow(_) => Shape::convex_polygon(head, color, Stroke::NONE),
                Handle::Square(_) => {
                    Shape::rect_filled(Rect::from_center_size(tip, egui::Vec2::splat(10.0)), 1.0, color)
                }
                Handle::Dot => Shape::circle_stroke(tip, REACH + 3.0, Stroke::new(2.0, color)),
                Handle::Ring(_) | Handle::Rim => Shape::Noop,
            });
        }
    }

    /// What a drag of `handle` between two places on the screen does, and that in a few words.
    pub fn drag(
        &self,
        handle: Handle,
        projector: Projector,
        [from, to]: [Pos2; 2],
        snaps: bool,
    ) -> Option<(Transform, String)> {
        let snapped = |number: f64, step: f64| if snaps { (number / step).round() * step } else { number };
        let centre = projector.to_screen(self.pivot)?;
        let eye = projector.viewpoint.eye();
        let step = round_step(MOVE_STEP * projector.point_size(self.pivot));
        let mut transform = Transform {
            pivot: self.pivot,
            axes: self.axes,
            ..Transform::NONE
        };
        let mut shift_by = |shift: DVec3| {
            // An axis along which it has hardly moved keeps its place, on the grid or off it.
            let end = |axis: usize| match shift[axis].abs() < step / 2.0 && snaps {
                true => self.pivot[axis],
                false => snapped(self.pivot[axis] + shift[axis], step),
            };
            let end = DVec3::from([0, 1, 2].map(end));
            transform.shift = (end - self.pivot).map(|part| (part * 1e4).round() / 1e4);
            format!("{:.3}, {:.3}, {:.3} m", end.x, end.y, end.z)
        };
        let words = match handle {
            Handle::Dot => {
                shift_by((projector.sight(to) - projector.sight(from)) * projector.viewpoint.project(self.pivot)?.1)
            }
            Handle::Arrow(axis) => {
                let direction = DVec3::AXES[axis];
                // Where the line of sight passes the axis most closely.
                let nearest = |place: Pos2| {
                    let normal = direction.reject_from(projector.sight(place));
                    (eye - self.pivot).dot(normal) / direction.dot(normal)
                };
                shift_by(direction * Some(nearest(to) - nearest(from)).filter(|length| length.is_finite())?)
            }
            Handle::Ring(axis) => {
                let normal = DVec3::AXES[axis];
                let degrees = snapped(
                    self.swept_angle(normal, projector, [from, to], centre).to_degrees(),
                    TURN_STEP_DEG,
                );
                if degrees != 0.0 {
                    transform.turn = DQuat::from_axis_angle(normal, degrees.to_radians());
                }
                format!("{degrees:.1}°")
            }
            Handle::Square(_) | Handle::Rim => {
                let arm = from - centre;
                let factor = snapped(f64::from((to - centre).dot(arm) / arm.length_sq()), SCALE_STEP).max(SCALE_STEP);
                match handle {
                    Handle::Square(axis) => transform.scale[axis] = factor,
                    _ => transform.scale = DVec3::splat(factor),
                }
                format!("× {factor:.2}")
            }
        };
        Some((transform, words))
    }

    /// In radians about `normal`, as the pointer goes round the ring. One that is seen edge on is rolled instead.
    fn swept_angle(&self, normal: DVec3, projector: Projector, [from, to]: [Pos2; 2], centre: Pos2) -> f64 {
        let toward_eye = projector.viewpoint.eye() - self.pivot;
        if toward_eye.normalize().dot(normal).abs() < 0.15 {
            let rolled = projector
                .to_screen(self.pivot + normal.cross(toward_eye).normalize() * projector.point_size(self.pivot));
            return rolled.map_or(0.0, |rolled| {
                f64::from((to - from).dot((rolled - centre).normalized()) / SIZE)
            });
        }
        let [from, to] = [from, to].map(|place| {
            let sight = projector.sight(place);
            toward_eye - sight * toward_eye.dot(normal) / sight.dot(normal)
        });
        from.cross(to).dot(normal).atan2(from.dot(to))
    }
}
