//! Runs the scene, and hands what each frame shows to a writer.

use std::{collections::HashMap, mem::Discriminant};

use bevy::prelude::*;
use kinetarium_core::{
    draw::{Canvas, Capture, Figure, Lamp, LampShape, Look, MeshShape, Shared, Sheet},
    kinds::Object,
    library::Rig,
    tick::ObjectId,
};

use super::{
    Omissions,
    armature::{Armature, Poser},
    nodes::{Content, Node, Sample, Writer, mean_color},
};
use crate::{
    failure::Failure,
    record::Observer,
    scene::Scene,
    view::{Exhibit, capture},
};

/// The most nodes in one export. Each thing that comes and goes has its own.
const MAX_NODES: usize = 200_000;

pub struct Timing {
    /// The scene's time at frame 0.
    pub start: f64,
    /// Frames in a second of the scene's time.
    pub rate: f64,
    pub last: u64,
}

/// What tells one part of an object from the others, from frame to frame.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Part {
    /// With the index of its point.
    Solid(MeshShape, Option<u64>),
    Surface,
    Liquid,
    Model(Shared<Rig>),
    /// A skin that is made in each frame, by its numbers of bones and vertices.
    Figure(usize, usize),
    Trails,
    Lines,
    Dots,
    Camera,
    Lamp(Discriminant<LampShape>),
}

/// The index of the object's node, the part, and how many like it came before in the frame.
type Key = (usize, Part, usize);

struct Known {
    node: usize,
    /// The latest frame that showed it.
    frame: Option<u64>,
    look: Option<Look>,
    poser: Option<Poser>,
}

struct Take<'a> {
    writer: &'a mut dyn Writer,
    omissions: &'a mut Omissions,
    frame: u64,
    node_count: usize,
    groups: HashMap<String, usize>,
    /// The name of the object that is being taken, and its node.
    object: (String, usize),
    part_counts: HashMap<usize, usize>,
    known: HashMap<Key, Known>,
    /// How many of each part this frame has had.
    counts: HashMap<(usize, Part), usize>,
    /// The nodes that this frame and the one before have shown, each with its sample for when it has gone.
    shown: [HashMap<usize, Sample>; 2],
}

/// What no kind of file holds.
fn note_omissions(scene: &Scene, omissions: &mut Omissions) {
    if scene.has_sound() {
        omissions.add("sound", "");
    }
    if !scene.branding.is_empty() {
        omissions.add("branding", "");
    }
    let look = &scene.look;
    if look.haze > 0.0 || look.depth_of_field > 0.0 || look.vignette > 0.0 || look.filmic {
        omissions.add("haze, depth of field, vignette and tone mapping", "");
    }
    if look.background.is_some() || look.grid == Some(true) {
        omissions.add("the background's colour and the floor's grid", "");
    }
    for (name, object) in scene.objects.iter() {
        if let Object::Fluid(fluid) = object
            && (fluid.blocks.iter().any(|own| own.color.is_some())
                || fluid.emitters.iter().any(|own| own.color.is_some()))
        {
            omissions.add("dye that is under a liquid's surface", name);
        }
    }
}

pub fn run(
    scene: &Scene,
    timing: &Timing,
    writer: &mut dyn Writer,
    omissions: &mut Omissions,
    observer: &mut dyn Observer,
) -> Result<(), Failure> {
    note_omissions(scene, omissions);
    let mut app = capture::app(scene.clone());
    let mut take = Take {
        writer,
        omissions,
        frame: 0,
        node_count: 0,
        groups: HashMap::new(),
        object: Default::default(),
        part_counts: HashMap::new(),
        known: HashMap::new(),
        counts: HashMap::new(),
        shown: Default::default(),
    };
    for frame in 0..=timing.last {
        observer.progress(frame, timing.last + 1);
        let playback = &mut app.world_mut().resource_mut::<Exhibit>().into_inner().playback;
        if !playback.run_to(timing.start + frame as f64 / timing.rate, &|| observer.is_cancelled()) {
            return Err(Failure::System("stopped, and nothing was written".into()));
        }
        playback.read_back();
        for notice in playback.take_notices() {
            observer.notice(&notice);
        }
        app.update();
        take.frame = frame;
        take.add_frame(app.world_mut())?;
    }
    Ok(())
}

