"""Versioned JSON records: written whole or not at all, and checked when read."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regretopt.errors import InputError
from regretopt.io.instances.schema import explain

Record = TypeVar("Record", bound=BaseModel)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary path that replaces `path` once it is complete and on disk. Its permissions are kept."""
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: cannot be written: it is a device or a pipe; name a file")
        target = Path(os.path.realpath(path))  # a link may lead to another file system, which no rename can cross
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".regretopt-") as folder:
            draft = Path(folder, path.name)
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    with writing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def check_replaceable(path: Path | None, opening: str) -> None:
    """An output may replace an earlier one of its kind, which opens with these words, but nothing else."""
    if path is not None and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if opening.encode() not in file.read(200):
                raise InputError(f"{path} already holds something else; name another file")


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
