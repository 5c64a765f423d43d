"""How public objects show themselves: a short repr, HTML for a notebook, and a data frame."""

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any

from regretopt.errors import InputError

MOST_CHARACTERS, MOST_IN_CELL = 400, 200
MOST_ROWS, MOST_COLUMNS = 40, 12

Row = Mapping[str, Any]

TEMPLATE = """<div><strong>{{ title }}</strong>
{% if facts %}<table>{% for name, value in facts.items() %}
<tr><th>{{ name }}</th><td style="text-align: left">{{ value | cell }}</td></tr>{% endfor %}</table>{% endif %}
{% if rows %}<table><tr>{% for name in columns %}<th>{{ name | cell }}</th>{% endfor %}</tr>{% for row in rows %}
<tr>{% for name in columns %}<td>{{ row.get(name, "") | cell }}</td>{% endfor %}</tr>{% endfor %}</table>{% endif %}
{% if table %}{{ table | safe }}{% endif %}
{% if whole %}<p>{{ whole }} in all: see <code>to_frame()</code>.</p>{% endif %}</div>"""


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother, self.maxdict = 2, 48, 120, 6

    def repr_float(self, value: float, level: int) -> str:
        return f"{value:.6g}"

    repr_float64 = repr_float

    def repr_instance(self, value: Any, level: int) -> str:
        return value._mention() if isinstance(value, Displayed) else super().repr_instance(value, level)


brief = _Brief().repr


def quoted_id(option_id: str) -> str:
    """Quote an option's id for a message. A large plan's id holds all its values, so it is cut short."""
    return text if len(text := repr(option_id)) <= 200 else f"{text[:200]}..."


class Displayed:
    """A base class that gives an object a repr, HTML and `to_frame`.

    A dataclass with `repr=False` shows its fields. Any other class overrides `_facts`.
    """

    _table_html: str | Callable[[], str] | None = None
    """HTML, already escaped, to show in place of the rows, or a function that makes it."""

    def _facts(self) -> Row:
        """Return the named values that the repr shows."""
        dataclass: Any = self
        return {field.name: getattr(self, field.name) for field in fields(dataclass) if field.repr}

    def _rows(self) -> list[Row]:
        """Return the rows of the object's table."""
        return [self._facts()]

    def _mention(self) -> str:
        """Return the short form that is used inside another object's repr."""
        return repr(self)

    def __repr__(self) -> str:
        parts = [f"{name}={brief(value)}" for name, value in self._facts().items() if value is not None]
        while len(parts) > 2 and len(", ".join(parts)) > MOST_CHARACTERS:
            parts[-2:] = ["..."]
        return f"{type(self).__name__}({', '.join(parts)})"

    def _repr_html_(self) -> str:
        has_table = type(self)._rows is not Displayed._rows
        rows = self._rows() if has_table and self._table_html is None else []
        columns = list(dict.fromkeys(name for row in rows for name in row))
        is_cut = len(rows) > MOST_ROWS or len(columns) > MOST_COLUMNS
        if len(columns) > MOST_COLUMNS:  # what tells the rows apart comes first
            columns.sort(key=lambda name: all(row.get(name) == rows[0].get(name) for row in rows))
        tabled = ("option", "options") if self._table_html else ()
        html: str = _template().render(
            title=type(self).__name__,
            facts={name: value for name, value in self._facts().items() if value is not None and name not in tabled},
            table=self._table_html() if callable(self._table_html) else self._table_html,
            rows=rows[:MOST_ROWS],
            columns=columns[:MOST_COLUMNS],
            whole=f"{len(rows):,} by {len(columns):,}" if is_cut else "",
        )
        return html

    def to_frame(self) -> Any:
        """Return the object's table as a pandas data frame. This needs pandas to be installed."""
        try:
            pandas = import_module("pandas")
        except ImportError:
            raise InputError("to_frame() needs pandas: pip install pandas") from None
        return pandas.DataFrame(self._rows())


def _cell(value: object) -> str:
    if isinstance(value, Mapping):
        shown = ", ".join(f"{_cell(name)}: {brief(each)}" for name, each in islice(value.items(), MOST_COLUMNS))
        return shown + ", ..." * (len(value) > MOST_COLUMNS)
    text = value if isinstance(value, str) else "" if value is None else brief(value)
    return text if len(text) <= MOST_IN_CELL else text[:MOST_IN_CELL] + "..."


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True)
    environment.filters["cell"] = _cell
    return environment.from_string(TEMPLATE)
