//! The layout of a page of charts. The legend has a column of its own, so it covers no data.

use std::error::Error;

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use super::{Chart, Mark, Series, clock};

const WIDTH: f64 = 1280.0;
const HEIGHT: f64 = 720.0;
/// The back end rounds to whole units, so a pixel is several, and curves stay smooth.
const FINE: f64 = 4.0;
const TITLE: f64 = 22.0;
const TEXT: f64 = 17.0;
const LINE: f64 = 22.0;
/// The width of a letter over its height, in the widest of the usual fonts.
const LETTER: f64 = 0.6;
const MARGIN: f64 = 20.0;
const SAMPLE: f64 = 30.0;
const LEGEND_LETTERS: usize = 22;
const INK: RGBColor = RGBColor(40, 40, 40);
const GREY: RGBColor = RGBColor(110, 110, 110);
const GRID: RGBColor = RGBColor(226, 226, 226);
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

type Drawn = Result<(), Box<dyn Error>>;
type Point = (f64, f64);

pub(super) fn svg(charts: &[Chart]) -> Result<String, Box<dyn Error>> {
    let height = HEIGHT / charts.len().min(2) as f64;
    let panels: Vec<Panel> = charts.iter().map(|chart| Panel::new(chart, height)).collect();
    // All panels have the same sides, so that their times line up.
    let widest = |width: fn(&Panel) -> f64| panels.iter().map(width).fold(0.0, f64::max);
    let legend = WIDTH - MARGIN - widest(|it| it.legend_width());
    let right = legend - widest(|it| it.second_y.as_ref().map_or(30.0, |it| 10.0 + room_for(it)));
    let left = MARGIN + widest(|it| room_for(&it.y));
    let (size, mut svg) = ((WIDTH, height * charts.len() as f64), String::new());
    let fine = ((FINE * size.0) as u32, (FINE * size.1) as u32);
    {
        // The back end escapes all text for XML.
        let page = Page(SVGBackend::with_string(&mut svg, fine).into_drawing_area());
        page.0.fill(&WHITE)?;
        for (index, panel) in panels.iter().enumerate() {
            let top = index as f64 * height;
            let frame = Frame {
                left,
                right,
                top: page.title(&panel.chart.title, top)?,
                bottom: top + height - 62.0,
            };
            panel.draw_axes(&page, frame)?;
            panel.draw_series(&page, frame)?;
            panel.draw_legend(&page, legend, frame)?;
        }
        page.0.present()?;
    }
    let sized = |width: f64, height: f64| format!("width=\"{width}\" height=\"{height}\"");
    Ok(svg.replacen(&sized(fine.0.into(), fine.1.into()), &sized(size.0, size.1), 1))
}

/// The edges of the data's area, in pixels.
#[derive(Debug, Clone, Copy)]
struct Frame {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Frame {
    fn at(self, across: f64, up: f64) -> Point {
        (self.left + across * (self.right - self.left), self.bottom - up * (self.bottom - self.top))
    }
}

/// A chart with its axes, and the series that have something to show on them.
struct Panel<'a> {
    chart: &'a Chart,
    series: Vec<&'a Series>,
    x: Axis,
    y: Axis,
    second_y: Option<Axis>,
}

