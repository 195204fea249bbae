//! Binary glTF. The samples are kept until the end, since each accessor must be whole.

mod animation;
mod document;
mod materials;
mod meshes;
mod trails;

use std::{collections::HashMap, f32::consts::PI, fs::File, io};

use bevy::prelude::*;
use document::Document;
use kinetarium_core::draw::{Lamp, LampShape, Look, MeshShape};
use serde_json::{Value, json};

use super::{
    Omissions,
    nodes::{Content, Node, Sample, Writer, mean_color, object_name},
};
use crate::failure::Failure;

/// The most bytes of motion. Few programs open a larger file.
const MAX_BYTES: usize = 1 << 30;
/// By this frame the size of the whole can be foreseen.
const FORECAST_FRAME: u64 = 8;
/// glTF's lights are in lumens, and Blender takes this many as a watt.
const LUMENS_PER_WATT: f32 = 683.0;

pub struct Glb {
    fps: f64,
    last: u64,
    nodes: Vec<Node>,
    tracks: Vec<Track>,
    bytes: usize,
    /// The bytes that the first frame took.
    first_bytes: usize,
    latest_frame: u64,
}

#[derive(Default)]
struct Track {
    samples: Vec<(u64, Sample)>,
    surface: meshes::MovingSurface,
    trails: trails::Trails,
}

impl Glb {
    pub fn new(fps: f64, last: u64) -> Self {
        Self {
            fps,
            last,
            nodes: Vec::new(),
            tracks: Vec::new(),
            bytes: 0,
            first_bytes: 0,
            latest_frame: 0,
        }
    }

    fn check_size(&mut self, frame: u64) -> Result<(), Failure> {
        if frame == 0 {
            self.first_bytes = self.bytes;
        }
        let mut foreseen = self.bytes;
        if frame > self.latest_frame && self.latest_frame == FORECAST_FRAME {
            foreseen = (self.bytes - self.first_bytes) / FORECAST_FRAME as usize * self.last as usize;
        }
        self.latest_frame = self.latest_frame.max(frame);
        if foreseen > MAX_BYTES {
            let advice = "lower --seconds or --fps, or export a .usda";
            return Err(Failure::Input(format!(
                "the motion takes more than {} GiB, the limit of a .glb; {advice}",
                MAX_BYTES >> 30
            )));
        }
        Ok(())
    }
}

impl Writer for Glb {
    fn add(&mut self, node: Node) {
        self.nodes.push(node);
        self.tracks.push(Track::default());
    }

    fn sample(&mut self, node: usize, frame: u64, sample: Sample) -> Result<(), Failure> {
        self.check_size(frame)?;
        let track = &mut self.tracks[node];
        match (&self.nodes[node].content, sample) {
            (Content::Liquid(_) | Content::Dots, _) => {}
            (_, Sample::Mesh(primitive)) => self.bytes += track.surface.add(frame, primitive),
            (content, Sample::Ribbons(lines)) => track.trails.add(frame, lines, matches!(content, Content::Trails)),
            (_, sample) => {
                // Of a run of equal samples, only the ends are kept.
                let is_same = |old: &Sample| matches!((old, &sample), (Sample::Placed(a), Sample::Placed(b)) if a == b);
                if let [.., (_, before), (latest_frame, latest)] = &mut track.samples[..]
                    && is_same(before)
                    && is_same(latest)
                {
                    *latest_frame = frame;
                    return Ok(());
                }
                let bones = if let Sample::Pose(bones, _) = &sample {
                    bones.len()
                } else {
                    1
                };
                self.bytes += bones * size_of::<Transform>();
                track.samples.push((frame, sample));
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, title: &str, file: &File, omissions: &mut Omissions) -> io::Result<()> {
        let mut builder = Builder {
            document: Document::new(self.fps),
            omissions,
            materials: HashMap::new(),
            shapes: HashMap::new(),
            solids: HashMap::new(),
        };
        // Our nodes come first, so that they keep their numbers. Bones and skins follow.
        for node in &self.nodes {
            let number = builder.document.push("nodes", json!({"name": node.name}));
            match node.parent {
                Some(parent) => builder.document.adopt(parent, number),
                None => builder.document.roots.push(number),
            }
        }
        for (number, (node, track)) in self.nodes.iter().zip(self.tracks).enumerate() {
            builder.fill(number, &node.content, track, object_name(&self.nodes, number))?;
        }
        builder.document.write(title, file)
    }
}

struct Builder<'a> {
    document: Document,
    omissions: &'a mut Omissions,
    /// By look, and by the bits of the mean colour that its glow takes on.
    materials: HashMap<(Look, [u32; 3]), usize>,
    /// Each with its mean colour.
    shapes: HashMap<MeshShape, (Value, Vec3)>,
    /// The mesh of each shape and material.
    solids: HashMap<(MeshShape, usize), usize>,
}

impl Builder<'_> {
    fn fill(&mut self, node: usize, content: &Content, track: Track, object: &str) -> io::Result<()> {
        match content {
            Content::Group => {}
            Content::Solid(shape, look) => self.document.node(node)["mesh"] = self.solid(shape, look)?.into(),
            Content::Surface(look, color) => {
                if track.surface.is_recut {
                    self.omissions
                        .add("surfaces that are cut anew, which a .usda holds", object);
                }
                if track.surface.changes_color {
                    self.omissions.add("changes of colour and material", object);
                }
                let material = self.material(look, *color)?;
                track.surface.write(node, material, &mut self.document);
            }
            Content::Liquid(_) => self.omissions.add("liquids, which a .usda holds", object),
            Content::Dots => self.omissions.add("particles, which a .usda holds", object),
            Content::Armature(armature) => {
                let material =
                    |skin: &super::armature::BoundSkin| self.material(&skin.look, mean_color(&skin.primitive));
                let materials: Vec<usize> = armature.skins.iter().map(material).collect::<io::Result<_>>()?;
                meshes::write_armature(node, armature, &materials, &track.samples, &mut self.document);
            }
            Content::Trails | Content::Lines => {
                if !track.trails.write(node, &mut self.document) {
                    self.omissions.add(
                        "the motion of long trails and of guides, which stand as they last were",
                        object,
                    );
                }
            }
            Content::Dome(_) => self
                .omissions
                .add("the light of the surroundings, which a .usda holds", ""),
            Content::Camera => self.camera(node, &track.samples),
            Content::Lamp(_) => self.lamp(node, &track.samples, object),
        }
        let placed = |(frame, sample): &(u64, Sample)| match sample {
            Sample::Placed(transform) | Sample::Camera(transform, _) | Sample::Lamp(Lamp { transform, .. }) => {
                Some((*frame, *transform))
            }
            _ => None,
        };
        let transforms: Vec<(u64, Transform)> = track.samples.iter().filter_map(placed).collect();
        if let Some(&(_, first)) = transforms.first() {
            animation::move_node(node, first, &transforms, &mut self.document);
        }
        Ok(())
    }

