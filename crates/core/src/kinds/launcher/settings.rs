use crate::{
    kinds::flight::Theory,
    prelude::*,
    rigid::{BodyLook, BodyPhysics, Material},
};

/// The distance between the balls of a salvo, in radii.
const SALVO_PITCH: f64 = 2.6;

/// Fires balls, first at time 0. Its points are the live shots.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Launcher {
    /// Where shots start.
    #[setting(default = DVec3::new(-2.0, 0.5, 0.0), limits = POSITION)]
    pub position: DVec3,
    /// Their velocity.
    #[setting(default = DVec3::new(4.0, 4.0, 0.0), limits = VELOCITY)]
    pub velocity: DVec3,
    /// Aims by speed and angle, in place of `velocity`.
    pub aim: Option<Aim>,
    /// The radius of a shot.
    #[setting(default = 0.05, limits = SIZE.slider(0.005, 0.5))]
    pub radius: f64,
    /// The time between firings.
    #[setting(default = 0.5, limits = range(0.001, 1e6).slider(0.02, 10.0).log().unit("s"))]
    pub interval: f64,
    /// How many times it fires. With none it never stops.
    #[setting(limits = range(0.0, 1e9).slider(0.0, 100.0).example(10.0))]
    pub shots: Option<u32>,
    /// How long a shot lasts.
    #[setting(default = 5.0, limits = range(0.01, 1e6).slider(0.2, 60.0).log().unit("s"))]
    pub lifetime: f64,
    /// The furthest that a shot strays from the aim, at random.
    #[setting(limits = range(0.0, 180.0).slider(0.0, 45.0).degrees())]
    pub spread_deg: f64,
    /// Picks the random spread.
    #[setting(limits = SEED)]
    pub seed: u32,
    /// The balls in one firing, side by side.
    #[setting(default = 1, limits = range(1.0, 1000.0).slider(1.0, 20.0))]
    pub salvo: u32,
    /// The range of elevations that a salvo covers, centred on the aim.
    #[setting(limits = range(0.0, 360.0).slider(0.0, 90.0).degrees())]
    pub fan_deg: f64,
    /// Draws the path that each shot should take until it first touches something.
    #[setting(default = Theory::Off)]
    pub theory: Theory,
    /// The colours, across a salvo or from shot to shot.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// What each shot is made of.
    #[setting(flatten)]
    pub physics: BodyPhysics,
    /// How they are drawn.
    #[setting(flatten)]
    pub look: BodyLook,
}

/// A velocity as a speed and two angles.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Aim {
    /// The speed.
    #[setting(default = 6.0, limits = range(0.0, 2000.0).slider(0.0, 50.0).unit("m/s"))]
    pub speed: f64,
    /// The angle above the horizontal.
    #[setting(default = 45.0, limits = range(-90.0, 90.0).degrees())]
    pub elevation_deg: f64,
    /// The direction, from +z toward +x.
    #[setting(default = 90.0, limits = ANGLE)]
    pub azimuth_deg: f64,
}

impl Launcher {
    /// One that never fires by itself, and holds the balls of `Shoot` events.
    #[doc(hidden)]
    pub fn for_events() -> Self {
        Self {
            shots: Some(0),
            lifetime: 10.0,
            colors: Palette::Stops {
                colors: vec![Color::hex(0xffc233)],
            },
            physics: BodyPhysics {
                material: Material::Steel,
                restitution: Some(0.3),
                ..BodyPhysics::default()
            },
            look: BodyLook {
                glow: 4.0,
                trail: Some(Trail {
                    seconds: 0.3,
                    ..Trail::default()
                }),
                ..BodyLook::default()
            },
            ..Self::default()
        }
    }

    pub(super) fn most_shots(&self) -> u64 {
        let firings = (self.lifetime / self.interval) as u64 + 1;
        firings.min(self.shots.map_or(u64::MAX, u64::from)) * u64::from(self.salvo)
    }

    #[doc(hidden)]
    pub fn aimed_velocity(&self) -> DVec3 {
        self.aim.as_ref().map_or(self.velocity, |aim| {
            let (up, level) = aim.elevation_deg.to_radians().sin_cos();
            let (x, z) = aim.azimuth_deg.to_radians().sin_cos();
            DVec3::new(x * level, up, z * level) * aim.speed
        })
    }
}

/// The position and velocity of one ball of a salvo.
pub fn aim(settings: &Launcher, ball: u32) -> (DVec3, DVec3) {
    let velocity = settings.aimed_velocity();
    let side = velocity.cross(DVec3::Y).normalize_or(DVec3::Z);
    let from_middle = f64::from(ball) - f64::from(settings.salvo - 1) / 2.0;
    let raise = settings.fan_deg.to_radians() * from_middle / f64::from(settings.salvo.max(2) - 1);
    (
        settings.position - side * from_middle * SALVO_PITCH * settings.radius,
        DQuat::from_axis_angle(side, raise) * velocity,
    )
}
