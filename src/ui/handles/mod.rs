//! Placing things by hand. While a handle is dragged, a copy of the scene shows its start, and the document changes
//! once, when the handle is let go.

mod gizmo;
mod marks;
mod parts;
mod transform;

use bevy::{
    math::{DQuat, DVec3},
    prelude::*,
};
use bevy_egui::egui::{self, PointerButton, Pos2};
use gizmo::{Gizmo, Handle};
use kinetarium_core::kinds::character::Skeleton;
pub use marks::extent;
use parts::{Figure, Part};
pub use transform::Transform;

use super::{
    inspector::{Inspector, Offers},
    keyframes,
    live::{LiveScene, MAX_RERUN_SECONDS},
    panels::Panels,
    pins, probe, theme,
    tools::{Tool, Tools},
    transport::Transport,
    viewport::{Pointer, Projector},
};
use crate::{
    scene::{Edit, Object, Path, Refusal, Scene, Setting, validate},
    view::{Exhibit, Viewpoint},
};

/// A larger scene has icons only for its first objects, and for those that are selected.
const MAX_MARKED_OBJECTS: usize = 300;

pub fn plugin(app: &mut App) {
    app.init_resource::<Dragging>();
}

#[derive(Resource, Default)]
pub struct Dragging(Option<Drag>);

struct Drag {
    handle: Handle,
    gizmo: Gizmo,
    parts: Vec<Part>,
    from: Pos2,
    /// The running scene when the drag began, without its cues, and its time.
    before: Scene,
    time: f64,
    /// The latest that was valid.
    after: Scene,
    transform: Transform,
}

/// A part with an icon, and where that is drawn.
struct Marked {
    part: Part,
    icon: Pos2,
}

/// Where an object stands, if anywhere.
pub fn place_of(scene: &Scene, name: &str) -> Option<DVec3> {
    let parts = parts::of_object(scene, name, DVec3::ZERO, 1.0);
    parts.first().filter(|part| part.freedom.moves).map(|part| part.place)
}

fn all_parts(exhibit: &Exhibit, inspector: &Inspector, viewpoint: &Viewpoint) -> Vec<Part> {
    let scene = exhibit.scene();
    let height = viewpoint.distance * viewpoint.spread.y;
    let overhead = viewpoint.target + viewpoint.rotation * DVec3::Y * 0.75 * height;
    let names = scene.objects.names().enumerate();
    let names =
        names.filter(|(index, name)| *index < MAX_MARKED_OBJECTS || inspector.selected().any(|own| own == *name));
    let of_objects = names.flat_map(|(_, name)| parts::of_object(scene, name, overhead, 0.25 * height));
    of_objects.chain(parts::of_measurements(scene)).collect()
}

/// Icons that would hide each other stand in a row.
fn lay_out_icons(parts: &[Part], projector: Projector) -> Vec<Marked> {
    let mut marked: Vec<Marked> = Vec::new();
    for part in parts.iter().filter(|part| !matches!(part.figure, Figure::None)) {
        let Some(mut icon) = projector
            .to_screen(part.place)
            .filter(|icon| projector.area.expand(2000.0).contains(*icon))
        else {
            continue;
        };
        while marked
            .iter()
            .any(|other| other.icon.distance(icon) < 1.9 * marks::ICON_RADIUS)
        {
            icon.x -= 2.0 * marks::ICON_RADIUS;
        }
        marked.push(Marked {
            part: part.clone(),
            icon,
        });
    }
    marked
}

/// The parts that the handles act on. A part that cannot turn by itself turns with its object.
fn selected_parts(all: &[Part], inspector: &Inspector, tool: Tool) -> Vec<Part> {
    let find = |path: &Path| all.iter().find(|part| part.path == *path).cloned();
    let part = inspector.part.as_ref().and_then(find);
    match part.filter(|part| tool != Tool::Turn || part.freedom.turns.contains(&true)) {
        Some(part) => vec![part],
        None => inspector
            .selected()
            .filter_map(|name| find(&Path::object(name)))
            .collect(),
    }
}

fn gizmo_of(parts: &[Part]) -> Option<Gizmo> {
    let first = parts.first()?;
    let mut freedom = first.freedom;
    freedom.stretches &= parts.len() == 1;
    Some(Gizmo {
        pivot: parts.iter().map(|part| part.place).sum::<DVec3>() / parts.len() as f64,
        axes: if parts.len() == 1 { first.axes } else { DQuat::IDENTITY },
        freedom,
    })
}

