//! What poses a character's bones: a clip, or the mannequin's gait.

use std::sync::Arc;

use bevy::{
    math::{Affine3A, Quat},
    transform::components::Transform,
};

use super::{Character, gait::Gait};
use crate::library::{
    Library, Rig,
    rig::{MANNEQUIN, Retarget},
};

#[derive(Clone)]
pub struct Animator {
    /// The rig that has the clips, and where that is another file's, how its poses are put on the character's.
    clips: (Arc<Rig>, Option<Arc<Retarget>>),
    /// How the mannequin's poses are put on a humanoid model.
    gait: Option<Arc<Retarget>>,
}

/// A pose, with the working memory that makes it.
#[derive(Clone, Default)]
pub struct LocalPose {
    /// Each bone in its parent.
    pub bones: Vec<Transform>,
    /// Those of the morph targets.
    pub weights: Vec<f32>,
    source_bones: Vec<Transform>,
    source_weights: Vec<f32>,
    rotations: Vec<Quat>,
}

fn rest(rig: &Rig, bones: &mut Vec<Transform>, weights: &mut Vec<f32>) {
    bones.clear();
    bones.extend(rig.bones.iter().map(|bone| bone.rest));
    weights.clone_from(&rig.weights);
}

impl Animator {
    pub fn new(settings: &Character, rig: &Arc<Rig>, library: &Library) -> Self {
        let other = settings
            .animation_file
            .as_ref()
            .and_then(|file| library.rig(Some(file)).ok());
        let other = other.filter(|other| !Arc::ptr_eq(other, rig));
        let clips = other.and_then(|other| Some((other.clone(), Some(Arc::new(Retarget::new(&other, rig)?)))));
        let is_person = rig.humanoid.is_some() && !Arc::ptr_eq(rig, &MANNEQUIN);
        Self {
            clips: clips.unwrap_or((rig.clone(), None)),
            gait: is_person
                .then(|| Retarget::new(&MANNEQUIN, rig))
                .flatten()
                .map(Arc::new),
        }
    }

    /// How much larger its legs are than the mannequin's, at a scale of 1.
    pub fn stature(&self) -> f64 {
        self.gait.as_ref().map_or(1.0, |retarget| retarget.size().into())
    }

    /// `playhead` is in seconds, and `scratch` is working memory.
    pub fn pose(
        &self,
        settings: &Character,
        rig: &Arc<Rig>,
        gait: &Gait,
        playhead: f64,
        pose: &mut LocalPose,
        scratch: &mut Vec<Affine3A>,
    ) {
        rest(rig, &mut pose.bones, &mut pose.weights);
        let (source, retarget) = &self.clips;
        let (source, retarget) = if let Some(clip) = settings.clip(source) {
            let time = (playhead % f64::from(clip.seconds).max(1e-6)) as f32;
            let Some(retarget) = retarget else {
                return clip.pose(time, &mut pose.bones, &mut pose.weights);
            };
            rest(source, &mut pose.source_bones, &mut pose.source_weights);
            clip.pose(time, &mut pose.source_bones, &mut pose.source_weights);
            (source, retarget)
        } else if settings.gait && Arc::ptr_eq(rig, &MANNEQUIN) {
            return gait.pose(settings, rig, &mut pose.bones, scratch);
        } else if let Some(retarget) = self.gait.as_ref().filter(|_| settings.gait) {
            rest(&MANNEQUIN, &mut pose.source_bones, &mut pose.source_weights);
            gait.pose(settings, &MANNEQUIN, &mut pose.source_bones, scratch);
            (&*MANNEQUIN, retarget)
        } else {
            return;
        };
        retarget.apply([source, rig], &pose.source_bones, &mut pose.bones, &mut pose.rotations);
    }
}
