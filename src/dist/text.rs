//! Laws as text.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::{Dist, Family, Percentiles, TailGuess, exact_percentile_name};
use crate::error::{Error, Number, Result};
use crate::require;
use crate::units::{self, quoted};

const FAMILIES: &str = "one of exp, det, erlang, gamma, lognormal, weibull, pareto, uniform, \
                        hyperexp, phasetype, discrete, percentiles, histogram, samples";

impl FromStr for Dist {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((family, settings)) = text.split_once(':') else {
            let rule = "a mean time such as 250ms, or a law such as lognormal:mean=250ms,scv=2";
            return match units::time("mean", text)
                .map_err(|_| Error::invalid("law", quoted(text), rule))?
            {
                0.0 => Self::deterministic(0.0),
                mean => Self::exponential(mean),
            };
        };
        let family = family.trim().to_ascii_lowercase();
        Settings::read(&family, settings, |given| match family.as_str() {
            "exp" | "exponential" => given.of_scale(Self::exponential),
            "det" | "deterministic" => given.of_scale(Self::deterministic),
            "erlang" => {
                let phases = given.parsed("phases", "a whole number")?;
                given.of_scale(|mean| Self::erlang(mean, phases))
            }
            "gamma" => given.of_two_figures(("scv", 1e-9..=1e6), Self::gamma),
            "lognormal" => given.of_two_figures(("scv", 1e-9..=1e6), Self::lognormal),
            "weibull" => given.of_two_figures(("shape", 0.1..=1e3), Self::weibull),
            "pareto" => given.of_two_figures(("shape", 1.0 + 1e-9..=1e4), Self::pareto),
            "uniform" => Self::uniform(given.time("min")?, given.time("max")?),
            "hyperexp" if given.has("means") => {
                Self::hyperexponential(&given.list("weights")?, &given.times("means")?)
            }
            "hyperexp" if given.has("weights") || given.has("rates") => {
                Self::hyperexponential_by_rates(&given.list("weights")?, &given.list("rates")?)
            }
            "hyperexp" => given.of_two_figures(("scv", 1.0..=1e6), Self::balanced_hyperexponential),
            "discrete" if given.has("counts") => {
                Self::counted(&given.list("counts")?, &given.times("values")?)
            }
            "phasetype" => given.phase_type(),
            "discrete" => Self::discrete(&given.list("weights")?, &given.times("values")?),
            "percentiles" => Self::percentiles(&given.percentiles()?),
            "histogram" if !given.has("file") => given.histogram(),
            "samples" | "histogram" => {
                let rule = format!(
                    "read by `io::parse_law`, or made by `Dist::{family}`: it names a file"
                );
                Err(Error::invalid("law", quoted(text), rule))
            }
            _ => Err(Error::invalid("the law's family", quoted(&family), FAMILIES)),
        })
    }
}

/// The `key=value` pairs of a law that have not been read yet.
pub(crate) struct Settings<'a> {
    family: &'a str,
    pairs: Vec<(&'a str, &'a str)>,
}

impl<'a> Settings<'a> {
    /// What `build` makes of the settings in `text`. One that it leaves unread is an error.
    pub(crate) fn read<T>(
        family: &'a str,
        text: &'a str,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut given = Self::parse(family, text)?;
        let built = build(&mut given)?;
        given.pairs.first().map_or(Ok(built), |(key, _)| Err(given.unknown(key)))
    }

