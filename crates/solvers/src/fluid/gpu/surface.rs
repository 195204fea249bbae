//! Makes meshes of a frame on the GPU, for a renderer on the same device to copy. `surface.wgsl` has the kernels.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::{Affine3A, Mat4, UVec3, UVec4, Vec3, Vec4};
use wgpu::{Buffer, BufferBindingType, BufferUsages};

use super::{
    Error, Frame, Gpu, Portion,
    commands::Commands,
    layout::{self, MAX_LIQUIDS},
    memory::Growing,
    program::{Program, READ_ONLY, WRITABLE, constants},
    surface,
};
use crate::fluid::{Dye, columns};

pub const PALETTE_STEPS: usize = 65;
/// A drop is an icosahedron.
const DROP_VERTICES: usize = 12;
const DROP_TRIANGLES: usize = 20;
/// The particles that one thread looks at for drops.
const RUN: u32 = u32::BITS;
/// A vertex of a surface has its position, its normal, its foam, and 1 on a drop.
const SURFACE_FLOATS: u32 = 8;
/// A vertex of a dot has its centre, its light and its radius.
const DOT_FLOATS: u32 = 7;

/// One of a frame's liquids, as it is shown.
pub struct Layer<'a> {
    pub portion: &'a Portion,
    /// Its own colour.
    pub plain: Dye,
    /// The factor on its foam.
    pub frothiness: f32,
}

/// Where and when particles are shown.
#[derive(Clone, Copy)]
pub struct View {
    /// In metres.
    pub origin: Vec3,
    pub spacing: f32,
    /// The share of the tick by which the picture is behind its end.
    pub lag_share: f32,
}

/// A grid of fullness, in whose coordinates the cells' middles are whole numbers. Its outer cells stay empty.
pub struct Grid {
    /// From spacings.
    pub grid_from_particle: Affine3A,
    pub world_from_grid: Affine3A,
    /// Particles beyond these corners are only drops.
    pub corners: [Vec3; 2],
    pub size: UVec3,
    /// A cell's sides, in metres.
    pub cell: Vec3,
}

pub struct SurfaceStyle<'a> {
    pub iso_level: f32,
    /// In metres.
    pub drop_radius: f32,
    /// The corners and the indices of an icosahedron.
    pub drop: (&'a [Vec3], &'a [u32]),
}

pub struct DotStyle {
    /// In metres.
    pub radius: f32,
    /// A particle's shade is the dot product of this and its speed, pressure, density and 1.
    pub shading: Vec4,
    /// Each shade's colour, and the light on it.
    pub palette: [Vec4; PALETTE_STEPS],
}

/// Interleaved vertices, and 32-bit indices if it has any.
#[derive(Clone)]
pub struct Mesh {
    pub vertices: Buffer,
    pub vertex_count: u32,
    pub indices: Buffer,
    pub index_count: u32,
}

/// The contents of a 3D texture of the grid's size.
#[derive(Clone)]
pub struct Texels {
    buffer: Buffer,
    layout: wgpu::TexelCopyBufferLayout,
}

impl Texels {
    pub fn source(&self) -> wgpu::TexelCopyBufferInfo<'_> {
        wgpu::TexelCopyBufferInfo {
            buffer: &self.buffer,
            layout: self.layout,
        }
    }
}

