//! A sheet: stretch, shear, bending, the air on it and the gas in it.

use glam::{Vec2, Vec3, Vec3A};
use rayon::prelude::*;

use super::{
    Pass, SLICE_RATE,
    body::ease_by_ratio,
    fabric::{Fabric, hinge_normal},
    kernels::{self, Air, Hinges, Springs},
    points::Points,
};
use crate::{field::Surroundings, lanes::with_simd};

/// The share by which one sweep may soften a spring or a hinge.
const SOFTENING: f32 = 0.04;
/// The strain that the solver's own softness may give a sheet that hangs by its weight.
const ALLOWED_SAG: f32 = 0.02;
/// A sheet that its own weight strains by more than this is to show its true stiffness.
const VISIBLE_SAG: f32 = 0.005;
/// The most substeps a second that a load from outside calls for.
const LOADED_RATE: f32 = 3840.0;
/// Fabric locks at the strain that this tension in N/m gives, or at the second figure if that is more.
const LOCKING: (f32, f32) = (60.0, 0.01);
/// The air's friction along the sheet, as a share of its drag across it.
const SKIN_FRICTION: f32 = 0.02;
/// About what share of the air's full push a fluttering sheet feels.
const FLUTTER: f32 = 0.1;
/// The gas's pressure falls with this power of its volume, which keeps a soft balloon from running away.
const GAS_EXPONENT: f32 = 2.0;
/// The density in kg/m³ of its fibres, for floating.
const FIBRE_DENSITY: f32 = 1200.0;

/// What one point of a cloth is, apart from its motion.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thread {
    pub rest: Vec3A,
    pub uv: Vec2,
    /// Factors on the material's stiffnesses here.
    pub stretch: f32,
    pub bend: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClothMaterial {
    /// In kg/m², N/m, N/m and N·m.
    pub density: f32,
    pub stretch: f32,
    pub shear: f32,
    pub bend: f32,
    pub thickness: f32,
    pub drag: f32,
    pub lift: f32,
    /// Of the gas in a closed sheet: above the air's, at the volume that it has at rest.
    pub pressure: f32,
    pub gas_density: Option<f32>,
    pub tear_strain: Option<f32>,
    pub hits_itself: bool,
}

#[derive(Clone)]
pub struct Cloth {
    pub threads: Vec<Thread>,
    pub triangles: Vec<[u32; 3]>,
    pub material: ClothMaterial,
    /// The material as it has followed the sliders so far.
    pub(super) eased: ClothMaterial,
    pub(super) fabric: Fabric,
    /// It has one while it is closed.
    pub rest_volume: Option<f32>,
    /// The points that were split since the caller last took them, each with its copy.
    pub torn: Vec<(u32, u32)>,
    /// The driven points, where they are, and each point's limit from the nearest of them.
    anchors: Vec<u32>,
    anchor_places: Vec<Vec3A>,
    tethers: Vec<(u32, f32)>,
    pub(super) winds: Vec<Vec3A>,
    /// For the air's flow past each point, or the slope of the volume.
    spare: Vec<Vec3A>,
    /// What its pins and the air have lately loaded it with, as an acceleration.
    load: f32,
    /// The length of the last substep.
    step: f32,
}

impl Cloth {
    pub fn new(threads: Vec<Thread>, triangles: Vec<[u32; 3]>, material: ClothMaterial) -> Self {
        let (fabric, torn, anchors, anchor_places, tethers, winds, spare) = Default::default();
        // It is blown up gently.
        let eased = ClothMaterial {
            pressure: 0.0,
            ..material
        };
        let mut cloth = Self {
            threads,
            triangles,
            material,
            eased,
            fabric,
            rest_volume: None,
            torn,
            anchors,
            anchor_places,
            tethers,
            winds,
            spare,
            load: 0.0,
            step: 0.0,
        };
        cloth.reweave();
        cloth
    }

