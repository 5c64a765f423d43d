"""Rewrites cells that state an amount in words, such as "From $120", "21-28" or "2h 50m", as plain amounts."""

import re
import unicodedata
from collections.abc import Collection, Mapping

from regretopt.io.tables.cells import PRICE, looks_numeric, spoken, typed_number
from regretopt.model.units import conversion, currency_named, currency_of

FREE = re.compile(
    r"(?i)free( of charge| shipping| delivery)?|included|same[ -]day|gr[aá]tis|gratuite?|kostenlos|бесплатно|無料"
)
ZERO = re.compile(
    r"(?i)(?:none|nil|zero|no|without|keine?|ohne|aucune?|sans|ningun[oa]|sin|nessun[oa]|senza|nenhuma?|sem|geen"
    r"|zonder|brak|bez)(?:[ -]([^\W\d]{3,}))?|dire[ckt]?t[oae]?|non[ -]?stop|waived|bezpośredni"
)
NEVER_ZERO = re.compile(
    r"pri[cjxs]|pre[icçz]|cena|rent|fare|weight|gewicht|poids|peso|waga|\b(max|cap\b|l[ií]mit)|duration|dauer|rank"
)
"""Headings under which "None" means that the value is unknown, or that there is no limit."""
UNLIMITED = re.compile(
    r"(?i)∞|unlimited\b.{0,12}|unmetered|no limit|lifetime|unbegrenzt|illimit(ée?s?|at[oi])|ilimitad[oa]s?|onbeperkt"
)
QUALIFIED = re.compile(
    r"(?i)(?:(?:up ?to|about|around|approx(?:imately)?|circa|ca|max|min|over|under|within|at least|(?:starting )?from"
    r"|start(?:s|ing) at|ab|bis(?: zu)?|etwa|environ|jusqu'à|dès|[aà] partir d[ei]|desde|hasta|até|vanaf|od|от|до)"
    r"[.:]? |[~≈<>≤≥]=? ?)?(.+?)(?:(?<=[0-9])\+( ?\D*)|[*+~〜～]+| or (?:more|less)| ?\([^()]*\))?"
)
RATING = re.compile(r"(?i)([0-9.,]+) ?(?:/|out of|of|von|sur|de|su|van|av|na|z|из) ?(5|10|100)(?: [^\W\d]+)?")
RANGE = re.compile(r"(?i)(\D{0,4}[0-9][0-9.,]*\D{0,8}?) ?(?:[-–—~]|to|bis|à|a) ?(\D{0,4}[0-9][0-9.,]*\D*)")
TWO_UNITS = re.compile(r"([0-9]+) ?([^\W\d]+)\.?,? ?([0-9]+) ?([^\W\d]*)\.?")
MINUTES = re.compile(r"(?i)(?:([0-9]+) ?(?:h|hrs?|hours?|std)\.?,? ?)?(?:([0-9]{1,3}) ?(?:m|mins?|minute[sn]?)?\.?)?")
CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::00)?")
DURATION = re.compile("duration|dauer|durée|duración|durata|(travel|journey|flight|charg(e|ing)|run) ?time|h:mm")
SYNONYMS = {
    r"(?i)(business|working) days?": "workdays",
    r"(?i)^next[ -]day$": "1 day",
    r"(?i) (each|ea\.?)$": "",
    r"(?<=[0-9]) ?€ ?([0-9]{2})$": r",\1 €",
    r"(?i) (?:a|par|pro|al|por) (?=(?:month|year|week|day|mois|monat|mes|mês|an|año|jahr)$)": "/",
}
FRACTION = re.compile(r'(?:([0-9]+)[ -])?([0-9]+)[/⁄](2|4|8|16|32) ?("|in|inch)')


def plain_amounts(cells: Mapping[int, str], heading: str) -> dict[int, tuple[str, str]]:
    """Return a plain amount for each text that needs one, with how it was read ("" if it means exactly the same)."""
    texts = {at: unicodedata.normalize("NFKC", re.sub("(?=[¼-¾⅛-⅞])", " ", text)).strip() for at, text in cells.items()}
    if sum(bool(re.fullmatch("[0-9][0-9 .]{3,} Ft", text)) for text in texts.values()) > len(texts) / 2:  # not feet
        return {at: (text.replace("Ft", "HUF"), "") for at, text in texts.items()}
    odd = {at: text for at, text in texts.items() if not looks_numeric(text) or not _is_one_amount(text)}
    found = {at: plain for at, text in odd.items() if (plain := _plain_amount(text))}
    found |= {at: ("0", "as 0") for at, text in odd.items() if _means_zero(text, heading, texts.values())}
    times = {at: time for at, text in texts.items() if (time := MINUTES.fullmatch(text)) and not text.isdigit()}
    if any(all(time.groups()) for time in times.values()):  # only then is 45m not metres
        found |= {at: (f"{60 * int(time[1] or 0) + int(time[2] or 0)} min", "") for at, time in times.items()}
    if DURATION.search(spoken(heading)):
        clocks = {at: clock for at, text in odd.items() if (clock := CLOCK.fullmatch(text))}
        found |= {at: (f"{60 * int(c[1]) + int(c[2])} min", "as hours and minutes") for at, c in clocks.items()}
    rest = {at: text for at, text in odd.items() if at not in found}
    return found | (_prices(rest) if rest and PRICE.search(spoken(heading)) else {})


