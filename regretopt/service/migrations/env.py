"""Alembic runs this on the connection that storage.py hands it."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="regretopt_version")
context.run_migrations()
