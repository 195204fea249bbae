//! Saves the picture as a PNG file beside the scene.

use bevy::{
    prelude::*,
    render::view::screenshot::{Screenshot, ScreenshotCaptured},
};

use super::{document::Document, status::Status};
use crate::{
    files,
    record::save_png,
    view::{Exhibit, Picture, branding, measurements::Labels},
};

pub fn capture(picture: Res<Picture>, mut commands: Commands) {
    commands.spawn(Screenshot::image(picture.image.clone())).observe(save);
}

fn save(
    captured: On<ScreenshotCaptured>,
    document: Res<Document>,
    exhibit: Res<Exhibit>,
    labels: Res<Labels>,
    mut status: ResMut<Status>,
) {
    let size = captured.image.size();
    let pixels = captured.image.data.clone().unwrap_or_default();
    let Some(mut picture) = image::RgbaImage::from_raw(size.x, size.y, pixels) else {
        return;
    };
    let scene = exhibit.scene();
    let stamps = branding::stamps(&scene.branding, &scene.library, size);
    branding::press(&branding::label_stamps(&labels.0, size), &mut picture, IVec2::ZERO);
    branding::press(&stamps, &mut picture, IVec2::ZERO);
    let path = files::free_name(&document.sibling("png"));
    let outcome = save_png(&path, &picture, false);
    status.report(outcome.map(|()| format!("Saved {}", path.display())));
}
