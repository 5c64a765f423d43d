"""Finds the rows of a catalog from words that a person types."""

import re
import unicodedata
from collections.abc import Container, Sequence
from typing import cast

import numpy as np

from regretopt.arrays import Bools, Ints
from regretopt.explain.comparison import compare_options
from regretopt.explain.labels import name_label, value_label
from regretopt.model.catalog import YES, Catalog
from regretopt.model.names import fold, label
from regretopt.problem import Problem

ACCENTS = re.compile("[\u0300-\u036f]")
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
"""The letters that Unicode does not decompose into a plain letter and an accent."""
THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Thai, Japanese and Chinese are written without spaces, so each of their characters counts as a word."""
WORD = re.compile(rf"\d+(?:[.,]\d+)?|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")


def _plain(text: str) -> str:
    """Returns text in lower case and without accents."""
    return ACCENTS.sub("", unicodedata.normalize("NFD", fold(text))).translate(PLAIN_LETTERS)


def words_in(text: str) -> list[str]:
    """Splits text into words and numbers, in lower case and without accents. "16GB" and "16 gb" give the same."""
    return [word.replace(",", ".") for word in WORD.findall(THOUSANDS_COMMA.sub("", _plain(text)))]


class CatalogSearch:
    """Searches the titles of a catalog and the values that a comparison shows, with their units and labels.

    A row without a title goes by its id, which is taken from `ids` if that is given.
    """

    def __init__(self, problem: Problem, ids: Sequence[str] | None = None) -> None:
        catalog, display = cast(Catalog, problem.instance.options), problem.instance.display
        column = catalog.column(display.title) if display.title else None
        self._titles = [
            _plain(label((None if column is None else column.shown(row, False)) or own))
            for row, own in enumerate(catalog.ids if ids is None else ids)
        ]
        self._title_words = list(map(_spaced, self._titles))
        self._columns = [_shown_texts(problem, line.name, line.unit) for line in compare_options(problem, [])]

    def matches(self, query: str, feasible: Container[int] = ()) -> list[int]:
        """Lists the rows that have every word of the query, in any order, ignoring case and accents.

        A word may be any part of the title, or begin a word of a value. A number must be a whole number of a value, or
        its part before the decimal mark, so 13 finds a screen of 13.3 and not a price of 1399. An exact title comes
        first, and then the titles with most of the words. Ties go to the `feasible` rows, and then keep the
        catalog's order.
        """
        typed = _plain(query).split()
        found, in_title = np.ones(len(self._titles), bool), np.zeros(len(self._titles), int)
        # Stray punctuation, such as the dash in "Dell - XPS", is ignored unless it is all that was typed.
        for word in set(filter(words_in, typed)) or set(typed):
            has_word = np.array([word in title for title in self._titles], bool)
            if parts := words_in(word):
                start = re.compile(re.escape(" " + " ".join(parts)) + r"(?!\d)" * parts[-1].isdigit())
                has_word |= _found_in(self._title_words, start)
                found &= np.any([has_word, *(_found_in(texts, start)[codes] for texts, codes in self._columns)], axis=0)
            else:
                found &= has_word
            in_title += has_word
        exact = " ".join(typed)
        rows = np.flatnonzero(found).tolist()
        return sorted(rows, key=lambda row: (self._titles[row] != exact, -in_title[row], row not in feasible))


def _spaced(text: str) -> str:
    """Returns the words of a text with a space before each."""
    return " " + " ".join(words_in(text))


def _found_in(texts: Sequence[str], pattern: re.Pattern[str]) -> Bools:
    return np.array([pattern.search(text) is not None for text in texts], bool)


def _shown_texts(problem: Problem, name: str, unit: str | None) -> tuple[list[str], Ints]:
    """Returns the words of each distinct value of a column as a card shows it, and each row's index among those."""
    catalog = cast(Catalog, problem.instance.options)
    column = catalog.column(name)

    def text(row: int) -> str:
        if (value := column.shown(row, column.name in catalog.measured)) is None:
            return ""
        if shown := value_label(problem.instance.display, name, value):
            return shown
        if not isinstance(value, str):
            return f"{label(value)} {unit or ''}"
        # Whoever types "waterproof" wants the rows that say yes under that heading.
        return f"{value} {name_label(problem, name)}" if fold(value) in YES - {"1"} else value

    codes = column.codes if column.borrowed is None else np.where(column.borrowed, -1, column.codes)
    _, firsts, positions = np.unique(codes, return_index=True, return_inverse=True)
    return [_spaced(text(row)) for row in firsts.tolist()], positions
