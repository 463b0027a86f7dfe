//! Dividing the cores of one or several hosts.

use std::cmp::Reverse;

use super::{require_amount, require_index};
use crate::error::Result;
use crate::method::Method;
use crate::numeric::ceil_exact;
use crate::require;

const LEAST_STEPS: usize = 1200;
/// Rounding up to the grid then wastes about 6% of a host, which goes to the requests that lose.
const STEPS_PER_REQUEST: usize = 8;
/// The table of the dynamic programme takes a byte a cell.
const MOST_CELLS: u64 = 1 << 27;
const MOST_STEPS: u64 = 1 << 22;

/// One application's claim on a [`Budget`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Request {
    pub(super) demand: f64,
    pub(super) weight: f64,
    pub(super) max_cap: f64,
    pub(super) host: usize,
}

impl Request {
    /// A demand in cores, worth `weight` a core if it is met in full, on the first host.
    pub fn new(demand: f64, weight: f64) -> Result<Self> {
        Ok(Self {
            demand: require_amount("the demand", demand)?,
            weight: require::scale("the weight", weight)?,
            max_cap: f64::INFINITY,
            host: 0,
        })
    }

    /// Sets the most cores that the application can use.
    pub fn with_max_cap(self, cores: f64) -> Result<Self> {
        Ok(Self { max_cap: require::scale("the largest cap", cores)?, ..self })
    }

    /// Sets the host that the application runs on, by its place in the budget.
    pub fn with_host(self, host: usize) -> Self {
        Self { host, ..self }
    }
}

/// The cores of one or several hosts, and ways to divide them among the applications on each.
///
/// [`allocate`](Self::allocate) solves the capital-budgeting problem: meet in full the set of
/// demands with the largest Σ weight·demand that fits.
///
/// ```
/// use lindley::control::{Budget, Request};
///
/// let requests = [Request::new(3.0, 2.5)?, Request::new(2.0, 2.0)?, Request::new(2.0, 2.0)?];
/// let allocation = Budget::new(&[4.0])?.allocate(&requests)?;
/// assert_eq!(allocation.caps(), [0.0, 2.0, 2.0]);
/// assert_eq!(allocation.reward(), 8.0);
/// # Ok::<(), lindley::Error>(())
/// ```
///
/// A large demand of low weight can be worth more than a small one of high weight, and displace
/// it. A [`CapController`](super::CapController) therefore serves the weights in order.
///
/// The caps on a host never add up to more than its cores. Applications do not move between
/// hosts; for a farm on which work flows freely, give its total as one host.
#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    cores: Vec<f64>,
    grid: Option<f64>,
}

/// The caps that [`Budget::allocate`] or a controller chose, in the order of the requests.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Allocation {
    caps: Vec<f64>,
    demands: Vec<f64>,
    granted: Vec<bool>,
    reward: f64,
}

impl Allocation {
    /// The cores that each application may use.
    pub fn caps(&self) -> &[f64] {
        &self.caps
    }

    /// The cores that each application asked for, which may be more than its host has.
    pub fn demands(&self) -> &[f64] {
        &self.demands
    }

    /// Whether each demand was chosen to be met in full. One above its largest cap or the size of
    /// its host never is.
    pub fn granted(&self) -> &[bool] {
        &self.granted
    }

    /// Σ weight·demand over the demands granted.
    pub fn reward(&self) -> f64 {
        self.reward
    }

    /// Exact for the demands rounded up to the grid: no other choice of them is worth more. From
    /// a controller, that holds among the demands of one weight.
    pub fn method(&self) -> Method {
        Method::exact("dynamic programming on a grid")
    }
}

impl Budget {
    /// Hosts with these numbers of cores, which need not be whole.
    pub fn new(host_cores: &[f64]) -> Result<Self> {
        require::not_empty("hosts", host_cores)?;
        let cores = host_cores.iter().map(|&cores| require::scale("a host's cores", cores));
        Ok(Self { cores: cores.collect::<Result<_>>()?, grid: None })
    }

