//! How much a scene may hold, over all of its objects. It is counted from the settings, before any memory is taken.

use std::collections::HashMap;

use super::{Chain, Finding, Motion, Object, Path, Scene, Shape, Stack, StackLayout, Trail, library::Library};

/// The samples that one object's trails share: 6 MiB.
pub const TRAIL_BUDGET: usize = 1 << 18;
/// What each point's trail keeps however many there are: the default trail at the default tick rate.
pub const MIN_TRAIL_SAMPLES: usize = 80;

/// Each pair of bodies that overlap is a contact, and they touch several times as many as they burst apart.
const MAX_OVERLAPS: u64 = 100_000;

struct Limit {
    what: &'static str,
    count: fn(&Object, &Scene) -> u64,
    most: u64,
    advice: &'static str,
}

const LIMITS: [Limit; 12] = [
    Limit {
        what: "pendulums",
        count: pendulums,
        most: 500_000,
        advice: "lower its count",
    },
    Limit {
        what: "rigid bodies",
        count: bodies,
        most: 100_000,
        advice: "lower its counts",
    },
    Limit {
        what: "shapes in rigid bodies",
        count: shapes,
        most: 1_000_000,
        advice: "lower its counts or parts",
    },
    Limit {
        what: "pairs of bodies that start inside each other",
        count: overlaps,
        most: MAX_OVERLAPS,
        advice: "give them room: lower its turn_deg or radius, or raise its interval or spacing",
    },
    Limit {
        what: "loose particles",
        count: loose_particles,
        most: 1_000_000,
        advice: "lower its budget",
    },
    Limit {
        what: "chain segments",
        count: segments,
        most: 200_000,
        advice: "lower its segments or branches",
    },
    Limit {
        what: "cloth points",
        count: cloth_points,
        most: 500_000,
        advice: "lower its resolution",
    },
    Limit {
        what: "soft-body cells",
        count: cells,
        most: 400_000,
        advice: "raise its cell_size, or give a mesh in other units a `fit`",
    },
    Limit {
        what: "liquid particles",
        count: liquid_particles,
        most: 2_000_000,
        advice: "raise its spacing, or lower its blocks or budget",
    },
    Limit {
        what: "bones",
        count: bones,
        most: 200_000,
        advice: "use fewer characters, or a simpler model",
    },
    Limit {
        what: "triangles of models",
        count: triangles,
        most: 20_000_000,
        advice: "simplify its model",
    },
    Limit {
        what: "samples of trails",
        count: trail_samples,
        most: 50_000_000,
        advice: "shorten its trail, or give it fewer points",
    },
];

/// The limits that the scene is past. With `changed`, only those that this object counts toward.
pub fn excesses(scene: &Scene, changed: Option<&Object>) -> Vec<Finding> {
    let excess = |&Limit {
                      what,
                      count,
                      most,
                      advice,
                  }: &Limit| {
        let counts = || scene.objects.iter().map(|(name, object)| (name, count(object, scene)));
        let total = counts().fold(0u64, |total, (_, own)| total.saturating_add(own));
        let (largest, own) = (total > most).then(|| counts().max_by_key(|(_, own)| *own))??;
        let message =
            format!("the scene would have {total} {what} and the limit is {most}; this object has {own}, so {advice}");
        Some(Finding::new(Path::object(largest), message))
    };
    let is_touched = |limit: &&Limit| changed.is_none_or(|object| (limit.count)(object, scene) > 0);
    let mut findings: Vec<Finding> = LIMITS.iter().filter(is_touched).filter_map(excess).collect();
    findings.extend(changed.is_none().then(|| heap(scene)).flatten());
    // An object that is far too large is past several limits, and the first says what to do.
    findings.dedup_by(|next, first| next.path == first.path);
    findings
}

fn pendulums(object: &Object, _: &Scene) -> u64 {
    match object {
        Object::PendulumWave(wave) => wave.count.into(),
        Object::DoublePendulum(pendulums) => pendulums.count.into(),
        _ => 0,
    }
}

fn bodies(object: &Object, _: &Scene) -> u64 {
    object.body_count()
}

/// Roughly: each body overlaps those of the other laps of a run, or those that have not cleared the muzzle or its pivot.
fn overlaps(object: &Object, _: &Scene) -> u64 {
    let (neighbours, count) = match object {
        Object::Stack(Stack {
            layout: StackLayout::Dominoes { count, turn_deg, .. },
            ..
        }) => (f64::from(*count) * turn_deg.abs() / 360.0, object.body_count()),
        Object::Launcher(gun) => {
            let each_way = 2.0 * gun.radius / (gun.aimed_velocity().length().max(1.0) * gun.interval);
            (
                2.0 * each_way.floor().min((gun.most_shots() / u64::from(gun.salvo)) as f64),
                gun.most_shots(),
            )
        }
        Object::PendulumWave(wave) => (
            2.0 * (2.0 * wave.bob_radius / wave.spacing).floor(),
            object.body_count(),
        ),
        _ => return 0,
    };
    (neighbours as u64).min(count.saturating_sub(1)).saturating_mul(count) / 2
}

