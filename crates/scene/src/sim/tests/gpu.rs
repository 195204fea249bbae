//! Whole scenes on the GPU, against the same on the CPU. A driver that runs on the CPU serves.

use kinetarium_core::kinds::fluid::Backend;

use super::*;

/// A tank with 0.16 m of water in it, at a spacing of 2 cm.
fn pool(fields: &str) -> String {
    format!(
        r#""water": Fluid(tank: (min: (-0.2, 0, -0.12), max: (0.2, 0.6, 0.12)),
            blocks: [(min: (-0.2, 0, -0.12), max: (0.2, 0.16, 0.12))], {fields}),"#
    )
}

/// Runs a scene on the CPU and on the GPU.
fn on_both(scene: Scene, seconds: f64) -> [Simulation; 2] {
    [Backend::Cpu, Backend::Gpu].map(|backend| {
        let mut scene = scene.clone();
        scene.set_backend(backend);
        let mut simulation = Simulation::new(scene);
        run(&mut simulation, seconds);
        assert_eq!(simulation.take_notices(), [""; 0]);
        assert_eq!(simulation.adapter().is_some(), backend == Backend::Gpu);
        simulation.read_back();
        simulation
    })
}

/// Each object's centre and its spread about that must agree within `metres`, and its number of points within 3%.
#[track_caller]
fn assert_alike(what: &str, [cpu, gpu]: &[Simulation; 2], metres: f64) {
    for (name, points) in cpu.points().filter(|(_, points)| !points.is_empty()) {
        let spread = |simulation: &Simulation| {
            let middle = centre(simulation, name);
            let squares = positions(simulation, name)
                .into_iter()
                .map(|at| at.distance_squared(middle));
            mean(&squares.collect::<Vec<f64>>()).sqrt()
        };
        let gap = centre(cpu, name).distance(centre(gpu, name));
        at_most(
            &format!("{what}: {name}"),
            gap.max((spread(cpu) - spread(gpu)).abs()),
            metres,
        );
        near("points", positions(gpu, name).len() as f64, points.len() as f64, 0.03);
    }
}

#[track_caller]
fn compare(what: &str, objects: &str, fields: &str, seconds: f64) -> [Simulation; 2] {
    let both = on_both(scene(&format!("objects: {{{objects}}}, {fields}")), seconds);
    assert_alike(what, &both, 0.01);
    both
}

#[test]
fn liquids_flow_alike_on_both_back_ends() {
    let column = |fields: &str| {
        format!(
            r#""water": Fluid(tank: (min: (0, 0, 0), max: (0.8, 0.5, 0.1)), blocks: [(min: (0, 0, 0), max: (0.16, 0.3, 0.1))], {fields}),"#
        )
    };
    let mut dam = compare("dam break", &column(""), "", 0.35);
    let [theirs, ours] = dam.each_mut().map(|own| metric(own, "water", "kinetic_energy"));
    near("kinetic energy", ours, theirs, 0.05);
    compare("honey", &column("viscosity: 150"), "", 0.5);
    compare(
        "tension",
        &column("surface_tension: 6, contact_angle_deg: 120"),
        "",
        0.5,
    );
    compare(
        "tilt",
        &pool("tilt_deg: (0, 0, 15), shake: (amplitude: (0.03, 0, 0))"),
        "",
        0.7,
    );
    let oil = r#""oil": Fluid(tank: (min: (0, 0, 0), max: (0.8, 0.5, 0.1)), density: 500, viscosity: 20,
        blocks: [(min: (0.16, 0, 0), max: (0.5, 0.16, 0.1))])"#;
    compare("two liquids", &(column("") + oil), "", 0.4);
}

