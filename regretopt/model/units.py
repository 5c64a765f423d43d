"""Converts between units."""

import re
from fractions import Fraction

from regretopt.model.unit_vocabulary import AMBIGUOUS, DIMENSIONS, plain, sizes_of

SIGNS = {
    "$": "USD",
    "us$": "USD",
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "rs": "INR",
    "rs.": "INR",
    "zł": "PLN",
    "¥": "JPY",
}
CODES = "USD EUR GBP INR PLN JPY CNY CHF CAD AUD NZD SEK NOK DKK CZK HUF BRL MXN ZAR KRW RUB TRY SGD HKD".split()  # noqa: SIM905
CURRENCY = rf"[A-Z]{{0,2}}[$£¥\u20a0-\u20bf]|(?i:{'|'.join(CODES)}|rs\.?|kr\.?|zł|kč)"
MULTIPLES = {"": 1.0, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6}
PLAIN_MULTIPLES = ("", "k", "K", "M")
"""A lone m is metres."""
MILLI_ONLY, MEGA_ONLY = ("g", "m", "l", "L", "A"), ("Hz", "Pa")
"""The units that the vocabulary has with kilo, and with only one of milli and mega."""


def currency_of(unit: str) -> str | None:
    word = unit.partition(" ")[0]
    return SIGNS.get(word.casefold(), word.upper()) if re.fullmatch(CURRENCY, word) else None


def conversion(source: str, target: str) -> float | None:
    """Multiply a number in `source` by this to have it in `target`. None if they do not convert."""
    if source == target:
        return 1.0
    if source in PLAIN_MULTIPLES and target in PLAIN_MULTIPLES:
        return MULTIPLES[source] / MULTIPLES[target]
    if source and source in PLAIN_MULTIPLES and currency_of(target):
        return MULTIPLES[source]
    if not source or not target:
        return None
    (top, *per), (target_top, *target_per) = _ratio(source), _ratio(target)
    if currency_of(top) or currency_of(target_top):
        # A month's rent is not a twelfth of a year's, so prices convert only for the same period or amount.
        is_alike = per == target_per or (len(per) == len(target_per) == 1 and _factor(per[0], target_per[0]) == 1)
        return _money_factor(top, target_top) if is_alike else None
    factor = _factor(source, target)
    if factor is None and len(per) == len(target_per) == 1 and not ambiguity(source, target):
        above, below = _factor(top, target_top), _factor(per[0], target_per[0])
        is_rate = "data" in sizes_of(top)  # its parts alone do not tell bits from bytes
        factor = above / below if above and below and not is_rate else None
    return None if factor is None else float(factor)


def converted(number: float, factor: float) -> float:
    """The product, without the dust of binary rounding."""
    return number if factor == 1 else float(f"{number * factor:.15g}")


def relatives(unit: str) -> list[str]:
    """The vocabulary's units of the same dimension, smallest first."""
    dimension = next(iter(sizes_of(unit)), "")
    sizes = {symbol: Fraction(size) for symbol, size, _ in (DIMENSIONS | AMBIGUOUS).get(dimension, [])}
    return sorted(sizes, key=sizes.__getitem__)


def is_unit(text: str) -> bool:
    """Whether it is in the vocabulary, or is a ratio of such units and currencies."""
    parts = _ratio(text)
    is_known = [bool(sizes_of(part) or re.fullmatch(CURRENCY, part)) for part in parts]
    return bool(sizes_of(text)) or (len(parts) == 2 and is_known[1] and (is_known[0] or not parts[0]))


def ambiguity(source: str, target: str) -> str | None:
    """What one of two units could be, if that is why they do not convert."""
    for unit, other in ((source, target), (target, source)):
        if is_milli_or_mega(unit, other):
            return f"{unit} is ambiguous beside {other}, as its prefix could be milli or mega"
        if could_be := next((kind for kind in sizes_of(unit) if kind in AMBIGUOUS), None):
            return f"{unit} is ambiguous, as it could be {could_be}"
        if sizes_of(unit) == sizes_of("oz") and "volume" in sizes_of(other):
            return f"{unit} is ambiguous, as it could be a weight, or a US or an imperial fluid ounce"
    return None


def is_milli_or_mega(unit: str, other: str) -> bool:
    """Shops write MA for mA and mHz for MHz, so that is how they are read. Beside kA or Hz, they may be proper SI."""
    prefix, base = unit[:1], unit[1:]
    if prefix == "M":
        return base in MILLI_ONLY and other == f"k{base}"
    return prefix == "m" and base in MEGA_ONLY and other in (base, f"k{base}")


def clash(source: str, target: str) -> str:
    """Why two units do not convert."""
    return ": ".join(filter(None, [f"{source} cannot be converted to {target}", ambiguity(source, target)]))


def _ratio(unit: str) -> list[str]:
    return [part.strip() for part in re.split(r"/|(?i:\bper\b)", unit)]


def _money_factor(source: str, target: str) -> float | None:
    def multiple(unit: str) -> float | None:
        rest = unit.partition(" ")[2]
        return 1.0 if rest and currency_of(rest) == currency_of(unit) else MULTIPLES.get(rest)

    if source == target:
        return 1.0
    above, below = multiple(source), multiple(target)
    return above / below if above and below and currency_of(source) == currency_of(target) else None


def _factor(source: str, target: str) -> Fraction | None:
    if is_milli_or_mega(source, target) or is_milli_or_mega(target, source):
        return None
    sizes, target_sizes = sizes_of(source), sizes_of(target)
    if sizes or target_sizes:
        return next((size / target_sizes[kind] for kind, size in sizes.items() if kind in target_sizes), None)
    return Fraction(1) if _word(source) == _word(target) else None


def _word(unit: str) -> str:
    """A unit outside the vocabulary, whatever its case or number. In a short symbol, m is not M."""
    text = plain(unit)
    if "/" in text:
        return "/".join(map(_word, text.split("/")))
    if len(text) > 3:
        return text.casefold().removesuffix("s")
    return text[:1] + text[1:].casefold() if text[:1] == "M" else text.casefold()
