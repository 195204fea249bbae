//! A tick of one liquid on the GPU, or of several that meet.

use std::sync::Arc;

use glam::{UVec3, Vec3A};
use wgpu::Buffer;

use super::{
    Error, Frame, Gpu, Profile,
    bodies::{self, Units},
    commands::Commands,
    frame::pack,
    influences,
    kernels::{self, Iterations},
    layout::{self, CHUNK, CONTROL_BYTES, SAMPLE_WORDS, STATE_COLUMNS, Tick},
    memory::{Columns, Memory, cell_bytes},
    read_back,
    scene::Scene,
};
use crate::{
    box_tree::Aabb,
    field::{Blast, Surroundings},
    fluid::{
        Fluid, Membrane, Room,
        cells::CELL,
        constants::{StepConstants, least_density},
        extent,
        rate::{MAX_RATE, min_rate, substeps_in},
        sources::max_particles,
    },
    obstacle::Obstacle,
};

/// The substeps cannot shorten within a tick as they do on the CPU, so they are this much shorter to begin with.
const RATE_MARGIN: f32 = 1.1;
/// The grid repeats where it would have more cells than this, and than there are particles.
const MIN_GRID_CELLS: u32 = 1 << 17;
/// About this many particles are sampled in any case, for the pointer to find.
const MIN_SAMPLE: f64 = 1000.0;

/// What a tick takes besides the liquids and their walls.
#[derive(Default)]
pub struct Request<'a> {
    pub blasts: &'a [Blast],
    /// Particles in these boxes, in metres, are in the sample.
    pub watched: &'a [Aabb],
    /// Whether this step goes on with the tick that the last one began. Drawing interpolates over whole ticks.
    pub is_later_part: bool,
    pub profile: Option<&'a mut Profile>,
}

/// As [`crate::fluid::step`]. The liquids stay on the GPU, with a sample in their `particles`, until they are fetched.
///
/// After an error they can still be fetched, unless the device is lost.
pub fn step(
    gpu: &Arc<Gpu>,
    fluids: &mut [Fluid],
    obstacles: &mut [Obstacle],
    membranes: &mut [Membrane],
    world: &Surroundings,
    request: Request,
) -> Result<(), Error> {
    gpu.check_room(fluids.len(), fluids.iter().map(Fluid::count).sum())?;
    let mut memory = std::mem::take(&mut *fluids[0].gpu_memory).on(gpu);
    let before = gather(gpu, fluids)?;
    let unspoilt = before.is_resident.then(|| fluids.to_vec());
    let result = gpu.guarded(|| {
        let step = Step {
            gpu,
            memory: &mut memory,
            fluids,
            obstacles,
            membranes,
            world,
        };
        step.run(&before.frame, request)
    });
    match (&result, unspoilt) {
        (Ok(()), _) => *fluids[0].gpu_memory = memory,
        (Err(_), Some(unspoilt)) => fluids.clone_from_slice(&unspoilt),
        (Err(_), None) => fluids.iter_mut().for_each(Fluid::forget_unplaced),
    }
    result
}

struct Gathered {
    frame: Arc<Frame>,
    /// Whether the liquids were on the GPU already.
    is_resident: bool,
}

/// The frame that holds just these liquids, in this order.
fn gather(gpu: &Arc<Gpu>, fluids: &mut [Fluid]) -> Result<Gathered, Error> {
    let first = fluids[0].portion().map(|portion| portion.frame.clone());
    let holds_all = |frame: &Arc<Frame>| {
        let holds = |(fluid, liquid): (&Fluid, u32)| {
            (fluid.portion()).is_some_and(|own| Arc::ptr_eq(&own.frame, frame) && own.liquid == liquid)
        };
        frame.liquids == fluids.len() && fluids.iter().zip(0..).all(holds)
    };
    if let Some(frame) = first.filter(holds_all) {
        return Ok(Gathered {
            frame: gpu.guarded(|| frame.on(gpu))?,
            is_resident: true,
        });
    }
    fluids.iter_mut().try_for_each(Fluid::fetch)?;
    Ok(Gathered {
        frame: gpu.guarded(|| Frame::upload(gpu, fluids))?,
        is_resident: false,
    })
}

