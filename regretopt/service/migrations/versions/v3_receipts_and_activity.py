"""Adds the table of idempotency keys, and the time at which each interview last changed."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    owner = sa.ForeignKey("regretopt_interviews.id", ondelete="CASCADE")
    op.create_table(
        "regretopt_receipts",
        sa.Column("key", sa.String(64), primary_key=True),
        sa.Column("fingerprint", sa.String(64), nullable=False),
        sa.Column("interview", sa.String(64), owner, nullable=False, index=True),
        sa.Column("position", sa.Integer),
    )
    op.add_column("regretopt_interviews", sa.Column("changed", sa.DateTime(timezone=True)))
    # Any of them may have been in use until now.
    op.execute(sa.table("regretopt_interviews", sa.column("changed")).update().values(changed=sa.func.now()))
