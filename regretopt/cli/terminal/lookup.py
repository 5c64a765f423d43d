"""Finds the option that a person means: by its place on the screen or in the ranking, its id, or words of its title."""

import re
from collections.abc import Sequence

from regretopt.cli import wording
from regretopt.cli.terminal.phrases import criterion_named
from regretopt.errors import InputError
from regretopt.explain.comparison import title_of
from regretopt.interview.interview import Interview
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold
from regretopt.model.options import Option
from regretopt.problem import Problem

MATCHES_SHOWN = 10


def option_meant(interview: Interview, text: str, shown: Sequence[Option] = ()) -> Option:
    """A bare number is a place among those shown before it is an id. `#` marks an id."""
    problem = interview.problem
    if not text:
        raise InputError("say which option: words of its name, # and its id, or rank and its place in the ranking")
    if on_screen := {str(at): option for at, option in enumerate(shown, 1)}.get(text.strip("[]")):
        return on_screen
    if point := problem.space.find(text.removeprefix("#")) or problem.space.find(text):
        return problem.space.option(point)
    if place := re.fullmatch(r"rank ([1-9][0-9]{0,5})", fold(text)):
        if len(ranking := interview.ranking(int(place[1]))) < int(place[1]):
            raise InputError(f"the ranking has only {len(ranking)} places")
        return ranking[-1].option
    if text.startswith("#"):
        raise InputError(f"no option has the id {text[1:]!r}")
    return _only_match(interview, text)


def _only_match(interview: Interview, text: str) -> Option:
    """Those that are not on offer count only where nothing else matches."""
    problem = interview.problem
    ids = _matching_ids(problem, fold(text).split())
    ids = list(filter(interview.is_on_offer, ids)) or ids
    options = [problem.space.option(problem.point(each)) for each in ids[:MATCHES_SHOWN]]
    if not options:
        raise InputError(f"no option matches {text!r}; try fewer words, or type ranking for some names")
    named = [option for option in options if fold(title_of(problem, option) or "") == fold(text)]
    if len(ids) == 1 or len(named) == 1:
        return (named or options)[0]
    wording.print_list(problem, options)
    count = f"{len(ids):,} options match" + (f", of which these are {len(options)}" if len(ids) > len(options) else "")
    raise InputError(f"{count}. Add a word, or name one by its id, such as #{ids[0]}")


def _matching_ids(problem: Problem, words: list[str]) -> list[str]:
    """Each word begins a word of the title or of other text that is shown. Exact titles come first."""
    catalog, display = problem.instance.options, problem.instance.display
    if not isinstance(catalog, Catalog):
        return []
    worded = [c.name for c in problem.scale.criteria if c.order or c.prefer == "any"]
    columns, found = [catalog.column(name) for name in [*worded, *display.show]], []
    titles = catalog.column(display.title) if display.title else None
    starts = [re.compile(rf"(?<![^\W_]){re.escape(word)}") for word in words]
    for row, option_id in enumerate(catalog.ids):
        title = fold(titles.text(row) if titles else option_id)
        text = fold(" ".join([title, *(column.text(row) for column in columns)]))
        if all(start.search(text) for start in starts) and problem.space.find(option_id):
            found.append((title.split() != words, -sum(word in title for word in words), row))
    return [catalog.ids[row] for *_, row in sorted(found)]


def furthest(problem: Problem, shown: Sequence[Option], name: str, direction: str) -> Option:
    """Of those shown, the one that already has the most, or the least."""
    if len(shown) == 1:
        return shown[0]
    criterion = criterion_named(problem, name)
    if criterion and criterion.prefer == "any":
        return shown[0]  # the interview says why a taste has no more or less
    values = [problem.raw_values(option.id)[name] if criterion else option.attributes.get(name) for option in shown]
    places = [criterion.position(value) if criterion else value for value in values]
    numbers = [place for place in places if isinstance(place, int | float)]
    if len(numbers) < len(shown):
        raise InputError(f"than which option? Type, say, {direction} {name} than 1")
    return shown[numbers.index(max(numbers) if direction == "more" else min(numbers))]
