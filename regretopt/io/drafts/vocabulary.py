"""What a column's heading says about it: its label, its direction and whether it is private."""

import re
from typing import NamedTuple

from regretopt.io.tables.cells import SELLING_PRICE, looks_numeric, spoken, words
from regretopt.io.tables.table import DataTable
from regretopt.model.names import fold
from regretopt.model.units import currency_of, is_unit

PRICE_RANK, MAIN, USUAL, MINOR, UNKNOWN, SPARE = range(6)
"""How likely a column is to matter. A spare one is offered only as a comment."""

BRAND = re.compile(
    r"((product|item|car) )?(brand|make|manufacturer|company|maker|marke|hersteller|marque|marca)( name)?"
)
KIND = re.compile(r"((product|item|body) )?(type|category|kind|style)( name)?|(colou?r|farbe|size|material|flavou?r)")
TASTE = words("os|op sys|operating system|fuel|transmission|drive ?(train)?|finish|shape|fit")
CODE = words(
    "id|sku|rownames|codes?|column 1|unnamed|^index$|ean|upc|gtin|isbn|asin|mpn|barcode|zip|postcode"
    "|(no|nr|num|number|phone|serial|ref|category|position)$|artikelnummer|lat(itude)?|lon(gitude)?|lng|timestamp"
)
"""Headings of numeric columns that identify something, and measure nothing."""
UNWANTED = words("damaged?|broken|defective|refurbished|used|discontinued|accidents?|recalled|locked|out of stock")
GRADE = words("colou?r|class|grade|label|rating|energy|efficiency")
"""Headings of columns of letter grades, in which the earliest letter is the best."""
YES_OR_NO = [order.split("|") for order in ("no|yes", "n|y", "false|true", "0|1", "nein|ja", "non|oui", "nie|tak")]
PROCESSORS = "atom|celeron|pentium|core m|i3|ryzen 3|i5|ryzen 5|ryzen|i7|ryzen 7|xeon|i9|ryzen 9"
ORDERS = [
    order.split("|")
    for order in (
        "none|very low|low|medium|moderate|high|very high",
        "none|for parts|broken|damaged|very poor|bad|poor|worn|basic|acceptable|fair|ok|average|good|very good|great"
        "|excellent|like new|as new|mint|new",
        "for parts|used|refurbished|open box|like new|new",
        "poor|fair|good|very good|premium|ideal",
        "free|basic|standard|premium|enterprise",
        "bronze|silver|gold|platinum",
        "economy|premium economy|business|first",
        "i3|i2|i1|si2|si1|vs2|vs1|vvs2|vvs1|if|fl",
        "sd|hd|full hd|fhd|qhd|4k|8k",
        PROCESSORS,
    )
]
LETTERS = [*"mlkjihgfedcba", "a+", "a++", "a+++"]

CURRENCY_WORDS = {"euro": "EUR", "euros": "EUR", "dollars": "USD", "rupees": "INR", "yen": "JPY", "zloty": "PLN"}
PLAINER = {
    "inches": ("Size", "inches"),
    "grams": ("Weight", "g"),
    "type name": ("Type", ""),
    "op sys": ("Operating system", ""),
}

BUYING_PRICE = words(
    "costs?|(purchas(e|ing)|buy(ing)?|buy-in|acquisition|trade|net|base|floor|min(imum)?)[ -]?price|purchase|buy|paid"
)
"""Headings of a price that is private if there is also a selling price. Alone, it is what the buyer pays."""
RUNNING_COST = words("running|operating|fuel|energy|shipping|delivery|maintenance|monthly|annual|yearly")
PRIVATE = words(
    "margins?|mark[ -]?up|profits?|commission|cogs|wholesale|landed|dealer|invoice|rebate|revenue|turnover|g[mp] ?%"
    "|sales(?! price)|sold|suppliers?|vendors?"
    "|distributor|internal(?! memory| storage)|private|confidential|secret|hidden|staff|admin|memo|todo"
    "|notes?|comments?|remarks?|warehouse|bin location|reorder|moq|return rate|returned|clicks|page views"
    r"|ek|einkauf\w*|marge|lieferant\w*|intern\w?|notiz\w*|bemerkung\w*|achat|fournisseur|proveedor|zakupu"
)
STOCK = words(r"stock|inventory|qty|quantity|on hand|on order|available|(units|items) left|\w*bestand|lager")
"""Headings that are private if the column holds counts."""
FOR_CUSTOMERS = re.compile(
    r"((product|item|short|long) )?(brand|make|manufacturer|company|model|series|category|type( name)?|kind|style"
    r"|colou?r|material|finish|size|dimensions|description|summary|features|specs|specifications?|condition"
    r"|flavou?r|origin|os|op sys|operating system|cpu|gpu|processor|screen( resolution)?|display|camera"
    r"|connectivity|fuel( type)?|transmission|drive ?(train|type)?|marke|hersteller|farbe|beschreibung)"
)


class Concern(NamedTuple):
    """A kind of criterion, recognised by `words` in a heading. Columns of one topic say much the same."""

    topic: str
    prefer: str
    rank: int
    words: str


