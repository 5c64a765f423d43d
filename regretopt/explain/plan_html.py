"""A summary of plans as a table for a notebook."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from regretopt.display import Displayed
from regretopt.explain.plans import has_plans, summarise_plans
from regretopt.model.options import Option
from regretopt.problem import Problem

TEMPLATE = """{% set width = headings | length + 2 %}<table>
<tr><th></th>{% for heading in headings %}<th>{{ heading }}</th>{% endfor %}<th>worst to best</th></tr>
{% for line in plans.objectives %}<tr><th style="text-align: left">{{ line.label }}</th>{% for text in line.texts %}
<td{% if loop.index0 in line.leaders %} style="font-weight: bold"{% endif %}>{{ text }}{% if line.shares %}
<meter value="{{ line.shares[loop.index0] | round(3) }}"></meter>{% endif %}</td>{% endfor %}
<td>{% if line.shares %}{{ line.worst }} to {{ line.best }}{% endif %}</td></tr>
{% endfor %}{% for line in plans.decisions %}{% if loop.changed(line.group) and line.group %}
<tr><th colspan="{{ width }}" style="text-align: left"><em>{{ line.group }}</em></th></tr>{% endif %}
<tr><td style="text-align: left">{{ line.label }}</td>{% for text in line.texts %}<td>{{ text }}</td>{% endfor %}
<td>{{ line.note }}</td></tr>{% endfor %}</table>
{% if plans.left_out %}<p>And {{ plans.left_out }} more: see <code>to_frame()</code>.</p>{% endif %}"""


def show_as_plans(holder: Displayed, problem: Problem, options: Sequence[Option], whole: bool = False) -> None:
    """Gives a question or a recommendation this table in place of one with a column for each variable."""
    if holder._table_html is None and has_plans(problem):
        headings = [f"options[{at}]" for at in range(len(options))] if len(options) > 1 else ["option"]
        html = _template().render(plans=summarise_plans(problem, options, whole), headings=headings)
        object.__setattr__(holder, "_table_html", html)  # it is frozen, and this is no part of its value


@cache
def _template() -> Any:
    import jinja2

    return jinja2.Environment(autoescape=True).from_string(TEMPLATE)