    fn material(&mut self, look: &Look, vertex_color: Vec3) -> io::Result<usize> {
        let key = (look.clone(), vertex_color.to_array().map(f32::to_bits));
        if let Some(&known) = self.materials.get(&key) {
            return Ok(known);
        }
        let material = super::nodes::material(look, vertex_color, self.omissions);
        let number = materials::write(&material, &mut self.document)?;
        self.materials.insert(key, number);
        Ok(number)
    }

    fn solid(&mut self, shape: &MeshShape, look: &Look) -> io::Result<usize> {
        let (mut primitive, color) = (self.shapes.entry(shape.clone()))
            .or_insert_with(|| {
                let own = shape.primitive(false);
                (meshes::primitive(&own, &mut self.document), mean_color(&own))
            })
            .clone();
        let material = self.material(look, color)?;
        primitive["material"] = material.into();
        let add = || self.document.push("meshes", json!({"primitives": [primitive]}));
        Ok(*self.solids.entry((shape.clone(), material)).or_insert_with(add))
    }

    fn camera(&mut self, node: usize, samples: &[(u64, Sample)]) {
        let mut spreads = samples.iter().filter_map(|(_, sample)| match sample {
            Sample::Camera(_, spread) => Some(*spread),
            _ => None,
        });
        let Some(spread) = spreads.next() else { return };
        if spreads.any(|later| later != spread) {
            self.omissions
                .add("changes of the camera's angle of view, which a .usda holds", "");
        }
        let lens =
            json!({"yfov": 2.0 * spread.y.atan(), "aspectRatio": spread.x / spread.y, "znear": 0.02, "zfar": 2000});
        let camera = self
            .document
            .push("cameras", json!({"type": "perspective", "perspective": lens}));
        self.document.node(node)["camera"] = camera.into();
    }

    fn lamp(&mut self, node: usize, samples: &[(u64, Sample)], object: &str) {
        let lamps = samples.iter().filter_map(|(_, sample)| match sample {
            Sample::Lamp(lamp) => Some(lamp),
            _ => None,
        });
        let Some(lamp) = lamps.clone().max_by(|a, b| a.strength.total_cmp(&b.strength)) else {
            return;
        };
        if lamps
            .clone()
            .any(|other| other.color != lamp.color || other.strength != lamp.strength)
        {
            self.omissions
                .add("changes of a light's colour and strength, which a .usda holds", object);
        }
        let mut light = json!({"color": lamp.color.to_array(), "intensity": lamp.strength * PI * LUMENS_PER_WATT});
        let cone = |inner: f32, outer: f32| json!({"innerConeAngle": inner.min(0.99 * outer), "outerConeAngle": outer});
        match lamp.shape {
            LampShape::Point { .. } => light["type"] = "point".into(),
            LampShape::Sun { .. } => light["type"] = "directional".into(),
            LampShape::Spot { inner, outer, .. } => {
                light["type"] = "spot".into();
                light["spot"] = cone(inner, outer);
            }
            LampShape::Area { .. } => {
                self.omissions
                    .add("the size of area lights, which become wide spots", object);
                light["type"] = "spot".into();
                light["spot"] = cone(0.0, 1.57);
            }
        }
        self.document.lights.push(light);
        self.document.uses("KHR_lights_punctual");
        let number = self.document.lights.len() - 1;
        self.document.node(node)["extensions"] = json!({"KHR_lights_punctual": {"light": number}});
    }
}
