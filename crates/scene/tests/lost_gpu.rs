//! A GPU that is lost takes all that run on it along, so this test has a process to itself.

use kinetarium_scene::{Edit, Origin, Source, sim::Simulation};
use kinetarium_solvers::fluid::gpu::Gpu;

#[test]
fn a_liquid_says_that_its_gpu_is_lost_and_can_go_on_with_the_cpu() {
    let text = r#"(objects: {"water": Fluid(backend: Gpu, blocks: [(min: (0, 1, 0), max: (0.1, 1.1, 0.1))])})"#;
    let mut simulation = Simulation::new(Source::from_text(Origin::Preset("test"), text.into()).unwrap().scene);
    simulation.run_to(2);
    Gpu::current().unwrap().destroy();
    simulation.run_to(5);
    let notices = simulation.take_notices();
    assert!(
        notices.len() == 1 && notices[0].contains("the GPU has failed"),
        "{notices:?}"
    );
    assert!(simulation.gpu_error().is_some());

    let (path, value) = simulation.scene().assignment("water.backend", "Auto").unwrap();
    simulation.edit(vec![Edit::Set(path, value)]);
    simulation.run_to(25);
    let (_, points) = simulation.points().next().unwrap();
    assert!(simulation.gpu_error().is_none() && simulation.adapter().is_none());
    assert!(points.len() == 125 && points.iter().all(|point| point.position.y < 0.7));
}
