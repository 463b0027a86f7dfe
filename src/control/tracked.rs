//! What the cap controller learns of one application, and the demand that follows.

use super::backlog::Backlog;
use super::work::WorkEstimate;
use super::{Application, Arima, MOST_RECORDS, Measurement, Outlook, Request};
use crate::error::Result;
use crate::numeric::ceil_exact;

/// The plan is cautious, and under hard caps what one class holds idle is lost to the others.
const LEAST_HEADROOM: f64 = 0.8;
const MOST_HEADROOM: f64 = 4.0;
/// The median size of a standard normal error.
const MEDIAN_ERROR: f64 = 0.6745;
const DISPERSION_STEP: f64 = 1.05;
/// The share of the way that the usual number of completions moves to the latest.
const SMOOTHING: f64 = 0.1;

/// An application and what has been learnt of it.
#[derive(Debug, Clone)]
pub(super) struct Tracked {
    pub(super) application: Application,
    interval: f64,
    pub(super) arrivals: Arima,
    backlog: Backlog,
    /// The forecast's usual error, as a multiple of that of Poisson arrivals.
    dispersion: f64,
    work: WorkEstimate,
    /// The cap that is in force.
    cap: f64,
    usual_completions: f64,
    pub(super) headroom: f64,
    /// The intervals for which records that were short of CPU may still be leaving.
    starved_for: u64,
}

impl Tracked {
    pub(super) fn new(
        application: &Application,
        interval: f64,
        forecaster: &Arima,
    ) -> Result<Self> {
        Ok(Self {
            application: *application,
            interval,
            arrivals: forecaster.clone(),
            backlog: Backlog::new(&application.class, interval),
            dispersion: 1.0,
            work: WorkEstimate::new(application)?,
            cap: 0.0,
            usual_completions: 0.0,
            headroom: 1.0,
            starved_for: 0,
        })
    }

    pub(super) fn observe(&mut self, measured: &Measurement<'_>, gain: f64) -> Result<()> {
        self.count_arrivals(measured.arrivals)?;
        let waiting = self.backlog.records();
        let departures = (waiting + measured.arrivals - measured.backlog).max(0.0);
        self.work.check(waiting, departures, self.cap * self.interval);
        self.work.count(measured.loop_counts);
        self.backlog.advance(measured.arrivals, measured.backlog);
        self.feed_back(measured, gain);
        Ok(())
    }

    pub(super) fn request(&self, forecast_factor: f64) -> Request {
        let application = &self.application;
        let arrivals = (forecast_factor * self.arrivals.forecast()).min(MOST_RECORDS);
        let outlook = Outlook {
            interval: self.interval,
            arrivals,
            forecast_error: (self.dispersion * arrivals.sqrt()).min(MOST_RECORDS),
            backlog: self.backlog.records(),
            // The cohorts have their own ages.
            backlog_age: Some(0.0),
            mean_work: self.work.mean(),
            work_scv: application.work_scv,
        };
        let clearing = self.backlog.cap_to_clear(&outlook, &application.class);
        let demand = self.headroom * outlook.least_cap(&application.class).max(clearing);
        Request { demand, ..application.request }
    }

    pub(super) fn receive(&mut self, cap: f64, demand: f64) {
        self.cap = cap;
        // The margin is for the rounding that keeps the caps within the budget.
        self.starved_for = if cap < demand * (1.0 - 1e-9) {
            (1.0 + ceil_exact(self.application.class.delay_target() / self.interval)) as u64
        } else {
            self.starved_for.saturating_sub(1)
        };
    }

    /// The dispersion tracks the median error. A mean square would keep the edge of one burst in
    /// every cap for a minute.
    fn count_arrivals(&mut self, arrivals: f64) -> Result<()> {
        let forecast = self.arrivals.forecast();
        let median_error = MEDIAN_ERROR * self.dispersion * forecast.max(1.0).sqrt();
        let is_wider = (arrivals - forecast).abs() > median_error;
        let step = if is_wider { DISPERSION_STEP } else { DISPERSION_STEP.recip() };
        self.dispersion = (self.dispersion * step).max(1.0);
        self.arrivals.observe(arrivals)
    }

    fn feed_back(&mut self, measured: &Measurement<'_>, gain: f64) {
        if measured.completions == 0.0 {
            return;
        }
        let pull = if self.usual_completions == 0.0 { 1.0 } else { SMOOTHING };
        self.usual_completions += pull * (measured.completions - self.usual_completions);
        let allowed = (1.0 - self.application.class.compliance()) * measured.completions;
        let excess = (measured.violations - allowed) / self.usual_completions;
        if excess < 0.0 || self.starved_for == 0 {
            self.headroom =
                (self.headroom * (gain * excess).exp()).clamp(LEAST_HEADROOM, MOST_HEADROOM);
        }
    }
}
