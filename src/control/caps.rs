//! The controller that sets CPU caps.

use super::backlog::Backlog;
use super::work::WorkEstimate;
use super::{
    Allocation, Application, Arima, Budget, MOST_RECORDS, Measurement, Outlook, Request,
    require_signal,
};
use crate::error::{Error, Result};
use crate::numeric::ceil_exact;
use crate::require;

/// The plan is cautious, and under hard caps what one class holds idle is lost to the others.
const LEAST_HEADROOM: f64 = 0.8;
const MOST_HEADROOM: f64 = 4.0;
/// The median size of a standard normal error.
const MEDIAN_ERROR: f64 = 0.6745;
const DISPERSION_STEP: f64 = 1.05;
/// The share of the way that the usual number of completions moves to the latest.
const SMOOTHING: f64 = 0.1;

/// Sets each application's CPU cap once an interval, so that classes of higher weight keep their
/// delay targets when there is not enough for all.
///
/// A [`step`](Self::step) forecasts each application's arrivals ([`Arima`]), estimates its loop
/// count ([`MeanEstimator`](super::MeanEstimator)), takes the least cap that meets its class
/// ([`Outlook`]), multiplies that by its headroom, and divides the cores. It knows the backlog's
/// age from the arrivals that it has seen; a backlog from before those is due at once.
///
/// On each host the weights are served **in order**: a class gets only what the demands of all
/// higher weights leave, and may get nothing. Among equal weights, [`Budget::allocate`]'s knapsack
/// decides. [`Application::with_max_cap`] bounds what one application can take from the others.
///
/// ```
/// use lindley::control::{Application, Budget, CapController, Measurement, QosClass};
///
/// let gold = QosClass::new(0.5, 0.99)?.with_weight(3.0)?;
/// let bronze = QosClass::new(2.0, 0.5)?;
/// let applications = [Application::new(gold, 0.01)?, Application::new(bronze, 0.01)?];
/// let mut controller = CapController::new(Budget::new(&[2.0])?, 1.0, &applications)?;
///
/// // Each second: the arrivals and the backlog of each application.
/// let measured = [Measurement::new(120.0, 5.0)?, Measurement::new(120.0, 300.0)?];
/// let allocation = controller.step(&measured)?;
/// assert_eq!(allocation.granted(), [true, false]);
/// assert!(allocation.caps().iter().sum::<f64>() <= 2.0);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// The **headroom** is the feedback. It starts at 1 and stays from 0.8 to 4. Each interval its logarithm moves by
/// gain × (violations - allowed violations) / (usual completions), so it settles where the class
/// is just met, whatever the model has wrong. It does not rise for violations that follow from a
/// demand that was refused or cut, since asking for more would not have helped.
#[derive(Debug, Clone)]
pub struct CapController {
    budget: Budget,
    interval: f64,
    gain: f64,
    forecast_factor: f64,
    tracked: Vec<Tracked>,
}

/// An application and what has been learnt of it.
#[derive(Debug, Clone)]
struct Tracked {
    application: Application,
    arrivals: Arima,
    backlog: Backlog,
    /// The forecast's usual error, as a multiple of that of Poisson arrivals.
    dispersion: f64,
    work: WorkEstimate,
    /// The cap that is in force.
    cap: f64,
    usual_completions: f64,
    headroom: f64,
    /// The intervals for which records that were short of CPU may still be leaving.
    starved_for: u64,
}

impl CapController {
    /// A controller that is called every `interval`. It forecasts by ARIMA(2, 0, 2), estimates
    /// loop counts to 10% with a risk of 5%, and has a feedback gain of 0.1.
    pub fn new(budget: Budget, interval: f64, applications: &[Application]) -> Result<Self> {
        let interval = require::scale("the interval", interval)?;
        require::not_empty("applications", applications)?;
        // Whatever the budget could refuse, it refuses now.
        budget.allocate(&applications.iter().map(|each| each.request).collect::<Vec<_>>())?;
        let tracked = applications.iter().map(|each| Tracked::new(each, interval));
        let tracked = tracked.collect::<Result<_>>()?;
        Ok(Self { budget, interval, gain: 0.1, forecast_factor: 1.0, tracked })
    }

    /// Gives every application a copy of this forecaster.
    pub fn with_forecaster(mut self, forecaster: &Arima) -> Self {
        self.tracked.iter_mut().for_each(|each| each.arrivals = forecaster.clone());
        self
    }

    /// Sets the gain of the feedback from violations to headroom, from 0 (none) to 1.
    pub fn with_feedback_gain(self, gain: f64) -> Result<Self> {
        Ok(Self { gain: require::share("the feedback gain", gain)?, ..self })
    }

