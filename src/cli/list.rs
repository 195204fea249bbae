use crate::{failure::Failure, scene::presets::PRESETS};

pub fn run() -> Result<(), Failure> {
    let width = PRESETS.iter().map(|preset| preset.name.len()).max().unwrap_or(0);
    let lines: Vec<String> = PRESETS
        .iter()
        .map(|preset| format!("{:width$}  {}", preset.name, preset.description()))
        .collect();
    super::print(&lines.join("\n"))
}
