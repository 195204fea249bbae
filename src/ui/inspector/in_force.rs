//! The value that holds where an option is off.

use kinetarium_core::{
    kinds::cloth::Cloth,
    look::{Finish, Surface},
    rigid::Material,
};

use super::relevance::Siblings;
use crate::{
    scene::{Path, Setting, Value},
    view::{Exhibit, Viewpoint, style::Style},
};

/// `None` where off simply means off. `path` is that of the struct.
pub fn value(field: &str, siblings: &Siblings, path: &Path, exhibit: &Exhibit, viewpoint: &Viewpoint) -> Option<Value> {
    let scene = exhibit.scene();
    let number = |number: f64| Some(Value::Number(number));
    let object = path.object_name();
    let readings = exhibit.playback.readings();
    let reading = |name: &str| {
        let figures = object.map_or(Some(&readings.scene), |object| readings.of(object))?;
        number(figures.iter().find(|(own, _)| *own == name)?.1)
    };
    let cloth = || Cloth::from_value(&Value::Record(siblings.record, siblings.values.clone())).ok();
    let rigid = || {
        Material::from_value(siblings.get("material"))
            .ok()
            .map(|material| material.figures())
    };
    let surface = || {
        Surface::from_value(siblings.get("surface"))
            .ok()
            .map(|surface| Finish::of(surface).material())
    };
    let style = || Style::of(&scene.look);
    match (siblings.record.name, field) {
        ("Cloth", "density") => number(cloth()?.figures()[0]),
        ("Cloth", "stretch_stiffness") => number(cloth()?.figures()[1]),
        ("Cloth", "shear_stiffness") => number(cloth()?.figures()[2]),
        ("Cloth", "bend_stiffness") => number(cloth()?.figures()[3]),
        ("Cloth", "lift_coefficient") => Some(siblings.get("drag_coefficient").clone()),
        ("Cloth", "gas_density") => number(scene.air_density),
        ("AtTip", _) => Some(scene.get(&Path(path.0.split_last()?.1.into()).then(field)).ok()?.0),
        ("Look", "background") => Some(Value::Color(style().background)),
        ("Look", "floor_color") => Some(Value::Color(style().floor)),
        ("Look", "grid") => Some(Value::Bool(style().grid)),
        ("Look", "reflection") => number(style().reflection),
        ("Look", "floor_roughness") => number(tidy(style().floor_roughness)),
        ("Look", "light_size_deg") => match style().main_light.shape {
            kinetarium_core::draw::LampShape::Sun { angle } => number(tidy(angle.to_degrees())),
            _ => None,
        },
        ("Look", "surroundings") => style().surroundings.map(|own| own.to_value()),
        ("Look", "focus_distance") | ("Camera", "distance") => number(tidy(viewpoint.distance as f32)),
        ("Camera", "target") => Some(viewpoint.target.map(|part| tidy(part as f32)).to_value()),
        ("Piece", "size") => Some(crate::record::Options::default().size().to_value()),
        ("Ruler" | "Protractor", "color") => Some(Value::Color(exhibit.ink())),
        (_, "mass") => reading("mass").or_else(|| number(scene.objects.get(object?)?.body_mass(&scene.library)?)),
        (_, "substeps") => reading("substeps").or_else(|| reading("mean_substeps")),
        (_, "density") => number(rigid()?.0),
        (_, "friction") => number(rigid()?.1),
        (_, "restitution") => number(rigid()?.2),
        (_, "roughness") => number(tidy(surface()?.roughness)),
        (_, "metallic") => number(tidy(surface()?.metallic)),
        (_, "clearcoat") => number(tidy(surface()?.clearcoat)),
        (_, "translucency") => number(tidy(surface()?.diffuse_transmission)),
        _ => None,
    }
}

fn tidy(number: f32) -> f64 {
    (f64::from(number) * 1000.0).round() / 1000.0
}
