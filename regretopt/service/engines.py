"""Connects to the database that an address names, so that a commit is durable whatever its defaults are."""

import re
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from regretopt.errors import InputError

ADDRESSES = "a postgresql:// URL, settings such as host=db user=me, or an SQLite file such as ./regretopt.db"
TIMEOUTS = {"connect_timeout": "10", "tcp_user_timeout": "30000"}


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
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={key: value for key, value in TIMEOUTS.items() if key not in url.query} | settings,
        # Whoever waited for a lock must see what its holder committed.
        isolation_level="READ COMMITTED",
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        if connection.execute("SHOW synchronous_commit").fetchone() == ("off",):
            connection.execute("SET synchronous_commit = on")
        connection.commit()

    return engine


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
