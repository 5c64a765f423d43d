"""Plots options in parallel coordinates, and fronts with a panel for each pair of criteria."""

import base64
import html
import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regretopt.arrays import Floats
from regretopt.errors import InputError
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
MARKERS: dict[str, dict[str, Any]] = {
    "passed over": {"color": "#707070", "marker": "x", "markersize": 7},
    "preferred": {"color": "#0072b2", "marker": "o", "markersize": 7},
    "recommended": {"color": "#d55e00", "marker": "*", "markersize": 16},
}
MOST_LEVELS, MOST_PAIRED = 12, 6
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


def front_panels(
    problem: Problem,
    front: Sequence[RawValues],
    gap: float,
    is_convex: bool,
    marked: Mapping[str, Sequence[RawValues]] | None = None,
) -> Any:
    """Returns a matplotlib figure of a front. `marked` has further options to draw, under the keys of `MARKERS`."""
    from matplotlib.figure import Figure

    graded = [criterion for criterion in problem.scale.criteria if criterion.prefer != "any"]
    if len(graded) < 2:
        raise InputError("a plot of a front needs two criteria that are numbers or have an order")
    criteria, text = graded[:MOST_PAIRED], {"parse_math": False, "usetex": False}
    side = len(criteria) - 1
    figure = Figure(figsize=(max(7, 2.6 * side), max(4.8, 2.2 * side + 1)), layout="constrained")
    grid = figure.subplots(side, side, sharex="col", sharey="row", squeeze=False)
    line = {"color": "black", "marker": ".", "linewidth": 1, "linestyle": "-" if is_convex and side == 1 else ""}
    series = [("efficient options", front, line)]
    series += [
        (kind, options, MARKERS[kind] | {"linestyle": ""}) for kind, options in (marked or {}).items() if options
    ]
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.set_axis_off()
            continue
        pair = criteria[column], criteria[row + 1]
        for kind, options, style in series:
            places = (np.array([c.position(option.get(c.name)) for option in options], float) for c in pair)
            axes.plot(*places, label=kind, **style)
        for criterion, axis in zip(pair, (axes.xaxis, axes.yaxis), strict=True):
            title, unit = name_label(problem, criterion.name), problem.unit_of(criterion)
            if criterion.order:
                levels = [_fitted(label(level), 1) for level in criterion.order]
                axis.set_ticks(np.linspace(0, 1, len(levels)), levels, **text)
            better = {"high": "\nhigher is better", "low": "\nlower is better"}.get(criterion.prefer, "")
            axis.set_label_text(_fitted(f"{title} ({unit})" if unit else title, 2) + better, **text)
        axes.grid(alpha=0.25)
        axes.label_outer()
    proven = f"within {gap_text(gap)} of each scale" if gap < 1 else "incomplete"
    facts = f"The front, {proven}" if gap else "The whole front"
    facts += f", on the first {len(criteria)} of {len(graded)} criteria" if graded != criteria else ""
    figure.suptitle(f"{textwrap.shorten(problem.name, 70, placeholder='...')}\n{facts}", **text)
    if len(series) > 1:
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def gap_text(gap: float) -> str:
    """Returns a front's gap as a percentage, rounded up so that it stays a bound."""
    return f"{math.ceil(gap * 1e5) / 1e3:g}%"


def image_html(figure: Any, description: str) -> str:
    """Returns a figure as an HTML image that holds its own data."""
    figure.savefig(picture := io.BytesIO(), format="png", dpi=90)
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{html.escape(description)}" src="data:image/png;base64,{encoded}">'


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
