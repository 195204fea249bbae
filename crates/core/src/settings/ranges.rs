//! The limits that many fields share.

pub use super::schema::{ANY, Limits, Names, name_of, range};
pub const POSITION: Limits = range(-100_000.0, 100_000.0).slider(-5.0, 5.0).unit("m");
pub const ANGLE: Limits = range(-36_000.0, 36_000.0).slider(-180.0, 180.0).degrees();
pub const SIZE: Limits = range(0.001, 10_000.0).slider(0.01, 5.0).log().unit("m");
pub const VELOCITY: Limits = range(-2000.0, 2000.0).slider(-20.0, 20.0).unit("m/s");
pub const DIRECTION: Limits = range(-100_000.0, 100_000.0).slider(-1.0, 1.0);
pub const INDEX: Limits = range(0.0, 1e9).slider(0.0, 20.0);
pub const OBJECT: Limits = name_of(Names::Objects);
pub const BONE: Limits = name_of(Names::Bones);
pub const TIME: Limits = range(0.0, 1e9).slider(0.0, 60.0).unit("s");
pub const SHARE: Limits = range(0.0, 1.0);
pub const SEED: Limits = range(0.0, u32::MAX as f64).slider(0.0, 100.0);
pub const GLOW: Limits = range(0.0, 15.0).slider(0.0, 8.0);
pub const DENSITY: Limits = range(0.1, 30_000.0)
    .slider(10.0, 20_000.0)
    .log()
    .unit("kg/m³")
    .example(1000.0);
pub const HOLDER: Limits = OBJECT.kinds(&["Body", "Character"]).attachment();
pub const GRAVITY: Limits = range(-1000.0, 1000.0).slider(-20.0, 20.0).unit("m/s²");
pub const AIR_DENSITY: Limits = range(0.0, 2000.0).slider(0.0, 10.0).unit("kg/m³");
