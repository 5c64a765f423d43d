"""A sequential experiment that chooses which design to show in each period, and learns from the choices.

`Study` works on arrays. `assign` and `record` run it from tables, one period at a time, and keep the period that awaits
answers in the study's notes.
"""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

import numpy as np
from pydantic import Field

from regretopt import limits
from regretopt.arrays import Floats, Ints
from regretopt.display import Displayed, Row
from regretopt.errors import InputError, checked_keywords, located, one_of, unknown
from regretopt.io.files import read_json, write_text
from regretopt.io.records import Stored, read_record
from regretopt.io.tables.table import DataTable, read_table
from regretopt.learning.choice_models import ChoiceModel, LinearUtility, MeanVariance, Observed, log_softmax
from regretopt.learning.experiments.methods import METHODS, Learner, Period
from regretopt.model.catalog import CatalogColumn
from regretopt.model.names import fold

StudyModel = Literal["mean-variance", "linear"]
MODELS = get_args(StudyModel)
PREDICTION_DRAWS, PREDICTION_BATCH = 200, 1_000
UNIFORM_SD = 3**-0.5


class StudyRecord(Stored):
    """The stored form of a study."""

    format: Literal["regretopt study"] = "regretopt study"
    version: int = 1
    seed: Annotated[int, Field(ge=0)]
    method: str
    model: str
    contexts: list[list[float]]
    offered: list[list[list[float]]]
    choices: list[int]
    notes: dict[str, Any]