impl<'a> Panel<'a> {
    fn new(chart: &'a Chart, height: f64) -> Self {
        let shown = |series: &'a Series| {
            let is_log = chart.is_log && !series.is_on_second_y && series.mark != Mark::Missing;
            series
                .points
                .iter()
                .filter(move |(x, y)| x.is_finite() && y.is_finite() && (*y > 0.0 || !is_log))
        };
        let series: Vec<&Series> =
            chart.series.iter().filter(|it| shown(it).next().is_some()).collect();
        let xs: Vec<f64> = series.iter().flat_map(|it| shown(it)).map(|it| it.0).collect();
        let ys = |is_second: bool| -> Vec<f64> {
            let own = series
                .iter()
                .filter(|it| it.is_on_second_y == is_second && it.mark != Mark::Missing);
            own.flat_map(|it| shown(it)).map(|it| it.1).collect()
        };
        // A level that never changes must not lie on the frame's upper edge.
        let roomy: Vec<f64> =
            ys(true).into_iter().flat_map(|it| [it, (1.1 * it).ceil().min(2.0 * it)]).collect();
        let ticks = if height < HEIGHT { 6 } else { 10 };
        let vertical = if chart.is_log { Axis::logarithmic } else { Axis::vertical };
        Self {
            x: clock::axis(chart.origin, &xs, &chart.closed)
                .unwrap_or_else(|| Axis::horizontal(&chart.x, &xs, 10)),
            y: vertical(&chart.y, &ys(false), ticks),
            second_y: chart.second_y.as_ref().map(|it| Axis::vertical(it, &roomy, ticks)),
            chart,
            series,
        }
    }

    fn draw_axes(&self, page: &Page, frame: Frame) -> Drawn {
        for (value, name) in &self.x.ticks {
            let (x, y) = frame.at(self.x.place(*value), 0.0);
            page.line(&[(x, y + 5.0), (x, frame.top)], GRID, 1.0)?;
            page.text(name, (x, y + 18.0), HPos::Center, INK)?;
        }
        page.text(&self.x.label, (frame.at(0.5, 0.0).0, frame.bottom + 44.0), HPos::Center, INK)?;
        for (value, name) in &self.x.lower_ticks {
            page.text(
                name,
                (frame.at(self.x.place(*value), 0.0).0, frame.bottom + 44.0),
                HPos::Center,
                INK,
            )?;
        }
        for (value, name) in &self.y.ticks {
            let (x, y) = frame.at(0.0, self.y.place(*value));
            page.line(&[(x - 5.0, y), (frame.right, y)], GRID, 1.0)?;
            page.text(name, (x - 10.0, y), HPos::Right, INK)?;
        }
        page.upright(&self.y.label, MARGIN + 6.0, frame, INK)?;
        if let Some(axis) = &self.second_y {
            let colour =
                self.series.iter().find(|it| it.is_on_second_y).map_or(INK, |it| colour(it));
            for (value, name) in &axis.ticks {
                let (x, y) = frame.at(1.0, axis.place(*value));
                page.line(&[(x, y), (x + 5.0, y)], colour, 1.0)?;
                page.text(name, (x + 10.0, y), HPos::Left, colour)?;
            }
            page.line(&[frame.at(1.0, 0.0), frame.at(1.0, 1.0)], colour, 1.0)?;
            page.upright(&axis.label, frame.right + room_for(axis) - 16.0, frame, colour)?;
        }
        page.line(&[frame.at(0.0, 1.0), frame.at(0.0, 0.0), frame.at(1.0, 0.0)], GREY, 1.0)
    }

    fn draw_series(&self, page: &Page, frame: Frame) -> Drawn {
        let mut layers = self.series.clone();
        layers.sort_by_key(|it| {
            (it.mark != Mark::Area, it.mark != Mark::Limit, it.mark == Mark::Points)
        });
        for series in layers {
            let axis = self.second_y.as_ref().filter(|_| series.is_on_second_y).unwrap_or(&self.y);
            let up = |y: f64| if series.mark == Mark::Missing { 0.0 } else { axis.place(y) };
            let points: Vec<Point> =
                series.points.iter().map(|&(x, y)| frame.at(self.x.place(x), up(y))).collect();
            for run in points.split(|(x, y)| !(x + y).is_finite()).filter(|run| !run.is_empty()) {
                page.mark(series, run, frame.bottom)?;
            }
        }
        Ok(())
    }

    /// Each named series, with the lines of its name.
    fn legend(&self) -> impl Iterator<Item = (&Series, Vec<String>)> {
        self.series.iter().filter(|it| !it.name.is_empty()).map(|&it| {
            let side = if it.is_on_second_y { " (right)" } else { "" };
            (it, wrapped(&format!("{}{side}", it.name), LEGEND_LETTERS, 4))
        })
    }

    fn legend_width(&self) -> f64 {
        self.legend()
            .flat_map(|it| it.1)
            .map(|line| SAMPLE + 10.0 + width_of(&line))
            .fold(0.0, f64::max)
    }

    fn draw_legend(&self, page: &Page, left: f64, frame: Frame) -> Drawn {
        let (mut y, count) = (frame.top + 8.0, self.legend().count());
        for (index, (series, lines)) in self.legend().enumerate() {
            if y + lines.len() as f64 * LINE > frame.bottom + 40.0 && index + 1 < count {
                return page.text(
                    &format!("and {} more", count - index),
                    (left, y),
                    HPos::Left,
                    INK,
                );
            }
            match series.mark {
                Mark::Points | Mark::Missing => page.mark(series, &[(left + 0.5 * SAMPLE, y)], y),
                Mark::Area => {
                    page.mark(series, &[(left, y - 7.0), (left + SAMPLE, y - 7.0)], y + 7.0)
                }
                _ => page.mark(series, &[(left, y), (left + SAMPLE, y)], y),
            }?;
            for line in lines {
                page.text(&line, (left + SAMPLE + 10.0, y), HPos::Left, INK)?;
                y += LINE;
            }
            y += 6.0;
        }
        Ok(())
    }
}

/// A drawing in pixels.
struct Page<'a>(DrawingArea<SVGBackend<'a>, Shift>);

