"""The commands that help to write an instance file: init and schema."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, prompt

from regretopt.cli import arguments
from regretopt.cli.console import note, plain, print_json
from regretopt.errors import InputError, RegretoptError

if TYPE_CHECKING:
    from regretopt.io.drafts.draft import Draft


def init(
    table: Annotated[Path, Argument(help="A CSV, TSV or xlsx file with one option a row, or one a column.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Write a new file, not to standard output.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook. Default: the longest.")] = None,
    header: Annotated[int | None, Option(help="The row of the header. Default: found.")] = None,
    options: Annotated[str | None, Option(help="Whether the options are rows or columns. Default: found.")] = None,
    directions: Annotated[int | None, Option(help="The row that says max or min; 0 for none. Default: found.")] = None,
    units: Annotated[int | None, Option(help="The row that holds units; 0 for none. Default: found.")] = None,
    weights: Annotated[int | None, Option(help="The row that holds weights; 0 for none. Default: found.")] = None,
    separator: Annotated[str | None, Option(help="Between the cells of a text file. Default: found.")] = None,
    encoding: Annotated[str | None, Option(help="Of a text file, such as cp1250. Default: found.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark. Default: found.")] = None,
    json: arguments.Json = False,
) -> None:
    """Draft an instance file for a table."""
    from regretopt.io.drafts.draft import draft_text, review
    from regretopt.io.drafts.drafting import draft
    from regretopt.io.files import write_text
    from regretopt.io.instances.schema import validate
    from regretopt.io.tables.table import Layout, read_table

    if output and output.exists():
        raise InputError(f"{output} already exists, and may hold your edits; name another file")
    # Standard output could be saved anywhere, so only an absolute path is sure to work there.
    file = Path(os.path.relpath(table.resolve(), output.resolve().parent)) if output else table.resolve()
    layout = Layout(sheet, header, separator, encoding, decimal, units, options, directions, weights)
    settings = {key: value for key, value in asdict(layout).items() if value is not None}
    validate({"catalog": settings, "criteria": {"any": {}}})
    drafted = draft(
        read_table(table, layout=layout, is_catalog=True), table.stem.replace("_", " "), file.as_posix(), settings
    )
    if not drafted.chosen:
        raise InputError(
            f"{table}: no column could be a criterion. {' '.join(drafted.own_doubts + drafted.remarks)}".strip()
        )
    for doubt in drafted.doubts:
        note(f"doubt: {doubt}")
    for remark in drafted.remarks:
        note(f"note: {remark}")
    if not json and all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        review(drafted, _choose)
    if drafted.known:
        _pin_ranges(drafted, table)
    note(f"Criteria: {'; '.join(f'{guess.title} ({guess.meaning})' for guess in drafted.chosen)}.")
    if output:
        write_text(output, draft_text(drafted))
        note(f"Wrote {output}. Review it, then: regretopt ask {output}")
    if json:
        print_json(drafted.to_dict())
    elif not output:
        print(draft_text(drafted), end="")


def _pin_ranges(drafted: "Draft", table: Path) -> None:
    """Writes the criteria's ranges into the draft, so that a row added later cannot rescale the stated weights."""
    from regretopt.api.loading import load

    # A draft that does not load is still worth editing, and `check` then names the cause.
    with suppress(RegretoptError):
        ranges = load(drafted.to_dict(), catalog=drafted.catalog | {"file": table.resolve().as_posix()}).ranges
        for guess in drafted.chosen:
            if len(set(ends := ranges.get(guess.name, ()))) == 2:
                guess.keys["range"] = list(ends)


def _choose(question: str, answers: Sequence[str]) -> str:
    """Asks until the reply begins exactly one of the answers. The first answer is the default."""
    while True:
        typed = prompt(f"{plain(question)} ({'/'.join(answers)})", answers[0], err=True).strip().casefold()
        if len(meant := [answer for answer in answers if answer.startswith(typed)]) == 1:
            return meant[0]


def schema() -> None:
    """Print the JSON Schema of instance files, for editors."""
    from regretopt.io.instances.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
