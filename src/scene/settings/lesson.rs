//! Objects that are there to be compared.

use bevy::math::DVec3;

use super::{ANGLE, GLOW, INDEX, OBJECT, POSITION, Palette, SIZE, Trail};
use crate::scene::{
    Color, Finding, Path,
    declare::{FileName, choice, settings},
    library::Library,
    schema::{Limits, range},
};

const ARM: Limits = range(0.01, 100.0).slider(0.1, 2.0).unit("m");

settings! {
    /// Double pendulums on one pivot, released almost alike. They keep their energy for good. Its points are the tips.
    pub struct DoublePendulum {
        /// How many.
        count: u32 = 12, range(1.0, 5000.0).slider(1.0, 300.0).log();
        /// The pivot. They swing in the x-y plane.
        position: DVec3 = DVec3::new(0.0, 1.2, 0.0), POSITION;
        /// The length of the upper arm.
        upper_length: f64 = 0.5, ARM;
        /// The length of the lower arm.
        lower_length: f64 = 0.5, ARM;
        /// The mass of the tip, where the elbow's is 1 kg.
        tip_mass: f64 = 1.0, range(0.01, 20.0).log().unit("kg");
        /// The upper arm's angle at release, from straight down toward +x.
        upper_deg: f64 = 125.0, ANGLE;
        /// The lower arm's angle at release.
        lower_deg: f64 = 160.0, ANGLE;
        /// How much the lower arm's angle differs from the first to the last.
        spread_deg: f64 = 0.01, range(0.0, 360.0).slider(0.0001, 30.0).log().unit("°");
        /// The distance along z from the first to the last.
        depth: f64 = 0.1, range(0.0, 100.0).slider(0.0, 2.0).unit("m");
        /// Releases them again at this interval.
        restart_every: Option<f64> = None, range(0.1, 1e6).slider(5.0, 120.0).unit("s").example(30.0);
        /// The colours, first to last.
        colors: Palette = Palette::ColdToWarm;
        /// The radius of a tip.
        bob_radius: f64 = 0.018, SIZE.slider(0.005, 0.2);
        /// The tips' own light.
        glow: f64 = 3.0, GLOW;
        /// Draws the arms.
        show_rods: bool = true;
        /// The tips' trails.
        trail: Option<Trail> = Some(Trail::default());
    }
}

settings! {
    /// One problem solved four ways. Its points are explicit Euler, semi-implicit Euler, Verlet and RK4, in that order.
    pub struct Integrators {
        /// The problem, for a mass of 1 kg in the x-y plane.
        system: LabSystem = LabSystem::default();
        /// The time step of all four.
        step: f64 = 0.04, range(0.0001, 1.0).slider(0.001, 0.3).log().unit("s");
        /// Starts again at this interval, since explicit Euler never comes back.
        restart_every: f64 = 12.0, range(0.1, 1e6).slider(1.0, 60.0).unit("s");
        /// The origin of the first.
        position: DVec3 = DVec3::Y, POSITION;
        /// From each one's origin to the next.
        spacing: DVec3 = DVec3::ZERO, POSITION;
        /// The colours of the four.
        colors: Palette = Palette::Stops { colors: [0xff3b5c, 0xffc233, 0x2ee6a8, 0x3d8bff].map(Color::hex).into() };
        /// The radius of a mass.
        bob_radius: f64 = 0.03, SIZE.slider(0.005, 0.2);
        /// Their own light.
        glow: f64 = 3.0, GLOW;
        /// Their trails.
        trail: Option<Trail> = Some(Trail::default());
    }
}

choice! {
    pub enum LabSystem {
        /// A mass on a spring of no length, thrown sideways so that it should trace an ellipse.
        Spring {
            /// The period.
            period: f64 = 3.0, range(0.05, 600.0).slider(0.5, 6.0).unit("s");
            /// How far out it starts.
            radius: f64 = 0.4, SIZE;
        },
        /// A planet round a sun.
        Orbit {
            /// The period.
            period: f64 = 4.0, range(0.05, 600.0).slider(0.5, 12.0).unit("s");
            /// The semi-major axis.
            radius: f64 = 0.4, SIZE;
            /// 0 is a circle.
            eccentricity: f64 = 0.3, range(0.0, 0.95);
        },
        /// A throw under the scene's gravity, which ends at the height where it began.
        Projectile {
            /// The speed.
            speed: f64 = 4.0, range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s");
            /// The angle above the horizontal.
            elevation_deg: f64 = 60.0, range(0.0, 90.0).unit("°");
        },
    }
}

settings! {
    /// A path that was measured, such as one tracked from a video. Its point is where the path is now.
    pub struct MeasuredPath {
        /// A CSV file of t, x, y and perhaps z, in seconds and metres.
        path: FileName = FileName::default();
        /// Added to every position.
        position: DVec3 = DVec3::ZERO, POSITION;
        /// Added to every time.
        delay: f64 = 0.0, range(-1e9, 1e9).slider(-2.0, 2.0).unit("s");
        /// The object whose distance from the path is reported.
        compare_to: Option<String> = None, OBJECT;
        /// Which of that object's points.
        index: u32 = 0, INDEX;
        /// Its colour.
        color: Color = Color::hex(0x2ee6a8);
        /// The radius of its marker.
        radius: f64 = 0.02, SIZE.slider(0.005, 0.2);
        /// The marker's trail.
        trail: Option<Trail> = None;
    }
}

impl MeasuredPath {
    pub(in crate::scene) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        let fault = library.track(&self.path).err().filter(|_| !self.path.0.is_empty());
        fault
            .map(|message| Finding::new(path.then("path"), message))
            .into_iter()
            .collect()
    }
}
