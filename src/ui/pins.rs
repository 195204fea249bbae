//! Picking pins and attachments in the picture.

use bevy::{math::DVec3, prelude::*};
use bevy_egui::egui::{self, Pos2};
use kinetarium_core::kinds::{character::Skeleton, deformable::Pin};

use super::{
    inspector::{Inspector, Offers},
    live::LiveScene,
    theme,
    tools::{AIM, Tools},
    viewport::Projector,
};
use crate::{
    scene::{Object, Path, Scene, Value},
    sim::Simulation,
};

/// How near a click must be to a point or a bone, in points.
const REACH: f32 = 14.0;
/// A pin's box reaches this many metres beyond its points.
const MARGIN: f64 = 0.002;

/// Gives the field that waits for an object the one that is clicked, with its bone or its point. Returns whether it
/// took a click.
pub fn pick_holder(
    picture: &egui::Response,
    painter: &egui::Painter,
    projector: Projector,
    tools: &mut Tools,
    live: &LiveScene,
    skeletons: &Query<(&Name, &Skeleton)>,
    offers: &mut Offers,
) -> bool {
    let mut bones: Vec<(Pos2, &str, &str)> = Vec::new();
    for (name, skeleton) in skeletons {
        for (bone, pose) in skeleton.rig.bones.iter().zip(&skeleton.bones[1]) {
            let place = projector.to_screen(skeleton.places[1] + pose.translation.as_dvec3());
            bones.extend(place.map(|place| (place, name.as_str(), bone.name.as_str())));
        }
    }
    for (place, ..) in &bones {
        painter.circle_filled(*place, 2.5, theme::SELECTED);
    }
    if picture.hovered() {
        picture.ctx.set_cursor_icon(egui::CursorIcon::Crosshair);
    }
    let (Some(pointer), Some(field)) = (
        picture.interact_pointer_pos().filter(|_| picture.clicked()),
        &tools.picking,
    ) else {
        return false;
    };
    let parent = Path(field.0[..field.0.len() - 1].into());
    let distance = |(place, ..): &&(Pos2, &str, &str)| place.distance(pointer);
    let bone = bones
        .iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))
        .filter(|bone| distance(bone) < 2.0 * REACH);
    let picked = live
        .exhibit
        .playback
        .pick(projector.viewpoint.eye(), projector.sight(pointer), AIM);
    let (object, detail) = match (bone, picked) {
        (Some((_, object, bone)), _) => ((*object).to_owned(), ("bone", Value::Text((*bone).into()))),
        (None, Some(pick)) => {
            let name = if field.0.last().is_some_and(|name| name == "compare_to") {
                "index"
            } else {
                "point"
            };
            (pick.object, (name, Value::Number(pick.index as f64)))
        }
        (None, None) => return true,
    };
    offers.0.insert(field.clone(), Value::Text(object));
    if live.document.scene().get(&parent.then(detail.0)).is_ok() {
        offers.0.insert(parent.then(detail.0), detail.1);
    }
    tools.picking = None;
    true
}

fn pins_of(object: &mut Object) -> Option<&mut Vec<Pin>> {
    match object {
        Object::Cloth(cloth) => Some(&mut cloth.pins),
        Object::SoftBody(body) => Some(&mut body.pins),
        _ => None,
    }
}

/// Pins the point that is clicked, or those in a box that is dragged. Returns whether it took the pointer.
pub fn pin(
    picture: &egui::Response,
    painter: &egui::Painter,
    projector: Projector,
    live: &mut LiveScene,
    inspector: &mut Inspector,
) -> bool {
    let Some(pointer) = picture.interact_pointer_pos() else {
        return false;
    };
    let is_dragged = picture.dragged_by(egui::PointerButton::Primary);
    if is_dragged && let Some(start) = picture.ctx.input(|input| input.pointer.press_origin()) {
        let area = egui::Rect::from_two_pos(start, pointer);
        painter.rect_stroke(area, 0.0, (1.5, theme::SELECTED), egui::StrokeKind::Middle);
        picture.ctx.data_mut(|data| data.insert_temp(picture.id, Some(area)));
        return true;
    }
    let dragged: Option<egui::Rect> = picture.ctx.data_mut(|data| data.remove_temp(picture.id)).flatten();
    if dragged.is_none() && !picture.clicked() {
        return false;
    }
    let scene = live.document.scene();
    let can_be_pinned = |name: &str| matches!(scene.objects.get(name), Some(Object::Cloth(_) | Object::SoftBody(_)));
    let mut hits: Vec<(f32, &str, u64)> = Vec::new();
    for object in live
        .exhibit
        .playback
        .watched()
        .iter()
        .filter(|own| can_be_pinned(&own.name))
    {
        let seen = object
            .track
            .points
            .iter()
            .filter_map(|point| Some((projector.to_screen(point.position)?, point.index)));
        let near =
            seen.filter(|(place, _)| dragged.map_or(place.distance(pointer) < REACH, |area| area.contains(*place)));
        hits.extend(near.map(|(place, index)| (place.distance(pointer), object.name.as_str(), index)));
    }
    hits.sort_by(|a, b| a.0.total_cmp(&b.0));
    hits.truncate(if dragged.is_some() { usize::MAX } else { 1 });
    let Some(&(_, name, _)) = hits.first() else { return true };
    let indices: Vec<u64> = hits.iter().filter(|hit| hit.1 == name).map(|hit| hit.2).collect();
    let Some((object, index)) = with_pin(scene, name, &indices) else {
        return true;
    };
    let name = name.to_owned();
    let outcome = live.document.commit(|scene| scene.objects.insert(&name, object));
    live.status.replace_error(outcome);
    inspector.select(&name, false);
    inspector.part = Some(Path::object(&name).then("pins").then(index));
    true
}

/// The object with one more pin, round where these of its points start, and that pin's index.
fn with_pin(scene: &Scene, name: &str, indices: &[u64]) -> Option<(Object, usize)> {
    let mut object = scene.objects.get(name)?.clone();
    let mut unpinned = object.clone();
    pins_of(&mut unpinned)?.clear();
    let mut alone = Scene {
        quality: scene.quality,
        library: scene.library.clone(),
        ..Scene::default()
    };
    alone.objects.insert(name, unpinned);
    let start = Simulation::new(alone);
    let (_, points) = start.points().next()?;
    // A tear's new points have no start.
    let places: Vec<DVec3> = indices
        .iter()
        .filter_map(|&index| Some(points.get(index as usize)?.position))
        .collect();
    let tidy = |corner: DVec3| corner.map(|part| (part * 1e3).round() / 1e3);
    let pins = pins_of(&mut object)?;
    pins.push(Pin {
        min: tidy(places.iter().copied().reduce(DVec3::min)? - MARGIN),
        max: tidy(places.iter().copied().reduce(DVec3::max)? + MARGIN),
        ..Pin::default()
    });
    let index = pins.len() - 1;
    Some((object, index))
}

#[test]
fn a_picked_point_stays_while_the_rest_falls() {
    let mut scene = Scene::default();
    scene.objects.insert("sheet", Object::Cloth(default()));
    let (object, _) = with_pin(&scene, "sheet", &[31]).unwrap();
    scene.objects.insert("sheet", object);
    let mut simulation = Simulation::new(scene);
    simulation.run_to(20);
    let (_, points) = simulation.points().next().unwrap();
    assert!(points[31].position.distance(DVec3::new(0.5, 1.5, -0.5)) < 1e-5 && points[1000].position.y < 1.3);
}
