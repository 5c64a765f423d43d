"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers are left alone."""
    output = io.StringIO()
    writer = csv.writer(output)
    for row in (header, *rows):
        writer.writerow(f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(FORMULA_STARTS) else c for c in row)
    return output.getvalue()
