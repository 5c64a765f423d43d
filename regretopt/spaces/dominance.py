"""Finds the rows of a matrix that no other row equals or beats on every column."""

import numpy as np

from regretopt.arrays import Bools, Floats, Ints
from regretopt.deadline import NEVER, Deadline
from regretopt.tolerances import PROOF_SLACK

FIRST_BLOCK, LARGEST_BLOCK = 64, 1024
CHUNK = 16_384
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
    spread = np.ptp(signed, axis=0)
    # A row's dominators have a larger sum, so they come before it.
    rest = np.argsort(-(signed / np.where(spread > 0, spread, 1)).sum(axis=1), kind="stable")
    kept, size = list[Ints](), FIRST_BLOCK
    while len(rest) and not (kept and deadline.expired):
        block, rest = rest[:size], rest[size:]
        index = _BlockIndex(signed[block])
        kept.append(block[~(index.at_least(signed[block]) & index.earlier()).any(axis=1)])
        chunks = [rest[start : start + CHUNK] for start in range(0, len(rest), CHUNK)]
        rest = np.concatenate([rest[:0], *(chunk[~index.at_least(signed[chunk]).any(axis=1)] for chunk in chunks)])
        size = min(2 * size, LARGEST_BLOCK)
    return np.sort(np.concatenate([*kept, rest]))


def dominating(own: Floats, features: Floats, signs: tuple[Bools, Bools]) -> int | None:
    """Return the index of an undominated row of (n, d) that strictly dominates `own`, or None."""
    leads = features - own
    gains = np.column_stack([leads[:, signs[0]], -leads[:, signs[1]]])
    totals = np.where((gains >= -ROUNDING).all(axis=1), gains.sum(axis=1), 0.0)
    return int(totals.argmax()) if totals.max(initial=0.0) > PROOF_SLACK else None


class _BlockIndex:
    """Compares many rows with a block of rows at once, by one binary search and one bitset AND for each column."""

    def __init__(self, block: Floats) -> None:
        places = np.arange(len(block))
        self._bits = np.zeros((len(block), (len(block) + 63) // 64), np.uint64)
        self._bits[places, places // 64] = np.uint64(1) << (places % 64).astype(np.uint64)
        order = np.argsort(-block, axis=0)
        self._descending = -np.take_along_axis(block, order, axis=0).T
        self._leaders = [self._prefixes(self._bits[column]) for column in order.T]

    @staticmethod
    def _prefixes(bits: Ints) -> Ints:
        return np.vstack([np.zeros_like(bits[:1]), np.bitwise_or.accumulate(bits)])

    def earlier(self) -> Ints:
        """Return, for each row of the block, the bitset of the rows before it."""
        return self._prefixes(self._bits)[:-1]

    def at_least(self, rows: Floats) -> Ints:
        """Return, for each row, the bitset of the block's rows that are at least as large on every column."""
        found = np.full((len(rows), self._bits.shape[1]), ~np.uint64(0))
        for descending, leaders, column in zip(self._descending, self._leaders, rows.T, strict=True):
            found &= leaders.take(np.searchsorted(descending, -column, side="right"), axis=0)
        return found
