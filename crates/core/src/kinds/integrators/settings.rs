use crate::prelude::*;

/// One problem solved four ways. Its points are explicit Euler, semi-implicit Euler, Verlet and RK4, in that order.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Integrators {
    /// The problem, for a mass of 1 kg in the x-y plane.
    pub system: LabSystem,
    /// The time step of all four.
    #[setting(default = 0.04, limits = range(0.0001, 1.0).slider(0.001, 0.3).log().unit("s"))]
    pub step: f64,
    /// Starts again at this interval, since explicit Euler never comes back.
    #[setting(default = 12.0, limits = range(0.1, 1e6).slider(1.0, 60.0).unit("s"))]
    pub restart_every: f64,
    /// The origin of the first.
    #[setting(default = DVec3::Y, limits = POSITION)]
    pub position: DVec3,
    /// From each one's origin to the next.
    #[setting(limits = POSITION)]
    pub spacing: DVec3,
    /// The colours of the four.
    #[setting(default = Palette::Stops { colors: [0xff3b5c, 0xffc233, 0x2ee6a8, 0x3d8bff].map(Color::hex).into() })]
    pub colors: Palette,
    /// The radius of a mass.
    #[setting(default = 0.03, limits = SIZE.slider(0.005, 0.2))]
    pub bob_radius: f64,
    /// Their own light.
    #[setting(default = 3.0, limits = GLOW)]
    pub glow: f64,
    /// Their trails.
    #[setting(default = Some(Trail::default()))]
    pub trail: Option<Trail>,
}

/// The problem that the integrators solve.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum LabSystem {
    /// A mass on a spring of no length, thrown sideways so that it should trace an ellipse.
    Spring {
        /// The period.
        #[setting(default = 3.0, limits = range(0.05, 600.0).slider(0.5, 6.0).unit("s"))]
        period: f64,
        /// How far out it starts.
        #[setting(default = 0.4, limits = SIZE)]
        radius: f64,
    },
    /// A planet round a sun.
    Orbit {
        /// The period.
        #[setting(default = 4.0, limits = range(0.05, 600.0).slider(0.5, 12.0).unit("s"))]
        period: f64,
        /// The semi-major axis.
        #[setting(default = 0.4, limits = SIZE)]
        radius: f64,
        /// 0 is a circle.
        #[setting(default = 0.3, limits = range(0.0, 0.95))]
        eccentricity: f64,
    },
    /// A throw under the scene's gravity, which ends at the height where it began.
    Projectile {
        /// The speed.
        #[setting(default = 4.0, limits = range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s"))]
        speed: f64,
        /// The angle above the horizontal.
        #[setting(default = 60.0, limits = range(0.0, 90.0).degrees())]
        elevation_deg: f64,
    },
}

impl Integrators {
    /// Where each method's origin is.
    pub(crate) fn origins(&self) -> [DVec3; 4] {
        [0.0, 1.0, 2.0, 3.0].map(|place| self.position + self.spacing * place)
    }
}
