//! Chains as tubes, ribbons, locks of hair and beads.

use std::f32::consts::{PI, TAU};

use bevy::{
    color::ColorToComponents,
    math::{Affine3A, Vec2, Vec4},
};
use kinetarium_solvers::{chain::align, random::Random};

use super::{Chain, ChainStyle};
use crate::{
    draw::{Canvas, DrawView, Figure, Paint, Sheet, spline},
    library::Primitive,
    prelude::*,
    track::Shown,
};

/// About how many vertices one object's chains may take. Past it they are drawn more coarsely.
const VERTEX_BUDGET: usize = 120_000;
/// The number of rings along a smooth strand.
const RINGS: usize = 48;

/// The surface `Hair` draws this many for each strand of a lock.
const FINE_HAIRS: usize = 10;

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
    pub finish: Finish,
    pub glow: f64,
}

pub fn paint(chains: Query<(&Active<Chain>, &Shown, &mut Canvas)>) {
    for (settings, shown, mut canvas) in chains {
        let look = Look {
            style: &settings.style,
            colors: &settings.colors,
            finish: settings.finish,
            glow: settings.glow,
        };
        paint_strands(&shown.points, settings.segments, &look, &mut canvas);
    }
}

/// `points` are strands of `segments` each, one after another.
pub fn paint_strands(points: &[Point], segments: u32, look: &Look, canvas: &mut Canvas) {
    let segments = segments as usize;
    let strands = points.chunks_exact(segments + 1);
    let hairs = match *look.style {
        ChainStyle::Beads => return canvas.balls(points, &look.colors.into(), look.finish, look.glow),
        ChainStyle::Lock { strands } => strands as usize,
        _ => 1,
    };
    let allowance = VERTEX_BUDGET / strands.len().max(1);
    let rings = (allowance / hairs / 8).clamp(segments.min(RINGS), RINGS.max(2 * segments));
    let colors: Vec<Vec3> = (0..=rings)
        .map(|ring| look.colors.at(ring as f32 / rings as f32).linear().to_vec3())
        .collect();

    let mut sheet = Sheet::new(Primitive::default(), Paint::white(look.finish).with_glow(look.glow));
    let mut ends = Vec::new();
    for (number, strand) in strands.enumerate() {
        let mut line = smooth(strand, &colors);
        match *look.style {
            ChainStyle::Tube { taper } => {
                for ring in &mut line {
                    ring.radius *= 1.0 - taper as f32 * ring.share;
                }
                tube(&line, (allowance / rings).clamp(4, 14), &mut sheet);
            }
            ChainStyle::Ribbon { width, twist_deg } => {
                ribbon(&line, width as f32, twist_deg.to_radians() as f32, &mut sheet);
            }
            ChainStyle::Lock { .. } if look.finish.surface == Surface::Hair => {
                let count = (FINE_HAIRS * hairs).min(allowance / rings / 2).max(1);
                fine_lock(&line, count, number, &canvas.view, &mut sheet);
            }
            ChainStyle::Lock { .. } => lock(&line, hairs.min(allowance / rings / 4).max(1), number, &mut sheet),
            ChainStyle::Beads => {}
        }
        ends.push(sheet.positions.len());
    }
    if canvas.view.is_capturing && !ends.is_empty() && points.len() <= u16::MAX.into() {
        canvas.captured.figures.push(bind(sheet, points, segments, &ends));
    } else {
        canvas.sheets.add(sheet);
    }
}

