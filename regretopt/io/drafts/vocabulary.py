"""What a column's heading says about it: its label and its direction. The words are in vocabulary.toml."""

import re
import tomllib
from importlib.resources import files
from typing import NamedTuple

from regretopt.io.tables.cells import spoken, words
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.names import fold
from regretopt.model.units import currency_in_heading, is_unit

PRICE_RANK, MAIN, USUAL, MINOR, UNKNOWN, SPARE = range(6)
"""How likely a column is to matter. A spare one is offered only as a comment."""


class Concern(NamedTuple):
    """A kind of criterion. If it is `doubtful`, its direction depends on the kind of product."""

    topic: str
    prefer: str
    rank: int
    words: str = ""
    alone: str = ""
    doubtful: bool = False


VOCABULARY = tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))
HEADINGS = {kind: words(text.replace("\n", "")) for kind, text in VOCABULARY["headings"].items()}
STATED = {kind: re.compile(text.replace("\n", ""), re.IGNORECASE) for kind, text in VOCABULARY["stated"].items()}
CONCERNS = [Concern(**keys) for keys in VOCABULARY["concerns"]]
PHRASES = [(c, words(text.replace("\n", ""))) for c in CONCERNS for text in (c.words, c.alone) if text]
BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
NO_CONCERN = Concern("", "ideal", UNKNOWN, doubtful=True)


def mentions(name: str, *kinds: str) -> bool:
    """Return whether a heading has a word of any of these kinds."""
    return any(HEADINGS[kind].search(spoken(name)) for kind in kinds)


def is_named(name: str, kind: str) -> bool:
    """Return whether a whole heading is of this kind."""
    return bool(HEADINGS[kind].fullmatch(spoken(name)))


def concern_of(name: str, unit: str = "") -> Concern:
    """Return the kind of criterion that a heading names, or `NO_CONCERN` if an unknown word could reverse it."""
    for kind, prefer in (("economical_unit", "high"), ("consumed_unit", "low")):
        if mentions(f"{name} {unit}", kind):
            return Concern("economy", prefer, MAIN)
    label, whole = (spoken(BRACKETS.sub(" ", text)) for text in (label_and_unit(name)[0], name))
    label = "area" if label == "size" and mentions(f"{name} {unit}", "area_unit") else label
    # What looks like a unit may belong to the phrase, as in "vacation days".
    return NO_CONCERN if "rank" in name.casefold() else _concern_in(label) or _concern_in(whole) or NO_CONCERN


def _concern_in(text: str) -> Concern | None:
    end = rate.start() if (rate := re.search(r" per | pro |/", text)) else len(text)
    found = [(c, match) for c, phrase in PHRASES for match in phrase.finditer(text) if match.start() < end]
    found = [(c, m) for c, m in found if not any(m[0] != other[0] and m[0] in other[0] for _, other in found)]
    if not found:
        return None
    # The last phrase says what is measured, and those before it qualify it: "memory latency" is a latency.
    head, last = max(found, key=lambda pair: pair[1].end())
    agreeing = [(concern, match) for concern, match in found if concern.prefer == head.prefer]
    before = text[: last.start()]
    for _, match in agreeing:
        before = before.replace(match[0], " ")
    is_scored = head.prefer != "high" and mentions(text, "score")  # a "risk score" may count either way
    needs_known = not (head.words and words(head.words.replace("\n", "")).fullmatch(last[0]))
    if is_scored or _has_unknown_word(text[last.end() : end]) or (needs_known and _has_unknown_word(before)):
        return None
    return None if mentions(f"{before} {text[last.end() : end]}", "reversing") else agreeing[0][0]


def _has_unknown_word(text: str) -> bool:
    found = re.findall(r"[^\W\d_]{3,}", text)
    return not all(is_named(word, "filler") or is_named(word, "score") or _unit(word) for word in found)


def stated_directions(table: DataTable) -> dict[str, tuple[str, str]]:
    """Return for each heading that states a direction that direction, and the heading without the statement.

    "(min)" may be minutes and "(max)" a peak, so they count only if most columns of numbers have one.
    """
    found: dict[str, dict[str, tuple[str, str]]] = {"": {}, "short": {}}
    for name in table.columns:
        for kind, pattern in STATED.items():
            if pattern.search(name):
                form, _, prefer = kind.rpartition("_")
                rest = re.sub(r"[(\[]\W*[)\]]|[,;] *(?=[)\]])", "", pattern.sub("", name)).strip(" ,:-")
                found[form][name] = prefer, rest or name
    short = found["short"]
    numeric = [name for name, c in table.columns.items() if not c.quantities.fault and not mentions(name, "code")]
    is_telling = any(prefer == "high" or mentions(rest, "selling_price", "cost") for prefer, rest in short.values())
    is_usual = 2 * len(short) > len(numeric) and len({rest for _, rest in short.values()}) == len(short) > 1
    return (short if is_telling and is_usual else {}) | found[""]


def implied_direction(column: TableColumn, table: DataTable) -> str | None:
    """Return the direction that a column of numbers has by its unit, or by what the other headings say of the trade."""
    heading, others = spoken(f"{column.name} {column.number_unit}"), " | ".join(map(spoken, table.columns))
    for rule in VOCABULARY["implied"] if any(column.numeric_cells) else ():
        if re.search(rule["heading"].replace("\n", ""), heading):
            beside, unless = (key in rule and HEADINGS[rule[key]].search(others) for key in ("beside", "unless"))
            if (beside or "beside" not in rule) and not unless:
                return str(rule["prefer"])
    return None


def label_and_unit(name: str) -> tuple[str, str]:
    """Split a heading such as `Price_euros` or `Range [km]` into a label and a unit."""
    text = " ".join(re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z][a-z])|_|(?<=[A-Za-z])\.(?=[A-Za-z])", " ", name).split())
    text = text.removeprefix("mean - ").replace("（", "(").replace("）", ")")
    if found := re.fullmatch(r"(.+?) ?\[(.+)\]", text):
        return found[1], _unit(found[2]) or found[2]
    if (found := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text)) and (_unit(found[2]) or "/" in found[2]):
        return found[1], _unit(found[2]) or found[2]
    # A lone letter, or "min", is likelier to be part of the name.
    if (found := re.fullmatch(r"(.+?)(?: in)?(?<! per) (?!min$|in$)(\S{2,}|[€$£])", text)) and _unit(found[2]):
        return found[1], _unit(found[2])
    label, unit = VOCABULARY["labels"].get(text.casefold(), (text, ""))
    return label, unit


def free_name(name: str, table: DataTable) -> str:
    """Return the name, with a number added if a column already has it."""
    taken = set(map(fold, table.columns))
    return next(free for free in (name, *(f"{name} {n + 2}" for n in range(len(taken)))) if fold(free) not in taken)


def _unit(word: str) -> str:
    return currency_in_heading(word) or (word if is_unit(word) else "")
