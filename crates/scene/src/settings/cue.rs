use bevy::{math::DVec3, reflect::Reflect};
use kinetarium_core::{
    kinds::character::Move,
    settings::{Literal, Settings, ranges::*},
};

use crate::{
    Edit, Object, Path, Refusal, Scene, Setting, Value,
    problem::{excerpt, suggest},
    write,
};

/// A change at a set time.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Cue {
    /// When it starts, rounded to the nearest tick. Ties go in file order.
    #[setting(limits = TIME)]
    pub at: f64,
    /// The parameter to set, such as "wave.amplitude_deg".
    pub path: String,
    /// The value to set it to.
    pub to: Literal,
    /// How long the change takes. At 0 it is like moving a slider.
    #[setting(limits = TIME.slider(0.0, 10.0))]
    pub over: f64,
    /// The pace of the change.
    #[setting(default = Ease::Smooth)]
    pub ease: Ease,
    /// Makes it a pulse: the old value comes back this long after the change is made.
    #[setting(limits = TIME.slider(0.0, 5.0).example(0.15))]
    pub hold: Option<f64>,
    /// An event to fire, in place of a `path`.
    pub r#do: Option<Event>,
    /// Repeats the cue at this interval.
    #[setting(limits = range(0.001, 1e9).slider(0.1, 120.0).unit("s").example(10.0))]
    pub every: Option<f64>,
    /// How many times a repeating cue happens in all. With none it never stops.
    #[setting(limits = range(1.0, 1e9).slider(1.0, 20.0).example(3.0))]
    pub times: Option<u32>,
    /// Marks a cue that was performed by hand. It comes after its tick's other cues, at once with those of its number.
    #[setting(limits = INDEX)]
    pub gesture: Option<u32>,
}

/// Cues whose times count from the moment when it is set off. Setting it off again starts it over.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Action {
    /// The key that sets it off: a digit, or a letter that the window does not use.
    pub key: Option<String>,
    /// What it does.
    #[setting(limits = ANY.items(0, 10_000))]
    pub cues: Vec<Cue>,
}

/// The object that holds the balls of `Shoot` events. No scene can use this name.
pub const SHOTS: &str = "/shots";

/// The letters that the window keeps for itself.
pub const TAKEN_KEYS: &str = "ABDFHIKRSW";

