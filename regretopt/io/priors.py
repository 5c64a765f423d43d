"""Reads priors over the weights: stated distributions, tables of scenarios, and the files that `fit` writes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError, model_validator

from regretopt.arrays import Floats
from regretopt.bayes.fitted import Curves, ItemEffects, Population
from regretopt.bayes.priors import (
    Default,
    Density,
    Learned,
    LogisticNormal,
    Mixture,
    Part,
    Prior,
    Scenarios,
    inner_weights,
)
from regretopt.errors import InputError, listing, located
from regretopt.io.files import read_document
from regretopt.io.instances.schema import explain
from regretopt.io.records import SavedScale, Stored, read_record
from regretopt.io.tables.table import as_table
from regretopt.model.catalog import CatalogColumn
from regretopt.model.names import fold
from regretopt.model.terms import Value
from regretopt.problem import Problem
from regretopt.utility.scale import Scale

CONTEXT_PREFIX = "context."
"""Starts the header of a column that describes a person."""
RATING_COLUMNS = ("person", "item", "rating")
ROW_LABELS = ("column 1", "id", "row", "rownames", "user", "scenario")
"""Headers of columns that only number the rows of a table of scenarios."""
UNLIKE_OTHERS = 0.03
"""The share of people for whom a fitted prior is taken to be wrong."""
PRIOR_UPGRADES = {1: lambda prior: prior | {"version": 2}}
"""Version 1 stored no units, which the scale then works out."""


class FittedPrior(Stored):
    format: Literal["regretopt prior"] = "regretopt prior"
    version: int = 2
    scale: SavedScale
    blocks: list[tuple[str, tuple[str, ...]]]
    population: Population
    curves: Curves = {}
    appeal: ItemEffects | None = None

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        population, size = self.population, len(self.population.mean)
        shape = [len(row) for row in population.effects], [len(row) for row in population.covariance]
        if shape != ([size] * len(population.regressors), [size] * size):
            raise ValueError("its arrays do not fit together")
        return self


def prior_data(source: Any) -> Any:
    """A TOML or JSON file's contents, so that many interviews read it only once. Anything else as it is."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() not in (".json", ".toml"):
        return source
    with located(source):
        if not isinstance(data := read_document(Path(source)), dict):
            raise InputError("a prior is one table of keys")
    return data


def open_prior(source: Any, problem: Problem, context: Mapping[str, Value] | None = None) -> tuple[Prior, Problem]:
    """From "default" or "uniform", a dict, a TOML or JSON file, a table of scenarios, or what `fit` made.

    A fitted prior brings the scale that it was fitted on, so the problem is returned too.
    """
    source = prior_data(source)
    if isinstance(source, dict) and "format" in source:
        source = read_record(source, FittedPrior, PRIOR_UPGRADES)
    if not isinstance(source, FittedPrior):
        return _stated(source, problem.scale), problem
    mean, covariance = source.population.given(context or {})
    like_others = LogisticNormal(blocks=source.blocks, mean=mean.tolist(), covariance=covariance.tolist())
    parts = [Part(share=1 - UNLIKE_OTHERS, prior=like_others), Part(share=UNLIKE_OTHERS, prior=Default())]
    return Learned(parts=parts, curves=source.curves, appeal=source.appeal), source.scale.apply(problem)


def _stated(source: Any, scale: Scale) -> Prior:
    if source is None or isinstance(source, Density | Mixture | Learned | Scenarios):
        return source or Default()
    if isinstance(source, str) and source in ("default", "uniform"):
        source = {"kind": source}
    if not isinstance(source, dict):
        weights = read_scenarios(source, scale)
        rows = list(map(scale.named, weights))
        return Scenarios(columns={name: [row[name] for row in rows] for name in rows[0]})
    try:
        return TypeAdapter(Prior).validate_python(source)
    except ValidationError as error:
        raise InputError(f"prior: {explain(error)}") from None


def read_scenarios(source: Any, scale: Scale) -> Floats:
    """Inner weights from a file, a data frame, or an array with the parameters in order."""
    if table := as_table(source, scale.names):
        with located("scenarios"):
            columns = [column for column in table.columns.values() if not _is_label(column, scale)]
            for column in columns:
                column.refuse_missing()
            percent = {column.name: 100 if column.quantities.unit == "%" else 1 for column in columns}
            return inner_weights({column.name: column.numbers() / percent[column.name] for column in columns}, scale)
    rows = np.asarray(source, float)
    named = [name for name, is_shape in zip(scale.names, scale.is_shape, strict=True) if not is_shape]
    if rows.shape[1:] not in ((len(named),), (len(scale.names),)) or not len(rows) or not np.isfinite(rows).all():
        raise InputError(f"scenarios need a row of {len(named)} numbers each: {listing(named)}")
    if rows.shape[1] < len(scale.names):
        return inner_weights(dict(zip(named, rows.T, strict=True)), scale)
    return scale.border.inner_weights(rows)


def _is_label(column: CatalogColumn, scale: Scale) -> bool:
    """Remarks and row numbers. Any other column of numbers must be a parameter, or it would be ignored unnoticed."""
    if fold(column.name) in map(fold, [*scale.names, *scale.forms]):
        return False
    is_named = column.name.startswith(CONTEXT_PREFIX) or fold(column.name) in ROW_LABELS
    return is_named or column.quantities.fault is not None or bool(column.missing.all())
