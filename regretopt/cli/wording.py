"""Options and guarantees in plain words."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from typing import Any

from rich.text import Text

from regretopt.cli.console import plain, print_table, say
from regretopt.explain.comparison import compare_options, title_of
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.results import Witness


def amount(value: Any, unit: str | None = None) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    digits = f"{value:,.10g}" if abs(value) >= 10_000 else f"{value:.6g}"
    return f"{digits} {unit}" if unit else digits


def print_options(problem: Problem, options: Sequence[Option], numbered: bool = False) -> None:
    titles = [title_of(problem, option) for option in options]
    header = [f"[{at}] {title or ''}".strip() if numbered or not title else title for at, title in enumerate(titles, 1)]
    rows = [
        [line.label]
        + [
            Text(
                plain(amount(value, line.unit)),
                "bold green" if at in line.best else "" if line.differs or len(options) == 1 else "dim",
            )
            for at, value in enumerate(line.values)
        ]
        for line in compare_options(problem, options, whole=not numbered)
    ]
    print_table(["", *header], rows)


def loss(problem: Problem, value: float) -> str:
    """Rounded up, so that a bound stays a bound."""
    value = round(value / problem.scale.unit, 7) * problem.scale.unit
    if problem.scale.relative:
        return f"{_ceiling(100 * value, 3):g}%"
    return amount(_ceiling(value, 5))


def _ceiling(value: float, digits: int) -> float:
    return float(Context(digits, ROUND_CEILING).create_decimal(f"{value:.6g}"))


def weight(problem: Problem, value: float) -> str:
    return f"{round(100 * value, 1) + 0.0:g}%" if problem.scale.relative else f"{value:.4g}"


def money(problem: Problem, value: float) -> str:
    criterion = next(criterion for criterion in problem.scale.criteria if criterion.money)
    return amount(_ceiling(value, 3), problem.unit_of(criterion) or f"in {criterion.title}")


def explain_scale(problem: Problem) -> None:
    if problem.scale.relative:
        say("100% is the whole way from worst on every criterion to best on every criterion.", "dim")


def explain_witness(problem: Problem, witness: Witness) -> None:
    heaviest = sorted(witness.weights.items(), key=lambda item: -abs(item[1]))
    felt = [f"{name} {weight(problem, w)}" for name, w in heaviest if abs(w) > 1e-9]
    weights = ", ".join(felt[:8]) + (f" and {len(felt) - 8} more" if len(felt) > 8 else "")
    say(f"Someone with the weights {weights} would lose {loss(problem, witness.regret)}. They would rather have:")
    print_options(problem, [witness.rival])
