"""Brings the units in a column to one, or says why that cannot be done."""

import re
from collections import Counter
from functools import cache
from typing import Any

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
USUAL_CASE = {unit.casefold(): unit for unit in "kB MB GB TB kg g cm km lb lbs oz in kHz MHz GHz Wh kWh kW mAh".split()}  # noqa: SIM905
"""Shops mean these, however they spell them."""
SPELLINGS = {'"': "inch", "''": "inch", "kph": "km/h", "hrs": "hour"}


class UnitClash(Exception):
    """Holds the cell and the cause."""


def currency_of(unit: str) -> str | None:
    word = unit.partition(" ")[0]
    return SIGNS.get(word.casefold(), word.upper()) if re.fullmatch(CURRENCY, word) else None


def common_unit(units: dict[int, str], stated: str | None) -> tuple[str, dict[int, float]]:
    """The column's unit, and the factor for each cell that has another."""
    spellings = Counter(unit for unit in units.values() if unit)
    if not spellings:
        return stated or "", {}
    target = stated or min(spellings, key=lambda unit: (" " in unit, -spellings[unit]))
    if currency_of(target) and target.partition(" ")[2] in MULTIPLES:
        target = target.partition(" ")[0]
    elif (
        not stated
        and target in MULTIPLES
        and (target == "k" or "k" in spellings or (target == "K" and "" in units.values()))
    ):
        target = ""
    factors = {}
    for at, unit in units.items():
        if unit not in factors:
            factors[unit] = (
                _factor(unit, target) if unit else 1.0 if stated or not target or currency_of(target) else None
            )
        if factors[unit] is None:
            cause = (
                f"{unit} cannot be converted to {target}"
                if unit
                else f"this number has no unit, and others are in {target}"
            )
            raise UnitClash(at, cause + ("" if unit else f'; if it is too, say unit = "{target}" under [columns]'))
    return target, {at: factor for at, unit in units.items() if (factor := factors[unit]) not in (1.0, None) and factor}


def _factor(unit: str, target: str) -> float | None:
    if unit == target:
        return 1.0
    if unit in MULTIPLES and unit != "m" and (not target or currency_of(target)):
        return MULTIPLES[unit]
    if currency_of(unit) or currency_of(target):
        multiple = MULTIPLES.get(unit.partition(" ")[2]) if " " not in target else None
        is_repeated = currency_of(unit.partition(" ")[2]) == currency_of(unit)
        return (1.0 if is_repeated else multiple) if currency_of(unit) == currency_of(target) else None
    # Case is a typing habit, except where it tells milli from mega or bits from bytes.
    differing = {a.casefold() for a, b in zip(unit, target, strict=False) if a != b}
    if unit.casefold() == target.casefold() and not differing & {"m", "b"}:
        return 1.0
    unit, target = _tidy(unit), _tidy(target)
    try:
        converted = [_registry().Quantity(amount, unit).to(target).magnitude for amount in (0.0, 1.0)]
    except Exception:  # Pint raises many kinds of error on text that is no unit
        return None
    return None if converted[0] else float(converted[1])


def _tidy(unit: str) -> str:
    unit = SPELLINGS.get(unit, unit.rstrip("."))
    unit = USUAL_CASE.get(unit.casefold(), unit)
    # Only plain names reach Pint, which would otherwise evaluate the cell as arithmetic.
    return (
        re.sub(r"(?<=[a-z])([23])$", r"**\1", unit)
        if re.fullmatch(r"[^\W\d_]+(/[^\W\d_]+)?[23]?", unit)
        else f"?{unit.encode().hex()}"
    )


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
