//! Moves, turns and scales any settings. It goes by the names and the units of their fields, so a new kind of object
//! needs no code here.

use bevy::math::{DQuat, DVec3, EulerRot};
use kinetarium_core::shape::{Region, Shape, rotation};

use crate::scene::{
    Library, Object, Path, Refusal, Scene, Setting, Value,
    schema::{Kind, Record, Slot},
};

const PLACES: [&str; 5] = ["position", "root", "corner", "anchor", "body_anchor"];
const EDGES: [&str; 3] = ["u", "v", "span"];
const DIRECTIONS: [&str; 5] = ["direction", "axis", "velocity", "toward", "spin_deg"];
/// These are in their owner's space, or are lengths that are no part of its size.
const UNTOUCHED: [&str; 9] = [
    "trail",
    "ride",
    "motion",
    "shake",
    "hair",
    "chains",
    "colliders",
    "clarity",
    "thickness",
];

/// A scaling and a turn about a pivot, and then a shift.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    pub pivot: DVec3,
    pub shift: DVec3,
    pub turn: DQuat,
    /// Along `axes`.
    pub scale: DVec3,
    pub axes: DQuat,
}

impl Transform {
    pub const NONE: Self = Self {
        pivot: DVec3::ZERO,
        shift: DVec3::ZERO,
        turn: DQuat::IDENTITY,
        scale: DVec3::ONE,
        axes: DQuat::IDENTITY,
    };

    fn edge(&self, edge: DVec3) -> DVec3 {
        self.turn * (self.axes * (self.scale * (self.axes.inverse() * edge)))
    }

    pub fn place(&self, place: DVec3) -> DVec3 {
        self.pivot + self.edge(place - self.pivot) + self.shift
    }

    /// The factor on a length that has no direction. A stretch along one axis leaves those alone.
    fn even_scale(&self) -> f64 {
        if self.scale.x == self.scale.y && self.scale.y == self.scale.z {
            self.scale.x
        } else {
            1.0
        }
    }

    fn degrees(&self, degrees: DVec3) -> DVec3 {
        if self.turn == DQuat::IDENTITY {
            return degrees;
        }
        DVec3::from((self.turn * rotation(degrees)).to_euler(EulerRot::XYZEx)).map(f64::to_degrees)
    }

    /// Applies it to what is at `path`: an object, a part of one, or a single place.
    pub fn apply(&self, scene: &mut Scene, path: &Path) -> Result<(), Refusal> {
        let (mut value, slot) = scene.get(path)?;
        let object = path
            .object_name()
            .filter(|_| path.0.len() == 2)
            .and_then(|name| scene.objects.get(name));
        let mut own = *self;
        // A tank keeps its box, and is tilted with all that is in it.
        if let Some(Object::Fluid(fluid)) = object
            && fluid.tank.is_some()
            && self.turn != DQuat::IDENTITY
        {
            let centre = fluid
                .tank
                .as_ref()
                .map_or(self.pivot, |tank| tank.min.midpoint(tank.max));
            own = Self {
                shift: self.place(centre) - centre,
                ..Self::NONE
            };
            let tilt = self.degrees(fluid.tilt_deg).map(tidy);
            scene.set(&path.then("tilt_deg"), tilt.to_value())?;
            value = scene.get(path)?.0;
        }
        own.visit("position", &mut value, slot, &scene.library);
        scene.set(path, value)
    }

