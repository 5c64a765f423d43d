"""The units that catalogs use, their spellings, and the conversions between them.

A unit is listed as its symbol, its size within its dimension, and its other spellings. Letter case, spaces, dots and a
plural "s" make no difference, except in the spellings of BY_CASE.
"""

import re
import unicodedata
from fractions import Fraction
from functools import cache, lru_cache

INCH, POUND, GRAVITY = Fraction("0.0254"), Fraction("0.45359237"), Fraction("9.80665")
FOOT, MILE, DAY = 12 * INCH, 63_360 * INCH, 86_400
US_GALLON, UK_GALLON = 231_000 * INCH**3, Fraction("4.54609")

Unit = tuple[str, Fraction | int | str, str]

METRIC_LENGTHS = {"mm": ("milli", "1e-3"), "cm": ("centi", "1e-2"), "dm": ("deci", "0.1"), "m": ("", "1"),
                  "km": ("kilo", "1e3")}  # fmt: skip
LENGTHS: list[Unit] = [
    *((symbol, size, f"{prefix}metre {prefix}meter") for symbol, (prefix, size) in METRIC_LENGTHS.items()),
    ("in", INCH, "inch inches \" '' zoll"),
    ("ft", FOOT, "foot feet"),
    ("yd", 3 * FOOT, "yard"),
    ("mi", MILE, "mile"),
]
PREFIXES = {"µ": ("micro", "1e-6"), "m": ("milli", "1e-3"), "": ("", "1"), "k": ("kilo", "1e3"), "M": ("mega", "1e6"),
            "G": ("giga", "1e9"), "T": ("tera", "1e12"), "P": ("peta", "1e15")}  # fmt: skip

USUAL_CURRENCY = {"$": "USD", "US$": "USD", "C$": "CAD", "£": "GBP", "¥": "JPY", "元": "CNY", "Rs": "INR",
                  "euro": "EUR", "₽": "RUB", "руб": "RUB", "₺": "TRY", "₩": "KRW", "원": "KRW", "₱": "PHP",
                  "VNĐ": "VND", "บาท": "THB"}  # fmt: skip
