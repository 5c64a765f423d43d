"""Indexed variables, such as ship[3,7], ship(3_7) or ship_3_7, grouped by their stem."""

import re
from collections import defaultdict
from collections.abc import Iterable

BRACKETED = re.compile(r"\[([^\]]*)\]|\(([^)]*)\)")
NUMBERED = re.compile(r"(.*?[^\d_])_?(\d+(?:_\d+)*)")
FEWEST_NUMBERED = 4
"""co2 and co3 are no family, but x1 to x4 are."""


def families(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each stem, the names that have it, each with its index."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    names, bracketed = list(names), set()
    for name in names:
        if (indices := BRACKETED.findall(name)) and (stem := BRACKETED.sub("", name)):
            found[stem][name] = ",".join(square or round_ for square, round_ in indices)
            bracketed.add(stem)
        elif numbered := NUMBERED.fullmatch(name):
            found[numbered[1]][name] = numbered[2]
    taken = set(names)
    return {
        stem: members
        for stem, members in found.items()
        if stem not in taken and (stem in bracketed or len(members) >= FEWEST_NUMBERED)
    }
