//! The shapes of bodies, and boxes along the axes.

use std::sync::Arc;

use bevy::math::EulerRot;

use crate::{library::Triangles, prelude::*};

/// The shape of a rigid or a soft body.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
#[reflect(no_field_bounds)]
pub enum Shape {
    /// A ball.
    Sphere {
        /// Its radius.
        #[setting(default = 0.1, limits = SIZE)]
        radius: f64,
    },
    /// A box.
    Box {
        /// Its full lengths.
        #[setting(default = DVec3::splat(0.2), limits = SIZE)]
        size: DVec3,
        /// The radius of its edges. With none they are sharp, though drawn with a slight bevel.
        #[setting(limits = range(0.0, 1000.0).slider(0.0, 0.2).unit("m").example(0.03))]
        rounding: Option<f64>,
    },
    /// A rod with round ends, along y.
    Capsule {
        /// Its radius.
        #[setting(default = 0.05, limits = SIZE)]
        radius: f64,
        /// The distance between the centres of its ends.
        #[setting(default = 0.3, limits = SIZE)]
        length: f64,
    },
    /// A rod with flat ends, along y.
    Cylinder {
        /// Its radius.
        #[setting(default = 0.1, limits = SIZE)]
        radius: f64,
        /// Its full length.
        #[setting(default = 0.2, limits = SIZE)]
        length: f64,
    },
    /// Several shapes as one body.
    Compound {
        /// The shapes.
        #[setting(default = vec![Part::default()], limits = ANY.items(1, 1000))]
        parts: Vec<Part>,
    },
    /// A model from a file. On a body that is not free, its own triangles collide.
    Mesh {
        /// A glTF, GLB, VRM, FBX, OBJ, PLY or STL file.
        path: FileName,
        /// Scales it until its longest side is this long, and centres it. With none, the file's units are metres.
        #[setting(limits = SIZE.example(0.5))]
        fit: Option<f64>,
        /// What collides on a free body.
        #[setting(default = MeshCollider::Hull)]
        collider: MeshCollider,
    },
    /// Solid letters that face +z, with the box round them centred.
    Text {
        /// The words, in any script. `\n` starts a new line.
        #[setting(default = "Text".into())]
        text: String,
        /// A TrueType or OpenType file. With none, the built-in font. The system's fonts fill in missing letters.
        font: Option<FileName>,
        /// The height of a capital.
        #[setting(default = 0.3, limits = SIZE)]
        height: f64,
        /// Its thickness, along z.
        #[setting(default = 0.08, limits = SIZE)]
        depth: f64,
        /// The radius of its edges.
        #[setting(limits = BEVEL)]
        bevel: f64,
        /// How its lines stand under each other.
        align: Alignment,
        /// A factor on the distance between lines.
        #[setting(default = 1.0, limits = range(0.1, 10.0).slider(0.5, 2.0))]
        line_spacing: f64,
        /// More space between letters, in heights.
        #[setting(limits = range(-0.5, 10.0).slider(-0.1, 1.0))]
        letter_spacing: f64,
    },
    /// A drawing made solid, with its colours. It faces +z, with the box round it centred.
    Svg {
        /// An SVG file.
        path: FileName,
        /// Scales it until its longest side is this long. With none, it has the size that the file states.
        #[setting(default = Some(1.0), limits = SIZE.example(1.0))]
        fit: Option<f64>,
        /// Its thickness, along z.
        #[setting(default = 0.08, limits = SIZE)]
        depth: f64,
        /// The radius of its edges.
        #[setting(limits = BEVEL)]
        bevel: f64,
    },
}

const BEVEL: Limits = range(0.0, 1000.0).slider(0.0, 0.05).unit("m");

/// How lines of text stand under each other.
#[derive(Settings, Reflect, Clone, Copy, Debug, PartialEq)]
pub enum Alignment {
    /// By their middles.
    Centre,
    /// By their left ends.
    Left,
    /// By their right ends.
    Right,
}

/// What stands in for a model on a free body.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum MeshCollider {
    /// The convex hull, as if it were wrapped in film.
    Hull,
    /// Several convex pieces, which keep its hollows. Finding them takes a moment.
    Decomposed,
}

/// One shape of a compound.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Part {
    /// Its shape.
    #[setting(default = Shape::Sphere { radius: 0.1 })]
    pub shape: Shape,
    /// Its place in the body.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// Its turn about x, then y, then z.
    #[setting(limits = ANGLE)]
    pub rotation_deg: DVec3,
}

/// A box along the axes.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Region {
    /// Its lowest corner.
    #[setting(default = DVec3::new(-1.0, 0.0, -1.0), limits = POSITION)]
    pub min: DVec3,
    /// Its highest corner.
    #[setting(default = DVec3::new(1.0, 0.6, 1.0), limits = POSITION)]
    pub max: DVec3,
}

/// The rotation that a `rotation_deg` field stands for.
pub fn rotation(degrees: DVec3) -> DQuat {
    let turn = degrees.map(f64::to_radians);
    DQuat::from_euler(EulerRot::XYZEx, turn.x, turn.y, turn.z)
}

#[doc(hidden)]
impl Shape {
    /// A box with sharp edges.
    pub const fn cuboid(size: DVec3) -> Self {
        Self::Box { size, rounding: None }
    }