pub fn interact(
    In(mut pointer): In<Pointer>,
    mut live: LiveScene,
    mut dragging: ResMut<Dragging>,
    mut inspector: ResMut<Inspector>,
    (mut tools, mut offers, mut transport): (ResMut<Tools>, ResMut<Offers>, ResMut<Transport>),
    (viewpoint, panels): (Res<Viewpoint>, Res<Panels>),
    skeletons: Query<(&Name, &Skeleton)>,
) -> Pointer {
    let picture = &pointer.picture;
    let projector = Projector {
        viewpoint: &viewpoint,
        area: picture.rect,
    };
    let painter = picture.ctx.layer_painter(picture.layer_id).with_clip_rect(picture.rect);
    let is_editing = panels.are_visible
        && !live.performance.is_active()
        && (tools.selected.has_handles() || tools.selected == Tool::Pin);
    if panels.are_visible && (is_editing || inspector.point.is_some()) {
        outline_selection(&painter, projector, &live.exhibit, &inspector, is_editing);
    }
    if tools.picking.is_some() && !pointer.is_taken {
        pointer.is_taken = pins::pick_holder(picture, &painter, projector, &mut tools, &live, &skeletons, &mut offers);
    }
    if !is_editing {
        if dragging.0.take().is_some() {
            live.restart();
        }
        transport.is_held = false;
        return pointer;
    }
    marks::paint_axes(&painter, projector);
    let all = all_parts(&live.exhibit, &inspector, &viewpoint);
    let selected = selected_parts(&all, &inspector, tools.selected);
    let marked = lay_out_icons(&all, projector);
    for Marked { part, icon } in &marked {
        marks::paint_part(
            &painter,
            projector,
            part,
            *icon,
            selected
                .iter()
                .any(|own| own.path.overlaps(&part.path) && own.path.0.len() <= part.path.0.len()),
        );
        probe::mark(
            &picture.ctx,
            format!("icon {}", part.path),
            egui::Rect::from_center_size(*icon, egui::Vec2::splat(marks::ICON_RADIUS)),
        );
    }
    let shift = picture.ctx.input(|input| input.modifiers.shift);
    let place = picture
        .interact_pointer_pos()
        .filter(|_| picture.clicked() && !pointer.is_taken);
    if let Some(Marked { part, .. }) =
        place.and_then(|place| marked.iter().find(|own| own.icon.distance(place) <= marks::ICON_RADIUS))
    {
        match part.path.object_name() {
            Some(name) => inspector.select(name, shift),
            None => *inspector = Inspector::new(Path(part.path.0[..1].into())),
        }
        inspector.part = Some(part.path.clone()).filter(|_| !shift);
        pointer.is_taken = true;
    }
    if tools.selected == Tool::Pin && !pointer.is_taken {
        pointer.is_taken = pins::pin(picture, &painter, projector, &mut live, &mut inspector);
    }
    let gizmo = gizmo_of(&selected);
    let handle_at = |place: Option<Pos2>| gizmo?.handle_at(tools.selected, projector, place?);
    let pressed_at = picture.ctx.input(|input| input.pointer.press_origin());
    if picture.drag_started_by(PointerButton::Primary)
        && !pointer.is_taken
        && let (Some(handle), Some(gizmo), Some(from)) = (handle_at(pressed_at), gizmo, pressed_at)
    {
        // A camera that frames the scene by itself would move with what is dragged.
        let view = viewpoint.as_camera(&live.exhibit);
        if live.exhibit.camera().distance.is_none()
            || live.exhibit.camera().target.is_none()
            || live.time() > 0.0 && live.exhibit.scene().camera.at(0.0) != live.exhibit.camera()
        {
            live.exhibit.free_camera = Some(view);
        }
        let before = live.exhibit.scene().without_cues();
        dragging.0 = Some(Drag {
            handle,
            gizmo,
            parts: selected,
            from,
            after: before.clone(),
            before,
            time: live.time(),
            transform: Transform::NONE,
        });
    }
    if let Some(gizmo) = gizmo {
        let active = dragging
            .0
            .as_ref()
            .map(|drag| drag.handle)
            .or(handle_at(picture.hover_pos()));
        gizmo.paint(&painter, tools.selected, projector, active);
    }
    if let Some(drag) = &mut dragging.0 {
        pointer.is_taken = true;
        let snaps = tools.is_free == picture.ctx.input(|input| input.modifiers.command);
        drag.follow(picture, &painter, projector, snaps, &mut live);
    }
    let is_cancelled = picture.ctx.input(|input| input.key_pressed(egui::Key::Escape));
    if let Some(drag) = dragging.0.take_if(|_| !picture.dragged() || is_cancelled) {
        drag.finish(&mut live, is_cancelled, transport.paused);
    }
    transport.is_held = dragging.0.is_some();
    pointer
}

