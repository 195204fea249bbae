//! Draws objects from their outputs. It needs no simulation in its `World`, and never writes to one.
//!
//! Each object has a [`Canvas`], on which its kind lists what to show in this frame. The canvas owns the entities and
//! assets that show it, and keeps them from frame to frame. Solids of one shape and surface share a mesh and a material,
//! so that they are instanced. Ribbons and dots are one mesh each for the whole world.

mod ambience;
mod batch;
mod canvas;
mod capture;
mod dots;
#[cfg(feature = "gpu")]
mod gpu_meshes;
mod lamp;
pub(crate) mod liquid;
mod material;
mod own_material;
mod ribbons;
mod shading;
mod shapes;
mod sheets;
mod skins;
mod solids;
mod submerged;
#[cfg(test)]
mod tests;
mod trails;
mod view;

pub use ambience::{Ambience, AmbienceUniform, AmbientMaterial, Features, spread_ambience};
use bevy::{
    asset::AssetEventSystems,
    camera::visibility::VisibilitySystems,
    ecs::{
        schedule::{InternedScheduleLabel, ScheduleLabel},
        system::ScheduleSystem,
    },
    prelude::*,
    reflect::GetTypeRegistration,
};
pub use canvas::Canvas;
pub(crate) use canvas::ColorTable;
pub use capture::{Capture, Dot, Solid};
#[cfg(feature = "gpu")]
pub(crate) use gpu_meshes::SharedGpu;
pub use lamp::{Lamp, LampShape};
pub use material::{Look, Paint, Shared};
pub use own_material::OwnMaterial;
pub use ribbons::Knot;
pub(crate) use shapes::spline;
pub use shapes::{MeshShape, to_mesh};
pub use sheets::Sheet;
pub(crate) use sheets::box_uvs;
pub use skins::Figure;
pub use view::{DrawCamera, DrawView, Focus, FollowCameraPlugin};

use crate::{
    kinds::{self, KindVisitor, Object},
    object::ObjectKind,
    track::ShownTime,
};

/// All the systems that draw objects. A host writes `Shown`, `ShownTime` and [`DrawView`] before it.
///
/// It may run before or after transforms are propagated. Whatever moves the camera, or an entity with [`OwnMaterial`],
/// must run before it.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DrawSet;

/// The steps of [`DrawSet`], in the order in which they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DrawStep {
    /// The [`DrawView`] is written.
    View,
    /// Every object gets an empty [`Canvas`].
    Clear,
    /// Canvases are painted. A host may paint on one of its own here.
    Paint,
    /// Entities and assets are made to match the canvases.
    Show,
}

/// Draws every entity that has an `ObjectId` and a `Shown`. Add it after Bevy's `PbrPlugin`.
pub struct DrawPlugin {
    schedule: InternedScheduleLabel,
}

impl DrawPlugin {
    /// Runs [`DrawSet`] in `PostUpdate` or a schedule before it.
    pub fn new(schedule: impl ScheduleLabel) -> Self {
        Self {
            schedule: schedule.intern(),
        }
    }
}

impl Default for DrawPlugin {
    fn default() -> Self {
        Self::new(PostUpdate)
    }
}

/// The part of [`DrawPlugin`] that paints the canvases, which needs no renderer.
pub struct PaintPlugin(pub InternedScheduleLabel);

impl Plugin for PaintPlugin {
    fn build(&self, app: &mut App) {
        let schedule = self.0;
        let steps = (DrawStep::View, DrawStep::Clear, DrawStep::Paint, DrawStep::Show);
        let clear = (canvas::add_canvases, canvas::clear, own_material::locate);
        app.init_resource::<DrawView>()
            .init_resource::<ShownTime>()
            .init_resource::<canvas::DrawOrder>()
            .add_observer(canvas::remove_canvas)
            .configure_sets(schedule, steps.chain().in_set(DrawSet))
            .add_systems(schedule, clear.chain().in_set(DrawStep::Clear))
            .add_systems(schedule, trails::paint.in_set(DrawStep::Show));
        kinds::visit_all(&mut Painters { app, schedule });
    }
}

impl Plugin for DrawPlugin {
    fn build(&self, app: &mut App) {
        let show = (
            shading::forget_unused,
            solids::show,
            sheets::show,
            own_material::show,
            skins::show,
            liquid::show,
            #[cfg(feature = "gpu")]
            (gpu_meshes::clear, liquid::show_surfaces, liquid::show_dots).chain(),
            batch::show::<ribbons::Ribbons>,
            batch::show::<dots::Dots>,
            batch::show_submerged,
            lamp::show,
            canvas::hide_parts,
            submerged::show,
            liquid::show_wetness,
            ambience::gather,
            spread_ambience::<shading::SolidMaterial>,
            spread_ambience::<liquid::LiquidMaterial>,
            liquid::toggle_depth_prepass,
        );
        app.add_plugins((
            PaintPlugin(self.schedule),
            ambience::plugin,
            shading::plugin,
            liquid::plugin,
            batch::plugin::<ribbons::Ribbons>,
            batch::plugin::<dots::Dots>,
        ))
        .init_resource::<solids::SharedMeshes>()
        // New entities and changed assets then reach the renderer in the same frame.
        .configure_sets(
            PostUpdate,
            DrawSet
                .before(AssetEventSystems)
                .before(VisibilitySystems::VisibilityPropagate),
        )
        .add_systems(self.schedule, show.chain().in_set(DrawStep::Show).after(trails::paint));
        #[cfg(feature = "gpu")]
        app.init_resource::<gpu_meshes::Copies>();
    }

    #[cfg(feature = "gpu")]
    fn finish(&self, app: &mut App) {
        gpu_meshes::finish(app);
    }
}

/// Takes the system with which a kind paints its objects' canvases.
pub struct Painters<'a> {
    app: &'a mut App,
    schedule: InternedScheduleLabel,
}

impl Painters<'_> {
    pub(crate) fn add<M>(&mut self, system: impl IntoScheduleConfigs<ScheduleSystem, M>) {
        // No two kinds paint on one canvas.
        let system = system.in_set(DrawStep::Paint).ambiguous_with(DrawStep::Paint);
        self.app.add_systems(self.schedule, system);
    }
}

impl KindVisitor for Painters<'_> {
    fn visit<K: ObjectKind + Into<Object> + GetTypeRegistration>(&mut self) {
        K::add_painter(self);
    }
}

/// Spawns an entity that is placed in world space by its `GlobalTransform` alone, so that propagation leaves it be.
fn spawn_part(commands: &mut Commands, bundle: impl Bundle) -> Entity {
    commands.spawn(bundle).remove::<Transform>().id()
}
