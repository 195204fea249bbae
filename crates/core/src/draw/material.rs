//! How what is painted becomes a material, whichever program shows it.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{mesh::MeshTag, prelude::*};

use crate::{
    library::{Alpha, Bitmap, Material, Primitive, Shading, Texture, material::Wrap},
    look::{Finish, Surface},
    settings::Color,
};

/// The glow that the top of an instance's tag stands for. solid.wgsl has the same number.
const MAX_GLOW: f64 = 16.0;
const WHITE: Color = Color::hex(0xffffff);

/// What the scene says of a surface.
#[derive(Clone, Copy)]
pub struct Paint {
    pub color: Color,
    pub glow: f64,
    pub finish: Finish,
    /// Makes it a thin, clear wall that bends no light, and hides this much.
    pub opacity: Option<f32>,
}

impl Paint {
    pub const fn new(color: Color, surface: Surface) -> Self {
        Self::finished(color, Finish::of(surface))
    }

    pub const fn finished(color: Color, finish: Finish) -> Self {
        Self {
            color,
            glow: 0.0,
            finish,
            opacity: None,
        }
    }

    pub const fn veil(color: Color, opacity: f32) -> Self {
        let finish = Finish {
            roughness: Some(0.08),
            ..Finish::of(Surface::Gloss)
        };
        Self {
            opacity: Some(opacity),
            ..Self::finished(color, finish)
        }
    }

    /// For rods, beams and joints, which must show even in a dark room.
    pub(crate) const fn fitting(color: Color) -> Self {
        let finish = Finish {
            roughness: Some(0.5),
            metallic: Some(0.7),
            ..Finish::of(Surface::Metal)
        };
        Self::finished(color, finish)
    }

    /// Leaves the colour to the vertices.
    pub(crate) const fn white(finish: Finish) -> Self {
        Self::finished(WHITE, finish)
    }

    pub const fn with_glow(self, glow: f64) -> Self {
        Self { glow, ..self }
    }

    pub(super) fn look(self) -> Look {
        let [red, green, blue] = self.color.0;
        let glow = ((self.glow.max(0.0) / MAX_GLOW).sqrt() * 255.0).round() as u8;
        let Finish {
            surface,
            roughness,
            metallic,
            clearcoat,
            translucency,
        } = self.finish;
        Look {
            key: MaterialKey {
                surface,
                numbers: [roughness, metallic, clearcoat, translucency]
                    .map(|own| own.map(|own| (own as f32).to_bits())),
                own: None,
                pattern: None,
                is_two_sided: false,
                thickness: 0,
                opacity: self.opacity.map(f32::to_bits),
            },
            tint: [red, green, blue, glow],
        }
    }

    /// Its look on a primitive. One with a material or colours of its own takes only the glow.
    pub(super) fn look_on(self, primitive: &Primitive) -> Look {
        let color = if primitive.has_look() { WHITE } else { self.color };
        let mut look = Self { color, ..self }.look();
        look.key.own = primitive.material.clone().map(Shared);
        look.key.is_two_sided = primitive.material.is_none();
        look
    }

    /// Its look in place of a primitive's own. A shell with one side keeps it, or it would hide what is inside.
    pub(super) fn look_over(self, primitive: &Primitive) -> Look {
        let mut look = self.look();
        look.key.is_two_sided = primitive.material.as_ref().is_none_or(|own| own.is_two_sided);
        look
    }
}

#[doc(hidden)]
impl Finish {
    /// The material that it comes to, in white.
    pub fn material(self) -> Material {
        Paint::white(self).look().key.material()
    }
}

/// An `Arc` that equals only itself.
pub struct Shared<T>(pub Arc<T>);

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// All that decides a material. Numbers are kept as their bits.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct MaterialKey {
    surface: Surface,
    /// The finish's roughness, metalness, clear coat and translucency.
    numbers: [Option<u32>; 4],
    /// A model's material, which stands in for the finish.
    pub own: Option<Shared<Material>>,
    pub pattern: Option<Shared<Bitmap>>,
    /// Shows the back of each face, whatever a model's material says.
    pub is_two_sided: bool,
    thickness: u32,
    pub(super) opacity: Option<u32>,
}

