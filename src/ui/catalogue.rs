//! The Add menu. What it adds is laid out round the origin, for a view about two metres high.

use bevy::{math::DVec3, prelude::*};
use bevy_egui::egui;

use super::{
    commands::Command,
    dialogs::BrowserMode,
    handles::{self, Transform},
    inspector::Inspector,
    live::LiveScene,
    objects,
    probe::Marked,
    theme,
    tools::{Tool, Tools},
    views,
};
use crate::{
    scene::{Arrow, Measurement, Object, Origin, Path, Refusal, Scene, Source, Spot},
    view::{Picture, Viewpoint, measurements::round_step},
};

/// Each group's entries: a name, a tooltip, and the objects as a scene file has them.
type Entry = (&'static str, &'static str, &'static str);

const GROUPS: [(&str, &[Entry]); 7] = [
    (
        "Solids",
        &[
            (
                "Ball",
                "A ball that drops and bounces",
                r#""ball": Body(shape: Sphere(radius: 0.15), position: (0, 1.2, 0), material: Rubber)"#,
            ),
            (
                "Box",
                "A box that tumbles",
                r##""box": Body(shape: Box(size: (0.3, 0.3, 0.3)), position: (0, 1.2, 0), rotation_deg: (20, 0, 30), color: "#4f9dff")"##,
            ),
            (
                "Wall",
                "A slab that stays where it is put",
                r##""wall": Body(shape: Box(size: (1, 1.5, 0.06)), position: (0, 0.75, -0.07), motion: Fixed, surface: Satin, color: "#3a3f4b")"##,
            ),
            (
                "Letters",
                "Solid words that stay where they are put",
                r##""letters": Body(shape: Text(text: "ART", height: 0.26, bevel: 0.006), position: (0, 0.7, 0), motion: Fixed, surface: Metal, roughness: 0.45, color: "#f2cf8f")"##,
            ),
            (
                "Falling letters",
                "Words that drop letter by letter",
                r#""letters": Stack(shape: Text(text: "Hello", depth: 0.15), layout: Letters(stagger: 0.15), position: (0, 0.6, 0))"#,
            ),
            (
                "Stack of boxes",
                "A pile to knock over",
                r#""stack": Stack(layout: Pyramid(levels: 4), position: (0, 0.2, 0))"#,
            ),
            (
                "Dominoes",
                "A run that topples",
                r#""dominoes": Stack(shape: Box(size: (0.04, 0.25, 0.12)), layout: Dominoes(count: 14), position: (-0.9, 0, 0))"#,
            ),
            (
                "Launcher",
                "Fires balls",
                r#""launcher": Launcher(position: (-0.8, 0.1, 0), aim: (speed: 4.5, elevation_deg: 60), interval: 1, lifetime: 2, theory: Vacuum, trail: ())"#,
            ),
            ("Ground", "The floor that things land on", r#""ground": Ground"#),
        ],
    ),
    (
        "Swinging",
        &[
            (
                "Pendulum wave",
                "A row of pendulums that drift apart and meet again",
                r#""wave": PendulumWave(position: (-0.7, 1.5, 0))"#,
            ),
            (
                "Ball on a joint",
                "A body on a hinge, a rope or a spring",
                r#""bob": Body(position: (0.7, 1.2, 0)), "joint": Joint(body: "bob", anchor: (0, 1.5, 0))"#,
            ),
            (
                "Double pendulum",
                "Chaos from almost the same start",
                r#""pendulum": DoublePendulum"#,
            ),
            (
                "Rope or hair",
                "A chain that swings from its root",
                r#""chain": Chain(direction: (1, 0, 0), length: 0.9, segments: 20, radius: 0.02)"#,
            ),
            (
                "Runner",
                "The mannequin, or your own avatar",
                r#""runner": Character(speed: 3, on_the_spot: true)"#,
            ),
        ],
    ),
    (
        "Soft",
        &[
            (
                "Curtain",
                "Cloth that hangs from its top edge",
                r#""curtain": Cloth(shape: Rect(corner: (-0.5, 1.5, 0), u: (1, 0, 0), v: (0, -0.8, 0.6), resolution: (24, 24)), pins: [(min: (-0.52, 1.49, -0.01), max: (0.52, 1.51, 0.01))])"#,
            ),
            (
                "Sheet",
                "Loose cloth that falls on what is under it",
                r#""sheet": Cloth(material: Silk, surface: Silk)"#,
            ),
            (
                "Balloon",
                "A shell full of gas",
                r#""balloon": Cloth(shape: Ball, material: Rubber, pressure: 200, surface: Gloss)"#,
            ),
            (
                "Jelly",
                "A solid that wobbles",
                r#""jelly": SoftBody(surface: Jelly, young_modulus: 15000, rotation_deg: (15, 0, 20))"#,
            ),
        ],
    ),
    (
        "Liquid",
        &[
            (
                "Tank of water",
                "A block of water that collapses in a tank",
                r#""water": Fluid(tank: (min: (-0.5, 0, -0.2), max: (0.5, 0.7, 0.2)), blocks: [(min: (-0.5, 0, -0.2), max: (-0.16, 0.44, 0.2))], spray: 1, caustics: 1)"#,
            ),
            (
                "Curtain of water",
                "A slit that pours into a shallow basin, for a wall or letters",
                r##""water": Fluid(tank: (min: (-0.45, 0, -0.04), max: (0.45, 1.4, 0.26)), show_tank: false, emitters: [(position: (0, 1.3, 0.02), velocity: (0, -0.45, 0), radius: 0.016, shape: Slit(span: (0.6, 0, 0)))], drains: [(min: (-0.45, 0.03, 0.07), max: (0.45, 0.2, 0.26))], spacing: 0.012, budget: 10000, surface_tension: 0.07, contact_angle_deg: 30, color: "#bfe8f2", clarity: 0.05, cloudiness: 0.55, foam: 0, glow: 0.1, wetting: 0.8)"##,
            ),
            (
                "Fountain",
                "A jet that falls back",
                r#""fountain": Fluid(tank: (min: (-0.4, 0, -0.4), max: (0.4, 1.4, 0.4)), show_tank: false, emitters: [(position: (0, 0.15, 0), velocity: (0, 4, 0), radius: 0.03)], budget: 6000, spray: 1)"#,
            ),
            ("Still pool", "Cheap water that things float in", r#""pool": Pool"#),
            ("Sparks", "Glowing particles", r#""sparks": Particles"#),
        ],
    ),
    (
        "Forces",
        &[
            ("Wind", "Gusts, for whatever has drag", r#""wind": Wind"#),
            (
                "Vortex",
                "Swirls things round an axis",
                r#""vortex": Vortex(position: (0, 0.7, 0), radius: 0.6)"#,
            ),
            (
                "Attractor",
                "Pulls things to a point, or pushes them away",
                r#""attractor": Radial"#,
            ),
            ("Turbulence", "Smooth random swirls", r#""turbulence": Noise"#),
        ],
    ),
    (
        "Light",
        &[
            (
                "Bulb",
                "Shines every way",
                r##""bulb": Light(position: (0.5, 1.3, 0.7), color: "#ffd9a8", brightness: 0.5)"##,
            ),
            (
                "Spot",
                "A cone of light",
                r##""spot": Light(shape: Spot(angle_deg: 60, blend: 0.8), position: (-0.6, 1.4, 0.9), target: (0, 0.6, 0), color: "#19d3e6", brightness: 1.5)"##,
            ),
            (
                "Panel",
                "Soft light, as from a window",
                r#""panel": Light(shape: Area, position: (0.7, 1.3, 0.9), target: (0, 0.6, 0))"#,
            ),
            (
                "Sun",
                "Parallel light",
                r#""sun": Light(shape: Sun, position: (0.6, 1.5, 0.6))"#,
            ),
        ],
    ),
    (
        "Measuring",
        &[
            ("Ruler", "The distance between two places", ""),
            ("Protractor", "The angle between two lines", ""),
            ("Velocity arrows", "On the selected object", ""),
            ("Force arrows", "On the selected object", ""),
            ("Strobe images", "Of the selected object", ""),
            ("Measured path", "A path from a CSV file", r#""path": MeasuredPath"#),
            (
                "Four integrators",
                "One problem, solved four ways",
                r#""integrators": Integrators"#,
            ),
        ],
    ),
];

/// Shows a force at work where there is nothing else for it to move.
const DUST: &str = r##""dust": Particles(source: Emitter(position: (0, 0.8, 0), radius: 0.6, rate: 300), velocity: (0, 0, 0), gravity_scale: 0, damping: 0.03, lifetime: 3, colors: Stops(colors: ["#9fd4ff"]))"##;

pub fn menu(ui: &mut egui::Ui, requests: &mut MessageWriter<Command>) {
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    ui.horizontal_top(|ui| {
        ui.spacing_mut().item_spacing.x = 28.0;
        for column in [&GROUPS[..1], &GROUPS[1..3], &GROUPS[3..5], &GROUPS[5..]] {
            ui.vertical(|ui| {
                for (title, entries) in column {
                    theme::section(ui, title);
                    for &(name, hint, _) in *entries {
                        if ui
                            .button(name)
                            .on_hover_text(hint)
                            .marked(format!("add {name}"))
                            .clicked()
                        {
                            requests.write(Command::Add(name));
                        }
                    }
                }
            });
        }
    });
    ui.separator();
    if ui
        .button("A model, picture, drawing, sound or video from a file…")
        .marked("add file")
        .clicked()
    {
        requests.write(Command::Browse(BrowserMode::Add));
    }
}

pub fn fragment(objects: &str) -> Result<Scene, Refusal> {
    Source::unvalidated(Origin::Preset("new"), format!("(objects: {{{objects}}})")).map(|source| source.scene)
}

pub fn add(
    In(name): In<&'static str>,
    mut live: LiveScene,
    mut inspector: ResMut<Inspector>,
    viewpoint: Res<Viewpoint>,
    mut tools: ResMut<Tools>,
    mut commands: Commands,
) {
    let mut entries = GROUPS
        .iter()
        .flat_map(|(group, entries)| entries.iter().map(move |entry| (*group, entry)));
    let Some((group, &(.., objects))) = entries.find(|(_, entry)| entry.0 == name) else {
        return;
    };
    if objects.is_empty() {
        let outcome = measurement(name, &inspector, live.document.scene(), &viewpoint);
        let outcome = outcome.and_then(|own| live.document.commit(|scene| scene.measurements.push(own)));
        if outcome.is_ok() && matches!(name, "Ruler" | "Protractor") {
            *inspector = Inspector::new(Path::default().then("measurements"));
            tools.selected = Tool::Move;
        }
        return live.status.replace_error(outcome);
    }
    let is_still = |object: &Object| matches!(object, Object::Ground(_) | Object::Light(_));
    let needs_dust = group == "Forces" && live.document.scene().objects.iter().all(|(_, object)| is_still(object));
    match fragment(&if needs_dust {
        format!("{objects}, {DUST}")
    } else {
        objects.into()
    }) {
        Ok(fragment) => commands.run_system_cached_with(place, fragment),
        Err(refusal) => live.status.error = Some(refusal.0),
    }
}

/// Adds objects under what the camera looks at, selects them, and makes sure that they are in view.
pub fn place(
    In(mut fragment): In<Scene>,
    mut live: LiveScene,
    mut inspector: ResMut<Inspector>,
    mut tools: ResMut<Tools>,
    (viewpoint, picture): (Res<Viewpoint>, Res<Picture>),
) {
    fragment.library = live.document.scene().library.clone();
    let shift = viewpoint.target.with_y(0.0).map(|part| (part * 10.0).round() / 10.0);
    let mut names = Vec::new();
    let outcome = shifted(&mut fragment, shift).and_then(|()| {
        live.document.commit(|scene| {
            names = objects::insert(scene, fragment);
            objects::add_ground_for(scene, &names);
        })
    });
    if outcome.is_ok() {
        let scene = live.document.scene();
        let mut points: Vec<DVec3> = names.iter().filter_map(|name| handles::place_of(scene, name)).collect();
        names
            .iter()
            .filter_map(|name| scene.objects.get(name))
            .for_each(|object| object.outline(scene.context(), &mut points));
        let is_seen = |point: &DVec3| {
            viewpoint
                .project(*point)
                .is_some_and(|(place, _)| place.abs().max_element() < 1.05)
        };
        // What is only a speck is not in view either.
        let is_speck = viewpoint.distance * viewpoint.spread.y > 10.0;
        if !points.is_empty() && (is_speck || !points.iter().all(is_seen)) {
            points.extend(
                live.exhibit
                    .outline
                    .points
                    .iter()
                    .filter(|point| is_seen(point) && !is_speck),
            );
            views::frame(&mut live.exhibit, &points, picture.size);
        }
        names.truncate(1);
        *inspector = Inspector::of_objects(names);
        if !tools.selected.has_handles() {
            tools.selected = Tool::Move;
        }
    }
    live.status.replace_error(outcome);
}

fn shifted(fragment: &mut Scene, shift: DVec3) -> Result<(), Refusal> {
    let transform = Transform {
        shift,
        ..Transform::NONE
    };
    let mut paths = Vec::new();
    for (name, object) in fragment.objects.iter() {
        match object {
            // Its figures are the scene's own.
            Object::MeasuredPath(_) => {}
            Object::Light(_) => paths.extend([Path::object(name), Path::object(name).then("target")]),
            _ => paths.push(Path::object(name)),
        }
    }
    paths.iter().try_for_each(|path| transform.apply(fragment, path))
}

fn measurement(
    name: &str,
    inspector: &Inspector,
    scene: &Scene,
    viewpoint: &Viewpoint,
) -> Result<Measurement, Refusal> {
    let size = round_step(0.3 * viewpoint.distance * viewpoint.spread.min_element());
    let spot = |x: f64, y: f64| {
        Spot::at(
            ((viewpoint.target / size * 10.0).round() / 10.0 + DVec3::new(x, y, 0.0))
                .map(|part| (part * size * 1e6).round() / 1e6),
        )
    };
    let selected = || {
        let object = inspector
            .subject
            .object_name()
            .ok_or_else(|| Refusal("Click the object to measure first.".into()))?;
        // Shots come and go, so all of them are marked.
        let has_lasting_points = !matches!(scene.objects.get(object), Some(Object::Launcher(_) | Object::Body(_)));
        Ok::<_, Refusal>((
            object.to_owned(),
            inspector
                .point
                .filter(|_| has_lasting_points)
                .and_then(|point| point.try_into().ok()),
        ))
    };
    // A fall across the view, or the object's weight, gives an arrow of a useful length.
    let gravity = scene.gravity.length().max(1.0);
    let arrows = |show: Arrow, typical: f64| {
        let (object, point) = selected()?;
        Ok(Measurement::Arrows {
            object,
            point,
            show,
            scale: round_step(0.5 * size / typical),
            labels: true,
            color: None,
        })
    };
    match name {
        "Ruler" => Ok(Measurement::Ruler {
            from: spot(-1.0, 0.0),
            to: spot(1.0, 0.0),
            color: None,
        }),
        "Protractor" => Ok(Measurement::Protractor {
            apex: spot(0.0, 0.0),
            from: spot(1.0, 0.0),
            to: spot(1.0, 1.0),
            color: None,
        }),
        "Velocity arrows" => arrows(Arrow::Velocity, (gravity * size).sqrt()),
        "Force arrows" => {
            let mass = match scene.objects.get(&selected()?.0) {
                Some(Object::PendulumWave(wave)) => Some(0.5 * wave.bob_mass()),
                object => object.and_then(|object| object.body_mass(&scene.library)),
            };
            arrows(Arrow::Force, gravity * mass.unwrap_or(1.0))
        }
        _ => selected().map(|(object, point)| Measurement::Strobe {
            object,
            point,
            interval: 0.1,
            count: 20,
            opacity: 0.6,
        }),
    }
}

#[test]
fn every_kind_of_object_can_be_added_and_runs_with_no_warning() {
    use crate::scene::{Setting, schema::Kind, validate};
    let mut kinds = std::collections::BTreeSet::new();
    for (name, _, objects) in GROUPS
        .iter()
        .flat_map(|(_, entries)| *entries)
        .chain([&("Dust", "", DUST)])
    {
        let mut scene = fragment(objects).unwrap();
        shifted(&mut scene, DVec3::new(3.0, 0.0, -2.0)).unwrap();
        assert_eq!(validate::errors(&scene), [], "{name}");
        assert!(
            validate::warnings(&scene).is_empty() || *name == "Measured path",
            "{name}: {:?}",
            validate::warnings(&scene)
        );
        kinds.extend(scene.objects.iter().map(|(_, object)| object.kind_name()));
    }
    let Kind::Choice(all) = Object::kind() else { panic!() };
    assert_eq!(kinds.len(), all.len());
}
