"""The command that checks a certificate."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from regretopt.cli import arguments
from regretopt.cli.console import plain, print_json
from regretopt.errors import located


def verify(
    certificate: Annotated[Path, Argument(help="A certificate in JSON, or a decision report that holds one.")],
    against: Annotated[
        Path | None, Option(metavar="FILE", help="Also check that it speaks of exactly this problem's options.")
    ] = None,
    json: arguments.Json = False,
) -> None:
    """Check a certificate's proof in exact arithmetic. The exit code is 0 only if it holds."""
    from regretopt.certificates.checker import summary
    from regretopt.verification import compared, verified

    with located(certificate):
        checked, given = verified(certificate)  # before loading, so that a bad file is refused quickly
    if against is not None:
        problem = arguments.open_problem(against, show_notes=False)
        with located(certificate):
            given = compared(checked, given, problem)
    if json:
        print_json({"option": checked["option"], "max_regret": checked["max_regret"], "taken_as_given": given})
    else:
        print(plain(summary(checked, given), keep_lines=True))