    fn visit(&self, name: &str, value: &mut Value, slot: Slot, library: &Library) {
        let slot = slot.required();
        match (&mut *value, slot.kind) {
            _ if UNTOUCHED.contains(&name) => {}
            (Value::List(_), Kind::Vector { len: 3, whole: false }) => {
                let Ok(vector) = DVec3::from_value(value) else { return };
                let moved = match name {
                    _ if PLACES.contains(&name) => self.place(vector),
                    _ if EDGES.contains(&name) || name == "spacing" => self.edge(vector),
                    _ if DIRECTIONS.contains(&name) => self.turn * vector,
                    "rotation_deg" => self.degrees(vector),
                    // A lamp that is moved stays aimed at its target.
                    "target" => self.pivot + self.turn * (vector - self.pivot),
                    _ => vector,
                };
                set_vector(value, moved, slot);
            }
            (Value::Number(number), Kind::Number { whole: false }) => {
                let changed = match name {
                    "heading_deg" if self.turn != DQuat::IDENTITY => {
                        heading(self.turn * DQuat::from_rotation_y(number.to_radians()) * DVec3::Z)
                    }
                    _ if slot.limits.unit == "m" || name == "scale" => *number * self.even_scale(),
                    _ => *number,
                };
                set_number(number, changed, slot);
            }
            (Value::List(items), _) => items
                .iter_mut()
                .for_each(|item| self.visit(name, item, slot.inner(), library)),
            (Value::Record(..), Kind::Choice(kinds)) if kinds[0].name == "Sphere" => self.scale_shape(value, library),
            (Value::Record(record, values), _) => self.visit_record(record, values, library),
            _ => {}
        }
    }

    fn visit_record(&self, record: &Record, values: &mut [Value], library: &Library) {
        let at = |name: &str| record.position(name);
        let has_shape = at("shape").is_some_and(|shape| values[shape] != Value::Nothing);
        if let Some(corners) = at("min").zip(at("max")).filter(|_| !has_shape) {
            return self.move_box(record, values, [corners.0, corners.1]);
        }
        if let Some((azimuth, elevation)) = at("azimuth_deg")
            .zip(at("elevation_deg"))
            .filter(|_| self.turn != DQuat::IDENTITY)
        {
            let [round, up] = [azimuth, elevation].map(|angle| values[angle].number().unwrap_or_default().to_radians());
            let aim = self.turn * DQuat::from_rotation_y(round) * DQuat::from_rotation_x(-up) * DVec3::Z;
            values[azimuth] = Value::Number(tidy(heading(aim)));
            values[elevation] = Value::Number(tidy(aim.y.clamp(-1.0, 1.0).asin().to_degrees()));
        }
        for (field, value) in record.fields.iter().zip(values) {
            self.visit(field.name(), value, field.slot(), library);
        }
    }

    /// It stays along the axes, and so grows when it is turned by less than a right angle.
    fn move_box(&self, record: &Record, values: &mut [Value], [min, max]: [usize; 2]) {
        let (Ok(low), Ok(high)) = (DVec3::from_value(&values[min]), DVec3::from_value(&values[max])) else {
            return;
        };
        let corners: Vec<DVec3> = Region { min: low, max: high }
            .corners()
            .map(|corner| self.place(corner))
            .collect();
        set_vector(
            &mut values[min],
            corners.iter().copied().fold(DVec3::MAX, DVec3::min),
            record.fields[min].slot(),
        );
        set_vector(
            &mut values[max],
            corners.iter().copied().fold(DVec3::MIN, DVec3::max),
            record.fields[max].slot(),
        );
    }

    /// A shape is in its owner's space, so it is only scaled.
    fn scale_shape(&self, value: &mut Value, library: &Library) {
        let Some(shape) = Shape::from_value(value).ok().filter(|_| self.scale != DVec3::ONE) else {
            return;
        };
        let Value::Record(record, values) = value else { return };
        let even = self.even_scale();
        let across = |first: f64, second: f64| if even == 1.0 { first * second } else { even };
        let DVec3 { x, y, z } = self.scale;
        for (field, value) in record.fields.iter().zip(values) {
            if field.name() == "fit" && *value == Value::Nothing {
                let bounds = shape.bounds(DVec3::ZERO, DQuat::IDENTITY, library);
                *value = Value::Number((bounds.max - bounds.min).max_element());
            }
            let factor = match field.name() {
                "radius" => across(x, z),
                "length" => y,
                "height" | "fit" => across(x, y),
                "depth" => z,
                _ => even,
            };
            match (field.name(), &mut *value) {
                ("size", _) => set_vector(
                    value,
                    DVec3::from_value(value).unwrap_or_default() * self.scale,
                    field.slot(),
                ),
                ("parts", _) => Self {
                    scale: DVec3::splat(even),
                    ..Self::NONE
                }
                .visit("parts", value, field.slot(), library),
                (_, Value::Number(number)) if field.limits.unit == "m" => {
                    set_number(number, *number * factor, field.slot())
                }
                _ => {}
            }
        }
    }
}

