//! The MTL files that hold an OBJ's materials. They are read as Blender reads them.

use std::{collections::HashMap, sync::Arc};

use bevy::math::{Vec2, Vec3, Vec4};

use super::{obj::numbers, side_files::SideFiles};
use crate::{
    library::{Alpha, Material, Primitive, Texture, material::Wrap},
    text::decode_figures,
};

/// A material's statements, by their keywords in lower case.
#[derive(Default)]
struct Statements(HashMap<String, String>);

pub struct Entry {
    material: Arc<Material>,
    /// The scale and the offset of its colour map.
    placement: (Vec2, Vec2),
}

impl Entry {
    pub fn dress(&self, primitive: &mut Primitive) {
        let (scale, offset) = self.placement;
        primitive.material = Some(self.material.clone());
        for uv in &mut primitive.uvs[0] {
            let placed = Vec2::new(uv.x, 1.0 - uv.y) * scale + offset;
            *uv = Vec2::new(placed.x, 1.0 - placed.y);
        }
    }
}

/// What follows a line's keyword, without its comment. A name may have spaces.
pub fn argument(line: &str) -> &str {
    let rest = line.trim().split_once(char::is_whitespace).unwrap_or_default().1;
    rest.split(" #").next().unwrap_or_default().trim().trim_matches('"')
}

/// The materials of `libraries` that are `used`, by name.
pub fn read(libraries: &[&str], used: &[&str], files: &mut SideFiles) -> HashMap<String, Entry> {
    let mut all: Vec<(String, Statements)> = Vec::new();
    for library in libraries {
        // The line holds one name with spaces, or several names.
        let several = || library.split_whitespace().map(|name| files.read(name)).collect();
        let contents = files.read(library).map(|bytes| vec![bytes]).or_else(|_| several());
        let contents = contents.inspect_err(|cause| files.omit_file(library, cause));
        for text in contents.iter().flatten().map(|bytes| decode_figures(bytes)) {
            for line in text.lines() {
                let keyword = line.split_whitespace().next().unwrap_or_default().to_lowercase();
                if keyword == "newmtl" {
                    all.push((argument(line).into(), Statements::default()));
                } else if let Some((_, statements)) = all.last_mut() {
                    statements.0.insert(keyword, argument(line).into());
                }
            }
        }
    }
    all.retain(|(name, _)| used.contains(&name.as_str()));
    let entry = |(name, statements): (String, Statements)| (name.clone(), statements.entry(name, files));
    all.into_iter().map(entry).collect()
}

/// A map's statement: its options, each with its words, and its file.
struct Map<'a> {
    options: HashMap<&'a str, Vec<&'a str>>,
    file: &'a str,
}

impl<'a> Map<'a> {
    fn parse(mut rest: &'a str) -> Self {
        let split = |text: &'a str| text.trim_start().split_once(char::is_whitespace);
        let mut options = HashMap::new();
        while let Some((option, after)) = split(rest).filter(|(word, _)| word.starts_with('-')) {
            rest = after;
            let mut words = Vec::new();
            // An option has one word, or up to three numbers.
            while let Some((word, after)) = split(rest)
                && (words.is_empty() || words.len() < 3 && word.parse::<f32>().is_ok())
            {
                words.push(word);
                rest = after;
            }
            options.insert(option, words);
        }
        Self {
            options,
            file: rest.trim().trim_matches('"'),
        }
    }

    fn pair(&self, option: &str, default: f32) -> Vec2 {
        let number = |index: usize| self.options.get(option)?.get(index)?.parse().ok();
        Vec2::from([0, 1].map(|index| number(index).unwrap_or(default)))
    }
}

impl Statements {
    fn numbers<const N: usize>(&self, keyword: &str) -> Option<[f32; N]> {
        let words: Vec<&str> = self.0.get(keyword)?.split_whitespace().collect();
        numbers(&words).filter(|numbers| numbers.iter().all(|number| number.is_finite()))
    }

    fn share(&self, keyword: &str) -> Option<f32> {
        self.numbers(keyword).map(|[number]| number.clamp(0.0, 1.0))
    }

    fn color(&self, keyword: &str) -> Option<Vec3> {
        let grey = || self.share(keyword).map(Vec3::splat);
        self.numbers(keyword).map(Vec3::from).or_else(grey)
    }

