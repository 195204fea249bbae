//! Trails as ribbons that face the camera: one triangle strip, and one draw call, for the whole scene.

use bevy::{
    asset::RenderAssetUsages,
    camera::visibility::NoFrustumCulling,
    mesh::{MeshVertexAttribute, MeshVertexBufferLayoutRef, PrimitiveTopology, VertexFormat},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use super::{Exhibit, Program, program};
use crate::{
    scene::Trail,
    sim::{
        Shown,
        trails::{BUDGET, Line, Sample},
    },
};

const PROGRAM: Program = program!("ribbon.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0003);
/// The direction of travel, and the signed distance to this edge.
const EDGE: MeshVertexAttribute = MeshVertexAttribute::new("Ribbon_Edge", 0x6b69_6e65, VertexFormat::Float32x4);
/// A segment is split until it turns by no more than this many radians.
const SMOOTH_TURN: f32 = 0.08;
/// A turn sharper than this many radians is a real corner, such as a bounce, and stays one.
const CORNER: f32 = 1.0;

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct RibbonMaterial {}

impl Material for RibbonMaterial {
    fn vertex_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn alpha_mode(&self) -> AlphaMode {
        AlphaMode::Premultiplied
    }

    fn enable_prepass() -> bool {
        false
    }

    fn enable_shadows() -> bool {
        false
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let attributes = [(Mesh::ATTRIBUTE_POSITION, 0), (EDGE, 1), (Mesh::ATTRIBUTE_COLOR, 2)];
        descriptor.vertex.buffers = vec![layout.0.get_layout(&attributes.map(|(a, at)| a.at_shader_location(at)))?];
        descriptor.primitive.cull_mode = None;
        Ok(())
    }
}

#[derive(Resource)]
pub struct RibbonMesh(Handle<Mesh>);

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<RibbonMaterial>::default()).add_systems(Startup, spawn);
}

fn spawn(mut commands: Commands, mut meshes: ResMut<Assets<Mesh>>, mut materials: ResMut<Assets<RibbonMaterial>>) {
    let mesh = meshes.add(Strip::default().into_mesh());
    commands.spawn((Mesh3d(mesh.clone()), MeshMaterial3d(materials.add(RibbonMaterial {})), NoFrustumCulling));
    commands.insert_resource(RibbonMesh(mesh));
}

pub fn show(exhibit: Res<Exhibit>, ribbons: Res<RibbonMesh>, mut meshes: ResMut<Assets<Mesh>>) -> Result {
    let mut strip = Strip::default();
    for shown in exhibit.playback.objects() {
        add_trails(&shown, exhibit.playback.time(), &mut strip);
    }
    Ok(meshes.insert(&ribbons.0, strip.into_mesh())?)
}

/// A place on a ribbon's centre line.
#[derive(Clone, Copy)]
struct Knot {
    position: Vec3,
    half_width: f32,
    color: Vec4,
}

fn add_trails(shown: &Shown, time: f64, strip: &mut Strip) {
    let Some((trail, palette)) = shown.object.trail() else { return };
    let samples: usize = shown.trails.0.values().map(|line| line.samples.len()).sum();
    // A crowd's trails get fewer knots, and a few get as many as smoothness needs.
    let (stride, most_splits) = (samples.div_ceil(BUDGET + BUDGET / 8).max(1), (BUDGET / 2 / samples.max(1)).min(8));
    let (mut path, mut knots) = (Vec::new(), Vec::new());
    for (index, line) in &shown.trails.0 {
        let head = shown.points.binary_search_by_key(index, |point| point.index).ok();
        let head = head.map(|place| Sample { position: shown.points[place].position.as_vec3(), time });
        visible_path(line, head, trail, time, stride, &mut path);
        let color = palette.at(line.shade).linear().to_vec3();
        knots.clear();
        smooth(&path, most_splits, |sample| {
            let life = if trail.permanent { 1.0 } else { (1.0 - (time - sample.time) / trail.seconds).max(0.0) };
            knots.push(Knot {
                position: sample.position,
                half_width: (trail.width / 2.0 * (1.0 - trail.taper * (1.0 - life))) as f32,
                color: (color * (1.0 + trail.glow * life * life) as f32).extend((trail.opacity * life * life) as f32),
            });
        });
        strip.add(&knots);
    }
}