struct Step<'a> {
    gpu: &'a Arc<Gpu>,
    memory: &'a mut Memory,
    fluids: &'a mut [Fluid],
    obstacles: &'a mut [Obstacle],
    membranes: &'a mut [Membrane],
    world: &'a Surroundings<'a>,
}

impl Step<'_> {
    fn run(mut self, before: &Frame, request: Request) -> Result<(), Error> {
        let spacing = self.fluids[0].spacing;
        for membrane in self.membranes.iter_mut() {
            membrane.begin_tick(spacing);
        }
        let (low, high, speed) = extent(self.fluids);
        let speed = speed + request.blasts.iter().map(|blast| blast.speed.abs()).sum::<f32>();
        let substeps = self.substeps((!request.blasts.is_empty()).then_some(speed / spacing));
        let units = Units {
            spacing,
            seconds: self.world.seconds / substeps as f32,
            mass: least_density(self.fluids) * spacing.powi(3),
        };
        let mut tick = Tick {
            seconds: units.seconds,
            substeps,
            rows: before.rows,
            liquids: self.fluids.len() as u32,
            flags: if request.is_later_part {
                0
            } else {
                layout::IS_FIRST_PART
            },
            ..Tick::default()
        };
        let travel = 2.0 + 1.5 * speed * self.world.seconds / spacing;
        let Memory { scene, shapes, .. } = &mut *self.memory;
        shapes.begin_tick(scene, self.obstacles, spacing);
        let walls = (&*self.obstacles, &*self.membranes);
        let bodies = bodies::write(walls, units, travel, shapes, scene, &mut tick);
        influences::write(self.fluids, request.blasts, self.world, units, scene, &mut tick);
        let scaled = |bounds: &Aabb| (Aabb::of([bounds.low / spacing, bounds.high / spacing]), ());
        tick.watched_tree = scene.tree(&mut request.watched.iter().map(scaled).collect::<Vec<_>>(), 1, |()| 0);
        let oldest = self.fluids.iter().map(Fluid::oldest_birth).collect::<Vec<u64>>();
        let emitted = emit(self.fluids, self.obstacles, units, scene, &mut tick);
        let rows = before.rows + emitted;
        self.gpu.check_room(self.fluids.len(), rows as usize)?;
        self.describe_liquids(before, &oldest, &mut tick);
        lay_out_grid((low / spacing - travel, high / spacing + travel), rows, &mut tick);

        let (columns, state) = self.memory.reserve(self.gpu, rows)?;
        tick.capacity = columns.capacity;
        let sums = self.execute(before, (&columns, &state), &bodies, &tick, rows, request.profile)?;
        let frame = Arc::new(Frame {
            gpu: self.gpu.clone(),
            state,
            capacity: columns.capacity,
            rows: sums[layout::ROWS],
            liquids: self.fluids.len(),
            has_dye: tick.has(layout::HAS_DYE),
            span: self.world.seconds + if request.is_later_part { before.span } else { 0.0 },
            iterations: Iterations::after(Iterations {
                pressure: sums[layout::MOST_SWEEPS],
                viscosity: sums[layout::MOST_VISCOUS_ITERATIONS],
            }),
        });
        bodies::apply_reactions(&sums, self.obstacles, self.membranes, units, &tick);
        read_back::take_in(&sums, &tick, &frame, !self.membranes.is_empty(), self.fluids);
        self.memory.remember(frame);
        Ok(())
    }

    fn substeps(&self, blast_rate: Option<f32>) -> u32 {
        let flow_rates = self.fluids.iter().filter_map(|fluid| fluid.cfl_rate);
        let rates = flow_rates.map(|rate| rate * RATE_MARGIN).chain(blast_rate);
        let rate = rates.fold(
            min_rate(self.fluids, self.obstacles, self.membranes, self.world),
            f32::max,
        );
        substeps_in(self.world.seconds, rate.min(MAX_RATE)) as u32
    }

    /// `oldest` has each liquid's lowest serial number.
    fn describe_liquids(&self, before: &Frame, oldest: &[u64], tick: &mut Tick) {
        let mut materials = Vec::new();
        let step = StepConstants::new(self.fluids, tick.seconds, self.world, &mut materials);
        tick.gravity = step.gravity;
        tick.gravity_scale = step.gravity_scale;
        tick.explicit_viscosity = step.explicit_viscosity;
        tick.hyperviscosity = step.hyperviscosity;
        tick.suction = step.suction;
        let flags = [
            (layout::IS_VISCOSITY_IMPLICIT, step.is_viscosity_implicit),
            (layout::HAS_TENSION, step.materials.iter().any(|own| own.tension > 0.0)),
            (
                layout::HAS_DYE,
                before.has_dye || self.fluids.iter().any(|fluid| !fluid.dyes.is_empty()),
            ),
        ];
        tick.flags |= flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum::<u32>();
        for (index, (fluid, own)) in self.fluids.iter().zip(step.materials).enumerate() {
            let max_particles = max_particles(self.fluids, index);
            if fluid.count() > max_particles {
                let ages = (fluid.born - oldest[index]).min(u32::MAX.into()) as u32;
                tick.age_bits = tick.age_bits.max((ages.ilog2() + 1).next_multiple_of(8));
            }
            let share = fluid.sampled_share.max(MIN_SAMPLE / fluid.count().max(1) as f64);
            tick.materials[index] = layout::Material {
                inverse_mass: own.inverse_mass,
                density: own.density,
                viscosity: own.viscosity,
                tension: own.tension,
                film_tension: own.film_tension,
                contact_cosine: own.contact_cosine,
                diffusion: fluid.diffusion_in_substeps(self.world.seconds, tick.substeps),
                max_particles: max_particles.min(u32::MAX as usize) as u32,
                born: fluid.born as u32,
                sampled_share: (share * 2f64.powi(32)) as u32,
                padding: [0; 2],
            };
        }
    }

    /// Runs the kernels, and returns the words of `sums`.
    fn execute(
        &mut self,
        before: &Frame,
        (columns, state): (&Columns, &Buffer),
        bodies: &[layout::Body],
        tick: &Tick,
        rows: u32,
        profile: Option<&mut Profile>,
    ) -> Result<Vec<u32>, Error> {
        let gpu = self.gpu;
        let memory = &mut *self.memory;
        let (counted_bytes, all_cell_bytes) = cell_bytes(tick);
        let (cells, _) = memory.cells.reserve(gpu, "bytes of cells", all_cell_bytes)?;
        let body_bytes = size_of::<layout::Body>() * bodies.len().max(1);
        let (body_buffer, _) = memory.bodies.reserve(gpu, "bytes of bodies", body_bytes as u64)?;
        let scene = memory.scene.upload(gpu)?;
        gpu.queue.write_buffer(&body_buffer, 0, bytemuck::cast_slice(bodies));
        gpu.queue.write_buffer(&columns.tick, 0, bytemuck::bytes_of(tick));
        let words_for = |samples: usize| tick.samples as usize + samples * SAMPLE_WORDS;
        let mut words = words_for(self.fluids.iter().map(Fluid::expected_sample).sum());
        let (sums, _) = memory.sums.reserve(gpu, "bytes of samples", 4 * words as u64)?;
        let mut buffers = [
            &columns.tick,
            state,
            &columns.work,
            &columns.links,
            &cells,
            &scene,
            &body_buffer,
            &sums,
            &columns.control,
        ];

        let mut commands = Commands::new(gpu, kernels::program(gpu), &buffers, profile);
        let encoder = commands.encoder();
        for column in 0..u64::from(STATE_COLUMNS) {
            let [from, to] = [before.capacity, columns.capacity].map(|capacity| 16 * column * u64::from(capacity));
            encoder.copy_buffer_to_buffer(&before.state, from, state, to, 16 * u64::from(before.rows));
        }
        encoder.clear_buffer(&cells, 0, Some(counted_bytes));
        encoder.clear_buffer(&sums, 0, Some(4 * u64::from(tick.samples)));
        encoder.clear_buffer(&columns.control, 0, Some(CONTROL_BYTES));
        kernels::encode_tick(&mut commands, tick, rows, before.iterations)?;
        let mut result = commands.read(&sums, words)?;

        // A chain that has just dipped in makes the sample larger than was expected.
        if words < words_for(result[layout::SAMPLE_COUNT] as usize) {
            words = words_for(result[layout::SAMPLE_COUNT] as usize);
            let (larger, _) = memory.sums.reserve(gpu, "bytes of samples", 4 * words as u64)?;
            buffers[7] = &larger;
            commands.bind(&buffers);
            commands
                .encoder()
                .clear_buffer(&larger, 4 * layout::SAMPLE_COUNT as u64, Some(4));
            commands.run("take_samples", rows)?;
            result.truncate(tick.samples as usize);
            result.extend(&commands.read(&larger, words)?[tick.samples as usize..]);
        }
        Ok(result)
    }
}

