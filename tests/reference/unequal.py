"""Prints how much shorter the mean wait is where jobs move up to faster servers than where they stay."""
import itertools

import numpy as np


def wait_if_jobs_stay(speeds, rate):
    """The chain of which servers are busy. Above "all busy" the queue is geometric."""
    states = list(itertools.product([0, 1], repeat=len(speeds)))
    generator = np.zeros((len(states), len(states)))
    for row, busy in enumerate(states):
        flipped = lambda at: states.index(busy[:at] + (1 - busy[at],) + busy[at + 1 :])
        if 0 in busy:
            generator[row, flipped(busy.index(0))] += rate
        for at in np.flatnonzero(busy):
            generator[row, flipped(at)] += speeds[at]
    balance = (generator - np.diag(generator.sum(1))).T
    balance[0] = 1
    return queueing(np.linalg.solve(balance, np.eye(len(states))[0]), speeds, rate)


def wait_if_jobs_move(speeds, rate):
    return queueing(np.cumprod([1, *(rate / np.cumsum(speeds))]), speeds, rate)


def queueing(weights, speeds, rate):
    load = rate / sum(speeds)
    beyond = weights[-1] * load / (1 - load)
    return beyond / (1 - load) / (weights.sum() + beyond) / rate


for speeds in ([1.2, 1, 0.8], [2, 1], [3, 2, 1]):
    rates = [load * sum(speeds) for load in (1 / 2, 2 / 3, 0.8, 0.9)]
    print(speeds, *(f"{1 - wait_if_jobs_move(speeds, it) / wait_if_jobs_stay(speeds, it):.0%}" for it in rates))
