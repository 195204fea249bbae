//! What an object shows in this frame, and the entities that show it.

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    math::DVec3,
    prelude::*,
};

use super::{
    Capture, DrawView, Knot, Lamp, MeshShape, Paint, dots::Dots, lamp::Lamps, liquid::Liquid, own_material::OwnMesh,
    ribbons::Ribbons, shapes, sheets::Sheets, skins::Skins, solids::Solids,
};
use crate::{
    library::{Library, Triangles},
    look::{Finish, PointColors},
    outputs::Point,
    settings::Color,
    shape::Shape,
    tick::ObjectId,
    track::Shown,
};

/// A rod whose radius is under this many pixels would break up into dots, so it is drawn as a soft line.
const MIN_ROD_PIXELS: f64 = 0.9;
/// The share of its colour that such a line shows, which is about what light leaves on a rod.
const WIRE_SHADE: f32 = 0.5;

/// The width of a guide line, as a share of the picture's height.
const GUIDE_WIDTH: f32 = 0.0028;
/// The length of a dash, as a share of the picture's height.
const DASH_LENGTH: f32 = 0.012;
const MAX_DASHES: f32 = 2000.0;

/// What an entity shows, in world space. It is cleared in each frame, and its drawn entities go when it is removed.
#[derive(Component, Default)]
#[component(on_remove = despawn_parts)]
pub struct Canvas {
    pub(crate) view: DrawView,
    pub(super) solids: Solids,
    pub(crate) sheets: Sheets,
    pub(crate) skins: Skins,
    pub(crate) ribbons: Ribbons,
    pub(crate) dots: Dots,
    pub(crate) liquid: Liquid,
    pub(super) own_mesh: OwnMesh,
    pub(super) lamps: Lamps,
    /// What is painted otherwise for an export than for the renderer.
    pub(crate) captured: Capture,
    /// The solids that make up one of its rigid bodies, each with its place in the body.
    body_parts: Option<Vec<(MeshShape, Transform)>>,
    pub(super) is_hidden: bool,
    was_hidden: bool,
}

/// Every canvas by rising [`ObjectId`], and then those of the host. Blending depends on the order.
#[derive(Resource, Default, Deref)]
pub struct DrawOrder(Vec<Entity>);

pub fn add_canvases(mut commands: Commands, objects: Query<Entity, (With<ObjectId>, With<Shown>, Without<Canvas>)>) {
    for object in objects {
        commands.entity(object).try_insert(Canvas::default());
    }
}

pub fn remove_canvas(removal: On<Remove, ObjectId>, mut commands: Commands) {
    commands.entity(removal.entity).try_remove::<Canvas>();
}

fn despawn_parts(mut world: DeferredWorld, context: HookContext) {
    let Some(canvas) = world.get::<Canvas>(context.entity) else {
        return;
    };
    let parts: Vec<Entity> = canvas.mesh_entities().chain(canvas.skins.joints()).collect();
    let has_own_mesh = canvas.own_mesh.is_shown();
    let mut commands = world.commands();
    for part in parts {
        commands.entity(part).try_despawn();
    }
    if has_own_mesh {
        commands.entity(context.entity).try_remove::<Mesh3d>();
    }
}

pub fn clear(
    mut canvases: Query<(Entity, Option<&ObjectId>, &mut Canvas)>,
    visibilities: Query<&Visibility>,
    parents: Query<&ChildOf>,
    view: Res<DrawView>,
    mut order: ResMut<DrawOrder>,
) {
    order.0.clear();
    for (entity, _, mut canvas) in &mut canvases {
        // `InheritedVisibility` is still that of the previous frame.
        let lineage = std::iter::once(entity).chain(parents.iter_ancestors(entity));
        let deciding = lineage
            .filter_map(|entity| visibilities.get(entity).ok())
            .find(|visibility| **visibility != Visibility::Inherited);
        canvas.was_hidden = canvas.is_hidden;
        canvas.is_hidden = deciding == Some(&Visibility::Hidden);
        canvas.view = *view;
        canvas.ribbons.clear();
        canvas.dots.clear();
        canvas.lamps.painted.clear();
        order.0.push(entity);
    }
    order.0.sort_by_cached_key(|&entity| {
        let id = canvases.get(entity).ok().and_then(|(_, id, _)| id.copied());
        (id.is_none(), id, entity)
    });
}

