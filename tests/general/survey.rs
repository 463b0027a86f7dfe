//! A small sample of the pools that `examples/approximation_survey.rs` measures.

#[path = "../../examples/random_pools/mod.rs"]
mod random_pools;

use lindley::Figure;
use random_pools::{SOURCES, certain_error, random_pool, simulated};

/// A mean wait that is said to be within 5% must be so, beyond the simulation's 99.9% interval.
#[test]
fn most_pools_get_a_mean_wait_within_five_per_cent() {
    let (pools, mut usable) = (6 * SOURCES.len() as u64, 0);
    for seed in 1000..1000 + pools {
        let pool = random_pool(seed).unwrap();
        let steady = pool.solve().unwrap();
        if steady.method_of(Figure::MeanWait).tolerance() <= 0.05 {
            let [mean, _] = simulated(&pool, seed, 1_000_000).unwrap();
            let error = certain_error(steady.mean_wait().unwrap(), &mean.unwrap()).unwrap();
            assert!(error <= 0.05, "{seed}: {pool} is off by {error}");
            usable += 1;
        }
    }
    // With 85% usable, fewer than two in three would come once in a hundred samples.
    assert!(3 * usable >= 2 * pools, "{usable} of {pools}");
}
