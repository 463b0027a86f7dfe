//! What a caller does when its answer is late or does not come.

use std::fmt;

use crate::dist::Dist;
use crate::error::Result;
use crate::numeric::Split;
use crate::require;

const MOST_RETRIES: u64 = 100;

/// A caller's timeout and retries. The default waits for as long as it takes, and tries once.
///
/// ```
/// use lindley::Dist;
/// use lindley::service::Client;
///
/// // Up to three attempts of a second each, with 100 ms between them on average.
/// let client = Client::default().with_timeout(1.0)?.with_retries(2, Dist::exponential(0.1)?)?;
/// # Ok::<(), lindley::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Client {
    pub(crate) timeout: Option<f64>,
    /// The most retries, at least 1, and the law of the pause before each.
    pub(crate) retries: Option<(u64, Dist)>,
}

impl Client {
    /// Stops waiting this long after it sent an attempt. The server does the work all the same,
    /// unlike under [patience](crate::Workload::with_patience).
    ///
    /// # Errors
    /// [`Invalid`](crate::Error::Invalid) unless the time is positive.
    #[doc(alias = "deadline")]
    pub fn with_timeout(self, timeout: f64) -> Result<Self> {
        Ok(Self { timeout: Some(require::scale("timeout", timeout)?), ..self })
    }

    /// Sends an attempt that is turned away, gives up or times out again, up to `retries` times.
    /// Each pause is drawn afresh from `backoff`, and so is each attempt's service time.
    ///
    /// # Errors
    /// [`PastLimit`](crate::Error::PastLimit) past 100 retries.
    #[doc(alias("retrial", "backoff"))]
    pub fn with_retries(self, retries: u64, backoff: Dist) -> Result<Self> {
        let retries = require::limit("retries", retries, MOST_RETRIES)?;
        Ok(Self { retries: (retries > 0).then_some((retries, backoff)), ..self })
    }

    /// The timeout, which is infinite if there is none.
    pub(crate) fn time_limit(&self) -> f64 {
        self.timeout.unwrap_or(f64::INFINITY)
    }

    pub(crate) fn most_retries(&self) -> u64 {
        self.retries.as_ref().map_or(0, |retries| retries.0)
    }

    pub(crate) fn backoff(&self) -> Option<&Dist> {
        self.retries.as_ref().map(|retries| &retries.1)
    }

    /// The mean time that a call takes if all its attempts time out.
    pub(crate) fn time_to_fail(&self) -> f64 {
        let pauses = self.backoff().map_or(0.0, Dist::mean) * self.most_retries() as f64;
        self.attempts(1.0) * self.time_limit() + pauses
    }

    /// The mean number of attempts, if each fails on its own with this chance.
    pub(crate) fn attempts(&self, failure: f64) -> f64 {
        (0..self.most_retries()).fold(1.0, |attempts, _| 1.0 + failure * attempts)
    }

    /// The chance that some attempt succeeds, below, and that all fail, above.
    pub(crate) fn outcome(&self, attempt: Split) -> Split {
        Split {
            below: (attempt.below * self.attempts(attempt.above)).min(1.0),
            above: attempt.above.powi(self.most_retries() as i32 + 1),
        }
    }
}

/// The client in words, such as `a timeout and 2 retries`.
impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = if self.timeout.is_some() { "a timeout and " } else { "" };
        match self.most_retries() {
            0 => write!(f, "{start}no retries"),
            1 => write!(f, "{start}1 retry"),
            retries => write!(f, "{start}{retries} retries"),
        }
    }
}
