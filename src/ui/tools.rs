//! Selecting, grabbing, shooting, blasting and cutting. Each is an edit, like any other change.

use bevy::{math::DVec3, prelude::*};
use bevy_egui::egui::{self, PointerButton};

use super::{
    commands::Command,
    inspector::Inspector,
    panels::{RootUi, button},
    probe::Marked,
    theme,
    viewport::Projector,
    views::Side,
};
use crate::{
    scene::{Edit, Event, Object, Path, Scene},
    sim::Aim,
    view::{Exhibit, Viewpoint},
};

pub const AIM: Aim = Aim {
    least_angle: 0.008,
    prefers_liquid: true,
};
/// A shot takes this many seconds to reach what it is aimed at.
const SHOT_SECONDS: f64 = 0.35;
/// The radii of a shot and of a blast, in radii of the scene.
const SHOT_SIZE: f64 = 0.03;
const BLAST_SIZE: f64 = 0.55;

const TOOLS: [(Tool, &str, &str); 9] = [
    (
        Tool::Grab,
        "Grab",
        "Click to select; drag to grab and throw, or to stir a liquid (Q)",
    ),
    (
        Tool::Move,
        "Move",
        "Drag an arrow to move the selection along it, or the dot to move it freely (G)",
    ),
    (Tool::Turn, "Turn", "Drag a ring to turn the selection (T)"),
    (
        Tool::Scale,
        "Scale",
        "Drag the ring to scale the selection, or a square to stretch it (E)",
    ),
    (
        Tool::Pin,
        "Pin",
        "Click on cloth or a soft body to pin it there, or drag a box round what to pin",
    ),
    (Tool::Push, "Push", "Drag through a liquid to push it aside"),
    (Tool::Pull, "Pull", "Drag from a liquid to lift a ball of it"),
    (Tool::Blast, "Blast", "Click to set off a blast"),
    (Tool::Cut, "Cut", "Drag across cloth to cut it"),
];

pub fn plugin(app: &mut App) {
    app.init_resource::<Tools>();
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tool {
    #[default]
    Grab,
    Move,
    Turn,
    Scale,
    Pin,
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
            _ => None,
        }
    }

    pub fn has_handles(self) -> bool {
        matches!(self, Self::Move | Self::Turn | Self::Scale)
    }

    /// Whether there is anything in `scene` to use it on.
    fn suits(self, scene: &Scene) -> bool {
        let has = |is_one: fn(&Object) -> bool| scene.objects.iter().any(|(_, object)| is_one(object));
        match self {
            Self::Push | Self::Pull => has(|object| matches!(object, Object::Fluid(_))),
            Self::Pin => has(|object| matches!(object, Object::Cloth(_) | Object::SoftBody(_))),
            Self::Cut => has(|object| matches!(object, Object::Cloth(_))),
            _ => true,
        }
    }
}

#[derive(Resource, Default)]
pub struct Tools {
    pub selected: Tool,
    /// Whether handles move freely, and not in round steps.
    pub is_free: bool,
    /// The field whose object the next click picks.
    pub picking: Option<Path>,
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
        let direction = Projector {
            viewpoint,
            area: picture,
        }
        .sight(place);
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

pub fn select(In(tool): In<Tool>, mut tools: ResMut<Tools>) {
    tools.selected = tool;
}

/// The tools and the views, above the picture.
pub fn show_bar(
    mut root: ResMut<RootUi>,
    mut tools: ResMut<Tools>,
    exhibit: Res<Exhibit>,
    mut requests: MessageWriter<Command>,
) {
    if !tools.selected.suits(exhibit.scene()) {
        tools.selected = Tool::Grab;
    }
    let panel = egui::Panel::top("tools").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        ui.spacing_mut().item_spacing.x = 3.0;
        ui.spacing_mut().button_padding.x = 5.0;
        ui.horizontal_wrapped(|ui| {
            if tools.picking.is_some() {
                ui.colored_label(theme::WARNING, "Click an object in the picture.");
                let is_given_up =
                    ui.button("Cancel").clicked() || ui.input(|input| input.key_pressed(egui::Key::Escape));
                tools.picking.take_if(|_| is_given_up);
                return;
            }
            for (tool, name, hint) in TOOLS.into_iter().filter(|(tool, ..)| tool.suits(exhibit.scene())) {
                ui.selectable_value(&mut tools.selected, tool, name)
                    .on_hover_text(hint)
                    .marked(name);
            }
            ui.separator();
            let mut snaps = !tools.is_free;
            ui.toggle_value(&mut snaps, "Snap")
                .on_hover_text("Handles move in round steps. Ctrl does the opposite.")
                .marked("Snap");
            tools.is_free = !snaps;
            for (name, command) in [
                ("Front", Command::Look(Side::Front)),
                ("Side", Command::Look(Side::Right)),
                ("Top", Command::Look(Side::Top)),
                ("Frame", Command::FrameSelected),
            ] {
                button(ui, name, command, true, &mut requests);
            }
        });
    });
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
    if tools.selected != Tool::Grab && !tools.selected.has_handles() && picture.hovered() {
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
                inspector.select(&pick.object, shift);
                inspector.point = Some(pick.index).filter(|_| inspector.subject.object_name() == Some(&pick.object));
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
        } else if picture.clicked() && tools.selected.has_handles() && !shift {
            *inspector = Inspector::new(Path::default());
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