pub fn hide_parts(canvases: Query<&Canvas>, mut visibilities: Query<&mut Visibility>) {
    for canvas in canvases.iter().filter(|canvas| canvas.is_hidden || canvas.was_hidden) {
        let wanted = if canvas.is_hidden {
            Visibility::Hidden
        } else {
            Visibility::Inherited
        };
        let mut parts = visibilities.iter_many_mut(canvas.mesh_entities());
        while let Some(mut visibility) = parts.fetch_next() {
            visibility.set_if_neq(wanted);
        }
    }
}

impl Canvas {
    fn mesh_entities(&self) -> impl Iterator<Item = Entity> {
        self.solids
            .entities()
            .chain(self.sheets.entities())
            .chain(self.skins.entities())
            .chain(self.liquid.entities())
            .chain(self.lamps.entities())
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.is_hidden
    }

    /// Whether the object's surface is shown with a game's material.
    pub(crate) fn has_own_material(&self) -> bool {
        self.own_mesh.local_from_world.is_some()
    }

    pub fn solid(&mut self, shape: &MeshShape, transform: Transform, paint: Paint) {
        self.solids.add(shape, transform, paint, None);
    }

    pub fn lamp(&mut self, lamp: Lamp) {
        if lamp.strength > 0.0 {
            self.lamps.painted.push(lamp);
        }
    }

    pub(crate) fn ball(&mut self, centre: DVec3, radius: f64, paint: Paint) {
        self.solid(&MeshShape::Sphere, ball_transform(centre, radius as f32), paint);
    }

    /// Points as balls of their own size and colour.
    pub(crate) fn balls(&mut self, points: &[Point], colors: &PointColors, finish: Finish, glow: f64) {
        for point in points {
            let paint = Paint::finished(colors.at(point.shade), finish).with_glow(glow);
            let transform = ball_transform(point.position, point.radius);
            self.solids.add(&MeshShape::Sphere, transform, paint, Some(point.index));
        }
    }

    /// Has [`Self::bodies`] work out its shape again.
    pub(crate) fn forget_body_shape(&mut self) {
        self.body_parts = None;
    }

    /// Points as rigid bodies of one shape, which is remembered.
    pub(crate) fn bodies(
        &mut self,
        points: &[Point],
        shape: &Shape,
        has_own_materials: bool,
        library: &Library,
        paint: impl Fn(f32) -> Paint,
    ) {
        let parts = self
            .body_parts
            .get_or_insert_with(|| shapes::parts(shape, has_own_materials, library));
        for point in points {
            let body = Transform::from_translation(point.position.as_vec3()).with_rotation(point.rotation);
            let paint = paint(point.shade);
            for (shape, part) in parts.iter() {
                self.solids.add(shape, body * *part, paint, Some(point.index));
            }
        }
    }

    /// Points as plain bodies of a shape, which is not remembered.
    pub fn silhouettes(&mut self, points: &[Point], shape: &Shape, library: &Library, paint: impl Fn(f32) -> Paint) {
        self.forget_body_shape();
        self.bodies(points, shape, false, library, paint);
    }

    /// A point as a rigid body with a model of its own.
    pub(crate) fn model(&mut self, point: &Point, mesh: &Triangles, has_own_materials: bool, paint: Paint) {
        let body = Transform::from_translation(point.position.as_vec3()).with_rotation(point.rotation);
        for shape in shapes::of_model(mesh, has_own_materials) {
            self.solids.add(&shape, body, paint, Some(point.index));
        }
    }

    pub(crate) fn rod(&mut self, from: DVec3, to: DVec3, radius: f64, paint: Paint) {
        let nearest = from.distance(self.view.eye).min(to.distance(self.view.eye));
        if radius < MIN_ROD_PIXELS * self.view.pixel_size * nearest {
            let color = paint.color.linear().to_vec3() * (WIRE_SHADE + paint.glow as f32);
            // A ribbon's soft edges take a third of its width.
            self.line([from.as_vec3(), to.as_vec3()], 3.0 * radius as f32, color.extend(1.0));
            return;
        }
        let (direction, length) = (to - from).as_vec3().normalize_and_length();
        let transform = Transform {
            translation: from.midpoint(to).as_vec3(),
            rotation: Quat::from_rotation_arc(Vec3::Y, direction),
            scale: Vec3::new(2.0 * radius as f32, length, 2.0 * radius as f32),
        };
        self.solid(&MeshShape::Cylinder, transform, paint);
    }