#[test]
fn spouts_drains_and_dyes_act_alike_on_both_back_ends() {
    let sources = r##"emitters: [
            (position: (-0.1, 0.3, 0), velocity: (0, -0.6, 0), radius: 0.03, color: "#ff0000"),
            (position: (0.1, 0.3, 0), velocity: (0, -0.6, 0), radius: 0.01, shape: Slit(span: (0, 0, 0.2))),
            (position: (0, 0.1, 0), velocity: (0, 0.5, 0), radius: 0.01, shape: Ring(radius: 0.05)),
        ],
        drains: [(min: (0.16, 0, -1), max: (1, 0.03, 0))], budget: 2100, mixing: 0.001"##;
    let mut both = compare("sources", &pool(sources), "", 0.6);
    let [theirs, ours] = both.each_mut().map(|own| metric(own, "water", "drained"));
    near("drained", ours, theirs, 0.1);
    set(&mut both[1], "water.backend", "Cpu");
    let [theirs, ours] = both.each_ref().map(|own| {
        let dyes = &state::<kinetarium_core::kinds::fluid::FluidSurface>(own, "water").dyes;
        [1, 2].map(|power| dyes.iter().map(|dye| f64::from(dye.w).powi(power)).sum::<f64>())
    });
    near("dye", ours[0], theirs[0], 0.03);
    near("its concentration", ours[1], theirs[1], 0.15);
}

