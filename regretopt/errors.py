"""The errors that users see. Each message is complete on its own."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Named:
    """A criterion or attribute in a `Reason`, which a page shows by its label."""

    name: str


@dataclass(frozen=True)
class Amount:
    """A number in a `Reason`, which a page shows with its unit."""

    amount: float
    unit: str | None = None


ReasonValue = str | int | float | Named | Amount


@dataclass(frozen=True)
class Reason:
    """Why a customer's request was refused, as a key of wording.json and the values for its placeholders."""

    key: str
    values: dict[str, ReasonValue]

    @classmethod
    def of(cls, key: str, /, **values: ReasonValue) -> Self:
        return cls(key, values)


class RegretoptError(Exception):
    """The base class of every error that regretopt raises."""

    exit_code = 1
    reason: Reason | None = None

    def because(self, key: str, /, **values: ReasonValue) -> Self:
        """Attach the sentence that a customer reads in place of this error's message, and return the error."""
        self.reason = Reason(key, values)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # By default, unpickling passes the finished message to __init__, which in a subclass may take other arguments.
        return type(self).__new__, (type(self), *self.args), vars(self)


class InputError(RegretoptError, ValueError):
    """A file, rule or argument is wrong."""

    exit_code = 2


class UnknownKeywordError(InputError, TypeError):
    """A keyword is misspelt. The message names the nearest."""


class ExtensionError(RegretoptError):
    """Your own strategy, stop rule or optimiser raised, or returned something unusable. Nothing was changed."""


class InfeasibleError(RegretoptError):
    """No option, or no weights, satisfy the rules.

    Dropping any one rule of `conflict` resolves that conflict, unless time ran out and `minimal` is false.
    """

    exit_code = 3

    def __init__(self, message: str, conflict: Sequence[str] = (), minimal: bool = True) -> None:
        super().__init__(message + "".join(f"\n  {rule}" for rule in conflict))
        self.conflict, self.minimal = tuple(conflict), minimal


class SolverError(RegretoptError):
    """A solver failed, or returned an answer that did not survive checking."""


class OutOfTimeError(RegretoptError):
    """A question that has no safe partial answer could not be settled before its deadline."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Prefix errors raised inside with where they happened."""
    try:
        yield
    except RegretoptError as error:
        error.args = (f"{place}: {error}",)
        raise


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, and count those beyond the first `most`."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for an unknown name, which suggests the nearest known one."""
    names = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), list(names)[:20_000], n=1, cutoff=0.5)
    hint = f"did you mean {names[nearest[0]]!r}?" if nearest else f"known: {listing(names.values()) or 'none'}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def one_of(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the name if it is known, and otherwise raise an error."""
    names = list(known)
    if name not in names:
        raise unknown(kind, str(name), names)
    return name


def checked_keywords(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Make a function raise UnknownKeywordError, naming the nearest keyword, when it is given one that it lacks."""
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]

    @wraps(function)
    def checked(*positional: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        for keyword in keywords:
            if keyword not in known:
                raise UnknownKeywordError(str(unknown("keyword", keyword, known)))
        return function(*positional, **keywords)

    return checked