pub struct Surface {
    pub mesh: Mesh,
    /// A byte for each cell.
    pub fullness: Texels,
    /// Each cell's optical depths, as four half floats, unless all of the liquid has one colour.
    pub tints: Option<Texels>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LayerData {
    plain: Vec4,
    frothiness: f32,
    is_shown: u32,
    padding: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Drawing {
    grid_from_particle: Mat4,
    world_from_grid: Mat4,
    origin: Vec3,
    spacing: f32,
    low: Vec3,
    lag_share: f32,
    high: Vec3,
    particle_volume: f32,
    size: UVec3,
    cell: f32,
    capacity: u32,
    rows: u32,
    is_tinted: u32,
    iso_level: f32,
    fullness_stride: u32,
    tint_stride: u32,
    tints: u32,
    radius: f32,
    shading: Vec4,
    layers: [LayerData; MAX_LIQUIDS],
    palette: [Vec4; PALETTE_STEPS],
    drop_corners: [Vec4; DROP_VERTICES],
    drop_triangles: [UVec4; DROP_TRIANGLES],
}

impl Drawing {
    fn new(frame: &Frame, layers: &[Layer], view: View) -> Self {
        let mut drawing = Self {
            origin: view.origin,
            spacing: view.spacing,
            lag_share: view.lag_share,
            capacity: frame.capacity,
            rows: frame.rows,
            ..Self::zeroed()
        };
        for layer in layers {
            drawing.layers[layer.portion.liquid as usize] = LayerData {
                plain: layer.plain,
                frothiness: layer.frothiness,
                is_shown: 1,
                padding: [0; 2],
            };
        }
        drawing
    }

    fn set_grid(&mut self, grid: &Grid, style: &SurfaceStyle) {
        let stride = |bytes: u32| (grid.size.x * bytes).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT) / 4;
        self.grid_from_particle = grid.grid_from_particle.into();
        self.world_from_grid = grid.world_from_grid.into();
        [self.low, self.high] = grid.corners;
        self.particle_volume = self.spacing.powi(3) / grid.cell.element_product();
        self.size = grid.size;
        self.cell = grid.cell.max_element();
        self.iso_level = style.iso_level;
        self.fullness_stride = stride(1);
        self.tint_stride = stride(8);
        self.tints = self.fullness_stride * grid.size.y * grid.size.z;
        self.radius = style.drop_radius;
        self.drop_corners = std::array::from_fn(|corner| style.drop.0[corner].extend(0.0));
        self.drop_triangles = std::array::from_fn(|face| UVec3::from_slice(&style.drop.1[3 * face..]).extend(0));
    }

    fn upload(&self, gpu: &Gpu) -> Buffer {
        let buffer = gpu.buffer("drawing", size_of::<Self>() as u64, BufferUsages::UNIFORM);
        gpu.queue.write_buffer(&buffer, 0, bytemuck::bytes_of(self));
        buffer
    }

    fn texels(&self, buffer: &Buffer, first_word: u32, stride: u32) -> Texels {
        Texels {
            buffer: buffer.clone(),
            layout: wgpu::TexelCopyBufferLayout {
                offset: 4 * u64::from(first_word),
                bytes_per_row: Some(4 * stride),
                rows_per_image: Some(self.size.y),
            },
        }
    }
}

fn program(gpu: &Gpu) -> &Program {
    gpu.mesher.get_or_init(|| {
        let constants = constants!(
            columns::{BLOCK},
            layout::{MAX_LIQUIDS, REMOVED},
            surface::{DOT_FLOATS, DROP_TRIANGLES, DROP_VERTICES, PALETTE_STEPS, RUN, SURFACE_FLOATS},
        );
        let shaders = [
            include_str!("shaders/particles.wgsl"),
            include_str!("shaders/surface.wgsl"),
        ];
        let mut bindings = [WRITABLE; 9];
        bindings[0] = BufferBindingType::Uniform;
        bindings[1] = READ_ONLY;
        Program::new(gpu, constants + &shaders.concat(), &bindings)
    })
}

/// For bindings that the kernels at hand do not use.
fn unused<const N: usize>(gpu: &Gpu) -> [Buffer; N] {
    std::array::from_fn(|_| gpu.buffer("unused", 16, BufferUsages::STORAGE))
}

/// Keeps the working memory for one surface. What it returns is new each time, since the renderer may lag a frame.
#[derive(Default)]
pub struct Mesher {
    splats: Growing,
    values: Growing,
    tallies: Growing,
    points: Growing,
}

impl Mesher {
    /// `layers` are of one frame. It must be called with the same `gpu` each time.
    pub fn surface(
        &mut self,
        gpu: &Arc<Gpu>,
        layers: &[Layer],
        view: View,
        grid: &Grid,
        style: &SurfaceStyle,
    ) -> Result<Surface, Error> {
        gpu.guarded(|| {
            let frame = layers[0].portion.frame.on(gpu)?;
            let mut drawing = Drawing::new(&frame, layers, view);
            drawing.set_grid(grid, style);
            drawing.is_tinted = (layers.len() > 1 || frame.has_dye).into();
            self.make_surface(gpu, &frame, &drawing)
        })
    }

