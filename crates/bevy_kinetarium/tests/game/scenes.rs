//! Scene files as assets.

use std::{fs, time::Instant};

use bevy::asset::AssetLoadFailedEvent;
use bevy_kinetarium::SceneFile;
use tempfile::TempDir;

use super::*;

struct Game {
    app: App,
    assets: TempDir,
    root: Entity,
}

impl Game {
    /// Plays a scene ten metres along x.
    fn playing(text: &str) -> Self {
        let assets = TempDir::new().unwrap();
        fs::write(assets.path().join("scene.ron"), text).unwrap();
        let mut app = bare_game(60.0);
        let asset_plugin = AssetPlugin {
            file_path: assets.path().display().to_string(),
            watch_for_changes_override: Some(false),
            ..default()
        };
        app.add_plugins((asset_plugin, KinetariumPlugins));
        let file = app.world().resource::<AssetServer>().load("scene.ron");
        let root = spawn(&mut app, (PlayScene(file), Transform::from_xyz(10.0, 0.0, 0.0)));
        let mut game = Self { app, assets, root };
        game.run_until(|game| game.app.world().get::<NamedEntities>(root).is_some());
        game
    }

    /// Files are read on other threads. The deadline only keeps a fault from hanging the tests.
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !is_done(self) {
            assert!(began.elapsed().as_secs() < 60, "it never happened");
            self.app.update();
        }
    }

    fn rewrite(&self, text: &str) {
        fs::write(self.assets.path().join("scene.ron"), text).unwrap();
        self.app.world().resource::<AssetServer>().reload("scene.ron");
    }

    fn object(&self, name: &str) -> Option<Entity> {
        self.app.world().get::<NamedEntities>(self.root)?.get(name)
    }

    fn failure(&self) -> Option<String> {
        let failures = self.app.world().resource::<Messages<AssetLoadFailedEvent<SceneFile>>>();
        let mut cursor = failures.get_cursor();
        cursor.read(failures).next().map(|failure| failure.error.to_string())
    }
}

const HANGING: &str = r#"(objects: {
    "rope": Chain(root: (0, 2, 0), length: 0.5, attach_to: "beam", collide: false),
    "beam": Body(position: (0, 2, 0), motion: Fixed),
    "breeze": Wind(velocity: (0, 0, 0)),
})"#;

#[test]
fn a_scene_is_spawned_retuned_in_place_and_outlives_a_mistake() {
    let mut game = Game::playing(HANGING);
    let rope = game.object("rope").unwrap();
    let breeze = game.object("breeze").unwrap();
    run(&mut game.app, 0.2);
    assert_eq!(game.app.world().get::<Name>(rope).unwrap().as_str(), "rope");
    assert_eq!(game.app.world().get::<ChildOf>(rope).unwrap().parent(), game.root);
    assert_near(tip(&game.app, rope), DVec3::new(10.0, 1.5, 0.0), 2e-3);

    game.rewrite(&HANGING.replace("0.5", "1.0").replace("breeze", "calm"));
    game.run_until(|game| game.object("calm").is_some());
    run(&mut game.app, 0.2);
    assert_near(tip(&game.app, rope), DVec3::new(10.0, 1.0, 0.0), 5e-3);
    assert!(game.app.world().get_entity(breeze).is_err());

    game.rewrite(&HANGING.replace("0.5", "-1"));
    game.run_until(|game| game.failure().is_some());
    let failure = game.failure().unwrap();
    assert!(
        failure.contains("scene.ron:2:") && failure.contains("length"),
        "{failure}"
    );
    run(&mut game.app, 0.2);
    assert_near(tip(&game.app, rope), DVec3::new(10.0, 1.0, 0.0), 5e-3);

    game.rewrite(HANGING);
    game.run_until(|game| game.object("breeze").is_some());
    run(&mut game.app, 0.2);
    assert_near(tip(&game.app, rope), DVec3::new(10.0, 1.5, 0.0), 5e-3);

    game.app.world_mut().entity_mut(game.root).remove::<PlayScene>();
    run(&mut game.app, 0.1);
    assert!(game.app.world().get_entity(rope).is_err());
}

#[test]
fn cues_play_by_the_scenes_own_clock_and_in_its_own_space() {
    let mut game = Game::playing(
        r#"(gravity: (0, 0, 0), objects: {"rope": Chain(length: 0.5)}, cues: [
            (at: 1.0, path: "rope.length", to: 1.0),
            (at: 1.0, do: Shoot(position: (0, 5, 0), velocity: (0, 0, 1))),
        ])"#,
    );
    let rope = game.object("rope").unwrap();
    run(&mut game.app, 0.9);
    assert_eq!(game.app.world().get::<Chain>(rope).unwrap().length, 0.5);
    run(&mut game.app, 1.1);
    assert_eq!(game.app.world().get::<Chain>(rope).unwrap().length, 1.0);
    let shots = game.object(kinetarium_scene::SHOTS).unwrap();
    assert_near(centre(&game.app, shots), DVec3::new(10.0, 5.0, 1.0), 2.0 / TICK_RATE);

    game.app.world_mut().despawn(game.root);
    run(&mut game.app, 0.1);
    assert!(game.app.world().get_entity(shots).is_err());
}
