"""Creates the tables of interviews and of their events."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "regretopt_interviews",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("problem", sa.Text, nullable=False),
        sa.Column("header", sa.Text, nullable=False),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
    )
    op.create_table(
        "regretopt_events",
        sa.Column(
            "interview", sa.String(64), sa.ForeignKey("regretopt_interviews.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("body", sa.Text, nullable=False),
    )
