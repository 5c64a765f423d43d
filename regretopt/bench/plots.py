"""Line charts, as files or as SVG text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from regretopt.errors import one_of
from regretopt.io.records.saving import writing

Lines = Mapping[str, tuple[Sequence[float], Sequence[float]]]
FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path | None) -> None:
    """Called before the work, so that a slip in the name does not waste it."""
    if path is not None:
        one_of("plot format", path.suffix.lower(), FORMATS)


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


def save_chart(figure: Any, path: Path) -> None:
    with writing(path) as draft:
        figure.savefig(draft, dpi=130)
