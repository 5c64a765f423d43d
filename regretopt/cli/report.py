"""regretopt report"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, say


def report(
    file: flags.File,
    database: flags.Database = "regretopt.db",
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")] = Path("report.html"),
    sample: Annotated[int, Option(min=5, help="How many interviews to replay for weights and recommendations.")] = 200,
    time_limit: Annotated[float, Option(min=0, help="Replay no more after this many seconds.")] = 60,
) -> None:
    """Write what the service's customers want as one HTML page, which identifies nobody."""
    from regretopt.io.writing import check_replaceable, write_text

    with flags.needing_server():
        from regretopt.service.report.page import OPENING, report_html
        from regretopt.service.report.tally import tally_of
        from regretopt.service.storage import Storage
        from regretopt.service.storefront import Storefront

    check_replaceable(output, OPENING)
    name, front = flags.problem_name(file), Storefront(open_problem(file))
    with closing(Storage(database, create=False)) as storage:
        tally = tally_of(storage, name, front, sample, time_limit)
    write_text(output, report_html(name, front, tally))
    say(f"Wrote {output}. Interviews: {tally.opened:,} read, {tally.replayed:,} replayed, {tally.skipped:,} skipped.")
