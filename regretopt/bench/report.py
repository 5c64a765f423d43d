"""A benchmark's rows as a summary, a CSV file and one self-contained HTML page."""

import base64
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from regretopt.bench.isolation import Row
from regretopt.bench.plots import chart
from regretopt.bench.simulation import mean_curve
from regretopt.io.tables.csv_output import csv_text

SHIFT = 1.0
MOST_BOUND_CHARTS = 6
COLUMNS = (
    *("instance", "objective", "method", "solver", "k", "seed", "strategy", "status", "value", "lower", "upper"),
    *("load_seconds", "seconds", "build_seconds", "peak_mb", "disagrees", "message", "key"),
)
STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; display: block; overflow-x: auto; white-space: nowrap }
td, th { padding: 0.25rem 0.7rem; border-bottom: 1px solid #d9dde4; text-align: left }
img { width: 34rem; max-width: 100% }
.flag { color: #b00020; font-weight: 600 }
"""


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
    """A heuristic answers without a proof."""
    return row["status"] in ("optimal", "heuristic") and not row["disagrees"]


def summary(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """For each configuration. A run with no answer counts as its time limit."""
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


def _table(lines: Sequence[dict[str, Any]], columns: Iterable[str]) -> str:
    names = [name for name in columns if any(shown(line.get(name)) not in ("", "False") for line in lines)]
    head = "".join(f"<th>{escape(name.replace('_', ' '))}</th>" for name in names)
    body = "".join(
        ('<tr class="flag">' if line.get("disagrees") or line.get("disagree") else "<tr>")
        + "".join(f"<td>{escape(shown(line.get(name)))}</td>" for name in names)
        + "</tr>"
        for line in lines
    )
    return f"<table><tr>{head}</tr>{body}</table>"


def _picture(figure: Any) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<img alt="{escape(figure.axes[0].get_title())}" src="{source}">'


def _profile(solves: list[Row]) -> Iterator[str]:
    """The share of tasks that each configuration proves within a factor of the fastest proof."""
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
        yield "<h2>Performance profile</h2>"
        yield _picture(
            chart(lines, "Time to a proof", "times the fastest", "share of tasks", True, xscale="log", ylim=(0, 1.03))
        )


def _bounds(solves: list[Row]) -> Iterator[str]:
    tasks = grouped((row for row in solves if len(row["trace"]) > 1), _task)
    if tasks:
        yield "<h2>Bounds against time, on the slowest tasks</h2>"
    for task in sorted(tasks, key=lambda task: -max(row["trace"][-1][0] for row in tasks[task]))[:MOST_BOUND_CHARTS]:
        # One line a run: out along the upper bound, a gap, and out again along the lower.
        traces = {_configuration(row): np.array(row["trace"]).T for row in tasks[task]}
        lines = {name: ([*t, np.nan, *t], [*upper, np.nan, *lower]) for name, (t, lower, upper) in traces.items()}
        yield _picture(chart(lines, task, "seconds", "lower and upper bound", True, xscale="log"))


def _losses(rows: Sequence[Row]) -> Iterator[str]:
    instances = grouped((row for row in rows if "curves" in row), lambda row: row["instance"])
    if instances:
        yield "<h2>Loss against questions</h2>"
    for instance, own in instances.items():
        lines = {}
        for strategy, runs in grouped(own, lambda row: row["strategy"]).items():
            curve = mean_curve([run["curves"]["loss"] for run in runs])
            lines[strategy] = (range(len(curve)), curve.tolist())
        yield _picture(chart(lines, instance, "questions", "mean true loss"))


def html_report(title: str, rows: Sequence[Row]) -> str:
    solves, lines = [row for row in rows if row["kind"] == "solve"], summary(rows)
    machines = list({str(row["machine"]): row["machine"] for row in rows}.values())
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{STYLE}</style>',
        f"<h1>{escape(title)}</h1>",
        f"<p>Means are geometric, shifted by {SHIFT:g} s. A run with no answer counts as its time limit.</p>",
        _table(lines, lines[0] if lines else ()),
        *_profile(solves),
        *_bounds(solves),
        *_losses(rows),
        f"<h2>Runs</h2>{_table(rows, COLUMNS[:-1])}",
        f"<h2>Hardware and versions</h2>{_table(machines, machines[0])}</html>",
    ]
    return "\n".join(parts)
