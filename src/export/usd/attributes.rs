//! Samples as the attributes of USD's schemas.

use std::f32::consts::PI;

use bevy::prelude::*;
use kinetarium_core::{
    draw::{Dot, Lamp, LampShape},
    library::Primitive,
};

use super::text::{numbers, quaternion, tuple, tuples, words};
use crate::export::{
    nodes::{Content, Sample},
    tubes,
};

const PER_VERTEX: &str = r#"(interpolation = "vertex")"#;
/// The width of the camera's film, in tenths of a unit as USD has it. The focal length follows from that.
const APERTURE: f32 = 0.36;

/// Each is its type and name, its metadata and its value.
pub type Attributes = Vec<(&'static str, &'static str, String)>;

pub const TRANSFORM_ORDER: &str =
    r#"uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient", "xformOp:scale"]"#;

pub fn of(content: &Content, sample: &Sample) -> Attributes {
    match sample {
        Sample::Placed(own) => transform(own),
        Sample::Mesh(own) => mesh(own, matches!(content, Content::Liquid(_))),
        Sample::Pose(bones, weights) => vec![
            (
                "float3[] translations",
                "",
                words(bones.iter().map(|bone| tuple(bone.translation))),
            ),
            (
                "quatf[] rotations",
                "",
                words(bones.iter().map(|bone| tuple(quaternion(bone.rotation)))),
            ),
            ("half3[] scales", "", tuples(bones.iter().map(|bone| bone.scale))),
            ("float[] blendShapeWeights", "", numbers(weights.iter().copied())),
        ],
        Sample::Ribbons(lines) => {
            let mut own = Primitive::default();
            for (_, knots) in lines.iter().filter(|(_, knots)| knots.len() > 1) {
                tubes::add(knots, &mut own);
            }
            let light = tuples(own.colors.iter().map(|color| color.truncate()));
            let opacities = numbers(own.colors.iter().map(|color| color.w));
            let mut all = mesh(&own, true);
            all.push(("color3f[] primvars:emission", PER_VERTEX, light));
            all.push(("float[] primvars:displayOpacity", PER_VERTEX, opacities));
            all
        }
        Sample::Dots(own) => dots(own),
        Sample::Camera(own, spread) => {
            let mut all = transform(own);
            all.push(("float horizontalAperture", "", APERTURE.to_string()));
            all.push((
                "float verticalAperture",
                "",
                (APERTURE * spread.y / spread.x).to_string(),
            ));
            all.push(("float focalLength", "", (APERTURE / 2.0 / spread.x).to_string()));
            all.push(("float2 clippingRange", "", tuple([0.02, 2000.0])));
            all
        }
        Sample::Lamp(own) => lamp(own),
    }
}

fn transform(own: &Transform) -> Attributes {
    vec![
        ("float3 xformOp:translate", "", tuple(own.translation)),
        ("quatf xformOp:orient", "", tuple(quaternion(own.rotation))),
        ("float3 xformOp:scale", "", tuple(own.scale)),
    ]
}

fn extent(positions: impl Iterator<Item = Vec3> + Clone, margin: f32) -> (&'static str, &'static str, String) {
    let low = positions.clone().reduce(Vec3::min).unwrap_or_default() - margin;
    let high = positions.reduce(Vec3::max).unwrap_or_default() + margin;
    ("float3[] extent", "", tuples([low, high]))
}

/// `is_colored` says that it has colours whenever it has vertices.
pub fn mesh(own: &Primitive, is_colored: bool) -> Attributes {
    let mut all = vec![
        ("int[] faceVertexCounts", "", words(own.triangles().iter().map(|_| 3))),
        ("int[] faceVertexIndices", "", words(&own.indices)),
        ("point3f[] points", "", tuples(own.positions.iter().copied())),
        extent(own.positions.iter().copied(), 0.0),
    ];
    let is_empty = own.positions.is_empty();
    if !own.normals.is_empty() || is_empty {
        all.push(("normal3f[] normals", PER_VERTEX, tuples(own.normals.iter().copied())));
    }
    for (declaration, uvs) in ["texCoord2f[] primvars:st", "texCoord2f[] primvars:st1"]
        .into_iter()
        .zip(&own.uvs)
    {
        if !uvs.is_empty() {
            all.push((declaration, PER_VERTEX, tuples(uvs.iter().map(|uv| [uv.x, 1.0 - uv.y]))));
        }
    }
    if is_colored || !own.colors.is_empty() {
        let colors = own.colors.iter().map(|color| tubes::within_white(color.truncate()));
        all.push(("color3f[] primvars:displayColor", PER_VERTEX, tuples(colors)));
    }
    all
}

fn dots(own: &[Dot]) -> Attributes {
    let largest = own.iter().map(|dot| dot.radius).fold(0.0, f32::max);
    let colors = own.iter().map(|dot| tubes::within_white(dot.color));
    let light = own.iter().map(|dot| dot.color - 0.8 * tubes::within_white(dot.color));
    vec![
        ("point3f[] points", "", tuples(own.iter().map(|dot| dot.centre))),
        (
            "float[] widths",
            PER_VERTEX,
            numbers(own.iter().map(|dot| 2.0 * dot.radius)),
        ),
        ("color3f[] primvars:displayColor", PER_VERTEX, tuples(colors)),
        ("color3f[] primvars:emission", PER_VERTEX, tuples(light)),
        extent(own.iter().map(|dot| dot.centre), largest),
    ]
}

pub fn lamp_schema(shape: LampShape) -> &'static str {
    match shape {
        LampShape::Point { .. } | LampShape::Spot { .. } => "SphereLight",
        LampShape::Area { .. } => "RectLight",
        LampShape::Sun { .. } => "DistantLight",
    }
}

fn lamp(own: &Lamp) -> Attributes {
    let mut all = transform(&own.transform);
    let mut set = |declaration, number: f32| all.push((declaration, "", number.to_string()));
    // The intensities are those at which Blender's import gives the same picture.
    let intensity = match own.shape {
        LampShape::Point { radius } | LampShape::Spot { radius, .. } => {
            set("float inputs:radius", radius);
            4.0 * PI * own.strength
        }
        LampShape::Area { size } => {
            set("float inputs:width", size.x);
            set("float inputs:height", size.y);
            PI * own.strength
        }
        LampShape::Sun { angle } => {
            set("float inputs:angle", angle.to_degrees());
            PI * own.strength / 4.0
        }
    };
    set("float inputs:intensity", intensity);
    if let LampShape::Spot { inner, outer, .. } = own.shape {
        set("float inputs:shaping:cone:angle", outer.to_degrees());
        set("float inputs:shaping:cone:softness", 1.0 - inner / outer);
    }
    all.push(("color3f inputs:color", "", tuple(own.color)));
    all.push(("bool inputs:normalize", "", "1".into()));
    all
}
