//! An object's settings as text that a game reads with `ron::from_str`.

use bevy_egui::egui;
use ron::ser::PrettyConfig;

use crate::{
    scene::{Object, Scene},
    ui::{probe::Marked, status::Status},
};

const HINT: &str = "Copies these settings as RON, which a Bevy game reads as a component of bevy_kinetarium";

pub fn button(ui: &mut egui::Ui, name: &str, scene: &Scene, status: &mut Status) {
    let button = ui
        .small_button("Copy for a game")
        .on_hover_text(HINT)
        .marked("Copy for a game");
    let Some(object) = scene.objects.get(name).filter(|_| button.clicked()) else {
        return;
    };
    match text(object) {
        Ok(text) => {
            ui.ctx().copy_text(text);
            status.notify(format!(
                "Copied. A game reads it with ron::from_str::<{}>",
                object.kind_name()
            ));
        }
        Err(error) => status.error = Some(format!("{name} cannot be copied: {error}")),
    }
}

fn text(object: &Object) -> ron::Result<String> {
    // With no escapes, so that a scene file reads the same names of files from it.
    ron::ser::to_string_pretty(object, PrettyConfig::new().escape_strings(false))
}

#[cfg(test)]
mod tests {
    use kinetarium_core::kinds::{self, KindVisitor};
    use kinetarium_core::object::ObjectKind;

    use super::*;
    use crate::scene::{Source, presets::PRESETS};

    /// Reads some text as each kind in turn, and keeps what could be read.
    struct Reader(String, Vec<Object>);

    impl KindVisitor for Reader {
        fn visit<K: ObjectKind + Into<Object>>(&mut self) {
            self.1.extend(ron::from_str::<K>(&self.0).map(Into::into));
        }
    }

    #[test]
    fn the_text_of_every_object_reads_as_its_own_component_and_no_other() {
        for preset in PRESETS {
            for (_, object) in Source::of_preset(preset).unwrap().scene.objects.iter() {
                let mut reader = Reader(text(object).unwrap(), Vec::new());
                kinds::visit_all(&mut reader);
                assert_eq!(reader.1, std::slice::from_ref(object), "{}", reader.0);
            }
        }
    }
}
