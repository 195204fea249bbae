//! Closest points, after Ericson (2005), "Real-Time Collision Detection", section 5.1.

use glam::{Mat3A, Vec3A};

/// The barycentric weights of the point of a triangle that is nearest to `point`.
pub fn closest_barycentric(point: Vec3A, [a, b, c]: [Vec3A; 3]) -> Vec3A {
    let normal = (b - a).cross(c - a);
    let weights = Vec3A::new(
        (b - point).cross(c - point).dot(normal),
        (c - point).cross(a - point).dot(normal),
        (a - point).cross(b - point).dot(normal),
    );
    if weights.min_element() >= 0.0 && weights.element_sum() > 0.0 {
        return weights / weights.element_sum();
    }
    let along =
        |from: Vec3A, to: Vec3A| ((point - from).dot(to - from) / from.distance_squared(to).max(1e-30)).clamp(0.0, 1.0);
    let ab = along(a, b);
    let bc = along(b, c);
    let ca = along(c, a);
    let distance = |weights: &Vec3A| point.distance_squared(Mat3A::from_cols(a, b, c) * *weights);
    let mut best = Vec3A::new(1.0 - ab, ab, 0.0);
    for other in [Vec3A::new(0.0, 1.0 - bc, bc), Vec3A::new(ca, 0.0, 1.0 - ca)] {
        if distance(&other) < distance(&best) {
            best = other;
        }
    }
    best
}

/// How far along each of two segments, from 0 to 1, they come nearest to each other.
#[inline]
pub fn closest_fractions([a, b]: [Vec3A; 2], [c, d]: [Vec3A; 2]) -> [f32; 2] {
    let first = b - a;
    let second = d - c;
    let offset = a - c;
    let first_squared = first.length_squared().max(1e-30);
    let second_squared = second.length_squared().max(1e-30);
    let overlap = first.dot(second);
    let determinant = first_squared * second_squared - overlap * overlap;
    let is_parallel = determinant <= 1e-6 * first_squared * second_squared;
    let on_lines = if is_parallel {
        0.5
    } else {
        (overlap * second.dot(offset) - second_squared * first.dot(offset)) / determinant
    };
    let on_second = ((overlap * on_lines.clamp(0.0, 1.0) + second.dot(offset)) / second_squared).clamp(0.0, 1.0);
    let on_first = ((overlap * on_second - first.dot(offset)) / first_squared).clamp(0.0, 1.0);
    [on_first, on_second]
}
