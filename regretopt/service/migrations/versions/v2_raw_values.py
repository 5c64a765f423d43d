"""Upgrades stored interviews to version 2, which logs raw values in place of features."""

import json

import sqlalchemy as sa
from alembic import op

from regretopt.interview.storage import from_version_1

revision = "2"
down_revision = "1"

INTERVIEWS = sa.table("regretopt_interviews", *map(sa.column, ("id", "header")))
EVENTS = sa.table("regretopt_events", *map(sa.column, ("interview", "position", "body")))


def upgrade() -> None:
    connection = op.get_bind()
    for key in connection.scalars(sa.select(INTERVIEWS.c.id)).all():
        header = connection.scalars(sa.select(INTERVIEWS.c.header).where(INTERVIEWS.c.id == key)).one()
        own = EVENTS.c.interview == key
        bodies = connection.scalars(sa.select(EVENTS.c.body).where(own).order_by(EVENTS.c.position)).all()
        record = from_version_1(json.loads(header) | {"events": list(map(json.loads, bodies))})
        for position, event in enumerate(record.pop("events")):
            connection.execute(EVENTS.update().where(own, EVENTS.c.position == position).values(body=json.dumps(event)))
        connection.execute(INTERVIEWS.update().where(INTERVIEWS.c.id == key).values(header=json.dumps(record)))
