use std::sync::Arc;

use bevy::math::{DQuat, DVec3, EulerRot};

use super::{ANGLE, POSITION, SIZE};
use crate::scene::{
    Finding, Path,
    declare::{FileName, choice, settings},
    library::{Library, Triangles},
    schema::ANY,
};

choice! {
    pub enum Shape {
        /// A ball.
        Sphere {
            /// Its radius.
            radius: f64 = 0.1, SIZE;
        },
        /// A box.
        Box {
            /// Its full lengths.
            size: DVec3 = DVec3::splat(0.2), SIZE;
        },
        /// A rod with round ends, along y.
        Capsule {
            /// Its radius.
            radius: f64 = 0.05, SIZE;
            /// The distance between the centres of its ends.
            length: f64 = 0.3, SIZE;
        },
        /// A rod with flat ends, along y.
        Cylinder {
            /// Its radius.
            radius: f64 = 0.1, SIZE;
            /// Its full length.
            length: f64 = 0.2, SIZE;
        },
        /// Several shapes as one body.
        Compound {
            /// The shapes.
            parts: Vec<Part> = vec![Part::default()], ANY.items(1, 1000);
        },
        /// A model from a file. On a body that is not free, its own triangles collide.
        Mesh {
            /// An OBJ, STL, glTF or GLB file.
            path: FileName = FileName::default();
            /// Scales it until its longest side is this long, and centres it. With none, the file's units are metres.
            fit: Option<f64> = None, SIZE.example(0.5);
            /// What collides on a free body.
            collider: MeshCollider = MeshCollider::Hull;
        },
    }
}

choice! {
    pub enum MeshCollider {
        /// The convex hull, as if it were wrapped in film.
        Hull,
        /// Several convex pieces, which keep its hollows. Finding them takes a moment.
        Decomposed,
    }
}

settings! {
    /// One shape of a compound.
    pub struct Part {
        /// Its shape.
        shape: Shape = Shape::Sphere { radius: 0.1 };
        /// Its place in the body.
        position: DVec3 = DVec3::ZERO, POSITION;
        /// Its turn about x, then y, then z.
        rotation_deg: DVec3 = DVec3::ZERO, ANGLE;
    }
}

settings! {
    /// A box along the axes.
    pub struct Region {
        /// Its lowest corner.
        min: DVec3 = DVec3::new(-1.0, 0.0, -1.0), POSITION;
        /// Its highest corner.
        max: DVec3 = DVec3::new(1.0, 0.6, 1.0), POSITION;
    }
}

/// The rotation that a `rotation_deg` field stands for.
pub fn rotation(degrees: DVec3) -> DQuat {
    let turn = degrees.map(f64::to_radians);
    DQuat::from_euler(EulerRot::XYZEx, turn.x, turn.y, turn.z)
}

impl Shape {
    /// Visits each shape that is no compound, with its position and rotation in this one.
    pub fn for_each_part(&self, position: DVec3, turn: DQuat, visit: &mut impl FnMut(&Self, DVec3, DQuat)) {
        match self {
            Self::Compound { parts } => parts.iter().for_each(|part| {
                part.shape.for_each_part(
                    position + turn * part.position,
                    turn * rotation(part.rotation_deg),
                    visit,
                );
            }),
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
                Self::Box { size } => (centred(size / 2.0), turn),
                Self::Capsule { radius, length } => (centred(radius + DVec3::Y * length / 2.0), turn),
                Self::Cylinder { radius, length } => (centred(DVec3::new(radius, length / 2.0, radius)), turn),
                Self::Compound { .. } => return,
                Self::Mesh { ref path, fit, .. } => {
                    let fitted = |mesh: Arc<Triangles>| {
                        let (centre, scale) = mesh.fitting(fit);
                        Region {
                            min: ((mesh.low - centre) * scale).into(),
                            max: ((mesh.high - centre) * scale).into(),
                        }
                    };
                    (library.mesh(path).map_or(centred(DVec3::splat(0.01)), fitted), turn)
                }
            };
            for corner in own.corners().map(|corner| position + turn * corner) {
                (all.min, all.max) = (all.min.min(corner), all.max.max(corner));
            }
        });
        all
    }

    pub(in crate::scene) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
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
            _ => Vec::new(),
        }
    }
}

impl Region {
    pub fn corners(&self) -> impl Iterator<Item = DVec3> + use<> {
        let (min, max) = (self.min, self.max);
        (0..8).map(move |bits| {
            DVec3::from([0, 1, 2].map(|axis| if bits >> axis & 1 == 0 { min[axis] } else { max[axis] }))
        })
    }

    pub(in crate::scene) fn errors(&self, path: &Path) -> Vec<Finding> {
        let inside_out = self.min.cmpgt(self.max).any();
        inside_out
            .then(|| Finding::new(path.clone(), "`min` must not be above `max` on any axis"))
            .into_iter()
            .collect()
    }
}
