//! A measured path from a CSV file, as trackers and spreadsheets write it.

use std::path::Path;

use bevy::math::DVec3;

use super::track_header::{Fault, HeaderRow, Layout, NAMES, lay_out};
use crate::{problem::excerpt, text};

#[derive(Debug, PartialEq)]
pub struct Track(
    /// At least two positions, at rising times.
    pub Vec<(f64, DVec3)>,
    /// The indices of the samples that follow a gap, in order.
    Vec<usize>,
);

impl Track {
    /// The position at `time`, if the path covers it.
    pub fn at(&self, time: f64) -> Option<DVec3> {
        let next = self.0.partition_point(|sample| sample.0 < time).max(1);
        let (start, from) = self.0[next - 1];
        let &(end, to) = self.0.get(next)?;
        (time >= start && !self.is_in_gap(time)).then(|| from.lerp(to, (time - start) / (end - start)))
    }

    /// Whether `time` is between two samples that have a gap between them.
    pub fn is_in_gap(&self, time: f64) -> bool {
        let ended = self.1.partition_point(|&index| self.0[index].0 <= time);
        self.1.get(ended).is_some_and(|&index| self.0[index - 1].0 < time)
    }

    /// The lines between the gaps, thinned to at most `max_points` in all.
    pub fn polylines(&self, max_points: usize) -> Vec<Vec<DVec3>> {
        let stride = self.0.len().div_ceil(max_points);
        let indices: Vec<usize> = (0..self.0.len()).step_by(stride).collect();
        let gaps_before = |index: usize| self.1.partition_point(|&gap_end| gap_end <= index);
        let runs = indices.chunk_by(|&first, &second| gaps_before(first) == gaps_before(second));
        runs.map(|run| run.iter().map(|&index| self.0[index].1).collect())
            .collect()
    }
}

pub fn read(path: &Path) -> Result<Track, String> {
    let bytes = text::read_undecoded(path).map_err(|refusal| refusal.0)?;
    parse(&text::decode_figures(&bytes)).map_err(|(line, cause)| format!("{}:{line}:1: {cause}", path.display()))
}

fn parse(text: &str) -> Result<Track, Fault> {
    let delimiter = delimiter(text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());

    let mut heads = Vec::new();
    let mut layout = None;
    let mut samples = Vec::new();
    let mut gap_ends = Vec::new();
    let mut follows_gap = false;
    let mut last_time = f64::NEG_INFINITY;
    for row in reader.records() {
        let row = row.map_err(|error| (1, error.to_string()))?;
        let line = row.position().map_or(1, |position| position.line() as usize);
        let cells: Vec<&str> = row
            .iter()
            .map(str::trim)
            .filter(|cell| delimiter != b' ' || !cell.is_empty())
            .collect();
        let Some(width) = cells.iter().rposition(|cell| !cell.is_empty()).map(|last| last + 1) else {
            continue;
        };
        if is_comment(cells[0]) || layout.is_none() && cells.iter().filter_map(|cell| number(cell)).count() < 2 {
            if layout.is_none() {
                heads.push(HeaderRow::new(line, &cells, delimiter == b' ', is_comment(cells[0])));
            }
            continue;
        }
        let Layout { places, columns } = match layout {
            Some(known) => known,
            None => {
                let found = lay_out(&heads, line, width)?;
                check_first_rows(&heads, found)?;
                *layout.insert(found)
            }
        };
        if width > columns {
            let hint = if delimiter == b',' {
                "; with decimal commas, put semicolons between the columns"
            } else {
                ""
            };
            return Err((
                line,
                format!("this row has {width} columns, and those above it {columns}{hint}"),
            ));
        }
        let Some((time, position)) = read_row(&cells, places).map_err(|cause| (line, cause))? else {
            follows_gap = true;
            continue;
        };
        if last_time >= time {
            return Err((line, "the times must rise from row to row".into()));
        }
        last_time = time;
        if follows_gap && !samples.is_empty() {
            gap_ends.push(samples.len());
        }
        follows_gap = false;
        samples.push((time, position));
    }
    if samples.len() < 2 {
        Err((1, "it needs at least two rows with a time and a position".into()))
    } else if gap_ends.len() == samples.len() - 1 {
        Err((
            1,
            "there is a gap after every position; delete the empty rows to join them".into(),
        ))
    } else {
        Ok(Track(samples, gap_ends))
    }
}

/// A row's time and position, or `None` for a gap. An axis that has no column is 0.
fn read_row(cells: &[&str], places: [Option<usize>; 4]) -> Result<Option<(f64, DVec3)>, String> {
    // Editors trim the tabs and spaces that end a row. One that ends amid its position was cut short.
    let ends_before_position = places[1..].iter().flatten().all(|&place| place >= cells.len());
    let mut values = [Some(0.0); 4];
    for ((value, place), name) in values.iter_mut().zip(places).zip(NAMES) {
        let Some(place) = place else { continue };
        let cell = match cells.get(place) {
            Some(cell) => cell,
            None if ends_before_position => "",
            None => return Err(format!("this row ends before its {name}")),
        };
        *value = number(cell);
        if value.is_none() && !is_blank(cell) {
            return Err(format!("{name} should be a number, not `{}`", excerpt(cell)));
        }
    }
    let [time, Some(x), Some(y), Some(z)] = values else {
        return Ok(None);
    };
    let time = time.ok_or("this row has a position, but no t")?;
    Ok(Some((time, DVec3::new(x, y, z))))
}

