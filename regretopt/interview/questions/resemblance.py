"""Finds the products of a catalog that are most like a given one, to answer a critique."""

from typing import cast

import numpy as np

from regretopt.arrays import Floats, Ints
from regretopt.explain.search import words_in
from regretopt.model.catalog import Catalog, CatalogColumn, cell_text
from regretopt.model.names import fold
from regretopt.problem import Problem

SAME_SIZE = 0.05
"""On a criterion with an ideal, values that are within this share of its range count as the same."""
TITLE_WEIGHT = 2.0
"""How many other columns the title counts for. It names the product line, which often stands for the class."""


def dissimilarity(problem: Problem, anchor: int, rows: Ints, critiqued: str) -> tuple[Floats, Floats]:
    """Measures how far some rows of a catalog are from the row `anchor`, by the columns that a person sees.

    Returns:
        For each row, the number of tastes on which it differs, and its distance. Tastes are the criteria without a
        direction, such as brand and size, other than the critiqued one. The distance sums a term from 0 to 1 for each
        criterion and each shown column, and the title's term.
    """
    catalog, display = cast(Catalog, problem.instance.options), problem.instance.display
    compared = np.append(rows, anchor)
    tastes, distance = np.zeros(len(rows)), np.zeros(len(rows))
    for criterion, axis in zip(problem.scale.criteria, problem.scale.axes, strict=True):
        if criterion.prefer == "any":
            levels = catalog.column(criterion.name).levels.indices
            tastes += levels[rows] != levels[anchor]
            continue
        values = catalog.evaluator(compared).value(problem.instance.numbers[criterion.name])
        distance += _rank_distance(values)
        if criterion.prefer == "ideal" and fold(critiqued) not in (fold(criterion.name), fold(criterion.title)):
            tastes += np.abs(values[:-1] - values[-1]) > SAME_SIZE * (axis.high - axis.low)
    for column in map(catalog.column, display.show):
        is_number = catalog.shows_numbers(column.name)
        distance += _rank_distance(column.numbers()[compared]) if is_number else _word_distance(column, anchor, rows)
    if display.title:
        distance += TITLE_WEIGHT * _word_distance(catalog.column(display.title), anchor, rows)
    return tastes, distance


def _rank_distance(values: Floats) -> Floats:
    """Returns how far each value's percentile is from that of the last, which outliers do not distort."""
    ordered = np.sort(values)
    ranks = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(values))
    return np.abs(ranks[:-1] - ranks[-1])


def _word_distance(column: CatalogColumn, anchor: int, rows: Ints) -> Floats:
    """Returns the Jaccard distance between the words of each row's cell and those of the anchor's."""
    own = set(words_in(column.text(anchor)))
    codes, positions = np.unique(column.codes[rows], return_inverse=True)
    others = (set(words_in(cell_text(column.cells[code]))) for code in codes.tolist())
    return np.array([len(own ^ words) / max(len(own | words), 1) for words in others])[positions]
