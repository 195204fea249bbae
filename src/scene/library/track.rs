//! A measured path from a CSV file, as trackers and spreadsheets write it.

use std::path::Path;

use bevy::math::DVec3;

use crate::scene::{problem::excerpt, read_text};

/// At least two positions, at rising times.
#[derive(Debug, PartialEq)]
pub struct Track(pub Vec<(f64, DVec3)>);

impl Track {
    /// The position at `time`, if the path covers it.
    pub fn at(&self, time: f64) -> Option<DVec3> {
        let next = self.0.partition_point(|sample| sample.0 < time).max(1);
        let ((start, from), &(end, to)) = (self.0[next - 1], self.0.get(next)?);
        (time >= start).then(|| from.lerp(to, (time - start) / (end - start)))
    }
}

pub fn read(path: &Path) -> Result<Track, String> {
    let text = read_text(path).map_err(|refusal| refusal.0)?;
    parse(&text).map_err(|(line, cause)| format!("{}:{line}:1: {cause}", path.display()))
}

/// The error is a line's number and what is wrong there.
fn parse(text: &str) -> Result<Track, (usize, String)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let last = text.lines().rfind(|line| line.contains(|c: char| c.is_ascii_digit())).unwrap_or_default();
    let delimiter = b";\t,".iter().copied().find(|&mark| last.contains(char::from(mark))).unwrap_or(b' ');
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());

    let (mut columns, mut samples) = (None, Vec::<(f64, DVec3)>::new());
    for row in reader.records() {
        let row = row.map_err(|error| (1, error.to_string()))?;
        let line = row.position().map_or(1, |position| position.line() as usize);
        let cells: Vec<&str> = row.iter().map(str::trim).filter(|cell| delimiter != b' ' || !cell.is_empty()).collect();
        if cells.iter().all(|cell| cell.is_empty()) || is_comment(cells[0]) {
            continue;
        }
        if samples.is_empty() && cells.iter().filter(|cell| number(cell).is_some()).count() < 2 {
            columns = header(&cells).map_err(|cause| (line, cause))?.or(columns);
            continue;
        }
        let width = cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        if columns.is_none() && width > 4 {
            return Err((line, "there are more than four columns, so name t, x, y and z in a header".into()));
        }
        let places = *columns.get_or_insert([Some(0), Some(1), Some(2), (width == 4).then_some(3)]);
        let mut values = [0.0; 4];
        for ((value, place), name) in values.iter_mut().zip(places).zip(["t", "x", "y", "z"]) {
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

/// Where t, x, y and z are, if this row names them. A name may be followed by its unit.
fn header(cells: &[&str]) -> Result<Option<[Option<usize>; 4]>, String> {
    let words: Vec<Vec<String>> = cells
        .iter()
        .map(|cell| {
            cell.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).map(str::to_lowercase).collect()
        })
        .collect();
    let find = |names: &[&str]| {
        words.iter().position(|words| words.first().is_some_and(|word| names.contains(&word.as_str())))
    };
    let places = [find(&["t", "time"]), find(&["x"]), find(&["y"]), find(&["z"])];
    if places[..3].contains(&None) {
        return Ok(None);
    }
    let is_foreign = |place: &&usize| {
        words[**place].get(1).is_some_and(|unit| ["ms", "mm", "cm", "km", "px", "in", "ft"].contains(&unit.as_str()))
    };
    match places.iter().flatten().find(is_foreign) {
        Some(&place) => Err(format!("`{}` is not in seconds or metres; convert it", excerpt(cells[place]))),
        None => Ok(Some(places)),
    }
}

/// A spreadsheet's errors, such as `#DIV/0!` and `#N/A`, start with the same mark.
fn is_comment(cell: &str) -> bool {
    let is_error =
        |rest: &str| !rest.contains(' ') && (rest.ends_with(['!', '?']) || ["N/A", "NV", "N/D"].contains(&rest));
    cell.strip_prefix('#').is_some_and(|rest| !is_error(rest))
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").replace('−', "-").parse().ok().filter(|number: &f64| number.abs() < 1e12)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_the_same_however_it_was_exported() {
        let forms = [
            "t,x,y,z\n0,1.5,2,0\n0.5,3,4,0\n",
            "0,1.5,2\n0.5,3,4",
            "mass A;;\r\n\r\nt (s);x (m);y (m)\r\n0;1,5;2\r\n0,5;3;4\r\n;;\r\n",
            "frame\tY\tX\tTime\tvx\n1\t2\t1.5E0\t0\t\n2\t4\t3\t5E-1\t3\n",
            "t,x,y\n0,\"1,5\",2\n\"0,5\",3,4\n",
            "0  1.5 2\n0.5 3   4\n",
        ];
        for form in forms {
            assert_eq!(
                parse(form),
                Ok(Track(vec![(0.0, DVec3::new(1.5, 2.0, 0.0)), (0.5, DVec3::new(3.0, 4.0, 0.0))])),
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
        ];
        for (form, line, cause) in forms {
            assert!(parse(form).is_err_and(|error| error.0 == line && error.1.contains(cause)), "{form}");
        }
    }
}
