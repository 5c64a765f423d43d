"""Saved records are brought to today's version, and checked, when they are read."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regretopt.errors import InputError
from regretopt.io.instances.schema import explain

Record = TypeVar("Record", bound=BaseModel)


def read_record(
    data: object, shape: type[Record], upgrades: Mapping[int, Callable[[Any], Any]] | None = None
) -> Record:
    """`shape` has the fields `format` and `version`, whose defaults are what this release writes.

    Each of `upgrades` takes the data of its version to the next.
    """
    kind, version = shape.model_fields["format"].default, shape.model_fields["version"].default
    if not isinstance(data, dict) or data.get("format") != kind:
        raise InputError(f"this is not a saved {kind}")
    for older, upgrade in sorted((upgrades or {}).items()):
        try:
            data = upgrade(data) if data.get("version") == older else data
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            raise InputError(f"this {kind} of version {older} is damaged: {error!r}") from None
    if data.get("version") != version:
        raise InputError(
            f"its format version is {data.get('version')}, and this release reads {version}; upgrade regretopt"
        )
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise explain(error) from None
