//! A queue's figures under their fixed keys, whatever their source: a formula, a replay, a class
//! or a station.

use lindley::{Figure, Method, SteadyState, Target};

use crate::answer::Answer;
use crate::failure::Outcome;
use crate::table::Unit;
use crate::values;

const USUAL_QUANTILES: [f64; 3] = [0.5, 0.95, 0.99];

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Figures")]
pub struct FigureFlags {
    /// A percentile of wait and response to show, as 0.99 or p99; repeats [default: p50, p95, p99]
    #[arg(long, value_name = "P", value_parser = values::probability)]
    pub quantile: Vec<f64>,
    /// Show the service level: the share of arrivals that start service within this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    pub within: Option<f64>,
}

impl FigureFlags {
    /// The quantiles asked for, or the usual ones, and then those of the targets.
    pub fn quantiles(&self, targets: &[Target]) -> Vec<f64> {
        let mut quantiles =
            if self.quantile.is_empty() { USUAL_QUANTILES.to_vec() } else { self.quantile.clone() };
        for figure in targets.iter().map(|target| target.figure().over_all_jobs()) {
            if let Figure::WaitQuantile(p) | Figure::ResponseQuantile(p) = figure
                && !quantiles.contains(&p)
            {
                quantiles.push(p);
            }
        }
        quantiles
    }

    /// The basic figures, those asked for, and those of the targets.
    pub fn figures(&self, targets: &[Target]) -> Vec<Figure> {
        let quantiles = self.quantiles(targets);
        let mut figures = Figure::BASIC.to_vec();
        figures.extend(self.within.map(Figure::ServiceLevel));
        figures.extend(quantiles.iter().copied().map(Figure::WaitQuantile));
        figures.extend(quantiles.iter().copied().map(Figure::ResponseQuantile));
        figures
    }
}

impl Answer {
    /// Adds `figures`, with the value and method that `source` gives for each. The table leaves
    /// out a loss that is 0.
    pub fn figures(
        &mut self,
        figures: &[Figure],
        source: impl Fn(Figure) -> lindley::Result<(f64, Method)>,
    ) -> Outcome<&mut Self> {
        for &figure in figures {
            let (key, found) = (key_of(figure), source(figure));
            let is_loss =
                matches!(figure, Figure::BlockingProbability | Figure::AbandonProbability);
            let is_idle = is_loss && matches!(found, Ok((0.0, _)));
            self.try_figure(&key, unit_of(figure), found)?;
            if is_idle {
                self.keep_rows(|row| row != key);
            }
            let (list, label, argument) = match figure {
                Figure::WaitQuantile(p) => ("wait_quantiles", "p", p.into()),
                Figure::ResponseQuantile(p) => ("response_quantiles", "p", p.into()),
                Figure::ServedWaitQuantile(p) => ("served_wait_quantiles", "p", p.into()),
                Figure::ServedResponseQuantile(p) => ("served_response_quantiles", "p", p.into()),
                Figure::StateProbability(jobs) => ("state_probabilities", "jobs", jobs.into()),
                _ => continue,
            };
            self.move_to_list(&key, list, label, argument);
        }
        Ok(self)
    }

    /// Adds `figures` of a solved queue, and its warnings.
    pub fn steady_state(&mut self, figures: &[Figure], steady: &SteadyState) -> Outcome<&mut Self> {
        self.warn_all(steady.warnings())
            .figures(figures, |figure| Ok((steady.figure(figure)?, steady.method_of(figure))))
    }
}

pub fn key_of(figure: Figure) -> String {
    match figure {
        Figure::ServiceLevel(_) => "service_level".into(),
        figure => figure.to_string(),
    }
}

pub fn unit_of(figure: Figure) -> Unit {
    match figure.over_all_jobs() {
        Figure::MeanWait | Figure::MeanResponse => Unit::Time,
        Figure::WaitQuantile(_) | Figure::ResponseQuantile(_) => Unit::Time,
        Figure::Throughput => Unit::Rate,
        Figure::MeanQueueLength | Figure::MeanInSystem => Unit::Plain,
        _ => Unit::Share,
    }
}
