"""regretopt purge"""

import re
from datetime import timedelta
from typing import Annotated

from typer import Option

from regretopt.cli import flags
from regretopt.cli.console import say
from regretopt.errors import InputError

UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def purge(
    older_than: Annotated[str, Option(metavar="AGE", help="Since the last change: such as 12h, 90d or 4w.")],
    database: flags.Database = "regretopt.db",
    dry_run: Annotated[bool, Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the service's interviews that have not changed for some time."""
    with flags.needing_server():
        from regretopt.service.storage import Storage

    age = _age(older_than)
    count = Storage(database, create=False, write=not dry_run).purge(age, dry_run)
    say(f"{'Would delete' if dry_run else 'Deleted'} {count:,} interview{'' if count == 1 else 's'}.")


def _age(text: str) -> timedelta:
    """There is no `m`, which some mean as months and others as minutes."""
    if (found := re.fullmatch(r"([0-9]{1,4}) ?([hdw])", text.strip().lower())) is None:
        raise InputError(f"--older-than is 0 to 9999 hours, days or weeks, such as 12h, 90d or 4w, not {text!r}")
    return timedelta(**{UNITS[found[2]]: int(found[1])})
