//! The system's fonts, for letters that the built-in one lacks.

use std::{
    collections::HashSet,
    sync::{LazyLock, Mutex, PoisonError},
};

use ab_glyph::{Font, FontRef};

/// A font of the system's. It is read once, and kept for good.
#[derive(Clone)]
pub struct SystemFont {
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// Its place in a file of several.
    pub index: u32,
    pub outlines: FontRef<'static>,
}

/// The plainest first.
static INSTALLED: LazyLock<(fontdb::Database, Vec<fontdb::ID>)> = LazyLock::new(|| {
    let mut database = fontdb::Database::new();
    database.load_system_fonts();
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|set| !set.is_empty()));
    let region = han_region(&locale.unwrap_or_default());
    let mut faces: Vec<&fontdb::FaceInfo> = database.faces().collect();
    faces.sort_by_key(|face| {
        let name = &face.post_script_name;
        let is_fancy =
            face.style != fontdb::Style::Normal || face.stretch != fontdb::Stretch::Normal || face.monospaced;
        let is_foreign = name.contains("CJK") && !name.contains(region);
        (
            is_fancy || name.contains("Mono"),
            face.weight.0.abs_diff(400),
            !name.contains("Sans"),
            is_foreign,
            name,
        )
    });
    let order = faces.iter().map(|face| face.id).collect();
    (database, order)
});

/// The part of a font's name that says how it draws the characters that China, Japan and Korea share.
fn han_region(locale: &str) -> &'static str {
    let regions = [("ja", "CJKjp"), ("ko", "CJKkr"), ("zh_TW", "CJKtc"), ("zh_HK", "CJKhk")];
    regions
        .iter()
        .find(|(language, _)| locale.starts_with(language))
        .map_or("CJKsc", |(_, region)| region)
}

/// Whether `font` can draw `letter`. One that has only a coloured picture of it cannot.
pub fn draws(font: &impl Font, letter: char) -> bool {
    let glyph = font.glyph_id(letter);
    glyph.0 != 0 && (font.outline(glyph).is_some() || font.glyph_raster_image2(glyph, u16::MAX).is_none())
}

/// The installed fonts are looked through only when a letter is missing, and once for each.
pub fn system_font_with(letter: char) -> Option<SystemFont> {
    static KNOWN: LazyLock<Mutex<(Vec<SystemFont>, HashSet<char>)>> = LazyLock::new(Mutex::default);
    let (found, lacking) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let known = found.iter().find(|font| draws(&font.outlines, letter));
    if known.is_some() || lacking.contains(&letter) {
        return known.cloned();
    }
    let (database, order) = &*INSTALLED;
    let font = order.iter().find_map(|&id| {
        database.with_face_data(id, |bytes, index| {
            FontRef::try_from_slice_and_index(bytes, index)
                .ok()
                .filter(|font| draws(font, letter))?;
            // The panels read fonts with this parser, and panic at one that it refuses.
            harfrust::FontRef::from_index(bytes, index).ok()?;
            let bytes: &'static [u8] = bytes.to_vec().leak();
            let outlines = FontRef::try_from_slice_and_index(bytes, index).ok()?;
            Some(SystemFont {
                name: &database.face(id)?.post_script_name,
                bytes,
                index,
                outlines,
            })
        })?
    });
    found.extend(font.clone());
    lacking.extend(font.is_none().then_some(letter));
    font
}
