//! Figures over time, as a plot or as a CSV file.

use std::collections::BTreeMap;

use bevy_egui::egui::{self, Color32};
use egui_plot::{Corner, Legend, Line, Plot, Points, VLine};

use crate::{
    files,
    ui::{inspector::reading, probe::Marked, theme},
};

/// A line is drawn from about this many of its samples.
const MAX_DRAWN: usize = 4000;
/// The first four match the integrator laboratory's pendulums, in order.
const COLORS: [Color32; 8] = [
    Color32::from_rgb(0xff, 0x3b, 0x5c),
    Color32::from_rgb(0xff, 0xc2, 0x33),
    Color32::from_rgb(0x2e, 0xe6, 0xa8),
    Color32::from_rgb(0x3d, 0x8b, 0xff),
    Color32::from_rgb(0xc9, 0x9b, 0xff),
    Color32::from_rgb(0xff, 0x8a, 0x3d),
    Color32::from_rgb(0x5f, 0xe0, 0xf0),
    Color32::from_rgb(0xe8, 0xe8, 0xe8),
];

pub struct Column {
    pub name: String,
    pub unit: &'static str,
    /// Times, which rise, with their figures.
    pub samples: Vec<[f64; 2]>,
}

#[derive(Default)]
pub struct Chart {
    pub columns: Vec<Column>,
    /// The column that the others are plotted against, in place of time.
    pub across: Option<usize>,
}

impl Column {
    fn title(&self) -> String {
        if self.unit.is_empty() {
            self.name.clone()
        } else {
            format!("{} ({})", self.name, self.unit)
        }
    }

    /// The latest figure up to `time`.
    fn at(&self, time: f64) -> Option<f64> {
        let index = self
            .samples
            .partition_point(|sample| sample[0] <= time + 1e-9)
            .checked_sub(1)?;
        Some(self.samples[index][1])
    }
}

/// The range that an axis covers at least, so that rounding noise on a steady figure stays flat.
fn least_range(figures: impl Iterator<Item = f64>) -> [f64; 2] {
    let (low, high) = figures.fold((f64::MAX, f64::MIN), |(low, high), figure| {
        (low.min(figure), high.max(figure))
    });
    let middle = if low <= high { low.midpoint(high) } else { 0.0 };
    let half = (0.02 * middle.abs()).max(0.01);
    [middle - half, middle + half]
}

/// Keeps the lowest and the highest of each stretch, so that a fast swing keeps its height.
fn thinned(points: &[[f64; 2]]) -> Vec<[f64; 2]> {
    if points.len() <= MAX_DRAWN {
        return points.into();
    }
    let extremes = |stretch: &[[f64; 2]]| {
        let by_height = |a: &usize, b: &usize| stretch[*a][1].total_cmp(&stretch[*b][1]);
        let mut places = [
            (0..stretch.len()).min_by(by_height),
            (0..stretch.len()).max_by(by_height),
        ];
        places.sort();
        places.map(|place| stretch[place.unwrap_or(0)])
    };
    points
        .chunks(points.len().div_ceil(MAX_DRAWN / 2))
        .flat_map(extremes)
        .collect()
}

