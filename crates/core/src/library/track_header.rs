//! Which columns of a measured path hold its time and its position.

use crate::problem::excerpt;

pub const NAMES: [&str; 4] = ["t", "x", "y", "z"];
const WORDS_FOR_TIME: [&str; 10] = [
    "t",
    "time",
    "zeit",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
    "время",
    "时间",
    "時間",
];
const WORDS_FOR_POSITION: [&str; 3] = ["position", "pos", "位置"];
const OTHER_UNITS: [&str; 22] = [
    "ms", "us", "µs", "min", "frame", "frames", "mm", "cm", "km", "px", "pixel", "pixels", "in", "inch", "inches",
    "ft", "feet", "帧", "毫秒", "毫米", "厘米", "像素",
];

/// A line's number, and what is wrong there.
pub type Fault = (usize, String);

/// A row above the figures: a title, the columns' names, or their units.
pub struct HeaderRow {
    pub line: usize,
    pub cells: Vec<String>,
    /// Whether it may be a sentence, which says nothing of the columns unless it has a word for each, and names two.
    may_be_prose: bool,
}

impl HeaderRow {
    pub fn new(line: usize, row: &[&str], is_spaced: bool, is_comment: bool) -> Self {
        let mut cells = Vec::<String>::new();
        for &cell in row.iter().filter(|&&cell| !is_spaced || cell != "#") {
            match cells.last_mut() {
                Some(name) if is_spaced && cell.starts_with(['(', '[']) && !name.ends_with([')', ']']) => *name += cell,
                _ => cells.push(cell.into()),
            }
        }
        Self {
            line,
            cells,
            may_be_prose: is_spaced || is_comment,
        }
    }

    /// Where it names t, x, y and z. A name may have a source before it and a unit after it: `Ball: Position X (m)`.
    fn places(&self) -> [Option<usize>; 4] {
        let name =
            |cell: &str| words(cell.rsplit(':').next()?).find(|word| !WORDS_FOR_POSITION.contains(&word.as_str()));
        [&WORDS_FOR_TIME[..], &["x"], &["y"], &["z"]].map(|names| {
            self.cells
                .iter()
                .position(|cell| name(cell).is_some_and(|name| names.contains(&name.as_str())))
        })
    }
}

fn words(cell: &str) -> impl Iterator<Item = String> {
    cell.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// The columns of t, x, y and z.
    pub places: [Option<usize>; 4],
    pub columns: usize,
}

/// Finds the columns, given the `line` and `width` of the first row of figures.
pub fn lay_out(heads: &[HeaderRow], line: usize, width: usize) -> Result<Layout, Fault> {
    let names = |head: &&HeaderRow| head.places().iter().flatten().count();
    let is_about_columns = |head: &&HeaderRow| {
        if head.may_be_prose {
            head.cells.len() == width && names(head) > 1
        } else {
            // Above three columns or more, a row of two cells is a title.
            let is_wide_enough = head.cells.len() > 2 || width == 2;
            is_wide_enough && head.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        }
    };
    let heads: Vec<&HeaderRow> = heads.iter().filter(is_about_columns).collect();
    let header = heads.iter().copied().filter(|head| names(head) > 0).max_by_key(names);
    let (places, columns) = match header.map(|head| (head, head.places())) {
        Some((head, [None, ..])) => return Err((head.line, "this header has no column `t`; name it".into())),
        Some((head, [_, None, None, None])) => {
            return Err((head.line, "this header has no column `x`, `y` or `z`; name one".into()));
        }
        Some((head, places)) => (places, head.cells.len()),
        None if width == 2 => {
            return Err((
                line,
                "this row has only two columns, so name them in a header, such as `t,y`".into(),
            ));
        }
        None if width > 4 => {
            return Err((
                line,
                "there are more than four columns, so name t, x, y and z in a header".into(),
            ));
        }
        None => ([Some(0), Some(1), Some(2), (width == 4).then_some(3)], width),
    };
    for head in heads
        .iter()
        .filter(|head| header.is_none_or(|header| header.line <= head.line))
    {
        for cell in places.iter().flatten().filter_map(|&place| head.cells.get(place)) {
            if cell.contains(char::REPLACEMENT_CHARACTER) {
                return Err((
                    head.line,
                    "this header is not UTF-8 text; save the file as UTF-8".into(),
                ));
            } else if words(cell)
                .last()
                .is_some_and(|unit| OTHER_UNITS.contains(&unit.as_str()))
            {
                return Err((
                    head.line,
                    format!("`{}` is not in seconds or metres; convert it", excerpt(cell)),
                ));
            }
        }
    }
    Ok(Layout { places, columns })
}
