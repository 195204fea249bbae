use bevy::{math::DVec3, reflect::Reflect};
use kinetarium_core::settings::{Settings, ranges::*};

use crate::{Finding, Path};

const ELEVATION: Limits = range(-90.0, 90.0).degrees();

const VIEW_ANGLE: Limits = range(2.0, 120.0).degrees();

const DISTANCE: Limits = range(0.001, 1e6).slider(0.2, 50.0).log().unit("m");

/// The point of view. Whatever is left out is chosen so that the scene fills the frame, whatever its shape.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Camera {
    /// Where the camera stands, from +z toward +x.
    #[setting(default = -35.0, limits = ANGLE)]
    pub azimuth_deg: f64,
    /// How far it looks down.
    #[setting(default = 15.0, limits = ELEVATION)]
    pub elevation_deg: f64,
    /// The angle of view across the frame's shorter side.
    #[setting(default = 30.0, limits = VIEW_ANGLE)]
    pub fov_deg: f64,
    /// Above 1 it moves closer.
    #[setting(default = 1.0, limits = range(0.001, 1000.0).slider(0.25, 4.0).log())]
    pub zoom: f64,
    /// The point that it looks at.
    #[setting(limits = POSITION)]
    pub target: Option<DVec3>,
    /// An object that it goes along with, over the floor.
    #[setting(limits = OBJECT)]
    pub follow: Option<String>,
    /// How far it stands from that point, before the zoom.
    #[setting(limits = DISTANCE.example(5.0))]
    pub distance: Option<f64>,
    /// How fast it circles that point. At 6 it goes round in a minute.
    #[setting(limits = range(-360.0, 360.0).slider(-20.0, 20.0).unit("°/s"))]
    pub orbit_deg: f64,
    /// Views that it glides through, in place of the one above.
    #[setting(limits = ANY.items(0, 10_000))]
    pub dolly: Vec<Keyframe>,
    /// Makes the dolly glide back to its first view and go round again, once in this time.
    #[setting(limits = range(0.01, 1e6).slider(1.0, 300.0).log().unit("s").example(30.0))]
    pub dolly_seconds: Option<f64>,
}

/// One view on the camera's way.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Keyframe {
    /// When it is reached.
    #[setting(limits = TIME)]
    pub at: f64,
    /// Where the camera stands, from +z toward +x. It takes the short way round to the next.
    #[setting(default = -35.0, limits = ANGLE)]
    pub azimuth_deg: f64,
    /// How far it looks down.
    #[setting(default = 15.0, limits = ELEVATION)]
    pub elevation_deg: f64,
    /// The point that it looks at.
    #[setting(default = DVec3::Y, limits = POSITION)]
    pub target: DVec3,
    /// How far it stands from that point.
    #[setting(default = 5.0, limits = DISTANCE)]
    pub distance: f64,
    /// The angle of view across the frame's shorter side.
    #[setting(default = 30.0, limits = VIEW_ANGLE)]
    pub fov_deg: f64,
}

/// The time, the two angles, the target, the logarithm of the distance, and the angle of view.
type Knot = [f64; 8];

impl Camera {
    /// The still camera that shows what this one does at `time`.
    pub fn at(&self, time: f64) -> Self {
        let mut still = Self {
            orbit_deg: 0.0,
            dolly: Vec::new(),
            dolly_seconds: None,
            follow: self.follow.clone(),
            ..*self
        };
        if let Some([_, azimuth, elevation, x, y, z, distance, fov]) = self.along_dolly(time) {
            still.azimuth_deg = azimuth;
            still.elevation_deg = elevation.clamp(-90.0, 90.0);
            still.fov_deg = fov.clamp(2.0, 120.0);
            still.target = Some(DVec3::new(x, y, z));
            still.distance = Some(distance.exp());
        }
        if self.orbit_deg != 0.0 || !self.dolly.is_empty() {
            still.azimuth_deg = wrap_degrees(still.azimuth_deg + self.orbit_deg * time);
        }
        still
    }

