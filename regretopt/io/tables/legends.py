"""The rows of a decision matrix that describe its criteria: directions, units and weights.

A row is taken for one only if it could not be a product. If it could be either, the table is refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice

from regretopt.errors import InputError
from regretopt.io.tables.cells import is_missing, looks_numeric
from regretopt.io.tables.grids import Rows
from regretopt.io.tables.legend_verdicts import Candidate, Verdict
from regretopt.io.tables.legend_words import LABELS, direction_in, is_label, names_a_unit, token, unit_in
from regretopt.model.column import Cell, cell_text

EDGE, SAMPLE, SEARCHED = 5, 20, 2_000
"""Legends lie this near the top or the bottom. A column is judged by this many values, from this many rows."""


@dataclass
class Legends:
    """Directions and units are by the position of their column."""

    directions: dict[int, str] = field(default_factory=dict)
    units: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def take_legends(lines: list[int], rows: Rows, stated: Mapping[str, int | None], noun: str, strict: bool) -> Legends:
    """Removes them from both lists. `stated` has each kind's line, 0 for none, or None to look for it.

    Unless `strict`, a doubtful row stays, with a note.
    """
    found = {kind: line for kind, line in stated.items() if line}
    for kind, line in found.items():
        if line not in lines or list(found.values()).count(line) > 1:
            raise InputError(f"{kind} = {line}: that {noun} is empty, is outside the table, or has another use")
    taken = {kind: rows.pop(_removed(lines, line)) for kind, line in found.items()}
    legends = Legends()
    numeric = {at for at in range(len(rows[0]) if rows else 0) if _holds_numbers(rows, at)}
    for kind in (kind for kind in LABELS if stated[kind] is None):
        edges = sorted({*range(len(rows))[:EDGE], *range(len(rows))[-EDGE:]})
        verdicts = {lines[at]: Candidate(rows, at, numeric, kind, "directions" in taken).verdict() for at in edges}
        suspects = [line for line, verdict in verdicts.items() if verdict != Verdict.OPTION]
        sure = [line for line in suspects if verdicts[line] == Verdict.LEGEND]
        if len(sure) == 1:
            found[kind], taken[kind] = sure[0], rows.pop(_removed(lines, sure[0]))
        elif suspects:
            line = (sure or suspects)[0]
            doubt = f"{noun} {line} ({_opening(rows[lines.index(line)])}) may be an option, or hold the {kind}"
            if strict:
                raise InputError(
                    f"{doubt}; say which under [catalog] with {kind} = {line}, or {kind} = 0 for an option "
                    f"(for init, --{kind})"
                )
            legends.notes.append(f"{doubt}; it is read as an option")
    for kind, row in taken.items():
        use = {
            "directions": "a criterion with no prefer follows them",
            "units": "they are those of bare numbers",
            "weights": "they are not used, as weights come from the answers and from [weights]",
        }[kind]
        legends.notes.append(f"{noun} {found[kind]} ({_opening(row)}) holds {kind}, and is not an option: {use}")
    if "directions" in taken:
        legends.directions = _directions(taken["directions"], rows, f"{noun} {found['directions']}")
    if "units" in taken:
        texts = {at: unit_in(cell) for at, cell in enumerate(taken["units"]) if _holds_numbers(rows, at)}
        legends.units = {at: unit for at, unit in texts.items() if not is_missing(unit) and not is_label(unit)}
    return legends


def _removed(lines: list[int], line: int) -> int:
    at = lines.index(line)
    del lines[at]
    return at


def _opening(row: list[Cell]) -> str:
    return repr(", ".join(filter(None, map(cell_text, row)))[:40])


def _directions(row: list[Cell], options: Rows, place: str) -> dict[int, str]:
    # Beside words or numbers, a dash means that there is no direction.
    has_signs = all(token(cell) in ("+", "-") for cell in row[1:] if direction_in(cell))
    directions = {}
    for at, cell in enumerate(row):
        if (sense := direction_in(cell)) and (has_signs or not is_missing(cell)):
            directions[at] = sense
        elif at and not is_missing(cell) and not is_label(cell) and _holds_numbers(options, at):
            raise InputError(f"{place}: {cell_text(cell)[:40]!r} is not a direction; write max or min")
    return directions


def _holds_numbers(rows: Rows, at: int) -> bool:
    cells = list(islice((row[at] for row in rows[:SEARCHED] if not is_missing(row[at])), SAMPLE))
    numbers = sum(map(looks_numeric, cells))
    return numbers > 0 and (
        2 * numbers >= len(cells)
        or all(looks_numeric(cell) or direction_in(cell) or names_a_unit(cell) for cell in cells)
    )
