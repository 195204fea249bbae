use bevy::math::DVec3;

use super::{INDEX, POSITION, SIZE, Scene, VELOCITY};
use crate::scene::{
    Edit, Path, Refusal,
    declare::{Literal, choice, settings},
    schema::{Limits, range},
};

const TIME: Limits = range(0.0, 1e9).slider(0.0, 60.0).unit("s");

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
        /// An event to fire, in place of a `path`.
        r#do: Option<Event> = None;
        /// Repeats the cue at this interval.
        every: Option<f64> = None, range(0.001, 1e9).slider(0.1, 120.0).unit("s").example(10.0);
        /// How many times a repeating cue happens in all. With none it never stops.
        times: Option<u32> = None, range(1.0, 1e9).slider(1.0, 20.0).example(3.0);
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
            radius: f64 = 0.05, SIZE;
        },
        /// Takes hold of one of an object's points.
        Grab {
            /// The object's name.
            object: String = String::new();
            /// The point's index, as in a trace.
            index: u32 = 0, INDEX;
            /// The place at which it is held.
            position: DVec3 = DVec3::ZERO, POSITION;
        },
        /// Moves the hand that holds it.
        Drag {
            /// Where the hand goes.
            position: DVec3 = DVec3::ZERO, POSITION;
        },
        /// Lets go. What was held keeps its velocity.
        Release,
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
    /// What this cue does to `scene`.
    pub fn edit(&self, scene: &Scene) -> Result<Edit, Refusal> {
        if self.times.is_some() && self.every.is_none() {
            return Err(Refusal("`times` counts repeats, so it needs `every`".into()));
        }
        match (&self.r#do, self.path.is_empty(), self.to.0.is_empty()) {
            (None, false, false) => {}
            (Some(event), true, true) if self.over == 0.0 => {
                return event.check(scene).map(|()| Edit::Do(event.clone()));
            }
            _ => {
                return Err(Refusal(
                    "a cue has either a `path` and a value `to` set it to, or an event to `do`".into(),
                ));
            }
        }
        let (path, value) = scene.assignment(&self.path, &self.to.0)?;
        if ["version", "tick_rate", "cues", "objects"].iter().any(|f| path.is_under(f)) && path.object_name().is_none()
        {
            return Err(Refusal(format!("a cue cannot set `{path}`")));
        }
        if self.over > 0.0 && !value.can_ease() {
            return Err(Refusal(format!("{path}: only numbers and colours can be eased; leave `over` out")));
        }
        Ok(Edit::Set(path, value))
    }
}

impl Event {
    fn check(&self, scene: &Scene) -> Result<(), Refusal> {
        match self {
            Self::Grab { object, .. } => scene.get(&Path::object(object)).map(drop),
            _ => Ok(()),
        }
    }
}
