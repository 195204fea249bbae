//! Selecting, grabbing, shooting, blasting and cutting. Each is an edit, like any other change.

use bevy::{
    math::{DVec2, DVec3},
    prelude::*,
};
use bevy_egui::egui::{self, PointerButton};

use super::inspector::Inspector;
use crate::{
    scene::{Edit, Event, Path, Scene},
    sim::Aim,
    view::{Exhibit, Viewpoint},
};

const AIM: Aim = Aim {
    least_angle: 0.008,
    prefers_liquid: true,
};
/// A shot takes this many seconds to reach what it is aimed at.
const SHOT_SECONDS: f64 = 0.35;
/// The radii of a shot and of a blast, in radii of the scene.
const SHOT_SIZE: f64 = 0.03;
const BLAST_SIZE: f64 = 0.55;

pub fn plugin(app: &mut App) {
    app.init_resource::<Tools>();
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tool {
    #[default]
    Grab,
    Push,
    Pull,
    Blast,
    Cut,
}

impl Tool {
    /// How strongly the tool draws liquid in, from -1 to 1. `None` for a tool that holds nothing.
    fn pull(self) -> Option<f64> {
        match self {
            Self::Grab => Some(0.0),
            Self::Push => Some(-1.0),
            Self::Pull => Some(1.0),
            Self::Blast | Self::Cut => None,
        }
    }
}

#[derive(Resource, Default)]
pub struct Tools {
    pub selected: Tool,
    /// The ray through the pointer, or through the middle of the picture while the pointer is outside it.
    ray: PointerRay,
    /// How far in front of the camera the held thing is.
    held_depth: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct PointerRay {
    eye: DVec3,
    /// One metre long along the camera's axis.
    direction: DVec3,
    /// The depth of what the camera looks at.
    depth: f64,
}

impl PointerRay {
    fn through(place: egui::Pos2, picture: egui::Rect, viewpoint: &Viewpoint) -> Self {
        let offset = (place - picture.center()) / picture.size() * 2.0;
        let direction = viewpoint.sight(DVec2::new(offset.x.into(), (-offset.y).into()));
        Self {
            eye: viewpoint.eye(),
            direction,
            depth: viewpoint.distance,
        }
    }

    /// The point that the ray hits, or else its point at the depth of the camera's target.
    fn target(&self, exhibit: &Exhibit) -> DVec3 {
        let depth = exhibit
            .playback
            .pick(self.eye, self.direction, AIM)
            .map_or(self.depth, |pick| pick.depth.min(3.0 * self.depth));
        self.eye + self.direction * depth
    }
}

impl Tools {
    fn shoot(&self, exhibit: &mut Exhibit) {
        let target = self.ray.target(exhibit);
        let radius = SHOT_SIZE * exhibit.outline.radius();
        // Below the eye, so that the ball does not fill the picture.
        let position = self.ray.eye.lerp(target, 0.15) - DVec3::Y * 2.0 * radius;
        let velocity = (target - position) / SHOT_SECONDS - exhibit.scene().gravity * SHOT_SECONDS / 2.0;
        send_event(
            exhibit,
            Event::Shoot {
                position,
                velocity,
                radius,
            },
        );
    }

    fn blast(&self, exhibit: &mut Exhibit) {
        let radius = BLAST_SIZE * exhibit.outline.radius();
        // Enough to throw a thing about two radii up.
        send_event(
            exhibit,
            Event::Blast {
                position: self.ray.target(exhibit),
                radius,
                speed: (40.0 * radius).sqrt(),
            },
        );
    }
}

pub fn shoot(tools: Res<Tools>, mut exhibit: ResMut<Exhibit>) {
    tools.shoot(&mut exhibit);
}

pub fn blast(tools: Res<Tools>, mut exhibit: ResMut<Exhibit>) {
    tools.blast(&mut exhibit);
}

pub fn trigger_action(In(name): In<String>, mut exhibit: ResMut<Exhibit>) {
    exhibit.playback.edit(vec![Edit::Do(Event::Action { name })]);
}

fn send_event(exhibit: &mut Exhibit, event: Event) {
    exhibit.playback.edit(vec![Edit::Do(event.within_limits())]);
}

/// Applies the selected tool. Returns whether it took the drag, which then does not move the camera.
pub fn apply(
    picture: &egui::Response,
    tools: &mut Tools,
    inspector: &mut Inspector,
    document: &Scene,
    exhibit: &mut Exhibit,
    viewpoint: &Viewpoint,
) -> bool {
    let ray_through = |place: egui::Pos2| PointerRay::through(place, picture.rect, viewpoint);
    let pressed_at = picture.ctx.input(|input| input.pointer.press_origin());
    let shift = picture.ctx.input(|input| input.modifiers.shift);
    let ray = ray_through(
        picture
            .interact_pointer_pos()
            .or(picture.hover_pos())
            .unwrap_or(picture.rect.center()),
    );
    let last_ray = std::mem::replace(&mut tools.ray, ray);
    if tools.selected != Tool::Grab && picture.hovered() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Crosshair);
    }

    if tools.selected == Tool::Cut && picture.dragged_by(PointerButton::Primary) && !shift {
        let start = pressed_at
            .filter(|_| picture.drag_started())
            .map_or(last_ray, ray_through);
        if start.direction != ray.direction {
            send_event(
                exhibit,
                Event::Cut {
                    apex: ray.eye,
                    from: ray.eye + start.direction,
                    to: ray.eye + ray.direction,
                },
            );
        }
        return true;
    }
    let starts_drag = picture.drag_started_by(PointerButton::Primary) && !shift;
    let pull = tools.selected.pull();
    if picture.clicked() && tools.selected == Tool::Blast {
        tools.blast(exhibit);
    } else if picture.clicked() || starts_drag && pull.is_some() {
        let ray = pressed_at.map_or(ray, ray_through);
        if let Some(pick) = exhibit
            .playback
            .pick(
                ray.eye,
                ray.direction,
                Aim {
                    prefers_liquid: pull.is_some_and(|pull| pull != 0.0),
                    ..AIM
                },
            )
            .filter(|pick| picture.clicked() || pick.can_be_held)
        {
            if document.objects.get(&pick.object).is_some() {
                *inspector = Inspector::new(Path::object(&pick.object));
            }
            if starts_drag {
                tools.held_depth = Some(pick.depth);
                send_event(
                    exhibit,
                    Event::Grab {
                        object: pick.object,
                        index: pick.index.min(1_000_000_000) as u32,
                        position: ray.eye + ray.direction * pick.depth,
                        pull: pull.unwrap_or_default(),
                    },
                );
            }
        }
    }
    let Some(depth) = tools.held_depth else {
        return false;
    };
    if picture.dragged() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Grabbing);
        if (ray.eye, ray.direction) != (last_ray.eye, last_ray.direction) || starts_drag {
            send_event(
                exhibit,
                Event::Drag {
                    position: ray.eye + ray.direction * depth,
                },
            );
        }
    } else {
        tools.held_depth = None;
        send_event(exhibit, Event::Release);
    }
    true
}
