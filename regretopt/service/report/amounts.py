"""Numbers as the report prints them."""

import math
from collections.abc import Callable


def written(amount: float, unit: str | None = None) -> str:
    """Four digits are not grouped, since they may be a year."""
    return f"{amount:{',' * (abs(amount) >= 10_000)}.12g} {unit or ''}".strip()


def rounded(amount: float, unit: str | None = None, span: float = 0, way: Callable[[float], int] = round) -> str:
    """To two digits, which is all that a typical value means. More where the options' whole `span` would be lost."""
    size = min(abs(amount), span or math.inf) or 1.0
    step = 10.0 ** (math.floor(math.log10(size)) - 1)
    return written(way(round(amount / step, 9)) * step, unit)