impl Action {
    pub(crate) fn key_fault(&self) -> Option<String> {
        let key = self.key.as_deref().filter(|key| !key.is_empty())?.to_uppercase();
        let is_free = key.len() == 1
            && key
                .chars()
                .all(|key| key.is_ascii_alphanumeric() && !TAKEN_KEYS.contains(key));
        (!is_free).then(|| format!("expected one digit, or one letter that is not among {TAKEN_KEYS}"))
    }
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Ease {
    /// Starts and ends gently.
    Smooth,
    /// Keeps one pace.
    Linear,
    /// Starts gently.
    In,
    /// Ends gently.
    Out,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Event {
    /// Throws everything near a place away from it.
    Blast {
        /// The centre.
        #[setting(limits = POSITION)]
        position: DVec3,
        /// The distance at which it has died away.
        #[setting(default = 1.0, limits = SIZE)]
        radius: f64,
        /// The speed that it gives at the centre.
        #[setting(default = 8.0, limits = VELOCITY)]
        speed: f64,
    },
    /// Fires one ball, which lasts ten seconds.
    Shoot {
        /// Where it starts.
        #[setting(default = DVec3::new(0.0, 1.0, 3.0), limits = POSITION)]
        position: DVec3,
        /// Its velocity.
        #[setting(default = DVec3::new(0.0, 0.0, -20.0), limits = VELOCITY)]
        velocity: DVec3,
        /// Its radius.
        #[setting(default = 0.05, limits = SIZE.slider(0.005, 0.5))]
        radius: f64,
    },
    /// Cuts any cloth in the wedge between two rays from one place.
    Cut {
        /// The place. For a stroke across the screen it is the eye.
        #[setting(default = DVec3::new(0.0, 1.0, 5.0), limits = POSITION)]
        apex: DVec3,
        /// A point on the first ray.
        #[setting(default = DVec3::new(-1.0, 1.0, 0.0), limits = POSITION)]
        from: DVec3,
        /// A point on the second.
        #[setting(default = DVec3::new(1.0, 1.0, 0.0), limits = POSITION)]
        to: DVec3,
    },
    /// Takes hold of one of an object's points.
    Grab {
        /// The object's name.
        #[setting(limits = OBJECT)]
        object: String,
        /// The point's index, as in a trace.
        #[setting(limits = INDEX)]
        index: u32,
        /// The place at which it is held.
        #[setting(limits = POSITION)]
        position: DVec3,
        /// For a liquid, which needs no index: at 0 the hand stirs, at 1 it lifts a ball of it, and at −1 it pushes it away.
        #[setting(limits = range(-1.0, 1.0))]
        pull: f64,
    },
    /// Moves the hand that holds it.
    Drag {
        /// Where the hand goes.
        #[setting(limits = POSITION)]
        position: DVec3,
    },
    /// Lets go. What was held keeps its velocity.
    Release,
    /// Sets off one of the scene's actions.
    Action {
        /// Its name.
        #[setting(limits = name_of(Names::Actions))]
        name: String,
    },
    /// Has a character do something.
    Perform {
        /// The character's name.
        #[setting(limits = OBJECT)]
        object: String,
        /// What it does.
        #[setting(default = Move::Turn, rename = "move")]
        doing: Move,
    },
    /// Starts an object again from its settings, so that a wall stands or a banner is whole once more.
    Restart {
        /// Its name.
        #[setting(limits = OBJECT)]
        object: String,
    },
}

impl Ease {
    /// The share of the change that is made at `share` of its time.
    pub fn at(&self, share: f64) -> f64 {
        match self {
            Self::Smooth => share * share * (3.0 - 2.0 * share),
            Self::Linear => share,
            Self::In => share * share,
            Self::Out => share * (2.0 - share),
        }
    }
}

impl Cue {
    /// The cue that makes `edit` to `scene` as part of a gesture, if one can.
    pub fn performing(edit: &Edit, scene: &Scene, at: f64, gesture: u32) -> Option<Self> {
        let cue = Self {
            at,
            gesture: Some(gesture),
            ..Self::default()
        };
        match edit {
            Edit::Do(event) => Some(Self {
                r#do: Some(event.clone()),
                ..cue
            }),
            Edit::Set(path, value) if Scene::is_live(path) => {
                let to = Literal(write(value, scene.get(path).ok()?.1, ""));
                Some(Self {
                    path: scene.path_text(path),
                    to,
                    ..cue
                })
            }
            _ => None,
        }
    }

    /// What this cue does to `scene`.
    pub fn edit(&self, scene: &Scene) -> Result<Edit, Refusal> {
        if self.times.is_some() && self.every.is_none() {
            return Err(Refusal("`times` counts repeats, so it needs `every`".into()));
        }
        if self.gesture.is_some() && (self.over > 0.0 || self.hold.is_some()) {
            return Err(Refusal(
                "a `gesture` happens at once; leave it out to use `over` or `hold`".into(),
            ));
        }
        match (&self.r#do, self.path.is_empty(), self.to.0.is_empty()) {
            (None, false, false) => {}
            (Some(event), true, true) if self.over == 0.0 && self.hold.is_none() => {
                return event.check(scene).map(|()| Edit::Do(event.clone()));
            }
            _ => {
                return Err(Refusal(
                    "a cue has either a `path` and a value `to` set it to, or an event to `do`".into(),
                ));
            }
        }
        let (path, value) = scene.assignment(&self.path, &self.to.0)?;
        if !Scene::is_live(&path) {
            return Err(Refusal(format!("a cue cannot set `{path}`")));
        }
        if self.over > 0.0 && !value.can_ease() {
            return Err(Refusal(format!(
                "{path}: only numbers and colours can be eased; leave `over` out"
            )));
        }
        Ok(Edit::Set(path, value))
    }
}

impl Event {
    /// With each number brought into its range, so that it can be saved.
    pub fn within_limits(&self) -> Self {
        let Value::Record(record, mut values) = self.to_value() else {
            return self.clone();
        };
        for (value, field) in values.iter_mut().zip(&record.fields) {
            let parts = if let Value::List(parts) = value {
                &mut parts[..]
            } else {
                std::slice::from_mut(value)
            };
            for part in parts {
                if let Value::Number(number) = part {
                    *number = number.max(field.limits.min).min(field.limits.max);
                }
            }
        }
        Self::from_value(&Value::Record(record, values))
            .expect("only numbers were changed, each to one within its limits")
    }

    fn check(&self, scene: &Scene) -> Result<(), Refusal> {
        match self {
            Self::Grab { object, .. } if object != SHOTS => scene.get(&Path::object(object)).map(drop),
            Self::Restart { object } => scene.get(&Path::object(object)).map(drop),
            Self::Perform { object, .. } if !matches!(scene.objects.get(object), Some(Object::Character(_))) => scene
                .get(&Path::object(object))
                .and(Err(Refusal(format!("`{object}` is not a Character")))),
            Self::Action { name } if scene.actions.get(name).is_none() => Err(Refusal(format!(
                "there is no action `{}`; {}",
                excerpt(name),
                suggest(name, scene.actions.names())
            ))),
            _ => Ok(()),
        }
    }
}
