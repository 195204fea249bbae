use std::{collections::BTreeSet, f32::consts::PI, io::Write};

use bevy::math::{Vec2, Vec3};
use kinetarium_solvers::random::Random;

use super::{outline::cyclic_pairs, *};

const STYLE: TextStyle = TextStyle {
    font: None,
    height: 1.0,
    line_spacing: 1.0,
    letter_spacing: 0.0,
    align: 0.0,
};
const SHARP: Extrusion = Extrusion {
    depth: 0.25,
    bevel: 0.0,
};

fn document(body: &str) -> String {
    format!("<svg xmlns='http://www.w3.org/2000/svg' width='100cm' height='100cm' viewBox='0 0 100 100'>{body}</svg>")
}

/// A unit of `body` is a centimetre.
fn drawing(body: &str, extrusion: &Extrusion) -> Result<Relief, String> {
    svg(document(body).as_bytes(), None, extrusion)
}

fn letters(words: &str, style: &TextStyle) -> Vec<Piece> {
    text(words, style, &SHARP).unwrap().pieces
}

fn corners(piece: &Piece) -> impl Iterator<Item = [Vec3; 3]> {
    piece
        .triangles
        .iter()
        .map(|triangle| triangle.map(|index| piece.positions[index as usize]))
}

fn bounds(pieces: &[Piece]) -> (Vec3, Vec3) {
    let points = pieces.iter().flat_map(|piece| &piece.positions);
    points.fold((Vec3::MAX, Vec3::MIN), |(min, max), &point| {
        (min.min(point), max.max(point))
    })
}

fn volume(piece: &Piece) -> f32 {
    corners(piece).map(|[a, b, c]| a.dot((b - a).cross(c - a)) / 6.0).sum()
}

/// The area seen from the front, with any fold counted again.
fn area(piece: &Piece) -> f32 {
    corners(piece).map(|[a, b, c]| (b - a).cross(c - a).z.abs() / 4.0).sum()
}

/// Asserts that the welded piece is a closed, oriented manifold, and returns its Euler characteristic.
fn euler_characteristic(piece: &Piece) -> i32 {
    let mut edges = BTreeSet::new();
    for triangle in corners(piece) {
        let welded = triangle.map(|corner| (corner + 0.0).to_array().map(f32::to_bits));
        for (from, to) in cyclic_pairs(&welded) {
            assert!(edges.insert((from, to)), "an edge is repeated");
        }
    }
    assert!(
        edges.iter().all(|&(from, to)| edges.contains(&(to, from))),
        "an edge is open"
    );
    let mut vertices: Vec<_> = edges.iter().map(|edge| edge.0).collect();
    vertices.dedup();
    vertices.len() as i32 - edges.len() as i32 / 2 + piece.triangles.len() as i32
}

#[track_caller]
fn assert_near(value: f32, expected: f32, relative_error: f32) {
    assert!(
        (value - expected).abs() <= expected.abs() * relative_error,
        "{value} is not {expected}"
    );
}

/// Checks what holds for every relief, without a bevel and with one.
fn check_solid(bevel: f32, build: impl Fn(&Extrusion) -> Result<Relief, String>) {
    let sharp = build(&SHARP).unwrap();
    let rounded = build(&Extrusion { bevel, ..SHARP }).unwrap();
    assert_eq!(sharp, build(&SHARP).unwrap());
    let (min, max) = bounds(&sharp.pieces);
    assert_eq!((min, max.z), (-max, SHARP.depth / 2.0));
    assert_eq!(bounds(&rounded.pieces), (min, max));
    for (sharp, rounded) in sharp.pieces.iter().zip(&rounded.pieces) {
        assert_eq!(euler_characteristic(sharp), euler_characteristic(rounded));
        assert_near(volume(sharp), area(sharp) * SHARP.depth, 1e-3);
        assert_near(area(rounded), area(sharp), 1e-3);
        assert!(volume(rounded) < volume(sharp) * 1.001);
        assert!(rounded.normals.iter().all(|normal| normal.is_normalized()));
        let mut covered = 0.0;
        for part in &sharp.convex_parts {
            let edges: Vec<Vec2> = cyclic_pairs(part).map(|(from, to)| to - from).collect();
            assert!(cyclic_pairs(&edges).all(|(a, b)| a.perp_dot(b) > -1e-6));
            covered += cyclic_pairs(part)
                .map(|(a, b)| (a - part[0]).perp_dot(b - part[0]) / 2.0)
                .sum::<f32>();
        }
        assert_near(covered, area(sharp), 0.051);
    }
}

