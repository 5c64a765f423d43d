"""Parses what a person types during an interview: commands, requirements and the names of options."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from regretopt.cli import output
from regretopt.errors import InputError, listing, unknown
from regretopt.explain.comparison import title_of
from regretopt.explain.labels import attribute_names
from regretopt.explain.phrases import renamed
from regretopt.explain.search import CatalogSearch
from regretopt.interview.interview import Interview
from regretopt.interview.log.questions import Question
from regretopt.interview.log.requirements import Required
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.problem import Problem
from regretopt.utility.criteria import Criterion

# What may follow a label in a phrase that is not a rule, such as "brand is not HP" or "screen 14".
OPERATOR_AND_VALUE = re.compile(r"(==|!=|<=|>=|<|>|=|is not\b|is\b|contains\b)?\s*(.*)", re.IGNORECASE | re.DOTALL)
TYPED_OPERATORS = {"=": "==", "is": "==", "is not": "!="}
MATCHES_SHOWN = 10
BEST_AND_WORST = (
    r"(?P<best>[0-9]+) */ *(?P<worst>[0-9]+)",
    r"(?:best *)?(?P<best>[0-9]+)[ ,]*worst *(?P<worst>[0-9]+)",
    r"worst *(?P<worst>[0-9]+)[ ,]*best *(?P<best>[0-9]+)",
)

HELP = """\
Answer
  1, 2, ...          the option that you prefer
  best 3 worst 1     of three or more, the best and the worst; or 3/1
  3 4 2 1            their order, best first; you may stop early
  t, tie             they are about equally good
  n, none            never offer these again
  s, skip            ask something else
Say what you want
  budget AMOUNT      the most that you will pay
  require WHAT       a must, such as: require {number} <= {amount}
  wish WHAT          a favourite, an ideal value, or nice to have
  enough NAME VALUE  better than this is worth nothing
  ignore NAME        it does not matter to you
  more NAME          or less: show a similar option, as in less {number} than 1
  consider OPTION    show this one next: words of its name, or #ID
  openers            ask me outright for my budget and favourites
  assume RULE        about weights, such as: assume {first} >= {last}
  make sure          rank a few sets of four, to close the worst case
Look
  b, best            the recommendation so far
  why                why it wins; or why not OPTION
  ranking            the ten best, with their chances
  worst              what is known of your weights, and the worst case
  possible NAME      the values that are still on offer{orders}
Change your mind
  said               all that you have said; then take back N
  change N           answer question N again
  u, undo            take back your last step
  q, quit            stop here"""
ORDERS_HELP = """
  likely             the build that past orders suggest for you
  chances NAME       how likely each of its values is"""

ABBREVIATIONS = {"t": "tie", "n": "none", "s": "skip", "u": "undo", "b": "best", "q": "quit", "?": "help", "h": "help"}
ABBREVIATIONS |= {"explain": "why", "rank": "ranking", "fewer": "less"}
PHRASES = {
    r"why not\b(.*)": r"why \1",
    r"take back\b(.*)": r"retract \1",
    r"what i said": "said",
    r"make\s+sure": "sure",
    r"(.+) (?:doesn['\u2019]?t|does not) matter": r"ignore \1",
}


def help_text(problem: Problem) -> str:
    """Returns the list of commands, with examples from the problem's own criteria."""
    scale = problem.scale
    numbers = [(c, a) for c, a in zip(scale.criteria, scale.axes, strict=True) if not (c.order or a.levels)]
    name, amount = (numbers[0][0].title, (numbers[0][1].low + numbers[0][1].high) / 2) if numbers else ("price", 50)
    first, last = (scale.criteria[at].name for at in (0, -1))
    orders = "" if problem.orders is None else ORDERS_HELP
    return HELP.format(first=first, last=last, orders=orders, number=name, amount=f"{float(f'{amount:.1g}'):g}")


def parse_command(line: str) -> tuple[str, str]:
    """Splits a line into its command, with abbreviations expanded, and the rest."""
    for phrase, command in PHRASES.items():
        if found := re.fullmatch(phrase, line, re.IGNORECASE):
            line = found.expand(command)
            break
    word, _, rest = line.partition(" ")
    return ABBREVIATIONS.get(word.lower(), word.lower()), rest.strip()


class TypedAnswer(TypedDict, total=False):
    """The keywords of `Interview.tell`."""

    choice: int | str | list[int]
    best: int
    worst: int


