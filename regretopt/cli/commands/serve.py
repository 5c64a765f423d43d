"""The commands for the web service and its database: serve, mcp, purge, report and answers."""

import os
import re
from collections.abc import Callable
from contextlib import closing, redirect_stdout
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from regretopt.cli import arguments
from regretopt.cli.arguments import open_problem
from regretopt.cli.console import exit_on_error, note, say
from regretopt.errors import InputError, one_of

UNITS = {"h": "hours", "d": "days", "w": "weeks"}

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Instances. Each is served under its file's stem.")]
Priors = Annotated[list[str] | None, Option(help="A prior's file; with several instances, NAME=FILE.")]
Shape = Annotated[
    Literal["curved", "straight"] | None, Option(help="For new interviews, on the criteria that state none.")
]


def serve(
    files: Files,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    database: arguments.Database = "regretopt.db",
    prior: Priors = None,
    shape: Shape = None,
    allow_origin: Annotated[list[str] | None, Option(help="A site that may embed it: https://shop.example")] = None,
    allow_host: Annotated[list[str] | None, Option(help="A name that a proxy reaches it by.")] = None,
    wording: Annotated[Path | None, Option(help="A translation of the page's wording.json.")] = None,
    queue: Annotated[int, Option(min=0, help="How many steps may wait before more are turned away.")] = 64,
    workers: Annotated[int, Option(min=1, max=64, help="Processes. Each uses about one core.")] = 1,
    solver: arguments.SolverName = None,
    time_budget: arguments.TimeBudget = 2.0,
) -> None:
    """Serve the HTTP API and the web page."""
    with arguments.requires_extra("serve"):
        from regretopt.service import processes
        from regretopt.service.app import LOOPBACK_NAMES

    named = _by_name(files)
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


def mcp(
    files: Files,
    database: arguments.Database = "regretopt.db",
    prior: Priors = None,
    shape: Shape = None,
    solver: arguments.SolverName = None,
    time_budget: arguments.TimeBudget = 2.0,
) -> None:
    """Serve an AI assistant: the Model Context Protocol over standard input and output."""
    with arguments.requires_extra("mcp"):
        from regretopt.service.assistant.server import AssistantServer
        from regretopt.service.core import Service

    named = _by_name(files)
    priors = _priors(prior or [], list(named))
    # Solvers write to descriptor 1 from C, also while loading and at exit, when the SDK does not divert it.
    with open(os.dup(1), "w", encoding="utf-8") as protocol:
        os.dup2(2, 1)
        problems = {name: open_problem(file, solver=solver) for name, file in named.items()}
        server = AssistantServer(Service.of(problems, database, priors=priors, shape=shape, time_budget=time_budget))
        note(f"Serving {', '.join(named)} over standard input and output")
        with redirect_stdout(protocol):
            server.run("stdio")


def _by_name(files: list[Path]) -> dict[str, Path]:
    named = {arguments.problem_name(file): file for file in files}
    if len(named) < len(files):
        raise InputError("two instances have the same file name")
    return named


def _app(files: dict[str, Path], solver: arguments.SolverName, database: str, **settings: Any) -> Any:
    from regretopt.service.app import create_app

    return create_app({name: open_problem(file, solver=solver) for name, file in files.items()}, database, **settings)


def _worker_app(make_app: Callable[..., Any], **settings: Any) -> Any:
    """Builds the application in a worker process, which has no `main` to report its errors."""
    with exit_on_error():
        return make_app(**settings)


def _priors(given: list[str], names: list[str]) -> dict[str, str]:
    """Maps each problem's name to its prior's file. With one problem, `NAME=` may be left out."""
    if len(names) == 1 and len(given) == 1 and not given[0].startswith(f"{names[0]}="):
        return {names[0]: given[0]}
    return {one_of("problem", name, names): file for name, _, file in (text.partition("=") for text in given)}


def purge(
    older_than: Annotated[str, Option(metavar="AGE", help="Since the last change: such as 12h, 90d or 4w.")],
    database: arguments.Database = "regretopt.db",
    dry_run: Annotated[bool, Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the service's interviews that have not changed for some time."""
    with arguments.requires_extra("serve"):
        from regretopt.service.storage.database import Storage

    age = _age(older_than)
    count = Storage(database, create=False, write=not dry_run).purge(age, dry_run)
    say(f"{'Would delete' if dry_run else 'Deleted'} {count:,} interview{'' if count == 1 else 's'}.")


def _age(text: str) -> timedelta:
    """Parses an age such as `90d`. There is no `m`, which could mean months or minutes."""
    if (found := re.fullmatch(r"([0-9]{1,4}) ?([hdw])", text.strip().lower())) is None:
        raise InputError(f"--older-than is 0 to 9999 hours, days or weeks, such as 12h, 90d or 4w, not {text!r}")
    return timedelta(**{UNITS[found[2]]: int(found[1])})


def report(
    file: arguments.File,
    database: arguments.Database = "regretopt.db",
    output: Annotated[Path, Option("--output", "-o", help="The HTML file to write.")] = Path("report.html"),
    sample: Annotated[int, Option(min=5, help="How many interviews to replay for weights and recommendations.")] = 200,
    time_limit: Annotated[float, Option(min=0, help="Replay no more after this many seconds.")] = 60,
) -> None:
    """Write what the service's customers want as one HTML page, which identifies nobody."""
    from regretopt.io.files import check_replaceable, write_text

    with arguments.requires_extra("serve"):
        from regretopt.service.public.problem import PublicProblemView
        from regretopt.service.report.aggregate import tally_of
        from regretopt.service.report.render import OPENING, report_html
        from regretopt.service.storage.database import Storage

    check_replaceable(output, OPENING)
    name, front = arguments.problem_name(file), PublicProblemView(open_problem(file))
    with closing(Storage(database, create=False)) as storage:
        tally = tally_of(storage, name, front, sample, time_limit)
    write_text(output, report_html(name, front, tally))
    say(f"Wrote {output}. Interviews: {tally.opened:,} read, {tally.replayed:,} replayed, {tally.skipped:,} skipped.")


def answers(file: arguments.File, database: arguments.Database = "regretopt.db") -> None:
    """Print every choice that the service has recorded for an instance, as CSV."""
    from regretopt.interview.export import choices_csv

    with arguments.requires_extra("serve"):
        from regretopt.service.storage.database import Storage

    records = Storage(database, create=False).records(arguments.problem_name(file))
    print(choices_csv(records, open_problem(file)), end="")
