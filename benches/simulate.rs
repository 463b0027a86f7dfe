//! The simulator beside a plain heap loop. The last line needs the feature `parallel`.

mod heap_loop;
mod ratios;

use heap_loop::{ours, plain};

const JOBS: u64 = 32_000_000;

fn main() {
    for servers in [1, 10, 64, 65, 1000] {
        let name = format!("M/M/{servers}, one core: heap loop over ours");
        ratios::print(&name, || plain(servers, JOBS), || ours(servers, JOBS, 1));
    }
    if cfg!(feature = "parallel") {
        ratios::print(
            "M/M/10: one thread over two",
            || ours(10, 4 * JOBS, 1),
            || ours(10, 4 * JOBS, 2),
        );
    }
}