fn outline_selection(
    painter: &egui::Painter,
    projector: Projector,
    exhibit: &Exhibit,
    inspector: &Inspector,
    is_editing: bool,
) {
    let has_picture = |name: &&str| {
        !matches!(
            exhibit.scene().objects.get(name),
            Some(Object::Light(_) | Object::Ground(_))
        )
    };
    for name in inspector
        .selected()
        .filter(has_picture)
        .filter(|_| inspector.part.is_none())
    {
        let color = theme::SELECTED.gamma_multiply(if is_editing { 1.0 } else { 0.45 });
        marks::paint_outline(painter, projector, &extent(exhibit, name, projector.viewpoint), color);
    }
    let Some(picked) = inspector.picked_point() else { return };
    let watched = exhibit
        .playback
        .watched()
        .iter()
        .find(|own| own.name == picked.object && own.track.points.len() > 1);
    if let Some(point) = watched.and_then(|own| own.track.points.iter().find(|point| point.index == picked.index))
        && let Some(centre) = projector.to_screen(point.position)
    {
        let radius = (f64::from(point.radius) / projector.point_size(point.position)) as f32;
        painter.circle_stroke(centre, radius + 4.0, egui::Stroke::new(2.0, theme::SELECTED));
    }
}

impl Drag {
    fn follow(
        &mut self,
        picture: &egui::Response,
        painter: &egui::Painter,
        projector: Projector,
        snaps: bool,
        live: &mut LiveScene,
    ) {
        let Some(to) = picture.interact_pointer_pos() else {
            return;
        };
        let Some((transform, words)) = self.gizmo.drag(self.handle, projector, [self.from, to], snaps) else {
            return;
        };
        let text = painter.layout_no_wrap(words, egui::FontId::proportional(13.0), egui::Color32::WHITE);
        let corner = to + egui::vec2(16.0, 16.0);
        painter.rect_filled(
            egui::Rect::from_min_size(corner, text.size()).expand(3.0),
            3.0,
            egui::Color32::from_black_alpha(200),
        );
        painter.galley(corner, text, egui::Color32::WHITE);
        if std::mem::replace(&mut self.transform, transform) == transform {
            return;
        }
        match self.transformed() {
            Ok(scene) => {
                live.run(scene.clone());
                self.after = scene;
            }
            Err(refusal) => live.status.notify(refusal.0),
        }
    }

    fn transformed(&self) -> Result<Scene, Refusal> {
        let mut scene = self.before.clone();
        for part in &self.parts {
            // A place that was left open is given, so that there is something to move.
            let open = [part.path.clone(), part.path.then("anchor")].into_iter();
            for path in open.filter(|path| {
                self.before
                    .get(path)
                    .is_ok_and(|(value, _)| value == crate::scene::Value::Nothing)
            }) {
                scene.set(&path, part.place.to_value())?;
            }
            self.transform.apply(&mut scene, &part.path)?;
        }
        validate::errors(&scene)
            .first()
            .map_or(Ok(scene.clone()), |error| Err(Refusal(error.to_string())))
    }

    /// A field that has keys gets one at this time.
    fn finish(self, live: &mut LiveScene, is_cancelled: bool, is_paused: bool) {
        let mut scene = live.document.scene().clone();
        let mut set = |edit: Edit| match edit {
            Edit::Set(path, value)
                if scene
                    .cues
                    .iter()
                    .any(|cue| cue.path == scene.path_text(&path) && keyframes::is_plain(cue)) =>
            {
                keyframes::set_key(&mut scene, &path, &value, self.time)
            }
            edit => scene.apply(edit),
        };
        let outcome = self
            .before
            .edits_to(&self.after)
            .into_iter()
            .filter(|_| !is_cancelled)
            .try_for_each(&mut set);
        let outcome = outcome.and_then(|()| live.document.commit(|own| *own = scene));
        live.status.replace_error(outcome);
        live.status.warnings = None;
        // Where nothing is animated, the start is the time at which to see what was done.
        let goes_back = is_paused && !live.document.scene().cues.is_empty() && self.time < MAX_RERUN_SECONDS;
        live.rerun_to(if goes_back { self.time } else { 0.0 });
    }
}