class Study(Displayed):
    """A sequential experiment that learns how people's context predicts their preferences.

    A design is a set of K options with F features each. In each period, `ask` picks the most informative of some
    candidate designs, and `tell` records what people chose. A study that is saved and loaded goes on exactly as it
    would have. As a data frame, it has a row for each choice.

    Args:
        seed: The seed from which, with the recorded choices, all random draws are derived.
        method: How designs are chosen and learned from: a name in `regretopt.context.METHODS`.
        model: With "mean-variance", an option is a portfolio's mean and variance. With "linear", an option is a feature
            vector, and a person's parameters are its weights.
    """

    @checked_keywords
    def __init__(self, seed: int = 0, method: str = "default", model: StudyModel = "mean-variance") -> None:
        limits.whole("seed", seed, 0)
        self.seed, self.model = seed, one_of("model", model, MODELS)
        self.method = one_of("method", method.replace("ID-LP-", ""), METHODS)
        self.notes: dict[str, Any] = {}
        """Anything JSON can hold; it is saved with the study."""
        self.data: Observed | None = None
        self._fitted: Learner | None = None

    def ask(self, contexts: Any, designs: Any) -> int:
        """Chooses one design to show to a whole group.

        Args:
            contexts: The people's context, with shape (people, columns).
            designs: The candidates, with shape (designs, options, features).

        Returns:
            The index of the chosen design.
        """
        return int(self._scores(contexts, designs).sum(axis=1).argmax())

    def ask_each(self, contexts: Any, designs: Any) -> Ints:
        """Chooses a design for each person, which is more informative than one for all.

        It takes the same arguments as `ask`, and returns an index into `designs` for each person.
        """
        return np.broadcast_to(self._scores(contexts, designs).argmax(axis=0), len(contexts)).copy()

    def _scores(self, contexts: Any, designs: Any) -> Floats:
        """Scores each design for each person. The highest score is the one to ask."""
        contexts, designs, method = self._contexts(contexts), self._options(designs, "designs"), METHODS[self.method]
        rng = self._rng(1)
        if self.data is None:
            # The paper starts with the first candidate. People who each get their own can start varied.
            varied = np.arange(len(designs))[:, None] == np.arange(len(contexts)) % len(designs)
            return varied * 1.0 if method.rescales else np.eye(len(designs), 1)
        people, options = self._scaled(contexts, designs)
        return method.score(Period(self._choice_model, self._scaled_data, self._learner, people, options, rng))

    def tell(self, contexts: Any, offered: Any, choices: Any) -> None:
        """Records people's choices.

        Args:
            contexts: The people's context, with shape (people, columns).
            offered: One design (options, features), or one for each person (people, options, features).
            choices: The index of the option that each person chose.
        """
        contexts = self._contexts(contexts)
        offered, choices = self._offered(offered, len(contexts)), _array(choices, "choices", 1)
        if len(choices) != len(contexts) or not np.isin(choices, np.arange(offered.shape[1])).all():
            raise InputError(f"choices needs {len(contexts)} whole numbers from 0 to {offered.shape[1] - 1}")
        arrays = [contexts, offered, choices.astype(int)]
        if self.data is not None:
            if offered.shape[1] != self.data.offered.shape[1]:
                raise InputError(
                    f"this study's designs have {self.data.offered.shape[1]} options, not {offered.shape[1]}"
                )
            arrays = list(
                map(
                    np.concatenate, zip((self.data.contexts, self.data.offered, self.data.choices), arrays, strict=True)
                )
            )
        self.data, self._fitted = Observed(*arrays), None

    def predict(self, contexts: Any, offered: Any) -> Floats:
        """Returns each person's choice probabilities, with shape (people, options). The arguments are as in `tell`."""
        contexts = self._contexts(contexts)
        people, options = self._scaled(contexts, self._offered(offered, len(contexts)))
        batches = (slice(at, at + PREDICTION_BATCH) for at in range(0, len(people), PREDICTION_BATCH))
        logits = (self._choice_model.logits(self._hidden(people[rows]), options[rows]) for rows in batches)
        return np.vstack([np.exp(log_softmax(each)).mean(axis=0) for each in logits])

    def parameters(self, contexts: Any) -> Floats:
        """Estimates people's parameters from their context.

        Returns:
            A row for each person: risk aversion and rationality, or for the linear model a weight for each feature.
        """
        people, model = self._scaled(self._contexts(contexts), np.ones(1))[0], self._choice_model
        batches = (people[at : at + PREDICTION_BATCH] for at in range(0, len(people), PREDICTION_BATCH))
        return model.in_units(
            np.vstack([model.parameters(self._hidden(batch).mean(axis=0)) for batch in batches]), self._units
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the study to a JSON file."""
        arrays: dict[str, Any] = {
            key: getattr(self.data, key).tolist() if self.data else [] for key in ("contexts", "offered", "choices")
        }
        record = StudyRecord(seed=self.seed, method=self.method, model=self.model, notes=self.notes, **arrays)
        write_text(Path(path), json.dumps(record.model_dump(mode="json")))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Study:
        """Opens a study that `save` wrote."""
        with located(path):
            record = read_record(read_json(Path(path), limits.FILE_BYTES), StudyRecord)
            study = cls(record.seed, record.method, cast(StudyModel, record.model))
            study.notes = record.notes
            if record.choices:
                study.tell(record.contexts, record.offered, record.choices)
        return study

    def _facts(self) -> Row:
        return {"seed": self.seed, "method": self.method, "model": self.model, "choices": len(self.data or ())}

    def _rows(self) -> list[Row]:
        arrays = (
            zip(self.data.contexts.tolist(), self.data.offered.tolist(), self.data.choices.tolist(), strict=True)
            if self.data
            else ()
        )
        return [
            {**{f"context_{at}": value for at, value in enumerate(context)}, "offered": offered, "choice": choice}
            for context, offered, choice in arrays
        ]

    @property
    def _observed(self) -> Observed:
        if self.data is None:
            raise InputError("the study has not been told any choices yet")
        return self.data

    @property
    def _choice_model(self) -> ChoiceModel:
        if self.model == "linear":
            return LinearUtility(self._observed.offered.shape[2])
        return MeanVariance(positive=METHODS[self.method].rescales)

    @property
    def _units(self) -> Floats:
        """What each feature is divided by, so that it has the spread that the default methods' priors assume."""
        offered = self._observed.offered
        spread = np.sqrt(offered.var(axis=1).mean(axis=0)) / self._choice_model.spread
        return np.where((spread > 0) & METHODS[self.method].rescales, spread, 1.0)

    def _scaled(self, contexts: Floats, options: Floats) -> tuple[Floats, Floats]:
        """Rescales options, and brings any column of context that is not on the range -1 to 1 to that range."""
        seen = self._observed.contexts
        spread = seen.std(axis=0) / UNIFORM_SD
        needs_scaling = (np.abs(seen).max(axis=0) > 1) | (spread < 0.5)
        return np.where(
            needs_scaling, (contexts - seen.mean(axis=0)) / np.where(spread > 0, spread, np.inf), contexts
        ), options / self._units

    @property
    def _scaled_data(self) -> Observed:
        return Observed(*self._scaled(self._observed.contexts, self._observed.offered), self._observed.choices)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, len(self.data or ())])

    def _learner(self) -> Learner:
        if self._fitted is None:
            self._fitted = METHODS[self.method].learn(self._choice_model, self._scaled_data, self._rng(0))
        return self._fitted

    def _hidden(self, people: Floats) -> Floats:
        return self._learner().draws(people, PREDICTION_DRAWS, self._rng(2))

    def _contexts(self, contexts: Any) -> Floats:
        contexts = _array(contexts, "contexts", 2)
        limits.at_most(contexts.shape[1], limits.CONTEXTS, "columns of context")
        if self.data is not None and contexts.shape[1] != self.data.contexts.shape[1]:
            raise InputError(
                f"contexts needs {self.data.contexts.shape[1]} columns, as before, not {contexts.shape[1]}"
            )
        return contexts

    def _options(self, options: Any, name: str) -> Floats:
        options = _array(options, name, 3)
        width = 2 if self.model == "mean-variance" else (options if self.data is None else self.data.offered).shape[2]
        if options.shape[1] < 2 or options.shape[2] != width:
            raise InputError(
                f"{name} needs at least two options of {width} numbers each, not the shape {options.shape}"
            )
        return options

    def _offered(self, offered: Any, people: int) -> Floats:
        offered = _array(offered, "offered", 2, 3)
        offered = self._options(offered if offered.ndim == 3 else np.repeat(offered[None], people, axis=0), "offered")
        if len(offered) != people:
            raise InputError(f"offered has {len(offered)} designs for {people} people")
        return offered


