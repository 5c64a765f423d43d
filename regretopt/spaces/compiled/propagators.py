"""The three kinds of constraint that the compiler knows. A variable is an index, and its domain a bitset of values.

`revise(domains)` returns None on a contradiction. Otherwise it returns the narrowed domains that the
constraint forces, and whether it is then sure to hold. `residue(domains)` is what else, besides its open
variables' domains, decides which assignments are left.
"""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from regretopt.arrays import Ints

Revision = tuple[Sequence[tuple[int, int]], bool] | None
HOLDS: Revision = ((), True)
UNDECIDED: Revision = ((), False)


def values_of(domain: int) -> Iterator[int]:
    while domain:
        lowest = domain & -domain
        yield lowest.bit_length() - 1
        domain ^= lowest


class Clause:
    """Some variable takes one of its listed values."""

    def __init__(self, literals: dict[int, int]) -> None:
        self.scope, self._literals = list(literals), list(literals.items())

    def revise(self, domains: list[int]) -> Revision:
        hopes, last = 0, (0, 0)
        for variable, wanted in self._literals:
            if left := domains[variable] & wanted:
                if left == domains[variable]:
                    return HOLDS
                hopes, last = hopes + 1, (variable, left)
        return UNDECIDED if hopes > 1 else ((last,), True) if hopes else None


class Sum:
    """The whole-number worths of the values taken add up to between `least` and `most`."""

    def __init__(self, worths: dict[int, list[int]], least: float, most: float) -> None:
        self.scope, self._least, self._most = list(worths), least, most
        self._terms = [(variable, table, dict[int, tuple[int, int]]()) for variable, table in worths.items()]

    def _ends(self, domains: list[int]) -> list[tuple[int, int]]:
        ends = []
        for variable, table, known in self._terms:
            if (domain := domains[variable]) not in known:
                worths = [table[value] for value in values_of(domain)]
                known[domain] = min(worths), max(worths)
            ends.append(known[domain])
        return ends

    def revise(self, domains: list[int]) -> Revision:
        ends = self._ends(domains)
        low, high = map(sum, zip(*ends, strict=True))
        if low > self._most or high < self._least:
            return None
        if low >= self._least and high <= self._most:
            return HOLDS
        above, below, narrowed = self._most - low, high - self._least, []
        room = min(above, below)
        for (variable, table, _), (least, most) in zip(self._terms, ends, strict=True):
            if most - least > room:
                fitting = (
                    value for value in values_of(domains[variable]) if most - below <= table[value] <= least + above
                )
                narrowed.append((variable, sum(1 << value for value in fitting)))
        return narrowed, False

    def residue(self, domains: list[int]) -> Hashable:
        return sum(low for low, _ in self._ends(domains))


class Tuples:
    """The values form one of the rows. Sets of rows are bitsets too."""

    def __init__(self, scope: list[int], sizes: list[int], rows: Ints) -> None:
        self.scope, self._rows = scope, np.unique(rows, axis=0)
        self._supports = [
            [_bitset(column == value) for value in range(size)]
            for column, size in zip(self._rows.T, sizes, strict=True)
        ]
        self._unions: list[dict[int, int]] = [{} for _ in scope]
        self._revisions: dict[tuple[int, ...], Revision] = {}
        self._residues: dict[tuple[int, ...], int] = {}
        self._projections: dict[bytes, int] = {}

    def _live(self, own: tuple[int, ...]) -> int:
        live = -1
        for domain, supports, unions in zip(own, self._supports, self._unions, strict=True):
            if domain not in unions:
                unions[domain] = sum(supports[value] for value in values_of(domain))
            live &= unions[domain]
        return live

    def revise(self, domains: list[int]) -> Revision:
        own = tuple(map(domains.__getitem__, self.scope))
        if own not in self._revisions:
            self._revisions[own] = self._revise(own)
        return self._revisions[own]

    def _revise(self, own: tuple[int, ...]) -> Revision:
        if not (live := self._live(own)):
            return None
        left = [
            sum(1 << value for value in values_of(domain) if supports[value] & live)
            if domain & (domain - 1)
            else domain
            for domain, supports in zip(own, self._supports, strict=True)
        ]
        narrowed = [(variable, new) for variable, new, old in zip(self.scope, left, own, strict=True) if new != old]
        return narrowed, live.bit_count() == math.prod(domain.bit_count() for domain in left)

    def residue(self, domains: list[int]) -> Hashable:
        """Names the rows that are left, seen on the open variables only, so that different pasts can merge."""
        own = tuple(map(domains.__getitem__, self.scope))
        if own not in self._residues:
            packed = np.frombuffer(self._live(own).to_bytes(len(self._rows) // 8 + 1, "little"), np.uint8)
            rows = self._rows[np.flatnonzero(np.unpackbits(packed, bitorder="little"))]
            projection = rows[:, [at for at, domain in enumerate(own) if domain & (domain - 1)]].astype(np.int32)
            self._residues[own] = self._projections.setdefault(projection.tobytes(), len(self._projections))
        return self._residues[own]


Propagator = Clause | Sum | Tuples


def _bitset(members: np.ndarray) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")
