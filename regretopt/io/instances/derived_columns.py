"""The [columns] section: texts joined, values picked out of longer text, and how a column's numbers are written."""

from dataclasses import replace

from regretopt.errors import InputError, located
from regretopt.io.instances.patterns import found_in
from regretopt.io.instances.schema import ColumnSection
from regretopt.io.tables.cell_numbers import read_quantities
from regretopt.io.tables.cells import is_error
from regretopt.io.tables.column import TableColumn
from regretopt.io.tables.table import DataTable
from regretopt.model.column import Cell, cell_text
from regretopt.model.names import fold


def with_derived(table: DataTable, sections: dict[str, ColumnSection]) -> DataTable:
    columns = dict(table.columns)
    missing_words = {fold(n): tuple(s.missing_words) for n, s in sections.items() if s.missing_words is not None}

    def source(name: str, of: str) -> TableColumn:
        words = next((missing_words[key] for key in (fold(of), fold(name)) if key in missing_words), None)
        return replace(table[name], missing_words=words)

    for name, section in sections.items():
        with located(f"columns.{name}"):
            parts = [source(part, name) for part in section.join or [section.source or name]]
            column = _joined(parts, section.separator) if section.join else parts[0]
            hints = replace(column.decimal_hints, decimal=section.decimal) if section.decimal else column.decimal_hints
            column = replace(column, decimal_hints=hints, unit=section.unit)
            if section.pattern is not None:
                found = found_in(column, section.pattern, every=bool(section.combine))
                column = _combined(column, found, section.combine) if section.combine else _first(column, found)
            own = next((known for known in table.columns if fold(known) == fold(name)), name)
            columns[own] = replace(column, name=own)
    return replace(table, columns=columns)


def _joined(parts: list[TableColumn], separator: str) -> TableColumn:
    by_part = []
    for part in parts:
        texts = ["" if gap else cell_text(cell) for cell, gap in zip(part.cells, part.gaps, strict=True)]
        by_part.append([texts[code] for code in part.codes.tolist()])
    cells = [separator.join(filter(None, row)) for row in zip(*by_part, strict=True)]
    name = " and ".join(part.name for part in parts)
    return TableColumn.of(name, cells, parts[0].lines, parts[0].decimal_hints, parts[0].source)


def _first(column: TableColumn, found: list[list[str]]) -> TableColumn:
    return _with_cells(column, [texts[0] if texts else "" for texts in found])


def _combined(column: TableColumn, found: list[list[str]], how: str) -> TableColumn:
    """The sum of no amounts is 0, and their greatest is missing."""
    texts = list(dict.fromkeys(text for texts in found for text in texts))
    amounts = read_quantities(texts, column.decimal_hints, column.unit, [False] * len(texts))
    if fault := amounts.fault:
        at = next(at for at, own in enumerate(found) if texts[fault.cell] in own)
        raise InputError(f"{column.where(column.codes == at)}: {fault.cause}")
    if amounts.is_mixed:
        raise InputError(f'the amounts have several units; state one, such as unit = "{amounts.unit}"')
    value = dict(zip(texts, amounts.values.tolist(), strict=True))
    values = [[value[text] for text in own] for own in found]
    cells: list[Cell] = [float(sum(own)) if how == "sum" else max(own) if own else "" for own in values]
    return replace(_with_cells(column, cells), unit=amounts.unit or None)


def _with_cells(column: TableColumn, cells: list[Cell]) -> TableColumn:
    """A gap or an error stays one."""
    pairs = zip(column.cells, cells, column.gaps, strict=True)
    return replace(column, cells=[old if gap or is_error(old) else new for old, new, gap in pairs])