def _array(values: Any, name: str, *dimensions: int) -> Floats:
    try:
        array = np.array(values, float)
    except (ValueError, TypeError):
        raise InputError(f"{name} must be a regular array of numbers") from None
    if array.ndim not in dimensions or not array.size or not np.isfinite(array).all():
        raise InputError(
            f"{name} must be finite numbers in {' or '.join(map(str, dimensions))} dimensions, not {array.shape}"
        )
    return array


def _read(path: Path, expected: list[str]) -> DataTable:
    table = read_table(path, expected)
    if table.notes:
        raise InputError(f"{path}: {table.notes[0]}; in a study every row counts, so correct or remove it")
    return table


def _numbers(study: Study, table: DataTable, names: list[str]) -> Floats:
    """Reads numeric columns, each in the unit that it had when the study first saw it."""
    units = study.notes.setdefault("units", {})
    for name in names:
        table[name].refuse_missing()
        if units.setdefault(name, table[name].quantities.unit) == "" != table[name].quantities.unit:
            raise InputError(f"{name} is in {table[name].quantities.unit} here, and had no unit before")
    return np.column_stack([replace(table[name], unit=units[name] or None).numbers() for name in names])


def _labels(column: CatalogColumn) -> list[str]:
    column.refuse_missing()
    # Our own CSV guards a name that looks like a formula with an apostrophe, and it may come back with one.
    return [column.text(row).removeprefix("'") for row in range(len(column.codes))]


def _people(table: DataTable) -> list[str]:
    people = _labels(table["person"])
    if len(set(people)) < len(people):
        raise InputError(f"{next(name for name in people if people.count(name) > 1)} is listed twice")
    return people


def read_people(study: Study, path: Path) -> tuple[list[str], Floats]:
    """Reads people's names and context. The first period fixes which columns are the context."""
    table = _read(path, ["person"])
    with located(path):
        names = study.notes.setdefault("context", [name for name in table.columns if fold(name) != "person"])
        if not names:
            raise InputError("give a column person, and at least one of context")
        return _people(table), _numbers(study, table, names)


def _read_designs(study: Study, path: Path) -> tuple[list[str], Floats]:
    """Reads the designs' names and their options, from a table with a row for each option."""
    table = _read(path, ["design"])
    with located(path):
        others = [name for name in table.columns if fold(name) not in ("design", "option")]
        names = study.notes.setdefault("features", ["mean", "variance"] if study.model == "mean-variance" else others)
        options: dict[str, list[Floats]] = {}
        for label, row in zip(_labels(table["design"]), _numbers(study, table, names), strict=True):
            options.setdefault(label, []).append(row)
        if "option" in map(fold, table.columns) and table["option"].is_plain_numbers:
            labels = _labels(table["design"])
            places = [labels[: at + 1].count(label) for at, label in enumerate(labels)]
            if (odd := table["option"].numbers() != places).any():
                raise InputError(f"{table['option'].where(odd)}: list each design's options in order, from 1")
        if len({len(rows) for rows in options.values()}) > 1:
            raise InputError("every design needs the same number of rows, one an option")
        return list(options), np.array(list(options.values()))


def assign(study: Study, people_path: Path, designs_path: Path, personal: bool) -> dict[str, str]:
    """Starts a period, and returns each person's design. Asking again with the same tables gives the same result."""
    (people, contexts), (labels, designs) = read_people(study, people_path), _read_designs(study, designs_path)
    if study.data is not None and designs.shape[1] != study.data.offered.shape[1]:
        raise InputError(f"{designs_path}: this study's designs have {study.data.offered.shape[1]} options each")
    chosen = study.ask_each(contexts, designs) if personal else np.full(len(people), study.ask(contexts, designs))
    period: dict[str, Any] = {"people": people, "contexts": contexts.tolist(), "offered": designs[chosen].tolist()}
    if study.notes.setdefault("pending", period) != period:
        raise InputError("the last period is still out; give its choices with study tell first")
    return {person: labels[at] for person, at in zip(people, chosen.tolist(), strict=True)}


def record(study: Study, path: Path) -> tuple[int, int]:
    """Ends a period with a table of choices. Returns how many people answered, and how many did not."""
    period = study.notes.get("pending")
    if period is None:
        raise InputError("no period is out; start one with study ask")
    table, size = _read(path, ["person", "choice"]), len(period["offered"][0])
    with located(path):
        people, choices, answered = _people(table), table["choice"].numbers(), ~table["choice"].missing
        for person in set(people) - set(period["people"]):
            raise unknown("person", person, period["people"])
        if (odd := answered & ~np.isin(choices, np.arange(1, size + 1))).any():
            raise InputError(f"{table['choice'].where(odd)}: a choice is the option's row in its design, 1 to {size}")
    rows = [period["people"].index(person) for person, did in zip(people, answered, strict=True) if did]
    if rows:
        study.tell(np.array(period["contexts"])[rows], np.array(period["offered"])[rows], choices[answered] - 1)
    del study.notes["pending"]
    return len(rows), len(period["people"]) - len(rows)
