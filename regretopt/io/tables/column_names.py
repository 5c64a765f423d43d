"""What a column's name suggests."""

import re


def words(choices: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({choices})(?![a-z])")


def spoken(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", name).casefold().split())


SELLING_PRICE = words("price|msrp|rrp|retail|(verkaufs)?preis|vk|prix|precio|cena")
PRICE = words(f"{SELLING_PRICE.pattern}|cost|rent|fee")
LESS = words("weight|mass|consumption|emissions?|co2|noise|latency|delay|acceleration|age|mileage|distance|crime?|tax")
MORE = words(
    "ram|memory|storage|inbuilt|ssd|hd|speed|power|horsepower|torque|range|capacity|battery|rating|score|carat|mpg"
    "|screen|display|inches|camera|warranty|rooms?|seats|passengers|sound|quality"
)
