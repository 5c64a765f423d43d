"""Stores interviews in the database, each as a header and a log of events that is only ever appended to.

An event's position is part of its key, so of two workers that append at once, exactly one succeeds.
"""

import hashlib
import json
import re
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from regretopt.errors import InputError
from regretopt.service.storage.engine import is_read_only, open_engine

INTERVIEWS = sa.table("regretopt_interviews", *map(sa.column, ("id", "problem", "header", "created", "changed")))
EVENTS = sa.table("regretopt_events", *map(sa.column, ("interview", "position", "body")))
RECEIPTS = sa.table("regretopt_receipts", *map(sa.column, ("key", "fingerprint", "interview", "position")))
COMMITTEES = sa.table(
    "regretopt_committees", *map(sa.column, ("id", "invitation", "problem", "title", "key", "fingerprint", "changed"))
)
MEMBERS = sa.table(
    "regretopt_members", *map(sa.column, ("committee", "place", "seat", "name", "folded_name", "interview"))
)
UNMET = sa.table("regretopt_unmet", *map(sa.column, ("interview", "digest", "body")))
REFUSED_STARTS = sa.table("regretopt_refused_starts", *map(sa.column, ("key", "problem", "body", "created")))

MOST_RECEIPTS = 1_000
"""Per interview. Beyond it, only a request that adds events leaves a receipt, and events are limited too."""
MOST_UNMET = 20
"""Per interview."""
MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = {"version_table": "regretopt_version"}
MIGRATION_LOCK = 7_265_677
PROBE_BYTES = 32_768
PURGE_BATCH = 200
TOKEN = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""The form of an id. Ids are checked first, since a database may reject other characters with an error of its own."""
Json = dict[str, Any]


class WriteConflict(Exception):
    """Another worker appended first or carried out the same request, or the interview was deleted."""


class Receipt(NamedTuple):
    """The hashed idempotency key and fingerprint of a request. It is committed with what the request changed."""

    key: str
    fingerprint: str


class Outcome(NamedTuple):
    """What the first request with an idempotency key did."""

    fingerprint: str
    interview: str
    position: int | None
    """The position of the first event that the request added."""


class Storage:
    """The service's database, given as a URL, PostgreSQL's keyword settings, or the path of an SQLite file.

    With `create` or `write`, the database is migrated. Otherwise it is left as it is, since an older release may still
    be serving from it, and an old schema is read through a migrated copy.
    """

    def __init__(self, address: str, create: bool = True, write: bool = False) -> None:
        try:
            self._engine = open_engine(address, create)
            with self._engine.connect() as connection:
                version = MigrationContext.configure(connection, opts=VERSION_TABLE).get_current_revision()
                if version is None and not create:
                    raise InputError("regretopt has stored nothing in it")
                if (create or write) and is_read_only(connection):
                    raise InputError("the server is read-only; name the primary")
            if create or write:
                _migrate(self._engine, "head")
            elif version != ScriptDirectory(MIGRATIONS).get_current_head():
                self._engine = _migrated_copy(self._engine, str(version))
        except (sa.exc.SQLAlchemyError, OSError, ValueError) as error:
            raise InputError(f"cannot open the database: {cause_of(error)}") from None
        except CommandError:
            raise InputError("the database was written by a later release; upgrade regretopt") from None

    def create(
        self,
        interview: str,
        problem: str,
        record: Json,
        receipt: Receipt | None = None,
        along_with: Sequence[sa.Executable] = (),
    ) -> None:
        """Stores a new interview, and executes the statements `along_with` in the same transaction."""
        header = json.dumps({key: value for key, value in record.items() if key != "events"})
        with self.transaction() as connection:
            connection.execute(INTERVIEWS.insert().values(id=interview, problem=problem, header=header))
            _insert_events(connection, interview, 0, record["events"])
            if receipt:
                connection.execute(RECEIPTS.insert().values(interview=interview, **receipt._asdict()))
            for statement in along_with:
                connection.execute(statement)

    def append(self, interview: str, position: int, events: Sequence[Json], receipt: Receipt | None = None) -> None:
        """Appends events from `position` on, and returns once they are on disk."""
        if not events and not receipt:
            return
        with self.transaction() as connection:
            connection.execute(INTERVIEWS.update().where(INTERVIEWS.c.id == interview).values(changed=sa.func.now()))
            _insert_events(connection, interview, position, events)
            receipts = sa.select(sa.func.count()).where(RECEIPTS.c.interview == interview)
            if receipt and (events or connection.scalars(receipts).one() < MOST_RECEIPTS):
                row = {"interview": interview, "position": position if events else None, **receipt._asdict()}
                connection.execute(RECEIPTS.insert(), row)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """Opens a transaction, in which a violated constraint raises WriteConflict."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise WriteConflict from None

    def outcome(self, receipt: Receipt) -> Outcome | None:
        """Returns what the first request with this receipt's key did, if there was one."""
        query = sa.select(*(RECEIPTS.c[name] for name in Outcome._fields)).where(RECEIPTS.c.key == receipt.key)
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return Outcome(*row) if row else None

    def read(self, interview: str, skip: int = 0) -> tuple[str, Json] | None:
        """Returns an interview's problem name and its record, without the first `skip` events."""
        later = sa.and_(EVENTS.c.interview == INTERVIEWS.c.id, EVENTS.c.position >= skip)
        query = sa.select(INTERVIEWS.c.problem, INTERVIEWS.c.header, EVENTS.c.body).select_from(
            INTERVIEWS.outerjoin(EVENTS, later)
        )
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(INTERVIEWS.c.id == interview).order_by(EVENTS.c.position)).all()
        if not rows:
            return None
        return rows[0].problem, json.loads(rows[0].header) | {
            "events": [json.loads(row.body) for row in rows if row.body]
        }

    def note_unmet(self, interview: str, requirements: Sequence[Json]) -> None:
        """Records requirements that no option met together, for the owner's report. They are not part of the log."""
        body = json.dumps(requirements)
        row = {"interview": interview, "digest": hashlib.sha256(body.encode()).hexdigest(), "body": body}
        with suppress(WriteConflict), self.transaction() as connection:
            if connection.scalars(sa.select(sa.func.count()).where(UNMET.c.interview == interview)).one() < MOST_UNMET:
                connection.execute(UNMET.insert(), row)

    def unmet(self, problem: str) -> dict[str, list[str]]:
        """Returns the unmet requirements as JSON texts, by interview."""
        query = sa.select(UNMET.c.interview, UNMET.c.body).join(INTERVIEWS, INTERVIEWS.c.id == UNMET.c.interview)
        found: dict[str, list[str]] = {}
        with self._engine.connect() as connection:
            for interview, body in connection.execute(query.where(INTERVIEWS.c.problem == problem)):
                found.setdefault(interview, []).append(body)
        return found

    def note_refused_start(self, problem: str, requirements: Sequence[Json], receipt: Receipt | None) -> None:
        """Records unmet requirements that kept an interview from starting. A repeated request counts once."""
        row = {"key": receipt.key if receipt else secrets.token_hex(32), "body": json.dumps(requirements)}
        with suppress(WriteConflict), self.transaction() as connection:
            connection.execute(REFUSED_STARTS.insert().values(problem=problem, **row))

    def refused_starts(self, problem: str) -> Sequence[str]:
        with self._engine.connect() as connection:
            return connection.scalars(sa.select(REFUSED_STARTS.c.body).where(REFUSED_STARTS.c.problem == problem)).all()

    def records(self, problem: str) -> Iterator[Json]:
        return (found[1] for found in map(self.read, self.interviews(problem)) if found)

    def interviews(self, problem: str) -> Sequence[str]:
        """Returns the ids of a problem's interviews, oldest first."""
        query = (
            sa.select(INTERVIEWS.c.id)
            .where(INTERVIEWS.c.problem == problem)
            .order_by(INTERVIEWS.c.created, INTERVIEWS.c.id)
        )
        with self._engine.connect() as connection:
            return connection.scalars(query).all()

    def delete(self, interview: str) -> bool:
        with self._engine.begin() as connection:
            return bool(connection.execute(INTERVIEWS.delete().where(INTERVIEWS.c.id == interview)).rowcount)

    def purge(self, age: timedelta, dry_run: bool = False) -> int:
        """Deletes the interviews that have not changed for this long, and counts them.

        A committee goes with all its interviews or not at all, since losing one would change its decision.
        """
        last_change = sa.func.coalesce(INTERVIEWS.c.changed, INTERVIEWS.c.created, type_=sa.DateTime(timezone=True))
        since = datetime.now(UTC) - age
        answering = sa.select(MEMBERS.c.committee).join(INTERVIEWS, INTERVIEWS.c.id == MEMBERS.c.interview)
        last_joined = sa.type_coerce(COMMITTEES.c.changed, sa.DateTime(timezone=True))
        is_active = (last_joined >= since) | COMMITTEES.c.id.in_(answering.where(last_change >= since).correlate(None))
        kept = sa.select(MEMBERS.c.interview).join(COMMITTEES, COMMITTEES.c.id == MEMBERS.c.committee).where(is_active)
        is_old = (last_change < since) & INTERVIEWS.c.id.not_in(kept.correlate(None))
        if dry_run:
            with self._engine.connect() as connection:
                return connection.scalars(sa.select(sa.func.count()).select_from(INTERVIEWS).where(is_old)).one()
        with self._engine.begin() as connection:
            connection.execute(COMMITTEES.delete().where(~is_active))
            refused = sa.type_coerce(REFUSED_STARTS.c.created, sa.DateTime(timezone=True))
            connection.execute(REFUSED_STARTS.delete().where(refused < since))
        # Delete in batches, since in SQLite every customer waits while a transaction runs.
        batch, total = sa.select(INTERVIEWS.c.id).where(is_old).limit(PURGE_BATCH), 0
        while True:
            with self._engine.begin() as connection:
                deleted = connection.execute(INTERVIEWS.delete().where(INTERVIEWS.c.id.in_(batch), is_old)).rowcount
            if not deleted:
                return total
            total += deleted

    def probe(self) -> None:
        """Tests the database with a write as large as a step's, since a full disk still answers reads."""
        interview = new_token()
        with self._engine.begin() as connection:
            connection.execute(INTERVIEWS.insert().values(id=interview, problem="", header="{}"))
            _insert_events(connection, interview, 0, [{"padding": " " * PROBE_BYTES}])
            connection.execute(INTERVIEWS.delete().where(INTERVIEWS.c.id == interview))

    def close(self) -> None:
        self._engine.dispose()


