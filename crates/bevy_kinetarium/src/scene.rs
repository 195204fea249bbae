//! A whole scene file as an asset.

use std::{collections::HashSet, path::PathBuf};

use bevy::{
    asset::{AssetLoader, AsyncReadExt, LoadContext, io::Reader},
    math::DVec3,
    prelude::*,
};
use kinetarium_core::{
    anchors::Frame,
    edits::Generation,
    text::{self, MAX_BYTES},
    tick::Clock,
};
use kinetarium_scene::{
    Event as SceneEvent, Object, Origin, Path, SHOTS, Scene, Source,
    sim::{Director, SceneHost},
};

use crate::{
    Environment, NamedEntities, Tick, TickSet,
    accept::{AssetLibrary, Kinds, label},
    attach::space,
    host::{self, HostStep},
    settings::Launcher,
};

/// A scene file that has been read and found valid. [`PlayScene`] plays it.
///
/// Load it by this type, whatever its extension. A file with a mistake fails to load, and Bevy logs the line and column.
/// The files that it names are looked for beside it.
#[derive(Asset, TypePath)]
pub struct SceneFile(Scene);

/// Spawns a scene's objects as children of this entity, each with its `Name` and its settings, and plays its cues.
///
/// This entity also gets [`NamedEntities`], by which to find them. When the file changes, the objects are retuned in
/// place, and while it has a mistake they run on as they were. Another handle starts afresh, and removing this despawns
/// them.
///
/// A scene that sets `gravity`, `air_density` or `physics` sets the [`Environment`] of all objects. Its `tick_rate`,
/// `look`, `camera`, `music`, `notes` and `branding`, and the keys of its `actions`, are left to the game.
#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[require(Transform)]
#[cfg_attr(feature = "render", require(Visibility))]
pub struct PlayScene(pub Handle<SceneFile>);

/// Loads [`SceneFile`]s and plays them. It does nothing unless Bevy's `AssetPlugin` was added before it.
#[derive(Default)]
pub struct SceneFilePlugin;

impl Plugin for SceneFilePlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<AssetPlugin>() {
            return;
        }
        let folder = app.world().resource::<AssetLibrary>().0.folder().into();
        app.init_asset::<SceneFile>()
            .register_asset_loader(SceneFileLoader { folder })
            .register_type::<PlayScene>()
            .add_observer(despawn_objects)
            .add_systems(FixedPostUpdate, follow_files.in_set(HostStep::Scenes))
            .add_systems(Tick, play_cues.in_set(TickSet::Cues));
    }
}

#[derive(TypePath)]
struct SceneFileLoader {
    folder: PathBuf,
}

impl AssetLoader for SceneFileLoader {
    type Asset = SceneFile;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> Result<SceneFile> {
        let path = self.folder.join(context.path().path());
        let mut bytes = Vec::new();
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).await?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20).into());
        }
        let text = text::decode(&path.display().to_string(), &bytes)?;
        Ok(SceneFile(Source::from_text(Origin::File(path), text)?.scene))
    }

    fn extensions(&self) -> &[&str] {
        &["kinetarium.ron"]
    }
}

#[derive(Component)]
struct Playing {
    file: AssetId<SceneFile>,
    /// The scene as its file has it, without the cues' changes.
    authored: Scene,
    /// It is taken out while it plays.
    director: Option<Director>,
    stage: Stage,
}

#[derive(Clone, Default)]
struct Stage {
    clock: Clock,
    objects: NamedEntities,
    environment: Environment,
}

struct Host<'w> {
    world: &'w mut World,
    root: Entity,
    stage: Stage,
}

impl Host<'_> {
    fn spawn(&mut self, name: &str) -> Entity {
        self.world.spawn((Name::new(name.to_owned()), ChildOf(self.root))).id()
    }

    /// The object of this name, unless the game has despawned it.
    fn living(&self, name: &str) -> Option<Entity> {
        let entity = self.stage.objects.get(name);
        entity.filter(|&entity| self.world.get_entity(entity).is_ok())
    }

    fn set(&mut self, entity: Entity, settings: Object) {
        let old = self.world.resource::<Kinds>().on(self.world.entity(entity)).next();
        let mut object = self.world.entity_mut(entity);
        match old {
            Some((old, _)) if old == settings => return,
            Some((old, kind)) if old.kind_name() != settings.kind_name() => (kind.remove)(&mut object),
            _ => {}
        }
        settings.insert_into(&mut object);
    }

    fn share_names(&mut self, names: Vec<(String, Entity)>) {
        self.stage.objects = NamedEntities::new(names);
        let entities = self.stage.objects.iter().map(|(_, entity)| entity);
        for entity in entities.chain([self.root]) {
            if let Ok(mut entity) = self.world.get_entity_mut(entity) {
                entity.insert(self.stage.objects.clone());
            }
        }
    }

    fn names(&self) -> Vec<(String, Entity)> {
        let names = self.stage.objects.iter();
        names.map(|(name, entity)| (name.to_owned(), entity)).collect()
    }
}

