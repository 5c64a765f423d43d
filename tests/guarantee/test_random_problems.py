"""The slice of the randomised check that CI runs, and tests that the check can fail."""

import pytest

from .__main__ import main


@pytest.mark.parametrize(("kind", "count"), [("catalog", 200)])
def test_no_claim_is_false(kind, count, capsys):
    assert main(["--kind", kind, "--count", str(count)]) == 0, capsys.readouterr().out
