//! Shapes a line of text with parley, in a main font and the fonts that stand in for letters that it lacks.

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use ab_glyph::{Font, FontRef, GlyphId};
use fontique::{
    Blob, Collection, CollectionOptions, FallbackKey, FontInfoOverride, GenericFamily, Language, Script, SourceCache,
};
use parley::{FontContext, FontData, FontFamily, FontFamilyName, Layout, LayoutContext, StyleProperty};

/// Family names for the fonts that are not the system's.
const MAIN: &str = "Kinetarium main";
const EMOJI: &str = "Kinetarium emoji";

/// Loaded when a main font first lacks a letter. Without libfontconfig there are none.
static SYSTEM_FONTS: LazyLock<Option<FontSet>> = LazyLock::new(|| {
    // fontique 0.9 panics if fontconfig is installed but finds no font at all.
    let mut collection = std::panic::catch_unwind(Collection::default).ok()?;
    let families = system_families(&mut collection);
    let context = FontContext {
        collection,
        source_cache: SourceCache::new_shared(),
    };
    Some(FontSet { context, families })
});

#[derive(Clone)]
struct FontSet {
    context: FontContext,
    /// In order of preference. After these, parley asks the system for a font of the letter's script.
    families: Vec<FontFamilyName<'static>>,
}

impl FontSet {
    fn empty() -> Self {
        let collection = Collection::new(CollectionOptions {
            shared: false,
            system_fonts: false,
        });
        let context = FontContext {
            collection,
            source_cache: SourceCache::default(),
        };
        Self {
            context,
            families: Vec::new(),
        }
    }

    /// Adds a font ahead of all others.
    fn prepend(&mut self, family: &'static str, data: Blob<u8>) {
        // Declared regular, so that parley takes a file's first face and leaves a variable font's axes alone.
        let info = FontInfoOverride {
            family_name: Some(family),
            width: Some(Default::default()),
            style: Some(Default::default()),
            weight: Some(Default::default()),
            axes: None,
        };
        self.context.collection.register_fonts(data, Some(info));
        self.families.insert(0, FontFamilyName::named(family));
    }
}

/// Parley's own fallback is one font for each script, which misses symbols such as arrows. Fontconfig's list for
/// sans-serif covers every letter that is installed.
fn system_families(collection: &mut Collection) -> Vec<FontFamilyName<'static>> {
    // DejaVu Sans is first since most Linux machines have it, so a scene looks the same on them.
    let mut ids = Vec::from_iter(collection.family_id("DejaVu Sans"));
    let han = FallbackKey::new(Script::from_bytes(*b"Hani"), han_language().as_ref());
    ids.extend(collection.fallback_families(han));
    ids.extend(collection.generic_families(GenericFamily::SansSerif));
    let names = ids
        .into_iter()
        .filter_map(|id| collection.family_name(id).map(String::from));
    // Emoji fonts are mostly in colour, which is not drawn. Parley still tries them, after all of these.
    names
        .filter(|name| !name.contains("Emoji"))
        .map(|name| FontFamilyName::Named(name.into()))
        .collect()
}

/// China, Japan and Korea draw their shared characters differently. Other locales get Simplified Chinese.
fn han_language() -> Option<Language> {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        .unwrap_or_default();
    let tag = ["ja", "ko", "zh_TW", "zh_HK"]
        .into_iter()
        .find(|tag| locale.starts_with(tag));
    Language::parse(&tag.unwrap_or("zh_CN").replace('_', "-")).ok()
}

pub fn built_in_font() -> FontData {
    FontData::new(Blob::new(Arc::new(epaint_default_fonts::UBUNTU_LIGHT)), 0)
}

/// Whether `glyph` exists only in colour, and so has no outline to fill.
pub fn is_color_only(font: &FontData, glyph: GlyphId) -> bool {
    let has_color = harfrust::FontRef::from_index(font.data.data(), font.index).is_ok_and(|font| {
        [b"CBDT", b"COLR", b"SVG ", b"sbix"]
            .iter()
            .any(|tag| font.table_data(harfrust::Tag::new(tag)).is_some())
    });
    has_color && outlines(font).is_none_or(|font| font.outline(glyph).is_none())
}

pub fn outlines(font: &FontData) -> Option<FontRef<'_>> {
    FontRef::try_from_slice_and_index(font.data.data(), font.index).ok()
}

/// The fonts that may stand in for letters that the main font lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Fallback {
    /// The built-in emoji alone.
    BuiltIn,
    /// The built-in emoji, and then the system's fonts.
    System,
}

/// Shapes one line, with an em of `font_size`.
pub fn shape(line: &str, main: &FontData, font_size: f32, fallback: Fallback) -> Layout<()> {
    let main_outlines = outlines(main);
    let main_glyph = |letter| {
        let glyph = main_outlines.as_ref()?.glyph_id(letter);
        (glyph.0 != 0).then_some(glyph)
    };
    let is_color =
        |letter: char| !letter.is_whitespace() && main_glyph(letter).is_some_and(|id| is_color_only(main, id));
    let needs_system =
        fallback == Fallback::System && line.contains(|letter| main_glyph(letter).is_none() || is_color(letter));
    let system = if needs_system { SYSTEM_FONTS.clone() } else { None };
    let mut fonts = system.unwrap_or_else(FontSet::empty);
    fonts.prepend(EMOJI, Blob::new(Arc::new(epaint_default_fonts::NOTO_EMOJI_REGULAR)));
    fonts.prepend(MAIN, main.data.clone());

    let mut layout_context = LayoutContext::new();
    let mut builder = layout_context.ranged_builder(&mut fonts.context, line, 1.0, false);
    builder.push_default(StyleProperty::FontSize(font_size));
    builder.push_default(FontFamily::List(Cow::Borrowed(&fonts.families)));
    // Parley goes by the character map alone, so it would take a colour glyph from the main font.
    for (start, letter) in line.match_indices(is_color) {
        let others = FontFamily::List(Cow::Borrowed(&fonts.families[1..]));
        builder.push(others, start..start + letter.len());
    }
    let mut layout = builder.build(line);
    layout.break_all_lines(None);
    layout
}

/// The font that draws `letter` in text that names no font, if any does.
pub fn font_for(letter: char) -> Option<FontData> {
    let layout = shape(&letter.to_string(), &built_in_font(), 1.0, Fallback::System);
    let font = layout.lines().next()?.runs().next()?.font().clone();
    let glyph = outlines(&font)?.glyph_id(letter);
    (glyph.0 != 0 && !is_color_only(&font, glyph)).then_some(font)
}
