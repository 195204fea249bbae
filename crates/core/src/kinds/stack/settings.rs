use std::sync::Arc;

use bevy::math::UVec3;

use crate::{
    library::Lettering,
    prelude::*,
    rigid::{BodyLook, BodyPhysics},
    shape::Shape,
};

const COUNT: Limits = range(1.0, 100_000.0).slider(1.0, 40.0);

/// Many bodies of one shape. Its points are their centres.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Stack {
    /// The shape of each.
    #[setting(default = Shape::cuboid(DVec3::splat(0.2)), rebuild)]
    pub shape: Shape,
    /// How they stand.
    #[setting(rebuild)]
    pub layout: StackLayout,
    /// The middle of its base. For dominoes, the foot of the first.
    #[setting(limits = POSITION, rebuild)]
    pub position: DVec3,
    /// Its turn about that point: about x, then y, then z.
    #[setting(limits = ANGLE, rebuild)]
    pub rotation_deg: DVec3,
    /// The space between neighbours in a layer.
    #[setting(limits = range(0.0, 100.0).slider(0.0, 0.2).unit("m"), rebuild)]
    pub gap: f64,
    /// The colours, from the bottom up or along the run.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// Shows a model's own materials. With none, it does so unless it is given a colour.
    pub own_materials: Option<bool>,
    /// What each body is made of.
    #[setting(flatten)]
    pub physics: BodyPhysics,
    /// How they are drawn.
    #[setting(flatten)]
    pub look: BodyLook,
}

/// How the bodies of a stack stand.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum StackLayout {
    /// A block.
    Grid {
        /// How many along each axis.
        #[setting(default = UVec3::splat(4), limits = COUNT)]
        counts: UVec3,
    },
    /// A wall along x, each course set a third of a body along from the one below, so that its ends stand.
    Wall {
        /// How many in a course.
        #[setting(default = 8, limits = COUNT)]
        columns: u32,
        /// How many courses.
        #[setting(default = 6, limits = COUNT)]
        rows: u32,
    },
    /// Square layers, each one body narrower.
    Pyramid {
        /// How many layers.
        #[setting(default = 6, limits = COUNT)]
        levels: u32,
    },
    /// A run that starts along +x. Give them a shape that is thin in x.
    Dominoes {
        /// How many.
        #[setting(default = 30, limits = COUNT.slider(1.0, 300.0))]
        count: u32,
        /// The distance from each to the next, in their own heights.
        #[setting(default = 0.55, limits = range(0.05, 10.0).slider(0.1, 1.0))]
        pitch: f64,
        /// How much the run turns left at each.
        #[setting(limits = range(-90.0, 90.0).slider(-15.0, 15.0).degrees())]
        turn_deg: f64,
        /// Tips the first one over.
        #[setting(default = true)]
        push: bool,
    },
    /// The letters of a `Text`, or the regions of an `Svg`, each a body of its own.
    Letters {
        /// How much higher each starts than the one before, so that they land in turn.
        #[setting(limits = range(-1000.0, 1000.0).slider(0.0, 1.0).unit("m"))]
        stagger: f64,
    },
}

impl Stack {
    /// Its lettering, if that is laid out piece by piece.
    pub(super) fn letters(&self, library: &Library) -> Option<Arc<Lettering>> {
        matches!(self.layout, StackLayout::Letters { .. })
            .then(|| library.lettering(&self.shape)?.ok())
            .flatten()
    }

    pub(super) fn count(&self) -> u64 {
        match self.layout {
            // A drawing's regions are counted among the shapes.
            StackLayout::Letters { .. } => match &self.shape {
                Shape::Text { text, .. } => text.chars().filter(|letter| !letter.is_whitespace()).count() as u64,
                _ => 1,
            },
            StackLayout::Grid { counts } => counts.as_u64vec3().element_product(),
            StackLayout::Wall { columns, rows } => u64::from(columns) * u64::from(rows),
            StackLayout::Pyramid { levels } => (1..=u64::from(levels)).map(|side| side * side).sum(),
            StackLayout::Dominoes { count, .. } => count.into(),
        }
    }
}
