"""Prints the expected values of cycles.rs and any_law.rs, from dense matrix exponentials and adaptive quadrature."""
import numpy as np
from scipy.integrate import quad_vec
from scipy.linalg import expm, null_space
from scipy.optimize import brentq, minimize_scalar


def show(name, values):
    print(name, "[" + ", ".join(f"{value:.12g}" for value in values) + "]")


class Pool:
    """Exponential service of mean 1. A piece is (end, rate, servers); `places` is the waiting room."""

    def __init__(self, pieces, theta, places, states):
        self.pieces, self.theta, self.places, self.n = pieces, theta, places, np.arange(states)

    def generator(self, rate, servers):
        n = self.n
        down = np.minimum(n, servers) + np.maximum(n - servers, 0) * self.theta
        q = np.diag(rate * (n[:-1] < servers + self.places) * 1.0, 1) + np.diag(down[1:], -1)
        return q - np.diag(q.sum(1))

    def passage(self, t):
        matrix, start = np.eye(len(self.n)), 0
        for end, rate, servers in self.pieces:
            if start < t:
                matrix = matrix @ expm(self.generator(rate, servers) * (min(end, t) - start))
            start = end
        return matrix

    def follow(self, p, t, horizon):
        """Served, still waiting, and the time waited by the horizon, for a job that finds `p`."""
        size, now = len(p), t
        x = np.append(p, [0, 0])
        for end, _, servers in self.pieces:
            if end < t or now > t + horizon:
                continue
            x[size] += x[:servers].sum()
            x[:servers] = 0
            g = np.zeros((size + 2, size + 2))
            for m in range(servers, size):
                down = servers + (m - servers) * self.theta
                g[m, m], g[m, size + 1] = -down - self.theta, 1
                g[m, m - 1 if m > servers else size] += down
            x, now = x @ expm(g * (min(end, t + horizon) - now)), end
        return x[size], x[:size].sum(), x[size + 1]

    def found(self, start, t):
        servers = next(piece[2] for piece in self.pieces if piece[0] >= t)
        p = start @ self.passage(t)
        return p, p * (self.n < servers + self.places), servers

    def figures(self, start, t, within):
        """Jobs present; then blocked, waiting, the wait and served in time, each over all arrivals."""
        p, found, servers = self.found(start, t)
        wait, level = self.follow(found, t, 60)[2], self.follow(found, t, within)[0]
        return np.array([p @ self.n, 1 - found.sum(), found[servers:].sum(), wait, level])

    def integral(self, f, start, end, within):
        jumps = [piece[0] - within for piece in self.pieces if start < piece[0] - within < end]
        return quad_vec(f, start, end, points=jumps, epsabs=1e-10)[0]


def of_admitted(mean):
    return [mean[0], mean[1], mean[2] / (1 - mean[1]), mean[3] / (1 - mean[1]), mean[4]]


# A cycle whose last interval is overloaded, and whose waits reach round into the first.
for theta, places, states in (0, 999, 60), (0.5, 2, 8):
    cycle = [(3 * lap + end, rate, servers) for lap in range(12) for end, rate, servers in ((1, 1, 4), (2, 0, 1), (3, 3, 2))]
    pool = Pool(cycle, theta, places, states)
    start = null_space(pool.passage(3).T - np.eye(states), rcond=1e-10)[:, 0]
    start /= start.sum()
    for end in 1, 2, 3:
        show(f"cycle {theta} {end}", of_admitted(pool.integral(lambda t: pool.figures(start, t, 1.5), end - 1, end, 1.5)))

# A burst with a backlog, in which servers leave and come.
for theta, places, states in (0, 999, 56), (0.5, 4, 12):
    pool = Pool([(2, 5, 3), (3, 2, 1), (5, 1, 6), (999, 0, 6)], theta, places, states)
    start, stages = np.eye(states)[4], ((0, 2, 5), (2, 3, 2), (3, 5, 1))
    over_all = lambda f, within: sum(rate * pool.integral(f, a, b, within) for a, b, rate in stages) / 14
    mean = of_admitted(over_all(lambda t: pool.figures(start, t, 1), 1))
    late = lambda w: over_all(lambda t: pool.follow(pool.found(start, t)[1], t, w)[1], w) / (1 - mean[1])
    show(f"burst {theta}", [*mean[1:], brentq(lambda w: late(w) - 0.1, 0.1, 5, xtol=1e-11)])
    wait = lambda t: of_admitted(pool.figures(start, t, 1))[3]
    near = max([2 + 1e-9, *np.linspace(0.01, 4.99, 100)], key=wait)
    top = minimize_scalar(lambda t: -wait(t), bounds=(near - 0.06, near + 0.06), options={"xatol": 1e-9})
    show("worst time", [top.x, -top.fun])

# Hyperexponential service on 12 servers with 3 places, round a cycle: the whole chain, by the jobs
# present and the servers in the slow phase.
K, ROOM, SLOW, RATES = 12, 3, 0.2, (2, 1 / 3)
states = [(n, slow) for n in range(K + ROOM + 1) for slow in range(min(n, K) + 1)]
index = {state: at for at, state in enumerate(states)}


def whole_chain(rate):
    q = np.zeros((len(states), len(states)))
    for (n, slow), at in index.items():
        def go(jobs, slows, starts, weight):
            for more, chance in ((0, 1 - SLOW), (1, SLOW)) if starts else ((0, 1),):
                if weight:
                    q[at, index[jobs, slows + more]] += weight * chance
        go(n + 1, slow, n < K, rate * (n < K + ROOM))
        go(n - 1, slow, n > K, (min(n, K) - slow) * RATES[0])
        go(n - 1, slow - 1, n > K, slow * RATES[1])
    return q - np.diag(q.sum(1))


chains = [whole_chain(rate) for rate in (6, 14)]
p = null_space((expm(2 * chains[0]) @ expm(2 * chains[1])).T - np.eye(len(states)), rcond=1e-10)[:, 0]
p, jobs = p / p.sum(), np.array([state[0] for state in states])
for q in chains:
    mean = quad_vec(lambda t: p @ expm(q * t), 0, 2, epsabs=1e-11)[0] / 2
    blocked = mean[jobs == K + ROOM].sum()
    show("phases", [mean @ jobs, blocked, (mean[jobs >= K].sum() - blocked) / (1 - blocked)])
    p = p @ expm(2 * q)
