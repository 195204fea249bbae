//! A wall holds the liquid off by showing it its mirror image.
//!
//! The image of neighbour j is at the squared distance r² + 4 dᵢ dⱼ from particle i, where d is the height over the
//! wall. It has its neighbour's pressure and sliding velocity, so its weight is simply added to that neighbour's. What
//! remains acts along the normal, and is exact where the speed toward the wall grows in proportion to the height.
//!
//! The liquid then ends at a wall as if it went on. A wall that only repelled would pack a stiff layer of particles
//! against itself, which damps waves. The images are the ghost particles of Colagrossi and Landrini (2003), "Numerical
//! Simulation of Interfacial Flows by Smoothed Particle Hydrodynamics".

use fearless_simd::{f32x8, prelude::*};

use super::{kernel, search::Offsets, walls::BoundaryContact};
use crate::lanes::{LANES, SoaVec3};

/// The most walls that one particle is mirrored in, as in the corner of a box.
pub const MAX_MIRRORS: usize = 3;
/// An image fades out as its particle comes within this height of the wall's plane, beyond which a curved wall has none.
pub const FADE_HEIGHT: f32 = 0.25;
/// A particle with Σ g (dⱼ − dᵢ) of this much has a layer of liquid over it.
pub const COVERED: f32 = 0.25;
/// No particle of a film is further from its wall.
pub const FILM_HEIGHT: f32 = 0.9;

/// Adds the images in a particle's walls to its neighbours' `weights`, sets each contact's `gradient` and `thinness`,
/// and returns the images' density.
#[inline(always)]
pub fn reflect<S: Simd>(
    simd: S,
    contacts: &mut [BoundaryContact],
    offsets: &Offsets,
    weights: &mut [[f32; LANES]],
) -> f32 {
    match contacts {
        [a] => reflect_in(simd, [a], offsets, weights),
        [a, b] => reflect_in(simd, [a, b], offsets, weights),
        [a, b, c, ..] => reflect_in(simd, [a, b, c], offsets, weights),
        [] => 0.0,
    }
}

#[inline(always)]
fn reflect_in<S: Simd, const WALLS: usize>(
    simd: S,
    contacts: [&mut BoundaryContact; WALLS],
    offsets: &Offsets,
    weights: &mut [[f32; LANES]],
) -> f32 {
    // Each set of walls, as bits, gives an image. Only square corners have images of images.
    let mut coverages = [1.0; 1 << MAX_MIRRORS];
    for set in 1..1usize << WALLS {
        let wall = set.trailing_zeros() as usize;
        let others = set & (set - 1);
        coverages[set] = coverages[others] * contacts[wall].coverage;
        for other in (0..WALLS).filter(|other| others >> other & 1 == 1) {
            coverages[set] *= 1.0 - contacts[wall].normal.dot(contacts[other].normal).abs();
        }
    }

    let zero = f32x8::splat(simd, 0.0);
    let mut density = zero;
    let mut gradients = [zero; WALLS];
    let mut covers = [zero; WALLS];
    let [xs, ys, zs] = &offsets.0;
    let axes = (xs.as_chunks().0.iter()).zip(ys.as_chunks().0).zip(zs.as_chunks().0);
    for (slots, ((x, y), z)) in weights.iter_mut().zip(axes) {
        let offset = SoaVec3 {
            x: f32x8::load_array_ref(simd, x),
            y: f32x8::load_array_ref(simd, y),
            z: f32x8::load_array_ref(simd, z),
        };
        let mut weights = f32x8::load_array_ref(simd, slots);
        let mut heights = [zero; WALLS];
        for wall in 0..WALLS {
            let rise = offset.dot(SoaVec3::splat(simd, contacts[wall].normal));
            covers[wall] = weights.mul_add(rise, covers[wall]);
            heights[wall] = (rise + contacts[wall].height()).max(0.0);
        }
        for (set, &coverage) in coverages.iter().enumerate().take(1 << WALLS).skip(1) {
            let mut squared = offset.dot(offset);
            let mut share = f32x8::splat(simd, coverage);
            for wall in (0..WALLS).filter(|wall| set >> wall & 1 == 1) {
                squared = heights[wall].mul_add(4.0 * contacts[wall].height(), squared);
                share *= (heights[wall] * FADE_HEIGHT.recip()).min(1.0);
            }
            let (value, weight) = kernel::evaluate(simd, squared);
            density = value.mul_add(share, density);
            weights += weight * share;
            for wall in (0..WALLS).filter(|wall| set >> wall & 1 == 1) {
                gradients[wall] = (weight * share).mul_add(heights[wall], gradients[wall]);
            }
        }
        weights.store_array(slots);
    }
    for (wall, contact) in contacts.into_iter().enumerate() {
        contact.gradient = 4.0 * gradients[wall].reduce_sum();
        let bareness = (1.0 - covers[wall].reduce_sum() / COVERED).clamp(0.0, 1.0);
        contact.thinness = bareness * (3.0 * (FILM_HEIGHT - contact.distance)).clamp(0.0, 1.0);
    }
    density.reduce_sum()
}
