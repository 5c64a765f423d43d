"""Limits on the size of input, set above real use, and the checks that enforce them."""

from regretopt.errors import InputError

FILE_BYTES = 500_000_000
ROWS = 2_000_000
COLUMNS = 5_000
CELLS = 100_000_000
DOCUMENT_BYTES = 50_000_000
CRITERIA = 1_000
PARAMETERS = 2_000
SET_SIZE = 20
RANKING = 1_000
NESTING = 60
RULE_CHARACTERS = 100_000
VARIABLES = 200_000
DOMAIN = 100_000
TREE_DEPTH = 400
IMPORTS = 200
CONTEXTS = 200
SAMPLES = 1_000_000
MISTAKES = 5
QUESTIONS = 200


def at_most(count: float, limit: int, what: str) -> None:
    """Raise an error if there are more than `limit` of something."""
    if count > limit:
        raise InputError(f"too many {what}: {count:,}, and the limit is {limit:,}")


def within(name: str, value: float, lowest: float, highest: float = float("inf")) -> None:
    """Raise an error unless the argument lies in the range."""
    if not lowest <= value <= highest:
        allowed = f"at least {lowest:,}" if highest == float("inf") else f"between {lowest:,} and {highest:,}"
        raise InputError(f"{name} must be {allowed}, not {value}")


def whole(name: str, value: int, lowest: int, highest: float = float("inf")) -> None:
    """Raise an error unless the argument is an integer in the range."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    within(name, value, lowest, highest)