/// The figures start at the first row with two numbers. Without x or y, one mistake makes a row look like a title.
fn check_first_rows(heads: &[HeaderRow], layout: Layout) -> Result<(), Fault> {
    let [Some(time_place), x_place, y_place, _] = layout.places else {
        return Ok(());
    };
    if x_place.is_some() && y_place.is_some() {
        return Ok(());
    }
    let has_time = |head: &&HeaderRow| head.cells.get(time_place).is_some_and(|cell| number(cell).is_some());
    let first_rows: Vec<&HeaderRow> = heads.iter().rev().take_while(has_time).collect();
    for row in first_rows.iter().rev() {
        let cells: Vec<&str> = row.cells.iter().map(String::as_str).collect();
        read_row(&cells, layout.places).map_err(|cause| (row.line, cause))?;
    }
    Ok(())
}

/// What separates the cells of the last row of figures.
fn delimiter(text: &str) -> u8 {
    let has_figures = |line: &&str| line.contains(|c: char| c.is_ascii_digit()) && !is_comment(line.trim_start());
    let is_lone_time = |line: &str| line.trim().parse::<f64>().is_ok();
    let last = text.lines().rfind(|line| has_figures(line) && !is_lone_time(line));
    let last = last.unwrap_or_default();
    let is_figure = |word: &str| is_blank(word) || number(word).is_some() && word.trim_matches(',') == word;
    let is_spaced = last.split_whitespace().count() > 1 && last.split_whitespace().all(is_figure);
    b";\t,"
        .iter()
        .copied()
        .find(|&mark| last.contains(char::from(mark)) && !(mark == b',' && is_spaced))
        .unwrap_or(b' ')
}

/// A spreadsheet's errors, such as `#DIV/0!` and `#N/A`, start with the same mark.
fn is_comment(cell: &str) -> bool {
    let is_error =
        |rest: &str| !rest.contains(' ') && (rest.ends_with(['!', '?']) || ["N/A", "NV", "N/D"].contains(&rest));
    cell.strip_prefix('#').is_some_and(|rest| !is_error(rest))
}

