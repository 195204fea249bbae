//! Rules that span several values.

use std::fmt;

use super::{Cue, Object, Scene, path::Path, problem::Refusal};

/// Something to say about the value at a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    pub message: String,
}

impl Finding {
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { path, message: message.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.path.prefixed(&self.message))
    }
}

pub fn errors(scene: &Scene) -> Vec<Finding> {
    let mut findings = state_errors(scene);
    if findings.is_empty() {
        play_cues(scene, |index, outcome| {
            let cue = Path::default().then("cues").then(index);
            match outcome {
                Ok((after, changed)) => {
                    let broken = changed.object_name().map(|name| object_errors(after, name)).unwrap_or_default();
                    findings.extend(broken.iter().map(|error| Finding::new(cue.clone(), format!("after it, {error}"))));
                }
                Err(refusal) => findings.push(Finding::new(cue, refusal.0)),
            }
        });
    }
    findings
}

fn state_errors(scene: &Scene) -> Vec<Finding> {
    scene.objects.names().flat_map(|name| object_errors(scene, name)).collect()
}

fn object_errors(scene: &Scene, name: &str) -> Vec<Finding> {
    let path = Path::object(name);
    match scene.objects.get(name) {
        Some(Object::PendulumWave(wave)) => wave.errors(&path),
        None => Vec::new(),
    }
}

/// Applies each cue once, in the order of time, since one may change what the next one's path means.
/// `visit` gets the cue's index, and the scene after it with the path that changed.
pub fn play_cues(scene: &Scene, mut visit: impl FnMut(usize, Result<(&Scene, &Path), Refusal>)) {
    let mut order: Vec<(usize, &Cue)> = scene.cues.iter().enumerate().collect();
    order.sort_by_key(|(_, cue)| (cue.at * f64::from(scene.tick_rate)).round() as u64);
    let mut live = Scene { cues: Vec::new(), ..scene.clone() };
    for (index, cue) in order {
        match cue.change(&live).and_then(|(path, value)| live.set(&path, value).map(|()| path)) {
            Ok(path) => visit(index, Ok((&live, &path))),
            Err(refusal) => visit(index, Err(refusal)),
        }
    }
}
