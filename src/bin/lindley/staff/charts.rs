//! The plots of `staff`.

use lindley::evaluate::{Key, Part};
use lindley::varying::Roster;
use lindley::{Figure, MethodKind};

use super::sheet::Sheet;
use crate::figures::{label, unit_of};
use crate::plot::{Chart, GAP, Mark};
use crate::table::Unit;

impl Sheet<'_> {
    pub fn charts(&self) -> Vec<Chart> {
        vec![self.servers_chart(), self.service_chart()]
    }

    fn servers_chart(&self) -> Chart {
        let steps = |values: Vec<f64>| self.steps(|index| Some(values[index]));
        let counts = |counts: &[u64]| steps(counts.iter().map(|&it| it as f64).collect());
        let (servers, staff) = (self.roster.servers(), self.roster.staff());
        let (title, name, staff) = match servers == staff {
            true => ("Servers in each interval", "servers", Vec::new()),
            false => {
                ("Staff and servers in each interval", "servers, after shrinkage", counts(&staff))
            }
        };
        let needed = self.needed.map(Roster::servers).map(counts).unwrap_or_default();
        self.over_time(title, (if staff.is_empty() { "servers" } else { "people" }, Unit::Plain))
            .with(Mark::Line, name, counts(servers))
            .and(Mark::Area, "offered load", steps(self.roster.forecast().offered_loads()))
            .with(Mark::Line, "staff to schedule", staff)
            .with(Mark::Dashes, "servers needed", needed)
    }

    /// The figure of the first target that the intervals have, or else their first figure.
    fn service_chart(&self) -> Chart {
        let figures = || self.evaluation.iter().filter_map(|(key, _)| key.measure().figure());
        let target = self
            .targets
            .iter()
            .find(|it| figures().any(|figure| figure == it.figure().over_all_jobs()));
        let figure = target
            .map(|it| it.figure().over_all_jobs())
            .or(figures().next())
            .unwrap_or(Figure::MeanWait);
        let intervals = self.roster.forecast().intervals();
        let by_interval = |wanted: Figure, values: &mut dyn Iterator<Item = (Key, f64)>| {
            let mut found = vec![None; intervals.len()];
            for (key, value) in values.filter(|it| it.0.measure() == wanted.into()) {
                if let Part::Interval(index) = key.part() {
                    found[index] = Some(value);
                }
            }
            found
        };
        let answered = |figure: Figure| {
            let values =
                by_interval(figure, &mut self.evaluation.iter().map(|(key, it)| (key, it.value())));
            self.steps(|index| values[index])
        };
        let checked = self.evaluation.check().into_iter().flat_map(|report| report.comparisons());
        let checked =
            by_interval(figure, &mut checked.map(|row| (row.key(), row.estimate().value())));
        let checked = intervals
            .iter()
            .zip(checked)
            .filter_map(|(it, value)| Some((it.start() + 0.5 * it.duration(), value?)));
        let limit = self.steps(|_| target.map(|it| it.limit()));
        let (name, kind) =
            (label(figure), self.evaluation.method().map_or(MethodKind::Exact, |it| it.kind()));
        let title = match figure {
            Figure::ServiceLevel(within) => format!(
                "The share of each interval's arrivals that start within {}",
                Unit::Time.show(within)
            ),
            _ => format!("The {name} in each interval"),
        };
        self.over_time(&title, (&name, unit_of(figure)))
            .with(Mark::Line, format_args!("{name} ({kind})"), answered(figure))
            .with(Mark::Points, "simulated in the check", checked)
            .with(Mark::Limit, "target", limit)
    }

    fn over_time(&self, title: &str, y: (&str, Unit)) -> Chart {
        let open = self.steps(|_| Some(0.0));
        let closed = open.windows(3).filter(|it| it[1].0.is_nan()).map(|it| (it[0].0, it[2].0));
        Chart::new(title, ("time", Unit::Time), y)
            .with_clock(self.counts.summary().origin())
            .with_closed_hours(closed.collect())
    }

    /// Each open interval's value as a level, with nothing across the hours that are closed.
    fn steps(&self, value: impl Fn(usize) -> Option<f64>) -> Vec<(f64, f64)> {
        let (mut points, mut end) = (Vec::new(), f64::NEG_INFINITY);
        for (index, interval) in self.roster.forecast().intervals().iter().enumerate() {
            let is_open = interval.arrivals() > 0.0 || self.roster.servers()[index] > 0;
            let Some(value) = value(index).filter(|_| is_open) else { continue };
            let start = interval.start();
            points.extend((start - end > 1e-6 * interval.duration()).then_some(GAP));
            end = start + interval.duration();
            points.extend([(start, value), (end, value)]);
        }
        points
    }
}