    /// Sets the step, in cores, to which the dynamic programme rounds demands up. Without it a
    /// host has 1,200 steps, or 8 for each of its requests if that is more. A host's steps times
    /// its requests may not pass 2²⁷, which is 4,096 requests by default.
    pub fn with_grid(self, step: f64) -> Result<Self> {
        let step = require::scale("the grid step", step)?;
        for &cores in &self.cores {
            require::that(step <= cores, "the grid step", step, "at most the cores of each host")?;
            require::limit("the number of grid steps", (cores / step) as u64, MOST_STEPS)?;
        }
        Ok(Self { grid: Some(step), ..self })
    }

    /// Grants every demand on a host where all fit, and elsewhere the most rewarding set, in time
    /// proportional to requests × grid steps.
    ///
    /// The cores left over go first to the demands not granted, in proportion to weight × the part
    /// of the demand that could be met, and then to all, in proportion to that part. A demand of 0
    /// gets nothing.
    pub fn allocate(&self, requests: &[Request]) -> Result<Allocation> {
        self.allocate_by_rank(requests, |_| 0.0)
    }

    /// As [`allocate`](Self::allocate), but a weight gets only what all higher ones leave.
    pub(super) fn allocate_in_order_of_weight(&self, requests: &[Request]) -> Result<Allocation> {
        self.allocate_by_rank(requests, |request| request.weight)
    }

    fn allocate_by_rank(
        &self,
        requests: &[Request],
        rank: fn(&Request) -> f64,
    ) -> Result<Allocation> {
        let hosts = self.members(requests)?;
        let demands: Vec<f64> = requests.iter().map(|request| request.demand).collect();
        let room: Vec<f64> = requests.iter().map(|request| self.room(request)).collect();
        let usable: Vec<f64> = demands.iter().zip(&room).map(|(x, room)| x.min(*room)).collect();
        let values: Vec<f64> = requests.iter().zip(&usable).map(|(r, x)| r.weight * x).collect();
        let (mut caps, mut granted) = (vec![0.0; requests.len()], vec![false; requests.len()]);
        let rank = |member: &usize| rank(&requests[*member]);
        for (members, &cores) in hosts.iter().zip(&self.cores) {
            let (step, steps) = self.grid_for(cores, members.len())?;
            let (mut ranked, mut left) = (members.clone(), cores);
            ranked.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
            for peers in ranked.chunk_by(|a, b| rank(a) == rank(b)) {
                let mut winners = peers.to_vec();
                winners.retain(|&member| demands[member] <= room[member]);
                if total(&winners, &demands) > left {
                    let item = |&member: &usize| {
                        let size = ceil_exact(demands[member] / step);
                        Item { member, size: size as usize, value: requests[member].weight * size }
                    };
                    let capacity = whole_steps(left, step).min(steps);
                    winners = knapsack(winners.iter().map(item).collect(), capacity);
                }
                for winner in winners {
                    (caps[winner], granted[winner]) = (demands[winner], true);
                }
                share_out(left, peers, &values, &usable, &mut caps);
                left = (left - total(peers, &usable)).max(0.0);
            }
            share_out(cores, members, &usable, &room, &mut caps);
        }
        let earned = values.iter().zip(&granted).filter(|pair| *pair.1);
        let reward = earned.fold(0.0, |sum, pair| sum + pair.0);
        Ok(Allocation { caps, demands, granted, reward })
    }

    /// The round-robin baseline: equal caps on each host, whatever the demands and weights.
    pub fn equal_shares(&self, requests: &[Request]) -> Result<Vec<f64>> {
        self.shares(requests, |_| 1.0)
    }

    /// The stronger baseline: equal caps for the requests with a demand above 0.
    pub fn equal_shares_among_busy(&self, requests: &[Request]) -> Result<Vec<f64>> {
        self.shares(requests, |request| f64::from(request.demand > 0.0))
    }

    fn shares(&self, requests: &[Request], claim: fn(&Request) -> f64) -> Result<Vec<f64>> {
        let hosts = self.members(requests)?;
        let claims: Vec<f64> = requests.iter().map(claim).collect();
        let room: Vec<f64> = requests.iter().map(|request| self.room(request)).collect();
        let mut caps = vec![0.0; requests.len()];
        for (members, &cores) in hosts.iter().zip(&self.cores) {
            share_out(cores, members, &claims, &room, &mut caps);
        }
        Ok(caps)
    }

