//! One search for candidates. Trees of bodies and of their patches give the tasks, which all threads then share.

use rayon::prelude::*;

use super::{
    Candidates,
    forecast::{Forecast, ObstaclePath, Outlook},
    obstacle_search::{ObstacleSearch, may_enter},
    pair_search::{PairSearch, Searched},
};
use crate::{
    box_tree::{BoxTree, sort_spatially},
    obstacle::Obstacle,
    xpbd::Deformable,
};

/// Fewer tasks than this are not worth a thread.
const MIN_TASKS: usize = 48;
/// The most runs that the tasks are cut into.
const MAX_RUNS: usize = 32;
/// The fewest points that one thread takes, when bodies are shared out.
const MIN_POINTS: usize = 2048;

#[derive(Clone, Copy)]
enum Task {
    Patches { bodies: [u32; 2], patches: [u32; 2] },
    Obstacle { body: u32, patch: u32, obstacle: u32 },
}

impl Task {
    fn is_between_same_bodies(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Patches { bodies, .. }, Self::Patches { bodies: others, .. }) if bodies == others)
    }

    fn patches(&self) -> Option<[usize; 2]> {
        let Self::Patches { patches, .. } = self else {
            return None;
        };
        Some(patches.map(|patch| patch as usize))
    }
}

#[derive(Clone, Default)]
pub struct Search {
    /// One for each body. Any further ones are spare.
    forecasts: Vec<Forecast>,
    body_count: usize,
    obstacle_paths: Vec<ObstaclePath>,
    body_tree: BoxTree,
    /// The body at each leaf of `body_tree`.
    body_order: Vec<usize>,
    tasks: Vec<Task>,
    /// What each run of tasks has found.
    found: Vec<Candidates>,
    /// The pairs of bodies that each run has found to be inside each other.
    tangles: Vec<Vec<[u32; 2]>>,
}

/// The fewest bodies that one thread takes.
fn min_bodies(bodies: &[&mut Deformable]) -> usize {
    let point_count: usize = bodies.iter().map(|body| body.points.positions.len()).sum();
    (MIN_POINTS * bodies.len()).div_ceil(point_count.max(1)).max(1)
}

fn searched<'a>(bodies: &'a [&mut Deformable], forecasts: &'a [Forecast], index: usize) -> Searched<'a> {
    Searched {
        body: bodies[index],
        forecast: &forecasts[index],
    }
}

impl Search {
    pub fn results(&self) -> (&[Candidates], &[Forecast]) {
        (&self.found, &self.forecasts[..self.body_count])
    }

    /// Whether the last search had this many bodies, points and obstacles.
    pub fn covers(&self, bodies: &[&mut Deformable], obstacles: &[Obstacle]) -> bool {
        let searched_counts = self.forecasts[..self.body_count]
            .iter()
            .map(|forecast| forecast.paths.len());
        let counts = bodies.iter().map(|body| body.points.positions.len());
        obstacles.len() == self.obstacle_paths.len() && counts.eq(searched_counts)
    }

    /// Whether anything is off its path, when `fraction` of the time to the horizon has passed.
    pub fn has_strayed(&self, bodies: &[&mut Deformable], obstacles: &[Obstacle], fraction: f32) -> bool {
        let mut paths = self.obstacle_paths.iter().zip(obstacles);
        if paths.any(|(path, obstacle)| path.has_strayed(obstacle.pose, fraction)) {
            return true;
        }
        let forecasts = self.forecasts.par_iter().zip(bodies).with_min_len(min_bodies(bodies));
        forecasts.any(|(forecast, body)| forecast.paths.has_strayed(&body.points.positions, fraction))
    }

