//! A cloth: its material, its choice of substep, and one iteration over its constraints.

use glam::{Vec2, Vec3, Vec3A};
use rayon::prelude::*;

use super::{
    Iteration, SLICE_RATE,
    bending_lines::BendingLines,
    body::lerp_geometric,
    cloth_constraints::ClothConstraints,
    kernels::{self, Air, BendingBundle, DistanceBundle, Membrane, UNLIMITED},
    points::Points,
    tethers::Tethers,
};
use crate::{field::Surroundings, lanes::with_simd};

/// The largest stiffness · dt² / mass, which is about the fraction by which one iteration softens a constraint.
const SOFTENING: f32 = 0.04;
/// The largest stiffness · dt² / mass for bending, whose projection makes up for most of the softening.
const MAX_BENDING_STIFFNESS: f32 = 0.2;
/// The strain that the solver's own error may add to a sheet that hangs by its weight.
const ALLOWED_SAG: f32 = 0.02;
/// A sheet that its own weight strains by more than this gets the substeps that its true stiffness needs.
const VISIBLE_SAG: f32 = 0.005;
/// The most substeps a second that an external load calls for.
const LOADED_RATE: f32 = 3840.0;
/// Tethers allow the strain that this tension gives, in N/m.
const TETHER_TENSION: f32 = 60.0;
/// The least strain that tethers allow, however stiff the cloth.
const MIN_TETHER_STRAIN: f32 = 0.01;
/// A single edge of a tethered sheet may be strained this many times as much as a tether.
const EDGE_STRAIN_FACTOR: f32 = 2.0;
/// A sheet behind fast pins cracks like a whip. Each spacing that a pin travels then takes this many substeps.
const WHIP_SUBSTEPS: f32 = 48.0;
/// The part of a pin's speed that the usual substeps allow for, in m/s.
const CALM_SPEED: f32 = 4.0;
/// The most substeps a second that fast pins call for.
const MAX_WHIP_RATE: f32 = 15_360.0;
/// The air's drag along the sheet, as a fraction of its drag across it.
const SKIN_FRICTION: f32 = 0.02;
/// The approximate fraction of the air's dynamic pressure that a fluttering sheet feels.
const FLUTTER: f32 = 0.1;
/// The gas's pressure falls with this power of its volume, which keeps a soft balloon from running away.
const GAS_EXPONENT: f32 = 2.0;
/// The density of the fibres in kg/m³, which sets an open sheet's buoyancy.
const FIBRE_DENSITY: f32 = 1200.0;

/// The constant data of one vertex of a cloth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thread {
    pub rest: Vec3A,
    pub uv: Vec2,
    /// A factor on the material's stretch and shear stiffness at this vertex.
    pub stretch: f32,
    /// A factor on the material's bending stiffness at this vertex.
    pub bend: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClothMaterial {
    /// In kg/m².
    pub density: f32,
    /// The stretch stiffness, in N/m.
    pub stretch: f32,
    /// The shear stiffness, in N/m.
    pub shear: f32,
    /// The bending stiffness, in N·m.
    pub bend: f32,
    pub thickness: f32,
    pub drag: f32,
    pub lift: f32,
    /// The gauge pressure of the gas in a closed sheet at its rest volume, in Pa.
    pub pressure: f32,
    pub gas_density: Option<f32>,
    pub tear_strain: Option<f32>,
    pub self_collision: bool,
}

#[derive(Clone)]
pub struct Cloth {
    pub threads: Vec<Thread>,
    pub triangles: Vec<[u32; 3]>,
    pub material: ClothMaterial,
    /// The material in use, which follows `material` smoothly.
    pub(super) smoothed: ClothMaterial,
    pub(super) constraints: ClothConstraints,
    /// The enclosed volume at rest, while the sheet is closed.
    pub rest_volume: Option<f32>,
    /// The points that were split since the caller last took them, each with its copy.
    pub torn: Vec<(u32, u32)>,
    tethers: Tethers,
    pub(super) winds: Vec<Vec3A>,
    /// Holds the air's velocity relative to each point, or the gradient of the volume.
    scratch: Vec<Vec3A>,
    /// The recent peak of the acceleration that the pins and the air cause, in m/s².
    load: f32,
    /// The recent peak of the substeps a second that the speed of the pins calls for.
    pub(super) whip_rate: f32,
    /// The length of the last substep.
    dt: f32,
}

