"""Which columns are the shop's own, and which are plainly for customers."""

import re

from regretopt.io.tables.cells import looks_numeric
from regretopt.io.tables.column_names import SELLING_PRICE, spoken, words
from regretopt.io.tables.table import DataTable

BUYING_PRICE = words(
    "costs?|(purchas(e|ing)|buy(ing)?|buy-in|acquisition|trade|net|base|floor|min(imum)?)[ -]?price|purchase|buy|paid"
)
"""The shop's own beside a selling price. Alone, it is what the buyer pays."""
RUNNING_COST = words("running|operating|fuel|energy|shipping|delivery|maintenance|monthly|annual|yearly")
SHOPS_OWN = words(
    "margins?|mark[ -]?up|profits?|commission|cogs|wholesale|landed|dealer|invoice|rebate|revenue|turnover|g[mp] ?%"
    "|sales(?! price)|sold|suppliers?|vendors?"
    "|distributor|internal(?! memory| storage)|private|confidential|secret|hidden|staff|admin|memo|todo"
    "|notes?|comments?|remarks?|warehouse|bin location|reorder|moq|return rate|returned|clicks|page views"
    r"|ek|einkauf\w*|marge|lieferant\w*|intern\w?|notiz\w*|bemerkung\w*|achat|fournisseur|proveedor|zakupu"
)
STOCK = words(r"stock|inventory|qty|quantity|on hand|on order|available|(units|items) left|\w*bestand|lager")
"""The shop's own where it is a count."""
FOR_CUSTOMERS = re.compile(
    r"((product|item|short|long) )?(brand|make|manufacturer|company|model|series|category|type( name)?|kind|style"
    r"|colou?r|material|finish|size|dimensions|description|summary|features|specs|specifications?|condition"
    r"|flavou?r|origin|os|op sys|operating system|cpu|gpu|processor|screen( resolution)?|display|camera"
    r"|connectivity|fuel( type)?|transmission|drive ?(train|type)?|marke|hersteller|farbe|beschreibung)"
)


def shops_own(table: DataTable) -> list[str]:
    """A column to which the table gives a direction is a criterion, whatever its name."""

    def is_own(name: str) -> bool:
        is_count = bool(STOCK.search(spoken(name))) and any(map(looks_numeric, table[name].cells))
        return is_count or bool(SHOPS_OWN.search(spoken(name))) or name in table.hidden

    own = {name for name in table.columns if is_own(name)}
    paid = {name for name in table.columns if BUYING_PRICE.search(spoken(name))}
    if any(SELLING_PRICE.search(spoken(name)) for name in table.columns.keys() - own - paid):
        own |= {name for name in paid if not RUNNING_COST.search(spoken(name))}
    elif len(paid) > 1:
        own |= {name for name in paid if spoken(name) in ("cost", "unit cost", "cost price")}
    return [name for name in table.columns if name in own and name not in table.directions]
