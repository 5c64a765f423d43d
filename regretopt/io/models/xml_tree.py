"""XML as a tree whose elements know their line. Entities are refused, and nothing is fetched."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from regretopt import limits
from regretopt.errors import InputError

TOO_MUCH = f"elements are nested too deeply (the limit is {limits.TREE_DEPTH}), or entities expand too far"


@dataclass(eq=False)
class Element:
    tag: str
    attributes: Mapping[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    text: str = ""

    def __getitem__(self, attribute: str) -> str:
        if attribute not in self.attributes:
            raise self.error(f"<{self.tag}> needs {attribute}")
        return self.attributes[attribute]

    def within(self, section: str) -> Iterator["Element"]:
        return (element for child in self.children if child.tag == section for element in child.children)

    def allow_children(self, *tags: str) -> None:
        for child in self.children:
            if child.tag not in tags:
                raise child.error(f"<{child.tag}> is not supported in <{self.tag}>")

    def allow_attributes(self, *names: str) -> None:
        for name in self.attributes:
            if name not in names:
                raise self.error(f"{name} is not supported in <{self.tag}>")

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.line}: {cause}")


def parse_xml(data: bytes) -> Element:
    # `huge_tree` lifts libxml2's own limit of 256 levels, which is below ours.
    events = etree.iterparse(
        io.BytesIO(data), ("start", "end"), resolve_entities="internal", load_dtd=False, no_network=True, huge_tree=True
    )
    ancestors = [Element("", {}, 0)]
    try:
        for event, node in events:
            if event == "end":
                ancestors.pop().text = "".join(filter(None, [node.text, *(child.tail for child in node)])).strip()
                continue
            if len(ancestors) == 1:
                _refuse_entities(node.getroottree().docinfo)
            element = Element(node.tag.rpartition("}")[2], node.attrib, node.sourceline)
            if len(ancestors) > limits.TREE_DEPTH:
                raise element.error(f"elements are nested too deeply: the limit is {limits.TREE_DEPTH}")
            ancestors[-1].children.append(element)
            ancestors.append(element)
    except etree.XMLSyntaxError as error:
        cause = TOO_MUCH if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT else f"not valid XML: {error.msg}"
        raise InputError(f"line {error.lineno or 1}: {cause}") from None
    return ancestors[0].children[0]


def _refuse_entities(document: Any) -> None:
    if document.system_url is not None or (document.internalDTD is not None and document.internalDTD.entities()):
        raise InputError("XML entities and external references are not allowed")
