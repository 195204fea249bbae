//! The picture between the panels. The camera takes input only from this widget, so a drag on a panel cannot move it.

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};
use bevy_egui::{
    EguiTextureHandle, EguiUserTextures,
    egui::{self, PointerButton},
};

use super::{
    document::Document,
    inspector::Inspector,
    overlay::{Overlay, paint_picture},
    panels::RootUi,
    probe::Marked,
    recorder::Recorder,
    status::Status,
    tools::{self, Tools},
    views,
};
use crate::{
    scene::Camera,
    view::{Exhibit, Picture, Viewpoint, measurements::Labels},
};

pub const GESTURES: [(&str, &str); 7] = [
    ("Select", "Click"),
    ("Select several", "Shift and click"),
    ("Snap, or not", "Ctrl with a handle"),
    ("Grab and throw", "Drag something free"),
    ("Orbit", "Drag anything else"),
    ("Pan", "Right-drag, or Shift and drag"),
    ("Zoom", "Wheel, or pinch"),
];

const DEGREES_PER_POINT: f64 = 0.3;
const ZOOM_PER_POINT: f64 = 0.003;

/// The picture's widget, as it is passed from one user of the pointer to the next.
pub struct Pointer {
    pub picture: egui::Response,
    /// Whether one before has used this frame's click or drag.
    pub is_taken: bool,
}

/// Between the scene and the picture on the screen.
#[derive(Clone, Copy)]
pub struct Projector<'a> {
    pub viewpoint: &'a Viewpoint,
    pub area: egui::Rect,
}

impl Projector<'_> {
    pub fn to_screen(self, point: DVec3) -> Option<egui::Pos2> {
        let (place, _) = self.viewpoint.project(point)?;
        Some(self.area.center() + egui::vec2(place.x as f32, -place.y as f32) * self.area.size() / 2.0)
    }

    /// The line of sight through a place on the screen. It is a metre deep.
    pub fn sight(self, place: egui::Pos2) -> DVec3 {
        let offset = (place - self.area.center()) / self.area.size() * 2.0;
        self.viewpoint.sight(DVec2::new(offset.x.into(), (-offset.y).into()))
    }

    /// The size of a point of the screen, in metres at a place in the scene.
    pub fn point_size(self, place: DVec3) -> f64 {
        let depth = self
            .viewpoint
            .project(place)
            .map_or(self.viewpoint.distance, |(_, depth)| depth);
        2.0 * depth * self.viewpoint.spread.y / f64::from(self.area.height())
    }

    pub fn line(self, ends: [DVec3; 2]) -> Option<[egui::Pos2; 2]> {
        Some([self.to_screen(ends[0])?, self.to_screen(ends[1])?])
    }
}

/// Paints the picture in the space that the panels leave, and returns its widget.
pub fn show(
    mut root: ResMut<RootUi>,
    mut textures: ResMut<EguiUserTextures>,
    mut picture: ResMut<Picture>,
    exhibit: Res<Exhibit>,
    recorder: Res<Recorder>,
    labels: Res<Labels>,
    mut overlay: Local<Overlay>,
) -> Pointer {
    let texture = textures.add_image(EguiTextureHandle::Weak(picture.image.id()));
    let panel = egui::CentralPanel::no_frame().show(&mut root, |ui| {
        let room = ui.available_rect_before_wrap();
        let area = recorder
            .previewed_size()
            .or(exhibit.scene().piece.size)
            .map_or(room, |size| {
                let size = egui::vec2(size.x as f32, size.y as f32);
                ui.painter()
                    .rect_filled(room, 0.0, ui.visuals().widgets.noninteractive.bg_stroke.color);
                egui::Rect::from_center_size(room.center(), size * (room.size() / size).min_elem())
            });
        let response = ui.allocate_rect(area, egui::Sense::click_and_drag());
        paint_picture(ui.painter(), area, texture, &mut picture);
        let scene = exhibit.scene();
        overlay.paint(
            ui.painter(),
            area,
            picture.size,
            &scene.branding,
            &labels.0,
            &scene.library,
        );
        response.marked("picture")
    });
    Pointer {
        picture: panel.inner,
        is_taken: false,
    }
}

