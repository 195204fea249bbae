//! USD as text. Samples go to a temporary file as they come, so memory does not grow with the length.

mod attributes;
mod materials;
mod skeleton;
mod spool;
mod text;

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use bevy::prelude::*;
use kinetarium_core::{
    draw::{LampShape, Look, MeshShape},
    library::{Material, Primitive, Shading},
};
use materials::{Pictures, Primvars};
use spool::{Attribute, Spool};
use text::{identifier, quoted};

use super::{
    Omissions,
    nodes::{self, Content, Node, Sample, Writer, mean_color},
};
use crate::failure::Failure;

const ROOT: &str = "/Kinetarium";
const BINDS_MATERIAL: &str = r#"prepend apiSchemas = ["MaterialBindingAPI"]"#;
const TRIANGLES: &str = r#"uniform token subdivisionScheme = "none""#;

pub struct Usd {
    output: PathBuf,
    fps: f64,
    last: u64,
    nodes: Vec<Node>,
    attributes: Vec<Vec<Attribute>>,
    spool: Spool,
}

impl Usd {
    pub fn new(output: &Path, fps: f64, last: u64) -> Result<Self, Failure> {
        // The system's temporary folder may be in memory.
        let spool = tempfile::tempfile_in(Path::new(".").join(output.with_file_name("")));
        Ok(Self {
            output: output.into(),
            fps,
            last,
            nodes: Vec::new(),
            attributes: Vec::new(),
            spool: Spool::new(spool.map_err(|error| Failure::writing(output, error))?),
        })
    }
}

impl Writer for Usd {
    fn add(&mut self, node: Node) {
        self.nodes.push(node);
        self.attributes.push(Vec::new());
    }

    fn sample(&mut self, node: usize, frame: u64, sample: Sample) -> Result<(), Failure> {
        let known = &mut self.attributes[node];
        for (declaration, metadata, value) in attributes::of(&self.nodes[node].content, &sample) {
            match known.iter_mut().find(|attribute| attribute.is(declaration)) {
                Some(attribute) => self
                    .spool
                    .add(attribute, frame, value)
                    .map_err(|error| Failure::writing(&self.output, error))?,
                None => known.push(Attribute::new(declaration, metadata, frame, value)),
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, title: &str, file: &File, omissions: &mut Omissions) -> io::Result<()> {
        let Self {
            output,
            fps,
            last,
            nodes,
            mut attributes,
            spool,
        } = *self;
        let mut stage = Stage {
            out: BufWriter::new(file),
            spool,
            pictures: Pictures::beside(&output),
            omissions,
            shapes: HashMap::new(),
            materials: Vec::new(),
            material_numbers: HashMap::new(),
        };
        writeln!(
            stage.out,
            "#usda 1.0\n(\ndefaultPrim = \"{0}\"\ndoc = {1}\nmetersPerUnit = 1\nupAxis = \"Y\"\nstartTimeCode = 0\n\
             endTimeCode = {last}\ntimeCodesPerSecond = {fps}\nframesPerSecond = {fps}\n)\ndef Xform \"{0}\" {{",
            &ROOT[1..],
            quoted(title),
        )?;
        let mut children: Vec<Vec<usize>> = vec![Vec::new(); nodes.len()];
        for (number, node) in nodes.iter().enumerate() {
            node.parent.into_iter().for_each(|parent| children[parent].push(number));
        }
        let mut taken = HashSet::from(["_materials".into(), "_shapes".into()]);
        for (group, children) in nodes.iter().zip(children).filter(|(node, _)| node.parent.is_none()) {
            let name = identifier(&group.name, &mut taken);
            writeln!(
                stage.out,
                "def Xform \"{name}\" (displayName = {}) {{",
                quoted(&group.name)
            )?;
            for child in children {
                let path = format!("{ROOT}/{name}/{}", identifier(&nodes[child].name, &mut taken));
                stage.write_part(&path, &nodes[child].content, std::mem::take(&mut attributes[child]))?;
            }
            writeln!(stage.out, "}}")?;
        }
        stage.write_shapes()?;
        stage.write_materials()?;
        writeln!(stage.out, "}}")?;
        stage.out.flush()
    }
}

struct Stage<'a> {
    out: BufWriter<&'a File>,
    spool: Spool,
    pictures: Pictures,
    omissions: &'a mut Omissions,
    /// The number and the mean colour of each, and whether it has colours.
    shapes: HashMap<MeshShape, (usize, Vec3, Primvars)>,
    materials: Vec<(Material, Primvars)>,
    material_numbers: HashMap<(Option<Look>, [u32; 3], Primvars), usize>,
}

fn primvars_of(primitive: &Primitive) -> Primvars {
    if primitive.colors.is_empty() {
        Primvars::None
    } else {
        Primvars::Color
    }
}

impl Stage<'_> {
    /// The lines that give a mesh its material. With no look, it is that of dots or trails.
    fn binding(&mut self, look: Option<&Look>, color: Vec3, primvars: Primvars) -> String {
        let key = (look.cloned(), color.to_array().map(f32::to_bits), primvars);
        let number = *self.material_numbers.entry(key).or_insert_with(|| {
            let luminous = Material {
                shading: if primvars == Primvars::Trail {
                    Shading::Unlit
                } else {
                    Shading::Lit
                },
                ..Material::default()
            };
            let material = look.map_or(luminous, |look| nodes::material(look, color, self.omissions));
            if material.sheen != Vec3::ZERO || material.diffuse_transmission > 0.0 {
                self.omissions.add("sheen and translucency, which a .glb holds", "");
            }
            self.materials.push((material, primvars));
            self.materials.len() - 1
        });
        let sides = format!(
            "uniform bool doubleSided = {}",
            u8::from(self.materials[number].0.is_two_sided)
        );
        format!("rel material:binding = <{ROOT}/_materials/material{number}>\n{sides}")
    }

