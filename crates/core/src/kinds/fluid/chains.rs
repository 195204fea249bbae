//! Wets the chains that are in a liquid, and hands their drag back to it.

use bevy::math::Vec3A;
use kinetarium_solvers::{
    box_tree::Aabb,
    chain::Chain,
    fluid::{Fluid, Probes},
};

use super::FluidState;
use crate::{kinds::chain::EveryStrand, prelude::*};

/// Puts probes on the chains that reach into a box, which is relative to `origin`.
pub fn place_probes(
    probes: &mut Probes,
    strands: &mut EveryStrand,
    origin: DVec3,
    bounds: (Vec3A, Vec3A),
    spacing: f32,
) {
    let mut number = 0;
    strands.for_each(|strands| {
        let offset = (strands.origin() - origin).as_vec3();
        if let Some(radii) = strands.solid_radii() {
            for (chain, number) in strands.chains.iter().zip(number..) {
                probes.add(number, chain, offset, radii, bounds, spacing);
            }
        }
        number += strands.chains.len();
    });
}

/// Lists boxes that hold all the particles that this tick's and the next tick's probes can reach, within `reach`.
pub fn watch(strands: &mut EveryStrand, liquid: &FluidState, reach: Aabb, seconds: f32, boxes: &mut Vec<Aabb>) {
    const POINTS_IN_A_BOX: usize = 8;
    strands.for_each(|strands| {
        let offset = (strands.origin() - liquid.origin).as_vec3a();
        let margin = 3.0 * liquid.spacing as f32 + strands.speed() * seconds;
        for chain in strands.chains.iter().filter(|_| strands.solid_radii().is_some()) {
            for first in (0..chain.positions.len()).step_by(POINTS_IN_A_BOX - 1) {
                let points = chain.positions[first..].iter().take(POINTS_IN_A_BOX);
                let bounds = Aabb::of(points.map(|&point| Vec3A::from(point) + offset)).grown(margin);
                boxes.extend(bounds.overlaps(&reach).then_some(bounds));
            }
        }
    });
}

pub fn wet(probes: &mut Probes, strands: &mut EveryStrand, liquid: &Fluid, gravity: Vec3, seconds: f32) {
    for_each_chain(strands, |number, chain| {
        probes.wet(number, chain, liquid, gravity, seconds)
    });
}

pub fn take_back_drag(probes: &mut Probes, strands: &mut EveryStrand, liquid: &mut Fluid) {
    if !probes.is_empty() {
        for_each_chain(strands, |number, chain| probes.collect(number, chain));
        probes.push(liquid);
        probes.clear();
    }
}

pub fn dry(strands: &mut EveryStrand) {
    for_each_chain(strands, |_, chain| chain.wetting.clear());
}

/// Visits every chain, with the number that its probes have.
fn for_each_chain(strands: &mut EveryStrand, mut visit: impl FnMut(usize, &mut Chain)) {
    let mut number = 0;
    strands.for_each(|strands| {
        for chain in &mut strands.chains {
            visit(number, chain);
            number += 1;
        }
    });
}
