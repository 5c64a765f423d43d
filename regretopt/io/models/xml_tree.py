"""XML as a tree whose elements know their line. Entities are refused, so nothing expands or is fetched."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.sax import SAXParseException
from xml.sax.handler import ContentHandler

from defusedxml import DefusedXmlException, sax

from regretopt import limits
from regretopt.errors import InputError


@dataclass(eq=False)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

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


class _Builder(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("", {}, 0)]

    def setDocumentLocator(self, locator: Any) -> None:
        self.locator = locator

    def startElement(self, name: str, attrs: Any) -> None:
        element = Element(name, dict(attrs), self.locator.getLineNumber())
        if len(self.open) > limits.TREE_DEPTH:
            raise element.error(f"elements are nested too deeply: the limit is {limits.TREE_DEPTH}")
        self.open[-1].children.append(element)
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def parse_xml(data: bytes) -> Element:
    builder = _Builder()
    try:
        sax.parseString(data, builder)
    except SAXParseException as error:
        raise InputError(f"line {error.getLineNumber()}: not valid XML: {error.getMessage()}") from None
    except DefusedXmlException:
        raise InputError("XML entities and external references are not allowed") from None
    except (LookupError, ValueError) as error:
        raise InputError(str(error)) from None
    return builder.open[0].children[0]
