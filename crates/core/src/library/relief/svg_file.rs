//! Reads an SVG file as a stack of painted paths.

use std::{
    collections::{BTreeSet, HashMap},
    io::Read,
    panic::AssertUnwindSafe,
};

use bevy::math::DVec4;
use i_overlay::core::fill_rule::FillRule;
use kurbo::{Affine, BezPath, Cap, Join, PathEl, Rect, Shape};
use usvg::{Node, NodeExt, NodeKind, Paint, PathSegment, Tree};

const NAMESPACE: &str = "http://www.w3.org/2000/svg";
const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 100;
pub const MAX_POINTS: usize = 200_000;
/// Paint that is less opaque is a shadow or a sheen. As a solid, it would hide what it should only tint.
const MIN_OPACITY: f64 = 0.3;
/// How far a stroke's outline may stray, as a share of its width.
const STROKE_TOLERANCE: f64 = 1e-3;
/// Elements that have no solid form, and what a warning calls them.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("text", "text (convert it to paths)"),
    ("flowRoot", "text (convert it to paths)"),
    ("foreignObject", "embedded HTML"),
    ("image", "pictures"),
    ("filter", "filter effects"),
];

/// A path in pixels, with y downward.
pub struct Area {
    pub path: BezPath,
    pub rule: FillRule,
}

/// A fill, or the outline of a stroke.
pub struct Layer {
    pub area: Area,
    pub color: [u8; 3],
    /// Indices into the drawing's clips. The layer shows where they all do.
    pub clips: Vec<usize>,
}

#[derive(Default)]
pub struct Drawing {
    pub page: Rect,
    /// From the bottom up.
    pub layers: Vec<Layer>,
    /// Each is the union of its areas.
    pub clips: Vec<Vec<Area>>,
    pub omissions: BTreeSet<&'static str>,
    /// The segments read so far. Each gives at least a point.
    segments: usize,
}

pub fn too_many_points() -> String {
    format!("the drawing has more than {MAX_POINTS} points, which is the limit; simplify its paths")
}

pub fn read(bytes: &[u8]) -> Result<Drawing, String> {
    let source = decode(bytes)?;
    let document = roxmltree::Document::parse_with_options(&source, roxmltree::ParsingOptions { allow_dtd: true });
    let document = document.map_err(|error| format!("this is not an SVG file: {error}"))?;
    if !document.root_element().has_tag_name((NAMESPACE, "svg")) {
        return Err(format!(
            "this is not an SVG file: it must start with <svg xmlns=\"{NAMESPACE}\">"
        ));
    }
    check_nesting(&document)?;
    let options = usvg::Options {
        // The default resolver opens the files that a drawing names.
        image_href_resolver: usvg::ImageHrefResolver {
            resolve_data: Box::new(|_, _, _| None),
            resolve_string: Box::new(|_, _| None),
        },
        ..Default::default()
    };
    // usvg asserts on some degenerate numbers.
    let tree = std::panic::catch_unwind(AssertUnwindSafe(|| Tree::from_xmltree(&document, &options.to_ref())));
    let tree = tree.map_err(|_| "the drawing cannot be read; save it again as plain SVG")?;
    let tree = tree.map_err(|error| format!("the drawing cannot be read: {error}"))?;

    let usvg::Svg { size, view_box } = *tree.svg_node();
    let mut drawing = Drawing {
        page: Rect::new(0.0, 0.0, size.width(), size.height()),
        ..Default::default()
    };
    for (tag, name) in UNSUPPORTED {
        if document.descendants().any(|node| node.tag_name().name() == tag) {
            drawing.omissions.insert(name);
        }
    }
    let transform = usvg::utils::view_box_to_transform(view_box.rect, view_box.aspect, size);
    drawing.add_children(&tree, &tree.root(), affine(transform), 1.0, &[])?;
    Ok(drawing)
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let mut unzipped = Vec::new();
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        let mut reader = flate2::read::GzDecoder::new(bytes).take(MAX_BYTES as u64 + 1);
        reader
            .read_to_end(&mut unzipped)
            .map_err(|error| format!("the compressed drawing is damaged: {error}"))?;
        &unzipped
    } else {
        bytes
    };
    if bytes.len() > MAX_BYTES {
        return Err(format!(
            "the drawing is larger than {} MiB, which is the limit; remove its pictures, or simplify it",
            MAX_BYTES >> 20
        ));
    }
    // Geometry is ASCII, so a title in some other encoding may be garbled without harm.
    Ok(crate::text::decode_figures(bytes))
}

