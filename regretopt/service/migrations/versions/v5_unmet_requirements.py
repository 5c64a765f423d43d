"""Adds the table of requirements that were rejected because no option met them."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    owner = sa.ForeignKey("regretopt_interviews.id", ondelete="CASCADE")
    op.create_table(
        "regretopt_unmet",
        sa.Column("interview", sa.String(64), owner, primary_key=True),
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