/// A material, and what tints one instance of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Look {
    pub(super) key: MaterialKey,
    /// An sRGB colour and a glow. They travel with each instance, so that one material serves all.
    pub(super) tint: [u8; 4],
}

impl Look {
    pub(super) fn tag(&self) -> MeshTag {
        MeshTag(u32::from_le_bytes(self.tint))
    }

    /// Says how thick the thing is, in its mesh's units, where light passes through it.
    pub(super) fn with_thickness(mut self, thickness: f32) -> Self {
        if matches!(self.key.surface, Surface::Glass | Surface::Jelly) {
            self.key.thickness = thickness.to_bits();
        }
        self
    }

    /// The material with the tint in it. A glow takes on `vertex_color`, the mean of the mesh's own.
    pub fn material(&self, vertex_color: Vec3) -> Material {
        /// The mean over a ball's disc of the share of its glow that solid.wgsl shows.
        const MEAN_GLOW: f32 = 0.45;
        let [red, green, blue, glow] = self.tint;
        let mut material = self.key.material();
        material.base_color *= Color([red, green, blue]).linear().to_vec4();
        let glow = (f32::from(glow) / 255.0).powi(2) * MAX_GLOW as f32 * MEAN_GLOW;
        if glow > 0.0 && material.emissive == Vec3::ZERO {
            material.emissive = material.base_color.truncate() * vertex_color * glow;
            material.emissive_map.clone_from(&material.base_color_map);
        }
        material
    }
}

impl MaterialKey {
    pub fn material(&self) -> Material {
        let mut material = match &self.own {
            Some(own) => Material::clone(&own.0),
            None => self.of_finish(),
        };
        // The back of a solid that light passes through is worked out from its front.
        material.is_two_sided |= self.is_two_sided && material.thickness == 0.0;
        if let Some(Shared(picture)) = &self.pattern {
            let mut texture = Texture::from(picture.clone());
            texture.sampler.wrap = [Wrap::Clamp; 2];
            material.base_color_map = Some(texture);
            if picture.has_alpha() {
                material.alpha = Alpha::Mask(0.5);
            }
        }
        material
    }

    fn of_finish(&self) -> Material {
        let mut material = Material {
            name: format!("{:?}", self.surface),
            is_two_sided: false,
            thickness: f32::from_bits(self.thickness),
            clearcoat_roughness: 0.05,
            ..Material::default()
        };
        (material.roughness, material.metallic, material.reflectance) = match self.surface {
            Surface::Gloss => (0.22, 0.0, 0.5),
            Surface::Satin => (0.48, 0.25, 0.5),
            Surface::Matte | Surface::Unlit => (0.7, 0.0, 0.35),
            Surface::Metal => (0.22, 1.0, 0.5),
            Surface::Glass => (0.04, 0.0, 0.5),
            Surface::Jelly => (0.13, 0.0, 0.45),
            Surface::Silk => (0.55, 0.55, 0.35),
            Surface::Velvet => (0.95, 0.0, 0.1),
            Surface::Hair => (0.32, 0.3, 0.9),
        };
        match self.surface {
            Surface::Glass => material.transmission = 1.0,
            Surface::Jelly => {
                material.transmission = 0.45;
                material.diffuse_transmission = 0.4;
                material.ior = 1.36;
            }
            Surface::Silk => {
                material.anisotropy = 0.5;
                material.sheen = Vec3::splat(0.25);
                material.diffuse_transmission = 0.3;
            }
            Surface::Velvet => material.sheen = Vec3::ONE,
            Surface::Hair => material.anisotropy = 0.9,
            Surface::Unlit => material.shading = Shading::Unlit,
            Surface::Gloss | Surface::Satin | Surface::Matte | Surface::Metal => {}
        }
        if let Some(opacity) = self.opacity {
            material.base_color.w = f32::from_bits(opacity);
            material.alpha = Alpha::Blend;
        }
        let fields = [
            &mut material.roughness,
            &mut material.metallic,
            &mut material.clearcoat,
            &mut material.diffuse_transmission,
        ];
        for (field, number) in fields.into_iter().zip(self.numbers) {
            *field = number.map_or(*field, f32::from_bits);
        }
        material
    }
}
