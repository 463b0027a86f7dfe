//! A run's estimates, and their comparison with the formulas.

use std::fmt::{self, Display};

use super::driver::Run;
use super::{Estimate, Options, Verdict};
use crate::error::{Error, Result};
use crate::method::Method;
use crate::queue::{Figure, SteadyState};
use crate::units::quoted;
use crate::warning::{Warning, WarningKind, Warnings};

/// An estimate under its name.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub(super) struct Named {
    pub(super) name: String,
    #[cfg_attr(feature = "serde", serde(skip))]
    pub(super) figure: Option<Figure>,
    pub(super) estimate: Estimate,
}

impl Named {
    pub(super) fn new(name: impl Display, estimate: Estimate) -> Self {
        Self { name: name.to_string(), figure: None, estimate }
    }

    /// A queue's figure, after a `prefix` such as `classes.0.` or none.
    pub(super) fn figure(prefix: &str, figure: Figure, estimate: Estimate) -> Self {
        Self { name: format!("{prefix}{figure}"), figure: Some(figure), estimate }
    }
}

/// What a formula says of a figure.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    pub(super) value: f64,
    pub(super) method: Method,
    /// Where the truth may lie, by the method's documented error.
    pub(super) allowed: (f64, f64),
}

impl Claim {
    pub(super) fn new(value: f64, method: Method) -> Self {
        Self { value, method, allowed: method.allowed_range(value) }
    }

    /// A solved queue's claim, if its method gives the figure.
    pub(super) fn of(steady: &SteadyState, figure: Figure) -> Result<Option<Self>> {
        let claim = steady.figure(figure).and_then(|value| {
            let (method, allowed) = (steady.method_of(figure), steady.allowed_range(figure)?);
            Ok(Self { value, method, allowed })
        });
        match claim {
            Err(error) if error.is_invalid_input() => Err(error),
            claim => Ok(claim.ok()),
        }
    }
}

/// The estimates of one run, by name. A [`Figure`] is its own name.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Estimates {
    figures: Vec<Named>,
    /// The figure whose precision decides the verdict.
    #[cfg_attr(feature = "serde", serde(skip))]
    main: String,
    jobs: u64,
    warm_up_jobs: u64,
    pub(crate) warnings: Warnings,
}

impl Estimates {
    pub(super) fn new(mut figures: Vec<Named>, main: impl Display, run: Run) -> Self {
        let mut warnings = Warnings::default();
        if !run.is_settled {
            figures
                .iter_mut()
                .for_each(|named| named.estimate = named.estimate.clone().unsettled());
            warnings.push(WarningKind::Unsettled, "the run was too short to reach a steady state, so its estimates lean toward an empty system; simulate more jobs");
        }
        Self {
            figures,
            main: main.to_string(),
            jobs: run.jobs,
            warm_up_jobs: run.warm_up_jobs,
            warnings,
        }
    }

    pub(super) fn with_warning(mut self, kind: WarningKind, message: impl Display) -> Self {
        self.warnings.push(kind, message);
        self
    }

    /// Warns of the figures that the options ask for, and that this kind of system does not give.
    pub(super) fn noting_absent(mut self, options: &Options) -> Self {
        self.warnings.extend(self.absent(options));
        self
    }

    fn absent(&self, options: &Options) -> Option<Warning> {
        let is_absent =
            |figure: &&Figure| self.figures.iter().all(|it| it.figure != Some(**figure));
        let absent: Vec<_> =
            options.figures.iter().filter(is_absent).map(Figure::to_string).collect();
        (!absent.is_empty()).then(|| {
            Warning::new(
                WarningKind::LeftOut,
                format!("the simulation of this system does not give {}", absent.join(", ")),
            )
        })
    }

    /// The estimate of a figure. One that was not estimated is an error that lists those that were.
    pub fn get(&self, name: impl Display) -> Result<&Estimate> {
        Ok(&find(&self.figures, |named| &named.name, name)?.estimate)
    }

