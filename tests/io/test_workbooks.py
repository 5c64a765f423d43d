"""A workbook is read as a spreadsheet program shows it."""

import datetime
import zipfile

import openpyxl
import pytest
from places import ROOT
from sheets import FAULTS, values

import regretopt
from regretopt import InputError
from regretopt.io.drafts.drafting import draft
from regretopt.io.tables.table import Layout, read_table

ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0" xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"
xmlns:number="urn:oasis:names:tc:opendocument:xmlns:datastyle:1.0"
xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"><office:automatic-styles>
<number:number-style style:name="N1"><number:number/><number:text> kg</number:text></number:number-style>
<style:style style:name="ce1" style:data-style-name="N1"/></office:automatic-styles>
<office:body><office:spreadsheet><table:table table:name="Data"><table:table-column table:number-columns-repeated="3"/>
<table:table-column table:visibility="collapse" table:default-cell-style-name="ce1"/>
<table:table-row>{}</table:table-row><table:table-row>{}</table:table-row>
<table:table-row table:visibility="filter">{}</table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>"""


def save(tmp_path, rows, formats=(), change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for letter, code in dict(formats).items():
        for cell in book.active[letter][1:]:
            cell.number_format = code
    change(book.active)
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def xlsx(tmp_path):
    def change(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["D"].hidden = True
        sheet.merge_cells("F2:F3")

    rows = [["name", "share", "price", "mass", "broken", "brand"], ["A", 0.45, 1.299, 1.234, "#DIV/0!", "Acme"]]
    formats = {"B": "0%", "C": "#,##0.00\\ [$€-407]", "D": '0.0" kg"'}
    return save(tmp_path, [*rows, ["B", 0.07, 950, 2, 1]], formats, change)


def ods(tmp_path):
    def text(words, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{words}</text:p></table:table-cell>'

    def numbers(*values):
        kinds = ('"percentage"', '"currency" office:currency="EUR"', '"float"', '"float"')
        return "".join(
            f'<table:table-cell office:value-type={kind} office:value="{value}"/>'
            for kind, value in zip(kinds, values, strict=False)
        )

    error = text("#DIV/0!", 'office:string-value="" calcext:value-type="error" table:formula="of:=1/0"')
    rows = (
        "".join(map(text, ["name", "share", "price", "mass", "broken", "brand"])),
        text("A") + numbers(0.45, 1.299, 1.234) + error + text("Acme", 'table:number-rows-spanned="2"'),
        text("B") + numbers(0.07, 950, 2, 1) + "<table:covered-table-cell/>",
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", ODS.format(*rows))
    return tmp_path / "t.ods"


def xls(_):
    return ROOT / "tests/faults/tables/formats.xls"


@pytest.mark.parametrize("written", [xlsx, ods, xls])
@pytest.mark.parametrize("decimal", [None, ","])
def test_formats_errors_merged_and_hidden_cells(tmp_path, written, decimal):
    table = read_table(written(tmp_path), layout=Layout(decimal=decimal))
    assert [table["share"].text(row) for row in (0, 1)] == ["45%", "7%"]
    assert table["price"].numbers().tolist() == [1.299, 950]
    assert table["price"].quantities.unit in ("€", "EUR")
    assert (table["mass"].numbers().tolist(), table["mass"].quantities.unit) == ([1.234, 2], "kg")
    assert table["brand"].text(1) == "Acme"
    with pytest.raises(InputError, match=r"row 2.*#DIV/0!"):
        table["broken"].numbers()
    assert [note.rpartition(": ")[2] for note in table.notes] == ["row 3", "column mass"]
    assert "mass" not in draft(table, "t", "t").to_dict()["criteria"]


@pytest.mark.parametrize(
    ("code", "number", "unit"),
    [
        ("0.00%", -1250, "%"),
        ('0"%"', -12.5, "%"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', -12.5, "$"),
        ("[$CHF-807]\\ #,##0.00;[Red]\\-0", -12.5, "CHF"),
        ('General" GB"', -12.5, "GB"),
        ('"$"#,##0,"k"', -12.5, "$"),
        ('0.0,," M"', -12.5, ""),
        ('[>=1000]0.0," TB";0" GB"', -12.5, ""),
        ('"No. "0', -12.5, ""),
        ("0.00E+00", -12.5, ""),
        ("[$-409]#,##0", -12.5, ""),
    ],
)
def test_number_formats(tmp_path, code, number, unit):
    column = read_table(save(tmp_path, [["name", "x"], ["A", -12.5]], {"B": code}))["x"]
    assert (column.numbers().tolist(), column.quantities.unit) == ([number], unit)


def test_a_formatted_cell_beside_a_typed_one(tmp_path):
    path = save(tmp_path, [["name", "x"], ["A", 0.45], ["B", "30%"], ["C", 0.6]], {"B": "0%"})
    problem = regretopt.load({"catalog": {"file": str(path)}, "criteria": {"x": {}}, "rules": ["x >= 40"]})
    assert problem.space.count() == 2


def test_a_format_does_not_decide_the_decimal_mark_of_typed_text(tmp_path):
    table = read_table(save(tmp_path, [["a", "b"], [0.125, "1.234"], [0.2, "2.345"]], {"A": "0.0%"}))
    with pytest.raises(InputError, match="could be"):
        table["b"].numbers()


def test_a_formula_with_no_stored_value(tmp_path):
    path = save(tmp_path, [["name", "net", "gross"], ["A", 10, 12], ["B", 20, "=B3*1.2"]])
    with pytest.raises(InputError, match="column gross, row 3: the formula has no stored value"):
        read_table(path, ["gross"])
    assert "no stored value" in read_table(path, ["net"]).notes[0]
    assert len(read_table(save(tmp_path, [["name", "net"], ["A", 10], ["B", 20], ["Total", "=B2+B3"]]), ["net"])) == 2


def test_a_date_is_not_a_number(tmp_path):
    column = read_table(save(tmp_path, [["name", "x"], ["A", 1.5], ["B", datetime.date(2024, 5, 1)]]))["x"]
    with pytest.raises(InputError, match="row 3: '2024-05-01' is not a number"):
        column.numbers()


def test_a_merged_title_and_a_value_shared_by_options(tmp_path):
    def change(sheet):
        sheet.merge_cells("A1:C1")
        sheet.merge_cells("B4:C4")

    path = save(tmp_path, [["Vans"], [None, "Ash", "Beech"], ["price", 31000, 38000], ["seats", 3]], change=change)
    table = read_table(path, ["price", "seats"], Layout(options=None))
    assert (table["seats"].numbers().tolist(), table["name"].cells) == ([3, 3], ["Ash", "Beech"])


def shop(path, criteria=("price", "rating")):
    return regretopt.load({"catalog": {"file": str(path)}, "criteria": {name: {} for name in criteria}})


@pytest.mark.parametrize(("file", "column"), [("uncalculated_formula", "price"), ("uncalculated_weight", r"\w+")])
def test_a_placeholder_beside_a_calculated_formula_is_refused(file, column):
    with pytest.raises(InputError, match=f"column {column}, row 4: the formula has no stored value"):
        read_table(FAULTS / f"{file}.xlsx")


def test_a_hidden_row_is_not_offered():
    problem = shop(FAULTS / "hidden_row.xlsx")
    assert values(problem, "name") == ["Arlo", "Bexa", "Dovi", "Elka"]
    assert "hidden in the sheet, so left out: row 4" in problem.notes


@pytest.mark.parametrize("written", [xlsx, ods, xls])
def test_each_format_hides_rows_from_a_catalog(tmp_path, written):
    assert values(shop(written(tmp_path), ["price"]), "name") == ["A"]


@pytest.mark.parametrize("total", [["Total", 110], [None, 40]])
def test_a_hidden_row_does_not_disturb_the_others(tmp_path, total):
    def change(sheet):
        sheet.row_dimensions[3].hidden = True
        sheet.row_dimensions[5].height = 77

    rows = [["name", "price"], ["A", 10], ["B", "=B2*2"], ["C", 30], ["D", 50], total]
    # openpyxl does not write a height of 0.
    with zipfile.ZipFile(save(tmp_path, rows, change=change)) as old, zipfile.ZipFile(tmp_path / "u.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'ht="77"', b'ht="0"'))
    assert values(shop(tmp_path / "u.xlsx", ["price"]), "name") == ["A", "C"]


def test_a_hidden_column_is_not_offered_where_options_are_columns(tmp_path):
    def change(sheet):
        sheet.column_dimensions["C"].hidden = True

    rows = [[None, "Ash", "Beech", "Cedar"], ["price", 3, 1, 4], ["rating", 4, 5, 5]]
    assert values(shop(save(tmp_path, rows, change=change)), "name") == ["Ash", "Cedar"]


def test_a_catalog_with_every_row_hidden_is_refused(tmp_path):
    def change(sheet):
        sheet.row_dimensions[2].hidden = True

    with pytest.raises(InputError, match="every option's row is hidden"):
        shop(save(tmp_path, [["name", "price", "rating"], ["A", 1, 2]], change=change))
