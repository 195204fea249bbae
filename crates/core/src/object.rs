//! What every kind of object can say from its settings alone.

use bevy::{
    app::{App, Plugin},
    ecs::component::Component,
    math::DVec3,
};

use serde::de::DeserializeOwned;

use crate::{
    anchors::Frame,
    edits::Active,
    kinds::Object,
    library::Library,
    look::{PointColors, Trail},
    registry::RegisterState,
    settings::{Color, Fields, Finding, Named, Path},
    usage::Usage,
};

/// The scene round an object.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub objects: &'a Named<Object>,
    pub gravity: DVec3,
    pub air_density: f64,
    pub tick_rate: u32,
    /// See [`ObjectKind::at_quality`].
    pub quality: f64,
    pub library: &'a Library,
}

impl Context<'_> {
    pub fn has_ground(&self) -> bool {
        self.objects
            .iter()
            .any(|(_, object)| matches!(object, Object::Ground(_)))
    }

    /// What is wrong with the `bone` field under `path`, which names a bone of `holder`.
    pub(crate) fn bone_error(&self, path: &Path, holder: &Option<String>, bone: &Option<String>) -> Option<Finding> {
        let bone = bone.as_deref().filter(|bone| !bone.is_empty())?;
        let message = match holder.as_deref().map(|name| self.objects.get(name)) {
            Some(Some(Object::Character(character))) => {
                self.library.rig(character.model.as_ref()).ok()?.find(bone).err()?
            }
            Some(None) => return None,
            _ => "only a Character has bones; name one in `attach_to`".into(),
        };
        Some(Finding::new(path.then("bone"), message))
    }
}

/// The settings of one kind of object.
pub trait ObjectKind: Component + Fields + Clone + PartialEq + DeserializeOwned {
    /// The name under which its time is reported.
    const SOLVER: &'static str;
    /// Whether its systems follow a moving `Placement` by themselves. Other kinds are retuned when it moves.
    const FOLLOWS_PLACEMENT: bool = false;

    /// Adds its state, its observers and its systems.
    fn plugin(app: &mut App);

    /// Adds the system that draws it. Its trails are drawn without one.
    #[cfg(feature = "render")]
    fn add_painter(_painters: &mut crate::draw::Painters) {}

    /// These settings in the world's coordinates, where they are given in `frame`. A kind that reads the frame from
    /// `Build` and `Retune` leaves them as they are.
    fn placed(self, _frame: Frame) -> Self {
        self
    }

    /// These settings with this many times their detail along each length, if the kind has any to scale.
    fn at_quality(&self, _quality: f64) -> Option<Self> {
        None
    }

    /// What the window adds, where the defaults would show nothing.
    fn example(self) -> Self {
        self
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(Color::hex(0xffffff))
    }

    /// The trail that its points leave.
    fn trail(&self) -> Option<&Trail> {
        None
    }

    /// What is wrong with it beyond the limits of single values.
    fn errors(&self, _path: &Path, _context: Context) -> Vec<Finding> {
        Vec::new()
    }

    /// What runs, but probably not as the author meant.
    fn warnings(&self, _path: &Path, _context: Context) -> Vec<Finding> {
        Vec::new()
    }

    /// Adds the points that a camera should keep in view.
    fn outline(&self, _context: Context, _points: &mut Vec<DVec3>) {}

    /// The most rigid bodies that it has at once.
    fn body_count(&self) -> u64 {
        0
    }

    /// What else it takes memory for.
    fn usage(&self, _library: &Library) -> Usage {
        Usage::default()
    }

    /// The rough mass of one of its free bodies, in kg.
    fn body_mass(&self, _library: &Library) -> Option<f64> {
        None
    }

    /// Whether it wants a floor to land on.
    fn can_fall(&self) -> bool {
        false
    }

    /// The times after which its parts repeat, each with what to call that part.
    fn periods(&self, _name: &str, _context: Context) -> Vec<(String, f64)> {
        Vec::new()
    }

    /// How many seconds it takes to become periodic.
    fn transient_seconds(&self) -> f64 {
        0.0
    }
}

/// The plugin of one kind of object.
pub struct KindPlugin<K>(std::marker::PhantomData<K>);

impl<K> Default for KindPlugin<K> {
    fn default() -> Self {
        Self(std::marker::PhantomData)
    }
}

impl<K: ObjectKind> Plugin for KindPlugin<K> {
    fn build(&self, app: &mut App) {
        app.register_output::<Active<K>>();
        K::plugin(app);
    }
}