    /// Every estimate, with its name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Estimate)> {
        self.figures.iter().map(|named| (named.name.as_str(), &named.estimate))
    }

    /// The jobs simulated, warm-up included.
    pub fn jobs(&self) -> u64 {
        self.jobs
    }

    /// The jobs that were simulated before measuring began.
    pub fn warm_up_jobs(&self) -> u64 {
        self.warm_up_jobs
    }

    /// What a reader of the estimates should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Sets each estimate beside its formula's claim, where there is one.
    pub(super) fn compare(
        self,
        options: &Options,
        claim: impl FnMut(&Named) -> Result<Option<Claim>>,
    ) -> Result<Report> {
        let absent = self.absent(options);
        let claims: Vec<Option<Claim>> = self.figures.iter().map(claim).collect::<Result<_>>()?;
        // Bonferroni's split of the false-alarm rate.
        let rate = options.false_alarm_rate / claims.iter().flatten().count().max(1) as f64;
        let comparisons: Vec<Comparison> = (self.figures.into_iter().zip(claims))
            .map(|(named, claim)| Comparison {
                formula: claim.map(|claim| claim.value),
                method: claim.map(|claim| claim.method),
                verdict: claim.map_or(Verdict::Inconclusive, |claim| {
                    named.estimate.judge(claim.allowed, rate, options)
                }),
                named,
            })
            .collect();
        let main = comparisons.iter().find(|comparison| comparison.name() == self.main);
        let verdict =
            if comparisons.iter().any(|comparison| comparison.verdict == Verdict::Disagrees) {
                Verdict::Disagrees
            } else {
                main.map_or(Verdict::Inconclusive, Comparison::verdict)
            };
        let mut warnings = self.warnings;
        if let Some(main) = main.filter(|_| verdict == Verdict::Inconclusive && warnings.is_empty())
        {
            let kind = main.formula.map_or(WarningKind::NoFormula, |_| WarningKind::Imprecise);
            warnings.push(
                kind,
                match main.formula {
                    Some(_) => format!(
                        "the run was too short to know {} to ±{}%",
                        self.main,
                        100.0 * options.precision
                    ),
                    None => format!(
                        "no formula gives {}, so there is nothing to check it against",
                        self.main
                    ),
                },
            );
        }
        warnings.extend(absent);
        Ok(Report {
            verdict,
            jobs: self.jobs,
            warm_up_jobs: self.warm_up_jobs,
            comparisons,
            warnings,
        })
    }
}

/// One figure by formula and by simulation.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Comparison {
    #[cfg_attr(feature = "serde", serde(flatten))]
    named: Named,
    formula: Option<f64>,
    method: Option<Method>,
    verdict: Verdict,
}

impl Comparison {
    /// The figure's name.
    pub fn name(&self) -> &str {
        &self.named.name
    }

    /// The figure, if it is one of a queue, a class or a station.
    pub fn figure(&self) -> Option<Figure> {
        self.named.figure
    }

    /// The formula's value, if there is a formula.
    pub fn formula(&self) -> Option<f64> {
        self.formula
    }

    /// The formula's method.
    pub fn method(&self) -> Option<Method> {
        self.method
    }

    /// The simulated value and its interval.
    pub fn estimate(&self) -> &Estimate {
        &self.named.estimate
    }

    /// The verdict on this figure alone; inconclusive without a formula.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }
}

/// The result of a cross-check. It prints as a table.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Report {
    verdict: Verdict,
    jobs: u64,
    warm_up_jobs: u64,
    #[cfg_attr(feature = "serde", serde(rename = "figures"))]
    comparisons: Vec<Comparison>,
    pub(crate) warnings: Warnings,
}

impl Report {
    /// Disagrees if any figure does. Otherwise it is the verdict on the main figure: for a queue
    /// the mean wait, or the blocking where nobody waits.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The jobs simulated, warm-up included.
    pub fn jobs(&self) -> u64 {
        self.jobs
    }

    /// The jobs that were simulated before measuring began.
    pub fn warm_up_jobs(&self) -> u64 {
        self.warm_up_jobs
    }

    /// Every figure.
    pub fn comparisons(&self) -> &[Comparison] {
        &self.comparisons
    }

    /// One figure by name, as in [`Estimates::get`].
    pub fn get(&self, name: impl Display) -> Result<&Comparison> {
        find(&self.comparisons, Comparison::name, name)
    }

    /// Why the verdict is inconclusive, and anything else that a reader should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} after {} jobs", self.verdict, self.jobs)?;
        let width =
            self.comparisons.iter().map(|comparison| comparison.name().len()).max().unwrap_or(0);
        for row in &self.comparisons {
            let formula = row.formula.map_or("none".to_owned(), |value| format!("{value:.4e}"));
            let (value, (low, high)) = (row.estimate().value(), row.estimate().interval());
            writeln!(
                f,
                "{:width$}  {formula:>10}  {value:>10.4e} in [{low:.4e}, {high:.4e}]  {}",
                row.name(),
                row.verdict
            )?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(f, "{warning}"))
    }
}

fn find<T>(figures: &[T], name_of: impl Fn(&T) -> &str, name: impl Display) -> Result<&T> {
    let name = name.to_string();
    figures.iter().find(|figure| name_of(figure) == name).ok_or_else(|| {
        let known: Vec<&str> = figures.iter().map(&name_of).take(40).collect();
        let rule = format!("one that was estimated: {}", known.join(", "));
        Error::invalid("the figure", quoted(&name), rule)
    })
}
