"""Adds the tables of committees and of their members."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "regretopt_committees",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("invitation", sa.String(64), nullable=False, unique=True),
        sa.Column("problem", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("key", sa.String(64), unique=True),
        sa.Column("fingerprint", sa.String(64)),
        sa.Column("changed", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
    )
    committee, interview = (
        sa.ForeignKey(f"regretopt_{table}.id", ondelete="CASCADE") for table in ("committees", "interviews")
    )
    op.create_table(
        "regretopt_members",
        sa.Column("committee", sa.String(64), committee, primary_key=True),
        # Of two people who take the last place at once, exactly one succeeds.
        sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("seat", sa.String(64), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded_name", sa.Text, nullable=False),
        sa.Column("interview", sa.String(64), interview, nullable=False, unique=True),
        sa.UniqueConstraint("committee", "folded_name"),
    )