impl Cloth {
    pub fn new(threads: Vec<Thread>, triangles: Vec<[u32; 3]>, material: ClothMaterial) -> Self {
        // The pressure starts at zero, so that a balloon inflates gently.
        let smoothed = ClothMaterial {
            pressure: 0.0,
            ..material
        };
        let mut cloth = Self {
            threads,
            triangles,
            material,
            smoothed,
            constraints: ClothConstraints::default(),
            rest_volume: None,
            torn: Vec::new(),
            tethers: Tethers::default(),
            winds: Vec::new(),
            scratch: Vec::new(),
            load: 0.0,
            whip_rate: 0.0,
            dt: 0.0,
        };
        cloth.rebuild();
        cloth
    }

    /// Rebuilds the constraints, after a change to the vertices or the triangles.
    pub(super) fn rebuild(&mut self) {
        self.constraints = ClothConstraints::new(&self.threads, &self.triangles);
        let rest_positions: Vec<Vec3A> = self.threads.iter().map(|thread| thread.rest).collect();
        let volume = self.volume(&rest_positions);
        if self.constraints.is_closed && volume < 0.0 {
            for triangle in &mut self.triangles {
                triangle.swap(1, 2);
            }
        }
        let has_inside = self.constraints.is_closed && volume.abs() > 0.1 * self.constraints.spacing.powi(3);
        self.rest_volume = has_inside.then_some(volume.abs());
        self.tethers = Tethers::default();
    }

    pub fn volume(&self, positions: &[Vec3A]) -> f32 {
        let corners = self
            .triangles
            .iter()
            .map(|triangle| triangle.map(|point| positions[point as usize] - positions[0]));
        corners.map(|[a, b, c]| a.cross(b).dot(c)).sum::<f32>() / 6.0
    }

    /// The points and the strain of each edge, leaving out the shear diagonals.
    pub fn strains<'a>(&'a self, positions: &'a [Vec3A]) -> impl Iterator<Item = ([usize; 2], f32)> + 'a {
        let straight = self
            .constraints
            .distance
            .iter()
            .filter(|(_, constraint)| !constraint.is_diagonal);
        straight.map(|(ends, constraint)| {
            let [a, b] = ends.map(|point| point as usize);
            ([a, b], positions[a].distance(positions[b]) / constraint.length - 1.0)
        })
    }

    pub(super) fn energy(&self, positions: &[Vec3A]) -> f64 {
        let material = &self.smoothed;
        // One iteration adds this compliance to the material's, so a stiff sheet stores less than its modulus implies.
        let compliance = self.constraints.distance_stiffness_over_mass * self.dt * self.dt / material.density;
        let springs = self.constraints.distance.iter().map(|([a, b], constraint)| {
            let modulus = if constraint.is_diagonal {
                material.shear
            } else {
                material.stretch
            };
            let stiffness = (compliance + modulus.recip()).recip() * constraint.weight;
            let extension = positions[*a as usize].distance(positions[*b as usize]) - constraint.length;
            stiffness * extension.powi(2)
        });
        let hinges = self.constraints.bending.iter().map(|(points, constraint)| {
            material.bend
                * constraint.weight
                * constraint
                    .value(points.map(|point| positions[point as usize]))
                    .length_squared()
        });
        springs.chain(hinges).map(f64::from).sum::<f64>() / 2.0
    }

    pub(super) fn bulk_density(&self) -> f32 {
        self.rest_volume.map_or(FIBRE_DENSITY, |volume| {
            self.smoothed.density * self.constraints.areas.iter().sum::<f32>() / volume
        })
    }

