"""regretopt init"""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretopt.cli import flags
from regretopt.cli.console import note, print_json
from regretopt.errors import InputError


def init(
    table: Annotated[Path, Argument(help="A CSV, TSV or xlsx file with one option a row.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Write a new file, not to standard output.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook. Default: the longest.")] = None,
    json: flags.Json = False,
) -> None:
    """Draft an instance file for a table."""
    from regretopt.formats.draft_text import draft_text
    from regretopt.formats.drafting import draft
    from regretopt.formats.saving import write_text
    from regretopt.formats.table import Layout, read_table

    if output and output.exists():
        raise InputError(f"{output} already exists, and may hold your edits; name another file")
    # Standard output could be saved anywhere, so only an absolute path is sure to work there.
    file = Path(os.path.relpath(table.resolve(), output.resolve().parent)) if output else table.resolve()
    drafted = draft(read_table(table, layout=Layout(sheet=sheet)), table.stem.replace("_", " "), file.as_posix())
    if not drafted.chosen:
        raise InputError(f"{table}: no column could be a criterion. {' '.join(drafted.remarks)}".strip())
    if output:
        write_text(output, draft_text(drafted))
        note(f"Wrote {output}. Review it, then: regretopt ask {output}")
    if json:
        print_json(drafted.to_dict())
    elif not output:
        print(draft_text(drafted), end="")
