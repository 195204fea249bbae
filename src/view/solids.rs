//! Solid shapes, listed anew for each frame. All those of one mesh and surface are one instanced draw call.

use std::collections::HashMap;

use bevy::{
    light::NotShadowCaster,
    mesh::{MeshTag, MeshVertexBufferLayoutRef},
    pbr::{MaterialPipeline, MaterialPipelineKey},
    prelude::*,
    render::render_resource::{AsBindGroup, RenderPipelineDescriptor, SpecializedMeshPipelineError},
    shader::ShaderRef,
};

use super::{Program, canvas::Canvas, program, shapes::MeshShape};
use kinetarium_core::{look::Surface, settings::Color};

const PROGRAM: Program = program!("solid.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0002);
/// The glow that the top of an instance's tag stands for; solid.wgsl has the same number.
const MAX_GLOW: f64 = 16.0;
/// Past this many of one kind, each is small on the screen and gets a coarser mesh.
const CROWD: usize = 1500;

#[derive(Clone, Copy)]
pub struct Paint {
    pub color: Color,
    pub glow: f64,
    pub surface: Surface,
}

impl Paint {
    pub fn plain(color: Color, surface: Surface) -> Self {
        Self {
            color,
            glow: 0.0,
            surface,
        }
    }

    pub fn tag(self) -> MeshTag {
        let [red, green, blue] = self.color.0;
        MeshTag(u32::from_le_bytes([
            red,
            green,
            blue,
            ((self.glow / MAX_GLOW).sqrt() * 255.0).round() as u8,
        ]))
    }
}

#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct SolidMaterial {
    /// Roughness, metalness, reflectance and opacity.
    #[uniform(0)]
    surface: Vec4,
    #[texture(1)]
    #[sampler(2)]
    texture: Option<Handle<Image>>,
}

impl SolidMaterial {
    pub fn new(surface: Surface, texture: Option<Handle<Image>>) -> Self {
        let surface = match surface {
            Surface::Gloss => Vec4::new(0.22, 0.0, 0.5, 1.0),
            Surface::Satin => Vec4::new(0.48, 0.25, 0.5, 1.0),
            Surface::Matte => Vec4::new(0.7, 0.0, 0.35, 1.0),
            Surface::Glass => Vec4::new(0.12, 0.0, 0.5, 0.28),
            Surface::Metal => Vec4::new(0.5, 0.7, 0.4, 1.0),
        };
        Self { surface, texture }
    }
}

impl Material for SolidMaterial {
    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn specialize(
        _: &MaterialPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        layout: &MeshVertexBufferLayoutRef,
        _: MaterialPipelineKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        // Only sheets have colours of their own.
        if layout.0.contains(Mesh::ATTRIBUTE_COLOR) {
            descriptor.primitive.cull_mode = None;
        }
        Ok(())
    }

    fn alpha_mode(&self) -> AlphaMode {
        if self.surface.w < 1.0 {
            AlphaMode::Premultiplied
        } else {
            AlphaMode::Opaque
        }
    }
}

#[derive(Default)]
pub struct Solids(HashMap<(MeshShape, Surface), Batch>);

#[derive(Default)]
struct Batch {
    wanted: Vec<(Transform, MeshTag)>,
    entities: Vec<Entity>,
    /// Whether the mesh is the coarse one, the mesh and the material.
    assets: Option<(bool, Handle<Mesh>, Handle<SolidMaterial>)>,
}

impl Solids {
    pub fn add(&mut self, form: MeshShape, transform: Transform, paint: Paint) {
        if transform.is_finite() && transform.scale.min_element() > 0.0 {
            self.0
                .entry((form, paint.surface))
                .or_default()
                .wanted
                .push((transform, paint.tag()));
        }
    }
}

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(MaterialPlugin::<SolidMaterial>::default());
}

/// Makes the entities match this frame's list. What is no longer listed goes, with its assets.
pub fn show(
    mut commands: Commands,
    mut canvas: ResMut<Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<SolidMaterial>>,
    mut instances: Query<(&mut Transform, &mut MeshTag)>,
) {
    canvas.solids.0.retain(|(form, surface), batch| {
        let coarse = batch.wanted.len() > CROWD;
        let outdated = batch.assets.take_if(|assets| assets.0 != coarse).is_some();
        let kept = if outdated {
            0
        } else {
            batch.wanted.len().min(batch.entities.len())
        };
        batch
            .entities
            .drain(kept..)
            .for_each(|entity| commands.entity(entity).despawn());

        let (_, mesh, material) = batch.assets.get_or_insert_with(|| {
            (
                coarse,
                meshes.add(form.mesh(coarse)),
                materials.add(SolidMaterial::new(*surface, None)),
            )
        });
        for (place, (transform, tag)) in batch.wanted.drain(..).enumerate() {
            match batch
                .entities
                .get(place)
                .and_then(|&entity| instances.get_mut(entity).ok())
            {
                Some((mut old_transform, mut old_tag)) => {
                    old_transform.set_if_neq(transform);
                    old_tag.set_if_neq(tag);
                }
                None => {
                    let parts = (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), transform, tag);
                    batch.entities.push(
                        commands
                            .spawn(parts)
                            .insert_if(NotShadowCaster, || *surface == Surface::Glass)
                            .id(),
                    );
                }
            }
        }
        !batch.entities.is_empty()
    });
}
