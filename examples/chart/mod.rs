//! Line charts for the examples that redraw a paper's figures.

use std::error::Error;
use std::path::Path;

use plotters::prelude::*;

pub type Outcome<T> = Result<T, Box<dyn Error>>;
pub type Curve = (&'static str, Vec<(f64, f64)>);

/// Draws the curves into an SVG file, and prints its name.
pub fn draw(
    path: &Path,
    title: &str,
    axes: [&str; 2],
    curves: &[Curve],
    corner: SeriesLabelPosition,
) -> Outcome<()> {
    const COLOURS: [RGBColor; 6] = [
        RGBColor(86, 180, 233),
        RGBColor(213, 94, 0),
        RGBColor(0, 100, 70),
        BLACK,
        RGBColor(204, 121, 167),
        RGBColor(230, 159, 0),
    ];
    let page = SVGBackend::new(path, (720, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    let points = || curves.iter().flat_map(|curve| &curve.1);
    let left = points().fold(f64::INFINITY, |least, point| least.min(point.0));
    let (right, top) =
        points().fold((0.0_f64, 0.0_f64), |most, point| (most.0.max(point.0), most.1.max(point.1)));
    let mut chart = ChartBuilder::on(&page)
        .caption(title, ("sans-serif", 20))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(left..right, 0.0..1.15 * top)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.1)).label_style(("sans-serif", 15));
    mesh.x_desc(axes[0]).y_desc(axes[1]).draw()?;
    for ((name, points), colour) in curves.iter().zip(COLOURS) {
        let pen = colour.stroke_width(2);
        let series = chart.draw_series(LineSeries::new(points.iter().copied(), pen))?;
        series.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], pen));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(corner).label_font(("sans-serif", 15));
    legend.background_style(WHITE.mix(0.85)).border_style(BLACK.mix(0.3)).draw()?;
    page.present()?;
    println!("{}", path.display());
    Ok(())
}
