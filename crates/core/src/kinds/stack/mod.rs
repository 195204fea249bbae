//! Many bodies of one shape.

#[cfg(feature = "render")]
mod draw;
mod layout;
mod settings;

use std::sync::Arc;

use rapier3d::prelude::{RigidBodyBuilder, RigidBodyHandle};
pub use settings::{Stack, StackLayout};

use crate::{
    overlap::Core,
    prelude::*,
    rigid::{Geometry, RigidWorld, pose},
    shape::rotation,
    tick::Tick,
};

impl ObjectKind for Stack {
    const SOLVER: &'static str = RigidWorld::SOLVER;

    fn plugin(app: &mut App) {
        app.register_state::<StackState>()
            .add_observer(build)
            .add_observer(retune)
            .add_in_order(Tick, TickSet::WriteBack, write_points)
            .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        self.position = frame.transform_point(self.position);
        self.rotation_deg = frame.transform_degrees(self.rotation_deg);
        self
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.look.trail.as_ref()
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        let mut findings = self.shape.errors(&path.then("shape"), context.library);
        if matches!(self.layout, StackLayout::Letters { .. }) && context.library.lettering(&self.shape).is_none() {
            findings.push(Finding::new(
                path.then("layout"),
                "`Letters` needs the shape Text or Svg",
            ));
        }
        findings
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        self.shape.warnings(&path.then("shape"), context.library)
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        layout::outline(self, context.library, points);
    }

    fn body_count(&self) -> u64 {
        self.count()
    }

    fn usage(&self, library: &Library) -> Usage {
        // A domino overlaps one in each other lap of its run.
        let laps = match self.layout {
            StackLayout::Dominoes { count, turn_deg, .. } => f64::from(count) * turn_deg.abs() / 360.0,
            _ => 0.0,
        };
        let mut of_shape = self.shape.usage(library);
        if self.letters(library).is_some() {
            of_shape.parts = of_shape.parts.div_ceil(self.count().max(1));
        }
        Usage {
            overlapping_neighbours: laps,
            trailed_points: self.body_count(),
            start: Some(Core::of(
                &self.shape,
                self.position,
                rotation(self.rotation_deg),
                library,
            )),
            ..of_shape
        }
    }

    fn body_mass(&self, library: &Library) -> Option<f64> {
        let letters = self.letters(library).filter(|_| self.physics.mass.is_none());
        Some(self.physics.rough_mass(&self.shape, library) / letters.map_or(1, |letters| letters.pieces.len()) as f64)
    }

    fn can_fall(&self) -> bool {
        true
    }
}

#[derive(Component, Clone)]
struct StackState {
    /// One for all its bodies, or one for each.
    geometries: Vec<Arc<Geometry>>,
    /// In the order of the points.
    handles: Vec<RigidBodyHandle>,
}

impl State for StackState {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.handles.as_slice())
    }
}

fn build(build: On<Build<Stack>>, mut rigid: ResMut<RigidWorld>, mut commands: Commands) {
    let settings = &build.settings;
    let geometries = match settings.letters(&build.library) {
        Some(letters) => letters
            .pieces
            .iter()
            .map(|(piece, _)| Geometry::of_piece(piece))
            .collect(),
        None => vec![Geometry::new(&settings.shape, true, &build.library)],
    };
    let material = settings.physics.resolved();
    let points = layout::lay_out(settings, &layout::own_bounds(settings, &build.library), &build.library);
    let insert = |(point, geometry): (&Point, &Arc<Geometry>)| {
        let body = RigidBodyBuilder::dynamic().pose(pose(point.position, point.rotation.as_dquat()));
        rigid.insert((build.id, point.index), body, geometry, &material)
    };
    let handles = points.iter().zip(geometries.iter().cycle()).map(insert).collect();
    commands
        .entity(build.entity)
        .insert((StackState { geometries, handles }, Points(points)));
}

fn retune(retune: On<Retune<Stack>>, stacks: Query<&StackState>, mut rigid: ResMut<RigidWorld>) -> Result {
    let state = stacks.get(retune.entity)?;
    let material = retune.new.physics.resolved();
    for (&handle, geometry) in state.handles.iter().zip(state.geometries.iter().cycle()) {
        rigid.refit(handle, geometry, &material);
    }
    Ok(())
}

fn write_points(
    mut stacks: InOrder<(&StackState, &mut Points)>,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Stack::SOLVER);
    stacks.for_each(|(state, mut points)| {
        for (&handle, point) in state.handles.iter().zip(&mut points.0) {
            rigid.place(handle, point);
        }
    });
}

fn measure_energy(stacks: Query<(&StackState, &mut MeasuredEnergy)>, rigid: Res<RigidWorld>) {
    for (state, mut energy) in stacks {
        energy.0 = Some(state.handles.iter().map(|&handle| rigid.energy(handle)).sum());
    }
}
