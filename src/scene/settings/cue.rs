use bevy::math::DVec3;

use super::{INDEX, Move, OBJECT, Object, POSITION, SIZE, Scene, TIME, VELOCITY};
use crate::scene::{
    Edit, Path, Refusal,
    declare::{Literal, Setting, choice, settings},
    problem::{excerpt, suggest},
    schema::{ANY, Names, name_of, range},
    value::Value,
    write,
};

settings! {
    /// A change at a set time.
    pub struct Cue {
        /// When it starts, rounded to the nearest tick. Ties go in file order.
        at: f64 = 0.0, TIME;
        /// The parameter to set, such as "wave.amplitude_deg".
        path: String = String::new();
        /// The value to set it to.
        to: Literal = Literal::default();
        /// How long the change takes. At 0 it is like moving a slider.
        over: f64 = 0.0, TIME.slider(0.0, 10.0);
        /// The pace of the change.
        ease: Ease = Ease::Smooth;
        /// Makes it a pulse: the old value comes back this long after the change is made.
        hold: Option<f64> = None, TIME.slider(0.0, 5.0).example(0.15);
        /// An event to fire, in place of a `path`.
        r#do: Option<Event> = None;
        /// Repeats the cue at this interval.
        every: Option<f64> = None, range(0.001, 1e9).slider(0.1, 120.0).unit("s").example(10.0);
        /// How many times a repeating cue happens in all. With none it never stops.
        times: Option<u32> = None, range(1.0, 1e9).slider(1.0, 20.0).example(3.0);
        /// Marks a cue that was performed by hand. It comes after its tick's other cues, at once with those of its number.
        gesture: Option<u32> = None, INDEX;
    }
}

settings! {
    /// Cues whose times count from the moment when it is set off. Setting it off again starts it over.
    pub struct Action {
        /// The key that sets it off: a digit, or a letter that the window does not use.
        key: Option<String> = None;
        /// What it does.
        cues: Vec<Cue> = Vec::new(), ANY.items(0, 10_000);
    }
}

/// The object that holds the balls of `Shoot` events. No scene can use this name.
pub const SHOTS: &str = "/shots";
/// The letters that the window keeps for itself.
pub const TAKEN_KEYS: &str = "ABDFHIKRSW";

impl Action {
    pub(in crate::scene) fn key_fault(&self) -> Option<String> {
        let key = self.key.as_deref().filter(|key| !key.is_empty())?.to_uppercase();
        let is_free = key.len() == 1
            && key
                .chars()
                .all(|key| key.is_ascii_alphanumeric() && !TAKEN_KEYS.contains(key));
        (!is_free).then(|| format!("expected one digit, or one letter that is not among {TAKEN_KEYS}"))
    }
}

choice! {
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
}

choice! {
    pub enum Event {
        /// Throws everything near a place away from it.
        Blast {
            /// The centre.
            position: DVec3 = DVec3::ZERO, POSITION;
            /// The distance at which it has died away.
            radius: f64 = 1.0, SIZE;
            /// The speed that it gives at the centre.
            speed: f64 = 8.0, VELOCITY;
        },
        /// Fires one ball, which lasts ten seconds.
        Shoot {
            /// Where it starts.
            position: DVec3 = DVec3::new(0.0, 1.0, 3.0), POSITION;
            /// Its velocity.
            velocity: DVec3 = DVec3::new(0.0, 0.0, -20.0), VELOCITY;
            /// Its radius.
            radius: f64 = 0.05, SIZE.slider(0.005, 0.5);
        },
        /// Cuts any cloth in the wedge between two rays from one place.
        Cut {
            /// The place. For a stroke across the screen it is the eye.
            apex: DVec3 = DVec3::new(0.0, 1.0, 5.0), POSITION;
            /// A point on the first ray.
            from: DVec3 = DVec3::new(-1.0, 1.0, 0.0), POSITION;
            /// A point on the second.
            to: DVec3 = DVec3::new(1.0, 1.0, 0.0), POSITION;
        },
        /// Takes hold of one of an object's points.
        Grab {
            /// The object's name.
            object: String = String::new(), OBJECT;
            /// The point's index, as in a trace.
            index: u32 = 0, INDEX;
            /// The place at which it is held.
            position: DVec3 = DVec3::ZERO, POSITION;
            /// For a liquid, which needs no index: at 0 the hand stirs, at 1 it lifts a ball of it, and at −1 it pushes it away.
            pull: f64 = 0.0, range(-1.0, 1.0);
        },
        /// Moves the hand that holds it.
        Drag {
            /// Where the hand goes.
            position: DVec3 = DVec3::ZERO, POSITION;
        },
        /// Lets go. What was held keeps its velocity.
        Release,
        /// Sets off one of the scene's actions.
        Action {
            /// Its name.
            name: String = String::new(), name_of(Names::Actions);
        },
        /// Has a character do something.
        Perform {
            /// The character's name.
            object: String = String::new(), OBJECT;
            /// What it does.
            r#move: Move = Move::Turn;
        },
    }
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
            Edit::Set(path, value) if path.is_live() => {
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
        if !path.is_live() {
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
        for (value, field) in values.iter_mut().zip(record.fields) {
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
    }

    fn check(&self, scene: &Scene) -> Result<(), Refusal> {
        match self {
            Self::Grab { object, .. } if object != SHOTS => scene.get(&Path::object(object)).map(drop),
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
