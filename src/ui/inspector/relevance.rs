//! Which fields come first, and which do nothing as things stand.

use crate::scene::{Object, Path, Scene, Value, schema::Record};

/// The fields that most people come for, in this order, whatever the kind of object.
const COMMON: [&str; 46] = [
    "model",
    "path",
    "body",
    "to",
    "kind",
    "source",
    "system",
    "shape",
    "count",
    "tuning",
    "amplitude_deg",
    "layout",
    "motion",
    "position",
    "root",
    "target",
    "region",
    "rotation_deg",
    "heading_deg",
    "length",
    "radius",
    "speed",
    "velocity",
    "aim",
    "interval",
    "strength",
    "brightness",
    "color",
    "colors",
    "pattern",
    "surface",
    "glow",
    "material",
    "stiffness",
    "young_modulus",
    "viscosity",
    "spacing",
    "attach_to",
    "bone",
    "pins",
    "tank",
    "blocks",
    "emitters",
    "drains",
    "style",
    "trail",
];

/// Where a field stands among an object's common ones, if it is one.
pub fn rank(name: &str) -> Option<usize> {
    COMMON.iter().position(|common| *common == name)
}

/// The fields of one struct, by name.
pub struct Siblings {
    pub record: &'static Record,
    pub values: Vec<Value>,
}

impl Siblings {
    /// One that the struct lacks is `Nothing`.
    pub fn get(&self, name: &str) -> &Value {
        self.record
            .position(name)
            .map_or(&Value::Nothing, |position| &self.values[position])
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).text().unwrap_or_default()
    }

    fn is_off(&self, name: &str) -> bool {
        *self.get(name) == Value::Nothing
    }

    fn is(&self, name: &str, variant: &str) -> bool {
        self.get(name).variant() == Some(variant)
    }

    fn is_zero(&self, name: &str) -> bool {
        matches!(self.get(name), Value::Number(0.0) | Value::Bool(false))
    }

    /// Whether a field has no effect, given the others. `path` is the struct's.
    pub fn is_idle(&self, field: &str, path: &Path, scene: &Scene) -> bool {
        let has_springs = || match path.object_name().and_then(|name| scene.objects.get(name)) {
            Some(Object::Character(own)) => scene
                .library
                .rig(own.model.as_ref())
                .is_ok_and(|rig| !rig.springs.is_empty()),
            _ => false,
        };
        let is_held_by_character = || matches!(scene.objects.get(self.text("attach_to")), Some(Object::Character(_)));
        let has_model =
            || !self.is_off("model") || ["Mesh", "Svg", "Compound"].iter().any(|kind| self.is("shape", kind));
        match (self.record.name, field) {
            (_, "own_materials") => !has_model(),
            ("Chain" | "ChainEnd" | "Pin", "bone") => !is_held_by_character() && self.is_off("bone"),
            ("Character", "hair") => has_model(),
            ("Character", "springs") => !has_springs(),
            ("Character", "model_facing_deg" | "gait") => !has_model(),
            ("Character", "animation" | "animation_speed") => !has_model() && self.is_off("animation_file"),
            (
                "Body",
                "velocity" | "theory" | "mass" | "drag_coefficient" | "linear_damping" | "angular_damping" | "sleeps"
                | "continuous",
            ) => !self.is("motion", "Free"),
            ("Body" | "Stack" | "Launcher", "density") => {
                !self.is_off("mass") || self.get("motion").variant().is_some_and(|motion| motion != "Free")
            }
            ("Launcher", "velocity") => !self.is_off("aim"),
            ("Launcher", "fan_deg") => self.get("salvo").number() == Some(1.0),
            ("Launcher", "seed") => self.is_zero("spread_deg"),
            ("PendulumWave", "seed") => self.is_zero("random_phase_deg"),
            ("PendulumWave", "color_by_group") => self.get("groups").items().len() < 2,
            ("Light", "position") => !self.is_off("ride"),
            ("Light", "target") => self.is("shape", "Point"),
            ("Light", "radius") => self.is("shape", "Area"),
            ("Fluid", "tilt_deg" | "shake" | "show_tank" | "glass_tank") => self.is_off("tank"),
            ("Fluid", "particle_size") => self.is("view", "Surface"),
            ("Fluid", "colors" | "color_by" | "full_scale") => self.is("view", "Surface") && self.is_off("trail"),
            ("Fluid", "color" | "clarity" | "foam" | "cloudiness") => self.is("view", "Particles"),
            ("Fluid", "trail_share") => self.is_off("trail"),
            ("Fluid", "drying_seconds") => self.is_zero("wetting"),
            ("Block", "min" | "max") => !self.is_off("shape"),
            ("Block", "position" | "rotation_deg") => self.is_off("shape"),
            ("Cloth", "pressure" | "gas_density") => self.is("shape", "Rect"),
            ("Cloth", "colors") => self.is("pattern", "Image"),
            ("Joint", "body_anchor") => !self.is("kind", "Spring") && !self.is("kind", "Rope"),
            ("Look", "focus_distance") => self.is_zero("depth_of_field"),
            ("Surroundings", "blur") => self.is_zero("backdrop"),
            ("Camera", "dolly_seconds") => self.get("dolly").items().is_empty(),
            ("Spot", "position") => !self.is_off("object"),
            ("Spot", "point") => self.is_off("object"),
            ("Cue", "path" | "to" | "over" | "ease" | "hold")
            | ("Mapping", "path" | "low" | "high" | "curve" | "smoothing") => !self.is_off("do"),
            ("Cue", "times") => self.is_off("every") && self.is_off("times"),
            ("Playlist", "version") => true,
            _ => false,
        }
    }
}

#[test]
fn the_mannequin_s_hair_is_hidden_on_a_model() {
    use crate::scene::{FileName, Setting};
    let idle = |model: Option<FileName>| {
        let character = kinetarium_core::kinds::character::Character {
            model,
            ..Default::default()
        };
        let Value::Record(record, values) = character.to_value() else {
            panic!()
        };
        Siblings { record, values }.is_idle("hair", &Path::default(), &Scene::default())
    };
    assert!(idle(Some(FileName("avatar.vrm".into()))) && !idle(None));
}
