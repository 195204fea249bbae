//! Cuts a polygon with holes into triangles, or into convex polygons.

use std::collections::BTreeMap;

use bevy::math::DVec2;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation, handles::FixedVertexHandle};

use super::outline::cyclic_pairs;

/// Anticlockwise triangles, as indices into the concatenated contours, or `None` if contours touch or cross.
///
/// Ear clipping skips collinear points, which would leave T-junctions with the walls. This uses every point.
pub fn triangulate(contours: &[Vec<DVec2>]) -> Option<Vec<[usize; 3]>> {
    let mut points = Vec::new();
    let mut edges = Vec::new();
    for contour in contours {
        let first = points.len();
        edges.extend((0..contour.len()).map(|index| [first + index, first + (index + 1) % contour.len()]));
        points.extend(contour.iter().map(|point| Point2::new(point.x, point.y)));
    }
    let mut crosses = false;
    let mesh = ConstrainedDelaunayTriangulation::<_>::try_bulk_load_cdt(points, edges.clone(), |_| crosses = true);
    let mesh = mesh
        .ok()
        .filter(|mesh| !crosses && mesh.num_vertices() == edges.len())?;

    // The inside is flooded from the left of every contour's edges.
    let mut frontier = Vec::new();
    for edge in edges {
        let [from, to] = edge.map(FixedVertexHandle::from_index);
        frontier.push(mesh.get_edge_from_neighbors(from, to)?);
    }
    let mut visited = vec![false; mesh.num_all_faces()];
    let mut triangles = Vec::new();
    while let Some(edge) = frontier.pop() {
        let face = edge.face().as_inner()?;
        if !std::mem::replace(&mut visited[face.fix().index()], true) {
            triangles.push(face.vertices().map(|vertex| vertex.fix().index()));
            let diagonals = face
                .adjacent_edges()
                .into_iter()
                .filter(|edge| !edge.is_constraint_edge());
            frontier.extend(diagonals.map(|edge| edge.rev()));
        }
    }
    Some(triangles)
}

/// The Hertel–Mehlhorn algorithm: removes each diagonal whose two ends stay convex without it, longest first.
pub fn convex_parts(contours: &[Vec<DVec2>]) -> Option<Vec<Vec<DVec2>>> {
    let points = contours.concat();
    // Each half-edge, with the vertices before and after it in its polygon.
    let mut half_edges = BTreeMap::new();
    for triangle in triangulate(contours)? {
        for (index, edge) in cyclic_pairs(&triangle).enumerate() {
            half_edges.insert(edge, [triangle[(index + 2) % 3]; 2]);
        }
    }
    let is_diagonal = |&(from, to): &(usize, usize)| from < to && half_edges.contains_key(&(to, from));
    let mut diagonals: Vec<_> = half_edges.keys().copied().filter(is_diagonal).collect();
    let length = |&(from, to): &(usize, usize)| points[from].distance_squared(points[to]);
    diagonals.sort_by(|a, b| length(b).total_cmp(&length(a)));

    let is_convex = |[a, b, c]: [usize; 3]| (points[b] - points[a]).perp_dot(points[c] - points[b]) >= 0.0;
    for (from, to) in diagonals {
        let [before_from, after_to] = half_edges[&(from, to)];
        let [before_to, after_from] = half_edges[&(to, from)];
        let corners = [[before_from, from, after_from], [before_to, to, after_to]];
        if corners.into_iter().all(is_convex) {
            half_edges.remove(&(from, to));
            half_edges.remove(&(to, from));
            for [before, corner, after] in corners {
                half_edges.get_mut(&(before, corner))?[1] = after;
                half_edges.get_mut(&(corner, after))?[0] = before;
            }
        }
    }

    let mut parts = Vec::new();
    while let Some(mut edge) = half_edges.keys().next().copied() {
        let mut part = Vec::new();
        while let Some([_, after]) = half_edges.remove(&edge) {
            part.push(points[edge.0]);
            edge = (edge.1, after);
        }
        parts.push(part);
    }
    Some(parts)
}