/// In degrees from +z toward +x.
fn heading(direction: DVec3) -> f64 {
    direction.x.atan2(direction.z).to_degrees()
}

/// Short enough to read in a file.
fn tidy(number: f64) -> f64 {
    (number * 1e5).round() / 1e5 + 0.0
}

/// What has not changed keeps all its digits.
fn set_number(number: &mut f64, new: f64, slot: Slot) {
    if (new - *number).abs() > 1e-9 {
        *number = tidy(new).clamp(slot.limits.min, slot.limits.max);
    }
}

fn set_vector(value: &mut Value, new: DVec3, slot: Slot) {
    let Value::List(parts) = value else { return };
    for (part, new) in parts.iter_mut().zip(new.to_array()) {
        if let Value::Number(number) = part {
            set_number(number, new, slot);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use super::*;
    use crate::{
        scene::{Origin, Source, presets::PRESETS, validate},
        sim::Simulation,
    };

    fn scene(objects: &str) -> Scene {
        Source::from_text(Origin::Preset("test"), format!("(objects: {{{objects}}})"))
            .unwrap()
            .scene
    }

    fn transformed(mut scene: Scene, transform: Transform) -> Scene {
        for name in scene.objects.names().map(Path::object).collect::<Vec<_>>() {
            transform.apply(&mut scene, &name).unwrap();
        }
        scene
    }

    fn points(scene: &Scene) -> Vec<DVec3> {
        let simulation = Simulation::new(scene.clone());
        simulation
            .points()
            .flat_map(|(_, points)| points.iter().map(|point| point.position))
            .collect()
    }

    #[test]
    fn every_point_of_every_kind_goes_where_the_handle_takes_it() {
        let before = scene(
            r#""a": Body, "b": Stack, "c": Chain, "d": Cloth(pins: [()]), "e": SoftBody(position: (3, 1, 0)),
            "f": PendulumWave(layout: Ring), "g": Launcher(aim: (), salvo: 3)"#,
        );
        let transform = Transform {
            pivot: DVec3::X,
            shift: DVec3::new(0.5, 1.0, -2.0),
            turn: DQuat::from_rotation_y(FRAC_PI_2),
            ..Transform::NONE
        };
        let after = transformed(before.clone(), transform);
        assert_eq!(validate::warnings(&after), validate::warnings(&before));
        for (was, is) in points(&before).into_iter().zip(points(&after)) {
            assert!(transform.place(was).distance(is) < 1e-4, "{was} {is}");
        }
    }

    #[test]
    fn a_stretch_changes_one_side_and_a_turn_tilts_a_tank() {
        let stretch = Transform {
            pivot: DVec3::Y,
            scale: DVec3::new(1.0, 2.0, 1.0),
            ..Transform::NONE
        };
        let [before, after] =
            [0.2, 0.4].map(|height| scene(&format!(r#""a": Body(shape: Box(size: (0.2, {height}, 0.2)))"#)));
        assert_eq!(transformed(before, stretch), after);
        let turn = Transform {
            pivot: DVec3::Y * 0.3,
            turn: DQuat::from_rotation_z(0.25 * FRAC_PI_2),
            ..Transform::NONE
        };
        let [before, after] =
            [0.0, 22.5].map(|tilt| scene(&format!(r#""a": Fluid(tank: (), tilt_deg: (0, 0, {tilt}))"#)));
        assert_eq!(transformed(before, turn), after);
    }

    #[test]
    fn doing_nothing_changes_no_preset() {
        for preset in PRESETS {
            let scene = Source::of_preset(preset).unwrap().scene;
            assert_eq!(
                scene.edits_to(&transformed(scene.clone(), Transform::NONE)),
                [],
                "{}",
                preset.name
            );
        }
    }
}
