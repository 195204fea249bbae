use super::{Block, Spout, engine::Engine};
use crate::{prelude::*, shape::Region};

/// The longest side of a liquid, in spacings.
const MAX_SIDE: f64 = 4096.0;
/// The shortest side of a tank, in spacings.
const MIN_SIDE: f64 = 2.0;

/// A liquid, made of particles that keep their volume. Its points are the particles.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Fluid {
    /// A box that holds it on all six sides. Bodies meet its floor and walls, and pass through its lid. Liquids with the
    /// same tank share it.
    pub tank: Option<Region>,
    /// Turns the tank about its centre: about x, then y, then z.
    #[setting(limits = ANGLE.slider(-45.0, 45.0))]
    pub tilt_deg: DVec3,
    /// Shakes the tank.
    pub shake: Option<Shake>,
    /// Boxes or shapes that are full at the start, but for what bodies take up. They tilt with the tank.
    #[setting(limits = ANY.items(0, 100), rebuild)]
    pub blocks: Vec<Block>,
    /// Spouts that keep pouring.
    #[setting(limits = ANY.items(0, 100))]
    pub emitters: Vec<Spout>,
    /// Boxes in which it vanishes.
    #[setting(limits = ANY.items(0, 100))]
    pub drains: Vec<Region>,
    /// The most particles, or as many as the blocks hold if that is more. Past it, the oldest go.
    #[setting(default = 20_000, limits = range(1.0, 2e6).slider(1000.0, 200_000.0).log())]
    pub budget: u32,
    /// One particle stands for a cube of this side. Halving it makes eight times as many.
    #[setting(default = 0.02, limits = range(0.001, 10.0).slider(0.008, 0.08).log().unit("m"), rebuild)]
    pub spacing: f64,
    /// What computes it. Liquids that meet run on the GPU if any of them does.
    #[setting(default = Backend::Cpu)]
    pub backend: Backend,
    /// Its quality where the CPU computes it. At a half the spacing doubles, so that a piece made for a GPU still runs.
    #[setting(default = 1.0, limits = range(0.05, 1.0).log())]
    pub cpu_quality: f64,
    /// Water's is 1000, and honey's 1400.
    #[setting(default = 1000.0, limits = range(10.0, 25_000.0).slider(500.0, 14_000.0).log().unit("kg/m³"))]
    pub density: f64,
    /// Water's is 0.001, olive oil's 0.08 and honey's 10.
    #[setting(default = 0.001, limits = range(0.0, 10_000.0).slider(0.001, 200.0).log().unit("Pa·s"))]
    pub viscosity: f64,
    /// Water's is 0.072, which shows only at spacings of a few millimetres. More makes a large scene look small.
    #[setting(limits = range(0.0, 100.0).slider(0.0, 10.0).unit("N/m"))]
    pub surface_tension: f64,
    /// The angle at which its edge meets a solid. At 0 it spreads and clings, and at 180 it beads and runs off.
    #[setting(default = 60.0, limits = range(0.0, 180.0).degrees())]
    pub contact_angle_deg: f64,
    /// How fast the colours of its blocks and spouts diffuse. They spread about √(2 · this · time).
    #[setting(default = 2e-5, limits = range(0.0, 10.0).slider(1e-6, 0.01).log().unit("m²/s"))]
    pub mixing: f64,
    /// How it is drawn.
    #[setting(default = FluidView::Surface)]
    pub view: FluidView,
    /// The surface view's colour.
    #[setting(default = Color::hex(0x1fa8e0))]
    pub color: Color,
    /// How far light goes through it before it has taken on that colour.
    #[setting(default = 0.3, limits = super::dye::CLARITY)]
    pub clarity: f64,
    /// How much it whitens where it is churned.
    #[setting(default = 0.7, limits = SHARE)]
    pub foam: f64,
    /// How much light it scatters. At 0 it only tints what is behind it, as clean water does.
    #[setting(default = 1.0, limits = SHARE)]
    pub cloudiness: f64,
    /// How much spray, foam and bubbles it throws up, as fine particles of their own.
    #[setting(limits = range(0.0, 10.0).slider(0.0, 3.0))]
    pub spray: f64,
    /// The strength of its tinted shadow, and of the light that it gathers in that. One liquid in a scene can have it.
    #[setting(limits = SHARE)]
    pub caustics: f64,
    /// How much it darkens what it has touched. One liquid in a scene can.
    #[setting(limits = SHARE)]
    pub wetting: f64,
    /// How long that takes to dry.
    #[setting(default = 8.0, limits = range(0.1, 3600.0).slider(1.0, 60.0).log().unit("s"))]
    pub drying_seconds: f64,
    /// The width of a ball in the particle view, in spacings. Small ones let trails show through.
    #[setting(default = 0.85, limits = range(0.0, 2.0))]
    pub particle_size: f64,
    /// The colours of the particle view and of trails, from low to high.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// What those colours show.
    #[setting(default = Quantity::Speed)]
    pub color_by: Quantity,
    /// The speed, pressure or density that gets the last colour. With none, it suits the scene.
    #[setting(limits = range(1e-6, 1e9).slider(0.1, 10_000.0).log().example(2.0))]
    pub full_scale: Option<f64>,
    /// Its own light.
    #[setting(default = 0.3, limits = GLOW)]
    pub glow: f64,
    /// Draws the tank's edges.
    #[setting(default = true)]
    pub show_tank: bool,
    /// Draws it as panes of glass, in place of its edges.
    pub glass_tank: bool,
    /// Trails on some of the particles.
    pub trail: Option<Trail>,
    /// The share of the particles that leave one.
    #[setting(default = 0.02, limits = SHARE.slider(0.0, 0.2))]
    pub trail_share: f64,
}

