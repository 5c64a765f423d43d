"""regretopt check"""

from regretopt.cli import flags
from regretopt.cli.console import open_problem, print_json, print_table, say
from regretopt.errors import listing


def check(
    file: flags.File,
    time_limit: flags.TimeLimit = 60,
    solver: flags.OwnSolver = None,
    load_time_limit: flags.LoadTimeLimit = None,
    json: flags.Json = False,
) -> None:
    """Validate an instance, count its options and show each criterion's scale."""
    from regretopt.api import checking
    from regretopt.explain.amounts import amount

    problem = open_problem(file, show_notes=False, solver=solver, time_limit=load_time_limit)
    report = checking.check(problem, time_limit)
    if json:
        print_json(report.to_dict())
        return
    count = (
        "its options could not be counted" if report.count is None else f"{report.count:,} options satisfy the rules"
    )
    say(f"{report.name} is valid; {count}.", "bold")
    rows = []
    for c, stated in zip(report.criteria, problem.scale.criteria, strict=True):
        scale = " to ".join(amount(end, c.unit) for end in c.range) if c.range else listing(c.levels or ())
        if c.prefer == "ideal":
            scale += "; each person has their own best value"
        elif stated.shape and c.prefer != "any":
            scale += f"; {stated.shape}"
        rows.append([c.label, c.prefer, scale])
    if rows:
        print_table(["criterion", "prefer", "scale"], rows, justify="left")
    if report.payoff_table:
        named = {c.name: c for c in report.criteria}
        say("Payoff table: each row is an efficient option that is best on one criterion.")
        rows = [
            [named[first].label, *(amount(value, named[name].unit) for name, value in row.items())]
            for first, row in report.payoff_table.items()
        ]
        print_table(["best on", *(named[name].label for name in report.payoff_table)], rows)
    for note in report.notes:
        say(f"note: {note}")
