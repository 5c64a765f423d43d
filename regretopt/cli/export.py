"""regretopt export"""

from pathlib import Path
from typing import Annotated, cast

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json


def export(
    file: flags.File,
    model: Annotated[str, Option(help="master, adversary, scenario, space or weights; see models/.")] = "master",
    k: flags.SetSize = 1,
    file_format: Annotated[str | None, Option("--format", help="lp or mps. Default: as --output ends, or lp.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="Write here, not to standard output.")] = None,
    time_limit: Annotated[float, Option(help="Seconds to spend finding the witnesses or the set.")] = 60,
    samples: flags.Samples = None,
    scenarios: flags.Scenarios = None,
    prior: flags.Prior = None,
    seed: flags.Seed = 0,
    json: flags.Json = False,
) -> None:
    """Write one of the problem's MIPs as LP or MPS."""
    from regretopt.api import exporting
    from regretopt.io.writing import check_replaceable, write_text

    check_replaceable(output, "* Source")
    problem = open_problem(file)
    file_format = file_format or ("mps" if output and output.suffix.lower() == ".mps" else "lp")
    text = exporting.export(
        problem,
        cast(exporting.ExportedModel, model),
        k,
        cast(exporting.ExportFormat, file_format),
        time_limit,
        samples=samples,
        scenarios=scenarios,
        prior=prior,
        seed=seed,
    )
    if output:
        write_text(output, text)
    if json:
        print_json(
            {"model": model, "format": file_format, "unit": problem.scale.unit, "text": None if output else text}
        )
    elif not output:
        print(text, end="")
