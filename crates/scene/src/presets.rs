//! The scenes that are built into the binary.

#[derive(Debug, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! presets {
    ($($name:literal),+ $(,)?) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../../../scenes/", $name, ".ron")) }),+]
    };
}

/// The first is the default.
pub const PRESETS: &[Preset] = presets![
    "pendulum-wave",
    "harvard",
    "interleaved",
    "spiral",
    "projectiles",
    "cube-collapse",
    "pinball",
    "bullet-wall",
    "marble-run",
    "newtons-cradle",
    "gyroscope",
    "double-pendulum",
    "jointed-wave",
    "integrators",
    "ponytail",
    "jogger",
    "ribbons",
    "mobile",
    "flag",
    "drape",
    "tear",
    "cape",
    "jelly",
    "balloons",
    "dam-break",
    "floating",
    "fountain",
    "honey",
    "whirlpool",
    "oil-and-water",
    "ink",
    "wave-tank",
    "breaker",
    "lobby",
    "unveiling",
    "finale"
];

impl Preset {
    pub fn description(&self) -> String {
        super::load::parse_scene(self.text)
            .map(|(scene, _)| scene.description)
            .unwrap_or_default()
    }
}

pub fn find(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    PRESETS.iter().map(|preset| preset.name)
}