/// Refuses groups and references that run deep or in a circle, since usvg follows them until the stack overflows.
fn check_nesting(document: &roxmltree::Document) -> Result<(), String> {
    let mut by_id = HashMap::<&str, Vec<_>>::new();
    for node in document.descendants() {
        if let Some(id) = node.attribute("id") {
            by_id.entry(id).or_default().push(node);
        }
    }
    let mut level = vec![document.root_element()];
    for _ in 0..MAX_DEPTH {
        let mut next = Vec::new();
        // A hyperlink may point anywhere, and is not followed.
        for node in level.iter().filter(|node| !node.has_tag_name("a")) {
            for attribute in node.attributes() {
                let is_reference = attribute.name() == "href" || attribute.value().contains("url(");
                let fragments = attribute.value().split('#').skip(1).filter(|_| is_reference);
                let ids = fragments.filter_map(|rest| rest.split([')', '"', '\'', ' ']).next());
                next.extend(ids.filter_map(|id| by_id.get(id)).flatten());
            }
        }
        next.extend(
            level
                .iter()
                .flat_map(|node| node.children())
                .filter(|node| node.is_element()),
        );
        next.sort_by_key(|node| node.id().get());
        next.dedup();
        level = next;
    }
    if level.is_empty() {
        return Ok(());
    }
    Err(format!(
        "the drawing's elements refer to themselves, or nest more than {MAX_DEPTH} deep; ungroup them"
    ))
}

