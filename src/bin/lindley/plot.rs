//! Line charts as SVG.

use std::error::Error;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::failure::{Failure, Outcome};
use crate::output::{printable, write_file};
use crate::table::{self, Unit};
use crate::values;

const PANEL: (u32, u32) = (860, 480);
const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

#[derive(Debug, Clone, clap::Args)]
pub struct PlotFlag {
    /// Draw the answer's curve into this file
    #[arg(long, value_name = "FILE.svg", value_parser = values::svg_path, help_heading = "Output")]
    pub plot: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// For a target or a bound.
    Dashes,
    Points,
    /// Points with a line through them.
    Dotted,
}

/// One chart. Values are in seconds, per second or shares; the axes pick readable units.
#[derive(Debug, Clone)]
pub struct Chart {
    title: String,
    x: (String, Unit),
    y: (String, Unit),
    is_log: bool,
    series: Vec<Series>,
}

#[derive(Debug, Clone)]
struct Series {
    name: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

impl Chart {
    pub fn new(title: impl Display, x: (&str, Unit), y: (&str, Unit)) -> Self {
        let (x, y) = ((printable(x.0), x.1), (printable(y.0), y.1));
        Self { title: printable(&title.to_string()), x, y, is_log: false, series: Vec::new() }
    }

    pub fn with_log_y(self) -> Self {
        Self { is_log: true, ..self }
    }

    /// Adds a series. Points that the axes cannot show, such as infinite ones, are left out.
    pub fn with(
        mut self,
        mark: Mark,
        name: impl Display,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let (name, points) = (printable(&name.to_string()), points.into_iter().collect());
        self.series.push(Series { name, mark, points });
        self
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<(), Box<dyn Error>> {
        let shown = |series: &Series| -> Vec<(f64, f64)> {
            let placed = |&(x, y): &(f64, f64)| (x, if self.is_log { y.log10() } else { y });
            series
                .points
                .iter()
                .map(placed)
                .filter(|(x, y)| x.is_finite() && y.is_finite())
                .collect()
        };
        let mut all: Vec<_> = self.series.iter().flat_map(shown).collect();
        let (left, right) = span(all.iter().map(|point| point.0));
        let floor = (!self.is_log).then_some(0.0);
        let (low, high) = span(all.iter().map(|point| point.1).chain(floor));
        let (x_name, x_scale) = axis(&self.x, right.abs().max(left.abs()));
        let (y_name, y_scale, bottom, top) = if self.is_log {
            (self.y.0.clone(), 1.0, (low + 1e-6).floor(), high.max(low + 1e-3).ceil())
        } else {
            let (name, scale) = axis(&self.y, high.abs().max(low.abs()));
            (name, scale, low / scale, (high + 0.08 * (high - low)) / scale)
        };
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, (FONT, 20))
            .margin(16)
            .margin_right(32)
            .x_label_area_size(48)
            .y_label_area_size(84)
            .build_cartesian_2d(left / x_scale..right / x_scale, bottom..top)?;
        let y_label = |&y: &f64| match self.is_log {
            true if (y - y.round()).abs() > 1e-9 => String::new(),
            true => self.y.1.show(10f64.powf(y.round())),
            false => table::rounded(y, 6),
        };
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.1))
            .y_labels(if self.is_log { (top - bottom + 1.0).min(12.0) as usize } else { 10 })
            .label_style((FONT, 15))
            .x_label_formatter(&|&x| table::rounded(x, 8))
            .y_label_formatter(&y_label)
            .x_desc(x_name)
            .y_desc(y_name)
            .draw()?;
        for (series, colour) in self.series.iter().zip(COLOURS.into_iter().cycle()) {
            let points: Vec<_> =
                shown(series).iter().map(|(x, y)| (x / x_scale, y / y_scale)).collect();
            let (pen, dot) = (colour.stroke_width(2), colour.filled());
            let drawn = match series.mark {
                _ if points.is_empty() => continue,
                Mark::Line => chart.draw_series(LineSeries::new(points, pen))?,
                Mark::Dotted => {
                    chart.draw_series(LineSeries::new(points, pen.filled()).point_size(3))?
                }
                Mark::Dashes => chart.draw_series(DashedLineSeries::new(points, 6, 5, pen))?,
                Mark::Points => {
                    chart.draw_series(points.iter().map(|&at| Circle::new(at, 4, dot)))?
                }
            };
            if series.name.is_empty() {
                continue;
            }
            drawn.label(&series.name).legend(move |(x, y)| match series.mark {
                Mark::Points => Circle::new((x + 9, y), 4, dot).into_dyn(),
                _ => PathElement::new([(x, y), (x + 18, y)], pen).into_dyn(),
            });
        }
        if self.series.iter().all(|series| series.name.is_empty()) {
            return Ok(());
        }
        // The legend goes to the upper corner that the curves leave more free.
        all.retain(|point| point.1 > low + 0.7 * (high - low));
        let crowding =
            |near: f64| all.iter().filter(|at| (at.0 - near).abs() < 0.3 * (right - left)).count();
        let is_left_free = crowding(left) < crowding(right);
        chart
            .configure_series_labels()
            .position(if is_left_free {
                SeriesLabelPosition::UpperLeft
            } else {
                SeriesLabelPosition::UpperRight
            })
            .label_font((FONT, 15))
            .background_style(WHITE.mix(0.85))
            .border_style(BLACK.mix(0.3))
            .draw()?;
        Ok(())
    }
}

/// Writes charts, one above another, into one file.
pub fn save(path: &Path, charts: &[Chart]) -> Outcome<()> {
    if charts.is_empty() {
        return Err(Failure::usage("the plot cannot be drawn: none of its figures is a number"));
    }
    let mut svg = String::new();
    let mut draw = || -> Result<(), Box<dyn Error>> {
        let size = (PANEL.0, PANEL.1 * charts.len() as u32);
        // The back end escapes all text for XML.
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        for (chart, area) in charts.iter().zip(page.split_evenly((charts.len(), 1))) {
            chart.draw(&area)?;
        }
        Ok(page.present()?)
    };
    draw().map_err(|error| Failure::usage(format_args!("the plot cannot be drawn: {error}")))?;
    write_file(path, svg.as_bytes())
}

/// The least and greatest value, moved apart if ticks could not tell them from each other.
fn span(values: impl Iterator<Item = f64>) -> (f64, f64) {
    match values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
        None | Some((0.0, 0.0)) => (0.0, 1.0),
        Some((low, high)) => (low, high.max(low + 1e-9 * low.abs())),
    }
}

/// An axis's label with its unit, and that unit's size.
fn axis((name, unit): &(String, Unit), greatest: f64) -> (String, f64) {
    let (symbol, size) = match unit {
        Unit::Time => table::time_unit(greatest),
        Unit::Rate if greatest >= 1.0 => ("per second", 1.0),
        Unit::Rate => ("per hour", 1.0 / 3600.0),
        Unit::Share => ("%", 0.01),
        Unit::Plain => return (name.clone(), 1.0),
    };
    (format!("{name} ({symbol})"), size)
}
