"""regretopt answers"""

from regretopt.cli import flags
from regretopt.cli.console import open_problem


def answers(file: flags.File, database: flags.Database = "regretopt.db") -> None:
    """Print every choice that the service has recorded for an instance, as CSV."""
    from regretopt.interview.choices import choices_csv

    with flags.needing_server():
        from regretopt.service.storage import Storage

    records = Storage(database, create=False).records(flags.problem_name(file))
    print(choices_csv(records, open_problem(file)), end="")
