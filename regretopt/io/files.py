"""Reading a user's file as bytes or text."""

import gzip
import io
import zlib
from pathlib import Path

import chardet

from regretopt import limits
from regretopt.errors import InputError


def unpacked_name(path: Path) -> Path:
    """The path without a final .gz, whose suffix then tells the format."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def read_bytes(path: Path, most: int = limits.FILE_BYTES) -> bytes:
    """A file whose name ends in .gz is unpacked, and `most` then limits the result too."""
    try:
        limits.at_most(path.stat().st_size, most, "bytes")
        with path.open("rb") as file:
            data = file.read(path.stat().st_size + 1 if path.is_file() else most + 1)
        if unpacked_name(path) != path:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unpacked: {error}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}") from None
    limits.at_most(len(data), most, "bytes")
    return data


def read_text(path: Path, encoding: str | None = None, most: int = limits.FILE_BYTES, advice: str = "") -> str:
    """Every kind of line end becomes a newline. `advice` ends the message if the bytes are not such text."""
    data = read_bytes(path, most)
    encoding = encoding or _encoding_of(data)
    try:
        return data.decode(encoding).lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"cannot be read as text: line {line} is not {encoding}{advice}") from None
    except (UnicodeError, LookupError) as error:
        raise InputError(f"cannot be read as text: {error}") from None


def _encoding_of(data: bytes) -> str:
    """chardet names none for a short file with one control code. UTF-8 is strict, and refuses what is not text."""
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1, no_match_encoding=None
    )
    return found["encoding"] or "utf-8"