def parse_answer(line: str, question: Question) -> TypedAnswer:
    """Parses an option's number, an order of numbers, a best and a worst, or "tie", "none" or "skip"."""
    text, size = ABBREVIATIONS.get(line.lower(), line.lower()), len(question.options)
    if text in ("tie", "none", "skip"):
        return {"choice": text}
    if ends := next(filter(None, (re.fullmatch(form, text) for form in BEST_AND_WORST)), None):
        best, worst = _indices([ends["best"], ends["worst"]], size)
        return {"best": best, "worst": worst}
    text = text.removeprefix("best").strip()
    # With few options, "3142" can only be an order. With two, "12" is more likely a slip.
    order = _indices(
        re.findall("[0-9]", text) if 2 < size < 10 and text.isdecimal() else re.split("[ ,>]+", text), size
    )
    return {"choice": order if len(order) > 1 else order[0]}


def _indices(typed: Sequence[str], size: int) -> list[int]:
    numbers = {str(at + 1): at for at in range(size)}
    if not typed or any(each not in numbers for each in typed):
        forms = f", the best and the worst as in 1/{size}, an order as in {size} 1 2" if size > 2 else ""
        raise InputError(f"type a number from 1 to {size}{forms}, or ? for help")
    if repeated := [each for each in typed if typed.count(each) > 1]:
        raise InputError(f"you named {repeated[0]} twice; name each option at most once")
    return [numbers[each] for each in typed]


def criterion_named(problem: Problem, name: str) -> Criterion | None:
    return next((criterion for criterion in problem.scale.criteria if criterion.name == name), None)


def _names(problem: Problem) -> dict[str, str]:
    """Maps every case-folded name and label to its name. Where they collide, a name wins over a label."""
    own, criteria = attribute_names(problem), problem.scale.criteria
    labels = {fold(text): name for name, text in problem.instance.display.labels.items() if name in own}
    labels |= {fold(criterion.title): criterion.name for criterion in criteria}
    return labels | {fold(name): name for name in [*own, *(criterion.name for criterion in criteria)]}


def leading_name(problem: Problem, text: str) -> tuple[str, str]:
    """Splits text into the longest criterion or attribute that it begins with, and the rest."""
    names = _names(problem)
    for end in reversed([found.end() for found in re.finditer(r"[^\s<>=!]+", text)]):
        if name := names.get(fold(text[:end].strip("`"))):
            return name, text[end:].strip()
    titles = [criterion.title for criterion in problem.scale.criteria]
    if problem.orders is not None:  # the person is choosing parts, and there may be no criteria
        titles = list({fold(name): name for name in [*titles, *attribute_names(problem)]}.values())
    if not text.strip():
        raise InputError(f"name one of {listing(titles, 20)}")
    raise unknown("name", text.split()[0], [*titles, *problem.instance.display.show])


def name_of(problem: Problem, text: str) -> str:
    """Returns the criterion or attribute that the whole text names."""
    name, rest = leading_name(problem, text)
    if rest:
        raise InputError(f"type only the name, without {rest!r}")
    return name


def leading_criterion(problem: Problem, text: str) -> tuple[str, str]:
    name, rest = leading_name(problem, text)
    if criterion_named(problem, name) is None:
        titles = listing((criterion.title for criterion in problem.scale.criteria), 20)
        raise InputError(f"{name} counts only if you wish for something about it. The criteria are {titles}")
    return name, rest


def rule_of(problem: Problem, text: str) -> str:
    """Turns typed text into a rule. It may be a rule, or a phrase such as `Dell`, `screen 14` or `brand is not HP`."""
    try:
        Required.of(text, problem)
    except InputError:
        with suppress(InputError):
            Required.of(relabelled := _labels_to_names(problem, text), problem)
            return relabelled
        if (rule := _value_rule(problem, text) or _phrase_rule(problem, text)) is None:
            if re.fullmatch(r"[\w -]+", text) and fold(text) not in _names(problem):
                raise InputError(
                    f"no option shows {text!r}. Type a value that you have seen, or a name and a value;"
                    " possible and a name lists its values"
                ) from None
            raise
        return rule
    return text


def _labels_to_names(problem: Problem, rule: str) -> str:
    names = _names(problem)
    if part := names.get(fold(rule)):  # a label such as "400 W" does not parse as a name
        return _expression(problem, part)
    return renamed(rule, lambda typed: (name := names.get(fold(typed))) and _expression(problem, name))


def _expression(problem: Problem, name: str) -> str:
    criterion = criterion_named(problem, name)
    return criterion.expression if criterion else syntax.written_name(name)