#[test]
fn random_text_is_solid() {
    let alphabet: Vec<char> = ('!'..='~').chain("ÅéñßøЖΩ \n".chars()).collect();
    for seed in 0..24 {
        let mut random = Random::new(seed);
        let words: String = (0..8).map(|_| alphabet[random.below(alphabet.len())]).collect();
        let style = TextStyle {
            font: (seed % 2 == 0).then_some(epaint_default_fonts::UBUNTU_LIGHT),
            letter_spacing: random.between(-0.4, 0.2) as f32,
            ..STYLE
        };
        check_solid(random.log_between(0.003, 0.3) as f32, |extrusion| {
            text(&words, &style, extrusion)
        });
    }
}

#[test]
fn random_drawings_are_solid() {
    // Seed 86 has a pinch that takes two passes to open, and 162 a crescent whose first collider is too coarse.
    for seed in (0..30).chain([86, 162]) {
        let mut random = Random::new(seed);
        let mut body = String::new();
        for (color, rule) in [("red", "evenodd"), ("blue", "nonzero"), ("red", "nonzero")] {
            // A coarse lattice makes corners touch and edges coincide.
            let points: String = (0..14).map(|_| format!(" {}", 20 * random.below(6))).collect();
            let command = ["L", "L", "Q", "C"][random.below(4)];
            body += &format!("<path fill='{color}' fill-rule='{rule}' d='M40 40{command}{points}z'/>");
        }
        check_solid(random.log_between(0.002, 0.1) as f32, |extrusion| {
            drawing(&body, extrusion)
        });
    }
}

#[test]
fn letters_keep_their_holes_and_dots() {
    let pieces = letters("L O B fi e\u{301}", &STYLE);
    assert_eq!(
        Vec::from_iter(pieces.iter().map(euler_characteristic)),
        [2, 0, -2, 2, 4, 2]
    );
    assert_eq!(pieces[0].convex_parts.len(), 2);
    assert!(pieces[1].convex_parts.len() <= 16);
    assert_eq!(
        letters(
            "HH",
            &TextStyle {
                letter_spacing: -0.3,
                ..STYLE
            }
        )
        .len(),
        1
    );
}

#[test]
fn a_capital_is_as_high_as_asked() {
    for font in [None, Some(epaint_default_fonts::HACK_REGULAR)] {
        let (min, max) = bounds(&letters(
            "H",
            &TextStyle {
                font,
                height: 0.3,
                ..STYLE
            },
        ));
        assert_near(max.y - min.y, 0.3, 1e-4);
    }
}

#[test]
fn lines_are_aligned_and_spaced() {
    let shift = |align, line_spacing| {
        let pieces = letters(
            "HHH\nH",
            &TextStyle {
                align,
                line_spacing,
                ..STYLE
            },
        );
        bounds(&pieces[3..]).0 - bounds(&pieces[..1]).0
    };
    assert_eq!(shift(0.0, 1.0).x, 0.0);
    assert!(shift(1.0, 1.0).x > 1.5 && shift(1.0, 1.0).y < -1.2);
    assert_near(shift(0.5, 1.0).x, shift(1.0, 1.0).x / 2.0, 1e-4);
    assert_near(shift(0.0, 2.0).y, shift(0.0, 1.0).y * 2.0, 1e-4);
}

#[test]
fn curves_are_smooth_and_corners_sharp() {
    let disc = &drawing("<circle cx='50' cy='50' r='40'/>", &SHARP).unwrap().pieces[0];
    for (position, normal) in disc
        .positions
        .iter()
        .zip(&disc.normals)
        .filter(|(_, normal)| normal.z == 0.0)
    {
        assert!(normal.distance(position.with_z(0.0).normalize()) < 0.02);
    }
    let normals = &letters("L", &STYLE)[0].normals;
    assert!(normals.iter().all(|normal| normal.abs().max_element() == 1.0));
}

#[test]
fn a_bevel_keeps_its_width_round_tight_corners() {
    let extrusion = Extrusion { bevel: 0.05, ..SHARP };
    let plate = &drawing("<rect width='80' height='80' rx='2'/>", &extrusion)
        .unwrap()
        .pieces[0];
    let front = plate
        .positions
        .iter()
        .filter(|position| position.z == SHARP.depth / 2.0);
    assert_near(front.map(|position| position.x).fold(0.0, f32::max), 0.35, 1e-3);
}

#[test]
fn paint_covers_the_areas_that_svg_specifies() {
    let squares = "d='M0 0h40v40h-40zM10 10h20v20h-20z'";
    let square = "<rect id='a' width='20' height='20'/>";
    let clipped = "<circle r='10' clip-path='url(#c)' transform='translate(30 30)'/>";
    let cases: [(String, &[f32]); 9] = [
        (format!("<path {squares}/>"), &[1600.0]),
        (format!("<path {squares} fill-rule='evenodd'/>"), &[1200.0]),
        (
            format!("{square}<use href='#a' transform='translate(50) scale(2)'/>"),
            &[400.0, 1600.0],
        ),
        (format!("{square}<rect x='10' width='20' height='20'/>"), &[600.0]),
        (
            format!("{square}<rect x='15' width='20' height='20' fill='red'/>"),
            &[300.0, 400.0],
        ),
        (format!("<clipPath id='c'>{square}</clipPath>{clipped}"), &[25.0 * PI]),
        ("<rect x='90' width='50' height='10'/>".into(), &[100.0]),
        (
            "<circle cx='50' cy='50' r='30' fill='none' stroke='red' stroke-width='4'/>".into(),
            &[240.0 * PI],
        ),
        (
            "<path d='M0 9h40' stroke='red' stroke-width='4' stroke-dasharray='10'/>".into(),
            &[40.0, 40.0],
        ),
    ];
    for (body, areas) in cases {
        let pieces = drawing(&body, &SHARP).unwrap().pieces;
        assert_eq!(pieces.len(), areas.len(), "{body}");
        for (piece, expected) in pieces.iter().zip(areas) {
            assert_near(area(piece) * 1e4, *expected, 3e-3);
        }
    }
}

