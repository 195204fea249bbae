//! How much a scene may hold, over all of its objects. It is counted from the settings, before any memory is taken.

use std::collections::HashMap;

use crate::{
    kinds::Object,
    look::Trail,
    object::Context,
    overlap::{Core, Crowd},
    settings::{Finding, Path},
    trails::{MIN_TRAIL_SAMPLES, TRAIL_BUDGET},
};

/// Each pair of bodies that overlap is a contact, and they touch several times as many as they burst apart.
const MAX_OVERLAPS: u64 = 100_000;
/// Past this ratio of masses, an iterative solver lets the light body be crushed or jitter.
const MAX_MASS_RATIO: f64 = 100.0;

/// The counts of one object.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Usage {
    pub pendulums: u64,
    /// The parts of one rigid body's shape.
    pub parts: u64,
    /// About how many others each of its bodies starts inside of.
    pub overlapping_neighbours: f64,
    pub loose_particles: u64,
    pub segments: u64,
    pub cloth_points: u64,
    pub cells: u64,
    pub liquid_particles: u64,
    pub bones: u64,
    pub triangles: u64,
    pub lamps: u64,
    pub shadowed_lamps: u64,
    /// Area lights and suns.
    pub wide_lamps: u64,
    /// The points that leave a trail, where it has one.
    pub trailed_points: u64,
    /// Where its free body starts, or one that stands for them all.
    pub start: Option<Core>,
}

/// The counts of one object, with those that follow from them.
struct Counts {
    usage: Usage,
    bodies: u64,
    trail_samples: u64,
}

impl Counts {
    fn of(object: &Object, context: Context) -> Self {
        let usage = object.at_quality(context.quality).usage(context.library);
        let trail_samples = object
            .trail()
            .map_or(0, |trail| trail_samples(trail, usage.trailed_points, context.tick_rate));
        Self {
            usage,
            bodies: object.body_count(),
            trail_samples,
        }
    }

    fn overlaps(&self) -> u64 {
        let neighbours = (self.usage.overlapping_neighbours as u64).min(self.bodies.saturating_sub(1));
        neighbours.saturating_mul(self.bodies) / 2
    }
}

fn trail_samples(trail: &Trail, points: u64, tick_rate: u32) -> u64 {
    let room = (TRAIL_BUDGET as u64 / points.max(1)).max(MIN_TRAIL_SAMPLES as u64);
    let needed = if trail.permanent {
        room
    } else {
        (trail.seconds * f64::from(tick_rate)) as u64 + 2
    };
    points.saturating_mul(room.min(needed))
}

struct Limit {
    what: &'static str,
    count: fn(&Counts) -> u64,
    max: u64,
    advice: &'static str,
}

const LIMITS: [Limit; 15] = [
    Limit {
        what: "lamps",
        count: |own| own.usage.lamps,
        max: 128,
        advice: "use fewer lights",
    },
    Limit {
        what: "lamps with shadows",
        count: |own| own.usage.shadowed_lamps,
        max: 8,
        advice: "turn its shadows off",
    },
    Limit {
        what: "area lights and suns",
        count: |own| own.usage.wide_lamps,
        max: 8,
        advice: "make it a spot or a point",
    },
    Limit {
        what: "pendulums",
        count: |own| own.usage.pendulums,
        max: 500_000,
        advice: "lower its count",
    },
    Limit {
        what: "rigid bodies",
        count: |own| own.bodies,
        max: 100_000,
        advice: "lower its counts",
    },
    Limit {
        what: "shapes in rigid bodies",
        count: |own| own.usage.parts.saturating_mul(own.bodies),
        max: 1_000_000,
        advice: "lower its counts or parts",
    },
    Limit {
        what: "pairs of bodies that start inside each other",
        count: Counts::overlaps,
        max: MAX_OVERLAPS,
        advice: "give them room: lower its turn_deg or radius, or raise its interval or spacing",
    },
    Limit {
        what: "loose particles",
        count: |own| own.usage.loose_particles,
        max: 1_000_000,
        advice: "lower its budget",
    },
    Limit {
        what: "chain segments",
        count: |own| own.usage.segments,
        max: 200_000,
        advice: "lower its segments or branches",
    },
    Limit {
        what: "cloth points",
        count: |own| own.usage.cloth_points,
        max: 500_000,
        advice: "lower its resolution",
    },
    Limit {
        what: "soft-body cells",
        count: |own| own.usage.cells,
        max: 400_000,
        advice: "raise its cell_size, or give a mesh in other units a `fit`",
    },
    Limit {
        what: "liquid particles",
        count: |own| own.usage.liquid_particles,
        max: 2_000_000,
        advice: "raise its spacing, or lower its blocks or budget",
    },
    Limit {
        what: "bones",
        count: |own| own.usage.bones,
        max: 200_000,
        advice: "use fewer characters, or a simpler model",
    },
    Limit {
        what: "triangles of models",
        count: |own| own.usage.triangles,
        max: 20_000_000,
        advice: "simplify its model",
    },
    Limit {
        what: "samples of trails",
        count: |own| own.trail_samples,
        max: 50_000_000,
        advice: "shorten its trail, or give it fewer points",
    },
];

