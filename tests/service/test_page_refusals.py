"""Every refusal reaches the customer as a sentence of the shop's wording, and never as the server's English."""

import ast
import re

import pytest

from regretopt.explain.messages import ENGLISH
from regretopt.service.app import STATIC
from regretopt.service.errors import REASON_OF_CODE, ApiError
from regretopt.service.middleware import FRAMEWORK_CODES, STATUS_OF_CODE

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def calls(*names):
    """Yields the package's calls of functions whose dotted names end in one of these."""
    for path in STATIC.parents[1].rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if any(name in source for name in names) else ():
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(names):
                yield node


def exact_reasons():
    """Each reason that the source gives, as its key and the names of its values."""
    found = calls("Reason.of", ".because")
    return [(ast.literal_eval(call.args[0]), {each.arg for each in call.keywords}) for call in found]


def test_every_refusal_has_a_sentence_and_fills_it():
    assert set(REASON_OF_CODE) == {*STATUS_OF_CODE, *FRAMEWORK_CODES.values()}
    codes = {call.args[0].value for call in calls("ApiError", "StaleStateError") if hasattr(call.args[0], "value")}
    assert codes <= set(REASON_OF_CODE)
    for key, names in [*exact_reasons(), *((key, set()) for key in REASON_OF_CODE.values())]:
        assert set(PLACEHOLDER.findall(ENGLISH[key])) == names, key
    with pytest.raises(KeyError):
        ApiError("new_code", "it has no sentence")
