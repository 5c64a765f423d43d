"""Investors for simulated studies: generated ones, or a data file in the layout of Zhou and Yu's."""

import zipfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.errors import InputError
from regretopt.learning.choice_models import MeanVariance

PERIOD, CANDIDATES, CONTEXT, PEOPLE = 50, 10, 16, 5_000


class Investors(NamedTuple):
    """The arrays of a simulated study. Every 50 training rows are one period, and share its candidate designs."""

    train_context: Floats
    train_designs: Floats
    """(n, candidates, K, 2)"""
    train_choices: Ints
    """(n, candidates): what each person would choose from each."""
    test_context: Floats
    test_design: Floats
    test_choice: Ints
    test_risk: Floats
    test_rationality: Floats


def _nearly_linear(contexts: Floats, rng: np.random.Generator) -> Floats:
    """Returns risk aversion and rationality, each a gently saturating function of one direction in the context."""
    indices = contexts @ rng.normal(0, 0.2, (CONTEXT, 2))
    return np.column_stack([0.6 + 1.3 * np.tanh(indices[:, 0]), 0.7 + 0.1 * np.tanh(indices[:, 1])])


def _non_linear(contexts: Floats, rng: np.random.Generator) -> Floats:
    """Returns risk aversion and rationality from a product and an absolute value, which a linear model cannot fit."""
    a, b, c, d = contexts[:, rng.choice(CONTEXT, 4, replace=False)].T
    return np.column_stack([0.1 + 2 * a * b + 1.6 * np.abs(c), 0.7 + 0.3 * d])


GENERATORS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "nearly-linear": _nearly_linear,
    "non-linear": _non_linear,
}


@lru_cache(2)
def investors(source: str, seed: int) -> Investors:
    """Generates the investors of a named generator, or reads them from an .npz file."""
    if source not in GENERATORS:
        return _read(Path(source))
    rng = np.random.default_rng([seed, 5])
    contexts = rng.uniform(-1, 1, (2 * PEOPLE, CONTEXT))
    hidden = GENERATORS[source](contexts, rng)

    def designs(*shape: int) -> Floats:
        """Draws designs that each offer not investing, or one portfolio."""
        return np.stack([np.zeros((*shape, 2)), rng.uniform([1, 2], 10, (*shape, 2))], axis=-2)

    def choices(people: Floats, offered: Floats) -> Ints:
        logits = MeanVariance().logits(people, offered)
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=-1)

    candidates, tested = np.repeat(designs(PEOPLE // PERIOD, CANDIDATES), PERIOD, axis=0), designs(PEOPLE)
    train = contexts[:PEOPLE], candidates, choices(hidden[:PEOPLE, None], candidates)
    return Investors(
        *train, contexts[PEOPLE:], tested, choices(hidden[PEOPLE:], tested), hidden[PEOPLE:, 0], hidden[PEOPLE:, 1]
    )


def _read(path: Path) -> Investors:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return Investors(*(arrays[name] for name in Investors._fields))
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: give {' or '.join(GENERATORS)}, or an .npz file of investors: {error}") from None