impl Page<'_> {
    /// Gives the height at which the data can start.
    fn title(&self, title: &str, mut top: f64) -> Result<f64, Box<dyn Error>> {
        for line in wrapped(title, ((WIDTH - 2.0 * MARGIN) / (LETTER * TITLE)) as usize, 2) {
            top += 28.0;
            self.0.draw_text(&line, &style(TITLE, HPos::Left, INK), fine((MARGIN, top)))?;
        }
        Ok(top + 32.0)
    }

    fn text(&self, text: &str, at: Point, side: HPos, colour: RGBColor) -> Drawn {
        Ok(self.0.draw_text(text, &style(TEXT, side, colour), fine(at))?)
    }

    /// The label of a vertical axis, made smaller if it would pass the panel.
    fn upright(&self, text: &str, x: f64, frame: Frame, colour: RGBColor) -> Drawn {
        let size = TEXT * ((frame.bottom - frame.top + 50.0) / width_of(text)).clamp(0.6, 1.0);
        let style = style(size, HPos::Center, colour).transform(FontTransform::Rotate270);
        Ok(self.0.draw_text(text, &style, fine((x, frame.at(0.0, 0.5).1)))?)
    }

    fn line(&self, points: &[Point], colour: RGBColor, width: f64) -> Drawn {
        let points: Vec<_> = points.iter().copied().map(fine).collect();
        Ok(self.0.draw(&PathElement::new(points, colour.stroke_width((FINE * width) as u32)))?)
    }

    /// One unbroken run of a series. An area is filled down to `floor`.
    fn mark(&self, series: &Series, run: &[Point], floor: f64) -> Drawn {
        let (colour, points) =
            (colour(series), || run.iter().copied().map(fine).collect::<Vec<_>>());
        let dots = |radius: f64| -> Drawn {
            let dot = |at| self.0.draw(&Circle::new(at, (FINE * radius) as u32, colour.filled()));
            Ok(points().into_iter().try_for_each(dot)?)
        };
        match series.mark {
            Mark::Missing => run.iter().try_for_each(|&(x, y)| {
                [-6.0, 6.0].into_iter().try_for_each(|it| {
                    self.line(&[(x - 6.0, y + it), (x + 6.0, y - it)], colour, 2.5)
                })
            }),
            Mark::Points if series.points.len() <= 30 => dots(6.0),
            Mark::Points => dots(3.5),
            _ if run.len() == 1 => dots(3.5),
            Mark::Line => self.line(run, colour, 2.5),
            Mark::Dotted => self.line(run, colour, 2.5).and_then(|()| dots(4.0)),
            Mark::Dashes | Mark::Limit => {
                let pen = colour.stroke_width(
                    (FINE * if series.mark == Mark::Limit { 1.75 } else { 2.5 }) as u32,
                );
                Ok(self.0.draw(&DashedPathElement::new(
                    points(),
                    (FINE * 8.0) as u32,
                    (FINE * 4.0) as u32,
                    pen,
                ))?)
            }
            Mark::Area => {
                let feet = [run[run.len() - 1], run[0]].map(|(x, _)| fine((x, floor)));
                Ok(self
                    .0
                    .draw(&Polygon::new([points(), feet.to_vec()].concat(), colour.mix(0.25)))?)
            }
        }
    }
}

fn colour(series: &Series) -> RGBColor {
    match series.mark {
        Mark::Limit | Mark::Missing => GREY,
        _ => COLOURS[series.colour % COLOURS.len()],
    }
}

fn fine((x, y): Point) -> (i32, i32) {
    ((FINE * x).round() as i32, (FINE * y).round() as i32)
}

fn style(size: f64, side: HPos, colour: RGBColor) -> TextStyle<'static> {
    // The back end divides a font's size by 1.24.
    ("sans-serif", 1.24 * FINE * size).into_font().color(&colour).pos(Pos::new(side, VPos::Center))
}

fn width_of(text: &str) -> f64 {
    text.chars().count() as f64 * LETTER * TEXT
}

/// The width that a vertical axis takes, with its ticks and its label.
fn room_for(axis: &Axis) -> f64 {
    axis.ticks.iter().map(|tick| width_of(&tick.1)).fold(0.0, f64::max) + 42.0
}

/// At most so many lines of so many letters. What is left out shows as an ellipsis.
fn wrapped(text: &str, letters: usize, most_lines: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let count = lines.len();
        match lines.last_mut() {
            Some(line)
                if count == most_lines || line.chars().count() + word.chars().count() < letters =>
            {
                *line += &format!(" {word}");
            }
            _ => lines.push(word.into()),
        }
    }
    let cut = |line: String| match line.chars().count() > letters {
        true => line.chars().take(letters - 1).chain(['…']).collect(),
        false => line,
    };
    lines.into_iter().map(cut).collect()
}
