"""A drafted instance: its guesses, and what its author should be told of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.model.rules.syntax import written_name

MEANINGS = {"high": "more is better", "low": "less is better", "ideal": "each has an ideal", "any": "a matter of taste"}


@dataclass(eq=False)
class Guess:
    """A column as a criterion."""

    name: str
    keys: dict[str, Any]
    rank: int
    topic: str = ""
    values: Floats | None = None
    """Each row's number or place in the order. A taste has none."""
    column: dict[str, Any] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    passed_over: str = ""
    """Why it is left out, if not merely for want of room."""

    @property
    def title(self) -> str:
        return str(self.keys.get("label", self.name))

    @property
    def is_price(self) -> bool:
        return "money" in self.keys

    @property
    def meaning(self) -> str:
        if "order" in self.keys:
            return " < ".join(self.keys["order"])
        return "the price" if self.is_price else MEANINGS[self.keys["prefer"]]

    @property
    def remark(self) -> str:
        return self.passed_over or self.meaning


@dataclass
class Draft:
    name: str
    catalog: dict[str, Any]
    columns: dict[str, dict[str, Any]]
    """Derived columns that are no criteria, such as a title."""
    rules: list[str]
    chosen: list[Guess]
    spare: list[Guess]
    notes: list[str]

    @property
    def known(self) -> list[str]:
        prices = [written_name(guess.name) for guess in self.chosen if guess.is_price]
        return [f"{price} >= {written_name(g.name)}" for price in prices for g in self.chosen if not g.is_price]

    @property
    def remarks(self) -> list[str]:
        """All that was dropped or is in doubt."""
        remarks = [*(doubt for guess in self.chosen for doubt in guess.doubts), *self.notes]
        remarks += [f"left out {guess.name}: {guess.passed_over}" for guess in self.spare if guess.passed_over]
        if others := [guess.name for guess in self.spare if not guess.passed_over]:
            remarks.append(f"left out as less likely to matter, and kept as comments: {', '.join(others)}")
        if self.known:
            remarks.append("the price is taken to matter at least as much as any other criterion; see [weights]")
        elif not any(guess.is_price for guess in self.chosen):
            remarks.append("no price was found, so nothing counts against the dearest; mark one with money = true")
        if self._has_dominant_row():
            remarks.append("one row is best on every criterion, so it wins with no question; check the criteria")
        return remarks

    def _has_dominant_row(self) -> bool:
        is_best = []
        for guess in self.chosen:
            if guess.values is None or guess.keys.get("prefer") == "ideal":
                return False
            merit = -guess.values if guess.keys.get("prefer") == "low" else guess.values
            is_best.append(merit == np.nanmax(merit))
        return bool(is_best) and bool(np.all(is_best, axis=0).any())

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rules": self.rules,
            "catalog": self.catalog,
            "columns": self.columns | {guess.name: guess.column for guess in self.chosen if guess.column},
            "criteria": {guess.name: guess.keys for guess in self.chosen},
            "weights": {"known": self.known},
        }
