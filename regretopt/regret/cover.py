"""The master problem for listed options: a k-centre problem on the regret matrix (witnesses, options).

A set has regret below a threshold when each witness is covered by a member whose regret there is below it.
The search branches on the options that cover the hardest witness. An option is the bitset of what it covers.
"""

import numpy as np

from regretopt.arrays import Floats
from regretopt.deadline import Deadline


class OutOfTime(Exception):
    pass


def cover_below(regrets: Floats, k: int, threshold: float, deadline: Deadline) -> list[int] | None:
    """At most k columns with every row's least regret below the threshold, or None if there are none."""
    if k == 1:
        worst = regrets.max(axis=0)
        return [int(worst.argmin())] if worst.min() < threshold else None
    covers = regrets < threshold
    # The hardest witness takes the lowest bit.
    packed = np.packbits(covers[np.argsort(covers.sum(axis=1))].T, axis=1, bitorder="little")
    data, width = packed.tobytes(), packed.shape[1]
    columns = {data[at : at + width]: column for column, at in enumerate(range(0, len(data), width))}
    options = {int.from_bytes(bits, "little"): column for bits, column in columns.items()}
    found = _search(_maximal(list(options)), (1 << len(regrets)) - 1, k, deadline)
    return None if found is None else [options[bits] for bits in found]


def _maximal(options: list[int]) -> list[int]:
    """Those that no other option contains."""
    rest, kept = sorted(options, key=int.bit_count, reverse=True), []
    while rest:
        kept.append(top := rest[0])
        rest = [bits for bits in rest if bits | top != top]
    return kept


def _search(options: list[int], uncovered: int, k: int, deadline: Deadline) -> list[int] | None:
    if not uncovered:
        return []
    hardest = uncovered & -uncovered
    if k == 1:
        return next(([bits] for bits in options if bits & uncovered == uncovered), None)
    if deadline.expired:
        raise OutOfTime
    branches = {bits & uncovered: bits for bits in options if bits & hardest}
    # A cover with two options on the hardest witness is found under whichever comes first.
    for gain in _maximal(list(branches)):
        found = _search(options, uncovered & ~gain, k - 1, deadline)
        if found is not None:
            return [branches[gain], *found]
        options = [bits for bits in options if not bits & hardest or (bits & uncovered) | gain != gain]
    return None


def polished(regrets: Floats, chosen: list[int], k: int) -> tuple[list[int], float]:
    """Fills the set to k and swaps members while that lowers its worst regret, which is returned too."""
    chosen = chosen + chosen[:1] * (k - len(chosen))
    value, stale, place = regrets[:, chosen].min(axis=1).max(), 0, k - 1
    while stale < k and k > 1:
        others = regrets[:, chosen[:place] + chosen[place + 1 :]].min(axis=1)
        rows = np.flatnonzero(others >= value)
        rivals = np.flatnonzero((regrets[rows] < value).all(axis=0)) if len(rows) else rows
        stale += 1
        if len(rivals):
            worst = np.minimum(regrets[:, rivals], others[:, None]).max(axis=0)
            chosen[place], value, stale = int(rivals[worst.argmin()]), worst.min(), 1
        place = (place + 1) % k
    return list(dict.fromkeys(chosen)), float(value)


def best_cover(regrets: Floats, k: int, chosen: list[int], deadline: Deadline) -> tuple[list[int], float]:
    """Improves a set until it is optimal for these witnesses."""
    while True:
        chosen, value = polished(regrets, chosen, k)
        better = cover_below(regrets, k, value, deadline)
        if better is None:
            return chosen, value
        chosen = better