    /// A Catmull-Rom spline in time. One that does not repeat starts and ends at rest.
    fn along_dolly(&self, time: f64) -> Option<Knot> {
        let count = self.dolly.len() as isize;
        let first = self.dolly.first()?.at;
        let period = self.dolly_seconds;
        let time = period.map_or(time.clamp(first, self.dolly.last()?.at), |period| {
            first + (time - first).rem_euclid(period)
        });
        let knot = |index: isize| {
            let index = if period.is_some() {
                index
            } else {
                index.clamp(0, count - 1)
            };
            let Keyframe {
                at,
                azimuth_deg,
                elevation_deg,
                target,
                distance,
                fov_deg,
            } = self.dolly[index.rem_euclid(count) as usize];
            let at = at + period.unwrap_or(0.0) * index.div_euclid(count) as f64;
            [
                at,
                azimuth_deg,
                elevation_deg,
                target.x,
                target.y,
                target.z,
                distance.ln(),
                fov_deg,
            ]
        };
        let next = self.dolly.partition_point(|keyframe| keyframe.at <= time) as isize;
        let mut knots: [Knot; 4] = [-2, -1, 0, 1].map(|offset| knot(next + offset));
        for index in 1..4 {
            knots[index][1] = knots[index - 1][1] + wrap_degrees(knots[index][1] - knots[index - 1][1]);
        }
        let [before, from, to, after] = knots;
        let span = to[0] - from[0];
        let share = (time - from[0]) / (to[0] - from[0]).max(1e-12);
        Some(std::array::from_fn(|part| {
            let tangent = |a: &Knot, own: &Knot, b: &Knot| {
                if a[0] < own[0] && own[0] < b[0] {
                    (b[part] - a[part]) / (b[0] - a[0]) * span
                } else {
                    0.0
                }
            };
            from[part]
                + (to[part] - from[part]) * share * share * (3.0 - 2.0 * share)
                + share
                    * (1.0 - share)
                    * (tangent(&before, &from, &to) * (1.0 - share) - tangent(&from, &to, &after) * share)
        }))
    }

    /// The times after which its moves repeat.
    pub fn periods(&self) -> impl Iterator<Item = f64> {
        let turn = (self.orbit_deg != 0.0).then(|| 360.0 / self.orbit_deg.abs());
        turn.into_iter()
            .chain(self.dolly_seconds.filter(|_| self.dolly.len() > 1))
    }

    pub(crate) fn errors(&self, path: &Path) -> Option<Finding> {
        if let Some(index) = self.dolly.windows(2).position(|pair| pair[1].at <= pair[0].at) {
            return Some(Finding::new(
                path.then("dolly").then(index + 1),
                "each view must come later than the one before",
            ));
        }
        let span = self.dolly.last()?.at - self.dolly[0].at;
        let message = format!("the views span {span} s, so this must be longer, with time to glide back");
        (self.dolly_seconds? <= span).then(|| Finding::new(path.then("dolly_seconds"), message))
    }
}

fn wrap_degrees(degrees: f64) -> f64 {
    (degrees + 180.0).rem_euclid(360.0) - 180.0
}

#[test]
fn a_dolly_passes_through_its_views_smoothly_and_closes() {
    let keyframe = |(at, azimuth_deg, distance)| Keyframe {
        at,
        azimuth_deg,
        distance,
        ..Keyframe::default()
    };
    let dolly: Vec<Keyframe> = [(1.0, 170.0, 2.0), (3.0, -120.0, 8.0), (4.0, 10.0, 4.0)]
        .map(keyframe)
        .into();
    for dolly_seconds in [None, Some(6.0)] {
        let camera = Camera {
            dolly: dolly.clone(),
            dolly_seconds,
            ..Camera::default()
        };
        for keyframe in &dolly {
            let still = camera.at(keyframe.at);
            assert!(
                (still.azimuth_deg - keyframe.azimuth_deg).abs() + (still.distance.unwrap() - keyframe.distance).abs()
                    < 1e-9
            );
        }
        let turn = |step: i32| {
            wrap_degrees(
                camera.at(f64::from(step + 1) / 100.0).azimuth_deg - camera.at(f64::from(step) / 100.0).azimuth_deg,
            )
        };
        assert!((0..1500).all(|step| (turn(step + 1) - turn(step)).abs() < 0.1));
        assert_eq!(
            dolly_seconds.is_some(),
            (camera.at(2.0).azimuth_deg - camera.at(8.0).azimuth_deg).abs() < 1e-9
        );
    }
}