    pub(super) fn smooth_material(&mut self, fraction: f32) {
        let now = self.smoothed;
        let wanted = self.material;
        self.smoothed = ClothMaterial {
            density: lerp_geometric(now.density, wanted.density, fraction),
            stretch: lerp_geometric(now.stretch, wanted.stretch, fraction),
            shear: lerp_geometric(now.shear, wanted.shear, fraction),
            bend: lerp_geometric(now.bend, wanted.bend, fraction),
            pressure: now.pressure + (wanted.pressure - now.pressure) * fraction,
            ..wanted
        };
    }

    /// Samples the wind and updates the tethers. Returns the fraction of the weight that buoyancy in air bears.
    pub(super) fn begin_tick(&mut self, points: &Points, pin_acceleration: f32, world: &Surroundings) -> f32 {
        self.winds.clear();
        self.winds.resize(points.positions.len(), Vec3A::ZERO);
        if !world.fields.winds.is_empty() {
            self.winds
                .par_iter_mut()
                .zip(&points.positions)
                .with_min_len(1000)
                .for_each(|(wind, &position)| {
                    let position = world.origin + Vec3::from(position);
                    *wind = world.fields.wind(position, world.time).into();
                });
        }
        let mean_squared_airspeed = self
            .winds
            .iter()
            .zip(&points.velocities)
            .map(|(wind, velocity)| wind.distance_squared(*velocity))
            .sum::<f32>()
            / self.winds.len() as f32;
        let air = FLUTTER * 0.5 * world.fields.air_density * self.smoothed.drag * mean_squared_airspeed
            / self.smoothed.density;
        // The load decays slowly, since a substep that kept changing would shake the sheet.
        self.load = (self.load * (1.0 - 0.5 * world.seconds))
            .max(air + pin_acceleration)
            .min(1e4);
        // Tethers would keep a sheet from ever reaching the strain at which it tears.
        let driven = (0..)
            .zip(&points.inverse_masses)
            .filter(|(_, inverse_mass)| **inverse_mass == 0.0 && self.material.tear_strain.is_none())
            .map(|(point, _)| point);
        if !driven.clone().eq(self.tethers.pins.iter().copied()) {
            self.tethers = Tethers::new(driven.collect(), &self.constraints.distance, self.threads.len());
        }
        let buoyant_mass = self
            .material
            .gas_density
            .zip(self.rest_volume)
            .map_or(0.0, |(gas, rest)| {
                (world.fields.air_density - gas) * self.volume(&points.positions).clamp(0.0, 8.0 * rest)
            });
        (buoyant_mass / points.masses.iter().sum::<f32>()).clamp(-20.0, 20.0)
    }

    /// Takes the speed of the fastest pin in this tick. The rate outlasts it, since the crack comes when the pins stop.
    pub(super) fn follow_pin_speed(&mut self, speed: f32, seconds: f32) {
        let rate = WHIP_SUBSTEPS * (speed - CALM_SPEED) / self.constraints.spacing;
        self.whip_rate = (self.whip_rate * (-seconds).exp()).max(rate.min(MAX_WHIP_RATE));
    }

    pub(super) fn max_dt(&self, is_loaded: bool) -> f32 {
        let material = &self.smoothed;
        let constraints = &self.constraints;
        // With one iteration a substep, a hanging column of n points stretches by 2 n g dt² in each spacing.
        let rows = (self.threads.len() as f32).sqrt();
        let sag_dt = (ALLOWED_SAG * constraints.spacing / (2.0 * rows * self.load.max(9.81))).sqrt();
        let sags = material.density * 9.81 * rows * constraints.spacing / material.stretch > VISIBLE_SAG;
        let is_taut = sags || is_loaded || material.tear_strain.is_some() || self.is_inflated();
        let sufficient_dt = if is_taut {
            sag_dt.min(LOADED_RATE.recip())
        } else {
            sag_dt
        };
        let stretch_dt = self.dt_for(SOFTENING, material.stretch, constraints.distance_stiffness_over_mass);
        // Lines are exact at any substep. Only what they hand on to each other and to contacts needs a short one.
        let min_bending_dt = if constraints.is_flat_grid {
            LOADED_RATE.recip()
        } else {
            0.0
        };
        let bending_dt = self.bending_dt(MAX_BENDING_STIFFNESS).max(min_bending_dt);
        stretch_dt.max(sufficient_dt).min(bending_dt)
    }