    fn write_part(&mut self, path: &str, content: &Content, attributes: Vec<Attribute>) -> io::Result<()> {
        let name = path.rsplit('/').next().unwrap_or_default();
        let order = attributes::TRANSFORM_ORDER;
        let mesh = |binding: String| format!("def Mesh \"{name}\" ({BINDS_MATERIAL}) {{\n{binding}\n{TRIANGLES}");
        let has_colors = attributes.iter().any(|own| own.is("color3f[] primvars:displayColor"));
        let primvars = if has_colors { Primvars::Color } else { Primvars::None };
        let opening = match content {
            Content::Group => return Ok(()),
            Content::Armature(armature) => return skeleton::write(self, path, armature, attributes),
            Content::Solid(shape, look) => {
                let count = self.shapes.len();
                let &mut (number, color, primvars) = self.shapes.entry(shape.clone()).or_insert_with(|| {
                    let primitive = shape.primitive(false);
                    (count, mean_color(&primitive), primvars_of(&primitive))
                });
                let reference = format!("prepend references = <{ROOT}/_shapes/shape{number}>");
                let binding = self.binding(Some(look), color, primvars);
                format!("def Mesh \"{name}\" (\n{BINDS_MATERIAL}\n{reference}\n) {{\n{binding}\n{order}")
            }
            Content::Surface(look, color) => mesh(self.binding(Some(look), *color, primvars)),
            Content::Liquid(look) => mesh(self.binding(Some(look), Vec3::ONE, primvars)),
            Content::Trails | Content::Lines => mesh(self.binding(None, Vec3::ONE, Primvars::Trail)),
            Content::Dots => {
                let binding = self.binding(None, Vec3::ONE, Primvars::Dots);
                format!("def Points \"{name}\" ({BINDS_MATERIAL}) {{\n{binding}")
            }
            Content::Dome(panorama) => {
                let file = self
                    .pictures
                    .save(&super::pictures::encode_panorama(panorama)?, "hdr")?;
                format!(
                    "def DomeLight \"{name}\" {{\nasset inputs:texture:file = @{file}@\ntoken inputs:texture:format = \"latlong\""
                )
            }
            Content::Camera => format!("def Camera \"{name}\" {{\n{order}"),
            Content::Lamp(shape) => {
                let is_spot = matches!(shape, LampShape::Spot { .. });
                let shaping = if is_spot {
                    r#"(prepend apiSchemas = ["ShapingAPI"])"#
                } else {
                    ""
                };
                format!(
                    "def {} \"{name}\" {shaping} {{\n{order}",
                    attributes::lamp_schema(*shape)
                )
            }
        };
        writeln!(self.out, "{opening}")?;
        self.write_attributes(attributes)?;
        writeln!(self.out, "}}")
    }

    fn write_attributes(&mut self, attributes: Vec<Attribute>) -> io::Result<()> {
        attributes
            .into_iter()
            .try_for_each(|attribute| self.spool.write(attribute, &mut self.out))
    }

    fn write_still_mesh(&mut self, primitive: &Primitive) -> io::Result<()> {
        for (declaration, metadata, value) in attributes::mesh(primitive, false) {
            writeln!(self.out, "{declaration} = {value} {metadata}")?;
        }
        writeln!(self.out, "{TRIANGLES}")
    }

    /// Under a class, so that they show only where they are referred to.
    fn write_shapes(&mut self) -> io::Result<()> {
        let mut shapes: Vec<(usize, MeshShape)> = self.shapes.drain().map(|(shape, own)| (own.0, shape)).collect();
        shapes.sort_by_key(|(number, _)| *number);
        writeln!(self.out, "class \"_shapes\" {{")?;
        for (number, shape) in shapes {
            writeln!(self.out, "def Mesh \"shape{number}\" {{")?;
            self.write_still_mesh(&shape.primitive(false))?;
            writeln!(self.out, "}}")?;
        }
        writeln!(self.out, "}}")
    }

    fn write_materials(&mut self) -> io::Result<()> {
        writeln!(self.out, "def Scope \"_materials\" {{")?;
        for (number, (material, primvars)) in self.materials.iter().enumerate() {
            let path = format!("{ROOT}/_materials/material{number}");
            materials::write(&path, material, *primvars, &mut self.pictures, &mut self.out)?;
        }
        writeln!(self.out, "}}")
    }
}
