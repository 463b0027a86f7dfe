//! The server's own chain: completions and changes of state.

use rand::RngExt;

use crate::offload::EdgeServer;
use crate::simulate::sampler::{Choice, Stream, exponential};

#[derive(Debug, Clone)]
pub(super) struct Edge {
    states: Vec<State>,
    pub(super) state: usize,
}

#[derive(Debug, Clone)]
struct State {
    service_rate: f64,
    leaving_rate: f64,
    /// `None` if the server stays here for good.
    next: Option<Choice>,
}

impl Edge {
    pub(super) fn new(server: &EdgeServer) -> Self {
        let rates = &server.modulation;
        let state = |index: usize| State {
            service_rate: rates.service_rates[index],
            leaving_rate: rates.leaving_rates[index],
            next: (rates.leaving_rates[index] > 0.0)
                .then(|| Choice::new(rates.switch_rates[index].iter().copied())),
        };
        Self { states: (0..rates.states()).map(state).collect(), state: server.state }
    }

    /// The time to the server's next event, with this many tasks present. It may be infinite.
    pub(super) fn gap(&self, tasks: usize, stream: &mut Stream) -> f64 {
        match self.service_rate(tasks) + self.states[self.state].leaving_rate {
            0.0 => f64::INFINITY,
            rate => exponential(stream) / rate,
        }
    }

    /// Lets that event happen, and says whether it was a completion.
    pub(super) fn completes(&mut self, tasks: usize, stream: &mut Stream) -> bool {
        let (serving, state) = (self.service_rate(tasks), &self.states[self.state]);
        let Some(next) = &state.next else { return true };
        let completes = stream.random::<f64>() * (serving + state.leaving_rate) < serving;
        if !completes {
            self.state = next.draw(stream);
        }
        completes
    }

    fn service_rate(&self, tasks: usize) -> f64 {
        if tasks > 0 { self.states[self.state].service_rate } else { 0.0 }
    }
}