    fn parse(family: &'a str, text: &'a str) -> Result<Self> {
        let mut settings = Self { family, pairs: Vec::new() };
        require::limit("the number of a law's settings", text.split(',').count() as u64, 2000)?;
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let (key, value) = (pair.split_once('=')).ok_or_else(|| {
                Error::invalid("a law's setting", quoted(pair), "written as key=value")
            })?;
            if settings.has(key.trim()) {
                return Err(Error::invalid(quoted(key.trim()), "given twice", "given once"));
            }
            settings.pairs.push((key.trim(), value.trim()));
        }
        Ok(settings)
    }

    fn has(&self, key: &str) -> bool {
        self.pairs.iter().any(|pair| pair.0 == key)
    }

    pub(crate) fn take(&mut self, key: &str) -> Result<&'a str> {
        match self.pairs.iter().position(|pair| pair.0 == key) {
            Some(index) => Ok(self.pairs.remove(index).1),
            None => Err(self.missing(key)),
        }
    }

    fn missing(&self, key: &str) -> Error {
        Error::invalid(key, "missing", format_args!("given for {}", self.family))
    }

    fn unknown(&self, key: &str) -> Error {
        Error::invalid(
            "a law's setting",
            quoted(key),
            format_args!("one that {} takes", self.family),
        )
    }

    fn time(&mut self, key: &str) -> Result<f64> {
        units::time(key, self.take(key)?)
    }

    fn parsed<T: FromStr>(&mut self, key: &str, rule: &str) -> Result<T> {
        let text = self.take(key)?;
        text.parse().map_err(|_| Error::invalid(key, quoted(text), rule))
    }

    pub(crate) fn number(&mut self, key: &str) -> Result<f64> {
        self.parsed(key, "a number")
    }

    pub(crate) fn list(&mut self, key: &str) -> Result<Vec<f64>> {
        let text = self.take(key)?;
        let entries: Option<Vec<f64>> =
            text.split('/').map(|entry| entry.trim().parse().ok()).collect();
        entries.ok_or_else(|| Error::invalid(key, quoted(text), "bare numbers with / between them"))
    }

    /// Times with `/` between them, each with its own unit.
    pub(crate) fn times(&mut self, key: &str) -> Result<Vec<f64>> {
        let name = format!("one of the {key}");
        self.take(key)?.split('/').map(|time| units::time(&name, time)).collect()
    }

    /// A law of one shape, by its mean or else its median.
    fn of_scale(&mut self, law: impl Fn(f64) -> Result<Dist>) -> Result<Dist> {
        if self.has("mean") || !self.has("median") {
            return law(self.time("mean")?);
        }
        law(require::scale("median", self.time("median")?)? / law(1.0)?.quantile(0.5)?)
    }

    /// A law of a mean and one parameter `own` with that range. The ratio of two of mean, median
    /// and sd can stand in for the parameter, and so can the scv.
    fn of_two_figures(
        &mut self,
        (own, range): (&str, RangeInclusive<f64>),
        law: fn(f64, f64) -> Result<Dist>,
    ) -> Result<Dist> {
        let scale = if self.has("mean") || !self.has("median") { "mean" } else { "median" };
        let other =
            [own, "scv", "sd", "median"].into_iter().find(|&it| it != scale && self.has(it));
        let parameter = match other {
            Some(other) if other != own => {
                let time = self.pairs.iter().find(|pair| pair.0 == scale).map(|pair| pair.1);
                let time = require::scale(
                    scale,
                    units::time(scale, time.ok_or_else(|| self.missing(scale))?)?,
                )?;
                let value = if other == "scv" { self.number(other)? } else { self.time(other)? };
                let ratio = if other == "scv" { value } else { value / time };
                let ratio_at = |parameter: f64| {
                    let unit = law(1.0, parameter)?;
                    let median = unit.quantile(0.5)?;
                    Ok(match (other, scale) {
                        ("scv", _) => unit.scv(),
                        ("sd", "mean") => unit.scv().sqrt(),
                        ("sd", _) => unit.scv().sqrt() / median,
                        _ => median,
                    })
                };
                let found = match (own, other, scale) {
                    ("scv", "sd", "mean") => Some(ratio * ratio)
                        .filter(|scv| range.contains(scv) || *scv == 0.0 && *range.start() < 1.0),
                    _ => parameter_for(ratio, ratio_at, range)?,
                };
                let rule =
                    format!("one that {} can have at a {scale} of {}", self.family, Number(time));
                found.ok_or_else(|| Error::invalid(other, Number(value), rule))?
            }
            Some(_) => self.number(own)?,
            None if self.has(scale) => {
                let rule =
                    format_args!("given for {}, or else two of mean, median and sd", self.family);
                return Err(Error::invalid(own, "missing", rule));
            }
            None => return Err(self.missing(scale)),
        };
        let built = self.of_scale(|mean| law(mean, parameter))?;
        match [own, "scv", "sd", "median"].into_iter().find(|key| self.has(key)) {
            Some(third) => Err(Error::invalid(third, "given", "left out: two figures fix the law")),
            None => Ok(built),
        }
    }

    fn phase_type(&mut self) -> Result<Dist> {
        let (initial, entries) = (self.list("initial")?, self.list("generator")?);
        Dist::phase_type(&initial, &entries.chunks(initial.len()).collect::<Vec<_>>())
    }

    fn histogram(&mut self) -> Result<Dist> {
        let sum = self.has("sum").then(|| self.time("sum")).transpose()?;
        let bucket = |(bound, count): (&str, &str)| {
            let rule = "a number: the times up to that bound";
            let count = count.parse().map_err(|_| Error::invalid(bound, quoted(count), rule))?;
            match bound.trim_start_matches('+').eq_ignore_ascii_case("inf") {
                true => Ok((f64::INFINITY, count)),
                false => Ok((units::time("a bucket's bound", bound)?, count)),
            }
        };
        let counts: Result<Vec<_>> = self.pairs.drain(..).map(bucket).collect();
        Dist::histogram(&counts?, sum)
    }

    fn percentiles(&mut self) -> Result<Percentiles> {
        let mut optional = |key: &str| self.has(key).then(|| self.time(key)).transpose();
        let (mean, max) = (optional("mean")?, optional("max")?);
        let tail = match self.take("tail").unwrap_or("lognormal") {
            "light" => TailGuess::Light,
            "lognormal" => TailGuess::Lognormal,
            "heavy" => TailGuess::Heavy,
            other => {
                return Err(Error::invalid("tail", quoted(other), "light, lognormal or heavy"));
            }
        };
        let mut points = Vec::new();
        for (key, value) in std::mem::take(&mut self.pairs) {
            let p = key
                .strip_prefix('p')
                .and_then(units::hundredths)
                .ok_or_else(|| self.unknown(key))?;
            points.push((p, units::time(key, value)?));
        }
        let mut given = Percentiles::new(&points)?.with_tail(tail);
        if let Some(mean) = mean {
            given = given.with_mean(mean)?;
        }
        max.into_iter().try_fold(given, Percentiles::with_max)
    }
}

