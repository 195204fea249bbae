//! The shapes `Text` and `Svg` as models, each made once.

use std::sync::{Arc, PoisonError};

use bevy::{color::ColorToComponents, math::Vec3};

use super::{
    Library, Primitive, Triangles, read_bytes,
    relief::{self, Extrusion, Piece, TextStyle},
};
use crate::{
    settings::Color,
    shape::{Alignment, Shape},
};

/// How many are kept. A slider makes a new one in each frame.
const MAX_KEPT: usize = 256;

#[derive(Debug)]
pub struct Lettering {
    pub whole: Arc<Triangles>,
    /// Each letter or region, centred on its own box, with the place of that centre.
    pub pieces: Vec<(Arc<Triangles>, Vec3)>,
    pub omissions: Vec<String>,
}

/// A font or a drawing, as it is on the disk.
#[derive(Debug, PartialEq)]
pub struct FileBytes(Vec<u8>);

/// Those that were made last, newest last, each with its shape and its file.
pub type Kept = Vec<(Shape, Option<Arc<FileBytes>>, Arc<Lettering>)>;

impl Library {
    /// There is none for any other shape.
    pub fn lettering(&self, shape: &Shape) -> Option<Result<Arc<Lettering>, String>> {
        let name = match shape {
            Shape::Text { font, .. } => font.as_ref().filter(|font| !font.0.is_empty()),
            Shape::Svg { path, .. } => Some(path),
            _ => return None,
        };
        let read = |name| self.get(name, |path| read_bytes(path).map(FileBytes));
        let made = name.map(read).transpose().and_then(|file| {
            let kept = || self.letterings.lock().unwrap_or_else(PoisonError::into_inner);
            let is_same = |own: &&(Shape, Option<Arc<FileBytes>>, _)| {
                own.0 == *shape && own.1.as_ref().map(Arc::as_ptr) == file.as_ref().map(Arc::as_ptr)
            };
            if let Some((.., known)) = kept().iter().rfind(is_same) {
                return Ok(Arc::clone(known));
            }
            let made = Arc::new(make(shape, file.as_ref().map(|file| file.0.as_slice()))?);
            let mut kept = kept();
            let excess = (kept.len() + 1).saturating_sub(MAX_KEPT);
            kept.drain(..excess);
            kept.push((shape.clone(), file, made.clone()));
            Ok(made)
        });
        Some(made)
    }
}

fn make(shape: &Shape, file: Option<&[u8]>) -> Result<Lettering, String> {
    let extrusion = |depth: f64, bevel: f64| Extrusion {
        depth: depth as f32,
        bevel: bevel as f32,
    };
    let (relief, depth) = match *shape {
        Shape::Text {
            ref text,
            height,
            depth,
            bevel,
            align,
            line_spacing,
            letter_spacing,
            ..
        } => {
            let style = TextStyle {
                font: file,
                height: height as f32,
                line_spacing: line_spacing as f32,
                letter_spacing: letter_spacing as f32,
                align: match align {
                    Alignment::Left => 0.0,
                    Alignment::Centre => 0.5,
                    Alignment::Right => 1.0,
                },
            };
            (relief::text(text, &style, &extrusion(depth, bevel))?, depth)
        }
        Shape::Svg { fit, depth, bevel, .. } => {
            let fit = fit.map(|fit| fit as f32);
            (
                relief::svg(file.unwrap_or_default(), fit, &extrusion(depth, bevel))?,
                depth,
            )
        }
        _ => return Err("it is no lettering".into()),
    };
    let alone = |piece: &Piece| {
        let corners = || piece.positions.iter().copied();
        let centre = corners()
            .fold(Vec3::MAX, Vec3::min)
            .midpoint(corners().fold(Vec3::MIN, Vec3::max));
        Ok((solid(std::slice::from_ref(piece), centre, depth as f32)?, centre))
    };
    Ok(Lettering {
        whole: solid(&relief.pieces, Vec3::ZERO, depth as f32)?,
        pieces: relief.pieces.iter().map(alone).collect::<Result<_, String>>()?,
        omissions: relief.omissions,
    })
}

/// Pieces as one model, with `origin` at its own.
fn solid(pieces: &[Piece], origin: Vec3, depth: f32) -> Result<Arc<Triangles>, String> {
    let mut all = Primitive::default();
    let mut convex_parts = Vec::new();
    for piece in pieces {
        let color = piece.color.map(|color| Color(color).linear().to_vec4());
        all.append(&Primitive {
            positions: piece.positions.iter().map(|position| position - origin).collect(),
            normals: piece.normals.clone(),
            colors: color.map_or_else(Vec::new, |color| vec![color; piece.positions.len()]),
            indices: piece.triangles.as_flattened().into(),
            ..Primitive::default()
        });
        for polygon in &piece.convex_parts {
            let prism = polygon
                .iter()
                .flat_map(|corner| [-0.5, 0.5].map(|side| corner.extend(side * depth) - origin));
            convex_parts.push(prism.collect());
        }
    }
    Ok(Arc::new(Triangles {
        convex_parts,
        ..Triangles::weld(vec![all])?
    }))
}
