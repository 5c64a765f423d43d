"""Connects to the database, and stores interviews as a header and appended events.

Interviews in a database: a header, and events that are only ever appended.

An event's position is part of its key. Of two workers that append at once, exactly one succeeds.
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
from urllib.parse import unquote

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from regretopt.errors import InputError

ADDRESSES = "a postgresql:// URL, settings such as host=db user=me, or an SQLite file such as ./regretopt.db"
TIMEOUTS = {"connect_timeout": "10", "tcp_user_timeout": "30000"}
READ_ONLY_TRANSACTION = "25006"
ESCAPE = "\x1bjson:"


def open_engine(address: str, create: bool) -> sa.Engine:
    """No error quotes an address that may hold a password."""
    if re.match(r"\s*[\w ]+=|postgres(ql)?://([^/?]*@)?[^/?@]*,[^/?@]*([/?]|$)", address):
        return _postgres(sa.URL.create("postgresql"), _libpq_settings(address))
    if not re.match(r"\s*[\w.+-]{2,}:", address):  # one letter and a colon is a drive
        return _sqlite(sa.URL.create("sqlite", database=address), create)
    try:
        url = sa.make_url(address.strip())
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(f"its URL is not valid; give {ADDRESSES}") from None
    if "@" in (url.host or ""):
        raise InputError("its URL is not valid; write an @ in the password as %40")
    return _postgres(url, {}) if url.get_backend_name() in ("postgres", "postgresql") else _sqlite(url, create)


def _libpq_settings(address: str) -> dict[str, Any]:
    """SQLAlchemy reads neither keywords nor a URL with several hosts."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    try:
        return conninfo_to_dict(address)
    except ProgrammingError:
        raise InputError(f"PostgreSQL does not know these settings; give {ADDRESSES}") from None


def _postgres(url: sa.URL, settings: dict[str, Any]) -> sa.Engine:
    if url.host:
        url = url.set(host=unquote(url.host))  # a socket's folder is written as %2Frun%2Fpostgresql
    defaults, hosts = dict(TIMEOUTS), settings.get("host") or url.query.get("host") or url.host or ""
    if isinstance(hosts, tuple) or "," in hosts:
        # Or a standby that is listed first would be taken.
        defaults["target_session_attrs"] = "read-write"
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={key: value for key, value in defaults.items() if key not in url.query}
        | settings
        | {"client_encoding": "UTF8"},  # in SQL_ASCII, the driver would give bytes for text
        # Whoever waited for a lock must see what its holder committed.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute("SET synchronous_commit = on")
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            connection.execute("SELECT set_config('client_encoding', %s, false)", [encoding])
            _escape_foreign_text(connection)
        connection.commit()

    @sa.event.listens_for(engine, "handle_error")
    def look_for_the_primary(context: sa.engine.ExceptionContext) -> None:
        """Pooled connections would otherwise stay with a server that no longer takes writes."""
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY_TRANSACTION:
            context.is_disconnect = True

    return engine


def _escape_foreign_text(connection: Any) -> None:
    """Text that the database's encoding lacks, such as a Greek name in LATIN1, is stored as ESCAPE and then JSON."""
    from psycopg.abc import Buffer
    from psycopg.adapt import Dumper, Loader

    encoding = connection.info.encoding

    class TextDumper(Dumper):
        def dump(self, text: str) -> bytes:
            if text.startswith(ESCAPE) or text.encode(encoding, "replace").decode(encoding) != text:
                text = ESCAPE + json.dumps(text)
            return text.encode(encoding)

    class TextLoader(Loader):
        def load(self, data: Buffer) -> str:
            text = bytes(data).decode(encoding)
            return json.loads(text.removeprefix(ESCAPE)) if text.startswith(ESCAPE) else text

    connection.adapters.register_dumper(str, TextDumper)
    for name in ("text", "varchar"):
        connection.adapters.register_loader(name, TextLoader)


