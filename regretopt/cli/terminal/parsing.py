"""Parses what a person types during an interview: commands, requirements and the names of options."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from regretopt.cli import output
from regretopt.errors import InputError, listing, unknown
from regretopt.explain.comparison import title_of
from regretopt.explain.labels import attribute_names, called
from regretopt.interview.interview import Interview
from regretopt.interview.log.questions import Question
from regretopt.interview.log.requirements import Required
from regretopt.model.catalog import Catalog
from regretopt.model.names import fold, label
from regretopt.model.options import Option
from regretopt.model.rules import syntax
from regretopt.problem import Problem
from regretopt.utility.criteria import Criterion

COMPARISON = re.compile(r"(==|!=|<=|>=|<|>|=|is not\b|is\b|contains\b)?\s*(.*)", re.IGNORECASE | re.DOTALL)
SIGNS = {"=": "==", "is": "==", "is not": "!="}


def criterion_named(problem: Problem, name: str) -> Criterion | None:
    return next((criterion for criterion in problem.scale.criteria if criterion.name == name), None)


def _names(problem: Problem) -> dict[str, str]:
    """By each folded way to say it. A true name wins over another's label."""
    own, criteria = attribute_names(problem), problem.scale.criteria
    labels = {fold(text): name for name, text in problem.instance.display.labels.items() if name in own}
    labels |= {fold(criterion.title): criterion.name for criterion in criteria}
    return labels | {fold(name): name for name in [*own, *(criterion.name for criterion in criteria)]}


def leading_name(problem: Problem, text: str) -> tuple[str, str]:
    """The criterion or column that the text begins with, and the rest."""
    names = _names(problem)
    for end in reversed([found.end() for found in re.finditer(r"[^\s<>=!]+", text)]):
        if name := names.get(fold(text[:end].strip("`"))):
            return name, text[end:].strip()
    titles = [criterion.title for criterion in problem.scale.criteria]
    if not text.strip():
        raise InputError(f"name one of {listing(titles, 20)}")
    raise unknown("name", text.split()[0], [*titles, *problem.instance.display.show])


def name_of(problem: Problem, text: str) -> str:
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
    """A rule as it stands; or else one for a phrase such as `Dell`, `screen 14` or `brand is not HP`."""
    try:
        Required.of(text, problem)
    except InputError:
        with suppress(InputError):
            Required.of(relabelled := _relabelled(problem, text), problem)
            return relabelled
        if (rule := _bare_value(problem, text) or _comparison(problem, text)) is None:
            if re.fullmatch(r"[\w -]+", text) and fold(text) not in _names(problem):
                raise InputError(
                    f"no option shows {text!r}. Type a value that you have seen, or a name and a value;"
                    " possible and a name lists its values"
                ) from None
            raise
        return rule
    return text


def _relabelled(problem: Problem, rule: str) -> str:
    names = _names(problem)
    if part := names.get(fold(rule)):  # a label such as "400 W" does not parse as a name
        return _expression(problem, part)
    return _renamed(rule, lambda typed: (name := names.get(fold(typed))) and _expression(problem, name))


def in_labels(problem: Problem, rule: str) -> str:
    """A rule with the names that people see."""
    titles = {fold(name): text for name, text in problem.instance.display.labels.items()}
    titles |= {fold(c.name): called(problem, c.name) for c in problem.scale.criteria if not c.value}
    with suppress(InputError):  # a reason that is no rule stays as it is
        return _renamed(rule, lambda name: titles.get(fold(name)))
    return rule


def _renamed(rule: str, new_name: Callable[[str], str | None]) -> str:
    tokens = [node.children[0] for node in syntax.parse(rule).find_data("name")]
    for start, end in sorted(((token.start_pos, token.end_pos) for token in tokens), reverse=True):  # type: ignore[union-attr]
        if name := new_name(syntax.unquote(rule[start:end])):
            rule = rule[:start] + name + rule[end:]
    return rule


def _expression(problem: Problem, name: str) -> str:
    criterion = criterion_named(problem, name)
    return criterion.expression if criterion else syntax.written_name(name)


def _levels(problem: Problem, name: str) -> list[str]:
    """Empty for a number."""
    source, criterion = problem.instance.options, criterion_named(problem, name)
    is_number = not (criterion.order or criterion.prefer == "any") if criterion else source.is_numeric(name)
    return [] if is_number else [label(value) for value in source.choice(name).values]


def _bare_value(problem: Problem, text: str) -> str | None:
    """A level of a criterion, or else words that occur in what is shown."""
    value = fold(text.strip("'\""))
    criteria, shown = [criterion.name for criterion in problem.scale.criteria], problem.instance.display.show
    names = [name for name in criteria if value in map(fold, _levels(problem, name))] or [
        name for name in shown if value and any(value in fold(level) for level in _levels(problem, name))
    ]
    if len(names) > 1:
        raise InputError(f"{text!r} could be about {listing(names)}; type that name before it")
    return _compared(problem, names[0], "", text) if names else None


def _comparison(problem: Problem, text: str) -> str | None:
    try:
        name, rest = leading_name(problem, text)
    except InputError:
        return None
    found = COMPARISON.fullmatch(rest)
    if not found or not found[2] or re.search(r"[<>=]", found[2]):
        return None
    sign = (found[1] or "").lower()
    return _compared(problem, name, SIGNS.get(sign, sign), found[2])


def _compared(problem: Problem, name: str, sign: str, value: str) -> str:
    """With no sign, a value means that much or better."""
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
    output.print_list(problem, options)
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


HELP = """\
Answer
  1, 2, ...          the option that you prefer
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
Look
  b, best            the recommendation so far
  why                why it wins; or why not OPTION
  ranking            the ten best, with their chances
  worst              what is known of your weights, and the worst case
  possible NAME      the values that are still on offer
Change your mind
  said               all that you have said; then take back N
  change N           answer question N again
  u, undo            take back your last step
  q, quit            stop here"""

WORDS = {"t": "tie", "n": "none", "s": "skip", "u": "undo", "b": "best", "q": "quit", "?": "help", "h": "help"}
WORDS |= {"explain": "why", "rank": "ranking", "fewer": "less"}
PHRASES = {
    r"why not\b(.*)": r"why \1",
    r"take back\b(.*)": r"retract \1",
    r"what i said": "said",
    r"(.+) (?:doesn['\u2019]?t|does not) matter": r"ignore \1",
}


def help_text(problem: Problem) -> str:
    """Its examples use the problem's own criteria."""
    scale = problem.scale
    numbers = [(c, a) for c, a in zip(scale.criteria, scale.axes, strict=True) if not (c.order or a.levels)]
    name, amount = (numbers[0][0].title, (numbers[0][1].low + numbers[0][1].high) / 2) if numbers else ("price", 50)
    first, last = (scale.criteria[at].name for at in (0, -1))
    return HELP.format(first=first, last=last, number=name, amount=f"{float(f'{amount:.1g}'):g}")


def command_in(line: str) -> tuple[str, str]:
    for phrase, command in PHRASES.items():
        if found := re.fullmatch(phrase, line, re.IGNORECASE):
            line = found.expand(command)
            break
    word, _, rest = line.partition(" ")
    return WORDS.get(word.lower(), word.lower()), rest.strip()


def choice_in(line: str, question: Question) -> int | str:
    word = WORDS.get(line.lower(), line.lower())
    numbers = {str(at + 1): at for at in range(len(question.options))}
    if word not in (*numbers, "tie", "none", "skip"):
        raise InputError(f"type a number from 1 to {len(numbers)}, or ? for help")
    return numbers.get(word, word)
