use lindley::Error;
use lindley::control::{Budget, Request};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::assert_near;
use crate::common::{assert_close, seeded};

fn request(demand: f64, weight: f64) -> Request {
    Request::new(demand, weight).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    /// Sizes are in hundredths of a core.
    #[test]
    fn equals_brute_force(
        hosts in vec(100..400_u32, 1..=3),
        claims in vec((0..=100_u32, 0.1..5.0, 0..3_usize), 0..=11),
    ) {
        let cores = |size: u32| f64::from(size) / 100.0;
        let fits = |set: &u32| (0..hosts.len()).all(|host| {
            let chosen = claims.iter().enumerate().filter(|(i, c)| set >> i & 1 == 1 && c.2 % hosts.len() == host);
            chosen.map(|(_, claim)| claim.0).sum::<u32>() <= hosts[host]
        });
        let worth = |set: u32| -> f64 {
            claims.iter().enumerate().map(|(i, c)| f64::from(set >> i & 1) * cores(c.0) * c.1).sum()
        };
        let best = (0..1 << claims.len()).filter(fits).map(worth).fold(0.0, f64::max);

        let budget = Budget::new(&hosts.iter().map(|&size| cores(size)).collect::<Vec<_>>())?;
        let requests: Vec<_> = claims.iter().map(|c| request(cores(c.0), c.1).with_host(c.2 % hosts.len())).collect();
        let allocation = budget.with_grid(0.01)?.allocate(&requests)?;
        assert_close(allocation.reward(), best, 1e-12);
        let chosen = allocation.granted().iter().rev().fold(0, |set, &granted| set << 1 | u32::from(granted));
        prop_assert!(fits(&chosen));
        assert_close(worth(chosen), best, 1e-12);
    }

    #[test]
    fn caps_fill_the_budget_and_never_exceed_it(
        cores in 0.1..20.0_f64,
        claims in vec((1e-3..2.0, 0.1..5.0, 0.05..3.0), 1..40),
    ) {
        let requests: Vec<_> = claims.iter().map(|c| request(c.0, c.1).with_max_cap(c.2).unwrap()).collect();
        let budget = Budget::new(&[cores])?;
        let allocation = budget.allocate(&requests)?;
        for caps in [allocation.caps(), &budget.equal_shares(&requests)?, &budget.equal_shares_among_busy(&requests)?] {
            prop_assert!(caps.iter().sum::<f64>() <= cores);
            assert_close(caps.iter().sum(), cores.min(claims.iter().map(|c| c.2).sum()), 1e-12);
            prop_assert!(caps.iter().zip(&claims).all(|(cap, claim)| (0.0..=claim.2).contains(cap)));
        }
        for (index, _) in allocation.granted().iter().enumerate().filter(|pair| *pair.1) {
            prop_assert!(allocation.caps()[index] >= allocation.demands()[index] * (1.0 - 1e-12));
        }
    }
}

#[test]
fn demands_that_fit_are_scaled_up() {
    let requests =
        [request(1.0, 9.0), request(2.0, 1.0), request(3.0, 1.0).with_max_cap(4.0).unwrap()];
    let allocation = Budget::new(&[13.0]).unwrap().allocate(&requests).unwrap();
    assert_near(allocation.caps(), &[3.0, 6.0, 4.0], 1e-12);
}

#[test]
fn what_is_left_goes_to_the_demands_not_granted() {
    let requests = [request(3.0, 9.0), request(2.0, 3.0), request(2.0, 1.0)];
    let allocation = Budget::new(&[4.0]).unwrap().allocate(&requests).unwrap();
    assert_near(allocation.caps(), &[3.0, 0.75, 0.25], 1e-12);
}

#[test]
fn a_tie_goes_to_the_smaller_demands() {
    let requests = [request(2.0, 1.0), request(4.0, 1.0), request(2.0, 1.0)];
    assert_eq!(
        Budget::new(&[4.0]).unwrap().allocate(&requests).unwrap().granted(),
        [true, false, true]
    );
}

#[test]
fn the_baselines_ignore_size_and_weight() {
    let requests =
        [request(5.0, 9.0), request(0.0, 1.0), request(0.1, 1.0), request(0.0, 1.0).with_host(1)];
    let budget = Budget::new(&[6.0, 2.0]).unwrap();
    assert_near(&budget.equal_shares(&requests).unwrap(), &[2.0; 4], 1e-12);
    assert_near(&budget.equal_shares_among_busy(&requests).unwrap(), &[3.0, 0.0, 3.0, 0.0], 1e-12);
}

#[test]
fn refuses_a_missing_host_and_too_large_a_table() {
    let budget = Budget::new(&[4.0]).unwrap();
    let error = budget.allocate(&[request(1.0, 1.0).with_host(1)]).unwrap_err();
    assert_eq!(error.to_string(), "the host is 1, but must be below 1");
    assert!(budget.allocate(&vec![request(0.0, 1.0); 4096]).is_ok());
    assert!(matches!(
        budget.allocate(&vec![request(0.0, 1.0); 4097]),
        Err(Error::PastLimit { .. })
    ));
}

#[test]
fn a_demand_that_cannot_be_met_is_not_granted_and_displaces_nothing() {
    let budget = Budget::new(&[12.0]).unwrap();
    let allocation = budget.allocate(&[request(0.5, 10.0), request(50.0, 1.0)]).unwrap();
    assert_eq!(allocation.granted(), [true, false]);
    assert_eq!((allocation.demands(), allocation.reward()), (&[0.5, 50.0][..], 5.0));
    assert_near(allocation.caps(), &[0.5, 11.5], 1e-12);

    let capped = budget.allocate(&[request(3.0, 1.0).with_max_cap(2.0).unwrap()]).unwrap();
    assert_eq!((capped.granted(), capped.caps()), (&[false][..], &[2.0][..]));
    assert_eq!(capped.reward().to_string(), "0");
}
