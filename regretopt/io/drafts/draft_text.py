"""A draft as commented TOML."""

import re
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Table

from regretopt.io.drafts.draft import Draft

OPENING = "A draft that runs as it stands. Review each line marked REVIEW: a wrong direction gives a wrong answer."


def draft_text(draft: Draft) -> str:
    document = tomlkit.document()
    for line in (OPENING, *(f"REVIEW: {remark}" for remark in draft.remarks)):
        document.add(tomlkit.comment(_printable(line)))
    document["name"] = draft.name
    if draft.rules:
        document["rules"] = draft.rules
    else:
        document.add(tomlkit.comment('rules = ["price <= 1000"]'))
    document["catalog"] = {key: _value(value) for key, value in draft.catalog.items()}
    if draft.columns or any(guess.column for guess in (*draft.chosen, *draft.spare)):
        document["columns"] = _columns(draft)
    document["criteria"] = _criteria(draft)
    if draft.known:
        document["weights"] = _weights(draft)
    # TOML allows these control codes in a string, but a terminal would obey them.
    return re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", document.as_string())


def _columns(draft: Draft) -> Table:
    table = tomlkit.table()
    for name, keys in draft.to_dict()["columns"].items():
        table[name] = _inline(keys)
    for guess in draft.spare:
        if guess.column:
            table.add(tomlkit.comment(_line(guess.name, guess.column)))
    return table


def _criteria(draft: Draft) -> Table:
    table = tomlkit.table()
    for guess in draft.chosen:
        table[guess.name] = _inline(guess.keys).comment(_printable(f"REVIEW: {guess.remark}"))
    if draft.spare:
        table.add(tomlkit.comment("Others to consider. Each one added makes the interview longer."))
    for guess in draft.spare:
        table.add(tomlkit.comment(f"{_line(guess.name, guess.keys)} # {_printable(guess.remark)}"))
    return table


def _weights(draft: Draft) -> Table:
    table = tomlkit.table()
    table.add(
        tomlkit.comment("REVIEW: the price matters at least as much as anything else. Without this, luxury wins.")
    )
    table["known"] = tomlkit.item(list(draft.known)).multiline(True)
    return table


def _line(name: str, keys: dict[str, Any]) -> str:
    return f"{tomlkit.key(name).as_string()} = {_inline(keys).as_string()}"


def _inline(keys: dict[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update({key: _value(value) for key, value in keys.items()})
    return table


def _value(value: Any) -> Any:
    """A pattern is easier to edit without doubled backslashes."""
    is_pattern = isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable()
    return tomlkit.string(value, literal=True) if is_pattern else value


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