impl SceneHost for Host<'_> {
    fn world(&mut self) -> &mut World {
        self.world
    }

    fn clock(&self) -> Clock {
        self.stage.clock
    }

    fn entity(&self, name: &str) -> Option<Entity> {
        let entity = self.stage.objects.get(name);
        entity.filter(|&entity| self.world.get::<Generation>(entity).is_some())
    }

    fn follow(&mut self, scene: &Scene, changed: &[Path]) {
        if scene.environment() != self.stage.environment {
            self.stage.environment = scene.environment();
            self.world.insert_resource(scene.environment());
        }
        let named: Option<HashSet<&str>> = changed.iter().map(Path::object_name).collect();
        let is_touched = |name: &str| named.as_ref().is_none_or(|named| named.contains(name));
        let is_gone = |name: &str| is_touched(name) && name != SHOTS && scene.objects.get(name).is_none();
        let (gone, mut names): (Vec<_>, Vec<_>) = self.names().into_iter().partition(|(name, _)| is_gone(name));
        let mut are_names_new = !gone.is_empty();
        for (_, entity) in gone {
            self.world.try_despawn(entity).ok();
        }
        for (name, settings) in scene.objects.iter().filter(|(name, _)| is_touched(name)) {
            if self.stage.objects.get(name).is_none() {
                let entity = self.spawn(name);
                self.world.entity_mut(entity).insert(scene.library.clone());
                self.set(entity, settings.at_quality(scene.quality).into_owned());
                names.push((name.to_owned(), entity));
                are_names_new = true;
            } else if let Some(entity) = self.living(name) {
                self.set(entity, settings.at_quality(scene.quality).into_owned());
            }
        }
        if are_names_new {
            self.share_names(names);
            // The events of this moment need the objects built.
            host::prepare(self.world);
        }
    }

    fn shots(&mut self) -> Entity {
        if let Some(entity) = self.entity(SHOTS) {
            return entity;
        }
        let entity = self.living(SHOTS).unwrap_or_else(|| self.spawn(SHOTS));
        let launcher = Object::Launcher(Launcher::for_events());
        self.set(entity, launcher);
        let mut names = self.names();
        names.push((SHOTS.into(), entity));
        self.share_names(names);
        host::prepare(self.world);
        entity
    }

    fn place(&self, mut event: SceneEvent) -> SceneEvent {
        let frame = space(self.world, self.root).unwrap_or(Frame::IDENTITY);
        let place = |point: &mut DVec3| *point = frame.transform_point(*point);
        match &mut event {
            SceneEvent::Blast { position, .. } | SceneEvent::Grab { position, .. } | SceneEvent::Drag { position } => {
                place(position);
            }
            SceneEvent::Shoot { position, velocity, .. } => {
                place(position);
                *velocity = frame.transform_vector(*velocity);
            }
            SceneEvent::Cut { apex, from, to } => {
                place(apex);
                place(from);
                place(to);
            }
            SceneEvent::Release
            | SceneEvent::Perform { .. }
            | SceneEvent::Restart { .. }
            | SceneEvent::Action { .. } => {}
        }
        event
    }
}

fn despawn_objects(removal: On<Remove, Playing>, scenes: Query<&Playing>, mut commands: Commands) -> Result {
    for (_, entity) in scenes.get(removal.entity)?.stage.objects.iter() {
        commands.entity(entity).try_despawn();
    }
    commands.entity(removal.entity).try_remove::<NamedEntities>();
    Ok(())
}

/// Starts the scenes whose files have arrived, edits those whose files have changed, and stops the rest.
fn follow_files(
    scenes: Query<(Entity, Option<&PlayScene>, Option<&Playing>), Or<(With<PlayScene>, With<Playing>)>>,
    files: Res<Assets<SceneFile>>,
    mut commands: Commands,
) {
    for (root, wanted, mut playing) in scenes {
        let id = wanted.map(|wanted| wanted.0.id());
        if playing.take_if(|playing| Some(playing.file) != id).is_some() {
            commands.entity(root).remove::<Playing>();
        }
        let Some((id, SceneFile(scene))) = id.and_then(|id| Some((id, files.get(id)?))) else {
            continue;
        };
        if playing.is_some_and(|playing| !files.is_changed() || playing.authored == *scene) {
            continue;
        }
        let scene = scene.clone();
        if playing.is_some() {
            commands.queue(move |world: &mut World| reload(world, root, scene));
        } else {
            commands.queue(move |world: &mut World| start(world, root, id, scene));
        }
    }
}

fn start(world: &mut World, root: Entity, file: AssetId<SceneFile>, scene: Scene) {
    let stage = Stage {
        clock: Clock::new(world.resource::<Clock>().step().recip()),
        ..default()
    };
    let mut host = Host { world, root, stage };
    let director = Some(Director::start(scene.clone(), &mut host));
    let playing = Playing {
        file,
        authored: scene,
        director,
        stage: host.stage,
    };
    world.entity_mut(root).insert(playing);
}

fn reload(world: &mut World, root: Entity, scene: Scene) {
    let Some(mut playing) = world.get_mut::<Playing>(root) else {
        return;
    };
    let edits = playing.authored.edits_to(&scene);
    playing.authored = scene;
    direct(world, root, |director, host| director.edit(edits, host));
}

fn play_cues(world: &mut World, scenes: &mut QueryState<Entity, With<Playing>>) {
    let rate = world.resource::<Clock>().step().recip();
    for root in scenes.iter(world).collect::<Vec<Entity>>() {
        direct(world, root, |director, host| {
            host.stage.clock.set_rate(rate);
            host.stage.clock.tick += 1;
            director.end_tick(host);
        });
    }
}

/// Lends a scene's director the world.
fn direct(world: &mut World, root: Entity, act: impl FnOnce(&mut Director, &mut Host)) {
    let Some(mut playing) = world.get_mut::<Playing>(root) else {
        return;
    };
    let Some(mut director) = playing.director.take() else {
        return;
    };
    let stage = playing.stage.clone();
    let mut host = Host { world, root, stage };
    act(&mut director, &mut host);
    let stage = host.stage;
    for notice in director.take_notices() {
        warn!("the scene on {}: {notice}", label(world, root));
    }
    if let Some(mut playing) = world.get_mut::<Playing>(root) {
        playing.director = Some(director);
        playing.stage = stage;
    }
}
