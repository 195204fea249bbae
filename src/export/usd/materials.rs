//! Materials as `UsdPreviewSurface` networks. Their pictures go in a folder beside the file.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use bevy::prelude::*;
use kinetarium_core::{
    draw::Shared,
    library::{Alpha, Bitmap, Material, Shading, Texture, material::Wrap},
    outputs::StateHash,
};

use super::text::tuple;
use crate::{export::pictures, files};

/// Blender reads opacity as coverage, so glass and water with none would vanish.
const GLASS_OPACITY: f32 = 0.5;
/// The folder's name is fixed, so that no user's text is in a path.
const FOLDER: &str = "textures";

/// Which of a mesh's own attributes a material reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Primvars {
    None,
    Color,
    /// Colour and emission.
    Dots,
    /// Emission and opacity.
    Trail,
}

pub struct Pictures {
    folder: PathBuf,
    names: HashMap<Shared<Bitmap>, String>,
}

impl Pictures {
    pub fn beside(output: &Path) -> Self {
        Self {
            folder: output.with_file_name(FOLDER),
            names: HashMap::new(),
        }
    }

    /// Returns its path from the export. It is named after its content, so that it never replaces another export's.
    pub fn save(&self, bytes: &[u8], extension: &str) -> io::Result<String> {
        let mut hash = StateHash::default();
        bytes.iter().for_each(|&byte| hash.mix(byte.into()));
        let name = format!("{:016x}.{extension}", hash.0);
        fs::create_dir_all(&self.folder)?;
        files::write_whole(&self.folder.join(&name), bytes).map_err(|failure| io::Error::other(failure.to_string()))?;
        Ok(format!("./{FOLDER}/{name}"))
    }

    fn path(&mut self, texture: &Texture) -> io::Result<String> {
        let key = Shared(texture.image.clone());
        if !self.names.contains_key(&key) {
            let (bytes, format) = pictures::encode(&texture.image)?;
            self.names
                .insert(key.clone(), self.save(&bytes, format.extensions_str()[0])?);
        }
        Ok(self.names[&key].clone())
    }
}

/// One material's shaders, as they are gathered.
struct Network<'a> {
    path: &'a str,
    pictures: &'a mut Pictures,
    inputs: Vec<String>,
    shaders: Vec<String>,
}

impl Network<'_> {
    fn set(&mut self, input: &str, value: impl std::fmt::Display) {
        self.inputs.push(format!("{} = {value}", declared(input)));
    }

    fn connect(&mut self, input: &str, shader: &str, output: &str) {
        self.inputs.push(format!(
            "{}.connect = <{}/{shader}.outputs:{output}>",
            declared(input),
            self.path
        ));
    }

    fn add_reader(&mut self, name: &str, kind: &str, primvar: &str) {
        self.shaders.push(format!(
            "def Shader \"{name}\" {{\nuniform token info:id = \"UsdPrimvarReader_{kind}\"\n\
             string inputs:varname = \"{primvar}\"\n{kind} outputs:result\n}}"
        ));
    }

    fn read_primvar(&mut self, input: &str, kind: &str, primvar: &str) {
        self.add_reader(input, kind, primvar);
        self.connect(input, input, "result");
    }

    /// Sets an input to `factor`, times a channel of a texture if there is one.
    fn map(&mut self, input: &str, texture: &Option<Texture>, channel: &str, factor: Vec4) -> io::Result<()> {
        let Some(texture) = texture else {
            match channel {
                "rgb" => self.set(input, tuple(factor.truncate())),
                _ => self.set(input, factor.w),
            }
            return Ok(());
        };
        let [across, down] = texture.sampler.wrap.map(|wrap| match wrap {
            Wrap::Repeat => "repeat",
            Wrap::Clamp => "clamp",
            Wrap::Mirror => "mirror",
        });
        let space = if input.ends_with("Color") || input == "opacity" {
            "sRGB"
        } else {
            "raw"
        };
        let bias = if input == "normal" {
            (-factor / 2.0).with_w(0.0)
        } else {
            Vec4::ZERO
        };
        let kind = if channel == "rgb" { "float3" } else { "float" };
        let file = self.pictures.path(texture)?;
        self.add_reader(&format!("{input}_uv"), "float2", ["st", "st1"][texture.channel]);
        self.shaders.push(format!(
            "def Shader \"{input}\" {{\nuniform token info:id = \"UsdUVTexture\"\nasset inputs:file = @{file}@\n\
             float2 inputs:st.connect = <{}/{input}_uv.outputs:result>\n\
             token inputs:wrapS = \"{across}\"\ntoken inputs:wrapT = \"{down}\"\ntoken inputs:sourceColorSpace = \"{space}\"\n\
             float4 inputs:scale = {}\nfloat4 inputs:bias = {}\n{kind} outputs:{channel}\n}}",
            self.path,
            tuple(factor),
            tuple(bias),
        ));
        self.connect(input, input, channel);
        Ok(())
    }
}