impl Chart {
    /// `now` is the scene's time. Returns the time that was clicked.
    pub fn show(&self, ui: &mut egui::Ui, id: impl std::hash::Hash + std::fmt::Debug, now: f64) -> Option<f64> {
        let across = self.across.and_then(|index| self.columns.get(index));
        let place = |&[time, figure]: &[f64; 2]| Some([across.map_or(Some(time), |across| across.at(time))?, figure]);
        let plotted = self
            .columns
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != self.across);
        let lines: Vec<(&Column, Color32, Vec<[f64; 2]>)> = plotted
            .map(|(index, column)| {
                (
                    column,
                    COLORS[index % COLORS.len()],
                    thinned(&column.samples.iter().filter_map(place).collect::<Vec<_>>()),
                )
            })
            .collect();
        let [width, height] =
            [0, 1].map(|axis| least_range(lines.iter().flat_map(|line| &line.2).map(|point| point[axis])));
        let mut units: Vec<&str> = lines.iter().map(|(column, ..)| column.unit).collect();
        units.sort_unstable();
        units.dedup();
        let legend = Legend::default()
            .position(Corner::RightTop)
            .background_alpha(0.7)
            .text_style(egui::TextStyle::Small);
        let plot = Plot::new((id, self.across))
            .legend(legend.follow_insertion_order(true))
            .x_axis_label(across.map_or("Time (s)".into(), Column::title))
            .y_axis_label(units.join(", "))
            .y_axis_min_width(40.0)
            .allow_scroll(false);
        let plot = plot
            .include_x(width[0])
            .include_x(width[1])
            .include_y(height[0])
            .include_y(height[1]);
        let shown = plot.show(ui, |plot| {
            let pointed = plot
                .pointer_coordinate()
                .filter(|_| across.is_none() && plot.response().hovered())
                .map(|point| point.x);
            let cursor = pointed.unwrap_or(now);
            if across.is_none() {
                plot.vline(VLine::new("", now).color(theme::ACCENT).allow_hover(false));
            }
            for (column, color, points) in lines {
                plot.line(Line::new(column.title(), points).color(color).width(1.5));
                let marked = column.at(cursor).and_then(|figure| place(&[cursor, figure]));
                plot.points(Points::new("", Vec::from_iter(marked)).color(color).radius(3.5));
            }
            (cursor, pointed)
        });
        let (cursor, pointed) = shown.inner;
        let figures = self
            .columns
            .iter()
            .filter_map(|own| Some(format!("{} {} {}", own.name, reading(own.at(cursor)?), own.unit)));
        let text = figures.fold(format!("At {cursor:.3} s"), |text, figure| format!("{text}\n{figure}"));
        let area = shown.response.rect;
        let text = ui
            .painter()
            .layout_no_wrap(text, egui::FontId::proportional(11.0), ui.visuals().text_color());
        let painter = ui.painter().with_clip_rect(area);
        painter.rect_filled(
            egui::Rect::from_min_size(area.min, text.size() + egui::vec2(12.0, 8.0)),
            3.0,
            Color32::from_black_alpha(170),
        );
        painter.galley(area.min + egui::vec2(6.0, 4.0), text, Color32::WHITE);
        let is_clicked = shown.response.marked("plot").clicked();
        pointed.filter(|_| is_clicked)
    }

    /// A row for each time, with the time first.
    pub fn to_csv(&self) -> csv::Result<Vec<u8>> {
        let mut rows: BTreeMap<u64, Vec<Option<f64>>> = BTreeMap::new();
        for (index, column) in self.columns.iter().enumerate() {
            for &[time, figure] in &column.samples {
                let row = rows
                    .entry(time.to_bits())
                    .or_insert_with(|| vec![None; self.columns.len()]);
                row[index] = Some(figure);
            }
        }
        let mut bytes = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut bytes);
        writer.write_record(
            ["t (s)".into()]
                .into_iter()
                .chain(self.columns.iter().map(|column| files::inert_cell(&column.title()))),
        )?;
        for (time, figures) in rows {
            writer.serialize((f64::from_bits(time), figures))?;
        }
        writer.flush()?;
        drop(writer);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_noise_does_not_fill_a_plot_and_a_spike_is_not_thinned_away() {
        let [low, high] = least_range([1e-13, -2e-13].into_iter());
        assert!(high - low > 0.01);
        let points: Vec<[f64; 2]> = (0..100_000).map(|tick| [tick.into(), f64::from(tick == 777)]).collect();
        assert!(thinned(&points).len() <= MAX_DRAWN && thinned(&points).contains(&[777.0, 1.0]));
    }

    #[test]
    fn a_file_has_units_gaps_and_no_formula() {
        let column = |name: &str, samples| Column {
            name: name.into(),
            unit: "m",
            samples,
        };
        let columns = vec![
            column("=a, b", vec![[0.0, 1.0], [0.5, 2.0]]),
            column("c", vec![[0.5, 3.0]]),
        ];
        let file = Chart { columns, across: None }.to_csv().unwrap();
        assert_eq!(
            String::from_utf8(file).unwrap(),
            "t (s),\"'=a, b (m)\",c (m)\n0.0,1.0,\n0.5,2.0,3.0\n"
        );
    }
}