    /// Takes in a change to the threads or the triangles.
    pub(super) fn reweave(&mut self) {
        self.fabric = Fabric::weave(&self.threads, &self.triangles);
        let volume = self.volume(&self.threads.iter().map(|thread| thread.rest).collect::<Vec<Vec3A>>());
        if self.fabric.is_closed && volume < 0.0 {
            self.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
        }
        self.rest_volume =
            Some(volume.abs()).filter(|&volume| self.fabric.is_closed && volume > 0.1 * self.fabric.spacing.powi(3));
        self.anchors.clear();
        self.tethers.clear();
    }

    pub fn volume(&self, positions: &[Vec3A]) -> f32 {
        let corners = self
            .triangles
            .iter()
            .map(|triangle| triangle.map(|point| positions[point as usize] - positions[0]));
        corners.map(|[a, b, c]| a.cross(b).dot(c)).sum::<f32>() / 6.0
    }

    /// Each edge that is no diagonal, with its strain.
    pub fn strains<'a>(&'a self, positions: &'a [Vec3A]) -> impl Iterator<Item = ([usize; 2], f32)> + 'a {
        let straight = self.fabric.springs.iter().filter(|(_, spring)| !spring.is_diagonal);
        straight.map(|(ends, spring)| {
            let [a, b] = ends.map(|point| point as usize);
            ([a, b], positions[a].distance(positions[b]) / spring.length - 1.0)
        })
    }

    pub(super) fn energy(&self, positions: &[Vec3A]) -> f64 {
        let material = &self.eased;
        // A sheet that is stiffer than its step can show stretches as a softer one would, and stores as little.
        let softness = self.fabric.spring_pace * self.step * self.step / material.density;
        let springs = self.fabric.springs.iter().map(|([a, b], spring)| {
            (softness
                + (if spring.is_diagonal {
                    material.shear
                } else {
                    material.stretch
                })
                .recip())
            .recip()
                * spring.weight
                * (positions[*a as usize].distance(positions[*b as usize]) - spring.length).powi(2)
        });
        let hinges = self.fabric.hinges.iter().map(|(points, hinge)| {
            material.bend * hinge.weight * fold(points.map(|point| positions[point as usize]), hinge).length_squared()
        });
        springs.chain(hinges).map(f64::from).sum::<f64>() / 2.0
    }

    pub(super) fn bulk_density(&self) -> f32 {
        self.rest_volume.map_or(FIBRE_DENSITY, |volume| {
            self.eased.density * self.fabric.areas.iter().sum::<f32>() / volume
        })
    }

    pub(super) fn ease(&mut self, share: f32) {
        let (now, wanted) = (self.eased, self.material);
        self.eased = ClothMaterial {
            density: ease_by_ratio(now.density, wanted.density, share),
            stretch: ease_by_ratio(now.stretch, wanted.stretch, share),
            shear: ease_by_ratio(now.shear, wanted.shear, share),
            bend: ease_by_ratio(now.bend, wanted.bend, share),
            pressure: now.pressure + (wanted.pressure - now.pressure) * share,
            ..wanted
        };
    }

