//! Views along the axes, framing the selection, and the axes in the picture's corner.

use bevy::{math::DVec3, prelude::*};
use bevy_egui::egui::{self, Align2, Color32, FontId, Stroke};

use super::{
    commands::Command,
    handles,
    inspector::Inspector,
    panels::{Panels, RootUi},
    probe::Marked,
    theme,
};
use crate::{
    scene::Camera,
    view::{Exhibit, Picture, Viewpoint},
};

/// From far away with a long lens, a view has next to no perspective.
pub const FLAT_FOV_DEG: f64 = 4.0;
/// In points.
const AXES_RADIUS: f32 = 26.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Right,
    Top,
    Front,
}

/// Changes the lens, and goes so far that the target keeps its size.
pub fn set_fov(camera: &mut Camera, fov_deg: f64) {
    let [old, new] = [camera.fov_deg, fov_deg].map(|degrees| (degrees.to_radians() / 2.0).tan());
    camera.distance = camera.distance.map(|distance| (distance * old / new).clamp(0.02, 1e5));
    camera.fov_deg = fov_deg;
}

pub fn look_from(In(side): In<Side>, mut exhibit: ResMut<Exhibit>, viewpoint: Res<Viewpoint>) {
    let mut camera = viewpoint.as_camera(&exhibit);
    (camera.azimuth_deg, camera.elevation_deg) = match side {
        Side::Front => (0.0, 0.0),
        Side::Right => (90.0, 0.0),
        Side::Top => (0.0, 90.0),
    };
    set_fov(&mut camera, FLAT_FOV_DEG);
    exhibit.free_camera = Some(camera);
}

/// Fits these points in the picture, from the present direction.
pub fn frame(exhibit: &mut Exhibit, points: &[DVec3], size: UVec2) {
    let open = Camera {
        target: None,
        distance: None,
        zoom: 0.85,
        ..exhibit.camera()
    };
    exhibit.free_camera = Some(exhibit.frame(&open, points, size).as_camera(exhibit));
}

/// With nothing selected, it frames everything.
pub fn frame_selected(
    mut exhibit: ResMut<Exhibit>,
    inspector: Res<Inspector>,
    picture: Res<Picture>,
    viewpoint: Res<Viewpoint>,
) {
    let mut points: Vec<DVec3> = inspector
        .selected()
        .flat_map(|name| handles::extent(&exhibit, name, &viewpoint))
        .collect();
    if points.is_empty() {
        points.clone_from(&exhibit.outline.points);
    }
    frame(&mut exhibit, &points, picture.size);
}

/// A click on an axis looks along it.
pub fn show_axes(
    In(picture): In<egui::Rect>,
    root: Res<RootUi>,
    panels: Res<Panels>,
    viewpoint: Res<Viewpoint>,
    mut requests: MessageWriter<Command>,
) -> egui::Rect {
    let centre = picture.right_top() + egui::vec2(-1.6, 1.6) * AXES_RADIUS;
    let seen = DVec3::AXES.map(|axis| viewpoint.rotation.inverse() * axis);
    let mut axes: Vec<usize> = (0..3).filter(|_| panels.are_visible).collect();
    axes.sort_by(|a, b| seen[*a].z.total_cmp(&seen[*b].z));
    for axis in axes {
        let side = [Side::Right, Side::Top, Side::Front][axis];
        let name = ["X", "Y", "Z"][axis];
        let tip = centre + egui::vec2(seen[axis].x as f32, -seen[axis].y as f32) * AXES_RADIUS;
        let area = egui::Rect::from_center_size(tip, egui::Vec2::splat(18.0));
        let button = root.interact(area, egui::Id::new(("axis", axis)), egui::Sense::click());
        let painter = root.painter().with_clip_rect(picture);
        painter.line_segment([centre, tip], Stroke::new(2.0, theme::AXES[axis]));
        painter.circle_filled(tip, if button.hovered() { 9.5 } else { 8.0 }, theme::AXES[axis]);
        painter.text(
            tip,
            Align2::CENTER_CENTER,
            name,
            FontId::proportional(11.0),
            Color32::BLACK,
        );
        let (hint, key) = Command::Look(side).describe(root.ctx());
        if button
            .on_hover_text(format!("{hint} ({key})"))
            .marked(format!("axis {name}"))
            .clicked()
        {
            requests.write(Command::Look(side));
        }
    }
    picture
}