impl Take<'_> {
    fn add_frame(&mut self, world: &mut World) -> Result<(), Failure> {
        let mut canvases = world.query::<(&ObjectId, &Name, &mut Canvas)>();
        let mut objects: Vec<_> = canvases.iter_mut(world).collect();
        objects.sort_by_key(|(id, ..)| **id);
        for (_, name, mut canvas) in objects {
            self.add_object(name, canvas.capture())?;
        }
        // No object can have this name.
        let stage = capture::stage(world);
        self.add_object("scene", stage.capture)?;
        self.add(
            Part::Camera,
            None,
            |_| Content::Camera,
            |_| Sample::Camera(stage.camera, stage.spread),
        )?;

        if let Some(panorama) = (self.frame == 0).then(|| capture::surroundings(world)).flatten() {
            self.add_node(Node {
                name: "scene.surroundings".into(),
                parent: Some(self.object.1),
                content: Content::Dome(panorama),
            })?;
        }

        let [now, before] = &mut self.shown;
        let mut gone: Vec<(usize, Sample)> = before.drain().filter(|(node, _)| !now.contains_key(node)).collect();
        gone.sort_by_key(|(node, _)| *node);
        for (node, hidden) in gone {
            self.writer.sample(node, self.frame, hidden)?;
        }
        self.shown.swap(0, 1);
        self.counts.clear();
        Ok(())
    }

    fn add_node(&mut self, node: Node) -> Result<usize, Failure> {
        if self.node_count == MAX_NODES {
            let advice = "export fewer seconds, or keep cues and modulations from resizing things";
            return Err(Failure::Input(format!(
                "it has more than {MAX_NODES} parts, which is the limit; {advice}"
            )));
        }
        self.writer.add(node);
        self.node_count += 1;
        Ok(self.node_count - 1)
    }

    fn add_object(&mut self, name: &str, capture: Capture) -> Result<(), Failure> {
        if !self.groups.contains_key(name) {
            let group = self.add_node(Node {
                name: name.into(),
                parent: None,
                content: Content::Group,
            })?;
            self.groups.insert(name.into(), group);
        }
        self.object = (name.into(), self.groups[name]);
        for solid in capture.solids {
            let part = Part::Solid(solid.shape.clone(), solid.point);
            let content = |_: &mut _| Content::Solid(solid.shape, solid.look.clone());
            self.add(part, Some(&solid.look), content, |_| Sample::Placed(solid.transform))?;
        }
        for sheet in capture.sheets {
            let color = mean_color(&sheet);
            self.add_sheet(Part::Surface, sheet, |look| Content::Surface(look, color))?;
        }
        if let Some(sheet) = capture.liquid {
            self.add_sheet(Part::Liquid, sheet, Content::Liquid)?;
        }
        for figure in capture.figures {
            self.add_figure(&figure)?;
        }
        if !capture.trails.is_empty() {
            self.add(
                Part::Trails,
                None,
                |_| Content::Trails,
                |_| Sample::Ribbons(capture.trails),
            )?;
        }
        if !capture.lines.is_empty() {
            let lines = (0..).zip(capture.lines).collect();
            self.add(Part::Lines, None, |_| Content::Lines, |_| Sample::Ribbons(lines))?;
        }
        if !capture.dots.is_empty() {
            self.add(Part::Dots, None, |_| Content::Dots, |_| Sample::Dots(capture.dots))?;
        }
        for lamp @ Lamp { shape, .. } in capture.lamps {
            self.add(
                Part::Lamp(std::mem::discriminant(&shape)),
                None,
                |_| Content::Lamp(shape),
                |_| Sample::Lamp(lamp),
            )?;
        }
        Ok(())
    }

    fn add_sheet(&mut self, part: Part, sheet: Sheet, content: impl FnOnce(Look) -> Content) -> Result<(), Failure> {
        let look = sheet.look();
        self.add(
            part,
            Some(&look),
            |_| content(look.clone()),
            |_| Sample::Mesh(sheet.primitive),
        )
    }

    fn add_figure(&mut self, figure: &Figure) -> Result<(), Failure> {
        let rig = &figure.rig;
        let part = match figure.is_model {
            true => Part::Model(Shared(rig.clone())),
            false => Part::Figure(
                rig.bones.len(),
                rig.skins.iter().map(|skin| skin.primitive.positions.len()).sum(),
            ),
        };
        let content = |poser: &mut Option<Poser>| {
            let (armature, own) = Armature::of(figure);
            *poser = Some(own);
            Content::Armature(armature)
        };
        let pose = |poser: &Option<Poser>| {
            let bones = poser.iter().flat_map(|poser| poser.locals(figure));
            Sample::Pose(bones.collect(), figure.weights.clone())
        };
        self.add(part, figure.looks.first(), content, pose)
    }

    /// Samples a part of the present object, which gets a node when it is first seen.
    fn add(
        &mut self,
        part: Part,
        look: Option<&Look>,
        content: impl FnOnce(&mut Option<Poser>) -> Content,
        sample: impl FnOnce(&Option<Poser>) -> Sample,
    ) -> Result<(), Failure> {
        let group = self.object.1;
        let count = self.counts.entry((group, part.clone())).or_default();
        let key = (group, part, *count);
        *count += 1;
        if !self.known.contains_key(&key) {
            let number = self.part_counts.entry(group).or_default();
            let mut poser = None;
            let content = content(&mut poser);
            let name = format!("{}.{}{number}", self.object.0, label(&content));
            *number += 1;
            let known = Known {
                node: self.add_node(Node {
                    name,
                    parent: Some(group),
                    content,
                })?,
                frame: None,
                look: look.cloned(),
                poser,
            };
            self.known.insert(key.clone(), known);
        }
        let Some(known) = self.known.get_mut(&key) else {
            return Ok(());
        };
        if known.look.as_ref() != look {
            self.omissions.add("changes of colour and material", &self.object.0);
        }
        let sample = sample(&known.poser);
        let hidden = sample.hidden();
        // The frame after the latest one that showed it has its hidden sample already.
        if self.frame > known.frame.map_or(0, |latest| latest + 2) {
            self.writer.sample(known.node, self.frame - 1, hidden.clone())?;
        }
        known.frame = Some(self.frame);
        self.shown[0].insert(known.node, hidden);
        self.writer.sample(known.node, self.frame, sample)
    }
}

fn label(content: &Content) -> &'static str {
    match content {
        Content::Group | Content::Solid(..) => "part",
        Content::Surface(..) | Content::Liquid(_) => "surface",
        Content::Armature(_) => "armature",
        Content::Trails => "trails",
        Content::Lines => "lines",
        Content::Dots => "particles",
        Content::Camera => "camera",
        Content::Lamp(_) | Content::Dome(_) => "light",
    }
}