impl Drawing {
    fn add_children(
        &mut self,
        tree: &Tree,
        parent: &Node,
        transform: Affine,
        opacity: f64,
        clips: &[usize],
    ) -> Result<(), String> {
        for node in parent.children() {
            let transform = transform * affine(node.transform());
            match &*node.borrow() {
                NodeKind::Group(group) => {
                    if group.mask.is_some() {
                        self.omissions.insert("masks");
                    }
                    let mut clips = clips.to_vec();
                    self.add_clips(tree, &group.clip_path, transform, &mut clips)?;
                    self.add_children(tree, &node, transform, opacity * group.opacity.value(), &clips)?;
                }
                NodeKind::Path(shape) if shape.visibility == usvg::Visibility::Visible => {
                    if let Some(fill) = &shape.fill
                        && let Some(color) = self.color(tree, &fill.paint, opacity * fill.opacity.value())
                    {
                        let area = self.area(bezier_path(shape), fill.rule, transform)?;
                        self.layers.push(Layer {
                            area,
                            color,
                            clips: clips.to_vec(),
                        });
                    }
                    if let Some(stroke) = &shape.stroke
                        && let Some(color) = self.color(tree, &stroke.paint, opacity * stroke.opacity.value())
                    {
                        let path = stroke_outline(&bezier_path(shape), stroke)?;
                        let area = self.area(path, usvg::FillRule::NonZero, transform)?;
                        self.layers.push(Layer {
                            area,
                            color,
                            clips: clips.to_vec(),
                        });
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds the clip path called `id`, and those that clip it in turn.
    fn add_clips(
        &mut self,
        tree: &Tree,
        id: &Option<String>,
        transform: Affine,
        clips: &mut Vec<usize>,
    ) -> Result<(), String> {
        let Some(node) = id.as_ref().and_then(|id| tree.defs_by_id(id)) else {
            return Ok(());
        };
        let NodeKind::ClipPath(clip) = &*node.borrow() else {
            return Ok(());
        };
        if clip.units == usvg::Units::ObjectBoundingBox {
            self.omissions.insert("clip paths in objectBoundingBox units");
            return Ok(());
        }
        let mut areas = Vec::new();
        for child in node.descendants() {
            if let NodeKind::Path(shape) = &*child.borrow()
                && let Some(fill) = &shape.fill
            {
                areas.push(self.area(bezier_path(shape), fill.rule, transform * affine(child.abs_transform()))?);
            }
        }
        clips.push(self.clips.len());
        self.clips.push(areas);
        self.add_clips(tree, &clip.clip_path, transform, clips)
    }

    fn area(&mut self, path: BezPath, rule: usvg::FillRule, transform: Affine) -> Result<Area, String> {
        self.segments += path.segments().count();
        if self.segments > MAX_POINTS {
            return Err(too_many_points());
        }
        let rule = match rule {
            usvg::FillRule::NonZero => FillRule::NonZero,
            usvg::FillRule::EvenOdd => FillRule::EvenOdd,
        };
        Ok(Area {
            path: transform * path,
            rule,
        })
    }

    /// The paint's colour, or `None` if it is left out.
    fn color(&mut self, tree: &Tree, paint: &Paint, opacity: f64) -> Option<[u8; 3]> {
        let color = match paint {
            Paint::Color(color) => rgba(*color, 1.0),
            Paint::Link(id) => match &*tree.defs_by_id(id)?.borrow() {
                NodeKind::LinearGradient(gradient) => mean_color(&gradient.stops)?,
                NodeKind::RadialGradient(gradient) => mean_color(&gradient.stops)?,
                _ => {
                    self.omissions.insert("patterns");
                    return None;
                }
            },
        };
        let opacity = opacity * color.w;
        if opacity > 0.0 && opacity < MIN_OPACITY {
            self.omissions.insert("nearly transparent shapes");
        }
        (opacity >= MIN_OPACITY).then(|| [color.x, color.y, color.z].map(|level| (level / color.w).round() as u8))
    }
}

/// Premultiplied, with levels up to 255.
fn rgba(color: usvg::Color, alpha: f64) -> DVec4 {
    DVec4::new(color.red.into(), color.green.into(), color.blue.into(), 1.0) * alpha
}

/// The integral of a gradient, whose end stops extend to 0 and 1.
fn mean_color(stops: &[usvg::Stop]) -> Option<DVec4> {
    let color = |stop: &usvg::Stop| rgba(stop.color, stop.opacity.value());
    let (first, last) = stops.first().zip(stops.last())?;
    let mut sum = color(first) * first.offset.value() + color(last) * (1.0 - last.offset.value());
    for pair in stops.windows(2) {
        sum += color(&pair[0]).midpoint(color(&pair[1])) * (pair[1].offset.value() - pair[0].offset.value());
    }
    Some(sum)
}

fn affine(usvg::Transform { a, b, c, d, e, f }: usvg::Transform) -> Affine {
    Affine::new([a, b, c, d, e, f])
}

fn bezier_path(shape: &usvg::Path) -> BezPath {
    let element = |segment: &PathSegment| match *segment {
        PathSegment::MoveTo { x, y } => PathEl::MoveTo((x, y).into()),
        PathSegment::LineTo { x, y } => PathEl::LineTo((x, y).into()),
        PathSegment::CurveTo { x1, y1, x2, y2, x, y } => {
            PathEl::CurveTo((x1, y1).into(), (x2, y2).into(), (x, y).into())
        }
        PathSegment::ClosePath => PathEl::ClosePath,
    };
    shape.data.iter().map(element).collect()
}

fn stroke_outline(path: &BezPath, stroke: &usvg::Stroke) -> Result<BezPath, String> {
    let cap = match stroke.linecap {
        usvg::LineCap::Butt => Cap::Butt,
        usvg::LineCap::Round => Cap::Round,
        usvg::LineCap::Square => Cap::Square,
    };
    let join = match stroke.linejoin {
        usvg::LineJoin::Miter => Join::Miter,
        usvg::LineJoin::Round => Join::Round,
        usvg::LineJoin::Bevel => Join::Bevel,
    };
    let width = stroke.width.value();
    let tolerance = width * STROKE_TOLERANCE;
    let mut style = kurbo::Stroke::new(width).with_caps(cap).with_join(join);
    style.miter_limit = stroke.miterlimit.value();
    if let Some(dashes) = &stroke.dasharray {
        let period: f64 = dashes.iter().sum();
        if path.perimeter(tolerance) / period * dashes.len() as f64 > MAX_POINTS as f64 {
            return Err(too_many_points());
        }
        style = style.with_dashes(f64::from(stroke.dashoffset).rem_euclid(period), dashes);
    }
    Ok(kurbo::stroke(path, &style, &Default::default(), tolerance))
}
