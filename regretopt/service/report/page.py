"""The report as one HTML file that loads nothing else."""

import jinja2

from regretopt.model.catalog import Catalog
from regretopt.service.public.problem import PublicProblemView
from regretopt.service.report import findings
from regretopt.service.report.amounts import rounded
from regretopt.service.report.tally import FEWEST_CHOICES, Tally

OPENING = '<meta name="generator" content="regretopt report">'
ROUGH = 0.2
"""With an interval wider than this, the page warns that the answers do not settle the shares."""
MANY = 50
"""With this many customers, wide intervals come from their questions more than from their number."""


def report_html(name: str, front: PublicProblemView, tally: Tally) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("regretopt.service.report"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"rounded": rounded, "people": _people, "percent": "{:.0%}".format}
    money, weights = findings.money_of(front), findings.weights(front, tally)
    most, never, never_count = findings.recommended(front, tally)
    return templates.get_template("report.html").render(
        name=name,
        title=front.problem.name,
        tally=tally,
        fewest=findings.FEWEST,
        is_rough=any(weight.share.high - weight.share.low > ROUGH for weight in weights),
        many=MANY,
        fewest_choices=FEWEST_CHOICES,
        weights=weights,
        price=money and front.titles[money[0].name],
        currency=money and front.problem.unit_of(money[0]),
        dearest=money and money[1].high,
        tastes=findings.tastes(front, tally),
        ideals=findings.ideals(front, tally),
        things="products" if isinstance(front.problem.instance.options, Catalog) else "parts",
        most=most,
        never=never,
        never_count=never_count,
        unmet=findings.unmet(tally),
        leaving=findings.leaving(tally),
    )


def _people(count: int) -> str:
    return f"fewer than {findings.FEWEST}" if 0 < count < findings.FEWEST else f"{count:,}"
