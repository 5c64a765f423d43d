"""The XML tree under the FeatureIDE and XCSP readers."""

import pytest

from regretopt import InputError, limits
from regretopt.io.models.xml import parse_xml

DOUBLING = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(24))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_lines_text_and_attributes(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<a xmlns="urn:a">\n<b n="€&amp;"> 1<!-- x -->2<![CDATA[<]]></b>\n\n<c/></a>'
    root = parse_xml(text.encode(encoding))
    assert [(each.tag, each.line) for each in (root, *root.children)] == [("a", 2), ("b", 3), ("c", 5)]
    assert (root.children[0]["n"], root.children[0].text) == ("€&", "12<")


def test_a_byte_order_mark_and_a_declared_default():
    root = parse_xml('<!DOCTYPE a [<!ATTLIST a mandatory CDATA "true">]><a/>'.encode("utf-8-sig"))
    assert root["mandatory"] == root.attributes.get("mandatory") == "true"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "bb">]><a c="&b;"/>', "entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "{file}">]><a>&b;</a>', "entities|Entity 'b' not defined"),
        ('<!DOCTYPE a SYSTEM "{file}"><a/>', "external references"),
        (f"<!DOCTYPE a [{DOUBLING}]><a>&e24;</a>", "entities"),
        (f'<!DOCTYPE a [{DOUBLING}]><a b="&e24;"/>', "entities"),
        ("<a>\n&nbsp;</a>", "line 2: not valid XML"),
        ("<a>\n<b></a>", "line 2: not valid XML"),
        ("<a/><a/>", "not valid XML"),
        ("", "line 1: not valid XML"),
        ("<a>" * 5000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_refusals(tmp_path, text, cause):
    (file := tmp_path / "other.txt").write_text("<")
    with pytest.raises(InputError, match=cause):
        parse_xml(text.format(file=file.as_uri()).encode())


def test_depth_up_to_the_limit():
    assert parse_xml(b"<a>" * limits.TREE_DEPTH + b"</a>" * limits.TREE_DEPTH).tag == "a"
    with pytest.raises(InputError, match="nested too deeply"):
        parse_xml(b"<a>" * (limits.TREE_DEPTH + 1) + b"</a>" * (limits.TREE_DEPTH + 1))
