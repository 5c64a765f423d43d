"""Picks the reader for a model file."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from regretopt import limits
from regretopt.errors import InputError, listing
from regretopt.io.files import read_bytes, read_text, unpacked_name
from regretopt.model.configurations import Model


def _text_reader(name: str) -> Callable[[Path], Model]:
    """From `module:function` in this package, for a function of a file's text and name. It is imported at first use."""
    return lambda path: resolve_name(f"{__package__}.{name}")(read_text(path), path.name)


def _read_uvl(path: Path) -> Model:
    from regretopt.io.models.uvl.reader import read_uvl

    return read_uvl(path)


def _read_xml(path: Path) -> Model:
    from regretopt.io.models import featureide, xcsp, xml_tree

    document = xml_tree.parse_xml(read_bytes(path, limits.DOCUMENT_BYTES))
    if document.tag in ("featureModel", "extendedFeatureModel"):
        return featureide.read_featureide(document, path.name)
    if document.tag == "instance" and "format" not in document.attributes:
        return xcsp.read_xcsp(document, path.name)
    raise document.error("this is neither a FeatureIDE model nor XCSP 2.1")


READERS: dict[str, Callable[[Path], Model]] = {
    ".uvl": _read_uvl,
    ".dimacs": _text_reader("dimacs:read_dimacs"),
    ".cnf": _text_reader("dimacs:read_dimacs"),
    ".xml": _read_xml,
    ".lp": _text_reader("lp:read_lp"),
    ".mps": _text_reader("mps:read_mps"),
    ".mop": _text_reader("mps:read_mps"),
}


def is_model_file(path: Path) -> bool:
    return unpacked_name(path).suffix.lower() in READERS


def read_model(path: Path) -> Model:
    if not is_model_file(path):
        raise InputError(f"a model file's name ends in one of {listing(READERS)}, or in that and .gz")
    model = READERS[unpacked_name(path).suffix.lower()](path)
    if not model.variables:
        raise InputError("the model has no variables")
    return model