def _means_zero(text: str, heading: str, column: Collection[str]) -> bool:
    """Return whether a cell among numbers says "none", or negates the column's heading or unit, as "No fee" does."""
    if not (zero := ZERO.fullmatch(text)) or NEVER_ZERO.search(spoken(heading)):
        return False
    amounts = " ".join(cell for cell in column if looks_numeric(cell))
    return bool(amounts) and (zero[1] or "").casefold()[:5].rstrip("s") in f"{heading} {amounts}".casefold()


def _is_one_amount(text: str) -> bool:
    return len(re.findall("[0-9][0-9.,' ]*", text)) == 1 and not re.search("([*+~〜]| each| ea.?)$", text)


def _plain_amount(text: str) -> tuple[str, str] | None:
    for spelling, plain in SYNONYMS.items():
        text = re.sub(spelling, plain, text)
    if inches := FRACTION.fullmatch(text):
        return f"{(int(inches[1] or 0) + int(inches[2]) / int(inches[3])) * 1e5:.0f}e-5 in", ""
    if FREE.fullmatch(text):
        return "0", "as 0"
    if rating := RATING.fullmatch(text):
        return f"{rating[1]}/{rating[2]}", ""
    if re.fullmatch("[★⭐]+☆*", stars := text.replace("\ufe0f", "")):
        return f"{len(stars.rstrip('☆'))} stars", ""
    if (two := TWO_UNITS.fullmatch(text)) and (factor := conversion(two[2], two[4]) or 0) > 1:
        return f"{int(two[1]) * factor + int(two[3]):.15g} {two[4]}", ""
    if (ends := RANGE.fullmatch(text)) and (middle := _midpoint(ends[1], ends[2])):
        return middle, "as the middle of the range"
    if (bare := QUALIFIED.fullmatch(text)) and looks_numeric(amount := bare[1] + (bare[2] or "")):
        return (amount, "as the number alone" * (amount != text)) if _is_one_amount(amount) else None
    return None


def _midpoint(first: str, second: str) -> str | None:
    from price_parser.parser import parse_number

    if not (low := typed_number(first)) or not (high := typed_number(second)) or low.negative or high.negative:
        return None
    unit, start, end = high.unit or low.unit, parse_number(low.digits), parse_number(high.digits)
    # price-parser takes every mark before three digits for a thousands mark, which is safe only in a price.
    is_doubtful = re.search("[.,][0-9]{3}", first + " " + second) and not currency_of(unit)
    if start is None or end is None or start >= end or is_doubtful or not unit.startswith(low.unit):
        return None
    sign, _, rate = unit.partition(" ") if currency_of(unit) else ("", "", unit)
    return f"{sign} {(start + end) * 500:.0f}e-3 {rate}"  # with an exponent, it suits either decimal mark


def _prices(texts: Mapping[int, str]) -> dict[int, tuple[str, str]]:
    """Read prices that all have the same words around them, such as "incl. VAT", in any language."""
    from price_parser import Price

    found, wordings = {}, set()
    for at, text in texts.items():
        if re.search("[0-9]", text):
            price = Price.fromstring(text)
            words = text.replace(price.amount_text or text, " ", 1).replace(price.currency or "", "", 1)
            wordings.add("".join(words.split()).casefold())
            sign = price.currency or ""
            is_money = currency_named(sign) and re.search(rf"(?<![^\W\d]){re.escape(sign)}(?![^\W\d])", text)
            is_initial = re.fullmatch("[A-Z] ?[0-9][0-9., ]+", text)  # of the rand, the naira or the peso
            if len(wordings) > 1 or not (is_money or is_initial) or re.search("[0-9−-]", words):
                return {}
            found[at] = f"{sign} {price.amount_text}", "as the price alone"
    return found
