"""regretopt serve"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from regretopt.cli import flags
from regretopt.cli.console import note, open_problem, plain
from regretopt.errors import InputError, RegretoptError, one_of


def serve(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Instances. Each is served under its file's stem.")],
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    database: flags.Database = "regretopt.db",
    prior: Annotated[list[str] | None, Option(help="A prior's file; with several instances, NAME=FILE.")] = None,
    shape: Annotated[
        Literal["curved", "straight"] | None, Option(help="For new interviews, on the criteria that state none.")
    ] = None,
    allow_origin: Annotated[list[str] | None, Option(help="A site that may embed it: https://shop.example")] = None,
    allow_host: Annotated[list[str] | None, Option(help="A name that a proxy reaches it by.")] = None,
    wording: Annotated[Path | None, Option(help="A translation of the page's wording.json.")] = None,
    queue: Annotated[int, Option(min=0, help="How many steps may wait before more are turned away.")] = 64,
    workers: Annotated[int, Option(min=1, max=64, help="Processes. Each uses about one core.")] = 1,
    solver: flags.OwnSolver = None,
    time_budget: flags.TimeBudget = 2.0,
) -> None:
    """Serve the HTTP API and the web page."""
    with flags.needing_server():
        from regretopt.service import processes
        from regretopt.service.app import LOOPBACK_NAMES

    named = {flags.problem_name(file): file for file in files}
    if len(named) < len(files):
        raise InputError("two instances have the same file name")
    try:
        listener = processes.listen(host, port)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    shown = f"[{host}]" if ":" in host else host
    is_local = listener.getsockname()[0].startswith(("127.", "::1"))
    hosts = [*LOOPBACK_NAMES, shown or "localhost", *(allow_host or ())] if is_local or allow_host else None
    priors = _priors(prior or [], list(named))
    make_app = partial(
        _app,
        named,
        solver,
        database,
        priors=priors,
        shape=shape,
        origins=allow_origin or (),
        hosts=hosts,
        wording=wording,
        queue=queue,
        time_budget=time_budget,
    )
    announce = partial(note, f"Serving {', '.join(named)} at http://{shown}:{listener.getsockname()[1]}/")
    if workers > 1:
        processes.Supervisor(workers, partial(_worker_app, make_app), listener).run(announce)
    else:
        app = make_app()
        announce()
        processes.run(app, listener)


def _app(files: dict[str, Path], solver: flags.OwnSolver, database: str, **settings: Any) -> Any:
    from regretopt.service.app import create_app

    return create_app({name: open_problem(file, solver=solver) for name, file in files.items()}, database, **settings)


def _worker_app(make_app: Callable[..., Any], **settings: Any) -> Any:
    """A worker process has no `main` to report its error."""
    try:
        return make_app(**settings)
    except RegretoptError as error:
        print(f"error: {plain(str(error), keep_lines=True)}", file=sys.stderr)
        sys.exit(error.exit_code)


def _priors(given: list[str], names: list[str]) -> dict[str, str]:
    if len(names) == 1 and len(given) == 1 and not given[0].startswith(f"{names[0]}="):
        return {names[0]: given[0]}
    return {one_of("problem", name, names): file for name, _, file in (text.partition("=") for text in given)}