    /// Samples the wind, and returns the share of its weight that the air bears.
    pub(super) fn begin_tick(&mut self, points: &Points, pin_acceleration: f32, world: &Surroundings) -> f32 {
        self.winds.clear();
        self.winds.resize(points.positions.len(), Vec3A::ZERO);
        if !world.fields.breezes.is_empty() {
            self.winds
                .par_iter_mut()
                .zip(&points.positions)
                .with_min_len(1000)
                .for_each(|(wind, &position)| {
                    *wind = world
                        .fields
                        .wind(world.origin + Vec3::from(position), world.time)
                        .into();
                });
        }
        let airspeed = self
            .winds
            .iter()
            .zip(&points.velocities)
            .map(|(wind, own)| wind.distance_squared(*own))
            .sum::<f32>()
            / self.winds.len() as f32;
        let air = FLUTTER * 0.5 * world.fields.air_density * self.eased.drag * airspeed / self.eased.density;
        // It fades slowly, since a step that kept changing would shake the sheet.
        self.load = (self.load * (1.0 - 0.5 * world.seconds))
            .max(air + pin_acceleration)
            .min(1e4);
        // Tethers would keep a sheet from ever reaching the strain at which it tears.
        let driven = (0..)
            .zip(&points.inverse_masses)
            .filter(|(_, give)| **give == 0.0 && self.material.tear_strain.is_none())
            .map(|(point, _)| point);
        if !driven.clone().eq(self.anchors.iter().copied()) {
            self.anchors = driven.collect();
            self.tethers = if self.anchors.is_empty() {
                Vec::new()
            } else {
                self.fabric.tethers(&self.anchors)
            };
        }
        let lighter = self
            .material
            .gas_density
            .zip(self.rest_volume)
            .map_or(0.0, |(gas, rest)| {
                (world.fields.air_density - gas) * self.volume(&points.positions).clamp(0.0, 8.0 * rest)
            });
        (lighter / points.masses.iter().sum::<f32>()).clamp(-20.0, 20.0)
    }

    pub(super) fn longest_step(&self, is_loaded: bool) -> f32 {
        let (material, fabric) = (&self.eased, &self.fabric);
        // A column of n points sags by 2 n g h² for each spacing.
        let rows = (self.threads.len() as f32).sqrt();
        let unnoticed = (ALLOWED_SAG * fabric.spacing / (2.0 * rows * self.load.max(9.81))).sqrt();
        let sags = material.density * 9.81 * rows * fabric.spacing / material.stretch > VISIBLE_SAG;
        let is_taut = sags || is_loaded || material.tear_strain.is_some() || self.is_inflated();
        let enough = if is_taut {
            unnoticed.min(LOADED_RATE.recip())
        } else {
            unnoticed
        };
        self.true_to(material.stretch, fabric.spring_pace)
            .max(enough)
            .min(self.true_to(material.bend, fabric.hinge_pace))
    }

    /// The longest step that keeps a stiffness.
    fn true_to(&self, stiffness: f32, pace: f32) -> f32 {
        (SOFTENING * self.eased.density / (stiffness * pace)).sqrt()
    }

    /// Sets the accelerations to what the air gives, and returns whether it gives any.
    pub(super) fn feel_air(&mut self, points: &mut Points, air_density: f32, seconds: f32) -> bool {
        let ClothMaterial {
            drag, lift, density, ..
        } = self.eased;
        if air_density * (drag + lift) == 0.0 {
            return false;
        }
        // The air reaches only the outside of a closed sheet.
        let resistance = 0.5 * air_density * if self.rest_volume.is_some() { 0.5 } else { 1.0 };
        let air = Air {
            drag,
            lift,
            friction: SKIN_FRICTION,
            resistance,
            yielding: seconds / density,
        };
        self.spare.clear();
        self.spare
            .extend(self.winds.iter().zip(&points.velocities).map(|(wind, own)| wind - own));
        points.accelerations.fill(Vec3A::ZERO);
        let (state, forces) = ((&points.positions[..], &self.spare[..]), &mut points.accelerations);
        with_simd!(simd => kernels::air(simd, &self.fabric.faces, state, air, forces));
        forces
            .iter_mut()
            .zip(&points.inverse_masses)
            .for_each(|(force, give)| *force *= give);
        true
    }

    pub(super) fn is_inflated(&self) -> bool {
        self.rest_volume.is_some() && self.eased.pressure > 0.0
    }

