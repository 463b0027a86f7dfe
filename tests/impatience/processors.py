"""Prints the table of processors.rs: the wait behind several processors, at 400 digits.

The time to start is Erlang, and the task's own service exponential. Their sum's tail is a mixture
over the Poisson count of completions.
"""
import mpmath as mp

mp.mp.dps = 400
for position, processors, t in [(3, 2, 1e-6), (9, 4, 2.5), (70, 64, 200.0), (5000, 2, 2600.0), (5000, 8, 450.0), (10500, 10000, 0.06)]:
    n, mean = position - processors, processors * mp.mpf(t)
    term, tail = mp.exp(-mean), mp.mpf(0)
    for count in range(int(n + 3 * mean + 400)):
        tail += term * (1 - mp.mpf(1) / processors) ** max(count - n, 0)
        term *= mean / (count + 1)
    print(f"        ({position}, {processors}, {t!r}, {float(tail)!r}, {float(1 - tail)!r}),")
