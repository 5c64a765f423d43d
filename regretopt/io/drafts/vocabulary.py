"""What buyers weigh, by the words that columns use for it."""

import re
from typing import NamedTuple

from regretopt.io.tables.column_names import spoken, words

PRICE_RANK, MAIN, USUAL, MINOR, UNKNOWN, SPARE = range(6)
"""How likely a column is to matter. A spare one is offered only as a comment."""


class Concern(NamedTuple):
    """Columns of one topic tell a buyer much the same."""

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
BRAND = re.compile(
    r"((product|item|car) )?(brand|make|manufacturer|company|maker|marke|hersteller|marque|marca)( name)?"
)
KIND = re.compile(r"((product|item|body) )?(type|category|kind|style)( name)?|(colou?r|farbe|size|material|flavou?r)")
TASTE = words("os|op sys|operating system|fuel|transmission|drive ?(train)?|finish|shape|fit")
CODE = words(
    "id|sku|rownames|codes?|column 1|unnamed|^index$|ean|upc|gtin|isbn|asin|mpn|barcode|zip|postcode"
    "|(no|nr|num|number|phone|serial|ref|category|position)$|artikelnummer|lat(itude)?|lon(gitude)?|lng|timestamp"
)
"""Of a column of numbers: they name something, and measure nothing."""
UNWANTED = words("damaged?|broken|defective|refurbished|used|discontinued|accidents?|recalled|locked|out of stock")
GRADE = words("colou?r|class|grade|label|rating|energy|efficiency")
"""Of a column of letters, the earliest of which is the best."""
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


def concern_of(name: str) -> Concern | None:
    return next((concern for concern in CONCERNS if words(concern.words).search(spoken(name))), None)
