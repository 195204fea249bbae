//! Tears and cuts. A point is split in two, and the triangles on one side of it go to the copy, as in Müller,
//! Heidelberger, Hennix and Ratcliff (2007), "Position Based Dynamics".

use glam::Vec3A;

use super::{Deformable, Matter};

/// The most points that tear in one slice. The most strained go first, and may relieve the rest.
const MAX_TEARS: usize = 64;

/// The wedge between two rays from one apex, which a stroke across the screen sweeps out.
#[derive(Clone, Copy, Debug)]
pub struct Blade {
    pub apex: Vec3A,
    pub from: Vec3A,
    pub to: Vec3A,
}

impl Deformable {
    pub(super) fn tear(&mut self) {
        let Matter::Cloth(cloth) = &self.matter else { return };
        let Some(limit) = cloth.material.tear_strain else {
            return;
        };
        let positions = &self.points.positions;
        let mut strained: Vec<([usize; 2], f32)> = cloth.strains(positions).filter(|edge| edge.1 > limit).collect();
        if strained.is_empty() {
            return;
        }
        strained.sort_by(|a, b| b.1.total_cmp(&a.1));
        // The tear runs across the overstrained edge, as seen in the rest shape.
        let rest: Vec<Vec3A> = cloth.threads.iter().map(|thread| thread.rest).collect();
        let mut touched: Vec<usize> = Vec::new();
        for ([a, b], _) in strained {
            if touched.len() < 2 * MAX_TEARS && !touched.contains(&a) && !touched.contains(&b) {
                let mut split_across = |from: usize, to: usize| {
                    self.split(from, |cloth, corner| {
                        (cloth.threads[corner].rest - rest[from]).dot(rest[to] - rest[from])
                    })
                };
                if split_across(a, b) || split_across(b, a) {
                    touched.extend([a, b]);
                }
            }
        }
        if !touched.is_empty() {
            self.rebuild();
        }
    }

    pub fn cut(&mut self, blade: Blade) {
        let from = (blade.from - blade.apex).normalize_or_zero();
        let to = (blade.to - blade.apex).normalize_or_zero();
        let Some(normal) = from.cross(to).try_normalize() else {
            return;
        };
        let margin = self.spacing();
        let is_near = |position: Vec3A| {
            normal.dot(position).abs() < 2.0 * margin
                && normal.cross(from).dot(position) > -margin
                && to.cross(normal).dot(position) > -margin
                && (from + to).dot(position) > 0.0
        };
        let mut offsets: Vec<Vec3A> = self
            .points
            .positions
            .iter()
            .map(|&position| position - blade.apex)
            .collect();
        let count = offsets.len();
        for point in 0..count {
            if is_near(offsets[point]) && self.split(point, |_, corner| normal.dot(offsets[corner])) {
                offsets.push(offsets[point]);
            }
        }
        if offsets.len() > count {
            self.rebuild();
        }
    }

    /// Splits `point`: its copy takes the triangles for which `side`, summed over the corners, is positive. Returns
    /// false, and does nothing, if that would take all of them or none.
    fn split(&mut self, point: usize, side: impl Fn(&super::Cloth, usize) -> f32) -> bool {
        let Matter::Cloth(cloth) = &mut self.matter else {
            return false;
        };
        let fan = (0..cloth.triangles.len()).filter(|&triangle| cloth.triangles[triangle].contains(&(point as u32)));
        let (moved_triangles, kept_triangles): (Vec<usize>, Vec<usize>) = fan.partition(|&triangle| {
            cloth.triangles[triangle]
                .iter()
                .map(|&corner| side(cloth, corner as usize))
                .sum::<f32>()
                > 0.0
        });
        if moved_triangles.is_empty() || kept_triangles.is_empty() {
            return false;
        }
        let copy = cloth.threads.len() as u32;
        for triangle in moved_triangles {
            for corner in cloth.triangles[triangle]
                .iter_mut()
                .filter(|corner| **corner as usize == point)
            {
                *corner = copy;
            }
        }
        cloth.threads.push(cloth.threads[point]);
        if let Some(&wind) = cloth.winds.get(point) {
            cloth.winds.push(wind);
        }
        cloth.torn.push((point as u32, copy));
        self.duplicate(point);
        true
    }
}
