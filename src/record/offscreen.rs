//! Renders the view with no window, one frame at a time.

use std::{
    sync::mpsc,
    time::{Duration, Instant},
};

use bevy::{
    prelude::*,
    render::{
        RenderApp, RenderPlugin,
        error_handler::{RenderErrorHandler, RenderErrorPolicy},
        pipelined_rendering::PipelinedRenderingPlugin,
        render_asset::RenderAssets,
        render_resource::{CachedPipelineState, PipelineCache},
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
    window::ExitCondition,
    winit::WinitPlugin,
};

use image::RgbaImage;

use super::Options;
use crate::{
    failure::Failure,
    scene::{Mark, Scene},
    sim::{PATIENCE, notes::Note},
    view::{
        self, Exhibit, Picture, Viewpoint, gpu,
        measurements::{Label, Labels},
    },
};

/// Bevy takes this many updates to get a new camera, its targets and their shaders ready.
const WARM_UP_UPDATES: usize = 3;
/// How often a frame is drawn again while shaders compile, before the recording fails.
const MAX_TRIES: usize = 200;

pub struct Offscreen {
    app: App,
    /// The branding and the labels of the last frame rendered. The scene may already have moved on.
    pub branding: Vec<Mark>,
    pub labels: Vec<Label>,
    /// Where what is drawn starts in the whole frame, in the output's pixels.
    pub corner: UVec2,
}

#[derive(Resource)]
struct DriverError(String);

impl Offscreen {
    pub fn new(scene: Scene, options: &Options) -> Result<Self, Failure> {
        let largest = gpu::largest_picture()?;
        let (corner, size) = drawn_part(options, largest)?;
        let mut exhibit = Exhibit::new(scene);
        exhibit.is_transparent = options.transparent;
        let mut app = App::new();
        app.add_plugins(
            gpu::engine()
                .set(WindowPlugin {
                    primary_window: None,
                    exit_condition: ExitCondition::DontExit,
                    ..default()
                })
                .set(RenderPlugin {
                    synchronous_pipeline_compilation: true,
                    ..default()
                })
                .disable::<WinitPlugin>()
                .disable::<PipelinedRenderingPlugin>(),
        );
        let mut picture = Picture::new(size * options.supersample, app.world_mut());
        picture.crop = Some((options.size() * options.supersample, corner * options.supersample));
        app.add_plugins(view::plugin)
            .insert_resource(picture)
            .insert_resource(exhibit);
        app.insert_resource(RenderErrorHandler(|error, main_world, _| {
            main_world.insert_resource(DriverError(format!("{:?}: {}", error.ty, error.description)));
            RenderErrorPolicy::StopRendering
        }));
        app.finish();
        app.cleanup();
        for _ in 0..WARM_UP_UPDATES {
            app.update();
        }
        Ok(Self {
            app,
            branding: Vec::new(),
            labels: Vec::new(),
            corner,
        })
    }

    pub fn run_to(&mut self, time: f64, is_cancelled: &dyn Fn() -> bool) -> bool {
        self.app
            .world_mut()
            .resource_mut::<Exhibit>()
            .playback
            .run_to(time, is_cancelled)
    }

    pub fn scene(&self) -> &Scene {
        self.app.world().resource::<Exhibit>().scene()
    }

    /// Keeps the notes that are struck from now on.
    pub fn listen(&mut self) {
        let ear = self.app.world().resource::<Viewpoint>().ear();
        self.app.world_mut().resource_mut::<Exhibit>().playback.ear = Some(ear);
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        self.app
            .world_mut()
            .resource_mut::<Exhibit>()
            .playback
            .ear
            .take()
            .map(|ear| ear.notes)
            .unwrap_or_default()
    }

    pub fn take_notices(&mut self) -> Vec<String> {
        self.app.world_mut().resource_mut::<Exhibit>().playback.take_notices()
    }

    /// Renders the current time, with premultiplied alpha. While the GPU draws, the scene is simulated toward `next`.
    pub fn render(&mut self, next: Option<f64>) -> Result<RgbaImage, Failure> {
        for _ in 0..MAX_TRIES {
            let known = self.pipelines().pipelines().count();
            self.app.update();
            if let Some(DriverError(error)) = self.app.world().get_resource() {
                return Err(driver_failure(error));
            }
            if let Some(error) = self.app.world_mut().resource_mut::<Exhibit>().video_error.take() {
                return Err(Failure::System(error));
            }
            // Something drawn for the first time is missing until its shader is ready, so the frame is drawn again.
            if self.pipelines().waiting_pipelines().next().is_none() && self.pipelines().pipelines().count() == known {
                let failure = self.pipelines().pipelines().find_map(|pipeline| match &pipeline.state {
                    CachedPipelineState::Err(error) => Some(driver_failure(error)),
                    _ => None,
                });
                return failure.map_or_else(|| self.read_back_while_advancing(next), Err);
            }
        }
        Err(driver_failure("its shaders never became ready"))
    }

    fn pipelines(&self) -> &PipelineCache {
        self.app.sub_app(RenderApp).world().resource()
    }

    fn read_back_while_advancing(&mut self, next: Option<f64>) -> Result<RgbaImage, Failure> {
        let Some(mut exhibit) = self.app.world_mut().remove_resource::<Exhibit>() else {
            return self.read_back();
        };
        self.branding.clone_from(&exhibit.scene().branding);
        self.labels.clone_from(&self.app.world().resource::<Labels>().0);
        if let Some(ear) = &mut exhibit.playback.ear {
            *ear = crate::sim::Ear {
                notes: std::mem::take(&mut ear.notes),
                ..self.app.world().resource::<Viewpoint>().ear()
            };
        }
        let pixels = std::thread::scope(|scope| {
            if let Some(time) = next {
                let playback = &mut exhibit.playback;
                scope.spawn(move || playback.advance_to(time, Some(Instant::now() + PATIENCE)));
            }
            self.read_back()
        });
        self.app.insert_resource(exhibit);
        pixels
    }

    /// The wall time spent so far in the solvers, and in building meshes.
    pub fn time_spent(&self) -> [Duration; 2] {
        let exhibit = self.app.world().resource::<Exhibit>();
        [exhibit.playback.readings().time_spent.values().sum(), exhibit.preparing]
    }

    fn read_back(&self) -> Result<RgbaImage, Failure> {
        let picture = self.app.world().resource::<Picture>();
        let world = self.app.sub_app(RenderApp).world();
        let image = world
            .resource::<RenderAssets<GpuImage>>()
            .get(&picture.image)
            .ok_or_else(|| driver_failure("no picture"))?;
        let device = world.resource::<RenderDevice>().wgpu_device();
        let row = picture.size.x * 4;
        let padded_row = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("frame"),
            size: u64::from(padded_row) * u64::from(picture.size.y),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut commands = device.create_command_encoder(&default());
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(padded_row),
            ..default()
        };
        let destination = wgpu::TexelCopyBufferInfo {
            buffer: &buffer,
            layout,
        };
        commands.copy_texture_to_buffer(image.texture.as_image_copy(), destination, image.texture.size());
        world.resource::<RenderQueue>().submit([commands.finish()]);

        let (sender, mapped) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, .., move |outcome| {
            let _ = sender.send(outcome);
        });
        device
            .poll(wgpu::PollType::wait_indefinitely())
            .map_err(driver_failure)?;
        mapped.recv().map_err(driver_failure)?.map_err(driver_failure)?;
        let rows = buffer.get_mapped_range(..);
        let pixels = rows
            .chunks(padded_row as usize)
            .map(|padded| &padded[..row as usize])
            .collect::<Vec<_>>()
            .concat();
        RgbaImage::from_raw(picture.size.x, picture.size.y, pixels)
            .ok_or_else(|| driver_failure("a picture came back short"))
    }
}

/// The corner and the size of what is drawn. That is the whole wall for each tile, so that no glow stops at a seam. Of a
/// wall that is too large for the driver, it is the tile with a margin.
fn drawn_part(options: &Options, largest: u32) -> Result<(UVec2, UVec2), Failure> {
    let room = largest / options.supersample;
    let (corner, tile) = options.tile_rect()?;
    if options.size().max_element() <= room {
        return Ok((UVec2::ZERO, options.size()));
    }
    if tile.max_element() > room {
        return Err(Failure::Input(format!(
            "this graphics driver draws at most {largest} pixels a side; lower --size or --supersample, or write it in parts with --wall"
        )));
    }
    let margin = ((room - tile) / 2).min(tile / 2);
    let low = corner.saturating_sub(margin);
    Ok((low, (corner + tile + margin).min(options.size()) - low))
}

fn driver_failure(cause: impl std::fmt::Display) -> Failure {
    Failure::System(format!(
        "the graphics driver failed ({cause}); try a smaller --size, or update the driver"
    ))
}