    /// The requests on each host.
    fn members(&self, requests: &[Request]) -> Result<Vec<Vec<usize>>> {
        let mut hosts = vec![Vec::new(); self.cores.len()];
        for (index, request) in requests.iter().enumerate() {
            hosts[require_index("the host", request.host, self.cores.len())?].push(index);
        }
        Ok(hosts)
    }

    fn room(&self, request: &Request) -> f64 {
        request.max_cap.min(self.cores[request.host])
    }

    /// The step and the number of steps. The limit holds even while the demands fit, so that it
    /// does not first show in an overload.
    fn grid_for(&self, cores: f64, requests: usize) -> Result<(f64, usize)> {
        let (step, steps) = match self.grid {
            Some(step) => (step, whole_steps(cores, step)),
            None => {
                let steps = LEAST_STEPS.max(STEPS_PER_REQUEST * requests);
                (cores / steps as f64, steps)
            }
        };
        let cells = (requests as u64).saturating_mul(steps as u64);
        require::limit("a host's requests times its grid steps", cells, MOST_CELLS)?;
        Ok((step, steps))
    }
}

fn whole_steps(cores: f64, step: f64) -> usize {
    (cores / step * (1.0 + 8.0 * f64::EPSILON)) as usize
}

fn total(members: &[usize], amounts: &[f64]) -> f64 {
    members.iter().map(|&member| amounts[member]).sum()
}

struct Item {
    member: usize,
    size: usize,
    value: f64,
}

/// The members of the most valuable items whose sizes add up to at most `capacity`.
fn knapsack(mut items: Vec<Item>, capacity: usize) -> Vec<usize> {
    // A tie goes to the later item, so that many small demands beat one large one.
    items.sort_by_key(|item| Reverse(item.size));
    let width = capacity + 1;
    let (mut best, mut next) = (vec![0.0; width], vec![0.0; width]);
    let mut taken = vec![false; items.len() * width];
    for (item, taken) in items.iter().zip(taken.chunks_exact_mut(width)) {
        let size = item.size.min(width);
        next[..size].copy_from_slice(&best[..size]);
        let choices = best[size..].iter().zip(&best);
        let cells = next[size..].iter_mut().zip(&mut taken[size..]);
        for ((next, taken), (&without, &rest)) in cells.zip(choices) {
            let with = rest + item.value;
            (*taken, *next) = (with >= without, if with > without { with } else { without });
        }
        std::mem::swap(&mut best, &mut next);
    }
    let (mut left, mut winners) = (capacity, Vec::new());
    for (item, taken) in items.iter().zip(taken.chunks_exact(width)).rev() {
        if taken[left] {
            left -= item.size;
            winners.push(item.member);
        }
    }
    winners
}

/// Adds what is left of `cores` to the members' caps in proportion to their claims, passing on
/// what a member at its ceiling cannot take.
fn share_out(cores: f64, members: &[usize], claims: &[f64], ceilings: &[f64], caps: &mut [f64]) {
    let mut left = (cores - total(members, caps)).max(0.0);
    let mut takers: Vec<(f64, usize)> = (members.iter())
        .filter(|&&member| claims[member] > 0.0 && caps[member] < ceilings[member])
        .map(|&member| ((ceilings[member] - caps[member]) / claims[member], member))
        .collect();
    // Those that fill up first go last in this order, and are served first.
    takers.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let mut claimed = 0.0;
    for taker in &mut takers {
        claimed += claims[taker.1];
        taker.0 = claims[taker.1] / claimed;
    }
    for &(share, member) in takers.iter().rev() {
        let cap = (caps[member] + left * share).min(ceilings[member]);
        left = (left - (cap - caps[member])).max(0.0);
        caps[member] = cap;
    }
    // Rounding must not carry the sum past the budget.
    let sum = total(members, caps);
    if sum > cores {
        let shrink = cores / sum * (1.0 - (members.len() + 2) as f64 * f64::EPSILON);
        members.iter().for_each(|&member| caps[member] *= shrink);
    }
}