fn is_blank(cell: &str) -> bool {
    cell.is_empty() || cell.eq_ignore_ascii_case("nan")
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".")
        .replace('−', "-")
        .parse()
        .ok()
        .filter(|number: &f64| number.abs() < 1e12)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_the_same_however_it_was_exported() {
        let forms = [
            "t,x,y,z\n0,1.5,2,0\n0.5,3,4,0\n",
            "0,1.5,2\n0.5,3,4",
            "mass A;;\n\nt (s);x (m);y (m)\n0;1,5;2\n0,5;3;4\n;;\n",
            "frame\tY\tX\tTime\tvx\n1\t2\t1.5E0\t0\t\n2\t4\t3\t5E-1\t3\n",
            "t,x,y\n0,\"1,5\",2\n\"0,5\",3,4\n",
            "0  1.5 2\n0.5 3   4\n",
            "0, 1.5, 2\n0.5, 3, 4\n# taken in 2024; by hand\n",
            "x marks the spot\ny (m) t (s) x (m)\n2 0 1,5\n4 0,5 3\n",
            "Time of flight\n0 1.5 2\n0.5 3 4\n",
            "Ball,30 frames,,\nt,x,y,\n0,1.5,2,a note\n0.5,3,4,\n",
            "# frame t x y\n1 0 1.5 2\n2 0.5 3 4\n",
            "Frame;Zeit in s;x in m;y in m\n1;0;1,5;2\n2;0,5;3;4\n",
            "\u{fffd}\u{fffd}\n帧,时间,Ball: Position X,pos_y\n,s,m,m\n1,0,1.5,2\n2,0.5,3,4\n",
        ];
        for form in forms {
            assert_eq!(
                parse(form),
                Ok(Track(
                    vec![(0.0, DVec3::new(1.5, 2.0, 0.0)), (0.5, DVec3::new(3.0, 4.0, 0.0))],
                    Vec::new()
                )),
                "{form}"
            );
        }
        assert_eq!(parse(forms[0]).unwrap().at(0.25), Some(DVec3::new(2.25, 3.0, 0.0)));
    }

    #[test]
    fn an_axis_with_no_column_is_zero() {
        let forms = [
            ("t,y\n0,2\n1,4\n", DVec3::Y),
            ("t,x\n0,2\n1,4\n", DVec3::X),
            ("z;Zeit\nm;s\n2,0;0\n4,0;1\n", DVec3::Z),
            ("t (s) y (m)\n0 2,0\n1 4,0\n", DVec3::Y),
            ("# t, y\n0, 2\n1, 4\n", DVec3::Y),
            ("mass A\nt\ty\tv_{y}\ta_{y}\n0E0\t2E0\t\t\n1E0\t4E0\t2E0\t\n", DVec3::Y),
            ("t,vx,x\n-1,,\n0,,2\n1,7,4\n", DVec3::X),
        ];
        for (form, axis) in forms {
            let samples = vec![(0.0, 2.0 * axis), (1.0, 4.0 * axis)];
            assert_eq!(parse(form), Ok(Track(samples, Vec::new())), "{form}");
        }
    }

    #[test]
    fn a_gap_reads_the_same_however_it_was_exported() {
        let forms = [
            "t,x,y\n0,0,1\n1,0,2\n2,,\n3,,\n4,0,5\n5,0,6\n",
            "t,x,y\n-1,,\n0,0,1\n1,0,2\n2,0,\n4,0,5\n5,0,6\n6,,\n",
            "0 0 1\n1 0 2\n2 NaN NaN\n4 0 5\n5 0 6\n5,5 nan nan\n",
            "mass A\nt\ty\n0\t1\n1\t2\n2\n4\t5\n5\t6\n6\n",
            "frame;t;y\n0;-1;\n1;0;1\n2;1;2\n3;;\n4;4;5\n5;5;6\n",
            "t,y,vy\n0,1,\n1,2,\n2,,1\n4,5,\n5,6,\n",
        ];
        for form in forms {
            let samples = [0.0, 1.0, 4.0, 5.0].map(|time| (time, DVec3::Y * (time + 1.0)));
            assert_eq!(parse(form), Ok(Track(samples.into(), vec![2])), "{form}");
        }
    }

    #[test]
    fn a_gap_has_no_position_and_no_line() {
        let track = parse("t,y\n0,0\n1,\n2,2\n3,3\n4,\n5,5\n6,6\n").unwrap();
        for time in [0.0, 2.0, 2.5, 3.0, 5.0, 5.5, 6.0] {
            assert_eq!(track.at(time), Some(DVec3::Y * time));
        }
        for time in [0.1, 1.0, 1.9, 3.1, 4.9] {
            assert_eq!(track.at(time), None);
            assert!(track.is_in_gap(time));
        }
        assert!(!track.is_in_gap(-1.0) && !track.is_in_gap(7.0));

        let heights = |max_points| -> Vec<Vec<f64>> {
            let lines = track.polylines(max_points);
            lines
                .iter()
                .map(|line| line.iter().map(|point| point.y).collect())
                .collect()
        };
        assert_eq!(heights(5), [vec![0.0], vec![2.0, 3.0], vec![5.0, 6.0]]);
        assert_eq!(heights(3), [[0.0], [3.0], [6.0]]);
    }

    #[test]
    fn what_cannot_be_read_is_named_with_its_line() {
        let forms = [
            ("t,x,y\n0,1,2\n1,?,3", 3, "x should be"),
            ("t,x,y\n# a note\n0,1,2\n#DIV/0!,1,3\n2,1,4", 4, "t should be"),
            ("0,1,2\n0,1,3", 2, "must rise"),
            ("t,x (cm),y\n0,1,2", 1, "metres"),
            ("t,x,y\ns,pixels,pixels\n0,1,2", 2, "metres"),
            ("when,across (cm),up (cm)\n0,1,2", 1, "metres"),
            ("t,x (\u{fffd}),y\n0,1,2", 1, "UTF-8"),
            ("t,vy,ay\n0,1,2", 1, "no column `x`, `y` or `z`"),
            ("0,1\n1,2", 1, "name them"),
            ("t,y (cm)\n0,1\n1,2", 1, "metres"),
            ("t,y\n0,1\n1,2\n2,oops", 4, "y should be"),
            ("t,y\n0,oops\n1,\n2,2\n3,3", 2, "y should be"),
            ("t,x,y\n0,1,2\n1,,oops\n2,1,2", 3, "y should be"),
            ("t,x,y\n0,1,2\n1,1,inf", 3, "y should be"),
            ("t,x,y\n0,1,2\n,1,2", 3, "no t"),
            ("t,x,y\n0,1,2\n1,1,2\n2,1.5", 4, "ends before its y"),
            ("t,y\n0,1\n1,\n2,", 1, "two rows"),
            ("t,y\n0,1\n1,\n2,3", 1, "gap after every"),
            ("frame,x,y\n0,1,2", 1, "no column `t`"),
            ("t,x,y\n0,1,5,2,5\n1,2,5,3,5", 2, "decimal commas"),
            ("0,1,2\n1,2,5,3", 2, "decimal commas"),
        ];
        for (form, line, cause) in forms {
            assert!(
                parse(form).is_err_and(|error| error.0 == line && error.1.contains(cause)),
                "{form}"
            );
        }
    }
}
