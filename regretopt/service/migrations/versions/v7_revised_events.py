"""Upgrades stored interviews to version 3, in which one event takes statements back."""

import json

import sqlalchemy as sa
from alembic import op

from regretopt.interview.storage import event_from_version_2

revision = "7"
down_revision = "6"

INTERVIEWS = sa.table("regretopt_interviews", *map(sa.column, ("id", "header")))
EVENTS = sa.table("regretopt_events", *map(sa.column, ("interview", "position", "body")))
TAKE_BACKS = ("withdrawn", "lifted", "retracted", "replaced", "exchanged")


def upgrade() -> None:
    connection = op.get_bind()
    # Most events are questions, which are large and do not change, so they are not fetched.
    candidates = sa.select(EVENTS).where(sa.or_(*(EVENTS.c.body.like(f'%"{name}"%') for name in TAKE_BACKS)))
    for key, position, body in connection.execute(candidates).all():
        row = EVENTS.update().where(EVENTS.c.interview == key, EVENTS.c.position == position)
        connection.execute(row.values(body=json.dumps(event_from_version_2(json.loads(body)))))
    for key in connection.scalars(sa.select(INTERVIEWS.c.id)).all():
        own = INTERVIEWS.c.id == key
        header = json.loads(connection.scalars(sa.select(INTERVIEWS.c.header).where(own)).one())
        if header["version"] == 2:
            connection.execute(INTERVIEWS.update().where(own).values(header=json.dumps(header | {"version": 3})))
