"""The front ends for plain data: a file, a dict and a data frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from regretopt.io.files import read_document, unpacked_name
from regretopt.io.models.registry import is_model_file, read_model
from regretopt.model.front_ends import FrontEnd, Source


class FileFrontEnd(FrontEnd):
    """Reads an instance file, or a model file in any of the formats of `io/models/`."""

    reads = "a path"

    def accepts(self, source: object) -> bool:
        return isinstance(source, Path)

    def read(self, source: Path) -> Source:
        if is_model_file(source):
            return Source(unpacked_name(source).stem, {"model": {}}, source.parent, read_model(source))
        return Source(source.stem, read_document(source), source.parent)


class DictFrontEnd(FrontEnd):
    """Reads a mapping with the keys of an instance file."""

    reads = "a dict"

    def accepts(self, source: object) -> bool:
        return isinstance(source, Mapping)

    def read(self, source: Mapping[str, Any]) -> Source:
        return Source("problem", dict(source))


class FrameFrontEnd(FrontEnd):
    """Reads a pandas or Polars data frame as a catalog."""

    reads = "a data frame"

    def accepts(self, source: object) -> bool:
        return hasattr(source, "columns")

    def read(self, source: Any) -> Source:
        return Source("catalog", {"catalog": {}}, options=source)