    fn make_surface(&mut self, gpu: &Gpu, frame: &Frame, drawing: &Drawing) -> Result<Surface, Error> {
        const GRID: &str = "bytes in its surface's grid";
        const MESH: &str = "bytes in its surface";
        let size = drawing.size;
        let cells = u64::from(size.element_product());
        let lines = size.y * size.z;
        let runs = frame.rows.div_ceil(RUN).max(1);
        let splat_bytes = cells * u64::from(8 + 16 * drawing.is_tinted);
        let (splats, _) = self.splats.reserve(gpu, GRID, splat_bytes)?;
        let (values, _) = self.values.reserve(gpu, GRID, 8 * cells)?;
        let (tallies, _) = (self.tallies).reserve(gpu, GRID, 4 * cells + 12 * u64::from(lines + runs))?;
        let texel_words = drawing.tints + drawing.is_tinted * drawing.tint_stride * lines;
        let texels = gpu.storage(GRID, 4 * u64::from(texel_words))?;
        let uniform = drawing.upload(gpu);
        let [a, b, c] = &unused(gpu);
        let mut buffers = [&uniform, &frame.state, &splats, &values, &tallies, a, b, c, &texels];

        let mut commands = Commands::new(gpu, program(gpu), &buffers, None);
        commands.encoder().clear_buffer(&splats, 0, Some(splat_bytes));
        commands.run("splat", frame.rows)?;
        commands.run_layers("blur", size.x * size.y, size.z)?;
        commands.run("tally", lines + runs)?;
        let mut starts = commands.read(&tallies, 2 * (lines + runs) as usize)?;
        let mut totals = [0, 0];
        for (index, count) in starts.iter_mut().enumerate() {
            totals[index % 2] += std::mem::replace(count, totals[index % 2]);
        }
        gpu.queue.write_buffer(&tallies, 0, bytemuck::cast_slice(&starts));

        let [vertex_count, index_count] = totals;
        let surface_vertices = starts[2 * lines as usize];
        let (points, _) = self.points.reserve(gpu, MESH, 48 * u64::from(surface_vertices))?;
        let vertices = gpu.storage(MESH, 4 * u64::from(SURFACE_FLOATS) * u64::from(vertex_count))?;
        let indices = gpu.storage(MESH, 4 * u64::from(index_count))?;
        buffers[5..8].copy_from_slice(&[&points, &vertices, &indices]);
        commands.bind(&buffers);
        commands.run("place_vertices", lines)?;
        commands.run("connect", lines)?;
        for kernel in ["find_normals", "smooth_forth", "smooth_back", "smooth_forth"] {
            commands.run(kernel, surface_vertices)?;
        }
        commands.run("add_drops", runs)?;
        commands.flush()?;
        Ok(Surface {
            fullness: drawing.texels(&texels, 0, drawing.fullness_stride),
            tints: (drawing.is_tinted == 1).then(|| drawing.texels(&texels, drawing.tints, drawing.tint_stride)),
            mesh: Mesh {
                vertices,
                vertex_count,
                indices,
                index_count,
            },
        })
    }
}

/// A triangle for each particle, with all three vertices at its centre.
pub fn dots(gpu: &Arc<Gpu>, layer: Layer, view: View, style: &DotStyle) -> Result<Mesh, Error> {
    gpu.guarded(|| {
        let frame = layer.portion.frame.on(gpu)?;
        let drawing = Drawing {
            radius: style.radius,
            shading: style.shading,
            palette: style.palette,
            ..Drawing::new(&frame, &[layer], view)
        };
        let vertex_count = 3 * frame.rows;
        let vertices = gpu.storage("bytes of dots", 4 * u64::from(DOT_FLOATS * vertex_count))?;
        let [a, b, c, d, indices, e] = unused(gpu);
        let buffers = [
            &drawing.upload(gpu),
            &frame.state,
            &a,
            &b,
            &c,
            &d,
            &vertices,
            &indices,
            &e,
        ];
        let mut commands = Commands::new(gpu, program(gpu), &buffers, None);
        commands.run("add_dots", frame.rows)?;
        commands.flush()?;
        Ok(Mesh {
            vertices,
            vertex_count,
            indices,
            index_count: 0,
        })
    })
}

impl Mesh {
    /// Its vertices' floats, and its indices.
    pub fn read(&self, gpu: &Gpu) -> Result<(Vec<f32>, Vec<u32>), Error> {
        gpu.guarded(|| {
            let words = gpu.read(gpu.encoder(), &self.vertices, self.vertices.size() as usize / 4)?;
            let indices = gpu.read(gpu.encoder(), &self.indices, self.index_count as usize)?;
            Ok((bytemuck::cast_vec(words), indices))
        })
    }
}
