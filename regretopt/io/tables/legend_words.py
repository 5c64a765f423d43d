"""How a cell of a legend spells its label, a direction or a unit."""

import re

from regretopt.io.tables.cells import is_missing, looks_numeric
from regretopt.io.tables.grids import filled
from regretopt.model.column import Cell, cell_text
from regretopt.model.names import fold
from regretopt.model.units import currency_of, is_unit

LABELS = {
    kind: re.compile(rf"((criteri(on|a)|attribute)s?[ _])?({words})([ _](of[ _])?criteri(on|a))?( ?\(.*\))?[:?]?")
    for kind, words in {
        "directions": r"(types?|directions?|sense|objectives?|goals?|impacts?|prefer(ence|red)?|better|polarity|signs?"
        r"|optimi[sz]\w+|optimum|nature|orientation|(min|max) ?(/|or|_|-)? ?(min|max)|benefit ?/ ?cost|cost ?/ ?benefit"
        r"|benefi(t|cial)|typ|richtung|ziel)([ _](type|direction))?",
        "units": r"units?( of measure(ment)?)?|uom|measure|einheit(en)?|unités?|unidad(es)?|jednostka",
        "weights": r"weights?|weightings?|weightage|importance|priority|w_?[ij]?|gewicht(e|ung)?|poids|pesos?|wag[ai]",
    }.items()
}
WORDS = {
    "high": re.compile(
        r"max(imum|imi[sz](e|ation))?\.?|benefit|beneficial|profit|gain|positive|nutzen|[↑▲⬆⇧↗△]\ufe0f?"
        r"|(the )?(high(er|est)?|more|larger|bigger|up)(([ -](is|the))?[ -]better)?"
    ),
    "low": re.compile(
        r"min(imum|imi[sz](e|ation))?\.?|cost|non[ -]?benefi(t|cial)|loss|negative|kosten|[↓▼⬇⇩↘▽]\ufe0f?"
        r"|(the )?(low(er|est)?|less|smaller|down)(([ -](is|the))?[ -]better)?"
    ),
}
SIGNS = {"+": "high", "-": "low", "b": "high", "c": "low"}
ONES = re.compile(r"[-+]?1([.,]0+)?")
OTHER_UNIT = re.compile(r"%|°[cf]?|k[$€£]|euros?|dollars?|(point|star|piece)s?|pts|pcs|score")


def is_like_legend(row: list[Cell]) -> bool:
    """By its own cells, which is enough above the header, where no option can be."""
    first, *rest = filled(row) or [""]
    if len(rest) < 2 - (row[:1] == [""]):
        return False
    if LABELS["weights"].fullmatch(fold(first)):
        return all(map(looks_numeric, rest))
    if LABELS["units"].fullmatch(fold(first)):
        return all(names_a_unit(cell) or is_missing(cell) for cell in rest)
    return all(map(direction_in, rest))


def token(cell: Cell) -> str:
    return fold(cell).replace("−", "-").replace("–", "-").removeprefix("'")


def worded_direction(cell: Cell) -> str | None:
    """The direction of "max", "↓" or "cost (-)"."""
    text = token(cell)
    bare = re.sub(r"\(.*\)|[↑↓]", "", text).strip() or text.strip("()")
    return next((sense for sense, words in WORDS.items() if words.fullmatch(bare)), None)


def direction_in(cell: Cell) -> str | None:
    text = token(cell).strip("()")
    return (
        worded_direction(cell)
        or SIGNS.get(text)
        or (SIGNS["-" if "-" in text else "+"] if ONES.fullmatch(text) else None)
    )


def is_label(cell: Cell) -> bool:
    return len(fold(cell)) > 2 and any(label.fullmatch(fold(cell)) for label in LABELS.values())


def unit_in(cell: Cell) -> str:
    return re.sub(r"^[(\[](.*)[)\]]$|^in (.+)", lambda found: found[1] or found[2] or "", cell_text(cell))


def names_a_unit(cell: Cell) -> bool:
    first = unit_in(cell).partition("/")[0].strip()
    return bool(currency_of(first) or is_unit(first) or OTHER_UNIT.fullmatch(fold(first)))
