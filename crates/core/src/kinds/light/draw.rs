use bevy::{color::ColorToComponents, math::DVec2, transform::components::Transform};

use super::{Carrier, Light, LightShape};
use crate::{
    draw::{Canvas, Lamp, LampShape},
    outputs::Appearance,
    prelude::*,
    track::Shown,
};

/// How bright a white thing is that a brightness of 1 lights well, and from how many metres.
const WELL_LIT: f32 = 0.9;
const DISTANCE: f32 = 2.0;

pub fn paint(lights: Query<(&Active<Light>, &Carrier, &mut Canvas)>, objects: Query<(&ObjectId, &Appearance, &Shown)>) {
    for (settings, carrier, mut canvas) in lights {
        let Some(ride) = &settings.ride else {
            canvas.lamp(lamp(settings, settings.position));
            continue;
        };
        for (_, appearance, shown) in objects.iter().filter(|(id, ..)| carrier.0 == Some(**id)) {
            for point in shown.points.iter().skip(ride.point as usize).take(ride.count as usize) {
                let mut lamp = lamp(settings, ride.offset);
                let frame = Transform::from_translation(point.position.as_vec3()).with_rotation(point.rotation);
                lamp.transform = frame * lamp.transform;
                if ride.tinted {
                    lamp.color *= appearance.colors.at(point.shade).linear().to_vec3();
                }
                canvas.lamp(lamp);
            }
        }
    }
}

fn lamp(settings: &Light, position: DVec3) -> Lamp {
    let radius = settings.radius as f32;
    let (direction, distance) = (settings.target - position).as_vec3().normalize_and_length();
    let shape = match settings.shape {
        LightShape::Point => LampShape::Point { radius },
        LightShape::Spot { angle_deg, blend } => {
            let outer = angle_deg.to_radians() as f32 / 2.0;
            let inner = outer * (1.0 - blend as f32).min(0.99);
            LampShape::Spot { radius, inner, outer }
        }
        LightShape::Area { width, height } => LampShape::Area {
            size: DVec2::new(width, height).as_vec2(),
        },
        LightShape::Sun => LampShape::Sun {
            angle: 2.0 * radius.atan2(distance).min(0.5),
        },
    };
    let reach = if settings.shape == LightShape::Sun {
        1.0
    } else {
        DISTANCE * DISTANCE
    };
    Lamp {
        transform: Transform::from_translation(position.as_vec3()).looking_to(direction, Vec3::Y),
        color: settings.color.linear().to_vec3(),
        strength: settings.brightness as f32 * WELL_LIT * reach,
        shape,
        casts_shadows: settings.shadows,
    }
}
