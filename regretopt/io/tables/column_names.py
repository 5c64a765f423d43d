"""What a column's name suggests."""

import re


def _words(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({words})(?![a-z])")


def spoken(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold().split())


SELLING_PRICE = _words("price|msrp|rrp|retail|(verkaufs)?preis|vk|prix|precio|cena")
PRICE = _words(f"{SELLING_PRICE.pattern}|cost|rent|fee")
LESS = _words("weight|mass|consumption|emissions?|co2|noise|latency|delay|acceleration|age|mileage|distance|crime?|tax")
MORE = _words(
    "ram|memory|storage|inbuilt|ssd|hd|speed|power|horsepower|torque|range|capacity|battery|rating|score|carat|mpg"
    "|screen|display|inches|camera|warranty|rooms?|seats|passengers|sound|quality"
)
ID, TITLE = _words("id|sku|rownames|code|column 1"), _words("name|title|product|model|make")
BUYING_PRICE = _words(
    "costs?|(purchas(e|ing)|buy(ing)?|buy-in|acquisition|trade|net|base|floor|min(imum)?)[ -]?price|purchase|buy|paid"
)
"""The shop's own beside a selling price. Alone, it is what the buyer pays."""
RUNNING_COST = _words("running|operating|fuel|energy|shipping|delivery|maintenance|monthly|annual|yearly")
SHOPS_OWN = _words(
    "margins?|mark[ -]?up|profits?|commission|cogs|wholesale|landed|dealer|invoice|rebate|revenue|turnover|g[mp] ?%"
    "|sales(?! price)|sold|suppliers?|vendors?"
    "|distributor|internal(?! memory| storage)|private|confidential|secret|hidden|staff|admin|memo|todo"
    "|notes?|comments?|remarks?|warehouse|bin location|reorder|moq|return rate|returned|clicks|page views"
    r"|ek|einkauf\w*|marge|lieferant\w*|intern\w?|notiz\w*|bemerkung\w*|achat|fournisseur|proveedor|zakupu"
)
STOCK = _words(r"stock|inventory|qty|quantity|on hand|on order|available|(units|items) left|\w*bestand|lager")
"""The shop's own where it is a count."""
FOR_CUSTOMERS = re.compile(
    r"((product|item|short|long) )?(brand|make|manufacturer|company|model|series|category|type( name)?|kind|style"
    r"|colou?r|material|finish|size|dimensions|description|summary|features|specs|specifications?|condition"
    r"|flavou?r|origin|os|op sys|operating system|cpu|gpu|processor|screen( resolution)?|display|camera"
    r"|connectivity|fuel( type)?|transmission|drive ?(train|type)?|marke|hersteller|farbe|beschreibung)"
)
