"""Prints most-queue's best time and its mean wait for M/H2/k, with scv 4 and load 0.9."""
import sys
import time

import numpy as np
from most_queue.random.map_ph import MAPParams, PHParams
from most_queue.theory.matrix.map_phc import MapPhCCalc

servers = int(sys.argv[1])
common = (1 + (3 / 5) ** 0.5) / 2
weights = np.array([common, 1 - common])
rate = np.array([[0.9 * servers]])
times = []
for _ in range(5):
    start = time.perf_counter()
    solver = MapPhCCalc(servers)
    solver.set_sources(MAPParams(D0=-rate, D1=rate))
    solver.set_servers(PHParams(alpha=weights, T=np.diag(-2 * weights)))
    mean_wait = solver.run().w[0]
    times.append(time.perf_counter() - start)
print(min(times), float(np.real(mean_wait)))
