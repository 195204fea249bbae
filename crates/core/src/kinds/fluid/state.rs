//! One liquid's own state. What it does together with those that it meets is in `group`.

use kinetarium_solvers::{
    fluid::{self, Dye, Emitter, Liquid, Particle, Probes},
    scratch::Scratch,
};

use super::{
    Fluid, dye,
    engine::{self, Engine},
    group::Workspace,
    settings::particles_in,
    tank::Tank,
};
use crate::{outputs::MeanSubsteps, prelude::*, shape::Region, tick::Grip};

/// A hand's radius, as a share of the side of a cube that would hold all the liquid, and the least in spacings.
const HAND_SHARE: f32 = 0.3;
const MIN_HAND_RADIUS: f32 = 3.0;
/// How quickly a hand in the liquid follows the pointer, in 1/s.
const HAND_RATE: f32 = 18.0;
/// The longest step between exchanges with other solvers, in √(spacing / g).
const MAX_COUPLING_STEP: f64 = 0.55;

#[derive(Component, Clone)]
pub struct FluidState {
    pub(super) id: ObjectId,
    /// The first of the liquids that it is stepped with, which may be itself.
    pub(super) leader: ObjectId,
    /// Where the liquid's own space is in the world.
    pub(super) frame: Frame,
    /// The solver's positions are relative to this. It is the same throughout a group, and so is the spacing.
    pub(super) origin: DVec3,
    pub(super) spacing: f64,
    /// See `Fluid::home`.
    pub(super) home: Region,
    /// The height of its highest block over the floor of its home, or a few spacings if that is more.
    pub(super) head: f64,
    pub(super) solver: fluid::Fluid,
    pub(super) engine: Engine,
    /// How the GPU has failed it. It is tried again when the `backend` changes.
    pub(super) gpu_failure: Option<String>,
    /// Only a leader has one.
    pub(super) tank: Option<Tank>,
    /// How many its blocks held. They are filled once the bodies that may be in them exist.
    pub(super) filled: Option<usize>,
    /// Since it was built.
    pub(super) peak_compression: f32,
    pub(super) substeps: MeanSubsteps,
    pub(super) probes: Scratch<Probes>,
    pub(super) work: Scratch<Workspace>,
}

impl State for FluidState {
    fn hash(&self, hash: &mut StateHash) {
        for particle in &self.solver.particles {
            hash.vector(particle.velocity.as_dvec3());
        }
        if let Some((checksum, _)) = self.solver.footprint_on_gpu() {
            hash.whole(checksum.into());
        }
    }

    fn heap_bytes(&self) -> usize {
        self.solver.births.len() * (size_of::<Particle>() + size_of::<u64>())
            + self.solver.dyes.len() * size_of::<Dye>()
            + self.solver.footprint_on_gpu().map_or(0, |(_, bytes)| bytes)
    }
}

pub fn centre(region: &Region) -> DVec3 {
    region.min.midpoint(region.max)
}

impl FluidState {
    pub(super) fn new(settings: &Fluid, id: ObjectId, frame: Frame, library: &Library) -> Self {
        let home = settings.home(library);
        let mut state = Self {
            id,
            leader: id,
            frame,
            origin: frame.transform_point(centre(&home)),
            spacing: settings.spacing,
            home,
            head: 0.0,
            solver: fluid::Fluid::new(settings.spacing as f32, Liquid::default(), 0),
            engine: Engine::Cpu,
            gpu_failure: None,
            tank: None,
            filled: None,
            peak_compression: 0.0,
            substeps: MeanSubsteps::default(),
            probes: Scratch::default(),
            work: Scratch::default(),
        };
        state.tune(settings, frame, library);
        state
    }

    /// Whether the solver's grid reaches all of a box that is given in `frame`.
    pub(super) fn reaches(&self, region: &Region, frame: Frame) -> bool {
        let reach = f64::from(fluid::RANGE) * self.spacing;
        let is_in_range = |corner: DVec3| (frame.transform_point(corner) - self.origin).length() < reach;
        region.corners().all(is_in_range)
    }

