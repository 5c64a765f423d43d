"""A summary of plans as a table in the terminal."""

from collections.abc import Sequence

from rich.text import Text

from regretopt.cli.console import console, plain, print_table, say
from regretopt.explain.plans import PlanSummary


def print_plans(plans: PlanSummary, headings: Sequence[str]) -> None:
    full, empty = "#." if console().options.ascii_only else "█░"
    width = 8 if len(headings) <= 2 else 4
    rows: list[list[str | Text]] = []
    for line in plans.objectives:
        cells = [Text(plain(text), "bold green" if at in line.leaders else "") for at, text in enumerate(line.texts)]
        for cell, share in zip(cells, line.shares, strict=False):
            filled = round(share * width)
            cell.append(" " + full * filled).append(empty * (width - filled), "dim")
        rows.append([line.label, *cells, Text(plain(f"{line.worst} to {line.best}") if line.shares else "", "dim")])
    group = None
    for at, decision in enumerate(plans.decisions):
        if at == 0 or decision.group != group:
            rows.append([Text(plain((group := decision.group) or ""), "bold")])
        rows.append([decision.label, *decision.texts, Text(decision.note, "dim")])
    print_table(["", *headings, "worst to best"], rows)
    if plans.left_out:
        say(f"{plans.left_out:,} more decisions are not shown.", "dim")
