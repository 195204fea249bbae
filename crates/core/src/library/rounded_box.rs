//! A box with rounded edges.

use std::f32::consts::FRAC_PI_4;

use bevy::math::Vec3;

use super::Primitive;

/// Each face is a grid whose rim bends halfway round the edges, in `steps`.
pub fn rounded_box(size: Vec3, radius: f32, steps: u32) -> Primitive {
    let radius = radius.min(0.499 * size.min_element());
    // Which side of the middle each grid line is on, and how far it has bent.
    let bent = |step: u32| (FRAC_PI_4 * step as f32 / steps as f32).tan();
    let low = (0..=steps).rev().map(|step| (-1.0, -bent(step)));
    let lines: Vec<(f32, f32)> = low.chain((0..=steps).map(|step| (1.0, bent(step)))).collect();
    let count = lines.len() as u32;
    let mut own = Primitive::default();
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let out = Vec3::AXES[axis] * sign;
        let across = Vec3::AXES[(axis + 1) % 3] * sign;
        let up = Vec3::AXES[(axis + 2) % 3];
        let first = own.positions.len() as u32;
        for (row, column) in lines
            .iter()
            .flat_map(|row| lines.iter().map(move |column| (row, column)))
        {
            let normal = (out + across * column.1 + up * row.1).normalize();
            own.positions
                .push((out + across * column.0 + up * row.0) * (size / 2.0 - radius) + normal * radius);
            own.normals.push(normal);
        }
        for cell in (0..count - 1).flat_map(|row| (0..count - 1).map(move |column| first + row * count + column)) {
            own.indices
                .extend([0, 1, count + 1, 0, count + 1, count].map(|corner| cell + corner));
        }
    }
    own
}