    pub fn run(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], outlook: Outlook) {
        self.forecast(bodies, obstacles, outlook);
        self.list_tasks(bodies, obstacles);
        self.update_boxes(bodies);
        self.run_tasks(bodies, obstacles);
    }

    fn forecast(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], outlook: Outlook) {
        self.body_count = bodies.len();
        let room = self.forecasts.len().max(bodies.len());
        self.forecasts.resize_with(room, Forecast::default);
        let forecasts = self.forecasts.par_iter_mut().zip(bodies);
        forecasts
            .with_min_len(min_bodies(bodies))
            .for_each(|(forecast, body)| forecast.update(body, outlook));
        let mut next_id = 0;
        for forecast in &mut self.forecasts[..bodies.len()] {
            forecast.first_id = next_id;
            next_id += forecast.paths.len() as u32;
        }
        let spacing = bodies.iter().map(|body| body.spacing()).fold(f32::MAX, f32::min);
        let path = |obstacle: &Obstacle| ObstaclePath::new(obstacle, spacing, outlook);
        self.obstacle_paths.clear();
        self.obstacle_paths.extend(obstacles.iter().map(path));

        let bounds = |body: usize| self.forecasts[body].whole_bounds();
        self.body_order.clear();
        self.body_order.extend(0..bodies.len());
        sort_spatially(&mut self.body_order, 1, &|&body| bounds(body).centre());
        for (leaf, &body) in self.body_tree.reset(bodies.len()).iter_mut().zip(&self.body_order) {
            *leaf = bounds(body);
        }
        self.body_tree.refit();
    }

    fn list_tasks(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle]) {
        const ROOTS: [usize; 2] = [BoxTree::ROOT; 2];
        let tasks = &mut self.tasks;
        tasks.clear();
        tasks.reserve(bodies.iter().map(|body| 2 * body.surface.patch_count()).sum());
        self.body_tree.for_each_overlap(&self.body_tree, ROOTS, &mut |leaves| {
            let [first, second] = leaves.map(|leaf| self.body_order[leaf]);
            let mut add = |patches: [usize; 2]| {
                tasks.push(Task::Patches {
                    bodies: [first as u32, second as u32],
                    patches: patches.map(|patch| patch as u32),
                });
            };
            if first < second {
                let [own, theirs] = [first, second].map(|body| &self.forecasts[body]);
                own.tree.for_each_overlap(&theirs.tree, ROOTS, &mut |patches| {
                    if own.patch_bounds(patches[0]).may_meet(theirs.patch_bounds(patches[1])) {
                        add(patches);
                    }
                });
            } else if first == second && self.forecasts[first].collides_with_itself {
                searched(bodies, &self.forecasts, first).for_each_fold(ROOTS, &mut add);
            }
        });
        for ((obstacle, path), index) in obstacles.iter().zip(&self.obstacle_paths).zip(0..) {
            let is_near = |bounds: &_| may_enter(obstacle, path, bounds);
            self.body_tree.for_each_leaf(is_near, |leaf| {
                let body = self.body_order[leaf];
                self.forecasts[body].tree.for_each_leaf(is_near, |patch| {
                    tasks.push(Task::Obstacle {
                        body: body as u32,
                        patch: patch as u32,
                        obstacle: index,
                    });
                });
            });
        }
    }

    fn update_boxes(&mut self, bodies: &[&mut Deformable]) {
        for task in &self.tasks {
            if let Task::Patches { bodies, patches } = *task {
                for (body, patch) in bodies.into_iter().zip(patches) {
                    self.forecasts[body as usize].is_paired[patch as usize] = true;
                }
            }
        }
        let forecasts = self
            .forecasts
            .par_iter_mut()
            .zip(bodies)
            .with_min_len(min_bodies(bodies));
        forecasts.for_each(|(forecast, body)| forecast.update_boxes(&body.surface));
    }

    fn run_tasks(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle]) {
        self.found.resize_with(MAX_RUNS, Candidates::default);
        self.tangles.resize_with(MAX_RUNS, || Vec::with_capacity(8));
        self.found.iter_mut().for_each(Candidates::clear);
        self.tangles.iter_mut().for_each(Vec::clear);
        let searched = |body: u32| searched(bodies, &self.forecasts, body as usize);
        let runs = self
            .tasks
            .par_chunks(self.tasks.len().div_ceil(MAX_RUNS).max(MIN_TASKS));
        let runs = (runs, &mut self.found, &mut self.tangles).into_par_iter();
        runs.for_each(|(tasks, found, tangles)| {
            for alike in tasks.chunk_by(Task::is_between_same_bodies) {
                match alike[0] {
                    Task::Patches { bodies, .. } => {
                        let search = PairSearch::new(bodies.map(searched));
                        if search.search_patches(alike.iter().filter_map(Task::patches), found) {
                            tangles.push(bodies);
                        }
                    }
                    Task::Obstacle { body, patch, obstacle } => {
                        let search = ObstacleSearch {
                            searched: searched(body),
                            index: obstacle,
                            obstacle: &obstacles[obstacle as usize],
                            path: &self.obstacle_paths[obstacle as usize],
                        };
                        search.search_patch(patch as usize, found);
                    }
                }
            }
        });
        // The tasks of two bodies are consecutive, so a tangle that spans runs is named twice in a row.
        let mut last = None;
        for (tangles, found) in self.tangles.iter().zip(&mut self.found) {
            for &bodies in tangles {
                if last.replace(bodies) != Some(bodies) {
                    PairSearch::new(bodies.map(searched)).search_buried_points(found);
                }
            }
        }
    }
}
