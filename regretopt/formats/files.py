"""Reading a user's file as bytes or text."""

from pathlib import Path

from charset_normalizer import from_bytes

from regretopt import limits
from regretopt.errors import InputError


def read_bytes(path: Path) -> bytes:
    try:
        limits.at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def read_text(path: Path) -> str:
    match = from_bytes(read_bytes(path)).best()
    if match is None:
        raise InputError("this is not a text file")
    return str(match)
