//! The phases of the busy servers, and the three things that change them.
//!
//! With one variable for each phase, the law of b busy servers is a polynomial of degree b. A move
//! acts on one variable, a start multiplies by the start vector, and a finish differentiates along
//! the exit rates. So they keep their form in the centred basis, where a state counts the servers
//! in each deviation, and the states with many such servers can be left out.

use std::collections::HashMap;

use super::law::MatrixLaw;
use crate::numeric::sparse::Sparse;

/// The ways to put `servers` in `phases` ≥ 1, C(servers + phases - 1, servers), as a float that
/// stops growing past 1e18. It is also the number of states at a degree of `servers`.
pub(crate) fn arrangements(servers: u64, phases: u64) -> f64 {
    let (few, many) = (servers.min(phases - 1), servers.max(phases - 1) as f64);
    let ways =
        (1..=few.min(64)).fold(1.0, |ways, i| (ways * (many + i as f64) / i as f64).min(1e18));
    ways.round()
}

/// The arrangements with at most `degree` servers outside phase 0, for any number of busy servers.
/// They are numbered by degree, so each level's list begins with that of the level below.
#[derive(Debug, Clone)]
pub(crate) struct Servers {
    law: MatrixLaw,
    /// The generator's entries: from, to and rate.
    changes: Vec<(usize, usize, f64)>,
    /// The number of arrangements up to each degree.
    sizes: Vec<usize>,
    /// For each arrangement below the greatest degree, and each phase but 0: the arrangement with
    /// one more server in that phase.
    raised: Vec<Tagged>,
}

/// An arrangement with one of its servers singled out, and the factors on that server's rates.
///
/// With n servers in its phase, they are n and 1 in the natural basis. In the centred one, states
/// are scaled by the roots of multinomial coefficients, which leaves √n for each.
#[derive(Debug, Clone, Copy)]
struct Tagged {
    state: usize,
    leaving: f64,
    entering: f64,
}

impl Tagged {
    fn new(state: usize, count: f64, is_centred: bool) -> Self {
        let entering = if is_centred { count.sqrt() } else { 1.0 };
        Self { state, leaving: if is_centred { entering } else { count }, entering }
    }
}

impl Servers {
    /// The caller has checked the number of [`arrangements`]. A law in its natural basis needs a
    /// `degree` of all the servers.
    pub(crate) fn new(law: MatrixLaw, degree: usize) -> Self {
        let (mut lists, mut numbers) = (vec![Vec::<usize>::new()], HashMap::new());
        let (mut sizes, mut raised, mut done) = (vec![1], Vec::new(), 0);
        for _ in 0..if law.phases() > 1 { degree } else { 0 } {
            for from in std::mem::replace(&mut done, lists.len())..done {
                let before = lists[from].clone();
                for phase in 1..law.phases() {
                    let at = before.partition_point(|&other| other < phase);
                    let count = 1 + before[at..].partition_point(|&other| other == phase);
                    let after = [&before[..at], &[phase], &before[at..]].concat();
                    let state = *numbers.entry(after).or_insert_with_key(|after| {
                        lists.push(after.clone());
                        lists.len() - 1
                    });
                    raised.push(Tagged::new(state, count as f64, law.is_centred));
                }
            }
            sizes.push(lists.len());
        }
        Self { changes: Sparse::of(&law.generator).entries, law, sizes, raised }
    }

    pub(crate) fn is_centred(&self) -> bool {
        self.law.is_centred
    }

    /// The number of states with this many servers busy.
    pub(crate) fn size(&self, busy: u64) -> usize {
        self.sizes[busy.min(self.sizes.len() as u64 - 1) as usize]
    }

    /// How many of those states, the first ones, have mass.
    pub(crate) fn masses(&self, busy: u64) -> usize {
        if self.law.is_centred { 1 } else { self.size(busy) }
    }

    /// The rates at which `busy` servers change phase, with the diagonal of a generator that
    /// leaves when one of them finishes.
    pub(crate) fn moves(&self, busy: u64) -> Sparse {
        let mut entries = Vec::with_capacity(self.size(busy) * self.changes.len().min(16));
        self.for_each_tagged(busy, |_, first, others| {
            if others.is_empty() {
                let rate = self.law.generator[(0, 0)] * first.leaving * first.entering;
                return entries.push((first.state, first.state, rate));
            }
            let tagged = |phase: usize| if phase == 0 { first } else { others[phase - 1] };
            entries.extend(self.changes.iter().map(|&(from, to, rate)| {
                let (from, to) = (tagged(from), tagged(to));
                (from.state, to.state, rate * from.leaving * to.entering)
            }));
        });
        Sparse { rows: self.size(busy), columns: self.size(busy), entries }
    }

    /// Where a start takes `busy` servers.
    pub(crate) fn starts(&self, busy: u64) -> Sparse {
        let scale = 1.0 / self.scale(busy + 1);
        let mut entries = Vec::with_capacity(2 * self.size(busy));
        self.for_each_tagged(busy + 1, |rest, first, others| {
            let chances = self.law.start.as_slice();
            entries.push((rest, first.state, chances[0] * first.entering * scale));
            for (to, chance) in others.iter().zip(&chances[1..]).filter(|it| *it.1 != 0.0) {
                entries.push((rest, to.state, chance * to.entering * scale));
            }
        });
        Sparse { rows: self.size(busy), columns: self.size(busy + 1), entries }
    }

    /// The rates at which one of `busy` ≥ 1 servers finishes.
    pub(crate) fn finishes(&self, busy: u64) -> Sparse {
        let scale = self.scale(busy);
        let mut entries = Vec::with_capacity(self.size(busy) + self.raised.len());
        self.for_each_tagged(busy, |rest, first, others| {
            let rates = self.law.exits.as_slice();
            entries.push((first.state, rest, rates[0] * first.leaving * scale));
            for (from, rate) in others.iter().zip(&rates[1..]).filter(|it| *it.1 != 0.0) {
                entries.push((from.state, rest, rate * from.leaving * scale));
            }
        });
        Sparse { rows: self.size(busy), columns: self.size(busy - 1), entries }
    }

    fn scale(&self, busy: u64) -> f64 {
        if self.law.is_centred { (busy as f64).sqrt() } else { 1.0 }
    }

    /// Visits each arrangement of `busy` - 1 servers with those that one more server makes of it:
    /// in phase 0, and in each other phase unless that passes the degree.
    fn for_each_tagged(&self, busy: u64, mut visit: impl FnMut(usize, Tagged, &[Tagged])) {
        let (others, mut from) = (self.law.phases() - 1, 0);
        for (degree, &end) in (0..busy).zip(&self.sizes) {
            let first = Tagged::new(0, (busy - degree) as f64, self.law.is_centred);
            for rest in std::mem::replace(&mut from, end)..end {
                let raised = self.raised.get(rest * others..(rest + 1) * others).unwrap_or(&[]);
                visit(rest, Tagged { state: rest, ..first }, raised);
            }
        }
    }
}
