"""A quick lower bound: of any k + 1 witnesses, two take the same member of a set.

That member's regret for one of the two is at least its mean regret for both, which is at least
(best(v) + best(w)) / 2 - best((v + w) / 2). So one weighted sum for each pair bounds every set.
"""

import numpy as np

from regretopt.regret.search import RegretSearch
from regretopt.tolerances import BOUND_PADDING

MOST_MEMBERS = 6
"""Beyond this the pairs are too many for a bound so weak."""


def pigeonhole_bound(search: RegretSearch, k: int) -> float:
    witnesses, pool = search.witnesses(), search.pool
    if not k <= min(len(witnesses) - 1, MOST_MEMBERS):
        return 0.0
    regrets = pool.regrets(witnesses)
    # Witnesses that share options badly, as far as the pool can tell: each is the furthest from those before it.
    chosen, distances = [int(regrets.mean(axis=1).argmax())], np.full(len(witnesses), np.inf)
    for _ in range(k):
        distances = np.minimum(distances, (regrets + regrets[chosen[-1]]).min(axis=1))
        chosen.append(int(distances.argmax()))
    first, second = np.array(chosen)[np.array(np.triu_indices(k + 1, 1))]
    shared = pool.space.best((witnesses[first] + witnesses[second]) / 2, search.deadline.share(0.2))
    pool.add(shared.points)
    best = (witnesses @ pool.features.T).max(axis=1)
    return max(float(((best[first] + best[second]) / 2 - shared.bounds).min()) - BOUND_PADDING, 0.0)