# The first that fits holds, so a narrow phrase stands above the broad words in it.
CONCERNS = [
    Concern("charging", "low", USUAL, "charg(e|ing) time"),
    Concern("charging", "high", USUAL, "charg(e|ing) (power|speed|rate)|fast charging"),
    Concern("economy", "high", MAIN, "mpg|km ?/ ?l|kmpl|efficiency|economy"),
    Concern("economy", "low", USUAL, "consumption|emissions?|co2|power (draw|use|usage)|energy use"),
    Concern("wear", "low", MAIN, "mileage|odometer|driven|hours used|owners"),
    Concern("luggage", "high", MAIN, "boot|trunk|luggage|cargo"),
    Concern("payload", "high", MINOR, "payload|load|towing|weight (limit|capacity)"),
    Concern("legroom", "high", MINOR, "(seat|leg|head) ?room"),
    Concern("seats", "high", MAIN, "seats|seating|passengers|sleeps|berths"),
    Concern("range", "high", MAIN, "range|autonomy|runtime|battery (life|hours)"),
    Concern("range", "high", MAIN, "battery|tank"),
    Concern("memory", "high", MAIN, "ram"),
    Concern("disk", "high", USUAL, "hdd"),
    Concern("storage", "high", MAIN, "ssd|storage|inbuilt|rom|hd|disk"),
    Concern("memory", "high", MAIN, "memory"),
    Concern("camera", "high", MAIN, "camera|megapixels"),
    Concern("resolution", "high", MAIN, "resolution|ppi|dpi"),
    Concern("refresh", "high", MINOR, "refresh|brightness"),
    Concern("clock", "high", MINOR, "clock|ghz|cores|v?cpus?"),
    Concern("parts", "ideal", SPARE, "tire|tyre|wheelbase|rpm|rev|cylinders|doors|engine size"),
    Concern("screen", "ideal", MAIN, "screen|display|inch(es)?|diagonal"),
    Concern("performance", "low", MAIN, "acceleration"),
    Concern("performance", "high", MAIN, "horsepower|b?hp|power|performance|benchmark"),
    Concern("performance", "high", MAIN, "speed|torque|throughput|bandwidth"),
    Concern("carat", "high", MAIN, "carats?"),
    Concern("weight", "low", USUAL, "weight|mass|grams|gewicht|poids|peso|waga"),
    Concern("rating", "high", MAIN, "rating|score|stars|quality|bewertung"),
    Concern("sound", "low", USUAL, "noise(?! cancel)|loudness"),
    Concern("sound", "high", USUAL, "sound|comfort"),
    Concern("area", "high", MAIN, "area|sq ?ft|sqm|fläche"),
    Concern("rooms", "high", MAIN, "(bed)?rooms?|beds"),
    Concern("baths", "high", USUAL, "bath(room)?s"),
    Concern("capacity", "high", USUAL, "capacity"),
    Concern("warranty", "high", USUAL, "warranty|guarantee|garantie"),
    Concern("age", "low", USUAL, "age"),
    Concern("age", "high", USUAL, "year"),
    Concern("wait", "low", USUAL, "latency|delay|(delivery|lead|response|travel) (time|days)|stops"),
    Concern("distance", "low", USUAL, "distance|commute"),
    Concern("risk", "low", USUAL, "crime?|risk|defects|failures?"),
    Concern("fees", "low", USUAL, "tax|rent|fees?|costs?|deposit|insurance|shipping"),
    Concern("size", "ideal", USUAL, "size|volume|litres|liters"),
    Concern("size", "ideal", UNKNOWN, "length|width|height|depth|diameter"),
]


def concern_of(name: str) -> Concern | None:
    """Return the kind of criterion that a heading names, if it is a known one."""
    return next((concern for concern in CONCERNS if words(concern.words).search(spoken(name))), None)


def label_and_unit(name: str) -> tuple[str, str]:
    """Split a heading such as `Price_euros` or `Range [km]` into a label and a unit."""
    text = " ".join(re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z][a-z])|_|(?<=[A-Za-z])\.(?=[A-Za-z])", " ", name).split())
    text = re.sub(r"^(Variant|mean -) ", "", text)
    if found := re.fullmatch(r"(.+?) ?\[(.+)\]", text):
        return found[1], _unit(found[2]) or found[2]
    if (found := re.fullmatch(r"(.+?) ?\(([^()]+)\)", text)) and (_unit(found[2]) or "/" in found[2]):
        return found[1], _unit(found[2]) or found[2]
    # A lone letter, or "min", is likelier to be part of the name.
    if (found := re.fullmatch(r"(.+?)(?: in)? (?!min$|in$)(\S{2,}|[€$£])", text)) and _unit(found[2]):
        return found[1], _unit(found[2])
    return PLAINER.get(text.casefold(), (text, ""))


def free_name(name: str, table: DataTable) -> str:
    """Return the name, with a number added if a column already has it."""
    taken = set(map(fold, table.columns))
    return next(free for free in (name, *(f"{name} {n + 2}" for n in range(len(taken)))) if fold(free) not in taken)


def _unit(word: str) -> str:
    currency = CURRENCY_WORDS.get(word.casefold()) or currency_of(word) or currency_of(word.upper())
    return currency or (word if is_unit(word) else "")


def private_columns(table: DataTable) -> list[str]:
    """Return the columns that look private to the shop. One with a stated direction is a criterion instead."""

    def is_own(name: str) -> bool:
        is_count = bool(STOCK.search(spoken(name))) and any(map(looks_numeric, table[name].cells))
        return is_count or bool(PRIVATE.search(spoken(name))) or name in table.hidden

    own = {name for name in table.columns if is_own(name)}
    paid = {name for name in table.columns if BUYING_PRICE.search(spoken(name))}
    if any(SELLING_PRICE.search(spoken(name)) for name in table.columns.keys() - own - paid):
        own |= {name for name in paid if not RUNNING_COST.search(spoken(name))}
    elif len(paid) > 1:
        own |= {name for name in paid if spoken(name) in ("cost", "unit cost", "cost price")}
    return [name for name in table.columns if name in own and name not in table.directions]
