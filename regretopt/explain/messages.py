"""The sentences that the terminal, the server and the page share.

They are in wording.json, which the service offers to translators as `/static/wording.json`. Its keys and their
`{placeholders}` are therefore public: add new ones freely, but do not rename one or give it another placeholder.
"""

import json
from collections.abc import Mapping
from importlib.resources import files

ENGLISH: Mapping[str, str] = json.loads(files("regretopt.explain").joinpath("wording.json").read_text("utf-8"))
_OPERATOR_KEYS = {"<=": "atMost", ">=": "atLeast", "<": "below", ">": "above", "==": "is", "!=": "isNot"}
OPERATOR_WORDS = {operator: ENGLISH[key] for operator, key in _OPERATOR_KEYS.items()}


def message(key: str, /, **values: object) -> str:
    """Returns the English sentence for a key, with its placeholders filled in."""
    return ENGLISH[key].format_map(values)