    pub(super) fn solve(&mut self, points: &mut Points, pass: Pass) {
        let (material, step) = (self.eased, pass.step);
        self.step = step;
        if let Some(rest_volume) = self.rest_volume.filter(|_| self.is_inflated() && pass.number == 0) {
            self.inflate(&mut points.positions, &points.inverse_masses, rest_volume, step);
        }
        // Most cloth bends so weakly that one push serves for several substeps.
        let every = ((self
            .true_to(material.bend, self.fabric.hinge_pace)
            .min(SLICE_RATE.recip())
            / step) as u32)
            .max(1);
        let served = if pass.substep.is_multiple_of(every) {
            every.min(pass.substeps - pass.substep)
        } else {
            0
        };
        let (bend, memory) = (material.bend * step * step * served as f32, f32::from(pass.number > 0));
        let hinges = |bundles: &mut [Hinges], positions: &mut [Vec3A]| {
            if bend > 0.0 {
                with_simd!(simd => kernels::hinges(simd, bundles, positions, bend, memory));
            }
        };
        let stiffness = Vec2::new(material.stretch, material.shear) * step * step;
        let springs = |bundles: &mut [Springs], positions: &mut [Vec3A]| {
            with_simd!(simd => kernels::springs(simd, bundles, positions, stiffness, memory));
        };

        let ahead = if pass.flight.is_some() { step } else { 0.0 };
        let place = |&point: &u32| points.positions[point as usize] + points.velocities[point as usize] * ahead;
        self.anchor_places.clear();
        self.anchor_places.extend(self.anchors.iter().map(place));
        let (slack, width) = (
            1.0 + (LOCKING.0 / material.stretch).max(LOCKING.1),
            self.fabric.band_width,
        );
        let Fabric {
            spring_batches,
            hinge_batches,
            ..
        } = &mut self.fabric;
        let bands = (
            points.bands(width, pass.flight),
            &mut hinge_batches.bands,
            &mut spring_batches.bands,
        );
        bands
            .into_par_iter()
            .enumerate()
            .for_each(|(band, (positions, own_hinges, own_springs))| {
                hinges(own_hinges, positions);
                springs(own_springs, positions);
                let tethers = self.tethers.get(band * width..).unwrap_or_default();
                for (position, &(pin, way)) in positions.iter_mut().zip(tethers) {
                    let (pin, most) = (self.anchor_places[pin as usize], way * slack);
                    if position.distance_squared(pin) > most * most {
                        *position = pin + (*position - pin).normalize() * most;
                    }
                }
            });
        hinge_batches.solve_across(&mut points.positions, hinges);
        spring_batches.solve_across(&mut points.positions, springs);
    }

    /// The gas as one constraint on the volume, with the stiffness that its law has at the present volume.
    fn inflate(&mut self, positions: &mut [Vec3A], gives: &[f32], rest_volume: f32, step: f32) {
        self.spare.clear();
        self.spare.resize(positions.len(), Vec3A::ZERO);
        let mut volume = 0.0;
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|point| positions[point as usize]);
            let slope = (b - a).cross(c - a) / 6.0;
            volume += slope.dot(a - positions[0]);
            triangle.iter().for_each(|&point| self.spare[point as usize] += slope);
        }
        let volume = volume.max(0.2 * rest_volume);
        let push = self.eased.pressure * (rest_volume / volume).powf(GAS_EXPONENT) * step * step;
        let give: f32 = self
            .spare
            .iter()
            .zip(gives)
            .map(|(slope, give)| slope.length_squared() * give)
            .sum();
        let push = push / (1.0 + give * push * GAS_EXPONENT / volume);
        positions
            .iter_mut()
            .zip(&self.spare)
            .zip(gives)
            .for_each(|((position, slope), give)| *position += *slope * push * *give);
    }
}

/// How far a hinge is bent from its rest.
fn fold(places: [Vec3A; 4], hinge: &super::fabric::Hinge) -> Vec3A {
    let sum: Vec3A = (1..4)
        .map(|corner| (places[corner] - places[0]) * hinge.weights[corner])
        .sum();
    if hinge.fold == 0.0 {
        sum
    } else {
        sum - hinge_normal(places) * hinge.fold
    }
}
