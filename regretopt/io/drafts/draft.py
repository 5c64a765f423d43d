"""A drafted instance: its guesses, its text as TOML, and its review with the author."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tomlkit
from tomlkit.items import InlineTable, Table

from regretopt.arrays import Floats
from regretopt.model.rules.syntax import written_name

MEANINGS = {"high": "more is better", "low": "less is better", "ideal": "each has an ideal", "any": "a matter of taste"}

OPENING = "A draft that runs as it stands. Review each line marked REVIEW: a wrong direction gives a wrong answer."


@dataclass(eq=False)
class Guess:
    """A column that is proposed as a criterion, with the keys of its [criteria] and [columns] entries."""

    name: str
    keys: dict[str, Any]
    rank: int
    topic: str = ""
    values: Floats | None = None
    """Each row's number or position in the order. None for a matter of taste."""
    column: dict[str, Any] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    passed_over: str = ""
    """Why it is left out, unless that is only because there are enough criteria."""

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
    """A proposed instance: the `chosen` criteria, and the `spare` ones that are written as comments."""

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
        """The constraints that make the price matter at least as much as any other criterion."""
        prices = [written_name(guess.name) for guess in self.chosen if guess.is_price]
        return [f"{price} >= {written_name(g.name)}" for price in prices for g in self.chosen if not g.is_price]

    @property
    def remarks(self) -> list[str]:
        """The notes for the author on everything that was left out or is in doubt."""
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


def draft_text(draft: Draft) -> str:
    """Write the draft as TOML, with a comment on each guess."""
    document = tomlkit.document()
    for line in (OPENING, *(f"REVIEW: {remark}" for remark in draft.remarks)):
        document.add(tomlkit.comment(_printable(line)))
    document["name"] = draft.name
    if draft.rules:
        document["rules"] = draft.rules
    else:
        document.add(tomlkit.comment('rules = ["price <= 1000"]'))
    document["catalog"] = {key: _value(value) for key, value in draft.catalog.items()}
    if draft.columns or any(guess.column for guess in (*draft.chosen, *draft.spare)):
        document["columns"] = _columns(draft)
    document["criteria"] = _criteria(draft)
    if draft.known:
        document["weights"] = _weights(draft)
    # TOML allows these control codes in a string, but a terminal would obey them.
    return re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", document.as_string())


def _columns(draft: Draft) -> Table:
    table = tomlkit.table()
    for name, keys in draft.to_dict()["columns"].items():
        table[name] = _inline(keys)
    for guess in draft.spare:
        if guess.column:
            table.add(tomlkit.comment(_line(guess.name, guess.column)))
    return table


def _criteria(draft: Draft) -> Table:
    table = tomlkit.table()
    for guess in draft.chosen:
        table[guess.name] = _inline(guess.keys).comment(_printable(f"REVIEW: {guess.remark}"))
    if draft.spare:
        table.add(tomlkit.comment("Others to consider. Each one added makes the interview longer."))
    for guess in draft.spare:
        table.add(tomlkit.comment(f"{_line(guess.name, guess.keys)} # {_printable(guess.remark)}"))
    return table


def _weights(draft: Draft) -> Table:
    table = tomlkit.table()
    table.add(
        tomlkit.comment(
            "REVIEW: the price matters at least as much as anything else. Without this, costly options win."
        )
    )
    table["known"] = tomlkit.item(list(draft.known)).multiline(True)
    return table


def _line(name: str, keys: dict[str, Any]) -> str:
    return f"{tomlkit.key(name).as_string()} = {_inline(keys).as_string()}"


def _inline(keys: dict[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({key: _value(value) for key, value in keys.items()})
    return table


def _value(value: Any) -> Any:
    """Write a pattern as a literal string, since it is easier to edit without doubled backslashes."""
    is_pattern = isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable()
    return tomlkit.string(value, literal=True) if is_pattern else value


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


Choose = Callable[[str, Sequence[str]], str]
"""Asks a question, and gives one of the answers. The first is the default."""


def review(draft: Draft, choose: Choose) -> None:
    """Let the author keep, change, drop or add each guess. The draft is changed in place."""
    if choose("Go through the guesses?", ["no", "yes"]) == "no":
        return
    spare = list(draft.spare)
    for guess in list(draft.chosen):
        answers = ["keep", *_changes(guess), *(["drop"] if len(draft.chosen) > 1 else [])]
        answer = choose(f"{guess.name}: {guess.meaning}.", answers)
        if answer == "drop":
            draft.chosen.remove(guess)
            draft.spare.append(guess)
            guess.passed_over = "dropped in review"
        else:
            _change(guess, answer)
    if spare and choose(f"Go through the {len(spare)} left out?", ["no", "yes"]) == "yes":
        for guess in spare:
            answer = choose(f"{guess.name}: {guess.meaning}.", ["skip", "add", *_changes(guess)])
            if answer != "skip":
                _change(guess, answer)
                guess.passed_over = ""
                draft.spare.remove(guess)
                draft.chosen.append(guess)


def _changes(guess: Guess) -> list[str]:
    if "order" in guess.keys:
        return ["reverse"]
    if guess.is_price or guess.keys["prefer"] == "any":
        return []
    # Nothing is the worst for everyone where each has an ideal.
    directions = ["high", "low", *([] if guess.keys.get("missing") == "worst" else ["ideal"])]
    return [direction for direction in directions if direction != guess.keys["prefer"]]


def _change(guess: Guess, answer: str) -> None:
    if answer == "reverse" and guess.values is not None:
        guess.keys["order"], guess.values = guess.keys["order"][::-1], -guess.values
    elif answer in ("high", "low", "ideal"):
        guess.keys["prefer"] = answer
        guess.doubts = [doubt for doubt in guess.doubts if not doubt.startswith(f"{guess.name}: ")]