    /// The triangles of a model or of lettering, with the point to subtract from them and then their scale.
    pub(crate) fn model(&self, library: &Library) -> Option<(Arc<Triangles>, Vec3, f32)> {
        if let Self::Mesh { path, fit, .. } = self {
            let mesh = library.mesh(path).ok()?;
            let (centre, scale) = mesh.fitting(*fit);
            return Some((mesh, centre, scale));
        }
        Some((library.lettering(self)?.ok()?.whole.clone(), Vec3::ZERO, 1.0))
    }

    /// Visits each shape that is no compound, with its position and rotation in this one.
    pub fn for_each_part(&self, position: DVec3, turn: DQuat, visit: &mut impl FnMut(&Self, DVec3, DQuat)) {
        match self {
            Self::Compound { parts } => {
                for part in parts.iter() {
                    part.shape.for_each_part(
                        position + turn * part.position,
                        turn * rotation(part.rotation_deg),
                        visit,
                    );
                }
            }
            _ => visit(self, position, turn),
        }
    }

    /// The box round it when it stands at `position`, turned by `turn`.
    pub fn bounds(&self, position: DVec3, turn: DQuat, library: &Library) -> Region {
        let mut all = Region {
            min: DVec3::MAX,
            max: DVec3::MIN,
        };
        self.for_each_part(position, turn, &mut |part, position, turn| {
            let centred = |half: DVec3| Region { min: -half, max: half };
            let (own, turn) = match *part {
                Self::Sphere { radius } => (centred(DVec3::splat(radius)), DQuat::IDENTITY),
                Self::Box { size, .. } => (centred(size / 2.0), turn),
                Self::Capsule { radius, length } => (centred(radius + DVec3::Y * length / 2.0), turn),
                Self::Cylinder { radius, length } => (centred(DVec3::new(radius, length / 2.0, radius)), turn),
                Self::Compound { .. } => return,
                Self::Mesh { .. } | Self::Text { .. } | Self::Svg { .. } => {
                    let fitted = |(mesh, centre, scale): (Arc<Triangles>, Vec3, f32)| Region {
                        min: ((mesh.low - centre) * scale).into(),
                        max: ((mesh.high - centre) * scale).into(),
                    };
                    (part.model(library).map_or(centred(DVec3::splat(0.01)), fitted), turn)
                }
            };
            for corner in own.corners().map(|corner| position + turn * corner) {
                all.min = all.min.min(corner);
                all.max = all.max.max(corner);
            }
        });
        all
    }

    /// Its parts, and the triangles of its models.
    pub(crate) fn usage(&self, library: &Library) -> Usage {
        let mut usage = Usage::default();
        self.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, _, _| {
            usage.parts += 1;
            if let Some((mesh, ..)) = part.model(library) {
                usage.triangles += mesh.indices.len() as u64;
                usage.parts += mesh.convex_parts.len() as u64;
            }
        });
        usage
    }

    /// What its models have that is not shown.
    pub(crate) fn warnings(&self, path: &Path, library: &Library) -> Vec<Finding> {
        let mut messages = std::collections::BTreeSet::new();
        self.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, _, _| {
            if let Self::Mesh { path: file, .. } = part {
                messages.extend(library.model_warning(file));
            } else if let Some(Ok(lettering)) = library
                .lettering(part)
                .filter(|own| own.iter().any(|own| !own.omissions.is_empty()))
            {
                messages.insert(format!("it is shown without {}", lettering.omissions.join(", ")));
            }
        });
        messages
            .into_iter()
            .map(|message| Finding::new(path.clone(), message))
            .collect()
    }

    pub(crate) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        match self {
            Self::Compound { parts } => (parts.iter().enumerate())
                .flat_map(|(index, part)| {
                    part.shape
                        .errors(&path.then("parts").then(index).then("shape"), library)
                })
                .collect(),
            Self::Mesh { path: file, .. } => library
                .mesh(file)
                .err()
                .map(|message| Finding::new(path.then("path"), message))
                .into_iter()
                .collect(),
            _ => Vec::from_iter(
                library
                    .lettering(self)
                    .and_then(Result::err)
                    .map(|cause| Finding::new(path.clone(), cause)),
            ),
        }
    }
}

#[doc(hidden)]
impl Region {
    /// The box along the world's axes that holds this one, which is given in `frame`.
    pub(crate) fn placed(&self, frame: Frame) -> Self {
        let corners = || self.corners().map(|corner| frame.transform_point(corner));
        Self {
            min: corners().fold(DVec3::MAX, DVec3::min),
            max: corners().fold(DVec3::MIN, DVec3::max),
        }
    }

    pub fn corners(&self) -> impl Iterator<Item = DVec3> + use<> {
        let min = self.min;
        let max = self.max;
        (0..8).map(move |bits| {
            DVec3::from([0, 1, 2].map(|axis| if bits >> axis & 1 == 0 { min[axis] } else { max[axis] }))
        })
    }

    pub(crate) fn errors(&self, path: &Path) -> Vec<Finding> {
        let inside_out = self.min.cmpgt(self.max).any();
        inside_out
            .then(|| Finding::new(path.clone(), "`min` must not be above `max` on any axis"))
            .into_iter()
            .collect()
    }
}