/// Where in `range` a figure that rises or falls throughout has the `wanted` value, by bisection.
fn parameter_for(
    wanted: f64,
    figure: impl Fn(f64) -> Result<f64>,
    range: RangeInclusive<f64>,
) -> Result<Option<f64>> {
    let (mut low, mut high) = range.into_inner();
    let starts_below = figure(low)? < wanted;
    if starts_below == (figure(high)? < wanted) {
        return Ok(None);
    }
    for _ in 0..64 {
        let middle = (low * high).sqrt().clamp(low, high);
        if (figure(middle)? < wanted) == starts_below { low = middle } else { high = middle }
    }
    Ok(Some(high))
}

/// Writes the text that parses back to exactly this law.
impl fmt::Display for Dist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mean, scv) = (Number(self.mean), Number(self.scv));
        match &self.family {
            Family::Gamma(law) => match self.phase_count() {
                Some(1) => write!(f, "exp:mean={mean}"),
                Some(phases) => write!(f, "erlang:mean={mean},phases={phases}"),
                None => write!(f, "gamma:mean={mean},scv={}", Number(1.0 / law.shape)),
            },
            Family::Lognormal(_) => write!(f, "lognormal:mean={mean},scv={scv}"),
            Family::Weibull(law) => write!(f, "weibull:mean={mean},shape={}", law.shape),
            Family::Pareto(law) => write!(f, "pareto:mean={mean},shape={}", law.shape),
            Family::Uniform(law) => {
                write!(f, "uniform:min={},max={}", Number(law.min), Number(law.max))
            }
            Family::Discrete(_) if self.is_deterministic() => write!(f, "det:mean={mean}"),
            Family::Discrete(law) => {
                let are_weights =
                    require::weights("weights", &law.counts).is_ok_and(|it| it == law.counts);
                let key = if are_weights { "weights" } else { "counts" };
                write!(f, "discrete:{key}={},values={}", list(&law.counts), list(&law.values))
            }
            Family::Hyperexponential(_) if self.is_balanced() => {
                write!(f, "hyperexp:mean={mean},scv={scv}")
            }
            Family::Hyperexponential(law) => {
                let (weights, rates): (Vec<f64>, Vec<f64>) = law.branches.iter().copied().unzip();
                write!(f, "hyperexp:weights={},rates={}", list(&weights), list(&rates))
            }
            Family::PhaseType(law) => {
                let (initial, rows) = (&law.phases.initial, law.phases.generator.transpose());
                write!(
                    f,
                    "phasetype:initial={},generator={}",
                    list(initial.as_slice()),
                    list(rows.as_slice())
                )
            }
            Family::Percentiles(law) => write_percentiles(f, &law.given),
            Family::Histogram(law) => {
                let counts =
                    law.given.iter().map(|it| format!("{}={}", Number(it.0), Number(it.1)));
                let sum = law.sum.map(|sum| format!("sum={}", Number(sum)));
                write!(f, "histogram:{}", counts.chain(sum).collect::<Vec<_>>().join(","))
            }
        }
    }
}

fn write_percentiles(f: &mut fmt::Formatter<'_>, given: &Percentiles) -> fmt::Result {
    let points = given.points.iter().map(|&(p, value)| (exact_percentile_name(p), Some(value)));
    let settings = points.chain([("mean".to_owned(), given.mean), ("max".to_owned(), given.max)]);
    let settings: Vec<String> =
        settings.filter_map(|(key, value)| Some(format!("{key}={}", Number(value?)))).collect();
    let tail = match given.tail {
        TailGuess::Light => ",tail=light",
        TailGuess::Lognormal => "",
        TailGuess::Heavy => ",tail=heavy",
    };
    write!(f, "percentiles:{}{tail}", settings.join(","))
}

pub(crate) fn list(values: &[f64]) -> String {
    values.iter().map(|&value| Number(value).to_string()).collect::<Vec<_>>().join("/")
}
