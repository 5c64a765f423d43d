"""Summarises a benchmark's results as text, a CSV file and an HTML page."""

from __future__ import annotations

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from regretopt.bench.simulation import mean_curve
from regretopt.io.tables.csv import csv_text

Row = dict[str, Any]
"""The settings and the outcome of one run."""
Lines = Mapping[str, tuple[Sequence[float], Sequence[float]]]
SHIFT = 1.0
MOST_BOUND_CHARTS = 6
COLUMNS = (
    *("instance", "objective", "method", "solver", "k", "seed", "strategy", "status", "value", "lower", "upper"),
    *("load_seconds", "seconds", "build_seconds", "peak_mb", "disagrees", "message", "key"),
)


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


class _Listing(NamedTuple):
    columns: list[str]
    lines: Sequence[dict[str, Any]]


class _Picture(NamedTuple):
    title: str
    svg_base64: str


def grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups: defaultdict[Any, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def _configuration(row: Row) -> str:
    return f"{row['objective']} {row['method']} {row['solver']}"


def _task(row: Row) -> str:
    return f"{row['instance']}, {row['objective']}, k = {row['k']}, seed {row['seed']}"


def _answered(row: Row) -> bool:
    """Tells whether a run has an answer, proven or heuristic, that agrees with the others."""
    return row["status"] in ("optimal", "heuristic") and not row["disagrees"]


def summary(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Returns each configuration's outcomes and shifted geometric mean time, with the limit for unanswered runs."""
    lines = []
    for name, own in grouped((row for row in rows if row["kind"] == "solve"), _configuration).items():
        seconds = np.array([row["seconds"] if _answered(row) else row["time_limit"] for row in own])
        counts = {
            "runs": len(own),
            "optimal": sum(row["status"] == "optimal" for row in own),
            "no answer": sum(row["status"] not in ("optimal", "heuristic") for row in own),
            "disagree": sum(row["disagrees"] for row in own),
        }
        lines.append(
            {
                "configuration": name,
                **counts,
                "mean s": float(np.exp(np.log(seconds + SHIFT).mean()) - SHIFT),
            }
        )
    return lines


def results_csv(rows: Sequence[Row]) -> str:
    return csv_text(
        [*COLUMNS, *rows[0]["machine"]], ([*map(row.get, COLUMNS), *row["machine"].values()] for row in rows)
    )


def shown(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _listing(lines: Sequence[dict[str, Any]], columns: Iterable[str]) -> _Listing:
    """Makes a table, leaving out the columns that are empty."""
    names = [name for name in columns if any(shown(line.get(name)) not in ("", "False") for line in lines)]
    return _Listing(names, lines)


def _picture(figure: Any) -> _Picture:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return _Picture(figure.axes[0].get_title(), base64.b64encode(svg.getvalue()).decode())


def _profile(solves: list[Row]) -> Iterator[_Picture]:
    """Charts the share of tasks that each configuration proves within a factor of the fastest proof."""
    proven = [row for row in solves if row["status"] == "optimal" and not row["disagrees"]]
    fastest = {task: min(row["seconds"] for row in own) for task, own in grouped(proven, _task).items()}
    ratios = {
        name: sorted(r["seconds"] / fastest[_task(r)] for r in own)
        for name, own in grouped(proven, _configuration).items()
    }
    tasks, end = grouped(solves, _configuration), 1.5 * max((each[-1] for each in ratios.values()), default=1)
    lines = {
        name: ([1, *each, end], [n / len(tasks[name]) for n in (*range(len(each) + 1), len(each))])
        for name, each in ratios.items()
    }
    if lines:
        yield _picture(
            chart(lines, "Time to a proof", "times the fastest", "share of tasks", True, xscale="log", ylim=(0, 1.03))
        )


def _bounds(solves: list[Row]) -> Iterator[_Picture]:
    """Charts the bounds against time on the slowest tasks."""
    tasks = grouped((row for row in solves if len(row["trace"]) > 1), _task)
    for task in sorted(tasks, key=lambda task: -max(row["trace"][-1][0] for row in tasks[task]))[:MOST_BOUND_CHARTS]:
        # One line a run: out along the upper bound, a gap, and out again along the lower.
        traces = {_configuration(row): np.array(row["trace"]).T for row in tasks[task]}
        lines = {name: ([*t, np.nan, *t], [*upper, np.nan, *lower]) for name, (t, lower, upper) in traces.items()}
        yield _picture(chart(lines, task, "seconds", "lower and upper bound", True, xscale="log"))


def _losses(rows: Sequence[Row]) -> Iterator[_Picture]:
    """Charts each strategy's mean true loss against the number of questions."""
    instances = grouped((row for row in rows if "curves" in row), lambda row: row["instance"])
    for instance, own in instances.items():
        lines = {}
        for strategy, runs in grouped(own, lambda row: row["strategy"]).items():
            curve = mean_curve([run["curves"]["loss"] for run in runs])
            lines[strategy] = (range(len(curve)), curve.tolist())
        yield _picture(chart(lines, instance, "questions", "mean true loss"))


def html_report(title: str, rows: Sequence[Row]) -> str:
    solves, lines = [row for row in rows if row["kind"] == "solve"], summary(rows)
    machines = list({str(row["machine"]): row["machine"] for row in rows}.values())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("regretopt.bench"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["shown"] = shown
    return templates.get_template("report.html").render(
        title=title,
        shift=SHIFT,
        summary=_listing(lines, lines[0] if lines else ()),
        charts={
            "Performance profile": list(_profile(solves)),
            "Bounds against time, on the slowest tasks": list(_bounds(solves)),
            "Loss against questions": list(_losses(rows)),
        },
        runs=_listing(rows, COLUMNS[:-1]),
        machines=_listing(machines, machines[0]),
    )