def is_read_only(connection: sa.Connection) -> bool:
    """Whether it is to a PostgreSQL server that takes no writes, such as a standby."""
    is_postgres = connection.dialect.name == "postgresql"
    return is_postgres and connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on"


def _sqlite(url: sa.URL, create: bool) -> sa.Engine:
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("the database must be PostgreSQL, or an SQLite file")
    path = Path(str(url.database))
    if not path.exists():
        if not create:
            raise InputError(f"there is no database at {path}")
        path.touch(0o600)  # it holds the ids that open people's interviews
    engine = sa.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Deleting the journal is what commits, and only EXTRA syncs that. macOS syncs only with fullfsync.
        for setting in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}")

    return engine


INTERVIEWS = sa.table("regretopt_interviews", *map(sa.column, ("id", "problem", "header", "created", "changed")))
EVENTS = sa.table("regretopt_events", *map(sa.column, ("interview", "position", "body")))
RECEIPTS = sa.table("regretopt_receipts", *map(sa.column, ("key", "fingerprint", "interview", "position")))
COMMITTEES = sa.table(
    "regretopt_committees", *map(sa.column, ("id", "invitation", "problem", "title", "key", "fingerprint", "changed"))
)
MEMBERS = sa.table(
    "regretopt_members", *map(sa.column, ("committee", "place", "seat", "name", "folded_name", "interview"))
)
MOST_RECEIPTS = 1_000
"""In one interview. Past that, only a request that changes something leaves one, and those are limited too."""
UNMET = sa.table("regretopt_unmet", *map(sa.column, ("interview", "digest", "body")))
MOST_UNMET = 20
"""In one interview."""
REFUSED_STARTS = sa.table("regretopt_refused_starts", *map(sa.column, ("key", "problem", "body", "created")))
MIGRATIONS = Path(__file__).parents[1] / "migrations"
VERSION_TABLE = {"version_table": "regretopt_version"}
MIGRATION_LOCK = 7_265_677
PROBE_BYTES = 32_768
PURGE_BATCH = 200
Json = dict[str, Any]


class WriteConflict(Exception):
    """Another worker appended first or carried out the same request, or the interview was deleted."""


class Receipt(NamedTuple):
    """Of a request, committed with what it changed."""

    key: str
    fingerprint: str


class Outcome(NamedTuple):
    fingerprint: str
    interview: str
    position: int | None
    """Of the first event that the request added."""