/// The limits that the scene is past. With `changed`, only those that this object counts toward.
pub fn excesses(context: Context, changed: Option<&Object>) -> Vec<Finding> {
    let changed = changed.map(|object| Counts::of(object, context));
    let is_touched = |limit: &&Limit| changed.as_ref().is_none_or(|counts| (limit.count)(counts) > 0);
    if !LIMITS.iter().any(|limit| is_touched(&limit)) {
        return Vec::new();
    }
    let all: Vec<(&str, Counts)> = context
        .objects
        .iter()
        .map(|(name, object)| (name, Counts::of(object, context)))
        .collect();
    let excess = |&Limit {
                      what,
                      count,
                      max,
                      advice,
                  }: &Limit| {
        let counts = || all.iter().map(|(name, own)| (*name, count(own)));
        let total = counts().fold(0u64, |total, (_, own)| total.saturating_add(own));
        let (largest, own) = (total > max).then(|| counts().max_by_key(|(_, own)| *own))??;
        let message =
            format!("the scene would have {total} {what} and the limit is {max}; this object has {own}, so {advice}");
        Some(Finding::new(Path::object(largest), message))
    };
    let mut findings: Vec<Finding> = LIMITS.iter().filter(is_touched).filter_map(excess).collect();
    if changed.is_none() {
        findings.extend(pile_up(&all));
    }
    // An object that is far too large is past several limits, and the first says what to do.
    findings.dedup_by(|next, first| next.path == first.path);
    findings
}

/// Finds too many bodies and stacks that start in about one place, as happens when a script leaves their positions out
/// or gives them in other units.
fn pile_up(all: &[(&str, Counts)]) -> Option<Finding> {
    let (starters, cores): (Vec<(&str, u64)>, Vec<Core>) = all
        .iter()
        .filter_map(|(name, counts)| Some(((*name, counts.bodies), counts.usage.start?)))
        .unzip();
    let crowd = Crowd::new(cores);
    let mut pairs = 0u64;
    starters.iter().enumerate().find_map(|(index, &(name, bodies))| {
        let mut others = 0;
        for other in crowd.met_by(index) {
            pairs = pairs.saturating_add(bodies.min(starters[other].1));
            others += 1;
        }
        (pairs > MAX_OVERLAPS).then(|| {
            let message =
                format!("{others} objects start at this place, inside each other; give each its own position");
            Finding::new(Path::object(name).then("position"), message)
        })
    })
}

/// A scene's totals, kept up as its objects change one by one, so that no change calls for a count of all.
pub struct Tally {
    of_objects: HashMap<String, [u64; LIMITS.len()]>,
    totals: [u128; LIMITS.len()],
}

impl Tally {
    pub fn new(context: Context) -> Self {
        let mut tally = Self {
            of_objects: HashMap::new(),
            totals: Default::default(),
        };
        for name in context.objects.names() {
            tally.recount(name, context);
        }
        tally
    }

    pub fn recount(&mut self, name: &str, context: Context) {
        let counts = context.objects.get(name).map(|object| Counts::of(object, context));
        let new = LIMITS.map(|limit| counts.as_ref().map_or(0, limit.count));
        let old = self.of_objects.insert(name.into(), new).unwrap_or_default();
        for ((total, new), old) in self.totals.iter_mut().zip(new).zip(old) {
            *total = *total + u128::from(new) - u128::from(old);
        }
    }

    pub fn is_within_limits(&self) -> bool {
        (self.totals.iter().zip(&LIMITS)).all(|(total, limit)| *total <= u128::from(limit.max))
    }
}

pub fn mass_ratio_warning(context: Context) -> Option<Finding> {
    let masses = context
        .objects
        .iter()
        .filter_map(|(name, object)| Some((name, object.body_mass(context.library)?)));
    let mut masses: Vec<(&str, f64)> = masses.collect();
    masses.sort_by(|a, b| a.1.total_cmp(&b.1));
    let &(light, min_mass) = masses.first()?;
    let &(heavy, max_mass) = masses.last()?;
    let ratio = if max_mass < 1e6 * min_mass {
        format!("{:.0}", max_mass / min_mass)
    } else {
        "over a million".into()
    };
    let message = format!(
        "it is {ratio} times as heavy as `{light}`; past {MAX_MASS_RATIO}:1, contacts and joints between them jitter"
    );
    (max_mass > MAX_MASS_RATIO * min_mass).then(|| Finding::new(Path::object(heavy), message))
}
