"""Finds the rows of a matrix that no other row equals or beats on every column."""

from functools import reduce
from operator import iand

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.tolerances import PROOF_SLACK

FIRST_BLOCK, LARGEST_BLOCK = 64, 1024
MANY_ROWS, LEADERS = 100_000, 16
CHUNK_WORDS = 32_768
"""How many words of bitsets are combined at once, so that they stay in the processor's cache."""
ROUNDING = 1e-12
"""Features that differ by no more are equal."""


def undominated(features: Floats, rises: Bools, falls: Bools, deadline: Deadline = NEVER) -> Ints:
    """Return the indices of the undominated rows of (n, d). Of equal rows, the first is kept.

    `rises[i]` says that weight i can be positive and `falls[i]` that it can be negative.
    Where both hold, only a row with the same value can dominate. Rows not judged by the deadline are kept.
    """
    signed = np.column_stack([features[:, rises], -features[:, falls]])
    if not signed.size:
        return np.arange(min(len(features), 1))
    if signed.shape[1] == 2:
        return _undominated_pairs(*signed.T)
    if not (spread := np.ptp(signed, axis=0)).any():
        return np.arange(1)
    # A row's dominators have a larger sum, so they come before it.
    sums = (signed / np.where(spread > 0, spread, 1)).sum(axis=1)
    rest = _not_beaten_by_leaders(signed, sums) if len(signed) > MANY_ROWS else np.arange(len(signed))
    rest = rest[np.argsort(-sums[rest], kind="stable")]
    ranks = _ranks(signed.T[spread != 0].take(rest, axis=1))
    kept, size = list[Ints](), FIRST_BLOCK
    while len(rest) and not (kept and deadline.expired):
        alive = ~_dominated_by_first(size, ranks)
        kept.append(rest[:size][alive[:size]])
        rest, ranks = rest[size:][alive[size:]], ranks[:, size:].compress(alive[size:], axis=1)
        size = min(2 * size, LARGEST_BLOCK)
    return np.sort(np.concatenate([*kept, rest]))


def dominating(own: Floats, features: Floats, signs: tuple[Bools, Bools]) -> int | None:
    """Return the index of an undominated row of (n, d) that strictly dominates `own`, or None."""
    leads = features - own
    gains = np.column_stack([leads[:, signs[0]], -leads[:, signs[1]]])
    totals = np.where((gains >= -ROUNDING).all(axis=1), gains.sum(axis=1), 0.0)
    return int(totals.argmax()) if totals.max(initial=0.0) > PROOF_SLACK else None


def _undominated_pairs(first: Floats, second: Floats) -> Ints:
    """With two columns, the undominated rows set records in the second when they are sorted by the first."""
    order = np.argsort(-first)
    order = order[second[order] >= np.maximum.accumulate(second[order])]
    # The sort that breaks ties is much slower, so it gets only what is left.
    order = order[np.lexsort((order, -second[order], -first[order]))]
    records = np.maximum.accumulate(second[order])
    return np.sort(order[np.append(True, records[1:] > records[:-1])])


def _not_beaten_by_leaders(signed: Floats, sums: Floats) -> Ints:
    """Drop the rows that one of the few with the largest sums dominates, which costs far less than ranking them."""
    rest, columns = np.arange(len(signed)), np.ascontiguousarray(signed.T)
    for leader in np.argpartition(-sums, LEADERS)[:LEADERS]:
        alive = (columns > signed[leader, :, None]).any(axis=0) | (sums[rest] >= sums[leader])
        if alive.mean() < 0.9:
            rest, columns = rest[alive], columns.compress(alive, axis=1)
    return rest


def _ranks(columns: Floats) -> Ints:
    """Rank the values in each of (d, n) from 0 for the largest. Equal values share a rank."""
    ranks = np.zeros(columns.shape, np.intp)
    for column, own in zip(columns, ranks, strict=True):
        order = column.argsort()[::-1]
        descending = column[order]
        own[order[1:]] = (descending[1:] != descending[:-1]).cumsum()
    return ranks


def _dominated_by_first(size: int, ranks: Ints) -> Bools:
    """Return which of n rows, given as ranks (d, n), are equalled or beaten by an earlier one among the first `size`.

    Sets of those first rows are bitsets, so a row takes one look-up and one AND for each column.
    """
    block, count = ranks[:, :size], ranks.shape[1]
    places = np.arange(block.shape[1])
    bits = np.zeros((len(places), (len(places) + 63) // 64), np.uint64)
    bits[places, places // 64] = np.uint64(1) << (places % 64).astype(np.uint64)
    # prefixes[c, k] holds the block's k best rows on column c. The last "column" is the order of the rows.
    orders = np.vstack([block.argsort(axis=1), places])
    prefixes = np.zeros((len(orders), len(places) + 1, bits.shape[1]), np.uint64)
    np.bitwise_or.accumulate(bits[orders], axis=1, out=prefixes[:, 1:])
    # For each column and row, the number of the block's rows that are at least as good.
    edges = np.zeros((len(ranks), len(places) + 2), np.intp)
    edges[:, 1:-1], edges[:, -1] = np.sort(block, axis=1), ranks.max(initial=0) + 1
    lengths = np.arange(len(places) + 1, dtype=np.int16)
    ahead = [lengths.repeat(runs).take(column) for runs, column in zip(np.diff(edges), ranks, strict=True)]
    dominated, step = np.zeros(count, bool), CHUNK_WORDS // bits.shape[1]
    for start in range(0, count, step):
        sets = (own.take(at[start : start + step], axis=0) for own, at in zip(prefixes[:-1], ahead, strict=True))
        beating = reduce(iand, sets)
        if start < len(places):
            beating[: len(places) - start] &= prefixes[-1, start:-1][:step]
        dominated[start + np.flatnonzero(beating != 0) // bits.shape[1]] = True
    return dominated