#[test]
fn a_drawing_is_upright_fitted_and_coloured() {
    let source = document(
        "<linearGradient id='g'><stop stop-color='#000'/><stop offset='1' stop-color='#0000c8'/></linearGradient>
        <rect width='10' height='10' fill='red'/><rect y='30' width='10' height='10' fill='url(#g)'/>",
    );
    let pieces = svg(source.as_bytes(), Some(2.0), &SHARP).unwrap().pieces;
    assert_eq!(
        [pieces[0].color, pieces[1].color],
        [Some([0, 0, 100]), Some([255, 0, 0])]
    );
    assert_eq!(bounds(&pieces[1..]).1, Vec3::new(0.25, 1.0, 0.125));
}

#[test]
fn a_drawing_may_have_a_bom_or_be_utf16_or_gzipped() {
    let source = document("<circle r='9'/>");
    let marked = format!("\u{feff}{source}");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(source.as_bytes()).unwrap();
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = svg(source.as_bytes(), None, &SHARP).unwrap();
    for bytes in [gzip.finish().unwrap(), utf16, marked.into_bytes()] {
        assert_eq!(svg(&bytes, None, &SHARP).unwrap(), expected);
    }
}

#[test]
fn omissions_are_named() {
    let relief = drawing(
        "<circle r='9'/><text>a</text><image href='a.svg' width='9' height='9'/>",
        &SHARP,
    )
    .unwrap();
    assert_eq!(relief.omissions, ["pictures", "text (convert it to paths)"]);
    let relief = text("a \u{10fffe}", &STYLE, &SHARP).unwrap();
    assert_eq!(relief.omissions, ["characters that no font has: \u{10fffe}"]);
    assert_eq!(relief.pieces.len(), 1);
}

#[test]
fn bad_input_is_refused_with_a_reason() {
    let clip = |id, next| format!("<clipPath id='{id}' clip-path='url(#{next})'><circle r='9'/></clipPath>");
    let clip_cycle = [clip("a", "b"), clip("b", "c"), clip("c", "a")].concat();
    let use_cycle = "<g id='a'><use href='#b'/></g><g id='b'><use href='#c'/></g><g id='c'><use href='#a'/></g>";
    let refusals = [
        (text(" \n\t", &STYLE, &SHARP), "blank"),
        (text(&"a".repeat(2001), &STYLE, &SHARP), "2000"),
        (text("\u{10fffe}", &STYLE, &SHARP), "no font has"),
        (
            text(
                "a",
                &TextStyle {
                    font: Some(b"wOF2"),
                    ..STYLE
                },
                &SHARP,
            ),
            "TrueType",
        ),
        (
            text(
                "a",
                &TextStyle {
                    height: f32::NAN,
                    ..STYLE
                },
                &SHARP,
            ),
            "height",
        ),
        (
            text(
                "ab",
                &TextStyle {
                    letter_spacing: 1e9,
                    ..STYLE
                },
                &SHARP,
            ),
            "spacing",
        ),
        (text("a", &STYLE, &Extrusion { depth: 0.0, ..SHARP }), "depth"),
        (svg(b"GIF89a", None, &SHARP), "not an SVG"),
        (svg(b"<svg/>", None, &SHARP), "xmlns"),
        (svg(&vec![b' '; (16 << 20) + 1], None, &SHARP), "16 MiB"),
        (drawing("<circle r='9' fill='none'/>", &SHARP), "nothing"),
        (drawing("<text>a</text>", &SHARP), "convert it to paths"),
        (
            drawing("<path d='M0 9h90' stroke='red' stroke-dasharray='1e-4'/>", &SHARP),
            "200000 points",
        ),
        (drawing(&("<g>".repeat(5000) + &"</g>".repeat(5000)), &SHARP), "deep"),
        (drawing(use_cycle, &SHARP), "themselves"),
        (
            drawing(&format!("{clip_cycle}<circle r='9' clip-path='url(#a)'/>"), &SHARP),
            "themselves",
        ),
    ];
    for (result, reason) in refusals {
        let error = result.unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