    /// The substep that gives `modulus` a stiffness · dt² / mass of `ratio`.
    fn dt_for(&self, ratio: f32, modulus: f32, stiffness_over_mass: f32) -> f32 {
        (ratio * self.smoothed.density / (modulus * stiffness_over_mass)).sqrt()
    }

    fn bending_dt(&self, ratio: f32) -> f32 {
        self.dt_for(ratio, self.smoothed.bend, self.constraints.bending_stiffness_over_mass)
    }

    /// Overwrites the accelerations with those from the air. Returns false, and leaves them, if the air has no effect.
    pub(super) fn apply_air(&mut self, points: &mut Points, air_density: f32, seconds: f32) -> bool {
        let ClothMaterial {
            drag, lift, density, ..
        } = self.smoothed;
        if air_density * (drag + lift) == 0.0 {
            return false;
        }
        // The air reaches only the outside of a closed sheet.
        let half_density = 0.5 * air_density * if self.rest_volume.is_some() { 0.5 } else { 1.0 };
        let air = Air {
            drag,
            lift,
            friction: SKIN_FRICTION,
            half_density,
            time_over_density: seconds / density,
        };
        self.scratch.clear();
        self.scratch.extend(
            self.winds
                .iter()
                .zip(&points.velocities)
                .map(|(wind, velocity)| wind - velocity),
        );
        points.accelerations.fill(Vec3A::ZERO);
        let state = (&points.positions[..], &self.scratch[..]);
        let forces = &mut points.accelerations;
        with_simd!(simd => kernels::add_air_forces(simd, &self.constraints.faces, state, air, forces));
        for (force, inverse_mass) in forces.iter_mut().zip(&points.inverse_masses) {
            *force *= inverse_mass;
        }
        true
    }

    pub(super) fn is_inflated(&self) -> bool {
        self.rest_volume.is_some() && self.smoothed.pressure > 0.0
    }

    /// The number of substeps that this one's bending solve stands for. Most cloth bends so weakly that one scaled-up
    /// solve serves several.
    fn bending_substeps(&self, iteration: Iteration) -> u32 {
        let per_slice = (SLICE_RATE * iteration.dt).recip() - 1e-3;
        let interval = (self.bending_dt(SOFTENING) / iteration.dt)
            .min(per_slice.ceil())
            .max(1.0) as u32;
        if iteration.substep.is_multiple_of(interval) {
            interval.min(iteration.substeps - iteration.substep)
        } else {
            0
        }
    }

    fn solve_bending_lines(&mut self, points: &mut Points, dt: f32) {
        let ClothConstraints {
            bending, bending_lines, ..
        } = &mut self.constraints;
        let lines = bending_lines.get_or_insert_with(|| BendingLines::new(bending));
        lines.solve(
            &mut points.positions,
            &points.inverse_masses,
            self.smoothed.bend * dt * dt,
        );
    }

