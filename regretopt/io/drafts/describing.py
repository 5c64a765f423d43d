"""What every guess says of its column, whatever its kind."""

from typing import Any

import numpy as np

from regretopt.io.drafts.draft import Guess
from regretopt.io.drafts.labels import label_and_unit
from regretopt.io.tables.column import TableColumn
from regretopt.model.column import cell_text


def describe(guess: Guess, column: TableColumn, missing: str) -> None:
    """Adds the label, the unit, and what gaps and odd cells mean."""
    label, unit = label_and_unit(column.name)
    display: dict[str, Any] = {"label": label} if label != column.name else {}
    guess.keys |= display | ({"unit": unit} if unit and not column.number_unit and "order" not in guess.keys else {})
    if column.has_mixed_units and column.number_unit and guess.keys.get("prefer", "any") != "any":
        guess.column["unit"] = column.number_unit
    if column.missing_words:
        guess.column["missing_words"] = list(column.missing_words)
    if column.missing.any():
        guess.keys["missing"] = missing
        texts = dict.fromkeys(cell_text(column.cells[code]) for code in np.unique(column.codes[column.missing]))
        what = ", ".join(repr(text[:40]) if text else "no value" for text in texts)
        outcome = {"drop": "dropped", "worst": "counted as the worst"}.get(missing, f"counted as {missing!r}")
        guess.doubts.append(f"{column.where(column.missing)}: {what}; {outcome}")
