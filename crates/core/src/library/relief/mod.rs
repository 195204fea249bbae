//! Turns text and SVG drawings into solids that face +z, with their bounding box centred on the origin.

mod bevel;
mod extrude;
mod fonts;
mod outline;
mod svg;
mod svg_file;
#[cfg(test)]
mod tests;
mod text;
mod triangulate;

use bevy::math::{Vec2, Vec3};
pub use svg::svg;
pub use text::text;

/// How text is set.
#[derive(Clone, Copy)]
pub struct TextStyle<'a> {
    /// The bytes of a TrueType or OpenType file. The default is a built-in semi-bold font.
    pub font: Option<&'a [u8]>,
    /// The height of a capital H, in metres.
    pub height: f32,
    /// A factor on the font's own distance between baselines.
    pub line_spacing: f32,
    /// Extra space between letters, in heights.
    pub letter_spacing: f32,
    /// 0 aligns lines left, 0.5 centres them, and 1 aligns them right.
    pub align: f32,
}

/// How a flat face becomes a solid.
#[derive(Clone, Copy)]
pub struct Extrusion {
    /// The size along z, in metres.
    pub depth: f32,
    /// The radius of the front and back edges, in metres. It narrows where a stroke or the depth has no room for it.
    pub bevel: f32,
}

/// Solid text, or a solid drawing.
#[derive(Clone, Debug, PartialEq)]
pub struct Relief {
    /// At least one. They do not overlap.
    pub pieces: Vec<Piece>,
    /// What could not be shown, as noun phrases for a warning.
    pub omissions: Vec<String>,
}

/// A letter with its accents, a run of letters that touch, or a connected region of one colour.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Wound outward, and watertight once equal positions are welded.
    pub triangles: Vec<[u32; 3]>,
    /// A coarser copy of the face, as anticlockwise convex polygons.
    pub convex_parts: Vec<Vec<Vec2>>,
    /// A drawing's paint, in sRGB. Text has none.
    pub color: Option<[u8; 3]>,
}

fn check_positive(name: &str, value: f32) -> Result<(), String> {
    if value.is_finite() && value > 0.0 {
        return Ok(());
    }
    Err(format!("the {name} must be a number above 0, not {value}"))
}

/// The error for input that leaves no piece.
fn nothing_to_show(problem: &str, omissions: &[String]) -> String {
    if omissions.is_empty() {
        return problem.into();
    }
    format!("{problem}; these are left out: {}", omissions.join("; "))
}
