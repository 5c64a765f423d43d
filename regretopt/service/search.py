"""Finds a catalog's options by the words of their titles."""

from dataclasses import dataclass

from regretopt.errors import InputError
from regretopt.interview.interview import Interview
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.service.bodies import Search
from regretopt.service.storefront import Storefront
from regretopt.service.views import OptionView, option_views


@dataclass
class Match:
    option: OptionView
    on_offer: bool


@dataclass
class Matches:
    total: int
    matches: list[Match]


def search(front: Storefront, interview: Interview, query: Search) -> Matches:
    catalog = front.problem.instance.options
    if not isinstance(catalog, Catalog):
        raise InputError("configurations have no titles to search; ask for a completion")
    on_offer, titles = set(interview._step.offer.space.rows.tolist()), front.folded_titles
    rows = list(range(len(catalog))) if query.excluded else sorted(on_offer)
    for word in set(fold(query.q).split()):
        rows = [row for row in rows if word in titles[row]]
    page = rows[query.offset : query.offset + query.size]
    options = option_views(front.displayed, [front.option(catalog.option(row)) for row in page])
    return Matches(len(rows), [Match(option, row in on_offer) for option, row in zip(options, page, strict=True)])