    /// An unlit line. `color` is linear, with its opacity last.
    pub(crate) fn line(&mut self, ends: [Vec3; 2], width: f32, color: Vec4) {
        self.ribbon(ends.map(|position| Knot {
            position,
            half_width: width / 2.0,
            color,
        }));
    }

    fn ribbon(&mut self, knots: [Knot; 2]) {
        if self.view.is_capturing {
            self.captured.lines.push(knots.into());
        } else {
            self.ribbons.add(&knots);
        }
    }

    /// A thin dashed line along `path`.
    pub(crate) fn dashes(&mut self, path: &[Vec3], color: Color) {
        let Some(&first) = path.first() else { return };
        let scale = self.view.picture_height_near(first);
        let color = match self.view.is_light_stage {
            true => (color.linear().to_vec3() * 0.2).extend(1.0),
            false => color.linear().to_vec3().lerp(Vec3::ONE, 0.35).extend(0.8),
        };
        let length: f32 = path.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
        let dash = (DASH_LENGTH * scale).max(length / MAX_DASHES);
        // Distances along the path are in dashes.
        let mut start = 0.0;
        for pair in path.windows(2) {
            let end = start + pair[0].distance(pair[1]) / dash;
            let position = |along: f32| pair[0].lerp(pair[1], (along.clamp(start, end) - start) / (end - start));
            for number in (start as u32..=end as u32).filter(|number| number % 2 == 0 && end > start) {
                let ends = [position(number as f32), position(number as f32 + 1.0)];
                self.line(ends, GUIDE_WIDTH * scale, color);
            }
            start = end;
        }
    }

    /// A thin line in front of everything. It is scaled toward the eye, where it looks the same.
    pub fn overlay(&mut self, ends: [Vec3; 2], color: Vec4) {
        self.wide_overlay(ends, [1.0; 2], color);
    }

    /// The same with a width at each end, in those of a guide line.
    pub fn wide_overlay(&mut self, ends: [Vec3; 2], widths: [f32; 2], color: Vec4) {
        const SCALE: f32 = 0.08;
        let eye = self.view.eye.as_vec3();
        let unit = GUIDE_WIDTH * self.view.picture_height_near(ends[0]) * SCALE;
        self.ribbon([0, 1].map(|end| Knot {
            position: eye.lerp(ends[end], SCALE),
            half_width: unit * widths[end] / 2.0,
            color,
        }));
    }

    /// The edges of triangles between points that are about `spacing` apart.
    pub(crate) fn wireframe(&mut self, triangles: &[[u32; 3]], points: &[Point], spacing: f32) {
        const WIDTH: f32 = 0.07;
        let eye = self.view.eye.as_vec3();
        // Lifted toward the eye, so that the surface does not hide them.
        let lifted = |index: u32| {
            Some(
                points
                    .get(index as usize)?
                    .position
                    .as_vec3()
                    .move_towards(eye, 0.3 * spacing),
            )
        };
        for triangle in triangles {
            let [Some(a), Some(b), Some(c)] = triangle.map(lifted) else {
                continue;
            };
            for edge in [[a, b], [b, c], [c, a]] {
                self.line(edge, WIDTH * spacing, Vec4::new(0.9, 0.9, 0.9, 0.5));
            }
        }
    }
}

fn ball_transform(centre: DVec3, radius: f32) -> Transform {
    Transform::from_translation(centre.as_vec3()).with_scale(Vec3::splat(2.0 * radius))
}

/// A palette as a table of linear colours, since mixing one takes longer than drawing a particle.
pub struct ColorTable([Vec3; 65]);

impl ColorTable {
    pub fn new(color: impl Fn(f32) -> Color) -> Self {
        Self(std::array::from_fn(|step| color(step as f32 / 64.0).linear().to_vec3()))
    }

    pub fn at(&self, shade: f32) -> Vec3 {
        let place = shade.clamp(0.0, 1.0) * 64.0;
        self.0[place as usize].lerp(self.0[place.ceil() as usize], place.fract())
    }
}