def _levels(problem: Problem, name: str) -> list[str]:
    """Lists the levels of a criterion or an attribute. A number has none."""
    source, criterion = problem.instance.options, criterion_named(problem, name)
    is_number = not criterion.is_categorical if criterion else source.is_numeric(name)
    return [] if is_number else [label(value) for value in source.choice(name).values]


def _value_rule(problem: Problem, text: str) -> str | None:
    """Returns the rule for a value typed alone: a criterion's level, or else words in a shown attribute."""
    value = fold(text.strip("'\""))
    criteria, shown = [criterion.name for criterion in problem.scale.criteria], problem.instance.display.show
    names = [name for name in criteria if value in map(fold, _levels(problem, name))] or [
        name for name in shown if value and any(value in fold(level) for level in _levels(problem, name))
    ]
    if len(names) > 1:
        raise InputError(f"{text!r} could be about {listing(names)}; type that name before it")
    return _comparison_rule(problem, names[0], "", text) if names else None


def _phrase_rule(problem: Problem, text: str) -> str | None:
    """Returns the rule for a name or label that is followed by an optional operator and an unquoted value."""
    try:
        name, rest = leading_name(problem, text)
    except InputError:
        return None
    found = OPERATOR_AND_VALUE.fullmatch(rest)
    if not found or not found[2] or re.search(r"[<>=]", found[2]):
        return None
    sign = (found[1] or "").lower()
    return _comparison_rule(problem, name, TYPED_OPERATORS.get(sign, sign), found[2])


def _comparison_rule(problem: Problem, name: str, sign: str, value: str) -> str:
    """Writes the rule that compares a name with a value. Without an operator, it means "this or better"."""
    criterion, subject = criterion_named(problem, name), _expression(problem, name)
    if not (levels := _levels(problem, name)):
        usual = {"high": ">=", "low": "<="}.get(criterion.prefer if criterion else "", "==")
        return f"{subject} {sign or usual} {value}"
    value, folded = value.strip("'\""), list(map(fold, levels))
    if not sign and criterion and criterion.order and fold(value) in (order := list(map(fold, criterion.order))):
        place = order.index(fold(value))
        good = order[: place + 1] if criterion.prefer == "low" else order[place:]
        return f"{subject} in [{', '.join(syntax.quote(level) for level in levels if fold(level) in good)}]"
    sign = sign or ("==" if criterion else "contains")
    spelt = levels[folded.index(fold(value))] if fold(value) in folded else value
    return f"{subject} {sign} {syntax.quote(spelt)}"


def find_option(interview: Interview, text: str, shown: Sequence[Option] = ()) -> Option:
    """Finds the option that the text names: by its number among those shown, its id, its rank or its title.

    A bare number is tried as a position first, and `#` marks an id.
    """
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
    """Finds the one option that matches some words, or lists the matches. Feasible options take precedence."""
    problem = interview.problem
    catalog, ids = problem.instance.options, []
    if isinstance(catalog, Catalog):
        ids = [catalog.ids[row] for row in CatalogSearch(problem).matches(text)]
    ids = [each for each in ids if problem.space.find(each)]
    ids = list(filter(interview.is_on_offer, ids)) or ids
    options = [problem.space.option(problem.point(each)) for each in ids[:MATCHES_SHOWN]]
    if not options:
        raise InputError(f"no option matches {text!r}; try fewer words, or type ranking for some names")
    named = [option for option in options if fold(title_of(problem, option) or "") == fold(text)]
    if len(ids) == 1 or len(named) == 1:
        return (named or options)[0]
    output.print_list(problem, options)
    count = f"{len(ids):,} options match" + (f", of which these are {len(options)}" if len(ids) > len(options) else "")
    raise InputError(f"{count}. Add a word, or name one by its id, such as #{ids[0]}")


def most_extreme(problem: Problem, shown: Sequence[Option], name: str, direction: str) -> Option:
    """Returns the shown option with the most of an attribute, or with the least if `direction` is "less"."""
    if len(shown) == 1:
        return shown[0]
    criterion = criterion_named(problem, name)
    if criterion and criterion.prefer == "any":
        return shown[0]  # the interview then refuses the critique, and says why
    values = [problem.raw_values(option.id)[name] if criterion else option.attributes.get(name) for option in shown]
    places = [criterion.position(value) if criterion else value for value in values]
    numbers = [place for place in places if isinstance(place, int | float)]
    if len(numbers) < len(shown):
        raise InputError(f"than which option? Type, say, {direction} {name} than 1")
    return shown[numbers.index(max(numbers) if direction == "more" else min(numbers))]
