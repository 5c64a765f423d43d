"""Runs the migrations. Alembic calls this with the connection that `service.storage.database` opened."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="regretopt_version")
context.run_migrations()
