//! Draws results as SVG: ours in strong colours, the peers in muted ones.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use harness::{Chart, Record, Side};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";
const WIDTH: u32 = 860;
const BAR: u32 = 26;
const GRID: RGBColor = RGBColor(228, 228, 228);
pub(crate) const OURS: [RGBColor; 4] = [
    RGBColor(0, 90, 181),
    RGBColor(0, 158, 115),
    RGBColor(86, 180, 233),
    RGBColor(120, 70, 190),
];
pub(crate) const PEERS: [RGBColor; 4] = [
    RGBColor(140, 140, 140),
    RGBColor(230, 159, 0),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
];

pub(crate) struct Bar {
    pub(crate) label: String,
    pub(crate) value: f64,
    pub(crate) note: String,
    pub(crate) colour: RGBColor,
    pub(crate) mark: Option<f64>,
}

/// The room for the labels and for the notes, and the size of both, in pixels.
pub(crate) struct Layout {
    pub(crate) left: u32,
    pub(crate) right: u32,
    pub(crate) font: u32,
}

pub(crate) fn draw_all(dir: &Path, charts: &[Chart], records: &[Record]) -> Result<()> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for chart in charts {
        let records: Vec<_> = records.iter().filter(|it| it.id == chart.id).collect();
        let file = chart.id.split('/').next().unwrap_or_default();
        if !records.is_empty() {
            files.entry(file).or_default().push((chart, records));
        }
    }
    for (file, panels) in files {
        let (first, records) = &panels[0];
        let (columns, height) = match (first.x_label.is_empty(), panels.len()) {
            (true, _) => (1, bars_height(records.len())),
            (false, 1) => (1, 440),
            (false, _) => (2, 320),
        };
        let rows = panels.len().div_ceil(columns);
        draw(
            &dir.join(format!("{file}.svg")),
            height * rows as u32,
            |area| {
                for (area, (chart, records)) in
                    area.split_evenly((rows, columns)).iter().zip(&panels)
                {
                    if chart.x_label.is_empty() {
                        let bars: Vec<_> = records.iter().map(|it| Bar::of(it)).collect();
                        draw_titled_bars(area, &chart.title, &bars)?;
                    } else {
                        draw_lines(area, chart, records)?;
                    }
                }
                Ok(())
            },
        )?;
    }
    Ok(())
}