/// The samples before `time` and then the head, each where the drift has carried it.
fn visible_path(line: &Line, head: Option<Sample>, trail: &Trail, time: f64, stride: usize, path: &mut Vec<Sample>) {
    path.clear();
    for sample in line.samples.iter().step_by(stride).take_while(|sample| sample.time < time).chain(&head) {
        let position = sample.position + (trail.drift * (time - sample.time)).as_vec3();
        // A segment of no length has no direction.
        path.pop_if(|last: &mut Sample| last.position.distance(position) < trail.width as f32 * 1e-3);
        path.push(Sample { position, ..*sample });
    }
}

/// Visits `path` with more samples where it bends, on a cubic through the given ones.
fn smooth(path: &[Sample], most_splits: usize, mut visit: impl FnMut(Sample)) {
    for (place, pair) in path.windows(2).enumerate() {
        let (from, to) = (pair[0], pair[1]);
        visit(from);
        if most_splits < 2 {
            continue;
        }
        let (direction, length) = (to.position - from.position).normalize_and_length();
        // The tangent of the circle through three samples leans toward the shorter chord.
        let tangent = |chord: Option<Vec3>| match chord.map(Vec3::normalize_and_length) {
            Some((other, span)) if other.dot(direction) > CORNER.cos() => (other * length + direction * span).normalize(),
            _ => direction,
        };
        let start = tangent(place.checked_sub(1).map(|before| from.position - path[before].position));
        let end = tangent(path.get(place + 2).map(|after| after.position - to.position));
        let splits = (((start.distance(direction) + end.distance(direction)) / SMOOTH_TURN).ceil() as usize).min(most_splits);
        for share in (1..splits).map(|split| split as f32 / splits as f32) {
            let bulge = ((start - direction) * (1.0 - share) - (end - direction) * share) * share * (1.0 - share) * length;
            visit(Sample {
                position: from.position.lerp(to.position, share) + bulge,
                time: from.time + (to.time - from.time) * f64::from(share),
            });
        }
    }
    path.last().copied().into_iter().for_each(visit);
}

#[derive(Default)]
struct Strip {
    positions: Vec<[f32; 3]>,
    edges: Vec<[f32; 4]>,
    colors: Vec<[f32; 4]>,
}

impl Strip {
    fn vertex(&mut self, knot: Knot, direction: Vec3, side: f32) {
        self.positions.push(knot.position.into());
        self.edges.push(direction.extend(side * knot.half_width.max(1e-9)).into());
        self.colors.push(knot.color.into());
    }

    fn add(&mut self, knots: &[Knot]) {
        if knots.len() < 2 {
            return;
        }
        let (last, mut direction) = (knots.len() - 1, Vec3::ZERO);
        for (place, &knot) in knots.iter().enumerate() {
            let chords = [knot.position - knots[place.saturating_sub(1)].position, knots[last.min(place + 1)].position - knot.position];
            // Where the path doubles back, the edges keep their sides so that the ribbon folds and does not twist.
            let aligned = chords.map(|chord| chord.normalize_or_zero() * chord.dot(direction).signum());
            direction = (aligned[0] + aligned[1]).normalize_or(Vec3::X);
            // A repeated vertex at each end joins ribbons with triangles of no area.
            let sides = [(place == 0).then_some(-1.0), Some(-1.0), Some(1.0), (place == last).then_some(1.0)];
            sides.into_iter().flatten().for_each(|side| self.vertex(knot, direction, side));
        }
    }

    fn into_mesh(mut self) -> Mesh {
        while self.positions.len() < 3 {
            self.vertex(Knot { position: Vec3::ZERO, half_width: 0.0, color: Vec4::ZERO }, Vec3::X, 1.0);
        }
        Mesh::new(PrimitiveTopology::TriangleStrip, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, self.positions)
            .with_inserted_attribute(EDGE, self.edges)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, self.colors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coarsely_sampled_circle_is_drawn_round() {
        let sample = |step: u8| Sample { position: Vec2::from_angle(f32::from(step) * 0.5).extend(0.0), time: step.into() };
        let mut drawn = Vec::new();
        smooth(&(0..12).map(sample).collect::<Vec<_>>(), 8, |sample| drawn.push(sample));
        assert!(drawn.len() > 60);
        let inner = drawn.iter().filter(|sample| (1.0..10.0).contains(&sample.time));
        assert!(inner.into_iter().all(|sample| (sample.position.length() - 1.0).abs() < 1e-3));
    }
}
