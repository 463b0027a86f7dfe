//! Where a job goes: to which replica of a station, and from one station to the next.

use rand::RngExt;

use super::calendar::Calendar;
use super::job::Job;
use crate::simulate::sampler::{Choice, Sampler};

/// How a job picks one of a station's replicas.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::simulate) enum Balancing {
    /// Each is as likely.
    Random,
    /// The one with the fewest jobs present, and of those the first.
    LeastLoaded,
}

/// A [`Balancing`], with what it has to remember.
#[derive(Debug, Clone)]
pub(super) enum Router {
    Only,
    Random { replicas: usize },
    LeastLoaded(Calendar<true>),
}

impl Router {
    pub(super) fn new(balancing: Balancing, replicas: usize) -> Self {
        match balancing {
            _ if replicas == 1 => Self::Only,
            Balancing::Random => Self::Random { replicas },
            Balancing::LeastLoaded => {
                let mut loads = Calendar::<true>::new();
                (0..replicas).for_each(|replica| loads.set(replica, 0, 0));
                Self::LeastLoaded(loads)
            }
        }
    }

    #[inline(always)]
    pub(super) fn pick(&mut self, job: &mut Job) -> usize {
        match self {
            Self::Only => 0,
            Self::Random { replicas } => job.stream.random_range(0..*replicas),
            Self::LeastLoaded(loads) => loads.least().1,
        }
    }

    /// Learns how many jobs a replica now has.
    #[inline(always)]
    pub(super) fn note(&mut self, replica: usize, present: u64) {
        match self {
            Self::Only | Self::Random { replicas: _ } => {}
            Self::LeastLoaded(loads) => loads.set(replica, present, 0),
        }
    }
}

/// The way of one class through a network, and its service at each station.
#[derive(Debug)]
pub(in crate::simulate) struct Route {
    pub(in crate::simulate) service: Vec<Sampler>,
    pub(in crate::simulate) way: Way,
}

#[derive(Debug)]
pub(in crate::simulate) enum Way {
    /// From each station, a choice among the stations listed. The choice after the last is to exit.
    Onward(Vec<(Choice, Vec<usize>)>),
    /// The stations in order, each for the whole number of times just below or above its mean.
    Visits(Vec<f64>),
}

impl Route {
    /// The first station of a job that comes in at `door`. By visit counts it may have none.
    pub(super) fn first(&self, job: &mut Job, door: usize) -> Option<usize> {
        match &self.way {
            Way::Onward(_) => Some(door),
            Way::Visits(means) => next_visited(job, means, 0),
        }
    }

    /// The station after the one that has just served a job.
    #[inline]
    pub(super) fn next(&self, job: &mut Job) -> Option<usize> {
        let at = usize::from(job.station);
        match &self.way {
            Way::Onward(choices) => choices[at].1.get(choices[at].0.draw(&mut job.stream)).copied(),
            Way::Visits(_) if job.repeats > 0 => {
                job.repeats -= 1;
                Some(at)
            }
            Way::Visits(means) => next_visited(job, means, at + 1),
        }
    }
}

fn next_visited(job: &mut Job, means: &[f64], start: usize) -> Option<usize> {
    means.iter().enumerate().skip(start).find_map(|(at, &mean)| {
        let whole = mean as u32;
        let part = mean - f64::from(whole);
        let visits = whole + u32::from(part > 0.0 && job.stream.random::<f64>() < part);
        job.repeats = visits.checked_sub(1)?;
        Some(at)
    })
}
