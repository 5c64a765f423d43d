"""A long table is stored in blocks of columns, and must read exactly as it does row by row."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from regretopt import InputError
from regretopt.io.tables import cells, column, csv, layout, legends, table
from regretopt.io.tables.table import Layout, frame_table, read_table

ROWS, MIDDLE = 600, 400
FOUND = {"options": None, "directions": None, "weights": None}


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    for module in (cells, column, csv, layout):
        monkeypatch.setattr(module, "BLOCK_ROWS", 10)
    for module in (layout, legends, table):
        monkeypatch.setattr(module, "SEARCHED_ROWS", 40)
    monkeypatch.setattr(csv, "SAMPLE_ROWS", 10)
    monkeypatch.setattr(csv, "SAMPLE_CHARACTERS", 300)


def contents(read):
    try:
        found = read()
    except InputError as error:
        return str(error)
    columns = {
        name: (
            [each.cells[code] for code in each.codes],
            each.lines.tolist(),
            [each.shown(row, False) for row in range(len(found))],
            each.numbers(leniently=True).tobytes() if not each.readable_quantities.fault else None,
        )
        for name, each in found.columns.items()
    }
    return columns, found.notes, found.directions


def assert_as_row_by_row(read, monkeypatch):
    packed = contents(read)
    monkeypatch.setattr(table, "ordinary_blocks", lambda *_: [])
    assert packed == contents(read)
    return packed


def lines():
    return ["name,x,y", *(f'"car, {row}",{row}.50,{row % 7}' for row in range(ROWS))]


def test_the_middle_of_a_long_file_stays_in_arrays(saved):
    found = read_table(saved("\n".join(lines())))
    assert not isinstance(found["x"].cells, list)
    assert found["x"].numbers().tolist() == [row + 0.5 for row in range(ROWS)]
    assert (found["x"].text(MIDDLE), found["name"].text(MIDDLE)) == (f"{MIDDLE}.50", f"car, {MIDDLE}")
    assert found["y"].cells == list("0123456")


@pytest.mark.parametrize("at", [MIDDLE, ROWS + 1])
@pytest.mark.parametrize(
    "odd",
    [
        *("", ",,", " , , ", "name,x,y", "Total,5,5", ",Total,5", "Source: us,,", "a,1", "a,1,2,3", '"a\nb",1,2'),
        *('"a,1,2', "a,1_0,2", "a,007,2", "a,,2", "a,nan,2", "a,1e99,2", "a,#REF!,2", "a,5 kg,2", 'a,"1,5",2'),
        *(",180000,1795", "Average,300,2.99", "Average,3,3", "type,max,min", "Source: us,,\n" * 45, "a,1,2,\n" * 25),
    ],
)
def test_an_odd_row(saved, monkeypatch, odd, at):
    path = saved("\n".join([*lines()[:at], odd, *lines()[at:]]))
    assert_as_row_by_row(lambda: read_table(path, ["x", "y"], Layout(**FOUND)), monkeypatch)


@pytest.mark.parametrize("stated", [{"header": MIDDLE}, {"weights": MIDDLE}, {"options": "columns"}, {"decimal": ","}])
def test_a_setting(saved, monkeypatch, stated):
    path = saved("\n".join(lines()))
    assert_as_row_by_row(lambda: read_table(path, layout=Layout(**stated)), monkeypatch)


def test_a_total_counts_the_packed_rows(saved):
    assert "is a total" in read_table(saved("\n".join([*lines(), ",180000,1795"]))).notes[0]


def test_a_doubtful_mark_is_doubtful_in_an_array_too(saved):
    found = read_table(saved("\n".join(["name;x", *(f"a;1.{row:03}" for row in range(ROWS))])))
    with pytest.raises(InputError, match=r"could be 1000 or 1\.000"):
        found["x"].numbers()


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame(monkeypatch, library):
    whole = np.arange(ROWS)
    gapped = np.where(whole == MIDDLE, np.nan, whole / 8)
    data = {"a": whole, "b": gapped, "c": whole + 10**17, "d": whole > 5, "e": (whole / 3).astype(np.float32)}
    frame = library.DataFrame(data | {"f": [None if row == MIDDLE else f"{row}" for row in range(ROWS)]})
    columns, *_ = assert_as_row_by_row(lambda: frame_table(frame, Layout()), monkeypatch)
    for name, (read, *_) in columns.items():
        assert read == list(map(cells.as_cell, frame[name]))
