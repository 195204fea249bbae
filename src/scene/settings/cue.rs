use super::Scene;
use crate::scene::{
    Path, Refusal,
    declare::{Literal, choice, settings},
    schema::{Limits, range},
    value::Value,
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
    /// What this cue sets in `scene`.
    pub fn change(&self, scene: &Scene) -> Result<(Path, Value), Refusal> {
        if self.path.is_empty() || self.to.0.is_empty() {
            return Err(Refusal("a cue needs a `path` and a value `to` set it to".into()));
        }
        if self.times.is_some() && self.every.is_none() {
            return Err(Refusal("`times` counts repeats, so it needs `every`".into()));
        }
        let (path, value) = scene.assignment(&self.path, &self.to.0)?;
        if ["version", "tick_rate", "cues", "objects"].iter().any(|f| path.is_under(f)) && path.object_name().is_none()
        {
            return Err(Refusal(format!("a cue cannot set `{path}`")));
        }
        if self.over > 0.0 && !value.can_ease() {
            return Err(Refusal(format!("{path}: only numbers and colours can be eased; leave `over` out")));
        }
        Ok((path, value))
    }
}
