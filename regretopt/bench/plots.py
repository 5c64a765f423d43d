"""Line charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

Lines = Mapping[str, tuple[Sequence[float], Sequence[float]]]


def chart(lines: Lines, title: str, x_label: str, y_label: str, steps: bool = False, **axes_settings: Any) -> Any:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.add_subplot()
    for at, (name, (xs, ys)) in enumerate(lines.items()):
        style = {"drawstyle": "steps-post"} if steps else {"marker": "o", "markersize": 3}
        axes.plot(xs, ys, label=name.replace("$", r"\$"), linestyle=("-", "--", ":")[at // 10 % 3], **style)
    axes.set(xlabel=x_label, ylabel=y_label, **axes_settings)
    axes.set_title(title, parse_math=False)
    if not steps:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize="small")
    return figure