def _migrate(engine: sa.Engine, version: str) -> None:
    with engine.begin() as connection:
        # Lock, so that workers that start together migrate in turn.
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        else:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, version)


def _migrated_copy(source: sa.Engine, version: str) -> sa.Engine:
    """Copies a database into a temporary SQLite one, which is deleted when closed, and migrates the copy."""
    connect = partial(sqlite3.connect, "", check_same_thread=False)
    copy = sa.create_engine("sqlite://", creator=connect, poolclass=sa.StaticPool, hide_parameters=True)
    _migrate(copy, version)
    schema = sa.MetaData()
    schema.reflect(copy, only=lambda name, _: name != VERSION_TABLE["version_table"])
    with source.connect() as reading, copy.begin() as writing:
        for table in schema.sorted_tables:
            for rows in reading.execute(table.select().execution_options(yield_per=1_000)).mappings().partitions():
                writing.execute(table.insert(), [{name: _in_utc(cell) for name, cell in row.items()} for row in rows])
    source.dispose()
    _migrate(copy, "head")
    return copy


def _in_utc(cell: object) -> object:
    """Converts a time to UTC, since SQLite drops its zone."""
    return cell.astimezone(UTC) if isinstance(cell, datetime) and cell.tzinfo else cell


def new_token() -> str:
    """Returns a random id that cannot be guessed."""
    return secrets.token_urlsafe(24)


def cause_of(error: Exception) -> str:
    """Returns the first line of the driver's message. The other lines may quote a row."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _insert_events(connection: sa.Connection, interview: str, position: int, events: Sequence[Json]) -> None:
    rows = [{"interview": interview, "position": at, "body": json.dumps(e)} for at, e in enumerate(events, position)]
    if rows:
        connection.execute(EVENTS.insert(), rows)
