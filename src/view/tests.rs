//! The mirror and the drawing together, with no renderer.

use bevy::mesh::skinning::SkinnedMeshInverseBindposes;

use super::*;
use crate::scene::{Edit, Origin, Source, presets::PRESETS};

fn app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, AssetPlugin::default()))
        .init_asset::<Mesh>()
        .init_asset::<Image>()
        .init_asset::<Shader>()
        .init_asset::<SkinnedMeshInverseBindposes>()
        .add_plugins(DrawPlugin::new(Update))
        .init_resource::<Mirror>()
        .insert_resource(Exhibit::new(empty_scene()))
        .add_systems(Update, update_mirror.before(DrawSet))
        .add_systems(Update, Mirror::release.after(DrawSet));
    app
}

fn empty_scene() -> Scene {
    let source = Source::from_text(Origin::Preset("test"), "(objects: {})".into());
    source.unwrap().scene
}

/// The numbers of entities, meshes and images, once dropped handles have freed their assets.
fn census(app: &mut App) -> [usize; 3] {
    for _ in 0..3 {
        app.update();
    }
    let world = app.world();
    [
        world.iter_entities().count(),
        world.resource::<Assets<Mesh>>().len(),
        world.resource::<Assets<Image>>().len(),
    ]
}

#[test]
fn entities_and_assets_stay_flat_as_objects_come_and_go() {
    let mut app = app();
    let empty = census(&mut app);
    for preset in PRESETS {
        let scene = Source::of_preset(preset).unwrap().scene;
        let removals = scene.objects.iter().map(|(name, _)| Edit::Remove(name.to_string()));
        let removals: Vec<Edit> = removals.collect();
        let mut exhibit = Exhibit::new(scene);
        exhibit.playback.advance_to(0.05, None);
        app.insert_resource(exhibit);
        let running = census(&mut app);
        assert!(running[1] > empty[1], "{} draws nothing", preset.name);
        assert_eq!(census(&mut app), running, "{} grows while it is paused", preset.name);

        app.world_mut().resource_mut::<Exhibit>().playback.edit(removals);
        assert_eq!(census(&mut app), empty, "{} leaves something behind", preset.name);
    }
}
