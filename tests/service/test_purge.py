"""Old interviews are deleted, by when they last changed."""

from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from regretopt.service.storage import database as storage
from regretopt.service.storage.engine import open_engine


def test_purge_goes_by_the_last_change(database, run, monkeypatch):
    monkeypatch.setattr(storage, "PURGE_BATCH", 1)
    store, engine = storage.Storage(database), open_engine(database, create=False)
    days = {"old": (200, 91), "never answered": (91, None), "recent": (200, 89), "new": (1, None), "back": (200, 100)}
    for key, ages in days.items():
        store.create(key, "p", {"events": [{}]}, storage.Receipt(key, ""))
        created, changed = (
            sa.literal(age and datetime.now(UTC) - timedelta(age), sa.DateTime(timezone=True)) for age in ages
        )
        with engine.begin() as connection:
            update = storage.INTERVIEWS.update().where(storage.INTERVIEWS.c.id == key)
            connection.execute(update.values(created=created, changed=changed))
    store.append("back", 1, [{}])
    command = "purge", "--database", database, "--older-than"
    assert run(*command, "90d", "--dry-run").stdout == "Would delete 2 interviews.\n"
    assert all(map(store.read, days))
    assert run(*command, "90d").stdout == "Deleted 2 interviews.\n"
    with engine.connect() as connection:
        for column in (storage.INTERVIEWS.c.id, storage.EVENTS.c.interview, storage.RECEIPTS.c.interview):
            assert set(connection.scalars(sa.select(column))) == {"recent", "new", "back"}
    assert run(*command, "1h").stdout == "Deleted 2 interviews.\n"
    assert store.read("back")


@pytest.mark.parametrize(
    ("age", "cause"), [("90", "such as"), ("3m", "such as"), ("-1d", "such as"), ("1d", "no database")]
)
def test_purge_refuses_what_is_unclear(run, age, cause):
    done = run("purge", f"--older-than={age}", "--database", "absent.db")
    assert (done.returncode, cause in done.stderr) == (2, True)
