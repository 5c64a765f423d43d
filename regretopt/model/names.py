"""Matches the names and levels that people type, and groups indexed variables."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from regretopt.errors import unknown
from regretopt.model.terms import Formula, Linear, Value, Variable


class Names(ABC):
    @abstractmethod
    def number(self, name: str) -> Linear:
        """The name as a quantity."""

    @abstractmethod
    def choice(self, name: str) -> Variable:
        """The name as a choice among levels."""

    @abstractmethod
    def truth(self, name: str) -> Formula:
        """The name as a condition."""

    @abstractmethod
    def is_numeric(self, name: str) -> bool: ...

    def unit_of(self, name: str) -> str:
        """The unit that the name's numbers are in, if that is known."""
        return ""


def label(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def fold(value: Value) -> str:
    """The form in which stray spaces and letter case make no difference."""
    return " ".join(unicodedata.normalize("NFKC", label(value)).replace("\u200b", "").split()).casefold()


def resolve(kind: str, name: str, known: Collection[str]) -> str:
    if name in known:
        return name
    matches = [candidate for candidate in known if fold(candidate) == fold(name)]
    if len(matches) != 1:
        raise unknown(kind, name, known)
    return matches[0]


class _Levels(NamedTuple):
    folded: list[str]
    by_label: dict[str, list[int]]
    by_fold: dict[str, list[int]]


_INDEXED: WeakKeyDictionary[Variable, _Levels] = WeakKeyDictionary()


def _levels(variable: Variable) -> _Levels:
    if (levels := _INDEXED.get(variable)) is None:
        levels = _Levels([fold(value) for value in variable.values], {}, {})
        for index, value in enumerate(variable.values):
            levels.by_label.setdefault(label(value), []).append(index)
            levels.by_fold.setdefault(levels.folded[index], []).append(index)
        _INDEXED[variable] = levels
    return levels


def folded_levels(variable: Variable) -> list[str]:
    return _levels(variable).folded


def level_indices(variable: Variable, level: Value) -> frozenset[int]:
    """The values that a typed level means: itself, or else those that differ only in case and spaces."""
    levels = _levels(variable)
    return frozenset(levels.by_label.get(label(level)) or levels.by_fold.get(fold(level), []))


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
