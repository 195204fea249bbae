//! Where the bodies of a stack start.

use bevy::math::UVec3;

use super::{Stack, StackLayout};
use crate::{
    prelude::*,
    shape::{Region, rotation},
};

/// How far past its balance the first domino leans, in radians.
const TIPPING: f64 = 0.12;

/// Where a body stands in the stack's own space.
struct Foot {
    /// The middle of its underside.
    position: DVec3,
    rotation: DQuat,
    shade: f64,
}

pub fn own_bounds(settings: &Stack, library: &Library) -> Region {
    settings.shape.bounds(DVec3::ZERO, DQuat::IDENTITY, library)
}

/// Each body at the start, from the bottom up.
pub fn lay_out(settings: &Stack, own: &Region, library: &Library) -> Vec<Point> {
    let size = own.max - own.min;
    let pitch = size + DVec3::new(settings.gap, 0.0, settings.gap);
    let mut feet: Vec<Foot> = Vec::new();
    let mut layers = |count: u32, sides: &dyn Fn(u32) -> (u32, u32)| {
        for layer in 0..count {
            let (across, deep) = sides(layer);
            let middle = DVec3::new(f64::from(across - 1), 0.0, f64::from(deep - 1)) / 2.0;
            let cells = (0..across * deep).map(|cell| UVec3::new(cell % across, layer, cell / across).as_dvec3());
            feet.extend(cells.map(|cell| Foot {
                position: (cell - middle) * pitch,
                rotation: DQuat::IDENTITY,
                shade: f64::from(layer) / f64::from(count.max(2) - 1),
            }));
        }
    };
    match settings.layout {
        StackLayout::Grid { counts } => layers(counts.y, &|_| (counts.x, counts.z)),
        StackLayout::Wall { columns, rows } => {
            layers(rows, &|_| (columns, 1));
            for (row, course) in feet.chunks_mut(columns as usize).enumerate() {
                for foot in course.iter_mut() {
                    foot.position.x += pitch.x * if row % 2 == 0 { -1.0 } else { 1.0 } / 6.0;
                }
            }
        }
        StackLayout::Letters { stagger } => {
            let letters = settings.letters(library);
            let pieces = letters.as_ref().map_or(&[][..], |letters| &letters.pieces);
            feet.extend(pieces.iter().zip(0..).map(|((_, centre), number): (_, u32)| Foot {
                position: centre.as_dvec3() + DVec3::Y * stagger * f64::from(number),
                rotation: DQuat::IDENTITY,
                shade: f64::from(number) / (pieces.len().max(2) - 1) as f64,
            }));
        }
        StackLayout::Pyramid { levels } => layers(levels, &|level| (levels - level, levels - level)),
        StackLayout::Dominoes {
            count,
            pitch,
            turn_deg,
            push,
        } => {
            let stride = DVec3::X * (pitch * size.y).max(size.x);
            let mut foot = DVec3::ZERO;
            for index in (0..count).map(f64::from) {
                feet.push(Foot {
                    position: foot,
                    rotation: DQuat::from_rotation_y(turn_deg.to_radians() * index),
                    shade: index / f64::from(count.max(2) - 1),
                });
                foot += DQuat::from_rotation_y(turn_deg.to_radians() * (index + 0.5)) * stride;
            }
            if push {
                let lean = DQuat::from_rotation_z(-size.x.atan2(size.y) - TIPPING);
                let edge = DVec3::X * size.x / 2.0;
                feet[0] = Foot {
                    position: edge - lean * edge,
                    rotation: lean,
                    shade: 0.0,
                };
            }
        }
    }
    let whole_turn = rotation(settings.rotation_deg);
    let sole = own.min.midpoint(own.max).with_y(own.min.y);
    let point = |(index, foot): (u64, Foot)| Point {
        rotation: (whole_turn * foot.rotation).as_quat(),
        ..Point::new(
            index,
            settings.position + whole_turn * (foot.position - foot.rotation * sole),
            0.0,
            foot.shade as f32,
        )
    };
    (0..).zip(feet).map(point).collect()
}

pub fn outline(settings: &Stack, library: &Library, points: &mut Vec<DVec3>) {
    let own = own_bounds(settings, library);
    let mut all = Region {
        min: DVec3::MAX,
        max: DVec3::MIN,
    };
    let letters = settings.letters(library);
    for point in lay_out(settings, &own, library) {
        let piece = letters.as_ref().map(|letters| &letters.pieces[point.index as usize].0);
        let own = piece.map_or(own.clone(), |piece| Region {
            min: piece.low.into(),
            max: piece.high.into(),
        });
        for corner in own
            .corners()
            .map(|corner| point.position + point.rotation.as_dquat() * corner)
        {
            all.min = all.min.min(corner);
            all.max = all.max.max(corner);
        }
    }
    // With room at its foot for what falls.
    let spill = DVec3::new(0.25, 0.0, 0.25) * (all.max.y - all.min.y);
    points.extend(
        all.corners().chain(
            Region {
                min: all.min - spill,
                max: (all.max + spill).with_y(all.min.y),
            }
            .corners(),
        ),
    );
}
