use bevy_egui::egui::{self, Color32, CornerRadius, FontId, Stroke, TextStyle};

pub const ACCENT: Color32 = Color32::from_rgb(0x4f, 0x9d, 0xff);
/// For what is selected in the picture, and for keys.
pub const SELECTED: Color32 = Color32::from_rgb(0xff, 0xa6, 0x3d);
/// For a field that something other than a key drives.
pub const DRIVEN: Color32 = Color32::from_rgb(0xc9, 0x9b, 0xff);
pub const AXES: [Color32; 3] = [
    Color32::from_rgb(0xf2, 0x4f, 0x5f),
    Color32::from_rgb(0x7f, 0xd4, 0x3c),
    Color32::from_rgb(0x3f, 0x8f, 0xff),
];
pub const WARNING: Color32 = Color32::from_rgb(0xff, 0xc2, 0x4d);
pub const ERROR: Color32 = Color32::from_rgb(0xff, 0x7b, 0x7b);

pub fn apply(context: &egui::Context) {
    context.set_theme(egui::Theme::Dark);
    context.all_styles_mut(|style| {
        let grey = |level: u8| Color32::from_rgb(level, level + 2, level + 9);
        let visuals = &mut style.visuals;
        visuals.panel_fill = grey(20);
        visuals.window_fill = grey(26);
        visuals.extreme_bg_color = grey(11);
        visuals.selection.bg_fill = Color32::from_rgb(0x27, 0x54, 0x94);
        visuals.selection.stroke.color = Color32::WHITE;
        visuals.slider_trailing_fill = true;
        // Blinking would keep a paused window drawing.
        visuals.text_cursor.blink = false;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.fg_stroke.color = grey(190);
        widgets.noninteractive.bg_stroke = Stroke::new(1.0, grey(38));
        widgets.inactive.fg_stroke.color = grey(212);
        for (widget, level) in [
            (&mut widgets.inactive, 42),
            (&mut widgets.hovered, 60),
            (&mut widgets.active, 76),
        ] {
            widget.bg_fill = grey(level);
            widget.weak_bg_fill = grey(level);
            widget.corner_radius = CornerRadius::same(4);
        }
        style.spacing.item_spacing = egui::vec2(6.0, 5.0);
        style.spacing.button_padding = egui::vec2(7.0, 2.0);
        style.spacing.indent = 12.0;
        style.spacing.slider_rail_height = 4.0;
        // Without a bar in sight, a list that ends between two rows looks whole.
        style.spacing.scroll.dormant_handle_opacity = 0.5;
        style.interaction.selectable_labels = false;
        style.text_styles.insert(TextStyle::Heading, FontId::proportional(16.0));
        style.text_styles.insert(TextStyle::Small, FontId::proportional(11.0));
    });
}

/// The small title over a part of a panel.
pub fn section(ui: &mut egui::Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(egui::RichText::new(title.to_uppercase()).small().color(ACCENT));
}

/// The mark of a key.
pub fn diamond(centre: egui::Pos2, radius: f32, fill: Color32, edge: Color32) -> egui::Shape {
    let corners = [egui::Vec2::UP, egui::Vec2::RIGHT, egui::Vec2::DOWN, egui::Vec2::LEFT];
    egui::Shape::convex_polygon(
        corners.map(|way| centre + way * radius).into(),
        fill,
        Stroke::new(1.2, edge),
    )
}
