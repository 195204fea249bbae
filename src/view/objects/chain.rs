//! Chains as tubes, ribbons, locks of hair and beads.

use std::f32::consts::{PI, TAU};

use bevy::prelude::*;
use kinetarium_solvers::{chain::align, random::Random};

use crate::{
    scene::{ChainStyle, Palette, Surface},
    sim::Point,
    view::{canvas::Canvas, shapes::spline, sheets::Sheet, solids::Paint},
};

/// About how many vertices one object's chains may take. Past it they are drawn more coarsely.
const VERTEX_BUDGET: usize = 120_000;
/// The number of rings along a smooth strand.
const RINGS: usize = 48;

/// A place on the smooth line through a strand's points.
#[derive(Clone, Copy)]
struct Ring {
    centre: Vec3,
    /// Its y runs along the line.
    rotation: Quat,
    radius: f32,
    share: f32,
    color: Vec3,
}

pub struct Look<'a> {
    pub style: &'a ChainStyle,
    pub colors: &'a Palette,
    pub surface: Surface,
    pub glow: f64,
}

/// `points` are strands of `segments` each, one after another.
pub fn draw(points: &[Point], segments: u32, look: &Look, canvas: &mut Canvas) {
    let (segments, strands) = (segments as usize, points.len() / (segments as usize + 1));
    let copies = if let ChainStyle::Lock { strands } = look.style {
        *strands as usize
    } else {
        1
    };
    let allowance = VERTEX_BUDGET / strands.max(1);
    let rings = (allowance / copies / 8).clamp(segments.min(RINGS), RINGS.max(2 * segments));
    let colors: Vec<Vec3> = (0..=rings)
        .map(|ring| look.colors.at(ring as f32 / rings as f32).linear().to_vec3())
        .collect();

    let mut sheet = Sheet::new(look.surface, look.glow);
    for (number, strand) in points.chunks_exact(segments + 1).enumerate() {
        let line = smooth(strand, &colors);
        match *look.style {
            ChainStyle::Tube { taper } => {
                let tapered = |ring: &Ring| Ring {
                    radius: ring.radius * (1.0 - taper as f32 * ring.share),
                    ..*ring
                };
                tube(
                    &line.iter().map(tapered).collect::<Vec<Ring>>(),
                    (allowance / rings).clamp(4, 14),
                    &mut sheet,
                );
            }
            ChainStyle::Ribbon { width, twist_deg } => {
                ribbon(&line, width as f32, twist_deg.to_radians() as f32, &mut sheet)
            }
            ChainStyle::Lock { .. } => lock(&line, copies.min(allowance / rings / 4).max(1), number, &mut sheet),
            ChainStyle::Beads => strand.iter().for_each(|point| {
                canvas.ball(
                    point.position,
                    point.radius.into(),
                    Paint {
                        color: look.colors.at(point.shade),
                        glow: look.glow,
                        surface: look.surface,
                    },
                );
            }),
        }
    }
    canvas.sheets.push(sheet);
}

/// One ring for each colour, with no twist from one to the next.
fn smooth(strand: &[Point], colors: &[Vec3]) -> Vec<Ring> {
    let controls: Vec<Vec4> = strand
        .iter()
        .map(|point| point.position.as_vec3().extend(point.radius))
        .collect();
    let mut rotation = strand[0].rotation;
    let ring = |(number, &color): (usize, &Vec3)| {
        let share = number as f32 / (colors.len() - 1) as f32;
        let (place, slope) = spline(&controls, share);
        rotation = align(rotation, Vec3::Y, slope.truncate());
        Ring {
            centre: place.truncate(),
            rotation,
            radius: place.w,
            share,
            color,
        }
    };
    colors.iter().enumerate().map(ring).collect()
}

/// A tube with round ends.
fn tube(line: &[Ring], sides: usize, sheet: &mut Sheet) {
    let (first, last) = (&line[0], &line[line.len() - 1]);
    let rings = [(first, -PI / 2.0), (first, -PI / 4.0)]
        .into_iter()
        .chain(line.iter().map(|ring| (ring, 0.0)))
        .chain([(last, PI / 4.0), (last, PI / 2.0)]);
    let around: Vec<Vec2> = (0..=sides)
        .map(|side| Vec2::from_angle(TAU * side as f32 / sides as f32))
        .collect();
    for (ring, latitude) in rings {
        let (along, out) = latitude.sin_cos();
        for normal in around
            .iter()
            .map(|side| ring.rotation * Vec3::new(side.x * out, along, side.y * out))
        {
            sheet.positions.push(ring.centre + normal * ring.radius);
            sheet.normals.push(normal);
            sheet.colors.push(ring.color.extend(1.0));
        }
    }
    sheet.stitch(line.len() + 4, sides + 1);
}

fn ribbon(line: &[Ring], width: f32, twist: f32, sheet: &mut Sheet) {
    for ring in line {
        let rotation = ring.rotation * Quat::from_rotation_y(twist * ring.share);
        sheet
            .positions
            .extend([-0.5, 0.5].map(|side| ring.centre + rotation * Vec3::X * side * width));
        sheet.normals.extend([rotation * Vec3::NEG_Z; 2]);
        sheet.colors.extend([ring.color.extend(1.0); 2]);
    }
    sheet.stitch(line.len(), 2);
}

/// Thin tubes round the line: gathered at the root, full in the middle, and ending at different lengths.
fn lock(line: &[Ring], strands: usize, seed: usize, sheet: &mut Sheet) {
    let thickness = 1.9 / (strands as f32).sqrt();
    for strand in 0..strands {
        let mut random = Random::for_item(seed as u64, strand as u64);
        let mut between = |low, high| random.between(low, high) as f32;
        let (out, angle, curl, tint) = (
            between(0.0, 1.0).sqrt(),
            between(0.0, 6.3),
            between(-1.0, 1.0),
            between(0.55, 1.25),
        );
        let (reach, stray) = (between(1.0 - 0.4 * f64::from(out), 1.0), between(0.0, 1.0).powi(3));
        let hair = |ring: &Ring| {
            let (share, own_share) = (ring.share, (ring.share / reach).min(1.0));
            let fullness = 0.42 + 0.75 * (PI * share.powf(0.62)).sin().max(0.0) + 1.1 * stray * share * share;
            let side = Vec2::from_angle(angle + curl * share) * out * fullness * ring.radius;
            let radius = ring.radius * thickness.min(1.0) * 0.62 * (1.02 - own_share.powi(4));
            Ring {
                centre: ring.centre + ring.rotation * Vec3::new(side.x, 0.0, side.y),
                radius,
                color: ring.color * tint,
                ..*ring
            }
        };
        let kept = ((line.len() as f32 * reach).ceil() as usize).clamp(2, line.len());
        tube(&line[..kept].iter().map(hair).collect::<Vec<Ring>>(), 4, sheet);
    }
}
