"""What the names in a rule can stand for, and how typed names and levels are matched."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from regretopt.errors import unknown
from regretopt.problem.terms import Formula, Linear, Value, Variable


@dataclass(frozen=True)
class Option:
    """Something that can be recommended, with its values in their original units."""

    id: str
    attributes: dict[str, Any]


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


def level_indices(variable: Variable, level: Value) -> frozenset[int]:
    """The values that a typed level means: itself, or else those that differ only in case and spaces."""
    exact = frozenset(index for index, value in enumerate(variable.values) if label(value) == label(level))
    return exact or frozenset(index for index, value in enumerate(variable.values) if fold(value) == fold(level))