class Storage:
    def __init__(self, address: str, create: bool = True, write: bool = False) -> None:
        """`address` is a URL, PostgreSQL's keyword settings, or the path of an SQLite file.

        To `create` it or `write` to it, the database is migrated. Otherwise it is left as it is, since an older
        release may still be serving from it, and an old one is read through a migrated copy.
        """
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
        header = json.dumps({key: value for key, value in record.items() if key != "events"})
        with self.transaction() as connection:
            connection.execute(INTERVIEWS.insert().values(id=interview, problem=problem, header=header))
            _insert(connection, interview, 0, record["events"])
            if receipt:
                connection.execute(RECEIPTS.insert().values(interview=interview, **receipt._asdict()))
            for statement in along_with:
                connection.execute(statement)

    def append(self, interview: str, position: int, events: Sequence[Json], receipt: Receipt | None = None) -> None:
        """Returns once they are on disk."""
        if not events and not receipt:
            return
        with self.transaction() as connection:
            connection.execute(INTERVIEWS.update().where(INTERVIEWS.c.id == interview).values(changed=sa.func.now()))
            _insert(connection, interview, position, events)
            receipts = sa.select(sa.func.count()).where(RECEIPTS.c.interview == interview)
            if receipt and (events or connection.scalars(receipts).one() < MOST_RECEIPTS):
                row = {"interview": interview, "position": position if events else None, **receipt._asdict()}
                connection.execute(RECEIPTS.insert(), row)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise WriteConflict from None

    def outcome(self, receipt: Receipt) -> Outcome | None:
        """Of the request that first had this key."""
        query = sa.select(*(RECEIPTS.c[name] for name in Outcome._fields)).where(RECEIPTS.c.key == receipt.key)
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return Outcome(*row) if row else None

    def read(self, interview: str, skip: int = 0) -> tuple[str, Json] | None:
        """The problem's name and the record, without its first `skip` events."""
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
        """Requirements that no option met together. They lie beside the log, so they change nothing that it means."""
        body = json.dumps(requirements)
        row = {"interview": interview, "digest": hashlib.sha256(body.encode()).hexdigest(), "body": body}
        with suppress(WriteConflict), self.transaction() as connection:
            if connection.scalars(sa.select(sa.func.count()).where(UNMET.c.interview == interview)).one() < MOST_UNMET:
                connection.execute(UNMET.insert(), row)

    def unmet(self, problem: str) -> dict[str, list[str]]:
        """What was noted, as JSON, by interview."""
        query = sa.select(UNMET.c.interview, UNMET.c.body).join(INTERVIEWS, INTERVIEWS.c.id == UNMET.c.interview)
        found: dict[str, list[str]] = {}
        with self._engine.connect() as connection:
            for interview, body in connection.execute(query.where(INTERVIEWS.c.problem == problem)):
                found.setdefault(interview, []).append(body)
        return found

    def note_refused_start(self, problem: str, requirements: Sequence[Json], receipt: Receipt | None) -> None:
        """The same for an interview that never began. A repeat of the request counts once."""
        row = {"key": receipt.key if receipt else secrets.token_hex(32), "body": json.dumps(requirements)}
        with suppress(WriteConflict), self.transaction() as connection:
            connection.execute(REFUSED_STARTS.insert().values(problem=problem, **row))

    def refused_starts(self, problem: str) -> Sequence[str]:
        with self._engine.connect() as connection:
            return connection.scalars(sa.select(REFUSED_STARTS.c.body).where(REFUSED_STARTS.c.problem == problem)).all()

    def records(self, problem: str) -> Iterator[Json]:
        return (found[1] for found in map(self.read, self.interviews(problem)) if found)

    def interviews(self, problem: str) -> Sequence[str]:
        """Their ids, oldest first."""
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
        # In batches, since SQLite makes every customer wait for a transaction.
        batch, total = sa.select(INTERVIEWS.c.id).where(is_old).limit(PURGE_BATCH), 0
        while True:
            with self._engine.begin() as connection:
                deleted = connection.execute(INTERVIEWS.delete().where(INTERVIEWS.c.id.in_(batch), is_old)).rowcount
            if not deleted:
                return total
            total += deleted

    def probe(self) -> None:
        """Commits a write as large as a step's, which leaves nothing behind. A full disk still answers reads."""
        interview = secrets.token_urlsafe(24)
        with self._engine.begin() as connection:
            connection.execute(INTERVIEWS.insert().values(id=interview, problem="", header="{}"))
            _insert(connection, interview, 0, [{"padding": " " * PROBE_BYTES}])
            connection.execute(INTERVIEWS.delete().where(INTERVIEWS.c.id == interview))

    def close(self) -> None:
        self._engine.dispose()


def _migrate(engine: sa.Engine, version: str) -> None:
    with engine.begin() as connection:
        # Workers that start together take turns.
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        else:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, version)


def _migrated_copy(source: sa.Engine, version: str) -> sa.Engine:
    """In a temporary SQLite database, which an empty name asks for, and which is deleted when it is closed."""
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
    """SQLite drops a time's zone."""
    return cell.astimezone(UTC) if isinstance(cell, datetime) and cell.tzinfo else cell


def cause_of(error: Exception) -> str:
    """The driver's first line. The others may quote a row."""
    return str(getattr(error, "orig", None) or error).partition("\n")[0]


def _insert(connection: sa.Connection, interview: str, position: int, events: Sequence[Json]) -> None:
    rows = [{"interview": interview, "position": at, "body": json.dumps(e)} for at, e in enumerate(events, position)]
    if rows:
        connection.execute(EVENTS.insert(), rows)