    fn map(&self, keyword: &str) -> Option<Map<'_>> {
        Some(Map::parse(self.0.get(keyword)?)).filter(|map| !map.file.is_empty())
    }

    fn texture(&self, keyword: &str, files: &mut SideFiles) -> Option<Texture> {
        let map = self.map(keyword)?;
        let mut texture = Texture::from(files.picture_file(map.file)?);
        if map.options.get("-clamp").is_some_and(|words| *words == ["on"]) {
            texture.sampler.wrap = [Wrap::Clamp; 2];
        }
        Some(texture)
    }

    fn entry(&self, name: String, files: &mut SideFiles) -> Entry {
        // MeshLab writes `Tr 1` for a solid material.
        let clearness = self.share("tr").filter(|&clearness| clearness < 1.0);
        let opacity = self.share("d").or(clearness.map(|clearness| 1.0 - clearness));
        let shininess = self.numbers("ns").map(|[exponent]| (exponent / 1000.0).clamp(0.0, 1.0));
        let mut material = Material {
            name,
            base_color: self
                .color("kd")
                .unwrap_or(Vec3::splat(0.8))
                .extend(opacity.unwrap_or(1.0)),
            roughness: (self.share("pr").or(shininess.map(|share| 1.0 - share.sqrt()))).unwrap_or(0.7),
            metallic: self.share("pm").unwrap_or(0.0),
            reflectance: self
                .color("ks")
                .map_or(0.5, |color| (color.element_sum() / 3.0).clamp(0.0, 1.0)),
            emissive: self.color("ke").unwrap_or_default(),
            clearcoat: self.share("pc").unwrap_or(0.0),
            clearcoat_roughness: self.share("pcr").unwrap_or(0.0),
            ..Material::default()
        };
        let bump = ["norm", "map_bump", "bump"]
            .into_iter()
            .find(|keyword| self.0.contains_key(*keyword));
        material.normal_scale = bump
            .and_then(|keyword| self.map(keyword))
            .map_or(1.0, |map| map.pair("-bm", 1.0).x);
        let maps = SeparateMaps {
            color: self.texture("map_kd", files),
            opacity: self.texture("map_d", files),
            roughness: self.texture("map_pr", files),
            metallic: self.texture("map_pm", files),
            emissive: self.texture("map_ke", files),
            normal: bump.and_then(|keyword| self.texture(keyword, files)),
        };
        maps.put_on(&mut material, files);
        let unread = [
            ("map_ks", "specular maps"),
            ("map_ns", "specular maps"),
            ("disp", "displacement maps"),
        ];
        for (_, what) in unread.into_iter().filter(|(keyword, _)| self.0.contains_key(*keyword)) {
            files.omit(what);
        }
        let placement = self.map("map_kd").map(|map| (map.pair("-s", 1.0), map.pair("-o", 0.0)));
        Entry {
            material: Arc::new(material),
            placement: placement.unwrap_or((Vec2::ONE, Vec2::ZERO)),
        }
    }
}

/// Maps as MTL and FBX have them: one for each quantity, in place of its number.
pub struct SeparateMaps {
    pub color: Option<Texture>,
    pub opacity: Option<Texture>,
    pub roughness: Option<Texture>,
    pub metallic: Option<Texture>,
    pub emissive: Option<Texture>,
    pub normal: Option<Texture>,
}

impl SeparateMaps {
    pub fn put_on(self, material: &mut Material, files: &mut SideFiles) {
        if self.color.is_some() {
            material.base_color = Vec3::ONE.extend(material.base_color.w);
        }
        if material.base_color.w < 1.0 {
            material.alpha = Alpha::Blend;
        }
        material.base_color_map = self.color.clone();
        if let Some(opacity) = &self.opacity {
            let has_alpha = opacity.image.has_alpha();
            let cover = |texel: Vec4| if has_alpha { texel.w } else { texel.x };
            let maps = [self.color.as_ref(), Some(opacity)];
            material.base_color_map = Texture::bake(maps, |[color, opacity]| color.with_w(cover(opacity)));
        }
        // Such maps are mostly leaves and hair, which blending would draw in the wrong order.
        let has_holes = material
            .base_color_map
            .as_ref()
            .is_some_and(|map| map.image.has_alpha());
        if has_holes && self.opacity.is_some() && material.alpha == Alpha::Opaque {
            material.alpha = Alpha::Mask(0.5);
        }

        let factors = [
            (&self.roughness, &mut material.roughness),
            (&self.metallic, &mut material.metallic),
        ];
        for (_, factor) in factors.into_iter().filter(|(map, _)| map.is_some()) {
            *factor = 1.0;
        }
        let pack = |[roughness, metallic]: [Vec4; 2]| Vec4::new(1.0, roughness.x, metallic.x, 1.0);
        material.metallic_roughness_map = Texture::bake([self.roughness.as_ref(), self.metallic.as_ref()], pack);

        if self.emissive.is_some() && material.emissive == Vec3::ZERO {
            material.emissive = Vec3::ONE;
        }
        material.emissive_map = self.emissive;

        let is_grey = |map: &Texture| map.image.pixels.pixels().all(|pixel| pixel[0].abs_diff(pixel[2]) < 8);
        match self.normal {
            Some(map) if is_grey(&map) => files.omit("bump maps"),
            map => material.normal_map = map,
        }
    }
}
