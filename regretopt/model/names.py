"""Matches the names and levels that people type, and groups indexed variables into families."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from regretopt.errors import unknown
from regretopt.model.terms import Formula, Linear, Value, Variable

BRACKETED = re.compile(r"\[([^\]]*)\]|\(([^)]*)\)")
NUMBERED = re.compile(r"(.*?[^\d_])_?(\d+(?:_\d+)*)")
FEWEST_NUMBERED = 4
"""The fewest numbered names that make a family: co2 and co3 are none, but x1 to x4 are one."""


class Names(ABC):
    """A namespace in which rules and criteria look up names: a catalog's columns or a model's variables."""

    @abstractmethod
    def number(self, name: str) -> Linear:
        """Return the name as a linear expression."""

    @abstractmethod
    def choice(self, name: str) -> Variable:
        """Return the name as a categorical variable."""

    @abstractmethod
    def truth(self, name: str) -> Formula:
        """Return a yes-or-no name as a formula."""

    @abstractmethod
    def is_numeric(self, name: str) -> bool:
        """Return whether the name can be read as a number."""

    def unit_of(self, name: str) -> str:
        """Return the unit of the name's numbers, or "" if it is not known."""
        return ""


def label(value: Value) -> str:
    """Return a value as text, as a rule would spell it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def fold(value: Value) -> str:
    """Return a value as text with case and spaces normalised, for comparing what people type."""
    return " ".join(unicodedata.normalize("NFKC", label(value)).replace("\u200b", "").split()).casefold()


def resolve(kind: str, name: str, known: Collection[str]) -> str:
    """Return the known name that `name` means, ignoring case and spaces, or raise an error with a suggestion."""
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
    """Return the indices of the values that match a typed level: exactly, or else ignoring case and spaces."""
    levels = _levels(variable)
    return frozenset(levels.by_label.get(label(level)) or levels.by_fold.get(fold(level), []))


def families(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Group indexed names by their stem: `ship[1,2]` gives {"ship": {"ship[1,2]": "1,2"}}."""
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
