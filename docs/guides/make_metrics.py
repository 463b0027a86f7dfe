"""Writes metrics.txt, a made-up scrape of 100,000 requests: 70% quick reads and 30% slower searches."""
import math
import random

BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, math.inf]
random.seed(1)
print("# HELP handler_seconds Time in the handler, without any wait for a worker.")
print("# TYPE handler_seconds histogram")
for path, count, median, sigma in [("/read", 70_000, 0.012, 0.6), ("/search", 30_000, 0.08, 0.6)]:
    times = [random.lognormvariate(math.log(median), sigma) for _ in range(count)]
    for bound in BOUNDS:
        le = "+Inf" if bound == math.inf else bound
        print(f'handler_seconds_bucket{{path="{path}",le="{le}"}} {sum(t <= bound for t in times)}')
    print(f'handler_seconds_sum{{path="{path}"}} {sum(times):.3f}')
    print(f'handler_seconds_count{{path="{path}"}} {count}')
