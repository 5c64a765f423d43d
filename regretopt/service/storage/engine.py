"""Opens a connection pool to PostgreSQL or SQLite, set up so that every commit is durable."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import sqlalchemy as sa

from regretopt.errors import InputError

ADDRESSES = "a postgresql:// URL, settings such as host=db user=me, or an SQLite file such as ./regretopt.db"
TIMEOUTS = {"connect_timeout": "10", "tcp_user_timeout": "30000"}
READ_ONLY_TRANSACTION = "25006"
ESCAPE = "\x1bjson:"


def open_engine(address: str, create: bool) -> sa.Engine:
    """Opens the database at a URL, keyword settings or a path. No error quotes an address that may hold a password."""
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
    """Parses keyword settings or a URL with several hosts, neither of which SQLAlchemy can read."""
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
        # Otherwise a standby would be used if it is listed first.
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
            _escape_unencodable_text(connection)
        connection.commit()

    @sa.event.listens_for(engine, "handle_error")
    def reconnect_if_read_only(context: sa.engine.ExceptionContext) -> None:
        """Drops the pooled connections to a server that no longer takes writes, so that the primary is found."""
        if getattr(context.original_exception, "sqlstate", None) == READ_ONLY_TRANSACTION:
            context.is_disconnect = True

    return engine


def _escape_unencodable_text(connection: Any) -> None:
    """Stores text that the database's encoding lacks, such as a Greek name in LATIN1, as ESCAPE and then JSON."""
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
    """Returns whether the server is a PostgreSQL one that takes no writes, such as a standby."""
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