#[test]
fn fields_blasts_and_the_hand_act_alike_on_both_back_ends() {
    let drop = r#""water": Fluid(blocks: [(min: (0, 1, 0), max: (0.16, 1.16, 0.16))]),"#;
    for (what, others, cue) in [
        ("vortex", r#""f": Vortex(position: (0.5, 0, 0), strength: 3)"#, ""),
        ("radial", r#""f": Radial(position: (0.5, 1, 0), strength: -3)"#, ""),
        ("noise", r#""f": Noise(strength: 3)"#, ""),
        ("wind", r#""f": Wind(velocity: (20, 0, 0))"#, ""),
        (
            "blast",
            "",
            "(at: 0.1, do: Blast(position: (-0.2, 1, 0), radius: 1, speed: 1))",
        ),
        (
            "hand",
            "",
            r#"(at: 0, do: Grab(object: "water", position: (0.03, 1.05, 0.08), pull: -1))"#,
        ),
    ] {
        let fields = format!("gravity: (0, 0, 0), cues: [{cue}]");
        let both = compare(what, &format!("{drop} {others}"), &fields, 0.4);
        let reach = positions(&both[1], "water")
            .into_iter()
            .map(|at| at.distance(DVec3::new(0.08, 1.08, 0.08)));
        assert!(highest(reach) > 0.14, "{what} does nothing");
    }
}

#[test]
fn every_shape_floats_alike_on_both_back_ends() {
    for shape in [
        "Box(size: (0.16, 0.06, 0.12))",
        "Sphere(radius: 0.06)",
        "Capsule(radius: 0.04, length: 0.1), rotation_deg: (0, 0, 90)",
        "Cylinder(radius: 0.07, length: 0.05)",
        "Compound(parts: [(shape: Sphere(radius: 0.04), position: (0.05, 0, 0)), (shape: Sphere(radius: 0.04), position: (-0.05, 0, 0))])",
        r#"Mesh(path: "tray.obj", fit: 0.14)"#,
    ] {
        let raft = format!(r#""raft": Body(shape: {shape}, position: (0, 0.23, 0), density: 400)"#);
        let (_folder, source) = with_files(&[("tray.obj", &tray())], &(pool("") + &raft));
        assert_alike(shape, &on_both(source.unwrap().scene, 0.6), 0.01);
    }
}

#[test]
fn a_light_box_leaves_the_bottom_alike_on_both_back_ends() {
    let block = r#""block": Body(shape: Box(size: (0.12, 0.08, 0.12)), position: (0, 0.04, 0), density: 500)"#;
    let [_, gpu] = compare("block", &(pool("") + block), "", 0.25);
    assert!(position(&gpu, "block").y > 0.055);
}

#[test]
fn cloth_jelly_and_rope_meet_it_alike_on_both_back_ends() {
    let jelly = r#""jelly": SoftBody(shape: Box(size: (0.16, 0.06, 0.12)), position: (0, 0.2, 0), density: 500, cell_size: 0.03)"#;
    compare("jelly", &(pool("") + jelly), "", 0.8);
    let rope =
        r#""rope": Chain(root: (-0.15, 0.2, 0), direction: (1, 0, 0), length: 0.3, radius: 0.008, density: 0.1)"#;
    compare("rope", &(pool("") + rope), "", 0.8);
    let hammock = r#""water": Fluid(blocks: [(min: (-0.08, 1.02, -0.08), max: (0.08, 1.08, 0.08))]),
        "sheet": Cloth(shape: Rect(corner: (-0.3, 1, -0.3), u: (0.6, 0, 0), v: (0, 0, 0.6), resolution: (16, 16)),
            material: Rubber, pins: [(min: (-1, 0, -1), max: (-0.29, 2, 1)), (min: (0.29, 0, -1), max: (1, 2, 1)),
                (min: (-1, 0, -1), max: (1, 2, -0.29)), (min: (-1, 0, 0.29), max: (1, 2, 1))])"#;
    compare("hammock", hammock, "", 0.4);
}

#[test]
fn a_run_on_the_gpu_replays_from_a_snapshot_and_can_change_its_back_end() {
    let raft = r#""raft": Body(shape: Sphere(radius: 0.05), position: (0.05, 0.25, 0), density: 400)"#;
    let mut first = start(&(pool("backend: Gpu, tilt_deg: (0, 0, 10)") + raft), "");
    run(&mut first, 0.2);
    assert!(first.snapshot_bytes() > 1920 * 80);
    let snapshot = first.snapshot();
    // Reading the particles back must change nothing.
    first.read_back();
    let before = positions(&first, "water");
    run(&mut first, 0.2);
    let mut second = snapshot.restore();
    run(&mut second, 0.2);
    assert_eq!(first.state_hash(), second.state_hash());

    let mut third = snapshot.restore();
    set(&mut third, "water.backend", "Cpu");
    assert_eq!((third.adapter(), positions(&third, "water")), (None, before));
    run(&mut third, 0.1);
    set(&mut third, "water.backend", "Gpu");
    run(&mut third, 0.1);
    let mut both = [first, third];
    both.iter_mut().for_each(Simulation::read_back);
    assert_alike("switched", &both, 0.005);
}

#[test]
fn too_many_liquids_for_the_gpu_stand_still_or_take_the_cpu() {
    let liquids = |backend: &str| {
        let one = |index: u32| {
            format!(
                r#""l{index}": Fluid(backend: {backend}, blocks: [(min: ({index}, 1, 0), max: ({index}.04, 1.04, 0.04))]),"#
            )
        };
        start(&(0..17).map(one).collect::<String>(), "")
    };
    let mut halted = liquids("Gpu");
    halted.tick();
    assert!(halted.gpu_error().unwrap().contains("17 liquids that meet"));
    assert!(halted.take_notices()[0].contains("stands still"));
    let mut going = liquids("Auto");
    run(&mut going, 0.2);
    assert!(going.gpu_error().is_none() && centre(&going, "l16").y < 0.9);
}

#[test]
fn quality_scales_liquids_and_cloth_together() {
    let cloth = r#""sheet": Cloth(shape: Rect(resolution: (11, 21)))"#;
    let mut simulation = start(&(pool("") + cloth), "quality: 0.5");
    let counts = |simulation: &Simulation| ["water", "sheet"].map(|name| positions(simulation, name).len());
    assert_eq!(counts(&simulation), [240, 6 * 11]);
    set(&mut simulation, "quality", "2");
    assert_eq!(counts(&simulation), [8 * 1920, 21 * 41]);
    set(&mut simulation, "water.cpu_quality", "0.5");
    assert_eq!(counts(&simulation), [1920, 21 * 41]);
    let text = format!("(quality: 20, objects: {{{}}})", pool(""));
    let refusal = Source::from_text(Origin::Preset("test"), text).err().unwrap();
    assert!(refusal.0.contains("15360000 liquid particles"), "{refusal}");
}