    /// Multiplies every forecast by a factor from 0 to 100: a safety margin, or an error put in
    /// on purpose to measure the [`sensitivity`].
    pub fn with_forecast_factor(self, factor: f64) -> Result<Self> {
        let forecast_factor = require::within("the forecast factor", factor, 0.0..=100.0)?;
        Ok(Self { forecast_factor, ..self })
    }

    /// Takes one measurement for each application, in their order, and returns the caps for the
    /// next interval. After an error the controller is as it was.
    pub fn step(&mut self, measurements: &[Measurement<'_>]) -> Result<Allocation> {
        require::same_length(
            "measurements",
            measurements.len(),
            "applications",
            self.tracked.len(),
        )?;
        for (index, (each, measured)) in self.tracked.iter().zip(measurements).enumerate() {
            let most = each.application.most_passes;
            if let Some(count) = measured.loop_counts.iter().find(|&&count| count > most) {
                let name = format!("a loop count of application {index}");
                return Err(Error::invalid(name, count, format_args!("at most {most}")));
            }
        }
        let mut requests = Vec::with_capacity(self.tracked.len());
        for (each, measured) in self.tracked.iter_mut().zip(measurements) {
            each.count_arrivals(measured.arrivals)?;
            let waiting = each.backlog.records();
            let departures = (waiting + measured.arrivals - measured.backlog).max(0.0);
            each.work.check(waiting, departures, each.cap * self.interval);
            each.work.count(measured.loop_counts);
            each.feed_back(measured, self.gain);
            each.backlog.advance(measured.arrivals, measured.backlog);
            let demand = each.demand(self.interval, self.forecast_factor);
            requests.push(Request { demand, ..each.application.request });
        }
        let allocation = self.budget.allocate_in_order_of_weight(&requests)?;
        for ((each, request), cap) in self.tracked.iter_mut().zip(&requests).zip(allocation.caps())
        {
            each.cap = *cap;
            // The margin is for the rounding that keeps the caps within the budget.
            each.starved_for = if *cap < request.demand * (1.0 - 1e-9) {
                (1.0 + ceil_exact(each.application.class.delay_target() / self.interval)) as u64
            } else {
                each.starved_for.saturating_sub(1)
            };
        }
        Ok(allocation)
    }

    /// The factor by which each application's least cap is multiplied now.
    pub fn headrooms(&self) -> Vec<f64> {
        self.tracked.iter().map(|each| each.headroom).collect()
    }
}

impl Tracked {
    fn new(application: &Application, interval: f64) -> Result<Self> {
        Ok(Self {
            application: *application,
            arrivals: Arima::new(2, 0, 2)?,
            backlog: Backlog::new(&application.class, interval),
            dispersion: 1.0,
            work: WorkEstimate::new(application)?,
            cap: 0.0,
            usual_completions: 0.0,
            headroom: 1.0,
            starved_for: 0,
        })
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

    fn demand(&self, interval: f64, forecast_factor: f64) -> f64 {
        let application = &self.application;
        let arrivals = (forecast_factor * self.arrivals.forecast()).min(MOST_RECORDS);
        let outlook = Outlook {
            interval,
            arrivals,
            forecast_error: (self.dispersion * arrivals.sqrt()).min(MOST_RECORDS),
            backlog: self.backlog.records(),
            // The cohorts have their own ages.
            backlog_age: Some(0.0),
            mean_work: self.work.mean(),
            work_scv: application.work_scv,
        };
        let clearing = self.backlog.cap_to_clear(&outlook, &application.class);
        self.headroom * outlook.least_cap(&application.class).max(clearing)
    }
}

/// The sensitivity coefficient ψ = |z(x) - z(x ± ε)| / |z(x)|: how far outputs z move, relative to
/// their size, when an input is wrong by ε. For several outputs, |·| is the Euclidean length.
///
/// ```
/// // A latency of 0.20 s became 0.25 s when the forecasts were halved.
/// let psi = lindley::control::sensitivity(&[0.20], &[0.25])?;
/// assert!((psi - 0.25).abs() < 1e-12);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// It has no answer when every nominal output is 0.
pub fn sensitivity(nominal: &[f64], perturbed: &[f64]) -> Result<f64> {
    require::not_empty("nominal outputs", nominal)?;
    require::same_length("perturbed outputs", perturbed.len(), "nominal outputs", nominal.len())?;
    let (mut size, mut change) = (0.0_f64, 0.0_f64);
    for (&nominal, &perturbed) in nominal.iter().zip(perturbed) {
        size = size.hypot(require_signal("a nominal output", nominal)?);
        change = change.hypot(require_signal("a perturbed output", perturbed)? - nominal);
    }
    if size == 0.0 {
        return Err(Error::no_answer("the sensitivity", "the nominal outputs are all 0"));
    }
    Ok(change / size)
}