pub(crate) fn draw(
    path: &Path,
    height: u32,
    contents: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<()> {
    let area = SVGBackend::new(path, (WIDTH, height)).into_drawing_area();
    area.fill(&WHITE)?;
    contents(&area)?;
    area.present()?;
    println!("drew {}", path.display());
    Ok(())
}

impl Bar {
    pub(crate) fn heading(label: &str) -> Self {
        Self {
            label: label.to_owned(),
            value: 0.0,
            note: String::new(),
            colour: WHITE,
            mark: None,
        }
    }

    pub(crate) fn of(record: &Record) -> Self {
        let (value, unit) = match (record.value, record.unit.as_str()) {
            (ns @ 9.995e8.., "ns") => (ns / 1e9, "s"),
            (ns @ 1e5.., "ns") => (ns / 1e6, "ms"),
            (ns @ 1e3.., "ns") => (ns / 1e3, "µs"),
            other => other,
        };
        Self {
            label: record.name.clone(),
            value: record.value,
            note: format!("{} {unit}", short(value)),
            colour: if record.side == Side::Ours {
                OURS[0]
            } else {
                PEERS[0]
            },
            mark: None,
        }
    }
}

pub(crate) fn bars_height(bars: usize) -> u32 {
    BAR * bars as u32 + 56
}

/// Writes a line at the top of an area.
pub(crate) fn write(area: &Area<'_>, text: &str, indent: i32, size: u32) -> Result<()> {
    Ok(area.draw_text(text, &(FONT, size).into(), (indent, 6))?)
}

pub(crate) fn draw_titled_bars(area: &Area<'_>, title: &str, bars: &[Bar]) -> Result<()> {
    let area = area.titled(title, (FONT, 20))?.margin(10, 10, 0, 0);
    draw_bars(
        &area,
        bars,
        Layout {
            left: 270,
            right: 220,
            font: 16,
        },
    )
}

pub(crate) fn draw_bars(area: &Area<'_>, bars: &[Bar], layout: Layout) -> Result<()> {
    let longest = bars
        .iter()
        .map(|bar| bar.value)
        .fold(f64::MIN_POSITIVE, f64::max);
    let mut plot = ChartBuilder::on(area)
        .margin_left(layout.left)
        .margin_right(layout.right)
        .build_cartesian_2d(0.0..longest, bars.len() as f64..0.0)?;
    let text = |side| TextStyle::from((FONT, layout.font)).pos(Pos::new(side, VPos::Center));
    for (at, bar) in bars.iter().enumerate() {
        let (top, middle) = (at as f64, at as f64 + 0.5);
        let corners = [(0.0, top + 0.15), (bar.value, top + 0.85)];
        plot.draw_series([Rectangle::new(corners, bar.colour.filled())])?;
        let mark = bar
            .mark
            .map(|x| PathElement::new([(x, top), (x, top + 1.0)], BLACK));
        plot.draw_series(mark)?;
        let end = bar.value.max(bar.mark.unwrap_or(0.0));
        let words = [
            (0.0, -8, &bar.label, HPos::Right),
            (end, 8, &bar.note, HPos::Left),
        ];
        plot.draw_series(words.map(|(x, gap, words, side)| {
            EmptyElement::at((x, middle)) + Text::new(words.clone(), (gap, 0), text(side))
        }))?;
    }
    Ok(())
}

/// A linear axis from zero, or a logarithmic one for values that span a wide range.
struct Axis {
    logarithmic: bool,
    range: Range<f64>,
}

impl Axis {
    fn over(values: impl Iterator<Item = f64> + Clone) -> Self {
        let least = values.clone().fold(f64::INFINITY, f64::min);
        let most = values.fold(f64::MIN_POSITIVE, f64::max);
        let logarithmic = least > 0.0 && most / least > 60.0;
        let range = if logarithmic {
            least.log10().floor()..most.log10() + 0.1
        } else {
            0.0..most * 1.05
        };
        Self { logarithmic, range }
    }

    fn place(&self, value: f64) -> f64 {
        if self.logarithmic {
            value.log10()
        } else {
            value
        }
    }

    /// Few enough that a logarithmic axis is marked at powers of ten only.
    fn ticks(&self) -> usize {
        if self.logarithmic {
            (self.range.end - self.range.start) as usize + 1
        } else {
            8
        }
    }

    fn label(&self, at: f64) -> String {
        short(if self.logarithmic {
            10_f64.powf(at)
        } else {
            at
        })
    }
}

fn draw_lines(area: &Area<'_>, chart: &Chart, records: &[&Record]) -> Result<()> {
    let x_of = |record: &Record| record.x.unwrap_or(0) as f64;
    let x = Axis::over(records.iter().map(|it| x_of(it)));
    let y = Axis::over(records.iter().map(|it| it.value));
    let mut plot = ChartBuilder::on(area)
        .caption(&chart.title, (FONT, 19))
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d(x.range.clone(), y.range.clone())?;
    plot.configure_mesh()
        .bold_line_style(GRID)
        .max_light_lines(0)
        .x_labels(x.ticks())
        .y_labels(y.ticks())
        .x_label_formatter(&|&at| x.label(at))
        .y_label_formatter(&|&at| y.label(at))
        .label_style((FONT, 15))
        .x_desc(&chart.x_label)
        .y_desc(format!("{} per operation", chart.unit))
        .draw()?;

    let (mut ours, mut peers) = (OURS.iter().cycle(), PEERS.iter().cycle());
    let mut seen = std::collections::HashSet::new();
    for first in records.iter().filter(|it| seen.insert(&it.name)) {
        let (colour, width) = match first.side {
            Side::Ours => (ours.next(), 3),
            Side::Peer => (peers.next(), 2),
        };
        let style = colour.unwrap_or(&BLACK).stroke_width(width);
        let series = records.iter().filter(|it| it.name == first.name);
        let points = series.map(|it| (x.place(x_of(it)), y.place(it.value)));
        plot.draw_series(LineSeries::new(points, style))?
            .label(&first.name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    plot.configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .background_style(WHITE.mix(0.8))
        .label_font((FONT, 15))
        .draw()?;
    Ok(())
}

/// About three significant digits.
fn short(value: f64) -> String {
    match value {
        1e6.. => format!("{}M", short(value / 1e6)),
        1e4.. => format!("{}k", short(value / 1e3)),
        100.0.. => format!("{value:.0}"),
        10.0.. => ((value * 10.0).round() / 10.0).to_string(),
        _ => ((value * 100.0).round() / 100.0).to_string(),
    }
}
