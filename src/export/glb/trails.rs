//! Trails as tubes. Each keeps one number of knots, so that morph targets can move it.

use std::collections::BTreeMap;

use bevy::prelude::*;
use kinetarium_core::{draw::Knot, library::Primitive};
use serde_json::json;

use super::{Document, meshes::MovingSurface};
use crate::export::tubes;

/// Past this many bytes, one object's trails stand still.
const MAX_BYTES: usize = 128 << 20;
/// A trail with more knots than this is thinned, down to a quarter of them.
const FINE_KNOTS: usize = 96;

type Lines = Vec<(u64, Vec<Knot>)>;

#[derive(Default)]
pub struct Trails {
    frames: Vec<(u64, Lines)>,
    bytes: usize,
    /// Whether only the latest frame is kept.
    is_still: bool,
}

fn is_same(a: &Lines, b: &Lines) -> bool {
    let positions = |lines: &Lines| Vec::from_iter(lines.iter().flat_map(|(_, knots)| knots).map(|knot| knot.position));
    positions(a) == positions(b)
}

impl Trails {
    pub fn add(&mut self, frame: u64, mut lines: Lines, can_move: bool) {
        lines.retain(|(_, knots)| knots.len() > 1);
        self.bytes += lines
            .iter()
            .map(|(_, knots)| size_of_val(knots.as_slice()))
            .sum::<usize>();
        if !can_move || self.bytes > 4 * MAX_BYTES {
            if lines.is_empty() {
                return;
            }
            self.is_still |= self.frames.last().is_some_and(|(_, latest)| !is_same(latest, &lines));
            self.frames.clear();
        }
        self.frames.push((frame, lines));
    }

    /// Returns whether all their motion is in the file.
    pub fn write(mut self, node: usize, document: &mut Document) -> bool {
        let moving_bytes = |trails: &Self| {
            let knots: usize = trails.fullest().values().map(|knots| thinned(knots.len())).sum();
            knots * tubes::SIDES * size_of::<Vec3>() * trails.frames.len()
        };
        if self.frames.len() > 1 && moving_bytes(&self) > MAX_BYTES {
            self.is_still = true;
            self.frames.retain(|(_, lines)| !lines.is_empty());
            self.frames.drain(..self.frames.len() - 1);
        }
        let fullest = self.fullest();
        let mut surface = MovingSurface::default();
        for (frame, lines) in &self.frames {
            let lines: BTreeMap<u64, &[Knot]> = lines.iter().map(|(id, knots)| (*id, knots.as_slice())).collect();
            let mut mesh = Primitive::default();
            for (id, model) in &fullest {
                let count = if self.frames.len() > 1 {
                    thinned(model.len())
                } else {
                    model.len()
                };
                let absent = [Knot {
                    half_width: 0.0,
                    ..model[0]
                }];
                let mut knots = tubes::resampled(lines.get(id).copied().unwrap_or(&absent), count);
                for (knot, colored) in knots.iter_mut().zip(tubes::resampled(model, count)) {
                    knot.color = tubes::within_white(colored.color.truncate()).extend(colored.color.w);
                }
                tubes::add(&knots, &mut mesh);
            }
            surface.add(*frame, mesh);
        }
        let material = json!({
            "name": "Trail",
            "alphaMode": "BLEND",
            "pbrMetallicRoughness": {"metallicFactor": 0},
            "extensions": {"KHR_materials_unlit": {}},
        });
        document.uses("KHR_materials_unlit");
        surface.write(node, document.push("materials", material), document);
        !self.is_still
    }

    /// Each line as it was when it had the most knots.
    fn fullest(&self) -> BTreeMap<u64, &[Knot]> {
        let mut all: BTreeMap<u64, &[Knot]> = BTreeMap::new();
        for (id, knots) in self.frames.iter().flat_map(|(_, lines)| lines) {
            let known = all.entry(*id).or_default();
            if knots.len() > known.len() {
                *known = knots;
            }
        }
        all
    }
}

fn thinned(knots: usize) -> usize {
    knots.min(FINE_KNOTS.max(knots / 4))
}