/// Gives the pointer to the selected tool, or else to the camera. Returns the picture's area.
pub fn interact(
    In(Pointer { picture, is_taken }): In<Pointer>,
    mut tools: ResMut<Tools>,
    mut inspector: ResMut<Inspector>,
    document: Res<Document>,
    mut exhibit: ResMut<Exhibit>,
    viewpoint: Res<Viewpoint>,
) -> egui::Rect {
    if !is_taken
        && !tools::apply(
            &picture,
            &mut tools,
            &mut inspector,
            document.scene(),
            &mut exhibit,
            &viewpoint,
        )
    {
        move_camera(&picture, &mut exhibit, &viewpoint);
    }
    picture.rect
}

pub fn reset_view(mut exhibit: ResMut<Exhibit>) {
    exhibit.free_camera = None;
}

/// Makes the user's view the scene's camera. That removes any dolly, which would override the view.
pub fn keep_view(mut exhibit: ResMut<Exhibit>, mut document: ResMut<Document>, mut status: ResMut<Status>) {
    let Some(camera) = exhibit.free_camera.take() else {
        return;
    };
    let outcome = document.commit(|scene| {
        scene.camera = Camera {
            orbit_deg: scene.camera.orbit_deg,
            ..rounded(camera)
        };
    });
    status.replace_error(outcome);
}

fn move_camera(response: &egui::Response, exhibit: &mut Exhibit, viewpoint: &Viewpoint) {
    let shift = response.ctx.input(|input| input.modifiers.shift);
    let scroll = response.ctx.input(|input| input.smooth_scroll_delta.y);
    let pinch = response.ctx.input(|input| input.zoom_delta());
    let zoom = if response.hovered() {
        f64::from(pinch) * (f64::from(scroll) * ZOOM_PER_POINT).exp()
    } else {
        1.0
    };
    let drag = response.drag_delta();
    if drag == egui::Vec2::ZERO && zoom == 1.0 {
        return;
    }
    let framed = viewpoint.as_camera(exhibit);
    let own_fov_deg = exhibit.scene().camera.fov_deg;
    let camera = exhibit.free_camera.get_or_insert(framed);
    let right = f64::from(drag.x);
    let down = f64::from(drag.y);
    if (response.dragged_by(PointerButton::Primary) || response.dragged_by(PointerButton::Middle)) && !shift {
        if camera.fov_deg == views::FLAT_FOV_DEG {
            views::set_fov(camera, own_fov_deg);
        }
        camera.azimuth_deg = (camera.azimuth_deg - right * DEGREES_PER_POINT + 180.0).rem_euclid(360.0) - 180.0;
        camera.elevation_deg = (camera.elevation_deg + down * DEGREES_PER_POINT).clamp(-90.0, 90.0);
    } else {
        let metres_per_point = 2.0 * viewpoint.distance * viewpoint.spread.y / f64::from(response.rect.height());
        let shift = viewpoint.rotation * DVec3::new(-right, down, 0.0) * metres_per_point;
        camera.target = camera.target.map(|target| (target + shift).clamp_length_max(1e5));
    }
    camera.distance = camera.distance.map(|distance| (distance / zoom).clamp(0.02, 1e5));
}

/// `camera` with numbers short enough to read in a file.
pub fn rounded(camera: Camera) -> Camera {
    let round = |number: f64| (number * 1000.0).round() / 1000.0;
    Camera {
        azimuth_deg: round(camera.azimuth_deg),
        elevation_deg: round(camera.elevation_deg),
        target: camera.target.map(|target| target.map(round)),
        distance: camera.distance.map(round),
        ..camera
    }
}

pub fn toggle_draft(mut exhibit: ResMut<Exhibit>, mut status: ResMut<super::status::Status>) {
    exhibit.is_draft = !exhibit.is_draft;
    status.notify(if exhibit.is_draft {
        "Draft: no soft shadows, haze, caustics or mirror image. Recordings are unchanged."
    } else {
        "The full picture"
    });
}
