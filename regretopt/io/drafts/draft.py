"""A drafted instance: its guesses, its text as TOML, and its review with the author."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tomlkit

from regretopt.arrays import Floats
from regretopt.model.rules.syntax import written_name

MEANINGS = {"high": "more is better", "low": "less is better", "ideal": "each has an ideal", "any": "a matter of taste"}

UNDECIDED = "it has no sure direction"
OPENING = "A draft that runs as it stands. Settle each DOUBT first: a wrong direction gives a wrong answer."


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
    direction_doubt: str = ""
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    """A few of the column's cells, to show beside a doubt."""
    if_missing: str = "worst"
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
    def all_doubts(self) -> list[str]:
        doubts = [f"{self.name}: {self.direction_doubt}"] * bool(self.direction_doubt) + self.doubts
        return [f"{doubt} (cells: {' | '.join(self.cells)})" for doubt in doubts]


@dataclass
class Draft:
    """A proposed instance: the `chosen` criteria, and the `spare` ones that are written as comments."""

    name: str
    catalog: dict[str, Any]
    columns: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Derived columns that are no criteria, such as a title."""
    rules: list[str] = field(default_factory=list)
    chosen: list[Guess] = field(default_factory=list)
    spare: list[Guess] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    own_doubts: list[str] = field(default_factory=list)
    """The doubts that belong to no criterion."""

    @property
    def known(self) -> list[str]:
        """The constraints that make the price matter at least as much as any other criterion."""
        prices = [written_name(guess.name) for guess in self.chosen if guess.is_price]
        return [f"{price} >= {written_name(g.name)}" for price in prices for g in self.chosen if not g.is_price]

    @property
    def doubts(self) -> list[str]:
        """The guesses that could make an answer wrong."""
        doubts = [doubt for guess in self.chosen for doubt in guess.all_doubts]
        doubts += [g.all_doubts[0] for g in self.spare if g.passed_over == UNDECIDED]
        if not any(guess.topic in ("price", "fees") for guess in self.chosen):
            doubts.append("no price was found, so nothing counts against the dearest; mark one with money = true")
        return doubts + self.own_doubts

    @property
    def remarks(self) -> list[str]:
        """The notes for the author on how the table was read, and on what was left out."""
        remarks = [*(note for guess in self.chosen for note in guess.notes), *self.notes]
        remarks += [f"left out {guess.name}: {guess.passed_over}" for guess in self.spare if guess.passed_over]
        if others := [guess.name for guess in self.spare if not guess.passed_over]:
            remarks.append(f"left out as less likely to matter, and kept as comments: {', '.join(others)}")
        if self.known:
            remarks.append("the price is taken to matter at least as much as any other criterion; see [weights]")
        elif any(guess.topic == "fees" for guess in self.chosen):
            remarks.append("no heading names a price, so each cost is a criterion like any other")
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
    for line in (OPENING, *(f"DOUBT: {each}" for each in draft.doubts), *(f"Note: {each}" for each in draft.remarks)):
        document.add(tomlkit.comment(_printable(line)))
    document["name"] = draft.name
    if draft.rules:
        document["rules"] = draft.rules
    else:
        document.add(tomlkit.comment('rules = ["price <= 1000"]'))
    document["catalog"] = {key: _value(value) for key, value in draft.catalog.items()}
    columns = [_line(name, keys) for name, keys in draft.to_dict()["columns"].items()]
    columns += [f"# {_line(guess.name, guess.column)}" for guess in draft.spare if guess.column]
    lines = ["", "[columns]", *columns] if columns else []
    lines += ["", "[criteria]"]
    lines += [_line(g.name, g.keys, "DOUBT (see above): " * bool(g.all_doubts) + g.meaning) for g in draft.chosen]
    lines += ["# Others to consider. Each one added makes the interview longer."] * bool(draft.spare)
    lines += [f"# {_line(guess.name, guess.keys, guess.passed_over or guess.meaning)}" for guess in draft.spare]
    if draft.known:
        lines += ["", "[weights]", "# The price matters at least as much as anything else, or costly options win."]
        lines += [f"known = {tomlkit.item(draft.known).multiline(True).as_string()}"]
    text = document.as_string() + "\n".join(lines) + "\n"
    # TOML allows these control codes in a string, but a terminal would obey them.
    return re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _line(name: str, keys: dict[str, Any], comment: str = "") -> str:
    table = tomlkit.inline_table()
    table.update({key: _value(value) for key, value in keys.items()})
    return f"{tomlkit.key(name).as_string()} = {table.as_string()}" + (comment and f" # {_printable(comment)}")


def _value(value: Any) -> Any:
    """Write a pattern as a literal string, since it is easier to edit without doubled backslashes."""
    is_pattern = isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable()
    return tomlkit.string(value, literal=True) if is_pattern else value


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


Choose = Callable[[str, Sequence[str]], str]
"""Asks a question, and gives one of the answers. The first is the default."""


def review(draft: Draft, choose: Choose) -> None:
    """Let the author keep, change, drop or add each guess, the doubtful ones first. The draft is changed in place."""
    doubtful = [guess for guess in draft.chosen if guess.all_doubts]
    doubtful += [guess for guess in draft.spare if guess.passed_over == UNDECIDED]
    others, spare = ([guess for guess in own if guess not in doubtful] for own in (draft.chosen, draft.spare))
    groups = [
        ("in doubt", doubtful, ["yes", "no"]),
        ("others", others, ["no", "yes"]),
        ("left out", spare, ["no", "yes"]),
    ]
    for title, guesses, replies in groups:
        if guesses and choose(f"Go through the {len(guesses)} {title}?", replies) == "yes":
            for guess in guesses:
                _review_guess(draft, guess, choose)


def _review_guess(draft: Draft, guess: Guess, choose: Choose) -> None:
    is_chosen = guess in draft.chosen
    answers = [*(["keep"] if is_chosen else ["skip", "add"]), *_changes(guess)]
    answers += ["drop"] if is_chosen and len(draft.chosen) > 1 else []
    answer = choose(f"{guess.name} ({' | '.join(guess.cells)}): {guess.meaning}.", answers)
    if answer == "reverse" and guess.values is not None:
        guess.keys["order"], guess.values = guess.keys["order"][::-1], -guess.values
    elif answer in ("high", "low", "ideal"):
        guess.keys["prefer"] = answer
        if answer != "ideal" and "missing" in guess.keys:
            guess.keys["missing"] = "worst"
            guess.doubts = [doubt.replace("; dropped", "; counted as the worst") for doubt in guess.doubts]
    if answer not in ("keep", "skip"):
        guess.direction_doubt, guess.passed_over = "", "dropped in review" if answer == "drop" else ""
        source, target = (draft.chosen, draft.spare) if is_chosen else (draft.spare, draft.chosen)
        if answer == "drop" or not is_chosen:
            source.remove(guess)
            target.append(guess)


def _changes(guess: Guess) -> list[str]:
    if "order" in guess.keys:
        return ["reverse"]
    if guess.is_price or guess.keys["prefer"] == "any":
        return []
    # Nothing is the worst for everyone where each has an ideal.
    directions = ["high", "low", *([] if guess.keys.get("missing") == "worst" else ["ideal"])]
    return [direction for direction in directions if direction != guess.keys["prefer"]]
