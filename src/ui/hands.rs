//! Selecting, grabbing, shooting, blasting and cutting. Each is an edit, like any other change.

use bevy::math::{DVec2, DVec3};
use bevy_egui::egui::{self, PointerButton};

use super::{Session, inspector::Inspector};
use crate::{
    scene::{Edit, Event, Path},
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
    /// What a tool that holds things does to a liquid.
    fn pull(self) -> Option<f64> {
        match self {
            Self::Grab => Some(0.0),
            Self::Push => Some(-1.0),
            Self::Pull => Some(1.0),
            Self::Blast | Self::Cut => None,
        }
    }
}

#[derive(Default)]
pub struct Hands {
    pub tool: Tool,
    /// Where the pointer looks, or the middle of the picture while it is elsewhere.
    sight: Sight,
    /// How far in front of the camera the held thing is.
    held_depth: Option<f64>,
}

#[derive(Clone, Copy, Default)]
struct Sight {
    eye: DVec3,
    /// One metre long along the camera's axis.
    direction: DVec3,
    /// The depth of what the camera looks at.
    depth: f64,
}

impl Sight {
    fn through(place: egui::Pos2, picture: egui::Rect, viewpoint: &Viewpoint) -> Self {
        let offset = (place - picture.center()) / picture.size() * 2.0;
        let direction = viewpoint.sight(DVec2::new(offset.x.into(), (-offset.y).into()));
        Self {
            eye: viewpoint.eye(),
            direction,
            depth: viewpoint.distance,
        }
    }

    /// What it meets, or failing that a place in the middle of the scene.
    fn target(&self, exhibit: &Exhibit) -> DVec3 {
        let depth = exhibit
            .playback
            .pick(self.eye, self.direction, AIM)
            .map_or(self.depth, |pick| pick.depth.min(3.0 * self.depth));
        self.eye + self.direction * depth
    }
}

impl Hands {
    pub fn shoot(&self, exhibit: &mut Exhibit) {
        let (target, radius) = (self.sight.target(exhibit), SHOT_SIZE * exhibit.outline.radius());
        // Below the eye, so that the ball does not fill the picture.
        let position = self.sight.eye.lerp(target, 0.15) - DVec3::Y * 2.0 * radius;
        let velocity = (target - position) / SHOT_SECONDS - exhibit.scene().gravity * SHOT_SECONDS / 2.0;
        fire(
            exhibit,
            Event::Shoot {
                position,
                velocity,
                radius,
            },
        );
    }

    pub fn blast(&self, exhibit: &mut Exhibit) {
        let radius = BLAST_SIZE * exhibit.outline.radius();
        // Enough to throw a thing about two radii up.
        fire(
            exhibit,
            Event::Blast {
                position: self.sight.target(exhibit),
                radius,
                speed: (40.0 * radius).sqrt(),
            },
        );
    }
}

fn fire(exhibit: &mut Exhibit, event: Event) {
    exhibit.playback.edit(vec![Edit::Do(event.within_limits())]);
}

/// Returns whether a hand has the drag, which then does not move the camera.
pub fn work(picture: &egui::Response, session: &mut Session, exhibit: &mut Exhibit, viewpoint: &Viewpoint) -> bool {
    let sight_through = |place: egui::Pos2| Sight::through(place, picture.rect, viewpoint);
    let (pressed_at, shift) = picture
        .ctx
        .input(|input| (input.pointer.press_origin(), input.modifiers.shift));
    let sight = sight_through(
        picture
            .interact_pointer_pos()
            .or(picture.hover_pos())
            .unwrap_or(picture.rect.center()),
    );
    let last_sight = std::mem::replace(&mut session.hands.sight, sight);
    if session.hands.tool != Tool::Grab && picture.hovered() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Crosshair);
    }

    if session.hands.tool == Tool::Cut && picture.dragged_by(PointerButton::Primary) && !shift {
        let start = pressed_at
            .filter(|_| picture.drag_started())
            .map_or(last_sight, sight_through);
        if start.direction != sight.direction {
            fire(
                exhibit,
                Event::Cut {
                    apex: sight.eye,
                    from: sight.eye + start.direction,
                    to: sight.eye + sight.direction,
                },
            );
        }
        return true;
    }
    let (starts_drag, pull) = (
        picture.drag_started_by(PointerButton::Primary) && !shift,
        session.hands.tool.pull(),
    );
    if picture.clicked() && session.hands.tool == Tool::Blast {
        session.hands.blast(exhibit);
    } else if picture.clicked() || starts_drag && pull.is_some() {
        let sight = pressed_at.map_or(sight, sight_through);
        if let Some(pick) = exhibit
            .playback
            .pick(
                sight.eye,
                sight.direction,
                Aim {
                    prefers_liquid: pull.is_some_and(|pull| pull != 0.0),
                    ..AIM
                },
            )
            .filter(|pick| picture.clicked() || pick.can_be_held)
        {
            if session.document.scene().objects.get(&pick.object).is_some() {
                session.inspector = Inspector::on(Path::object(&pick.object));
            }
            if starts_drag {
                session.hands.held_depth = Some(pick.depth);
                fire(
                    exhibit,
                    Event::Grab {
                        object: pick.object,
                        index: pick.index.min(1_000_000_000) as u32,
                        position: sight.eye + sight.direction * pick.depth,
                        pull: pull.unwrap_or_default(),
                    },
                );
            }
        }
    }
    let Some(depth) = session.hands.held_depth else {
        return false;
    };
    if picture.dragged() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Grabbing);
        if (sight.eye, sight.direction) != (last_sight.eye, last_sight.direction) || starts_drag {
            fire(
                exhibit,
                Event::Drag {
                    position: sight.eye + sight.direction * depth,
                },
            );
        }
    } else {
        session.hands.held_depth = None;
        fire(exhibit, Event::Release);
    }
    true
}