/// Too many bodies and stacks in one place, as a script leaves them that forgets their positions.
fn heap(scene: &Scene) -> Option<Finding> {
    let (mut places, mut pairs) = (HashMap::new(), 0u64);
    scene.objects.iter().find_map(|(name, object)| {
        let position = match object {
            Object::Body(body) if body.motion == Motion::Free => body.position,
            Object::Stack(stack) => stack.position,
            _ => return None,
        };
        let others: &mut u64 = places.entry(position.to_array().map(f64::to_bits)).or_default();
        pairs = pairs.saturating_add(others.saturating_mul(object.body_count()));
        *others += 1;
        (pairs > MAX_OVERLAPS).then(|| {
            let message =
                format!("{others} objects start at this place, inside each other; give each its own position");
            Finding::new(Path::object(name).then("position"), message)
        })
    })
}

fn shape_of(object: &Object) -> Option<&Shape> {
    match object {
        Object::Body(body) => Some(&body.shape),
        Object::Stack(stack) => Some(&stack.shape),
        Object::SoftBody(soft) => Some(&soft.shape),
        _ => None,
    }
}

/// `count` summed over the parts of the object's shape.
fn over_parts(object: &Object, count: impl Fn(&Shape) -> u64) -> u64 {
    let mut total = 0;
    if let Some(shape) = shape_of(object) {
        shape.for_each_part(Default::default(), Default::default(), &mut |part, _, _| {
            total += count(part)
        });
    }
    total
}

fn shapes(object: &Object, _: &Scene) -> u64 {
    over_parts(object, |_| 1).saturating_mul(object.body_count())
}

fn loose_particles(object: &Object, _: &Scene) -> u64 {
    if let Object::Particles(particles) = object {
        particles.budget.into()
    } else {
        0
    }
}

fn segments(object: &Object, _: &Scene) -> u64 {
    if let Object::Chain(chain @ Chain { segments, .. }) = object {
        u64::from(segments * chain.strands())
    } else {
        0
    }
}

fn cloth_points(object: &Object, scene: &Scene) -> u64 {
    if let Object::Cloth(cloth) = object {
        cloth.point_count(&scene.library)
    } else {
        0
    }
}

fn cells(object: &Object, scene: &Scene) -> u64 {
    if let Object::SoftBody(soft) = object {
        soft.cell_count(&scene.library)
    } else {
        0
    }
}

fn liquid_particles(object: &Object, _: &Scene) -> u64 {
    if let Object::Fluid(fluid) = object {
        fluid.most_particles()
    } else {
        0
    }
}

fn over_rig(object: &Object, library: &Library, count: impl Fn(&super::library::Rig) -> usize) -> u64 {
    let Object::Character(character) = object else { return 0 };
    library
        .rig(character.model.as_ref())
        .map_or(0, |rig| count(&rig) as u64)
}

fn bones(object: &Object, scene: &Scene) -> u64 {
    over_rig(object, &scene.library, |rig| rig.bones.len())
}

/// Each object has a copy of its own, which the bodies of a stack share.
fn triangles(object: &Object, Scene { library, .. }: &Scene) -> u64 {
    let in_part = |part: &Shape| match part {
        Shape::Mesh { path, .. } => library.mesh(path).map_or(0, |mesh| mesh.indices.len() as u64),
        _ => 0,
    };
    over_parts(object, in_part)
        + over_rig(object, library, |rig| {
            rig.skins.iter().map(|s| s.indices.len() / 3).sum()
        })
}

fn trail_samples(object: &Object, scene: &Scene) -> u64 {
    let Some(&Trail { seconds, permanent, .. }) = object.trail() else {
        return 0;
    };
    let points = match object {
        Object::Fluid(fluid) => (fluid.most_particles() as f64 * fluid.trail_share) as u64,
        Object::Chain(chain) => chain.strands().into(),
        _ => [pendulums, bodies, loose_particles]
            .map(|count| count(object, scene))
            .into_iter()
            .fold(1, u64::max),
    };
    let room = (TRAIL_BUDGET as u64 / points.max(1)).max(MIN_TRAIL_SAMPLES as u64);
    points.saturating_mul(if permanent {
        room
    } else {
        room.min((seconds * f64::from(scene.tick_rate)) as u64 + 2)
    })
}