fn declared(input: &str) -> String {
    let kind = match input {
        "diffuseColor" | "emissiveColor" => "color3f",
        "normal" => "normal3f",
        _ => "float",
    };
    format!("{kind} inputs:{input}")
}

pub fn write(
    path: &str,
    own: &Material,
    primvars: Primvars,
    pictures: &mut Pictures,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut network = Network {
        path,
        pictures,
        inputs: Vec::new(),
        shaders: Vec::new(),
    };
    let is_unlit = matches!(own.shading, Shading::Unlit);
    let color_input = if is_unlit { "emissiveColor" } else { "diffuseColor" };
    match primvars {
        Primvars::Trail => network.read_primvar(color_input, "float3", "emission"),
        Primvars::Color | Primvars::Dots if own.base_color_map.is_none() => {
            network.read_primvar(color_input, "float3", "displayColor")
        }
        _ => network.map(color_input, &own.base_color_map, "rgb", own.base_color)?,
    }
    match primvars {
        _ if is_unlit => network.set("diffuseColor", tuple(Vec3::ZERO)),
        Primvars::Dots => network.read_primvar("emissiveColor", "float3", "emission"),
        _ => network.map("emissiveColor", &own.emissive_map, "rgb", own.emissive.extend(1.0))?,
    }
    match own.alpha {
        _ if primvars == Primvars::Trail => network.read_primvar("opacity", "float", "displayOpacity"),
        Alpha::Opaque => network.set("opacity", 1.0_f32.lerp(GLASS_OPACITY, own.transmission)),
        _ => network.map("opacity", &own.base_color_map, "a", own.base_color)?,
    }
    if let Alpha::Mask(cutoff) = own.alpha {
        network.set("opacityThreshold", cutoff);
    }
    network.map(
        "roughness",
        &own.metallic_roughness_map,
        "g",
        Vec4::splat(own.roughness),
    )?;
    network.map("metallic", &own.metallic_roughness_map, "b", Vec4::splat(own.metallic))?;
    network.map("occlusion", &own.occlusion_map, "r", Vec4::ONE)?;
    if own.normal_map.is_some() {
        network.map("normal", &own.normal_map, "rgb", Vec4::new(2.0, 2.0, 2.0, 1.0))?;
    }
    network.set("ior", if is_unlit { 1.0 } else { own.ior });
    network.set("clearcoat", own.clearcoat);
    network.set("clearcoatRoughness", own.clearcoat_roughness);

    let name = path.rsplit('/').next().unwrap_or_default();
    writeln!(
        out,
        "def Material \"{name}\" {{\ntoken outputs:surface.connect = <{path}/surface.outputs:surface>"
    )?;
    writeln!(
        out,
        "def Shader \"surface\" {{\nuniform token info:id = \"UsdPreviewSurface\""
    )?;
    writeln!(
        out,
        "{}\ntoken outputs:surface\n}}\n{}\n}}",
        network.inputs.join("\n"),
        network.shaders.join("\n")
    )
}
