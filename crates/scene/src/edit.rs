//! Changes to a scene. Sliders, cues, undo and reloaded files all make these.

use kinetarium_core::settings::{Reference, references};

use super::{Cue, Event, Fields, Object, Path, Scene, Setting, Value, problem::Refusal, schema::Slot};

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Sets a value, or adds or replaces an object.
    Set(Path, Value),
    /// Removes the object of this name.
    Remove(String),
    /// Something that happens to the running scene and changes no setting.
    Do(Event),
}

impl Edit {
    pub fn path(&self) -> Path {
        match self {
            Self::Set(path, _) => path.clone(),
            Self::Remove(name) => Path::object(name),
            Self::Do(_) => Path::default().then("do"),
        }
    }
}

impl Scene {
    pub fn apply(&mut self, edit: Edit) -> Result<(), Refusal> {
        match edit {
            Edit::Set(path, value) => self.set(&path, value)?,
            Edit::Remove(name) => self.objects.remove(&name),
            Edit::Do(_) => {}
        }
        Ok(())
    }

    /// A copy that is quick to make, however long its performance.
    pub fn without_cues(&self) -> Self {
        Self {
            title: self.title.clone(),
            description: self.description.clone(),
            physics: self.physics.clone(),
            look: self.look.clone(),
            camera: self.camera.clone(),
            objects: self.objects.clone(),
            actions: self.actions.clone(),
            cues: Vec::new(),
            modulations: self.modulations.clone(),
            music: self.music.clone(),
            notes: self.notes.clone(),
            branding: self.branding.clone(),
            piece: self.piece.clone(),
            mappings: self.mappings.clone(),
            sliders: self.sliders.clone(),
            measurements: self.measurements.clone(),
            reference: self.reference.clone(),
            library: self.library.clone(),
            ..*self
        }
    }

    /// Removes an object, with the cues that need it. An object that names it must be changed or removed first.
    pub fn remove_object(&mut self, name: &str) {
        self.objects.remove(name);
        self.camera.follow.take_if(|followed| followed == name);
        let is_its_path = |path: &str| path.split('.').next() == Some(name);
        self.modulations.retain(|own| !is_its_path(&own.path));
        self.mappings.retain(|own| !is_its_path(&own.path));
        self.sliders.retain(|own| !is_its_path(&own.path));
        self.measurements
            .retain(|own| own.references(0).iter().all(|reference| reference.name != name));
        self.notes.retain(|notes| notes.object.as_deref() != Some(name));
        let names_it = |cue: &Cue| match &cue.r#do {
            Some(Event::Grab { object, .. } | Event::Perform { object, .. } | Event::Restart { object }) => {
                object == name
            }
            _ => false,
        };
        for cues in self.cue_lists() {
            cues.retain(|cue| !is_its_path(&cue.path) && !names_it(cue));
        }
    }

    pub(crate) fn cue_lists(&mut self) -> impl Iterator<Item = &mut Vec<Cue>> {
        self.actions
            .items_mut()
            .map(|action| &mut action.cues)
            .chain([&mut self.cues])
    }

    /// The fields of objects that hold this object's name.
    pub fn references_to(&self, name: &str) -> Vec<Path> {
        let all = self
            .objects
            .iter()
            .flat_map(|(user, object)| references_of(user, object));
        all.filter(|reference| reference.name == name)
            .map(|reference| reference.path)
            .collect()
    }

    /// Renames an object, also where cues and other objects name it.
    pub fn rename_object(&mut self, old: &str, new: &str) {
        self.objects.rename(old, new);
        let namings = self
            .notes
            .iter_mut()
            .map(|notes| &mut notes.object)
            .chain([&mut self.camera.follow])
            .flatten();
        for name in namings.filter(|name| *name == old) {
            *name = new.into();
        }
        let paths = (self.modulations.iter_mut().map(|own| &mut own.path))
            .chain(self.mappings.iter_mut().map(|own| &mut own.path))
            .chain(self.sliders.iter_mut().map(|own| &mut own.path));
        for path in paths.filter(|path| path.split('.').next() == Some(old)) {
            path.replace_range(..old.len(), new);
        }
        for cue in self.cue_lists().flatten() {
            match &mut cue.r#do {
                Some(Event::Grab { object, .. } | Event::Perform { object, .. } | Event::Restart { object })
                    if object == old =>
                {
                    *object = new.into()
                }
                _ if cue.path.split('.').next() == Some(old) => cue.path.replace_range(..old.len(), new),
                _ => {}
            }
        }
        let measurements = self.measurements.iter().enumerate();
        let measured = measurements.flat_map(|(index, own)| own.references(index));
        let measured: Vec<Path> = measured.filter(|own| own.name == old).map(|own| own.path).collect();
        for path in self.references_to(old).into_iter().chain(measured) {
            // The path was just read, so it can be set.
            let _ = self.set(&path, Value::Text(new.into()));
        }
    }

    /// Whether `edit` would change no more than rounding does, or turn an angle by whole circles.
    pub fn holds_nearly(&self, edit: &Edit) -> bool {
        let Edit::Set(path, new) = edit else { return false };
        self.get(path)
            .is_ok_and(|(old, slot)| nearly_equal(&old, new, slot.limits.is_angle))
    }

    /// The smallest edits that turn this scene into `new`.
    pub fn edits_to(&self, new: &Self) -> Vec<Edit> {
        let gone = self.objects.names().filter(|name| new.objects.get(name).is_none());
        let mut edits: Vec<Edit> = gone.map(|name| Edit::Remove(name.into())).collect();
        for (position, field) in Self::record()
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.name() != "objects")
        {
            // A performance has many cues, which are quicker to compare as they are.
            if (field.name() != "cues" || self.cues != new.cues)
                && let (Some(old), Some(new)) = (self.field(position), new.field(position))
            {
                compare(&old, &new, Path::default().then(field.name()), &mut edits);
            }
        }
        for (name, object) in new
            .objects
            .iter()
            .filter(|(name, object)| self.objects.get(name) != Some(object))
        {
            let was = self.objects.get(name).map_or(Value::Nothing, Setting::to_value);
            compare(&was, &object.to_value(), Path::object(name), &mut edits);
        }
        edits
    }
}

/// The fields of an object of this name that name others.
pub fn references_of(name: &str, object: &Object) -> Vec<Reference> {
    references(&object.to_value(), Slot::of::<Object>(), &Path::object(name))
}

fn compare(old: &Value, new: &Value, path: Path, edits: &mut Vec<Edit>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Record(was, old), Value::Record(record, new)) if was == record => {
            for ((old, new), field) in old.iter().zip(new).zip(&record.fields) {
                compare(old, new, path.then(field.name()), edits);
            }
        }
        _ => edits.push(Edit::Set(path, new.clone())),
    }
}

fn nearly_equal(old: &Value, new: &Value, is_angle: bool) -> bool {
    match (old, new) {
        (Value::Number(old), Value::Number(new)) => {
            let turns = if is_angle { ((new - old) / 360.0).round() } else { 0.0 };
            (new - old - 360.0 * turns).abs() <= 1e-4 * old.abs().max(1.0)
        }
        (Value::List(old), Value::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| nearly_equal(old, new, is_angle))
        }
        _ => old == new,
    }
}
