"""Optimising and counting under budgets, which tie all the parts of a circuit together.

A budget is a whole-valued sum of the terms' `room` (T, b) that must be at least 0. For any price p >= 0,
the circuit's maximum of utility + p * room bounds the best utility within the budget (Lagrange).
"""

from typing import NamedTuple

import numpy as np

from regretopt.arrays import Bools, Floats
from regretopt.deadline import Deadline
from regretopt.spaces.compiled.frontier import Frontier, TooWide
from regretopt.spaces.compiled.layers import Layers

PRICE_ROUNDS = 12
CLOSED = 1e-12
BEAMS = (40, 300, 2_000)
EXACT_EFFORT = 5e6
POLYNOMIAL_BITS = 3e7


class Priced(NamedTuple):
    """For m objectives: solutions within every budget (T, m), their values, bounds, and prices (m, b)."""

    solutions: Bools
    values: Floats
    bounds: Floats
    prices: Floats


def priced(layers: Layers, worths: Floats, room: Floats, fallback: Bools, deadline: Deadline) -> Priced:
    """Each budget in turn gets the price at which a solution over it and one within it are equally good."""
    bounds, free = layers.best(worths)
    solutions = np.repeat(fallback[:, None], len(bounds), axis=1)
    values, prices = fallback @ worths, np.zeros((len(bounds), room.shape[1]))

    def offer(columns: np.ndarray, found: Bools) -> tuple[Floats, Floats]:
        value, left = (worths[:, columns] * found).sum(axis=0), found.T @ room
        better = (left >= 0).all(axis=1) & (value >= values[columns])
        solutions[:, columns[better]], values[columns[better]] = found[:, better], value[better]
        return value, left

    free_values, free_room = offer(np.arange(len(bounds)), free)
    for at, budget in enumerate(room.T):
        over, within = np.array([free_values, free_room[:, at]]), np.array([values, budget @ solutions])
        open_ = np.flatnonzero(over[1] < 0)
        for _ in range(PRICE_ROUNDS):
            open_ = open_[bounds[open_] > values[open_] + CLOSED]
            if not len(open_) or deadline.expired:
                break
            price = np.maximum((over[0] - within[0])[open_] / (within[1] - over[1])[open_], 0)
            bound, found = layers.best(worths[:, open_] + budget[:, None] * price)
            tighter = open_[bound < bounds[open_]]
            prices[tighter] = np.eye(room.shape[1])[at] * price[bound < bounds[open_], None]
            bounds[open_] = np.minimum(bounds[open_], bound)
            moved = bound > over[0, open_] + price * over[1, open_] + CLOSED
            value, left = offer(open_, found)
            for side, landed in ((over, left[:, at] < 0), (within, left[:, at] >= 0)):
                side[:, open_[landed]] = value[landed], left[landed, at]
            open_ = open_[moved]
    return Priced(solutions, values, np.maximum(bounds, values), prices)


def closed(layers: Layers, worths: Floats, room: Floats, start: Priced, deadline: Deadline) -> Priced:
    """Closes one objective's gap, if effort and time allow, building only what the prices cannot rule out."""
    solution, value, bound = start.solutions[:, 0], float(start.values[0]), float(start.bounds[0])
    columns = np.column_stack([worths, room, worths + room @ start.prices[0]])
    for beam in BEAMS:
        if bound <= value + CLOSED:
            break
        floors = np.array([value, *np.zeros(room.shape[1]), value]) - CLOSED
        try:
            frontier = Frontier(layers, columns, floors, EXACT_EFFORT, deadline, beam)
        except TooWide:
            break
        gains = np.where((frontier.sums[:, 1:-1] >= 0).all(axis=1), frontier.sums[:, 0], -np.inf)
        if gains.max(initial=-np.inf) > value:
            solution, value = frontier.solution(int(gains.argmax())), float(gains.max())
        bound = value if frontier.exact else max(bound, value)
    return Priced(solution[:, None], np.array([value]), np.array([bound]), start.prices)


def count_within(layers: Layers, room: Floats, total: int, deadline: Deadline) -> int | None:
    """For one budget. A node's solutions, by how much room they use, are a polynomial packed into one integer."""
    terms, nodes = layers.totals(room[:, None])
    used, spare, width = (nodes[layers.owner] - terms)[:, 0], int(nodes[-1, 0]), total.bit_length() + 1
    if (spare + 1) * width > POLYNOMIAL_BITS:
        return None
    mask, polynomials = (1 << (spare + 1) * width) - 1, [0] * len(nodes)
    for term, (node, children) in enumerate(zip(layers.owner.tolist(), layers.children_of, strict=True)):
        product = int(used[term] <= spare)
        for factor in sorted((polynomials[child] for child in children), key=int.bit_length):
            product = product * factor & mask
            if deadline.expired:
                return None
        polynomials[node] += product << int(used[term]) * width & mask
    return polynomials[-1] % ((1 << width) - 1)
