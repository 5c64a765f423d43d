"""A misspelt keyword gets an error that names the nearest right one."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from regretopt.errors import UnknownKeywordError, unknown

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


def checked_keywords(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]

    @wraps(function)
    def checked(*positional: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
        for keyword in keywords:
            if keyword not in known:
                raise UnknownKeywordError(str(unknown("keyword", keyword, known)))
        return function(*positional, **keywords)

    return checked
