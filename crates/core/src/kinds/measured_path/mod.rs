//! A measured path, and how far a simulated point is from it.

#[cfg(feature = "render")]
mod draw;

use std::sync::Arc;

use crate::{anchors::Holders, library::Track, prelude::*, tick::Tick};

/// A path that was measured, such as one tracked from a video. Its point is where the path is now.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct MeasuredPath {
    /// A CSV file of t and any of x, y and z, in seconds and metres. A row with an empty position is a gap.
    pub path: FileName,
    /// Added to every position.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// Added to every time.
    #[setting(limits = range(-1e9, 1e9).slider(-2.0, 2.0).unit("s"))]
    pub delay: f64,
    /// The object whose distance from the path is reported.
    #[setting(limits = OBJECT)]
    pub compare_to: Option<String>,
    /// Which of that object's points.
    #[setting(limits = INDEX)]
    pub index: u32,
    /// Its colour.
    #[setting(default = Color::hex(0x2ee6a8))]
    pub color: Color,
    /// The radius of its marker.
    #[setting(default = 0.02, limits = SIZE.slider(0.005, 0.2))]
    pub radius: f64,
    /// The marker's trail.
    pub trail: Option<Trail>,
}

impl ObjectKind for MeasuredPath {
    const SOLVER: &'static str = "instruments";

    fn plugin(app: &mut App) {
        app.register_output::<MeasuredPathState>()
            .add_observer(build)
            .add_observer(retune)
            .add_in_order(Tick, TickSet::WriteBack, write_points)
            .add_in_order(Tick, TickSet::React, compare_points)
            .add_in_order(Measure, Measure, measure);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            position: frame.transform_point(self.position),
            ..self
        }
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(self.color)
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        let fault = context
            .library
            .track(&self.path)
            .err()
            .filter(|_| !self.path.0.is_empty());
        Vec::from_iter(fault.map(|message| Finding::new(path.then("path"), message)))
    }

    fn warnings(&self, path: &Path, _: Context) -> Vec<Finding> {
        Vec::from_iter(
            self.path
                .0
                .is_empty()
                .then(|| Finding::new(path.then("path"), "name a CSV file")),
        )
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let Ok(track) = context.library.track(&self.path) else {
            return;
        };
        points.extend(
            track
                .0
                .iter()
                .step_by(track.0.len().div_ceil(500))
                .map(|sample| sample.1 + self.position),
        );
    }

    fn usage(&self, _: &Library) -> Usage {
        Usage {
            trailed_points: 1,
            ..Usage::default()
        }
    }
}

#[derive(Component, Clone)]
pub struct MeasuredPathState {
    pub track: Option<Arc<Track>>,
    /// The distances from the point that it is compared with, in metres.
    latest: f64,
    largest: f64,
    sum_of_squares: f64,
    comparisons: u64,
}

impl State for MeasuredPathState {}

impl MeasuredPathState {
    /// There is no point outside the times that were measured, nor in a gap.
    fn point(&self, settings: &MeasuredPath, time: f64) -> Option<Point> {
        let position = self.track.as_ref()?.at(time - settings.delay)?;
        Some(Point::new(0, position + settings.position, settings.radius, 0.0))
    }
}

fn build(build: On<Build<MeasuredPath>>, clock: Res<Clock>, mut commands: Commands) {
    let track = build.library.track(&build.settings.path).ok();
    let state = MeasuredPathState {
        track,
        latest: f64::NAN,
        largest: f64::NAN,
        sum_of_squares: 0.0,
        comparisons: 0,
    };
    let points = Points(Vec::from_iter(state.point(&build.settings, clock.time())));
    commands.entity(build.entity).insert((state, points));
}

/// Any change starts the comparison again.
fn retune(mut retune: On<Retune<MeasuredPath>>) {
    retune.needs_rebuild = retune.new != retune.old;
}

fn write_points(
    mut paths: InOrder<(&Active<MeasuredPath>, &MeasuredPathState, &mut Points)>,
    clock: Res<Clock>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(MeasuredPath::SOLVER);
    paths.for_each(|(settings, state, mut points)| {
        points.0.clear();
        points.0.extend(state.point(settings, clock.time()));
    });
}

fn compare_points(
    mut paths: InOrder<(Entity, &Active<MeasuredPath>, &mut MeasuredPathState, &Points)>,
    others: Query<&Points>,
    holders: Holders,
    clock: Res<Clock>,
) {
    paths.for_each(|(entity, settings, mut state, points)| {
        let time = clock.time() - settings.delay;
        if state.track.as_ref().is_some_and(|track| track.is_in_gap(time)) {
            state.latest = f64::NAN;
        }
        let other = settings
            .compare_to
            .as_deref()
            .and_then(|name| holders.entity(entity, name));
        let watched = other.and_then(|other| others.get(other).ok()?.with_index(settings.index.into()));
        if let (Some(point), Some(watched)) = (points.first(), watched) {
            let distance = point.position.distance(watched.position);
            state.latest = distance;
            state.largest = state.largest.max(distance);
            state.sum_of_squares += distance * distance;
            state.comparisons += 1;
        }
    });
}

fn measure(paths: Query<(&MeasuredPathState, &mut Metrics)>) {
    for (state, mut metrics) in paths {
        let mean_square = state.sum_of_squares / state.comparisons as f64;
        metrics.0 = vec![
            ("distance", state.latest),
            ("largest_distance", state.largest),
            ("rms_distance", mean_square.sqrt()),
        ];
    }
}