    pub(super) fn tune(&mut self, settings: &Fluid, frame: Frame, library: &Library) {
        self.frame = frame;
        self.home = settings.home(library);
        let blocks = settings.filled(self.spacing, library);
        let heights = blocks.map(|(_, block)| block.max.y - self.home.min.y);
        self.head = heights.fold(8.0 * self.spacing, f64::max);

        let solver = &mut self.solver;
        let local = |place: DVec3| (place - self.origin).as_vec3();
        solver.liquid = Liquid {
            density: settings.density as f32,
            viscosity: settings.viscosity as f32,
            surface_tension: settings.surface_tension as f32,
            contact_angle: settings.contact_angle_deg.to_radians() as f32,
        };
        solver.mixing = settings.mixing as f32;
        solver.sampled_share = settings.trail.as_ref().map_or(0.0, |_| settings.trail_share);
        let drains = settings.drains.iter().map(|drain| drain.placed(frame));
        solver.drains = drains
            .map(|drain| (local(drain.min).into(), local(drain.max).into()))
            .collect();
        solver.emitters.resize(settings.emitters.len(), Emitter::default());
        for (emitter, spout) in solver.emitters.iter_mut().zip(&settings.emitters) {
            *emitter = Emitter {
                position: local(frame.transform_point(spout.position)),
                velocity: frame.transform_vector(spout.velocity).as_vec3(),
                radius: spout.radius as f32,
                mouth: spout.mouth(frame),
                dye: dye::of_source(spout.color, spout.clarity, settings),
                phase: emitter.phase,
            };
        }
        let capacity = settings.tank.as_ref().map(|tank| particles_in(tank, self.spacing));
        solver.capacity = capacity.unwrap_or(u64::MAX) as usize;
        // Taking the spouts away must not take away what they have poured.
        let kept = if settings.emitters.is_empty() {
            solver.count()
        } else {
            0
        };
        solver.budget = (settings.most_particles(self.spacing, library) as usize)
            .max(kept)
            .max(self.filled.unwrap_or(0));
    }

    /// Empties it, so that its blocks are filled again at this spacing.
    pub(super) fn restart(&mut self, spacing: f64) {
        self.solver.restart(spacing as f32);
        self.spacing = spacing;
        self.filled = None;
    }

    /// Brings its particles to the CPU. Where they have gone down with their GPU, it starts again.
    pub(super) fn fetch(&mut self) {
        if engine::fetch(&mut self.solver).is_err() {
            self.restart(self.spacing);
        }
    }

    /// The name of the GPU that it runs on.
    pub fn adapter(&self) -> Option<&str> {
        match &self.engine {
            Engine::Gpu(name) => Some(name),
            _ => None,
        }
    }

    /// Why it stands still, if it must run on a GPU and cannot.
    pub fn halt(&self) -> Option<&str> {
        match &self.engine {
            Engine::Halted(cause) => Some(cause),
            _ => None,
        }
    }

    /// The corners of the box round its particles in the world, if its points are only a sample of them.
    pub fn unsampled_bounds(&self) -> Option<[DVec3; 2]> {
        self.solver.footprint_on_gpu()?;
        let (low, high, _) = self.solver.extent();
        (low.cmple(high).all()).then(|| [low, high].map(|corner| self.origin + corner.as_dvec3()))
    }

    pub(super) fn move_origin(&mut self, origin: DVec3) {
        self.fetch();
        self.solver.translate((self.origin - origin).as_vec3a());
        self.solver.hand = None;
        self.origin = origin;
    }

    /// `particles` counts those of its whole group.
    pub(super) fn follow_hand(&mut self, grip: Option<Grip>, particles: usize, seconds: f32) {
        let before = self.solver.hand;
        self.solver.hand = grip.map(|grip| {
            let wanted = (DVec3::from(grip.position) - self.origin).as_vec3a();
            let from = before.map_or(wanted, |before| before.position);
            let position = wanted.lerp(from, (-HAND_RATE * seconds).exp());
            let radius = (HAND_SHARE * (particles as f32).cbrt()).max(MIN_HAND_RADIUS) * self.solver.spacing();
            let velocity = ((position - from) / seconds).clamp_length_max(40.0 * radius);
            fluid::Hand {
                position,
                velocity,
                radius,
                pull: grip.liquid_pull,
            }
        });
    }

    /// The longest time for which it may go without hearing from what is in it.
    pub(super) fn max_coupling_step(&self, gravity: DVec3) -> f64 {
        MAX_COUPLING_STEP * (f64::from(self.solver.spacing()) / gravity.length().max(1.0)).sqrt()
    }
}