/// The sheet as a skin, with a bone at each point. `ends` has the number of vertices up to the end of each strand.
fn bind(sheet: Sheet, points: &[Point], segments: usize, ends: &[usize]) -> Figure {
    let mut bones = Vec::new();
    let mut influences = Vec::new();
    for (number, (strand, &end)) in points.chunks_exact(segments + 1).zip(ends).enumerate() {
        let first = bones.len();
        for (joint, ring) in smooth(strand, &vec![Vec3::ONE; segments + 1]).iter().enumerate() {
            let parent = (joint > 0).then(|| first + joint - 1);
            let transform = Affine3A::from_rotation_translation(ring.rotation, ring.centre);
            bones.push((format!("strand{number}_joint{joint}"), parent, transform));
        }
        // A vertex's v is its share of the way along.
        for uv in &sheet.uvs[0][influences.len()..end] {
            let along = uv.y * segments as f32;
            let joint = (along as usize).min(segments - 1);
            let [before, after] = [0, 1].map(|step| (first + joint + step) as u16);
            let share = along - joint as f32;
            influences.push([(before, 1.0 - share), (after, share), (before, 0.0), (before, 0.0)]);
        }
    }
    let look = sheet.look();
    Figure::bound(bones, vec![(sheet.primitive, influences, look)])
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
    let first = &line[0];
    let last = &line[line.len() - 1];
    let rings = [(first, -PI / 2.0), (first, -PI / 4.0)]
        .into_iter()
        .chain(line.iter().map(|ring| (ring, 0.0)))
        .chain([(last, PI / 4.0), (last, PI / 2.0)]);
    let around: Vec<Vec2> = (0..=sides)
        .map(|side| Vec2::from_angle(TAU * side as f32 / sides as f32))
        .collect();
    for (ring, latitude) in rings {
        let (along, out) = latitude.sin_cos();
        for (number, side) in around.iter().enumerate() {
            let normal = ring.rotation * Vec3::new(side.x * out, along, side.y * out);
            sheet.uvs[0].push(Vec2::new(number as f32 / sides as f32, ring.share));
            sheet.positions.push(ring.centre + normal * ring.radius);
            sheet.normals.push(normal);
            sheet.colors.push(ring.color.extend(1.0));
        }
    }
    sheet.triangulate_grid(line.len() + 4, sides + 1);
}

fn ribbon(line: &[Ring], width: f32, twist: f32, sheet: &mut Sheet) {
    for ring in line {
        let rotation = ring.rotation * Quat::from_rotation_y(twist * ring.share);
        sheet
            .positions
            .extend([-0.5, 0.5].map(|side| ring.centre + rotation * Vec3::X * side * width));
        sheet.uvs[0].extend([0.0, 1.0].map(|side| Vec2::new(side, ring.share)));
        sheet.normals.extend([rotation * Vec3::NEG_Z; 2]);
        sheet.colors.extend([ring.color.extend(1.0); 2]);
    }
    sheet.triangulate_grid(line.len(), 2);
}

fn lock(line: &[Ring], strands: usize, seed: usize, sheet: &mut Sheet) {
    for_each_hair(line, strands, seed, |hair| tube(hair, 4, sheet));
}

/// Strips that face the eye. They take the lock's own normal, so that one highlight runs across them all.
fn fine_lock(line: &[Ring], strands: usize, seed: usize, view: &DrawView, sheet: &mut Sheet) {
    for_each_hair(line, strands, seed, |hair| {
        for (ring, middle) in hair.iter().zip(line) {
            let along = ring.rotation * Vec3::Y;
            let sight = (view.eye.as_vec3() - ring.centre)
                .reject_from_normalized(along)
                .normalize_or(Vec3::Z);
            let outward = (ring.centre - middle.centre) / middle.radius.max(1e-6);
            // Little light gets to the hairs inside.
            let color = ring.color * (0.45 + 0.65 * outward.length().min(1.0));
            let half = sight.cross(along) * ring.radius * 0.6;
            sheet.positions.extend([ring.centre - half, ring.centre + half]);
            sheet.uvs[0].extend([0.0, 1.0].map(|side| Vec2::new(side, ring.share)));
            sheet.normals.extend([(outward + 0.6 * sight).normalize_or(sight); 2]);
            sheet.colors.extend([color.extend(1.0); 2]);
        }
        sheet.triangulate_grid(hair.len(), 2);
    });
}

/// Hairs round the line: gathered at the root, full in the middle, and ending at different lengths.
fn for_each_hair(line: &[Ring], strands: usize, seed: usize, mut visit: impl FnMut(&[Ring])) {
    let thickness = 1.9 / (strands as f32).sqrt();
    for strand in 0..strands {
        let mut random = Random::for_item(seed as u64, strand as u64);
        let mut between = |low, high| random.between(low, high) as f32;
        let out = between(0.0, 1.0).sqrt();
        let angle = between(0.0, 6.3);
        let curl = between(-1.0, 1.0);
        let tint = between(0.55, 1.25);
        let reach = between(1.0 - 0.4 * f64::from(out), 1.0);
        let stray = between(0.0, 1.0).powi(3);
        let hair = |ring: &Ring| {
            let share = ring.share;
            let own_share = (share / reach).min(1.0);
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
        visit(&line[..kept].iter().map(hair).collect::<Vec<Ring>>());
    }
}
