"""What a sheet holds besides its values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from regretopt.errors import InputError
from regretopt.io.tables.grids import Place
from regretopt.io.tables.number_formats import Measure

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384


@dataclass
class Markup:
    measures: list[tuple[int, int, Measure]] = field(default_factory=list)
    errors: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    formulas: list[Place] = field(default_factory=list)
    """Those that may never have been calculated."""
    placeholder: float | None = None
    """What the writing program stored for a formula that it did not calculate."""


def scan(
    xml: IO[bytes], start: Callable[[str, dict[str, str]], None], text: Callable[[str], None] | None = None
) -> None:
    """Streams the elements, since a sheet may have millions. Their names come without a prefix."""

    def refuse(*_: object) -> None:
        raise InputError("cannot be read as a workbook: it declares a document type")

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, attributes: start(name.rpartition(":")[2], attributes)
    if text:
        parser.CharacterDataHandler = text
        parser.EndElementHandler = lambda _: start("", {})  # what follows is no longer that element's text
    parser.ParseFile(xml)
