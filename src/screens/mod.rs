//! How the picture is laid on projectors: each output's part of it, its warp, its blends and its masks.

mod lookup;
mod warp;

use std::path::{Path, PathBuf};

use bevy::math::{UVec2, Vec2};
pub use lookup::Lookup;
use serde::{Deserialize, Serialize};
pub use warp::Warp;

use crate::{failure::Failure, files, scene::read_text};

pub const MAX_OUTPUTS: usize = 16;
pub const MAX_MESH_SIDE: usize = 17;
pub const MAX_MASKS: usize = 32;
pub const MAX_MASK_POINTS: usize = 64;
/// The least share of the picture that an output shows, along each side.
pub const MIN_REGION: f32 = 0.05;
/// The corners of the unit square, clockwise from the top left.
pub const SQUARE: [Vec2; 4] = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Screens {
    /// Never empty.
    pub outputs: Vec<Output>,
}

/// Places are shares of a width and a height, from the top left.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    pub monitor: usize,
    /// The top left and the bottom right of the part of the picture that it shows.
    pub region: [Vec2; 2],
    /// Clockwise.
    pub rotation_deg: u16,
    pub flip_x: bool,
    pub flip_y: bool,
    /// Where that part's corners land on the screen, in the order of [`SQUARE`].
    pub corners: [Vec2; 4],
    /// Rows of evenly spaced points, each with how far it is moved on the screen. It may be empty.
    pub mesh: Vec<Vec<Vec2>>,
    pub blend: Blend,
    /// Polygons on the screen that stay black.
    pub masks: Vec<Vec<Vec2>>,
}

/// The shares of an output's region over which it fades toward each side.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Blend {
    pub left: f32,
    pub right: f32,
    pub top: f32,
    pub bottom: f32,
    /// The projector's.
    pub gamma: f32,
}

impl Default for Screens {
    fn default() -> Self {
        Self {
            outputs: vec![Output::default()],
        }
    }
}

impl Default for Output {
    fn default() -> Self {
        Self {
            monitor: 0,
            region: [Vec2::ZERO, Vec2::ONE],
            rotation_deg: 0,
            flip_x: false,
            flip_y: false,
            corners: SQUARE,
            mesh: Vec::new(),
            blend: Blend::default(),
            masks: Vec::new(),
        }
    }
}

impl Default for Blend {
    fn default() -> Self {
        Self {
            left: 0.0,
            right: 0.0,
            top: 0.0,
            bottom: 0.0,
            gamma: 2.2,
        }
    }
}

impl Screens {
    /// Where this machine keeps its own.
    pub fn own_file() -> Option<PathBuf> {
        Some(files::own_folders()?.config_dir().join("screens.ron"))
    }

    pub fn read(file: &Path) -> Result<Self, Failure> {
        let name = file.display();
        let screens: Self =
            ron::from_str(&read_text(file)?).map_err(|error| Failure::Input(format!("{name}:{error}")))?;
        if !(1..=MAX_OUTPUTS).contains(&screens.outputs.len()) {
            return Err(Failure::Input(format!("{name}: expected 1 to {MAX_OUTPUTS} outputs")));
        }
        let mut faults = screens
            .outputs
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((index, own.fault()?)));
        match faults.next() {
            Some((index, fault)) => Err(Failure::Input(format!("{name}: output {index}: {fault}"))),
            None => Ok(screens),
        }
    }

    pub fn read_output(file: &Path, index: usize) -> Result<Output, Failure> {
        let outputs = Self::read(file)?.outputs;
        let missing = || {
            format!(
                "--screen counts from 0, so the last in {} is {}",
                file.display(),
                outputs.len() - 1
            )
        };
        outputs.get(index).cloned().ok_or_else(|| Failure::Input(missing()))
    }

    /// Lays the outputs side by side, where each shares `overlap` of its width with the next.
    pub fn spread(&mut self, overlap: f32) {
        let count = self.outputs.len();
        let width = (count as f32 - overlap * (count as f32 - 1.0)).recip();
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let left = index as f32 * width * (1.0 - overlap);
            output.region = [Vec2::new(left, 0.0), Vec2::new((left + width).min(1.0), 1.0)];
            output.blend.left = if index > 0 { overlap } else { 0.0 };
            output.blend.right = if index + 1 < count { overlap } else { 0.0 };
        }
    }
}

impl Output {
    /// The size of the whole picture, where this output's screen has this size.
    pub fn picture_size(&self, screen: UVec2) -> UVec2 {
        let upright = if self.rotation_deg.is_multiple_of(180) {
            screen
        } else {
            UVec2::new(screen.y, screen.x)
        };
        (upright.as_vec2() / (self.region[1] - self.region[0]))
            .round()
            .as_uvec2()
    }

    pub fn fault(&self) -> Option<String> {
        let [low, high] = self.region;
        let side = |corner: usize| self.corners[(corner + 1) % 4] - self.corners[corner % 4];
        let places = self.corners.iter().chain(self.mesh.iter().chain(&self.masks).flatten());
        let columns = self.mesh.first().map_or(0, Vec::len);
        let is_grid = [self.mesh.len(), columns]
            .iter()
            .all(|side| (2..=MAX_MESH_SIDE).contains(side))
            && self.mesh.iter().all(|row| row.len() == columns);
        let Blend {
            left,
            right,
            top,
            bottom,
            gamma,
        } = self.blend;
        let rules = [
            (
                low.cmpge(Vec2::ZERO).all()
                    && high.cmple(Vec2::ONE).all()
                    && (high - low).cmpge(Vec2::splat(MIN_REGION)).all(),
                format!("`region` must lie from (0, 0) to (1, 1), and be at least {MIN_REGION} wide and high"),
            ),
            (
                [0, 90, 180, 270].contains(&self.rotation_deg),
                "`rotation_deg` must be 0, 90, 180 or 270".into(),
            ),
            (
                places
                    .into_iter()
                    .all(|place| place.abs().cmple(Vec2::splat(4.0)).all()),
                "places are shares of the screen, from -4 to 4, and not pixels".into(),
            ),
            (
                (0..4).all(|corner| side(corner).perp_dot(side(corner + 1)) > 1e-3),
                "`corners` must go clockwise from the top left, with no dent".into(),
            ),
            (
                self.mesh.is_empty() || is_grid,
                format!("`mesh` must have 2 to {MAX_MESH_SIDE} rows, each of as many points, 2 to {MAX_MESH_SIDE}"),
            ),
            (
                [left, right, top, bottom]
                    .iter()
                    .all(|share| (0.0..=0.5).contains(share))
                    && (1.0..=4.0).contains(&gamma),
                "each side of `blend` must be from 0 to 0.5, and its `gamma` from 1 to 4".into(),
            ),
            (
                self.masks.len() <= MAX_MASKS
                    && self
                        .masks
                        .iter()
                        .all(|mask| (3..=MAX_MASK_POINTS).contains(&mask.len())),
                format!("there may be {MAX_MASKS} `masks`, each of 3 to {MAX_MASK_POINTS} points"),
            ),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, message)| message)
    }
}
