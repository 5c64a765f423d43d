"""A number with the unit that its format, or a row of units, gives it."""

import re
from functools import lru_cache
from typing import NamedTuple

from regretopt.io.tables.cells import looks_numeric
from regretopt.model.units import currency_of

# A format code's parts (ECMA-376 part 1, 18.8.31): quoted or escaped text, a currency, a colour or test, padding.
PART = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<money>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
                  r"|(?P<digits>(?i:general)|[0#?][0#?.,/]*(?:[eE][-+]0+)?)|(?P<plain>.)")  # fmt: skip


class Written(str):
    """Text made from a stored number, so no evidence of the decimal mark that the table's author uses."""


class Measure(NamedTuple):
    before: str = ""
    after: str = ""
    factor: float = 1

    def around(self, digits: str) -> str:
        return f"{self.before}{digits}{'' if self.after in ('', '%') else ' '}{self.after}"

    def written(self, value: float, mark: str | None) -> Written:
        # 1.234 could be read as a thousand, and 1.2340 cannot.
        digits = re.sub(r"^([1-9][0-9]{0,2}\.[0-9]{3})$", r"\g<1>0", f"{abs(value) * self.factor:.15g}")
        return Written("-" * (value < 0) + self.around(digits.replace(".", mark or ".")))


@lru_cache(maxsize=1024)
def measure_of(code: str) -> Measure | None:
    """What a format code says of a positive number. None if it names no unit, or one that depends on the value."""
    sides, side, factor, is_scaled = ["", ""], 0, 1, False
    for part in PART.finditer(code):
        if part["plain"] == ";":
            break
        if part["digits"]:
            side, is_scaled = 1, part["digits"].endswith(",")
        factor *= 100 if part["plain"] == "%" else 1
        sides[side] += part["quoted"] or part["escaped"] or part["money"] or part["plain"] or ""
    before, after = (text.strip(" \u00a0+-(),.") for text in sides)
    if is_scaled or re.search(r"\[[<>=]", code):  # 12000 is shown as 12k, but stored whole
        before, after = (text if currency_of(text) and " " not in text else "" for text in (before, after))
    for measure in (Measure(before, after, factor), Measure("", "%", factor) if factor > 1 else Measure()):
        if side and (measure.before or measure.after) and looks_numeric(measure.around("1")):
            return measure
    return None