    /// `is_iterated` says that the substep has more than one iteration.
    pub(super) fn solve(&mut self, points: &mut Points, mut iteration: Iteration, is_iterated: bool) {
        let material = self.smoothed;
        let dt = iteration.dt;
        self.dt = dt;
        if let Some(rest_volume) = self.rest_volume.filter(|_| self.is_inflated() && iteration.index == 0) {
            self.inflate(&mut points.positions, &points.inverse_masses, rest_volume, dt);
        }
        // The margin keeps a substep that was chosen for the projections from tipping over by rounding.
        let bends_by_lines = self.constraints.is_flat_grid && dt > 1.01 * self.bending_dt(MAX_BENDING_STIFFNESS);
        if bends_by_lines && iteration.index == 0 {
            points.predict(iteration.prediction.take());
            self.solve_bending_lines(points, dt);
        }
        let bending_substeps = if bends_by_lines {
            0
        } else {
            self.bending_substeps(iteration)
        };
        let bend = material.bend * dt * dt * bending_substeps as f32;
        let keep_lambda = f32::from(iteration.index > 0);
        let solve_bending = |bundles: &mut [BendingBundle], positions: &mut [Vec3A]| {
            if bend > 0.0 {
                with_simd!(simd => kernels::solve_bending(simd, bundles, positions, bend, keep_lambda));
            }
        };
        let max_stretch = 1.0 + (TETHER_TENSION / material.stretch).max(MIN_TETHER_STRAIN);
        let membrane = Membrane {
            stretch: material.stretch * dt * dt,
            shear: material.shear * dt * dt,
            max_stretch: if self.tethers.pins.is_empty() {
                UNLIMITED
            } else {
                1.0 + EDGE_STRAIN_FACTOR * (max_stretch - 1.0)
            },
        };
        let solve_distance = |bundles: &mut [DistanceBundle], positions: &mut [Vec3A]| {
            with_simd!(simd => kernels::solve_distance(simd, bundles, positions, membrane, keep_lambda));
        };

        let ahead = if iteration.prediction.is_some() { dt } else { 0.0 };
        let pin_position = |&point: &u32| points.positions[point as usize] + points.velocities[point as usize] * ahead;
        let tethers = &mut self.tethers;
        tethers.pin_positions.clear();
        tethers.pin_positions.extend(tethers.pins.iter().map(pin_position));
        let width = self.constraints.band_width;
        let ClothConstraints {
            distance_runs,
            distance_batches,
            bending_batches,
            ..
        } = &mut self.constraints;
        let bands = (
            points.bands(width, iteration.prediction),
            &mut bending_batches.bands,
            distance_runs,
            &mut distance_batches.bands,
        );
        bands
            .into_par_iter()
            .enumerate()
            .for_each(|(band, (positions, bending, runs, distance))| {
                solve_bending(bending, positions);
                with_simd!(simd => runs.solve(simd, positions, membrane, is_iterated.then_some(keep_lambda)));
                solve_distance(distance, positions);
                with_simd!(simd => tethers.solve(simd, band * width, positions, max_stretch));
            });
        bending_batches.solve_across(&mut points.positions, solve_bending);
        distance_batches.solve_across(&mut points.positions, solve_distance);
    }

    /// Applies the gas's pressure as one constraint on the volume, linearised at the present volume.
    ///
    /// The volume and its gradient are those of the cloth balloons in Müller, Heidelberger, Hennix and Ratcliff (2007),
    /// "Position Based Dynamics". The gas law gives the compliance.
    fn inflate(&mut self, positions: &mut [Vec3A], inverse_masses: &[f32], rest_volume: f32, dt: f32) {
        self.scratch.clear();
        self.scratch.resize(positions.len(), Vec3A::ZERO);
        let mut volume = 0.0;
        for triangle in &self.triangles {
            let [a, b, c] = triangle.map(|point| positions[point as usize]);
            let gradient = (b - a).cross(c - a) / 6.0;
            volume += gradient.dot(a - positions[0]);
            for &point in triangle {
                self.scratch[point as usize] += gradient;
            }
        }
        let volume = volume.max(0.2 * rest_volume);
        let lambda = self.smoothed.pressure * (rest_volume / volume).powf(GAS_EXPONENT) * dt * dt;
        let inverse_mass_sum: f32 = self
            .scratch
            .iter()
            .zip(inverse_masses)
            .map(|(gradient, inverse_mass)| gradient.length_squared() * inverse_mass)
            .sum();
        let lambda = lambda / (1.0 + inverse_mass_sum * lambda * GAS_EXPONENT / volume);
        for ((position, gradient), inverse_mass) in positions.iter_mut().zip(&self.scratch).zip(inverse_masses) {
            *position += *gradient * lambda * *inverse_mass;
        }
    }
}
