// Bevy's four kinds of light, as one list.

#define_import_path kinetarium::lamps

#import bevy_pbr::{
    clustered_forward as clusters,
    lighting::getDistanceAttenuation,
    mesh_view_bindings::{clustered_lights, lights, view},
    mesh_view_types as types,
}

const POINT: u32 = 0u;
const SPOT: u32 = 1u;
const SUN: u32 = 2u;
const AREA: u32 = 3u;

// A light, as it is from one place.
struct Lamp {
    kind: u32,
    id: u32,
    toward: vec3<f32>,
    distance: f32,
    // On a surface that faces it.
    irradiance: vec3<f32>,
    // Its radius over its distance.
    spread: f32,
    has_shadow: bool,
    // The light whose shadow map it uses.
    shadow_kind: u32,
    shadow_id: u32,
}

fn cluster_at(position: vec3<f32>, pixel: vec2<f32>, is_orthographic: bool) -> clusters::ClusterableObjectIndexRanges {
    let view_z = (view.view_from_world * vec4(position, 1.0)).z;
    return clusters::unpack_clusterable_object_index_ranges(clusters::view_fragment_cluster_index(pixel, view_z, is_orthographic));
}

fn lamp_count(cluster: clusters::ClusterableObjectIndexRanges) -> u32 {
    let nearby = cluster.first_reflection_probe_index_offset - cluster.first_point_light_index_offset;
    return nearby + lights.n_directional_lights + lights.n_rect_lights;
}

// Bevy keeps two of its three parts, and the sign of the third.
fn spot_axis(id: u32) -> vec3<f32> {
    let light = &clustered_lights.data[id];
    let flat = (*light).light_custom_data.xy;
    let is_down = ((*light).flags & types::POINT_LIGHT_FLAGS_SPOT_LIGHT_Y_NEGATIVE) != 0u;
    return vec3(flat.x, sqrt(saturate(1.0 - dot(flat, flat))) * select(1.0, -1.0, is_down), flat.y);
}

// The share of a bulb's light that leaves toward a place.
fn cone(kind: u32, id: u32, toward: vec3<f32>) -> f32 {
    let ramp = clustered_lights.data[id].light_custom_data.zw;
    let share = saturate(dot(-spot_axis(id), toward) * ramp.x + ramp.y);
    return select(1.0, share * share, kind == SPOT);
}

fn bulb(kind: u32, id: u32, position: vec3<f32>) -> Lamp {
    let light = &clustered_lights.data[id];
    let offset = (*light).position_radius.xyz - position;
    let distance = max(length(offset), 1e-4);
    let toward = offset / distance;
    let share = getDistanceAttenuation(distance * distance, (*light).color_inverse_square_range.w) * cone(kind, id, toward);
    let has_shadow = ((*light).flags & types::POINT_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    let irradiance = (*light).color_inverse_square_range.rgb * share;
    return Lamp(kind, id, toward, distance, irradiance, (*light).position_radius.w / distance, has_shadow, kind, id);
}

fn area_lamp(id: u32, cluster: clusters::ClusterableObjectIndexRanges, position: vec3<f32>) -> Lamp {
    let panel = &lights.rect_lights[id];
    let offset = (*panel).position - position;
    let distance = max(length(offset), 1e-4);
    let area = (*panel).width * (*panel).height;
    let facing = saturate(dot(cross((*panel).right, (*panel).up), offset / distance) + 0.05);
    let irradiance = (*panel).color.rgb * area * facing / (distance * distance + area);
    var lamp = Lamp(AREA, id, offset / distance, distance, irradiance, 0.0, false, SPOT, 0u);
    // Bevy gives a panel no shadow map, so it borrows that of a dark spot in the same place.
    for (var other = cluster.first_spot_light_index_offset; other < cluster.first_reflection_probe_index_offset; other++) {
        let spot = clusters::get_clusterable_object_id(other);
        if all(clustered_lights.data[spot].position_radius.xyz == (*panel).position) {
            let twin = bulb(SPOT, spot, position);
            lamp.has_shadow = twin.has_shadow;
            lamp.spread = twin.spread;
            lamp.shadow_id = spot;
        }
    }
    return lamp;
}

fn lamp_at(number: u32, cluster: clusters::ClusterableObjectIndexRanges, position: vec3<f32>) -> Lamp {
    let place = cluster.first_point_light_index_offset + number;
    let end = cluster.first_reflection_probe_index_offset;
#ifdef BULBS
    if place < end {
        let kind = select(POINT, SPOT, place >= cluster.first_spot_light_index_offset);
        return bulb(kind, clusters::get_clusterable_object_id(place), position);
    }
#endif
    let id = place - end;
#ifdef PANELS
    if id >= lights.n_directional_lights {
        return area_lamp(id - lights.n_directional_lights, cluster, position);
    }
#endif
    let sun = &lights.directional_lights[id];
    let has_shadow = ((*sun).flags & types::DIRECTIONAL_LIGHT_FLAGS_SHADOWS_ENABLED_BIT) != 0u;
    return Lamp(SUN, id, (*sun).direction_to_light, 1e9, (*sun).color.rgb, (*sun).sun_disk_angular_size / 2.0, has_shadow, SUN, id);
}
