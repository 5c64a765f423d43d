"""regretopt bench"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretopt.cli import flags
from regretopt.cli.console import print_json, print_table, say
from regretopt.cli.progress import executing


def bench(
    suite: Annotated[Path, Argument(help="A TOML file; see docs/benchmarks.md.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A folder. Default: SUITE-results, here.")] = None,
    workers: Annotated[int, Option(min=1, help="Runs at once. More than one disturbs the timings.")] = 1,
    scheduler: flags.Scheduler = None,
    json: flags.Json = False,
) -> None:
    """Compare methods and solvers on a suite of instances. Run it again to resume."""
    from regretopt.bench.benchmark import run_suite
    from regretopt.bench.report import shown, summary

    folder = output or Path(f"{suite.stem}-results")
    with executing("runs", workers, scheduler) as executor:
        rows = run_suite(suite, folder, executor)
    lines = summary(rows)
    if json:
        print_json({"summary": lines, "runs": rows})
        return
    if lines:
        print_table(list(lines[0]), ([shown(value) for value in line.values()] for line in lines))
    for row in rows:
        if row["disagrees"] or "message" in row:
            settings = " ".join(str(row[key]) for key in ("method", "solver", "k", "strategy") if key in row)
            outcome = "DISAGREES" if row["disagrees"] else f"{row['status']} {row['message']}"
            say(f"{row['instance']} {settings}: {outcome}", "red")
    say(f"Wrote results.csv and report.html in {folder}.")