/// Writes the particles that each substep adds, moves the obstacles through the tick, and returns how many
/// particles that was.
fn emit(fluids: &mut [Fluid], obstacles: &mut [Obstacle], units: Units, scene: &mut Scene, tick: &mut Tick) -> u32 {
    let mut total = 0;
    let mut emissions = Vec::new();
    let mut newborn = Vec::new();
    for _ in 0..tick.substeps {
        for (fluid, liquid) in fluids.iter_mut().zip(0..) {
            fluid.emit(
                units.seconds,
                &Room::new(obstacles, &[], units.spacing),
                liquid,
                &mut newborn,
            );
        }
        let packed = (newborn.drain(..)).map(|particle| pack(&particle, &fluids[particle.liquid as usize]));
        let [first, count] = scene.list(packed);
        emissions.push([[first, count, 0, 0]]);
        total += count;
        for obstacle in obstacles.iter_mut() {
            obstacle.advance(units.seconds);
        }
    }
    tick.emissions = scene.list(emissions)[0];
    total
}

/// Lays the sort's grid over a box in spacings. What leaves the box is still sorted rightly, only less finely.
fn lay_out_grid((low, high): (Vec3A, Vec3A), rows: u32, tick: &mut Tick) {
    let corner = (low / CELL).floor() - 1.0;
    let mut size = ((high / CELL).floor() - corner + 2.0)
        .as_uvec3()
        .clamp(UVec3::splat(3), UVec3::splat(4096));
    while size.as_u64vec3().element_product() > u64::from(rows.max(MIN_GRID_CELLS)) {
        let axis = if size.y > size.z { 1 } else { 2 };
        size[axis] = (size[axis] * 3 / 4).max(3);
    }
    tick.grid_corner = corner.clamp(Vec3A::splat(-4096.0), Vec3A::splat(4096.0)).as_ivec3();
    tick.grid_size = size;
    // The cell after the last one marks its end.
    tick.cell_count = (size.element_product() + 1).next_multiple_of(CHUNK);
}

impl Fluid {
    fn oldest_birth(&self) -> u64 {
        match &self.resident {
            Some(resident) => self.born.saturating_sub(u64::from(resident.oldest) + 1),
            None => self.births.first().copied().unwrap_or(self.born),
        }
    }

    /// A little more than the next sample is likely to hold.
    fn expected_sample(&self) -> usize {
        let chosen = (self.count() as f64 * self.sampled_share).max(MIN_SAMPLE) as usize;
        let last = self.resident.as_ref().map_or(0, |resident| resident.sample.len());
        chosen.max(last) * 5 / 4 + 256
    }

    /// Forgets the particles that were emitted for a tick that failed.
    fn forget_unplaced(&mut self) {
        self.births.truncate(self.particles.len());
        self.dyes.truncate(self.particles.len());
    }
}
