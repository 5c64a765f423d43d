"""The person who would lose the most, in plain words."""

from collections.abc import Mapping
from typing import Any

from regretopt.cli.console import say
from regretopt.cli.wording import loss, print_options, weight
from regretopt.errors import listing
from regretopt.explain.amounts import amount
from regretopt.explain.labels import called
from regretopt.problem import Problem
from regretopt.results import Witness
from regretopt.utility.axis import Axis
from regretopt.utility.criteria import Criterion


def explain_witness(problem: Problem, witness: Witness, stated: Mapping[str, Any] | None = None) -> None:
    """`stated` has the favourites and ideal values that the person named."""
    scale = problem.scale
    axes = {criterion.name: (criterion, axis) for criterion, axis in zip(scale.criteria, scale.axes, strict=True)}
    worths = {f"{name}[{level}]" for name, (_, axis) in axes.items() for level in axis.levels or ()}
    felt = [
        f"{called(problem, name)} {weight(problem, w)}"
        + (_manner(*axes[name], witness, (stated or {}).get(name)) if name in axes else "")
        for name, w in sorted(witness.weights.items(), key=lambda item: -abs(item[1]))
        if abs(w) > 1e-9 and name not in worths
    ]
    weights = listing(felt)
    say(f"Someone with the weights {weights} would lose {loss(problem, witness.regret)}. They would rather have:")
    print_options(problem, [witness.rival])


def _manner(criterion: Criterion, axis: Axis, witness: Witness, stated: Any) -> str:
    """What a weight alone leaves unsaid: the levels that are liked, the ideal value, or that the line bends."""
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
        return f" (ideally {' or '.join(amount(ideal, criterion.unit) for ideal in ideals)})"
    return (" (in uneven steps)" if criterion.order else " (with diminishing returns)") if bends else ""
