//! Shapes lines with parley, in a main font and the system's fonts for the letters that it lacks.

use std::{
    borrow::Cow,
    sync::{Arc, LazyLock},
};

use fontique::{Blob, Collection, CollectionOptions, FontInfoOverride, FontWeight, GenericFamily, SourceCache};
use kurbo::BezPath;
use parley::{FontContext, FontFamily, FontFamilyName, FontFeatures, Layout, LayoutContext, StyleProperty};
use skrifa::{
    FontRef, GlyphId, MetadataProvider,
    instance::{NormalizedCoord, Size},
    outline::{DrawSettings, pen::PathElement},
};

const MAIN_FAMILY: &str = "Kinetarium main";

/// Loaded when a main font first lacks a letter. Without libfontconfig there are none.
static SYSTEM_FONTS: LazyLock<Option<FontContext>> = LazyLock::new(|| {
    // fontique 0.9 panics if fontconfig is installed but finds no font at all.
    let collection = std::panic::catch_unwind(Collection::default).ok()?;
    let source_cache = SourceCache::new_shared();
    Some(FontContext {
        collection,
        source_cache,
    })
});

pub struct Shaper {
    fonts: FontContext,
    layouts: LayoutContext<()>,
    /// Identifies the main font's bytes in a run.
    pub main_id: u64,
}

impl Shaper {
    pub fn new(main: &[u8], needs_fallback: bool) -> Self {
        let system = if needs_fallback { SYSTEM_FONTS.clone() } else { None };
        let mut fonts = system.unwrap_or_else(|| FontContext {
            collection: Collection::new(CollectionOptions {
                shared: false,
                system_fonts: false,
            }),
            source_cache: SourceCache::default(),
        });
        // Declared regular, so that parley takes a file's first face and leaves a variable font's axes alone.
        let info = FontInfoOverride {
            family_name: Some(MAIN_FAMILY),
            width: Some(Default::default()),
            style: Some(Default::default()),
            weight: Some(Default::default()),
            axes: None,
        };
        let data = Blob::new(Arc::new(main.to_vec()));
        let main_id = data.id();
        fonts.collection.register_fonts(data, Some(info));
        Self {
            fonts,
            layouts: LayoutContext::new(),
            main_id,
        }
    }

    /// Shapes one line, with an em of `font_size`. `is_bold` asks for bold fallback fonts.
    pub fn shape(&mut self, line: &str, font_size: f32, is_bold: bool) -> Layout<()> {
        // DejaVu Sans is the first fallback since most Linux machines have it, so a scene looks the same on them.
        let families = [
            FontFamilyName::named(MAIN_FAMILY),
            FontFamilyName::named("DejaVu Sans"),
            GenericFamily::SansSerif.into(),
        ];
        let mut builder = self.layouts.ranged_builder(&mut self.fonts, line, 1.0, false);
        builder.push_default(StyleProperty::FontSize(font_size));
        builder.push_default(FontFamily::List(Cow::Borrowed(&families)));
        // A ligature such as "fi" would make two letters one piece. Those that a script requires are another feature.
        builder.push_default(FontFeatures::from("'liga' 0"));
        if is_bold {
            builder.push_default(StyleProperty::FontWeight(FontWeight::SEMI_BOLD));
        }
        let mut layout = builder.build(line);
        layout.break_all_lines(None);
        layout
    }
}

/// A glyph's outline for an em of 1, at a variable font's `coords`. It is empty if the glyph has none.
pub fn glyph_path(font: &FontRef, glyph: GlyphId, coords: &[i16]) -> BezPath {
    let coords: Vec<_> = coords.iter().copied().map(NormalizedCoord::from_bits).collect();
    let settings = DrawSettings::unhinted(Size::unscaled(), coords.as_slice());
    let mut elements = Vec::new();
    let mut path = BezPath::new();
    let outline = font.outline_glyphs().get(glyph);
    if outline.is_none_or(|outline| outline.draw(settings, &mut elements).is_err()) {
        return path;
    }
    let em = f64::from(font.metrics(Size::unscaled(), coords.as_slice()).units_per_em.max(1));
    let at = |x: f32, y: f32| (f64::from(x) / em, f64::from(y) / em);
    for element in elements {
        match element {
            PathElement::MoveTo { x, y } => path.move_to(at(x, y)),
            PathElement::LineTo { x, y } => path.line_to(at(x, y)),
            PathElement::QuadTo { cx0, cy0, x, y } => path.quad_to(at(cx0, cy0), at(x, y)),
            PathElement::CurveTo {
                cx0,
                cy0,
                cx1,
                cy1,
                x,
                y,
            } => path.curve_to(at(cx0, cy0), at(cx1, cy1), at(x, y)),
            PathElement::Close => path.close_path(),
        }
    }
    path
}
