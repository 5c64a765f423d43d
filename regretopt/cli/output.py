"""Prints options, plans and guarantees in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from regretopt.cli.console import console, plain, print_table, say
from regretopt.errors import listing
from regretopt.explain.comparison import Line, compare_options, itemised, title_of
from regretopt.explain.labels import format_value, name_label
from regretopt.explain.messages import message
from regretopt.explain.phrases import line_price, line_value, loss, mention, summaries, weight
from regretopt.explain.plans import PlanSummary, has_plans, summarise_plans
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.problem import Problem
from regretopt.results import Witness
from regretopt.utility.criteria import Axis, Criterion


def print_plans(plans: PlanSummary, headings: Sequence[str]) -> None:
    """Prints an optimisation model's plans side by side: the objectives with bars, then the decisions."""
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


def print_options(
    problem: Problem, options: Sequence[Option], numbered: bool = False, also: Sequence[str] = ()
) -> None:
    """Prints options side by side. `also` names attributes to show besides the usual ones."""
    titles = [title_of(problem, option) for option in options]
    header = [f"[{at}] {title or ''}".strip() if numbered or not title else title for at, title in enumerate(titles, 1)]
    if has_plans(problem):
        print_plans(summarise_plans(problem, options, whole=not numbered, also=also), header)
        return
    lines = itemised(problem, options, compare_options(problem, options, whole=not numbered))
    rows: list[Sequence[str | Text]] = []
    for before, line in zip([None, *lines], lines, strict=False):
        if line.group and line.group != (before and before.group):
            rows.append([Text(plain(line.group), "bold")])
        elif line.label_key and before and before.group:
            rows.append([""])  # it is not under the last heading
        rows.append([line.label, *(_cell(line, at) for at in range(len(options)))])
    missing = set(map(fold, also)) - {fold(line.name) for line in lines}
    for name in options[0].attributes:
        if fold(name) in missing:
            rows.append([name_label(problem, name), *(format_value(option.attributes.get(name)) for option in options)])
    print_table(["", *header], rows)


def _cell(line: Line, at: int) -> Text:
    style = "bold green" if at in line.best else "" if line.differs or len(line.values) == 1 else "dim"
    cell = Text(plain(line_value(line, at)), style)
    if line.details and line.details[at]:
        cell.append(plain(f" ({line.details[at]})"), "dim")
    return cell.append(plain(f"  {price}"), "cyan") if (price := line_price(line, at)) else cell


def print_list(problem: Problem, options: Sequence[Option], chances: Sequence[str] = ()) -> None:
    """Prints options one under another. With `chances`, they are numbered as a ranking."""
    cells = []
    for option, summary in zip(options, summaries(problem, options), strict=True):
        name = mention(problem, option)
        cells.append(Text.assemble(plain(name), "\n", (plain(summary), "dim")) if name else Text(plain(summary)))
    if chances:
        rows = [(str(at), *row) for at, row in enumerate(zip(cells, chances, strict=True), 1)]
        print_table(["rank", "option", "chance it is best"], rows, justify="left")
    else:
        print_table(["option"], ([cell] for cell in cells))


def explain_scale(problem: Problem) -> None:
    """Says what 100% means, and which ranges any stated weights refer to."""
    if problem.scale.relative:
        say(message("scale"), "dim")
    if problem.ranges and (problem.instance.known or any(criterion.weight for criterion in problem.scale.criteria)):
        spans = [
            f"{c.title} {' to '.join(format_value(end, problem.unit_of(c)) for end in problem.ranges[c.name])}"
            for c in problem.scale.criteria
            if c.name in problem.ranges
        ]
        say(f"The stated weights refer to these ranges: {'; '.join(spans)}.", "dim")


def unknowns(problem: Problem) -> str:
    """Names what is unknown about the utility, such as "weights and curves", for the sentence about a bound."""
    criteria = problem.scale.criteria
    names = ["weights"]
    names += ["ideal values"] * any(criterion.prefer == "ideal" for criterion in criteria)
    names += ["curves"] * any(criterion.shape == "curved" for criterion in criteria)
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def explain_witness(problem: Problem, witness: Witness, stated: Mapping[str, Any] | None = None) -> None:
    """Prints the preferences that attain the max regret, and the option that they would choose.

    `stated` holds the favourites and ideal values that the person named.
    """
    scale = problem.scale
    axes = {criterion.name: (criterion, axis) for criterion, axis in zip(scale.criteria, scale.axes, strict=True)}
    worths = {f"{name}[{level}]" for name, (_, axis) in axes.items() for level in axis.levels or ()}
    described = [
        f"{name_label(problem, name)} {weight(problem, w)}"
        + (_preference_shape(*axes[name], witness, (stated or {}).get(name)) if name in axes else "")
        for name, w in sorted(witness.weights.items(), key=lambda item: -abs(item[1]))
        if abs(w) > 1e-9 and name not in worths
    ]
    weights = listing(described)
    say(f"Someone with the weights {weights} would lose {loss(problem, witness.regret)}. They would rather have:")
    print_options(problem, [witness.rival])


def _preference_shape(criterion: Criterion, axis: Axis, witness: Witness, stated: Any) -> str:
    """Describes the witness's value function on one criterion: its best levels, its ideal value or its curve."""
    name, whole = criterion.name, witness.weights[criterion.name]
    bends = {key: share for key, share in witness.curves.items() if key.startswith(f"{name}[")}
    if criterion.prefer == "any":
        worths = {level: witness.weights.get(f"{name}[{level}]", 0.0) for level in axis.levels or ()}
        top = max(worths.values(), default=0.0) if stated is None else whole
        liked = [level for level, worth in worths.items() if worth >= top - 1e-9 or level == stated]
        return f" (likes {listing(liked, 3)} best)" if len(liked) < len(worths) else ""
    if criterion.prefer == "ideal":
        peaks = [float(key.removesuffix("]").rpartition(" ")[2]) for key in bends]
        if sum(bends.values()) < whole - 1e-9:
            peaks.append(axis.knots[0] if axis.knots else axis.low)
        ideals = sorted(set(peaks)) if stated is None else [stated]
        return f" (ideally {' or '.join(format_value(ideal, criterion.unit) for ideal in ideals)})"
    return (" (in uneven steps)" if criterion.order else " (with diminishing returns)") if bends else ""