"""What a sign means where price-parser gives it to several currencies, or to none."""
COMMON_PAIRS = ("rs", "rp", "rm", "kr", "tl")
"""Signs of two letters that count in any case and in a heading. Others, such as FR and QR, mean more than money."""
ALSO_WORDS = frozenset("all amd bam bob cop din dop gel mad mop pen php ron sar sos top".split())  # noqa: SIM905
"""Codes and signs that have a commoner meaning, and so count only in their proper letter case."""
MEMORY = re.compile(r"(?i)(?<![a-z])(v?ram|cache|memory|m[eé]mo(ire|ria)|arbeitsspeicher)(?![a-z])")
"""Matches the names of quantities whose kilobyte is 1,024 bytes."""
MULTIPLES = {"": 1.0, "k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6}
WORD_MULTIPLES = {"lakh": 1e5, "lac": 1e5, "crore": 1e7, "cr": 1e7, "rb": 1e3, "ribu": 1e3, "jt": 1e6, "juta": 1e6}
"""Words that multiply a price in India and Indonesia. Unlike k and M, one stays part of its column's unit."""
PLAIN_MULTIPLES = ("", "k", "K", "M")
"""The suffixes that multiply a bare number. A lone m is metres."""
MILLI_ONLY, MEGA_ONLY = ("g", "m", "l", "L", "A"), ("Hz", "Pa")
"""The units that are listed with kilo, and with only one of milli and mega."""


def _prefixed(prefixes: str, symbol: str, words: str, size: Fraction | int = 1) -> list[Unit]:
    """Return the unit, alone and with each of the SI prefixes."""
    return [
        (prefix + symbol, size * Fraction(multiple), " ".join(w.format(long=long, short=prefix) for w in words.split()))
        for prefix, (long, multiple) in PREFIXES.items()
        if prefix in prefixes
    ]


def _lengths_to(power: int, words: str, size: int = 1) -> list[Unit]:
    """Return the units of area or volume that are a power of a length."""
    return [
        (
            f"{symbol}{power}",
            size * Fraction(length) ** power,
            " ".join(word + name for word in words.split() for name in (symbol, *names.split())),
        )
        for symbol, length, names in LENGTHS
    ]


def _gallon(countries: str, size: Fraction, ounces: int) -> list[Unit]:
    """Return a country's gallon and its parts."""
    parts = [("gal", 1, "gallon"), ("qt", 4, "quart"), ("pt", 8, "pint"), ("fl oz", ounces, "fluidounce")]
    return [
        (
            f"{countries.split()[0]} {symbol}",
            size / count,
            " ".join(f"{country}{symbol.replace(' ', '')} {country}{word}" for country in countries.split()),
        )
        for symbol, count, word in parts
    ]


DIMENSIONS: dict[str, list[Unit]] = {
    "mass": [
        *_prefixed("µmk", "g", "{long}gram {long}gramme {long}gramm {short}gr {short}gm"),
        ("kg", 1000, "kilo"),
        ("µg", "1e-6", "mcg ug"),
        ("dag", 10, "dkg"),
        ("t", 10**6, "tonne metricton"),
        ("carat", "0.2", ""),
        ("oz", POUND * 1000 / 16, "ounce ozs"),
        ("lb", POUND * 1000, "pound lbs"),
        ("stone", POUND * 14_000, ""),
        ("short ton", POUND * 2_000_000, "uston"),
        ("long ton", POUND * 2_240_000, "ukton"),
    ],
    "length": [("nm", "1e-9", "nanometre nanometer"), ("µm", "1e-6", "um micron micrometre micrometer"), *LENGTHS,
               ("m", 1, "mtr"), ("nmi", 1852, "nauticalmile")],
    "area": [*_lengths_to(2, "sq square"), ("m2", 1, "qm"), ("ft2", FOOT**2, "sf sft"), ("ha", 10_000, "hectare"),
             ("acre", 43_560 * FOOT**2, "ac")],
    "volume": [
        *_prefixed("µmk", "l", "{long}litre {long}liter {short}ltr {short}lt"),
        ("cl", "0.01", "centilitre centiliter"), ("dl", "0.1", "decilitre deciliter"),
        ("hl", 100, "hectolitre hectoliter"),
        *_lengths_to(3, "cu cubic", 1000), ("cm3", "1e-3", "cc ccm"), ("m3", 1000, "cbm"),
        *_gallon("US", US_GALLON, 128), *_gallon("UK imp imperial", UK_GALLON, 160),
    ],
    "data": [
        *_prefixed("kMGTP", "B", "{long}byte {short}byte", 8),
        *_prefixed("kMGT", "bit", "{long}bit"),
        *((f"{prefix}iB", 8 * 1024**power, "") for power, prefix in enumerate("KMGT", 1)),
    ],
    "data rate": [
        *_prefixed("kMGT", "bit/s", "{short}bps {long}bit/s {long}bits/s"),
        *_prefixed("kMGT", "B/s", "{short}byte/s {long}byte/s {long}bytes/s", 8),
    ],
    "frequency": _prefixed("kMGT", "Hz", "{long}hertz"),
    "rotation": [("rpm", 1, "r/min rev/min u/min 1/min tr/min obr/min"), ("rps", 60, "rev/s")],
    "power": [
        *_prefixed("mkMG", "W", "{long}watt"),
        ("hp", 550 * FOOT * POUND * GRAVITY, "bhp horsepower"),
        ("PS", 75 * GRAVITY, "cv metrichp"),
        ("BTU/h", Fraction("1055.05585262") / 3600, "btuh"),
    ],
    "apparent power": _prefixed("k", "VA", ""),
    "energy": [*_prefixed("mkMG", "Wh", "{long}watthour {short}whr", 3600),
               *_prefixed("µmkMG", "J", "{long}joule"),
               ("kcal", 4184, "kilocalorie"), ("BTU", "1055.05585262", "")],
    "charge": _prefixed("m", "Ah", "{long}amphour {long}amperehour"),
    "current": _prefixed("µmk", "A", "{long}amp {long}ampere"),
    "voltage": _prefixed("µmkM", "V", "{long}volt"),
    "resistance": _prefixed("mkM", "Ω", "{long}ohm {short}ohm"),
    "capacitance": [*_prefixed("µm", "F", "{long}farad"), ("µF", "1e-6", "uf"),
                    ("nF", "1e-9", ""), ("pF", "1e-12", "")],
    "time": [
        ("ns", "1e-9", "nanosecond"), *_prefixed("µm", "s", "{long}second {short}sec"), ("µs", "1e-6", "us"),
        ("min", 60, "minute"), ("h", 3600, "hr hour std"), ("day", DAY, "d"), ("week", 7 * DAY, "wk"),
        ("month", Fraction(1461 * DAY, 48), "mo mth"), ("year", Fraction(1461 * DAY, 4), "y yr"),
    ],
    "speed": [("km/h", Fraction(1000, 3600), "kph kmh kmph kms/h kilometres/h kilometers/h"), ("m/s", 1, ""),
              ("mph", MILE / 3600, "mi/h miles/h"), ("knot", Fraction(1852, 3600), "kt kn")],
    "pressure": [*_prefixed("kMG", "Pa", "{long}pascal"), ("hPa", 100, ""), *_prefixed("m", "bar", "{long}bar", 10**5),
                 ("psi", POUND * GRAVITY / INCH**2, ""), ("atm", 101_325, ""), ("mmHg", "133.322387415", "")],
    "force": [*_prefixed("k", "N", "{long}newton"), ("kgf", GRAVITY, ""), ("lbf", POUND * GRAVITY, "")],
    "torque": [
        ("Nm", 1, "newtonmetre newtonmeter"), ("Ncm", "0.01", ""), ("kNm", 1000, ""), ("kgfm", GRAVITY, ""),
        ("lb-ft", POUND * GRAVITY * FOOT, "ftlb lbfft ftlbf lbsft footpound poundfoot poundfeet"),
        ("lb-in", POUND * GRAVITY * INCH, "inlb lbfin inlbf inchpound"),
    ],
    "pixels": [("px", 1, "pixel"), ("MP", 10**6, "mpx mpix mpixel megapixel")],
    "luminous flux": [("lm", 1, "lumen")],
    "luminance": [("nit", 1, "cd/m2")],
    "flow": [("l/min", 1, "lpm"), ("m3/h", Fraction(1000, 60), ""), ("cfm", 1000 * FOOT**3, "")],
    "distance on fuel": [("km/l", 1, "kmpl")],
    "grammage": [("g/m2", 1, "gsm")],
    "share": [("%", 1, "percent pct")],
    "pieces": [("pcs", 1, "pc piece")],
    "angle": [("°", 1, "deg degree")],
    "Celsius": [("°C", 1, "c degc celsius")],
    "Fahrenheit": [("°F", 1, "f degf fahrenheit")],
}  # fmt: skip

TRANSLATIONS = {
    "g": "г гр", "kg": "кг", "mm": "мм", "cm": "см", "m": "м", "km": "км", "ml": "мл", "l": "л", "W": "вт", "kW": "квт",
    "in": "pouce pulgada polegada pollici дюйм", "MB": "мб", "GB": "go гб", "TB": "to тб", "min": "minuten minuto мин",
    "h": "stunde stunden heure hora ore uur ч", "day": "tag tage jour día dia giorno giorni dagen dni gün дня дней 日",
    "week": "woche wochen semaine semana settimana settimane weken",
    "month": "monat monate mois mes mês meses mesi maanden miesiące miesięcy мес ヶ月",
    "year": "jahr jahre an año ano anno anni jaar rok lata yıl год года лет 年",
}  # fmt: skip
"""Spellings in other languages, by symbol, for the units that one column often mixes."""

AMBIGUOUS: dict[str, list[Unit]] = {
    "a metric, a short or a long ton": [("ton", 1, "")],
    "a US or an imperial measure": [("gal", 8, "gallon"), ("qt", 2, "quart"), ("pt", 1, "pint")],
    "a US or an imperial fluid ounce": [("fl oz", 1, "fluidounce")],
    "a US, an imperial or a metric cup": [("cup", 1, "")],
    "miles to a US or an imperial gallon": [("mpg", 1, "")],
    "a calorie or a kilocalorie": [("cal", 1, "calorie")],
    "bits or bytes": [(f"{prefix}b/s", 1000**power, "") for power, prefix in enumerate(["", *"kmgt"])],
}
"""Units with several meanings, under a description of those. They convert only within their own entry."""

BY_CASE = {
    **{prefix + symbol: prefix + symbol for prefix in "mM" for symbol in ("W", "Wh", "J", "V", "Ω")},
    "Nm": "Nm",
    "mOhm": "mΩ",
    "MOhm": "MΩ",
    **{
        prefix + written: symbol + meant
        for prefix, symbol in {"": "", "k": "k", "K": "k", "M": "M", "G": "G", "T": "T"}.items()
        for written, meant in {"b/s": "bit/s", "B/s": "B/s", "Bps": "B/s", "B/S": "B/s"}.items()
    },
}
"""Spellings in which the case tells milli from mega or bits from bytes, and the symbol that each means."""


def _normalised(spelling: str) -> str:
    """Normalise a unit's spelling, apart from its letter case."""
    text = unicodedata.normalize("NFKC", spelling).replace("”", '"').replace("′", "'")
    text = re.sub(r"[\s.·⋅^-]", "", re.sub(r"(?i)\bper\b", "/", text))
    return re.sub(r"(?i)/(sec|second)$", "/s", re.sub(r"(?i)/(hr|hour)$", "/h", text))


def _index() -> tuple[dict[str, dict[str, Fraction]], dict[str, dict[str, Fraction]]]:
    """Return the sizes of the case-sensitive spellings, and those of all spellings in lower case."""
    by_symbol: dict[str, dict[str, Fraction]] = {}
    by_spelling: dict[str, dict[str, set[Fraction]]] = {}
    for dimension, units in (DIMENSIONS | AMBIGUOUS).items():
        for symbol, size, others in units:
            by_symbol.setdefault(symbol, {dimension: Fraction(size)})
            for spelling in (symbol, *others.split(), *TRANSLATIONS.get(symbol, "").split()):
                by_spelling.setdefault(_normalised(spelling).casefold(), {}).setdefault(dimension, set()).add(
                    Fraction(size)
                )
    meanings = {}
    for spelling, sizes in by_spelling.items():
        if ambiguous := [dimension for dimension in sizes if dimension in AMBIGUOUS]:
            meanings[spelling] = {ambiguous[0]: min(sizes[ambiguous[0]])}
        else:
            meanings[spelling] = {dimension: min(found) for dimension, found in sizes.items() if len(found) == 1}
    return {_normalised(written): by_symbol[symbol] for written, symbol in BY_CASE.items()}, meanings


_EXACT, _CASELESS = _index()


@lru_cache(4096)
def sizes_of(spelling: str) -> dict[str, Fraction]:
    """Return the unit's size in each dimension that it can belong to. An unknown unit has none."""
    text = _normalised(spelling)
    key = text.casefold()
    singular = key.removesuffix("s") if len(key) > 2 else key
    return _EXACT.get(text) or _CASELESS.get(key if key in _CASELESS else singular, {})


@cache
def _currencies() -> dict[str, str]:
    """Map price-parser's codes and signs to their currency's code. A sign of several currencies maps to itself."""
    from price_parser._currencies import CURRENCIES, REPLACED_BY_EURO  # the parser gives a sign, and never its code
    from price_parser.parser import SAFE_CURRENCY_SYMBOLS

    current = {code: own for code, own in CURRENCIES.items() if code not in REPLACED_BY_EURO}
    owners: dict[str, set[str]] = {_sign(sign): set() for sign in SAFE_CURRENCY_SYMBOLS}
    for code, own in current.items():
        for sign in (own["s"], own["sn"], *own.get("sn2", ())):
            owners.setdefault(_sign(sign), set()).add(code)
    found = {sign: min(codes) if len(codes) == 1 else sign for sign, codes in owners.items()}
    found |= {code: code for code in current} | USUAL_CURRENCY
    # A lone letter is seldom money, Db is decibels, and a 2 man tent costs no manats.
    return {sign: code for sign, code in found.items() if not re.fullmatch("[A-Za-z-]?|Db|man|Sucre|XXX", sign)}


def _sign(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u200f", "").strip(" .")


@lru_cache(4096)
def currency_named(word: str) -> str | None:
    """Return the code of the currency that a code or sign stands for. A unit such as ft or kgs is no currency."""
    sign = _sign(word)
    if not sign or sizes_of(sign):
        return None
    is_exact = sign.casefold() in ALSO_WORDS or _is_rare_pair(sign)
    spellings = [sign] if is_exact else [sign, sign.upper(), sign.lower(), sign.title()]
    if code := next(filter(None, map(_currencies().get, spellings)), None):
        return code
    if re.fullmatch("[A-Z]{0,3}.", sign) and unicodedata.category(sign[-1]) == "Sc":  # such as AU$ or NZD$
        return _currencies().get(sign[:-1], sign) if len(sign) == 4 else sign
    return None


def _is_rare_pair(sign: str) -> bool:
    return bool(re.fullmatch("[A-Za-z]{2}", sign)) and sign.casefold() not in COMMON_PAIRS


def currency_of(unit: str) -> str | None:
    """Return the code of the currency that a unit starts with, or None."""
    word = unit.partition(" ")[0]
    return currency_named(word) or currency_named(word.partition("/")[0])


def currency_in_heading(word: str) -> str | None:
    """Like `currency_named`, but also accept a currency's name, such as "euros"."""
    names = {"euro": "EUR", "dollar": "USD", "rupee": "INR", "yen": "JPY", "zloty": "PLN"}
    return names.get(word.casefold().removesuffix("s")) or (None if _is_rare_pair(word) else currency_named(word))


def currency_decimals(code: str) -> int:
    """Return the number of decimals that a currency's prices have: 0 for the rupiah, and 3 for the Kuwaiti dinar."""
    from price_parser._currencies import CURRENCIES

    return CURRENCIES[code]["d"] if code in CURRENCIES else 2


def conversion_for(name: str, source: str, target: str) -> float | None:
    """Like `conversion`, for the quantity of this name. 2048 MB of RAM are 2 GB."""
    if MEMORY.search(name) and source != target:
        binary = {Fraction(8 * 1000**power): f"{prefix}iB" for power, prefix in enumerate("KMGT", 1)}
        source, target = (binary.get(sizes_of(unit).get("data", Fraction()), unit) for unit in (source, target))
    return conversion(source, target)


def conversion(source: str, target: str) -> float | None:
    """Return the factor that converts a number from `source` to `target`, or None if there is none."""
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
    """Multiply by a conversion factor, and round away the floating-point error."""
    return number if factor == 1 else float(f"{number * factor:.15g}")


def relatives(unit: str) -> list[str]:
    """Return the known units of the same dimension, smallest first."""
    dimension = next(iter(sizes_of(unit)), "")
    sizes = {symbol: Fraction(size) for symbol, size, _ in (DIMENSIONS | AMBIGUOUS).get(dimension, [])}
    return sorted(sizes, key=sizes.__getitem__)


def is_unit(text: str) -> bool:
    """Return whether the text is a known unit, or a ratio of known units and currencies."""
    parts = _ratio(text)
    is_known = [bool(sizes_of(part) or currency_named(part)) for part in parts]
    return bool(sizes_of(text)) or (len(parts) == 2 and is_known[1] and (is_known[0] or not parts[0]))


def ambiguity(source: str, target: str) -> str | None:
    """Explain which of two units is ambiguous, if that is why they do not convert."""
    for unit, other in ((source, target), (target, source)):
        if is_milli_or_mega(unit, other):
            return f"{unit} is ambiguous beside {other}, as its prefix could be milli or mega"
        if could_be := next((kind for kind in sizes_of(unit) if kind in AMBIGUOUS), None):
            return f"{unit} is ambiguous, as it could be {could_be}"
        if sizes_of(unit) == sizes_of("oz") and "volume" in sizes_of(other):
            return f"{unit} is ambiguous, as it could be a weight, or a US or an imperial fluid ounce"
    return None


def is_milli_or_mega(unit: str, other: str) -> bool:
    """Return whether the prefix of `unit` could be either milli or mega, in a column that also has `other`.

    Shops write MA for mA and mHz for MHz, so that is how they are read. Beside kA or Hz, they may be proper SI.
    """
    prefix, base = unit[:1], unit[1:]
    if prefix == "M":
        return base in MILLI_ONLY and other == f"k{base}"
    return prefix == "m" and base in MEGA_ONLY and other in (base, f"k{base}")


def clash(source: str, target: str) -> str:
    """Explain why two units do not convert."""
    return ": ".join(filter(None, [f"{source} cannot be converted to {target}", ambiguity(source, target)]))


def _ratio(unit: str) -> list[str]:
    return [part.strip() for part in re.split(r"/|(?i:\bper\b)", unit)]


def _money_factor(source: str, target: str) -> float | None:
    def multiple(unit: str) -> float | None:
        rest = unit.partition(" ")[2]
        if rest and currency_of(rest) == currency_of(unit):
            return 1.0
        return MULTIPLES.get(rest) or WORD_MULTIPLES.get(rest.casefold().rstrip("s."))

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
    return Fraction(1) if _unknown_unit_key(source) == _unknown_unit_key(target) else None


def _unknown_unit_key(unit: str) -> str:
    """Normalise the case and plural of an unknown unit. In a short symbol, m and M stay different."""
    text = _normalised(unit)
    if "/" in text:
        return "/".join(map(_unknown_unit_key, text.split("/")))
    if len(text) > 3:
        return text.casefold().removesuffix("s")
    return text[:1] + text[1:].casefold() if text[:1] == "M" else text.casefold()
