"""TOML and JSON files as plain data."""

import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from regretopt import limits
from regretopt.errors import InputError
from regretopt.io.files import read_text


def read_document(path: Path) -> Any:
    if path.suffix.lower() == ".json":
        return read_json(path)
    text = read_text(path, "UTF-8", limits.DOCUMENT_BYTES, "; save it as UTF-8, which TOML requires")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def read_json(path: Path, most: int = limits.DOCUMENT_BYTES) -> Any:
    text = read_text(path, "UTF-8", most, "; save it as UTF-8, which JSON requires")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        raise InputError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} is given twice")
    return data
