"""Expected values for mixed.rs. Needs scipy and mpmath."""
import itertools
import mpmath as mp
import numpy as np
import scipy.sparse as sparse
from scipy.sparse.linalg import spsolve


def by_balance_equations():
    """Two shared stations in a row, from the generator of the chain, with no product form."""
    servers, rate, users, think = (2, 4), 0.5, (2, 1), (3.0, 0.5)
    means = ((1.0, 2.0), (0.7, 1.5), (2.5, 0.4))  # The open class, then the two closed ones.
    most = (32, *users)
    spread = lambda n: [(a, b) for a in range(n + 1) for b in range(n + 1 - a)]
    states = list(itertools.product(*map(spread, most)))
    index = {state: i for i, state in enumerate(states)}
    moves = sparse.dok_matrix((len(states),) * 2)
    for i, state in enumerate(states):
        for c, (a, b) in enumerate(state):
            def speed(at):
                present = sum(jobs[at] for jobs in state)
                return state[c][at] * min(1, servers[at] / max(present, 1)) / means[c][at]
            coming = rate if c == 0 else (most[c] - a - b) / think[c - 1]
            for to, flow in [((a + 1, b), coming), ((a - 1, b + 1), speed(0)), ((a, b - 1), speed(1))]:
                j = index.get(state[:c] + (to,) + state[c + 1:])
                if j is not None:
                    moves[j, i] += flow
                    moves[i, i] -= flow
    moves = moves.tocsc()
    law = np.append(1, spsolve(moves[1:, 1:], -moves[1:, 0]))
    present = law / law.sum() @ np.array([[sum(jobs) for jobs in state] for state in states])
    flows = [rate] + [(users[c] - present[c + 1]) / think[c] for c in range(2)]
    return [float(jobs / flow) for jobs, flow in zip(present, flows)]


def by_summing(servers, load, users, think):
    """One station with service of mean 1, by the plain sum of the product form at 50 digits.
    Gives the mean wait and the chance of one, for an open job and then for a user's."""
    mp.mp.dps = 50
    load, last = mp.mpf(load), servers + users + int(140 * servers / (servers - load))

    def sums(users):
        total = open_queue = closed_queue = full = thinking = 0
        for n in range(users + 1):
            weight = mp.mpf(think) ** (users - n) / mp.factorial(users - n)
            weight /= mp.fprod(min(j, servers) for j in range(1, n + 1))
            for m in range(last):
                waiting = mp.mpf(max(n + m - servers, 0)) / max(n + m, 1)
                total, thinking = total + weight, thinking + weight * (users - n)
                open_queue, closed_queue = open_queue + weight * waiting * m, closed_queue + weight * waiting * n
                full += weight * (n + m >= servers)
                weight *= load * (n + m + 1) / (m + 1) / min(n + m + 1, servers)
        return open_queue / total / load, full / total, closed_queue / thinking * think

    whole = sums(users)
    return [float(value) for value in (*whole, sums(users - 1)[1])]


print(by_balance_equations())
for case in [(3, 1.5, 5, 4), (200, 120, 150, 1), (40, 36, 6, 2), (300, 0.01, 290, 0.001), (60, 5, 4, 1)]:
    print((*case, by_summing(*case)))
