"""The registry of front ends: the kinds of object that `load` reads and that `Option.load_into` writes to.

The front ends themselves are in `io/front_ends/`. They are registered by name, as plug-ins are, so this layer depends
only on their interface. To add one, write a subclass of `FrontEnd` there and list it in `FRONT_ENDS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from regretopt.errors import InputError

FRONT_ENDS = (
    "regretopt.io.front_ends.data:FileFrontEnd",
    "regretopt.io.front_ends.data:DictFrontEnd",
    "regretopt.io.front_ends.pyomo:PyomoFrontEnd",
    "regretopt.io.front_ends.pulp:PulpFrontEnd",
    "regretopt.io.front_ends.linopy:LinopyFrontEnd",
    "regretopt.io.front_ends.cvxpy:CvxpyFrontEnd",
    # Last, since it accepts anything with `columns`, and a model may have a component of that name.
    "regretopt.io.front_ends.data:FrameFrontEnd",
)
"""The first that accepts an object is used."""


@dataclass(frozen=True)
class Source:
    """What a front end has read, from which an instance is built."""

    name: str
    """The problem's name, unless the document states one."""
    document: Any
    """The contents of an instance file, not yet validated."""
    folder: Path = Path()
    """Where the files that the document names are looked for."""
    options: Any = None
    """A `Model` or a data frame, in place of the file that the document's [model] or [catalog] would name."""


class FrontEnd(ABC):
    """Reads one kind of object, and may write an option's values back into it."""

    reads: str
    """What it accepts, for error messages, such as "a data frame"."""
    writes_to: str | None = None
    """What `write_back` needs, for error messages. None if it has no variables to set."""

    @abstractmethod
    def accepts(self, source: object) -> bool:
        """Return whether the object is of this kind. This must not import the library that it comes from."""

    @abstractmethod
    def read(self, source: Any) -> Source:
        """Read an accepted object, without changing it."""

    def read_with_objectives(self, source: Any, objectives: Mapping[str, Any]) -> Source:
        """Read an accepted model, with these expressions of its library in place of its own objectives."""
        raise InputError(f"objectives are for a model of Pyomo, PuLP, linopy or cvxpy; for {self.reads}, give criteria")

    def write_back(self, attributes: Mapping[str, Any], target: Any) -> None:
        """Set the variables of an accepted object to an option's values. If they do not fit, change nothing."""
        raise _cannot_write_to(target)


def read_source(source: object, objectives: Mapping[str, Any] | None = None) -> Source:
    """Read an object with the front end that accepts it."""
    if front_end := _front_end_for(source):
        return front_end.read(source) if objectives is None else front_end.read_with_objectives(source, objectives)
    *kinds, last = (each.reads for each in _registered())
    raise InputError(f"cannot load a {type(source).__name__}: give {', '.join(kinds)} or {last}")


def write_back(attributes: Mapping[str, Any], target: object) -> None:
    """Write an option's values into an object, with the front end that accepts it."""
    if (front_end := _front_end_for(target)) is None:
        raise _cannot_write_to(target)
    front_end.write_back(attributes, target)


@cache
def _registered() -> list[FrontEnd]:
    return [resolve_name(name)() for name in FRONT_ENDS]


def _front_end_for(source: object) -> FrontEnd | None:
    return next((front_end for front_end in _registered() if front_end.accepts(source)), None)


def _cannot_write_to(target: object) -> InputError:
    *kinds, last = (each.writes_to for each in _registered() if each.writes_to)
    return InputError(f"load_into needs {', '.join(kinds)} or {last}, not this {type(target).__name__}")
