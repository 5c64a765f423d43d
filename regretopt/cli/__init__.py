"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import os
from typing import Annotated

import typer

import regretopt
from regretopt.cli.commands import data, interview, learn, serve, solve, verify
from regretopt.cli.console import escape_unencodable_output, exit_on_error

app = typer.Typer(
    help="Find the best option for someone whose trade-offs are unknown, with a proven bound on what could be lost.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    data.init,
    solve.check,
    interview.ask,
    interview.decide,
    verify.verify,
    solve.solve,
    solve.evaluate,
    solve.front,
    interview.simulate,
    serve.serve,
    serve.mcp,
    serve.answers,
    serve.report,
    serve.purge,
    learn.fit,
    learn.bench,
    solve.export,
    data.schema,
):
    app.command()(command)
app.add_typer(learn.study, name="study")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"regretopt {regretopt.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The matrices here are small, and more threads only fight over them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    escape_unencodable_output()
    with exit_on_error():
        app(prog_name="regretopt")
