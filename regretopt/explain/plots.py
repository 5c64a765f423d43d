"""Plots options in parallel coordinates, with one axis for each criterion and the best values at the top."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.explain.labels import format_value, name_label, rounded
from regretopt.model.names import fold, label
from regretopt.problem import Problem
from regretopt.utility.criteria import Axis, Criterion

RawValues = Mapping[str, Any]

STYLES: dict[str, dict[str, Any]] = {
    "passed over": {"color": "#a0a0a0", "linewidth": 1, "linestyle": "--"},
    "preferred": {"color": "#0072b2", "linewidth": 1.2, "alpha": 0.8},
    "recommended": {"color": "#d55e00", "linewidth": 3, "marker": "o"},
}
MOST_LEVELS = 12
BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}


def parallel_coordinates(
    problem: Problem, recommended: RawValues, preferred: Sequence[RawValues], others: Sequence[RawValues]
) -> Any:
    """Returns a matplotlib figure of the options, each given by its criteria's raw values."""
    from matplotlib.figure import Figure

    scale, options = problem.scale, [*others, *preferred, recommended]
    kinds = ["passed over"] * len(others) + ["preferred"] * len(preferred) + ["recommended"]
    figure = Figure(figsize=(max(7.5, 1.25 * len(scale.criteria)), 4.8), layout="constrained")
    axes, columns = figure.add_subplot(), []

    def write(text: str, x: float, y: float, offset: tuple[float, float], **style: Any) -> None:
        style = {"fontsize": "small", "ha": "center", "va": "center", "parse_math": False, "usetex": False, **style}
        axes.annotate(text, (x, y), offset, textcoords="offset points", annotation_clip=False, **style)

    for at, (criterion, axis) in enumerate(zip(scale.criteria, scale.axes, strict=True)):
        heights, marks, own = _axis(criterion, axis, [option.get(criterion.name) for option in options])
        columns.append(heights)
        axes.plot([at, at], [0, 1], color="black", linewidth=0.8, zorder=1)
        for height, text in marks.items():
            if height in (0, 1):
                write(_fitted(text, 1), at, height, (0, 11 if height else -11))
            elif height != heights[-1]:
                write(_fitted(text, 1), at, height, (-4, 0), ha="right", bbox=BACKING, fontsize="x-small")
        if marks.get(heights[-1]) != own or 0 < heights[-1] < 1:
            colour = STYLES["recommended"]["color"]
            write(_fitted(own, 1), at, heights[-1], (8, 0), ha="left", color=colour, weight="bold", bbox=BACKING)
        title, unit = name_label(problem, criterion.name), problem.unit_of(criterion)
        write(_fitted(f"{title} ({unit})" if unit else title, 3), at, 0, (0, -24), va="top", fontsize="medium")
    lines = {
        kind: axes.plot(heights, **STYLES[kind])[0] for kind, heights in zip(kinds, np.transpose(columns), strict=True)
    }
    axes.set(xlim=(-0.5, len(columns) - 0.4), ylim=(-0.03, 1.1))
    axes.set_axis_off()
    axes.set_title(textwrap.shorten(problem.name, 70, placeholder="...") or "...", parse_math=False, usetex=False)
    is_directed = all(criterion.prefer in ("high", "low") for criterion in scale.criteria)
    figure.legend(
        [*lines.values()][::-1],
        [*lines][::-1],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        title="Higher up is better" + ("" if is_directed else ", except on matters of taste"),
    )
    return figure


def _axis(criterion: Criterion, axis: Axis, values: Sequence[Any]) -> tuple[Floats, dict[float, str], str]:
    """Returns each value's height from 0 to 1, the axis's tick labels, and the last value as text."""
    if criterion.is_categorical:
        seen = sorted({label(value) for value in values if value is not None})
        levels = list(map(label, criterion.order)) if criterion.order else seen
        places = dict(zip(map(fold, levels), np.linspace(0, 1, len(levels)).tolist(), strict=True))
        heights = np.array([np.nan if value is None else places.get(fold(value), np.nan) for value in values])
        named = levels if len(levels) <= MOST_LEVELS else [levels[0], levels[-1]]
        return heights, {places[fold(level)]: level for level in named}, label(values[-1])
    numbers = np.array([value if isinstance(value, int | float) else np.nan for value in values], float)
    # An option may lie beyond a payoff table's worst, or a stated range.
    low, high = min(axis.low, float(np.nanmin(numbers))), max(axis.high, float(np.nanmax(numbers)))
    bottom, top = (high, low) if criterion.prefer == "low" else (low, high)
    texts = list(map(format_value, rounded([bottom, top, float(numbers[-1])], high - low)))
    if low == high:
        return np.ones(len(numbers)), {1: texts[1]}, texts[2]
    heights = (numbers - bottom) / (top - bottom)
    return heights.round(5), {0: texts[0], 1: texts[1]}, texts[2]


def _fitted(text: str, lines: int) -> str:
    """Shortens a label to fit this many lines beside an axis."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    if lines == 1:
        return printable if len(printable) <= 18 else printable[:16] + "..."
    return textwrap.fill(printable, 16, max_lines=lines, placeholder="...")
