//! A measured path from a CSV file, as trackers and spreadsheets write it.

use std::path::Path;

use bevy::math::DVec3;

use super::track_header::{Fault, HeaderRow, Layout, NAMES, lay_out};
use crate::{problem::excerpt, text};

/// At least two positions, at rising times.
#[derive(Debug, PartialEq)]
pub struct Track(pub Vec<(f64, DVec3)>);

impl Track {
    /// The position at `time`, if the path covers it.
    pub fn at(&self, time: f64) -> Option<DVec3> {
        let next = self.0.partition_point(|sample| sample.0 < time).max(1);
        let (start, from) = self.0[next - 1];
        let &(end, to) = self.0.get(next)?;
        (time >= start).then(|| from.lerp(to, (time - start) / (end - start)))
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
    let mut samples = Vec::<(f64, DVec3)>::new();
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
        let Layout { places, columns } = *layout.insert(layout.map_or_else(|| lay_out(&heads, line, width), Ok)?);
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
        let mut values = [0.0; 4];
        for ((value, place), name) in values.iter_mut().zip(places).zip(NAMES) {
            let cell = place.map_or("0", |place| cells.get(place).copied().unwrap_or_default());
            *value =
                number(cell).ok_or_else(|| (line, format!("{name} should be a number, not `{}`", excerpt(cell))))?;
        }
        if samples.last().is_some_and(|last| last.0 >= values[0]) {
            return Err((line, "the times must rise from row to row".into()));
        }
        samples.push((values[0], DVec3::from_slice(&values[1..])));
    }
    if samples.len() < 2 {
        Err((1, "it needs at least two rows of t, x, y and perhaps z".into()))
    } else {
        Ok(Track(samples))
    }
}

/// What separates the cells of the last row of figures.
fn delimiter(text: &str) -> u8 {
    let has_figures = |line: &&str| line.contains(|c: char| c.is_ascii_digit()) && !is_comment(line.trim_start());
    let last = text.lines().rfind(has_figures).unwrap_or_default();
    let is_spaced = last
        .split_whitespace()
        .all(|word| number(word).is_some() && word.trim_matches(',') == word);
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
                Ok(Track(vec![
                    (0.0, DVec3::new(1.5, 2.0, 0.0)),
                    (0.5, DVec3::new(3.0, 4.0, 0.0))
                ])),
                "{form}"
            );
        }
        assert_eq!(parse(forms[0]).unwrap().at(0.25), Some(DVec3::new(2.25, 3.0, 0.0)));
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
            ("t,y,vy,ay\n0,1,2,3", 1, "no column `x`"),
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
