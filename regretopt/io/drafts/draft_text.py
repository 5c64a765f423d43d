"""A draft as commented TOML."""

import json
import re
from typing import Any

from regretopt.io.drafts.drafting import Draft, Guess


def draft_text(draft: Draft) -> str:
    lines = [
        "# A draft that runs as it stands. Review each line marked REVIEW: a wrong direction gives a wrong answer.",
        *(_comment(f"REVIEW: {remark}") for remark in draft.remarks),
        f"name = {_value(draft.name)}",
        '# rules = ["price <= 1000"]',
        "\n[catalog]",
        *(f"{key} = {_value(value)}" for key, value in draft.catalog.items()),
    ]
    if any(guess.column for guess in (*draft.chosen, *draft.spare)):
        lines += ["\n[columns]", *(_line(guess, guess.column) for guess in draft.chosen if guess.column)]
        lines += [f"# {_line(guess, guess.column)}" for guess in draft.spare if guess.column]
    lines += ["\n[criteria]", *(f"{_line(g, g.keys)}  {_comment(f'REVIEW: {g.remark}')}" for g in draft.chosen)]
    if draft.spare:
        lines += ["# Others to consider. Each one added makes the interview longer."]
        lines += [f"# {_line(g, g.keys)}" + (f"  {_comment(g.remark)}" if g.rank > 2 else "") for g in draft.spare]
    if draft.known:
        lines += [
            "\n[weights]",
            "# REVIEW: the price matters at least as much as anything else. Without this, luxury wins.",
        ]
        lines += ["known = [", *(f"  {_value(line)}," for line in draft.known), "]"]
    return "\n".join(lines) + "\n"


def _line(guess: Guess, keys: dict[str, Any]) -> str:
    name = guess.name if re.fullmatch(r"[A-Za-z0-9_-]+", guess.name) else _value(guess.name)
    return f"{name} = {{ {', '.join(f'{key} = {_value(value)}' for key, value in keys.items())} }}"


def _value(value: Any) -> str:
    """JSON's strings, lists and truth values are TOML's too."""
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return re.sub("[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def _comment(text: str) -> str:
    return "# " + "".join(character if character.isprintable() else " " for character in text)
