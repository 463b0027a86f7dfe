//! Charts as SVG, in the shape of a slide.

mod axis;
mod clock;
mod draw;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use lindley::io::Origin;

use crate::failure::{Failure, Outcome};
use crate::output::{printable, write_file};
use crate::table::Unit;
use crate::values;

/// A series that stays under this share of the axis is too flat to read.
const FLAT: f64 = 0.12;
/// The point that lifts the pen, so that no line runs across closed hours.
pub const GAP: (f64, f64) = (f64::NAN, f64::NAN);

#[derive(Debug, Clone, clap::Args)]
pub struct PlotFlag {
    /// Draw the answer's curve into this file
    #[arg(long, value_name = "FILE.svg", value_parser = values::svg_path, help_heading = "Output")]
    pub plot: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dashes,
    /// Grey dashes, for a target or a bound. It takes none of the colours.
    Limit,
    /// A pale fill down to the axis, behind the lines.
    Area,
    Points,
    /// Points with a line through them.
    Dotted,
    /// Crosses on the horizontal axis, at the places that have no figure.
    Missing,
}

/// One chart. Values are in seconds, per second or shares; the axes pick readable units.
#[derive(Debug, Clone)]
pub struct Chart {
    title: String,
    x: (String, Unit),
    y: (String, Unit),
    /// The scale on the right, if a series has one of its own.
    second_y: Option<(String, Unit)>,
    origin: Origin,
    closed: Vec<(f64, f64)>,
    is_log: bool,
    series: Vec<Series>,
}

#[derive(Debug, Clone)]
struct Series {
    name: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
    /// Its place in the palette.
    colour: usize,
    is_on_second_y: bool,
}

impl Series {
    fn peak(&self) -> f64 {
        self.points.iter().map(|it| it.1.abs()).filter(|it| it.is_finite()).fold(0.0, f64::max)
    }
}

impl Chart {
    pub fn new(title: impl Display, x: (&str, Unit), y: (&str, Unit)) -> Self {
        Self {
            title: printable(&title.to_string()),
            x: (printable(x.0), x.1),
            y: (printable(y.0), y.1),
            second_y: None,
            origin: Origin::Elapsed,
            closed: Vec::new(),
            is_log: false,
            series: Vec::new(),
        }
    }

    pub fn with_log_y(self) -> Self {
        Self { is_log: true, ..self }
    }

    /// Takes a log scale if one of the curves so far would flatten another, and that hides no point.
    pub fn with_log_y_if_flat(self) -> Self {
        let curves = || self.series.iter().filter(|it| it.mark != Mark::Missing);
        let peaks = || curves().map(Series::peak).filter(|&it| it > 0.0);
        let is_flat = peaks().fold(f64::INFINITY, f64::min) < FLAT * peaks().fold(0.0, f64::max);
        let hides_any = curves().flat_map(|it| &it.points).any(|it| it.1 <= 0.0);
        Self { is_log: self.is_log || is_flat && !hides_any, ..self }
    }

    /// Shows the times as a clock and a calendar do, if they count from a midnight.
    pub fn with_clock(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// The stretches, in order, in which nothing is drawn. A clock gives the long ones no room.
    pub fn with_closed_hours(self, closed: Vec<(f64, f64)>) -> Self {
        Self { closed, ..self }
    }

    /// Adds a series in the next colour. A line breaks at a point that the axes cannot show, such
    /// as an infinite one or [`GAP`]. A series without a name is left out of the legend.
    pub fn with(
        mut self,
        mark: Mark,
        name: impl Display,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let coloured =
            self.series.iter().filter(|it| !matches!(it.mark, Mark::Limit | Mark::Missing));
        let colour = coloured.map(|it| it.colour + 1).max().unwrap_or(0);
        let (name, points) = (printable(&name.to_string()), points.into_iter().collect());
        self.series.push(Series { name, mark, points, colour, is_on_second_y: false });
        self
    }

    /// Adds a series in the colour of the one before, such as the dashed branch of a curve.
    pub fn and(
        self,
        mark: Mark,
        name: impl Display,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let mut chart = self.with(mark, name, points);
        if let [.., before, last] = &mut chart.series[..] {
            (last.colour, last.is_on_second_y) = (before.colour, before.is_on_second_y);
        }
        chart
    }

    /// Moves the last series to a scale of its own on the right, if it has another unit, or if it
    /// would flatten the others or they it.
    pub fn on_second_y_if_flat(mut self, y: (&str, Unit)) -> Self {
        if let Some((last, others)) =
            self.series.split_last_mut().filter(|it| !it.0.points.is_empty())
        {
            let (own, others) = (last.peak(), others.iter().map(Series::peak).fold(0.0, f64::max));
            if y.1 != self.y.1 || own.min(others) > 0.0 && own.min(others) < FLAT * own.max(others)
            {
                (last.is_on_second_y, self.second_y) = (true, Some((printable(y.0), y.1)));
            }
        }
        self
    }
}

/// Writes charts, one above another, into one file. One or two fill a slide of 16 by 9.
pub fn save(path: &Path, charts: &[Chart]) -> Outcome<()> {
    let refuse =
        |why: &dyn Display| Failure::usage(format_args!("the plot cannot be drawn: {why}"));
    if charts.is_empty() {
        return Err(refuse(&"none of its figures is a number"));
    }
    write_file(path, draw::svg(charts).map_err(|error| refuse(&error))?.as_bytes())
}