/// A steady swing to and fro.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Shake {
    /// The furthest that it goes each way.
    #[setting(default = DVec3::new(0.03, 0.0, 0.0), limits = range(-0.5, 0.5).slider(-0.1, 0.1).unit("m"))]
    pub amplitude: DVec3,
    /// Swings a second.
    #[setting(default = 1.0, limits = range(0.0, 10.0).slider(0.0, 4.0).unit("Hz"))]
    pub frequency: f64,
}

/// What computes a liquid.
#[derive(Settings, Reflect, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    /// The processor, which gives the same result on any number of threads.
    Cpu,
    /// The graphics card if there is one that can take it, and else the processor.
    Auto,
    /// The graphics card. Where that cannot, the liquid stands still and says why.
    Gpu,
}

/// How a liquid is drawn.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum FluidView {
    /// As a liquid, which mirrors and bends light.
    Surface,
    /// As coloured balls.
    Particles,
}

/// What a liquid's colours show.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Quantity {
    /// In m/s.
    Speed,
    /// In Pa above the air's.
    Pressure,
    /// In kg/m³. It is low at the surface, where a particle has few neighbours.
    Density,
}

impl Fluid {
    /// Each block that reaches into the tank, with its index and the box that its particles are laid out in.
    pub(super) fn filled<'a>(
        &'a self,
        spacing: f64,
        library: &'a Library,
    ) -> impl Iterator<Item = (usize, Region)> + 'a {
        let bounds = move |block: &Block| block.bounds(self.tank.as_ref(), spacing, library);
        let blocks = self.blocks.iter().enumerate();
        blocks.filter_map(move |(index, block)| Some((index, bounds(block)?)))
    }

    /// Its spacing at a quality. It stays fine enough for its tank.
    pub(super) fn spacing_at(&self, quality: f64) -> f64 {
        let narrowest = (self.tank.as_ref()).map_or(f64::MAX, |tank| (tank.max - tank.min).min_element());
        (self.spacing / quality).min(self.spacing.max(narrowest / MIN_SIDE))
    }

    /// The particles at another spacing that have the volume of its budget.
    pub(super) fn budget_at(&self, spacing: f64) -> u64 {
        (f64::from(self.budget) * (self.spacing / spacing).powi(3))
            .round()
            .max(1.0) as u64
    }

    /// Why it cannot run, if it must do so on the GPU.
    #[doc(hidden)]
    pub fn gpu_error(&self, library: &Library) -> Option<String> {
        match Engine::choose(self.backend, 1, self.most_particles(self.spacing, library), None) {
            Engine::Halted(cause) => Some(cause),
            _ => None,
        }
    }

    pub(super) fn most_particles(&self, spacing: f64, library: &Library) -> u64 {
        let poured = if self.emitters.is_empty() {
            0
        } else {
            self.budget_at(spacing)
        };
        let counts = self
            .filled(spacing, library)
            .map(|(_, block)| particles_in(&block, spacing));
        counts.fold(0, u64::saturating_add).max(poured).min(1 << 50)
    }

    /// The box round its tank, or without one round where it comes from.
    pub(super) fn home(&self, library: &Library) -> Region {
        self.tank.clone().unwrap_or_else(|| {
            let spouts = self.emitters.iter().map(Spout::bounds);
            let boxes = self.filled(self.spacing, library).map(|(_, block)| block).chain(spouts);
            let corners = boxes.map(|region| (region.min, region.max));
            let all = corners.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)));
            let (min, max) = all.unwrap_or_default();
            Region { min, max }
        })
    }

    /// Whether two liquids that are given in the same space may meet.
    pub(super) fn meets(&self, other: &Self) -> bool {
        self.tank == other.tank && (self.tank.is_some() || self.spacing == other.spacing)
    }

    pub(super) fn size_errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        let mut findings = Vec::new();
        if let Some(tank) = &self.tank {
            findings.extend(tank.errors(&path.then("tank")));
        }
        for (index, block) in self.blocks.iter().enumerate() {
            findings.extend(block.errors(&path.then("blocks").then(index), library));
        }
        for (index, drain) in self.drains.iter().enumerate() {
            findings.extend(drain.errors(&path.then("drains").then(index)));
        }
        if !findings.is_empty() {
            return findings;
        }
        let home = self.home(library);
        let size = (home.max - home.min) / self.spacing;
        if size.max_element() > MAX_SIDE {
            let message = format!(
                "the liquid spans {:.0} spacings and the limit is {MAX_SIDE}; raise the spacing, so that it has fewer particles",
                size.max_element()
            );
            findings.push(Finding::new(path.then("spacing"), message));
        }
        if self.tank.is_some() && size.min_element() < MIN_SIDE - 1e-9 {
            let message = format!("each side must be at least {MIN_SIDE} spacings; widen it, or lower the spacing");
            findings.push(Finding::new(path.then("tank"), message));
        }
        for (index, spout) in self.emitters.iter().enumerate() {
            findings.extend(spout.error(&path.then("emitters").then(index), self.spacing));
        }
        findings
    }
}

pub(super) fn particles_in(region: &Region, spacing: f64) -> u64 {
    ((region.max - region.min) / spacing).element_product().round() as u64
}
